"""`--device` runs the tests on a GPU or its stand-in, at the level that MINIPINN_GPU names."""

import pytest

from tests import devices


def pytest_addoption(parser):
    parser.addoption("--device", choices=devices.CHOICES, default="cpu", help=__doc__)


def pytest_configure(config):
    config.addinivalue_line("markers", "cpu_only(reason): skipped on any other device")
    config.addinivalue_line("markers", "needs_cupy: needs the real CuPy package, but no GPU")
    devices.CHOSEN = config.getoption("--device")


def pytest_runtest_setup(item):
    if (mark := item.get_closest_marker("cpu_only")) and devices.CHOSEN != "cpu":
        pytest.skip(f"for the CPU only: {mark.args[0]}")
