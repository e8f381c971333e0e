"""Checkpoints, and `load`. The format itself is in `minipinn/storage`."""
