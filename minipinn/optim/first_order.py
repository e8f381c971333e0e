"""Optimisers that use the gradient alone. Gradient and update compile into one program."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any

import numpy as np

from minipinn.arguments import require_positive
from minipinn.backend import Array
from minipinn.engine import jit
from minipinn.engine.tree import tree_map
from minipinn.optim.base import Optimizer, OptState, zeros_like
from minipinn.optim.objective import Objective


@dataclass(frozen=True)
class FirstOrder(Optimizer):
    """params ← params − rate · direction. The rate is a number, or a function of the step."""

    learning_rate: float | Callable[[int], float] = 1e-3

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.learning_rate):
            require_positive("learning_rate", self.learning_rate, or_zero=True)

    def _direction(self, gradient: Any, slots: Any, count: Array) -> tuple[Any, Any]:
        """The direction and the new slots, at the `count`-th step, counted from one."""
        raise NotImplementedError

    def update(
        self, loss: Objective, theta: Array, state: OptState, batch: Any
    ) -> tuple[Array, OptState]:
        rate = self.learning_rate
        rate = float(rate(state.step) if callable(rate) else rate)
        require_positive("learning_rate", rate, or_zero=True)
        if self._constants not in loss.programs:
            loss.programs[self._constants] = jit(partial(self._descend, loss))
        # The rate and the count are arguments, or the first step would freeze them.
        program = loss.programs[self._constants]
        theta, slots, metrics = program(theta, state.slots, rate, state.step + 1.0, batch)
        return theta, OptState(slots, state.step + 1, metrics, loop=state.loop)

    def _descend(
        self, loss: Objective, theta: Any, slots: Any, rate: Array, count: Array, batch: Any
    ) -> Any:
        metrics, gradient = loss.value_and_grad(theta, batch)
        direction, slots = self._direction(gradient, slots, count)
        return tree_map(lambda p, move: p - rate * move, theta, direction), slots, metrics

    @cached_property
    def _constants(self) -> tuple[Any, ...]:
        """The settings that the compiled step holds. Optimisers that share them share it."""
        names = [f.name for f in fields(self) if f.name not in ("steps", "learning_rate")]
        return type(self), *(float(getattr(self, name)) for name in names)


@dataclass(frozen=True)
class Adam(FirstOrder):
    """The gradient's first and second moments set the direction (Kingma and Ba, 2015).

        m ← β₁ m + (1 − β₁) g        v ← β₂ v + (1 − β₂) g²
        direction = m̂ / (√v̂ + ε),    m̂ = m / (1 − β₁ᵏ),    v̂ = v / (1 − β₂ᵏ)

    It is robust far from a minimum and with noisy batches, but slow in a narrow valley.

    >>> optimizer, x = Adam(learning_rate=0.1), np.zeros(2)
    >>> loss = lambda x: np.sum((x - 3) ** 2)
    >>> state = optimizer.init(x)
    >>> for _ in range(300):
    ...     x, state = optimizer.step(loss, x, state)
    >>> x.round(3)
    array([3., 3.])
    """

    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive("epsilon", self.epsilon)
        if not (0 <= self.beta1 < 1 and 0 <= self.beta2 < 1):
            raise ValueError(f"beta1 and beta2 must lie in [0, 1), not {self.beta1}, {self.beta2}")

    def _slots(self, params: Any) -> dict[str, Any]:
        return {"m": tree_map(zeros_like, params), "v": tree_map(zeros_like, params)}

    def _direction(self, gradient: Any, slots: Any, count: Array) -> tuple[Any, Any]:
        beta1, beta2 = self.beta1, self.beta2
        m = tree_map(lambda m, g: beta1 * m + (1 - beta1) * g, slots["m"], gradient)
        v = tree_map(lambda v, g: beta2 * v + (1 - beta2) * g**2, slots["v"], gradient)

        def direction(m: Array, v: Array) -> Array:
            return (
                m / (1 - beta1**count) / (np.sqrt(v / (1 - beta2**count)) + _floor(self.epsilon, v))
            )

        return tree_map(direction, m, v), {"m": m, "v": v}


@dataclass(frozen=True)
class AdaGrad(FirstOrder):
    """Each parameter's steps shrink as its gradients add up (Duchi, Hazan and Singer, 2011).

        a ← a + g²,  from a = `accumulator`        direction = g / (√a + ε)

    It needs no schedule, but it never forgets a large early gradient.

    >>> optimizer = AdaGrad(learning_rate=0.5, accumulator=0.0)
    >>> x, state = optimizer.step(lambda x: x**2, 3.0, optimizer.init(3.0))
    >>> print(round(x, 6), state.loss)
    2.5 9.0
    """

    learning_rate: float | Callable[[int], float] = 0.2
    accumulator: float = 0.1
    epsilon: float = 1e-7

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive("accumulator", self.accumulator, or_zero=True)
        require_positive("epsilon", self.epsilon)

    def _slots(self, params: Any) -> dict[str, Any]:
        return {"a": tree_map(lambda p: zeros_like(p) + float(self.accumulator), params)}

    def _direction(self, gradient: Any, slots: Any, count: Array) -> tuple[Any, Any]:
        a = tree_map(lambda a, g: a + g**2, slots["a"], gradient)
        return tree_map(lambda a, g: g / (np.sqrt(a) + _floor(self.epsilon, a)), a, gradient), {
            "a": a
        }


def _floor(epsilon: float, squares: Array) -> float:
    """ε, but no less than the gradients whose squares underflow, which would divide by zero."""
    return max(epsilon, float(np.finfo(squares.dtype).tiny) ** 0.5)
