"""The terminal commands that read what ran."""

import asyncio
import csv
import io
import json
import stat

from tests.support.model import call, say


async def test_runs_trace_and_audit_tell_the_same_story(refunded, handrail):
    run_id = refunded.run.id
    listed, trace, as_json, audit, unknown = await asyncio.gather(
        handrail("runs", "--json"),
        handrail("trace", run_id),
        handrail("trace", run_id.upper(), "--json"),
        handrail("audit"),
        handrail("trace", "nothing"),
    )

    assert [(run["id"], run["state"]) for run in json.loads(listed.out)] == [(run_id, "completed")]
    assert all(part in trace.out for part in ("get_order", "refund", "ORD-1042", "U0NOOR", "All settled."))
    made = [child for item in json.loads(as_json.out)["timeline"] for child in item["children"]]
    assert [(call["title"], call["status"]) for call in made] == [("get_order", "ok"), ("refund", "succeeded")]
    lines = [json.loads(line) for line in audit.out.splitlines()]
    about_calls = [line for line in lines if line["tool"]]
    assert all(json.loads(line["arguments"])["order_id"] == "ORD-1042" for line in about_calls)
    assert {("get_order", "ok", None), ("refund", "approve", "U0NOOR"), ("refund", "succeeded", None)} <= {
        (line["tool"], line["decision"], line["by"]) for line in about_calls
    }
    assert unknown.code == 1 and "There is no run 'nothing'" in unknown.err


async def test_text_steers_neither_a_terminal_nor_a_spreadsheet(bot, slack, model, handrail):
    await bot.start()
    hostile = "[blink]x[/blink] \x1b]0;title\x07 \x1b[2J \x9b2J"
    model.will(call("=cmd|' /C calc'!A0", "@SUM(1);=2", saying=hostile), say(hostile))
    await slack.user("dana").says(f"@bot {hostile}")
    run = await bot.last_run()

    *shown, audit = await asyncio.gather(
        handrail("runs"), handrail("trace", run.id, "--full"), handrail("audit", "--format", "csv")
    )

    for output in shown:
        assert "[blink]x[/blink]" in output.out and not set("\x1b\x07\x9b") & set(output.out)
    rows = list(csv.DictReader(io.StringIO(audit.out.removeprefix("\ufeff"))))
    (made,) = [row for row in rows if row["event"] == "call"]
    assert (made["tool"], made["arguments"]) == ("'=cmd|' /C calc'!A0", "'@SUM(1);'=2")


async def test_a_folder_with_no_database_is_told_so_and_left_empty(handrail, tmp_path):
    commands = (["runs"], ["audit"], ["dashboard"], ["backup", "copy.db"])

    for done in await asyncio.gather(*[handrail(*command, HANDRAIL_DATABASE_URL="") for command in commands]):
        assert done.code == 1 and done.err.startswith("handrail: There is no database at")
    assert list(tmp_path.iterdir()) == []


async def test_a_backup_of_a_running_bot_is_a_working_database(refunded, bot, handrail, tmp_path, get):
    saved, link = await asyncio.gather(
        handrail("backup", "copy.db"), handrail("dashboard", HANDRAIL_PUBLIC_URL=bot.url)
    )
    again, trace = await asyncio.gather(
        handrail("backup", "copy.db"), handrail("trace", refunded.run.id, HANDRAIL_DATABASE_URL="sqlite:///copy.db")
    )

    assert saved.code == 0 and "All settled." in trace.out
    assert stat.S_IMODE((tmp_path / "copy.db").stat().st_mode) == 0o600
    assert again.code == 1 and "already exists" in again.err
    assert (await get(link.out.strip())).status == 200
