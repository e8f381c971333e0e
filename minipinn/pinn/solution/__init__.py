"""What `solve` returns. It holds an exported graph, and none of the problem's code."""
