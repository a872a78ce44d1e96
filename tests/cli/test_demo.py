"""`handrail demo`, used as a person would use it."""

import re

from playwright.async_api import expect

from tests.support.browser import page  # noqa: F401
from tests.support.cli import demo

TOOLS = '''
from pathlib import Path
from tools import tool

@tool(effect="write")
def touch(name: str) -> str:
    """Make an empty file."""
    Path(name).touch()
    return f"Made {name}"
'''
CONFIG = """
approvers = ["U01ALICE", "S02ONCALL"]
[tools]
python = ["my_tools.py"]
[profiles.incident]
channels = ["C01OPS", "inc-*"]
"""


async def test_ask_approve_see_the_shop_change_and_open_the_trace(page, tmp_path):  # noqa: F811
    elsewhere = {"SLACK_BOT_TOKEN": "xoxb-of-the-real-bot", "HANDRAIL_DATABASE_URL": f"sqlite:///{tmp_path}/real.db"}
    async with demo(tmp_path, **elsewhere) as url:
        await page.goto(url)
        await expect(page.get_by_text("Scripted model")).to_be_visible()
        order = page.get_by_role("table", name="Orders").get_by_role("row").filter(has_text="ORD-1042")

        await page.get_by_role("button", name="Refund ORD-1042").click()
        await page.get_by_role("radio", name=re.compile("Noor")).check()
        await expect(order).to_contain_text("delivered")
        await page.get_by_role("button", name="Approve", exact=True).click()
        await expect(order).to_contain_text("refunded", timeout=15_000)

        await page.goto(await page.get_by_role("link", name="Trace").get_attribute("href"))
        await expect(page.locator("body")).to_contain_text("refund")
        await expect(page.locator("body")).not_to_contain_text("ORD-1042")

    assert list(tmp_path.iterdir()) == []


async def test_my_own_config_works_with_its_own_channels_and_groups(page, tmp_path):  # noqa: F811
    (tmp_path / "my_tools.py").write_text(TOOLS)
    (tmp_path / "handrail.toml").write_text(CONFIG)
    async with demo(tmp_path, "--config", "handrail.toml") as url:
        await page.goto(url)
        await page.get_by_text("inc-demo").click()
        await page.get_by_role("textbox", name="Message").fill("@handrail touch name=made")
        await page.keyboard.press("Enter")
        await page.get_by_role("radio", name=re.compile("Sam")).check()
        await page.get_by_role("button", name="Approve", exact=True).click()

        await expect(page.get_by_role("region", name="Thread")).to_contain_text("1 change made", timeout=15_000)
        assert (tmp_path / "made").exists()
