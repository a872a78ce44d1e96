"""One bot in a process of its own, with a Slack stand-in and a model server in this one."""

import asyncio
import itertools
import os
import random
import re
import sys
import time
from collections import defaultdict
from contextlib import asynccontextmanager
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from aiohttp import web

from bot.playground.model_server import Answer, Call, ModelServer
from bot.playground.slack import SlackStandIn

PEERS = Path(__file__).parent / "peers"
ANSWER = "All four accounts are **active**, and none has an overdue invoice. The latest record of {} is {}."
SUMMARY = "Goals: check accounts. Entities and numbers: the accounts were active. Commitments: none open. " * 12
CONFIG = f'users = ["*"]\n[tools]\npython = ["{(PEERS / "handrail_tools.py").as_posix()}"]\n'
ROWS = 10  # about 1 KB

_numbers = itertools.count(1000)
_serving = ContextVar("serving", default=None)  # the last account of the run whose model call this is
_REQUEST = re.compile(r"Check (ACC-\d+), (ACC-\d+), (ACC-\d+) and (ACC-\d+)\.$")


class Stage:
    def __init__(self):
        self.slack, self.model = SlackStandIn(), ModelServer(self._respond)
        self.model.app.router.add_post("/v1/responses/compact", self._compact)
        self.model.app.middlewares.append(self._time_the_model)
        self.slack.on_call = self._heard
        self.model_seconds = 0.02
        self.gate = None  # an Event that holds every model call
        self.held, self._jitter = 0, random.Random(0)
        self._answers, self._in_model = {}, defaultdict(float)

    @property
    def cpu_seconds(self):
        return sum(self.process.cpu_times()[:2])

    async def ask(self, thread_ts=None):
        """One run. Returns its thread, and the seconds from mention to answer that the model didn't take."""
        accounts = [f"ACC-{next(_numbers)}" for _ in range(4)]
        workspace, text = self.slack.workspace, "@bot Check {}, {}, {} and {}.".format(*accounts)
        message = self.slack.client.write(workspace.person("dana"), workspace.channel("ops"), text, thread_ts, {})
        answered = self._answers[accounts[3]] = asyncio.get_running_loop().create_future()
        started = time.perf_counter()
        self.slack.events.posted(message)
        ended = await asyncio.wait_for(answered, 300)
        return thread_ts or message.ts, ended - started - self._in_model.pop(accounts[3])

    def _heard(self, call):
        if call.method == "chat.postMessage" and (found := re.search(r"record of (ACC-\d+)", call.args["text"])):
            self._answers.pop(found[1]).set_result(time.perf_counter())

    @web.middleware
    async def _time_the_model(self, http, handler):
        """Parsing a request and composing its reply are the model server's work, like the wait between them."""
        await http.read()  # sending it is the bot's
        started = time.perf_counter()
        response = await handler(http)
        self._in_model[_serving.get()] += time.perf_counter() - started
        return response

    async def _respond(self, request):
        if not request.schemas:
            return Answer(SUMMARY)
        start, asked = next(
            (index, found)
            for index in range(len(request.messages) - 1, -1, -1)
            if request.messages[index]["role"] == "user"
            and (found := _REQUEST.search(request.messages[index]["content"]))
        )
        looked_up = [message["content"] for message in request.messages[start:] if message["role"] == "tool"]
        calls = [Call("lookup", {"account": asked[len(looked_up) + 1], "rows": ROWS})] if len(looked_up) < 4 else []
        if self.gate:
            self.held += 1
            await self.gate.wait()
        await asyncio.sleep(self.model_seconds * self._jitter.uniform(0.5, 1.5))
        _serving.set(asked[4])
        return (
            Answer(None, tuple(calls))
            if calls
            else Answer(ANSWER.format(asked[4], re.search(r"REC-\d+", looked_up[-1])[0]))
        )

    async def _compact(self, http):
        return compacted(SUMMARY)


def compacted(summary):
    """What the Responses API's /compact returns."""
    output = [{"type": "message", "role": "user", "content": [{"type": "input_text", "text": summary}]}]
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    return web.json_response(
        {"id": "c", "object": "response.compaction", "created_at": 1, "output": output, "usage": usage}
    )


@asynccontextmanager
async def staged(script=None, prefix=(), stage=None, **environment):
    """`script` is a peer's file. With none, it is `handrail run` on default settings."""
    stage = stage or Stage()
    await stage.slack.start()
    await stage.model.start()
    with TemporaryDirectory() as folder:
        (Path(folder) / "handrail.toml").write_text(CONFIG)
        log = Path(folder) / "log"
        environment = {
            **os.environ,
            "SLACK_BOT_TOKEN": stage.slack.bot_token,
            "SLACK_APP_TOKEN": stage.slack.app_token,
            "SLACK_API_URL": stage.slack.api_url,
            "OPENAI_BASE_URL": stage.model.url,
            "OPENAI_API_KEY": "not-a-real-key",
            "ANTHROPIC_BASE_URL": stage.model.url,
            "HANDRAIL_MODEL": "gpt-scripted",
            "HANDRAIL_PORT": "0",
            **environment,
        }
        arguments = [PEERS / script] if script else ["-m", "bot.cli", "run"]
        with log.open("w") as output:
            child = await asyncio.create_subprocess_exec(
                sys.executable, *prefix, *arguments, cwd=folder, env=environment, stdout=output, stderr=output
            )
        try:
            while '"ready"' not in log.read_text():
                assert child.returncode is None
                await asyncio.sleep(0.02)
            stage.process = psutil.Process(child.pid)
            yield stage
        except BaseException:
            print(log.read_text()[-3000:], stage.model.invalid[:3], file=sys.stderr)
            raise
        finally:
            if child.returncode is None:
                child.terminate()
            await child.wait()
            await stage.model.close()
            await stage.slack.close()
