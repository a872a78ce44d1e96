"""Any order of asking, clicking, correcting, expiring, cancelling and crashing keeps the promises."""

import asyncio
import re
import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from bot.playground.slack import SlackStandIn
from tests.support.bot import Harness
from tests.support.model import ScriptedModel, call, calls, say
from tests.support.slack import Slack, until
from tools import tool

EXPIRES_SECONDS = 100_000
MAY_APPROVE = {"noor", "sam"}
picks = st.integers(0, 5)


def play_model(request):
    """Proposes the writes that the latest message names, unless it has already."""
    latest = max(i for i, m in enumerate(request.messages) if m["role"] == "user" and "item " in str(m["content"]))
    if any(message["role"] == "assistant" for message in request.messages[latest:]):
        return say("That's all.")
    said = str(request.messages[latest]["content"])
    return calls(*(call("erase", item=int(item)) for item in re.findall(r"item (\d+)", said)))


class Conversations(RuleBasedStateMachine):
    """What may happen is worked out from what people did, never from the bot's own records."""

    def __init__(self):
        super().__init__()
        self.runner, self.folder = asyncio.Runner(), tempfile.TemporaryDirectory()
        self.made = Counter()  # by item
        self.allowed = Counter()  # one for each approval that counts, and each "Run it again"
        self.open = {}  # the thread of each item whose card has not been decided or overtaken
        self.requesters = {}  # by thread
        self.items = 0
        self.hang = False
        self.runner.run(self.start())

    async def start(self):
        @tool(effect="destructive", timeout_seconds=600)
        async def erase(item: int) -> str:
            """Erase an item."""
            self.made[item] += 1
            if self.hang:
                await asyncio.Event().wait()
            return f"Erased {item}."

        self.slack, self.model = Slack(SlackStandIn()), ScriptedModel()
        await self.slack.standin.start()
        await self.model.start()
        self.model.always(play_model)
        self.bot = Harness(self.slack, self.model, Path(self.folder.name), f"sqlite:///{self.folder.name}/handrail.db")
        await self.bot.start(f"[approval]\nexpires_seconds = {EXPIRES_SECONDS}", tools=[erase])

    def new_items(self, count):
        self.items += count
        return range(self.items - count, self.items)

    def overtake(self, thread):
        self.open = {item: where for item, where in self.open.items() if where is not thread}

    def cards(self):
        return [(card, item_on(card), thread) for thread in self.requesters for card in thread.approval_cards]

    def rulings(self):
        return [post for thread in self.requesters for post in thread.posts if "is unknown" in post.fallback]

    @initialize()
    def begin(self):
        self.ask("dana", 2)

    @rule(name=st.sampled_from(["dana", "noor"]), count=st.integers(1, 2))
    def ask(self, name, count):
        items = self.new_items(count)
        thread = self.runner.run(self.slack.user(name).says("@bot erase " + ", ".join(f"item {i}" for i in items)))
        self.requesters[thread] = name
        self.open |= dict.fromkeys(items, thread)

    @rule(
        pick=picks, name=st.sampled_from(["sam", "noor", "lee", "dana"]), label=st.sampled_from(["Approve", "Reject"])
    )
    def click(self, pick, name, label):
        card, item, thread = chosen(self.cards(), pick)
        is_requester = name == self.requesters[thread]
        counts = (name in MAY_APPROVE and not is_requester) or (label == "Reject" and is_requester)
        if counts and self.open.pop(item, None) and label == "Approve":
            self.allowed[item] += 1
        self.runner.run(self.slack.user(name).clicks(card, label))

    @precondition(lambda self: self.open)
    @rule(pick=picks)
    def correct(self, pick):
        thread = chosen(list(self.open.values()), pick)
        if any(post.buttons for post in thread.posts if "is unknown" in post.fallback):
            return  # the correction would wait for the ruling, and its card come at a time that we don't model
        (item,) = self.new_items(1)
        self.overtake(thread)
        self.open[item] = thread
        self.runner.run(self.slack.user(self.requesters[thread]).says(f"@bot no, item {item}", thread=thread))

    @rule(pick=picks, by_requester=st.booleans())
    def cancel(self, pick, by_requester):
        thread = chosen(list(self.requesters), pick)
        if by_requester:
            self.overtake(thread)
        name = self.requesters[thread] if by_requester else "lee"
        self.runner.run(self.slack.user(name).says("@bot stop", thread=thread))

    @rule()
    def expire(self):
        self.open.clear()
        self.runner.run(self.bot.pass_time(EXPIRES_SECONDS + 1))

    @rule()
    def crash(self):
        self.runner.run(self.crash_and_restart())

    @precondition(lambda self: self.open)
    @rule(pick=picks)
    def approve_and_crash_in_the_write(self, pick):
        card, item, _ = chosen([each for each in self.cards() if each[1] in self.open], pick)
        del self.open[item]
        self.allowed[item] += 1
        self.hang = True
        self.runner.run(self.slack.user("sam").clicks(card, "Approve", wait=False))
        self.runner.run(until(lambda: self.made[item]))
        self.runner.run(self.crash_and_restart())

    @precondition(lambda self: self.rulings())
    @rule(
        pick=picks,
        name=st.sampled_from(["sam", "lee"]),
        label=st.sampled_from(["Run it again", "It happened", "Leave it"]),
    )
    def rule_on(self, pick, name, label):
        card = chosen(self.rulings(), pick)
        self.allowed[item_on(card)] += name == "sam" and label == "Run it again" and label in card.buttons
        self.runner.run(self.slack.user(name).clicks(card, label))

    async def crash_and_restart(self):
        await self.bot.crash()
        self.hang = False
        await self.bot.restart()
        await self.bot.pass_time(2)

    @invariant()
    def each_write_is_made_exactly_as_often_as_it_was_allowed(self):
        assert +self.made == +self.allowed

    @invariant()
    def each_call_has_one_card_which_is_open_until_something_closes_it(self):
        cards = self.cards()
        assert sorted(item for _, item, _ in cards) == list(range(self.items))
        assert {item for card, item, _ in cards if card.buttons} == self.open.keys()

    @invariant()
    def a_request_has_one_answer_unless_it_waits_on_people(self):
        for thread in self.requesters:
            answers = [post for post in thread.posts if "Details" in post.buttons]
            is_waiting = any({"Approve", "Run it again"} & set(post.buttons) for post in thread.posts)
            assert len(answers) == (not is_waiting)
            wrote = any(self.made[item_on(card)] for card in thread.approval_cards)
            assert all(("No changes made" in answer.text) != wrote for answer in answers)

    def teardown(self):
        with self.runner, self.folder:
            for close in (self.bot.stop, self.slack.standin.close, self.model.close):
                self.runner.run(close())
        assert not self.model.invalid


def chosen(options, pick):
    return options[-1 - pick % len(options)]


def item_on(card):
    return int(re.search(r'"item": (\d+)', card.text)[1])


TestConversations = Conversations.TestCase
TestConversations.settings = settings(
    max_examples=15,
    stateful_step_count=20,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
