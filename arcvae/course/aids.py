"""Ways to train a small model, and to look inside it and at its code."""

import inspect
import textwrap
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import torch
from IPython.display import Markdown
from torch import Tensor

from arcvae.data.overlap import without
from arcvae.data.sentence import Sentence
from arcvae.methods import Method, method_class
from arcvae.parsing.parse import Parse
from arcvae.parsing.parser import Parser
from arcvae.runtime.errors import ArcvaeError
from arcvae.training.plan import Data, Plan
from arcvae.training.presets import preset_settings
from arcvae.training.train import train_parser
from arcvae.views.draw.markup import OUTLINE, Drawing, box, disc, label, line, tag
from arcvae.views.pictures import Picture
from arcvae.views.widgets.round_trip import RoundTrip, students_scores

CODE_COLUMNS = 88


def train(
    trees: Sequence[Sentence],
    raw: Sequence[Sentence] = (),
    dev: Sequence[Sentence] = (),
    method: str | type[Method] = "supervised",
    settings: Mapping[str, Any] | None = None,
    progress: bool = False,
) -> Parser:
    """A parser of the preset `tiny`, on the CPU. Unlike `arcvae.train`, this learns nothing but the network."""
    kind = method_class(method)
    plan = Plan(kind, "tiny", preset_settings("tiny", settings, kind, has_trees=bool(trees)))
    unseen = list(without(dev, [*trees, *raw]))
    return train_parser(Data(trees, raw, unseen), plan, progress=progress)


def source(thing: Any) -> Markdown:
    """The package's own code for a function or class."""
    file = thing.__module__.replace(".", "/")
    code = "\n".join(map(_fitted, textwrap.dedent(inspect.getsource(thing)).splitlines()))
    return Markdown(f"From `{file}.py`:\n\n```python\n{code}\n```")


def _fitted(line: str) -> str:
    """JupyterLab would break a long line in the middle of a word."""
    if len(line) <= CODE_COLUMNS:
        return line
    code, _, comment = line.partition("  # ")
    indent = line.removesuffix(line.lstrip())
    wrapped = textwrap.fill(code, CODE_COLUMNS, subsequent_indent=f"{indent}    ", break_on_hyphens=False)
    return f"{indent}# {comment}\n{wrapped}" if comment else wrapped


def arc_scores(parse: Parse, hidden: Collection[int] = ()) -> Tensor:
    """The encoder's s, as [dependent, head] with the root at 0. Its softmax is q: nothing is calibrated.

    The encoder reads the words with the numbers in `hidden`, and their tags, as unknown.
    """
    if not hidden:
        return torch.tensor(parse.encoding.scores)
    if not set(hidden) <= set(range(1, len(parse) + 1)):
        raise ArcvaeError(f"hidden takes the numbers of words, from 1 to {len(parse)}, not {hidden!r}")
    return students_scores(parse, hidden)


def arc_evidence(parse: Parse) -> Tensor:
    """The decoder's r at the mean of z, as [dependent, head] with the root at 0."""
    evidence = parse.encoding.evidence
    if evidence is None:
        raise ArcvaeError("this model has no decoder that generates each word from its head")
    return torch.nn.functional.pad(torch.tensor(evidence[1:]), (0, 0, 1, 0))


def arc_prior(parse: Parse) -> Tensor:
    """A VAE's log p(h | m) at the mean of z, as [dependent, head] with the root at 0."""
    return torch.nn.functional.pad(torch.tensor(RoundTrip(parse).log_prior).float(), (0, 0, 1, 0))


def graphical_model() -> Picture:
    """Wang & Tu's model in plate notation."""
    parts = [line("M117 50H256m-8 -5l8 5l-8 5M428 50H304m8 -5l-8 5l8 5", 1.5)]
    for x, width, caption in ((10, 170, "each position h"), (200, 330, "each word m")):
        parts.append(box(x, 10, width, 120, rx=8, tone="muted", **OUTLINE))
        parts.append(label(caption, x + width - 8, 122, "end", tone="muted"))
    for name, index, x, shade, caption in (
        ("z", "h", 95, 0, "a Gaussian vector"),
        ("x", "m", 280, 0.18, "the word, which we see"),
        ("y", "m", 450, 0, "its head: which z to use"),
    ):
        parts.append(disc(x, 50, 22, fill_opacity=shade, stroke="currentColor", stroke_width=1.5, tone="blue"))
        parts.append(label([name, tag("tspan", index, dy=4, font_size=12)], x, 54, "middle", 18, font_style="italic"))
        parts.append(label(caption, x, 90, "middle", tone="muted"))
    return Picture(Drawing(540, 140, parts, "Each word x is generated from the vector z of its head y."))
