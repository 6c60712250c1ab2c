"""The errors that are shown as a message, never as a traceback."""

import os


class UserError(Exception):
    """Something the user can put right. The message names the cause and, where it can, the remedy."""


class TryAgainError(UserError):
    """What stopped a command has been put right, so it is run once more."""


class OutputError(OSError):
    """Standard output cannot be written."""


class PathProblem(str):
    """A warning that names the file or folder at fault, so that a screen can withdraw it once that is mended."""

    path: str

    @classmethod
    def at(cls, path: str, message: str) -> "PathProblem":
        problem = cls(message)
        problem.path = path
        return problem


def reason(error: BaseException) -> str:
    """An error's cause in a few words, without an errno or a repeated path."""
    if isinstance(error, FileNotFoundError) and not error.filename and _has_no_working_folder():
        return "The current folder no longer exists. Change to another one."
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error) or type(error).__name__


def explain(error: OSError) -> str:
    """An error's cause, after the file that it concerns."""
    return f"{error.filename}: {reason(error)}" if error.filename else reason(error)


def _has_no_working_folder() -> bool:
    try:
        os.getcwd()
    except FileNotFoundError:
        return True
    return False
