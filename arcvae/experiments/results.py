"""Tables from run records."""

import math
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pandas as pd

from arcvae.data.reading import read
from arcvae.data.sentence import Sentence
from arcvae.experiments import claims
from arcvae.experiments.kept import PREDICTIONS
from arcvae.experiments.layout import languages, with_deviations
from arcvae.experiments.records import Record, provenance, system_of
from arcvae.experiments.variants import VARIANTS
from arcvae.parsing.parser import Parser, load
from arcvae.runtime.errors import ArcvaeError, unknown, warn

KEYS = ["treebank", "labelled", "method"]
_HEALTH = ["reconstruction", "unigram", "kl_z", "kl_y", "head_entropy", "active_units"]
_UNTRAINED = {"curve": [], "seconds": 0.0}


class Results:
    """The records of a grid. Every table is a pandas DataFrame.

    `failures` says why each failed run failed. `untrained` names the runs that were left out with `train=False`.
    """

    def __init__(
        self,
        records: Sequence[Record],
        *,
        trained: int = 0,
        failures: Mapping[str, str] | None = None,
        untrained: Sequence[str] = (),
        kept: Mapping[str, Path] | None = None,
    ) -> None:
        self.records, self._trained = list(records), trained
        self._kept = dict(kept or {})  # folders, by the names of their records
        self.failures, self.untrained = dict(failures or {}), list(untrained)

    def __repr__(self) -> str:
        return f"<Results of {len(self.records)} runs>"

    def __add__(self, other: "Results") -> "Results":
        """Two grids, as for one report. A name must mean one system in both; a run that they share counts once."""
        records = {(system_of(record), record.get("file")): record for record in [*self.records, *other.records]}
        return Results(
            list(records.values()),
            trained=self._trained + other._trained,
            failures=self.failures | other.failures,
            untrained=list(dict.fromkeys(self.untrained + other.untrained)),
            kept=self._kept | other._kept,
        )

    def runs(self) -> pd.DataFrame:
        """One row per run. Scores are on test data unless their name says otherwise."""
        return self._tidy(self._runs())

    def scores(self) -> pd.DataFrame:
        """Means over seeds, with the standard deviation of the test UAS."""
        groups = self._runs().drop(columns=["seed", "best epoch", "seconds"]).groupby([*KEYS, "tags"], sort=False)
        table = groups.mean()
        table.insert(0, "seeds", groups.size())
        table.insert(2, "sd", groups["UAS"].std())
        table["best in warm-up"] = groups["best in warm-up"].sum(min_count=1).astype("Int64")
        return self._tidy(table.dropna(axis="columns", how="all").reset_index())

    def summary(self, metric: str = "UAS") -> pd.DataFrame:
        """Means over seeds as the papers lay them out: a row per method, a column per treebank and labelled share."""
        table = self._placed(metric).pivot_table(metric, "method", "place", sort=False)
        return table.rename_axis(index="ours", columns=None).reset_index()

    def table(self, metric: str = "UAS") -> pd.DataFrame:
        """For a paper: the same as mean ± standard deviation over seeds, with each column's best in bold."""
        return with_deviations(self._placed(metric), metric, lower_is_better="error" in metric or metric == "seconds")

    def gains(self, baseline: str = "supervised", metric: str = "UAS") -> pd.DataFrame:
        """Each method's test score minus the baseline's with the same seed, and a verdict on "it is better".

        The 95% interval covers both the seeds and the test sentences.
        """
        self._check_names(baseline)
        return self._tidy(claims.gains(self.records, baseline, metric))

    def claim(
        self,
        better: str,
        worse: str,
        published: pd.DataFrame | None = None,
        metric: str = "UAS",
        one_seed: bool = False,
    ) -> pd.DataFrame:
        """Does one method beat another? A row per treebank and one for their mean, beside any published gain.

        `metric` is "UAS", "LAS" or, after `by_length=True`, one such as "root precision" or "over 7 recall",
        with ", multi-root" after it for that decoding.
        A treebank with one seed has no interval, unless `one_seed` accepts one that covers only the sentences.
        """
        self._check_names(better, worse)
        return claims.beats(self.records, better, worse, published, metric, one_seed)

    def claim_shrinks(
        self,
        better: str,
        worse: str,
        shares: tuple[float, float],
        published: pd.DataFrame | None = None,
        one_seed: bool = False,
    ) -> pd.DataFrame:
        """Is the gain in UAS larger with the first share labelled than with the second?"""
        self._check_names(better, worse)
        return claims.shrinks(self.records, better, worse, shares, published, one_seed)

    def level(self, method: str, metric: str = "UAS", mean: bool = False) -> pd.DataFrame:
        """A method's own test score with its 95% interval, which with one seed covers only the sentences.

        `mean` adds a row for the mean of the treebanks.
        """
        self._check_names(method)
        return claims.levels(self.records, method, metric, mean)

    def by_length(self, multi_root: bool = False) -> pd.DataFrame:
        """Test precision and recall by the length of an arc, over all seeds. The grid needs `by_length=True`."""
        if not all("test_by_length" in record for record in self.records):
            raise ArcvaeError("these runs did not count arcs by length; give run_grid by_length=True")
        rows = [
            (*_identity(record).values(), arcs, *map(sum, counts))
            for record in self.records
            for arcs, counts in record["test_by_length"]["multi_root" if multi_root else "single_root"].items()
        ]
        counts = pd.DataFrame(rows, columns=[*KEYS, "seed", "arcs", "gold", "predicted", "right"])
        sums = counts.groupby([*KEYS, "arcs"], sort=False).sum()
        table = pd.DataFrame({"precision": sums.right / sums.predicted, "recall": sums.right / sums.gold})
        return self._tidy((100 * table).reset_index())

    def without_trees(self) -> pd.DataFrame:
        """The runs with `labelled=0` beside two chains that need no training: test UAS, and its range over seeds."""
        bare = [record for record in self.records if "test_branching" in record]
        rows = [(r["treebank"]["name"], system_of(r), r["test"]["uas"]) for r in bare]
        rows += [(r["treebank"]["name"], *chain) for r in bare for chain in r["test_branching"].items()]
        scores = pd.DataFrame(rows, columns=["treebank", "method", "UAS"]).groupby(["treebank", "method"], sort=False)
        return scores["UAS"].agg(UAS="mean", lowest="min", highest="max").reset_index()

    def with_rules(self) -> "Results":
        """With the rules as systems of their own, beside each run that had prior=rules and no trees."""
        ruled = [(record, *row) for record in self.records for row in record.get("test_rules", {}).items()]
        shared = ("treebank", "seed", "file", "machine")
        rows = [
            {key: own[key] for key in shared} | _UNTRAINED | {"method": name, "test": test} for own, name, test in ruled
        ]
        return self + Results(rows)

    def parser(self, method: str, treebank: str | None = None, seed: int | None = None) -> Parser:
        """One run's model, after `keep=True`. The treebank and the seed may be left out where there is only one."""
        return load(self._folder(method, treebank, seed))

    def predictions(self, method: str, treebank: str | None = None, seed: int | None = None) -> list[Sentence]:
        """The same run's parses of the test sentences."""
        return read(self._folder(method, treebank, seed) / PREDICTIONS)

    def likelihoods(self) -> pd.DataFrame:
        """Each VAE's ELBO and its terms on development sentences, as in `Parser.likelihood`: means over seeds."""
        return self._means("dev_likelihood")

    def best_predictors(self) -> pd.DataFrame:
        """How often the head that best predicts a development word is its true head, in percent: means over seeds."""
        return self._means("dev_best_predictor")

    def sizes(self) -> pd.DataFrame:
        """Sentences in each part, with the first seed's labelled share."""
        sizes: dict[str, dict[str, int]] = {}
        for record in reversed(self.records):
            data, place = record["data"], claims.place_name(self.records, *claims.place_of(record))
            parts = {"labelled": "labelled", "unlabelled": "unlabelled", "development": "dev", "test": "test"}
            found = {name: data[part]["sentences"] for name, part in parts.items()}
            if claims.place_of(record)[1] == 1:  # a method that needs raw text then rereads the labelled sentences
                found["unlabelled"] = 0
            sizes[place] = {name: count or sizes.get(place, {}).get(name, 0) for name, count in found.items()}
        return pd.DataFrame(dict(reversed(sizes.items()))).reset_index(names="ours")

    def curves(self) -> pd.DataFrame:
        """One row per evaluation during training."""
        points = [_identity(record) | point for record in self.records for point in record["curve"]]
        return self._tidy(
            pd.DataFrame(points, columns=None if points else [*KEYS, "seed", "epoch", "phase", "dev_uas"])
        )

    def health(self) -> pd.DataFrame:
        """Signs of posterior collapse in each VAE's last epoch, in nats per development word: means over seeds."""
        last = [_identity(record) | record["curve"][-1] for record in self.records]
        table = pd.DataFrame([point for point in last if "active_units" in point], columns=[*KEYS, *_HEALTH])
        return self._tidy(table.groupby(KEYS, sort=False).mean().reset_index())

    def conditions(self, schedule: bool = True) -> str:
        """In a few words, for a scoreboard: how the runs were trained, on what, and with how many seeds."""
        if not self.records:
            return ""
        names = list(dict.fromkeys(record["treebank"]["name"] for record in self.records))
        data = f"{len(names)} languages" if len(names) > 1 else languages(names).get(names[0], names[0])
        seeds = len({record["seed"] for record in self.records})
        stopped = [r["curve"][-1]["epoch"] - r["best"]["epoch"] >= r["settings"]["patience"] for r in self.records]
        has_vectors = all(r["data"]["vectors"] or r["settings"]["text_vectors"] for r in self.records)
        how = ["to convergence" if all(stopped) else "a fixed schedule", "vectors" if has_vectors else "no vectors"]
        return ", ".join([*how * schedule, data, f"{seeds} seed{'s' * (seeds > 1)}"])

    def notes(self) -> list[str]:
        """What a reader of the tables must know: where they come from, how the data was split, and what is missing."""
        notes = [provenance(self.records, self._trained)] if self.records else []
        for record in self.records:
            bank, punctuation = record["treebank"], "" if record["test"]["punctuation"] else "punctuation not scored"
            if remarks := "; ".join(filter(None, [bank["note"], punctuation])):
                notes.append(f"{bank['name']}: {remarks}.")
        runs = self._runs()
        if unhelped := ", ".join(
            f"{m} ({n})" for m, n in runs.groupby("method")["best in warm-up"].sum().convert_dtypes().items() if n
        ):
            notes.append(f"Runs that kept their supervised warm-up, since raw text did harm: {unhelped}.")
        notes += [f"Failed, and left out: {title}: {cause}" for title, cause in self.failures.items()]
        if self.untrained:
            total = len(self.untrained) + len(self.records)
            notes.append(f"INCOMPLETE: {len(self.untrained)} of the {total} runs have not been trained.")
        return list(dict.fromkeys(notes))

    def _check_names(self, *names: str) -> None:
        """A slip of the pen is refused. Any other name may be a row that this grid was told to leave out."""
        known, absent = list(dict.fromkeys(map(system_of, self.records))), [*self.untrained, *self.failures]
        for name in names:
            if known and name not in known and not any(f" {name} seed " in title for title in absent):
                alike = [other for other in known if abs(len(other) - len(name)) <= 1]
                if name.partition(" ")[0] not in VARIANTS and get_close_matches(name, alike):
                    raise unknown("method", name, alike)
                warn(f"this grid has no method {name!r}, so its table is empty; it has {', '.join(known)}")

    def _runs(self) -> pd.DataFrame:
        rows = [_identity(record) | _measures(record) for record in self.records]
        runs = pd.DataFrame(rows, columns=[*KEYS, "seed", *_MEASURES])
        is_older = pd.Series(["tail" not in record for record in self.records], dtype=bool)
        if (errors := runs["calibration error"]).notna().groupby(is_older).any().sum() > 1:  # two calibrators
            runs["calibration error"] = errors.mask(is_older)
            runs["calibration error, by temperature alone"] = errors.where(is_older)
        return runs

    def _placed(self, metric: str) -> pd.DataFrame:
        if metric not in (runs := self._runs()):
            raise unknown("metric", metric, _MEASURES)
        places = [claims.place_name(self.records, *place) for place in zip(runs.treebank, runs.labelled, strict=True)]
        return runs.assign(place=places)

    def _means(self, part: str) -> pd.DataFrame:
        rows = [_identity(record) | record[part] for record in self.records if part in record]
        table = pd.DataFrame(rows, columns=None if rows else [*KEYS, "seed"]).drop(columns="seed")
        return self._tidy(table.groupby(KEYS, sort=False).mean().reset_index())

    def _folder(self, method: str, treebank: str | None, seed: int | None) -> Path:
        if method not in (known := list(dict.fromkeys(map(system_of, self.records)))):
            raise unknown("method", method, known)
        runs = [r for r in self.records if system_of(r) == method]
        found = [r for r in runs if treebank in (None, r["treebank"]["name"]) and seed in (None, r["seed"])]
        if len(found) != 1:
            choices = ", ".join(f"{r['treebank']['name']} seed {r['seed']}" for r in runs)
            raise ArcvaeError(f"name the treebank and seed of one run of {method}: {choices}")
        if found[0]["file"] not in self._kept:
            raise ArcvaeError("this run's model and parses were not kept; give run_grid keep=True")
        return self._kept[found[0]["file"]]

    def _tidy(self, table: pd.DataFrame) -> pd.DataFrame:
        """The labelled share gets a column only where it varies."""
        varies = len({claims.place_of(record)[1] for record in self.records}) > 1
        return table if varies else table.drop(columns="labelled")


def _identity(record: Record) -> dict[str, Any]:
    return dict(zip([*KEYS, "seed"], (*claims.place_of(record), system_of(record), record["seed"]), strict=True))


_MEASURES = {
    "tags": ("test", "tags"),
    "UAS": ("test", "uas"),
    "LAS": ("test", "las"),
    "UAS, other punctuation rule": ("test_other_punctuation", "uas"),
    "UAS, predicted tags": ("test_untagged", "uas"),
    "UAS, encoder alone": ("test_encoder_alone", "uas"),
    "calibration error": ("test_calibration", "error"),
    "dev UAS": ("dev", "uas"),
    "best epoch": ("best", "epoch"),
    "best in warm-up": ("", ""),
    "seconds": ("", ""),
}


def _measures(record: Record) -> dict[str, Any]:
    measures = {name: record.get(part, {}).get(key, math.nan) for name, (part, key) in _MEASURES.items()}
    if any(point["phase"] == "joint" for point in record["curve"]):
        measures["best in warm-up"] = int(record["best"]["epoch"] <= record["settings"]["warmup_epochs"])
    return measures | {"seconds": record["seconds"]}
