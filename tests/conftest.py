"""`--device` runs the tests on a GPU or its stand-in, at the level that MINIPINN_GPU names."""

import inspect
import os
from contextlib import ExitStack
from importlib.machinery import PathFinder

import pytest

import minipinn as mp
from tests import devices
from tests.backend.stand_in.module import installed


def pytest_addoption(parser):
    parser.addoption("--device", choices=devices.CHOICES, default="cpu", help=__doc__)


def pytest_configure(config):
    config.addinivalue_line("markers", "cpu_only(reason): skipped on any other device")
    config.addinivalue_line("markers", "needs_cupy: needs the real CuPy package, but no GPU")
    config.addinivalue_line("markers", "estimating: `solve` estimates its error, as by default")
    devices.CHOSEN = config.getoption("--device")
    if devices.CHOSEN == "stand-in":
        stack = ExitStack()
        stack.enter_context(installed())
        config.add_cleanup(stack.close)


def pytest_report_header():
    level = os.environ.get("MINIPINN_GPU") or "default"
    return f"device: {devices.CHOSEN}" + ("" if devices.CHOSEN == "cpu" else f", level: {level}")


def pytest_runtest_setup(item):
    if (mark := item.get_closest_marker("cpu_only")) and devices.CHOSEN != "cpu":
        pytest.skip(f"for the CPU only: {mark.args[0]}")
    if item.get_closest_marker("needs_cupy") and not PathFinder.find_spec("cupy"):
        pytest.skip("CuPy is not installed")


@pytest.fixture(autouse=True)
def no_estimate_unless_marked(request, monkeypatch):
    """Most tests are about training, and an estimate would take far longer than their few steps."""
    is_documentation = isinstance(request.node, pytest.DoctestItem)
    if not is_documentation and not request.node.get_closest_marker("estimating"):
        monkeypatch.setitem(inspect.unwrap(mp.solve).__kwdefaults__, "estimate", False)
    # Tests count operations, and must pass on a slow machine too.
    monkeypatch.setattr("minipinn.pinn.assess.error.thread_time", lambda: 0.0)
