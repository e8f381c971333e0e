"""The Gray–Scott equations, and a recipe that marches through them one window at a time.

No small network can hold the whole pattern. Given even one window, it draws the pattern and then
holds it still, as moving it would cost more in detail than it gains. So each window's network
learns only the change, and adds it to all that went before:

    u(x, y, t) = u(x, y, start) + SIZE · s · a(x, y, s),      s = (t − start) / (end − start)
"""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

import minipinn as mp
from minipinn import d
from minipinn.engine.compiler.passes import as_written
from minipinn.optim.base import Status
from minipinn.problems import spectral
from minipinn.problems.example import Example

TORUS = mp.Box(x=(-1, 1), y=(-1, 1), t=(0, 2)).periodic("x", "y")
SIZE = 0.2  # of the change in a window
OVERLAP = 0.05  # it trains this much past its end, so that it hands over well inside its points
TABLE_ROWS = 120_000


class Window(NamedTuple):
    end: float
    width: int  # of its network
    points: int

    @property
    def cost(self) -> float:
        """Roughly in proportion to its time."""
        return self.points * self.width**2


# The start is violent, and what it leaves behind grows a hundredfold. Later the pattern is slow,
# but intricate.
WINDOWS = [
    *(Window(end, 11, 2500) for end in (0.005, 0.02, 0.05, 0.12, 0.25, 0.4)),
    *(Window(end, 16, 4000) for end in (0.55, 0.68, 0.8, 0.9, 1, 1.1, 1.25, 1.4, 1.6, 1.8, 2)),
]
OPTIMIZERS = [mp.Adam(200, learning_rate=3e-3), mp.SSBroyden(300), mp.LevenbergMarquardt(220)]


def reactions(u: Any, v: Any) -> tuple[Any, Any]:
    """The rates of change of u and v, apart from diffusion."""
    conversion = 1000 * u * v**2
    return 40 * (1 - u) - conversion, conversion - 100 * v


def laplacian(f: Any, x: Any, y: Any) -> Any:
    return d(f, x, 2) + d(f, y, 2)


def equations(u: Any, v: Any, x: Any, y: Any, t: Any, pace: float = 1.0) -> tuple[Any, Any]:
    """The two residuals. `pace` multiplies every rate."""
    of_u, of_v = reactions(u, v)
    return (
        d(u, t) - pace * (0.2 * laplacian(u, x, y) + of_u),
        d(v, t) - pace * (0.1 * laplacian(v, x, y) + of_v),
    )


def gray_scott() -> Example:
    """The Gray–Scott equations: a spot of one chemical splits into a pattern.

    u_t = 0.2 Δu + 40(1 − u) − 1000uv²,  v_t = 0.1 Δv − 100v + 1000uv²
    for t in [0, 2], with period 2 in x and y, from a Gaussian dip in u and spot of v.
    """

    def initial(u: Any, v: Any, x: Any, y: Any) -> tuple[Any, Any]:
        first_u, first_v = spectral.gray_scott_start(x, y)
        return u - first_u, v - first_v

    conditions = {
        "pde": mp.Condition(TORUS, equations),
        "initial": mp.Condition(TORUS.face(t=0), initial),
    }
    return InWindows(mp.Problem(TORUS, ["u", "v"], conditions), spectral.gray_scott(), {})


class InWindows(Example):
    def solve(self, **options: Any) -> mp.Solution:
        """The last window's solution, whose u and v span all the windows.

        `max_seconds` is shared among them, and `checkpoint="run.npz"` gives each a file.
        """
        settings = {window.end: window for window in WINDOWS}

        def pose(start: float, end: float, earlier: mp.Solution | None) -> Any:
            own: dict[str, Any] = {
                "net": mp.MLP(settings[end].width, 8, "sin"),
                "optimizer": OPTIMIZERS,
            }
            own |= {"points": {"pde": settings[end].points}, "scale": False, "auto": False}
            own = {key: value for key, value in own.items() if key not in options}
            return window_problem(start, end, earlier), own | {"start": None}

        costs = [window.cost for window in WINDOWS]
        solutions = mp.solve_windows(pose, [0.0, *settings], costs=costs, **options)
        return next((each for each in solutions if each.status is Status.NOT_FINITE), solutions[-1])


def window_problem(start: float, end: float, earlier: mp.Solution | None) -> mp.Problem:
    """One window. Before `start`, its u and v are those of the earlier windows."""

    def before(x: Any, y: Any, t: Any) -> tuple[Any, Any]:
        if earlier is None:
            return _periodic_start(x, y)
        values = earlier.predict(x=x, y=y, t=t)
        return values["u"], values["v"]

    def with_laplacians(x: Any, y: Any) -> list[Any]:
        fields = before(x, y, start)
        return [*fields, *(laplacian(f, x, y) for f in fields)]

    def pde(du: Any, dv: Any, x: Any, y: Any, t: Any, u0: Any, v0: Any, Δu0: Any, Δv0: Any) -> Any:
        of_u, of_v = reactions(u0 + du, v0 + dv)
        return (
            (d(du, t) - 0.2 * (Δu0 + laplacian(du, x, y)) - of_u) / 100,
            (d(dv, t) - 0.1 * (Δv0 + laplacian(dv, x, y)) - of_v) / 100,
        )

    # The earlier networks no longer change, so they are run once, into a table.
    reach = end + OVERLAP * (end - start)
    table = mp.Box(x=(-1, 1), y=(-1, 1), t=(start, reach)).sample(TABLE_ROWS, seed=round(1e3 * end))
    compiled, parts = mp.jit(with_laplacians), np.split(np.arange(TABLE_ROWS), 100)
    with as_written():  # a checkpoint knows the table by its every bit
        columns = np.hstack([compiled(table["x"][rows], table["y"][rows]) for rows in parts])
    table |= zip(["u0", "v0", "Δu0", "Δv0"], columns, strict=True)
    return mp.Problem(
        TORUS,
        fields={"a": ["x", "y", "centred"], "b": ["x", "y", "centred"]},
        definitions={
            "u": lambda du, x, y, t: before(x, y, np.minimum(t, start))[0] + du,
            "v": lambda dv, x, y, t: before(x, y, np.minimum(t, start))[1] + dv,
            "du": lambda a, s: SIZE * s * a,
            "dv": lambda b, s: SIZE * s * b,
            "s": lambda t: np.clip((t - start) / (end - start), 0, 1 + OVERLAP),
            "centred": lambda s: 2 * s - 1,
        },
        conditions={"pde": mp.Condition(mp.Points(**table), pde)},
    )


def _periodic_start(x: Any, y: Any) -> tuple[Any, Any]:
    """The Gaussians are still 1e-4 at the edge. Adding their neighbours' tails removes the kink."""
    copies = [spectral.gray_scott_start(x + i, y + j) for i, j in product((-2, 0, 2), repeat=2)]
    return 1 - sum(1 - u for u, _ in copies), sum(v for _, v in copies)
