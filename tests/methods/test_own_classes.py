"""A user's own method, with its settings, prior and decoder."""

import importlib
import json
import os
import pickle
import sys
import time
import warnings
from typing import Literal

import pytest
import torch
from pydantic import Field
from small_models import small_method, stop_in
from torch.distributions import Categorical, kl_divergence

import arcvae
from arcvae import ArcvaeError, ArcvaeWarning
from arcvae.experiments import Variant, run_grid
from arcvae.experiments.variants import as_variants
from arcvae.methods import VAE, HeadPrior, Supervised, TeacherPrior, TeacherVAE
from arcvae.methods.identity import class_key
from arcvae.pipeline.suggest import Request, suggest
from arcvae.training.plan import Data
from arcvae.training.presets import preset_settings

pytestmark = pytest.mark.filterwarnings("ignore:the best epoch came before")
QUICK = {"epochs": 2, "epoch_steps": 3}


class Leftward(HeadPrior):
    def scores(self, batch):
        return -self.settings.slope * batch.positions.double()


class Mine(VAE):
    class Settings(VAE.Settings):
        slope: float = 0.5
        side: Literal["left", "right"] = "left"
        dropout: float = 0.05

    prior_class = Leftward


def test_the_kl_of_heads_is_from_the_classs_prior():
    vae, batch_of = small_method(Mine, slope=2)
    states, scores = vae.network(batch := batch_of(0, 1))
    others = [0, 1, 3, 4]
    expected = kl_divergence(Categorical(logits=scores[0, 2, others]), Categorical(logits=-2.0 * torch.tensor(others)))
    assert vae.terms(batch, states, scores).kl_y[0, 2].item() == pytest.approx(expected.item(), rel=1e-5)


def test_either_prior_serves_either_method():
    taught = small_method(type("Taught", (VAE,), {"prior_class": TeacherPrior}))
    (vae, batch_of), (teacher_vae, _) = taught, small_method(TeacherVAE)
    teacher_vae.network.load_state_dict(vae.network.state_dict())
    batch = batch_of(0)
    expected = teacher_vae.prior(vae.network(batch)[1], batch)
    torch.testing.assert_close(vae.log_head_prior(batch, None).exp(), expected)
    ruled, _ = small_method(
        type("Ruled", (TeacherVAE,), {"prior_class": Leftward, "Settings": Mine.Settings}), slope=50
    )
    assert ruled.prior(None, batch)[0, 1:, 0].tolist() == pytest.approx([1] * 4)


def test_a_new_prior_counts_unless_its_weight_is_set_to_zero_which_is_warned_of(bank, train):
    assert preset_settings("fast", {}, Mine).beta_y == 1 and preset_settings("fast").beta_y == 0
    with pytest.warns(ArcvaeWarning, match="the prior over heads has no effect"):
        train(unlabelled=bank.dev, method=Mine, settings={"beta_y": 0})


def overriding(parent):
    return type("Own", (parent,), {"log_head_prior": lambda self, batch, z: -batch.positions.double()})


def test_a_prior_written_as_a_method_never_goes_unused_in_silence():
    assert overriding(VAE).has_own_prior() and not VAE.has_own_prior()
    for parent in (VAE, TeacherVAE):
        assert any("no effect" in caution for caution in small_method(overriding(parent), beta_y=0)[0].cautions())


def test_a_prior_may_read_z_and_trains_the_posterior():
    class Steered(HeadPrior):
        def scores_given_z(self, batch, z):
            return z[:, None, :, 0]

    vae, batch_of = small_method(type("Own", (VAE,), {"prior_class": Steered}))
    z = torch.randn(1, 5, 3, dtype=torch.float64)
    others = [0, 1, 3, 4]
    torch.testing.assert_close(vae.log_head_prior(batch_of(0), z)[0, 2, others], z[0, others, 0].log_softmax(0))
    vae.terms(batch_of(0), *vae.network(batch_of(0))).kl_y.sum().backward()
    assert vae.posterior.mean[0].weight.grad.any()
    with pytest.raises(TypeError, match="given no z"):
        small_method(type("Own", (TeacherVAE,), {"prior_class": Steered}))


def test_own_settings_are_checked_recorded_resumed_and_loaded(bank, train, tmp_path):
    options = {"unlabelled": bank.dev, "method": Mine, "out": tmp_path, "resume": True}
    with pytest.raises(ArcvaeError, match="setting side='up'"):
        train(settings={"side": "up"}, **options)
    with pytest.raises(KeyboardInterrupt):
        train(settings={"slope": "2"}, callback=stop_in(2), **options)
    with pytest.raises(ArcvaeError, match=r"setting slope was 2\.0, not 0\.5"):
        train(**options)
    settings = train(settings={"slope": 2}, **options).record["settings"]
    assert (settings["slope"], settings["dropout"]) == (2, 0.05)  # the class outranks the preset
    with warnings.catch_warnings(action="error"):
        assert arcvae.load(tmp_path, method=Mine).settings.slope == 2 and arcvae.load(tmp_path).parse("Go.")


@pytest.mark.slow
def test_a_grid_sweeps_own_settings_in_other_processes(tmp_path, monkeypatch):
    monkeypatch.setattr("arcvae.experiments.execution.dispatch.WORTH_WORKERS_STEPS", 0)
    monkeypatch.setattr("arcvae.experiments.execution.local.local_places", lambda *_: [{}, {}])
    methods = ["vae", Mine, Variant("steep", Mine, {"slope": 3})]
    results = run_grid("smoke", methods=methods, seeds=1, settings=QUICK | {"slope": 1}, runs_dir=tmp_path)
    assert [record["settings"].get("slope") for record in results.records] == [None, 1, 3]
    assert len({record["curve"][-1]["train_kl_y"] for record in results.records}) == 3


@pytest.mark.parametrize(
    ("method", "name", "value"),
    [("supervised", "beta_z", 0.01), ("vae", "hard_em", True), ("teacher-vae", "beta_y", 1)],
)
def test_an_ignored_setting_is_accepted_with_a_warning(bank, train, tmp_path, method, name, value):
    with pytest.warns(ArcvaeWarning, match=f"{method} ignores the setting {name}$"):
        parser = train(unlabelled=bank.dev, method=method, settings={name: value, "epochs": 1})
    assert getattr(parser.settings, name) == value
    for options in ({"methods": f"{method} {name}={value}"}, {"methods": method, "settings": {name: value}}):
        with pytest.warns(ArcvaeWarning, match=f"ignores .* {name}"):
            run_grid("smoke", train=False, runs_dir=tmp_path, **options)


@pytest.mark.filterwarnings("error:.*ignores")
def test_no_warning_is_given_for_a_setting_that_someone_reads(bank, train, tmp_path):
    class Borrowing(Supervised):
        def arc_loss(self, batch, scores):
            return super().arc_loss(batch, scores / self.settings.temperature)

    settings = train(method=Borrowing, settings={"temperature": 2}).settings
    assert train(settings=settings.model_dump()).settings == settings
    assert run_grid("smoke", settings={"beta_z": 1}, train=False, runs_dir=tmp_path).untrained


def test_a_class_that_changes_parses_is_loaded_or_missed(bank, train, tmp_path):
    class Rootless(Supervised):
        def decoding_scores(self, batch, states, scores):
            return scores - 3 * batch.positions

    expected = train(method=Rootless, out=tmp_path).parse(bank.test)
    with warnings.catch_warnings(action="error"):
        assert arcvae.load(tmp_path, method=Rootless).parse(bank.test) == expected
        assert train(method=Rootless, out=tmp_path, resume=True).parse(bank.test) == expected
    with pytest.warns(ArcvaeWarning, match=r"class Rootless decides .* method=Rootless"):
        assert arcvae.load(tmp_path).parse(bank.test) != expected
    with pytest.warns(ArcvaeWarning, match="the class given differs"):
        arcvae.load(tmp_path, method=type("Rootless", (Supervised,), {}))
    with pytest.warns(ArcvaeWarning), pytest.raises(ArcvaeError, match="its weights need class Rootless"):
        arcvae.load(tmp_path, method=Mine)

    stored = json.loads((file := tmp_path / "model.json").read_bytes())
    file.write_text(json.dumps({key: value for key, value in stored.items() if "class" not in key} | {"format": 1}))
    with pytest.warns(ArcvaeWarning, match="decides"):
        arcvae.load(tmp_path)


class Ramp:
    def __init__(self, length):
        self.length = length


def weighted(default=1, closed=(1,), in_helper=1, in_prior=1, setting=1, made=1, held=1):
    def helper(loss):
        return in_helper * loss

    class Prior(HeadPrior):
        weight, marker = in_prior, object()

    class Weighted(Supervised):
        class Settings(Supervised.Settings):
            size: int = setting
            sizes: list[int] = Field(default_factory=lambda: [made])

        prior_class, ramps = Prior, (Ramp(held),)

        def labelled_loss(self, batch, *, weight=default):
            return weight * closed[0] * helper(super().labelled_loss(batch))

    return Weighted


def test_a_classs_key_covers_all_that_it_is_made_of():
    changes = [
        {},
        {"default": 2},
        {"default": [1]},
        {"closed": (2,)},
        {"in_helper": 2},
        {"in_prior": 2},
        {"setting": 2},
    ]
    changes += [{"made": 2}, {"held": 2}]
    keys = [class_key(weighted(**change)) for change in changes]
    assert len(set(keys)) == len(keys) and class_key(weighted()) == keys[0]


WEIGHTS = {"arcs": [1.0]}


class Tabled(Supervised):
    def labelled_loss(self, batch):
        return sum(weight * super(Tabled, self).labelled_loss(batch) for weight in WEIGHTS["arcs"] if WEIGHTS)


def test_an_edit_to_a_dictionary_that_the_class_uses_changes_its_key(monkeypatch):
    before = class_key(Tabled)
    monkeypatch.setitem(WEIGHTS, "arcs", [2.0])
    assert class_key(Tabled) != before
    monkeypatch.undo()
    assert class_key(Tabled) == before


def test_a_class_is_never_keyed_by_source_that_it_does_not_run(tmp_path, monkeypatch):
    source = "from arcvae.methods import VAE\nclass Own(VAE):\n    def after_step(self):\n        return {}\n"
    (file := tmp_path / "own_method.py").write_text(source.format(1))
    monkeypatch.syspath_prepend(tmp_path)
    stale = (module := importlib.import_module("own_method")).Own
    first = class_key(stale)
    assert class_key(importlib.reload(module).Own) == first
    file.write_text(source.format(22))
    os.utime(file, (time.time(),) * 2)
    assert len({first, class_key(stale), class_key(importlib.reload(module).Own)}) == 3


HELPED = """
import functools, torch
from arcvae.methods import VAE
LOG = []
def weigh(loss, weight):
    return {in_partial} * weight * loss
def scaled(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return {in_decorator} * function(*arguments)
    return wrapper
WEIGH = functools.partial(weigh, weight=2)
class Own(VAE):
    @torch.enable_grad()
    @scaled
    def unlabelled_loss(self, batch):
        from own_constants import EXTRA
        LOG.append(batch.word_count)
        return EXTRA + WEIGH(super().unlabelled_loss(batch))
"""


def test_a_key_follows_decorators_partials_and_imports_but_not_a_log(tmp_path, monkeypatch):
    def written(folder, in_partial=1, in_decorator=1, imported=1):
        (folder := tmp_path / folder).mkdir()
        (folder / "own_constants.py").write_text(f"EXTRA = {imported}\n")
        (folder / "own_helped.py").write_text(HELPED.format(in_partial=in_partial, in_decorator=in_decorator))
        monkeypatch.syspath_prepend(folder)
        for name in ("own_constants", "own_helped"):
            sys.modules.pop(name, None)
        return importlib.import_module("own_helped")

    keys = {class_key(written(name, **{name: 2}).Own) for name in ("in_partial", "in_decorator", "imported")}
    first = class_key(written("first").Own)
    again = written("again")
    again.LOG.append(7)
    assert class_key(again.Own) == first and len(keys | {first}) == 4


def test_a_global_named_like_an_attribute_leaves_the_key_alone(monkeypatch):
    before = class_key(Mine)
    monkeypatch.setitem(globals(), "slope", 3)
    monkeypatch.setitem(globals(), "batch", 3)
    assert class_key(Mine) == before


def test_a_parser_with_own_settings_pickles_and_goes_on_with_its_own_weights(bank, train, tmp_path):
    parser = train(unlabelled=bank.dev, method=Mine, settings={"slope": 2}, out=tmp_path)
    assert pickle.loads(pickle.dumps(parser)).settings == parser.settings
    frozen = {"epochs": 1, "learning_rate": 1e-12}
    again = train(unlabelled=bank.dev, method=Mine, init=tmp_path, settings=frozen)
    torch.testing.assert_close(*(one.method.posterior.mean[0].weight for one in (parser, again)))


def test_a_class_may_swap_parts_of_the_network_and_reuse_a_settings_name(train, tmp_path):
    class Wrapped(torch.nn.Module):
        def __init__(self, inner):
            super().__init__()
            self.inner, self.best = inner, getattr(inner, "best", None)

        def forward(self, first, second):
            return self.inner(first, second)

    class Swapping(Supervised):
        def __init__(self, network, *others):
            super().__init__(network, *others)
            network.encoder, network.labels = Wrapped(network.encoder), Wrapped(network.labels)

    class Renaming(Supervised):
        class Settings(Supervised.Settings):
            context: int = 3

    [parse] = train(method=Swapping, settings={"epoch_steps": 30}).parse("The cook sees a box.")
    assert parse.pin() == parse
    assert train(method=Renaming, out=tmp_path).parse("Go.") == arcvae.load(tmp_path).parse("Go.")


def test_a_changed_class_may_not_resume(train, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(method=weighted(), out=tmp_path, callback=stop_in(2))
    for _ in ("unfinished", "finished"):
        with pytest.raises(ArcvaeError, match="its class's code differs"):
            train(method=weighted(default=2), out=tmp_path, resume=True)
        assert len(train(method=weighted(), out=tmp_path, resume=True).record["curve"]) == 2


@pytest.mark.parametrize(("warmup", "expected"), [(1, [0, 0, 0, 1, 2, 3]), (0, [0, 1, 2, 3, 4, 5])])
def test_the_clock_counts_from_the_end_of_the_warm_up_and_goes_on_after_resuming(train, tmp_path, warmup, expected):
    class Timed(Supervised):
        def labelled_loss(self, batch):
            TIMES.append((self.training_clock.steps, self.training_clock.steps_after_warmup))
            return super().labelled_loss(batch)

    TIMES.clear()
    options = {"method": Timed, "out": tmp_path, "settings": {"epochs": 3, "epoch_steps": 2, "warmup_epochs": warmup}}
    with warnings.catch_warnings(action="ignore"):
        with pytest.raises(KeyboardInterrupt):
            train(callback=stop_in(3), words_only=True, **options)
        train(resume=True, words_only=True, **options)
    times = list(enumerate(expected))
    assert times + times[4:] == TIMES


TIMES = []


class Linear(torch.nn.Linear):
    def __init__(self, in_size, out_size, settings):
        super().__init__(in_size, out_size)

    def forward(self, inputs, batch):
        return super().forward(inputs)


def test_an_own_encoder_starts_from_no_other_encoders_weights(train, parser):
    kind = type("Own", (Supervised,), {"encoder_class": Linear})
    options = {"method": kind, "settings": {"epochs": 1, "epoch_steps": 1}}
    request = Request(kind, "fast", {})
    data = Data(arcvae.treebank("synthetic").train[:20])
    assert suggest(Request("supervised", "fast", {}), data).settings.base and not suggest(request, data).settings.base
    with pytest.raises(ArcvaeError, match="its encoder is not Linear"):
        train(init=parser, **options)


def test_a_class_in_the_present_folder_goes_by_its_module_and_name(tmp_path, monkeypatch):
    (tmp_path / "named_module.py").write_text("from arcvae.methods import VAE\nclass Own(VAE): pass\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [entry for entry in sys.path if entry])
    _, own = as_variants("vae,named_module:Own beta_z=0.5")
    assert own.kind is sys.modules["named_module"].Own and own.resolve("tiny").beta_z == 0.5
    for name, cause in [("named_module:Other", "Other"), ("absent:Own", "No module"), ("os:sep", "not a subclass")]:
        with pytest.raises(ArcvaeError, match=cause):
            as_variants(name)
