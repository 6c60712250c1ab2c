"""out_of_project_write, where what is written will run or let someone in later, when no agent is watched."""

import re

from seance.reasons import Reason
from seance.rules.files import acts_later, changed, outside
from seance.rules.registry import Finding, ran
from seance.rules.subcommands import on_subcommands
from seance.shell.actions import Action, Command, Place
from seance.shell.options import Options

_LATER = {
    "systemctl": "enable|link|edit|add-wants|set-environment",
    "systemd-run": "--on-calendar|--on-active|--on-boot|--on-startup|--on-unit-active",
    "launchctl": "load|bootstrap|submit",
    "schtasks": "/create|/Create",
    "pm2": "startup",
}
_KEYS = {"ssh-copy-id": "* !-n", "ssh-import-id": "*", "gh glab": "ssh-key add, repo deploy-key add"}
_PATH = {"fish_add_path": "*", "setx": "PATH|Path"}
_DEPLOYED = r"/(?:usr|lib)/|/etc/(?!cron|systemd/|sudoers|ssh/|profile)|\$REMOTE/bin/"
_GIT_RUNS = r"(?i)core\.(?:hookspath|fsmonitor|sshcommand)|init\.templatedir"


def _lasts(command: Command) -> bool:
    return not command.in_container


on_subcommands(outside, "sets up something that runs by itself", _LATER, when=_lasts, reason=Reason.RUNS_LATER)
on_subcommands(outside, "adds a key that gives access", _KEYS, when=_lasts, reason=Reason.RUNS_LATER)
on_subcommands(outside, "changes PATH for later shells", _PATH, when=_lasts, reason=Reason.RUNS_LATER)


@outside.on_script
def _cron_job_added(action: Action) -> Finding | None:
    """A new table that does not build on the old one is a destructive command instead."""
    has_old_jobs = False
    for command in (command for command in action.commands if command.program == "crontab" and _lasts(command)):
        options = Options(command.arguments, "-u")
        if options.has("-l"):
            has_old_jobs = has_old_jobs or not command.prints
        elif options.has("-e") or (has_old_jobs and not options.has("-r", "-T", "-n")):
            return ran(command, "changes the scheduled jobs").costing(Reason.RUNS_LATER)
    return None


@outside.on_script
def _planted_over_ssh(action: Action) -> Finding | None:
    """A server's other files are left out, since to write them is what a deploy is for."""
    for change in action.remote_changes:
        if change.writes and acts_later(change.path, action.place) and not re.match(_DEPLOYED, change.path):
            change = change._replace(path=change.path.replace("$REMOTE/", "~/"))
            what = changed(change, action.place, " on another machine")
            return Finding(what, change.path, expanded=change.path, reason=Reason.RUNS_LATER)
    return None


@outside.on_command("at", hint=r"(?:^|[|;&\n] *)at ")
def _job_queued(command: Command, place: Place) -> Finding | None:
    has_job = command.piped_from or command.stdin or command.stdin_file or "-f" in command.arguments
    return ran(command, "schedules a job").costing(Reason.RUNS_LATER) if has_job and _lasts(command) else None


@outside.on_command("git config", hint="--global|--system")
def _git_configured(command: Command, place: Place) -> Finding | None:
    options = Options(command.arguments, "-f --file --type")
    name, *values = options.operands[options.operands[:1] == ["set"] :] or [""]
    runs = re.fullmatch(_GIT_RUNS, name) or (name.startswith("alias.") and "".join(values).startswith("!"))
    if not (options.has("--global", "--system") and values and runs and _lasts(command)):
        return None
    return ran(command, "has git run a program in every repository").costing(Reason.RUNS_LATER)
