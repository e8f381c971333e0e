"""Warnings that point at the user's own line, however deep in the library they arise."""

import warnings
from inspect import currentframe
from itertools import takewhile
from traceback import walk_stack
from types import FrameType


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    def is_ours(frame: FrameType) -> bool:
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        return package in ("minipinn", "contextlib")  # which wraps `solve` in a frame of its own

    ours = takewhile(is_ours, (frame for frame, _ in walk_stack(currentframe())))
    warnings.warn(message, category, stacklevel=1 + len(list(ours)))
