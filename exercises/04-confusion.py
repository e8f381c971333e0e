"""Two derivatives that get confused.

These dual numbers carry a tag, so that they can nest: a higher tag treats anything with a lower
one as a constant. The class is right. But `derivative` gives wrong answers when one call of it
happens inside another. Mend `derivative`.
"""

from itertools import count

tags = count(1)  # next(tags) is 1, then 2, then 3, ...


class Dual:
    def __init__(self, value, tangent, tag):
        self.value, self.tangent, self.tag = value, tangent, tag

    def __add__(self, other):
        tag = max(self.tag, getattr(other, "tag", 0))
        (x, dx), (y, dy) = parts(self, tag), parts(other, tag)
        return Dual(x + y, dx + dy, tag)

    def __mul__(self, other):
        tag = max(self.tag, getattr(other, "tag", 0))
        (x, dx), (y, dy) = parts(self, tag), parts(other, tag)
        return Dual(x * y, dx * y + x * dy, tag)

    __radd__, __rmul__ = __add__, __mul__


def parts(number, tag):
    """The value and the tangent of a number, as the derivative with this tag sees them."""
    return (number.value, number.tangent) if getattr(number, "tag", 0) == tag else (number, 0.0)


def derivative(f, x):
    """f′(x). The inner derivative below is 1 whatever x is, so the outer one is 1 too.

    >>> derivative(lambda x: x * derivative(lambda y: x + y, 1.0), 1.0)
    1.0
    """
    tag = next(tags)
    return parts(f(Dual(x, 1.0, tag)), tag)[1]


# Nothing below is handed out.
from minipinn.classroom.exercise import Exercise, Function

exercise = Exercise(
    derivative,
    "debug",
    3,
    [
        "In the example, x and y are both dual numbers. What is the tangent of x + y?",
        "The inner call must see x as a constant, so it needs a higher tag than x has.",
        "Take a new tag for each call, and use the same one to read the result.",
    ],
)


@exercise.case
def _(rng, n):
    a, x, y = rng.integers(2, 9, 3).tolist()
    f = Function(f"lambda x, y: x * x * y + {a} * y * y + x")
    return (f, float(x), float(y)), 3 * x**2 + 2 * a * y


@exercise.trial
def _(derivative, f, x, y):
    """The check takes derivative(lambda x: x * derivative(lambda y: f(x, y), y), x)."""
    return derivative(lambda x: x * derivative(lambda y: f(x, y), y), x)


@exercise.mistake("The inner derivative picks up the tangent of the outer one's variable.")
def _(f, x):
    tag = 1
    return parts(f(Dual(x, 1.0, tag)), tag)[1]


@exercise.mistake("The result is read with another tag than the one that went in.")
def _(f, x):
    return parts(f(Dual(x, 1.0, next(tags))), next(tags))[1]
