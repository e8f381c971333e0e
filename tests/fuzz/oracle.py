"""What a reader may do with a file: read it, or refuse it in one line of our own words."""

import ast
import dis
import sys
import warnings
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from traceback import walk_stack

from minipinn import SolutionWarning

CANARY = "fuzz_canary"  # planted in files, so that it can be recognised where it must not go
TEXTS = [CANARY, f"__import__('{CANARY}')", f"0); {CANARY}(", f"{{0.{CANARY}}}", f"../{CANARY}"]
LONGEST_MESSAGE = 1000
FORBIDDEN = ("exec", "compile", "import", "open", "pickle.", "subprocess.", "os.system", "socket.")

_watches = []  # the folder that may be opened, and the forbidden events so far


class Fault(BaseException):
    """Not an Exception, so that no handler in the library can swallow it."""


def outcome(action, path):
    """Whether `action(path)` "read" the file or "refused" it. Anything else raises a Fault."""
    with _watching(path.parent), warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".* outside the domain")  # ours, and no fault
        warnings.simplefilter("ignore", SolutionWarning)
        try:
            action(path)
        except Exception as error:
            _judge(error, path.parent)
            return "refused"
    return "read"


def _judge(error, folder):
    # The folder's random name could hold a cause's text, such as "0", by chance.
    message, cause = str(error).replace(str(folder), ""), error
    while cause is not None:
        is_ours, place = _origin(cause)
        # Our handler may translate another library's error, but not merely pass its text on.
        text = str(cause).replace(str(folder), "")
        shows = cause is error or (text and text in message)
        if isinstance(cause, MemoryError | Warning) or (shows and not is_ours):
            raise Fault(f"{type(cause).__name__} under {place}", message)
        cause = cause.__context__
    if not isinstance(error, ValueError | OSError):
        raise Fault(f"{type(error).__name__} under {_origin(error)[1]}", message)
    if "\n" in message or len(message) > LONGEST_MESSAGE:
        raise Fault("a message that is not one short line", message)


def _origin(error):
    """Whether a `raise` in minipinn made the error, and the last of our lines that it passed."""
    trace, is_ours, place = error.__traceback__, False, "no line of ours"
    while trace is not None:
        frame = trace.tb_frame
        is_ours = frame.f_globals.get("__name__", "").startswith("minipinn.")
        if is_ours:
            place = f"{Path(frame.f_code.co_filename).name}:{trace.tb_lineno}"
            is_ours = dis.opname[frame.f_code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"
        trace = trace.tb_next
    return is_ours, place


@contextmanager
def _watching(folder):
    _add_hook()
    events = []
    _watches.append((folder.resolve(), events))
    try:
        yield
    finally:
        _watches.pop()
    if events:
        raise Fault(f"the event {events[0][0]}", repr(events[0][1]))


@cache  # an audit hook cannot be removed, so there is only ever one
def _add_hook():
    sys.addaudithook(_audit)


def _audit(event, arguments):
    if not _watches or not event.startswith(FORBIDDEN):
        return
    folder, events = _watches[-1]
    if event == "compile" and sys._getframe(2).f_code is ast.literal_eval.__code__:
        return  # `np.load` parses an array's header so, and runs nothing
    if event == "open":
        file = arguments[0]
        if isinstance(file, int) or Path(file).resolve().parent == folder:
            return
    if CANARY in repr(arguments) or not _is_late_import(event, arguments):
        events.append((event, arguments))


def _is_late_import(event, arguments):
    """Python loads a codec, and NumPy a part of itself, when it is first needed."""
    if event == "import":
        return arguments[0].partition(".")[0] in {"numpy", *sys.stdlib_module_names}
    return any("<frozen importlib" in f.f_code.co_filename for f, _ in walk_stack(sys._getframe()))
