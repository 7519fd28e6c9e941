"""Checks tenants' tokens for API Gateway."""

from websearch.handlers import make_handler

handler = make_handler("authorizer")
