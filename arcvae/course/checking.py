"""Marks a student's answer, and says what may be wrong with it."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from arcvae.course.exercises import EXERCISES, Exercise
from arcvae.runtime.errors import unknown
from arcvae.views.draw.markup import tag

_COLOURS = {"Right": "#009e73", "Not yet": "#d55e00", "Your turn": "#888"}


@dataclass(frozen=True, repr=False)
class Feedback:
    verdict: str
    message: str

    @property
    def passed(self) -> bool:
        return self.verdict == "Right"

    def __repr__(self) -> str:
        return f"{self.verdict}. {self.message}"

    def _repr_html_(self) -> str:
        style = f"border-left: 4px solid {_COLOURS[self.verdict]}; padding: 4px 10px"
        text = tag("b", f"{self.verdict}. "), self.message
        return str(tag("div", text, style=style, class_="tex2jax_ignore mathjax_ignore"))


def check(number: str, answer: Any) -> Feedback:
    """`answer` is a value or a function, as the exercise asks. It never raises for a wrong one."""
    if number not in EXERCISES:
        raise unknown("exercise", number, EXERCISES)
    exercise = EXERCISES[number]
    try:
        found = _results(answer if callable(answer) else lambda *_: answer, exercise.cases)
    except NameError as error:  # the mathematics may be right, so the hint would mislead
        return Feedback("Not yet", f"Python says: {error}. Check its spelling, or import it in this cell.")
    except Exception as error:
        return Feedback("Not yet", f"Your code raised {type(error).__name__}: {error}. {exercise.hint}")
    if all(result is None for result in found):
        return Feedback("Not yet", "Your function gives None. Does it have a return?")
    if all(result is ... for result in found):
        return Feedback("Your turn", "Replace the ... with your answer, and run the cell again.")
    if _agree(found, _results(exercise.right, exercise.cases)):
        return Feedback("Right", exercise.moral)
    return Feedback("Not yet", _diagnosis(found, exercise))


def _diagnosis(found: list[Any], exercise: Exercise) -> str:
    """A hint about the mistake itself, where that can be told."""
    for hint, mistake in exercise.mistakes.items():
        if _agree(found, _results(mistake, exercise.cases)):
            return hint
    expected = _results(exercise.right, exercise.cases)
    if exercise.parts and isinstance(found[0], list | tuple) and len(found[0]) == len(exercise.parts):
        items = zip(exercise.parts, found[0], expected[0], strict=True)
        return next((hint for hint, own, right in items if not _agree([own], [right])), exercise.hint)
    if any(_agree([own], [right]) for own, right in zip(found, expected, strict=True)):
        return f"That is right for some inputs but not for all, and they differ in size. {exercise.hint}"
    return exercise.hint


def _results(function: Callable, cases: Sequence[tuple]) -> list[Any]:
    return [function(*copy.deepcopy(case)) for case in cases]


def _agree(first: list[Any], second: list[Any]) -> bool:
    def array(value: Any) -> np.ndarray:
        if isinstance(value, list | tuple):
            return np.array([array(part) for part in value])
        numbers = np.array(value.tolist() if isinstance(value, torch.Tensor) else value, dtype=float)
        return numbers.reshape(()) if numbers.size == 1 else numbers

    try:
        pairs = [(array(a), array(b)) for a, b in zip(first, second, strict=True)]
    except (TypeError, ValueError, OverflowError):
        return False
    return all(a.shape == b.shape and np.allclose(a, b, rtol=2e-3, atol=1e-5) for a, b in pairs)
