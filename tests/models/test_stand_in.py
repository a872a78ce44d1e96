import pytest

from bot.models.interface import Fault
from tests.models.wire import GET_ORDER, asking, failure, tool_call
from tests.support.model import ScriptedModel

CALLING = {"role": "assistant", "content": None, "tool_calls": [tool_call(id="a", type="function")]}
RESULT = {"role": "tool", "tool_call_id": "a", "content": "{}"}
ASIDE = {"role": "user", "content": "Wait."}


@pytest.mark.parametrize(
    ("request_", "why"),
    [
        (asking(CALLING), "no result"),
        (asking(CALLING, ASIDE, RESULT), "no result"),
        (asking(RESULT), "doesn't directly follow"),
        (asking(CALLING, RESULT, RESULT), "doesn't directly follow"),
        (asking(tools=[GET_ORDER | {"name": "git.log"}]), "doesn't match"),
        (asking(tools=[GET_ORDER | {"name": f"tool_{n}"} for n in range(129)]), "more than 128"),
    ],
)
async def test_the_stand_in_refuses_what_openai_refuses(client, server, request_, why):
    assert (await failure(client, request_)).fault is Fault.REFUSED
    assert why in server.invalid[0]


async def test_a_script_that_runs_out_fails_the_test(connect):
    model = ScriptedModel()
    await model.start()

    await failure(connect(url=model.url))

    with pytest.raises(AssertionError, match="ran out at request 1"):
        await model.close()
