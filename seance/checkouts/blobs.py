"""The content of files, in a git object store of ours."""

import hashlib
import os
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from io import BytesIO

from seance.checkouts.safe_git import GitError, SafeGit, objects_folder
from seance.checkouts.status import Entry

BLOCK = 4096  # Each file takes at least this much of the disk.


def blob_id(content: bytes, algorithm: str = "sha1") -> str:
    return hashlib.new(algorithm, _as_object(b"blob", content), usedforsecurity=False).hexdigest()


def object_path(blob: str) -> str:
    return os.path.join(objects_folder(), blob[:2], blob[2:])


class NewContent:
    """Content on its way into our store. Unless it `keeps` that, it only gives the ids."""

    def __init__(self, git: SafeGit, keeps: bool = True) -> None:
        self.git, self._keeps, self._folder = git, keeps, objects_folder()
        self.size = 0  # on disk, of what the store did not have yet

    def add(self, content: bytes) -> str:
        blob = blob_id(content, self.git.algorithm)
        if self._keeps:
            path = f"{self._folder}/{blob[:2]}/{blob[2:]}"
            try:
                os.utime(path)  # Pruning spares what is new, since no stored snapshot may name it yet.
            except FileNotFoundError:
                self.size += max(_write(self.git, path, _as_object(b"blob", content)), BLOCK)
        return blob


def scratch_tree(git: SafeGit, files: Mapping[str, Entry]) -> str:
    """A tree to compare with another, which goes with the scratch folder.

    It is one flat object, with whole paths for names. Git compares that like any other, and sooner than nested ones.
    """
    entries = sorted((os.fsencode(path), entry.mode, bytes.fromhex(entry.blob)) for path, entry in files.items())
    tree = _as_object(b"tree", b"".join(b"%o %b\0%b" % (mode, path, blob) for path, mode, blob in entries))
    name = hashlib.new(git.algorithm, tree, usedforsecurity=False).hexdigest()
    _write(git, os.path.join(git.scratch, name[:2], name[2:]), tree)
    return name


def read_blobs(git: SafeGit, entries: Iterable[Entry | None], skip_lost: bool = False) -> dict[Entry | None, bytes]:
    """One run of git reads them all. None, which stands for a file that was not there, is empty."""
    wanted, contents = set(filter(None, entries)), dict[Entry | None, bytes]({None: b""})
    output = BytesIO(git.run("cat-file", "--batch", stdin="".join(f"{entry.blob}\n" for entry in wanted).encode()))
    for entry in wanted:
        if (size := output.readline().split()[-1]).isdigit():
            contents[entry] = output.read(int(size) + 1)[:-1]
        elif not skip_lost:
            raise GitError(f"A snapshot of {git.root} has lost some of its content")
    return contents


def _as_object(kind: bytes, content: bytes) -> bytes:
    return b"%b %d\0%b" % (kind, len(content), content)


def _write(git: SafeGit, path: str, whole: bytes) -> int:
    """Returns the loose object's size. Starting git to write it would take longer than the rest of a small snapshot."""
    draft = os.path.join(git.scratch, "draft")
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        size = file.write(zlib.compress(whole, 1))
    with suppress(FileExistsError):
        os.mkdir(os.path.dirname(path), 0o700)
    os.rename(draft, path)
    return size
