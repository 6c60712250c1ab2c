"""`doctor`: each check, with its remedy."""

import os
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from seance.agents.base import Log
from seance.errors import reason
from seance.events import Unread
from seance.outputs import desktop
from seance.paths import Home, abbreviate, config_file, state_folder, wrappers_folder
from seance.sessions.discovery import Discovery, cannot_read
from seance.sessions.live import live_agents
from seance.sessions.reader import SessionReader
from seance.settings import Settings, SettingsError
from seance.setup.shells import SHELL_MARKER, current_shell, rc_instruction
from seance.setup.unit import UNIT, installed_units, systemctl
from seance.setup.wrapping import agents_on_path, are_outdated, wrapped_agents
from seance.store import Store
from seance.store.schema import StoreError
from seance.tail.layout import Level
from seance.terminals.seance import request, socket_path
from seance.text import count
from seance.watcher.configuration import checked_settings
from seance.watcher.instance import service_pid

OK, NOTE, PROBLEM = "ok", "note", "problem"
_RECENT_LOGS, _RECENT_BYTES = 20, 8 * 1024 * 1024


class Check(NamedTuple):
    topic: str
    verdict: str
    finding: str
    remedy: str = ""


def run_checks() -> Iterator[Check]:
    try:
        settings = checked_settings()
        exists = os.path.exists(config_file())
        yield Check(
            "Settings", OK, f"{abbreviate(config_file())} is {'valid' if exists else 'absent, so the defaults apply'}"
        )
    except SettingsError as error:
        settings = Settings()
        yield Check("Settings", PROBLEM, str(error), "Correct it. Until then the monitors use the defaults.")
    unreadable: list[str] = []
    discovery = Discovery(Home.current(), settings.roots, unreadable.append)
    logs = list(discovery.logs())
    yield from _wrappers(settings)
    yield _seance()
    yield from _clients(discovery, logs)
    yield from _recent_logs(logs, unreadable)
    yield _inotify(discovery)
    yield from _service()
    yield _notifications()
    yield from _panes(discovery)


def _wrappers(settings: Settings) -> Iterator[Check]:
    wrapped, folder = wrapped_agents(settings), wrappers_folder()
    if not (agents := agents_on_path(wrapped)):
        yield Check("Wrappers", OK, f"none is needed, because PATH holds none of {', '.join(wrapped)}")
        return
    if missing := [agent for agent in agents if not os.path.exists(os.path.join(folder, agent))]:
        yield Check("Wrappers", NOTE, f"none is installed for {', '.join(missing)}", "Run: seance-monitor install")
        return
    if are_outdated(folder):
        yield Check("Wrappers", NOTE, "another version wrote them", "Run: seance-monitor install")
    losing = [
        f"{agent} runs {found or 'unwrapped'}"
        for agent in agents
        if not (found := shutil.which(agent)) or not os.path.samefile(found, os.path.join(folder, agent))
    ]
    if not losing:
        yield Check("Wrappers", OK, "they win in this shell, as the first on PATH")
        return
    rc_file, line = rc_instruction(current_shell())
    has_line = os.environ.get(SHELL_MARKER) == str(os.getppid())
    remedy = f"{'Move to the end of' if has_line else 'Add to'} {rc_file}, then open a new pane: {line}"
    yield Check("Wrappers", NOTE, f"they do not win in this shell: {'; '.join(losing)}", remedy)


def _seance() -> Check:
    path = socket_path(os.environ)
    if request(path, "system.ping").result is None:
        return Check(
            "Séance",
            NOTE,
            f"nothing answers at {abbreviate(path)}",
            "Pills need a Séance pane. Alerts and digests do not.",
        )
    if not (program := shutil.which("seance")):
        return Check("Séance", OK, "it answers, but `seance` is not on PATH, so pills go through its socket")
    with suppress(OSError, subprocess.TimeoutExpired):
        usage = subprocess.run([program, "ctl", "pool-hook"], stdin=subprocess.DEVNULL, capture_output=True, timeout=5)
        if b"unknown command" not in usage.stdout + usage.stderr:
            return Check("Séance", OK, "the fork answers, so pills go through `seance ctl <agent>-hook`")
    return Check(
        "Séance", OK, "the upstream build answers. It has no hooks for these agents, so pills go through its socket"
    )


def _clients(discovery: Discovery, logs: list[Log]) -> Iterator[Check]:
    for root in discovery.roots:
        if os.path.isdir(root.path):
            found = sum(log.path.startswith(f"{root.path}/") for log in logs)
            where = f"{root.client.name} in {abbreviate(root.path)}"
            remedy = "" if found else "If you have used it, its logs are somewhere else or in a form that is not read."
            yield Check(
                "Clients",
                OK if found else NOTE,
                f"{where}: {count(found, 'log') if found else 'detected only'}",
                remedy,
            )
    if not discovery.installed():
        looked = ", ".join(abbreviate(root.path) for root in discovery.roots)
        yield Check("Clients", NOTE, f"none was found in {looked}", "Name other folders under [roots] in config.toml.")


def _recent_logs(logs: list[Log], unreadable: list[str]) -> Iterator[Check]:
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


def _inotify(discovery: Discovery) -> Check:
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


def _service() -> Iterator[Check]:
    if (pid := service_pid()) is not None:
        yield Check("Service", OK, f"running as process {pid}")
    elif systemctl("show-environment"):
        yield Check("Service", NOTE, "not running, and no systemd user manager answers", "Run: seance-monitor serve")
    elif installed_units():
        yield Check("Service", PROBLEM, "installed, but not running", f"See why: journalctl --user -u {UNIT}")
    else:
        yield Check("Service", NOTE, "not installed", "Run: seance-monitor install")
    try:
        Store.existing().close()
    except StoreError as error:
        yield Check("Store", PROBLEM, str(error), "Until then, `watch` works without it.")


def _notifications() -> Check:
    if route := desktop.route():
        return Check("Notifications", OK, f"an agent's own pane, else the desktop through {route}")
    has_bus = desktop.bus_address()
    remedy = "Install PyGObject (python3-gi) or notify-send." if has_bus else "The desktop needs a session bus."
    return Check("Notifications", NOTE, "only an agent's own pane and the journal", remedy)


def _panes(discovery: Discovery) -> Iterator[Check]:
    for agent in live_agents(discovery):
        log = abbreviate(agent.log) or "none yet"
        finding = f"{agent.agent} (pid {agent.pid or '?'}) in {abbreviate(agent.cwd)} is {agent.state}"
        yield Check("Agents", OK, finding, f"Log: {log}\nDecided by {agent.decided_by or 'nothing yet'}")
    with suppress(OSError, IndexError):
        path = Path(state_folder(), "monitor.log")
        if time.time() - path.stat().st_mtime < 86400:
            last = path.read_text(errors="replace").strip().splitlines()[-1]
            yield Check("Monitors", NOTE, f"one noted: {last}", f"More is in {abbreviate(str(path))}")
