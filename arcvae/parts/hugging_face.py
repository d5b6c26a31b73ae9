"""A pretrained encoder from Hugging Face: finding its files, checking them, and building it.

Only safetensors and JSON are read, and no code that comes with a model is run.
A model describes its encoder in one of two ways. Either it names the files, by their "name", "revision" and "sha256".
Or it holds the weights itself, and has the "config", "tokenizer", "unknown" and "window" to build it from.
"""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from torch import nn

from arcvae.runtime.errors import ArcvaeError

Description = dict[str, Any]

MAX_WINDOW = 512  # pieces
WEIGHTS = "model*.safetensors"
FILES = [WEIGHTS, "*.json", "*.txt", "*.model"]


def _transformers() -> Any:
    try:
        import transformers
    except ImportError:
        remedy = "add it with: pip install 'transformers>=5'"
        raise ArcvaeError(f"a pretrained encoder needs an extra, arcvae[transformers]; {remedy}") from None
    return transformers


def identify(name: str) -> Description:
    """Names the files of a model on the hub, or in a folder, which has no revision."""
    folder = _folder_of(name, None)
    return {"name": name, "revision": None if Path(name).is_dir() else folder.name, "sha256": _hash(folder)}


def locate(named: Description) -> Path:
    """The folder with those very weights. A parser that has learnt to read others would give nonsense."""
    folder = _folder_of(named["name"], named["revision"])
    found = _hash(folder)
    if found != named["sha256"]:
        raise ArcvaeError(
            f"the weights of {named['name']} in {folder} are not those that this model was trained with "
            f"(their SHA-256 begins {found[:12]}, not {named['sha256'][:12]}); "
            f"remove {folder.parents[1]}, so that they are downloaded again"
        )
    return folder


def _folder_of(name: str, revision: str | None) -> Path:
    _transformers()
    folder = Path(name) if Path(name).is_dir() and not revision else _downloaded(name, revision)
    if not any(folder.glob(WEIGHTS)):
        raise _unusable(name, "it has no model.safetensors, and .bin weights are pickles, which can run code")
    return folder


def _downloaded(name: str, revision: str | None) -> Path:
    """The hub is asked only for what its cache on this machine lacks."""
    from huggingface_hub import snapshot_download

    snapshot = partial(snapshot_download, name, revision=revision, allow_patterns=FILES, ignore_patterns="*/*")
    with suppress(OSError, ValueError):
        folder = Path(snapshot(local_files_only=True))
        if any(folder.glob(WEIGHTS)):
            return folder
    try:
        return Path(snapshot())
    except Exception as error:  # of many kinds, from two libraries
        raise ArcvaeError(
            f"the encoder {name} is not on this machine, and downloading it from the Hugging Face hub failed "
            f"({_briefly(error)}); check the name and the network, or copy ~/.cache/huggingface from another machine"
        ) from None


def _hash(folder: Path) -> str:
    """Of a single file of weights, this is the hash that the hub shows."""
    hashed = hashlib.sha256()
    for file in sorted(folder.glob(WEIGHTS)):
        with file.open("rb") as stream:
            hashlib.file_digest(stream, lambda: hashed)
    return hashed.hexdigest()


def _briefly(error: Exception) -> str:
    """Its first sentence."""
    return re.split(r"\n|\. ", str(error))[0][:200]


def _unusable(name: str | Path, cause: str) -> ArcvaeError:
    remedy = "give a name on the Hugging Face hub, or a folder, with safetensors weights and a fast tokenizer"
    return ArcvaeError(f"the encoder {name} cannot be loaded ({cause}); {remedy}")


@contextmanager
def _loading(folder: Path) -> Iterator[Any]:
    """The library, kept from listing the weights that we leave out, and from drawing the caller's random numbers."""
    library = _transformers()
    verbosity = library.logging.get_verbosity()
    had_bars = library.logging.is_progress_bar_enabled()
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    try:
        with torch.random.fork_rng(devices=[]):
            yield library
    except Exception as error:  # of many kinds, from three libraries
        raise _unusable(folder, _briefly(error)) from None
    finally:
        library.logging.set_verbosity(verbosity)
        if had_bars:
            library.logging.enable_progress_bar()


def describe(folder: Path) -> Description:
    """All of the encoder in that folder but its weights."""
    with _loading(folder) as library:
        config = library.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        tokenizer = library.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        pieces = _with_word_starts(tokenizer.backend_tokenizer).to_str()
    positions = getattr(config, "max_position_embeddings", 0) - 2  # RoBERTa's first two are reserved
    return {
        "config": config.to_dict(),
        "tokenizer": pieces,
        "unknown": tokenizer.unk_token_id or 0,
        "window": min(tokenizer.model_max_length, positions if positions > 0 else MAX_WINDOW, MAX_WINDOW),
    }


def trained(folder: Path, config: Any, dtype: torch.dtype) -> nn.Module:
    with _loading(folder) as library:
        options = {"use_safetensors": True, "trust_remote_code": False}
        return _encoder_of(library.AutoModel.from_pretrained(folder, config=config, dtype=dtype, **options))


def untrained(config: Any) -> nn.Module:
    try:
        return _encoder_of(_transformers().AutoModel.from_config(config, trust_remote_code=False)).float()
    except Exception as error:  # of many kinds
        raise ValueError(f"the pretrained encoder: {error}") from None


def configuration(described: Description) -> Any:
    library = _transformers()
    # These entries name code to fetch.
    entries = described["config"].items()
    own = {key: value for key, value in entries if key[0] != "_" and not key.endswith("_implementation")}
    own.pop("auto_map", None)
    try:
        return library.AutoConfig.for_model(**own)
    except Exception as error:  # of many kinds
        raise ValueError(f"the pretrained encoder: {error}") from None


def _encoder_of(model: Any) -> nn.Module:
    return model.get_encoder() if model.config.is_encoder_decoder else model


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


class WordPieces:
    """Cuts words into pieces, and sentences into windows that the encoder can read."""

    def __init__(self, description: Description) -> None:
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
