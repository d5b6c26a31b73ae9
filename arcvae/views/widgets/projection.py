"""From many dimensions to two."""

import warnings
from importlib.util import find_spec

import numpy as np

FEWEST_POINTS = 10  # with fewer, neighbourhoods mean nothing


def projections() -> list[str]:
    return ["PCA", "t-SNE", *["UMAP"] * bool(find_spec("umap"))]


def project(vectors: np.ndarray, kind: str = "PCA") -> np.ndarray:
    """[point, 2]. The same vectors give the same map."""
    centred = vectors - vectors.mean(0)
    if kind == "PCA" or len(vectors) < FEWEST_POINTS or not centred.any():
        axes = np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]  # two lines, where scikit-learn loads for seconds
        return np.pad(centred @ axes, ((0, 0), (0, 2 - axes.shape[1])))
    if kind == "t-SNE":
        from sklearn.manifold import TSNE

        tsne = TSNE(perplexity=min(30, (len(vectors) - 1) / 3), max_iter=500, angle=0.7, random_state=0)
        return tsne.fit_transform(centred)
    from umap import UMAP

    with warnings.catch_warnings(action="ignore"):  # that a seed costs it its threads
        return UMAP(n_neighbors=min(15, len(vectors) - 1), random_state=0).fit_transform(centred)
