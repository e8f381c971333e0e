"""Count the parameters.

A network has `depth` hidden layers of `width` neurons, each neuron with a bias, and one output
with no bias. Derive the number of its parameters. For two inputs and depth 3, your formula should
come to 2w² + 6w, as in Table 4 of the basis-collapse paper.
"""


def parameter_count(inputs, width, depth):
    """A whole number.

    >>> parameter_count(inputs=2, width=4, depth=3)
    56
    """
    return (inputs + 1) * width + (depth - 1) * (width + 1) * width + width


# Nothing below is handed out.
import minipinn as mp
from minipinn.classroom.exercise import Exercise
from minipinn.engine.tree import ravel_pytree

exercise = Exercise(
    parameter_count,
    "derive",
    1,
    [
        "A layer from a features to b has a · b weights and b biases.",
        "Only the first hidden layer sees the inputs. How many go from `width` to `width`?",
    ],
)


def by_library(inputs, width, depth):
    return ravel_pytree(mp.MLP(width, depth, output=mp.Dense(bias=False)).init(inputs, 1)).size


@exercise.case
def _(rng, n):
    arguments = int(rng.integers(1, 4)), n + 2, 1 + n // 2
    return arguments, by_library(*arguments)


@exercise.mistake("One too many: the output has no bias.")
def _(inputs, width, depth):
    return parameter_count(inputs, width, depth) + 1


@exercise.mistake("There are depth − 1 square matrices between `depth` hidden layers.")
def _(inputs, width, depth):
    return parameter_count(inputs, width, depth + 1)


exercise.shortcut(mp.MLP)(by_library)
