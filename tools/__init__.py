"""What a tool author imports."""

from tools.contract import Effect, File, TemporaryError, Tool, ToolContext, ToolError, ToolResult

__all__ = ["Effect", "File", "TemporaryError", "Tool", "ToolContext", "ToolError", "ToolResult"]
