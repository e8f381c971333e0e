"""The experiments of "Deep Coupling Learning for Solving PDEs", which proposes CoupledNet.

It is by Lingshi Meng, Haosen Shi and Sinno Jialin Pan (ICML 2026). Sections, figures and tables
are numbered as in their earlier submission.

depth            Figs. 2–3             derivatives, and an ODE's error, against depth
high_frequency   Table 1, Figs. 4, 6–8 rivals and ablations
high_range       Fig. 5                CoupledNet against PirateNet
benchmarks       Table 2, Figs. 9–12   six standard PDEs
spectral_bias    Figs. 13–16           the tangent kernel, and the determinant, through training
published        Section 5.1           with the network and settings of the authors' code

They share `posing` (problems), `recipe` and `sizes` (settings), `training` and `drawing`.
"""

from minipinn.papers.coupled_net import (
    benchmarks,
    depth,
    high_frequency,
    high_range,
    published,
    spectral_bias,
)
from minipinn.papers.experiment import in_order

EXPERIMENTS = in_order(
    part.EXPERIMENTS
    for part in (depth, high_frequency, high_range, benchmarks, spectral_bias, published)
)
