"""Defaults for the hooks that an engine leaves out, and helpers for state, plans and HTTP."""

import asyncio
import json
import time
import traceback
from collections.abc import Awaitable, Callable
from pathlib import PurePath
from typing import Any

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.engine import (
    CompactOutcome,
    CompactRequest,
    EndReason,
    EngineInfo,
    SpawnMode,
    Turn,
)

# Only what is imported during the build is there at run time, so this names every import.
from wit_world.imports import (  # noqa: F401
    history,
    host,
    http,
    memory,
    model,
    scope,
    situation,
    state,
    summaries,
)
from wit_world.imports.types import (
    Clip,
    Note,
    Plan,
    Range,
    Replacement,
    Step,
    Step_Clip,
    Step_Keep,
    Step_Note,
    Step_Replace,
)

# What a hook returns, whether it is written with `def` or with `async def`.
type Answer[T] = T | Awaitable[T]

replace_result = history.replace_result


class HookError(Exception):
    """Fails a hook on purpose. The host, or for a tool the model, is given the text."""


class BaseEngine:
    """Subclass this under the name `Engine`. Only `info` has no default."""

    def __init_subclass__(cls) -> None:
        for name in exports.Engine.__abstractmethods__ & vars(cls).keys():
            setattr(cls, name, _reporting(getattr(cls, name)))

    def info(self) -> EngineInfo:
        raise NotImplementedError("an engine needs an `info` method")

    def bootstrap(self) -> Answer[None]:
        pass

    def ingest(self, messages: Range) -> Answer[None]:
        pass

    def assemble(self, turn: Turn) -> Answer[Plan]:
        return plan(turn.view)

    def compact(self, request: CompactRequest) -> Answer[CompactOutcome]:
        return CompactOutcome.DELEGATE

    def after_turn(self, turn: Turn) -> Answer[None]:
        pass

    def prepare_subagent_spawn(self, mode: SpawnMode) -> Answer[None]:
        pass

    def on_subagent_ended(self, child: str, reason: EndReason) -> Answer[None]:
        pass

    def dispose(self) -> Answer[None]:
        pass

    def call_tool(self, name: str, arguments: str) -> Answer[str]:
        raise Err(f"there is no tool named {name}")


def load[T](key: str, fallback: T) -> T:
    """The JSON value under a key of the state, or else `fallback`."""
    stored = state.get(key)
    return fallback if stored is None else json.loads(stored)


def save(key: str, value: object) -> None:
    """Stores a value as JSON."""
    state.set(key, json.dumps(value).encode())


def post_json(url: str, value: object) -> Any:
    """Posts a JSON value and reads the JSON answer, or raises HookError. Needs the `http` power."""
    headers = [("content-type", "application/json")]
    try:
        response = http.send(http.Request("POST", url, headers, json.dumps(value).encode()))
    except Err as error:
        raise HookError(error.value) from None
    if not 200 <= response.status < 300:
        raise HookError(f"{url} answered with status {response.status}")
    return json.loads(response.body)


def plan(steps: list[Step]) -> Plan:
    """These steps, with no system-prompt addition."""
    return Plan(steps, system_prompt_addition=None, wants_compaction=False)


def keep(messages: Range) -> Step:
    """These messages, untouched."""
    return Step_Keep(messages)


def clip(messages: Range, tokens: int) -> Step:
    """These messages, with each tool result cut to `tokens`."""
    return Step_Clip(Clip(messages, tokens))


def replace(seq: int, text: str) -> Step:
    """Other text in place of one message's text."""
    return Step_Replace(Replacement(seq, text))


def note(text: str, covers: Range | None = None) -> Step:
    """The engine's own text. A summary also says which messages it `covers`."""
    return Step_Note(Note(text, covers))


def edit(steps: list[Step], messages: Range, change: Callable[[Range], list[Step]]) -> list[Step]:
    """Puts other steps in place of the kept `messages`. `change` gets each run of them."""

    def rest(start: int, end: int) -> list[Step]:
        return [keep(Range(start, end))] if start < end else []

    edited: list[Step] = []
    for step in steps:
        match step:
            case Step_Keep(Range(start, end)) if (
                run := Range(max(start, messages.start), min(end, messages.end))
            ).start < run.end:
                edited += rest(start, run.start) + change(run) + rest(run.end, end)
            case _:
                edited.append(step)
    return edited


class _Loop(asyncio.BaseEventLoop):
    """Runs an `async` hook. asyncio's own loop needs sockets, and a clock that moves."""

    def __init__(self) -> None:
        super().__init__()
        self._selector = self
        self._slept = 0.0

    def time(self) -> float:
        return self._slept

    def select(self, timeout: float | None) -> None:
        if timeout is None:
            raise RuntimeError("the hook waits for something that cannot happen")
        time.sleep(timeout)
        self._slept += timeout

    def _process_events(self, events: None) -> None:
        pass


def _reporting(hook: Callable[..., object]) -> Callable[..., object]:
    # The bindings turn an `Err` into the hook's error, and anything else into a trap.
    def run(*values: object) -> object:
        try:
            answer = hook(*values)
            return _Loop().run_until_complete(answer) if asyncio.iscoroutine(answer) else answer
        except HookError as error:
            raise Err(str(error)) from None
        except Err as error:
            # An import failed. The host knows a model's error by its words.
            raise Err(getattr(error.value, "value", error.value)) from None
        except Exception as error:
            host.log(host.Level.ERROR, _describe(error))
            raise

    return run


def _describe(error: Exception) -> str:
    """The exception and its place: the innermost one in your own code, not in a library."""
    sources = PurePath(__file__).parent
    places = [
        f"src/{path.relative_to(sources)}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if (path := PurePath(frame.f_code.co_filename)).is_relative_to(sources)
    ]
    return f"{type(error).__name__}: {error} at {places[-1]}"
