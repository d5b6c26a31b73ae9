"""Lemmas, features and XPOS, from each word's spelling, tag and place in the tree.

It learns after the parser and shares no weights with it, so it changes no parse.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any
from zlib import crc32

import numpy as np
import torch
from torch import Tensor, nn

from arcvae.data.sentence import Sentence
from arcvae.pipeline.morphology.lemmas import ADDRESS, SAME, USUAL_LETTERS, edit_between, edited, own_letters, unshouted
from arcvae.pipeline.tokeniser.boundaries import shape
from arcvae.runtime.progress import bar

COLUMNS = ("LEMMA", "XPOS", "FEATS")
MAX_CLASSES = 600  # that a training run gives a column. Rarer edits of lemmas are kept word by word
EDITS_TRIED = 4
ROWS = 32749  # a prime spreads the hashes
SIZE = 48
BATCH_WORDS = 256
PASSES = 20
MIN_STEPS = 100
MAX_STEPS = 3000
DROPOUT = 0.3
LEARNING_RATE = 0.01
GENTLE_RATE = 0.05  # of the table, whose gradients are then far smaller
GENTLE_STEPS = 300  # at least, so that a single correction is learnt
SAME_LANGUAGE = 0.85  # an earlier model has at least this share of some column right
NO_ANSWER = -100  # torch's losses skip it
# Places among a form's signs.
WORD = 0
ENDING = 2

Answers = Mapping[str, Sequence[str | None]]  # by column, each word's class, or None where it is not known


@lru_cache(maxsize=2**15)
def _signs(form: str) -> tuple[int, ...]:
    lower = form.lower()
    endings = [f"{size}{lower[-size:]}" for size in range(1, 8)]
    beginnings = [f"^{lower[:size]}" for size in (1, 2, 4)]
    return tuple(map(_hash, [f"={lower}", *endings, *beginnings, f"/{shape(form)}"]))


@lru_cache(maxsize=2**10)
def _hash(text: str | None) -> int:
    return crc32((text or "").encode(errors="replace"))


def clues(sentences: Sequence[Sentence]) -> Tensor:
    """[word, clue]: hashes. The sentences are parsed, and their words spelt as a model reads them."""
    # Words are numbered through all the sentences. Number -1, the last row of these three, stands for no word.
    forms = {"": 0}
    rows = [forms.setdefault(word, len(forms)) for sentence in sentences for word in sentence.words]
    signs = np.array(list(map(_signs, forms)))[[*rows, 0]]
    tags = np.array([_hash(tag) for sentence in sentences for tag in sentence.tags] + [0])
    labels = np.array([_hash(label) for sentence in sentences for label in sentence.labels] + [0])

    lengths = np.array(list(map(len, sentences)))
    here = np.arange(len(rows))
    starts = np.repeat(np.cumsum(lengths) - lengths, lengths)
    heads = np.array([head or 0 for sentence in sentences for head in sentence.heads])
    head = np.where(heads > 0, starts + heads - 1, -1)
    before = np.where(here > starts, here - 1, -1)
    after = np.where(here + 1 < starts + lengths.repeat(lengths), here + 1, -1)
    # A word's first dependent, and the last one before it, are often an article, a subject or an auxiliary.
    first, last = np.full((2, len(rows) + 1), -1)
    first[head[::-1]] = here[::-1]
    first[-1] = -1  # or each root would get the root of the first sentence as a sibling
    last[head[here < head]] = here[here < head]

    own = signs[here]
    tag = tags[here]
    label = labels[here]
    found = [*own.T, *(own[:, :5].T + tag), tag, tag + 1, label, label + tag, (here == starts) + own[:, -1]]
    for other in (before, after, head, first[here], last[here], first[head]):
        found += [signs[other, WORD] + tag, signs[other, ENDING] + tag, tags[other] + 3 * labels[other]]
    return torch.from_numpy(np.stack(found, 1) + 7919 * np.arange(len(found)))


class Morphology(nn.Module):
    """`classes` has each column's values, with edits for lemmas. `lemmas` has those that no edit gives, by key.

    `letters` are the language's own (see lemmas.py), and `words` is how many words it has learnt from.
    """

    def __init__(
        self,
        classes: Mapping[str, Sequence[str]],
        lemmas: Mapping[str, str],
        rows: int,
        size: int,
        letters: str = USUAL_LETTERS,
        words: int = 0,
    ) -> None:
        super().__init__()
        self.classes = dict(classes)
        self.lemmas = dict(lemmas)
        self.letters = letters
        self.words = words
        self.table = nn.EmbeddingBag(rows, size, mode="sum", sparse=True, _weight=torch.zeros(rows, size))
        self.outputs = nn.ModuleDict({name: nn.Linear(size, len(values)) for name, values in classes.items()})

    def describe(self) -> dict[str, Any]:
        rows, size = self.table.weight.shape
        known = {"classes": self.classes, "lemmas": self.lemmas, "letters": self.letters, "words": self.words}
        return known | {"rows": rows, "size": size}

    def forward(self, clues: Tensor, weights: Tensor | None = None) -> dict[str, Tensor]:
        """By column, [word, class]."""
        hidden = self.table(clues % len(self.table.weight), per_sample_weights=weights)
        return {name: output(hidden) for name, output in self.outputs.items()}

    @torch.inference_mode()
    def predict(self, sentences: Sequence[Sentence], written: Sequence[str]) -> dict[str, list[str]]:
        """By column, a value for each word of all the sentences. `written` has those words as the user spelt them."""
        scores = {name: table.numpy() for name, table in self(clues(sentences)).items()}
        found = {name: [self.classes[name][best] for best in scores[name].argmax(1).tolist()] for name in scores}
        if "LEMMA" in found:
            rows = zip(written, _tagged_words(sentences), found["LEMMA"], scores["LEMMA"], strict=True)
            found["LEMMA"] = [self._lemma(*row) for row in rows]
        return found

    def _lemma(self, word: str, tagged: tuple[str, str], best_edit: str, scores: np.ndarray) -> str:
        if not word.isalpha() and ADDRESS.fullmatch(word):
            return word
        word = unshouted(word, tagged[0], self.letters)
        lemma = self.lemmas.get(" ".join(tagged)) or edited(word, best_edit, self.letters)
        if lemma:
            return lemma
        edits = [self.classes["LEMMA"][number] for number in np.argsort(-scores)[:EDITS_TRIED]]
        return next(filter(None, (edited(word, edit, self.letters) for edit in [*edits, SAME])))


def _tagged_words(sentences: Sequence[Sentence]) -> list[tuple[str, str]]:
    return [(word, tag or "") for tree in sentences for word, tag in zip(tree.words, tree.tags, strict=True)]


def train_morphology(
    trees: Sequence[Sentence],
    as_read: Callable[[list[str]], list[str]],
    seed: int,
    rows: int = ROWS,
    size: int = SIZE,
    *,
    earlier: Morphology | None = None,
) -> Morphology | None:
    """Learn whichever columns the trees have. With an `earlier` model, go on from a copy of it."""
    answers = {name: [value for tree in trees for value in _given(tree, name)] for name in COLUMNS}
    if not any(map(any, answers.values())):
        return earlier
    read = [Sentence(as_read(tree.words), tree.tags, tree.heads, tree.labels) for tree in trees]
    words = [word for tree in trees for word in tree.words]
    lemmas = answers["LEMMA"]
    pairs = list(zip(words, lemmas, strict=True))
    letters = own_letters(pairs, earlier.letters if earlier else USUAL_LETTERS)
    answers["LEMMA"] = [lemma and edit_between(word, lemma, letters) for word, lemma in pairs]

    found = clues(read)
    protected = None
    if earlier:
        # Trees that hold all of the earlier ones, or are of another language, may change the model freely.
        if earlier.words > len(words) and _is_same_language(earlier, read, words, answers | {"LEMMA": lemmas}):
            protected = earlier
        # The columns share the table. Those that the trees lack are held in place by the earlier model's answers.
        for name, scores in earlier(found).items():
            if not any(answers[name]):
                answers[name] = [earlier.classes[name][best] for best in scores.argmax(1).tolist()]

    generator = torch.Generator().manual_seed(seed)
    model = _starting_model(answers, earlier, rows, size, generator)
    model.letters = letters
    model.words = protected.words if protected else len(words)
    _fit(model, found, answers, protected, generator)
    model.half().float()  # as it is stored
    if any(lemmas):
        _learn_exceptions(model, read, words, lemmas)
    return model.requires_grad_(False)


def _given(tree: Sentence, name: str) -> Sequence[str | None]:
    values = tree.column(name)
    if name == "FEATS" and any(values):  # then the other words are known to have none
        return [_in_order(value or "_") for value in values]
    return values


@lru_cache(maxsize=2**12)
def _in_order(features: str) -> str:
    """One spelling for each set of features: CoNLL-U's own. In other kinds, the order may mean something."""
    items = set(features.replace("|", " ").split())
    if not items or not all(re.match(r"[A-Z]\S*=", item) for item in items):
        return features
    named = [item.split("=", 1) for item in items]
    spelt = [name + "=" + ",".join(sorted(values.split(","), key=str.lower)) for name, values in named]
    return "|".join(sorted(spelt, key=str.lower))


def _is_same_language(model: Morphology, read: Sequence[Sentence], words: Sequence[str], answers: Answers) -> bool:
    """A lemma that is just its word would be right in any language, so it does not count."""
    for name, guesses in model.predict(read, words).items():
        rows = zip(words, guesses, answers[name], strict=True)
        right = [guess == answer for word, guess, answer in rows if answer and answer.lower() != word.lower()]
        if right and sum(right) >= SAME_LANGUAGE * len(right):
            return True
    return False


def _starting_model(
    answers: Answers, earlier: Morphology | None, rows: int, size: int, generator: torch.Generator
) -> Morphology:
    """The earlier model's classes come first, with its weights. New classes start at random."""
    classes = dict(earlier.classes) if earlier else {}
    for name, values in answers.items():
        commonest = [value for value, _ in Counter(filter(None, values)).most_common(MAX_CLASSES)]
        if commonest:
            classes[name] = list(dict.fromkeys([*classes.get(name, ()), *commonest]))
    if earlier:
        # Copies of a small table give every hash the weights that it had, and new words rows of their own.
        table = earlier.table.weight.repeat(math.ceil(rows / len(earlier.table.weight)), 1)
        rows, size = table.shape
    with torch.random.fork_rng(devices=[]):  # the layers' own start is replaced, and must not move the caller's state
        model = Morphology(classes, earlier.lemmas if earlier else {}, rows, size)
    for output in model.outputs.values():
        output.get_parameter("weight").data.normal_(std=0.1, generator=generator)
        output.get_parameter("bias").data.zero_()
    if earlier:
        model.table.weight.data = table.detach()
        for name, weight in earlier.outputs.named_parameters():
            model.outputs.get_parameter(name).data[: len(weight)] = weight.data
    return model


def _fit(
    model: Morphology, found: Tensor, answers: Answers, protected: Morphology | None, generator: torch.Generator
) -> None:
    """`protected` is an earlier model that knows more than these words can teach, and must not be unlearnt."""
    gold = {}
    for name, values in model.classes.items():
        numbers: dict[str | None, int] = {value: number for number, value in enumerate(values)}
        gold[name] = torch.tensor([numbers.get(value, NO_ANSWER) for value in answers[name]])
    optimisers = [
        torch.optim.SparseAdam(model.table.parameters(), LEARNING_RATE),
        torch.optim.Adam(model.outputs.parameters(), LEARNING_RATE),
    ]
    steps = min(max(PASSES * len(found) // BATCH_WORDS, MIN_STEPS), MAX_STEPS)
    if protected:
        steps = max(steps, GENTLE_STEPS)
        # With so large an epsilon, Adam does not blow a small gradient up to a full step.
        optimisers[0] = torch.optim.SparseAdam(model.table.parameters(), GENTLE_RATE, eps=1.0)
    rows = len(model.table.weight)
    uses = torch.bincount(found.flatten() % rows, minlength=rows)
    for step in bar(range(steps), "lemmas and features"):
        batch = torch.randint(len(found), [min(BATCH_WORDS, len(found))], generator=generator)
        is_kept = torch.rand(len(batch), found.shape[1], generator=generator) > DROPOUT
        scores = model(found[batch], is_kept / (1 - DROPOUT))
        losses = [nn.functional.cross_entropy(scores[name], gold[name][batch], reduction="sum") for name in gold]
        torch.stack(losses).sum().backward()
        if protected:
            _soften_gradients(model, protected, uses)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * (1 - step / steps)
            optimiser.step()
            optimiser.zero_grad()


def _soften_gradients(model: Morphology, protected: Morphology, uses: Tensor) -> None:
    """A correction should move the clues of its own word, and leave alone what many other words rely on.

    So each row of the table gets the mean of its words' gradients, not their sum, and old classes keep their weights.
    """
    gradient: Any = model.table.weight.grad
    model.table.weight.grad = gradient = gradient.coalesce()
    gradient.values().div_(uses[gradient.indices().T])
    for name, weight in protected.outputs.named_parameters():
        gradient = model.outputs.get_parameter(name).grad
        gradient[: len(weight)] = 0


def _learn_exceptions(
    model: Morphology, read: Sequence[Sentence], words: Sequence[str], lemmas: Sequence[str | None]
) -> None:
    """Keep each word's usual lemma, where that is right more often than what the model gives so far."""
    seen = defaultdict[str, Counter[str]](Counter)
    right = Counter[str]()
    for tagged, lemma, guess in zip(_tagged_words(read), lemmas, model.predict(read, words)["LEMMA"], strict=True):
        if lemma:
            key = " ".join(tagged)
            seen[key][lemma] += 1
            right[key] += guess == lemma
    for key, counts in seen.items():
        [(usual, count)] = counts.most_common(1)
        if count > right[key]:
            model.lemmas[key] = usual
