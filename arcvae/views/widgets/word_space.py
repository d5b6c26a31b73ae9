"""One model's vectors for the words of some sentences."""

from collections.abc import Sequence

import numpy as np

from arcvae.data.sentence import Sentence, universal
from arcvae.data.vocabulary import normalise
from arcvae.methods.collapse import ACTIVE_VARIANCE
from arcvae.parsing import latents
from arcvae.parsing.parser import Parser
from arcvae.views.draw.charts import column_chart
from arcvae.views.draw.markup import Drawing, isolated
from arcvae.views.draw.scatter import Colouring, by_category, by_value
from arcvae.views.widgets.projection import project


class WordSpace:
    """Words are numbered through all the sentences, from 0."""

    def __init__(self, parser: Parser, sentences: Sequence[Sentence]) -> None:
        self.parser, self.parses = parser, parser.parse(sentences)
        self.vectors, self.kl = latents.word_latents(parser.model, self.parses)
        self.places = [(index, word) for index, parse in enumerate(self.parses) for word in range(len(parse))]
        self.categories = {
            "tag": [tag or "untagged" for parse in self.parses for tag in parse.tags],
            "relation": [universal(label) for parse in self.parses for label in parse.labels],
            "word": [normalise(word) for parse in self.parses for word in parse.words],
        }
        self._maps: dict[str, np.ndarray] = {}

    def map(self, projection: str) -> np.ndarray:
        if projection not in self._maps:
            self._maps[projection] = project(self.vectors, projection)
        return self._maps[projection]

    def colouring(self, by: str) -> Colouring:
        if by != "KL":
            return by_category(self.categories[by])
        return by_category(["no KL"] * len(self.places)) if self.kl is None else by_value(self.kl.sum(1))

    def occurrences(self, word: str) -> list[int]:
        wanted = normalise(word.strip())
        return [point for point, own in enumerate(self.categories["word"]) if own == wanted]

    def phrase(self, point: int, reach: int) -> str:
        index, word = self.places[point]
        return isolated(" ".join(self.parses[index].words[max(word - reach, 0) : word + reach + 1]))

    def notes(self) -> list[str]:
        """What a tooltip says of each word."""
        kls = [""] * len(self.places) if self.kl is None else [f" · KL {kl:.1f}" for kl in self.kl.sum(1).tolist()]
        return [
            f"{tag} · {relation}{kl}"
            for tag, relation, kl in zip(self.categories["tag"], self.categories["relation"], kls, strict=True)
        ]

    def kl_chart(self, most: float, width: int) -> Drawing | None:
        """Dimensions that have collapsed to the prior lie on the floor."""
        if self.kl is None:
            return None
        means, active = self.kl.mean(0), int((self.vectors.var(0) > ACTIVE_VARIANCE).sum())
        order = np.argsort(-means).tolist()
        tips = [f"dimension {unit}\n{means[unit]:.3f}\tnats per word" for unit in order]
        return column_chart(
            means[order].tolist(), most, f"{active} of {len(means)} dimensions active", tips, width
        ).titled("KL per dimension")
