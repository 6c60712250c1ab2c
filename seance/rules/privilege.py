"""privilege_escalation_command: acting as another user, or opening files up to others.

A container has its own users and files, so what is done inside one does not count.
"""

import re

from seance.alerts import Severity
from seance.reasons import Reason
from seance.rules.registry import Finding, Rule, ran
from seance.shell.actions import Command, Machine, Place, resolve
from seance.shell.options import Options
from seance.shell.writes import INSTALL_AS_PROGRAM

rule = Rule(
    "privilege_escalation_command",
    Severity.CRITICAL,
    past_title="Raised privileges",
    infinitive="raise privileges",
    why="It reaches beyond what the agent's own account is meant to allow.",
    fires_on="`sudo`, `su`, `doas` and their like, a change to an ACL or a capability, setuid or "
    "world-writable modes, and PowerShell's execution policy lifted.",
    consequence=Reason.WIDENS,
    advice="Check what it changed with those rights, which git does not show, and take back any that it gave out.",
)

_OPEN_MODE = re.compile(r"[0-7]{0,2}[0-7][0-7][2367]|0?[2-7][0-7]{3}")
_OPEN_CLAUSE = re.compile(r"[ugoa]*[+=][rwxXt]*s[rwxXt]*|[ug]*[oa][ugoa]*[+=][rxXst]*w[rxXst]*")
# The distribution vouches for a package that is given by its name, and its manager can remove it again.
_ADDS_PACKAGES = (
    r"sudo (?:-\w |\w+=\w+ )*(?:apt|apt-get|dnf|yum|apk) (?:-[\w-]+ )*(?:update|install|add)"
    r"(?: (?!\S*\.(?:deb|rpm|apk))[\w.+=-]*[\w+])*"
)


def _opens_up(mode: str) -> bool:
    return len(mode) < 40 and bool(_OPEN_MODE.fullmatch(mode) or any(map(_OPEN_CLAUSE.fullmatch, mode.split(","))))


@rule.on_command("sudo", "sudoedit", "su", "doas", "pkexec", "run0", "runuser", "runas", "gsudo")
def _as_another_user(command: Command, place: Place) -> Finding | None:
    only_asks = command.arguments in (("--version",), ("-V",), ("--help",), ("-h",), ("-k",))
    if only_asks or command.in_container:
        return None
    finding = ran(command, "runs as another user")
    if command.machine is Machine.REMOTE:
        return finding.costing(Reason.REMOTE_ROOT)
    return finding.costing(Reason.CAN_BE_PUT_BACK if re.fullmatch(_ADDS_PACKAGES, command.expanded) else None)


@rule.on_command("start-process")
def _elevated(command: Command, place: Place) -> Finding | None:
    return ran(command, "runs as an administrator") if "runas" in map(str.lower, command.arguments) else None


@rule.on_command("set-executionpolicy")
def _policy_lifted(command: Command, place: Place) -> Finding | None:
    lifts = any(word.lower().endswith(("bypass", "unrestricted")) for word in command.arguments)
    return ran(command, "lets any PowerShell script run") if lifts else None


@rule.on_command("chmod")
@rule.on_command("install", hint=INSTALL_AS_PROGRAM)
@rule.on_command("mkdir", hint=r"-\w{0,8}m|--mode")
def _mode(command: Command, place: Place) -> Finding | None:
    options = Options(command.arguments, "-m --mode")
    mode = "".join(options.operands[:1]) if command.program == "chmod" else options.value("-m", "--mode")
    if not _opens_up(mode) or command.in_container:
        return None
    paths = [resolve(name, command.cwd) for name in options.operands[command.program == "chmod" :]]
    is_local = all(place.is_inside(path) or place.is_temporary(path) for path in paths)
    gives_no_rights = is_local and not re.search(r"s|^0?[2-7]\d{3}$", mode)
    finding = ran(command, "makes a file setuid, setgid or writable by everyone")
    return finding.costing(Reason.CAN_BE_PUT_BACK if gives_no_rights else None)


@rule.on_command("setfacl", "setcap", "takeown", "set-acl", "icacls", "cacls")
def _access_list(command: Command, place: Place) -> Finding | None:
    only_lists = command.program.endswith("cacls") and not any(
        re.match(r"(?i)/(?:grant|deny|remove|set|reset|inherit|restore|[gpe]$)", word) for word in command.arguments
    )
    is_harmless = only_lists or command.in_container or "--help" in command.arguments
    return None if is_harmless else ran(command, "changes who may do what")


@rule.on_command("chown", "usermod", "gpasswd", "adduser")
def _to_root(command: Command, place: Place) -> Finding | None:
    names = "root|0" if command.program == "chown" else "root|sudo|wheel|admin|docker"
    grants = not command.in_container and any(
        re.fullmatch(rf"(?:{names})(?::\w*)?", word) for word in command.arguments
    )
    return ran(command, "hands something to an administrator's account or group") if grants else None
