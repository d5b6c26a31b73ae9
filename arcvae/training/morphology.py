"""Training the outputs beside the tree: whichever of lemmas, XPOS and features the trees have."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import chain

import torch
from torch import nn

from arcvae.data.batches import MISSING
from arcvae.data.sentence import Sentence
from arcvae.model.morphology import COLUMNS, Morphology, clues, lemma_key
from arcvae.text.lemmas import edit_between
from arcvae.text.spelling import composed

MAX_CLASSES = 600  # of a column. Rarer edits of lemmas are kept word by word
BATCH_WORDS, PASSES, STEPS = 256, 20, (100, 3000)
DROPOUT, LEARNING_RATE = 0.3, 0.01
ROWS, SIZE = 32749, 48  # a prime spreads the hashes


def train_morphology(
    trees: Sequence[Sentence], as_read: Callable[[list[str]], list[str]], seed: int, rows: int = ROWS, size: int = SIZE
) -> Morphology | None:
    answers = {
        name: values
        for name in COLUMNS
        if any(values := list(chain.from_iterable(_given(tree, name) for tree in trees)))
    }
    if not answers:
        return None
    read = [Sentence(as_read(tree.words), tree.tags, tree.heads, tree.labels) for tree in trees]
    words, lemmas = [word for tree in trees for word in tree.words], answers.get("LEMMA")
    if lemmas:
        answers["LEMMA"] = [lemma and edit_between(word, lemma) for word, lemma in zip(words, lemmas, strict=True)]
    classes = {
        name: [v for v, _ in Counter(filter(None, own)).most_common(MAX_CLASSES)] for name, own in answers.items()
    }
    numbers = {name: {value: row for row, value in enumerate(own)} for name, own in classes.items()}
    gold = {
        name: torch.tensor([numbers[name].get(value or "", MISSING) for value in own]) for name, own in answers.items()
    }

    generator, found = torch.Generator().manual_seed(seed), clues(read)
    with torch.random.fork_rng(devices=[]):  # the layers' own start is replaced, and must not move the caller's state
        model = Morphology(classes, {}, rows, size)
    for weight in model.outputs.parameters():
        weight.data.normal_(std=0.1 * (weight.dim() - 1), generator=generator)
    optimisers = [torch.optim.SparseAdam(model.table.parameters()), torch.optim.Adam(model.outputs.parameters())]
    steps = min(max(PASSES * len(words) // BATCH_WORDS, STEPS[0]), STEPS[1])
    for step in range(steps):
        batch = torch.randint(len(words), [min(BATCH_WORDS, len(words))], generator=generator)
        is_kept = torch.rand(len(batch), found.shape[1], generator=generator) > DROPOUT
        for_each = model(found[batch], is_kept / (1 - DROPOUT))
        losses = [
            nn.functional.cross_entropy(scores, gold[name][batch], ignore_index=MISSING, reduction="sum")
            for name, scores in for_each.items()
        ]
        sum(losses[1:], losses[0]).backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / steps)
            optimiser.step()
            optimiser.zero_grad()
    model.half().float()  # as it is stored
    if lemmas:
        model.lemmas = _exceptions(model, read, words, lemmas)
    return model.requires_grad_(False)


def _given(tree: Sentence, name: str) -> list[str | None]:
    """Where some words have features, the others are known to have none."""
    values: list[str | None] = tree.source.column(name) if tree.source else [None] * len(tree)
    return [value or "_" for value in values] if name == "FEATS" and any(values) else values


def _exceptions(
    model: Morphology, read: Sequence[Sentence], words: list[str], lemmas: list[str | None]
) -> dict[str, str]:
    """Each word's usual lemma, where that is right more often than the model."""
    keys = [lemma_key(*pair) for tree in read for pair in zip(tree.words, tree.tags, strict=True)]
    seen, right = defaultdict[str, Counter[str]](Counter), Counter[str]()
    for key, lemma, guess in zip(keys, lemmas, model.predict(read, words)["LEMMA"], strict=True):
        if lemma:
            seen[key][composed(lemma)] += 1
            right[key] += guess == composed(lemma)
    usual = {key: counts.most_common(1)[0] for key, counts in seen.items()}
    return {key: lemma for key, (lemma, count) in usual.items() if count > right[key]}
