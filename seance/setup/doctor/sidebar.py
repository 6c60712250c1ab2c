"""Whether a pill can reach the sidebar: the wrappers, and Séance itself."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress

from seance.paths import abbreviate, wrappers_folder
from seance.settings import Settings
from seance.setup.doctor.check import NOTE, OK, Check
from seance.setup.shells import SHELL_MARKER, current_shell, rc_instruction
from seance.setup.wrapping import agents_on_path, are_outdated, wrapped_agents
from seance.terminals.seance import request, socket_path


def check_wrappers(settings: Settings) -> Iterator[Check]:
    folder = wrappers_folder()
    if not (agents := agents_on_path(wrapped_agents(settings))):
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


def check_seance() -> Check:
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
