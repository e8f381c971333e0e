"""`solve_windows`: time marching, in which a long interval is solved one window after another."""

from collections.abc import Callable, Sequence
from time import monotonic
from typing import Any

from minipinn.errors import warn
from minipinn.files import numbered
from minipinn.optim.base import Status
from minipinn.optim.marching import march
from minipinn.pinn.api import solve
from minipinn.pinn.solution.solution import Solution
from minipinn.posing import Problem

Pose = Callable[[float, float, Solution | None], Problem | tuple[Problem, dict[str, Any]]]


def solve_windows(
    pose: Pose, times: Sequence[float], *, costs: Sequence[float] | None = None, **options: Any
) -> list[Solution]:
    """A solution for each window between two of the `times` (Krishnapriyan and others, 2021).

    `pose(start, end, earlier)` returns a window's problem, whose initial condition comes from the
    `earlier` window's solution, or None for the first. It may add options for that window alone,
    as (problem, options). Each window starts from the last one's parameters. `max_seconds` is
    shared in proportion to `costs`, and `checkpoint="run.npz"` gives them run-0.npz and so on.

    >>> import minipinn as mp
    >>> def pose(start, end, earlier):
    ...     window, u0 = mp.Box(t=(start, end)), earlier.predict(t=start)["u"] if earlier else 1
    ...     ode = mp.Condition(window, lambda u, t: mp.d(u, t) + u)
    ...     initial = mp.Condition(window.face(t=start), lambda u: u - u0)
    ...     return mp.Problem(window, conditions={"ode": ode, "initial": initial})
    >>> *_, last = solve_windows(pose, [0, 1, 2], optimizer=mp.SSBroyden(100), progress=False)
    >>> print(last.predict(t=2)["u"].round(3))
    0.135
    """
    numbers, began = {start: n for n, start in enumerate(times[:-1])}, monotonic()
    costs = [1.0] * len(numbers) if costs is None else list(costs)
    if not numbers or len(costs) != len(times) - 1 or min(costs) <= 0:
        raise ValueError("solve_windows needs two or more times, and a positive cost for each")
    limit, path = options.pop("max_seconds", None), options.pop("checkpoint", None)
    files = [path and numbered(path, number) for number in range(len(times))]

    def solve_window(start: float, end: float, earlier: Solution | None) -> Solution:
        posed, number, seconds = pose(start, end, earlier), numbers[start], None
        problem, own = posed if isinstance(posed, tuple) else (posed, {})
        if path and files[number + 1].exists():  # the next window rests on this one as it is
            seconds = 0.0
        elif limit is not None:
            seconds = costs[number] / sum(costs[number:]) * max(0.0, limit - (monotonic() - began))
        shared: dict[str, Any] = {"max_seconds": seconds, "checkpoint": files[number]}
        shared |= {"estimate": False} | options  # it would miss the error of the earlier windows
        shared |= {"start": earlier} if earlier else {}
        solution = solve(problem, **shared | own)
        if limit is None and solution.status is Status.OUT_OF_TIME:
            warn(f"window {number} has steps left, but later ones rest on it; delete their files")
        return solution

    solutions = []
    for solution in march(solve_window, times):
        solutions.append(solution)
        if solution.status in (Status.INTERRUPTED, Status.STOPPED):
            break
    return solutions
