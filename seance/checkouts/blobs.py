"""Reading many versions of files with one run of git."""

from collections.abc import Iterable
from io import BytesIO

from seance.checkouts.safe_git import GitError, SafeGit
from seance.checkouts.status import Entry


def read_blobs(git: SafeGit, entries: Iterable[Entry | None]) -> dict[Entry | None, bytes]:
    """None, which stands for a file that was not there, is empty."""
    wanted, contents = set(filter(None, entries)), dict[Entry | None, bytes]({None: b""})
    output = BytesIO(git.run("cat-file", "--batch", stdin="".join(f"{entry.blob}\n" for entry in wanted).encode()))
    for entry in wanted:
        if not (size := output.readline().split()[-1]).isdigit():
            raise GitError(f"A snapshot of {git.root} has lost some of its content")
        contents[entry] = output.read(int(size) + 1)[:-1]
    return contents
