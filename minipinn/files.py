"""Writing files so that a kill, a full disk or a second process loses nothing."""

import glob
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from errno import EACCES
from pathlib import Path
from typing import IO, Any, TypeAlias
from uuid import uuid4

PathLike: TypeAlias = str | os.PathLike[str]

PAUSES = (0.05, 0.5)  # seconds before each new try at a rename


@contextmanager
def replacing(path: PathLike, mode: str = "wb", **options: Any) -> Iterator[IO[Any]]:
    """An open file, which takes the place of `path` only once the block has written all of it.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     with suppress(ZeroDivisionError), replacing(Path(folder, "a"), "w") as file:
    ...         print("half", 1 / 0, file=file)
    ...     os.listdir(folder)
    []
    """
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device has nothing to lose
        with open(path, mode, **options) as file:
            yield file
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{uuid4().hex[:8]}.part")
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(EACCES, os.strerror(EACCES))
        with open(draft, mode, **options) as file:
            with suppress(OSError):  # so that a private file stays private
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        _rename(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _rename(draft: Path, target: Path) -> None:
    """Windows refuses for as long as another program, such as a virus scanner, reads the file."""
    for pause in PAUSES:
        with suppress(PermissionError):
            return os.replace(draft, target)
        time.sleep(pause)
    return os.replace(draft, target)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path, "w", encoding="utf-8") as file:
        file.write(text)


def clear_drafts(path: PathLike) -> None:
    """Remove what `replacing` left behind, if its process was killed."""
    target = Path(path).resolve()
    for draft in target.parent.glob(f".{glob.escape(target.name)}.{'?' * 8}.part"):
        draft.unlink()


@contextmanager
def locked(path: PathLike | None) -> Iterator[None]:
    """Keep other runs from `path`, if any, for the length of the block. A kill releases it too."""
    if path is None:
        yield
        return
    target = Path(path).resolve()
    marker = target.with_name(f".{target.name}.lock")
    try:
        descriptor = os.open(marker, os.O_RDWR | os.O_CREAT, 0o666)
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    except OSError:  # such as a full disk, which the first write will report
        descriptor = None
    if descriptor is not None and not _lock(descriptor, marker):
        os.close(descriptor)
        raise ValueError(f"{path}: another run is using it; wait for that, or choose another file")
    try:
        yield
    finally:
        if descriptor is not None:
            with suppress(OSError):  # Windows removes no open file, so there the marker stays
                marker.unlink()
            os.close(descriptor)


def _lock(descriptor: int, marker: Path) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # Its last holder may have removed the marker just after we opened it.
        return os.path.samestat(os.fstat(descriptor), marker.stat())
    except (BlockingIOError, PermissionError, FileNotFoundError):
        return False
    except (OSError, ImportError):  # some network file systems have no locks
        return True


def prepare_folder(folder: Path) -> None:
    """Make the folder, and find out now rather than after training if it cannot be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        probe = folder / f".{uuid4().hex}"  # on Windows, `tempfile` tries again and again
        probe.touch()
        probe.unlink()
    except OSError as error:
        reason = "it is a file" if folder.is_file() else error.strerror
        raise ValueError(f"cannot write to the folder {folder}: {reason}") from None


def numbered(path: PathLike, number: int) -> Path:
    """The file of one run among several: run.npz becomes run-3.npz."""
    return Path(path).with_stem(f"{Path(path).stem}-{number}")
