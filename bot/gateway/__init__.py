"""The only way to a tool."""
