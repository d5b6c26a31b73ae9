"""Still pictures of one sentence. Each shows itself in a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from arcvae.data.sentence import Sentence
from arcvae.data.tags import scored_part
from arcvae.parsing.parse import Parse
from arcvae.runtime.errors import ArcvaeError
from arcvae.runtime.files import PathLike, atomically
from arcvae.views.draw.arcs import Posterior, against_gold, tree_arcs
from arcvae.views.draw.autoencoder import draw_autoencoder
from arcvae.views.draw.heat_map import draw_heat_map
from arcvae.views.draw.markup import SHEET, Drawing
from arcvae.views.draw.tree_figure import TreeFigure

FORMATS = {"svg": "SVG", "pdf": "PDF", "png": "PNG"}
TREE_FORMATS = FORMATS | {"tex": "LaTeX (tikz-dependency)"}


@dataclass(frozen=True, repr=False)
class Picture:
    drawing: Drawing
    tree: TreeFigure | None = None  # what is saved in the drawing's place

    def to_svg(self) -> str:
        return self.drawing.svg()

    def save(self, path: PathLike) -> None:
        """As .svg, .pdf or .png, to fit a page. A tree fits a column, and can also be .tex, for tikz-dependency."""
        content = self.file(path)
        with atomically(path) as scratch:
            scratch.write_bytes(content)

    def file(self, name: PathLike) -> bytes:
        """What a file of that name should hold."""
        kind = Path(name).suffix.lower()[1:]
        formats = TREE_FORMATS if self.tree else FORMATS
        if kind not in formats:
            endings = ", .".join(formats)
            raise ArcvaeError(f"{name}: this picture can be saved as .{endings}; end the name with one of those")
        if self.tree and kind == "tex":
            return self.tree.tikz().encode()
        drawing = self.tree.for_column() if self.tree else self.drawing.no_wider_than(SHEET)
        if kind == "svg":
            return drawing.svg().encode()
        from arcvae.views.export import encoded  # matplotlib takes a while to load

        return encoded(drawing, kind)

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def _repr_html_(self) -> str:
        return self.drawing.html()


def tree(sentence: Sentence, gold: Sentence | None = None, title: str = "") -> Picture:
    """Any sentence's heads, even if they make no tree. With `gold`, wrong heads and relations are marked."""
    arcs = tree_arcs(sentence)
    if gold:
        if gold.words != sentence.words:
            raise ArcvaeError("the gold sentence has other words")
        arcs = against_gold(arcs, sentence, gold, scored_part([gold]))
    figure = TreeFigure(sentence.words, arcs, sentence.tags, title)
    return Picture(figure.for_page(), figure)


def heat_map(words: Sequence[str], probabilities: Any, title: str = "") -> Picture:
    """`probabilities` is [words, words + 1]: each word's heads, the root first."""
    table = probabilities.numpy(force=True) if isinstance(probabilities, torch.Tensor) else np.array(probabilities)
    if table.shape != (len(words), len(words) + 1):
        raise ArcvaeError(
            f"{len(words)} words need probabilities of shape [{len(words)}, {len(words) + 1}], not {list(table.shape)}"
        )
    drawing = draw_heat_map(Posterior(words, table.clip(0, 1)))
    return Picture(drawing.titled(title) if title else drawing)


def autoencoder(parse: Parse) -> Picture:
    """A VAE's round trip: from the words to z, and from each head's z back to its dependents."""
    z, evidence = parse.encoding.z, parse.encoding.evidence
    if z is None or evidence is None:
        raise ArcvaeError("this picture needs a parse by a VAE")
    certain = np.eye(len(z))[np.array(parse.heads)]
    return Picture(draw_autoencoder(Posterior(parse.words, certain), z, np.exp(evidence[1:])))
