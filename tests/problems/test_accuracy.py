"""What the defaults achieve in a minute or two. Run with `pytest -m accuracy`, on an idle core."""

import numpy as np
import pytest

import minipinn as mp
from minipinn import d, problems
from minipinn.problems.inverse import burgers_viscosity, conductivity, lotka_volterra
from minipinn.problems.references import cole_hopf
from tests.problems import oracles, textbook

pytestmark = pytest.mark.accuracy

SMOOTH = [
    "oscillator",
    "poisson-plate",
    "heat",
    "wave",
    "beam",
    "kovasznay",
    "schrodinger",
    "integro-differential",
]


@pytest.fixture
def require(request, capsys):
    """Print the figures, whether or not they pass, and require each to be under the bound."""

    def check(figures, bound, what="relative error"):
        listed = ", ".join(f"{name} {figure:.2e}" for name, figure in figures.items())
        with capsys.disabled():
            print(f"\n{request.node.name}: {what}: {listed} (bound {bound:g})")
        assert all(figure < bound for figure in figures.values()), figures

    return check


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize(
    "options",
    [{}, {"derivatives": "forward-over-reverse"}],
    ids=["default", "forward-over-reverse"],
)
def test_burgers(options, seed, require):
    nu = 0.01 / np.pi
    rod = mp.Box(x=(-1, 1), t=(0, 1))
    problem = mp.Problem(
        rod,
        fields=["u"],
        conditions={
            "pde": mp.Condition(rod, lambda u, x, t: d(u, t) + u * d(u, x) - nu * d(u, x, 2)),
            "initial": mp.Condition(rod.face(t=0), lambda u, x: u + np.sin(np.pi * x), weight=10),
            "boundary": mp.Condition(rod.boundary("x"), lambda u: u),
        },
    )
    solution = mp.solve(problem, seed=seed, max_seconds=120, progress=False, **options)
    if oracles.RAISSI_BURGERS.exists():
        source, exact = oracles.RAISSI_BURGERS.name, oracles.raissi_burgers()
    else:
        source, exact = "Cole–Hopf", cole_hopf(oracles.RAISSI_XS, oracles.RAISSI_TS, nu)
    require(solution.error(exact), 2e-4, f"relative error against {source}")


@pytest.mark.parametrize("name", SMOOTH)
def test_smooth_problem(name, require):
    problem, exact, _ = problems.get(name)
    require(mp.solve(problem, max_seconds=60, progress=False).error(exact), 1e-4)


@pytest.mark.parametrize("make", textbook.ALL)
def test_textbook_problem(make, require):
    problem, exact = make()
    require(mp.solve(problem, max_seconds=60, progress=False).error(exact), 1e-4)


@pytest.mark.parametrize(
    "build",
    [lambda: lotka_volterra(noise=0), burgers_viscosity, conductivity],
    ids=["lotka-volterra", "burgers-viscosity", "conductivity"],
)
def test_clean_data(build, require):
    problem, exact, _ = build()
    require(mp.solve(problem, max_seconds=60, progress=False).error(exact), 1e-3)


def test_noisy_data_gives_the_rates_of_a_classical_fit(require):
    example = problems.get("lotka-volterra")
    found = mp.solve(example.problem, max_seconds=60, progress=False).unknowns
    distances = {
        name: abs(found[name] - estimate) / error
        for name, (estimate, error) in oracles.classical_rates(example).items()
    }
    require(distances, 3, "standard errors from least squares")
