"""A file from which a run goes on exactly as it would have. It also loads as a solution."""

from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from minipinn.engine.tree import tree_map
from minipinn.errors import explain, warn
from minipinn.files import PathLike, clear_drafts
from minipinn.optim.base import OptState, Status, Stop
from minipinn.pinn.hooks import Occasional
from minipinn.pinn.hooks.history import History
from minipinn.pinn.io.identity import Identity
from minipinn.pinn.loss import Batch, Loss
from minipinn.pinn.model import Scales
from minipinn.pinn.options import Options
from minipinn.pinn.solution.solution import Solution
from minipinn.pinn.train import TrainState
from minipinn.storage import archive
from minipinn.storage.graphs import require_same_primitive

SECONDS_BETWEEN_SAVES = 5.0
MAX_SAVING_SHARE = 1 / 20  # of the time


class Checkpoint(Occasional):
    """The hook that saves the history's latest state. With no path, it does nothing."""

    history: History
    files = 1  # how many checkpoints share the time for saving

    def __init__(
        self, path: PathLike | None, options: Options, loss: Loss, seed: int,
        solution: Callable[[TrainState], Solution],
    ) -> None:  # fmt: skip
        self.path, self.options, self.loss, self.seed = path, options, loss, seed
        self.solution, self._due, self._has_failed = solution, 0.0, False
        if path is not None:
            self.identity = Identity(options, loss, seed)

    def __call__(self, state: TrainState, loss: Loss) -> TrainState:
        if self.path is not None and (began := monotonic()) >= self._due:
            self.save()
            cost = self.files * (monotonic() - began)
            self._due = monotonic() + max(SECONDS_BETWEEN_SAVES, cost / MAX_SAVING_SHARE)
        return state

    def save(self, final: Solution | None = None) -> None:
        """A write that fails is warned of, and leaves both the old file and the training whole."""
        state = self.history.latest
        rows = self.history.table(state.step) if self.path is not None else None
        if self.path is None or self.history.failure:
            return
        best, progress = state.hook_state.get("best"), state.opt_state
        best = best and best | {"scales": best["scales"]._asdict()}
        saved = {name: getattr(state, name) for name in ("theta", "step", "stage", "attempt")} | {
            "scales": state.scales._asdict(),
            "points": list(state.batch.points.values()),
            "weights": state.batch.weights,
            "opt_state": {"slots": progress.slots, "step": progress.step, "stop": progress.stop},
            "hook_state": {**state.hook_state, "best": best},
        }
        training: Any = {
            "identity": self.identity.to_data(state.step),
            "state": saved,
            "history": rows,
        }
        training["finished"] = self._steps_before(state.stage)
        content = {"solution": (final or self.solution(state))._to_data(), "training": training}
        try:
            archive.write(self.path, content)
            self._has_failed = False
        except (OSError, ValueError) as error:
            if final or not self._has_failed:
                then = "save the solution elsewhere" if final else "it will be tried again"
                warn(f"the checkpoint was not written ({explain(error)}); {then}", RuntimeWarning)
            self._has_failed = True

    def resume(self, graph_of: Callable[[Scales], Any]) -> tuple[TrainState, np.ndarray] | None:
        """The saved state and its history, or None if there is no file yet."""
        if self.path is None:
            return None
        clear_drafts(self.path)
        if not Path(self.path).exists():
            return None
        with archive.reading(self.path) as content:
            if "training" not in content:
                raise archive.Refused("it is a saved solution, not a checkpoint; pass it as start=")
            training = content["training"]
            saved, identity = training["state"], training["identity"]
            differing = self.identity.differences(identity, saved["stage"])
            if training["finished"] != self._steps_before(saved["stage"]):
                differing.append("the steps of an optimizer that has finished")
            if not differing and "probe" in identity:
                differing = self._differing_residuals(identity["probe"], Scales(**saved["scales"]))
            if differing:
                raise archive.Refused(
                    f"a checkpoint of another run; what differs: {', '.join(differing)}; delete "
                    "it or choose another file, to start afresh"
                )
            state, samples = self._restored(saved), content["solution"]["graph"]["primitives"]
            for name, op in graph_of(state.scales).primitives().items():
                if name in samples:
                    require_same_primitive(op, samples[name])
            return state, training["history"]

    def _restored(self, saved: dict[str, Any]) -> TrainState:
        put, progress = self.loss.backend.put, saved["opt_state"]
        theta, hook_state = put(saved["theta"]), saved["hook_state"]
        opt_state = self.options.optimizers[saved["stage"]].init(theta)
        if progress:
            slots = tree_map(lambda x: put(x) if hasattr(x, "dtype") else x, progress["slots"])
            stop = progress["stop"] and Stop(Status(progress["stop"][0]), progress["stop"][1])
            slots = archive.retyped(slots, opt_state.slots)  # a user's may be a named tuple
            opt_state = OptState(slots, progress["step"], stop=stop)
        if best := hook_state["best"]:
            best |= {"theta": put(best["theta"]), "scales": Scales(**best["scales"])}
        labels = [group.label for group in self.loss.groups]
        points = dict(zip(labels, saved["points"] or [], strict=False))
        counts = {name: saved[name] for name in ("step", "stage", "attempt")}
        state = TrainState(theta, opt_state, Scales(**saved["scales"]), int(self.seed), hook_state)
        return state._replace(batch=Batch(points, saved["weights"] or []), **counts)

    def _differing_residuals(self, probe: dict[str, Any], scales: Scales) -> list[str]:
        """A file of version 1 has no fingerprints, but the residuals of one θ at some points."""
        loss, differing = self.loss.rescaled(scales), []
        tolerance = 1e4 * np.finfo(loss.model.dtype).eps  # another machine rounds otherwise
        rows = zip(loss.groups, probe["points"], probe["residuals"], strict=True)
        for group, points, before in rows:
            now = group.evaluate(loss.backend.put(probe["theta"]), points)
            is_same = np.allclose(before, now, tolerance, tolerance, equal_nan=True)
            if not (is_same and group.terms[group.label].whole_region.contains(points).all()):
                differing += [f"condition {name!r}" for name in group.terms]
        return differing

    def _steps_before(self, stage: int) -> list[int]:
        return [int(optimizer.steps) for optimizer in self.options.optimizers[:stage]]
