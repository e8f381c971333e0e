"""A folder of finished runs, so that a rerun does only what is missing."""

from collections.abc import Generator, Mapping
from concurrent.futures import Executor
from contextlib import closing
from pathlib import Path
from typing import Any, Generic, TypeVar

from minipinn.errors import explain
from minipinn.parallel.processes import Job
from minipinn.parallel.workers import finishing

Key = TypeVar("Key")


class ResultCache(Generic[Key]):
    """One file for each run. A subclass names the files, and says what goes into them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, key: Key) -> Path:
        raise NotImplementedError

    def keep(self, key: Key, result: Any) -> None:
        raise NotImplementedError

    def has(self, key: Key) -> bool:
        return self.path(key).exists()

    def fill(
        self, jobs: Mapping[Key, Job], executor: Executor
    ) -> Generator[tuple[Key, str | None], None, None]:
        """Run the jobs, and keep each result as it comes. Yields each key, and what went wrong."""
        with closing(finishing(jobs, executor)) as ended:
            for key, result, fault in ended:
                try:
                    if not fault:
                        self.keep(key, result)
                except (OSError, TypeError, ValueError) as error:  # the others may yet be kept
                    fault = explain(error)
                yield key, fault
