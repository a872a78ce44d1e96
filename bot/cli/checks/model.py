"""Each profile's real tools, through two steps on each model that may serve it. No tool is run."""

from collections.abc import Awaitable
from dataclasses import replace

from bot.cli.checks import Report
from bot.config.known_models import known_model, models_in_use
from bot.config.schema import DEFAULT_PROFILE, Config
from bot.config.settings import Settings
from bot.gateway.calls import Builtin
from bot.gateway.catalog import Catalog
from bot.gateway.offer import MANY_TOOLS, offer_of
from bot.models.interface import ModelError, Request, Usage
from bot.models.router import Models
from storage.messages import calls_of
from tools.contract import Json

_PROBE = {
    "name": "report_ready",
    "description": "Report that you can call tools.",
    "parameters": {"type": "object", "properties": {}},
}
_INSTRUCTIONS = "You are being checked. Do what the last line of the message says."
_FILLER = "This line only makes the request long enough for the server to cache it.\n" * 90
_ASK = [{"role": "user", "content": f"{_FILLER}\nCall the tool report_ready."}]


async def check_models(report: Report, settings: Settings, config: Config, catalog: Catalog | None) -> None:
    models, talked_to = Models(settings, config), set()
    try:
        for subject, request in _first_steps(settings, config, catalog).items():
            talked_to.add(request.model)
            await _try(report, subject, _two_steps(report, subject, models, request))
        if (summary := config.model.summary) and summary not in talked_to:
            await _try(report, summary, _answer(report, models, summary))
        if embeddings := config.model.embeddings:
            await _try(report, embeddings, _embed(report, models, embeddings))
    finally:
        await models.close()
    for name in models_in_use(config, settings):
        if not known_model(name, config, settings).price:
            report.note(name, f'has no known price, so its cost is not shown. To show it, add [prices."{name}"].')


async def _try(report: Report, subject: str, check: Awaitable[None]) -> None:
    try:
        await check
    except ModelError as error:
        report.fault(subject, f"{error.reason} {report.masker.mask(error.detail)[:300]}")


def _first_steps(settings: Settings, config: Config, catalog: Catalog | None) -> dict[str, Request]:
    requests: dict[str, Request] = {}
    for name in config.profiles or [DEFAULT_PROFILE]:
        profile = config.profile(name)
        tools = [*(_tools_of(catalog, name) if catalog else ()), _PROBE]
        candidate = profile.candidate.model if profile.candidate else None
        for model in filter(None, (profile.model or settings.model, candidate, config.model.fallback)):
            requests[f"{model} for {name}" if config.profiles else model] = Request(
                model,
                _INSTRUCTIONS,
                _ASK,
                tools,
                temperature=profile.temperature,
                max_output_tokens=profile.max_output_tokens,
                cache_key="handrail-doctor",
                reasoning_effort=profile.reasoning_effort,
            )
    return requests


def _tools_of(catalog: Catalog, profile_name: str) -> list[Json]:
    tools = [tool for tool in catalog.of_profile(profile_name).values() if tool.name != _PROBE["name"]]
    own = [tool for tool in tools if not isinstance(tool, Builtin)]
    return offer_of(*own[:MANY_TOOLS], *(tool for tool in tools if isinstance(tool, Builtin) and tool.listed)).schemas


async def _two_steps(report: Report, subject: str, models: Models, request: Request) -> None:
    first = await models.complete(request)
    if not (calls := calls_of(first.message, step=0)):
        report.fault(
            subject, "It answered without calling the tool. Choose a model and server that support tool calls."
        )
        return
    results = [{"role": "tool", "tool_call_id": call.id, "content": "Noted. Say: Done."} for call in calls]
    second = await models.complete(replace(request, messages=[*request.messages, first.message, *results]))
    report.ok(subject, f"called a tool and took its result, with {len(request.tools) - 1} tools on offer")
    _report_usage(report, subject, second.usage)


def _report_usage(report: Report, subject: str, usage: Usage | None) -> None:
    if usage is None:
        report.note(subject, "The server doesn't count tokens, so budgets go by estimates.")
    elif usage.cached_tokens:
        report.ok(
            subject, f"read {usage.cached_tokens:,} of the second step's {usage.input_tokens:,} tokens from cache"
        )
    else:
        report.note(subject, "The server reported no cache hit on the second step, so long threads may cost more.")


async def _answer(report: Report, models: Models, name: str) -> None:
    await models.complete(Request(name, _INSTRUCTIONS, [{"role": "user", "content": "Say: Ready."}]))
    report.ok(name, "answered")


async def _embed(report: Report, models: Models, name: str) -> None:
    (vector,) = await models.embed(name, ["ready"])
    report.ok(name, f"gave an embedding of {len(vector)} numbers")
