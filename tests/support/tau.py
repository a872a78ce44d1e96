"""Plays tau-bench's recorded airline conversations through Slack."""

import json
from collections import deque

from tests.support.model import call, say
from tools import Effect, Tool, ToolError

WRITES = ("book_", "cancel_", "update_", "send_")


class Airline:
    def __init__(self, test_data):
        folder = test_data / "tau-bench"
        self.conversations = [json.loads(line) for line in (folder / "airline_runs.jsonl").read_text().splitlines()]
        self.tools = [self._tool(spec["function"]) for spec in json.loads((folder / "airline_tools.json").read_text())]
        self.made = []  # each (name, arguments) that reached a tool
        self._results = deque()

    def config(self, *, guards):
        policy = json.dumps(self.conversations[0]["traj"][0]["content"], ensure_ascii=False)
        switches = "".join(f"{name} = {str(guards).lower()}\n" for name in ("provenance", "grounding", "loops"))
        return f'[guards]\n{switches}[profiles.airline]\nchannels = ["ops"]\ninstructions = {policy}\n'

    async def start(self, bot, *, guards, **settings):
        await bot.start(self.config(guards=guards), **settings)
        bot.engine.catalog.put("python", self.tools)

    async def play(self, bot, conversation):
        """Dana speaks the customer's lines, and Noor approves each card. Returns the thread."""
        recorded = conversation["traj"][1:]
        self._results.extend(message["content"] for message in recorded if message["role"] == "tool")
        bot.model.will(*(_step(message) for message in recorded if message["role"] == "assistant"), say("Goodbye."))
        thread = None
        for message in recorded:
            if message["role"] == "user":
                thread = await bot.slack.user("dana").says(f"@bot {message['content']}", thread=thread)
                while (card := thread.approval_card) and card.buttons:
                    await bot.slack.user("noor").clicks(card, "Approve")
        return thread

    def _tool(self, spec):
        async def run(context, arguments):
            self.made.append((spec["name"], arguments))
            result = self._results.popleft()
            if result.startswith("Error"):
                raise ToolError("AIRLINE_ERROR", result)
            return json.loads(result) if result.startswith(("{", "[")) else result

        effect = Effect.WRITE if spec["name"].startswith(WRITES) else Effect.READ
        return Tool(**spec, effect=effect, run=run, cacheable=False)


def calls_in(conversation):
    functions = [each["function"] for message in conversation["traj"] for each in message.get("tool_calls") or ()]
    return [(function["name"], json.loads(function["arguments"])) for function in functions]


def _step(message):
    if not message.get("tool_calls"):
        return say(message["content"])
    (made,) = message["tool_calls"]
    return call(made["function"]["name"], made["function"]["arguments"], id=made["id"], saying=message["content"])
