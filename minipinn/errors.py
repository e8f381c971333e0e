"""Telling the user things: warnings, exceptions in plain words, and text that will print."""

import sys
import warnings
from inspect import currentframe
from itertools import takewhile
from traceback import walk_stack
from types import FrameType


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Point at the user's own line, however deep in the library the warning arises."""

    def is_ours(frame: FrameType) -> bool:
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        return package in ("minipinn", "contextlib")  # which wraps `solve` in a frame of its own

    ours = takewhile(is_ours, (frame for frame, _ in walk_stack(currentframe())))
    warnings.warn(message, category, stacklevel=1 + len(list(ours)))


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


def printable(text: str) -> str:
    """With escapes for what standard output lacks: sent to a file on Windows, it has no Greek."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
