"""A random-feature model of the fields (Rahimi and Recht, 2007), which is quick to solve for.

    field = c₀ + √(2/60) Σₖ cₖ cos(ωₖ · z + bₖ),      59 terms, ωₖ ~ N(0, 3²)

Here z is what the field's network sees. With c ~ N(0, 1) this is a typical smooth function of
size one, so the length of ∂r/∂c says how large the terms of a residual r are, for such a field.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from minipinn.backend import Array
from minipinn.engine import jacobian, jit
from minipinn.engine.compiler.passes import as_written
from minipinn.engine.derivative import derivative_mode
from minipinn.pinn.model import Model
from minipinn.posing import Scope, opened
from minipinn.regions import Region
from minipinn.regions.columns import Columns

FEATURES = 60
FREQUENCY = 3.0
POINTS = 128


class RandomFeatures:
    """The residuals as functions of c: FEATURES numbers for each field, and then the unknowns.

    Given a θ as well, c is instead a change to the solution that θ holds.
    """

    def __init__(self, model: Model, points: int = POINTS) -> None:
        self.model = model
        problem, rng = model.problem, np.random.default_rng(0)
        self.terms = {n: t for n, t in problem._terms.items() if t.is_squared}
        self.points = {
            name: term.region.sample(min(term.region.size or points, 2 * points), rng)
            for name, term in self.terms.items()
        }
        regions = dict.fromkeys(
            [problem.domain, *(f.region for f in problem._solved.fields.values())]
        )
        self.samples = {region: region.sample(2 * points, rng) for region in regions}
        self.cosines = {}
        for name, width in model.widths.items():
            # In many dimensions, each frequency shrinks so that their length does not grow.
            deviation = FREQUENCY * min(1.0, np.sqrt(3 / width))
            frequencies = rng.normal(0, deviation, (width, FEATURES))
            phases = rng.uniform(0, 2 * np.pi, FEATURES)
            amplitudes = np.full(FEATURES, np.sqrt(2 / FEATURES))
            frequencies[:, 0], phases[0], amplitudes[0] = 0, 0, 1  # the constant term
            self.cosines[name] = frequencies, phases, amplitudes

        lengths = dict.fromkeys(model.fields, FEATURES)
        lengths |= {name: guess.size for name, guess in problem.unknowns.items()}
        self.blocks, self.size = dict[str, slice](), 0
        for name, length in lengths.items():
            self.blocks[name], self.size = slice(self.size, self.size + length), self.size + length
        self.names: list[str] = []  # the condition behind each residual
        self.is_local = True  # until a trace meets `at`
        self._compiled = jit(self._linearize), jit(self._values)

    @as_written()  # the rewrites gain nothing on so few points
    def linearize(
        self, c: Array, theta: Array | None = None, points: Any = None, window: Any = (0.0, 1.0)
    ) -> tuple[list[Array], list[Array]]:
        """Each residual, shape (N,), and its Jacobian, shape (N, size).

        A `window` of (centre, half-width) spends the features on just that part of z.
        """
        return self._compiled[0](c, theta, points or self.points, tuple(window))

    @as_written()
    def fields(self, c: Array, theta: Array | None = None, names: Any = None) -> dict[str, Any]:
        """The values of each field, or of these names, on the points of `inside`."""
        return self._compiled[1](
            c, theta, list(self.samples.values()), tuple(names or self.cosines)
        )

    def inside(self, name: str) -> Columns:
        """Points of the region on which a field lives. For any other name, of the domain."""
        return self.samples[self._region(name)]

    def _region(self, name: str) -> Region:
        solved = self.model.problem._solved
        return solved.fields[name].region if name in solved.fields else solved.domain

    def sizes(self, c: np.ndarray) -> np.ndarray:
        """The size of each field, and of each unknown."""
        unknowns = [np.abs(c[self.blocks[name]]).max() for name in self.model.problem.unknowns]
        return np.array([*map(spread, self.fields(c).values()), *unknowns])

    def basis(self, name: str, z: np.ndarray) -> np.ndarray:
        """The matrix that turns c into a field's values at z."""
        matrix = np.zeros((len(z), self.size))
        matrix[:, self.blocks[name]] = self._features(name, z)
        return matrix

    def fitted_to(self, table: dict[str, np.ndarray]) -> np.ndarray:
        """The c whose fields, of one coordinate, come closest to these columns."""
        ((coordinate, (centre, half)),) = self.model.problem.domain.scales.items()
        z = (table[coordinate][:, None] - centre) / half
        c = np.zeros(self.size)
        for name in self.cosines:
            mean = table[name].mean()
            c += np.linalg.lstsq(self.basis(name, z), table[name] - mean, rcond=1e-6)[0]
            c[self.blocks[name].start] += mean
        return c

    def _features(self, name: str, z: Array) -> Array:
        frequencies, phases, amplitudes = self.cosines[name]
        return amplitudes * np.cos(z @ frequencies + phases)

    def constants(self, levels: Mapping[str, Any]) -> np.ndarray:
        """The c of constant fields, and of unknowns, with these values. The others are zero."""
        c = np.zeros(self.size)
        for name, level in levels.items():
            c[self.blocks[name]][: np.size(level)] = level
        return c

    def sensitivities(self, jacobians: list[np.ndarray]) -> np.ndarray:
        """Sᵢⱼ: the root mean square, over points, of the length of ∂rᵢ/∂(block j of c)."""
        squares = np.zeros((len(jacobians), self.size))
        for row, matrix in zip(squares, jacobians, strict=True):
            finite = matrix[np.isfinite(matrix).all(axis=1)]
            row += np.sum(finite**2, axis=0) / max(len(finite), 1)
        starts = [block.start for block in self.blocks.values()]
        return np.nan_to_num(np.sqrt(np.add.reduceat(squares, starts, axis=1)), posinf=0.0)

    def by_condition(self, values: Any) -> dict[str, list[float]]:
        """One number for each residual, sorted under the conditions' names."""
        pairs = list(zip(self.names, values, strict=True))
        return {name: [float(v) for n, v in pairs if n == name] for name in self.terms}

    def _linearize(self, c: Array, theta: Array, points: dict[str, Any], window: Any) -> Any:
        def residuals(c: Array) -> list[Array]:
            found = {}
            for name, term in self.terms.items():
                own = points[name]
                with derivative_mode("forward"), self._opened(c, theta, own, window) as scope:
                    found[name] = term.residuals(name, scope)
                self.is_local &= not scope.moved
            self.names = [name for name, parts in found.items() for _ in parts]
            return [part for parts in found.values() for part in parts]

        return residuals(c), jacobian(residuals)(c)

    def _values(self, c: Array, theta: Array, samples: list[Columns], names: Any) -> Any:
        values: Columns = {}
        for region, points in zip(self.samples, samples, strict=True):
            with self._opened(c, theta, points, (0.0, 1.0)) as scope:
                values |= {name: scope[name] for name in names if self._region(name) == region}
        return {name: values[name] for name in names}

    def _opened(self, c: Array, theta: Array, columns: dict[str, Array], window: Any) -> Any:
        problem = self.model.problem
        formulas = dict(problem._solved.formulas)
        if theta is not None:
            formulas = dict(self.model.formulas(self.model.params(theta)))

        def value(name: str, base: Callable[[Scope], Array] | None, scope: Scope) -> Array:
            own = c[self.blocks[name]]
            if name in self.cosines:
                z = (self.model.inputs(name, scope) - window[0]) / window[1]
                own = self._features(name, z) @ own
            else:
                own = own.reshape(problem.unknowns[name].shape)
            return own if base is None else base(scope) + own

        formulas |= {name: partial(value, name, formulas.get(name)) for name in self.blocks}
        return opened(problem.domain, columns, formulas)


def spread(values: np.ndarray) -> float:
    """The standard deviation; for a constant, a small part of its level; failing that, one."""
    level, deviation = abs(values.mean()), values.std()
    size = deviation if deviation > 1e-11 * level else 1e-3 * level
    return float(size) if 0 < size < np.inf else 1.0


def rms(residuals: list[np.ndarray]) -> np.ndarray:
    """The root mean square of each residual, over the points at which it is finite."""
    return np.array([np.sqrt(np.mean(np.where(np.isfinite(r), r, 0.0) ** 2)) for r in residuals])


def coupled_sizes(S: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each column of S, the least size at which its term would match the others in a residual.

    It is zero for a column that shares no residual.
    """
    terms = (S * sizes) ** 2
    others = [np.sqrt(np.delete(terms, j, axis=1).sum(axis=1)) for j in range(len(sizes))]
    return np.array([matching_size(m, column) for m, column in zip(others, S.T, strict=True)])


def matching_size(others: np.ndarray, column: np.ndarray) -> float:
    """The least s for which s · columnᵢ equals othersᵢ in some residual i; or zero, if none."""
    return min((m / s for m, s in zip(others, column, strict=True) if m * s > 0), default=0.0)
