"""How ordinary NumPy code reaches nodes.

NumPy offers each ufunc to its operands' `__array_ufunc__`, and most other functions to their
`__array_function__`. Both look the name up in `FUNCTIONS`, which the files beside this one fill.
"""

import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

FUNCTIONS: dict[str, Callable[..., Any]] = {}
EXITS: dict[str, Callable[..., Any]] = {}  # the ways out of the graph, which `values.py` guards
RULES: dict[str, Callable[..., Any]] = {}  # from `semantics.py` and `from_scipy.py`
METHODS = {"sum", "mean", "var", "std", "max", "min", "prod", "any", "all", "cumsum", "clip"}
METHODS |= {"ravel", "squeeze", "swapaxes", "dot", "take", "astype", "copy", "diagonal", "trace"}


def _in_place(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda self, other: RULES["in_place"](self, operation(self, other))


class ActsLikeAnArray(NDArrayOperatorsMixin):
    """The mixin turns `a + b` into `np.add(a, b)`, and likewise every other operator."""

    shape: tuple[int, ...]
    dtype: np.dtype

    def _trace(self, name: str, original: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
        result = FUNCTIONS[name](*args, **options)
        return result if self.dtype.kind == "f" else RULES["dtype"](result, original, args, options)

    def __array_ufunc__(self, ufunc: Any, method: Any, /, *args: Any, **options: Any) -> Any:
        if "out" in options:
            raise TypeError(
                f"np.{ufunc.__name__} cannot write a traced value into an array; "
                "write `a = a + b` in place of `a += b`, and leave out `out=`"
            )
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        if name in FUNCTIONS and not options:
            return self._trace(name, ufunc, *args)
        is_plain = method == "__call__" and not options
        if is_plain and (result := RULES["special"](ufunc, args)) is not None:
            return result
        name += "".join(f" with {option}=" for option in options)
        return EXITS["unsupported"](name, getattr(ufunc, method), args, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        name = f"{function.__module__}.{function.__name__}".removeprefix("numpy.")
        if name in FUNCTIONS:
            return self._trace(name, function, *args, **options)
        return EXITS["unsupported"](name, function, args, options)

    def __getattr__(self, name: str) -> Any:
        if name in METHODS:
            return partial(self._trace, name, getattr(np.ndarray, name), self)
        raise AttributeError(f"traced arrays do not support `.{name}`")

    @property
    def T(self) -> Any:
        return self.transpose()

    @property
    def mT(self) -> Any:
        return self.swapaxes(-1, -2)

    def transpose(self, *axes: Any) -> Any:
        return FUNCTIONS["transpose"](self, axes[0] if len(axes) == 1 else axes or None)

    def reshape(self, *shape: Any) -> Any:
        return FUNCTIONS["reshape"](self, shape[0] if len(shape) == 1 else shape)

    def flatten(self) -> Any:
        return self.reshape(-1).copy()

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

    __iadd__, __isub__ = _in_place(operator.add), _in_place(operator.sub)
    __imul__, __itruediv__ = _in_place(operator.mul), _in_place(operator.truediv)
    __ipow__, __imatmul__ = _in_place(operator.pow), _in_place(operator.matmul)
    __imod__, __ifloordiv__ = _in_place(operator.mod), _in_place(operator.floordiv)
    __iand__, __ior__ = _in_place(operator.and_), _in_place(operator.or_)

    def __copy__(self, *memo: Any) -> Any:
        return self.copy()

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
        array = np.array(EXITS["release"](self, "np.array or np.asarray"), dtype)
        # NumPy would hand over the array itself, so a change to this copy would be lost.
        array.flags.writeable = bool(copy) or array.dtype != self.dtype
        return array

    def __format__(self, spec: str) -> str:
        return EXITS["show"](self, spec)

    def __repr__(self) -> str:
        return format(self)
