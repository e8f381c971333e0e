"""What an experiment leaves behind: a figure, and a record of settings, numbers and verdict."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from minipinn import plot
from minipinn.files import write_text
from minipinn.papers.experiment import TOO_SMALL, Experiment, Share
from minipinn.papers.runs import Run, RunCache

FORMAT = 1
SHIPPED = Path(__file__).parent / "records"
AT_THIS_SIZE = {
    "holds": "at this size it holds",
    "partly holds": f"at this size it partly holds, and the run is {TOO_SMALL} the rest",
    TOO_SMALL: f"the run is {TOO_SMALL}",
}


def stem(experiment: Experiment, preset: str) -> str:
    return f"{experiment.id.replace('/', '-')}-{preset}"


def results(experiment: Experiment, preset: str, folder: Path) -> dict[Any, Any]:
    return {key: RunCache(folder).read(run) for key, run in experiment.runs(preset).items()}


def make(experiment: Experiment, preset: str, folder: Path) -> dict[str, Any]:
    """The record, from the finished runs in a folder."""
    runs, found = experiment.runs(preset), results(experiment, preset, folder)
    ours, shared = experiment.measure(found), _shared([run.settings for run in runs.values()])
    machines = {json.dumps(result["hardware"]): result["hardware"] for result in found.values()}
    each_run = {
        ", ".join(map(str, key if isinstance(key, tuple) else [key])): {
            **{name: value for name, value in run.settings.items() if name not in shared},
            "seconds": found[key]["seconds"],
            **({"diverged": diverged} if (diverged := found[key].get("diverged")) else {}),
        }
        for key, run in runs.items()
    }
    record = {"format": FORMAT, "id": experiment.id, "preset": preset, "claim": experiment.claim}
    record |= experiment.judge(ours, preset)
    record |= {"paper": experiment.paper, "ours": _plain(ours), "our choices": experiment.choices}
    record |= {
        "cut from the paper's settings": _cuts(runs, experiment.runs("paper")),
        "seeds": sorted({seed for run in runs.values() for seed in run.seed_list}),
        "seconds": round(sum(result["seconds"] for result in found.values()), 1),
        "hardware": list(machines.values()),
        "settings": shared,
        "runs": each_run,
    }
    return json.loads(json.dumps(record))  # just as it will read back


def write(experiment: Experiment, preset: str, folder: Path) -> dict[str, Any]:
    record, path = make(experiment, preset, folder), folder / stem(experiment, preset)
    title = f"{experiment.id}, {preset} preset: {verdict_line(record)}"
    panels = experiment.draw(results(experiment, preset, folder))
    plot.save(panels, path.with_suffix(".png"), experiment.columns, title)
    write_text(path.with_suffix(".json"), as_text(record) + "\n")
    return record


def shipped(experiment: Experiment) -> dict[str, Any] | None:
    """The record that comes with the package, at the largest size for which there is one."""
    paths = [SHIPPED / f"{stem(experiment, preset)}.json" for preset in ("paper", "medium")]
    return next((json.loads(p.read_text(encoding="utf-8")) for p in paths if p.exists()), None)


def verdict_line(record: dict[str, Any]) -> str:
    if "at this size" in record:  # an older record may say "does not hold" for "too small to tell"
        reduced = AT_THIS_SIZE.get(record["at this size"], AT_THIS_SIZE[TOO_SMALL])
        return f"{record['verdict']}; {reduced}"
    return record["verdict"] + (f" ({record['proviso']})" if "proviso" in record else "")


def as_text(data: Any, indent: str = "") -> str:
    """JSON, with each innermost dict or list on a line of its own."""
    line = json.dumps(data, ensure_ascii=False)
    if not isinstance(data, dict) or (len(line) < 240 and line.count("{") == 1):
        return line
    inner = indent + " "
    items = [f"{inner}{as_text(key)}: {as_text(value, inner)}" for key, value in data.items()]
    return "{\n" + ",\n".join(items) + f"\n{indent}}}"


def _shared(settings: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {k: v for k, v in settings[0].items() if all(each.get(k) == v for each in settings)}


def _cuts(runs: Mapping[Any, Run], full: Mapping[Any, Run]) -> dict[str, list[str]]:
    changes: dict[str, dict[str, None]] = {}
    if len(runs) != len(full):
        changes["runs"] = {f"{len(full)} → {len(runs)}": None}
    for key in runs.keys() & full.keys():
        for name, value in runs[key].settings.items():
            if (before := full[key].settings.get(name)) != value:
                changes.setdefault(name, {})[f"{before} → {value}"] = None
    return {name: sorted(changes[name]) for name in sorted(changes)}


def _plain(data: Any) -> Any:
    """To three figures. JSON has no infinity, so what is not finite becomes null."""
    if isinstance(data, dict):
        return {str(key): _plain(value) for key, value in data.items()}
    if isinstance(data, Share):
        return str(data)
    if isinstance(data, np.ndarray | np.generic):
        return _plain(data.tolist())
    if isinstance(data, list | tuple):
        return [_plain(value) for value in data]
    if isinstance(data, float):
        return float(f"{data:.3g}") if np.isfinite(data) else None
    return data
