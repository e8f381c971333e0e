"""Learning rates as functions of the step, which counts from zero."""

from dataclasses import KW_ONLY, dataclass
from math import cos, pi

from minipinn.arguments import Settings, require_positive, require_whole


@dataclass(frozen=True)
class ExponentialDecay:
    """A straight rise over `warmup` steps, then rate · factor^((step − warmup) / every).

    >>> schedule = ExponentialDecay(1.0, factor=0.5, every=100, warmup=10)
    >>> schedule(5), schedule(10), schedule(210)
    (0.5, 1.0, 0.25)
    """

    rate: float
    factor: float = 0.9
    every: int = 2000
    warmup: int = 0

    def __post_init__(self) -> None:
        require_positive("rate", self.rate)
        require_positive("factor", self.factor)
        require_whole("every", self.every)
        require_whole("warmup", self.warmup, least=0)

    def __call__(self, step: int) -> float:
        if step < self.warmup:
            return self.rate * step / self.warmup
        return self.rate * self.factor ** ((step - self.warmup) / self.every)


@dataclass(frozen=True, repr=False)
class CosineDecay(Settings):
    """Half a cosine wave from `rate` down to `final` over `steps` steps, and then `final`.

    A straight rise from zero over `warmup` steps comes first, and is not counted in `steps`.

    >>> schedule = CosineDecay(1.0, steps=100)
    >>> schedule(0), schedule(50), schedule(1000)
    (1.0, 0.5, 0.0)
    >>> schedule = CosineDecay(1.0, steps=100, warmup=10)
    >>> schedule(5), schedule(10), schedule(60)
    (0.5, 1.0, 0.5)
    """

    rate: float
    steps: int
    final: float = 0.0
    _: KW_ONLY
    warmup: int = 0

    def __post_init__(self) -> None:
        require_positive("rate", self.rate)
        require_whole("steps", self.steps)
        require_positive("final", self.final, or_zero=True)
        require_whole("warmup", self.warmup, least=0)

    def __call__(self, step: int) -> float:
        if step < self.warmup:
            return self.rate * step / self.warmup
        remaining = (1 + cos(pi * min((step - self.warmup) / self.steps, 1))) / 2
        return self.final + (self.rate - self.final) * remaining
