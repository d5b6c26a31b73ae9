"""On a GPU, both directions of a BiLSTM's layer in one call of cuDNN."""

from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from arcvae.core.batch import Batch
from arcvae.core.device import lstm_precision
from arcvae.core.network import BiLSTM

FUSED_DEVICES = ("cuda", "meta")  # tests take the second for a GPU

# By rightward LSTM, with the address of its weights: moving a model to a device undoes cuDNN's layout.
_joined: WeakKeyDictionary[nn.Module, tuple[nn.LSTM, int]] = WeakKeyDictionary()


class FusedBiLSTM(BiLSTM):
    """It has the weights and the results of the core's BiLSTM, so a model moves freely between devices."""

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        if x.device.type not in FUSED_DEVICES:
            return super().forward(x, batch)
        # Torch's own sorting of a batch would wait for two copies, so host and device each sort their own lengths.
        order = batch.lengths.argsort(descending=True)
        widths = batch.host_lengths.sort(descending=True).values + 1
        with lstm_precision(x):
            x = x.to(next(self.parameters()).dtype).index_select(0, order)
            for rightward, leftward in zip(self.rightward, self.leftward, strict=True):
                # cuDNN's backward pass needs training mode.
                layer = _bidirectional(rightward, leftward).train(torch.is_grad_enabled())
                packed, _ = layer(pack_padded_sequence(x, widths, batch_first=True))
                x, _ = pad_packed_sequence(packed, batch_first=True, total_length=x.shape[1])
                x = self.dropout(x)
        return x.index_select(0, order.argsort())


@torch.inference_mode(False)  # or the weights could never train again
def _bidirectional(rightward: nn.Module, leftward: nn.Module) -> nn.LSTM:
    """An LSTM that owns no weights but theirs, which it moves into one block of memory."""
    first = next(rightward.parameters())  # [4 × size, input]
    if rightward not in _joined or _joined[rightward][1] != first.data_ptr():
        both = nn.LSTM(first.shape[1], len(first) // 4, bidirectional=True, device="meta")
        for suffix, direction in (("", rightward), ("_reverse", leftward)):
            for name, parameter in direction.named_parameters():
                setattr(both, name + suffix, parameter)
        both.to(first.device)  # takes up the new weights, and lays them out
        _joined[rightward] = both, first.data_ptr()
    return _joined[rightward][0]
