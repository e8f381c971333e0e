"""The container in which solutions and checkpoints are saved: an `.npz` file with no pickle.

Its member `header` holds JSON: the format's name and version, and a tree of plain data. Each
array in the tree is stored as a member of its own, and the tree names it.
"""

import io
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import prod
from typing import Any, BinaryIO

import numpy as np

from minipinn.backend import backend_of, is_array
from minipinn.engine.tree import like
from minipinn.files import PathLike, replacing
from minipinn.storage.migrate import VERSION, migrate
from minipinn.storage.schema import is_whole, require_schema

FORMAT = "minipinn"
MAX_BYTES = 2**31  # the largest checkpoint of a dense optimiser takes 0.8 GB
MAX_HEADER_BYTES = 2**27
MAX_INFLATION = 100  # we store members as they are, but a user may have compressed the file
MAX_AXES = 30  # NumPy broadcasts at most 32, and a batch adds one


class Refused(ValueError):
    """A file that is sound, but cannot be used, for the reason given."""


def write(path: PathLike, content: dict[str, Any]) -> None:
    """Store a tree of plain data and arrays. A failure leaves the old file whole."""
    arrays: dict[str, Any] = {}
    header = {"format": FORMAT, "version": VERSION, "content": _encode(content, arrays)}
    text = json.dumps(header, separators=(",", ":")).encode()
    total = len(text) + sum(array.nbytes for array in arrays.values())
    if total > MAX_BYTES or len(text) > MAX_HEADER_BYTES:
        raise ValueError(
            f"{path}: {total:,} bytes is more than `load` reads back ({MAX_BYTES:,}, of which "
            f"{MAX_HEADER_BYTES:,} for the graph); use a smaller network, or LBFGS in a checkpoint"
        )
    with replacing(path) as file:
        np.savez(file, header=np.frombuffer(text, np.uint8), **arrays)


@contextmanager
def reading(path: PathLike) -> Iterator[dict[str, Any]]:
    """The file's content, in the present version. Any error in the block names the file."""
    with open(path, "rb") as file:
        try:
            yield _content(_unzip(file))
        except Refused as error:
            raise ValueError(f"{path}: {error}") from None
        except MemoryError:
            raise ValueError(f"{path}: too large for memory") from None
        except Exception as error:  # a block that does not check its content may raise anything
            cause = "nested too deeply" if isinstance(error, RecursionError) else str(error)
            cause = " ".join(cause[:300].split())  # it may quote the file, at any length
            raise ValueError(f"{path}: not a minipinn file, or a damaged one ({cause})") from error


def _unzip(file: BinaryIO) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(file) as zipped:
            members = zipped.infolist()
            total = sum(member.file_size for member in members)
            if total > min(MAX_BYTES, MAX_INFLATION * os.fstat(file.fileno()).st_size):
                raise Refused(
                    f"too large: it would unpack to {total:,} bytes, and the limit is "
                    f"{MAX_BYTES:,}, or {MAX_INFLATION} times its size; store it uncompressed"
                )
            # A member may understate its size. With these two methods, `read` can stop there.
            if {m.compress_type for m in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                raise Refused("damaged, or compressed by another method than deflate")
            return {m.filename: zipped.open(m).read(m.file_size) for m in members}
    except (Refused, MemoryError):
        raise
    except Exception as error:  # zipfile and zlib have many kinds of error, for this one cause
        raise ValueError("it does not unpack as a zip archive") from error


def _content(members: dict[str, bytes]) -> dict[str, Any]:
    if len(members.get("header.npy", b"")) > MAX_HEADER_BYTES:
        raise Refused(f"too large: its header is over {MAX_HEADER_BYTES:,} bytes")
    text = _take_array("header", members).tobytes()
    try:
        header = json.loads(text)
    except ValueError as error:
        raise ValueError("its header is not JSON") from error
    require_schema(header, {"format": lambda name: name == FORMAT, "version": is_whole}, "header")
    if header["version"] > VERSION:
        raise Refused(
            f"it has format version {header['version']}, newer than the version {VERSION} that "
            "this minipinn reads; upgrade minipinn"
        )
    require_schema(header, {"version": lambda n: n >= 1, "content": {"dict": list}}, "header")
    return migrate(_decode(header["content"], members), header["version"])


def _take_array(name: str, members: dict[str, bytes]) -> np.ndarray:
    """The member is removed, or a small file could name one array a million times."""
    if (data := members.pop(f"{name}.npy", None)) is None:
        raise ValueError(f"array {name[:40]!r} is missing, or is used twice")
    with suppress(Exception):  # NumPy has many kinds of error, for the one cause below
        shape, _, dtype = np.lib.format.read_array_header_1_0(io.BytesIO(data[8:]))
        # `np.load` would set aside whatever size the member claims.
        size = prod(shape) * dtype.itemsize
        if size <= len(data) and prod(filter(None, shape)) <= MAX_BYTES:
            array = np.load(io.BytesIO(data), allow_pickle=False)
            if array.dtype.kind in "biuf" and array.ndim <= MAX_AXES:
                return array.astype(array.dtype.newbyteorder("="), copy=False)
    raise ValueError(f"{name[:40]!r} is not what it claims, or is not an array of real numbers")


def _encode(tree: Any, arrays: dict[str, Any]) -> Any:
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
    if not isinstance(tree, str | int | float | None):
        raise TypeError(
            f"a file cannot hold a {type(tree).__name__}; keep to numbers, text and arrays, in "
            "dicts, lists and tuples"
        )
    return tree


def _decode(data: Any, members: dict[str, bytes]) -> Any:
    match data:
        case {"array": str(name)}:
            return _take_array(name, members)[()]
        case {"dict": list(pairs)}:
            pairs = _decode(pairs, members)
            try:
                return dict(pairs)
            except (TypeError, ValueError):
                raise ValueError("a dict in its header is not pairs of key and value") from None
        case {"tuple": list(items)}:
            return tuple(_decode(items, members))
        case dict():
            raise ValueError(f"its header has an unknown object, {data!r:.40}")
        case list():
            return [_decode(item, members) for item in data]
    return data


def retyped(saved: Any, model: Any) -> Any:
    """A file holds plain tuples, so a named one gets its type back from a model of it."""
    is_named = hasattr(model, "_fields") and isinstance(saved, tuple) and len(saved) == len(model)
    return like(model, list(map(retyped, saved, model))) if is_named else saved
