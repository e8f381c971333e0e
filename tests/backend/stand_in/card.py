"""The pretended card: its memory, its streams, and a log of all that it is asked to do."""

import threading
import weakref
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np

memory = SimpleNamespace(total=80 * 2**30, largest_block=np.inf)  # tests may lower either


class OutOfMemoryError(MemoryError):
    pass


@dataclass
class Log:
    """Sizes are in bytes. A launch is a kernel, a copy or fill within the card, or a graph."""

    uploads: list = field(default_factory=list)
    downloads: list = field(default_factory=list)
    allocations: list = field(default_factory=list)
    launches: list = field(default_factory=list)  # by name

    def clear(self):
        for entries in vars(self).values():
            entries.clear()


_logs = []
_alive = weakref.WeakValueDictionary()


@contextmanager
def logged():
    """The log of what happens within the block."""
    _logs.append(Log())
    try:
        yield _logs[-1]
    finally:
        _logs.pop()


def _note(kind, entry):
    for log in _logs:
        getattr(log, kind).append(entry)


class Stream:
    """Work is done at once, but is refused if a real card might have done it out of order."""

    def __init__(self, null=False, non_blocking=False):
        self.ptr = 0 if null else id(self)
        self._captured = None
        STREAMS[self.ptr] = self

    def __enter__(self):
        _thread.streams.append(self)
        return self

    def __exit__(self, *error):
        _thread.streams.pop()

    def record(self):
        return Event(_thread.latest if self in _thread.up_to_date else None)

    def wait_event(self, event):
        if event.after is _thread.latest:
            _thread.up_to_date.add(self)

    def begin_capture(self):
        if not self.ptr or self._captured is not None:
            raise RuntimeError("cudaErrorStreamCaptureUnsupported")
        self._captured = []

    def is_capturing(self):
        return self._captured is not None

    def end_capture(self):
        if self._captured is None:
            raise RuntimeError("cudaErrorIllegalState: the stream is not capturing")
        graph, self._captured = Graph(self._captured), None
        return graph

    def _take_turn(self):
        if _thread.latest and self not in _thread.up_to_date:
            raise RuntimeError("a race: this stream has not waited for the work of another")
        _thread.latest, _thread.up_to_date = object(), {self}


@dataclass
class Event:
    after: object


class Graph:
    def __init__(self, works):
        self._works = works

    def launch(self, stream=None):
        launch("graph", lambda: [work() for work in self._works], stream)


class MemoryPool:
    def malloc(self, size):
        """Only its identity matters: see `allocate`."""


class Device:
    @property
    def mem_info(self):
        return memory.total, memory.total


STREAMS = {}
_DEFAULT_STREAM = Stream(null=True)


class _PerThread(threading.local):
    def __init__(self):
        self.streams, self.allocators = [_DEFAULT_STREAM], []
        self.latest, self.up_to_date = None, set()  # the last work, and who has waited for it


_thread = _PerThread()


def get_current_stream():
    return _thread.streams[-1]


@contextmanager
def using_allocator(allocator=None):
    _thread.allocators.append(allocator)
    try:
        yield
    finally:
        _thread.allocators.pop()


def is_capturing():
    return get_current_stream().is_capturing()


def bytes_held():
    """By the arrays that are still alive."""
    return sum(values.nbytes for values in _alive.values())


def allocate(values):
    """Count the memory of a new NumPy array as the card's, for as long as the array lives."""
    size = values.nbytes
    if size > memory.largest_block:
        raise OutOfMemoryError(f"Out of memory allocating {size:,} bytes")
    if is_capturing() and not any(_thread.allocators):
        raise RuntimeError("a graph would keep the address of memory that the shared pool reuses")
    if size:
        _alive[id(values)] = values
        _note("allocations", size)


def launch(name, work, stream=None):
    """Do `work` now, or add it to the graph that the stream is capturing."""
    stream = stream or get_current_stream()
    if stream._captured is not None:
        stream._captured.append(work)
        return
    stream._take_turn()
    _note("launches", name)
    with np.errstate(all="ignore"):
        work()


def transfer(direction, size):
    if is_capturing():
        raise RuntimeError("a transfer is not permitted while the stream is capturing")
    get_current_stream()._take_turn()
    _note(direction, size)
