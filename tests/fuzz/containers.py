"""Damage to the wrapping of a saved file: its zip members, and their `.npy` headers."""

import io
import re
import warnings
import zipfile

import numpy as np

from tests.fuzz.oracle import CANARY, TEXTS
from tests.fuzz.raw_bytes import damaged

DESCRIPTIONS = ["'>f8'", "'<f2'", "'<i8'", "'|b1'", "'<f3'", "'<c16'", "'|O'", "'<U1'", "'|V0'"]
SHAPES = ["()", "(-1,)", "(0, 9999999999, 9999999999)", "(10**12,)", str((1,) * 70), "(1L,)"]
LITERALS = [*DESCRIPTIONS, *SHAPES, *TEXTS, "True", "None", "'\\d'", "(" * 300, "[('a', '<f8')]"]
METHODS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2]


def as_npy(array):
    data = io.BytesIO()
    np.save(data, array)
    return data.getvalue()


def zipped(members, method=zipfile.ZIP_STORED):
    """From (name, bytes) pairs. The date is fixed, so that a seed always gives the same file."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as file, warnings.catch_warnings(action="ignore"):
        for name, content in members:
            file.writestr(zipfile.ZipInfo(name), content, method)
    return data.getvalue()


def with_changed_member(members, rng):
    members = list(members)
    place = rng.choice([0, rng.randrange(len(members))])  # the first is the JSON header
    name, data = members[place]
    match rng.randrange(6):
        case 0:
            del members[place]
        case 1:
            members[place] = rng.choice([*TEXTS, "", "a0/", "é.npy", "a1.npy", name[:-4]]), data
        case 2:
            members.append((name, rng.choice(members)[1]))
        case 3:
            members[place] = name, damaged(data, rng)
        case 4:  # a pickle, which would import the canary
            members[place] = name, as_npy(np.array([None]))[:128] + f"c{CANARY}\nx\n.".encode()
        case 5:
            members[place] = name, _with_changed_header(data, rng)
    return zipped(members, rng.choices(METHODS, [10, 5, 1])[0])


def _with_changed_header(data, rng):
    end = 10 + int.from_bytes(data[8:10], "little")
    old = rng.choice(re.findall(rb"'[^']*'|False|True|\(.*\)", data[10:end]))
    text = data[10:end].replace(old, rng.choice(LITERALS).encode())
    return data[:8] + len(text).to_bytes(2, "little") + text + data[end:]


def with_changed_bytes(members, rng):
    data = bytearray(zipped(members, rng.choices(METHODS, [10, 5, 1])[0]))
    if rng.random() < 0.4:
        return damaged(bytes(data), rng)
    # Checksums catch most damage, so aim at the zip's own records: sizes, offsets and flags.
    records = [found.start() for found in re.finditer(rb"PK(\x01\x02|\x03\x04|\x05\x06)", data)]
    place = rng.choice([records[-1], rng.choice(records)]) + rng.randrange(4, 46)
    data[place : place + 1] = [rng.choice([0, 1, 8, 12, 14, 127, 255, rng.randrange(256)])]
    return bytes(data)
