"""Whether the service answers, whether its store is sound, and whether snapshots can be taken."""

import os
import shutil
from collections.abc import Iterator

from seance.checkouts.pruning import size_on_disk
from seance.checkouts.snapshots import MB
from seance.configuration import settings_in_force
from seance.live.ask_service import ask_service
from seance.paths import abbreviate, state_folder
from seance.service.instance import service_pid
from seance.settings import SnapshotSettings
from seance.setup.doctor.check import NOTE, OK, PROBLEM, Check
from seance.setup.unit import UNIT, installed_units, systemctl
from seance.store import Store
from seance.store.salvage import set_aside_copies
from seance.store.schema import DamagedStoreError, StoreError, older_service, store_is_absent, store_path, verify
from seance.store.sessions import count_sessions
from seance.text import count


def check_service() -> Check:
    if (pid := older_service()) is not None:
        remedy = "Run `make install`, or this version's `seance-monitor install`, in your own terminal."
        return Check("Service", PROBLEM, f"process {pid or '?'} is of an earlier release", remedy)
    activity, pid = ask_service("ping"), service_pid()
    if activity is not None:
        return Check("Service", OK, f"running as process {pid or '?'}, and answers that it is {activity}")
    if pid is not None:
        restart = f"Run: systemctl --user restart {UNIT}" if installed_units() else "End it, and start it again."
        finding = f"process {pid} holds the lock but does not answer: it is suspended or hung"
        return Check("Service", PROBLEM, finding, restart)
    if systemctl("show-environment"):
        return Check("Service", NOTE, "not running, and no systemd user manager answers", "Run: seance-monitor serve")
    if installed_units():
        return Check("Service", PROBLEM, "installed, but not running", f"See why: journalctl --user -u {UNIT}")
    return Check("Service", NOTE, "not installed", "Run: seance-monitor install")


def check_store() -> Iterator[Check]:
    path = store_path()
    if store_is_absent():
        yield Check("Store", OK, f"{abbreviate(path)} is absent, and the first scan will make it")
        return
    try:
        verify(path)
        yield Check("Store", OK, f"{abbreviate(path)} is sound, and can be written")
        yield _check_history(path)
    except DamagedStoreError as error:
        yield Check("Store", PROBLEM, str(error), "The first command that reads the damaged part sets the file aside.")
    except StoreError as error:
        yield Check("Store", PROBLEM, str(error), "Until it is repaired, `watch` works without it.")
    for copy in set_aside_copies(path):
        yield Check("Store", NOTE, f"{abbreviate(copy)} was set aside as damaged", "Delete it if you can spare it.")


def _check_history(path: str) -> Check:
    with Store.existing() as store:
        sessions = count_sessions(store)
    limits = settings_in_force().settings.history
    size = f"{count(sessions, 'session')} in {os.path.getsize(path) / 1e6:.1f} MB"
    if limits.is_paused:
        return Check("History", NOTE, f"{size}; paused until config.toml is fixed")
    kept = f"kept {limits.keep_days:g} days after a log goes, {'with' if limits.messages else 'without'} messages"
    return Check("History", OK, f"{size}; {kept}, {count(len(limits.exclude), 'project')} excluded")


def check_snapshots(limits: SnapshotSettings) -> Check:
    size = f"{size_on_disk() / MB:.1f} of {limits.max_total_mb:g} MB used"
    if not limits.enabled:
        return Check("Snapshots", NOTE, f"turned off, so nothing can be undone; {size}")
    if not shutil.which("git"):
        return Check("Snapshots", NOTE, "git is not installed, so none are taken", "Install git.")
    if os.path.isdir(state_folder()) and shutil.disk_usage(state_folder()).free < limits.min_free_mb * MB:
        finding = f"none are taken while the disk has less than {limits.min_free_mb:g} MB free; {size}"
        return Check("Snapshots", PROBLEM, finding, "Free some space, or lower min_free_mb under [snapshots].")
    return Check("Snapshots", OK, f"{size}; kept {limits.keep_days:g} days")
