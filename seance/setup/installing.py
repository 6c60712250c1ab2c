"""`install` and `uninstall`. Each yields what it has done, and is safe to repeat."""

import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress

from seance.errors import UserError
from seance.paths import abbreviate, state_folder, wrappers_folder
from seance.service.instance import service_pid
from seance.settings import Settings
from seance.setup.hooks.launcher import launcher_path, write_launcher
from seance.setup.hooks.placing import install_hooks, remove_hooks
from seance.setup.resources import own_command
from seance.setup.shells import current_shell, rc_instruction
from seance.setup.skill import install_skill, remove_skill
from seance.setup.unit import UNIT, installed_units, remove_unit, start_unit, systemctl, unit_path, write_unit
from seance.setup.wrapping import agents_on_path, remove_wrappers, write_wrappers

_NO_MANAGER = 3  # the exit code when all is installed, but the service must be run by hand


def install(settings: Settings, service: bool, skill: bool, hooks: bool) -> Iterator[str]:
    agents = write_wrappers(wrappers_folder(), settings)
    yield f"Wrote wrappers for {', '.join(agents)} in {abbreviate(wrappers_folder())}."
    if hooks or launcher_path().exists():
        write_launcher()
        yield f"Wrote the guard's launcher {abbreviate(str(launcher_path()))}."
    if skill:
        yield from (f"Wrote the skill {abbreviate(path)}." for path in install_skill())
    failure: BaseException | None = None
    if service:
        write_unit()
        yield f"Wrote {abbreviate(unit_path())}."
        if problem := systemctl("show-environment"):
            by_hand = f"To run the service by hand:\n  {shlex.join(own_command())} serve"
            yield f"No systemd user manager answers ({problem}), so the service was not started. {by_hand}"
            failure = SystemExit(_NO_MANAGER)
        elif problem := start_unit():
            failure = _not_started(problem)
        else:
            yield "Enabled and started the service."
    rc_file, line = rc_instruction(current_shell())
    found = ", ".join(agents_on_path(agents)) or "none"
    yield f"\nOnly the wrapped agents need the line below, for their sidebar pills. Found on PATH: {found}."
    yield f"If you use one, add this line to {rc_file}, then open a new pane:\n  {line}"
    if hooks:
        yield ""
        yield from install_hooks()
    if failure:  # It comes last, so that everything else is still installed.
        raise failure


def _not_started(problem: str) -> UserError:
    remedy = f"See why:\n  journalctl --user -u {UNIT}"
    if (pid := service_pid()) is not None:
        remedy = f"If you started `serve` by hand (process {pid}), stop it and install again. {remedy}"
    return UserError(f"The service could not be started ({problem.rstrip('.')}). {remedy}")


def uninstall(purge: bool) -> Iterator[str]:
    if units := installed_units():
        done = "Stopped the service and removed" if remove_unit() else "Removed"
        yield f"{done} {abbreviate(units[0])}."
    if remove_wrappers(wrappers_folder(), keep=[]):
        yield f"Removed the wrappers in {abbreviate(wrappers_folder())}."
        yield f"Remove the shell-init line from {rc_instruction(current_shell())[0]}."
    with suppress(OSError):  # either may hold something else
        os.rmdir(wrappers_folder())
        os.rmdir(os.path.dirname(wrappers_folder()))
    yield from (f"Removed the skill {abbreviate(path)}." for path in remove_skill())
    yield from remove_hooks()
    venv = os.path.join(os.path.dirname(wrappers_folder()), "venv")
    if os.path.isdir(venv) and not os.environ.get("MAKELEVEL"):
        yield f"The program itself is in {abbreviate(venv)}. `make uninstall`, in a clone, removes that too."
    if not os.path.isdir(state_folder()):
        return
    if not purge:
        yield f"Kept your alerts and history in {abbreviate(state_folder())}. `uninstall --purge` removes them."
    elif (pid := service_pid()) is not None:
        raise UserError(f"`serve` is still running as process {pid}. Stop it, then purge again.")
    else:
        shutil.rmtree(state_folder())
        yield f"Removed {abbreviate(state_folder())}."
