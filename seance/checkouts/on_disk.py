"""Reading and replacing one file of a working tree. No link is followed, wherever it stands in the path."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from seance.checkouts.blobs import blob_id
from seance.checkouts.status import FILE, LINK, PROGRAM, Entry

DRAFT = ".seance-undo.tmp"  # The name is fixed, so that the next undo clears away what a killed one left.
SPECIAL = Entry(0, "")  # a pipe, a socket or a device
_NO_FILE = (FileNotFoundError, NotADirectoryError)


@contextmanager
def folder_of(root: str, path: str, make: bool = False) -> Iterator[tuple[int, str]]:
    """The open folder that holds a path, and the name in it. A link on the way raises NotADirectoryError."""
    *folders, name = path.split("/")
    with ExitStack() as stack:
        folder = None
        for part in (root, *folders):
            if make and folder is not None:
                with suppress(FileExistsError):
                    os.mkdir(part, dir_fd=folder)
            folder = os.open(part, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
            stack.callback(os.close, folder)
        assert folder is not None
        yield folder, name


def status_at(root: str, path: str) -> os.stat_result | None:
    with suppress(*_NO_FILE), folder_of(root, path) as (folder, name):
        return os.lstat(name, dir_fd=folder)
    return None


def entry_at(root: str, path: str, algorithm: str) -> Entry | None:
    """As in git, a folder counts as no file."""
    if not (status := status_at(root, path)) or stat.S_ISDIR(status.st_mode):
        return None
    if stat.S_ISLNK(status.st_mode):
        return Entry(LINK, blob_id(content_at(root, path), algorithm))
    if not stat.S_ISREG(status.st_mode):
        return SPECIAL
    digest = hashlib.new(algorithm, b"blob %d\0" % status.st_size, usedforsecurity=False)
    with folder_of(root, path) as (folder, name), open(_open_to_read(folder, name), "rb") as file:
        blob = hashlib.file_digest(file, lambda: digest).hexdigest()  # The file may be too large to read at once.
    return Entry(PROGRAM if status.st_mode & stat.S_IXUSR else FILE, blob, status.st_mode & 0o777)


def content_at(root: str, path: str) -> bytes:
    """For a link, it is the link's target."""
    with folder_of(root, path) as (folder, name):
        if stat.S_ISLNK(os.lstat(name, dir_fd=folder).st_mode):
            return os.fsencode(os.readlink(name, dir_fd=folder))
        with open(_open_to_read(folder, name), "rb") as file:
            return file.read()


def files_below(root: str, path: str) -> Iterator[str]:
    """Everything but the folders."""
    with folder_of(root, path) as (folder, name):
        for place, folders, files, descriptor in os.fwalk(name, dir_fd=folder):
            links = (one for one in folders if stat.S_ISLNK(os.lstat(one, dir_fd=descriptor).st_mode))
            yield from (os.path.join(os.path.dirname(path), place, one) for one in (*files, *links))


@contextmanager
def replacing(root: str, path: str, entry: Entry, content: bytes) -> Iterator[None]:
    """Write a whole draft, and then, unless the block raises, put it in the place of a file or of empty folders."""
    with folder_of(root, path, make=True) as (folder, name):
        try:
            _write_draft(folder, entry, content)
            yield
            with suppress(FileNotFoundError):
                for place, *_ in os.fwalk(name, topdown=False, dir_fd=folder) if _is_folder(folder, name) else ():
                    os.rmdir(place, dir_fd=folder)
            os.rename(DRAFT, name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(DRAFT, dir_fd=folder)


def remove(root: str, path: str) -> None:
    with suppress(*_NO_FILE), folder_of(root, path) as (folder, name):
        os.unlink(name, dir_fd=folder)


def remove_if_empty(root: str, path: str) -> None:
    with suppress(OSError), folder_of(root, path) as (folder, name):
        os.rmdir(name, dir_fd=folder)


def _write_draft(folder: int, entry: Entry, content: bytes) -> None:
    """Without exact permissions, the umask decides, as when git checks a file out."""
    if entry.mode == LINK:
        os.symlink(content, DRAFT, dir_fd=folder)
        return
    usual = 0o777 if entry.mode == PROGRAM else 0o666
    bits = usual if entry.permissions is None else entry.permissions
    with open(os.open(DRAFT, os.O_WRONLY | os.O_CREAT | os.O_EXCL, bits, dir_fd=folder), "wb") as file:
        if entry.permissions is not None:
            os.fchmod(file.fileno(), bits)
        file.write(content)


def _is_folder(folder: int, name: str) -> bool:
    return stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode)


def _open_to_read(folder: int, name: str) -> int:
    return os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
