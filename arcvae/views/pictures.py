"""Still pictures of one sentence. Each shows itself in a notebook."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from arcvae.data.sentence import Sentence
from arcvae.parsing.parse import Parse
from arcvae.runtime.errors import ArcvaeError
from arcvae.runtime.files import PathLike, atomically
from arcvae.views.draw.arcs import against_gold, tree_arcs
from arcvae.views.draw.autoencoder import draw_autoencoder
from arcvae.views.draw.heat_map import draw_heat_map
from arcvae.views.draw.markup import Drawing
from arcvae.views.draw.tree_figure import TreeFigure

FORMATS = {"svg": "SVG", "pdf": "PDF", "png": "PNG"}
TREE_FORMATS = FORMATS | {"tex": "LaTeX (tikz-dependency)"}


@dataclass(frozen=True, repr=False)
class Picture:
    _drawing: Drawing
    _tree: TreeFigure | None = None  # what is saved in the drawing's place

    def to_svg(self) -> str:
        return self._drawing.svg()

    def save(self, path: PathLike) -> None:
        """As .svg, .pdf or .png. A tree fits a paper's column, and can also be .tex, for tikz-dependency."""
        save(path, self._content, TREE_FORMATS if self._tree else FORMATS)

    def save_svg(self, path: PathLike) -> None:
        """As `save`, but a name that asks for no other format gets SVG."""
        save(path, self._content, TREE_FORMATS if self._tree else FORMATS, otherwise="svg")

    def _content(self, kind: str) -> bytes:
        if self._tree and kind == "tex":
            return self._tree.tikz().encode()
        drawing = self._tree.for_column() if self._tree else self._drawing
        if kind == "svg":
            return drawing.svg().encode()
        from arcvae.views.export import encoded  # matplotlib takes a while to load

        return encoded(drawing, kind)

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def _repr_html_(self) -> str:
        return self._drawing.html()


def save(path: PathLike, content: Callable[[str], bytes], formats: Collection[str], otherwise: str = "") -> None:
    ending = Path(path).suffix.lower()[1:]
    if (kind := ending if ending in TREE_FORMATS else otherwise) not in formats:
        raise ArcvaeError(
            f"{path}: this picture can be saved as .{', .'.join(formats)}; end the name with one of those"
        )
    with atomically(path) as scratch:
        scratch.write_bytes(content(kind))


def tree(sentence: Sentence, gold: Sentence | None = None, title: str = "") -> Picture:
    """Any sentence's heads, even if they make no tree. With `gold`, wrong heads and relations are marked."""
    arcs = tree_arcs(sentence)
    if gold:
        if gold.words != sentence.words:
            raise ArcvaeError("the gold sentence has other words")
        arcs = against_gold(arcs, sentence, gold)
    figure = TreeFigure(sentence.words, arcs, sentence.tags, title)
    return Picture(figure.for_page(), figure)


def heat_map(words: Sequence[str], probabilities: Any, title: str = "") -> Picture:
    """`probabilities` is [words, words + 1]: each word's heads, the root first."""
    table = probabilities.detach().cpu().numpy() if isinstance(probabilities, torch.Tensor) else np.array(probabilities)
    if table.shape != (len(words), len(words) + 1):
        raise ArcvaeError(
            f"{len(words)} words need probabilities of shape [{len(words)}, {len(words) + 1}], not {list(table.shape)}"
        )
    drawing = draw_heat_map(words, table.clip(0, 1))
    return Picture(drawing.titled(title) if title else drawing)


def autoencoder(parse: Parse) -> Picture:
    """A VAE's round trip: from the words to z, and from each head's z back to its dependents."""
    evidence = parse.encoding.evidence
    if evidence is None or parse.z is None:
        raise ArcvaeError("this picture needs a parse by a VAE")
    return Picture(draw_autoencoder(parse, parse.z, np.exp(evidence[1:])))
