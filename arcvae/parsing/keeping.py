"""`keep_heads`: the best tree around the heads and relations that a sentence already has."""

from dataclasses import replace

import numpy as np

from arcvae.core.batch import Vocabulary
from arcvae.core.trees import FORBIDDEN
from arcvae.data.checks import tree_fault
from arcvae.data.sentence import Sentence, universal
from arcvae.parsing.parse import Parse, best_parse


def kept_arcs(sentence: Sentence, vocabulary: Vocabulary) -> Sentence | None:
    """Its heads and relations, if it has any, with HEAD 0 for a root's relation. Contradictions are refused."""
    if not sentence.has_heads and not any(sentence.labels):
        return None
    heads = list(sentence.heads)
    for word, (head, label) in enumerate(zip(sentence.heads, sentence.labels, strict=True), 1):
        is_for_root = label in vocabulary.root_labels
        is_for_words = label in vocabulary.word_labels
        if head is None and (universal(label) == "root" or (is_for_root and not is_for_words)):
            heads[word - 1] = 0
        elif head and universal(label) == "root":
            raise sentence.error(f"DEPREL is {label!r}, but HEAD is {head}; make HEAD 0, or change the relation", word)
        elif head == 0 and is_for_words and not is_for_root:
            raise sentence.error(f"HEAD is 0, but DEPREL is {label!r}, which is no root's; change one of them", word)
    kept = Sentence(sentence.words, [], heads, sentence.labels, source=sentence.source)
    if fault := tree_fault(kept):
        raise fault
    open_labels = [label for head, label in zip(heads, kept.labels, strict=True) if head is None]
    if 0 not in heads and not any(_may_be_root(label, vocabulary) for label in open_labels):
        raise sentence.error("no word can be the root: each has a head or another relation; give one word HEAD 0")
    return kept


def _may_be_root(label: str | None, vocabulary: Vocabulary) -> bool:
    return label is None or label in vocabulary.root_labels


def keeping(parse: Parse, kept: Sentence) -> Parse:
    """Where only a relation is given, each head is also weighed by how likely it makes that relation."""
    encoding = parse.encoding
    pinned = {word: head for word, head in enumerate(kept.heads, 1) if head is not None}
    labels = {word: label for word, label in enumerate(kept.labels, 1) if label}
    scores = encoding.decoding_scores.copy()
    for word in labels.keys() - pinned.keys():
        label = labels[word]
        columns = [name == label for name in encoding.label_names]
        if not any(columns):  # a subtype that is new to the model goes where its relation would
            columns = [universal(name) == universal(label) for name in encoding.label_names]
        if any(columns):
            fit = np.logaddexp.reduce(encoding.label_scores(word)[:, columns].astype(float), axis=1)
            scores[word] += np.nan_to_num(fit, neginf=-100)
        if not _may_be_root(label, encoding.method.vocabulary):
            scores[word, 0] = FORBIDDEN
    encoding = encoding.changed(decoding_scores=scores)
    return best_parse(replace(parse, pinned=pinned, kept_labels=labels, encoding=encoding))
