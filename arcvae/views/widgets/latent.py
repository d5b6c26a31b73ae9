"""A map of the latent vectors."""

from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any

import traitlets

from arcvae.parsing import latents
from arcvae.runtime.errors import ArcvaeError
from arcvae.views.draw.arcs import draw_tree
from arcvae.views.draw.charts import legend, probability_bars
from arcvae.views.draw.markup import Drawing, above, beside, shortened
from arcvae.views.draw.scatter import draw_map, draw_senses, fitted
from arcvae.views.widgets import plain_controls as controls
from arcvae.views.widgets.projection import project, projections
from arcvae.views.widgets.view import Model, View, as_parser, one_of, some_sentences, within
from arcvae.views.widgets.word_space import WordSpace

MAX_WORDS, MAX_SENSES, GENERATED = 20_000, 150, 8
SIZE, SMALL_SIZE = (520, 420), (265, 200)
COLOURS = ("tag", "relation", "word", "KL")


def latent_space(model: Model | Mapping[str, Model] = "english", sentences: Any = None) -> "LatentSpace":
    """A map of z for the first 20,000 words of `sentences`. Give several models by name to compare them."""
    return LatentSpace(model if isinstance(model, Mapping) else {"": model}, sentences)


class LatentSpace(View):
    points = traitlets.Dict().tag(sync=True)  # what the browser needs to hover by itself

    def __init__(self, models: Mapping[str, Model], sentences: Any) -> None:
        super().__init__()
        given = some_sentences(sentences)
        kept = [s for s, total in zip(given, accumulate(map(len, given)), strict=True) if total <= MAX_WORDS]
        if not models:
            raise ArcvaeError("give at least one model")
        self._spaces = {str(name): WordSpace(as_parser(model), kept) for name, model in models.items()}
        self._left_out, self._projection, self._colour, self._search = len(given) - len(kept), "PCA", "tag", ""
        self._ends: list[int] = []
        self._next_end, self._along = "A", 0.5
        self.set(model=next(iter(self._spaces)))

    def _set_model(self, name: str) -> None:
        self._name = one_of("model", name, self._spaces)
        self._space = self._spaces[name]
        self._set_projection(self._projection)

    def _set_projection(self, name: str) -> None:
        self._projection, space = one_of("projection", name, projections()), self._space
        self._places = fitted(space.map(name), *SIZE)
        xy, sentences = self._places.tolist(), [parse.words for parse in space.parses]
        self.points = {"xy": xy, "places": space.places, "sentences": sentences, "notes": space.notes()}

    def _set_colour(self, by: str) -> None:
        self._colour = one_of("colour", by, COLOURS)

    def _set_search(self, word: str) -> None:
        self._search = word

    def _set_end(self, name: str) -> None:
        """Which end the next point is."""
        self._next_end = one_of("end", name, "AB")

    def _set_point(self, value: Any) -> None:
        """A word's number through all the sentences, from 0."""
        point = int(within("point", value, 0, len(self._places) - 1))
        self._ends = [*self._ends[:1], point] if self._next_end == "B" else [point, *self._ends[1:]]

    def _set_along(self, share: Any) -> None:
        self._along = within("along", share, 0, 1)

    def _set_clear(self, _: Any) -> None:
        self._ends, self._next_end = [], "A"

    def _map(self) -> tuple[Drawing, Drawing]:
        colouring, found = self._space.colouring(self._colour), self._space.occurrences(self._search)
        picture = draw_map(self._places, colouring, SIZE, found, self._ends, self._along)
        return picture, legend(colouring.tones, SIZE[0], True)

    def _senses(self) -> Drawing | None:
        space, found = self._space, self._space.occurrences(self._search)
        if not (shown := found[:MAX_SENSES]):
            return None
        tones, groups = space.colouring(self._colour)
        phrases, tips = ([space.phrase(point, reach) for point in shown] for reach in (1, 8))
        own = [[*tones.values()][group] for group in groups[shown]]
        drawing = draw_senses(project(space.vectors[shown]), shown, phrases, own, tips)
        return drawing.titled(f"“{shortened(self._search.strip(), 16)}”, {len(found)} times")

    def _kl(self, space: WordSpace, width: int) -> Drawing | None:
        most = max((own.kl.mean(0).max() for own in self._spaces.values() if own.kl is not None), default=0)
        return space.kl_chart(float(most), width)

    def _generated(self) -> Drawing | None:
        space = self._space
        if not self._ends or not latents.generates_dependents(space.parser.model):
            return None
        ends = zip("AB", self._ends, strict=False)
        columns = [
            (f"{name}: {shortened(space.phrase(point, 0)[1:-1], 12)}", space.vectors[point]) for name, point in ends
        ]
        if len(columns) == 2:
            between = (1 - self._along) * columns[0][1] + self._along * columns[1][1]
            columns.insert(1, (f"{self._along:.0%} of the way", between))
        found = [latents.generated_dependents(space.parser.model, z, GENERATED) for _, z in columns]
        most = max(rows[0][1] for rows in found)
        bars = [probability_bars(rows, most).titled(title) for (title, _), rows in zip(columns, found, strict=True)]
        return beside(*bars).titled("Dependents that the decoder would generate")

    def _sentences(self) -> list[Drawing]:
        """Each chosen word's tree, with the arcs to its dependents in colour."""
        drawings = []
        for index, word in (self._space.places[point] for point in self._ends):
            parse = self._space.parses[index]
            own = {dependent: "blue" for dependent, head in enumerate(parse.heads, 1) if head == word + 1}
            drawings.append(draw_tree(parse, own, marked=[word + 1]))
        return drawings

    def _side_by_side(self) -> list[Drawing]:
        """Every model, coloured as the chosen one is."""
        colouring, found = self._space.colouring(self._colour), self._space.occurrences(self._search)
        maps = []
        for name, space in self._spaces.items() if len(self._spaces) > 1 else ():
            picture = draw_map(fitted(space.map(self._projection), *SMALL_SIZE), colouring, SMALL_SIZE, found)
            maps.append(above(picture.titled(shortened(name, 28)), self._kl(space, SMALL_SIZE[0])))
        return maps

    def _figure(self, width: float) -> Drawing:
        side, small = [self._kl(self._space, 300), self._senses()], self._side_by_side()
        top = beside(above(*self._map(), gap=2), above(*side) if any(side) else None)
        return above(top, self._generated(), *self._sentences(), beside(*small) if small else None)

    def _remarks(self) -> Iterator[str]:
        space = self._space
        if not latents.generates_dependents(space.parser.model):
            yield "This model has no z for each word, so the map shows its encoder's states."
        elif space.kl is None:
            yield "This model's z is a word's embedding: it has no noise, and so no KL."
        if self._left_out:
            yield f"The map holds {MAX_WORDS:,} words, so the last {self._left_out:,} sentences are left out."
        if self._search.strip() and not space.occurrences(self._search):
            yield "That word is not in these sentences."
        yield "Click a word to open it. With the map in focus, arrow keys move, Enter chooses, and + and − zoom."

    def _page(self) -> Iterator[Any]:
        (picture, key), names = self._map(), list(self._spaces)
        along, has_line = self._along, len(self._ends) == 2
        yield [
            controls.row(
                len(names) > 1 and controls.choice("Model", "model", names, self._name),
                controls.choice("Map", "projection", list(projections()), self._projection),
                controls.choice("Colour", "colour", COLOURS, self._colour),
                controls.text_box("Find", "search", self._search),
            ),
            controls.row(
                controls.choice("A click sets", "end", ["A", "B"], self._next_end, ["B"] * (not self._ends)),
                controls.slider("From A to B", "along", along, (0, 1, 0.05), f"{along:.0%}", enabled=has_line),
                controls.button("Clear", "clear", enabled=bool(self._ends)),
            ),
        ]
        big = controls.panel(picture, class_="av-map", tabindex=0, role="application"), controls.panel(key)
        side = map(controls.panel, (self._kl(self._space, 300), self._senses()))
        yield controls.flow(controls.aside(big), controls.aside(side, map(controls.note, self._remarks())))
        yield controls.panel(self._generated())
        yield controls.aside(map(controls.panel, self._sentences()))
        yield controls.flow(*map(controls.panel, self._side_by_side()))
