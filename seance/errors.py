"""The one kind of error that is shown as a message, never as a traceback."""


class UserError(Exception):
    """Something the user can put right. The message names the cause and, where it can, the remedy."""


def reason(error: BaseException) -> str:
    """An error's cause in a few words, without an errno or a repeated path."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error) or type(error).__name__
