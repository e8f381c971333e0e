"""Layers and networks. Each is immutable, and has `init` and a call; parameters are plain dicts."""

from minipinn.nn.coupled import CoupledBlock, CoupledNet
from minipinn.nn.embeddings import Fourier, Periodic, ResidualFourier
from minipinn.nn.fitted import FittedStart
from minipinn.nn.gated import ModifiedMLP, PirateNet
from minipinn.nn.layers import Dense, LayerNorm
from minipinn.nn.mlp import MLP, ResNet
from minipinn.nn.patches import Patches
from minipinn.nn.similarity import similarity_loss

__all__ = [
    "MLP",
    "CoupledBlock",
    "CoupledNet",
    "Dense",
    "FittedStart",
    "Fourier",
    "LayerNorm",
    "ModifiedMLP",
    "Patches",
    "Periodic",
    "PirateNet",
    "ResNet",
    "ResidualFourier",
    "similarity_loss",
]
