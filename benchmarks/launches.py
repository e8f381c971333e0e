"""Count the launches of one Adam step of `solve` on Burgers' equation, at each level of the GPU.

    python -m benchmarks.launches

It needs g++ and no GPU: the counts come from the tests' stand-in for CuPy. A launch is a kernel, a
matrix product, a copy or a graph, and the step's copies in and out are included.
"""

import json
import os
from pathlib import Path
from unittest.mock import patch

import minipinn as mp
from minipinn.backend.gpu import LEVELS
from minipinn.engine.compiler import fusion
from minipinn.engine.derivative import MODES
from minipinn.problems.evolution import burgers
from tests.backend.stand_in import card
from tests.backend.stand_in.module import installed

NETWORKS = {
    "MLP 3x20": mp.MLP(width=20, depth=3),
    "MLP 4x256": mp.MLP(width=256, depth=4),
    "CoupledNet 8x256": mp.CoupledNet(width=256, depth=8),
}
POINTS = 32  # the counts do not depend on this, while the points fit one tile
RECORD = Path(__file__).parent / "records" / "launches.json"


class Counted(Exception):
    """Ends `solve` early, since its closing report would compile more programs."""


def second_step(problem, level, **options):
    """The stand-in's log of the second step of `solve`; the first also compiles and uploads."""
    options = {"optimizer": mp.Adam(3), "points": POINTS, "scale": False} | options
    with installed(), patch.dict(os.environ, MINIPINN_GPU=level), card.logged() as log:

        def watch(progress):
            if progress.step == 2:
                raise Counted
            log.clear()

        try:
            mp.solve(
                problem, device="gpu", progress=False, estimate=False, callback=watch, **options
            )
        except Counted:
            return log
    raise RuntimeError("training ended before its second step")


def count(problem, net, mode):
    launches = lambda level: len(second_step(problem, level, net=net, derivatives=mode).launches)
    counts = {level: launches(level) for level in LEVELS}
    with patch.object(fusion, "_stack_products", lambda outputs, backend: outputs):
        return counts | {"fused_without_stacking": launches("fused")}


def main():
    problem, rows = burgers().problem, []
    print(f"{'network':18}{'derivatives':22}kernels  fused  replay  ratio  without stacking")
    for name, net in NETWORKS.items():
        for mode in MODES:
            counts = count(problem, net, mode)
            kernels, fused, replay, unstacked = counts.values()
            rows.append({"network": name, "derivatives": mode} | counts)
            print(
                f"{name:18}{mode:22}{kernels:7}{fused:7}{replay:8}{kernels / fused:7.2f}"
                f"{unstacked:9} ({kernels / unstacked:.2f})"
            )
    record = {"counted_on": "the stand-in for CuPy", "points": POINTS, "launches_a_step": rows}
    RECORD.write_text(json.dumps(record, indent=2) + "\n")


if __name__ == "__main__":
    main()
