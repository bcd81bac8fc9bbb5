"""Fills in the hooks that an engine leaves out, and reports what they raise."""

import traceback
from collections.abc import Callable
from pathlib import PurePath

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.engine import CompactOutcome, CompactRequest, EndReason, SpawnMode, Turn

# Only what is imported during the build is there at run time, so this names every import.
from wit_world.imports import history, host, model, situation, state, summaries  # noqa: F401
from wit_world.imports.types import Plan, Range


class HookError(Exception):
    """Fails a hook on purpose. The host, or for a tool the model, is given the text."""


class BaseEngine(exports.Engine):
    """Subclass this under the name `Engine`. Only `info` has no default."""

    def __init_subclass__(cls) -> None:
        for name in exports.Engine.__abstractmethods__ & vars(cls).keys():
            setattr(cls, name, _reporting(getattr(cls, name)))

    def bootstrap(self) -> None:
        pass

    def ingest(self, messages: Range) -> None:
        pass

    def assemble(self, turn: Turn) -> Plan:
        return Plan(turn.view, system_prompt_addition=None, wants_compaction=False)

    def compact(self, request: CompactRequest) -> CompactOutcome:
        return CompactOutcome.DELEGATE

    def after_turn(self, turn: Turn) -> None:
        pass

    def prepare_subagent_spawn(self, mode: SpawnMode) -> None:
        pass

    def on_subagent_ended(self, child: str, reason: EndReason) -> None:
        pass

    def dispose(self) -> None:
        pass

    def call_tool(self, name: str, arguments: str) -> str:
        raise Err(f"there is no tool named {name}")


def _reporting(hook: Callable[..., object]) -> Callable[..., object]:
    # The bindings turn an `Err` into the hook's error, and anything else into a trap.
    def run(*values: object) -> object:
        try:
            return hook(*values)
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
