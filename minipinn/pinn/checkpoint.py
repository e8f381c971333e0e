"""A file from which a run goes on exactly as it would have. It also loads as a solution."""

from contextlib import suppress
from dataclasses import fields
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from minipinn.engine.graph import placeholder
from minipinn.engine.tree import leaves, tree_map
from minipinn.optim.base import State
from minipinn.pinn import archive
from minipinn.pinn.formulas import digest
from minipinn.pinn.model import Scales
from minipinn.pinn.scope import stand_ins
from minipinn.pinn.solution import Solution
from minipinn.pinn.training import Run, Trainer

PROBED_STEPS = (0, 1, 10, 100, 1000, 10_000, 100_000)  # where functions of the step are compared


class Checkpoint:
    """Make it before scaling is chosen, so that it identifies the problem as the user typed it."""

    def __init__(self, path: archive.PathLike, trainer: Trainer, options: dict[str, Any]) -> None:
        self.path, self.trainer = path, trainer
        self.identity = _identity(trainer) | {key: repr(value) for key, value in options.items()}

    def write(self, solution: Solution, run: Run, history: np.ndarray) -> None:
        state = run.state and run.state._replace(compiled=None)._asdict()
        training = {
            "identity": self.identity,
            "finished": self._steps_before(run.stage),
            "run": vars(run) | {"state": state},
            "history": history,
        }
        archive.write(self.path, {"solution": solution._to_data(), "training": training})

    def read(self) -> tuple[Run, Scales, np.ndarray] | None:
        """The saved run, its scaling and its history; None if there is no file yet."""
        if not Path(self.path).exists():
            return None
        with archive.reading(self.path) as content:
            if "training" not in content:
                raise archive.Refused("it is a saved solution, not a checkpoint; pass it as start=")
            training = content["training"]
            saved, run = training["identity"], training["run"]
            # The last optimiser may be given more steps, or be followed by others.
            stages = range(run["stage"] + 1, len(saved) + len(self.identity))
            later = [f"optimizer {stage + 1}" for stage in stages]
            differing = [
                key
                for key in saved | self.identity
                if saved.get(key) != self.identity.get(key) and key not in later
            ]
            if training["finished"] != self._steps_before(run["stage"]):
                differing.append("the steps of an optimizer that has finished")
            if differing:
                raise archive.Refused(
                    f"a checkpoint of another run; what differs: {', '.join(differing)}."
                    " Delete it or choose another file, to start afresh"
                )
            put = self.trainer.loss.backend.put
            upload = lambda tree: tree_map(lambda x: put(x) if hasattr(x, "dtype") else x, tree)
            run |= {
                "theta": put(run["theta"]),
                "state": run["state"] and State(**upload(run["state"])),
            }
            run["best"] = run["best"] and (put(run["best"][0]), *run["best"][1:])
            return Run(**run), Scales(**content["solution"]["scales"]), training["history"]

    def _steps_before(self, stage: int) -> list[int]:
        return [int(optimizer.steps) for optimizer in self.trainer.optimizers[:stage]]


def _identity(trainer: Trainer) -> dict[str, str]:
    """A short code for each thing that decides the course of a run."""
    loss, model = trainer.loss, trainer.loss.model
    problem = model.problem
    identity = {
        "fields": repr(problem.fields),
        "domain": _code(problem.domain.sample(64), problem.domain.periods),
        "unknowns": repr({name: guess.tolist() for name, guess in problem.unknowns.items()}),
        "net": _code(model.like),
        "order of the conditions": repr(loss.names),
    }
    for group in loss.groups:
        region = group.region
        inputs = stand_ins(region.sample(1), 2, model.dtype)
        theta = placeholder((model.size,), model.dtype)
        for name, results in loss.results(group, model.params(theta), inputs).items():
            identity[f"condition {name!r}"] = digest(results, inputs | {"θ": theta})
            identity[f"region or data of {name!r}"] = _code(
                region.sample(min(region.size or 256, 10**6))
            )
            identity[f"points of {name!r}"] = str(group.count)
            identity[f"weight of {name!r}"] = _probed(group.terms[name].weight)
    for number, optimizer in enumerate(trainer.optimizers, 1):
        names = [setting.name for setting in fields(optimizer) if setting.name != "steps"]
        settings = [_probed(getattr(optimizer, name)) for name in names]
        identity[f"optimizer {number}"] = f"{type(optimizer).__name__}({', '.join(settings)})"
    return identity


def _code(*trees: Any) -> str:
    """Rounded, so that another machine's last digits do not count as a difference."""
    data = [np.asarray(leaf, np.float32).tobytes() for leaf in leaves(trees)]
    return sha256(b"".join(data)).hexdigest()[:16]


def _probed(setting: Any) -> str:
    if not callable(setting):
        return repr(float(setting))
    values = []
    for step in PROBED_STEPS:
        with suppress(LookupError, ArithmeticError, ValueError):  # it may end with its run
            values.append(float(setting(step)))
    return repr(values)
