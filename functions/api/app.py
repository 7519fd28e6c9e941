"""Search and MCP for API Gateway."""

from websearch.handlers import make_handler

handler = make_handler("api")
