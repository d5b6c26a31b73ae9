"""Train a small model and watch it learn."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from arcvae import examples
from arcvae.data.overlap import without
from arcvae.data.sentence import Sentence
from arcvae.data.tags import scored_part
from arcvae.data.treebanks import Treebank, at_hand
from arcvae.methods import METHODS, WITH_LEARNT_PRIOR, Method, method_class, method_name
from arcvae.parsing.parser import Parser
from arcvae.runtime.errors import ArcvaeError, in_live_notebook
from arcvae.training.continuing import handed_on, preset_of
from arcvae.training.plan import Data, Plan
from arcvae.training.presets import ignored, preset_settings
from arcvae.views.draw.arcs import Posterior, draw_arcs, strip_for
from arcvae.views.draw.charts import Series, line_chart
from arcvae.views.draw.markup import PAGE, Drawing, above, beside, legend, paragraph, swatch
from arcvae.views.pictures import Picture
from arcvae.views.widgets import controls
from arcvae.views.widgets.view import Model, View, as_parser, one_of, some_sentences, within
from arcvae.views.widgets.watched_run import Snapshot, WatchedRun

SCHEDULE = {"epochs": 20, "epoch_steps": 15, "warmup_epochs": 4, "patience": 1000}  # short epochs give many snapshots
SHARES = (0.01, 0.03, 0.1, 0.3, 0.5)
PRIORS = ("uniform", "learnt")
WEIGHTS = {  # each with its symbol, its slider's title and limits, and a hint
    "alpha": ("α", "Trees’ weight α", (0.05, 1, 0.05), "The weight of the trees. Raw text gets the rest."),
    "beta_z": ("β z", "KL of z, β z", (0, 1, 0.01), "The price of information in z. Raise it to see z collapse."),
    "beta_y": ("β y", "KL of heads, β y", (0, 1, 0.01), "The price of q’s differing from the prior over heads."),
}
CHARTS = {  # each with its title, a least range so that a flat line near zero looks like one, and a hint
    "dev_uas": ("Right heads, %", (), "UAS on development sentences."),
    "loss": ("Loss on trees", (0, 1), "Nats per word."),
    "gain": ("Decoder’s gain", (0, 0.2), "Nats per word saved over word frequencies. At 0, z is of no use."),
    "kl_z": ("KL of z", (0, 1), "Nats per word that z holds. At 0, it has collapsed."),
    "kl_y": ("KL of heads", (0, 2), "Nats per word. At 0, q is the same as the prior over heads."),
}
TONES = ("blue", "orange", "green")  # of the runs that are kept


class TrainingMonitor(View):
    """Train preset `tiny` in the background, or go on from `model`, and watch the first of `sentences`.

    `treebank` defaults to one on this disk, or else the generated one. `settings` changes the preset's.
    """

    _share = 0.1
    _snapshot: int | None = None  # None follows the newest

    def __init__(
        self,
        model: Model | None = None,
        sentences: Any = None,
        *,
        treebank: str | Treebank = "",
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self._init = None if model is None else as_parser(model)
        self._preset = preset_of(self._init) if self._init else "tiny"
        self._sentence = None if sentences is None else some_sentences(sentences, self._init)[0]
        self._changes = SCHEDULE | dict(settings or {})
        self._treebanks: dict[str, Treebank | None] = dict.fromkeys(at_hand())  # they are read when first used
        if isinstance(treebank, Treebank):
            self._treebank = treebank.name
            self._treebanks[treebank.name] = treebank
        else:
            self._treebank = str(treebank or at_hand()[0])
            self._treebanks[self._treebank] = None
        self._runs: list[WatchedRun] = []
        self._methods = dict(METHODS)
        self._set_method(_class_of(self._init) if self._init else "vae")
        self._redraw()

    @property
    def parser(self) -> Parser | None:
        """The best weights so far."""
        return self._runs[-1].best if self._runs else None

    def start(self) -> "TrainingMonitor":
        self.set(start=None)
        return self

    def stop(self) -> "TrainingMonitor":
        self.set(stop=None)
        return self

    def wait(self) -> "TrainingMonitor":
        """Until training has ended. Interrupting the wait stops it."""
        if self._runs:
            run = self._runs[-1]
            try:
                run.thread.join()
            finally:
                run.stop()
            if run.error:
                raise run.error
        return self

    def _set_treebank(self, name: str) -> None:
        self._treebank = one_of("treebank", name, self._treebanks)

    def _set_method(self, method: str | type[Method]) -> None:
        """A name from the menu or a class of the user's, which joins the menu."""
        kind = self._methods[method] if isinstance(method, str) and method in self._methods else method_class(method)
        self._choose(kind, {})

    def _set_prior(self, name: str) -> None:
        if not self._has_choice_of_prior():
            raise ArcvaeError("the prior can be chosen only for a new model of vae or teacher-vae")
        self._choose(self._kind, {"prior": one_of("prior", name, PRIORS)})

    def _has_choice_of_prior(self) -> bool:
        return self._kind in WITH_LEARNT_PRIOR and not self._init

    def _choose(self, kind: type[Method], more: Mapping[str, Any]) -> None:
        """What the user has chosen outlasts a change of method. All else is that method's default."""
        changes = self._changes | dict(more)
        if changes.get("prior") == "learnt" and kind not in WITH_LEARNT_PRIOR:
            del changes["prior"]
        self._settings = preset_settings(self._preset, handed_on(self._init, kind) | changes, kind)
        self._changes |= more
        self._kind = kind
        self._method = method_name(kind)
        self._methods[self._method] = kind
        self._unused = ignored(kind, self._settings, WEIGHTS)

    def _set_labelled(self, share: Any) -> None:
        self._share = within("labelled", share, 0.001, 1)

    def _set_alpha(self, value: Any) -> None:
        self._choose(self._kind, {"alpha": within("alpha", value, 0.01, 1)})

    def _set_beta_z(self, value: Any) -> None:
        self._choose(self._kind, {"beta_z": within("beta_z", value, 0, 100)})

    def _set_beta_y(self, value: Any) -> None:
        self._choose(self._kind, {"beta_y": within("beta_y", value, 0, 100)})

    def _set_snapshot(self, number: Any) -> None:
        """From 0."""
        last = max(len(self._snapshots()) - 1, 0)
        chosen = int(within("snapshot", number, 0, last))
        self._snapshot = None if chosen == last else chosen

    def _set_clear(self, _: Any) -> None:
        """Forgets the earlier runs."""
        del self._runs[:-1]

    def _set_stop(self, _: Any) -> None:
        for run in self._runs:
            run.stop()

    def _set_start(self, _: Any) -> None:
        if self._is_training():
            raise ArcvaeError("it is training already; stop it first")
        bank = self._treebanks[self._treebank] or examples.treebank(self._treebank)
        self._treebanks[self._treebank] = bank
        trees, raw = bank.split(self._share)
        dev = list(without(bank.dev, [*trees, *raw]))
        data = Data(trees, raw, dev, self._init.tokeniser if self._init else None)
        plan = Plan(self._kind, self._preset, self._settings, init=self._init)
        name = f"{self._method} on {Path(bank.name).name}, {100 * self._share:g}% labelled"
        if self._settings.prior == "learnt":
            name += ", learnt prior"
        for weight, (symbol, *_) in WEIGHTS.items():
            if weight not in self._unused:
                name += f", {symbol} {getattr(self._settings, weight):g}"
        self._runs = self._runs[1 - len(TONES) :]
        tone = next(tone for tone in TONES if all(earlier.tone != tone for earlier in self._runs))
        watched = self._sentence or min(bank.dev, key=lambda sentence: abs(len(sentence) - 11))
        run = WatchedRun(name, tone, self._settings, watched, self._run_changed)
        run.warnings.append(bank.note)
        self._runs.append(run)
        self._snapshot = None
        run.start(data, plan)

    def _run_changed(self) -> None:
        self._problem = ""  # it was about a moment that has passed
        self._redraw()
        if not self._is_training():
            self._refresh_still()

    def _is_training(self) -> bool:
        return not all(run.ending for run in self._runs)

    def _snapshots(self) -> list[Snapshot]:
        return self._runs[-1].snapshots if self._runs else []

    def _now(self) -> Snapshot | None:
        if not self._snapshots():
            return None
        return self._snapshots()[-1 if self._snapshot is None else self._snapshot]

    def _charts(self, width: float, now: Snapshot | None) -> Iterator[tuple[Drawing, str]]:
        """Each with its hint."""
        curves = [[snapshot.point for snapshot in run.snapshots] for run in self._runs]
        planned = self._settings.epochs * self._settings.epoch_steps
        last_step = max([planned, *(curve[-1]["step"] for curve in curves if curve)])
        size = width // len(CHARTS), 150
        cursor = now.point["step"] if now else None
        for key, (title, least_range, hint) in CHARTS.items():
            series = []
            for number, (run, curve) in enumerate(zip(self._runs, curves, strict=True), 1):
                values = [(point["step"], point.get(key)) for point in curve]
                points = [(x, y, f"{run.name}\n{y:.2f}\tat step {x}") for x, y in values if y is not None]
                series.append(Series(points, run.tone, 1 + 1.1 * (len(curves) - number)))
            yield line_chart(title, series, "step", last_step, least_range, size, cursor), hint

    def _key(self, width: float) -> Drawing:
        return legend([(run.name, swatch(run.tone)) for run in self._runs], width)

    def _picture(self) -> Picture:
        now = self._now()
        charts = beside(*(chart for chart, _ in self._charts(PAGE, now)))
        if not now:
            return Picture(above(charts, paragraph("Not trained yet.", PAGE)))
        verdicts = [paragraph(f"{own.heading} {own.grounds}", PAGE, "ink") for own in self._runs[-1].verdicts(now)]
        return Picture(above(charts, self._key(PAGE), *verdicts, _tree(now.posterior, PAGE)))

    def _ipython_display_(self) -> None:
        if in_live_notebook() is False:  # nobody is watching, and the picture is all that will be left
            self.wait()
        super()._ipython_display_()

    def _controls(self) -> Iterator[Any]:
        idle = not self._is_training()
        action = ("Start", "start", "Train with these settings.") if idle else ("Stop", "stop", "Keep the best so far.")
        treebanks = {name: Path(name).name for name in self._treebanks}
        methods = {name: name for name in self._methods}
        priors = {name: name for name in (*PRIORS, self._settings.prior)}
        prior = "What the model expects of heads: that all are equally likely, or what it learns from z."
        shares = {share: f"{100 * share:g}%" for share in sorted({*SHARES, self._share})}
        yield controls.row(
            controls.button(*action, class_="av-primary", data_once="true"),
            controls.menu("Treebank", "treebank", treebanks, self._treebank, "What to train on.", idle),
            controls.menu("Method", "method", methods, self._method, "How to learn from raw text.", idle),
            controls.menu("Prior", "prior", priors, self._settings.prior, prior, idle and self._has_choice_of_prior()),
            controls.menu("With trees", "labelled", shares, self._share, "The rest is raw text.", idle),
            controls.button("Clear", "clear", "Take the earlier runs off the charts.", enabled=len(self._runs) > 1),
            controls.save_menu(),
        )
        sliders = []
        for name, (_, title, limits, hint) in WEIGHTS.items():
            if name in self._unused:
                hint = f"{self._method} does not use this weight."
            enabled = idle and name not in self._unused
            sliders.append(controls.slider(title, name, getattr(self._settings, name), limits, hint, enabled=enabled))
        yield controls.row(sliders)

    def _advice(self) -> str:
        if not self._runs:
            return "Press Start. Then change a setting and start again: the charts keep the last three runs."
        if self._is_training():
            return "Training… Other cells and views go on working."
        return f"{self._runs[-1].ending} Change a setting and start again to compare."

    def _page(self) -> Iterator[Any]:
        now = self._now()
        yield self._controls(), self._hint(self._advice())
        verdicts = self._runs[-1].verdicts(now) if now else []
        yield controls.group("account", [controls.note(own.grounds, own.heading, own.is_collapse) for own in verdicts])
        yield controls.group("flow tight", [controls.panel(*chart) for chart in self._charts(self._width, now)])
        yield controls.panel(self._key(self._width))
        if now:
            run = self._runs[-1]
            last = len(run.snapshots) - 1
            shown = last if self._snapshot is None else self._snapshot
            place = f"step {now.point['step']}: UAS {now.point['dev_uas']:.1f}"
            yield controls.group(
                "footer",
                controls.slider("Look at", "snapshot", shown, (0, last, 1), "Go back through the latest run.", place),
            )
            yield controls.panel(_tree(now.posterior, self._width))
            yield controls.note(" ".join(run.warnings))


def _class_of(parser: Parser) -> type[Method]:
    """The class that trained it. Loaded without that class, a model is a supervised parser with another's record."""
    kind = type(parser.method)
    trained_by = parser.record.get("method", "supervised")
    if kind is METHODS["supervised"] and trained_by not in METHODS:
        raise ArcvaeError(
            f"this model was trained by {trained_by}, which its folder does not hold; "
            f"give the monitor arcvae.load(folder, method={trained_by.removeprefix('class ')})"
        )
    return kind


def _tree(posterior: Posterior, width: float) -> Drawing:
    """The relations are under the words, which stand still from one snapshot to the next."""
    strip = strip_for(posterior.words, [], ["nummod"] * len(posterior.words), width)
    arcs = [replace(arc, text="") for arc in posterior.arcs() if not arc.below]
    scored = scored_part([Sentence(list(posterior.words), labels=posterior.labels)])
    relations = list(map(scored, posterior.labels))
    return draw_arcs(strip, arcs, relations, tips=posterior.word_tips(), levels=(6, 0), height=176)


training_monitor = TrainingMonitor
