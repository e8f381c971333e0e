"""What all optimisers share: explicit state, and a step that compiles on first use."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeAlias

from minipinn.arguments import require_whole
from minipinn.backend import Array, backend_of, memory_errors_explained
from minipinn.engine import value_and_grad
from minipinn.engine.graph import real
from minipinn.engine.tree import Tree, tree_leaves, tree_map

# (params, *batch) -> ((loss, extra), gradient), as from `value_and_grad(..., has_aux=True)`
Objective: TypeAlias = Callable[..., tuple[tuple[Array, Tree], Tree]]
# (params, state, *batch) -> (params, state)
Advance: TypeAlias = Callable[..., tuple[Tree, "State"]]

NOT_FINITE = "stopped: the loss or its gradient is not finite"


class State(NamedTuple):
    """Everything that an optimiser carries from one step to the next."""

    memory: dict[str, Any]
    step: int = 0
    loss: Array = None  # at the parameters that the last step started from
    extra: Tree = None  # whatever else the objective returned there
    stop_reason: str | None = None  # set when a step could make no progress
    layout: Any = None  # whose state this is, and the shapes of the parameters, as text
    compiled: Any = None


@dataclass(frozen=True)
class Optimizer:
    """`steps` says how long `solve` runs this optimiser; a hand-written loop decides for itself."""

    steps: int = 1000

    # Whether a step compares losses, so that its points and weights must hold still.
    _searches: ClassVar[bool] = False
    # How long `solve` goes before it draws new points, and judges the result on fresh ones.
    _steps_on_a_batch: ClassVar[int] = 250

    def __post_init__(self) -> None:
        require_whole("steps", self.steps, least=0)

    @memory_errors_explained()
    def init(self, params: Tree) -> State:
        """The state before the first step."""
        if not tree_leaves(params):
            raise ValueError("there are no parameters to optimise")
        params = _together(tree_map(as_floats, params))
        layout = type(self).__name__, tree_map(lambda leaf: str(leaf.shape), params)
        return State(self._start(params), layout=layout, compiled=_Compiled())

    @memory_errors_explained()
    def step(
        self, loss: Callable[..., Array], params: Tree, state: State, *batch: Any
    ) -> tuple[Tree, State]:
        """One step downhill on `loss(params, *batch)`. Returns new parameters and a new state.

        The loss is compiled at its first step after `init`, which freezes the values that it
        closes over. Pass in `batch` whatever changes from step to step.
        """
        (owner, shapes), compiled = state.layout, state.compiled
        if owner != type(self).__name__:
            raise ValueError(f"this state is {owner}'s; get one from {type(self).__name__}'s init")
        params = _together(tree_map(_checked, shapes, params), batch)
        key = self, loss, [leaf.dtype for leaf in tree_leaves(params)]
        if compiled.key != key:
            compiled.key, compiled.advance = key, self._loop_stepper(loss, params)
        return compiled.advance(params, state, *batch)

    def _start(self, params: Tree) -> dict[str, Any]:
        """The first contents of the state's memory."""
        raise NotImplementedError

    def _stepper(self, objective: Objective) -> Advance:
        """The step for `solve`, whose parameters are one vector and which announces new batches."""
        raise NotImplementedError

    def _loop_stepper(self, loss: Callable[..., Array], like: Tree) -> Advance:
        """The step for a hand-written loop, whose parameters are a tree shaped like `like`, and
        which may pass another batch at any time."""
        return self._stepper(objective_of(loss))

    def _new_batch(self, state: State) -> State:
        """The state, less whatever held only for the previous batch."""
        return state._replace(stop_reason=None)


def objective_of(loss: Callable[..., Array]) -> Objective:
    return value_and_grad(lambda *args: (loss(*args), None), has_aux=True)


class _Compiled:
    """The step for the latest loss. It lives in the state, so that a new loop traces anew."""

    key: Any = None
    advance: Any = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Compiled, ()  # a copied or pickled state compiles again


def as_floats(leaf: Any) -> Array:
    """A parameter as an array of floats."""
    array = real(leaf)
    return array if array.dtype.kind == "f" else array.astype(float)


def _checked(shape: str, leaf: Any) -> Array:
    array = as_floats(leaf)
    if str(array.shape) != shape:
        raise ValueError(f"a parameter has shape {array.shape}, but init saw shape {shape}")
    return array


def _together(params: Tree, batch: Tree = None) -> Tree:
    """If some arrays are on the GPU, the rest of the parameters join them."""
    return tree_map(backend_of(*tree_leaves((params, batch))).put, params)


def zeros_like(leaf: Array) -> Array:
    return backend_of(leaf).xp.zeros(leaf.shape, leaf.dtype)
