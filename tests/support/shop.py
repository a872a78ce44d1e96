"""A few tools that count what they are asked to do."""

from tools import ToolError, ToolResult, tool


class Shop:
    def __init__(self):
        self.reads, self.writes = [], []

        @tool(effect="read")
        async def get_order(order_id: str) -> dict:
            """Look up one order."""
            self.reads.append(order_id)
            if order_id == "ORD-404":
                raise ToolError("ORDER_NOT_FOUND", "No such order. Ask the user for the number.")
            return {"id": order_id, "status": "delivered", "total": 42}

        @tool(effect="write")
        async def add_note(order_id: str, text: str) -> ToolResult:
            """Add a note to an order."""
            self.writes.append(("note", order_id, text))
            return ToolResult(summary=f"Noted on {order_id}")

        @tool(effect="destructive")
        async def refund(order_id: str, amount: float = 42) -> ToolResult:
            """Refund an order."""
            self.writes.append(("refund", order_id))
            return ToolResult({"refunded": amount}, summary=f"Refunded {amount:g} for {order_id}")

        self.get_order, self.add_note, self.refund = get_order, add_note, refund
        self.tools = [get_order, add_note, refund]
