"""Search for Lambdas and Step Functions."""

from websearch.handlers import make_handler

handler = make_handler("search")
