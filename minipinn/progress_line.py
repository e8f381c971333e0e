"""A progress bar as one line of plain text, which terminals and notebooks both redraw."""

import sys
from time import monotonic
from typing import Any

from tqdm import tqdm

from minipinn.errors import printable

FORM = "{percentage:3.0f}%|{bar:10}| {elapsed} {desc}"


class Line:
    def __init__(self, shown: bool) -> None:
        is_watched = sys.stdout.isatty() or "ipykernel" in sys.modules
        self._pause = 0.2 if is_watched else 10.0  # a log file keeps every redraw
        self.shown, self._due = shown, 0.0
        self._bar: Any = None

    def is_due(self, is_last: bool) -> bool:
        return self.shown and (is_last or monotonic() >= self._due)

    def draw(self, share: float, text: str) -> None:
        if self._bar is None:
            self._bar = tqdm(total=1.0, bar_format=FORM, file=sys.stdout)
        self._bar.n = min(share, 1.0)
        self._bar.set_description_str(printable(text))
        self._due = monotonic() + self._pause

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
