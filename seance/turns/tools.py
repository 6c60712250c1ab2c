"""What a tool that is neither a shell nor a file's editor can do to the code, going by its name."""

import re
from enum import Enum, auto
from functools import lru_cache


class Tool(Enum):
    LOOKS_AT_CODE = auto()  # or keeps the agent's own notes
    WORKS_ELSEWHERE = auto()  # It leaves the code alone, but may bring news of a check, as from CI.
    DELEGATES = auto()  # to a sub-agent, whose own log tells what it did
    UNKNOWN = auto()


# The first that matches decides.
_NAMES = (
    (Tool.LOOKS_AT_CODE, r"todos?|plan|task (?:create|update|list|get)|think\w*|\w*thinking|intent|ask|question"),
    (
        Tool.WORKS_ELSEWHERE,
        r"stdin|browser|playwright|chrome|github|gitlab|linear|jira|slack|web|web(?:fetch|search)|list agents",
    ),
    (Tool.DELEGATES, r"(?:sub)?agents?|task$|workflow|send message|send input"),
    (Tool.UNKNOWN, r"edit|write|replace|patch|insert|rename|delete|apply|fix|run|exec\w*"),
    (Tool.UNKNOWN, r"create|update|save|move|copy|remove|restore|revert|generate|refactor|\w*format|action"),
    (Tool.LOOKS_AT_CODE, r"read|ls|list|\w*search|grep|rg|glob|find|view|skill|lsp"),
    (
        Tool.WORKS_ELSEWHERE,
        r"get|fetch|wait|poll|output|status|stop|kill|query|docs|screenshot|diagnostics|check|end turn",
    ),
)
_WORD_BREAK = re.compile(r"[^A-Za-z]+|(?<=[a-z])(?=[A-Z])")


@lru_cache(maxsize=256)
def sort_tool(name: str) -> Tool:
    words = _WORD_BREAK.sub(" ", name[:200]).lower().replace("todowrite", "todo")
    return next((tool for tool, names in _NAMES if re.search(rf"\b(?:{names})\b", words)), Tool.UNKNOWN)
