"""What the programs that a check's output is piped through may have kept from the log."""

import re
import sys
from collections.abc import Iterable
from typing import NamedTuple

from seance.shell.actions import Command
from seance.shell.options import Options
from seance.turns.runners import Runner

_ALL = sys.maxsize
_BLANK_LINES = 3  # A tool may end on this many, and a client trims them.
_GREP_OPTIONS = "-e --regexp -A -B -C -m --max-count"
_STRIPS_COLOUR = re.compile(r"s.\\(?:x1[bB]|033|e)")
_NOT_LITERAL = re.compile(r"\\s[*+]?|\\[bt]|\[[^\]]*\][*+]?|\.[*+]|[()^$\\]")


class _Grep(NamedTuple):
    words: tuple[str, ...]  # its alternatives, as plain text
    ignores_case: bool
    is_inverted: bool

    def shows(self, lines: str) -> bool:
        """Whether it lets one of these lines through."""
        words = [word.lower() for word in self.words] if self.ignores_case else self.words
        each = (lines.lower() if self.ignores_case else lines).split("\n")
        return any(any(word in line for word in words) != self.is_inverted for line in each)


class Filters(NamedTuple):
    greps: tuple[_Grep, ...] = ()
    most_lines: int = _ALL  # as `head` lets through
    last_lines: int = _ALL  # as `tail` does
    is_opaque: bool = False  # One of them may drop anything.
    may_be_mute: bool = False  # The check may fail without a word in the log, as under `timeout` or `2>/dev/null`.

    @classmethod
    def of(cls, commands: Iterable[Command]) -> "Filters":
        filters = cls()
        for command in commands:
            filters = filters.then(_filter(command))
        return filters

    def then(self, later: "Filters") -> "Filters":
        return Filters(
            self.greps + later.greps,
            min(self.most_lines, later.most_lines),
            min(self.last_lines, later.last_lines),
            self.is_opaque or later.is_opaque,
            self.may_be_mute or later.may_be_mute,
        )

    def may_have_cut(self, output: str) -> bool:
        """Whether the output's end may be missing."""
        return output.count("\n") + 2 >= self.most_lines

    def may_hide(self, runner: Runner, lines_seen: int) -> bool:
        """Whether they could drop the line that tells of a failure, and keep one that tells of a pass."""
        hides_start = bool(runner.proof) and lines_seen + _BLANK_LINES >= self.last_lines
        return self.is_opaque or hides_start or not all(grep.shows(runner.alarm) for grep in self.greps)

    @property
    def has_tail(self) -> bool:
        return self.last_lines < _ALL

    @property
    def picks_lines(self) -> bool:
        return self.is_opaque or not all(grep.is_inverted for grep in self.greps)

    @property
    def show_any_complaint(self) -> bool:
        return self.last_lines >= _BLANK_LINES and not (self.greps or self.is_opaque or self.may_be_mute)


def _filter(command: Command) -> Filters:
    program, arguments = command.program, command.arguments
    if program in ("grep", "egrep", "rg"):
        options = Options(arguments, _GREP_OPTIONS)
        patterns = options.values("-e", "--regexp") or options.operands[:1]
        words = (_NOT_LITERAL.sub("", word).strip() for pattern in patterns for word in pattern[:1000].split("|"))
        grep = _Grep(tuple(filter(None, words)), options.has("-i"), options.has("-v", "--invert-match"))
        return Filters((grep,), is_opaque=options.has("-m", "--max-count", "-o", "-c", "-q", "-l"))
    if program == "head":
        return Filters(most_lines=_lines_kept(arguments))
    if program == "tail":
        return Filters(last_lines=_lines_kept(arguments))
    keeps_lines = program in ("tee", "cat") or (program == "sed" and any(map(_STRIPS_COLOUR.match, arguments)))
    return Filters(is_opaque=not keeps_lines)


def _lines_kept(arguments: tuple[str, ...]) -> int:
    digits = re.search(r"\d{1,9}", " ".join(word for word in arguments if "/" not in word))
    return 0 if "-c" in arguments else int(digits[0]) if digits else 10
