"""One model's vectors for the words of some sentences, and maps of them."""

import warnings
from collections.abc import Sequence

import numpy as np

from arcvae.core.vae import ACTIVE_VARIANCE
from arcvae.data.sentence import Sentence
from arcvae.data.tags import scored_part
from arcvae.parsing.generative import word_latents
from arcvae.parsing.parser import Parser
from arcvae.views.draw.charts import Series, line_chart
from arcvae.views.draw.markup import Drawing, isolated
from arcvae.views.draw.scatter import Colouring, by_category, by_value

FEWEST_POINTS = 10  # with fewer, neighbourhoods mean nothing


class WordSpace:
    """Words are numbered through all the sentences, from 0."""

    def __init__(self, parser: Parser, sentences: Sequence[Sentence]) -> None:
        self.method = parser.method
        self.parses = parser.parse(sentences)
        self.vectors, self.kl = word_latents(self.method, self.parses)
        self.places = [(index, word) for index, parse in enumerate(self.parses) for word in range(len(parse))]
        scored = scored_part(self.parses)
        self.categories = {
            "tag": [tag or "untagged" for parse in self.parses for tag in parse.tags],
            "relation": [scored(label) for parse in self.parses for label in parse.labels],
            "word": [word.lower() for parse in self.parses for word in parse.words],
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
        wanted = word.lower()
        return [point for point, own in enumerate(self.categories["word"]) if own == wanted]

    def phrase(self, point: int, reach: int) -> str:
        index, word = self.places[point]
        return isolated(" ".join(self.parses[index].words[max(word - reach, 0) : word + reach + 1]))

    def notes(self) -> list[str]:
        """What a tooltip says of each word."""
        columns = [self.categories["tag"], self.categories["relation"]]
        if self.kl is not None:
            columns.append([f"KL {kl:.1f}" for kl in self.kl.sum(1)])
        return [" · ".join(row) for row in zip(*columns, strict=True)]

    def kl_chart(self, most: float, width: int) -> Drawing | None:
        """Dimensions that have collapsed to the prior lie on the floor."""
        if self.kl is None:
            return None
        means = self.kl.mean(0)
        points = [
            (rank, means[unit], f"dimension {unit}\n{means[unit]:.3f}\tnats per word")
            for rank, unit in enumerate(np.argsort(-means), 1)
        ]
        name = f"{(self.vectors.var(0) > ACTIVE_VARIANCE).sum()} of {len(means)} dimensions active"
        return line_chart("KL per dimension", [Series(points, "blue")], name, len(means), (0, most), (width, 114))


def project(vectors: np.ndarray, kind: str = "PCA") -> np.ndarray:
    """[point, 2]. The same vectors give the same map."""
    centred = vectors - vectors.mean(0)
    if kind == "PCA" or len(vectors) < FEWEST_POINTS or not centred.any():
        axes = np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]  # scikit-learn's PCA would take seconds to load
        return np.pad(centred @ axes, ((0, 0), (0, 2 - axes.shape[1])))
    if kind == "t-SNE":
        from sklearn.manifold import TSNE

        tsne = TSNE(perplexity=min(30, (len(vectors) - 1) / 3), max_iter=500, angle=0.7, random_state=0)
        return tsne.fit_transform(centred)
    from umap import UMAP

    with warnings.catch_warnings(action="ignore"):  # that a seed costs it its threads
        return UMAP(n_neighbors=min(15, len(vectors) - 1), random_state=0).fit_transform(centred)
