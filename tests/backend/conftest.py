"""These tests always have a GPU: the stand-in, unless `--device gpu` asks for a real one."""

from contextlib import nullcontext

import pytest

from minipinn.backend.gpu import LEVELS
from tests import devices
from tests.backend.stand_in.module import installed


@pytest.fixture
def stand_in():
    """The stand-in whatever the device, for tests that read its log or make it fail."""
    with installed() as cupy:
        yield cupy


@pytest.fixture
def gpu(monkeypatch):
    """Sends `compiled`, `interpreted`, `placed` and `solve` to the GPU."""
    is_real = devices.CHOSEN == "gpu"
    monkeypatch.setattr(devices, "CHOSEN", "gpu" if is_real else "stand-in")
    with nullcontext() if is_real else installed():
        yield


@pytest.fixture(params=LEVELS)
def level(request, monkeypatch):
    monkeypatch.setenv("MINIPINN_GPU", request.param)
    return request.param


@pytest.fixture
def fused(gpu, monkeypatch):
    monkeypatch.setenv("MINIPINN_GPU", "fused")
