"""Every exercise is sound: only a right answer passes, and each wrong one is recognised."""

import doctest
import json

import pytest

from minipinn.classroom import catalogue, feedback, handouts, submissions
from minipinn.classroom.checking import NOT_STARTED, judge
from minipinn.classroom.exercise import KINDS

each_exercise = pytest.mark.parametrize("name", catalogue.ids())
SEEDS = range(3)


def test_the_set_covers_the_book():
    names = catalogue.ids()
    assert len(names) >= 40 and all(len(catalogue.ids(n)) >= 2 for n in range(1, 19))
    assert {catalogue.load(name).kind for name in names} == set(KINDS)
    assert not [(a, b) for a in names for b in names if a != b and a in b]  # files go by these


@each_exercise
def test_the_solution_passes_and_gives_the_worked_example(name):
    solution = catalogue.load(name).solution
    for seed in SEEDS:
        assert (outcome := judge(name, solution, seed)), outcome
    (example,) = doctest.DocTestFinder().find(solution, module=False, globs=solution.__globals__)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


@each_exercise
@pytest.mark.parametrize("make, suffix", [(handouts.script, ".py"), (handouts.notebook, ".ipynb")])
def test_the_stub_fails_until_the_solution_is_put_in(name, make, suffix, tmp_path):
    exercise, path = catalogue.load(name), tmp_path / f"{name}{suffix}"
    path.write_text(text := make(name), encoding="utf-8")
    outcome = submissions.run(name, path, 0)
    assert outcome.result == "failed"
    bug = next(iter(exercise.mistakes))
    assert outcome.cause == (bug if exercise.kind == "debug" else NOT_STARTED)

    text = text if suffix == ".py" else "".join(c["source"] for c in json.loads(text)["cells"])
    assert "exercise." not in text and not any(hint in text for hint in exercise.hints)
    assert handouts.solution_code(name).replace("\n", "\n    ") not in text

    path = tmp_path / "solved.py"
    path.write_text(catalogue.source(name).partition(handouts.DIVIDER)[0], encoding="utf-8")
    assert submissions.run(name, path, 0)


@each_exercise
def test_each_typical_mistake_gets_its_own_message(name):
    exercise = catalogue.load(name)
    assert len(exercise.mistakes) >= 2 and len(exercise.hints) >= 2
    for message, wrong in exercise.mistakes.items():
        for seed in SEEDS:
            outcome = judge(name, wrong, seed)
            assert (outcome.result, outcome.cause) == ("failed", message)
            assert "expected:" in outcome.evidence and len(outcome.evidence) < 1500


@each_exercise
def test_a_constant_fails_even_if_it_is_right_once(name):
    exercise, first = catalogue.load(name), []

    def constant(*arguments):
        first[:] = first or [exercise.solution(*arguments)]
        return first[0]

    for answer in (constant, lambda *_: 0.0, lambda *_: None):
        assert not judge(name, answer, 0)


@each_exercise
def test_every_argument_varies_and_so_do_the_seeds(name):
    """With σ always 1, for example, D / 2 * σ would pass for D / (2σ)."""
    first, second = ([case.arguments for case in catalogue.load(name).cases(s)] for s in (0, 1))
    assert repr(first) != repr(second)
    for values in zip(*first, strict=True):
        assert len(set(map(repr, values))) > 1, values[0]


@pytest.mark.parametrize("name", [n for n in catalogue.ids() if catalogue.load(n).banned])
def test_the_library_gives_the_right_values_and_is_refused(name):
    exercise = catalogue.load(name)
    for arguments, expected in exercise.cases(0):
        assert feedback.same(exercise.by_library(*arguments), expected, exercise.tolerance)
    outcome = judge(name, exercise.by_library, 0)
    assert outcome.result == "failed" and "calls the library" in outcome.cause


@pytest.mark.parametrize(
    "change, words",
    [
        (lambda right: None, "`return` missing"),
        (lambda right: -right, "wrong sign"),
        (lambda right: 3 * right, "3 times"),
        (lambda right: right.T, "shape (3, 2), but should have shape (2, 3)"),
        (lambda right: right / 0, "not finite"),
        (lambda right: "text", "real numbers"),
        (lambda right: 1.0, "same thing for every input"),
    ],
)
def test_a_mistake_that_nobody_foresaw_still_gets_a_likely_cause(change, words):
    solution = catalogue.load("14-layer-norm").solution
    assert words in judge("14-layer-norm", lambda a: change(solution(a)), 0).cause


def test_so_do_results_in_the_wrong_order():
    solution = catalogue.load("17-twin-oscillator").solution
    assert "wrong order" in judge("17-twin-oscillator", lambda *a: solution(*a)[::-1], 0).cause
