"""A diffusivity from a file.

A rod cools as T = A · exp(−D π² t) · sin πx, with A and D unknown. A CSV file has the columns `x`,
`t` and `T`, from sensors at several places. The readings are exact, but some are missing.
`mp.read_csv(path)` gives a dict of arrays, with NaN for each gap. Return D. No network is needed:
a classical fit like this one is how you would check a PINN's answer.
"""

import numpy as np

import minipinn as mp


def diffusivity(path):
    """One number.

    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "rod.csv")
    >>> with open(path, "w") as file:
    ...     print("x,t,T", "0.5,0,8", "0.5,1,", "0.5,2,2", sep=chr(10), file=file)
    >>> print(round(diffusivity(path), 4))
    0.0702
    """
    table = mp.read_csv(path)
    x, t, T = (table[name][~np.isnan(table["T"])] for name in ("x", "t", "T"))
    slope, _ = np.polyfit(t, np.log(T / np.sin(np.pi * x)), 1)
    return -slope / np.pi**2


# Nothing below is handed out.
import tempfile
from pathlib import Path

from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    diffusivity,
    "implement",
    2,
    [
        "ln(T / sin πx) is a straight line in t. What is its slope?",
        "Drop the rows where np.isnan(T). Then np.polyfit(t, y, 1)[0] is the slope.",
    ],
    tolerance=1e-4,
)


@exercise.case
def _(rng, n):
    D, A = round(rng.uniform(0.02, 0.2), 3), rng.integers(20, 90)
    x, t = np.resize([0.1, 0.3, 0.5], n + 4), np.arange(n + 4) / 4
    T = A * np.exp(-D * np.pi**2 * t) * np.sin(np.pi * x)
    rows = [f"{x[i]},{t[i]},{'' if i == 1 else format(T[i], '.7g')}" for i in range(n + 4)]
    return (["x,t,T", *rows],), D


@exercise.trial
def _(answer, lines):
    """The check writes these lines to a file, and passes its path."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rod.csv")
        path.write_text("\n".join(lines), encoding="utf-8")
        return answer(str(path))


@exercise.mistake("That is the rate of decay, D π².")
def _(path):
    return diffusivity(path) * np.pi**2


@exercise.mistake("The sensors are at different places. Divide each reading by sin πx first.")
def _(path):
    _, t, T = mp.read_csv(path).values()
    return -np.polyfit(t[~np.isnan(T)], np.log(T[~np.isnan(T)]), 1)[0] / np.pi**2


@exercise.mistake("One gap makes the whole fit NaN. Leave those rows out.")
def _(path):
    return np.mean(mp.read_csv(path)["T"])
