"""Train a small model and watch it learn."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from arcvae import examples
from arcvae.data.treebanks import Treebank, at_hand
from arcvae.methods import METHODS, family
from arcvae.methods.presets import Settings, preset_settings
from arcvae.parsing.parser import Parser
from arcvae.runtime.errors import ArcvaeError
from arcvae.training.choosing import architecture, preset_of
from arcvae.training.train import train
from arcvae.views.draw.arcs import draw_arcs, posterior_arcs, word_tips
from arcvae.views.draw.charts import Series, legend, line_chart
from arcvae.views.draw.markup import Drawing, above, beside
from arcvae.views.widgets import plain_controls as controls
from arcvae.views.widgets.view import Model, View, as_parser, one_of, some_sentences, within
from arcvae.views.widgets.watched_run import WatchedRun

SCHEDULE = {"epochs": 20, "epoch_steps": 15, "warmup_epochs": 4, "patience": 1000}  # short epochs give many snapshots
SHARES = (0.01, 0.03, 0.1, 0.3, 0.5)
WEIGHTS = {"alpha": ("α", (0.05, 1, 0.05)), "beta_z": ("β z", (0, 1, 0.01)), "beta_y": ("β y", (0, 1, 0.01))}
USED_BY = {"alpha": set(METHODS) - {"supervised"}, "beta_z": {"vae", "perturb-parse"}, "beta_y": {"vae"}}
CHARTS = {
    "Development score": {"dev_uas": ("UAS", "blue"), "dev_las": ("LAS", "orange")},
    "Losses per word": {
        "arc_loss": ("heads", "blue"),
        "labelled_loss": ("trees", "blue"),
        "label_loss": ("relations", "orange"),
        "teacher_arc_loss": ("teacher's heads", "green"),
    },
    "Reconstruction": {"reconstruction": ("decoder", "blue"), "unigram": ("unigram", "muted")},
    "KL per word": {"kl_z": ("z", "blue"), "kl_y": ("heads", "orange")},
}
CHART_SIZE = (208, 160)


def training_monitor(
    model: Model | None = None,
    sentences: Any = None,
    *,
    treebank: str | Treebank = "",
    settings: Mapping[str, Any] | None = None,
) -> "TrainingMonitor":
    """Train preset `tiny` in the background, or go on from `model`, and watch the first of `sentences`.

    `treebank` defaults to one on this disk, or else the generated one. `settings` changes the preset's.
    """
    return TrainingMonitor(model, sentences, treebank, settings or {})


class TrainingMonitor(View):
    def __init__(
        self, model: Model | None, sentences: Any, treebank: str | Treebank, settings: Mapping[str, Any]
    ) -> None:
        super().__init__()
        self._start_from = None if model is None else as_parser(model)
        self._preset = preset_of(self._start_from.model) if self._start_from else "tiny"
        self._sentence = None if sentences is None else some_sentences(sentences)[0]
        first = treebank.name if isinstance(treebank, Treebank) else str(treebank or at_hand()[0])
        self._treebanks: dict[str, Treebank | None] = dict.fromkeys([first, *at_hand()])
        self._treebanks[first] = treebank if isinstance(treebank, Treebank) else None
        self._treebank, self._share, self._changes = first, 0.1, {**SCHEDULE, **settings}
        self._weights: dict[str, float] = {}
        self._run: WatchedRun | None = None
        self._snapshot: int | None = None  # None follows the newest
        self._method = family(type(self._start_from.model.method)) if self._start_from else "vae"
        self._steps = self._settings().epochs * self._settings().epoch_steps
        self._redraw()

    @property
    def parser(self) -> Parser | None:
        """The best weights so far."""
        return self._run.parser if self._run else None

    def start(self) -> "TrainingMonitor":
        self.set(start=None)
        return self

    def stop(self) -> "TrainingMonitor":
        self.set(stop=None)
        return self

    def wait(self) -> "TrainingMonitor":
        """Until training has ended. Interrupting the wait stops it."""
        if self._run:
            try:
                self._run.thread.join()
            finally:
                self._run.stop()
            if self._run.error:
                raise self._run.error
        return self

    def _settings(self) -> Settings:
        inherited = architecture(self._start_from.model if self._start_from else None, METHODS[self._method])
        return preset_settings(self._preset, inherited | self._changes | self._weights, self._method)

    def _set_treebank(self, name: str) -> None:
        self._treebank = one_of("treebank", name, self._treebanks)

    def _set_method(self, name: str) -> None:
        self._method, self._weights = one_of("method", name, METHODS), {}

    def _set_labelled(self, share: Any) -> None:
        self._share = within("labelled", share, 0.001, 1)

    def _set_alpha(self, value: Any) -> None:
        self._weights["alpha"] = within("alpha", value, 0.01, 1)

    def _set_beta_z(self, value: Any) -> None:
        self._weights["beta_z"] = within("beta_z", value, 0, 100)

    def _set_beta_y(self, value: Any) -> None:
        self._weights["beta_y"] = within("beta_y", value, 0, 100)

    def _set_snapshot(self, number: Any) -> None:
        """From 0."""
        last = len(self._run.snapshots) - 1 if self._run else -1
        chosen = int(within("snapshot", number, 0, max(last, 0)))
        self._snapshot = None if chosen >= last else chosen

    def _set_stop(self, _: Any) -> None:
        if self._run:
            self._run.stop()

    def _set_start(self, _: Any) -> None:
        if self._run and self._run.running:
            raise ArcvaeError("it is training already; stop it first")
        bank = self._treebanks[self._treebank] = self._treebanks[self._treebank] or examples.treebank(self._treebank)
        split, settings = bank.split(self._share), self._settings()
        options: Any = {"dev": bank.dev, "method": self._method, "preset": self._preset, "init": self._start_from}
        run = partial(train, *split, settings=settings.model_dump(), device="cpu", **options)
        watched = self._sentence or min(bank.dev, key=lambda sentence: abs(len(sentence) - 11))
        self._run, self._snapshot = WatchedRun(run, watched, self._redraw), None
        self._title = f"{self._method} on {bank.name}, {self._share:.0%} labelled" + f" ({bank.note})" * bool(bank.note)
        self._run.start()

    def _drawings(self) -> tuple[list[Drawing], Drawing | None]:
        snapshots = list(self._run.snapshots) if self._run else []
        points = [snapshot.point for snapshot in snapshots]
        now = snapshots[-1 if self._snapshot is None else self._snapshot] if snapshots else None
        charts, steps = [], max([self._steps, *(point["step"] for point in points)])
        for title, curves in CHARTS.items():
            series = []
            for key, (name, tone) in curves.items():
                xs, ys = ([point[column] for point in points if key in point] for column in ("step", key))
                tips = [f"step {x}\n{y:.2f}\t{name}" for x, y in zip(xs, ys, strict=True)]
                if xs:
                    series.append(Series(name, xs, ys, tone, [] if key == "unigram" else tips, dashed=key == "unigram"))
            chart = line_chart(series, "step", (0, steps), cursor=now.point["step"] if now else None, size=CHART_SIZE)
            names = legend({one.name: one.tone for one in series}, CHART_SIZE[0])
            charts.append(above(chart, names, gap=0).titled(title))
        if not (now and self._run):
            return charts, None
        words = self._run.sentence.words
        arcs = posterior_arcs(words, now.heads, now.marginals, now.relations)
        likely = [arc for arc in arcs if not arc.below or arc.probability >= 0.15]  # early on, all are a little likely
        hover = word_tips(words, now.marginals, now.relations)
        picture = draw_arcs(words, likely, tips=hover, min_levels=(5, 3), min_gap=76)
        return charts, picture.titled(f"Step {now.point['step']}: development UAS {now.point['dev_uas']:.1f}")

    def _figure(self, width: float) -> Drawing:
        charts, posterior = self._drawings()
        return above(beside(*charts, gap=4).titled(self._title if self._run else "Not started"), posterior)

    def _page(self) -> Iterator[Any]:
        run, settings, (charts, posterior) = self._run, self._settings(), self._drawings()
        idle, count = not (run and run.running), len(run.snapshots) if run else 0
        shares = {share: f"{100 * share:g}%" for share in sorted({*SHARES, self._share})}
        free = [name for name in WEIGHTS if idle and self._method in USED_BY[name]]
        weights = [
            controls.slider(title, name, getattr(settings, name), limits, enabled=name in free)
            for name, (title, limits) in WEIGHTS.items()
        ]
        treebanks = {name: Path(name).name for name in self._treebanks}
        choices = controls.row(
            controls.menu("Treebank", "treebank", treebanks, self._treebank, enabled=idle),
            controls.menu("Method", "method", list(METHODS), self._method, enabled=idle),
            controls.menu("Labelled", "labelled", shares, self._share, enabled=idle),
            controls.button("Start" if idle else "Stop", "start" if idle else "stop", class_="av-primary"),
        )
        yield [choices, controls.row(weights)]
        yield controls.note(
            f"{self._title}. {run.ending or 'Training…'}" if run else "Press Start. A run takes about half a minute."
        )
        yield controls.aside(controls.note(f"Warning: {warning}") for warning in (run.warnings if run else []))
        yield controls.flow(*map(controls.panel, charts))
        shown = count - 1 if self._snapshot is None else self._snapshot
        limits, place = (0, max(count - 1, 0), 1), f"{shown + 1} of {count}"
        yield controls.row(controls.slider("Snapshot", "snapshot", max(shown, 0), limits, place, enabled=count > 1))
        yield controls.panel(posterior)
