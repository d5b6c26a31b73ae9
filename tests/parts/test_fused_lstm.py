import torch
from small_models import batch_of_lengths
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from arcvae.core.network import BiLSTM
from arcvae.parts.fused_lstm import FusedBiLSTM


def test_the_unpacked_bilstm_equals_torchs_packed_one():
    torch.manual_seed(0)
    ours, theirs = BiLSTM(5, 4, 2, dropout=0), torch.nn.LSTM(5, 4, 2, batch_first=True, bidirectional=True)
    theirs.load_state_dict(
        {
            name.replace("l0", f"l{layer}{suffix}"): weight
            for suffix, direction in (("", ours.rightward), ("_reverse", ours.leftward))
            for layer, lstm in enumerate(direction)
            for name, weight in lstm.state_dict().items()
        }
    )
    x, lengths = torch.randn(3, 7, 5), torch.tensor([6, 1, 3])
    packed = pack_padded_sequence(x, lengths + 1, batch_first=True, enforce_sorted=False)
    expected = pad_packed_sequence(theirs(packed)[0], batch_first=True)[0]
    present = torch.arange(7) <= lengths[:, None]
    torch.testing.assert_close(ours(x, batch_of_lengths(lengths))[present], expected[present])


def test_the_fused_layers_of_a_gpu_have_the_cpus_values_and_gradients(monkeypatch):
    torch.manual_seed(0)
    lstm, x, lengths = FusedBiLSTM(5, 4, 2, dropout=0), torch.randn(4, 7, 5), torch.tensor([3, 6, 1, 3])
    present, names, found = torch.arange(7) <= lengths[:, None], list(lstm.state_dict()), []
    for devices in ((), ("cpu",)):
        monkeypatch.setattr("arcvae.parts.fused_lstm.FUSED_DEVICES", devices)
        with torch.inference_mode():  # which must not spoil the weights for training
            lstm(x, batch_of_lengths(lengths))
        states = lstm(x, batch_of_lengths(lengths))
        found.append((states[present], torch.autograd.grad(states[present].square().sum(), list(lstm.parameters()))))
    torch.testing.assert_close(*found)
    assert not states[~present].any() and list(lstm.state_dict()) == names


def test_the_fused_weights_are_laid_out_once(monkeypatch):
    lstm, x, lengths, layouts = FusedBiLSTM(5, 4, 1, dropout=0), torch.randn(2, 7, 5), torch.tensor([3, 6]), []

    def move_as_cudnn_does(self):
        for weight in self._flat_weights:
            weight.data = weight.data.clone()
        layouts.extend([self] * (not weight.is_meta))

    monkeypatch.setattr("arcvae.parts.fused_lstm.FUSED_DEVICES", ["cpu"])
    monkeypatch.setattr(torch.nn.LSTM, "flatten_parameters", move_as_cudnn_does)
    for _ in range(3):
        lstm(x, batch_of_lengths(lengths))
    assert len(layouts) == 1
