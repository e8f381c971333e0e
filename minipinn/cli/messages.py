"""How the command ends when something is wrong: one line on standard error, and a status."""

import sys

FAILED = 1
BAD_USAGE = 2
CTRL_C = 130  # 128 + SIGINT, as shells report it


def complain(message: str) -> None:
    print("minipinn:", *message.split(), file=sys.stderr)


def explain(error: BaseException) -> str:
    """An exception in plain words. The library's own errors need no type in front.

    >>> explain(FileNotFoundError(2, "No such file or directory", "rod.py"))
    'rod.py: No such file or directory'
    >>> explain(ZeroDivisionError("division by zero"))
    'ZeroDivisionError: division by zero'
    """
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    if isinstance(error, ValueError | TypeError) and text:
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
