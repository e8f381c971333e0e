"""Layers and networks. Each is immutable, and has `init` and a call; parameters are plain dicts."""

from minipinn.nn.coupled import CoupledBlock, CoupledNet
from minipinn.nn.layers import Dense, Fourier, LayerNorm
from minipinn.nn.mlp import MLP
from minipinn.nn.similarity import similarity_loss

__all__ = ["MLP", "CoupledBlock", "CoupledNet", "Dense", "Fourier", "LayerNorm", "similarity_loss"]
