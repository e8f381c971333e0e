"""Our own solutions, against the files of Raissi's that they stand in for."""

import numpy as np
import pytest
from scipy.io import loadmat

from minipinn.problems import datasets
from tests.problems.oracles import RAISSI_BURGERS


@pytest.mark.parametrize(
    ("solver", "name"),
    [
        (datasets.burgers_gaussian, "deephpms_burgers_gauss.mat"),
        (datasets.burgers_sine, "deephpms_burgers_sine.mat"),
        (datasets.kdv_sine, "deephpms_kdv_sine.mat"),
        (datasets.kuramoto_sivashinsky, "deephpms_ks.mat"),
        (datasets.schrodinger_soliton, "pinns_nls.mat"),
    ],
)
def test_it_matches_raissis_file(solver, name):
    path = RAISSI_BURGERS.with_name(name)
    if not path.exists():
        pytest.skip(f"{name} is absent")
    file, ours = loadmat(path), solver()
    x, t, u = file["x"], file.get("t", file.get("tt")), file.get("usol", file.get("uu"))
    if solver is datasets.kuramoto_sivashinsky:  # this file repeats its first point at the end
        x, u = x.ravel()[:-1], u[:-1]
    for coordinate, expected in zip("xt", np.meshgrid(x, t), strict=True):
        np.testing.assert_allclose(ours[coordinate], expected.ravel(), rtol=0, atol=1e-12)
    distance = np.linalg.norm(ours["u"] + 1j * ours.get("v", 0) - u.T.ravel()) / np.linalg.norm(u)
    assert distance < 1e-7
