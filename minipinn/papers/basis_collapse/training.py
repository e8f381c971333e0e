"""The paper's way of training, for many seeds at once."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import minipinn as mp
from minipinn.diagnostics import basis
from minipinn.engine.tree import tree_leaves
from minipinn.papers.basis_collapse.equations import task
from minipinn.papers.basis_collapse.tasks import Columns
from minipinn.papers.runs import Result, Run, Workplace, has_diverged, uninterrupted

BATCH = 32
SIGMA = {"paper": 0.01, "pair": 0.01, "signed": 0.1}


@dataclass(frozen=True)
class Activated:
    """A last layer that passes through the activation too, as in Fig. 3."""

    activation: str

    def init(self, inputs: int, outputs: int, seed: Any = 0) -> Any:
        return mp.Dense(start="uniform").init(inputs, outputs, seed)

    def __call__(self, params: Any, x: Any) -> Any:
        y = mp.Dense()(params, x)
        return np.tanh(y) if self.activation == "tanh" else np.maximum(y, 0)


@dataclass(frozen=True)
class Fits(Run):
    task: str
    width: int
    depth: int
    penalty: str | None = "paper"  # a form of the similarity loss, on the first layer
    activation: str = "tanh"
    activated_output: bool = False
    scaled: bool = True  # whether the labels are mapped to [−1, 1]
    loss: str = "mse"  # or "mae", with L1 distances in the penalty; or the "equation"
    optimizer: str = "AdaGrad"
    steps: int = 60_000
    seeds: int = 32

    @property
    def label(self) -> str:
        return f"{self.task}-{self.width}x{self.depth}"

    def shortened(self, steps: int) -> "Fits":
        return replace(self, steps=steps, seeds=2)

    def network(self) -> mp.MLP:
        output = (
            Activated(self.activation)
            if self.activated_output
            else mp.Dense(False, start="uniform")
        )
        return mp.MLP(
            self.width, self.depth, self.activation, dense=mp.Dense(start="uniform"), output=output
        )

    def execute(self, place: Workplace) -> Result:
        problem = self._problem()
        with warnings.catch_warnings():  # here, a poor fit is a result and not a fault
            warnings.simplefilter("ignore", mp.SolutionWarning)
            solutions = mp.solve_many(
                problem,
                range(self.seeds),
                net=self.network(),
                optimizer=mp.Adam(self.steps, 1e-3)
                if self.optimizer == "Adam"
                else mp.AdaGrad(self.steps, 0.2),
                points=dict.fromkeys(problem.conditions, BATCH),
                redraw=None,
                scale="range" if self.scaled and self.loss == "mse" else False,
                auto=False,
                estimate=False,
                keep="last",
                dtype="float32",
                device=place.device,
                progress=place.progress,
            )
        params = [uninterrupted(each).params[",".join(problem.fields)] for each in solutions]
        return self.scores(params) | {"diverged": sum(map(has_diverged, solutions))}

    def scores(self, params: list[Any]) -> Result:
        """Of each seed. Mean errors are in the scaled units, whether or not training was."""
        given, scores = task(self.task), list[Any]()
        for each in params:
            predicted, true = (
                self.outputs(each, given.data),
                {n: given.data[n] for n in given.fields},
            )
            if self.task == "schrodinger":  # scored like the data, by its modulus
                predicted, true = ({"u": np.hypot(*h.values())} for h in (predicted, true))
            errors = np.array([predicted[name] - true[name] for name in true])
            exact = np.array([*true.values()])
            scaled = errors / (np.ptp(exact, axis=1, keepdims=True) / 2)
            scores.append({
                "mse": np.mean(scaled**2),
                "mae": np.mean(abs(scaled)),
                "unscaled mse": np.mean(errors**2),
                "relative L2": np.linalg.norm(errors) / np.linalg.norm(exact),
                "rank": basis(self.first_layer(each, given.data)).rank,
                "params": each,
            })  # fmt: skip
        stacked = mp.tree_map(lambda *values: np.array(values), *scores)
        return stacked | {"parameters": sum(leaf.size for leaf in tree_leaves(params[0]))}

    def outputs(self, params: Any, points: Columns) -> Columns:
        """The fields, in their own units, at any points: beyond the domain too."""
        given = task(self.task)
        values = self.network()(params, given.scaled(points, given.inputs)).T
        return {n: self._unscaled(n, v) for n, v in zip(given.fields, values, strict=True)}

    def first_layer(self, params: Any, points: Columns) -> np.ndarray:
        given = task(self.task)
        return self.network().hidden(params, given.scaled(points, given.inputs))[0]

    def _unscaled(self, name: str, output: Any) -> Any:
        given = task(self.task)
        return given.middle[name] + given.half[name] * output if self.scaled else output

    def _problem(self) -> mp.Problem:
        given, conditions = task(self.task), dict[str, Any]()
        domain = mp.Box(**{n: (given.data[n].min(), given.data[n].max()) for n in given.inputs})
        fields, definitions = given.fields, {}
        if self.loss == "mse":
            conditions["data"] = mp.Observations(given.data)
        else:  # with no observations to take a range from, definitions undo the scaling
            definitions = {
                "u": lambda a: self._unscaled("u", a),
                "v": lambda b: self._unscaled("v", b),
            }
            definitions = {name: definitions[name] for name in fields}
            fields = ["a", "b"][: len(fields)]
        if self.loss == "mae":
            labelled = mp.Points(x=given.data["x"], label=given.data["u"])
            mae = lambda u, label: np.mean(abs(u - label)) / given.half["u"]
            conditions["data"] = mp.Penalty(labelled, mae)
        if self.loss == "equation" and given.conditions:
            for name, (points, residual) in given.conditions(given).items():
                conditions[name] = mp.Condition(mp.Points(**points), residual)
        if self.penalty:
            conditions["similarity"] = self._similarity(mp.Points(**given.where()))
        return mp.Problem(domain, fields, conditions, definitions=definitions)

    def _similarity(self, points: mp.Points) -> mp.Penalty:
        """The printed form keeps its weight. The others fade out by the middle of the run."""
        form, distance = str(self.penalty), "l1" if self.loss == "mae" else "l2"
        value = lambda field: mp.similarity_loss(mp.hidden(field)[0], SIGMA[form], form, distance)
        weight: Any = 1.0 if form == "paper" else lambda step: max(0.0, 1 - 2 * step / self.steps)
        return mp.Penalty(
            points, (lambda u: value(u)) if self.loss == "mse" else lambda a: value(a), weight
        )


def at_each_preset(runs: dict[Any, Any]) -> Any:
    """These networks are so small that `medium` is `paper`."""
    quick = {key: run.shortened(100) for key, run in runs.items()}
    return lambda preset: quick if preset == "quick" else runs


def trained(result: Result, seed: int) -> tuple[Fits, Any]:
    """The run behind a result, and one seed's parameters."""
    return Fits(**{"penalty": None} | result["settings"]), mp.tree_map(
        lambda leaf: leaf[seed], result["params"]
    )
