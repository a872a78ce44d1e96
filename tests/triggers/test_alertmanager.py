"""A real Alertmanager, sending to the webhook."""

import asyncio
import os
import shutil
import socket
from contextlib import suppress
from datetime import UTC, datetime

import aiohttp
import pytest

from tests.support.model import say
from tests.support.slack import until
from tests.triggers.conftest import TOKEN

CONFIG = """
route: {{receiver: handrail, group_by: [alertname], group_wait: 0s, group_interval: 1s, repeat_interval: 1s}}
receivers:
  - name: handrail
    webhook_configs:
      - url: {url}/hooks/alerts
        http_config: {{authorization: {{credentials: {token}}}}}
"""


@pytest.fixture
async def alertmanager(bot, hooks, tmp_path):
    """A function that tells it of an alert, as Prometheus would."""
    if not (program := shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")):
        (pytest.fail if os.environ.get("HANDRAIL_TEST_NO_SKIPS") else pytest.skip)("Alertmanager is not installed")
    await bot.start(hooks)
    (tmp_path / "alertmanager.yml").write_text(CONFIG.format(url=bot.url, token=TOKEN))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    options = ["--config.file=alertmanager.yml", "--storage.path=data", "--cluster.listen-address="]
    process = await asyncio.create_subprocess_exec(program, *options, f"--web.listen-address={address}", cwd=tmp_path)
    try:
        async with aiohttp.ClientSession() as http:

            async def taken(alert):
                with suppress(aiohttp.ClientConnectionError):  # while it starts
                    async with http.post(f"http://{address}/api/v2/alerts", json=[alert]) as response:
                        return response.ok

            yield lambda alert: until(lambda: taken(alert), timeout=20)
    finally:
        process.kill()
        await process.wait()


@pytest.mark.one_database
async def test_its_alert_repeat_and_resolution_land_in_one_thread(bot, slack, model, alertmanager):
    model.will(say("A log grew."))
    alert = {"labels": {"alertname": "DiskFull", "instance": "db"}, "annotations": {"summary": "The disk is full"}}

    await alertmanager(alert)
    (thread,) = await until(slack.threads, timeout=20)
    await until(lambda: "A log grew." in thread.text and "still firing" in thread.text, timeout=20)
    await alertmanager(alert | {"endsAt": datetime.now(UTC).isoformat()})
    await until(lambda: "has resolved" in thread.text, timeout=20)

    assert "DiskFull: The disk is full" in thread.root.text
    assert len(slack.threads()) == len(await bot.runs()) == 1
