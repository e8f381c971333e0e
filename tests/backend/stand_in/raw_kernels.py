"""Running CUDA source on the CPU: g++ compiles it, and a loop plays each thread in turn."""

import ctypes
import getpass
import os
import re
import subprocess
import tempfile
import threading
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path

from tests.backend.stand_in import card
from tests.backend.stand_in.arrays import ndarray

DUMP_VARIABLE = "MINIPINN_KERNELS"  # names a folder, to which every source is written
CACHE = Path(tempfile.gettempdir()) / f"minipinn-kernels-{getpass.getuser()}"
SOURCES = []  # of every kernel made so far

_UNARY = """sqrt cbrt exp expm1 log log1p log2 log10 sin cos tan sinh cosh tanh asin acos atan asinh
    acosh atanh floor ceil rint fabs"""
_ARITIES = dict.fromkeys(_UNARY.split(), 1) | dict.fromkeys(["pow", "atan2", "hypot", "fmod"], 2)
# Declared by hand, because <cmath> takes longer to compile than a kernel does.
PRELUDE = (
    "#define __global__\nstatic __thread struct { unsigned x; } blockIdx, blockDim, threadIdx;\n"
)
PRELUDE += "".join(
    f'extern "C" {real} {name}{suffix}({", ".join([real] * arity)});\n'
    for name, arity in _ARITIES.items()
    for real, suffix in [("double", ""), ("float", "f")]
)
RUNNER = """
extern "C" void run_{key}(unsigned blocks, unsigned threads, void** a) {{
    blockDim.x = threads;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++)
        for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++) kernel_{key}({arguments});
}}
"""
DTYPES = {"double": "float64", "float": "float32", "bool": "bool"}
DTYPES |= {"long long": "int64", "int": "int32"}

_waiting = []  # starting g++ is the slow part, so a program's kernels are compiled together
_lock = threading.Lock()


class RawKernel:
    """Stricter than CuPy's, which checks no arguments and would compute rubbish."""

    def __init__(self, code, name):
        head = re.search(rf'extern "C" __global__ void {name}\((.*?)\)', code, re.DOTALL)
        self._parameters = re.findall(r"(const )?(\w[\w ]*)\*", head[1])
        if 8 * len(self._parameters) > 4096:
            raise RuntimeError("the kernel's parameters take more than 4 kB")
        self._code, self._name, self._run = code, name, None
        self._key = sha256((PRELUDE + RUNNER + code).encode()).hexdigest()[:24]
        SOURCES.append(code)
        with _lock:
            _waiting.append(self)
        if folder := os.environ.get(DUMP_VARIABLE):
            Path(folder).mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError), open(Path(folder, f"{self._key}.cu"), "x") as file:
                file.write(code)

    def __call__(self, grid, block, args):
        (blocks,), (threads,) = grid, block
        if not (blocks > 0 and 0 < threads <= 1024):
            raise RuntimeError("CUDA_ERROR_INVALID_VALUE: a grid or a block of that size")
        read, written = set(), []
        for (const, c_type), x in zip(self._parameters, args, strict=True):
            if not isinstance(x, ndarray) or x.dtype != DTYPES[c_type]:
                raise TypeError(f"a {c_type}* needs a device array of that type")
            memory = id(x._values if x._values.base is None else x._values.base)
            read.add(memory) if const else written.append(memory)
        if len(set(written) - read) < len(written):
            raise RuntimeError("a race: threads write to an array that is also another argument")
        if self._run is None:
            self._load()
        addresses = (ctypes.c_void_p * len(args))(*[x.data.ptr for x in args])
        card.launch("fused", partial(self._run, blocks, threads, addresses))

    def _load(self):
        with _lock:
            path = CACHE / f"{self._key}.so"
            batch = {k._key: k for k in [*_waiting, self] if not (CACHE / f"{k._key}.so").exists()}
            _waiting.clear()
            if batch:
                _compile(batch.values())
            self._run = ctypes.CDLL(str(path))[f"run_{self._key}"]

    def _text(self):
        arguments = ", ".join(f"({t}*)a[{i}]" for i, (_, t) in enumerate(self._parameters))
        code = self._code.replace(f"void {self._name}(", f"void kernel_{self._key}(")
        return code + RUNNER.format(key=self._key, arguments=arguments)


def _compile(kernels):
    """One library, linked into the cache under each kernel's key only once it is whole."""
    text = PRELUDE + "".join(kernel._text() for kernel in kernels)
    worth_optimising = re.search(r"if \(i < \d{4}", text)
    CACHE.mkdir(mode=0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        library = Path(folder, "kernels.so")
        flags = [
            "-O1" if worth_optimising else "-O0",
            "-shared",
            "-fPIC",
            "-pipe",
            "-Wl,-Bsymbolic",
        ]
        # With no libraries to link, it takes libm from the Python process that loads it.
        command = ["g++", *flags, "-nostdlib", "-x", "c++", "-", "-o", library]
        result = subprocess.run(command, input=text, capture_output=True, text=True)
        if result.returncode:
            raise RuntimeError(f"g++ refused a kernel:\n{result.stderr[:2000]}")
        for kernel in kernels:
            with suppress(FileExistsError):  # another worker was quicker
                os.link(library, CACHE / f"{kernel._key}.so")
