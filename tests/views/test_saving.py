"""Trees and figures as files."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

from arcvae import ArcvaeError, Sentence, views
from arcvae.experiments.layout import with_gains
from arcvae.views.draw.markup import isolated, shortened, text_width

POINTS_IN_8_CM = 8 / 2.54 * 72
STARTS = {"svg": b"<", "pdf": b"%PDF", "png": b"\x89PNG"}


def chain(count):
    return Sentence([f"word{n}" for n in range(count)], heads=list(range(count)), labels=["nmod:poss"] * count)


@pytest.mark.parametrize("count", [1, 3, 25, 60])
def test_a_saved_tree_is_whole_and_legible_at_8_cm(tmp_path, count):
    views.tree(chain(count)).save(tmp_path / "tree.svg")
    svg = ElementTree.parse(tmp_path / "tree.svg").getroot()
    texts = list(svg.iter("{http://www.w3.org/2000/svg}text"))
    assert set(chain(count).words) <= {text.text for text in texts}
    assert min(float(text.get("font-size")) for text in texts) * POINTS_IN_8_CM / float(svg.get("width")) >= 7


@pytest.mark.parametrize("text", ["compound 14%", "✗ compound:prt 14%", "nsubj:outer:pass •", "vocative ≠ iobj"])
def test_a_label_is_cut_in_its_relation_alone(text):
    short = shortened(text, 76)
    assert "…" in short and text_width(short) <= 76 and short.split()[-1] == text.split()[-1] and short[0] == text[0]


def test_each_kind_of_error_has_a_mark_that_needs_no_colour():
    gold = Sentence(chain(3).words, heads=[0, 1, 1], labels=["nmod", "obj", "obl"])
    svg = views.tree(chain(3), gold).to_svg()
    assert set(re.findall(r">([^<>]*(?:nmod|obl)[^<>]*)<", svg)) == {"nmod:poss", "nmod ≠ obj", "✗ nmod:poss", "obl"}
    assert "stroke-dasharray" in svg and "gold arc" in svg


def test_a_saved_tree_keeps_its_gold_relations_and_its_key(tmp_path):
    gold = Sentence(chain(25).words, heads=[*range(24), 1], labels=[*chain(24).labels, "vocative"])
    for file in (tmp_path / "tree.svg", tmp_path / "tree.tex"):
        views.tree(chain(25), gold).save(file)
        assert "vocative" in file.read_text(encoding="utf-8") and "gold arc" in file.read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", STARTS)
def test_the_name_decides_the_format(tmp_path, kind):
    views.tree(chain(3)).save(tmp_path / f"tree.{kind}")
    views.save_figure(Figure(), tmp_path / f"figure.{kind}")
    assert [file.read_bytes().startswith(STARTS[kind]) for file in tmp_path.iterdir()] == [True, True]


def test_a_png_has_its_cells_where_the_svg_has_them(tmp_path):
    picture = views.heat_map(["a", "b"], [[0, 0, 1], [0, 0, 0]])
    picture.save(tmp_path / "map.png")
    svg = ElementTree.fromstring(picture.to_svg())
    parents = {child: node for node in svg.iter() for child in node}
    [node] = [node for node in parents if "av-cell" in node.get("class", "")]
    middle = np.array([float(node.get(axis)) + 13 for axis in "xy"])
    while (node := parents[node]) is not svg:
        middle += [float(shift) for shift in re.findall(r"[\d.]+", node.get("transform"))]
    x, y = (middle * 300 / 96).round().astype(int)
    assert imread(tmp_path / "map.png")[y, x, :3] == pytest.approx(np.array([0x00, 0x72, 0xB2]) / 255, abs=0.01)


def test_words_stay_text_in_latex(tmp_path):
    views.tree(Sentence([r"\input{x}", "50%&$"], heads=[2, 0], labels=["a_b", "root"])).save(tmp_path / "tree.tex")
    tex = (tmp_path / "tree.tex").read_text(encoding="utf-8")
    assert r"{\textbackslash{}input\{x\}} \& {50\%\symbol{38}\$} \\" in tex
    assert r"{2}{1}{a\_b}" in tex and r"{2}{root}" in tex


def test_in_latex_arcs_are_as_low_as_their_nesting_allows_and_the_root_is_above_them(tmp_path):
    views.tree(Sentence(list("abcdef"), heads=[0, 3, 4, 5, 6, 1])).save(tmp_path / "tree.tex")
    tex = (tmp_path / "tree.tex").read_text(encoding="utf-8")
    assert re.findall(r"edge height=(\d+)ex", tex) == ["3", "3", "3", "3", "6"]
    assert 4 * float(re.search(r"unit distance=([\d.]+)ex", tex)[1]) > 6


def test_a_quoted_word_stands_in_a_pdf_where_a_plain_one_does(tmp_path):
    """The invisible marks that keep a word's direction must take no room."""
    for name, title in (("plain", "“owl” sleeps"), ("isolated", f"“{isolated('owl')}” sleeps")):
        views.heat_map(["a"], [[1, 0]], title).save(tmp_path / f"{name}.pdf")
    assert (tmp_path / "plain.pdf").read_bytes() == (tmp_path / "isolated.pdf").read_bytes()


def test_a_format_that_does_not_suit_is_refused_and_writes_nothing(tmp_path):
    for picture, name in ((views.tree(chain(2)), "x.jpg"), (views.heat_map(["a"], [[1, 0]]), "x.tex")):
        with pytest.raises(ArcvaeError, match=r"can be saved as \.svg, \.pdf, \.png"):
            picture.save(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX, with tikz-dependency and booktabs")
def test_saved_trees_and_tables_compile_with_their_text_intact(tmp_path):
    words = ["50%", "R&D", "$x_1$", r"\end{document}", "#{~^}", "<b>"]
    gold = Sentence(words, heads=[0, 1, 1, 3, 3, 1], labels=["root", "a_b", "c&d", "det", "obj", "nmod:poss"])
    view = views.arc_posterior("english", [gold])
    view.set(posterior="encoder", arc=(2, 1))
    view.save(tmp_path / "marked.tex")
    views.tree(chain(25)).save(tmp_path / "long.tex")
    scores = pd.DataFrame({"ours": ["β_z & co", "base"], "10%": [81.5, 80.0], "x": [7.25, 70.0], "wide " * 20: 1.0})
    views.save_table(with_gains(scores, "base"), tmp_path / "table", "At 10% labelled.")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{tikz-dependency,booktabs}"
        r"\begin{document}\input{marked}\par\input{long}\input{table}The end.\end{document}"
    )
    run = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, input="", capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout[-1500:]
    assert not re.search("Missing character|Overfull", (tmp_path / "paper.log").read_text(errors="replace"))
