"""Train a small model and watch it learn."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from arcvae import examples
from arcvae.data.sentence import universal
from arcvae.data.treebanks import Treebank, at_hand
from arcvae.methods import METHODS, family
from arcvae.methods.presets import Settings, ignored, preset_settings
from arcvae.parsing.parser import Parser
from arcvae.runtime.errors import ArcvaeError, in_live_notebook
from arcvae.training.choosing import architecture, preset_of
from arcvae.training.train import train
from arcvae.views.draw.arcs import draw_arcs, posterior_arcs, word_tips
from arcvae.views.draw.charts import Series, legend, line_chart
from arcvae.views.draw.markup import Drawing, above, beside, paragraph, tag
from arcvae.views.draw.strip import lay_out
from arcvae.views.widgets import controls
from arcvae.views.widgets.run_account import account, gain
from arcvae.views.widgets.view import Model, View, as_parser, one_of, some_sentences, within
from arcvae.views.widgets.watched_run import Snapshot, WatchedRun

SCHEDULE = {"epochs": 20, "epoch_steps": 15, "warmup_epochs": 4, "patience": 1000}  # short epochs give many snapshots
SHARES = (0.01, 0.03, 0.1, 0.3, 0.5)
WEIGHTS = {
    "alpha": ("Trees’ weight α", (0.05, 1, 0.05), "The weight of the trees. Raw text gets the rest."),
    "beta_z": ("KL of z, β z", (0, 1, 0.01), "The price of information in z. Raise it to see z collapse."),
    "beta_y": ("KL of heads, β y", (0, 1, 0.01), "The price of being sure of a head. Raise it to flatten q."),
}
SYMBOLS = {"alpha": "α", "beta_z": "β z", "beta_y": "β y"}
TONES = ("blue", "orange", "green")  # of the runs that are kept


class Chart(NamedTuple):
    title: str
    hint: str
    value: Callable[[Mapping[str, Any]], float | None]
    least_range: tuple[float, float] | None  # so that a flat line near zero looks like one


CHARTS = (
    Chart("Right heads, %", "UAS on development sentences.", lambda point: point["dev_uas"], None),
    Chart("Loss on trees", "Nats per word.", lambda point: point.get("arc_loss", point.get("labelled_loss")), (0, 1)),
    Chart(
        "Decoder’s gain",
        "Nats per word that the decoder saves over word frequencies. At 0, z is of no use.",
        gain,
        (0, 0.2),
    ),
    Chart("KL of z", "Nats per word that z holds. At 0, it has collapsed.", lambda point: point.get("kl_z"), (0, 1)),
    Chart("KL of heads", "Nats per word. At 0, all heads are equally likely.", lambda point: point.get("kl_y"), (0, 2)),
)


class Run(NamedTuple):
    watched: WatchedRun
    name: str
    tone: str
    has_z: bool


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
        self._sentence = None if sentences is None else some_sentences(sentences, self._start_from)[0]
        first = treebank.name if isinstance(treebank, Treebank) else str(treebank or at_hand()[0])
        self._treebanks: dict[str, Treebank | None] = dict.fromkeys([first, *at_hand()])
        self._treebanks[first] = treebank if isinstance(treebank, Treebank) else None
        self._treebank, self._share, self._changes = first, 0.1, {**SCHEDULE, **settings}
        self._weights: dict[str, float] = {}
        self._runs: list[Run] = []
        self._note = ""
        self._snapshot: int | None = None  # None follows the newest
        self._method = family(type(self._start_from.model.method)) if self._start_from else "vae"
        self._steps = self._settings().epochs * self._settings().epoch_steps
        self._redraw()

    @property
    def _run(self) -> WatchedRun | None:
        return self._runs[-1].watched if self._runs else None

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

    def _set_clear(self, _: Any) -> None:
        """Forgets the earlier runs."""
        del self._runs[:-1]

    def _set_stop(self, _: Any) -> None:
        if self._run:
            self._run.stop()

    def _set_start(self, _: Any) -> None:
        if self._run and self._run.running:
            raise ArcvaeError("it is training already; stop it first")
        bank = self._treebanks[self._treebank] = self._treebanks[self._treebank] or examples.treebank(self._treebank)
        split, settings = bank.split(self._share), self._settings()
        options: Any = {"dev": bank.dev, "method": self._method, "preset": self._preset, "init": self._start_from}
        options["words_only"] = not self._start_from  # a tokeniser and lemmas would take longer than the run
        run = partial(train, *split, settings=settings.model_dump(), device="cpu", **options)
        watched = self._sentence or min(bank.dev, key=lambda sentence: abs(len(sentence) - 11))
        weights = [f"{SYMBOLS[name]} {getattr(settings, name):g}" for name in self._used()]
        name = ", ".join([f"{self._method} on {Path(bank.name).name}", f"{100 * self._share:g}% labelled", *weights])
        self._runs = self._runs[1 - len(TONES) :]
        tone = next(tone for tone in TONES if tone not in [earlier.tone for earlier in self._runs])
        self._runs.append(
            Run(started := WatchedRun(run, watched, self._redraw), name, tone, settings.context != "none")
        )
        self._snapshot, self._note = None, bank.note
        started.start()

    def _used(self) -> list[str]:
        """The weights that the method reads."""
        idle = ignored(METHODS[self._method], self._settings(), WEIGHTS)
        return [name for name in WEIGHTS if name not in idle]

    def _now(self) -> Snapshot | None:
        snapshots = self._run.snapshots if self._run else []
        return snapshots[-1 if self._snapshot is None else self._snapshot] if snapshots else None

    def _charts(self, width: float, now: Snapshot | None) -> Iterator[Drawing]:
        curves = [[snapshot.point for snapshot in list(run.watched.snapshots)] for run in self._runs]
        steps = max([self._steps, *(point["step"] for points in curves for point in points)])
        for chart in CHARTS:
            series = []
            for number, (run, points) in enumerate(zip(self._runs, curves, strict=True), 1):
                found = {point["step"]: y for point in points if (y := chart.value(point)) is not None}
                tips = [f"{run.name}\n{y:.2f}\tat step {x}" for x, y in found.items()]
                weight = 1 + 1.1 * (len(curves) - number)
                series += [Series(run.name, [*found], [*found.values()], run.tone, tips, weight=weight)] * bool(found)
            ys = [*(y for one in series for y in one.ys), *(chart.least_range or ())] or [0, 100]
            options: Any = {"y_range": (min(ys), max(ys)), "cursor": now and now.point["step"]}
            yield line_chart(series, "step", (0, steps), size=(int(width / len(CHARTS)), 150), **options).titled(
                chart.title
            )

    def _key(self, width: float) -> Drawing:
        return legend({run.name + "\u200b" * number: run.tone for number, run in enumerate(self._runs)}, width, most=90)

    def _tree(self, width: float, now: Snapshot) -> Drawing:
        words = self._runs[-1].watched.sentence.words
        strip = lay_out(words, width, under=["nummod"] * len(words), least=min(100, (width - 90) / len(words)))
        arcs = [arc for arc in posterior_arcs(words, now.heads, now.marginals, now.relations) if not arc.below]
        relations = [universal(now.relations[arc][0]) for arc in enumerate(now.heads, 1)]
        bare, tips = [replace(arc, text="") for arc in arcs], word_tips(words, now.marginals, now.relations)
        return draw_arcs(words, bare, relations, tips=tips, strip=strip, height=176)

    def _account(self, now: Snapshot | None) -> list[tuple[str, str]]:
        return list(account(now.point, self._runs[-1].has_z)) if now else []

    def _figure(self, width: float) -> Drawing:
        charts = beside(*self._charts(width, now := self._now()), gap=0)
        if not now:
            return above(charts, paragraph("Not trained yet.", width, tone="muted"))
        verdicts = [paragraph(" ".join(verdict), width) for verdict in self._account(now)]
        return above(charts, self._key(width), *verdicts, self._tree(width, now), gap=2)

    def _ipython_display_(self) -> None:
        if in_live_notebook() is False:  # nobody is watching, and the picture is all that will be left
            self.wait()
        super()._ipython_display_()

    def _controls(self) -> Iterator[Any]:
        idle, settings, used = not (self._run and self._run.running), self._settings(), self._used()
        shares = {share: f"{100 * share:g}%" for share in sorted({*SHARES, self._share})}
        menus: Any = [
            (
                "Treebank",
                "treebank",
                {own: Path(own).name for own in self._treebanks},
                self._treebank,
                "What to train on.",
            ),
            ("Method", "method", {name: name for name in METHODS}, self._method, "How to learn from raw text."),
            ("With trees", "labelled", shares, self._share, "The share that keeps its trees. The rest is raw text."),
        ]
        action = ("Start", "start", "Train with these settings.") if idle else ("Stop", "stop", "Keep the best so far.")
        yield controls.row(
            controls.button(*action[:2], hint=action[2], class_="av-primary"),
            [controls.menu(*menu, enabled=idle) for menu in menus],
            controls.button(
                "Clear", "clear", enabled=len(self._runs) > 1, hint="Take the earlier runs off the charts."
            ),
            controls.save_menu(self._formats()),
        )
        sliders = []
        for name, (title, limits, hint) in WEIGHTS.items():
            hint = hint if name in used else f"{self._method} does not use this weight."
            sliders.append(
                controls.slider(title, name, getattr(settings, name), limits, hint, enabled=idle and name in used)
            )
        yield controls.row(sliders)

    def _page(self) -> Iterator[Any]:
        run, now = self._run, self._now()
        yield list(self._controls())
        if not run:
            yield self._hint("Press Start. Then change a setting and start again: the charts keep the last three runs.")
        elif run.running:
            yield self._hint("Training… Other cells and views go on working.")
        else:
            yield self._hint(run.ending if run.error else f"{run.ending} Change a setting and start again to compare.")
        charts = zip(self._charts(self._width, now), CHARTS, strict=True)
        yield controls.flow([controls.panel(drawing, chart.hint) for drawing, chart in charts], tight=True)
        yield controls.panel(self._key(self._width) if run else None)
        if run and now:
            last, place = len(run.snapshots) - 1, f"step {now.point['step']}: UAS {now.point['dev_uas']:.1f}"
            shown, hint = last if self._snapshot is None else self._snapshot, "Go back through the latest run."
            cautions = " ".join(filter(None, [self._note, *run.warnings]))
            yield controls.footer(
                controls.slider("Look at", "snapshot", shown, (0, last, 1), hint, place, enabled=last > 0),
                tag("span", cautions, title=cautions, class_="av-cautions"),
            )
            yield tag(
                "div",
                [controls.note(tag("b", verdict), " ", why) for verdict, why in self._account(now)],
                class_="av-account",
            )
            yield controls.panel(self._tree(self._width, now))
