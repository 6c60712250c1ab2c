"""Muting an alert: a setting that covers it, written into config.toml and taken out again."""

import glob
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from functools import partial, reduce
from pathlib import Path
from typing import Any, NamedTuple, cast

import msgspec

from seance.agents import CLIENT_IDS
from seance.alerts import Alert, make_id
from seance.configuration import checked_settings
from seance.editing.toml_syntax import TomlSyntax
from seance.editing.user_file import UserFile
from seance.errors import UserError, reason
from seance.linux.locks import try_lock
from seance.paths import abbreviate, config_file, make_state_folder, replace_file, state_folder
from seance.settings import RuleSettings, SettingsError, load_settings, read_config
from seance.store import Store
from seance.store.ignoring import reveal
from seance.text.places import MASK

# The evidence of these rules is a command's output, and not the part of the command that fired.
_JUDGE_OUTPUT = ("stuck_in_loop", "unsupported_claim")
_CHANGES_FOLDER = r"(?<![\w-])(?:cd|pushd) "
_WHOLE_RULE = "muted"
_LOCK_TIMEOUT = 10.0
_THREADS = threading.Lock()  # A lock on a file keeps out only other processes, and `top` mutes on threads.
_TOML = TomlSyntax()


class Scope(StrEnum):
    TARGET = "target"
    PROJECT = "project"
    EVERYWHERE = "everywhere"


class Mute(NamedTuple):
    """One pattern in a list of a rule's table in config.toml, or that table's `muted = true`."""

    tables: tuple[str, ...]
    key: str
    pattern: str = ""

    @property
    def id(self) -> str:
        return make_id(*self.keys, self.pattern)

    @property
    def keys(self) -> tuple[str, ...]:
        return (*self.tables, self.key)

    @property
    def rule(self) -> str:
        return self.tables[-1]

    @property
    def project(self) -> str:
        """As the file has it. It is empty for every project."""
        return self.tables[1] if self.tables[0] == "projects" else ""

    @property
    def scope(self) -> Scope:
        return Scope.TARGET if self.key != _WHOLE_RULE else Scope.PROJECT if self.project else Scope.EVERYWHERE

    def as_setting(self) -> RuleSettings:
        value: Any = self.key == _WHOLE_RULE or (self.pattern,)
        project = self.project and os.path.normpath(os.path.expanduser(self.project))
        return RuleSettings(project, self.rule)._replace(**{self.key: value})

    def added_to(self, text: str) -> str:
        return _TOML.add(text, self.keys, self.key == _WHOLE_RULE or [self.pattern])

    def as_toml(self) -> str:
        return self.added_to("").strip()


def mutes_in_force() -> list[Mute]:
    """Those that were written by hand are among them."""
    load_settings(CLIENT_IDS)
    config = read_config()
    scopes = {(): config} | {("projects", name): table for name, table in config.get("projects", {}).items()}
    rules = {
        (*way, "rules", name): table for way, scope in scopes.items() for name, table in scope.get("rules", {}).items()
    }
    return [
        Mute(tables, key, pattern)
        for tables, table in rules.items()
        for key in (_WHOLE_RULE, "ignore_paths", "ignore_commands")
        for pattern in ([""] if table.get(key) is True else dict.fromkeys(table.get(key) or ()))
    ]


def mute_for(alert: Alert, scope: Scope) -> Mute:
    project = ("projects", abbreviate(alert.cwd)) if os.path.isabs(alert.cwd) else ()
    if scope is Scope.TARGET:
        return Mute((*project, "rules", alert.rule), *_target_of(alert))
    if scope is Scope.PROJECT and not project:
        raise UserError(f"Alert {alert.id} cannot be muted in its project: the project's folder is not known.")
    return Mute((*(project if scope is Scope.PROJECT else ()), "rules", alert.rule), _WHOLE_RULE)


def _target_of(alert: Alert) -> tuple[str, str]:
    """The list and the pattern for exactly this file or command."""
    if alert.path:
        key, subject = "ignore_paths", alert.path
    elif alert.command:
        # After a `cd`, the part that fired would also match the same words in any other folder.
        part = alert.evidence or alert.command
        is_whole = alert.rule in _JUDGE_OUTPUT or re.search(_CHANGES_FOLDER, alert.command.partition(part)[0])
        key, subject = "ignore_commands", alert.command if is_whole else part
    else:
        raise _cannot_mute(alert, "it is about neither a file nor a command")
    # A mask in a command stands for any secret there. For an alert about the secret itself, that is too wide.
    if subject.endswith("…") or (MASK in subject and (alert.path or alert.rule == "potential_secret_exposure")):
        raise _cannot_mute(alert, "part of its text was masked or cut, so no exact pattern can be made")
    if alert.path and "$(mktemp" in subject:
        raise _cannot_mute(alert, "its file has a new name each time")
    return key, glob.escape(subject)


def mute(alert: Alert, store: Store, scope: Scope = Scope.TARGET) -> Mute:
    """Returns what was written. The alert is also acknowledged, since a scan can hide it only if its log is there."""
    new = mute_for(alert, scope)
    with _edit_lock(), _config() as config:
        if new in mutes_in_force():
            raise UserError(f"Alert {alert.id} is already muted in {abbreviate(config_file())}.")
        # With this record, the alert's id undoes it too. One command can take several mutes.
        record = _records() / alert.id
        replace_file(str(record), msgspec.json.encode([*_recorded(record), new]).decode())
        config.write(new.added_to(config.text))
    with suppress(SettingsError):  # This spares the next command from loading the rules to check this one's name.
        checked_settings([alert.rule])
    store.acknowledge([alert.id])
    return new


def unmute(wanted: str, store: Store) -> list[Mute]:
    """Returns what was removed. `wanted` is the start of a mute's id, or of the id of an alert that was muted."""
    with _edit_lock(), _config() as config:
        in_force, records = mutes_in_force(), {record: _recorded(record) for record in _records().iterdir()}
        by_id = {one.id: [one] for one in in_force} | {record.name: mutes for record, mutes in records.items()}
        if len(found := [name for name in by_id if wanted and name.startswith(wanted)]) != 1:
            how_many = "More than one" if found else "No"
            raise UserError(f"{how_many} muted alert or mute has the id {wanted}. `alerts mutes` lists them.")
        if not (removed := [one for one in in_force if one in by_id[found[0]]]):
            raise UserError(f"{abbreviate(config_file())} no longer has the pattern that muted {found[0]}.")
        config.write(reduce(_without, removed, config.text))
        left = set(in_force).difference(removed)
        undone = [record for record, mutes in records.items() if set(mutes) & set(removed) and left.isdisjoint(mutes)]
        for record in undone:
            record.unlink()
    store.change(partial(reveal, mutes=[one.as_setting() for one in left]))
    store.reopen([record.name for record in undone])
    return removed


def _recorded(record: Path) -> list[Mute]:
    try:
        return msgspec.json.decode(record.read_bytes(), type=list[Mute]) if record.exists() else []
    except msgspec.DecodeError as error:
        raise UserError(f"{record} is damaged. Remove it, and edit {config_file()} by hand.") from error


def _without(text: str, old: Mute) -> str:
    """A list or table that is left empty goes too, unless it has a comment."""
    keys = old.keys
    text = _TOML.delete(text, keys if old.key == _WHOLE_RULE else (*keys, _value_at(text, keys).index(old.pattern)))
    for emptied in (keys[:length] for length in range(len(keys), 0, -1)):
        if _value_at(text, emptied) in ([], {}) and not _TOML.has_comment(text, emptied):
            text = _TOML.delete(text, emptied)
    return text


def _value_at(text: str, keys: tuple[str, ...]) -> Any:
    """The result is None if the text has no such key."""
    return reduce(lambda table, key: (table or {}).get(key), keys, cast(Any, _TOML.parse(text)))


@contextmanager
def _edit_lock() -> Iterator[None]:
    """Two edits at once would each write back the file without the other's pattern."""
    with _THREADS:
        try:
            lock = try_lock(os.path.join(make_state_folder(), "muting.lock"), _LOCK_TIMEOUT)
        except OSError as error:
            raise UserError(f"Cannot write in {abbreviate(state_folder())}: {reason(error)}") from error
        if not lock:
            raise UserError(f"Another mute is still editing {abbreviate(config_file())}. Try again.")
        with lock:
            yield


@contextmanager
def _config() -> Iterator[UserFile]:
    load_settings(CLIENT_IDS)  # A file that has a mistake in it is reported, and not edited.
    try:
        yield UserFile(config_file())
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot edit {config_file()}: {reason(error)}") from error


def _records() -> Path:
    return Path(make_state_folder("muted"))


def _cannot_mute(alert: Alert, why: str) -> UserError:
    return UserError(f"Alert {alert.id} cannot be muted alone: {why}. Its rule can be, in this project or everywhere.")
