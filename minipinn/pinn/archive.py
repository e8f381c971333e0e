"""The container in which solutions and checkpoints are saved: an `.npz` file with no pickle.

Its member `header` holds JSON: the format's name and version, and a tree of plain data. Each
array in the tree is stored as a member of its own, and the tree names it.
"""

import glob
import json
import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from math import prod
from pathlib import Path
from typing import Any, TypeAlias
from uuid import uuid4

import numpy as np
from numpy.lib import format as npy

from minipinn.backend import backend_of, is_array
from minipinn.engine.tree import Tree

PathLike: TypeAlias = str | os.PathLike[str]

FORMAT = "minipinn"
VERSION = 1
MAX_BYTES = 2**31  # the largest checkpoint of a dense optimiser takes 0.8 GB
MAX_HEADER_BYTES = 2**27
MAX_INFLATION = 100  # we store members as they are, but a user may have compressed the file


def write(path: PathLike, content: dict[str, Tree]) -> None:
    """Write beside the file and then rename, so that a failure leaves the old file whole."""
    arrays: dict[str, Any] = {}
    header = {"format": FORMAT, "version": VERSION, "content": _encode(content, arrays)}
    text = json.dumps(header, separators=(",", ":")).encode()
    total = len(text) + sum(array.nbytes for array in arrays.values())
    if total > MAX_BYTES or len(text) > MAX_HEADER_BYTES:
        raise ValueError(f"{path}: {total:,} bytes is more than `load` would read back")
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{uuid4().hex[:8]}.part")
    try:
        with open(draft, "wb") as file:
            np.savez(file, header=np.frombuffer(text, np.uint8), **arrays)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        if draft.exists():
            draft.unlink()


def clear_drafts(path: PathLike) -> None:
    """Remove what `write` left behind, if its process was killed."""
    target = Path(path).resolve()
    for draft in target.parent.glob(f".{glob.escape(target.name)}.{'?' * 8}.part"):
        draft.unlink()


def prepare_folder(folder: Path) -> None:
    """Make the folder, and find out now rather than after training if it cannot be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        reason = "it is a file" if folder.is_file() else error.strerror
        raise ValueError(f"cannot write to the folder {folder}: {reason}") from None


class Refused(ValueError):
    """A file that is sound, but cannot be used, for the reason given."""


@contextmanager
def reading(path: PathLike) -> Iterator[dict[str, Tree]]:
    """The file's content. Whatever fails while the block makes sense of it names the file."""
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as members:
                content = _read(members, os.fstat(file.fileno()).st_size)
            yield content
        except Refused as error:
            raise ValueError(f"{path}: {error}") from None
        except Exception as error:  # damage can surface as almost any kind of error
            raise ValueError(f"{path}: not a minipinn file, or a damaged one ({error})") from error


def _read(members: zipfile.ZipFile, size: int) -> dict[str, Tree]:
    total = sum(member.file_size for member in members.infolist())
    if total > min(MAX_BYTES, MAX_INFLATION * size):
        raise Refused(f"too large: it would unpack to {total:,} bytes")
    if members.getinfo("header.npy").file_size > MAX_HEADER_BYTES:
        raise Refused(f"too large: its header is over {MAX_HEADER_BYTES:,} bytes")
    header = json.loads(_array(members, "header").tobytes())
    if header["format"] != FORMAT or header["version"] < 1:
        raise ValueError("another format")
    if header["version"] > VERSION:
        raise Refused(
            f"it has format version {header['version']}, newer than the version {VERSION} that "
            "this minipinn reads; upgrade minipinn"
        )
    names = [name.removesuffix(".npy") for name in members.namelist()]
    return _decode(header["content"], {name: _array(members, name) for name in names})


def _array(members: zipfile.ZipFile, name: str) -> np.ndarray:
    """`np.load` would allocate whatever size a member claims. This takes the bytes that exist."""
    data = BytesIO(members.read(f"{name}.npy"))
    npy.read_magic(data)
    shape, fortran, dtype = npy.read_array_header_1_0(data)
    flat = np.frombuffer(data.getbuffer()[data.tell() :], dtype)
    if dtype.kind not in "biuf" or flat.size != prod(shape):
        raise ValueError(f"array {name} is not what it claims")
    return flat.reshape(shape, order="F" if fortran else "C")


def _encode(tree: Tree, arrays: dict[str, Any]) -> Any:
    """JSON has only lists, so dicts, tuples and arrays become objects that say what they are."""
    if is_array(tree) and hasattr(tree, "dtype"):
        name = f"a{len(arrays)}"
        arrays[name] = backend_of(tree).fetch(tree)
        return {"array": name}
    if isinstance(tree, dict):
        return {"dict": [_encode(list(pair), arrays) for pair in tree.items()]}
    if isinstance(tree, list | tuple):
        items = [_encode(item, arrays) for item in tree]
        return {"tuple": items} if isinstance(tree, tuple) else items
    return tree


def _decode(data: Any, arrays: dict[str, np.ndarray]) -> Tree:
    match data:
        case {"array": name}:
            return arrays[name][()]
        case {"dict": pairs}:
            return dict(_decode(pairs, arrays))
        case {"tuple": items}:
            return tuple(_decode(items, arrays))
        case list():
            return [_decode(item, arrays) for item in data]
    return data
