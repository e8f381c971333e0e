"""Carrying out a recipe: train, measure the network on the way, and score its last parameters."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import minipinn as mp
from minipinn.diagnostics import kernel_spectra, tangent_kernel
from minipinn.papers.coupled_net.posing import (
    FRAME,
    FRAMES_IN_A_WINDOW,
    Columns,
    Posed,
    gray_scott_reference,
    gray_scott_window,
    posed,
)
from minipinn.papers.coupled_net.recipe import Recipe
from minipinn.papers.runs import Result, Workplace, has_diverged, uninterrupted
from minipinn.regions.columns import joined
from minipinn.storage import archive

CURVE_POINTS = 100  # of a loss curve
WATCHED_POINTS = 4096  # of the test set, for the error during training
KERNEL_POINTS, CYCLES_KEPT = 256, 50


@dataclass(frozen=True)
class Training(Recipe):
    looks: int = 0  # how many times to stop and measure the network
    pixels: int = 0  # along each side of a picture of the solution

    def shortened(self, steps: int) -> "Training":
        return replace(self, steps=steps, looks=min(self.looks, 1), windows=self.windows and 1)

    def execute(self, place: Workplace) -> Result:
        with warnings.catch_warnings():  # here, a poor fit is a result and not a fault
            warnings.simplefilter("ignore", mp.SolutionWarning)
            if self.windows:
                return self._window_by_window(place, self.windows)
            task = posed(self.problem, self.frequency, self.grid, self.pde_weight)
            solution, looks = self._train(task, place)
        return looks | self._scores(solution, task.exact, _predicted(solution, task.exact))

    def _window_by_window(self, place: Workplace, windows: int) -> Result:
        references = gray_scott_reference(windows, self.frequency, self.grid)

        def pose(number: Any, _: Any, earlier: mp.Solution | None) -> Any:
            task = gray_scott_window(references[number], self.frequency, earlier)
            checkpoint = place.folder / f"window{number}-checkpoint.npz"
            return task.problem, self.options(task) | {"checkpoint": checkpoint, "start": None}

        solutions = mp.solve_windows(
            pose, range(windows + 1), device=place.device, progress=place.progress
        )
        last = uninterrupted(solutions[-1])
        predictions = list(map(_predicted, solutions, references))
        whole, predicted = joined(references), joined(predictions)
        whole["t"] += (
            FRAME * FRAMES_IN_A_WINDOW * np.arange(windows).repeat(len(references[0]["t"]))
        )
        return self._scores(last, whole, predicted) | {
            "diverged": any(map(has_diverged, solutions))
        }

    def _train(self, task: Posed, place: Workplace) -> tuple[mp.Solution, Result]:
        """The solution, and the measurements on the way. Both survive an interruption."""
        log = place.folder / "run-looks.npz"
        options: Any = self.options(task) | {"device": place.device, "progress": place.progress}
        due = {self.steps * (n + 1) // self.looks for n in range(self.looks)}

        def look(step: int, solution: mp.Solution) -> None:
            seen = self._look(task, options["net"], solution)
            archive.write(log, {"looks": _read_looks(log) | {step: {"look steps": step} | seen}})

        def watch(progress: Any) -> None:
            if progress.step in due:
                try:
                    look(progress.step, progress.solution)
                except (
                    KeyboardInterrupt
                ):  # the run will resume after this step, so finish measuring
                    look(progress.step, progress.solution)
                    raise

        if self.looks and not log.exists():
            look(
                0,
                uninterrupted(
                    mp.solve(task.problem, **options | {"max_seconds": 0, "progress": False})
                ),
            )
        checkpoint = place.folder / "run-checkpoint.npz"
        last = uninterrupted(
            mp.solve(task.problem, checkpoint=checkpoint, callback=watch, **options)
        )
        looks = list(_read_looks(log).values())
        return last, {key: np.array([each[key] for each in looks]) for key in [*looks, {}][0]}

    def _look(self, task: Posed, net: Any, solution: mp.Solution) -> Result:
        count = len(task.exact["u"])
        rows = np.random.default_rng(0).choice(count, min(count, WATCHED_POINTS), replace=False)
        seen: Result = {"errors": solution.error({k: c[rows] for k, c in task.exact.items()})["u"]}
        if self.gain and self.problem == "high-frequency":
            points = np.column_stack([task.exact[name][rows] for name in "tx"]).astype("f4")
            log_dets = np.sum(net.log_scales(solution.params["u"], points), axis=-1)
            seen["largest |log det|"] = np.abs(log_dets).max()  # over blocks and points
        if self.problem == "two-scale-poisson":
            params = solution.params["u"]
            x = (np.arange(KERNEL_POINTS, dtype="f4")[:, None] + 0.5) / KERNEL_POINTS
            power = kernel_spectra(tangent_kernel(net, params, x)).power
            seen["power"] = power[:, : 2 * CYCLES_KEPT + 1].astype("f2")
            if isinstance(net, mp.CoupledNet):
                for dtype in ("float32", "float64"):
                    cast = mp.tree_map(lambda leaf, to=dtype: leaf.astype(to), (params, x))
                    seen[f"sum in {dtype}"] = np.abs(np.sum(net.log_scales(*cast), axis=-1)).max()
        return seen

    def _scores(self, solution: mp.Solution, exact: Columns, predicted: Columns) -> Result:
        norm = np.linalg.norm
        errors = {n: float(norm(predicted[n] - exact[n]) / norm(exact[n])) for n in predicted}
        steps = solution.history["step"]
        stretches = np.array_split(steps, np.clip(len(steps), 1, CURVE_POINTS))
        result: Result = {
            "error": max(errors.values()),
            "error by field": errors,
            "error of a constant": float(exact["u"].std() / np.sqrt(np.mean(exact["u"] ** 2))),
            "diverged": has_diverged(solution),
            "steps": np.array([stretch[-1] + 1 for stretch in stretches]),
            "losses": {
                name: np.array([history[stretch].mean() for stretch in stretches], "f4")
                for name, history in solution.history["loss"].items()
            },
        }
        return result | (
            {"picture": _picture(exact, predicted, self.pixels)} if self.pixels else {}
        )


def _predicted(solution: mp.Solution, exact: Columns) -> Columns:
    values = solution.predict(**{name: c for name, c in exact.items() if name in ("x", "y", "t")})
    return {name: values[name] for name in ("u", "v") if name in exact}


def _read_looks(path: Path) -> dict[int, Result]:
    if not path.exists():
        return {}
    with archive.reading(path) as content:
        return content["looks"]


def _picture(exact: Columns, predicted: Columns, pixels: int) -> Result:
    """Each field and its error, over x and t; or over x and y at the last time. Kept small."""
    second = "y" if "y" in exact else "t"
    rows = exact["t"] == exact["t"][-1] if second == "y" else slice(None)
    lines = {name: np.unique(exact[name]) for name in ("x", second)}
    every = {name: -(-len(line) // pixels) for name, line in lines.items()}

    def table(values: np.ndarray) -> np.ndarray:
        whole = values[rows].reshape(len(lines[second]), -1)
        return whole[:: every[second], :: every["x"]].clip(-6e4, 6e4).astype("f2")

    return {
        "lines": {name: line[:: every[name]] for name, line in lines.items()},
        "predicted": {name: table(values) for name, values in predicted.items()},
        "error": {name: table(values - exact[name]) for name, values in predicted.items()},
    }
