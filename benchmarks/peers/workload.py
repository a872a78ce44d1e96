"""The tools that every bot in the comparison is given: one that is used, and seven that are only offered."""

import json
import random

INSTRUCTIONS = "You help a team with its accounts. Use the tools to answer."
WORDS = ["active", "overdue", "invoice", "renewal", "seats", "region", "contact", "billing", "plan", "trial", "paid"]


async def lookup(account: str, rows: int) -> str:
    """Look up an account's latest records."""
    draw = random.Random(account)
    records = [
        {"id": f"REC-{draw.randrange(10**6):06}", "note": " ".join(draw.choices(WORDS, k=9))} for _ in range(rows)
    ]
    draw.choice(records)["note"] += " chargeback"  # what a model would look for
    return json.dumps({"account": account, "records": records})


def _offered(subject):
    async def search(query: str, limit: int) -> str:
        return "[]"

    search.__name__ = search.__qualname__ = f"search_{subject}"
    search.__doc__ = f"Search {subject} and return the best matches."
    return search


TOOLS = [lookup, *map(_offered, ["tickets", "people", "docs", "orders", "deploys", "alerts", "invoices"])]
