"""The kinds of tool that need no Python, and finding one among many."""

import asyncio
import json
import sqlite3
import sys
from contextlib import closing

import asyncpg
from aiohttp import web
from aiohttp.test_utils import TestServer

from benchmarks.jobs.common import (
    answers,
    command,
    configure,
    orders_table,
    prose,
    usually,
)
from tests.support.model import call, calls

MCP_SERVER = """
import json, sys
from pathlib import Path

for request in map(json.loads, sys.stdin):
    if "id" in request:
        file = Path(request["method"].replace("/", "-") + ".json")
        unknown = {"error": {"code": -32601, "message": "No such method"}}
        reply = {"result": json.loads(file.read_text())} if file.exists() else unknown
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
"""
DECLARED = 'description = "Some orders."\neffect = "read"\nparams.page.type = "integer"\n'


def mcp_server(bot, tools, rows):
    """Config for a server that lists `tools`, and answers each call with `rows`."""
    about = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
    replies = {
        "initialize": about | {"serverInfo": {"name": "peer", "version": "1"}},
        "tools-list": {"tools": [each | {"annotations": {"readOnlyHint": True}} for each in tools]},
        "tools-call": {"content": [{"type": "text", "text": json.dumps(rows)}]},
    }
    for method, reply in replies.items():
        (bot.folder / f"{method}.json").write_text(json.dumps(reply))
    (bot.folder / "peer.py").write_text(MCP_SERVER)
    return f"[mcp.peer]\ncommand = '{sys.executable}'\nargs = ['peer.py']\ntrust_annotations = true\n"


async def read_by_each_kind(bot, rows, pages, name):
    (bot.folder / "orders.json").write_text(json.dumps(rows))
    app = web.Application()
    app.router.add_get("/{page}", lambda request: asyncio.sleep(0, web.json_response(rows)))
    schema = {"type": "object", "properties": {"page": {"type": "integer"}}}
    async with TestServer(app) as api:
        config = mcp_server(bot, [{"name": "rows", "inputSchema": schema}], rows)
        config += f'[http.api]\nurl = "{api.make_url("")}"\n[http.api.tools.rows]\npath = "/{{page}}"\n{DECLARED}'
        config += f'[command.head]\nargv = ["head", "-n", "{{page}}", "orders.json"]\n{DECLARED}'
        await bot.start(config)
        for kind, tool_name in (("an MCP", "peer_rows"), ("an HTTP", "api_rows"), ("a command", "head")):
            step = calls(*(call(tool_name, page=page + 1) for page in range(pages)))
            await answers(bot, f"{name} {kind} tool", "List the orders", step)


@usually(800)
async def large_results(bot, size, rng):
    await read_by_each_kind(bot, orders_table(rng, size), 1, "{} rows from")


@usually(5)
async def many_results(bot, size, rng):
    await read_by_each_kind(bot, orders_table(rng, 10), size, "{} calls at once to")


@usually(100)
async def tool_search(bot, size, rng):
    def listed(number):
        fields = {f"field_{number}_{n}": {"type": "string", "description": prose(rng, 8)} for n in range(6)}
        schema = {"type": "object", "properties": fields}
        return {"name": f"look_{number}", "description": f"{prose(rng, 40)} topic{number}", "inputSchema": schema}

    config, wanted = mcp_server(bot, list(map(listed, range(size))), ["fine"]), rng.randrange(size)
    await bot.start(config)
    steps = call("find_tools", query=f"{prose(rng, 3)} topic{wanted}"), call(f"peer_look_{wanted}")
    await answers(bot, "Finding and calling one of {} tools", "Look it up", *steps)
    configure(bot, config)
    assert f"peer_look_{wanted}" in await bot.time("`handrail tools` with {}", command(bot, "tools"))


@usually(1000)
async def sql(bot, size, rng):
    url = "sqlite:///shop.db"
    rows = ", ".join("('{id}', '{city}', {total}, '{note}')".format_map(row) for row in orders_table(rng, size))
    script = f"CREATE TABLE orders (id text, city text, total numeric, note text); INSERT INTO orders VALUES {rows}"
    if bot.database == "PostgreSQL":
        connection = await asyncpg.connect(url := bot.postgres.create_database())
        await connection.execute(script)
        await connection.close()
    else:
        with closing(sqlite3.connect(bot.folder / "shop.db")) as shop:
            shop.executescript(script)
    await bot.start(f'[sql.shop]\nurl = "{url}"')
    await answers(bot, "{} rows from the SQL tool", "List them", call("shop_query", sql="SELECT * FROM orders"))
    cases = " ".join(f"WHEN total < {n} THEN {n}" for n in range(size // 10))
    query = call("shop_query", sql=f"SELECT CASE {cases} END AS band FROM orders LIMIT 5")
    await answers(bot, "A query with a branch for each 10 of {} rows", "In bands?", query)


@usually(50)
async def runbooks(bot, size, rng):
    def write(number):
        sections = "".join(f"## {prose(rng, 3)}\n\n{prose(rng, 80)} topic{number}\n\n" for _ in range(8))
        (bot.folder / f"books/{number}.md").write_text(f"# {prose(rng, 3)}\n\n{sections}")

    (bot.folder / "books").mkdir()
    write(0)
    await bot.start('[runbooks]\nbooks = "books"')
    for number in range(size):
        write(number)
    for name in ("Indexing and searching {} runbooks", "Searching {} runbooks again"):
        search = call("search_books", query=f"{prose(rng, 4)} topic{(wanted := rng.randrange(size))}")
        assert (await answers(bot, name, "What do I do?", search))["data"]["passages"][0]["file"] == f"{wanted}.md"
