import re
from pathlib import Path

import nbformat
import pytest
from corpus import FRENCH, trees

import arcvae
from arcvae import ArcvaeError, views
from arcvae.data.conllu import format_conllu
from arcvae.pipeline.annotation.own_data import File, Project, check_files, write_beside

TREES = "".join(format_conllu(trees(FRENCH * 5)))
RAW = ["Owls hunt voles at night.", "The baker sold a loaf.", "We sailed home.", "Rain fell on the old roof."]
NOTEBOOK = Path(arcvae.__file__).parents[1] / "notebooks/explore/your_own_data.ipynb"


@pytest.fixture(scope="module")
def english():
    return arcvae.load("english")


@pytest.fixture
def project(file, tmp_path):
    return Project("", file("\n".join(RAW), "raw.txt"), "text", tmp_path / "out")


def run_notebook(**parameters):
    """All its cells, as "Run All Cells" does. Returns its variables."""
    first, *others = (cell.source for cell in nbformat.read(NOTEBOOK, 4).cells if cell.cell_type == "code")
    exec(first, names := {})
    names |= {"profile": "smoke"} | parameters
    for source in others:
        exec(source, names)
    return names


def mark_as_checked(path, count):
    text = re.sub(
        r"parser_tree = (?!checked)\w+", "parser_tree = checked", path.read_text(encoding="utf-8"), count=count
    )
    path.write_text(text, encoding="utf-8")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TREES.replace("\t", " "), r"line 3: no tabs.* \(49 more like it\)$"),
        (TREES.replace("\t0\troot", "\t99\troot"), r"line 3: HEAD 99 is out of range.* \(49 more like it\)$"),
        ("".join(format_conllu(tree.unlabelled() for tree in trees(FRENCH))), "swapped"),
    ],
)
def test_one_cause_gets_one_message(file, content, cause):
    with pytest.raises(ArcvaeError, match=cause) as caught:
        check_files({"trees": File(file(content))})
    assert "\n" not in str(caught.value)


def test_a_missing_file_is_named_before_any_is_read(file):
    with pytest.raises(ArcvaeError, match=r"nowhere\.vec: no such file"):
        check_files({"trees": File(file("broken")), "new text": File("")}, ["nowhere.vec"])


def test_a_message_names_the_notebooks_own_setting(file):
    with pytest.raises(ArcvaeError, match="with new_format"):
        check_files({"new text": File(file("<html>\n<p>Owls hunt.</p>\n</html>\n", "new.txt"), "auto", "new_format")})


def test_writing_again_never_replaces_corrections_and_says_where_it_wrote(tmp_path):
    first, sentences = tmp_path / "next.conllu", trees(FRENCH)
    assert write_beside(sentences[:2], first) == write_beside(sentences[:2], first) == first
    first.write_text(corrected := first.read_text(encoding="utf-8").replace("dep", "obj"), encoding="utf-8")
    second, third = write_beside(sentences[:2], first), write_beside(sentences[:5], first)
    assert first.read_text(encoding="utf-8") == corrected
    assert [len(arcvae.read(path)) for path in (second, third)] == [2, 5]


@pytest.mark.slow
def test_what_another_editor_corrects_is_learnt_from_once_and_drafts_never_are(english, project, file):
    project.pick(english, 3)
    assert len(project.picks()) == 3 and not project.gold()
    mark_as_checked(project.corrected, 2)
    finished = project.gold()
    assert finished == project.picks()[:2]

    # The user copies all of them to a file of their own, and mends a split there.
    copy = file(project.corrected.read_text(encoding="utf-8").replace(f"\t{finished[0].words[0]}\t", "\tMended\t", 1))
    gold = Project(copy, project.raw, "text", project.out).gold()
    assert [tree.words[0] for tree in gold] == ["Mended", finished[1].words[0]]


@pytest.mark.slow
def test_new_picks_replace_only_the_drafts_that_nobody_has_touched(english, project):
    project.pick(english, 3)
    mark_as_checked(project.corrected, 1)
    first, second, third = project.corrected.read_text(encoding="utf-8").split("\n\n")[:3]
    kept = f"{first}\n\n# to ask about\n{second}\n\n"
    project.corrected.write_text(f"{kept}{third}\n\n", encoding="utf-8")
    project.pick(english, 1)
    assert project.corrected.read_text(encoding="utf-8").startswith(kept) and len(project.picks()) == 3
    project.pick(english, 9)
    assert sorted(tree.words[0] for tree in project.picks()) == sorted(text.split()[0] for text in RAW)


@pytest.mark.slow
def test_picking_again_keeps_a_half_corrected_sentence(english, project):
    project.pick(english, 3)
    view = views.annotate(english, project.picks(), project.corrected)
    view.set(sentence=2, choose=1, lemma="mine")
    project.pick(english, 1)
    again = views.annotate(english, project.picks(), project.corrected)
    assert again.parse == view.parse and again.parse.lemmas[0] == "mine" and not project.gold()


@pytest.mark.slow
def test_a_round_is_found_again_until_its_trees_or_choices_change(english, project):
    (project.out / "round-1").mkdir(parents=True)
    first = project.round_folder("", "fast")
    assert (first.name, project.round_folder("", "tiny").name) == ("round-2", "round-3")
    project.pick(english, 2)
    assert project.round_folder("", "fast") == first
    mark_as_checked(project.corrected, 1)
    assert project.round_folder("", "fast").name == "round-4"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::arcvae.ArcvaeWarning")
def test_the_notebook_goes_from_no_trees_to_a_parser_that_splits_as_the_corrections_do(file, tmp_path):
    raw = file("\n".join([*RAW, "Le chien du roi dort.", "Le fils du roi chante."]), "raw.txt")
    options = {"raw": raw, "out": tmp_path / "out", "annotate": 6}
    project = run_notebook(**options)["project"]
    assert not project.gold() and sum("du" in tree.words for tree in project.picks()) == 2

    arcvae.write([*trees([FRENCH[0], FRENCH[2], FRENCH[6]]), *project.picks()], project.corrected)
    assert len(run_notebook(**options)["gold"]) == 3
    assert len(project.picks()) == 9 and not any("du" in tree.words for tree in project.picks())


@pytest.mark.slow
def test_the_examples_sentences_stay_out_of_the_users_parser(english, project, bank, monkeypatch):
    monkeypatch.setattr("arcvae.examples.treebank", lambda: type(bank)(**vars(bank) | {"train": bank.train[:110]}))
    monkeypatch.setattr(arcvae, "train", lambda *arguments, **options: english)
    example = run_notebook(out=project.out)["project"]
    mark_as_checked(example.corrected, 1)
    assert len(example.gold()) == 101 and not project.gold()
