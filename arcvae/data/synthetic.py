"""Two generated treebanks for offline use. Stored runs hold their hashes, so neither may change.

In both, "verb noun with noun" has the same tags whichever word the phrase modifies, and the words shift the odds.
The easy one has so few words that a few trees teach them all. The hard one has a long tail of invented words,
whose kinds decide most attachments and can be learnt from raw text.
"""

import random
from dataclasses import dataclass, field
from itertools import accumulate, islice, product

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

# The hard grammar. Each kind of noun has its own adjectives, and each kind of verb its kind of object.
_ADJECTIVES = {
    "person": "young kind tired clever shy proud",
    "thing": "small heavy new empty dusty cheap",
    "tool": "sharp rusty blunt handy sturdy long",
    "part": "red loose pale thin shiny crooked",
    "place": "quiet dark distant windy crowded damp",
}
_VERBS = {
    "mending": "mends cleans paints opens brushes cooks",
    "moving": "moves lifts drops hides carries throws",
    "meeting": "sees meets watches guides greets follows",
    "visiting": "visits leaves enters guards crosses finds",
}
_OBJECTS = {"mending": "thing", "moving": "tool", "meeting": "person", "visiting": "place"}
_COMPOUNDS = {"person": "place", "thing": "place", "tool": "thing", "part": "tool", "place": "person"}
# What may follow each kind of word: a preposition or "and", and a kind of noun; or "that", and a kind of verb.
_FOLLOWERS = {
    "mending": "with tool, with tool, for person",
    "moving": "with tool, near place, near place",
    "meeting": "near place, for person, with tool",
    "visiting": "with tool, for person, for person",
    "person": "with part, near thing, for thing, and person, that meeting",
    "thing": "with part, with person, near thing, for tool, and thing",
    "tool": "with part, for thing, near thing, and tool, that mending",
    "part": "for thing, near person, near tool, and part",
    "place": "with part, with thing, for thing, near thing, and place",
}
_INVENTED = {"NOUN": 400, "VERB": 100, "ADJ": 20}  # words of each kind, after the English ones
_HARD_LENGTHS = range(12, 29)  # shorter sentences are unambiguous, and longer ones hard to draw


@dataclass
class _Node:
    word: str
    tag: str
    label: str
    left: list["_Node"] = field(default_factory=list)
    right: list["_Node"] = field(default_factory=list)


def easy() -> list[Sentence]:
    grammar = _Grammar(random.Random(0))
    return [_flatten(grammar.sentence()) for _ in range(2500)]


def hard() -> list[Sentence]:
    grammar = _HardGrammar(random.Random(0))
    sentences = map(_flatten, iter(grammar.sentence, None))
    return list(islice((sentence for sentence in sentences if len(sentence) in _HARD_LENGTHS), 3500))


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


class _HardGrammar(_Grammar):
    def __init__(self, rng: random.Random) -> None:
        super().__init__(rng)
        # An invented word's spelling says nothing of its kind.
        spellings = ["".join(letters) for letters in product(*["bdklmnrtvz", "aeiou"] * 2, "bklm")]
        spellings.sort(key=lambda _: rng.random())
        self.lexicon = {}
        for tag, english in {"NOUN": _NOUNS, "VERB": _VERBS, "ADJ": _ADJECTIVES}.items():
            ending = {"VERB": "s", "ADJ": "y"}.get(tag, "")
            for kind, common in english.items():
                words = common.split() + [spellings.pop() + ending for _ in range(_INVENTED[tag])]
                self.lexicon[tag, kind] = words, list(accumulate(1 / (rank + 6) for rank in range(len(words))))

    def phrase(self, kind: str, label: str, depth: int) -> _Node:
        """A noun or verb of that kind with all its dependents, of which deeper words have fewer."""
        if kind in _VERBS:
            head = self.zipfian(kind, "VERB", label)
            if self.chance(0.15):
                head.left.append(self.word("adverb", "ADV", "advmod"))
            head.right.append(self.phrase(_OBJECTS[kind], "obj", depth + 1))
        else:
            head = self.described(kind, label)
            if kind in _COMPOUNDS and self.chance(0.25):  # in "dark garden chair", it is the garden that is dark
                head.left.append(self.described(_COMPOUNDS[kind], "compound"))
            head.left.insert(0, self.word("determiner", "DET", "det"))
        while len(head.right) < 4 and self.chance(0.6 if label == "root" else 0.7 * 0.75**depth):
            marker, follower = self.rng.choices(_FOLLOWERS[kind].split(", "))[0].split()
            prepositional = "ADP", "case", "obl" if kind in _VERBS else "nmod"
            others = {"and": ("CCONJ", "cc", "conj"), "that": ("PRON", "nsubj", "acl:relcl")}
            marker_tag, marker_label, relation = others.get(marker, prepositional)
            head.right.append(self.phrase(follower, relation, depth + 2))
            head.right[-1].left.insert(0, _Node(marker, marker_tag, marker_label))
        return head

    def described(self, kind: str, label: str) -> _Node:
        noun = self.zipfian(kind, "NOUN", label)
        if self.chance(0.35):
            noun.left.append(self.zipfian(kind, "ADJ", "amod"))
        return noun

    def zipfian(self, kind: str, tag: str, label: str) -> _Node:
        words, weights = self.lexicon[tag, kind]
        return _Node(self.rng.choices(words, cum_weights=weights)[0], tag, label)

    def sentence(self) -> _Node:
        verb = self.phrase(self.rng.choices(list(_VERBS))[0], "root", 0)
        verb.left.insert(0, self.phrase("person", "nsubj", 8))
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
