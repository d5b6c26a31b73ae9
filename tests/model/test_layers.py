import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from arcvae.model.layers import BiLSTM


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
    torch.testing.assert_close(ours(x, lengths)[present], expected[present])
