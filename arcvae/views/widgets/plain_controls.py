"""HTML controls. Each sends its value to the view's `_set_NAME`."""

from collections.abc import Collection, Mapping
from typing import Any

from markupsafe import Markup

from arcvae.views.draw.markup import Drawing, tag


def row(*children: Any) -> Markup:
    return tag("div", children, class_="av-controls")


def button(text: Any, name: str, value: Any = "", *, enabled: bool = True, **attributes: Any) -> Markup:
    return tag("button", text, type="button", data_do=name, data_value=str(value), disabled=not enabled, **attributes)


def choice(title: str, name: str, options: Collection[str], chosen: Any, disabled: Collection[str] = ()) -> Markup:
    """Buttons side by side, of which one is down. A mapping gives each option's text."""
    buttons = [
        button(text, name, value, enabled=value not in disabled, aria_pressed=str(value == chosen).lower())
        for value, text in _texts(options)
    ]
    parts = tag("span", title), tag("span", buttons, class_="av-choice")
    return tag("span", parts, class_="av-control", role="group", aria_label=title)


def menu(title: str, name: str, options: Collection[Any], chosen: Any, *, enabled: bool = True) -> Markup:
    items = [tag("option", text, value=str(value), selected=value == chosen) for value, text in _texts(options)]
    return _labelled(title, tag("select", items, data_set=name, disabled=not enabled))


def _texts(options: Collection[Any]) -> list[tuple[Any, str]]:
    return [(value, options[value] if isinstance(options, Mapping) else value) for value in options]


def slider(
    title: str, name: str, value: float, limits: tuple[float, float, float], shown: str = "", *, enabled: bool = True
) -> Markup:
    shown, scale = shown or f"{value:.2f}", dict(zip(("min", "max", "step"), limits, strict=True))
    bar = _input(name, type="range", **scale, value=value, aria_valuetext=shown, disabled=not enabled)
    return _labelled(title, bar, tag("output", shown))


def text_box(title: str, name: str, value: str, *, wide: bool = False) -> Markup:
    field = _input(name, type="text", value=value, dir="auto", spellcheck="false", autocomplete="off")
    return _labelled(title, field, wide=wide)


def note(*text: Any) -> Markup:
    return tag("p", text, class_="av-note")


def panel(drawing: Drawing | None, **attributes: Any) -> Markup:
    """It scrolls if the drawing is wider than the page."""
    return tag("div", drawing.inline(**attributes) if drawing else None, class_="av-panel")


def flow(*children: Any) -> Markup:
    """Side by side where there is room."""
    return tag("div", children, class_="av-flow")


def _input(name: str, **attributes: Any) -> Markup:
    return Markup(tag("input", data_set=name, **attributes).removesuffix("</input>"))


def _labelled(title: str, *children: Markup, wide: bool = False) -> Markup:
    return tag("label", tag("span", title), children, class_="av-control av-wide" if wide else "av-control")


def aside(*children: Any) -> Markup:
    """A column in a `flow`, which takes the room that is left."""
    return tag("div", children, class_="av-aside")
