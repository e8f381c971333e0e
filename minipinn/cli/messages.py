"""How the command ends when something is wrong: one line on standard error, and a status."""

import sys

FAILED = 1
BAD_USAGE = 2
CTRL_C = 130  # 128 + SIGINT, as shells report it


def complain(message: str) -> None:
    print("minipinn:", *message.split(), file=sys.stderr)
