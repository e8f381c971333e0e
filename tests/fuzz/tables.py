"""Tables gone wrong: in their cells, their rows and columns, their text and their bytes."""

from pathlib import Path

import numpy as np

import minipinn as mp
from tests.fuzz.oracle import TEXTS, Fault
from tests.fuzz.raw_bytes import damaged

SAMPLES = Path(__file__).parents[1] / "tables" / "samples"
NUMBERS = "0 -1 +.5 1. 1e5 1e999 1e-999 −2 1,5 1,234 1.234 1,234.5 1'000 1_2 0x1f ١٢ １.５ ² (1.5)"
WORDS = "nan inf NA #N/A #DIV/0! #1 Total t T x x[0] x[1] x[٣] x[999999999] s °C [K] 1/s % - 12:30"
CELLS = [
    *NUMBERS.split(),
    *WORDS.split(),
    *TEXTS,
    "",
    " ",
    "t (s)",
    "Unnamed: 0",
    "'=1",
    '"a\nb"',
]
CELLS += [
    "t / s",
    "#NV",
    "#N/D",
    "#1a",
    "#left",
    "45%",
    "$3",
    "5 ± 1",
    "Std",
    "u (K) @ t=0",
    "1e308",
]
SIGNS = [*"\"',;\t \n\r#%@()[]:=.-e1|\\\0\x0c\x1c\x85\xa0\u2028\ufeff", "\r\n", '""', "# "]
LINES = ["", "# t u", "Rod test", "Rate: 10", "Run 3, rod A", '"# a', "#", '"', "s,m,K,W", "1 2"]
LINES += ["% t u", "% Nodes: 2"]
LINES += [f"sep={sign}" for sign in SIGNS]
COUNTS = [2, 3, 10, 499, 501, 20_000, 140_000]  # some are just past a limit of the reader's
MAX_CHARACTERS = 150_000


def seeds(folder):
    texts = [path.read_text(encoding="utf-8") for path in sorted(SAMPLES.glob("*.csv"))]
    texts += ["u\n1.5\n2", "x[0],x[1],u (m)\n1,2,3\n4,5,6", ",t,u,\n0,1,2,\n1,3,4,note"]
    return [[line.split(",") for line in text.splitlines()] for text in texts]


def mutant(seed, rng):
    rows = [list(row) for row in seed]
    for _ in range(rng.choice([0, 1, 1, 2, 5])):
        _change_rows(rows, rng)
    separator = rng.choice(",,,;\t |")
    quote, mark = rng.choice(["", "", "", '"']), rng.choice("...,")
    lines = [separator.join(quote + c.replace(".", mark) + quote for c in row) for row in rows]
    for _ in range(rng.choice([0, 0, 1, 2, 4])):
        _change_lines(lines, rng)
    text = rng.choice(["\n", "\n", "\r\n", "\r"]).join(lines)[:MAX_CHARACTERS]
    data = text.encode(rng.choice([*["utf-8"] * 20, "utf-8-sig", "cp1252", "utf-16"]), "replace")
    return damaged(data, rng) if rng.random() < 0.2 else data


def _times(rng):
    """Mostly few, because a large file takes the time of a thousand small ones."""
    return rng.choices(COUNTS, [100, 100, 100, 5, 5, 2, 1])[0]


def _change_rows(rows, rng):
    row, cell = rng.choice(rows), rng.choice(CELLS)
    place = rng.randint(0, len(row))
    match rng.randrange(7):
        case 0 | 1:
            row[place : place + 1] = [cell]
        case 2:
            row[place:place] = [rng.choice([cell, ""])] * _times(rng)
        case 3:
            del row[place : place + 1]
        case 4:
            rows.insert(rng.randint(0, len(rows)), [rng.choice(CELLS) for _ in row[:100]])
        case 5:
            for each in rows:
                each.insert(place, rng.choice(CELLS) if each is row else cell)
        case 6:
            name, count = rng.choice(["c{}", "y[{}]", "y[{}1]"]), min(_times(rng), 5000)
            for each in rows:
                each += map(name.format, range(count)) if each is rows[0] else [cell] * count


def _change_lines(lines, rng):
    number = rng.choice([0, rng.randrange(len(lines))])
    line = lines[number]
    place, piece = rng.randint(0, len(line)), rng.choice(SIGNS) + rng.choice(["", "", *CELLS])
    match rng.randrange(6):
        case 0:
            lines.insert(number, rng.choice(LINES))
        case 1:
            lines[number:number] = [line] * min(_times(rng), MAX_CHARACTERS // (len(line) + 1))
        case 2:
            lines[number] = line[:place] + rng.choice(SIGNS) + line[place:]
        case 3:  # long runs are what make a regular expression backtrack
            lines[number] = line[:place] + piece * _times(rng) + line[place:]
        case 4:
            lines[number] = "# " + line
        case 5:  # one wide row and many short ones
            lines[number] = line + rng.choice(",;\t") * (count := _times(rng))
            lines += lines[-1:] * min(count, MAX_CHARACTERS // (len(lines[-1]) + 1))


def read(path):
    columns = list(mp.read_csv(path).values())
    if len({len(column) for column in columns}) != 1 or not len(columns[0]):
        raise Fault("no columns, or ragged ones", "")
    if any(column.dtype != np.float64 or np.isinf(column).any() for column in columns):
        raise Fault("values that are not finite float64", "")
