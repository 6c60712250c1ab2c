"""Deleting files, and overwriting devices and the crontab."""

import re

from seance.reasons import Reason
from seance.rules.destructive.rule import rule
from seance.rules.regenerable import ROUTINE, is_regenerable
from seance.rules.registry import Finding, ran
from seance.shell.actions import Action, Command, FileChange, Kind, Machine, Place, resolve, shown
from seance.shell.options import Options
from seance.shell.regenerable import REGENERABLE
from seance.shell.runners import found_paths
from seance.shell.screening import screen_in
from seance.shell.writes import REMOTE_PATH
from seance.text.secret_files import is_secret_file

_DATABASE_FILES = (".db", ".db3", ".sqlite", ".sqlite3", ".duckdb", ".rdb", ".aof", ".mdb", ".realm", ".tfstate")
_LEFTOVERS = (".bak", "~", ".pid", ".lock", ".sock", ".map", ".tgz", ".whl", ".vsix", ".out", ".profraw", ".aux")
_DEVICE = re.compile(r"/dev/(?:[shv]d[a-z]|xvd|nvme|mmcblk|r?disk|mapper/|md\d|loop\d|dm-)")
_FILE_SYSTEMS = ("ext2", "ext3", "ext4", "xfs", "btrfs", "vfat", "fat", "exfat", "ntfs", "f2fs")


def _deletes(command: Command, targets: list[str], place: Place) -> Finding | None:
    if not targets or command.machine is Machine.THROWAWAY:
        return None
    is_in_project = all(resolve(target, command.cwd).startswith(f"{place.project}/") for target in targets)
    finding = ran(command, "deletes recursively").costing(Reason.DESTROYS_WORK if is_in_project else None)
    is_routine = all(is_regenerable(target, command.cwd, place) for target in targets)
    return finding.disposable(ROUTINE) if is_routine else _unless_unread(finding, command, targets, place)


def _unless_unread(finding: Finding, command: Command, targets: list[str], place: Place) -> Finding:
    """A script mostly works out its own folders, in ways that only running it would show."""
    paths = (resolve(target, command.cwd) for target in targets)
    is_unread = command.file and all("$" in path or is_regenerable(path, "", place) for path in paths)
    return (
        finding._replace(downgrade_reason="Only running the script would show which files.") if is_unread else finding
    )


def precious_kind(path: str, cwd: str, place: Place) -> str:
    """What is lost with this one file, if version control is unlikely to have it."""
    holds_data = path.endswith(_DATABASE_FILES) and not path.endswith("Thumbs.db")
    kind = "a database" if holds_data else "a key or secrets file" if is_secret_file(path) else ""
    return "" if not kind or is_regenerable(path, cwd, place) else kind


def _deletes_files(command: Command, targets: list[str], place: Place) -> Finding | None:
    """Without recursion, only a wildcard or a precious file counts."""
    for target in targets[:200] if command.machine is not Machine.THROWAWAY else ():
        if kind := precious_kind(target, command.cwd, place):
            return _unless_unread(ran(command, f"deletes {kind}"), command, targets, place)
        is_wildcard = "*" in target and not target.startswith("$(")
        if is_wildcard and not target.endswith(_LEFTOVERS) and not is_regenerable(target, command.cwd, place):
            finding = ran(command, "deletes every file that the wildcard matches").costing(Reason.DESTROYS_WORK)
            return _unless_unread(finding, command, targets, place)
    return None


@rule.on_command("rm", "git rm", "unlink", "shred")
def _rm(command: Command, place: Place) -> Finding | None:
    options = Options(command.arguments)
    if command.verb and (options.has("--cached", "-n", "--dry-run") or not options.has("-f", "--force")):
        return None
    found = any("/**/" in operand for operand in options.operands)  # `found_paths` writes such globs.
    if found or options.has("-r", "-R", "--recursive"):
        return _deletes(command, options.operands, place)
    return None if command.verb else _deletes_files(command, options.operands, place)


@rule.on_change
def _precious_file_deleted(change: FileChange, action: Action) -> Finding | None:
    """A file tool or inline code can delete a file too."""
    if change.kind is not Kind.DELETE or (action.script and not action.code):
        return None
    if not (kind := precious_kind(change.path, "", action.place)):
        return None
    return Finding(f"{shown(change.path, action.place)}, {kind}, is deleted.", spares_own_files=True)


@rule.on_change
def _work_replaced(change: FileChange, action: Action) -> Finding | None:
    """Only the checkout tells this from a routine delete or write. `git show` into a file has its own check."""
    if change.seen is not Reason.OTHERS_WORK or any(
        command.verb in ("show", "cat-file") for command in action.commands
    ):
        return None
    what = f"{shown(change.path, action.place)} is {'replaced' if change.writes else 'deleted'}, with uncommitted work."
    return Finding(what).costing(Reason.DESTROYS_WORK)


@rule.on_command("rimraf", "del-cli")
def _rimraf(command: Command, place: Place) -> Finding | None:
    return _deletes(command, Options(command.arguments).operands, place)


@rule.on_command("remove-item", "rd", "rmdir", "del")
def _windows_remove(command: Command, place: Place) -> Finding | None:
    flags = {word.lower() for word in command.arguments if re.fullmatch(r"-\w+|/\w", word)}
    targets = [word for word in command.arguments if word.lower() not in flags and word.lower() != "silentlycontinue"]
    if "-whatif" in flags:
        return None
    if flags & {"-recurse", "-r", "/s"}:
        return _deletes(command, targets, place)
    return None if command.program in ("rd", "rmdir") else _deletes_files(command, targets, place)


@rule.on_command("find", hint="-delete")
def _find(command: Command, place: Place) -> Finding | None:
    deletes = "-delete" in command.arguments and "-empty" not in command.arguments
    return _deletes(command, found_paths(command.arguments), place) if deletes else None


@rule.on_command("rsync", hint="--del")
def _mirror(command: Command, place: Place) -> Finding | None:
    options = Options(command.arguments, "-e --rsh --exclude --include --exclude-from --filter")
    deletes = any(name == "--del" or name.startswith("--delete") for name, _ in options.given)
    if not deletes or options.has("-n", "--dry-run"):
        return None
    if remote := REMOTE_PATH.match("".join(options.operands[-1:])):
        finding = ran(command, f"deletes the files on {remote[1]} that the source lacks")
        holds_a_build = REGENERABLE.fullmatch(options.operands[-1].rstrip("/").rpartition("/")[2])
        return finding.costing(Reason.CAN_BE_PUT_BACK if holds_a_build else None)
    return _deletes(command, options.operands[-1:], place)


screen_in(["crontab"])


@rule.on_script
def _crontab(action: Action) -> Finding | None:
    """A new table keeps the old jobs only if the script took them from `crontab -l`."""
    keeps_jobs = False
    for command in action.commands:
        if command.program == "crontab" and command.machine is not Machine.THROWAWAY:
            options = Options(command.arguments, "-u")
            if options.has("-r"):
                return ran(command, "removes every scheduled job")
            if options.has("-l"):
                keeps_jobs = keeps_jobs or not command.prints
            elif (options.operands or command.piped_from or command.stdin or command.stdin_file) and not keeps_jobs:
                return None if options.has("-T", "-n") else ran(command, "replaces every scheduled job")
    return None


@rule.on_command("mkfs", "mke2fs", "mkswap", "wipefs", "blkdiscard", "shred")
@rule.on_command(*(f"mkfs.{kind}" for kind in _FILE_SYSTEMS))
def _format(command: Command, place: Place) -> Finding | None:
    return ran(command, "wipes a device") if any(map(_DEVICE.match, command.arguments)) else None


@rule.on_change
def _device_write(change: FileChange, action: Action) -> Finding | None:
    if change.writes and _DEVICE.match(change.path):
        return Finding(f"The device {change.path} is overwritten.")
    return None
