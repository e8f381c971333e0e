"""The last thing that `solve` does: estimate the error, and perhaps apply the correction."""

from dataclasses import replace
from functools import partial
from math import hypot
from time import monotonic, thread_time
from typing import Any

import numpy as np

from minipinn.engine.tree import ravel_pytree, tree_map, unravel_pytree
from minipinn.errors import explain
from minipinn.estimate.grid import Correction
from minipinn.estimate.iteration import Budget
from minipinn.estimate.posed import Equation, Kinked, NoEstimate, Posed
from minipinn.estimate.result import ErrorEstimate, worded
from minipinn.estimate.system import System
from minipinn.estimate.verdict import judge
from minipinn.optim.base import Status
from minipinn.pinn.assess.report import assess
from minipinn.pinn.evaluator import Evaluator
from minipinn.pinn.loss import Loss, Points
from minipinn.pinn.model import Model
from minipinn.pinn.options import Options
from minipinn.pinn.solution.exported import ExportedGraph
from minipinn.pinn.solution.solution import Solution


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
        system = System(_posed(model, theta, len(solution.history["step"])))
        verdict = judge(system, options.correct, budget)
    except Exception as fault:  # a formula may fail at new points, which must not cost the training
        why = str(fault) if isinstance(fault, NoEstimate) else f"of an error ({explain(fault)})"
        warns = isinstance(fault, Kinked)
        absent = ErrorEstimate.absent(model.fields, solution.unknowns, why, warns)
        return replace(solution, _estimate=absent)

    if kept := verdict.kept:
        # The patches give the new residuals sooner than a loss could be compiled for them.
        losses = [_losses(system, kept, loss, each) for each in points]
        features, is_alike = (
            evaluator.features(model.scales),
            max(verdict.trained_errors.values()) < 0.1,
        )
        report = assess(features, loss.names, theta, losses, losses, set(), may_be_trivial=is_alike)
        moved, graph = theta + _shift(model, kept), ExportedGraph.of(_corrected(model, kept))
        unknowns = tree_map(
            lambda c: c if c.ndim else float(c), model.unknowns(model.params(moved))
        )
        solution = replace(solution, unknowns=unknowns, _graph=graph, _theta=moved, _report=report)
    errors, graph = verdict.errors, solution._graph
    if reference := verdict.reference:
        known = [name for name, error in errors.items() if not np.isnan(error)]
        shift = theta + _shift(model, reference) - solution._theta
        graph = graph.with_errors(_corrected(model, reference), shift, known)
    if model.dtype != float:  # the patches compute in float64, and know nothing of its rounding
        for name in errors.keys() & graph.values.keys() - {*verdict.zeros}:
            precise = system.names[name][1] | {name: verdict.values[name]}
            errors[name] = hypot(errors[name], solution.error(precise)[name])
    estimate = worded(verdict, model.problem.unknowns, solution._asked, system.has_tables)
    if verdict.is_good:
        equations = [name for name, term in model.problem._terms.items() if term.is_exact]
        solution = replace(solution, _report=solution._report.excused(equations))
    return replace(solution, _estimate=estimate, _graph=graph)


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


def _posed(model: Model, theta: np.ndarray, step: int) -> Posed:
    problem, names = model.problem, model.problem._names
    params = tree_map(lambda leaf: leaf.astype(float), model.params(theta))
    precise = replace(model, dtype=np.dtype(float))

    def trace(expression: Any, columns: Any, unknowns: Any, additions: Any) -> list[Any]:
        given = params | {"unknowns": _scaled(model, unknowns)}
        with replace(precise, additions=additions).scope(given, columns) as scope:
            return expression(scope)

    uses = lambda asked: names.reached(asked) & {*model.fields}
    equations = {
        name: Equation(
            term.region, partial(term.residuals, name), uses(term.asks()),
            term.weight_at(step) > 0, term.is_measured, term.noise,
        )
        for name, term in problem._terms.items()
    }  # fmt: skip
    # Under a hard constraint, the conditions speak of a definition and not of its field.
    asked = [name for term in problem._terms.values() for name in term.asks()]
    stand_ins = [name for name in asked if uses([name]) - {*asked} and names.is_everywhere(name)]
    wanted = {name: uses([name]) for name in [*model.fields, *stand_ins]}
    sizes = {name: float(model.scales.sizes.get(name, 1.0)) for name in model.fields}
    unknowns = ravel_pytree([np.zeros(0), precise.unknowns(params)])
    return Posed(problem.domain, equations, problem.fields, sizes, unknowns, wanted, trace)
