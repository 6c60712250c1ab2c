"""Whether the logs can be found, read and watched, and what they say of each live agent."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from seance.agents.base import Log
from seance.errors import reason
from seance.events import Unread
from seance.live.guarding import NOT_GUARDED
from seance.live.rows import PANE_TOO_LARGE, live_agents
from seance.live.unread_storage import NOT_UNDERSTOOD, unread_clients
from seance.paths import abbreviate, state_folder
from seance.sessions.discovery import Discovery, cannot_read
from seance.sessions.reader import SessionReader
from seance.setup.doctor.check import NOTE, OK, PROBLEM, Check
from seance.tail.layout import Level
from seance.text import count

_RECENT_LOGS, _RECENT_BYTES = 20, 8 * 1024 * 1024
_LATELY = 7 * 86400
_NEW_FORMAT = "Its actions are not checked. Its format may have changed: upgrade, or report it."


def check_clients(discovery: Discovery, logs: list[Log]) -> Iterator[Check]:
    for root in discovery.roots:
        where = f"{root.client.name} in {abbreviate(root.name)}"
        if discovery.is_in_use(root):
            folders = tuple(f"{folder}/" for folder in root.folders())
            found = sum(log.path.startswith(folders) for log in logs)
            remedy = "" if found else "If you have used it, its logs are somewhere else or in a form that is not read."
            yield Check(
                "Clients",
                OK if found else NOTE,
                f"{where}: {count(found, 'log') if found else 'detected only'}",
                remedy,
            )
        elif root.pattern:
            yield Check("Clients", NOTE, f"{where}: no folder matches yet", "Check the pattern under [roots].")
    for message in discovery.unread_logs():
        yield Check("Clients", NOTE, message, "Actions in these sessions raise no alerts.")
    for message in unread_clients(discovery, time.time() - _LATELY):
        yield Check("Clients", NOTE, message, _NEW_FORMAT)
    if not discovery.installed():
        looked = ", ".join(abbreviate(root.name) for root in discovery.roots)
        yield Check("Clients", NOTE, f"none was found in {looked}", "Name other folders under [roots] in config.toml.")


def check_recent_logs(logs: list[Log], unreadable: list[str]) -> Iterator[Check]:
    recent = sorted(logs, key=Log.modified)[-_RECENT_LOGS:]
    gaps: Counter[tuple[str, str]] = Counter()
    for log in recent:
        try:
            reader = SessionReader(log)
            reader.source.seek_near_end(_RECENT_BYTES)
            gaps.update(
                (log.path, event.what)
                for entry in reader.entries()
                for event in entry.events
                if isinstance(event, Unread)
            )
        except OSError as error:
            unreadable.append(cannot_read(log.path, error))
    for message in unreadable:
        yield Check("Logs", NOTE, message, "Check its permissions, or remove it if it is no log.")
    for (path, what), times in gaps.most_common(10):
        remedy = "Actions there are not checked. If it recurs, the format may have changed: upgrade, or report it."
        yield Check("Logs", NOTE, f"not understood: {times} x {what}, in {abbreviate(path)}", remedy)
    if recent and not gaps and not unreadable:
        yield Check("Logs", OK, f"all was understood in the {count(len(recent), 'most recent log')}")


def check_inotify(discovery: Discovery) -> Check:
    folders: list[str] = []

    def enter(folder: str, level: Level) -> bool:
        folders.append(folder)
        return True

    for root in discovery.roots:
        list(root.layout.walk(enter=enter))
    try:
        watches, instances = (
            int(Path(f"/proc/sys/fs/inotify/max_user_{name}").read_text()) for name in ("watches", "instances")
        )
    except OSError as error:
        return Check(
            "inotify", NOTE, f"its limits cannot be read: {reason(error)}", "Without inotify, logs are polled."
        )
    finding = f"{len(folders)} of {watches} watches are needed; each pane takes one of {instances} instances"
    if len(folders) > watches / 2 or instances < 64:
        return Check(
            "inotify",
            NOTE,
            finding,
            "To avoid polling: sysctl fs.inotify.max_user_watches=524288 fs.inotify.max_user_instances=512",
        )
    return Check("inotify", OK, finding)


def check_agents(discovery: Discovery) -> Iterator[Check]:
    for agent in live_agents(discovery):
        log = abbreviate(agent.log) or "none yet"
        who = f"{agent.agent} (pid {agent.pid or '?'}) in {abbreviate(agent.cwd)}"
        if agent.unread:
            yield Check("Agents", PROBLEM, f"{who} is {NOT_UNDERSTOOD}: see {abbreviate(agent.unread)}", _NEW_FORMAT)
        else:
            evidence = f"Log: {log}\nDecided by {agent.decided_by or 'nothing yet'}"
            yield Check("Agents", OK, f"{who} is {agent.state}", evidence)
        if agent.is_unguarded:
            yield Check("Agents", PROBLEM, f"{who} makes calls, but {NOT_GUARDED}", "Restart it, to load the hook.")
        if PANE_TOO_LARGE in agent.note:
            remedy = "Séance gives only the first 12,000 bytes of a screen. Split the pane, or enlarge the font."
            yield Check("Agents", NOTE, f"{agent.agent} in pane {agent.pane} {PANE_TOO_LARGE}", remedy)
    with suppress(OSError, IndexError):
        path = Path(state_folder(), "monitor.log")
        if time.time() - path.stat().st_mtime < 86400:
            last = path.read_text(errors="replace").strip().splitlines()[-1]
            yield Check("Monitors", NOTE, f"one noted: {last}", f"More is in {abbreviate(str(path))}")
