"""The machine on which a result was measured."""

import platform
from pathlib import Path
from typing import Any

import numpy as np

from minipinn.backend import backend_named


def describe_hardware(device: str = "cpu") -> dict[str, Any]:
    info = Path("/proc/cpuinfo")
    lines = info.read_text(encoding="utf-8").splitlines() if info.exists() else []
    field = lambda key: next((x.split(":")[1].strip() for x in lines if x.startswith(key)), "")
    return backend_named(device).describe() | {
        "processor": field("model name") or platform.processor(),
        "vector extensions": [
            name for name in ("avx2", "avx512f") if name in field("flags").split()
        ],
        "python": platform.python_version(),
        "numpy": np.__version__,
    }
