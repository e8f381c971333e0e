"""`sweep`: a function at every combination of some settings, in parallel, with its results kept."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from contextlib import closing, nullcontext
from functools import partial
from hashlib import sha256
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from minipinn.arguments import require_within
from minipinn.engine.tree import tree_leaves
from minipinn.errors import warn
from minipinn.pinn import archive
from minipinn.pinn.loading import by_name, solution_in
from minipinn.pinn.loop import INTERRUPTED
from minipinn.pinn.solution import Solution
from minipinn.pinn.workers import finishing, workers

MAX_RUNS = 100_000
PLAIN = (str, int, float, type(None))


def sweep(
    function: Callable[..., Any],
    settings: Mapping[str, Iterable[Any]],
    folder: archive.PathLike,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    primitives: Iterable[Any] = (),
) -> dict[tuple[Any, ...], Any]:
    """`function(**setting)` for each combination, by the tuple of its values.

    function    returns a solution; or numbers, text and arrays, in dicts and lists
    settings    the values of each argument. Give any but numbers and text in a dict, by label
    folder      keeps each finished run, so that a rerun does only what is missing
    jobs        how many local processes; by default one for each core
    scheduler   the address of a Dask cluster, to use in their place
    executor    or any `concurrent.futures.Executor`
    primitives  as for `load`

    A run that fails is warned of and left out. The others go on. Solutions that have warnings
    are kept, and warned of too.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     sweep(lambda f, x: f(x), {"f": {"size": abs}, "x": [-1, 2]}, folder)
    {('size', -1): 1, ('size', 2): 2}
    """
    if executor is not None and (jobs, scheduler) != (None, None):
        raise ValueError("give an executor, or jobs or a scheduler, but not both")
    if not callable(function) or not isinstance(settings, Mapping):
        raise TypeError("sweep takes a function, and then settings such as {'seed': range(3)}")
    custom = by_name(primitives)
    axes = {name: _by_label(name, values) for name, values in settings.items()}
    require_within("the runs of a sweep", prod(map(len, axes.values())), MAX_RUNS, "split it")
    labels = {key: dict(zip(axes, key, strict=True)) for key in product(*axes.values())}
    files = {key: Path(folder, _file_name(each)) for key, each in labels.items()}
    missing = {
        key: partial(function, **{name: axes[name][label] for name, label in each.items()})
        for key, each in labels.items()
        if not files[key].exists()
    }
    faults = {}
    if missing:
        archive.prepare_folder(Path(folder))
        with (
            nullcontext(executor) if executor else workers(jobs, scheduler) as chosen,
            closing(finishing(missing, chosen)) as ended,
        ):
            for key, result, fault in ended:
                if fault := fault or _unfit_to_keep(result):
                    faults[key] = fault
                else:
                    _keep(result, labels[key], files[key])
    for key, fault in faults.items():
        warn(f"the run {labels[key]} failed, and is left out: {fault}", RuntimeWarning)
    results = {key: _read(file, custom) for key, file in files.items() if key not in faults}
    doubted = [key for key, each in results.items() if isinstance(each, Solution) and each.warnings]
    if doubted:
        warn(
            f"{len(doubted)} of {len(results)} solutions have warnings, so print them before you "
            f"trust them: {', '.join(str(labels[key]) for key in doubted):.300}"
        )
    return results


def _by_label(name: str, values: Any) -> dict[Any, Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"the setting {name} needs a list of values, such as [{values!r:.40}]")
    plain = lambda x: x.item() if isinstance(x, np.generic) else x
    pairs = values.items() if isinstance(values, Mapping) else [(plain(x),) * 2 for x in values]
    for label, _ in pairs:
        if not all(isinstance(part, PLAIN) for part in tree_leaves(label)) or isinstance(
            label, list | dict
        ):
            raise TypeError(
                f"the setting {name} has a {type(label).__name__}, which cannot name a file; give "
                "its values in a dict, such as {'small': ..., 'large': ...}"
            )
    return dict(pairs)


def _file_name(labels: dict[str, Any]) -> str:
    """Readable, and yet distinct where a file system ignores case or forbids a character."""
    exact = json.dumps(labels, sort_keys=True)
    readable = re.sub(r"[^A-Za-z0-9.+-]+", "_", exact).strip("_.")[:80]
    return f"{readable}-{sha256(exact.encode()).hexdigest()[:12]}.npz"


def _unfit_to_keep(result: Any) -> str | None:
    if isinstance(result, Solution):
        return INTERRUPTED if result.stop_reason.startswith(INTERRUPTED) else None
    for leaf in tree_leaves(result):
        is_numeric = isinstance(leaf, np.ndarray | np.generic) and leaf.dtype.kind in "biuf"
        if not is_numeric and (not isinstance(leaf, PLAIN) or isinstance(leaf, np.generic)):
            return (
                f"its result holds a {type(leaf).__name__}; return one solution, or else only "
                "numbers, text and arrays of real numbers"
            )
    return None


def _keep(result: Any, labels: dict[str, Any], file: Path) -> None:
    content = (
        {"solution": result._to_data()} if isinstance(result, Solution) else {"result": result}
    )
    archive.write(file, content | {"setting": labels})


def _read(file: Path, custom: Mapping[str, Any]) -> Any:
    with archive.reading(file) as content:
        return solution_in(content, custom) if "solution" in content else content["result"]
