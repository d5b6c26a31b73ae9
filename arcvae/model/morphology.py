"""Lemmas, features and XPOS, from each word's spelling, tag and place in the tree.

It learns after the parser and shares no weights with it, so it changes no parse.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any
from zlib import crc32

import numpy as np
import torch
from torch import Tensor, nn

from arcvae.data.sentence import Sentence
from arcvae.text.boundaries import shape
from arcvae.text.lemmas import SAME, edited

COLUMNS = ("LEMMA", "XPOS", "FEATS")
EDITS_TRIED = 4
WORD, ENDING = 0, 2  # among a form's signs


@lru_cache(maxsize=2**15)
def _signs(form: str) -> tuple[int, ...]:
    lower = form.lower()
    endings, beginnings = (f"{size}{lower[-size:]}" for size in range(1, 8)), (f"^{lower[:size]}" for size in (1, 2, 4))
    return tuple(map(_hash, (f"={lower}", *endings, *beginnings, f"/{shape(form)}")))


@lru_cache(maxsize=2**10)
def _hash(text: str | None) -> int:
    return crc32((text or "").encode(errors="replace"))


def clues(sentences: Sequence[Sentence]) -> Tensor:
    """[word, clue]: hashes. The sentences are parsed, and their words spelt as a model reads them."""
    forms = {"": 0}
    rows = [forms.setdefault(word, len(forms)) for sentence in sentences for word in sentence.words]
    own = np.array(list(map(_signs, forms)))[[*rows, 0]]  # the last row stands for no word
    tags, labels = (
        np.array([*map(_hash, chain.from_iterable(getattr(sentence, name) for sentence in sentences)), 0])
        for name in ("tags", "labels")
    )
    lengths = np.array(list(map(len, sentences)))
    here, starts = np.arange(len(rows)), np.repeat(np.cumsum(lengths) - lengths, lengths)
    heads = np.array([head or 0 for sentence in sentences for head in sentence.heads])
    head = np.where(heads > 0, starts + heads - 1, -1)
    before, after = (
        np.where(here > starts, here - 1, -1),
        np.where(here + 1 < starts + lengths.repeat(lengths), here + 1, -1),
    )
    first, last = np.full((2, len(rows) + 1), -1)  # of its dependents, often an article, a subject or an auxiliary
    first[head[::-1]], last[head[here < head]] = here[::-1], here[here < head]

    tag, label, own_signs = tags[:-1], labels[:-1], own[:-1]
    found = [
        *own_signs.T,
        *(own_signs[:, :5].T + tag),
        tag,
        tag + 1,
        label,
        label + tag,
        (here == starts) + own_signs[:, -1],
    ]
    for other in (before, after, head, first[:-1], last[:-1], first[head]):
        found += [own[other, WORD] + tag, own[other, ENDING] + tag, tags[other] + 3 * labels[other]]
    return torch.from_numpy(np.stack(found, 1) + 7919 * np.arange(len(found)))


class Morphology(nn.Module):
    """`classes` has each column's values, with edits for lemmas. `lemmas` has those that no edit gives, by key."""

    def __init__(self, classes: Mapping[str, Sequence[str]], lemmas: Mapping[str, str], rows: int, size: int) -> None:
        super().__init__()
        self.classes, self.lemmas = dict(classes), dict(lemmas)
        self.table = nn.EmbeddingBag(rows, size, mode="sum", sparse=True, _weight=torch.zeros(rows, size))
        self.outputs = nn.ModuleDict({name: nn.Linear(size, len(values)) for name, values in classes.items()})

    def describe(self) -> dict[str, Any]:
        rows, size = self.table.weight.shape
        return {"classes": self.classes, "lemmas": self.lemmas, "rows": rows, "size": size}

    def forward(self, clues: Tensor, weights: Tensor | None = None) -> dict[str, Tensor]:
        """By column, [word, class]."""
        hidden = self.table(clues % len(self.table.weight), per_sample_weights=weights)
        return {name: output(hidden) for name, output in self.outputs.items()}

    @torch.inference_mode()
    def predict(self, sentences: Sequence[Sentence], written: Sequence[str]) -> dict[str, list[str]]:
        """By column, a value for each word of all the sentences. `written` has those words as the user spelt them."""
        found = {}
        for name, scores in self(clues(sentences)).items():
            values = self.classes[name]
            if name != "LEMMA":
                found[name] = [values[best] for best in scores.numpy().argmax(1).tolist()]
                continue
            tags, found[name] = chain.from_iterable(sentence.tags for sentence in sentences), []
            read = chain.from_iterable(sentence.words for sentence in sentences)
            rows = zip(written, read, tags, scores.numpy().argmax(1).tolist(), strict=True)
            for place, (word, spelt, tag, best) in enumerate(rows):
                word = spelt if word.isupper() and not spelt.isupper() else word
                lemma = self.lemmas.get(lemma_key(spelt, tag)) or edited(word, values[best])
                if not lemma:
                    edits = [values[other] for other in scores[place].argsort(descending=True)[:EDITS_TRIED].tolist()]
                    lemma = next(filter(None, (edited(word, edit) for edit in [*edits, SAME])))
                found[name].append(lemma)
        return found


def lemma_key(word: str, tag: str | None) -> str:
    return f"{word} {tag or ''}"
