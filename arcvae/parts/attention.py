"""Self-attention in place of the BiLSTM, as Wang & Tu (2020) propose."""

import torch
from torch import Tensor, nn

from arcvae.core.batch import Batch
from arcvae.core.network import SharedDropout
from arcvae.runtime.errors import ArcvaeError

MAX_OFFSET = 16  # words further apart share one bias, so any length of sentence works


class AttentionLayer(nn.Module):
    """A pre-norm transformer layer. Word order enters as a bias for each head and signed offset.

    Torch's own layer has no such bias.
    """

    def __init__(self, size: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.queries_keys_values = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, 3 * size))
        self.mix = nn.Linear(size, size)
        self.feed_forward = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, size), nn.ReLU(), nn.Linear(size, size))
        self.dropout = SharedDropout(dropout)
        # A few trees cannot teach which words are near. So heads start by looking left or right, near or far.
        offsets = torch.arange(-MAX_OFFSET, MAX_OFFSET + 1)
        numbers = torch.arange(heads)[:, None]
        side = 1 - 2 * (numbers % 2)
        slope = 2 * 0.35 ** (numbers // 2)
        self.offset_bias = nn.Parameter(-slope * (offsets - side).abs() - 2.0 * (offsets * side <= 0))

    def forward(self, x: Tensor, offsets: Tensor, is_padding: Tensor) -> Tensor:
        heads = len(self.offset_bias)
        queries, keys, values = self.queries_keys_values(x).unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)
        scores = queries @ keys.mT / keys.shape[-1] ** 0.5 + self.offset_bias[:, offsets]  # [batch, head, query, key]
        weights = scores.masked_fill(is_padding[:, None, None], -torch.inf).softmax(-1)
        x = x + self.dropout(self.mix((weights @ values).transpose(1, 2).flatten(2)))
        return x + self.dropout(self.feed_forward(x))


class SelfAttention(nn.Module):
    def __init__(self, in_size: int, half_size: int, layers: int, dropout: float, heads: int) -> None:
        super().__init__()
        size = 2 * half_size  # as wide as the BiLSTM
        if size % heads:
            raise ArcvaeError(f"attention_heads={heads} must divide the encoder's width, 2 × lstm_size = {size}")
        self.widen = nn.Linear(in_size, size)
        self.layers = nn.ModuleList(AttentionLayer(size, heads, dropout) for _ in range(layers))
        self.output = nn.Sequential(nn.LayerNorm(size), SharedDropout(dropout))

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        offsets = (batch.positions - batch.positions[:, None]).clamp(-MAX_OFFSET, MAX_OFFSET) + MAX_OFFSET
        x = self.widen(x)
        for layer in self.layers:
            x = layer(x, offsets, ~batch.is_position)
        return self.output(x)
