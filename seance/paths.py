"""Where things are. Paths are plain strings throughout: a scan handles tens of thousands of them."""

import os

TYPE_CHECKING = False  # `status --short` loads this module, and `typing` would double its running time.
if TYPE_CHECKING:
    from collections.abc import Mapping

# This stands in for the home of a user who has none, so that no folder called "~" is made in the current one.
NO_HOME = "/nonexistent"
LAUNCHER = "seance-monitor/guard/seance-monitor"  # what the clients' hooks run, below XDG_DATA_HOME
_TEMPORARY_FOLDERS = ("/tmp/", "/var/tmp/", "/var/folders/", "/dev/shm/")


class Home:
    """A home folder, with the variables that move things out of it."""

    def __init__(self, path: str, variables: "Mapping[str, str]") -> None:
        self.path, self.variables = path, variables

    @classmethod
    def current(cls) -> "Home":
        path = os.path.expanduser("~")
        return cls(NO_HOME if path == "~" else path, os.environ)

    def folder(self, default: str, variable: str = "") -> str:
        """The folder that `variable` names, else `default` under the home. XDG says to ignore a relative one."""
        named = os.path.expanduser(self.variables.get(variable, ""))
        return os.path.normpath(named) if os.path.isabs(named) else os.path.join(self.path, default)


def config_home() -> str:
    return Home.current().folder(".config", "XDG_CONFIG_HOME")


def config_file() -> str:
    return os.path.join(config_home(), "seance-monitor/config.toml")


def wrappers_folder() -> str:
    return os.path.join(Home.current().folder(".local/share", "XDG_DATA_HOME"), "seance-monitor/bin")


def launcher_file() -> str:
    return os.path.join(Home.current().folder(".local/share", "XDG_DATA_HOME"), LAUNCHER)


def state_folder() -> str:
    return os.path.join(Home.current().folder(".local/state", "XDG_STATE_HOME"), "seance-monitor")


def service_lock() -> str:
    return os.path.join(state_folder(), "serve.lock")


def make_state_folder(*names: str) -> str:
    """The state folder or one inside it, made owner-only at every level."""
    folder = state_folder()
    os.makedirs(folder, 0o700, exist_ok=True)
    for name in names:
        folder = os.path.join(folder, name)
        os.makedirs(folder, 0o700, exist_ok=True)
    return folder


def socket_address(folder: int, name: str) -> str:
    """A socket in an open folder. Its true path could be longer than the 108 bytes that an address may have."""
    return f"/proc/self/fd/{folder}/{name}"


def open_private(path: str, flags: int) -> int:
    """An `opener` for files that only their owner may read."""
    return os.open(path, flags, 0o600)


def replace_file(path: str, content: str, mode: int = 0o600, durable: bool = True) -> None:
    """Write a file so that a reader, or a crash, sees either the old one or the new one whole."""
    draft = f"{path}.{os.getpid()}.tmp"
    try:
        with open(draft, "w", encoding="utf-8", opener=open_private) as file:
            file.write(content)
            file.flush()
            os.fchmod(file.fileno(), mode)
            if durable:
                os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        remove_file(draft)


def remove_file(path: str) -> bool:
    """Whether there was a file to remove."""
    try:
        os.unlink(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


def modified_time(path: str) -> float:
    """0 if the file is absent or cannot be reached."""
    try:
        return os.path.getmtime(path)
    except OSError:
        return 0.0


def is_temporary(path: str) -> bool:
    """Whether it is, or is in, a temporary folder of Linux, macOS or Windows. A log may come from any of them."""
    path = f"{path.removeprefix('/private')}/"
    is_runtime = path.startswith("/run/user/") and path.split("/")[3].isdigit()
    return is_runtime or path.startswith(_TEMPORARY_FOLDERS) or "/AppData/Local/Temp/" in path


def folders_above(path: str) -> list[str]:
    """The nearest comes first."""
    parts = path.split("/")[:40]
    return ["/".join(parts[:end]) for end in range(len(parts) - 1, 1, -1)]


def is_under(path: str, folder: str) -> bool:
    return bool(folder) and (path == folder or path.startswith(folder.rstrip("/") + "/"))


def abbreviate(path: str) -> str:
    home = os.path.expanduser("~").rstrip("/")
    return "~" + path[len(home) :] if is_under(path, home) else path
