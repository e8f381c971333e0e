"""Short runs of `solve`, which leave its defaults alone."""

import minipinn as mp


def briefly(problem, steps=230, **options):
    """The first 200 steps are Adam's."""
    return mp.solve(problem, callback=lambda p: p.step >= steps, progress=False, **options)


def assert_estimated(solution, exact, within=1.5):
    for name, error in solution.error(exact).items():
        estimate = solution.estimated_error.get(name, error)
        assert error / within - 1e-12 < estimate < error * within + 1e-12, (name, estimate, error)
