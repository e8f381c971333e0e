"""Physics-informed neural networks from scratch, in pure NumPy."""
