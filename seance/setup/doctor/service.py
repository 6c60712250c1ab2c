"""Whether the service answers, and whether its store is sound."""

from seance.paths import abbreviate
from seance.service.client import ask_service
from seance.service.instance import service_pid
from seance.setup.doctor.check import NOTE, OK, PROBLEM, Check
from seance.setup.unit import UNIT, installed_units, systemctl
from seance.store.schema import StoreError, store_is_absent, store_path, verify


def check_service() -> Check:
    activity, pid = ask_service("ping"), service_pid()
    if activity is not None:
        return Check("Service", OK, f"running as process {pid or '?'}, and answers that it is {activity}")
    if pid is not None:
        restart = f"Run: systemctl --user restart {UNIT}" if installed_units() else "End it, and start it again."
        finding = f"process {pid} holds the lock but does not answer: it is suspended, hung or of an older version"
        return Check("Service", PROBLEM, finding, restart)
    if systemctl("show-environment"):
        return Check("Service", NOTE, "not running, and no systemd user manager answers", "Run: seance-monitor serve")
    if installed_units():
        return Check("Service", PROBLEM, "installed, but not running", f"See why: journalctl --user -u {UNIT}")
    return Check("Service", NOTE, "not installed", "Run: seance-monitor install")


def check_store() -> Check:
    path = store_path()
    if store_is_absent():
        return Check("Store", OK, f"{abbreviate(path)} is absent, and the first scan will make it")
    try:
        verify(path)
    except StoreError as error:
        return Check("Store", PROBLEM, str(error), "Until it is repaired, `watch` works without it.")
    return Check("Store", OK, f"{abbreviate(path)} is sound, and can be written")
