"""`sweep`: a function at every combination of some settings, in parallel, with its results kept."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sized
from concurrent.futures import Executor
from contextlib import closing, nullcontext
from functools import partial
from hashlib import sha256
from itertools import islice, product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from minipinn.arguments import require_within
from minipinn.engine.tree import tree_leaves
from minipinn.errors import warn
from minipinn.files import PathLike, prepare_folder
from minipinn.optim.base import Status
from minipinn.parallel.cache import ResultCache
from minipinn.parallel.workers import workers
from minipinn.pinn.io.loading import by_name, solution_in
from minipinn.pinn.solution.solution import Solution, warn_if_doubtful
from minipinn.storage import archive
from minipinn.storage.fingerprints import fingerprint

MAX_RUNS = 100_000
Key = tuple[Any, ...]

PLAIN = (str, int, float, type(None))


def sweep(
    function: Callable[..., Any],
    settings: Mapping[str, Iterable[Any]],
    folder: PathLike,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    primitives: Iterable[Any] = (),
    keep_results: bool = False,
) -> dict[tuple[Any, ...], Any]:
    """`function(**setting)` for each combination, by the tuple of its values.

    function    returns a solution; or numbers, text and arrays, in dicts and lists
    settings    the values of each argument. Give any but numbers and text in a dict, by label
    folder      keeps each finished run, so that a rerun does only what is missing
    jobs        how many local processes; by default one for each core
    scheduler   the address of a Dask cluster, to use in their place
    executor    or any `concurrent.futures.Executor`
    primitives  as for `load`
    keep_results
                Results that another function made are refused, even after a small edit. True
                says that the edit was harmless, and keeps them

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
    settings = {name: _sized(name, values) for name, values in settings.items()}
    require_within(
        "the runs of a sweep", prod(map(_count, settings.values())), MAX_RUNS, "split it"
    )
    axes = {name: _by_label(name, values) for name, values in settings.items()}
    cache, keys = SweepCache(Path(folder), function, axes), list(product(*axes.values()))
    missing = {key: partial(function, **cache.arguments(key)) for key in keys if not cache.has(key)}
    for key in keys:
        if key not in missing:
            cache.require_same_function(key, keep_results, is_adding=bool(missing))
    faults = {}
    if missing:
        prepare_folder(Path(folder))
        with (
            nullcontext(executor) if executor else workers(jobs, scheduler) as chosen,
            closing(cache.fill(missing, chosen)) as ended,
        ):
            faults = {key: fault for key, fault in ended if fault}
    for key, fault in faults.items():
        warn(f"the run {cache.labels(key)} failed, and is left out: {fault}", RuntimeWarning)
    results = {key: cache.read(key, custom) for key in keys if key not in faults}
    warn_if_doubtful(
        {str(cache.labels(k)): r for k, r in results.items() if isinstance(r, Solution)}
    )
    return results


class SweepCache(ResultCache[Key]):
    """Each file holds a fingerprint of the function, and of the values that it was given."""

    def __init__(self, folder: Path, function: Any, axes: dict[str, dict[Any, Any]]) -> None:
        super().__init__(folder)
        self.axes, self.function = axes, fingerprint(function)
        self.values = {n: {k: fingerprint(v) for k, v in axis.items()} for n, axis in axes.items()}

    def labels(self, key: Key) -> dict[str, Any]:
        return dict(zip(self.axes, key, strict=True))

    def arguments(self, key: Key) -> dict[str, Any]:
        return {name: self.axes[name][label] for name, label in self.labels(key).items()}

    def path(self, key: Key) -> Path:
        """The name is readable, yet distinct where a file system ignores case or forbids a sign."""
        exact = json.dumps(self.labels(key), sort_keys=True)
        readable = re.sub(r"[^A-Za-z0-9.+-]+", "_", exact).strip("_.")[:80]
        return self.folder / f"{readable}-{sha256(exact.encode()).hexdigest()[:12]}.npz"

    def maker(self, key: Key) -> str:
        values = sorted(
            (name, self.values[name][label]) for name, label in self.labels(key).items()
        )
        return fingerprint([self.function, values])

    def require_same_function(self, key: Key, keep_results: bool, is_adding: bool) -> None:
        with archive.reading(self.path(key)) as content:
            maker = content["function"]
        # A file of version 1 names no function, so the first one that adds to its sweep adopts it.
        if maker == self.maker(key) or (maker is None and not is_adding):
            return
        if maker is not None and not keep_results:
            raise ValueError(
                f"{self.folder}: the run {self.labels(key)} was made before the function, or a "
                "value that it uses, was changed; choose another folder or empty this one, or if "
                "the change was harmless, pass keep_results=True once"
            )
        archive.write(self.path(key), content | {"function": self.maker(key)})

    def keep(self, key: Key, result: Any) -> None:
        if isinstance(result, Solution):
            if result.status is Status.INTERRUPTED:
                raise ValueError(result.stop_reason)
            content = {"solution": result._to_data()}
        else:
            _require_plain(result)
            content = {"result": result}
        about = {"setting": self.labels(key), "function": self.maker(key)}
        archive.write(self.path(key), content | about)

    def read(self, key: Key, custom: Mapping[str, Any]) -> Any:
        with archive.reading(self.path(key)) as content:
            return solution_in(content, custom) if "solution" in content else content["result"]


def _sized(name: str, values: Any) -> Any:
    """The values as a collection. An endless iterator is followed only to just past the limit."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"the setting {name} needs a list of values, such as [{values!r:.40}]")
    return values if isinstance(values, Sized) else list(islice(values, MAX_RUNS + 1))


def _count(values: Any) -> int:
    # `len` fails on a huge range. An empty setting must not excuse the size of the others.
    is_long_range = isinstance(values, range) and values[MAX_RUNS:]
    return (values[-1] - values[0]) // values.step + 1 if is_long_range else max(len(values), 1)


def _by_label(name: str, values: Any) -> dict[Any, Any]:
    plain = lambda x: x.item() if isinstance(x, np.generic) else x
    pairs = values.items() if isinstance(values, Mapping) else [(plain(x),) * 2 for x in values]
    for label, _ in pairs:
        is_plain = all(isinstance(part, PLAIN) for part in tree_leaves(label))
        if not is_plain or isinstance(label, list | dict):
            raise TypeError(
                f"the setting {name} has a {type(label).__name__}, which cannot name a file; give "
                "its values in a dict, such as {'small': ..., 'large': ...}"
            )
    return dict(pairs)


def _require_plain(result: Any) -> None:
    for leaf in tree_leaves(result):
        is_numeric = isinstance(leaf, np.ndarray | np.generic) and leaf.dtype.kind in "biuf"
        if not is_numeric and (not isinstance(leaf, PLAIN) or isinstance(leaf, np.generic)):
            raise TypeError(
                f"its result holds a {type(leaf).__name__}; return one solution, or else only "
                "numbers, text and arrays of real numbers"
            )
