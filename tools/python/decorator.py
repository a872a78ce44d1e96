"""The `@tool` decorator."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, ParamSpec, TypeVar

from tools.contract import PROVENANCE, Effect, Inverse, Json, SetupError, Tool

P = ParamSpec("P")
R = TypeVar("R")
Q = ParamSpec("Q")
S = TypeVar("S")
Hook = TypeVar("Hook", bound=Callable[..., Any])


@dataclass(frozen=True)
class _Provenance:
    must_be_seen: bool

    def __get_pydantic_json_schema__(self, schema: Any, describe: Callable[[Any], Json]) -> Json:
        return describe(schema) | {PROVENANCE: self.must_be_seen}


Seen = _Provenance(True)  # Annotated[str, Seen]: the value must come from the thread or from a tool's result
New = _Provenance(False)  # Annotated[str, New]: the model may make the value up, though it looks like an id


class _Decorated(Generic[P, R]):
    """A decorated function. Calling it calls the function, with no checks."""

    def __init__(self, function: Callable[P, R]) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self._hooks: dict[str, Callable[..., Any]] = {}

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def validate(self, hook: Hook) -> Hook:
        """Runs before any approval card, and raises ToolError to refuse the call."""
        return self._add("validator", hook)

    def preview(self, hook: Hook) -> Hook:
        """A dry run for the approval card."""
        return self._add("previewer", hook)

    def check(self, hook: Hook) -> Hook:
        """Says whether the change is there, after a write or when its outcome is unknown."""
        return self._add("checker", hook)

    def _build(self, shape: Callable[..., Any], **settings: Any) -> Tool:
        """`shape` is a function with the tool's parameters and docstring."""
        from tools.python.calls import Handlers
        from tools.python.signature import Signature
        from tools.python.target import target_of

        try:
            signature = Signature(shape)
            handlers = Handlers(signature, self.function, self._hooks)
        except SetupError as error:
            raise SetupError(f"{self.place}: `{self.function.__name__}` {error}") from error
        return Tool(
            description=signature.description,
            parameters=signature.schema,
            target=target_of(self.function),
            run=handlers.run,
            interruptible=inspect.iscoroutinefunction(self.function),
            validator=handlers.validate,
            previewer=handlers.preview if "previewer" in self._hooks else None,
            checker=handlers.check if "checker" in self._hooks else None,
            **settings,
        )

    @property
    def place(self) -> str:
        code = inspect.unwrap(self.function).__code__
        return f"{code.co_filename}, line {code.co_firstlineno}"

    def _add(self, role: str, hook: Hook) -> Hook:
        if role in self._hooks:
            raise SetupError(f"`{self.function.__name__}` already has a {role}. Join the two into one.")
        self._hooks[role] = hook
        self._forget_build()
        return hook

    def _forget_build(self) -> None:
        raise NotImplementedError


class PythonTool(_Decorated[P, R]):
    def __init__(self, function: Callable[P, R], **settings: Any) -> None:
        super().__init__(function)
        self._settings = settings
        self._undo: PythonUndo[..., Any] | None = None

    def undo(self, function: Callable[Q, S]) -> "PythonUndo[Q, S]":
        """The inverse. It takes any of the tool's parameters, `ctx`, `result` and `preview`."""
        if self._undo or self._settings["effect"] is Effect.READ:
            raise SetupError(f"`{self.function.__name__}` {'already has an undo' if self._undo else 'only reads'}.")
        self._undo = undo = PythonUndo(function, self)
        self._forget_build()
        return undo

    @functools.cached_property
    def tool(self) -> Tool:
        """Built on first use, when the rest of the file has run and its types and helpers exist."""
        built = self._build(self.function, name=self.function.__name__, **self._settings)
        built.inverse = self._undo.inverse_of(built) if self._undo else None
        self._check_card(built)
        return built

    def tool_among(self, surroundings_of: Callable[[Callable[..., Any]], str]) -> Tool:
        """With fingerprints that also cover what it uses from other files."""
        built = replace(self.tool, surroundings=surroundings_of(self.function))
        if built.inverse and self._undo:
            undo = replace(built.inverse.tool, surroundings=surroundings_of(self._undo.function))
            built.inverse = replace(built.inverse, tool=undo)
        return built

    def _check_card(self, built: Tool) -> None:
        from tools.templates import first_names

        if built.previewer is None:  # with one, a name may be a field of the dry run
            for name in first_names(built.card):
                if name not in built.parameters["properties"]:
                    raise SetupError(f"{self.place}: `card` uses {{{name}}}, but `{built.name}` has no such parameter.")

    def _forget_build(self) -> None:
        vars(self).pop("tool", None)


class PythonUndo(_Decorated[P, R]):
    """What `@tool.undo` gives. Like a tool, it can have a `validate`, a `preview` and a `check`."""

    def __init__(self, function: Callable[P, R], original: PythonTool[..., Any]) -> None:
        super().__init__(function)
        self._original = original

    def inverse_of(self, write: Tool) -> Inverse:
        from tools.python.undo import arguments_for, shape_of

        shape = shape_of(self._original.function, self.function, self._hooks.values())
        undo = self._build(shape, name=f"undo_{write.name}", effect=write.effect, timeout_seconds=write.timeout_seconds)
        return Inverse(tool=undo, arguments=functools.partial(arguments_for, write, undo))

    def _forget_build(self) -> None:
        self._original._forget_build()


def tool(
    *misplaced: object,
    effect: Effect | Literal["read", "write", "destructive"] | None = None,
    idempotent: bool = False,
    timeout_seconds: float | None = None,
    cache: bool = True,
    card: str | None = None,
) -> Callable[[Callable[P, R]], PythonTool[P, R]]:
    """Offer a function to the model. `effect` is required: it decides who must approve a call.

    `card` leads a write's approval card, such as "Refund {amount} to {customer}".
    """
    if misplaced or effect is None or effect not in list(Effect):
        raise SetupError('A tool must state its effect: @tool(effect="read"), or "write", or "destructive".')
    if timeout_seconds is not None and not timeout_seconds > 0:
        raise SetupError("`timeout_seconds` must be more than 0.")

    def decorate(function: Callable[P, R]) -> PythonTool[P, R]:
        if not inspect.isroutine(function) or not hasattr(inspect.unwrap(function), "__code__"):
            raise SetupError("@tool goes on a function written with `def` or `async def`.")
        return PythonTool(
            function,
            effect=Effect(effect),
            idempotent=idempotent,
            timeout_seconds=timeout_seconds,
            cacheable=cache,
            card=card,
        )

    return decorate
