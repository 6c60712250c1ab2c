"""What `muted`, `ignore_paths` and `ignore_commands` cover. It loads no rule, so that a mute is quick to apply.

In a rule's own table these are mutes, whose alerts are kept out of sight. Under `[ignore]` no alert is raised at all.
"""

import glob
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import takewhile
from os.path import basename, expanduser
from typing import NamedTuple

from seance.alerts import Alert
from seance.paths import is_under
from seance.settings import RuleSettings
from seance.shell.actions import Place, shown
from seance.text import clean
from seance.text.places import MASK

_MASK_IN_A_PATTERN = glob.escape(MASK)
_UNKNOWN_FROM = re.compile(rf"{re.escape(MASK)}|…|\$\(mktemp")
_LITERAL_START = re.compile(r"(?:[^*?\[]|\[[*?\[]\])*")
_place_of = lru_cache(maxsize=256)(Place.of)


class Subject(NamedTuple):
    """The fields of an `Alert` that an ignore is matched against."""

    rule: str
    cwd: str
    path: str | None
    command: str | None
    evidence: str
    expanded: str
    is_exact: bool


def settings_for(rule: str, project: str, settings: Iterable[RuleSettings]) -> Iterator[RuleSettings]:
    return (one for one in settings if one.rule in ("", rule) and (not one.project or is_under(project, one.project)))


def ignores(setting: RuleSettings, place: Place, path: str, command: str, parts: Sequence[str]) -> bool:
    """`parts` has the part of the command that fired, as it was written and as it was expanded."""
    names = _names_of(path, place) if setting.ignore_paths else ()
    return (
        setting.muted
        or any(fnmatchcase(name, expanduser(pattern)) for pattern in setting.ignore_paths for name in names)
        or any(_matches(pattern, command, () if path else parts) for pattern in setting.ignore_commands if command)
    )


def is_ignored(alert: Alert | Subject, settings: Iterable[RuleSettings]) -> bool | None:
    """Whether these settings cover an alert. None if only its log can tell."""
    place, path, command = _place_of(alert.cwd), alert.path or "", alert.command or ""
    parts, is_in_doubt = (alert.evidence, alert.expanded), False
    names: Sequence[str]
    texts: Sequence[str]
    # A masked folder may be any project.
    for setting in settings if MASK in alert.cwd else settings_for(alert.rule, place.project, settings):
        if alert.is_exact or (setting.muted and MASK not in alert.cwd):
            is_cut = alert.expanded.endswith("…")
            if ignores(setting, place, path, command, parts[:1] if is_cut else parts):
                return True
            names, texts = (), parts[1:] if is_cut else ()
        else:
            names, texts = _names_of(path, place), (command, *parts) if command else ()
        is_in_doubt |= setting.muted and setting.rule == alert.rule
        is_in_doubt |= any(_may_match(expanduser(pattern), name) for pattern in setting.ignore_paths for name in names)
        is_in_doubt |= any(_may_match(pattern, text) for pattern in setting.ignore_commands for text in texts if text)
    return None if is_in_doubt else False


def known_part(expanded: str, command: str) -> str:
    """An expanded command, cut before the first word that its masked text lacks: that may be a variable's secret."""
    words = expanded.split(" ")
    known = list(takewhile(lambda word: word in command, words[:200]))
    text = expanded if known == words else " ".join([*known, "…"])
    return text if len(text) <= len(command) + 2 else "…"


def _names_of(path: str, place: Place) -> tuple[str, ...]:
    return (path, shown(path, place), basename(path)) if path else ()


def _matches(pattern: str, command: str, parts: Sequence[str]) -> bool:
    """There are no parts for an alert about a file."""
    # A plain pattern must not match a whole chain, or "make clean*" would excuse "make clean && rm -rf src".
    is_simple = not any(mark in command for mark in ";&|\n") or any(mark in pattern for mark in ";&|\n")
    texts = [text for text in (command if is_simple or not parts else "", *parts) if text]
    if _MASK_IN_A_PATTERN in pattern:  # `alerts mute` writes no secret, so its pattern is of the masked command.
        texts = [clean(text, lines=True) for text in texts]
    return any(fnmatchcase(text, pattern) for text in texts)


def _may_match(pattern: str, stored: str) -> bool:
    """Of a text that was masked or cut, only the start is known. It must agree with the start of the pattern."""
    known, start = _UNKNOWN_FROM.split(stored, 1)[0], _start_of(pattern)
    if known == stored:  # At most some control characters were dropped.
        return fnmatchcase(stored, pattern) or (not pattern.isprintable() and stored.startswith(start))
    if _MASK_IN_A_PATTERN in pattern and not stored.endswith("…"):
        return fnmatchcase(stored, pattern)
    return known.startswith(start) or start.startswith(known)


@lru_cache(maxsize=256)
def _start_of(pattern: str) -> str:
    literal = re.sub(r"\[(.)\]", r"\1", "".join(_LITERAL_START.findall(pattern)[:1]))
    return _UNKNOWN_FROM.split(clean(literal, lines=True), 1)[0]
