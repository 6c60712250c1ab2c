"""Whether each client's hook reaches the guard, whether the client will run it, and how often it has failed."""

import json
import os
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from seance.agents.base import Log
from seance.agents.fields import mapping, parse_json
from seance.agents.hooks import HOOK_TIMEOUT, OwnFile
from seance.editing.user_file import UserFile
from seance.errors import reason
from seance.guard import PROBE
from seance.guard.failures import recent_failures
from seance.live.guarding import NOT_GUARDED, last_unguarded_log, mentions_launcher
from seance.live.hook_notes import last_call_reported
from seance.paths import Home, abbreviate
from seance.setup.doctor.check import NOTE, OK, PROBLEM, Check
from seance.setup.hooks.placing import Site, all_sites
from seance.setup.hooks.shared_settings import SettingsText

_INSTALL = "Run: seance-monitor install --hooks"
_SHORT_TIMEOUT = f"has a timeout of less than {HOOK_TIMEOUT} s, which is short for a busy machine"
_UNPROVEN = "Have the agent run a command, then run doctor again."
_NOT_LOADED = "Restart the client and have it run a command. If this stays, upgrade, or report it."
_MOST_CAUSES = 5


def check_guard(logs: list[Log]) -> Iterator[Check]:
    sites = all_sites()
    guarded = [site for site in sites if mentions_launcher(site.placement.path)]
    for site in guarded:
        yield from _check_site(site, logs)
    if unguarded := [site for site in sites if site not in guarded and site.is_present()]:
        names = ", ".join(site.client.name for site in unguarded)
        yield Check("Guard", NOTE, f"no hooks are installed for {names}, so no call is stopped there", _INSTALL)
        for site in unguarded:
            yield from _disabled_checks(site, site.command, NOTE)
    if causes := Counter(failure.cause for failure in recent_failures()):
        counts = "\n".join(f"{count} x {cause}" for cause, count in causes.most_common(_MOST_CAUSES))
        times = "once" if causes.total() == 1 else f"{causes.total()} times"
        yield Check("Guard", NOTE, f"it failed {times} in the last 7 days", counts)


def _check_site(site: Site, logs: list[Log]) -> Iterator[Check]:
    hook = f"{site.client.name}'s hook in {abbreviate(site.placement.path)}"
    try:
        command, gap = _installed_command(site)
    except (OSError, ValueError) as error:
        yield Check("Guard", PROBLEM, f"{hook} cannot be tested, because {reason(error)}", "Correct the file.")
        return
    if gap:
        yield Check("Guard", NOTE if command else PROBLEM, f"{hook} {gap}", _INSTALL)
    if not command:
        return
    if not _is_refused(site, command):
        yield Check("Guard", PROBLEM, f"{hook} could not judge a test call", _INSTALL)
    elif log := last_unguarded_log(site.client, logs):
        finding = f"{hook} reported none of the calls in {abbreviate(log.path)}, so {NOT_GUARDED}"
        yield Check("Guard", PROBLEM, finding, _NOT_LOADED)
    elif last_call_reported(site.client.id):
        yield Check("Guard", OK, f"{hook} refused a test call, and the client's own calls reach it")
    else:
        yield Check("Guard", NOTE, f"{hook} refused a test call, but the client has not run it yet", _UNPROVEN)
    yield from _disabled_checks(site, command, PROBLEM)


def _installed_command(site: Site) -> tuple[str, str]:
    """The command that the client runs before a call, if any, and how the file falls short, if it does."""
    text = UserFile(site.placement.path).text
    if isinstance(site.placement, OwnFile):
        command = site.command if json.dumps(site.command) in text or site.command in text else ""
        return command, "" if text == site.placement.content else "was edited, or written by another version"
    ours = SettingsText(site.placement.path, text).ours()
    commands = {handler.event: handler.fields["command"] for handler in ours}
    missing = ", ".join(event for event in site.placement.groups if event not in commands)
    has_short_timeout = any(handler.longer_timeout_in(site.placement.groups) for handler in ours)
    gap = f"is missing for {missing}" if missing else _SHORT_TIMEOUT if has_short_timeout else ""
    return commands.get(next(iter(site.placement.groups)), ""), gap


def _is_refused(site: Site, command: str) -> bool:
    payload = json.dumps(site.hooks.shell_payload(PROBE, os.getcwd())).encode()
    with suppress(OSError, subprocess.TimeoutExpired):
        answer = subprocess.run(["/bin/sh", "-c", command], input=payload, capture_output=True, timeout=HOOK_TIMEOUT)
        return mapping(parse_json(answer.stdout)).keys() == site.hooks.objection("", ask=False).keys()
    return False


def _disabled_checks(site: Site, command: str, verdict: str) -> Iterator[Check]:
    for sentence in site.hooks.why_disabled(Home.current(), command):
        yield Check("Guard", verdict, f"{site.client.name} would not run the hook", sentence)
