"""Corro & Titov's (2019) decoder: a left-to-right language model that a tree informs."""

from typing import Literal

import torch
from torch import Tensor, nn

from arcvae.data.vocabulary import RESERVED, Vocabulary
from arcvae.model.decoder import WordDecoder
from arcvae.model.encoder import SharedDropout, lstm_precision, orthogonal_lstm
from arcvae.model.settings import DecoderSettings, NetworkSettings
from arcvae.runtime.settings import Size


class LanguageModelSettings(NetworkSettings, DecoderSettings):
    language_model_size: Size = 64
    messages: Literal["before", "after"] = "before"


class RightwardLSTM(nn.Module):
    """One layer, whose state at a position has read nothing after it."""

    def __init__(self, in_size: int, size: int) -> None:
        super().__init__()
        self.lstm = orthogonal_lstm(in_size, size)

    def forward(self, x: Tensor) -> Tensor:
        with lstm_precision(x):
            return self.lstm(x.to(next(self.parameters()).dtype))[0]


class TreeLanguageModel(nn.Module):
    """An LSTM, then one graph convolution over the arcs that join each word to earlier ones.

    g_m = tanh(A o_m + Σ_{h<m} T[m, h] B o_h + Σ_{d<m} T[d, m] C o_d), where o_m has read the words before m.
    """

    def __init__(self, vocabulary: Vocabulary, settings: LanguageModelSettings, z_size: int) -> None:
        super().__init__()
        size, self.messages = settings.language_model_size, settings.messages
        self.words = nn.Embedding(RESERVED + len(vocabulary.targets), max(size, vocabulary.pretrained_size))
        self.reader = RightwardLSTM(self.words.embedding_dim + z_size, size)
        self.first_state = nn.Parameter(torch.zeros(size))
        self.dropout = SharedDropout(settings.dropout)
        self.own, self.from_head, self.from_dependent = (nn.Linear(size, size) for _ in range(3))
        self.decoder = WordDecoder(size, vocabulary, settings)

    def forward(self, targets: Tensor, tree: Tensor, z: Tensor) -> Tensor:
        """log p(· | earlier words, tree, z), as [batch, position, vocabulary].

        `tree` is [batch, dependent, head], and may be soft. `z` is [batch, latent].
        """
        inputs = torch.cat([self.words(targets), z[:, None].expand(-1, targets.shape[1], -1)], -1)
        after = self.dropout(self.reader(inputs))  # each state has read its own word
        before = torch.cat([self.first_state.expand(len(after), 1, -1), after[:, :-1]], 1)
        source = before if self.messages == "before" else after
        heads, dependents = tree.tril(-1) @ self.from_head(source), tree.mT.tril(-1) @ self.from_dependent(source)
        return self.decoder.log_probabilities((self.own(before) + heads + dependents).tanh())
