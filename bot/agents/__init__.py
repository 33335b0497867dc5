"""What coding agents use: an MCP server, and a skill file."""
