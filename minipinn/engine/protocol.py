"""How ordinary NumPy code reaches nodes.

NumPy offers each ufunc to its operands' `__array_ufunc__`, and most other functions to their
`__array_function__`. Both look the name up in `FUNCTIONS`, which the `numpy_*.py` files fill.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

FUNCTIONS: dict[str, Callable[..., Any]] = {}
EXITS: dict[str, Callable[..., Any]] = {}  # the ways out of the graph, which `values.py` guards
METHODS = {"sum", "mean", "var", "std", "max", "min", "prod", "any", "all", "cumsum", "clip"}
METHODS |= {"ravel", "squeeze", "swapaxes", "dot", "take", "astype", "copy", "diagonal", "trace"}


class ActsLikeAnArray(NDArrayOperatorsMixin):
    """The mixin turns `a + b` into `np.add(a, b)`, and likewise every other operator."""

    shape: tuple[int, ...]

    def __array_ufunc__(self, ufunc: Any, method: Any, /, *args: Any, **options: Any) -> Any:
        if "out" in options:
            raise TypeError(
                f"np.{ufunc.__name__} cannot write a traced value into an array; "
                "write `a = a + b` in place of `a += b`, and leave out `out=`"
            )
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        if name in FUNCTIONS and not options:
            return FUNCTIONS[name](*args)
        name += "".join(f" with {option}=" for option in options)
        return EXITS["unsupported"](name, getattr(ufunc, method), args, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        name = f"{function.__module__}.{function.__name__}".removeprefix("numpy.")
        if name in FUNCTIONS:
            return FUNCTIONS[name](*args, **options)
        return EXITS["unsupported"](name, function, args, options)

    def __getattr__(self, name: str) -> Any:
        if name in METHODS:
            return partial(FUNCTIONS[name], self)
        raise AttributeError(f"traced arrays do not support `.{name}`")

    @property
    def T(self) -> Any:
        return self.transpose()

    def transpose(self, *axes: Any) -> Any:
        return FUNCTIONS["transpose"](self, axes[0] if len(axes) == 1 else axes or None)

    def reshape(self, *shape: Any) -> Any:
        return FUNCTIONS["reshape"](self, shape[0] if len(shape) == 1 else shape)

    def flatten(self) -> Any:
        return self.reshape(-1)

    def __getitem__(self, key: Any) -> Any:
        return FUNCTIONS["getitem"](self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        raise TypeError(
            "a traced array cannot be changed; build a new one with np.where or np.stack"
        )

    def __call__(self, *args: Any) -> Any:
        raise TypeError("a traced array is no function; write u for u(x), and at(u, x=1) for u(1)")

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a traced scalar has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))

    def _never_in_place(self, other: Any) -> Any:
        return NotImplemented  # Python then runs `a += b` as `a = a + b`

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ipow__ = _never_in_place
    __imatmul__ = __imod__ = __ifloordiv__ = __iand__ = __ior__ = _never_in_place

    def __copy__(self, *memo: Any) -> Any:
        return self  # a node never changes, and a twin would be cut off from its variable

    __deepcopy__ = __copy__

    def __bool__(self) -> bool:
        return bool(EXITS["peek"](self, "`if`, `while`, `and` or `or`"))

    def __float__(self) -> float:
        return float(EXITS["release"](self, "float() or a function of `math`"))

    def __int__(self) -> int:
        return int(EXITS["peek"](self, "int()"))

    def __index__(self) -> int:
        return EXITS["peek"](self, "a count or a length").__index__()

    def item(self) -> Any:
        return EXITS["release"](self, ".item()").item()

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.array(EXITS["release"](self, "np.array or np.asarray"), dtype)

    def __format__(self, spec: str) -> str:
        return EXITS["show"](self, spec)

    def __repr__(self) -> str:
        return format(self)
