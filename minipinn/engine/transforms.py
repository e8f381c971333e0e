"""Transforms: functions that take a function and return its derivative, or its batched form.

Each wraps the arguments in variables, calls the function once to build its graph, sweeps over
that graph, and finishes: with arrays, or with nodes if another transform is tracing this one.
"""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import wraps
from typing import Any

import numpy as np

from minipinn.backend import Shape
from minipinn.engine import primitives as p
from minipinn.engine import sweeps
from minipinn.engine.families import cast
from minipinn.engine.graph import Node, as_input, as_node, placeholder
from minipinn.engine.tree import Tree, like, tree_leaves, tree_map, tree_unflatten
from minipinn.engine.values import finish, variables

Function = Callable[..., Any]
Positions = int | Sequence[int]

# Under `jit`, the compiler may swap a function's graph for a cheaper one with the same values.
before_reverse = ContextVar[Function]("before_reverse", default=lambda outputs: outputs)


def _rewritten(outputs: Tree) -> Any:
    return before_reverse.get()(outputs)  # a closure that named the variable could not be pickled


def jvp(f: Function, x: Tree, v: Tree) -> tuple[Any, Any]:
    """(f(x), J v), by forward mode. `v` is shaped like `x`, and J v like f(x).

    >>> print(*jvp(lambda x: x**3, 2.0, 1.0))
    8.0 12.0
    """
    inputs, y = _trace(f, (x,), {}, 0)
    seeds = dict(zip(tree_leaves(inputs), _seeds(inputs, v, "v", "x"), strict=True))
    return finish((y, tree_unflatten(y, sweeps.forward(tree_leaves(y), seeds))))


def vjp(f: Function, x: Tree, w: Tree) -> tuple[Any, Any]:
    """(f(x), wᵀ J), by reverse mode. `w` is shaped like f(x), and wᵀ J like `x`.

    >>> vjp(np.cumsum, np.ones(3), np.ones(3))
    (array([1., 2., 3.]), array([3., 2., 1.]))
    """
    inputs, y = _trace(f, (x,), {}, 0)
    gradients = sweeps.reverse(tree_leaves(y), _seeds(y, w, "w", "f(x)"), tree_leaves(inputs))
    return finish((y, tree_unflatten(inputs, gradients)))


def value_and_grad(f: Function, argnums: Positions = 0, has_aux: bool = False) -> Function:
    """The function x -> (f(x), ∇f(x)), for a scalar f. The gradient is shaped like x.

    `argnums` says which argument, or tuple of arguments, to differentiate. With `has_aux`, f
    returns (value, aux), and the result is ((value, aux), gradient).

    >>> value_and_grad(lambda p: np.sum(p["w"] ** 2))({"w": np.array([1.0, 2.0])})
    (np.float64(5.0), {'w': array([2., 4.])})
    """

    @wraps(f)
    def differentiated(*args: Any, **options: Any) -> Any:
        inputs, result = _trace(f, args, options, argnums, convert=not has_aux)
        if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
            raise TypeError("with has_aux=True, the function must return a pair (value, aux)")
        y = tree_map(as_node, result[0]) if has_aux else result
        if not isinstance(y, Node) or y.ndim:
            found = f"shape {y.shape}" if isinstance(y, Node) else f"a {type(y).__name__}"
            raise TypeError(
                f"grad needs a function that returns one number, but it returned {found}; "
                "sum the result, or use jacobian, or has_aux=True"
            )
        y, aux = _rewritten((y, result[1] if has_aux else None))
        gradient = tree_unflatten(
            inputs, sweeps.reverse([y], [p.filled(y, 1)], tree_leaves(inputs))
        )
        return finish(((y, aux) if has_aux else y, gradient))

    return differentiated


def grad(f: Function, argnums: Positions = 0, has_aux: bool = False) -> Function:
    """The function x -> ∇f(x), for a scalar f. With `has_aux` it gives (gradient, aux).

    >>> print(grad(np.sin)(0.0), grad(grad(grad(np.sin)))(0.0))
    1.0 -1.0
    """
    both = value_and_grad(f, argnums, has_aux)

    @wraps(f)
    def gradient(*args: Any, **options: Any) -> Any:
        value, result = both(*args, **options)
        return (result, value[1]) if has_aux else result

    return gradient


def jacobian(f: Function, argnums: Positions = 0) -> Function:
    """The function x -> ∂f/∂x, of shape f(x).shape + x.shape, in the mode with fewer sweeps.

    For trees, the result is shaped like f(x), with a tree shaped like x at each leaf.

    >>> jacobian(lambda x: x * x[0])(np.array([2.0, 3.0]))
    array([[4., 0.],
           [3., 2.]])
    """

    @wraps(f)
    def matrix(*args: Any, **options: Any) -> Any:
        inputs, y = _trace(f, args, options, argnums)
        xs, ys = tree_leaves(inputs), tree_leaves(y)
        if sum(x.size for x in xs) <= sum(output.size for output in ys):
            columns = [_columns(ys, x) for x in xs]
            blocks = [[column[i] for column in columns] for i in range(len(ys))]
        else:
            blocks = [_rows(output, xs) for output in ys]
        return finish(tree_unflatten(y, [tree_unflatten(inputs, row) for row in blocks]))

    return matrix


def hessian(f: Function, argnums: Positions = 0) -> Function:
    """The function x -> ∂²f/∂x², by forward mode over reverse mode.

    >>> hessian(lambda x: x[0] ** 2 * x[1])(np.array([1.0, 3.0]))
    array([[6., 2.],
           [2., 0.]])
    """
    # A gradient has as many elements as x, so the outer Jacobian goes forward.
    return jacobian(jacobian(f, argnums), argnums)


def vmap(f: Function, in_axes: Any = 0) -> Function:
    """`f` applied to each slice of its arguments, all at once, with the results stacked first.

    `in_axes` is the axis to map over: one for all the arguments, or a tuple with one for each.
    None leaves an argument, or a branch of its tree, unmapped.

    >>> vmap(lambda a, x: a @ x, in_axes=(None, 0))(np.ones(2), np.eye(2) * 3)
    array([3., 3.])
    """

    @wraps(f)
    def mapped(*args: Any, **options: Any) -> Any:
        stacks: dict[Node, Node] = {}

        def one_case(leaf: Any, axis: int) -> Node:
            whole: Any = as_input(leaf)
            if not -whole.ndim <= axis < whole.ndim:
                raise ValueError(
                    f"vmap cannot map axis {axis} of an argument of shape {whole.shape}"
                )
            stack = np.moveaxis(whole, axis, 0)
            case = placeholder(stack.shape[1:], stack.dtype, stack.weak)
            stacks[case] = stack
            return case

        cases = _map_axes(one_case, args, in_axes)
        sizes = {len(stack) for stack in stacks.values()}
        if len(sizes) != 1:
            raise ValueError(f"vmap needs mapped axes of one length, but found {sorted(sizes)}")
        with variables(cases) as inputs:
            y = tree_map(as_node, f(*inputs, **options))
        return finish(tree_unflatten(y, sweeps.batch(tree_leaves(y), stacks, sizes.pop())))

    return mapped


def per_point_gradients(f: Function, params: Any, points: Any) -> list[Any]:
    """For each result of `f(params, points)`, its gradient at each point: a residual's Jacobian.

    Points are independent, so the batch sweep finds every row for about the price of one gradient.

    >>> per_point_gradients(lambda a, x: [a * x], 5.0, np.array([2.0, 3.0]))
    [array([2., 3.])]
    """

    def at_one_point(row: Any) -> list[Any]:
        point = tree_map(lambda value: value[None], row)  # a batch of one
        inputs, results = _trace(f, (params, point), {}, 0)
        sums = [result.sum() for result in results]
        gradients = [sweeps.reverse([y], [p.filled(y, 1)], tree_leaves(inputs)) for y in sums]
        return [tree_unflatten(inputs, gradient) for gradient in gradients]

    return vmap(at_one_point)(points)


def stop_gradient(x: Tree) -> Any:
    """`x` itself, but constant as far as every derivative is concerned.

    >>> print(grad(lambda x: x * stop_gradient(x))(3.0))
    3.0
    """
    return tree_map(
        lambda leaf: p.detach.node(as_node(leaf)) if isinstance(leaf, Node) else leaf, x
    )


def _trace(
    f: Function, args: tuple[Any, ...], options: Tree, argnums: Positions, convert: bool = True
) -> tuple[Any, Any]:
    """Call f on variables. Returns those for the chosen arguments, and the result."""
    chosen = [argnums] if isinstance(argnums, int) else list(argnums)
    if not all(-len(args) <= i < len(args) for i in chosen):
        raise TypeError(f"argnums={argnums}, but the function was given {len(args)} arguments")
    chosen = [i % len(args) for i in chosen]
    others = {i: arg for i, arg in enumerate(args) if i not in chosen}
    with (
        variables({i: args[i] for i in chosen}, differentiated=True) as inputs,
        variables((others, options)) as (others, options),
    ):
        result = f(*[(others | inputs)[i] for i in range(len(args))], **options)
    if result is None:
        raise TypeError("the function returned None; is a `return` missing?")
    inputs = inputs[chosen[0]] if isinstance(argnums, int) else tuple(inputs[i] for i in chosen)
    return inputs, tree_map(as_node, result) if convert else result


def _seeds(nodes: Tree, given: Tree, name: str, other: str) -> list[Node]:
    def check(node: Node, value: Any) -> Node:
        seed = as_input(value)
        if seed.shape != node.shape:
            raise ValueError(f"{name} has shape {seed.shape}, but {other} has shape {node.shape}")
        return cast(seed, node.dtype)

    return tree_leaves(tree_map(check, nodes, given))


def unit_vectors(shape: Shape, dtype: np.dtype) -> tuple[Node, dict[Node, Node]]:
    """A placeholder, and the stack that runs it through every unit vector of its shape."""
    unit = placeholder(shape, dtype)
    return unit, {unit: as_node(np.eye(unit.size, dtype=dtype).reshape(unit.size, *shape))}


def _columns(ys: list[Node], x: Node) -> list[Node]:
    unit, stacks = unit_vectors(x.shape, x.dtype)
    stacked: Any = sweeps.batch(sweeps.forward(ys, {x: unit}), stacks, x.size)
    return [np.moveaxis(s, 0, -1).reshape(s.shape[1:] + x.shape) for s in stacked]


def _rows(y: Node, xs: list[Node]) -> list[Node]:
    unit, stacks = unit_vectors(y.shape, y.dtype)
    stacked = sweeps.batch(sweeps.reverse([y], [unit], xs), stacks, y.size)
    return [s.reshape(y.shape + s.shape[1:]) for s in stacked]


def _map_axes(f: Callable[[Any, int], Node], tree: Tree, axes: Any) -> Any:
    """Apply f(leaf, axis), where `axes` may stop short of the leaves."""
    if axes is None:
        return tree
    if isinstance(axes, int | np.integer):
        return tree_map(lambda leaf: f(leaf, int(axes)), tree)
    if isinstance(axes, dict) and isinstance(tree, dict) and set(axes) == set(tree):
        return {key: _map_axes(f, tree[key], axes[key]) for key in tree}
    if isinstance(axes, list | tuple) and isinstance(tree, list | tuple) and len(axes) == len(tree):
        return like(tree, [_map_axes(f, *pair) for pair in zip(tree, axes, strict=True)])
    raise ValueError(f"in_axes={axes!r} does not match the arguments")
