"""Both directions of a BiLSTM's layer in one call of cuDNN, on the weights that the CPU runs one at a time."""

from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

FUSED_DEVICES = ("cuda", "meta")  # tests take the second for a GPU

# By rightward LSTM, with the address of its weights: moving a model to a device undoes cuDNN's layout.
_joined: WeakKeyDictionary[nn.Module, tuple[nn.LSTM, int]] = WeakKeyDictionary()


def fused_layer(rightward: nn.Module, leftward: nn.Module, x: Tensor, lengths: Tensor, host_lengths: Tensor) -> Tensor:
    """Torch's own sorting of a batch would wait for two copies, so host and device each sort their own lengths."""
    order = lengths.argsort(descending=True)
    packed = pack_padded_sequence(x[order], host_lengths.sort(descending=True).values + 1, batch_first=True)
    states = _bidirectional(rightward, leftward).train(torch.is_grad_enabled())(packed)[0]  # cuDNN's backward needs it
    return pad_packed_sequence(states, batch_first=True, total_length=x.shape[1])[0][order.argsort()]


@torch.inference_mode(False)  # or the weights could never train again
def _bidirectional(rightward: nn.Module, leftward: nn.Module) -> nn.LSTM:
    """An LSTM that owns no weights but theirs, which it moves into one block of memory."""
    first = next(rightward.parameters())  # [4 × size, input]
    if rightward not in _joined or _joined[rightward][1] != first.data_ptr():
        both = nn.LSTM(first.shape[1], len(first) // 4, bidirectional=True, device="meta")
        for suffix, direction in (("", rightward), ("_reverse", leftward)):
            for name, parameter in direction.named_parameters():
                setattr(both, name + suffix, parameter)
        _joined[rightward] = both.to(first.device), first.data_ptr()  # `to` takes up the new weights, and lays them out
    return _joined[rightward][0]
