"""Where a user's own tools come from: Python files, JSON files and MCP servers."""
