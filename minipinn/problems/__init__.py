"""Worked problems, each with its known answer. Copy one to start your own.

>>> example = get("oscillator")
>>> example.problem.check(**example.exact)["ode"] < 1e-12
True

To train and score one, write `example.solve().error(example.exact)`.
"""

from collections.abc import Callable

from minipinn.problems.benchmarks import advection, allen_cahn, hjb, kdv
from minipinn.problems.evolution import burgers, heat, schrodinger, wave
from minipinn.problems.example import Example
from minipinn.problems.inverse import burgers_viscosity, conductivity, lotka_volterra
from minipinn.problems.multiscale import fast_ode, high_frequency, high_range, two_scale_poisson
from minipinn.problems.ordinary import beam, integro_differential, oscillator
from minipinn.problems.pattern import gray_scott
from minipinn.problems.steady import kovasznay, poisson_plate
from minipinn.spelling import suggest

__all__ = ["NAMES", "Example", "get"]

_BUILDERS: dict[str, Callable[[], Example]] = {
    "burgers": burgers,
    "oscillator": oscillator,
    "poisson-plate": poisson_plate,
    "heat": heat,
    "wave": wave,
    "beam": beam,
    "kovasznay": kovasznay,
    "schrodinger": schrodinger,
    "integro-differential": integro_differential,
    "lotka-volterra": lotka_volterra,
    "burgers-viscosity": burgers_viscosity,
    "conductivity": conductivity,
    "advection": advection,
    "allen-cahn": allen_cahn,
    "kdv": kdv,
    "gray-scott": gray_scott,
    "hjb": hjb,
    "fast-ode": fast_ode,
    "two-scale-poisson": two_scale_poisson,
    "high-frequency": high_frequency,
    "high-range": high_range,
}

# A problem's description is the first line of its docstring.
NAMES: dict[str, str] = {
    name: (build.__doc__ or "").partition("\n")[0].removesuffix(".")
    for name, build in _BUILDERS.items()
}


def get(name: str) -> Example:
    """The problem of this name, newly built. `NAMES` lists them."""
    if name not in _BUILDERS:
        raise ValueError(f"no problem is called {name!r}. {suggest(name, NAMES)}")
    return _BUILDERS[name]()
