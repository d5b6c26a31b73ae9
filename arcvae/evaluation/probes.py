"""What z knows of its word: linear probes, each beside a control task (Hewitt & Liang 2019)."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from arcvae.data.checks import require_trees
from arcvae.data.coercion import as_sentences
from arcvae.data.sentence import Sentence
from arcvae.data.tags import scored_part
from arcvae.parsing.generative import word_latents
from arcvae.parsing.parser import Parser
from arcvae.runtime.errors import ArcvaeError

COLUMNS = ["task", "probe", "control", "selectivity", "commonest answer"]


def probe(parser: Parser, trees: Iterable[Any], seed: int = 1) -> pd.DataFrame:
    """How well a linear map reads each word's tag, relation and dependents' tags from its z, in percent.

    A model without a z for each word is probed at its encoder's states.
    """
    gold = as_sentences(trees)
    require_trees(gold, "trees to probe with")
    if len(gold) < 2:
        raise ArcvaeError("probes need at least two trees: one to learn from, and one to score on")
    # The gold tags are an answer, so they are hidden from any model that can do without them.
    needs_tags = parser.settings.tags and not parser.settings.tagger
    parses = parser.parse(gold if needs_tags else [tree.words for tree in gold])
    return probe_vectors(word_latents(parser.method, parses).vectors, gold, seed)


def probe_vectors(vectors: np.ndarray, trees: Sequence[Sentence], seed: int = 1) -> pd.DataFrame:
    """The same for any vector of each word of `trees`, in order.

    A probe learns on every other sentence, and is scored on the rest. In its control task each spelling has one
    random answer, so a probe can solve that only by recognising the word. Selectivity is the difference.
    """
    is_scored = np.array([number % 2 == 1 for number, tree in enumerate(trees) for _ in tree.words])
    _, spellings = np.unique([word.lower() for tree in trees for word in tree.words], return_inverse=True)
    random = np.random.default_rng(seed)

    rows = []
    for task, answers in _tasks(trees).items():
        # Drawn from the true answers, so that each answer is about as common among spellings as among words.
        random_answers = random.choice(answers, spellings.max() + 1)[spellings]
        accuracy = _accuracy(vectors, answers, is_scored)
        control = _accuracy(vectors, random_answers, is_scored)
        commonest = pd.Series(answers[~is_scored]).mode()[0]
        rows.append((task, accuracy, control, accuracy - control, 100 * np.mean(answers[is_scored] == commonest)))
    return pd.DataFrame(rows, columns=COLUMNS)


def _tasks(trees: Sequence[Sentence]) -> dict[str, np.ndarray]:
    """Each word's answer. For its dependents, that is the whole set of their tags, such as "ADP DET"."""
    scored = scored_part(trees)
    tags = []
    relations = []
    dependents = []
    for tree in trees:
        own_tags = [tag or "_" for tag in tree.tags]
        tags += own_tags
        relations += [scored(label) for label in tree.labels]
        for word in range(1, len(tree) + 1):
            found = {tag for tag, head in zip(own_tags, tree.heads, strict=True) if head == word}
            dependents.append(" ".join(sorted(found)))
    return {"tag": np.array(tags), "relation": np.array(relations), "dependents' tags": np.array(dependents)}


def _accuracy(vectors: np.ndarray, answers: np.ndarray, is_scored: np.ndarray) -> float:
    classifier = make_pipeline(StandardScaler(), RidgeClassifier())
    classifier.fit(vectors[~is_scored], answers[~is_scored])
    return 100 * classifier.score(vectors[is_scored], answers[is_scored])
