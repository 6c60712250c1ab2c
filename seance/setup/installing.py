"""`install` and `uninstall`. Each yields what it has done, and is safe to repeat."""

import os
import shlex
import shutil
from collections.abc import Generator, Iterator
from contextlib import suppress

from seance.errors import UserError
from seance.paths import abbreviate, state_folder, wrappers_folder
from seance.service.instance import service_pid, stop_service
from seance.settings import Settings
from seance.setup.hooks.launcher import launcher_path, write_launcher
from seance.setup.hooks.placing import install_hooks, remove_hooks
from seance.setup.older_service import finish_upgrade, restart_by_hand
from seance.setup.resources import own_command
from seance.setup.shells import current_shell, rc_instruction
from seance.setup.skill import install_skill, remove_skill
from seance.setup.unit import UNIT, installed_units, remove_unit, start_unit, systemctl, unit_path, write_unit
from seance.setup.wrapping import agents_on_path, present_clients, remove_wrappers, write_wrappers
from seance.store.schema import older_service

_NO_MANAGER = 3  # the exit code when all is installed, but the service must be run by hand
_UNIT_IS_OLDER = "The unit still runs an earlier release. To replace it, install without --no-service."


def install(settings: Settings, service: bool, skill: bool, hooks: bool) -> Iterator[str]:
    clients = present_clients()
    yield f"Found: {', '.join(client.name for client in clients) or 'no agent yet'}."
    agents = write_wrappers(wrappers_folder(), settings)  # An agent that is installed later finds its own ready.
    named = {*(client.id for client in clients), *settings.agents, *agents_on_path(agents)}
    if wrapped := ", ".join(agent for agent in agents if agent in named):
        yield f"Wrote wrappers for {wrapped} in {abbreviate(wrappers_folder())}."
    if hooks or launcher_path().exists():
        write_launcher()
        yield f"Wrote the guard's launcher {abbreviate(str(launcher_path()))}."
    if skill:
        yield from (f"Wrote the skill {abbreviate(path)}." for path in install_skill())
    failure = (yield from _start_service()) if service else None
    if not service and (older := older_service()):
        is_the_units = systemctl("is-active", UNIT) is None
        yield (finish_upgrade() or _UNIT_IS_OLDER) if is_the_units else restart_by_hand(older)
    if wrapped:
        rc_file, line = rc_instruction(current_shell())
        yield f"\nFor {wrapped} to show in Séance's sidebar, add this line to {rc_file} and open a new pane:\n  {line}"
    if hooks:
        yield ""
        yield from install_hooks()
    if failure:  # It comes last, so that everything else is still installed.
        raise failure


def _start_service() -> Generator[str, None, BaseException | None]:
    write_unit()
    yield f"Wrote {abbreviate(unit_path())}."
    older = older_service()
    if problem := systemctl("show-environment"):
        yield f"No systemd user manager answers ({problem}), so the unit was not started."
        if older:
            yield restart_by_hand(older)
        elif (pid := service_pid()) is not None:
            yield f"Your own `serve` is running, as process {pid}."
        else:
            yield f"To run the service by hand:\n  {shlex.join(own_command())} serve"
        return SystemExit(_NO_MANAGER)
    if older:  # The manager would not stop one that was started by hand.
        stop_service(older)
        yield f"Stopped the earlier release's service, process {older}."
    if problem := start_unit():
        return _not_started(problem)
    yield "Enabled and started the service."
    return None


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
        if pid := service_pid():
            yield f"`serve` is still running as process {pid}. To stop it: kill {pid}"
        yield f"Kept your alerts and history in {abbreviate(state_folder())}. `uninstall --purge` removes them."
    elif (pid := service_pid()) is not None:
        raise UserError(f"`serve` is still running as process {pid}. Stop it, then purge again.")
    else:
        shutil.rmtree(state_folder())
        yield f"Removed {abbreviate(state_folder())}."
