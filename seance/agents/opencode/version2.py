"""A message of version 2 in the shape of version 1, so that one transcript and one parser serve both."""

import re

from seance.agents.fields import Record, mapping, mappings, text

_OUTPUT_FILE = re.compile(r"full output saved to (/.{1,4096})\]")
_NOTE_LENGTH = 5000  # The note that names that file is within this many characters of the output's end.


def in_first_shape(kind: str, data: Record, folder: str) -> tuple[Record, list[Record]]:
    """The message and its parts. What version 1 has no message for, such as the end of a turn, is a "notice"."""
    if kind == "user":
        return {"role": kind, "time": data.get("time")}, [{"type": "text", "text": data.get("text")}]
    if kind != "assistant":
        is_restart = mapping(data.get("metadata")).get("notice") == "restart"
        return data | {"role": "notice", "kind": "restart" if is_restart else kind}, []
    times = mapping(data.get("time"))
    message = {
        "role": kind,
        "modelID": mapping(data.get("model")).get("id"),
        "path": {"cwd": folder},
        "finish": data.get("finish"),
        "tokens": data.get("tokens"),
        "error": _error(mapping(data.get("error"))),
        # A request that was cut off has no finish, and is marked complete when the next one begins.
        "time": times if data.get("finish") or data.get("error") else {"created": times.get("created")},
    }
    return message, [_part(part, times.get("created")) for part in mappings(data.get("content"))]


def _error(error: Record) -> Record:
    """An error ends the turn only when an "idle" message follows. It may compact the conversation and go on."""
    name = "MessageAbortedError" if error.get("type") == "aborted" else error.get("type")
    return error and {"name": name, "data": error, "mayGoOn": True}


def _part(part: Record, began: object) -> Record:
    if part.get("type") != "tool":  # A text is empty until it is whole.
        return part | {"time": {"end": began if part.get("text") else None}}
    state, times, tool = mapping(part.get("state")), mapping(part.get("time")), text(part.get("name"))
    texts = [text(item.get("text")) for item in mappings(state.get("content"))]
    details = mapping(state.get("metadata"))
    if tool in ("shell", "bash"):
        texts = texts[:1]  # The rest are notes for the model.
        details = _of_command(details, "".join(texts))
    elif tool == "write" and texts and "exists" not in details:
        details = details | {"exists": not texts[0].startswith("Created file")}
    state = {
        "status": "pending" if state.get("status") == "streaming" else state.get("status"),
        "input": state.get("input"),
        "output": "\n".join(texts),
        "error": mapping(state.get("error")).get("message"),
        "metadata": details,
        "time": {"start": times.get("created"), "end": times.get("completed")},
    }
    return {"type": "tool", "tool": tool, "callID": part.get("id"), "state": state}


def _of_command(details: Record, output: str) -> Record:
    """A command that was killed has no exit code, and one that was started has an id."""
    file = _OUTPUT_FILE.search(output[-_NOTE_LENGTH:]) if details.get("truncated") else None
    killed = {"exit": None} if details.get("status") == "completed" else {}
    started = {"output": output} if "shellID" in details else {}
    return {"outputPath": file and file[1]} | killed | started | details
