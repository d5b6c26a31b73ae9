"""What a point of a learning curve says about collapse, in words. It judges each posterior by what it still does."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

LEAST_KL, LEAST_GAIN = 0.01, 0.02  # nats per word
UNIFORM, FLAT = 0.1, 0.25  # shares of the most that the KL of heads can be


def gain(point: Mapping[str, Any]) -> float | None:
    """How much better the decoder guesses a word than its frequency does."""
    return point["reconstruction"] - point["unigram"] if {"reconstruction", "unigram"} <= point.keys() else None


def account(point: Mapping[str, Any], has_z: bool) -> Iterator[tuple[str, str]]:
    """A verdict and its grounds, for z and for the heads."""
    if (gained := gain(point)) is None or "active_units" not in point:
        return
    if has_z:
        grounds = (
            f"KL {point['kl_z']:.2f}, {point['active_units']} dimensions active, decoder’s gain {gained:+.2f}.".replace(
                "-", "−"
            )
        )
        if point["kl_z"] < LEAST_KL or not point["active_units"]:
            yield "z has collapsed.", f"It is the same for every word: {grounds}"
        elif gained < LEAST_GAIN:
            yield "z is not used.", f"It varies, but the decoder does no better than word frequencies: {grounds}"
        else:
            yield "z is in use.", grounds
    most = point["kl_y"] + point["head_entropy"]
    doubt = f"A word wavers among {math.exp(point['head_entropy']):.1f} of {math.exp(most):.1f} heads"
    if point["kl_y"] < FLAT * most:
        verdict = "q over heads is nearly uniform." if point["kl_y"] < UNIFORM * most else "q over heads is flat."
        yield verdict, f"{doubt}, though their order still gets {point['dev_uas']:.0f}% right."
    else:
        yield "q over heads is decided.", f"{doubt}."
