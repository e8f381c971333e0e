"""From each earlier version of the format to the present one. Only this file knows the old names.

Every file passes through `migrate` as it is read: solutions, checkpoints, and the runs of sweeps
and of the papers. The file itself is left as it is.
"""

import re
from typing import Any

import numpy as np

from minipinn.storage.schema import is_numbers, require_schema

VERSION = 2

# Version 1 told why training stopped only by the first word of a sentence.
STATUSES = {
    "completed": "completed",
    "converged": "converged",
    "stagnated": "stagnated",
    "out of time": "out of time",
    "interrupted": "interrupted",
    "stopped by": "stopped",
    "stopped:": "not finite",
    "not finite": "not finite",
}
SLOTS = {"inverse": "inverse_hessian", "first_slope": "first_gradient", "drop": "last_decrease"}
SAMPLED_STEPS = (0, 1, 10, 100, 1000, 10_000, 100_000)  # at which version 1 recorded a schedule


def migrate(content: dict[str, Any], version: int) -> dict[str, Any]:
    """The content of a file of any version, as the present version would hold it."""
    if version == 1:
        if "solution" in content:
            content["solution"] = _solution(content["solution"])
        if "training" in content:
            try:
                content["training"] = _training(content["training"], content["solution"]["scales"])
            except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
                raise ValueError("its training state is not that of version 1") from None
        if "setting" in content:
            content["function"] = None  # which function made it is not known
    return content


def _status(reason: str) -> str:
    return next((s for start, s in STATUSES.items() if reason.startswith(start)), "training")


def _solution(old: Any) -> dict[str, Any]:
    schema = {"stop_reason": str, "report": {"fresh": dict}, "points": {str: dict}}
    schema |= {"formulas": {"conditions": dict}, "measurements": dict}
    schema |= {"fields": [str], "unknowns": {str: is_numbers}}
    require_schema(old, schema, "solution")
    graph, report = (
        {"hidden": {}, "errors": {}, "primitives": {}} | old.pop("formulas"),
        old["report"],
    )
    report["validation"] = report.pop("fresh")
    # Which points came from the user's tables was not recorded, so assume that any may have.
    tables = [
        label for label in old["points"] if old["measurements"] or label not in graph["conditions"]
    ]
    new = {"asked": [], "graph": graph, "status": _status(old["stop_reason"]), "tables": tables}
    estimate = {
        "errors": dict.fromkeys(old["fields"], np.nan),
        "uncertainty": {name: np.nan * value for name, value in old["unknowns"].items()},
        "at_least": [],
        "notes": ["There is no estimate, because this was solved by an earlier version."],
        "warnings": [],
    }
    return new | {"domain_sample": None, "estimate": estimate} | old


def _training(old: dict[str, Any], scales: dict[str, Any]) -> dict[str, Any]:
    run, settings = old["run"], {"keep": "'best'"} | old["settings"]
    schedules = {}
    for key, text in settings.items():
        if key.startswith(("weight of", "optimizer")) and (found := re.search(r"\[.*\]", text)):
            values = [float(value) for value in re.findall(r"'(.*?)'", found[0])]
            schedules[key] = {
                "steps": list(SAMPLED_STEPS[: len(values)]),
                "values": np.array(values),
            }
            settings[key] = text.replace(found[0], "a function of the step")

    optimizer = opt_state = run["state"]
    if optimizer:
        slots = {SLOTS.get(key, key): value for key, value in optimizer["memory"].items()}
        slots |= {"evaluation": None} if slots.pop("here", False) is not False else {}
        reason = optimizer["stop_reason"]
        stop = reason and (_status(reason), reason)
        opt_state = {"slots": slots, "step": optimizer["step"], "stop": stop}
    # Version 1 saved a step's state after validation, where version 2 saves it before.
    interval = 10 if settings[f"optimizer {run['stage'] + 1}"].startswith("Levenberg") else 250
    is_validated = optimizer and (optimizer["stop_reason"] or run["step"] % interval == 0)
    names = ("theta", "val_losses", "train_losses")
    hook_state = {
        "best": run["best"] and dict(zip(names, run["best"], strict=True), scales=scales),
        "val_history": run["scores"],
        "validated_at": run["step"] if is_validated and run["best"] else None,
        "loss_weights": run["factors"],
        "balanced_at": run["balanced_at"],
        "doublings": run["doublings"],
        "data_weight": run["trust"],
        "data_loss": run["misfit"],
    }
    state = {name: run[name] for name in ("theta", "step", "stage", "attempt", "points", "weights")}
    state |= {"scales": scales, "opt_state": opt_state, "hook_state": hook_state}
    # With no graphs to compare, it knows its conditions by their residuals at some points.
    identity = {"settings": settings, "schedules": schedules, "graphs": {}, "probe": old["probe"]}
    return {"identity": identity, "state": state} | {k: old[k] for k in ("finished", "history")}
