"""The calls that a script of a client's code mode is sure to begin with."""

from collections.abc import Iterator

from seance.agents.fields import Record

LONGEST_SCRIPT = 1024 * 1024  # more than a model writes at once; its syntax tree can be 100 times as large


def first_calls(source: str) -> Iterator[tuple[str, Record]]:
    """Each tool's name and arguments, up to the first call that only running the script would reveal."""
    from seance.shell.javascript import find_calls  # It is slow to load, and only code mode needs it.

    for call in find_calls(source[:LONGEST_SCRIPT]):
        if call.name.startswith(("tools.", "tools[")):
            arguments = next(iter(call.arguments), None)
            if call.conditional or "[" in call.name or not isinstance(arguments, dict) or None in arguments.values():
                return
            yield call.name.removeprefix("tools."), arguments
