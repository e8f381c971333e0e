"""Damage that knows nothing of a format."""


def damaged(data, rng):
    start, other = rng.randint(0, len(data)), rng.randint(0, len(data))
    length = rng.choice([1, 1, 2, 4, 8, 64])
    before, piece, after = data[:start], data[start : start + length], data[start + length :]
    return rng.choice(
        [
            before,
            before + after,
            before + piece + piece + after,
            before + rng.randbytes(length) + after,
            before + rng.choice([b"\0", b"\xff", b"\x7f"]) * length + after,
            before + bytes(byte ^ 1 << rng.randrange(8) for byte in piece) + after,
            before + data[other : other + length] + after,
        ]
    )
