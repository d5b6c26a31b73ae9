"""Still pictures of one sentence. Each shows itself in a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from arcvae.data.sentence import Sentence
from arcvae.parsing.parse import Parse
from arcvae.runtime.errors import ArcvaeError
from arcvae.runtime.files import PathLike, write_text
from arcvae.views.draw.arcs import draw_tree
from arcvae.views.draw.autoencoder import draw_autoencoder
from arcvae.views.draw.heat_map import draw_heat_map
from arcvae.views.draw.markup import Drawing


@dataclass(frozen=True, repr=False)
class Picture:
    _drawing: Drawing

    def to_svg(self) -> str:
        return self._drawing.svg()

    def save_svg(self, path: PathLike) -> None:
        write_text(path, self.to_svg())

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def _repr_html_(self) -> str:
        return self._drawing.html()


def tree(sentence: Sentence, gold: Sentence | None = None, title: str = "") -> Picture:
    """Any sentence's heads, even if they make no tree. With `gold`, the wrong ones are marked."""
    tones = None
    if gold:
        if gold.words != sentence.words:
            raise ArcvaeError("the gold sentence has other words")
        wrong = [truth not in (None, head) for head, truth in zip(sentence.heads, gold.heads, strict=True)]
        labels: list[Any] = [f"{'✗ ' * bad}{label or ''}" for bad, label in zip(wrong, sentence.labels, strict=True)]
        sentence = Sentence(sentence.words, sentence.tags, sentence.heads, labels)
        tones = {word: "red" if bad else "blue" for word, bad in enumerate(wrong, 1)}
    return _picture(draw_tree(sentence, tones), title)


def heat_map(words: Sequence[str], probabilities: Any, title: str = "") -> Picture:
    """`probabilities` is [words, words + 1]: each word's heads, the root first."""
    table = probabilities.detach().cpu().numpy() if isinstance(probabilities, torch.Tensor) else np.array(probabilities)
    if table.shape != (len(words), len(words) + 1):
        raise ArcvaeError(
            f"{len(words)} words need probabilities of shape [{len(words)}, {len(words) + 1}], not {list(table.shape)}"
        )
    return _picture(draw_heat_map(words, table.clip(0, 1)), title)


def autoencoder(parse: Parse) -> Picture:
    """A VAE's round trip: from the words to z, and from each head's z back to its dependents."""
    evidence = parse.encoding.evidence
    if evidence is None or parse.z is None:
        raise ArcvaeError("this picture needs a parse by a VAE")
    return Picture(draw_autoencoder(parse, parse.z, np.exp(evidence[1:])))


def _picture(drawing: Drawing, title: str) -> Picture:
    return Picture(drawing.titled(title) if title else drawing)
