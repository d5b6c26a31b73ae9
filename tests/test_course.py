import re
from pathlib import Path

import nbformat
import pytest

from arcvae.cli.notebooks import find_notebooks
from arcvae.course import check
from arcvae.course.exercises import EXERCISES

PAGE = (Path(__file__).parents[1] / "docs" / "solutions.md").read_text(encoding="utf-8")
SOLUTIONS = dict(re.findall(r"^## (\S+)\n.*?```python\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))
CELLS = {
    re.search(r'check\("(.*?)"', cell.source)[1]: cell.source
    for lesson in find_notebooks("learn")
    for cell in nbformat.read(lesson, 4).cells
    if "exercise" in cell.metadata.get("tags", [])
}


def feedback(number, solution=""):
    """Run the student's cell, with the solution in place of its gap."""
    stub, _, call = CELLS[number].rpartition("\n")
    exec(solution or stub, names := {"check": check})
    return eval(call, names)


def test_each_lesson_has_exercises_and_each_exercise_a_solution():
    assert list(CELLS) == list(SOLUTIONS) == list(EXERCISES) == [f"{n}.{i}" for n in range(1, 7) for i in (1, 2)]


@pytest.mark.parametrize("number", EXERCISES)
def test_the_solution_passes_and_the_students_copy_is_blank(number):
    assert feedback(number, SOLUTIONS[number]).passed and feedback(number).verdict == "Your turn"


@pytest.mark.parametrize("number", EXERCISES)
def test_wrong_answers_get_hints(number):
    exercise = EXERCISES[number]
    for hint, mistake in exercise.mistakes.items():
        assert repr(check(number, mistake)) == f"Not yet. {hint}"
    for nonsense in (7.5, "<b>", [[1], 2], lambda *_: 1 / 0):
        assert check(number, nonsense).message.endswith(exercise.hint)
