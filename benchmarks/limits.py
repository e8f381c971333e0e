"""What ten times the size costs, below each limit that the book states."""

import json
import os
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy starts its threads

import numpy as np

import minipinn as mp
from minipinn.diagnostics import tangent_kernel
from minipinn.papers.hardware import describe_hardware

RECORD = Path(__file__).parent / "records" / "limits.json"
LINE = mp.Box(x=(0, 1))
DECAY = mp.Problem(LINE, conditions={"ode": mp.Condition(LINE, lambda u, x: mp.d(u, x) + u - 1)})

# Each function prepares a job of a given size, and returns it.


def forty_steps(optimizer, parameters, folder):
    stiffness = np.geomspace(1, 1e4, parameters)
    loss = lambda x: np.sum(stiffness * x**2)

    def job():
        x = np.ones(parameters)
        state = optimizer.init(x)
        for _ in range(40):
            x, state = optimizer.step(loss, x, state)

    return job


def least_squares(points, folder):
    options = {"net": mp.MLP(16, 2), "points": points, "scale": False, "progress": False}
    return lambda: mp.solve(DECAY, optimizer=mp.LevenbergMarquardt(10), estimate=False, **options)


def kernel(points, folder):
    net = mp.MLP(20, 3)
    return lambda: tangent_kernel(net, net.init(1, 1), np.linspace(-1, 1, points))


def long_graph(operations, folder):
    def chain(x):
        for _ in range(operations):
            x = np.sin(x)
        return x

    return lambda: mp.jit(mp.grad(chain))(1.0)


def polygon(vertices, folder):
    angles = np.linspace(0, 2 * np.pi, vertices, endpoint=False)
    return lambda: mp.Polygon(x=np.cos(angles), y=np.sin(angles))


def table(rows, folder):
    values = np.random.default_rng(0).normal(size=(rows, 3))
    np.savetxt(path := folder / f"{rows}.csv", values, "%.6g", ",", header="x,t,u", comments="")
    return lambda: mp.read_csv(path)


def saved(parameters, folder):
    net = mp.MLP(round(parameters**0.5), 2)
    solution = mp.solve(
        DECAY, net=net, optimizer=mp.Adam(0), points=1, scale=False, estimate=False, progress=False
    )
    solution.save(path := folder / f"{parameters}.npz")
    return lambda: mp.load(path)


# The job, its smaller size, and the factor that the mathematics needs for ten times that.
JOBS = {
    "40 steps of `SSBroyden`, by parameters": (
        lambda *a: forty_steps(mp.SSBroyden(), *a),
        1000,
        100,
    ),
    "40 steps of `LBFGS`, by parameters": (lambda *a: forty_steps(mp.LBFGS(), *a), 100_000, 10),
    "10 steps of `LevenbergMarquardt`, by points": (least_squares, 5000, 10),
    "`tangent_kernel`, by points": (kernel, 1000, 100),
    "Compiling a gradient, by operations": (long_graph, 5000, 10),
    "`Polygon`, by vertices": (polygon, 1000, 100),
    "`read_csv`, by rows": (table, 50_000, 10),
    "`load`, by parameters": (saved, 400_000, 10),
}


def cost(job):
    """CPU seconds, and then from a second run, since tracing slows it, the most bytes in use."""
    began = process_time()
    job()
    seconds = process_time() - began
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds, peak])


def main():
    rows = {}
    with TemporaryDirectory() as folder:
        for name, (prepare, size, needed) in JOBS.items():
            small, large = (cost(prepare(n, Path(folder))) for n in (size, 10 * size))
            time, memory = (large / small).round(1).tolist()
            rows[name] = {"size": size, "needed": needed, "time": time, "memory": memory}
            print(name, rows[name], f"{large[0]:.2f} s, {large[1] / 1e6:.0f} MB", flush=True)
    record = {"machine": describe_hardware() | {"cores": 1}, "ten times the size": rows}
    RECORD.write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
