"""Stand-ins for the fields that are linear in a few coefficients, and quick to solve for.

    field = c₀ + √(2/60) Σₖ cₖ cos(ωₖ · z + bₖ),      59 terms, ωₖ ~ N(0, 3²)

Here z is what the field's network sees. With c ~ N(0, 1) this is a typical smooth function of
size one, so the length of ∂r/∂c says how large the terms of a residual r are, for such a field.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from minipinn.backend import Array
from minipinn.engine import jacobian, jit
from minipinn.engine.derivative import derivative_mode
from minipinn.pinn.conditions import Penalty
from minipinn.pinn.model import Model
from minipinn.pinn.scope import Scope, opened

TERMS = 60
FREQUENCY = 3.0
POINTS = 128


class Sketch:
    """The residuals as functions of c: TERMS numbers for each field, and then the unknowns.

    Given a θ as well, c is instead a change to the solution that θ holds.
    """

    def __init__(self, model: Model, points: int = POINTS) -> None:
        self.model = model
        problem, rng = model.problem, np.random.default_rng(0)
        self.terms = {n: t for n, t in problem._terms.items() if not isinstance(t, Penalty)}
        self.points = {
            name: term.region.sample(min(term.region.size or points, 2 * points), rng)
            for name, term in self.terms.items()
        }
        self.inside = problem.domain.sample(2 * points, rng)
        self.waves = {}
        for name, width in model.widths.items():
            # In many dimensions, each frequency shrinks so that their length does not grow.
            spread = FREQUENCY * min(1.0, np.sqrt(3 / width))
            self.waves[name] = (
                rng.normal(0, spread, (width, TERMS)),
                rng.uniform(0, 2 * np.pi, TERMS),
            )

        lengths = dict.fromkeys(problem.fields, TERMS)
        lengths |= {name: guess.size for name, guess in problem.unknowns.items()}
        ends = np.cumsum(list(lengths.values()))
        self.blocks = {
            n: slice(end - lengths[n], end) for n, end in zip(lengths, ends, strict=True)
        }
        self.size = int(ends[-1])
        self.names: list[str] = []  # the condition behind each residual
        self._compiled = jit(self._linearise), jit(self._fields)

    def linearise(self, c: np.ndarray, theta: Array = None) -> tuple[list[Array], list[Array]]:
        """Each residual, shape (N,), and its Jacobian, shape (N, size)."""
        return self._compiled[0](c, theta, self.points)

    def fields(self, c: np.ndarray, theta: Array = None) -> dict[str, np.ndarray]:
        """Each field's values on points of the domain."""
        return self._compiled[1](c, theta, self.inside)

    def zero_is_a_solution(self, theta: np.ndarray) -> bool:
        """Whether fields of zero meet every condition, with the unknowns that θ holds."""
        c = np.zeros(self.size)
        for name, value in self.model.unknowns(self.model.params(theta)).items():
            c[self.blocks[name]] = value
        return not any(residual.any() for residual in self.linearise(c)[0])

    def sensitivities(self, jacobians: list[np.ndarray]) -> np.ndarray:
        """Sᵢⱼ: the root mean square, over points, of the length of ∂rᵢ/∂(block j of c)."""
        squares = [np.mean(matrix**2, axis=0) for matrix in jacobians]
        blocks = self.blocks.values()
        return np.sqrt([[row[block].sum() for block in blocks] for row in squares]).reshape(
            len(jacobians), len(blocks)
        )

    def by_condition(self, values: Any) -> dict[str, list[float]]:
        """One number for each residual, sorted under the conditions' names."""
        pairs = list(zip(self.names, values, strict=True))
        return {name: [float(v) for n, v in pairs if n == name] for name in self.terms}

    def _linearise(self, c: Array, theta: Array, points: dict[str, Any]) -> Any:
        def residuals(c: Array) -> list[Array]:
            found = {}
            for name, term in self.terms.items():
                with derivative_mode("forward"), self._opened(c, theta, points[name]) as scope:
                    found[name] = term.results(name, scope)
            self.names = [name for name, parts in found.items() for _ in parts]
            return [part for parts in found.values() for part in parts]

        return residuals(c), jacobian(residuals)(c)

    def _fields(self, c: Array, theta: Array, points: dict[str, Any]) -> dict[str, Array]:
        with self._opened(c, theta, points) as scope:
            return {name: scope[name] for name in self.model.problem.fields}

    def _opened(self, c: Array, theta: Array, columns: dict[str, Array]) -> Any:
        problem = self.model.problem
        recipes = problem._recipes()
        if theta is not None:
            recipes = self.model.recipes(self.model.params(theta))
        for name, block in self.blocks.items():
            recipes[name] = partial(self._value, name, c[block], recipes.get(name))
        return opened(problem.domain.coordinates, columns, recipes)

    def _value(
        self, name: str, c: Array, base: Callable[[Scope], Array] | None, scope: Scope
    ) -> Any:
        if name in self.waves:
            frequencies, phases = self.waves[name]
            waves = np.cos(self.model.inputs(name, scope) @ frequencies[:, 1:] + phases[1:])
            value = c[0] + waves @ c[1:] * np.sqrt(2 / TERMS)
        else:
            value = c.reshape(self.model.problem.unknowns[name].shape)
        return value if base is None else base(scope) + value
