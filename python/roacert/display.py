"""Progress bars, and what a notebook shows."""

import base64
import html
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

Listener = Callable[[dict[str, Any]], None]
"""Is told of each stage, such as {"stage": "learning", "progress": 0.5}."""


@contextmanager
def listener(progress: bool | Listener) -> Iterator[Listener]:
    """The caller's own, or a bar if `progress` is true. A terminal or a notebook shows that; a log does not."""
    if not isinstance(progress, bool) or not progress:
        yield progress or (lambda _: None)
        return
    layout = "{desc:18} {bar} {percentage:3.0f} %, {elapsed}{postfix}"
    # A notebook paints stderr red, and needs no widget to redraw a line.
    stream, hidden = (sys.stdout, False) if "ipykernel" in sys.modules else (sys.stderr, None)
    with tqdm(total=1, bar_format=layout, leave=False, file=stream, disable=hidden, miniters=0) as bar:

        def show(stage: dict[str, Any]) -> None:
            if stage["stage"] == "proved":
                bar.set_postfix_str(f"proved so far: {min(int(100 * stage['coverage']), 99)} %", refresh=False)
                return
            share = stage["boxes"] / stage["expected_boxes"] if "boxes" in stage else stage.get("progress", 0)
            bar.set_description_str(f"{stage['stage']} {stage.get('obligation', '')}", refresh=False)
            bar.update(share - bar.n)

        yield show


def card(text: str, svg: bytes) -> str:
    """Text above a picture, as HTML."""
    return f'<pre>{html.escape(text)}</pre><img src="data:image/svg+xml;base64,{base64.b64encode(svg).decode()}">'
