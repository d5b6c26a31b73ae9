import sys

import numpy as np
import pytest

from arcvae import ArcvaeError


def test_a_callback_sees_each_point_and_only_true_stops_the_run(train, bank):
    seen = []

    def watch(point, parser):
        seen.append((point, len(parser.parse(bank.dev[:2]))))
        return np.float64(point["epoch"]) == 2 or "a count, or anything else"

    curve = train(settings={"epochs": 4}, callback=watch).record["curve"]
    assert seen == [(point, 2) for point in curve] and len(curve) == 2


def test_the_log_has_each_steps_terms_and_changes_nothing(train, bank, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    options = {"unlabelled": bank.dev, "method": "vae", "words_only": True}
    curve = train(log=tmp_path, **options).record["curve"]
    events = EventAccumulator(str(tmp_path)).Reload()
    assert [event.step for event in events.Scalars("step/arc_loss")] == list(range(1, 11))
    kl_z = [event.value for event in events.Scalars("step/train_kl_z")]
    assert len(set(kl_z)) == 5 and min(kl_z) < curve[1]["train_kl_z"] < max(kl_z)
    assert [e.value for e in events.Scalars("epoch/dev_uas")] == pytest.approx([point["dev_uas"] for point in curve])
    assert curve[1]["train_kl_z"] == train(**options).record["curve"][1]["train_kl_z"]


def test_a_log_that_cannot_be_written_is_refused(train, tmp_path, file, monkeypatch):
    with pytest.raises(ArcvaeError, match="put the log beside it"):
        train(log=tmp_path / "model/log", out=tmp_path / "model")
    with pytest.raises(ArcvaeError, match="cannot be written"):
        train(log=file("mine"), words_only=True)
    monkeypatch.setitem(sys.modules, "torch.utils.tensorboard", None)
    with pytest.raises(ArcvaeError, match="pip install tensorboard"):
        train(log=tmp_path)
