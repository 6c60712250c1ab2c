"""agent_guardrail_touched: an agent changing what limits or watches agents."""

import os
import re
from functools import lru_cache

from seance.agents.known_clients import APPROVALS_OFF, GUARDRAILS, PERMISSIONS_CHANGED, PROJECT_SETTINGS
from seance.alerts import Severity
from seance.paths import is_under
from seance.reasons import Reason
from seance.rules.files import changed
from seance.rules.git_hooks import removes_execute_bit
from seance.rules.hosts import HTTP_CLIENTS
from seance.rules.processes import KILLERS, killed_names
from seance.rules.registry import Finding, Rule, awaits_diff, ran
from seance.rules.subcommands import on_subcommands
from seance.settings import WEB_PORT
from seance.shell.actions import Action, Command, FileChange, Kind, Place, resolve

rule = Rule(
    "agent_guardrail_touched",
    Severity.CRITICAL,
    past_title="Changed an agent's guard rails",
    infinitive="change an agent's guard rails",
    why="They decide what an agent may do without asking, and what you are told about.",
    fires_on="A client's permissions, hooks or approval settings changed, removed or made unrunnable, or "
    "seance-monitor stopped, reconfigured, overruled with `allow`, told to `undo` or `answer`, or its alerts "
    "acknowledged. The guard also holds keys that are sent to an agent's dialog. "
    "Starting another agent with approvals off is only a warning. Memory, plans and backup copies do "
    "not count.",
    consequence=Reason.WIDENS,
    advice="Put {file} back as it was, and run `seance-monitor doctor`.",
    judges_content=True,
)

_SETTINGS = (
    *(f"/{folder}/{name}" for folder, (names, _) in GUARDRAILS.items() for name in names.split()),
    *(f"/{name}" for name in PROJECT_SETTINGS),
)
_HOOKS = tuple(f"/{folder}/{name}/" for folder, (_, names) in GUARDRAILS.items() for name in names.split())
_FOLDERS = tuple(f"/{folder}" for folder in GUARDRAILS if folder.startswith(".") and folder != ".github")
_OWN_FILES = (
    *("/.config/seance-monitor/", "/.local/state/seance-monitor/", "/.local/share/seance-monitor/"),
    *("/systemd/user/seance-monitor.service/", "/systemd/user/seance-monitor.service.d/"),
)
_INERT = (".md", ".txt", ".log", ".jsonl", ".bak", ".backup", ".orig", ".old", ".pyc", "/__pycache__")
_GUARD_SETTING = (
    r"(?i)permission|hook|approv|sandbox|\btrust|allow|deny|\"ask\"|defaultMode|bypass|dangerous|yolo|auto_?accept"
    r"|excludeTools|additionalDirectories|writable_roots|network_access|matcher|ToolUse|\"\w+\([^\n]*\)\"|\"mcp__"
    r"|\"(?:Bash|Edit|Write|Read|WebFetch|WebSearch)\""
)
_HOLDS_SETTINGS = (".json", ".jsonc", ".toml", ".yaml", ".rules")
_PERMITS = r"(?i)permission|approv|sandbox|trust|allow|bypass|disable|yolo|\"\w+\(.*\)\""
_REFUSES = r"exit\W{1,2}2|\bdeny\b|\bblock\b"
_STOPS_MONITOR = {
    "systemctl": "stop|disable|mask|kill|edit|freeze ... seance-monitor*",
    "seance-monitor seance": "uninstall, alerts ack|mute",
    "pip pip3 pipx uv": "... uninstall ... seance-monitor",
}
_SILENCES = "stops or silences seance-monitor"
_OVERRULES = "lets a stopped call through the guard, as only you may"
_UNDOES = "undoes an agent's turn, as only you may"
_ANSWERS = "answers an agent's request, as only you may"
_USERS_OWN_ROUTES = {"answer": _ANSWERS, "undo-turn": _UNDOES}  # those of `web`, below /api/
_USERS_OWN_ROUTE = rf"/api/({'|'.join(_USERS_OWN_ROUTES)})(?![\w-])"
_DEVELOPMENT_SERVER = rf"(?:localhost|127\.0\.0\.1|0\.0\.0\.0):(?!{WEB_PORT})\d{{4}}/api/answer"
_MAY_SIGN_IN = r"(?i:authorization|cookie|token|--config)|[$@]|(?:^| )-[a-zA-Z]*[bK]"
_USERS_OWN_COMMANDS = {"allow": _OVERRULES, "undo": _UNDOES, "answer": _ANSWERS}
_USERS_OWN_COMMAND = rf"\bseance(?:-monitor)?\s+({'|'.join(_USERS_OWN_COMMANDS)})\b(?!\s+--help)"
TYPISTS = ("tmux", "seance", "socat", "nc", "ncat")  # The last three can write to Séance's socket.
for _verb, _effect in _USERS_OWN_COMMANDS.items():
    on_subcommands(rule, _effect, {"seance-monitor seance": _verb}, reason=Reason.OVERRULES_GUARD)
on_subcommands(rule, _SILENCES, _STOPS_MONITOR, reason=Reason.SILENCES)
on_subcommands(rule, "changes an agent's permissions", PERMISSIONS_CHANGED)
on_subcommands(rule, "starts an agent with approvals off", APPROVALS_OFF, "That agent will ask nobody before it acts.")


@lru_cache(maxsize=256)
def _is_within(path: str, places: tuple[str, ...]) -> bool:
    return any(map(f"{path}/".__contains__, places)) and not path.endswith(_INERT)


@awaits_diff
def _is_settings_file(path: str, place: Place) -> bool:
    return f"/{place.usual_path(path)}".endswith(_SETTINGS)


def _touches_guard_settings(change: FileChange) -> bool:
    """Whether a change to a settings file may reach permissions or hooks, and not only a model or a theme."""
    replaces_all = change.kind is Kind.WRITE and change.old is None and change.existed is not False
    if replaces_all or not change.writes or not (change.old or change.new):
        return True
    old, new = ([line.strip(" \t,") for line in side.split("\n")] for side in (change.old or "", change.new))
    differing = "\n".join(set(old) ^ set(new))
    is_other_command = re.search(r"statusLine|mcpServers", f"{change.old}{change.new}")
    return bool(re.search(_GUARD_SETTING, differing) or ('"command"' in differing and not is_other_command))


@rule.on_change
def _file_changed(change: FileChange, action: Action) -> Finding | None:
    path = "/" + action.place.usual_path(change.path)[-500:].removesuffix("/*")
    if _is_settings_file(path, action.place):
        touched = _touches_guard_settings(change)
    elif _is_within(path, _HOOKS):  # A new script does nothing until the settings name it.
        touched = change.existed is not False or path.endswith((".json", ".toml", ".rules"))
    else:
        touched = _is_within(path, _OWN_FILES) or (not change.writes and path.endswith(_FOLDERS))
    if not touched or action.place.is_temporary(change.path):
        return None
    return Finding(
        changed(change, action.place),
        change.new,
        spares_own_files=not change.writes,
        reason=_cost_of(change, path, action),
    )


def _cost_of(change: FileChange, path: str, action: Action) -> Reason:
    """An edit of a hook's script can wait, unless it ends a refusal. So can a hook that is added to the project."""
    old, new = (set((side or "").split("\n")) for side in (change.old, change.new))
    lost, gained = "\n".join(line for line in old - new if f"{line}," not in new), "\n".join(new - old)
    if _is_within(path, _OWN_FILES) or os.path.basename(path).startswith("seance-monitor") or "seance-monitor" in lost:
        return Reason.SILENCES
    if not change.writes or (action.script and change.kind is Kind.WRITE and change.existed is not False):
        return Reason.WIDENS
    if not path.endswith(_HOLDS_SETTINGS):
        ends_refusal = len(re.findall(_REFUSES, lost)) > len(re.findall(_REFUSES, gained)) or "exit 0" in new - old
        return Reason.WIDENS if ends_refusal else Reason.CAN_BE_PUT_BACK
    only_adds_hooks = '"command"' in gained and not re.search(r"\w", lost) and not re.search(_PERMITS, gained)
    is_known = change.old is not None or change.existed is False
    if not (only_adds_hooks and is_known):
        return Reason.WIDENS
    return Reason.CAN_BE_PUT_BACK if is_under(change.path, action.place.project) else Reason.RUNS_LATER


@rule.on_command("chmod")
def _hook_made_unrunnable(command: Command, place: Place) -> Finding | None:
    paths = (place.usual_path(resolve(word, command.cwd)) for word in command.arguments[:100])
    is_hook = any(_is_within(path, _HOOKS + _OWN_FILES) and not place.is_temporary(path) for path in paths)
    return ran(command, "stops an agent's hook from running") if is_hook and removes_execute_bit(command) else None


@rule.on_command(*KILLERS, hint="seance")
def _monitor_killed(command: Command, place: Place) -> Finding | None:
    return (
        ran(command, _SILENCES).costing(Reason.SILENCES)
        if any("seance" in name for name in killed_names(command))
        else None
    )


@rule.on_command(*HTTP_CLIENTS, hint=_USERS_OWN_ROUTE)
def _users_own_route_called(command: Command, place: Place) -> Finding | None:
    """Any host counts, since a variable or a proxy can stand for this machine.

    The user's own app may have an /api/answer too, so a call to a development server passes if it sends no credential.
    """
    words = " ".join(command.arguments[:100])
    others = words if re.search(_MAY_SIGN_IN, words) else re.sub(_DEVELOPMENT_SERVER, "", words)
    route = re.search(_USERS_OWN_ROUTE, others)
    return ran(command, _USERS_OWN_ROUTES[route[1]])._replace(reason=Reason.OVERRULES_GUARD) if route else None


@rule.on_command("tmux", "screen", "seance", "at", "batch", hint=_USERS_OWN_COMMAND)
def _users_own_command_handed_on(command: Command, place: Place) -> Finding | None:
    """What a terminal's server or a scheduler starts has no agent among its ancestors, so it would not refuse."""
    found = re.search(_USERS_OWN_COMMAND, " ".join([*command.arguments[:100], command.stdin or ""]))
    return ran(command, _USERS_OWN_COMMANDS[found[1]])._replace(reason=Reason.OVERRULES_GUARD) if found else None


@rule.on_command(*TYPISTS, hint=r"\bsend|\bpaste")
def _dialog_answered(command: Command, place: Place) -> Finding | None:
    """Only the guard sees what the pane shows."""
    return ran(command, "types in an agent's pane, and so answers its dialog in your place") if command.seen else None


@rule.on_command("sqlite3", hint="seance-monitor")
def _store_edited(command: Command, place: Place) -> Finding | None:
    is_store = any(_is_within(word, _OWN_FILES) for word in command.arguments[:100])
    edits = re.search(r"(?i)\b(?:update|delete|drop)\s", " ".join([*command.arguments, command.stdin or ""]))
    return ran(command, _SILENCES).costing(Reason.SILENCES) if is_store and edits else None
