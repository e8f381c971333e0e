"""One training run of an experiment, and the folder in which finished runs are kept."""

import json
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any, NamedTuple

from minipinn.optim.base import Status
from minipinn.papers.hardware import describe_hardware
from minipinn.parallel.cache import ResultCache
from minipinn.pinn import Solution
from minipinn.storage import archive

Result = dict[str, Any]  # numbers, text and arrays, by name


class Workplace(NamedTuple):
    folder: Path  # for a run's checkpoints. It outlives an interruption, but not the run
    device: str = "cpu"
    progress: bool = False


@dataclass(frozen=True)
class Run:
    """Settings that decide a result. Experiments that ask for equal runs share one."""

    @property
    def label(self) -> str:
        """A few words, fit for a file's name."""
        raise NotImplementedError

    def execute(self, place: Workplace) -> Result:
        raise NotImplementedError

    def shortened(self, steps: int) -> "Run":
        """The same run, ended after a few steps."""
        raise NotImplementedError

    @property
    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    @property
    def seed_list(self) -> list[int]:
        """A run has one `seed`, or a number of `seeds`, counted from zero."""
        settings = self.settings
        return list(range(settings["seeds"])) if "seeds" in settings else [settings["seed"]]

    @property
    def kind(self) -> str:
        """A name that runs share if they differ only in their seed."""
        settings = json.dumps(self.settings | {"seed": None}, sort_keys=True)
        return f"{self.label}-{sha256(settings.encode()).hexdigest()[:8]}"

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.settings['seed']}" if "seed" in self.settings else self.kind


def uninterrupted(solution: Solution) -> Solution:
    """`solve` takes Ctrl-C as a reason to return early, but half a run is no result."""
    if solution.status is Status.INTERRUPTED:
        raise KeyboardInterrupt
    return solution


def has_diverged(solution: Solution) -> bool:
    """Such a run is scored by its last finite parameters, and marked in the record."""
    return solution.status is Status.NOT_FINITE


class RunCache(ResultCache[Run]):
    """Finished runs, one file each, under `folder/runs`."""

    def path(self, run: Run) -> Path:
        return self.folder / "runs" / f"{run.name}.npz"

    def read(self, run: Run) -> Result:
        """The run's result, with its "settings", "seconds" and "hardware"."""
        with archive.reading(self.path(run)) as content:
            return content["run"]

    def finish(self, run: Run, device: str = "cpu", progress: bool = False) -> None:
        """Carry the run out, from where it was last interrupted, and keep its result."""
        self.keep(run, self.job(run, device, progress)())

    def job(self, run: Run, device: str = "cpu", progress: bool = False) -> Callable[[], Result]:
        """A function that carries the run out, here or on another machine."""
        self._unfinished(run).mkdir(parents=True, exist_ok=True)
        return partial(
            _carry_out, run, Workplace(self._unfinished(run).resolve(), device, progress)
        )

    def keep(self, run: Run, result: Result) -> None:
        self.path(run).parent.mkdir(exist_ok=True)
        archive.write(self.path(run), {"run": result | {"settings": run.settings}})
        shutil.rmtree(self._unfinished(run))

    def _unfinished(self, run: Run) -> Path:
        return self.folder / "unfinished" / run.name


def _carry_out(run: Run, place: Workplace) -> Result:
    if not place.folder.is_dir():  # on a worker that does not share our disk
        with TemporaryDirectory() as folder:
            return _carry_out(run, place._replace(folder=Path(folder)))
    started, log = monotonic(), place.folder / "seconds"
    try:
        result = run.execute(place)
    finally:
        with log.open("a", encoding="ascii") as file:
            print(monotonic() - started, file=file)
    seconds = sum(map(float, log.read_text(encoding="ascii").split()))
    return result | {"seconds": round(seconds, 1), "hardware": describe_hardware(place.device)}
