"""Small treebanks written for the tests. In a line, "|" parts tokens without a space, "~" is a space inside a word,
and "du=de+le" is a multiword token."""

from dataclasses import replace

from arcvae.data.plain_text import from_tokens
from arcvae.data.tokens import Token

FRENCH = [
    "Le chat du=de+le voisin dort|.",
    "Elle parle au=à+le facteur|, puis elle part|.",
    "L'|eau du=de+le puits coûte 10~000 francs|.",
    "Viendra|-t-il au=à+le marché ?",
    "Il a vendu 25~000 pommes aux=à+les enfants|.",
    "Où va|-t-elle ?",
    "C'|est le grand-père du=de+le maire|.",
    "On compte 12 vaches et 300 moutons|.",
    "Nous avons vu l'|arc-en-ciel au=à+le matin|.",
    "Le tissu est perdu|.",
]
UNSPACED = [
    "小猫|喜欢|牛奶|。|",
    "小狗|喜欢|骨头|。|",
    "我们|看见|小猫|。|",
    "他们|看见|小狗|。|",
    "我们|喜欢|他们|。|",
]


def tokens(line):
    found = []
    for chunk in line.split():
        pieces = chunk.split("|")
        for place, piece in enumerate(pieces, 1):
            form, _, parts = piece.replace("~", " ").partition("=")
            found += [Token(form, place == len(pieces), tuple(parts.split("+")) if parts else ())] * bool(form)
    return found


def trees(lines):
    """Each word hangs on the one before it. Its lemma is its lower case without a final s, which makes it plural."""
    found = []
    for number, line in enumerate(lines, 1):
        tree = from_tokens(tokens(line), [f"# sent_id = {number}"], "trees", number)
        tree.tags = ["NOUN" if word[0].isalpha() else "NUM" if word[0].isdigit() else "PUNCT" for word in tree.words]
        tree.heads, tree.labels = list(range(len(tree))), ["root"] + ["dep"] * (len(tree) - 1)
        columns = {
            "LEMMA": [word.lower().removesuffix("s") for word in tree.words],
            "XPOS": [tag[:3].lower() for tag in tree.tags],
            "FEATS": ["Number=Plur" if word.endswith("s") else "_" for word in tree.words],
        }
        tree.source = replace(tree.source.completed(columns), line_per_word=True)
        found.append(tree)
    return found
