"""The kinds of number that flags take."""

import argparse
import math
from collections.abc import Callable
from contextlib import suppress


def seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"needs a number of at least 0, not {text!r}")


def whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if text.isdecimal() and int(text) >= least:
            return int(text)
        raise argparse.ArgumentTypeError(f"needs a whole number of at least {least}, not {text!r}")

    return parse
