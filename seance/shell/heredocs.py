"""Lifting heredocs out of a script before it is parsed.

Their bodies are most of what the grammar fails on, and most of the bytes. Each becomes a redirect
from a made-up file, which the walker looks up.
"""

import re
from typing import NamedTuple

PREFIX = "/dev/heredoc/"
_MAX_LIFTED = 1000
_OPERATOR = r"<<(?P<dash>-?)[ \t]*(?P<quote>['\"\\]?)(?P<word>[\w.@%+=:!/-]{1,80})['\"]?"
_UNQUOTED = re.compile(
    rf"\\.|\$'(?>(?:[^'\\]|\\.)*)'|'[^']*+'|\"|\$?\(\([^()\n]*+\)\)|\$?\(|\)|(?<![^\s;])#[^\n]*+|<<<|{_OPERATOR}|\n",
    re.DOTALL,
)
_QUOTED = re.compile(r'\\.|"|\$\(', re.DOTALL)


class Heredoc(NamedTuple):
    body: str
    expands: bool


def without_heredocs(script: str) -> str:
    """The script as it may be stored, since a heredoc is often the body of a file."""
    return re.sub(rf" ?< {PREFIX}\d+ ", "<<…", lift_heredocs(script, [])) if "<<" in script else script


def lift_heredocs(script: str, heredocs: list[Heredoc]) -> str:
    """The script without its heredocs, which are added to `heredocs`."""
    if "<<" not in script:
        return script
    kept: list[str] = []
    nesting: list[str] = []
    waiting: list[tuple[int, re.Match[str]]] = []
    copied = position = 0
    while token := (_QUOTED if nesting[-1:] == ['"'] else _UNQUOTED).search(script, position):
        position, text = token.end(), token[0]
        if (text == '"' and nesting[-1:] == ['"']) or (text == ")" and nesting):
            nesting.pop()
        elif text in ('"', "$(", "("):
            nesting.append(text)
        elif text.startswith("<<") and text != "<<<" and len(heredocs) < _MAX_LIFTED:
            kept += [script[copied : token.start()], f" < {PREFIX}{len(heredocs)} "]
            copied = position
            waiting.append((len(heredocs), token))
            heredocs.append(Heredoc("", expands=False))
        elif text == "\n" and waiting:
            kept.append(script[copied:position])
            for index, operator in waiting:
                end, after = _find_end(script, position, operator["word"], bool(operator["dash"]), bool(nesting))
                heredocs[index] = Heredoc(script[position:end], expands=not operator["quote"])
                position = after
            copied, waiting = position, []
    return "".join(kept) + script[copied:]


def _find_end(script: str, start: int, word: str, indented: bool, nested: bool) -> tuple[int, int]:
    """Where the body stops and where the script goes on. Inside `$(`, the closing line may end in `)`."""
    index = script.find(word, start)
    while index >= 0:
        line_start, after = index, index + len(word)
        while indented and line_start > start and script[line_start - 1] == "\t":
            line_start -= 1
        following = script[after : after + 1]
        if script[line_start - 1] == "\n" and (following in ("", "\n", "\r") or (nested and following == ")")):
            return line_start, after + (following == "\n")
        index = script.find(word, after)
    return len(script), len(script)
