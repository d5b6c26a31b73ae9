"""A sentence's way through the VAE, from top to bottom."""

import numpy as np

from arcvae.data.sentence import Sentence
from arcvae.views.draw.arcs import ROOT
from arcvae.views.draw.markup import Drawing, box, join, label, line, tag, text_width

SHOWN_UNITS, UNIT = 12, 5
WORDS, ENCODER, LATENT, OUTPUT = 24, 50, 104, 262  # the height of each layer
LEFT = 170


def draw_autoencoder(parse: Sentence, z: np.ndarray, chances: np.ndarray) -> Drawing:
    """`z` is [words, size]. `chances` is [words, words + 1]: how likely each head is to generate each word."""
    names = [ROOT, *parse.words]
    step = max(60, *(text_width(name, 15) + 12 for name in names))
    xs, width = [LEFT + step * (index + 0.5) for index in range(len(names))], step * len(names)
    units = z[:, np.argsort(-z.var(0))[:SHOWN_UNITS]]
    foot = LATENT + UNIT * units.shape[1]
    captions = {
        WORDS: "the words, x",
        ENCODER + 19: "the encoder",
        (LATENT + foot) / 2 + 4: "a vector z for each",
        (foot + OUTPUT) / 2 - 4: "a head y for each",
        OUTPUT + 4: "the words again",
        OUTPUT + 21: "p(word | z of its head)",
    }
    parts = [label(caption, 8, y, 12, "start", tone="muted") for y, caption in captions.items()]
    parts += [
        box(LEFT + 6, ENCODER, width - 12, 28, rx=8, fill_opacity=0.5, tone="faint"),
        label("BiLSTM", LEFT + width / 2, ENCODER + 19, 12),
    ]
    for index, (name, x) in enumerate(zip(names, xs, strict=True)):
        parts.append(label(name, x, WORDS, 15 if index else 11, tone="ink" if index else "muted"))
        parts.append(line(f"M{x:.1f} {WORDS + 8}V{ENCODER}m0 28V{LATENT}", tone="muted"))
        parts.append(box(x - 9, LATENT, 18, foot - LATENT, "none", stroke="currentColor", tone="muted"))
    for word, (head, vector) in enumerate(zip(parse.heads, units / abs(units).max(), strict=True), 1):
        x, start, end = xs[word], xs[head or 0], OUTPUT - 21
        for row, value in enumerate(vector.tolist()):
            tone = "blue" if value > 0 else "orange"
            parts.append(box(x - 9, LATENT + UNIT * row, 18, UNIT, fill_opacity=abs(value), tone=tone))
        curve = f"M{start:.1f} {foot}C{start:.1f} {foot + 45} {x:.1f} {end - 35} {x:.1f} {end}"
        parts.append(line(curve, 1.6, tone="blue"))
        parts.append(tag("path", d=f"M{x:.1f} {end + 6}l-3.5 -7h7z", fill="currentColor", tone="blue"))
        parts.append(label(names[word], x, OUTPUT + 4, 15))
        parts.append(label(f"{100 * chances[word - 1, head]:.2g}%", x, OUTPUT + 21, tone="muted"))
    return Drawing(LEFT + width + 8, OUTPUT + 32, join(parts), "Each word is encoded, and generated again by its head.")
