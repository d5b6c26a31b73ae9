"""A generated treebank for offline use.

Its attachment ambiguity is real. "Verb noun with noun" has the same tags whichever word the phrase
modifies; the words shift the odds, but never settle them. So do "noun of noun that ..." clauses.
"""

import random
from dataclasses import dataclass, field

from arcvae.data.sentence import Sentence

# Each list is in order of falling frequency. Some words are both nouns and verbs.
_NOUNS = {
    "person": "farmer child cook guide teacher sailor nurse painter baker pilot judge weaver clerk miner poet",
    "thing": "box coat boat cake book watch basket lamp chair letter kite jar drum cart rug mask crate vase",
    "tool": "knife brush rope hammer spoon telescope hook needle ladder shovel torch net chisel sponge rake",
    "part": "lid handle stripe button ribbon label stain pocket hinge buckle crack pattern tassel rim strap",
    "place": "garden kitchen harbour market barn attic valley cellar station meadow tower yard mill forest",
}
_WORDS = {
    **_NOUNS,
    "verb": "finds cleans sees moves paints mends lifts opens watches guides cooks brushes hides sells drops",
    "adjective": "old small red heavy quiet green new plain bright narrow dusty tall odd pale worn",
    "adverb": "often slowly now rarely gladly soon calmly",
    "determiner": "the a this that every",
}
# A preposition, the kind of noun that it takes, and the chance that the phrase modifies the verb.
_PHRASES = [
    ("with", "tool", 0.95),
    ("with", "part", 0.05),
    ("with", "person", 0.7),
    ("in", "place", 0.75),
    ("near", "place", 0.4),
    ("for", "person", 0.6),
    ("from", "place", 0.2),
    ("of", "person", 0.0),
]


@dataclass
class _Node:
    word: str
    tag: str
    label: str
    left: list["_Node"] = field(default_factory=list)
    right: list["_Node"] = field(default_factory=list)


def generate(count: int = 2500, seed: int = 0) -> list[Sentence]:
    grammar = _Grammar(random.Random(seed))
    return [_flatten(grammar.sentence()) for _ in range(count)]


class _Grammar:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def word(self, kind: str, tag: str, label: str) -> _Node:
        words = _WORDS[kind].split()
        return _Node(self.rng.choices(words, [1 / (rank + 1) for rank in range(len(words))])[0], tag, label)

    def noun(self, kind: str, label: str) -> _Node:
        noun = self.word(kind, "NOUN", label)
        noun.left.append(self.word("determiner", "DET", "det"))
        while self.chance(0.25):
            noun.left.append(self.word("adjective", "ADJ", "amod"))
        return noun

    def predicate(self, label: str, may_embed: bool) -> _Node:
        verb = self.word("verb", "VERB", label)
        if self.chance(0.2):
            verb.left.append(self.word("adverb", "ADV", "advmod"))
        verb.right.append(self.noun("thing" if self.chance(0.75) else "person", "obj"))
        open_nouns = [verb.right[-1]]  # those that can take a dependent without a crossing arc
        while self.chance(0.7 if len(verb.right) + len(open_nouns) < 4 else 0.3):
            preposition, kind, to_verb = self.rng.choices(_PHRASES)[0]
            phrase = self.noun(kind, "obl" if self.chance(to_verb) else "nmod")
            phrase.left.insert(0, _Node(preposition, "ADP", "case"))
            if phrase.label == "obl":
                open_nouns = []
            elif self.chance(0.4):
                open_nouns = open_nouns[:1]
            (open_nouns[-1] if open_nouns else verb).right.append(phrase)
            open_nouns.append(phrase)
        if may_embed and self.chance(0.25):
            people = [noun for noun in open_nouns if noun.word in _NOUNS["person"].split()]
            clause = self.predicate("acl:relcl", may_embed=False)
            clause.left.insert(0, _Node("that", "PRON", "nsubj"))
            self.rng.choices(people or open_nouns)[0].right.append(clause)
        return verb

    def sentence(self) -> _Node:
        verb = self.predicate("root", may_embed=True)
        verb.left.insert(0, self.noun("person", "nsubj"))
        if self.chance(0.2):
            verb.right.append(self.predicate("conj", may_embed=False))
            verb.right[-1].left.insert(0, _Node("and", "CCONJ", "cc"))
        verb.right.append(_Node(".", "PUNCT", "punct"))
        return verb


def _in_order(node: _Node, head: _Node | None) -> list[tuple[_Node, _Node | None]]:
    left, right = ([arc for child in side for arc in _in_order(child, node)] for side in (node.left, node.right))
    return [*left, (node, head), *right]


def _flatten(root: _Node) -> Sentence:
    arcs = _in_order(root, None)
    position = {id(node): index for index, (node, _) in enumerate(arcs, 1)}
    words = [node.word for node, _ in arcs]
    return Sentence(
        [words[0].capitalize(), *words[1:]],
        [node.tag for node, _ in arcs],
        [position.get(id(head), 0) for _, head in arcs],
        [node.label for node, _ in arcs],
    )
