"""A context engine that cuts old tool output short, and lets the agent read it again.

Each hook runs in a fresh instance, so `save` whatever must last. Hooks may be `async`. Those left
out here have defaults: `compact`, for one, hands over to the built-in compactor. Import at the top
of a file, since there are no files to import from at run time.
"""

import json

from wit_world.exports.engine import EngineInfo, Tool, Turn
from wit_world.imports import history
from wit_world.imports.types import Grant, Plan, Range

from creel import BaseEngine, HookError, clip, edit, load, plan, save

# What an old tool result is cut to.
CLIP_TOKENS = 200
# The most that the tool returns.
READ_CHARS = 20_000
# The state key for the first message that is still shown whole.
BOUNDARY = "boundary"


class Engine(BaseEngine):
    def info(self) -> EngineInfo:
        seq = {"type": "integer", "description": "From the marker."}
        schema = {"type": "object", "properties": {"seq": seq}, "required": ["seq"]}
        read_message = Tool(
            name="read_message",
            description=f"Returns a message that was cut short, up to {READ_CHARS} characters.",
            parameters=json.dumps(schema),
        )
        return EngineInfo(
            id="my-guest",
            name="my-guest",
            version="0.1.0",
            owns_compaction=False,
            lossless=False,
            tools=[read_message],
            # The operator is asked for these when they install the engine.
            grants=[Grant.TOOLS],
        )

    def assemble(self, turn: Turn) -> Plan:
        """A plan names messages by number. The host checks it and renders it."""
        old = Range(0, load(BOUNDARY, 0))
        # The view is the runtime's own plan: its last summary, then the messages since.
        return plan(edit(turn.view, old, lambda messages: [clip(messages, CLIP_TOKENS)]))

    def after_turn(self, turn: Turn) -> None:
        """Moves the boundary seldom and far: each move spoils the provider's prompt cache."""
        length = history.length()
        request = header(length - 1).request if length else None
        if request is None:
            return
        boundary = header(load(BOUNDARY, 0))
        if header(request).tokens_before > boundary.tokens_before + turn.budget / 2:
            save(BOUNDARY, request)

    def call_tool(self, name: str, arguments: str) -> str:
        """The model sees a HookError as a failed result, and can try again."""
        if name != "read_message":
            raise HookError(f"there is no tool named {name}")
        seq = parse_seq(arguments)
        passages = history.passages(Range(seq, seq + 1), None)
        return "\n".join(passage.text for passage in passages)[:READ_CHARS]


def header(seq: int) -> history.Header:
    return history.headers(Range(seq, seq + 1))[0]


def parse_seq(arguments: str) -> int:
    try:
        parsed = json.loads(arguments)
    except ValueError:
        raise HookError("the arguments must be a JSON object") from None
    match parsed:
        case {"seq": int(seq)} if 0 <= seq < history.length():
            return seq
    raise HookError("seq must be the number of a message")
