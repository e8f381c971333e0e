"""The hint that follows an unknown name in an error message."""

from collections.abc import Iterable
from difflib import get_close_matches


def suggest(name: object, known: Iterable[str]) -> str:
    """Point from a wrong name to the nearest right one, and list them all.

    >>> suggest("Nu", ["x", "nu"])
    "Did you mean 'nu'? The choices are x, nu."
    """
    known = list(known)
    by_lower_case = {option.lower(): option for option in known}
    nearest = get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0.5)
    guess = f"Did you mean {by_lower_case[nearest[0]]!r}? " if nearest else ""
    return f"{guess}The choices are {', '.join(known)}." if known else "There are none."
