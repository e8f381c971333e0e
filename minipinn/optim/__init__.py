"""Optimisers and learning-rate schedules. They know nothing of equations."""

from minipinn.optim.broyden import SSBroyden
from minipinn.optim.first_order import AdaGrad, Adam
from minipinn.optim.lbfgs import LBFGS
from minipinn.optim.marquardt import LevenbergMarquardt
from minipinn.optim.schedules import CosineDecay, ExponentialDecay

__all__ = [
    "LBFGS",
    "AdaGrad",
    "Adam",
    "CosineDecay",
    "ExponentialDecay",
    "LevenbergMarquardt",
    "SSBroyden",
]
