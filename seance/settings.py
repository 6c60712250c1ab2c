"""config.toml, read and checked. A mistake names the file, the key and what is allowed."""

import json
import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from enum import StrEnum
from typing import Any, NamedTuple, NoReturn

from seance.alerts import Severity
from seance.errors import UserError, reason
from seance.paths import config_file, is_under

AGENT_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,31}")
WEB_PORT = 7313
_HTTPS_ORIGIN = r"(https://[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?|https://\[[0-9a-f:]+\])(?::443|(:[1-9][0-9]{0,4}))?/?"
_STATUS_KEYS = ("mode", "idle_after", "quiet", "read_screen")
_TABLES = ("status", "agents", "roots", "notifications", "rules", "ignore", "projects", "logs", "attention", "guard")
_NOTICE_KINDS = ("needs_input", "failed", "died", "finished", "limit")


class SettingsError(UserError):
    def __init__(self, message: str, keys: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.keys = keys  # the way to the value that is wrong


class AgentSettings(NamedTuple):
    mode: str = "auto"
    idle_after: float = 5.0
    quiet: bool = False
    read_screen: bool = True
    log_dir: str = ""
    pattern: str = "*"


class RuleSettings(NamedTuple):
    """One table's say on one rule, or on all of them. Later ones override earlier ones."""

    project: str = ""
    rule: str = ""
    enabled: bool | None = None
    severity: str | None = None
    ignore_paths: tuple[str, ...] = ()
    ignore_commands: tuple[str, ...] = ()
    context: bool = True  # whether the rest of the session may change an alert's attention
    muted: bool = False


class GuardAction(StrEnum):
    ASK = "ask"
    DENY = "deny"
    WARN = "warn"


class GuardSetting(NamedTuple):
    """One table's say on what the guard does. Later ones override earlier ones."""

    project: str
    rule: str
    action: GuardAction


class NotificationSettings(NamedTuple):
    silenced: tuple[str, ...] = ()  # the kinds of notice that are turned off
    finished_after: float = 20.0
    command: tuple[str, ...] = ()


class HistorySettings(NamedTuple):
    keep_days: float = 180
    exclude: tuple[str, ...] = ()
    messages: bool = True
    is_paused: bool = False  # What the user wants is not known, so no history is added and none is deleted.


class SnapshotSettings(NamedTuple):
    """Sizes are in megabytes."""

    enabled: bool = True
    exclude: tuple[str, ...] = ()
    keep_days: float = 14
    max_file_mb: float = 10
    max_snapshot_mb: float = 100
    max_total_mb: float = 1000
    min_free_mb: float = 1000

    def covers(self, folder: str) -> bool:
        """A snapshot holds its whole checkout, so one with an excluded folder anywhere in it is not taken."""
        folders = {folder, os.path.realpath(folder)}
        excluded = {*self.exclude, *map(os.path.realpath, self.exclude)}
        return self.enabled and not any(is_under(a, b) or is_under(b, a) for a in folders for b in excluded)


class Settings(NamedTuple):
    status: AgentSettings = AgentSettings()
    agents: Mapping[str, AgentSettings] = {}
    roots: Mapping[str, tuple[str, ...]] = {}
    rules: tuple[RuleSettings, ...] = ()
    notify_warnings: bool = False
    notifications: NotificationSettings = NotificationSettings()
    poll: bool = False
    guard: tuple[GuardSetting, ...] = ()
    verify_done: bool = False
    can_answer: bool = True
    history: HistorySettings = HistorySettings()
    snapshots: SnapshotSettings = SnapshotSettings()
    web_origin: str = ""  # where the user's own proxy serves `web`

    def guards_by_name(self, rule: str, project: str) -> bool:
        """Whether the rule has an action of its own, for which the guard holds it whatever its attention."""
        return any(own.rule == rule and (not own.project or is_under(project, own.project)) for own in self.guard)

    def guard_action(self, rule: str, project: str) -> GuardAction:
        actions = [
            setting.action
            for setting in self.guard
            if setting.rule in ("", rule) and (not setting.project or is_under(project, setting.project))
        ]
        return actions[-1] if actions else GuardAction.ASK

    def for_agent(self, name: str) -> AgentSettings:
        return self.agents.get(name, self.status)


def load_settings(clients: Collection[str]) -> Settings:
    return parse_settings(read_config(), clients)


def parse_settings(values: dict[str, Any], clients: Collection[str], rules: Collection[str] | None = None) -> Settings:
    """Rule names are checked only by callers that pass `rules`: loading those is slow."""
    top = _Table((), values)
    top.allow(*_TABLES, "history", "snapshots", "web", "answering")
    notifications = top.table("notifications").allow("warnings", *_NOTICE_KINDS, "finished_after", "command")
    status = _agent_settings(top.table("status").allow(*_STATUS_KEYS), AgentSettings())
    roots = top.table("roots").allow(*clients)
    rule_settings = list(_rule_settings(top, "", rules))
    verify_done = top.table("guard").allow("action", "verify_done").switch("verify_done")
    guard = list(_guard_settings(top, ""))
    if top.table("attention").allow("context").switch("context") is False:
        rule_settings.append(RuleSettings(context=False))
    projects = [(table.absolute(None, name), table) for name, table in top.table("projects").tables()]
    # Shortest path first, so that the innermost project has the last word.
    for project, table in sorted(projects, key=lambda item: len(item[0])):
        table.allow("rules", "ignore", "guard").table("guard").allow("action")
        rule_settings += _rule_settings(table, project, rules)
        guard += _guard_settings(table, project)
    return Settings(
        status=status,
        agents={name: _agent(name, table, status, clients) for name, table in top.table("agents").tables()},
        roots={name: tuple(roots.absolute(name, root) for root in roots.strings(name)) for name in roots.values},
        rules=tuple(rule_settings),
        notify_warnings=bool(notifications.switch("warnings")),
        notifications=_notification_settings(notifications),
        poll=bool(top.table("logs").allow("poll").switch("poll")),
        guard=tuple(guard),
        verify_done=bool(verify_done),
        history=(history := _history_settings(top.table("history"))),
        snapshots=_snapshot_settings(top.table("snapshots"), history),
        can_answer=top.table("answering").allow("enabled").switch("enabled") is not False,
        web_origin=_web_origin(top.table("web").allow("origin")),
    )


def read_config() -> dict[str, Any]:
    """The file's values, not yet checked. A link that leads nowhere is a mistake, while no file at all is none."""
    path = config_file()
    try:
        with open(path, encoding="utf-8-sig") as file:
            values = tomllib.loads(file.read())
        if "\\u0000" in json.dumps(values, default=str).replace("\\\\", ""):
            raise SettingsError(f"{path}: a string holds \\u0000, which no path, pattern or command can.")
    except OSError as error:
        if isinstance(error, FileNotFoundError | NotADirectoryError) and not os.path.islink(path):
            return {}
        raise SettingsError(f"{path}: {reason(error)}") from error
    except UnicodeDecodeError as error:
        raise SettingsError(f"{path}: byte {error.start} is not UTF-8. Save the file as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path}: not valid TOML: {error}") from error
    return values


class _Table:
    def __init__(self, keys: tuple[str, ...], values: dict[str, Any]) -> None:
        self._keys, self.values = keys, values

    def reject(self, key: str | None, complaint: str) -> NoReturn:
        """With no key, the table itself is wrong."""
        keys = self._keys if key is None else (*self._keys, key)
        raise SettingsError(f"{config_file()}: {'.'.join(keys)} {complaint}", keys)

    def allow(self, *keys: str) -> "_Table":
        for key in sorted(self.values.keys() - keys):
            self.reject(key, f"is not a setting. Allowed here: {', '.join(keys)}")
        return self

    def table(self, key: str) -> "_Table":
        return _Table((*self._keys, key), self._typed(key, dict, "a table") or {})

    def tables(self) -> list[tuple[str, "_Table"]]:
        return [(key, self.table(key)) for key in self.values]

    def switch(self, key: str) -> bool | None:
        value: bool | None = self._typed(key, bool, "true or false")
        return value

    def string(self, key: str, *choices: str) -> str | None:
        allowed = " or ".join(f'"{choice}"' for choice in choices) or "a string"
        value: str | None = self._typed(key, str, allowed)
        if value is not None and choices and value not in choices:
            self.reject(key, f"must be {allowed}, not {value!r}")
        return value

    def strings(self, key: str) -> tuple[str, ...]:
        values = self._typed(key, list, "a list of strings") or ()
        if not all(isinstance(value, str) for value in values):
            self.reject(key, f"must be a list of strings, not {values!r}")
        return tuple(values)

    def seconds(self, key: str, may_be_zero: bool = False) -> float | None:
        value = self.values.get(key)
        if value is not None and not (
            type(value) in (int, float) and (0 < value <= 86400 or (may_be_zero and not value))
        ):
            lowest = "from 0" if may_be_zero else "above 0"
            self.reject(key, f"must be a number of seconds {lowest} and up to 86400, not {value!r}")
        return value

    def number(self, key: str, unit: str, highest: int) -> float | None:
        value = self.values.get(key)
        if value is not None and not (type(value) in (int, float) and 0 <= value <= highest):
            self.reject(key, f"must be a number of {unit} from 0 to {highest}, not {value!r}")
        return value

    def folders(self, key: str) -> tuple[str, ...]:
        folders = tuple(self.absolute(key, folder) for folder in self.strings(key))
        if pattern := next((folder for folder in folders if "*" in folder), None):
            self.reject(key, f"takes folders, not a pattern such as {pattern!r}. Name the folder above them")
        return folders

    def absolute(self, key: str | None, path: str) -> str:
        if not os.path.isabs(expanded := os.path.expanduser(path)):
            self.reject(key, f"must be a path that starts with / or ~, not {path!r}")
        return os.path.normpath(expanded)

    def _typed(self, key: str, kind: type, allowed: str) -> Any:
        value = self.values.get(key)
        if value is not None and not isinstance(value, kind):
            self.reject(key, f"must be {allowed}, not {value!r}")
        return value


def _agent_settings(table: _Table, defaults: AgentSettings) -> AgentSettings:
    given: dict[str, Any] = {
        "mode": table.string("mode", "auto", "activity"),
        "idle_after": table.seconds("idle_after"),
        "quiet": table.switch("quiet"),
        "read_screen": table.switch("read_screen"),
        "pattern": table.string("pattern"),
    }
    return defaults._replace(**{key: value for key, value in given.items() if value is not None})


def _notification_settings(table: _Table) -> NotificationSettings:
    silenced = tuple(kind for kind in _NOTICE_KINDS if table.switch(kind) is False)
    settings = NotificationSettings(silenced, command=table.strings("command"))
    finished_after = table.seconds("finished_after", may_be_zero=True)
    return settings if finished_after is None else settings._replace(finished_after=finished_after)


def _history_settings(table: _Table) -> HistorySettings:
    days = table.allow("keep_days", "exclude", "messages").number("keep_days", "days", 36500)
    settings = HistorySettings(exclude=table.folders("exclude"), messages=table.switch("messages") is not False)
    return settings if days is None else settings._replace(keep_days=days)


def _snapshot_settings(table: _Table, history: HistorySettings) -> SnapshotSettings:
    """A project whose history is not to be kept has no snapshots either."""
    given: dict[str, Any] = {
        "enabled": table.allow(*SnapshotSettings._fields).switch("enabled"),
        "exclude": (*table.folders("exclude"), *history.exclude),
        "keep_days": table.number("keep_days", "days", 36500),
        **{key: table.number(key, "megabytes", 10**9) for key in SnapshotSettings._fields if key.endswith("_mb")},
    }
    return SnapshotSettings(**{key: value for key, value in given.items() if value is not None})


def _web_origin(table: _Table) -> str:
    """It is spelt as a browser would send it."""
    if not (origin := table.string("origin")):
        return ""
    if not (parts := re.fullmatch(_HTTPS_ORIGIN, origin.lower())):
        table.reject("origin", f'must be an HTTPS address with no path, such as "https://desk.example", not {origin!r}')
    return "".join(parts.groups(""))


def _agent(name: str, table: _Table, defaults: AgentSettings, clients: Collection[str]) -> AgentSettings:
    if not AGENT_NAME.fullmatch(name):
        table.reject(None, "is not a usable name. Allowed: up to 32 letters, digits, - and _, starting with a letter")
    settings = _agent_settings(table.allow(*_STATUS_KEYS, "log_dir", "pattern"), defaults)
    if (log_dir := table.string("log_dir")) is not None:
        return settings._replace(log_dir=table.absolute("log_dir", log_dir))
    if name not in clients:
        table.reject("log_dir", "is missing. It must name the folder that the agent writes its log in")
    return settings


def _guard_settings(scope: _Table, project: str) -> Iterator[GuardSetting]:
    actions = {"": scope.table("guard").string("action", *GuardAction)}
    actions |= {rule: table.string("guard", *GuardAction) for rule, table in scope.table("rules").tables()}
    return (GuardSetting(project, rule, GuardAction(action)) for rule, action in actions.items() if action)


def _rule_settings(scope: _Table, project: str, known: Collection[str] | None) -> Iterator[RuleSettings]:
    ignore = scope.table("ignore").allow("paths", "commands")
    if ignore.values:
        yield RuleSettings(project, ignore_paths=ignore.strings("paths"), ignore_commands=ignore.strings("commands"))
    rules = scope.table("rules")
    for rule, table in (rules if known is None else rules.allow(*known)).tables():
        table.allow("enabled", "severity", "ignore_paths", "ignore_commands", "muted", "guard")
        severity = table.string("severity", *Severity)
        muted = bool(table.switch("muted"))
        paths, commands = table.strings("ignore_paths"), table.strings("ignore_commands")
        yield RuleSettings(project, rule, table.switch("enabled"), severity, paths, commands, muted=muted)
