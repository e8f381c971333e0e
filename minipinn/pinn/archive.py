"""The container in which solutions and checkpoints are saved: an `.npz` file with no pickle.

Its member `header` holds JSON: the format's name and version, and a tree of plain data. Each
array in the tree is stored as a member of its own, and the tree names it.
"""

import glob
import json
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias
from uuid import uuid4

import numpy as np

from minipinn.backend import backend_of, is_array
from minipinn.engine.tree import Tree
from minipinn.pinn.forms import is_whole, require_form

PathLike: TypeAlias = str | os.PathLike[str]

FORMAT = "minipinn"
VERSION = 1
MAX_BYTES = 2**31  # the largest checkpoint of a dense optimiser takes 0.8 GB
MAX_HEADER_BYTES = 2**27
MAX_INFLATION = 100  # we store members as they are, but a user may have compressed the file
MAX_AXES = 30  # NumPy broadcasts at most 32, and a batch adds one

DTYPES = {np.dtype(code).str[1:]: np.dtype(code) for code in "?bhiqBHIQefdg"}  # such as "f8"
# What `np.save` writes in front of an array of real numbers, after ten bytes that mark the format.
NPY_HEADER = re.compile(
    r"{'descr': '([<>|])(\w+)', 'fortran_order': (True|False), 'shape': \(([\d, ]{0,200})\), } *\n"
)


def write(path: PathLike, content: dict[str, Tree]) -> None:
    """Write beside the file and then rename, so that a failure leaves the old file whole."""
    arrays: dict[str, Any] = {}
    header = {"format": FORMAT, "version": VERSION, "content": _encode(content, arrays)}
    text = json.dumps(header, separators=(",", ":")).encode()
    total = len(text) + sum(array.nbytes for array in arrays.values())
    if total > MAX_BYTES or len(text) > MAX_HEADER_BYTES:
        raise ValueError(
            f"{path}: {total:,} bytes is more than `load` reads back ({MAX_BYTES:,}, of which "
            f"{MAX_HEADER_BYTES:,} for the graph); use a smaller network, or LBFGS in a checkpoint"
        )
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
        probe = folder / f".{uuid4().hex}"  # on Windows, `tempfile` tries again and again
        probe.touch()
        probe.unlink()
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


def _content(members: dict[str, bytes]) -> dict[str, Tree]:
    if len(members.get("header.npy", b"")) > MAX_HEADER_BYTES:
        raise Refused(f"too large: its header is over {MAX_HEADER_BYTES:,} bytes")
    text = _take_array("header", members).tobytes()
    try:
        header = json.loads(text)
    except ValueError as error:
        raise ValueError("its header is not JSON") from error
    require_form(header, {"format": lambda name: name == FORMAT, "version": is_whole}, "header")
    if header["version"] > VERSION:
        raise Refused(
            f"it has format version {header['version']}, newer than the version {VERSION} that "
            "this minipinn reads; upgrade minipinn"
        )
    require_form(header, {"version": lambda n: n >= 1, "content": {"dict": list}}, "header")
    return _decode(header["content"], members)


def _take_array(name: str, members: dict[str, bytes]) -> np.ndarray:
    """`np.load` would allocate whatever size a member claims. This takes the bytes that exist.

    The member is removed, or a small file could name one array a million times.
    """
    data = members.pop(f"{name}.npy", None)
    if data is None:
        raise ValueError(f"array {name[:40]!r} is missing, or is used twice")
    start = 10 + int.from_bytes(data[8:10], "little")
    found = NPY_HEADER.fullmatch(data[10:start].decode("latin-1"))
    if not data.startswith(b"\x93NUMPY\x01") or not found or found[2] not in DTYPES:
        raise ValueError(f"{name[:40]!r} is not an array of real numbers")
    dtype, shape = DTYPES[found[2]], [int(length) for length in re.findall(r"\d+", found[4])]
    is_possible = len(shape) <= MAX_AXES and prod(filter(None, shape)) <= MAX_BYTES
    if not is_possible or prod(shape) * dtype.itemsize != len(data) - start:
        raise ValueError(f"array {name[:40]!r} is not what it claims")
    flat = np.frombuffer(
        data, dtype.newbyteorder(">" if found[1] == ">" else "<"), offset=start
    ).astype(dtype)
    return flat.reshape(shape, order="F" if found[3] == "True" else "C")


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


def _decode(data: Any, members: dict[str, bytes]) -> Tree:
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
