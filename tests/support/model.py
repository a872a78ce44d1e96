"""A model that says what a test tells it to, behind a real HTTP server that speaks both APIs."""

import inspect
from collections import deque

from bot.playground.model_server import Answer, Call, ModelServer, Raw, error


def say(text):
    return Answer(text)


def call(name, given=None, /, *, id=None, saying=None, **arguments):
    """`given` is for arguments that keywords can't express: a dict with an `id`, or text that is sent as it is."""
    return Answer(saying, (Call(name, arguments if given is None else given, id),))


def calls(*answers):
    """Several calls in one step."""
    text = " ".join(answer.text for answer in answers if answer.text)
    return Answer(text or None, tuple(one for answer in answers for one in answer.calls))


def fail(status, message="The script says so.", *, code=None, retry_after=None):
    return error(status, message, code, None if retry_after is None else {"Retry-After": str(retry_after)})


def raw(body, status=200, headers=None):
    return Raw(body, status, headers or {})


def hold(event, then):
    """Keep the request open until the asyncio event is set."""

    async def step(request):
        await event.wait()
        return then

    return step


class ScriptedModel(ModelServer):
    """A step is any of the above, or a function (plain or async) from the request to a step.

    If the script runs out or a step raises, the bot gets HTTP 400 and `close()` fails the test with the cause.
    """

    def __init__(self, **options):
        super().__init__(self._next_step, **options)
        self.requests = []  # those that reached the script; `invalid` says why others didn't
        self.failures = []
        self._steps = deque()
        self._otherwise = None

    def will(self, *steps):
        self._steps.extend(steps)

    def always(self, step):
        """What to do whenever no step from `will` is left."""
        self._otherwise = step

    @property
    def steps_left(self):
        return len(self._steps)

    async def close(self):
        await super().close()
        if self.failures:
            raise self.failures[0]

    async def _next_step(self, request):
        self.requests.append(request)
        step = self._steps.popleft() if self._steps else self._otherwise
        try:
            assert step, f"The model's script ran out at request {len(self.requests)}: {request.messages[-3:]}"
            while callable(step):
                step = step(request)
                if inspect.isawaitable(step):
                    step = await step
            assert isinstance(step, Answer | Raw), f"A step of the model's script gave {step!r}"
        except Exception as failure:
            self.failures.append(failure)
            return error(400, "The test's script failed or ran out.")
        return step
