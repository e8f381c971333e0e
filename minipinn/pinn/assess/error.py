"""The last thing that `solve` does: estimate the error, and perhaps apply the correction."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import hypot
from time import monotonic, thread_time
from typing import Any

import numpy as np

from minipinn.context import setting
from minipinn.engine.tree import ravel_pytree, tree_map, unravel_pytree
from minipinn.errors import explain
from minipinn.estimate.grid import Correction
from minipinn.estimate.iteration import Budget
from minipinn.estimate.posed import Equation, Kinked, NoEstimate, Posed
from minipinn.estimate.result import ErrorEstimate, worded
from minipinn.estimate.system import System
from minipinn.estimate.verdict import Verdict, judge
from minipinn.estimate.weights import rms
from minipinn.optim.base import Status
from minipinn.pinn.assess.report import assess
from minipinn.pinn.evaluator import Evaluator
from minipinn.pinn.loss import Loss, Points
from minipinn.pinn.model import Model
from minipinn.pinn.options import Options
from minipinn.pinn.random_features import RandomFeatures
from minipinn.pinn.solution.exported import ExportedGraph
from minipinn.pinn.solution.solution import Solution
from minipinn.posing.operators import more_nodes

WORTH_STARTING_AGAIN = 1e-5  # a relative error


def with_estimate(
    solution: Solution, options: Options, evaluator: Evaluator, points: list[Points]
) -> Solution:
    """`points` are the training and the validation points, for the report after a correction."""
    loss, theta, budget = evaluator.loss(solution._scales), solution._theta, _budget(options)
    model = loss.model
    try:
        if reason := options.why_no_estimate or (budget.left() <= 0 and "no time was left"):
            raise NoEstimate(reason)
        if solution.status is Status.INTERRUPTED:
            raise NoEstimate("the run was interrupted")
        model, system, verdict = _judged(model, solution, options.correct, budget)
    except Exception as fault:  # a formula may fail at new points, which must not cost the training
        why = str(fault) if isinstance(fault, NoEstimate) else f"of an error ({explain(fault)})"
        warns = isinstance(fault, Kinked)
        absent = ErrorEstimate.absent(model.problem.fields, solution.unknowns, why, warns)
        return replace(solution, _estimate=absent)

    if kept := verdict.kept:
        # The patches give the new residuals sooner than a loss could be compiled for them.
        losses = [_losses(system, kept, loss, each) for each in points]
        moved, corrected = theta + _shift(model, kept), _corrected(model, kept)
        trained, values = system.values(system.none), verdict.values
        is_near = all(np.std(values[n] - trained[n]) <= 0.1 * np.std(values[n]) for n in values)
        # The sizes of the terms come from the network, which is quicker, if it is nearly right.
        features = evaluator.features(model.scales) if is_near else RandomFeatures(corrected)
        report = assess(features, loss.names, theta if is_near else moved, losses, losses, set())
        graph, unknowns = ExportedGraph.of(corrected), model.learnt(moved)
        solution = replace(solution, unknowns=unknowns, _graph=graph, _theta=moved, _report=report)
    errors, graph = verdict.errors, solution._graph
    if reference := verdict.reference:
        known = [name for name, error in errors.items() if not np.isnan(error)]
        known += [n for n, field in model.problem._stated.fields.items() if field.owner in known]
        shift = theta + _shift(model, reference) - solution._theta
        graph = graph.with_errors(_corrected(model, reference), shift, known)
    if model.dtype != float:  # the patches compute in float64, and know nothing of its rounding
        for name in errors.keys() & graph.values.keys() - {*verdict.zeros}:
            places, shape = system.names[name][1], graph.values[name].shape[1:]
            precise = places | {name: verdict.values[name].reshape(*shape, -1).T}
            errors[name] = hypot(errors[name], solution.error(precise)[name])
    estimate = worded(verdict, model.problem.unknowns, solution._asked, system.has_tables)
    if verdict.is_good:
        equations = [name for name, term in model.problem._terms.items() if term.is_exact]
        solution = replace(solution, _report=solution._report.excused(equations))
    return replace(solution, _estimate=estimate, _graph=graph)


def _judged(
    model: Model, solution: Solution, correct: bool, budget: Budget
) -> tuple[Model, System, Verdict]:
    """With the model to which the verdict's corrections are to be added.

    The patches must follow each wiggle of a poorly trained network, to cancel it. So if that fails
    on a linear problem, they start again from a constant.
    """
    scalars = [name for name, node in solution._graph.values.items() if node.ndim == 1]
    theta, steps = solution._theta, len(solution.history["step"])
    system = System(posed_for_patches(model, theta, steps, scalars))
    may_start_again = correct and system.is_linear
    spared = budget.left() / 3 if may_start_again and solution._report.unmet else 0.0
    verdict = judge(system, correct, budget._replace(left=lambda: budget.left() - spared))
    if may_start_again and verdict.worst > WORTH_STARTING_AGAIN and not verdict.last.free:
        flat = model.rescaled(model.scales._replace(sizes=dict.fromkeys(model.fields, 0.0)))
        posed = posed_for_patches(flat, theta, steps, scalars)._replace(sizes=system.posed.sizes)
        with suppress(NoEstimate):
            other = judge(anew := System(posed), correct, budget)
            if other.kept and other.worst < verdict.worst:
                trained, true = system.values(system.none), other.values
                errors = {n: rms(trained[n] - true[n]) / (rms(true[n]) or 1) for n in true}
                return flat, anew, other._replace(trained_errors=errors)
    return model, system, verdict


def _budget(options: Options) -> Budget:
    """A fifth of the run or five seconds, in CPU time, so that a busy machine changes nothing."""
    allowed, began = max(5, (monotonic() - options.started) / 5), thread_time()
    seconds = min(options.estimate_seconds, allowed)
    left = lambda: min(allowed - (thread_time() - began), options.end - monotonic())
    # Building the solution takes the last tenth.
    return Budget(seconds, lambda: left() - 0.1 * seconds, options.backend)


def _losses(system: System, correction: Correction, loss: Loss, points: Points) -> np.ndarray:
    """As `Loss.losses` would give them, with the correction."""
    by_term = {name: points[group.label] for group in loss.groups for name in group.terms}
    divisors = [m for group in loss.groups for m in group.divisors(loss.model.scales.residuals)]
    squares = [np.mean(r**2) for r in system.residuals(by_term, correction)]
    return squares / np.square(divisors)


def _corrected(model: Model, correction: Correction) -> Model:
    return replace(model, additions={f: partial(correction.traced, f) for f in model.fields})


def _shift(model: Model, correction: Correction) -> np.ndarray:
    """What the correction of the unknowns adds to θ, at whose end they stand."""
    networks = np.zeros(model.size - len(correction.unknowns))
    return ravel_pytree([networks, _scaled(model, correction.unknowns)]).astype(model.dtype)


def _scaled(model: Model, unknowns: Any) -> dict[str, Any]:
    """The unknowns as θ holds them, from a vector in the user's units."""
    named = unravel_pytree(unknowns, model.problem.unknowns)
    return {name: value / model.scales.sizes.get(name, 1.0) for name, value in named.items()}


def posed_for_patches(model: Model, theta: np.ndarray, step: int, scalars: list[str]) -> Posed:
    """`scalars` are the names that have one number at each point."""
    problem, solved = model.problem, model.problem._solved
    params = tree_map(lambda leaf: leaf.astype(float), model.params(theta))
    precise = replace(model, dtype=np.dtype(float))

    def trace(expression: Any, columns: Any, unknowns: Any, additions: Any) -> list[Any]:
        given = params | {"unknowns": _scaled(model, unknowns)}
        with (
            setting(more_nodes, 1.5),
            replace(precise, additions=additions).scope(given, columns) as scope,
        ):
            return expression(scope)

    equations = {
        name: Equation(
            term.whole_region, partial(term.residuals, name), solved.uses(term.asks()),
            term.weight_at(step) > 0, term.is_measured, term.noise,
        )
        for name, term in problem._terms.items()
    }  # fmt: skip
    # Under a hard constraint, the conditions speak of a definition and not of its field.
    asked = [name for term in problem._terms.values() for name in term.asks()]
    hidden = {name for name, field in solved.fields.items() if field.owner not in asked}
    stand_ins = [name for name in asked if solved.uses([name]) & hidden and name in scalars]
    wanted = {name: solved.uses([name]) for name in [*problem.fields, *stand_ins]}
    extents = {name: field.extents for name, field in model.fields.items()}
    inputs = {name: field.inputs for name, field in model.fields.items()}
    sizes = {name: float(model.scales.sizes.get(name, 1.0)) for name in model.fields}
    unknowns = ravel_pytree([np.zeros(0), precise.unknowns(params)])
    return Posed(
        problem.domain, equations, inputs, extents, sizes, unknowns, wanted, problem._regions, trace
    )
