"""A model that drives an MCP browser server."""
