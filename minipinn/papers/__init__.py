"""Every figure and table of the two papers, as experiments. `minipinn reproduce` runs them.

experiment   a claim, its runs and its criteria
runs         one run, and the folder that keeps the finished ones
records      the figure and JSON record of an experiment; ours ship in `records/`
costs        how long it all takes
"""

from minipinn.papers import basis_collapse, coupled_net
from minipinn.papers.experiment import Experiment
from minipinn.spelling import suggest

__all__ = ["EXPERIMENTS", "select"]

EXPERIMENTS = {
    each.id: each for paper in (coupled_net, basis_collapse) for each in paper.EXPERIMENTS
}


def select(name: str) -> list[Experiment]:
    """The experiment with this ID, or all those of a paper.

    >>> [each.id for each in select("coupled-net/fig2")], len(select("coupled-net"))
    (['coupled-net/fig2'], 21)
    """
    wanted = name.lower().rstrip("/")
    found = [each for key, each in EXPERIMENTS.items() if wanted in (key, key.split("/")[0])]
    if not found:
        whole = [key for key in EXPERIMENTS if key.endswith(f"/{wanted}")]
        papers = dict.fromkeys(key.split("/")[0] for key in EXPERIMENTS)
        hint = (
            f"Did you mean {' or '.join(whole)}?"
            if whole
            else suggest(wanted, [*papers, *EXPERIMENTS])
        )
        raise ValueError(f"no experiment is called {name!r}. {hint}")
    return found
