"""Tables from run records."""

import math
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import pandas as pd

from arcvae.data.reading import read
from arcvae.data.sentence import Sentence
from arcvae.data.treebanks import GENERATED
from arcvae.experiments import claims
from arcvae.experiments.claims import CLAIM_COLUMNS, IDENTICAL, Systems, claim_row, place_of, published_gain
from arcvae.experiments.conditions import joined
from arcvae.experiments.execution.jobs import PREDICTIONS
from arcvae.experiments.layout import languages, with_deviations
from arcvae.experiments.profiles import language_of
from arcvae.experiments.published import sizes as paper_sizes
from arcvae.experiments.records import Measurements, Record, given_name, system_of
from arcvae.experiments.variants import VARIANTS
from arcvae.parsing.parser import Parser, load
from arcvae.runtime.errors import ArcvaeError, unknown, warn

KEYS = ["treebank", "labelled", "method"]
_HEALTH = ["reconstruction", "unigram", "kl_z", "kl_y", "head_entropy", "active_units"]
_PARTS = {"labelled": "labelled", "unlabelled": "unlabelled", "development": "dev", "test": "test"}
_SCORES = {
    "tags": ("test", "tags"),
    "UAS": ("test", "uas"),
    "LAS": ("test", "las"),
    "UAS, other punctuation rule": ("test_other_punctuation", "uas"),
    "UAS, predicted tags": ("test_untagged", "uas"),
    "UAS, encoder alone": ("test_encoder_alone", "uas"),
    "calibration error": ("test_calibration", "error"),
    "dev UAS": ("dev", "uas"),
    "best epoch": ("best", "epoch"),
}
_MEASURES = [*_SCORES, "best in warm-up", "seconds"]


class Kept(NamedTuple):
    """What it takes to open a run's model."""

    folder: Path
    method: Any  # a built-in method's name, or a user's class


class Results(Measurements):
    """The records of a grid. Every table is a pandas DataFrame."""

    def __init__(self, records: Sequence[Record] = (), **status: Any) -> None:
        super().__init__(records, **status)
        self.kept: dict[str, Kept] = {}  # by the name of each run's record

    def __repr__(self) -> str:
        return f"<Results of {len(self.records)} runs>"

    def __add__(self, other: "Results") -> "Results":
        """Two grids as one. A run that they share counts once, and a name with two meanings becomes two rows."""
        both = Results(
            joined(self.records, other.records),
            trained=self.trained + other.trained,
            failures=self.failures | other.failures,
            untrained=dict.fromkeys(self.untrained + other.untrained),
        )
        both.kept = self.kept | other.kept
        return both

    def has(self, method: str) -> bool:
        """Whether any run is of that row."""
        return self._row(method) in map(system_of, self.records)

    def of_languages(self, *names: str) -> "Results":
        """The runs on treebanks of those languages, or all the runs if there are none."""
        own = [record for record in self.records if language_of(record["treebank"]["name"]) in names]
        return Results(own) if own else self

    def fallbacks(self) -> list[str]:
        """The rows whose runs all kept their supervised warm-up. Their scores say nothing of their loss."""
        helped = {system_of(record) for record in self.records if not _kept_warm_up(record)}
        return [row for row in dict.fromkeys(map(system_of, self.records)) if row not in helped]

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
        systems = self._systems(baseline)
        rows = []
        for place, methods in systems.places.items():
            for method in methods:
                gain = systems.gain(place, method, baseline, metric)
                if gain and method != baseline:
                    ours = claims.interval(gain)
                    by_seed = ", ".join(f"{values.mean():+.2f}" for values in gain.values())
                    verdict = IDENTICAL if systems.are_twins(place, method, baseline) else ours.verdict()
                    rows.append((*place, method, by_seed, *ours, verdict))
        return self._tidy(pd.DataFrame(rows, columns=[*KEYS, "by seed", "gain", "low", "high", "verdict"]))

    def claim(
        self,
        better: str,
        worse: str,
        published: pd.DataFrame | None = None,
        metric: str = "UAS",
        one_seed: bool = False,
    ) -> pd.DataFrame:
        """Does one method beat another? A row per treebank and one for their mean, beside any published gain.

        If the paper has only some of the languages, the mean of those comes last.
        `metric` is "UAS", "LAS" or, after `by_length=True`, one such as "root precision" or "over 7 recall",
        with ", multi-root" after it for that decoding.
        A treebank with one seed has no interval, unless `one_seed` accepts one that covers only the sentences.
        """
        printed = (better, worse)
        better = self._row(better)
        worse = self._row(worse)
        systems = self._systems(better, worse)
        for row in {better, worse} & set(self.fallbacks()):
            warn(f"every run of {row} kept its supervised warm-up, so its score is not that of its loss; see curves()")
        claim = f"{better} beats {worse}" if metric == "UAS" else f"{better} beats {worse} in {metric}"
        gains = {place: systems.gain(place, better, worse, metric) for place in systems.places}
        gains = {place: gain for place, gain in gains.items() if gain}
        theirs = {place: published_gain(published, *printed, place) for place in gains}
        rows = []
        for data, places in systems.groups(gains, [place for place in gains if not math.isnan(theirs[place])]).items():
            ours = claims.mean_over([gains[place] for place in places], one_seed)
            are_twins = all(systems.are_twins(place, better, worse) for place in places)
            verdict = IDENTICAL if are_twins else ours.verdict()
            rows.append(claim_row(claim, data, published, fmean(theirs[place] for place in places), ours, verdict))
        return pd.DataFrame(rows, columns=CLAIM_COLUMNS)

    def claim_shrinks(
        self,
        better: str,
        worse: str,
        shares: tuple[float, float],
        published: pd.DataFrame | None = None,
        one_seed: bool = False,
    ) -> pd.DataFrame:
        """Is the gain in UAS larger with the first share labelled than with the second? The rows are as in `claim`."""
        printed = (better, worse)
        better = self._row(better)
        worse = self._row(worse)
        systems = self._systems(better, worse)
        claim = f"{better} gains more with {claims.amount(shares[0])} labelled than with {claims.amount(shares[1])}"
        rows = []
        differences = []
        for treebank in dict.fromkeys(treebank for treebank, _ in systems.places):
            few, many = ((treebank, share) for share in shares)
            difference = claims.minus(systems.gain(few, better, worse, "UAS"), systems.gain(many, better, worse, "UAS"))
            if difference and few != many:
                differences.append(difference)
                ours = claims.interval(difference, one_seed)
                theirs = published_gain(published, *printed, few) - published_gain(published, *printed, many)
                rows.append(claim_row(claim, treebank, published, theirs, ours, ours.verdict()))
        if len(differences) > 1:
            ours = claims.mean_over(differences, one_seed)
            rows.append(claim_row(claim, f"mean of {len(differences)}", published, math.nan, ours, ours.verdict()))
        return pd.DataFrame(rows, columns=CLAIM_COLUMNS)

    def level(self, method: str, metric: str = "UAS", mean: bool = False) -> pd.DataFrame:
        """A method's own test score with its 95% interval, which with one seed covers only the sentences.

        `mean` adds a row for the mean of the treebanks.
        """
        systems = self._systems(method)
        scores = {
            place: systems.scores(place, method, metric) for place, own in systems.places.items() if method in own
        }
        rows = [
            (data, *claims.mean_over([scores[place] for place in places], one_seed=True))
            for data, places in systems.groups(scores).items()
        ]
        return pd.DataFrame(rows if mean else rows[: len(scores)], columns=["data", "ours", "low", "high"])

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
        rules: list[Record] = [
            {key: record[key] for key in ("treebank", "seed", "file", "machine")}
            | {"method": name, "test": test, "curve": [], "seconds": 0.0}
            for record in self.records
            for name, test in record.get("test_rules", {}).items()
        ]
        return self + Results(rules)

    def parser(self, method: str, treebank: str | None = None, seed: int | None = None) -> Parser:
        """One run's model, after `keep=True`. The treebank and the seed may be left out where there is only one."""
        folder, kind = self._kept(method, treebank, seed)
        return load(folder, method=None if isinstance(kind, str) else kind)

    def predictions(self, method: str, treebank: str | None = None, seed: int | None = None) -> list[Sentence]:
        """The same run's parses of the test sentences."""
        folder, _ = self._kept(method, treebank, seed)
        return read(folder / PREDICTIONS)

    def likelihoods(self) -> pd.DataFrame:
        """Each VAE's ELBO and its terms on development sentences, as in `Parser.likelihood`: means over seeds."""
        return self._means("dev_likelihood")

    def best_predictors(self, part: str = "dev") -> pd.DataFrame:
        """How often the head that best predicts a word is its true head, in percent: means over seeds.

        `part` is "dev" or "test".
        """
        return self._means(f"{part}_best_predictor")

    def sizes(self) -> pd.DataFrame:
        """Sentences in each part, with the first seed's labelled share."""
        systems = Systems(self.records)
        sizes: dict[str, dict[str, int]] = {}
        for record in self.records:
            place = place_of(record)
            found = sizes.setdefault(systems.name(place), {})
            for name, part in _PARTS.items():  # a supervised run has read no raw text, so a later one may know more
                found[name] = found.get(name) or record["data"][part]["sentences"]
            if place[1] == 1:  # a method that needs raw text then rereads the labelled sentences
                found["unlabelled"] = 0
        return pd.DataFrame(sizes).reset_index(names="ours")

    def curves(self) -> pd.DataFrame:
        """One row per evaluation during training."""
        points = [_identity(record) | point for record in self.records for point in record["curve"]]
        columns = None if points else [*KEYS, "seed", "epoch", "phase", "dev_uas"]
        return self._tidy(pd.DataFrame(points, columns=columns))

    def health(self) -> pd.DataFrame:
        """Signs of posterior collapse in each VAE's last epoch, in nats per development word: means over seeds."""
        last = [_identity(record) | record["curve"][-1] for record in self.records]
        table = pd.DataFrame([point for point in last if "active_units" in point], columns=[*KEYS, *_HEALTH])
        return self._tidy(table.groupby(KEYS, sort=False).mean().reset_index())

    def conditions(self, schedule: bool = True) -> str:
        """In a few words, for a scoreboard: how the runs were trained, on what, and with how many seeds."""
        if not self.records:
            return ""
        words = []
        if schedule:
            stopped = all(
                r["curve"][-1]["epoch"] - r["best"]["epoch"] >= r["settings"]["patience"] for r in self.records
            )
            has_vectors = all(r["data"]["vectors"] or r["settings"]["text_vectors"] for r in self.records)
            words.append("to convergence" if stopped else "a fixed schedule")
            words.append("vectors" if has_vectors else "no vectors")
        names = list({record["treebank"]["name"] for record in self.records})
        words.append(f"{len(names)} languages" if len(names) > 1 else languages(names).get(names[0], names[0]))
        seeds = pd.Series(Counter((place_of(record), system_of(record)) for record in self.records))
        words.append("1 seed" if seeds.max() == 1 else f"{_span(seeds)} seeds")
        return ", ".join(words)

    def size_beside_paper(self) -> str:
        """A sentence on the treebanks' sizes, beside Wang & Tu's of the same languages, or else all of theirs."""
        if not self.records:
            return ""
        ours = self.sizes().set_index("ours").loc[["labelled", "unlabelled"]].sum()
        theirs = paper_sizes().set_index("published").loc["training"]
        shared = theirs.filter({language_of(record["treebank"]["name"]) for record in self.records})
        if len(shared):
            theirs = shared
        return (
            f"This data has {_span(ours)} training sentences to a treebank and the paper's has {_span(theirs)}, "
            "so compare gains, not scores."
        )

    def notes(self) -> list[str]:
        """What a reader of the tables must know: where they come from, what is missing, and how the data was split."""
        notes = super().notes() + self._training_notes()
        for record in self.records:
            bank = record["treebank"]
            if bank["note"]:
                notes.append(f"{bank['name']}: {bank['note']}.")
            if "vectors" in bank:
                notes.append(f"{bank['name']}: word vectors from {bank['vectors']}.")
            if not record["test"]["punctuation"]:
                notes.append(f"{bank['name']}: punctuation not scored.")
        counts = Counter(given_name(record) for record in self.records if _kept_warm_up(record))
        unhelped = ", ".join(f"{method} ({count})" for method, count in sorted(counts.items()))
        if unhelped:
            notes.append(f"Runs that kept their supervised warm-up, since raw text did harm: {unhelped}.")
        return list(dict.fromkeys(notes))

    def _training_notes(self) -> list[str]:
        """For each preset: the labelled shares, and the settings that a grid gave to all its methods."""
        shares: dict[str, list[str]] = {}
        for record in self.records:
            if "preset" in record:
                given = record["settings"].keys() & record.get("grid_settings", ())
                settings = "".join(f", {name}={record['settings'][name]}" for name in sorted(given))
                shares.setdefault(record["preset"] + settings, []).append(claims.amount(place_of(record)[1]))
        return [
            f"Based on preset {how}; labelled: {', '.join(dict.fromkeys(amounts))}." for how, amounts in shares.items()
        ]

    def caveat(self) -> str:
        if any(record["treebank"]["name"] in GENERATED for record in self.records):
            return "These runs are on generated data, so they show that the notebook works and nothing about parsing."
        if any(record.get("preset") == "tiny" for record in self.records):
            return "These runs train a tiny network for seconds, so they say nothing about the papers' claims."
        return ""

    def _row(self, name: str) -> str:
        """A method's name also stands for that method with settings, if the grid has it in no other form."""
        rows = {row for row in map(system_of, self.records) if row == name or row.startswith(f"{name} ")}
        lacking = any(f" {name} seed " in title for title in [*self.untrained, *self.failures])
        return rows.pop() if len(rows) == 1 and not lacking else name

    def _systems(self, *names: str) -> Systems:
        """A misspelt name is refused. Any other name may be a row that this grid was told to leave out."""
        known = list(dict.fromkeys(map(system_of, self.records)))
        lacking = [*self.untrained, *self.failures]
        for name in names:
            if known and name not in known and not any(f" {name} seed " in title for title in lacking):
                alike = [other for other in known if abs(len(other) - len(name)) <= 1]
                if name.partition(" ")[0] not in VARIANTS and get_close_matches(name, alike):
                    raise unknown("method", name, alike)
                warn(f"this grid has no method {name!r}, so its table is empty; it has {', '.join(known)}")
        return Systems(self.records)

    def _runs(self) -> pd.DataFrame:
        rows = [_identity(record) | _measures(record) for record in self.records]
        runs = pd.DataFrame(rows, columns=[*KEYS, "seed", *_MEASURES])

        # One column must not mix two ways to calibrate. A record names its way unless it is the usual one.
        ways = pd.Series([record.get("test_calibration", {}).get("way", "") for record in self.records], dtype=str)
        errors = runs["calibration error"]
        if ways[errors.notna()].nunique() > 1:
            runs["calibration error"] = errors.where(ways == "")
            for way in sorted(set(ways) - {""}):
                runs[f"calibration error, {way}"] = errors.where(ways == way)
        return runs

    def _placed(self, metric: str) -> pd.DataFrame:
        runs = self._runs()
        if metric not in runs:
            raise unknown("metric", metric, _MEASURES)
        return runs.assign(place=list(map(Systems(self.records).name, map(place_of, self.records))))

    def _means(self, part: str) -> pd.DataFrame:
        rows = [_identity(record) | record[part] for record in self.records if part in record]
        table = pd.DataFrame(rows, columns=None if rows else [*KEYS, "seed"]).drop(columns="seed")
        return self._tidy(table.groupby(KEYS, sort=False).mean().reset_index())

    def _kept(self, method: str, treebank: str | None, seed: int | None) -> Kept:
        runs = [r for r in self.records if system_of(r) == method]
        if not runs:
            raise unknown("method", method, dict.fromkeys(map(system_of, self.records)))
        name = treebank and Path(treebank).resolve().name  # a folder's runs go by its last part
        found = [r for r in runs if name in (None, r["treebank"]["name"]) and seed in (None, r["seed"])]
        if len(found) != 1:
            choices = ", ".join(f"{r['treebank']['name']} seed {r['seed']}" for r in runs)
            raise ArcvaeError(f"name the treebank and seed of one run of {method}: {choices}")
        if found[0]["file"] not in self.kept:
            raise ArcvaeError("this run's model and parses were not kept; give run_grid keep=True")
        return self.kept[found[0]["file"]]

    def _tidy(self, table: pd.DataFrame) -> pd.DataFrame:
        """The labelled share gets a column only where it varies."""
        return table if Systems(self.records).shares_vary else table.drop(columns="labelled")


def _span(counts: Any) -> str:
    if counts.min() == counts.max():
        return f"{counts.min():,}"
    return f"{counts.min():,} to {counts.max():,}"


def _identity(record: Record) -> dict[str, Any]:
    treebank, share = place_of(record)
    return {"treebank": treebank, "labelled": share, "method": system_of(record), "seed": record["seed"]}


def _kept_warm_up(record: Record) -> bool | None:
    """None for a run that read no raw text."""
    if not any(point["phase"] == "joint" for point in record.get("curve", ())):
        return None
    return record["best"]["epoch"] <= record["settings"]["warmup_epochs"]


def _measures(record: Record) -> dict[str, Any]:
    measures = {name: record.get(part, {}).get(key, math.nan) for name, (part, key) in _SCORES.items()}
    kept_warm_up = _kept_warm_up(record)
    if kept_warm_up is not None:
        measures["best in warm-up"] = int(kept_warm_up)
    return measures | {"seconds": record["seconds"]}
