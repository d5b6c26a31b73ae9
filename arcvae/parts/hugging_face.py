"""A pretrained encoder from Hugging Face, and a description from which it is built again offline.

Only safetensors and JSON are read, and no code that comes with a model is run.
"""

import json
import os
from itertools import pairwise
from typing import Any
from unittest.mock import patch

import torch
from torch import nn

from arcvae.runtime.errors import ArcvaeError

MAX_WINDOW = 512  # pieces


def _transformers() -> Any:
    try:
        import transformers
    except ImportError:
        remedy = "add it with: pip install 'transformers>=5'"
        raise ArcvaeError(f"a pretrained encoder needs an extra, arcvae[transformers]; {remedy}") from None
    return transformers


def fetch(name: str) -> tuple[str, nn.Module]:
    """The description and the weights of a model on the hub, or in a folder."""
    library = _transformers()
    verbosity = library.logging.get_verbosity()
    library.logging.set_verbosity_error()  # it would list the weights of the heads that we leave out
    try:
        # Or transformers asks the hub to convert pickled weights, and loads them from a pull request.
        with patch.dict(os.environ, DISABLE_SAFETENSORS_CONVERSION="1"):
            model = library.AutoModel.from_pretrained(name, use_safetensors=True, trust_remote_code=False)
        tokenizer = library.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        pieces = _with_word_starts(tokenizer.backend_tokenizer).to_str()
    except Exception as error:  # of many kinds, from three libraries
        cause = " ".join(str(error).split())[:200]
        if "file named model.safetensors" in str(error):
            cause = "it has no model.safetensors, and .bin weights are pickles, which can run code as they load"
        remedy = "give a name on the Hugging Face hub, or a folder, with safetensors weights and a fast tokenizer"
        raise ArcvaeError(f"pretrained_encoder={name!r} cannot be loaded ({cause}); {remedy}") from None
    finally:
        library.logging.set_verbosity(verbosity)
    positions = getattr(model.config, "max_position_embeddings", 0) - 2  # RoBERTa's first two are reserved
    description = {
        "config": model.config.to_dict(),
        "tokenizer": pieces,
        "unknown": tokenizer.unk_token_id or 0,
        "window": min(tokenizer.model_max_length, positions if positions > 0 else MAX_WINDOW, MAX_WINDOW),
    }
    return json.dumps(description), _encoder_of(model)


def _with_word_starts(tokenizer: Any) -> Any:
    """We give words one by one. Some tokenizers then cut each as if it continued the one before, unless it has a space.

    Not all of them obey `add_prefix_space`, so we look at what this one does.
    """
    from tokenizers import normalizers

    apart = tokenizer.encode(["a", "a"], is_pretokenized=True, add_special_tokens=False)
    running = tokenizer.encode("a a", add_special_tokens=False)
    if apart.ids != running.ids:
        steps = [tokenizer.normalizer] if tokenizer.normalizer else []
        tokenizer.normalizer = normalizers.Sequence([*steps, normalizers.Prepend(" ")])
    return tokenizer


def untrained(config: dict[str, Any]) -> Any:
    library = _transformers()
    # These entries name code to fetch.
    own = {key: value for key, value in config.items() if key[0] != "_" and not key.endswith("_implementation")}
    own.pop("auto_map", None)
    try:
        return _encoder_of(library.AutoModel.from_config(library.AutoConfig.for_model(**own), trust_remote_code=False))
    except Exception as error:  # of many kinds
        raise ValueError(f"the pretrained encoder: {error}") from None


def _encoder_of(model: Any) -> nn.Module:
    return (model.get_encoder() if model.config.is_encoder_decoder else model).to(torch.float32)


class WordPieces:
    """Cuts words into pieces, and sentences into windows that the encoder can read."""

    def __init__(self, description: dict[str, Any]) -> None:
        from tokenizers import Tokenizer

        try:
            self._tokenizer: Any = Tokenizer.from_str(description["tokenizer"])
        except Exception as error:  # the only kind that it raises
            raise ValueError(f"the tokenizer: {error}") from None
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._unknown = description["unknown"]
        framed = self._tokenizer.encode(["a"], is_pretokenized=True)
        inside = [place for place, word in enumerate(framed.word_ids) if word is not None]
        self.opening = framed.ids[: inside[0]]
        self.closing = framed.ids[inside[-1] + 1 :]
        self.room = description["window"] - len(self.opening) - len(self.closing)

    def __deepcopy__(self, memo: Any) -> "WordPieces":
        return self  # it is large, and never changes

    def split(self, words: list[str]) -> list[list[int]]:
        """At least one piece for each word, even if the tokenizer drops all its characters."""
        encoded = self._tokenizer.encode(words, is_pretokenized=True, add_special_tokens=False)
        pieces: list[list[int]] = [[] for _ in words]
        for piece, word in zip(encoded.ids, encoded.word_ids, strict=True):
            pieces[word].append(piece)
        return [own or [self._unknown] for own in pieces]

    def windows(self, count: int) -> list[tuple[int, range]]:
        """Where each window starts, and the pieces that it answers for: those with the most context in it."""
        step = max(self.room // 2, 1)
        starts = [*range(0, count - self.room, step), max(count - self.room, 0)]
        borders = [0, *((start + later + self.room) // 2 for start, later in pairwise(starts)), count]
        return [(start, range(borders[i], borders[i + 1])) for i, start in enumerate(starts)]
