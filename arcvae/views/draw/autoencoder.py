"""A sentence's way through the VAE, from top to bottom: each word draws a head, whose z gives the word back."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from arcvae.data.sentence import Sentence
from arcvae.views.draw.arcs import word_tips
from arcvae.views.draw.markup import (
    PAGE,
    Drawing,
    box,
    clipped,
    haloed,
    isolated,
    join,
    label,
    line,
    precise_percent,
    tag,
)
from arcvae.views.draw.strip import LEAST_PITCH, MARGIN, Strip, lay_out

GUTTER = 176  # for the captions, which go between the layers when the words need it
UNITS, UNIT = 8, 4  # the dimensions of z that are shown, and the height of each
FAINTEST, PATHS = 0.03, 3  # of a word
RARE = "(rare)"
STAGES = (
    ("Words", ""),
    ("Encoder", "each word picks a head, by q"),
    ("Vectors", "each possible head has a z"),
    ("Decoder", "a head’s z guesses the word"),
    ("Words again", "chance of the right guess"),
)


class Cost(NamedTuple):
    name: str
    values: np.ndarray  # [position], with the root at 0
    tone: str


def draw_autoencoder(
    parse: Sentence,
    z: np.ndarray,
    chances: np.ndarray,
    *,
    q: np.ndarray | None = None,
    costs: Sequence[Cost] = (),
    rare: Collection[int] = (),
    focus: int = 0,
    width: float = PAGE,
) -> Drawing:
    """`z` is [words, size], or has the root's first. `chances` and `q` are [words, words + 1]: how likely each head
    is to generate each word, and to be chosen by it. The path of the word `focus` stands out.
    The decoder knows the `rare` words only as "a rare word".
    """
    count = len(parse)
    q = np.eye(count + 1)[[head or 0 for head in parse.heads]] if q is None else q
    gutter = GUTTER * (width - GUTTER - 2 * MARGIN >= LEAST_PITCH * (count + 1))
    strip = lay_out(
        parse.words,
        width - gutter,
        under=[RARE if n in rare else "0.01%" for n in range(1, count + 1)],
        least=min(110, (width - gutter - 90) / count),
    )
    is_roomy, spacing = strip.rooms[1] >= 22, 0 if gutter else 15
    flow, row = 40 if not gutter else 46 if strip.angle else 66, 24 if gutter else 10
    top = strip.depth() + 2
    foot = top + flow + UNITS * UNIT + 4 + 16 * (not strip.angle)
    back = foot + flow
    ledger = back + strip.depth() + 16 * (not strip.angle) + 6
    height = ledger + (row + spacing) * len(costs) + 4

    def path(word: int, head: int) -> Markup:
        x, to, weight = strip.xs[word], strip.xs[head], float(q[word - 1, head])
        thickness = 0.6 + weight * (3.4 if word == focus else 1.6)
        style = {"opacity": 1 if word == focus or not focus else 0.3, "class_": "av-arc", "data_keys": f"d{word}"}
        arrow = tag("path", d=f"M{x:.1f} {back:.1f}l-4 -7h8z", fill="currentColor")
        down = tag("g", line(_curve(x, top, to, top + flow), thickness), tone="blue", **style)
        return join([down, tag("g", line(_curve(to, foot, x, back - 6), thickness), arrow, tone="green", **style)])

    is_drawn = (q >= FAINTEST) & ((-q).argsort(1).argsort(1) < PATHS)
    arcs = sorted(np.argwhere(is_drawn).tolist(), key=lambda arc: arc[0] + 1 == focus)
    parts = [tag("g", [path(word + 1, head) for word, head in arcs])]
    parts += _vectors(strip, z, top + flow, int(q[focus - 1].argmax()) if focus else None)
    tips, given_back = word_tips(parse.words, q, {}), (q * chances).sum(1)
    outputs = replace(strip, names=[RARE if position in rare else name for position, name in enumerate(strip.names)])
    parts += [strip.word(0, top, True)] * bool(strip.angle)
    for word in range(1, count + 1):
        x, room = strip.xs[word], strip.rooms[word]
        shade: Any = {"fill_opacity": 0.3 * (word == focus), "tone": "sky"}
        click = {"data_do": "word", "data_value": word, "data_light": f"d{word}"}
        keys = {"tabindex": 0 if word == 1 else -1, "role": "button", "aria_label": tips[word], "class_": "av-word"}
        upper = strip.frame(word, top, strip.length if strip.angle else 22, True, **shade), strip.word(word, top, True)
        parts.append(tag("g", upper, data_tip=tips[word], **click | keys))
        chance = precise_percent(given_back[word - 1])
        lower = [strip.frame(word, back, strip.length if strip.angle else 38, **shade), outputs.word(word, back)]
        lower += [] if strip.angle else [label(chance, x, back + 32, tone="green")]
        lower.append(
            box(x - room / 2, ledger, room, height - ledger, **shade | {"fill_opacity": 0.15 * (word == focus)})
        )
        lines = "".join(f"\n{cost.values[word]:.2f}\t{cost.name}" for cost in costs)
        guess = "“a rare word”" if word in rare else "this word"
        tip = f"{isolated(strip.names[word])}\n{chance}\tchance of {guess}{lines}"
        parts.append(tag("g", lower, data_tip=tip, class_="av-output", **click))
    floors = {cost.name: ledger + (row + spacing) * number for number, cost in enumerate(costs, 1)}
    parts += [_bars(strip, cost, floors[cost.name], row - 3, is_roomy) for cost in costs]

    body = tag("g", parts, transform=f"translate({gutter} 0)")
    middles = (top - 12, top + flow / 2, (top + flow + foot) / 2, foot + flow / 2, back + 18)
    captions = _captions(middles, floors) if gutter else _tight_captions(middles, floors, row)
    return Drawing(gutter + strip.width, height, join([body, captions]), "Each word is given back by its head's z.")


def _curve(x: float, y: float, to_x: float, to_y: float) -> str:
    middle = (y + to_y) / 2
    return f"M{x:.1f} {y:.1f}C{x:.1f} {middle:.1f} {to_x:.1f} {middle:.1f} {to_x:.1f} {to_y:.1f}"


def _vectors(strip: Strip, z: np.ndarray, top: float, lit: int | None) -> list[Markup]:
    """Each z as a stack of its liveliest dimensions, darker for a higher value."""
    units = z[:, np.argsort(-z.var(0))[:UNITS]]
    shades = np.pad((units - units.min()) / max(np.ptp(units), 1e-9), ((len(strip.names) - len(z), 0), (0, 0)))
    parts, unit = [], UNITS * UNIT / units.shape[1]
    for head, (x, room, vector) in enumerate(zip(strip.xs, strip.rooms, shades.round(2).tolist(), strict=True)):
        wide, is_lit = min(room - 4, 22), head == lit
        cells = [box(x - wide / 2, top + 2 + unit * n, wide, unit, fill_opacity=own) for n, own in enumerate(vector)]
        edge: dict[str, Any] = {"stroke": "currentColor", "stroke_width": 2 if is_lit else 0.6, "fill_opacity": 0}
        cells.append(box(x - wide / 2, top + 2, wide, UNITS * UNIT, rx=2, tone="ink" if is_lit else "muted", **edge))
        if not strip.angle:
            cells.append(label(strip.names[head], x, top + UNITS * UNIT + 15, tone="ink" if is_lit else "muted"))
        tip = f"z of {isolated(strip.names[head])}"
        parts.append(tag("g", cells, tone="purple", class_="av-z", data_do="head", data_value=head, data_tip=tip))
    return parts


def _bars(strip: Strip, cost: Cost, floor: float, tall: float, numbered: bool) -> Markup:
    most, parts = max(float(cost.values.max()), 1), [line(f"M{MARGIN} {floor:.1f}H{strip.width - MARGIN:.1f}", 0.5)]
    for x, room, value in zip(strip.xs, strip.rooms, cost.values.tolist(), strict=True):
        if value > 0:
            wide, high = min(room - 3, 34), tall * value / most
            parts.append(box(x - wide / 2, floor - high, wide, high, fill_opacity=0.28 if numbered else 0.7))
            parts += [label(f"{value:.{int(value < 9.95)}f}", x, floor - 4, tone="ink")] * numbered
    return tag("g", parts, tone=cost.tone, pointer_events="none")


def _captions(middles: Sequence[float], floors: Mapping[str, float]) -> list[Markup]:
    parts = []
    for (name, meaning), y, tone in zip(STAGES, middles, ("ink", "blue", "purple", "green", "ink"), strict=True):
        parts.append(label(name, MARGIN, y - 2 if meaning else y + 5, 13, "start", font_weight=700, tone=tone))
        parts.append(label(meaning, MARGIN, y + 13, anchor="start", tone="muted"))
    return parts + [label(clipped(name, GUTTER), MARGIN, y - 4, anchor="start") for name, y in floors.items()]


def _tight_captions(middles: Sequence[float], floors: Mapping[str, float], row: float) -> list[Markup]:
    flows = [haloed(": ".join(STAGES[n]), MARGIN, middles[n] + 4, anchor="start", font_weight=700) for n in (1, 3)]
    return flows + [label(name, MARGIN, y - row, anchor="start") for name, y in floors.items()]
