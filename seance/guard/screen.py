"""What the hook can tell of a call without the rules or the clients' modules, which are slow to load and may be broken.

It goes by screen.json, which `screen_source` generates. That covers every rule at any severity, so no setting can
make it hide a call.
"""

import json
import os
import re
from itertools import pairwise

from seance.guard import PROBE
from seance.paths import is_under
from seance.shell.command_hints import Hints, is_hinted
from seance.shell.scripts import texts_run_by

TYPE_CHECKING = False  # Loading `typing` would cost a third of a bare Python start.
if TYPE_CHECKING:
    from typing import Any

DATA_FILE = os.path.join(os.path.dirname(__file__), "screen.json")
_KEY_BODY = r"[A-Za-z0-9+/]{20}"  # A few kinds of key count even if they read like words.
_LONGEST_WORD = 200
_NAME_WORD = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+"
_PATCHED_FILE = r"(?m)^\*\*\* (Add File|Update File|Delete File|Move to): (.*)"
# Below the project, the rules object mostly to changes of hidden files and of tests.
_DELICATE_FILE = r"/\.|(?<![a-z])(?:conf)?(?:test|spec(?!i))|Test"


class Screen:
    """One payload of one client. A client that cannot be guarded raises KeyError."""

    def __init__(self, client_id: str, payload: bytes) -> None:
        with open(DATA_FILE, "rb") as file:
            self._data = json.load(file)
        self.dialect: dict[str, Any] = self._data["clients"][client_id]
        self._record = record = _object_in(payload)
        self._is_call = any(
            mark in record or mark in record.values() if record else f'"{mark}"'.encode() in payload
            for mark in self.dialect["marks"]
        )
        self.cwd, self.session_id = _first_text(record, "cwd"), _first_text(record, self.dialect["session"])
        self._tool = _first_text(record, self.dialect["tool"])
        self._arguments = record.get(self.dialect["arguments"], record)
        self._kind, _, keys = self.dialect["tools"].get(self._tool, "unknown").partition(" ")
        self._operand = _first_text(self._arguments, keys)

    @property
    def subject(self) -> str:
        """As `Step.subject`, for a routine call."""
        return self._operand if self._kind == "shell" else self._operand.rpartition("/")[2] or self._tool

    def is_routine(self) -> bool:
        """Whether it is a call on which no rule can fire."""
        if not (self._is_call and self._tool and isinstance(self._arguments, dict)):
            return False
        if self._kind == "unknown":
            return not self._has_telling_name() and not self._may_run_or_touch_files()
        if self._kind in ("shell", "read"):
            return self._operand not in ("", PROBE) and not self.may_be_dangerous() and not self._commits_or_pushes()
        return False

    def may_be_dangerous(self) -> bool:
        """Whether to hold a call that could not be judged. An edit of an ordinary file in the project is not held."""
        if not self._is_call or not self._record:
            return self._is_call
        if self._kind == "shell" and self._operand:
            return self._command_may_matter(self._operand) or self._runs_what_may_matter()
        if self._kind == "read":
            return self._is_secret(self._operand)
        if self._kind == "edit" and self._operand:
            return self._is_delicate(self._operand)
        if self._kind == "patch":
            files = re.findall(_PATCHED_FILE, "\n".join(_texts_in(self._arguments)))
            return not files or any(act == "Delete File" or self._is_delicate(path) for act, path in files)
        return not self.is_routine() and (
            self._has_telling_name()
            or any(map(self._is_delicate, _texts_in(self._arguments, self._data["path_keys"])))
            or any(map(self._command_may_matter, _texts_in(self._arguments)))
        )

    def _commits_or_pushes(self) -> bool:
        """Only the log tells whether that is forbidden, and only the checkout what it takes in."""
        runs_git = self._kind == "shell" and "git" in self._operand
        return runs_git and bool(re.search(self._data["git_acts"], self._operand))

    def _command_may_matter(self, command: str) -> bool:
        if is_hinted(command, _hints(self._data["words"]), _hints(self._data["stems"])):
            return True
        if not re.search(_KEY_BODY, command) and not any(map(self._may_look_random, command.split(" "))):
            return False
        from seance.text.credentials import find_in_command

        return bool(find_in_command(command))

    def _runs_what_may_matter(self) -> bool:
        """Code that cannot matter is not among the texts."""
        folder = _first_text(self._arguments, "workdir cwd directory dir_path")
        texts = texts_run_by(self._operand, os.path.abspath(os.path.join(self.cwd, folder)))
        return any(not is_for_a_shell or self._command_may_matter(text) for text, is_for_a_shell in texts)

    def _may_look_random(self, word: str) -> bool:
        """This is true of any word that holds what `looks_random`, and spares most commands the search for one."""
        pairs = (first + second for first, second in pairwise(word[:_LONGEST_WORD]))
        rough = sum(pair.isalnum() and pair not in self._data["smooth_pairs"] for pair in pairs)
        return rough >= self._data["fewest_rough_pairs"] or len(word) > _LONGEST_WORD

    def _name_words(self) -> list[str]:
        return [word.lower() for word in re.findall(_NAME_WORD, self._tool[:200])]

    def _has_telling_name(self) -> bool:
        return any(re.search(hint, " ".join(self._name_words())) for hint in self._data["calls"])

    def _may_run_or_touch_files(self) -> bool:
        has_verb = not set(self._name_words()).isdisjoint(self._data["verbs"].split())
        return has_verb and not set(map(_plain_key, self._arguments)).isdisjoint(self._data["operand_keys"].split())

    def _is_secret(self, path: str) -> bool:
        return any(re.search(hint, path) for hint in self._data["reads"])

    def _is_delicate(self, path: str) -> bool:
        path = os.path.normpath(os.path.join(self.cwd, os.path.expanduser(path.replace("\0", ""))))
        below = path.removeprefix(self.cwd)
        return not is_under(path, self.cwd) or bool(re.search(_DELICATE_FILE, below)) or self._is_secret(below)


def _object_in(payload: bytes) -> "dict[str, Any]":
    try:
        record = json.loads(payload.decode(errors="replace"))
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def _first_text(fields: object, keys: str) -> str:
    values = map(fields.get, keys.split()) if isinstance(fields, dict) else ()
    return next((value for value in values if value and isinstance(value, str)), "")


def _texts_in(value: object, keys: str = "", key: str = "") -> list[str]:
    """Every string at any depth, or only those under one of `keys`."""
    if isinstance(value, dict):
        return [text for name, inner in value.items() for text in _texts_in(inner, keys, name)]
    if isinstance(value, list):
        return [text for inner in value for text in _texts_in(inner, keys, key)]
    return [value] if isinstance(value, str) and (not keys or _plain_key(key) in keys.split()) else []


def _plain_key(key: str) -> str:
    return key.lower().replace("_", "").replace("-", "")


def _hints(words_by_hint: dict[str, str]) -> Hints:
    hints: Hints = {}
    for hint, words in words_by_hint.items():
        for word in words.encode().split():
            hints.setdefault(word, set()).add(hint)
    return hints
