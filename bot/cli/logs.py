"""One log on stderr: readable in a terminal, JSON lines elsewhere, and masked either way."""

import logging
from contextlib import suppress

import structlog

from bot.cli import output
from bot.privacy.masking import Masker

_NOT_TEXT = int | float | None


class _Stderr:
    """A log that can't be written, as on a full disk, must not break the code that was reporting a failure."""

    def msg(self, line: str) -> None:
        with suppress(OSError):
            output.own_stderr().write(line + "\n")
            output.own_stderr().flush()

    debug = info = warning = error = critical = exception = msg


def configure(masker: Masker, level: int = logging.INFO) -> None:
    output.mask_with(masker)

    def mask(logger: object, method: str, event: structlog.typing.EventDict) -> structlog.typing.EventDict:
        texts = {name: str(value) for name, value in event.items() if not isinstance(value, _NOT_TEXT)}
        return {**event, **dict(zip(texts, masker.mask_data([*texts.values()]), strict=True))}

    shared: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    render: structlog.typing.Processor = (
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if output.own_stderr().isatty()
        else structlog.processors.JSONRenderer()
    )
    structlog.configure(
        processors=[*shared, mask, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Stderr(),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler(output.own_stderr())  # for libraries, and users' tools
    strip = structlog.stdlib.ProcessorFormatter.remove_processors_meta
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(foreign_pre_chain=shared, processors=[strip, mask, render])
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for name in "slack", "slack.socket":  # Bolt composes its debug lines for a logger that has no level of its own
        logging.getLogger(name).setLevel(logging.WARNING)
