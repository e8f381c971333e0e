"""The error estimate beside the true error, and how often the error bars cover the truth.

    python -m benchmarks.error_estimate errors
    python -m benchmarks.error_estimate coverage

Each makes only what its record lacks, so delete the record to start afresh.
"""

import json
import os
import sys
import warnings
from pathlib import Path
from time import process_time

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy starts its threads

import numpy as np

import minipinn as mp
from benchmarks import estimate_problems
from minipinn import d
from minipinn.papers.hardware import describe_hardware
from minipinn.problems.inverse import lotka_volterra

RECORDS = {
    name: Path(__file__).parent / "records" / f"estimate-{name}.json"
    for name in ("errors", "coverage")
}
STOPS = {"early": 230, "midway": 400, "late": 1000}  # steps; the first 200 are Adam's
DRAWS = 200


def assessed(problem, trained, correct):
    """What `solve` makes of these parameters, with no further step."""
    options = {"optimizer": mp.Adam(0), "correct": correct, "progress": False}
    return mp.solve(problem, start=trained, **options)


def errors(name):
    """For each stop, with and without the correction: the field whose true error is largest."""
    example, stops, cases = estimate_problems.get(name), [], []

    def keep(progress):
        if progress.step in STOPS.values():
            stops.append(progress.solution)
        return progress.step >= STOPS["late"]

    last = mp.solve(example.problem, callback=keep, estimate=False, progress=False)
    for stop, trained in zip(STOPS, [*stops, last, last, last], strict=False):
        for correct in (False, True):
            began = process_time()
            solution = assessed(example.problem, trained, correct)
            seconds, true = process_time() - began, solution.error(example.exact)
            field = max(true.keys() & solution.estimated_error.keys(), key=true.get)
            estimate = solution.estimated_error[field]
            cases.append({
                "stop": stop, "correct": correct, "true": float(f"{true[field]:.3g}"),
                "estimate": None if np.isnan(estimate) else float(f"{estimate:.3g}"),
                "at least": "at least" in repr(solution), "warned": bool(solution.warnings),
                "CPU seconds": round(seconds, 1),
            })  # fmt: skip
    return cases


def oscillator(rng):
    """Damping and stiffness from 40 readings, with the initial values unknown too."""
    time, t = mp.Box(t=(0, 3)), np.linspace(0, 3, 40)
    readings = {"t": t, "u": np.exp(-0.3 * t) * np.cos(5 * t) + rng.normal(0, 0.03, len(t))}
    ode = mp.Condition(time, lambda u, t, c, k: d(u, t, 2) + c * d(u, t) + k * u)
    conditions = {"ode": ode, "readings": mp.Observations(readings)}
    return mp.Problem(time, ["u"], conditions, unknowns={"c": 1, "k": 20}), {"c": 0.6, "k": 25.09}


def predators(rng):
    example = lotka_volterra(seed=int(rng.integers(2**32)))
    return example.problem, {name: example.exact[name] for name in example.problem.unknowns}


def diffusivity(rng):
    """From three sensors on a cooling rod, whose noise is stated."""
    rod = mp.Box(x=(0, 1), t=(0, 1))
    x, t = (each.ravel() for each in np.meshgrid([0.2, 0.5, 0.7], np.linspace(0.1, 1, 10)))
    u = np.sin(np.pi * x) * np.exp(-0.1 * np.pi**2 * t) + rng.normal(0, 0.02, len(x))
    conditions = {
        "heat": mp.Condition(rod, lambda u, x, t, D: d(u, t) - D * d(u, x, 2)),
        "initial": mp.Condition(rod.face(t=0), lambda u, x: u - np.sin(np.pi * x)),
        "boundary": mp.Condition(rod.boundary("x"), lambda u: u),
        "sensors": mp.Observations({"x": x, "t": t, "u": u}, sigma=0.02),
    }
    return mp.Problem(rod, ["u"], conditions, unknowns={"D": 0.3}), {"D": 0.1}


def coverage(name):
    """The network is trained on a draw of its own. The correction then fits each of the others."""
    pose, rng = INVERSE[name], np.random.default_rng(0)
    stop = lambda progress: progress.step >= STOPS["late"]
    trained = mp.solve(pose(rng)[0], callback=stop, estimate=False, progress=False)
    hits = []
    for _ in range(DRAWS):
        problem, true = pose(rng)
        found = assessed(problem, trained, correct=True)
        hits.append([abs(found.unknowns[n] - true[n]) <= 2 * found.uncertainty[n] for n in true])
    return dict(zip(true, np.mean(hits, axis=0).tolist(), strict=True))


INVERSE = {"oscillator": oscillator, "predators and prey": predators, "diffusivity": diffusivity}
TRIALS = {"errors": (errors, estimate_problems.NAMES), "coverage": (coverage, INVERSE)}


def recorded(trial):
    return json.loads(RECORDS[trial].read_text(encoding="utf-8"))["results"]


def main(trial):
    warnings.simplefilter("ignore", mp.SolutionWarning)
    measure, names = TRIALS[trial]
    results = recorded(trial) if RECORDS[trial].exists() else {}
    for name in [name for name in names if name not in results]:
        results[name] = measure(name)
        print(name, results[name], flush=True)
        rows = ",\n".join(f"{json.dumps(key)}: {json.dumps(each)}" for key, each in results.items())
        machine = json.dumps(describe_hardware() | {"cores": 1})
        text = f'{{"machine": {machine}, "results": {{\n{rows}\n}}}}\n'
        RECORDS[trial].write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
