"""An agent's transcript as what it said, the tools that it called, and what they gave back.

Each coding agent prints JSON lines of its own. Any other line, and any other agent's output, stays as it is.
"""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any, Literal, NamedTuple

from assay.config import json_object

# The types of event that the agents print, besides those that `_entries` reads.
_BOOKKEEPING = (
    *("system", "result", "rate_limit_event", "assistant", "user", "init", "message", "session"),
    *(
        "thread.started",
        "turn.started",
        "turn.completed",
        "item.started",
        "item.updated",
        "step_start",
        "step_finish",
    ),
    *("agent_start", "agent_end", "turn_start", "turn_end", "message_start", "message_end"),
    *("tool_execution_start", "tool_execution_update", "tool_execution_end"),
)


class TranscriptEntry(NamedTuple):
    kind: Literal["said", "piece", "call", "result", "error", "output"]
    text: str
    tool: str = ""


def read_transcript(transcript: str) -> list[TranscriptEntry]:
    entries: list[TranscriptEntry] = []
    for line in transcript.split("\n"):
        event = json_object(line) if line.startswith("{") else None
        found = list(_entries(event)) if event else []
        if found or (event and event.get("type") in _BOOKKEEPING):
            entries += found
        else:
            entries.append(TranscriptEntry("output", line))
    joined = []
    for kind, run in groupby(entries, lambda entry: entry.kind):
        if kind == "piece":
            joined.append(TranscriptEntry("said", "".join(entry.text for entry in run)))
        elif kind == "output":
            joined.append(TranscriptEntry("output", "\n".join(entry.text for entry in run)))
        else:
            joined += run
    return [entry for entry in joined if entry.text.strip()]


def as_text(transcript: str) -> str:
    headings = {"said": "[the agent]\n", "result": "[result]\n", "error": "[error]\n", "output": ""}
    return "\n\n".join(
        headings.get(entry.kind, f"[{entry.tool}]\n") + entry.text.strip("\n")
        for entry in read_transcript(transcript)
    )


def _entries(event: dict[str, Any]) -> Iterator[TranscriptEntry]:
    match event:
        # Claude Code, and pi
        case {"type": "message_end", "message": {"role": "toolResult", "content": content}}:
            yield TranscriptEntry("result", _text(content))
        case {"type": "message_end", "message": {"errorMessage": str(error)}}:
            yield TranscriptEntry("error", error)
        case {"type": "assistant" | "user", "message": {"content": list(blocks)}}:
            yield from _blocks(blocks)
        case {"type": "message_end", "message": {"role": "assistant", "content": list(blocks)}}:
            yield from _blocks(blocks)
        # Codex
        case {"type": "item.completed", "item": {"type": "agent_message" | "reasoning", "text": str(text)}}:
            yield TranscriptEntry("said", text)
        case {"type": "item.completed", "item": {"command": command, "aggregated_output": output}}:
            yield TranscriptEntry("call", _text(command), "shell")
            yield TranscriptEntry("result", _text(output))
        case {"type": "item.completed", "item": {"type": str(tool), **rest}}:
            yield TranscriptEntry(
                "call", _text({key: value for key, value in rest.items() if key != "id"}), tool
            )
        # Gemini CLI
        case {"type": "message", "role": "assistant", "content": str(text)}:
            yield TranscriptEntry("piece", text)
        case {"type": "tool_use", "tool_name": str(tool), "parameters": given}:
            yield TranscriptEntry("call", _text(given), tool)
        case {"type": "tool_result"}:
            yield TranscriptEntry("result", _text(event.get("output") or event.get("error") or ""))
        # OpenCode
        case {"type": "text", "part": {"text": str(text)}}:
            yield TranscriptEntry("said", text)
        case {"type": "tool_use", "part": {"tool": str(tool), "state": dict(state)}}:
            yield TranscriptEntry("call", _text(state.get("input", "")), tool)
            yield TranscriptEntry("result", _text(state.get("output") or state.get("error") or ""))
        case {"type": "error" | "turn.failed" | "result", "error": error} | {
            "type": "error",
            "message": error,
        }:
            yield TranscriptEntry("error", _text(error))


def _blocks(blocks: list[Any]) -> Iterator[TranscriptEntry]:
    for block in blocks:
        match block:
            case {"type": "text", "text": str(text)} | {"type": "thinking", "thinking": str(text)}:
                yield TranscriptEntry("said", text)
            case {"name": str(tool), "input": given} | {"name": str(tool), "arguments": given}:
                yield TranscriptEntry("call", _text(given), tool)
            case {"type": "tool_result", "content": content}:
                yield TranscriptEntry("result", _text(content))


def _text(value: object) -> str:
    match value:
        case (
            str(text) | {"type": "text", "text": str(text)} | {"command": str(text)} | {"message": str(text)}
        ):
            return text
        case list():
            return "\n".join(map(_text, value))
        case dict():
            return "\n".join(f"{key}: {_text(each)}" for key, each in value.items())
    return json.dumps(value)
