"""A sentence's way through the VAE, from top to bottom: each word draws a head, whose z gives the word back."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from arcvae.views.draw.arcs import Posterior
from arcvae.views.draw.markup import (
    MARGIN,
    OUTLINE,
    PAGE,
    Drawing,
    box,
    haloed,
    isolated,
    label,
    line,
    moved,
    precise_percent,
    shape,
    tag,
)
from arcvae.views.draw.strip import LEAST_PITCH, Strip, leaning, upright

GUTTER = 176  # for the captions, which go between the layers when the words need their place
UNITS = 8  # the dimensions of z that are shown
VECTOR = 32  # their height
PATHS = 3  # of a word
FAINTEST = 0.03  # less likely paths are left out
RARE = "(rare)"
STAGES = (
    ("Words", "", "ink"),
    ("Encoder", "each word picks a head, by q", "blue"),
    ("Vectors", "each possible head has a z", "purple"),
    ("Decoder", "a head’s z guesses the word", "green"),
    ("Words again", "chance of the right guess", "ink"),
)


class Cost(NamedTuple):
    name: str
    values: np.ndarray  # [position], with the root at 0
    tone: str


def draw_autoencoder(
    q: Posterior,
    z: np.ndarray,
    chances: np.ndarray,
    costs: Sequence[Cost] = (),
    rare: Collection[int] = (),
    focus: int = 0,
    width: float = PAGE,
) -> Drawing:
    """`z` has the root's first. `chances` is [words, words + 1]: how likely each head is to generate each word.

    The path of the word `focus` stands out. The decoder knows the `rare` words only as "a rare word".
    """
    if width - GUTTER - 2 * MARGIN >= LEAST_PITCH * len(z):
        gutter = GUTTER
        strip = upright(q.words, width - gutter, ["<0.01%"] * len(q.words)) or leaning(q.words, width - gutter, 44)
    else:
        gutter = 0
        strip = leaning(q.words, width)
    flow = 30 if strip.angle else 66  # the height of the paths into the vectors, and out of them
    top = strip.depth() + 2
    foot = top + flow + VECTOR + (4 if strip.angle else 20)
    back = foot + flow
    ledger = back + strip.depth(True) + 4

    paths = []
    for word in sorted(range(1, len(z)), key=lambda word: word == focus):  # the focus lies on top
        x = strip.xs[word]
        style: Any = {"opacity": 1 if focus in (0, word) else 0.3, "class_": "av-arc", "data_keys": f"d{word}"}
        for head in q.candidates[word - 1, :PATHS]:
            weight = q.chances[word - 1, head]
            if weight >= FAINTEST:
                thickness = 0.6 + float(weight) * (3.4 if word == focus else 1.6)
                paths.append(line(_curve(x, top, strip.xs[head], top + flow), thickness, tone="blue", **style))
                paths.append(line(_curve(strip.xs[head], foot, x, back - 6), thickness, tone="green", **style))
        paths.append(shape(f"M{x:.1f} {back:.1f}l-4 -7h8z", tone="green", **style))

    outputs = replace(strip, names=[RARE if word in rare else name for word, name in enumerate(strip.names)])
    given_back = (q.chances * chances).sum(1)
    upper = [strip.word(0, top, rising=True)] if strip.angle else []
    lower = []
    for word, heads in q.word_tips().items():
        chance = precise_percent(given_back[word - 1])
        tip = f"{isolated(outputs.names[word])}\n{chance}\tchance of this guess"
        tip += "".join(f"\n{cost.values[word]:.2f}\t{cost.name}" for cost in costs)
        upper.append(strip.word(word, top, tip=heads, action="word", marked=word == focus, rising=True))
        lower.append(
            outputs.word(word, back, chance if gutter else "", "green", tip=tip, action="word", marked=word == focus)
        )
    vectors = _vectors(strip, z, top + flow + 2, q.heads[focus - 1] if focus else None)
    parts = [tag("g", paths), tag("g", upper), tag("g", vectors), tag("g", lower, class_="av-outputs")]

    captions = []
    middles = (top - 6, top + flow / 2, (top + flow + foot) / 2, foot + flow / 2, back + 18)
    for (name, meaning, tone), y in zip(STAGES, middles, strict=True):
        if gutter:
            captions.append(label(name, MARGIN, y - 2, size=13, font_weight=700, tone=tone))
            captions.append(label(meaning, MARGIN, y + 13, tone="muted"))
        elif name in ("Encoder", "Decoder"):
            captions.append(haloed(f"{name}: {meaning}", MARGIN, y + 4, font_weight=700))
    for cost in costs:
        ledger += 25
        parts.append(_bars(strip, cost, ledger, 21 if gutter else 8))
        captions.append(label(f"{cost.name}: {cost.values.sum():.1f} nats", MARGIN, ledger - (4 if gutter else 11)))
    body = [moved(parts, gutter, 0), captions]
    return Drawing(gutter + strip.width, ledger + 4, body, "Each word is given back by its head's z.")


def _curve(x: float, y: float, to_x: float, to_y: float) -> str:
    middle = (y + to_y) / 2
    return f"M{x:.1f} {y:.1f}C{x:.1f} {middle:.1f} {to_x:.1f} {middle:.1f} {to_x:.1f} {to_y:.1f}"


def _vectors(strip: Strip, z: np.ndarray, y: float, lit: int | None) -> list[Markup]:
    """Each z as a stack of its liveliest dimensions, darker for a higher value."""
    units = z[:, np.argsort(-z.var(0))[:UNITS]]
    shades = (units - units.min()) / max(np.ptp(units), 1e-9)
    high = VECTOR / units.shape[1]
    wide = min(min(strip.rooms) - 4, 22)
    vectors = []
    for head, name in enumerate(strip.names):
        tone, thickness = ("ink", 2) if head == lit else ("muted", 0.6)
        parts = [box(-wide / 2, high * n, wide, high, fill_opacity=f"{own:.2f}") for n, own in enumerate(shades[head])]
        parts.append(box(-wide / 2, 0, wide, VECTOR, rx=2, tone=tone, stroke_width=thickness, **OUTLINE))
        if not strip.angle:
            parts.append(label(name, 0, VECTOR + 13, "middle", tone=tone))
        tip = f"z of {isolated(name)}"
        live: Any = {"data_do": "head", "data_value": head, "data_tip": tip, "role": "button", "aria_label": tip}
        live["tabindex"] = 0 if head == lit else -1  # Tab stops at one vector, and the arrows go on from there
        vectors.append(moved(parts, strip.xs[head], y, tone="purple", class_="av-z", **live))
    return vectors


def _bars(strip: Strip, cost: Cost, floor: float, tall: float) -> Markup:
    wide = min(min(strip.rooms) - 3, 34)
    has_numbers = wide >= 18
    parts = [line(f"M{MARGIN} {floor:.1f}H{strip.width - MARGIN:.1f}", 0.5)]
    for x, value in zip(strip.xs, cost.values.tolist(), strict=True):
        high = tall * value / max(cost.values.max(), 1)
        parts.append(box(x - wide / 2, floor - high, wide, high, fill_opacity=0.28 if has_numbers else 0.7))
        if has_numbers and value:
            parts.append(label(f"{value:.{1 if value < 9.95 else 0}f}", x, floor - 4, "middle", tone="ink"))
    return tag("g", parts, tone=cost.tone)
