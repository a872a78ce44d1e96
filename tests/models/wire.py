"""Requests and response bodies for the tests of the model layer."""

import json

import pytest

from bot.models.interface import ModelError, Request
from tests.support.model import raw

GET_ORDER = {"name": "get_order", "description": "Look up an order.", "parameters": {"type": "object"}}


def asking(*later, model="small", tools=(GET_ORDER,), **options):
    return Request(model, "Be brief.", [{"role": "user", "content": "Where is ORD-1?"}, *later], tools, **options)


def answered(reply):
    """The reply as it comes back out of storage, with a result for each call."""
    results = [{"role": "tool", "tool_call_id": c["id"], "content": '{"status":"ok"}'} for c in calls_of(reply)]
    return [json.loads(json.dumps(reply.message)), *results]


def calls_of(reply):
    return reply.message.get("tool_calls", [])


def completion(ending="stop", **message):
    usage = {"prompt_tokens": 90, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 64}}
    return raw({"choices": [{"message": message, "finish_reason": ending}], "usage": usage})


def tool_call(arguments="{}", name="get_order", **fields):
    return {"function": {"name": name, "arguments": arguments}, **fields}


async def failure(client, request=None):
    with pytest.raises(ModelError) as caught:
        await client.complete(request or asking())
    return caught.value
