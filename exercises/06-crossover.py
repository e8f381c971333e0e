"""When does the GPU break even?

In a simple model, a step on N points takes

    CPU:  N · cpu_point                  GPU:  launches · launch + N · gpu_point

seconds. Predict the N at which the two are equal, beyond which the GPU is faster. If the GPU never
catches up, return `float("inf")`. Do not round.
"""


def crossover(launches, launch, cpu_point, gpu_point):
    """A number of points.

    >>> round(crossover(launches=100, launch=1e-5, cpu_point=3e-6, gpu_point=1e-6))
    500
    """
    saving = cpu_point - gpu_point
    return launches * launch / saving if saving > 0 else float("inf")


# Nothing below is handed out.
from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    crossover,
    "predict",
    1,
    [
        "The GPU starts behind by the cost of its launches. How much does it gain with each point?",
        "If it gains nothing with each point, or loses, it never catches up.",
    ],
)


@exercise.case
def _(rng, n):
    launches, points = int(rng.integers(5, 40)) * 10, int(rng.integers(1, 9)) * 100
    launch, gpu = (1 + n % 3) * 1e-5, (1 + n % 2) * 1e-6
    if n in (3, 6):
        return (launches, launch, gpu / (1 + n % 2), gpu), float("inf")
    return (launches, launch, (launches * launch + points * gpu) / points, gpu), points


@exercise.mistake("The GPU's own time for each point is left out.")
def _(launches, launch, cpu_point, gpu_point):
    return launches * launch / cpu_point


@exercise.mistake("If the GPU is the slower for each point, there is no crossover at any N.")
def _(launches, launch, cpu_point, gpu_point):
    saving = cpu_point - gpu_point
    return launches * launch / saving if saving else float("inf")
