"""Which correction to keep, and what can honestly be said of its error.

The last iterate is the *reference*, and each earlier one's error is its distance from that. This
counts only if the reference is much better, which takes two signs: its residual is far smaller, and
the steps have become small beside that distance. So the last iterate is seldom the one to be kept.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from minipinn.estimate.grid import Correction
from minipinn.estimate.iteration import Iterate, Round, rounds
from minipinn.estimate.posed import NoEstimate
from minipinn.estimate.system import System
from minipinn.estimate.weights import rms

ROUNDING = 1e-10  # a relative error below which nothing more is sought
MUCH_LESS = 0.3
RESOLVED = 0.1  # the share of the residual that a linear step may leave
WORTH_KEEPING = 0.5  # the error with a correction, over that without


class Verdict(NamedTuple):
    kept: Correction | None  # to be added to the trained solution
    reference: Correction | None
    errors: dict[str, float]  # of the solution that is returned
    trained_errors: dict[str, float]
    is_backed: bool  # if not, the errors may be larger
    uncertainty: np.ndarray  # of the unknowns
    values: dict[str, np.ndarray]  # of the solution that is returned, at the system's points
    zeros: list[str]  # the names that are rightly zero, whose errors are absolute
    is_noisy: bool  # whether most of the error comes from the noise of measurements
    last: Round


@np.errstate(all="ignore")
def judge(system: System, correct: bool, seconds: float, deadline: float) -> Verdict:
    correct &= system.is_continuous  # between the rows of a table, nothing would check it
    errors = _iterated(system, correct, seconds, deadline)
    trained, reference, last = errors.taken[0], errors.taken[-1], errors.last
    best, kept = errors.best_backed(), trained
    is_backed = bool(best) and last.is_settled
    if correct and best and is_backed:
        gain = errors.largest(best, noise=False) / errors.largest(trained, noise=False)
        kept = best if gain < WORTH_KEEPING else trained
    found, shift = errors.of(kept), reference.correction.unknowns - kept.correction.unknowns
    if last.is_endless or reference is trained:
        found, reference = dict.fromkeys(found, np.nan), trained
        shift = last.iterate.correction.unknowns
    has_error_bars = best or (last.is_endless and last.iterate.reduction < RESOLVED)
    return Verdict(
        kept=None if kept is trained else kept.correction,
        reference=None if reference is trained else reference.correction,
        errors=found,
        trained_errors=errors.of(trained),
        is_backed=is_backed,
        uncertainty=np.hypot(last.standard_errors, shift if has_error_bars else np.nan),
        values=kept.values,
        zeros=errors.zeros,
        is_noisy=any(last.noise.values())
        and bool(errors.largest(kept, noise=False) < 0.7 * errors.largest(kept)),
        last=last,
    )


def _iterated(system: System, correct: bool, seconds: float, deadline: float) -> "Errors":
    """Take steps until there is nothing more to learn from them."""
    taken, errors = [Iterate(system.none, system.values(system.none), 1.0, 1.0)], None
    for last in rounds(system, seconds, deadline):
        if errors and last.free and not system.is_continuous:
            break  # the patches have become finer than the table
        taken = [*taken, last.iterate] if last.iterate.length else taken
        errors = Errors(taken, last)
        if last.is_endless and (
            not system.posed.unknowns.size or last.iterate.reduction < RESOLVED
        ):
            break
        if last.is_settled and (best := errors.best_backed()):
            has_stalled = last.iterate.reduction > 0.9 or best is last.iterate
            if not correct or has_stalled or errors.largest(best) < ROUNDING:
                break
    if errors is None:
        raise NoEstimate("even the coarsest patches would take too long; allow more max_seconds")
    return errors


class Errors:
    """The errors of the iterates that were taken, as the latest round sees them."""

    def __init__(self, taken: Sequence[Iterate], last: Round) -> None:
        self.taken, self.last = taken, last
        first, previous, true = (taken[k].values for k in (0, -min(2, len(taken)), -1))
        # Beside others, a field that has shrunk to no more than its last change is zero.
        zeros = [
            n
            for n in true
            if rms(true[n]) < min(0.01 * rms(first[n]), 3 * rms(true[n] - previous[n]))
        ]
        vanished = [name for name in true if rms(true[name]) < 1e-6 * rms(first[name])]
        self.zeros = list({*vanished, *(zeros if len(zeros) < len(true) else [])})

    def of(self, iterate: Iterate, noise: bool = True) -> dict[str, float]:
        errors = {}
        for name, true in self.taken[-1].values.items():
            difference = iterate.values[name] - true
            rows = np.isfinite(difference)
            error = np.hypot(rms(difference[rows]), self.last.noise[name] if noise else 0)
            size = 1.0 if name in self.zeros else rms(true[rows]) or 1.0
            error = np.hypot(error / size, self.last.rounding if noise else 0)
            errors[name] = np.nan if name in self.last.free else float(error)
        return errors

    def largest(self, iterate: Iterate, noise: bool = True) -> np.floating:
        errors = self.of(iterate, noise)
        return np.fmax.reduce([0.0, *(errors[name] for name in errors if name not in self.zeros)])

    def best_backed(self) -> Iterate | None:
        """The latest iterate whose error is well above the doubt about the reference, if any is."""
        taken, reference = self.taken, self.taken[-1]
        grids = {each.correction.grid for each in [*taken[1:], self.last.iterate]}
        if len(taken) < 3 or len(grids) < 2 or reference.length < 1 or self.last.is_endless:
            return None
        earlier, change = (self.largest(each, noise=False) for each in taken[-3:-1])
        if self.largest(reference) * MUCH_LESS > change:  # the noise outweighs all else
            return reference
        has_stalled = (
            reference.reduction > 0.9 and np.prod([each.reduction for each in taken]) < 1e-4
        )
        is_exact = change < ROUNDING or (has_stalled and change < 1e-4 * self.largest(taken[0]))
        rate = max(reference.reduction, float(change / earlier))
        for number in reversed(range(len(taken) - 1)):
            iterate, doubt = taken[number], change * (rate if rate < MUCH_LESS else 1)
            reduction = np.prod([each.reduction for each in taken[number + 1 :]])
            is_refined = number == 0 or iterate.correction.grid is not reference.correction.grid
            is_clear = doubt < MUCH_LESS * self.largest(iterate) and reduction < MUCH_LESS
            if is_refined and (is_clear or is_exact):
                return iterate
        return None
