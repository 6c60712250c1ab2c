"""A client's file, read and written so that only its text changes."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from seance.paths import remove_file, replace_file

_BOM = "\ufeff"
_LARGEST = 4 * 1024 * 1024


class UserFile:
    """A link is followed, also when it dangles. Each method may raise OSError or ValueError."""

    def __init__(self, path: str) -> None:
        self._target = Path(os.path.realpath(path))
        self.exists, self._mode, content = False, 0o600, ""
        with suppress(FileNotFoundError):
            status = self._target.stat()
            if not stat.S_ISREG(status.st_mode):
                raise ValueError("it is not a regular file")
            if status.st_size > _LARGEST:
                raise ValueError(f"it is larger than {_LARGEST >> 20} MiB")
            self.exists, self._mode = True, stat.S_IMODE(status.st_mode)
            try:
                content = self._target.read_bytes().decode()
            except UnicodeDecodeError as error:
                raise ValueError(f"it is not UTF-8, from byte {error.start}") from error
        self.text = content.removeprefix(_BOM)
        self._bom = content.removesuffix(self.text)

    def write(self, text: str) -> None:
        self._target.parent.mkdir(parents=True, exist_ok=True)
        replace_file(str(self._target), self._bom + text, self._mode)

    def remove(self) -> None:
        remove_file(str(self._target))
