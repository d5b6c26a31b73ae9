"""Figures as their authors published them. They are never mixed with ours.

W&T is Wang & Tu (COLING 2020); C&T is the poster of Corro & Titov (ICLR 2019). Rows go by our names for their systems.
"""

import pandas as pd

_LANGUAGES = ["English", "French", "German", "Italian", "Spanish", "Hindi", "Swedish"]


def _table(source: str, rows: dict[str, list[float]], columns: list[str] = _LANGUAGES) -> pd.DataFrame:
    width = len(next(iter(rows.values())))
    table = pd.DataFrame.from_dict(rows, orient="index", columns=columns[:width]).reset_index(names="published")
    table.attrs["source"] = source
    return table


def sizes() -> pd.DataFrame:
    """Sentences."""
    rows: dict[str, list[float]] = {
        "training": [39832, 14759, 14118, 12838, 14187, 13304, 4303],
        "development": [1700, 1235, 799, 564, 1400, 1659, 504],
        "test": [2416, 2541, 977, 482, 426, 1684, 1219],
    }
    return _table("W&T Table 1", rows)


def main_results() -> pd.DataFrame:
    """Test UAS with 10% labelled."""
    rows = {
        "supervised": [92.00, 84.58, 80.41, 87.11, 84.63, 92.22, 80.29],
        "self-training": [91.82, 85.27, 81.33, 87.62, 85.08, 91.74, 78.33],
        "crf-ae": [91.94, 84.83, 80.70, 87.33, 84.31, 92.49, 80.33],
        "vae": [92.55, 85.57, 81.52, 88.58, 85.46, 92.56, 80.85],
    }
    return _table("W&T Table 2", rows)


def weakened() -> pd.DataFrame:
    """Test UAS. The first and third rows are C&T's own."""
    rows = {
        "C&T's supervised": [88.79, 84.09],
        "weak-supervised": [88.58, 84.05],
        "weak-perturb-parse-no-z": [89.50, 84.69],
        "weak-vae": [89.67, 84.94],
    }
    return _table("W&T Table 3", rows)


def corro_titov(metric: str = "UAS") -> pd.DataFrame:
    """Test UAS or LAS."""
    scores = {
        "UAS": [[88.79, 84.09, 86.59], [89.39, 84.43, 86.92], [89.50, 84.69, 86.97]],
        "LAS": [[84.74, 77.58, 78.95], [85.44, 77.89, 80.01], [85.48, 78.49, 79.80]],
    }
    names = ["weak-supervised", "weak-perturb-parse", "weak-perturb-parse-no-z"]
    return _table("C&T", dict(zip(names, scores[metric], strict=True)), ["English", "French", "Swedish"])


def arc_lengths(metric: str | None = None) -> pd.DataFrame:
    """All four measures, or one as a column for English.

    The poster heads its pairs "precision/recall". Root precision above recall would mean fewer roots than
    sentences, which trees cannot give, so we read them the other way round.
    """
    columns = ["root recall", "root precision", "over 7 recall", "over 7 precision"]
    rows = {"weak-supervised": [93.46, 89.30, 72.47, 83.26], "weak-perturb-parse-no-z": [93.84, 92.41, 78.72, 83.11]}
    table = _table("C&T", rows, columns)
    return table[["published", metric]].rename(columns={metric: "English"}) if metric else table


def ratios() -> pd.DataFrame:
    """English test UAS by the share that is labelled."""
    rows = {"supervised": [85.72, 92.00, 93.94, 94.38], "vae": [86.21, 92.55, 94.15, 94.41]}
    return _table("W&T Table 4", rows, ["1%", "10%", "30%", "50%"])


def timing() -> pd.DataFrame:
    """On a Titan V."""
    return _table("W&T Table 5", {"arc-factored": [142], "CRF": [2365]}, ["ms per sentence"])


def contexts() -> pd.DataFrame:
    """English test UAS. The paper prints 92.235 for partial context, but also a difference of −0.22 from full."""
    return _table("W&T Table 6", {"vae": [92.55], "vae-partial-context": [92.33], "vae-no-context": [91.71]})


def smallest_treebanks() -> pd.DataFrame:
    """Test LAS from running text. These systems could also use other treebanks, and Wikipedia as raw text."""
    rows = {"the best system of CoNLL 2018": [19.53, 30.41, 31.93], "UDParse with XLM-R": [19.84, 32.70, 36.98]}
    return _table("Zeman et al. 2018; UDParse", rows, ["Buryat", "Kurmanji", "Kazakh"])
