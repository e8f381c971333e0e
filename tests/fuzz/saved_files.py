"""Saved solutions gone wrong, in one of their layers; and the uses that a loaded one must bear."""

import json
import pickle

import numpy as np

import minipinn as mp
from minipinn.engine.graph import toposort
from minipinn.engine.tree import tree_leaves
from minipinn.storage import archive
from minipinn.storage.migrate import VERSION
from tests.fuzz import containers, contents, solutions
from tests.fuzz.oracle import CANARY, Fault, outcome


def seeds(folder):
    found = []
    for path in solutions.saved_in(folder):
        read(path)  # also so that what happens once in a process is over before the watch starts
        with archive.reading(path) as content:
            found.append(pickle.dumps(content))  # the quickest way to a fresh copy for each input
    return found


def mutant(seed, rng):
    content = pickle.loads(seed)
    solution = content["solution"]
    layer = rng.choice(["bytes", "member", "json", "domain", "graph", "graph", "part", "part"])
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        if layer == "graph":
            contents.change_graph(solution, rng)
        elif layer == "domain":
            contents.change_domain(solution, rng)
        elif layer == "part":  # the parts are equally likely, or the graph would get it all
            part = solution.get(rng.choice([*solution, "graph"]))
            contents.change_anything(part if contents.places(part) else solution, rng)
    members = _members(content, rng if layer == "json" else None)
    if layer == "bytes":
        return containers.with_changed_bytes(members, rng)
    if layer == "member":
        return containers.with_changed_member(members, rng)
    return containers.zipped(members)


def _members(content, rng):
    """The members as `archive.write` makes them. Given `rng`, their JSON is damaged."""
    arrays = {}
    header = {"format": "minipinn", "version": VERSION, "content": archive._encode(content, arrays)}
    if rng and rng.random() < 0.2:
        header[rng.choice([*header])] = rng.choice(contents.ANYTHING)
    elif rng:
        contents.change_anything(header, rng)
    text = json.dumps(header, default=lambda _: {"array": "a0"}, skipkeys=True)
    if rng and rng.random() < 0.1:
        depth = rng.choice([50, 400, 100_000])
        text = text.replace("[]", rng.choice(["[" * depth + "]" * depth, "9" * depth]), 1)
    arrays = {"header": np.frombuffer(text.encode(), np.uint8)} | arrays
    return [(f"{name}.npy", containers.as_npy(array)) for name, array in arrays.items()]


def read(path):
    solution = mp.load(path, [solutions.WAVE])
    graph = solution._graph
    # The compiler's listings and the GPU's kernels are written from these, and from nothing else.
    for node in toposort(tree_leaves(vars(graph))):
        if CANARY in (text := f"{node.op.name} {node.shape} {node.dtype} {node.settings}"):
            raise Fault("a file's text in the graph", text)

    points = {name: np.full((3, *x.shape[1:]), 0.5) for name, x in graph.inputs.items()}
    coordinates = {name: points[name] for name in solution._domain.coordinates if name in points}
    repr(solution), solution.warnings  # the report
    outcome(lambda _: solution.predict(**coordinates), path)
    for name in list(graph.conditions)[:2]:
        outcome(lambda _, name=name: solution.evaluate(name, **points), path)
    copy = path.with_name("copy")
    solution.save(copy)
    if outcome(lambda _: mp.load(copy, [solutions.WAVE]), path) != "read":
        raise Fault("a solution whose own file is refused", "")
