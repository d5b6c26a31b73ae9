import csv
import json
import re
from pathlib import Path

import pandas as pd
import pytest

from arcvae import ArcvaeError, ArcvaeWarning
from arcvae.experiments import Results, published
from arcvae.experiments.claims import CLAIM_COLUMNS
from arcvae.experiments.layout import with_gains
from arcvae.views import (
    Report,
    claims_figure,
    finding,
    learning_curves,
    lengths_figure,
    reproduction,
    save_table,
    table,
)

AWKWARD = r"=<b>|$\oops$ 5%_&"
pytestmark = pytest.mark.slow


def renamed(results, name):
    """As if they were full runs on that treebank."""
    return Results([run | {"treebank": run["treebank"] | {"name": name}, "preset": "fast"} for run in results.records])


def write_report(results, folder, name="page"):
    report, claims = (
        Report(name, "A question", results, folder),
        results.claim("vae", "supervised", published.main_results()),
    )
    report.answer("An <b> answer.", "Its second sentence.")
    report.table("scores", results.runs(), "Scores.")
    report.figure("gains", claims_figure(claims), "Gains.")
    report.figure("curves", learning_curves(results.curves()), "Curves.")
    report.figure("lengths", lengths_figure(results.by_length(), "supervised"), "Lengths.")
    report.table("verdicts", claims, "Claims.")
    report.headline("vae beats supervised", claims, results.conditions())
    report.beside_shipped()
    report.close()


def test_a_table_keeps_text_as_text_in_every_format(tmp_path):
    frame = pd.DataFrame({AWKWARD: [AWKWARD, "b"], "gain": [-1.234, None], "count": [1200, 3]})
    save_table(frame, tmp_path / "t")
    rows = list(csv.reader((tmp_path / "t.csv").open(encoding="utf-8")))
    assert rows[:2] == [[f"'{AWKWARD}", "gain", "count"], [f"'{AWKWARD}", "-1.234", "1200"]]
    assert r"| =\<b\>\|\$\\oops\$ 5%_\& | −1.23 | 1,200 |" in (tmp_path / "t.md").read_text(encoding="utf-8")
    latex = (tmp_path / "t.tex").read_text(encoding="utf-8")
    assert r"\textbar{}\$\textbackslash{}oops\$ 5\%\_\& & $-$1.23 & 1,200 \\" in latex and r"b & -- & 3 \\" in latex
    assert "<b>" not in table(frame).to_html()


def test_a_report_has_every_score_and_figure_and_keeps_names_as_text(grid, tmp_path):
    write_report(renamed(grid, AWKWARD), tmp_path)
    readme = (tmp_path / "page/README.md").read_text(encoding="utf-8")
    assert readme.split("\n\n")[1:3] == ["# A question", r"An \<b\> answer. Its second sentence."]
    assert all(f"{record['test']['uas']:.2f}" in readme for record in grid.records)
    figures = [file.read_text(encoding="utf-8") for file in tmp_path.glob("page/*.svg")]
    assert len(figures) == readme.count("![") == 3 and "<b>" not in readme + "".join(figures)
    assert all(r"$\oops$" in figure for figure in figures if "Epoch" in figure)


def test_the_scoreboard_gathers_the_headlines_of_all_pages(grid, tmp_path):
    for page, treebank in [("one", "en_x"), ("two", "fr_x"), ("three", "wo_x"), ("one", "en_x")]:
        write_report(renamed(grid, treebank), tmp_path, page)
    scoreboard = (tmp_path / "README.md").read_text(encoding="utf-8")
    assert scoreboard.count("vae beats supervised") == 2 and "| 0.55 |" in scoreboard and "| 0.99 |" in scoreboard
    assert json.loads((tmp_path / "manifest.json").read_bytes())["pages"]["two"]["records"] == [
        r["file"] for r in grid.records
    ]


def test_someone_elses_readme_is_left_alone(grid, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.warns(ArcvaeWarning, match="left alone"):
        write_report(grid, tmp_path)
    assert (tmp_path / "README.md").read_text() == "mine"


def test_a_report_with_failed_runs_is_written_and_then_fails(grid, tmp_path):
    with pytest.raises(ArcvaeError, match=r"1 failed run\. x seed 3: no memory"):
        write_report(Results(grid.records, failures={"x seed 3": "no memory"}), tmp_path)
    assert "Failed, and left out: x seed 3" in (tmp_path / "page/README.md").read_text(encoding="utf-8")


def test_a_report_without_runs_shows_no_empty_figures(tmp_path):
    write_report(Results([], untrained=["x seed 1"]), tmp_path)
    assert "missing from page" in (tmp_path / "README.md").read_text(encoding="utf-8")
    assert [file.name for file in tmp_path.glob("page/*")] == ["README.md"]


def test_a_treebanks_name_cannot_mark_a_page_as_unfinished(grid, tmp_path):
    write_report(renamed(grid, "INCOMPLETE"), tmp_path)
    assert "still missing" not in (tmp_path / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("ours", "verdict", "size", "words"),
    [
        ((0.7, 0.4, 1.0), "holds", "may be equal", r"a .*0\.70.* ahead of b.*0\.40 to 1\.00"),
        ((0.9, 0.8, 1.0), "holds", "larger", r"a .*0\.90.* ahead of b"),
        ((0.2, 0.1, 0.3), "holds", "smaller", r"a .*0\.20.* ahead of b"),
        ((0.1, -0.1, 0.3), "inconclusive", "smaller", r"a .*0\.10.* ahead of b.*chance"),
        ((-2, -3, -1), "contradicted", "smaller", r"a .* 2\.00.* behind b.* 1\.00 to 3\.00"),
        ((-0.2, -1.4, 1), "inconclusive", "may be equal", r"a .* 0\.20.* behind b.*chance.*−1\.40 to 1\.00"),
        ((-0.001, -0.01, 0.01), "inconclusive", "smaller", r"a .*level with b"),
    ],
)
def test_a_claim_has_the_same_two_answers_everywhere(tmp_path, ours, verdict, size, words):
    rows = [("c", "en_ewt", "T", 9, 9, 8, 10, "holds"), ("c", "mean of 2", "T", 0.5, *ours, verdict)]
    claims, report = pd.DataFrame(rows, columns=CLAIM_COLUMNS), Report("page", "A question", Results([]), tmp_path)
    report.headline("It | works", claims, "at night")
    report.table("claims", claims, "Claims.")
    report.close()
    [row] = [line for line in (tmp_path / "README.md").read_text(encoding="utf-8").splitlines() if "at night" in line]
    assert row.startswith(r"| [It \| works](<page/README.md>) (T) | 0.50 |") and f"| {verdict} | {size} |" in row
    assert pd.read_csv(tmp_path / "page/claims.csv").loc[1, ["verdict", "size"]].tolist() == [verdict, size]
    assert re.match(words, finding(claims, "a", "b"))
    assert all(word in reproduction(claims, "a", "b") for word in (verdict, size.split()[-1], "0.50"))


def test_a_users_runs_stand_beside_the_shipped_ones_and_a_smoke_run_judges_no_paper(grid, tmp_path):
    shipped = json.loads((Path(__file__).parents[2] / "reports/manifest.json").read_bytes())["pages"]["main_results"]
    write_report(renamed(grid, "en_x"), tmp_path, "main_results")
    assert set(pd.read_csv(tmp_path / "main_results/beside.csv")["runs"]) == {"yours", "arcvae's"}
    assert f"{shipped['headlines'][0]['ours']:.2f}" in (tmp_path / "main_results/README.md").read_text(encoding="utf-8")
    assert "yours" in pd.read_csv(tmp_path / "main_results/verdicts.csv")

    write_report(Results([run | {"preset": "tiny"} for run in renamed(grid, "en_x").records]), tmp_path / "smoke")
    assert not json.loads((tmp_path / "smoke/manifest.json").read_bytes())["pages"]["page"]["headlines"]
    assert "holds" not in reproduction(grid.claim("vae", "supervised", published.main_results()), "a", "b")


def test_a_table_for_a_paper_has_a_caption_and_each_columns_best_in_bold(tmp_path):
    scores = pd.DataFrame({"ours": ["base", "new"], "x": [80.0, 81.5], "y": [70.004, 70.0]})
    save_table(with_gains(scores, "base"), tmp_path / "t", "At 10% labelled.")
    latex = (tmp_path / "t.tex").read_text(encoding="utf-8")
    assert r"\caption{At 10\% labelled.}" in latex
    assert re.findall(r"textbf\S* ([\d.]+)", latex) == ["70.00", "81.50", "70.00", "75.75"]


def test_a_released_manifests_pages_stay_beside_a_new_one(grid, tmp_path):
    claim = dict(zip(CLAIM_COLUMNS, ("old claim", "en_ewt", "T", 0.5, 1, None, None, "inconclusive"), strict=True))
    page = {"title": "Old", "notes": [], "items": [], "claims": [claim], "verdict": [], "records": []}
    page |= {"missing": 0, "headlines": [claim | {"conditions": "at night"}], "targets": []}
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 1, "pages": {"old": page}}))
    write_report(grid, tmp_path)
    assert "[old claim](<old/README.md>) (T) | 0.50 | 1.00 |" in (tmp_path / "README.md").read_text(encoding="utf-8")


def test_a_loss_that_rounds_to_zero_has_no_sign(tmp_path):
    frame = pd.DataFrame({"gain": [-0.001, -1234.5, None], 10: [1.0, 2.0, -0.004]})
    save_table(frame, tmp_path / "t")
    for text in (table(frame).to_html(), (tmp_path / "t.tex").read_text(), (tmp_path / "t.md").read_text("utf-8")):
        assert text.count("0.00") == 2 and "234.50" in text
        assert "-0.00" not in text and "−0.00" not in text and "nan" not in text


def test_a_report_leaves_none_of_an_earlier_one_even_if_that_was_cut_short(tmp_path):
    frame = pd.DataFrame({"gain": [1.0]})
    first = Report("page", "A question", Results([]), tmp_path)
    first.table("old", frame, "Old.")
    first.figure("drawn", claims_figure(pd.DataFrame([("c", "d", "", 1, 1, 0, 2, "")], columns=CLAIM_COLUMNS)), "Old.")
    (tmp_path / "page/mine.tex").write_text("mine")
    second = Report("page", "A question", Results([]), tmp_path)
    second.table("new", frame, "New.")
    second.close()
    assert {file.stem for file in tmp_path.glob("page/*")} == {"README", "new", "mine"}


def test_a_table_has_a_label_and_its_caption_may_be_latex(tmp_path):
    frame = pd.DataFrame({"gain": [1.0]})
    save_table(frame, tmp_path / "my gains", "Costs $5.")
    assert "\\caption{Costs \\$5.}\n\\label{tab:my-gains}" in (tmp_path / "my gains.tex").read_text()
    save_table(frame, tmp_path / "t", r"By $\beta_z$.", label="beta", tex=True)
    assert "\\caption{By $\\beta_z$.}\n\\label{beta}" in (tmp_path / "t.tex").read_text()


def drawn(figure):
    return [list(axes.lines[0].get_ydata()) for axes in figure.axes]


def test_curves_show_any_logged_term_and_need_no_development_scores():
    points = [{"epoch": epoch, "phase": "joint", "arc_loss": 1 / epoch, "mine": -epoch} for epoch in (1, 2)]
    record = {"treebank": {"name": "x", "labelled": 0.1}, "method": "vae", "seed": 1, "curve": points}
    for curves in (Results([record]).curves(), pd.DataFrame(points)):
        assert drawn(learning_curves(curves)) == [[1, 0.5]]
        assert drawn(learning_curves(curves, "mine,arc_loss")) == [[-1, -2], [1, 0.5]]
    with pytest.raises(ArcvaeError, match="did you mean 'mine'"):
        learning_curves(curves, "mien")
