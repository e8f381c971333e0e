"""What a checkpoint knows its run by, so that it is never resumed for another.

settings    the options and the sizes, as text
graphs      a fingerprint of each condition's traced graph, of its region, and of the networks
schedules   the values that each function of the step has given so far
"""

from collections.abc import Callable
from dataclasses import fields
from functools import partial
from hashlib import sha256
from typing import Any
from zlib import crc32

from minipinn.engine.derivative import derivative_mode
from minipinn.engine.graph import placeholder
from minipinn.engine.tree import tree_leaves, tree_map
from minipinn.optim.custom import Custom, name_of
from minipinn.pinn.loss import Loss
from minipinn.pinn.options import Options
from minipinn.regions import Region
from minipinn.storage.fingerprints import code_fingerprint, fingerprint, graph_fingerprint
from minipinn.storage.schedules import Schedules


class Identity:
    def __init__(self, options: Options, loss: Loss, seed: int) -> None:
        model, problem = options.model, options.model.problem
        self.schedules = Schedules()
        text = self.schedules.text
        values = {
            "fields": problem.fields,
            "unknowns": {name: guess.tolist() for name, guess in problem.unknowns.items()},
            "the list of conditions": [group.names for group in loss.groups],
            "seed": int(seed),
            "dtype": model.dtype.name,
            "scale": options.scale,
            "auto": options.auto,
            "points": tree_map(int, options.points),
            "redraw": options.redraw,
            "weighting": (options.causal, options.balancing),
            "keep": "last" if options.keep_last else "best",
            "start": options.start and crc32(options.start._theta.tobytes()),
        }
        self.settings = {key: repr(value) for key, value in values.items()}
        self.settings |= {f"region of {name}": repr(own) for name, own in problem._regions.items()}
        self.settings["domain"] = _described(problem.domain)
        self.settings["net"] = f"{model.describe_networks()}, {model.size} parameters"
        for name, term in problem._terms.items():
            self.settings[f"region or data of {name!r}"] = _described(term.whole_region)
            if term.validation_region is not term.region and term.whole_region is term.region:
                self.settings[f"held-out rows of {name!r}"] = _described(term.validation_region)
            self.settings[f"weight of {name!r}"] = text(f"weight of {name!r}", term.weight)
        for number, optimizer in enumerate(options.optimizers, 1):
            key, names = f"optimizer {number}", [f.name for f in fields(optimizer)][1:]
            if isinstance(optimizer, Custom):
                own = getattr(optimizer.own, "__dict__", {}) | {"steps": None}
                plain = {n: v for n, v in own.items() if isinstance(v, int | float | str | tuple)}
                texts = [fingerprint(plain), code_fingerprint(optimizer.own)]
            else:
                texts = [text(key, getattr(optimizer, n), optimizer.steps) for n in names]
            self.settings[key] = f"{name_of(optimizer)}({', '.join(texts)})"
        self.graphs = _graphs(loss) | {"hooks": str(list(map(code_fingerprint, options.hooks)))}

    def to_data(self, step: int) -> dict[str, Any]:
        schedules = self.schedules.to_data(step)
        return {"settings": self.settings, "graphs": self.graphs, "schedules": schedules}

    def differences(self, saved: dict[str, Any], stage: int) -> list[str]:
        """What is not as it was in the saved identity. The optimisers after `stage` may change."""
        count = len(saved["settings"]) + len(self.settings)
        free = {f"optimizer {n + 1}" for n in range(stage + 1, count)}
        free |= {"auto"} - saved["settings"].keys()  # which version 1 did not have
        keys = [key for key in saved["settings"] | self.settings if key not in free]
        if differing := [k for k in keys if saved["settings"].get(k) != self.settings.get(k)]:
            return differing
        differing = self.schedules.differences(saved["schedules"], free)
        changed = [key for key, was in saved["graphs"].items() if self.graphs.get(key) != was]
        return differing + (["net"] if "net" in changed else changed)  # which is in every graph


def _graphs(loss: Loss) -> dict[str, str]:
    """They are traced with no scaling and in forward mode, so that neither counts."""
    model, problem = loss.model, loss.model.problem
    theta: Any = placeholder((model.size,), model.dtype)

    def traced(region: Region, rows: int, outputs_in: Callable[[Any], Any]) -> str:
        points = model.stand_ins(region, rows)
        with derivative_mode("forward"), model.scope(model.params(theta), points) as scope:
            outputs = tree_leaves(outputs_in(scope))
        return graph_fingerprint(outputs, points | {"θ": theta})

    every_field = lambda scope: [scope[name] for name in model.fields]
    graphs = {"net": traced(problem.domain, 2, every_field), "domain": fingerprint(problem.domain)}
    for group in loss.groups:
        for name, term in group.terms.items():
            rows = 2 if group.is_squared else group.count
            graphs[f"condition {name!r}"] = traced(term.region, rows, partial(term.residuals, name))
            graphs[f"region of {name!r}"] = fingerprint(term.region)
    return graphs


def _described(region: Region) -> str:
    if region.size is None or region.size > 10**7:
        return repr(region)
    return sha256(b"".join(c.tobytes() for c in region.sample(region.size).values())).hexdigest()
