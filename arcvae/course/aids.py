"""Ways to look inside a model, and at its code."""

import inspect
import textwrap
from collections.abc import Collection
from typing import Any

import torch
from IPython.display import Markdown
from torch import Tensor

from arcvae.parsing.parse import Parse
from arcvae.runtime.errors import ArcvaeError
from arcvae.views.draw.markup import Drawing, box, disc, join, label, line, tag
from arcvae.views.pictures import Picture

CODE_COLUMNS = 88


def source(thing: Any) -> Markdown:
    """The package's own code for a function or class."""
    file = thing.__module__.replace(".", "/")
    code = "\n".join(map(_fitted, textwrap.dedent(inspect.getsource(thing)).splitlines()))
    return Markdown(f"From `{file}.py`:\n\n```python\n{code}\n```")


def _fitted(line: str) -> str:
    """JupyterLab would break a long line in the middle of a word."""
    if len(line) <= CODE_COLUMNS:
        return line
    (code, _, comment), indent = line.partition("  # "), " " * (len(line) - len(line.lstrip()))
    wrapped = textwrap.fill(code, CODE_COLUMNS, subsequent_indent=f"{indent}    ", break_on_hyphens=False)
    return f"{indent}# {comment}\n{wrapped}" if comment else wrapped


@torch.no_grad()
def arc_scores(parse: Parse, hidden: Collection[int] = ()) -> Tensor:
    """The encoder's s, as [dependent, head] with the root at 0. Its softmax is q: nothing is calibrated.

    The encoder reads the words with the numbers in `hidden`, and their tags, as unknown.
    """
    if not hidden:
        return torch.tensor(parse.encoding.scores)
    if not set(hidden) <= set(range(1, len(parse) + 1)):
        raise ArcvaeError(f"hidden takes the numbers of words, from 1 to {len(parse)}, not {hidden!r}")
    batch = parse.encoding.batch
    is_hidden = torch.isin(batch.positions, batch.positions.new_tensor(list(hidden)))[None]
    return parse.encoding.model.method.network(batch.hiding(is_hidden, is_hidden))[1][0].cpu()


def arc_evidence(parse: Parse) -> Tensor:
    """The decoder's r at the mean of z, as [dependent, head] with the root at 0."""
    evidence = parse.encoding.evidence
    if evidence is None:
        raise ArcvaeError("this model has no decoder that generates each word from its head")
    return torch.nn.functional.pad(torch.tensor(evidence[1:]), (0, 0, 1, 0))


def graphical_model() -> Picture:
    """Wang & Tu's model in plate notation."""

    def node(name: str, index: str, x: int, y: int, caption: str, seen: bool = False) -> Any:
        symbol: Any = [name, tag("tspan", index, dy=4, font_size=12)]
        return [
            disc(x, y, 22, fill_opacity=0.18 * seen, stroke="currentColor", stroke_width=1.5, tone="blue"),
            label(symbol, x, y + 4, 18, font_style="italic"),
            label(caption, x, y + 40, 12, tone="muted"),
        ]

    def plate(x: int, width: int, caption: str) -> Any:
        return [
            box(x, 10, width, 120, "none", rx=8, stroke="currentColor", tone="muted"),
            label(caption, x + width - 8, 122, 12, "end", tone="muted"),
        ]

    parts = [
        plate(10, 170, "each position h"),
        plate(200, 330, "each word m"),
        node("z", "h", 95, 50, "a Gaussian vector"),
        node("x", "m", 280, 50, "the word, which we see", seen=True),
        node("y", "m", 450, 50, "its head: which z to use"),
        line("M117 50H256m-8 -5l8 5l-8 5M428 50H304m8 -5l-8 5l8 5", 1.5),
    ]
    return Picture(Drawing(540, 140, join(parts), "Each word x is generated from the vector z of its head y."))
