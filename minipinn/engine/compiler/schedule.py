"""The order in which a program computes its nodes.

Each sweep goes through the whole network before the next begins, so in the order of tracing, a
layer's arrays have left the cache by the time that they are wanted again. Here a node runs as soon
as its last argument has, while that argument is still in the cache.
"""

from collections import defaultdict
from collections.abc import Sequence

from minipinn.engine.graph import Node, toposort


def scheduled(outputs: Sequence[Node]) -> list[Node]:
    """Every node that the outputs need, each as soon after its arguments as can be.

    >>> import numpy as np
    >>> from minipinn.engine.graph import placeholder
    >>> x = placeholder((3,), float)
    >>> first, second = np.sin(x), np.cos(x)
    >>> [node.op for node in scheduled([np.exp(first), np.sqrt(second)])]
    [input, cos, sqrt, sin, exp]
    """
    nodes = toposort(outputs)
    users = defaultdict(list)
    for node in nodes:
        for arg in node.args:
            users[arg].append(node)
    awaited = {node: len(node.args) for node in nodes}
    order, ready = [], [node for node in reversed(nodes) if not node.args]
    while ready:
        order.append(node := ready.pop())  # the one that became ready last
        for user in users[node]:
            awaited[user] -= 1
            if not awaited[user]:
                ready.append(user)
    return order
