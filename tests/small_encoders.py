"""Transformers that tests make, in a folder or in a hub cache of their own."""

import pytest
import torch

transformers = pytest.importorskip("transformers")

WINDOW = 24
LETTERS = "abcdefghijklmnopqrstuvwxyz."


def small_model(folder, kind="bert", seed=0):
    """Random weights, and a piece for each letter, so that most sentences pass the length limit."""
    torch.manual_seed(seed)
    if kind == "bert":
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *LETTERS, *(f"##{letter}" for letter in LETTERS)]
        tokenizer = transformers.BertTokenizer({piece: row for row, piece in enumerate(pieces)})
    else:
        pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "Ġ", *LETTERS]
        tokenizer = transformers.RobertaTokenizer({piece: row for row, piece in enumerate(pieces)}, [])
    sizes = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(pieces), max_position_embeddings=WINDOW + 2, **sizes
    )
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def on_the_hub(cache, name, monkeypatch):
    """As if it had been downloaded to that cache, and the network were down since."""
    repository = cache / f"models--{name.replace('/', '--')}"
    folder = small_model(repository / "snapshots" / ("a" * 40), "roberta")
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("a" * 40)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    return folder
