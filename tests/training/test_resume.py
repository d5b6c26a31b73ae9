import json
import os
import signal
import subprocess
import sys
import time

import pytest
import torch
from samples import PLAIN
from small_models import stop_in

import arcvae
from arcvae import ArcvaeError, ArcvaeWarning
from arcvae.methods import METHODS, VAE
from arcvae.parsing import storage
from arcvae.runtime.files import write_json

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:the best epoch came before")]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def contents(folder):
    record = json.loads((folder / "record.json").read_bytes())
    curve = [{name: value for name, value in point.items() if name != "seconds"} for point in record["curve"]]
    return sorted(file.name for file in folder.iterdir()), (folder / "weights.safetensors").read_bytes(), curve


@pytest.mark.parametrize(
    ("method", "settings"), [*((name, {}) for name in METHODS), ("vae", {"schedule": "paper", "warmup_epochs": 0})]
)
def test_a_resumed_run_ends_as_an_unbroken_one(bank, train, tmp_path, method, settings):
    options = {
        "unlabelled": bank.train[60:200],
        "method": method,
        "settings": settings | {"epochs": 4, "epoch_steps": 3},
    }
    train(out=tmp_path / "whole", **options)
    for epoch in (1, 2, 4):
        with pytest.raises(KeyboardInterrupt):
            train(out=tmp_path / "broken", resume=True, callback=stop_in(epoch), **options)
    train(out=tmp_path / "broken", resume=True, **options)
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")


def test_a_buffer_that_is_bound_anew_is_resumed_and_saved(bank, train, tmp_path):
    class Counting(VAE):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.t = torch.nn.Buffer(torch.zeros(()))

        def after_step(self):
            self.t = self.t + 1

    options = {"unlabelled": bank.test, "method": Counting, "dev": [], "out": tmp_path, "resume": True}
    with pytest.raises(KeyboardInterrupt):
        train(callback=stop_in(2), **options)
    assert train(**options).method.t == 10


@pytest.fixture
def unfinished(train, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(out=tmp_path / "run", callback=stop_in(2))
    return tmp_path / "run"


def test_only_the_same_run_may_use_the_folder(bank, train, unfinished):
    others = {"seed was 1, not 2": {"seed": 2}, "dev data differs": {"dev": bank.test}}
    others["setting dropout was 0.15, not 0.5"] = {"settings": {"dropout": 0.5}}
    for held in ("an unfinished run", "a model"):
        before = {file: file.read_bytes() for file in unfinished.iterdir()}
        with pytest.raises(ArcvaeError, match=f"holds {held}"):
            train(out=unfinished)
        for message, options in others.items():
            with pytest.raises(ArcvaeError, match=message):
                train(out=unfinished, resume=True, **options)
        assert before == {file: file.read_bytes() for file in unfinished.iterdir()}
        assert train(out=unfinished, resume=True).record["curve"][-1]["epoch"] == 2


@pytest.mark.parametrize("epoch", [1, 2])
def test_of_two_runs_in_one_folder_the_slower_is_refused(train, tmp_path, epoch):
    def overtake(point, parser):
        if point["epoch"] == epoch:
            (tmp_path / storage.CHECKPOINT).unlink(missing_ok=True)
            train(out=tmp_path, seed=2)

    with pytest.raises(ArcvaeError, match="already holds a model"):
        train(out=tmp_path, callback=overtake)
    assert arcvae.load(tmp_path).record["seed"] == 2


def test_a_stop_while_the_model_is_written_loses_nothing(train, tmp_path, monkeypatch):
    def full_at_the_last_file(path, content):
        if path.name == "model.json":
            raise ArcvaeError("disk full")
        write_json(path, content)

    train(out=tmp_path / "whole")
    with monkeypatch.context() as patch, pytest.raises(ArcvaeError, match="disk full"):
        patch.setattr(storage, "write_json", full_at_the_last_file)
        train(out=tmp_path / "broken")
    train(out=tmp_path / "broken", resume=True)
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")


def test_a_damaged_or_newer_checkpoint_gets_a_clear_message(train, unfinished):
    file, stored = unfinished / storage.CHECKPOINT, storage.Stored.read(unfinished)
    tensors, header = stored.tensors, stored.parts
    for damage, message in [
        (lambda: file.write_bytes(file.read_bytes()[:-9]), "cut short"),
        (lambda: storage.write_tensors(file, tensors, header | {"format": 99}), "upgrade arcvae"),
        (lambda: storage.write_tensors(file, {"stray": torch.zeros(1)}, header), "do not fit together"),
    ]:
        damage()
        for use in (lambda: train(out=unfinished, resume=True), lambda: arcvae.load(unfinished)):
            with pytest.raises(ArcvaeError, match=message):
                use()


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_best_epoch(bank, train, tmp_path):
    class Exploding(VAE):
        def unlabelled_loss(self, batch):
            self.log(batch, boom=torch.tensor(torch.inf))
            return super().unlabelled_loss(batch) + torch.inf

    with pytest.raises(ArcvaeError, match=r"epoch 2: the loss of step 6 is not finite \(nor boom\).*keeps the best"):
        train(unlabelled=bank.dev[20:], method=Exploding, out=tmp_path)
    with pytest.warns(ArcvaeWarning, match="unfinished"):
        kept = arcvae.load(tmp_path)
    assert arcvae.evaluate(bank.dev[:20], kept.parse(bank.dev[:20])).uas == kept.record["best"]["dev_uas"]


def start(*arguments, file_limit=None):
    """The command, on two threads. A limit on the size of files stands for a full disk."""
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({file_limit},) * 2);" if file_limit else ""
    # A test runner in the background hands down an ignored Ctrl-C.
    program = (
        f"{limit}import signal; signal.signal(2, signal.default_int_handler); import arcvae.cli; arcvae.cli.main()"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-B", "-c", program, *map(str, arguments)]
    return subprocess.Popen(command, **pipes, text=True, env=os.environ | {"OMP_NUM_THREADS": "2"})


@posix_only
def test_a_real_process_resumes_after_ctrl_c_kill_and_a_full_disk(bank, tmp_path):
    arcvae.write(bank.train[:100], trees := tmp_path / "trees.conllu")
    arcvae.write(bank.train[100:400], raw := tmp_path / "raw.conllu")
    command = ["train", "--train", trees, "--unlabelled", raw, "--preset", "tiny", "--device", "cpu"]
    command += ["--set", "epochs=7", "--set", "patience=7", "--set", "epoch_steps=8", "--resume", "--out"]
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    start(*command, whole).communicate()

    for stop, epoch in ((signal.SIGINT, 2), (signal.SIGKILL, 4)):
        with start(*command, broken) as process:
            assert any(line.startswith(f"epoch  {epoch}") for line in process.stderr)
            process.send_signal(stop)  # as that epoch's checkpoint is being written
            message = process.stderr.read()
        assert process.returncode and "Traceback" not in message and ("--resume" in message) == (stop == signal.SIGINT)
    message = start(*command, broken, file_limit=50_000).communicate()[1]
    assert "checkpoint.safetensors: cannot be written" in message and "Traceback" not in message

    assert "resuming after epoch" in start(*command, broken).communicate()[1]
    assert contents(broken) == contents(whole)


@posix_only
def test_parse_leaves_the_old_output_when_it_is_stopped_or_the_disk_is_full(model, file):
    output = file("precious", "parsed.conllu")
    with start("parse", model, "-", "-o", output, "--force") as process:
        print(PLAIN * 7500, file=process.stdin, flush=True)
        while len(list(output.parent.iterdir())) == 1 and process.poll() is None:
            time.sleep(0.05)
        process.terminate()
        assert "Traceback" not in process.stderr.read()
    message = start("parse", model, "-", "-o", output, "--force", file_limit=2000).communicate(PLAIN * 50)[1]
    assert "parsed.conllu: cannot be written" in message and message.count("\n") == 1
    assert output.read_bytes() == b"precious" and list(output.parent.iterdir()) == [output]
