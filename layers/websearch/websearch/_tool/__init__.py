"""The tools as a language model sees them, and the messages of MCP that carry them. No I/O."""
