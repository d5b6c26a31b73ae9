import ast
import re
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
import torch

import arcvae
from arcvae.cli.notebooks import find_notebooks
from arcvae.course import arc_scores, check
from arcvae.course.exercises import EXERCISES

PAGE = (Path(__file__).parents[1] / "docs" / "solutions.md").read_text(encoding="utf-8")
SOLUTIONS = dict(re.findall(r"^## (\S+)\n.*?```python\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))
LESSONS = [nbformat.read(lesson, 4).cells for lesson in find_notebooks("learn")]
CELLS = {
    re.search(r'check\("(.*?)"', cell.source)[1]: (cell.source, cells[:place])
    for cells in LESSONS
    for place, cell in enumerate(cells)
    if "exercise" in cell.metadata.get("tags", [])
}


def feedback(number, solution=""):
    """Run the student's cell with the solution in its gap, after only the imports that come before it."""
    source, earlier = CELLS[number]
    code = "\n".join(re.sub(r"(?m)^%.*", "", cell.source) for cell in earlier if cell.cell_type == "code")
    imports = [ast.unparse(node) for node in ast.parse(code).body if isinstance(node, ast.Import)]
    stub, _, call = source.rpartition("\n")
    exec("\n".join([*imports, solution or stub]), names := {"check": check})
    return eval(call, names), names


def test_each_lesson_has_exercises_and_each_exercise_a_solution():
    assert list(CELLS) == list(SOLUTIONS) == list(EXERCISES)
    assert {f"{lesson}.{number}" for lesson in range(1, len(LESSONS) + 1) for number in (1, 2)} <= set(CELLS)


@pytest.mark.parametrize("number", EXERCISES)
def test_the_solution_passes_and_the_students_copy_is_blank_with_torch_at_hand(number):
    blank, names = feedback(number)
    assert feedback(number, SOLUTIONS[number])[0].passed and blank.verdict == "Your turn" and names["torch"] is torch


@pytest.mark.parametrize(
    ("number", "answer"),
    [
        ("1.1", torch.tensor([2, 0, 5, 5, 2])),
        ("1.2", lambda gold, guess: torch.eq(torch.tensor(gold), torch.tensor(guess)).float().mean() * 100),
        ("3.1", lambda mean, log_variance, noise: torch.addcmul(mean, torch.sqrt(torch.exp(log_variance)), noise)),
        ("3.2", lambda m, v: 0.5 * torch.sum(torch.square(m) + torch.expm1(v) - v, 0, keepdim=True)),
        ("5.1", lambda means: torch.count_nonzero(torch.var(means, dim=0, correction=0) > 0.01)),
        ("5.2", lambda r: torch.exp(r.requires_grad_() - torch.logsumexp(r, 1, keepdim=True))),
        ("6.2", lambda d: [(d := torch.tensor(d)).mean() - (m := 4.303 * d.std() / 3**0.5), d.mean() + m]),
    ],
)
def test_other_right_answers_pass(number, answer):
    assert check(number, answer).passed


@pytest.mark.parametrize("number", EXERCISES)
def test_wrong_answers_get_hints(number):
    exercise = EXERCISES[number]
    for hint, mistake in exercise.mistakes.items():
        assert repr(check(number, mistake)) == f"Not yet. {hint}"
    for nonsense in (7.5, "<b>", [[1], 2], lambda *_: 1 / 0):
        assert check(number, nonsense).message.endswith(exercise.hint)


@pytest.mark.parametrize("number", [number for number in EXERCISES if EXERCISES[number].cases != [()]])
def test_an_answer_that_fits_one_size_does_not_pass(number):
    exercise = EXERCISES[number]
    for case in exercise.cases:
        assert not check(number, lambda *_, case=case: exercise.right(*case)).passed
    assert len({len(case[0]) for case in exercise.cases}) > 1 or number == "6.2"  # its t is for three runs


def test_a_fixed_number_of_words_is_named():
    solution = SOLUTIONS["4.3"].replace("len(q)", "3")
    assert solution != SOLUTIONS["4.3"] and "differ in size" in feedback("4.3", solution)[0].message


def test_a_hint_is_about_the_mistake_and_not_about_what_was_right():
    for place, word in enumerate(["Owls", "hunt", "the", "small", "voles"]):
        heads = [2, 0, 5, 5, 2]
        heads[place] = 1
        assert re.findall("“(.*?)”", check("1.1", heads).message) == [word]
    assert "Divide" in check("1.2", lambda gold, guess: sum(map(int.__eq__, gold, guess))).message


def test_a_missing_import_is_not_blamed_on_the_mathematics():
    message = feedback("6.1", "def gumbel(u):\n    return -np.log(-np.log(u))")[0].message
    assert "'np'" in message and "import it" in message and EXERCISES["6.1"].hint not in message


def test_a_missing_return_is_named():
    assert "return" in check("1.2", lambda gold, predicted: None).message


def test_a_hidden_word_cannot_reach_the_scores():
    first, second = arcvae.load("english").parse(["They want coffee", "They need coffee"])
    assert torch.equal(arc_scores(first, hidden=[2]), arc_scores(second, hidden=[2]))
    assert not torch.allclose(arc_scores(first, hidden=[1]), arc_scores(second, hidden=[1]))
    with pytest.raises(arcvae.ArcvaeError, match="from 1 to 3"):
        arc_scores(first, hidden=[4])


def variables_after(lesson, *marks, profile="laptop"):
    """Run a lesson's imports, and then the cell that holds each of the marks."""
    sources = [cell.source for cell in LESSONS[lesson - 1] if cell.cell_type == "code"]
    names = {"profile": profile}
    with plt.rc_context():
        for mark in ("%matplotlib", *marks):
            [source] = [source for source in sources if mark in source]
            exec(source.replace("%matplotlib inline", ""), names)
    plt.close("all")
    return names


@pytest.mark.slow
def test_the_printed_weights_of_lesson_5_flatten_the_posterior_over_heads():
    curves = variables_after(5, "curves = {}", profile="smoke")["curves"]
    assert curves["β = 1"]["kl_y"].iloc[-1] < curves["small β"]["kl_y"].iloc[-1]


@pytest.mark.slow
def test_the_records_show_what_lesson_6_says_of_the_rivals():
    names = variables_after(6, "over_supervised =")
    assert 0 < names["over_supervised"]["ours"].iloc[-1] < 1
    assert names["over_self_training"]["high"].iloc[-1] < 0


@pytest.mark.slow
def test_the_records_show_what_lesson_7_says_of_priors_and_teacher():
    names = variables_after(7, "parsers_uas =", "cured =", "recorded =", "losses =")
    assert names["found"].loc["vae", "true_head"] < 50 < names["parsers_uas"]
    learnt = names["learnt"]
    assert learnt["by_prior"] - 1 < learnt["by_both"] < learnt["by_q"] < learnt["by_both"] + 5
    assert len(names["gains"]) == 8 and (names["gains"]["low"] > 0).all()
    assert list(names["losses"]["verdict"]) == ["inconclusive"] * 3
    assert abs(names["losses"]["ours"].iloc[-1]) < 0.2


@pytest.mark.slow
def test_with_no_trees_the_informed_prior_of_lesson_7_beats_the_uniform_one():
    uas = variables_after(7, "def nearness", "class NearNounOrVerb")["uas"]
    assert uas["uniform"] < uas["near, and a noun or verb"]


def test_the_learnt_prior_and_the_decoder_of_lesson_7_are_right_only_together():
    names = variables_after(7, "arc_prior(parse)")
    is_right = [vote.argmax(-1).tolist() == list(names["parse"].heads) for vote in names["votes"].values()]
    assert is_right == [False, False, True]
