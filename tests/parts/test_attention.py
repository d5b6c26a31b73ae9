import numpy as np
import pytest
import torch
from small_models import batch_of_lengths

import arcvae
from arcvae import ArcvaeError
from arcvae.methods import METHODS
from arcvae.parts.attention import MAX_OFFSET, AttentionLayer, SelfAttention

pytestmark = pytest.mark.filterwarnings("ignore:the best epoch came before")


def test_a_layer_equals_torchs_attention_with_the_same_bias():
    layer, x = AttentionLayer(8, 2, dropout=0), torch.randn(1, 40, 8)
    offsets = torch.tensor(np.clip(np.arange(40) - np.arange(40)[:, None], -MAX_OFFSET, MAX_OFFSET)) + MAX_OFFSET
    theirs, (norm, linear) = torch.nn.MultiheadAttention(8, 2, batch_first=True), layer.queries_keys_values
    theirs.in_proj_weight, theirs.in_proj_bias, theirs.out_proj = linear.weight, linear.bias, layer.mix
    attended = x + theirs(*[norm(x)] * 3, attn_mask=layer.offset_bias[:, offsets])[0]
    ours = layer(x, offsets, torch.zeros(1, 40, dtype=torch.bool))
    assert torch.allclose(ours, attended + layer.feed_forward(attended), atol=1e-5)


def test_padding_changes_nothing_and_word_order_does():
    encoder, x = SelfAttention(5, 8, layers=2, heads=4, dropout=0.5).eval(), torch.randn(2, 9, 5)
    alone = encoder(x[:1, :6], batch_of_lengths([5]))
    assert torch.allclose(encoder(x, batch_of_lengths([5, 8]))[:1, :6], alone, atol=1e-5)
    assert not torch.allclose(encoder(x[:1, :6].flip(1), batch_of_lengths([5])).flip(1), alone, atol=1e-2)


def test_it_learns_to_parse_and_is_saved(bank, train, tmp_path):
    parser = train(settings={"encoder": "attention", "epoch_steps": 50}, out=tmp_path)
    assert parser.settings.learning_rate == 0.002
    parses = arcvae.load(tmp_path, "cpu").parse(bank.test)
    assert arcvae.evaluate(bank.test, parses).uas > 75 and parses == parser.parse(bank.test)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_takes_it(bank, train, method):
    parser = train(unlabelled=bank.dev, method=method, settings={"encoder": "attention", "epoch_steps": 2})
    assert isinstance(parser.method.network.encoder, SelfAttention) and len(parser.parse([["a"] * 70])[0]) == 70


def test_heads_must_divide_the_width(train):
    with pytest.raises(ArcvaeError, match="attention_heads=7 must divide"):
        train(settings={"encoder": "attention", "attention_heads": 7})
