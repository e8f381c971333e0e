"""The experiments of "Prevention is Better than Cure: Handling Basis Collapse and Transparency in
Dense Networks".

activations   Figs. 3–7                  extrapolation, loss surfaces and the scale of the labels
shapes        Figs. 8–10, 12             width against depth
collapse      Fig. 11                    collapse itself, the printed penalty, and two remedies
forms         Figs. 1–2, 13–16, Tables 1–3   from data and from equations
comparison    Fig. 17, Table 4           against Raissi's networks, and beyond the paper

They share `tasks` and `equations` (what is fitted), `training`, `drawing`, and the `rule` by which
their seeds are judged.
"""

from dataclasses import replace

from minipinn.papers.basis_collapse import activations, collapse, comparison, forms, shapes
from minipinn.papers.basis_collapse.rule import RULE
from minipinn.papers.experiment import in_order

EXPERIMENTS = in_order(
    [replace(each, rule=RULE) for each in part.EXPERIMENTS]
    for part in (activations, shapes, collapse, forms, comparison)
)
