"""A file from which a run goes on exactly as it would have. It also loads as a solution.

To tell whether a file belongs to this run, the settings are compared as text. The conditions are
code, so they are compared by what they do: the file holds their residuals at a few points.
"""

from contextlib import suppress
from dataclasses import fields, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from minipinn.engine.tree import tree_leaves, tree_map
from minipinn.optim.base import State
from minipinn.pinn import archive
from minipinn.pinn.model import Scales
from minipinn.pinn.solution import Solution
from minipinn.pinn.training import Run, Trainer
from minipinn.regions import Region

PROBED_POINTS = 256
PROBED_STEPS = (0, 1, 10, 100, 1000, 10_000, 100_000)  # where functions of the step are compared


class Checkpoint:
    def __init__(self, path: archive.PathLike, trainer: Trainer, options: dict[str, Any]) -> None:
        self.path, self.trainer, self.loss = path, trainer, trainer.loss
        self.settings = _settings(trainer) | {key: repr(value) for key, value in options.items()}
        self._probe: dict[str, Any] | None = None

    def write(self, solution: Solution, run: Run, history: np.ndarray) -> None:
        if self._probe is None:
            model, groups = self.loss.model, self.loss.groups
            # Biases of zero would make the field odd, and hide some differences.
            theta = model.initial_vector(0) + np.random.default_rng(0).normal(0, 0.1, model.size)
            points = [group.region.sample(PROBED_POINTS) for group in groups]
            self._probe = {"theta": theta.astype(model.dtype), "points": points}
            self._probe["residuals"] = self._residuals(self._probe)
        state = run.state and run.state._replace(compiled=None)._asdict()
        training = {
            "settings": self.settings,
            "probe": self._probe,
            "finished": self._steps_before(run.stage),
            "run": vars(run) | {"state": state},
            "history": history,
        }
        archive.write(self.path, {"solution": solution._to_data(), "training": training})

    def resume(self) -> tuple[Run, np.ndarray] | None:
        """The saved run and its history, with the model's scales restored; None if no file."""
        archive.clear_drafts(self.path)
        if not Path(self.path).exists():
            return None
        with archive.reading(self.path) as content:
            if "training" not in content:
                raise archive.Refused("it is a saved solution, not a checkpoint; pass it as start=")
            self.loss.model.scales = Scales(**content["solution"]["scales"])
            training = content["training"]
            if differing := self._other_settings(training) or self._other_conditions(training):
                raise archive.Refused(
                    f"a checkpoint of another run; what differs: {', '.join(differing)}; delete "
                    "it or choose another file, to start afresh"
                )
            run = Run(**training["run"])
            history = training["history"]
        put = self.loss.backend.put
        state: Any = tree_map(lambda x: put(x) if hasattr(x, "dtype") else x, run.state)
        best = run.best and (put(run.best[0]), *run.best[1:])
        run = replace(run, theta=put(run.theta), state=state and State(**state), best=best)
        return run, history

    def _other_settings(self, training: dict[str, Any]) -> list[str]:
        """The last optimiser may be given more steps, or be followed by others."""
        saved = {"keep": "'best'"} | training["settings"]  # a file may be older than the option
        stage = training["run"]["stage"]
        later = [f"optimizer {n + 1}" for n in range(stage + 1, len(saved) + len(self.settings))]
        keys = [key for key in saved | self.settings if key not in later]
        differing = [key for key in keys if saved.get(key) != self.settings.get(key)]
        if training["finished"] != self._steps_before(stage):
            differing.append("the steps of an optimizer that has finished")
        return differing

    def _other_conditions(self, training: dict[str, Any]) -> list[str]:
        probe, differing = training["probe"], []
        tolerance = 1e4 * np.finfo(self.loss.model.dtype).eps  # another machine rounds otherwise
        rows = zip(
            self.loss.groups,
            probe["points"],
            probe["residuals"],
            self._residuals(probe),
            strict=True,
        )
        for group, points, before, now in rows:
            if not _could_draw(group.region, points):
                differing += [f"region of {name!r}" for name in group.terms]
            same = np.isclose(before, now, tolerance, tolerance, equal_nan=True).all(axis=1)
            differing += [
                f"condition {n!r}" for n, ok in zip(group.names, same, strict=True) if not ok
            ]
        return list(dict.fromkeys(differing))

    def _residuals(self, probe: dict[str, Any]) -> list[np.ndarray]:
        theta = self.loss.backend.put(probe["theta"])
        pairs = zip(self.loss.groups, probe["points"], strict=True)
        return [self.loss.residuals(group, theta, points) for group, points in pairs]

    def _steps_before(self, stage: int) -> list[int]:
        return [int(optimizer.steps) for optimizer in self.trainer.optimizers[:stage]]


def _settings(trainer: Trainer) -> dict[str, str]:
    model = trainer.loss.model
    problem = model.problem
    settings = {
        "fields": repr(problem.fields),
        "domain": _described(problem.domain),
        "unknowns": repr({name: guess.tolist() for name, guess in problem.unknowns.items()}),
        "net": f"{model.describe_networks()}, {model.size} parameters",
        "the list of conditions": repr([group.names for group in trainer.loss.groups]),
    }
    for name, term in problem._terms.items():
        settings[f"region or data of {name!r}"] = _described(term.region)
        if held_out := getattr(term, "held_out", None):
            settings[f"held-out rows of {name!r}"] = _described(held_out)
        settings[f"weight of {name!r}"] = _probed(term.weight)
    for number, optimizer in enumerate(trainer.optimizers, 1):
        names = [setting.name for setting in fields(optimizer) if setting.name != "steps"]
        values = ", ".join(_probed(getattr(optimizer, name)) for name in names)
        settings[f"optimizer {number}"] = f"{type(optimizer).__name__}({values})"
    return settings


def _could_draw(region: Region, points: dict[str, np.ndarray]) -> bool:
    """Whether the region holds these points and reaches no further, since `where` is code."""
    new = region.sample(PROBED_POINTS)
    spans = [(np.ptp(new[name]), np.ptp(points[name])) for name in region.bounds]
    return bool(region.contains(points).all()) and all(now <= 1.1 * before for now, before in spans)


def _described(region: Region) -> str:
    if region.size is None or region.size > 10**7:
        return repr(region)
    return sha256(
        b"".join(c.tobytes() for c in tree_leaves(region.sample(region.size)))
    ).hexdigest()


def _probed(setting: Any) -> str:
    if not callable(setting):
        return repr(float(setting))
    values = []
    for step in PROBED_STEPS:
        with suppress(LookupError, ArithmeticError, ValueError):  # it may end with its run
            values.append(f"{setting(step):.12g}")
    return repr(values)
