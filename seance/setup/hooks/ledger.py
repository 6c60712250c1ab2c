"""What `install --hooks` found in each file, so that `uninstall` can put it back, whatever variables it has."""

import msgspec

from seance.paths import remove_file, replace_file
from seance.setup.hooks.launcher import launcher_path


class Placed(msgspec.Struct, frozen=True):
    client: str
    is_own_file: bool = False
    was_absent: bool = False
    filler: str = ""  # what was added to a blank file to make it parse
    empty_containers: tuple[tuple[str, ...], ...] = ()  # These are the user's, so they stay.


def read_ledger() -> dict[str, Placed]:
    """By path. Without the ledger, `uninstall` still finds our hooks in the usual places."""
    try:
        return msgspec.json.decode(launcher_path().with_name("ledger.json").read_bytes(), type=dict[str, Placed])
    except (OSError, msgspec.MsgspecError):
        return {}


def write_ledger(ledger: dict[str, Placed]) -> None:
    path = str(launcher_path().with_name("ledger.json"))
    if ledger:
        replace_file(path, msgspec.json.encode(ledger).decode())
    else:
        remove_file(path)
