"""What Universal Dependencies demands of a tree: the errors of level 3 of its validator.

A rule's name is a relation and a demand, such as "advmod tag". A model obeys the rules that its trees follow.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from arcvae.data.sentence import Sentence, universal
from arcvae.data.tags import RELATION_SCHEMES, UNIVERSAL, has_ud_relations, is_habit, name_set, relation_counts

RELATIONS = RELATION_SCHEMES["UD"]
# The tags that a word with each relation may have. Other relations take any tag but PUNCT.
TAGS = {
    "advmod": name_set("ADV ADJ CCONJ DET PART SYM"),
    "aux": name_set("AUX"),
    "case": UNIVERSAL - name_set("PROPN ADJ PRON DET NUM AUX"),
    "cc": UNIVERSAL - name_set("NOUN PROPN ADJ PRON DET NUM VERB AUX INTJ"),
    "cop": name_set("AUX PRON DET SYM"),
    "det": name_set("DET PRON"),
    "expl": name_set("PRON DET PART"),
    "fixed": UNIVERSAL - name_set("PROPN"),
    "goeswith": name_set("X"),
    "mark": UNIVERSAL - name_set("NOUN PROPN ADJ PRON DET NUM AUX INTJ"),
    "nummod": name_set("NUM NOUN SYM"),
    "punct": name_set("PUNCT"),
}
# The only relations that the dependents of a function word may have.
_UNDER_ANY = name_set("goeswith reparandum conj punct")
DEPENDENTS = {
    "aux": _UNDER_ANY | name_set("fixed cc"),
    "case": _UNDER_ANY | name_set("fixed cc advmod obl"),
    "cc": _UNDER_ANY | name_set("fixed"),
    "clf": _UNDER_ANY | name_set("fixed cc advmod obl"),
    "cop": _UNDER_ANY | name_set("fixed cc"),
    "det": _UNDER_ANY | name_set("fixed cc advmod obl det case clf flat compound discourse parataxis"),
    "fixed": _UNDER_ANY,
    "goeswith": name_set(""),
    "mark": _UNDER_ANY | name_set("fixed cc advmod obl"),
    "punct": name_set("punct"),
}
HEAD_FIRST = name_set("appos conj fixed flat goeswith")
ONE_TO_A_HEAD = {"nsubj": "nsubj", "csubj": "nsubj", "obj": "obj"}  # subjects of both kinds count together
NOMINAL_RELATIONS = name_set("nsubj obj iobj obl vocative dislocated expl nmod")
# The tag that a fixed expression acts as, in its feature ExtPos, where its first word's own tag will not do.
EXTERNAL_TAGS = {
    "advmod": "ADV",
    "aux": "AUX",
    "case": "ADP",
    "cc": "CCONJ",
    "cop": "AUX",
    "det": "DET",
    "expl": "PRON",
    "mark": "SCONJ",
    "nummod": "NUM",
}
RULES = sorted(
    [f"{relation} tag" for relation in TAGS]
    + [f"{relation} dependents" for relation in DEPENDENTS]
    + [f"{relation} direction" for relation in HEAD_FIRST]
    + ["nsubj once", "obj once", "obl head", "punct crossing", "root head", "dep name"]
    + ["fixed head", "fixed ExtPos", "goeswith parts"]
)
_EXTERNAL_TAG = re.compile(r"\bExtPos=(\w+)")


class Fault(NamedTuple):
    rule: str
    words: tuple[int, ...]  # a change to one of them may mend it

    def is_like(self, other: "Fault") -> bool:
        """Whether the same word breaks the same rule, if only against a third word."""
        return self.rule == other.rule and self.words[0] == other.words[0]


def in_words(rule: str) -> str:
    relation, demand = rule.split()
    meanings = {
        "tag": f"this tag cannot go with {relation}",
        "dependents": f"a word with {relation} takes no such dependent",
        "direction": f"{relation} must go from left to right",
        "once": f"a head has at most one {relation}",
        "head": f"{relation} cannot have this head",
        "crossing": "punctuation must not cross another arc",
    }
    return meanings.get(demand, f"{relation} cannot be used like this")


def tag_rule(relation: str, tag: str | None) -> str | None:
    """The rule that forbids this pair, if one does. Tags of another tag set are not judged."""
    if tag == "PUNCT":
        return None if relation in ("punct", "root") else "punct tag"
    if relation in TAGS and tag not in TAGS[relation] and tag in UNIVERSAL:
        return f"{relation} tag"
    return None


class Tree:
    """A sentence's tags, heads and labels, with the root at position 0. A word without a relation is not judged."""

    def __init__(self, sentence: Sentence, rules: Collection[str]) -> None:
        self.rules = rules
        self.source = sentence.source
        self.tags = [None, *sentence.tags]
        self.heads = [0] + [head or 0 for head in sentence.heads]
        self.labels = [None, *sentence.labels]
        self.relations = [label and label.partition(":")[0] for label in self.labels]
        self.external_tags: dict[int, str] = {}
        if self.source and "ExtPos=" in self.source.text:
            for word, features in enumerate(self.features):
                if found := _EXTERNAL_TAG.search(features):
                    self.external_tags[word] = found[1]

    def change(self, word: int, tag: str | None, head: int, label: str | None) -> None:
        self.tags[word] = tag
        self.heads[word] = head
        self.labels[word] = label
        self.relations[word] = universal(label)

    def faults(self, words: Iterable[int] | None = None) -> list[Fault]:
        """Of the whole tree, or only of those words' own arcs, which is much quicker in a long sentence."""
        in_order = range(len(self.heads)) if words is None else sorted(set(words))
        return [fault for fault in self._all_faults(in_order) if fault.rule in self.rules]

    def touched_by(self, word: int, new_head: int) -> set[int]:
        """The words that may gain or lose a fault if this one changes, but for punctuation that its arc may cross."""
        family = {word, self.heads[word], new_head}
        below = {other for other, head in enumerate(self.heads) if head in family and self.relations[other] != "punct"}
        return family | below

    def _all_faults(self, words: Iterable[int]) -> Iterator[Fault]:
        taken: dict[tuple[int, str], int] = {}  # the last subject and object of each head
        for word in words:
            tag = self.tags[word]
            head = self.heads[word]
            relation = self.relations[word]
            if not relation:
                continue
            if relation not in RELATIONS:
                yield Fault("dep name", (word,))
            if (head == 0) != (relation == "root"):
                yield Fault("root head", (word,))
            if rule := tag_rule(relation, self.external_tags.get(word, tag)):
                yield from self._tag_faults(word, rule)
            above = self.relations[head]
            if above in DEPENDENTS and relation not in DEPENDENTS[above] and not self._may_modify(word, head):
                yield Fault(f"{above} dependents", (word, head))
            if relation in ONE_TO_A_HEAD and not self._is_outer_subject(word):
                role = ONE_TO_A_HEAD[relation]
                if (head, role) in taken:
                    yield Fault(f"{role} once", (word, taken[head, role]))
                taken[head, role] = word
            elif relation in _OWN_CHECKS:
                yield from _OWN_CHECKS[relation](self, word, head)

    def _tag_faults(self, word: int, rule: str) -> Iterator[Fault]:
        relation = self.relations[word]
        below = self.relations_below(word)
        if rule == "advmod tag" and "goeswith" in below:
            return
        if "fixed" in below and relation in EXTERNAL_TAGS and rule != "punct tag" and word not in self.external_tags:
            if any(self.features):  # otherwise the features are ours to write, and ExtPos will be among them
                yield Fault("fixed ExtPos", (word,))
        else:
            yield Fault(rule, (word,))

    def _may_modify(self, word: int, function_word: int) -> bool:
        """Negation may, and so may the modifiers of a possessive determiner."""
        relation = self.relations[word]
        above = self.relations[function_word]
        if relation == "advmod" and above != "punct":
            return self.tags[word] in ("PART", "ADV") and "Polarity=Neg" in self.features[word]
        return above == "det" and relation in ("appos", "acl", "nmod") and "Poss=Yes" in self.features[function_word]

    def _is_outer_subject(self, word: int) -> bool:
        if self.labels[word] in ("nsubj:outer", "csubj:outer"):
            return True
        return self._marks_outer_subjects and "Subject=Outer" in self._misc[word]

    def _direction_faults(self, word: int, head: int) -> Iterator[Fault]:
        if head > word:
            yield Fault(f"{self.relations[word]} direction", (word,))

    def _fixed_faults(self, word: int, head: int) -> Iterator[Fault]:
        yield from self._direction_faults(word, head)
        if self.external_tags.get(head, self.tags[head]) == "PROPN":
            yield Fault("fixed head", (word,))

    def _goeswith_faults(self, word: int, head: int) -> Iterator[Fault]:
        """The parts of a wrongly split word are neighbours with a space between, and only the first is annotated."""
        yield from self._direction_faults(word, head)
        before = word - 1
        follows_on = before == head or (self.heads[before] == head and self.relations[before] == "goeswith")
        is_spaced = "SpaceAfter=No" not in self._misc[before]
        is_bare = not self.features[word] and not self._column("LEMMA")[word]
        is_marked = "Typo=Yes" in self.features[head] or not any(self.features)
        if not (follows_on and is_spaced and is_bare and is_marked):
            yield Fault("goeswith parts", (word,))

    def _oblique_faults(self, word: int, head: int) -> Iterator[Fault]:
        """What modifies a noun is nmod, unless the noun is a predicate."""
        is_nominal = self.tags[head] in ("NOUN", "PROPN", "PRON") and self.relations[head] in NOMINAL_RELATIONS
        if is_nominal and not self.relations_below(head) & {"cop", "nsubj", "csubj"}:
            yield Fault("obl head", (word, head))

    def _punctuation_faults(self, word: int, head: int) -> Iterator[Fault]:
        """Its arc spans only words below its head, and no arc leads from them past the punctuation."""
        if abs(word - head) == 1:
            return
        heads = self.heads
        inside = range(min(word, head) + 1, max(word, head))
        beyond = range(word + 1, len(heads)) if head < word else range(1, word)
        for other in inside:
            above = heads[other]
            if above not in inside and above != head and (above in beyond or not self.is_below(other, head)):
                yield Fault("punct crossing", (word, other))
                return
        for other in beyond:
            if heads[other] in inside:
                yield Fault("punct crossing", (word, other))
                return

    def is_below(self, word: int, ancestor: int) -> bool:
        """A word counts as below itself."""
        while word and word != ancestor:
            word = self.heads[word]
        return word == ancestor

    def relations_below(self, word: int) -> set[str | None]:
        return {relation for head, relation in zip(self.heads, self.relations, strict=True) if head == word}

    @cached_property
    def features(self) -> list[str]:
        return self._column("FEATS")

    @cached_property
    def _marks_outer_subjects(self) -> bool:
        return bool(self.source and "Subject=Outer" in self.source.text)

    @cached_property
    def _misc(self) -> list[str]:
        return self._column("MISC")

    def _column(self, name: str) -> list[str]:
        if not self.source:
            return [""] * len(self.heads)
        return [""] + [cell or "" for cell in self.source.column(name)]


_OWN_CHECKS = dict.fromkeys(HEAD_FIRST, Tree._direction_faults) | {
    "fixed": Tree._fixed_faults,
    "goeswith": Tree._goeswith_faults,
    "obl": Tree._oblique_faults,
    "punct": Tree._punctuation_faults,
}


def rules_followed(trees: Sequence[Sentence]) -> list[str]:
    """The rules that these trees keep, but for a few slips. Trees whose relations are not UD's follow none."""
    if not has_ud_relations(trees):
        return []
    uses = relation_counts(trees)
    broken: Counter[str] = Counter()
    for sentence in trees:
        tree = Tree(sentence, RULES)
        if None in sentence.heads:  # what crosses what is unknown, and a relation without a head says little
            tree.rules = set(RULES) - {"punct crossing"}
            for word, head in enumerate(sentence.heads, 1):
                if head is None:
                    tree.relations[word] = None
        broken.update(fault.rule for fault in tree.faults())
    del broken["dep name"]  # these were found to be slips above
    return [rule for rule in RULES if not is_habit(broken[rule], uses[rule.split()[0]])]


def fitting_features(sentence: Sentence, features: Sequence[str]) -> list[str]:
    """Predicted FEATS cells, with Typo and ExtPos as the tree demands."""
    tree = Tree(sentence, RULES)
    cells = list(features)
    arcs = zip(tree.heads, tree.relations, strict=True)
    first_parts = {head for head, relation in arcs if relation in ("fixed", "goeswith")}
    for word, cell in enumerate(features, 1):
        relation = tree.relations[word] or ""
        if relation == "goeswith":
            cells[word - 1] = "_"
            continue
        if word not in first_parts and "ExtPos" not in cell:
            continue
        below = tree.relations_below(word)
        values = dict(item.partition("=")[::2] for item in cell.split("|") if item != "_")
        if "goeswith" in below:
            values["Typo"] = "Yes"
        external = values.get("ExtPos")
        if tag_rule(relation, external) or (external == "PROPN" and "fixed" in below):
            del values["ExtPos"]
        if "fixed" in below and relation in EXTERNAL_TAGS and tag_rule(relation, tree.tags[word]):
            values.setdefault("ExtPos", EXTERNAL_TAGS[relation])
        cells[word - 1] = "|".join(f"{name}={values[name]}" for name in sorted(values, key=str.lower)) or "_"
    return cells
