"""Which correction to keep, and what can honestly be said of the solution's error."""

from typing import NamedTuple

import numpy as np

from minipinn.estimate.convergence import MUCH_LESS, ROUNDING, STALLED, Convergence
from minipinn.estimate.grid import Correction
from minipinn.estimate.iteration import Budget, Iterate, Round, rounds
from minipinn.estimate.posed import NoEstimate
from minipinn.estimate.system import System

RESOLVED = 0.1  # the share of the residual that a linear step may leave
WORTH_KEEPING = 0.5  # the error with a correction, over that without
GOOD, MET = 1e-3, 1e-4  # an error, and a relative residual
LOWERED = 0.03  # the residual of the reference, over that of the trained solution
WORSE_FIT, GOOD_FIT = 3, 1e-3  # a misfit, over the trained solution's; and over the data's size


class Verdict(NamedTuple):
    kept: Correction | None  # to be added to the trained solution
    reference: Correction | None
    errors: dict[str, float]  # of the solution that is returned
    trained_errors: dict[str, float]
    is_backed: bool  # if not, the errors may be larger
    is_good: bool  # whether they are small, and the reference meets all the equations
    uncertainty: np.ndarray  # of the unknowns
    values: dict[str, np.ndarray]  # of the solution that is returned, at the system's points
    zeros: list[str]  # the names that are rightly zero, whose errors are absolute
    is_noisy: bool  # whether most of the error comes from the noise of measurements
    spoils_fit: bool  # whether meeting the equations exactly would fit the data far worse
    last: Round

    @property
    def worst(self) -> float:
        """The largest error, or infinity if that cannot be backed."""
        return float(np.fmax.reduce([*self.errors.values()])) if self.is_backed else np.inf


@np.errstate(all="ignore")
def judge(system: System, correct: bool, budget: Budget) -> Verdict:
    correct &= system.is_continuous  # between the rows of a table, nothing would check it
    run = _iterate(system, correct, budget)
    trained, reference, last = run.trained, run.reference, run.last
    best, kept, spoils_fit = run.best_backed(), trained, False
    is_backed = bool(best) and last.is_settled
    if correct and best and is_backed:
        gain = run.largest(best, noise=False) / run.largest(trained, noise=False)
        before, after = system.misfits(trained.correction), system.misfits(best.correction)
        # Conditions that clash would be met by hiding a jump in the smallest patches. And the user
        # may mean an equation to hold only roughly, as one that smooths the data does.
        spoils_residual = after[0] > max(before[0], MET)
        spoils_fit = after[1] > max(WORSE_FIT * before[1], GOOD_FIT)
        kept = best if gain < WORTH_KEEPING and not (spoils_residual or spoils_fit) else trained

    # An iterate may have strayed further from the reference than the trained solution is.
    is_backed &= bool(best and run.largest(kept) >= MUCH_LESS * run.largest(best))
    errors, shift = run.errors(kept), reference.correction.unknowns - kept.correction.unknowns
    if last.is_endless or reference is trained:
        errors, reference = dict.fromkeys(errors, np.nan), trained
        shift = last.iterate.correction.unknowns
    has_error_bars = best or (last.is_endless and last.iterate.reduction < RESOLVED)
    is_small = is_backed and all(error < GOOD for error in errors.values())
    # Conditions that clash leave a residual that no correction lowers.
    is_met = lambda: (
        system.misfits(reference.correction)[0]
        < max(MET, LOWERED * system.misfits(trained.correction)[0])
    )
    is_mostly_noise = run.largest(kept, noise=False) < 0.7 * run.largest(kept)
    return Verdict(
        kept=None if kept is trained else kept.correction,
        reference=None if reference is trained else reference.correction,
        errors=errors,
        trained_errors=run.errors(trained),
        is_backed=is_backed,
        is_good=is_small and is_met(),
        uncertainty=np.hypot(last.standard_errors, shift if has_error_bars else np.nan),
        values=kept.values,
        zeros=run.zeros,
        is_noisy=any(last.noise.values()) and bool(is_mostly_noise),
        spoils_fit=spoils_fit,
        last=last,
    )


def _iterate(system: System, correct: bool, budget: Budget) -> Convergence:
    """Take steps until there is nothing more to learn from them."""
    taken, run = [Iterate(system.none, system.values(system.none), 1.0, 1.0)], None
    for last in rounds(system, budget):
        if run and last.free and not system.is_continuous:
            break  # the patches have become finer than the table
        taken = [*taken, last.iterate] if last.iterate.length else taken
        run, reduction = Convergence(taken, last), last.iterate.reduction
        if last.is_endless and (not system.posed.unknowns.size or reduction < RESOLVED):
            break  # the fields have no estimate, and any unknowns have their error bars
        if last.is_settled and (best := run.best_backed()):
            can_gain = reduction <= STALLED and best is not last.iterate
            if not (correct and can_gain and run.largest(best) >= ROUNDING):
                break
    if run is None:
        raise NoEstimate("even the coarsest patches would take too long; allow more max_seconds")
    return run
