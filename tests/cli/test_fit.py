import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from hon_jax import PUNN, NetworkModel, PUNNRegressor
from hon_jax.cli import call
from hon_jax.problems.base import Sample

PLANETS = Path(__file__).parents[2] / "examples" / "planets.csv"
A, B = np.random.default_rng(0).uniform(1, 4, (2, 40))


@pytest.fixture
def hon(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        assert call(list(map(str, arguments))) == status
        return capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def estimator():
    frame = pd.DataFrame({"a": A, "unused": B[::-1], "b": B, "kind": ["x", "x", "x", "Y"] * 10})
    return PUNNRegressor().fit(frame, A**0.5 / B * np.where(frame.kind == "Y", 3, 1))


@pytest.fixture
def stored(hon, estimator):
    estimator.save("model.json")
    return Path("model.json")


def test_finds_keplers_law_without_loading_jax(tmp_path):
    script = f"from hon_jax.cli import call; import sys; call(['fit', {str(PLANETS)!r}]); print('jax' in sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
        encoding="utf-8",
    )
    assert "period_days = 365.2" in done.stdout
    assert "·distance_au^1.5\n" in done.stdout
    assert done.stdout.endswith("False\n")
    assert (tmp_path / "results/planets/figures/fit.pdf").exists()


def test_the_report_leaves_out_rows_without_weight(hon, monkeypatch):
    drawn = []
    monkeypatch.setattr("hon_jax.report.fit.write_report", lambda folder, title, sections, *_: drawn.extend(sections))
    pd.DataFrame({"a": A, "w": [0] + [1] * 39, "y": [1e6, *(3 * A[1:] ** 2)]}).to_csv("t.csv", index=False)
    hon("fit", "t.csv", "--weights", "w")
    assert drawn[0].actual == pytest.approx(3 * A[1:] ** 2)


def test_json_report_and_a_second_fit(hon):
    pd.DataFrame({"<b>a": A, "y": 2 * A**2 * B, "b $": B}).to_csv("t.csv", index=False)
    result = json.loads(hon("fit", "t.csv", "--target", "2", "--json").out)
    assert result["terms"][0]["exponents"] == {"<b>a": 2, "b $": 1}
    assert (result["terms"][0]["coefficient"], result["bias"], result["rows"]) == (pytest.approx(2), 0, 40)
    assert "<b>a" not in Path("results/t/report.html").read_text()
    first = Path("results/t/model.json").read_text()
    shown = hon("fit", "t.csv", "--target", "y", "--fix", "1=3/2", "--bound", "b $=:0.5", "--units", "1").out
    assert "‹<b>a›^1.5·‹b $›^0.5" in shown
    assert Path("results/t/earlier/1/model.json").read_text() == first


def test_several_targets_and_no_header(hon):
    np.savetxt("t.txt", np.c_[A * B, A, B, A / B])
    assert len(json.loads(hon("fit", "t.txt", "--target", "1", "--target", "4", "--json").out)["targets"]) == 2
    np.savetxt("new.txt", [[6, 2], [1, 4]])
    table = pd.read_csv(io.StringIO(hon("predict", "results/t", "new.txt").out))
    np.testing.assert_allclose(table[["prediction_x1", "prediction_x4"]], [[12, 3], [4, 0.25]])


def test_classes(hon):
    labels = np.where(A > B, "=more", "less")
    pd.DataFrame({"a": A, "b": B, "side": labels}).to_csv("t.csv", index=False)
    assert "held out" in hon("fit", "t.csv", "--folds", "3").out
    table = pd.read_csv(io.StringIO(hon("predict", "results/t/model.json", "t.csv").out))
    assert list(table.prediction) == [label.replace("=", "'=") for label in labels]
    np.testing.assert_allclose(table["probability_=more"] + table.probability_less, 1)


def test_predict_matches_names_and_tells_of_strange_rows(hon, stored):
    Path("new.csv").write_text("kind,b,prediction,a\ny,2,7,2.25\nx,2,7,100\nx,,7,2\nx,2,7,-1\nx,2,7,2.25\n")
    printed = hon("predict", stored, "new.csv")
    table = pd.read_csv(io.StringIO(printed.out))
    np.testing.assert_allclose(table.prediction, [2.25, 5, np.nan, np.nan, 0.75])
    assert list(table.prediction_input1) == [7] * 5
    for remark in ("2 rows 'a' is outside", "missing, so there is no prediction: line 4", "no finite", "level 'Y'"):
        assert remark in printed.err


def test_predict_takes_a_trained_network(hon):
    blank = NetworkModel.blank(
        PUNN(hidden=1, distortion=False), Sample((np.c_[A, B], A[:, None]), None, None, ("a", "b"), ("y",)), "float64"
    )
    blank.params.update(exponents=np.array([[2.0, -1.0]]), weights=np.array([[3.0]]), bias=np.array([1.0]))
    blank.save("network.json")
    Path("new.csv").write_text("b,a\n2,4\n")
    hon("predict", "network.json", "new.csv", "--out", "out.csv")
    assert pd.read_csv("out.csv").prediction[0] == pytest.approx(blank.predict([[4, 2]])[0])


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


def fitted(hon, text, *options):
    Path("t.csv").write_text(text)
    return json.loads(hon("fit", "t.csv", "--json", *options).out)


def predictions(hon, text):
    Path("new.csv").write_text(text)
    return [float(row[-1] or "nan") for row in rows_of(hon("predict", "results/t", "new.csv").out)[1:]]


@pytest.mark.parametrize("separator", ",;\t")
def test_every_cell_and_row_passes_through_as_typed(hon, stored, separator):
    rows = [
        ["id", "zip", "", "note", "note", "a ", "b", "kind"],
        ["", "", "", "", "", "m", "kg", ""],
        ["1234567890123456789", "02134", "NA", "05.03.2024", "two\nlines 1,2", "4,00", "2,50", "x"],
        ["1234567890123456790", "00501", "-", "-1,5e-3", "+49 170 12", "09", "1e0", "Y"],
        ["1234567890123456791", "10001", "null", "TRUE", 'a "b"\tc', "NA", "2", "x"],
        ["Total", "", "", "", "", "13", "5,5", ""],
    ]
    with Path("new.csv").open("w", newline="") as stream:
        csv.writer(stream, delimiter=separator).writerows(rows)
    written = rows_of(hon("predict", stored, "new.csv").out)
    assert [row[:-1] for row in written] == rows
    np.testing.assert_allclose([float(row[-1] or "nan") for row in written[1:]], [np.nan, 0.8, 9, np.nan, np.nan])


def test_text_that_a_spreadsheet_would_run_is_disarmed(hon, stored):
    Path("new.csv").write_text("a,b,kind,note\n1,1,x,=1+1\n1,1,x,-SUM(A1)\n1,1,x,@A1\n")
    notes = [row[3] for row in rows_of(hon("predict", stored, "new.csv").out)[1:]]
    assert notes == ["'=1+1", "'-SUM(A1)", "'@A1"]


def test_a_workbook_is_fitted_by_sheet_and_passes_through(hon):
    book = openpyxl.Workbook()
    for row in [["p", "q"], [1, 5], [2, 3], [4, 4]]:
        book.active.append(row)
    sheet = book.create_sheet("Second")
    sheet.append(["zip", "serial", "x", "y", "copy", "check"])
    for x in (1.234, 2, 3, 4, 5):
        sheet.append(["02134", 1e17, x, 3 * x**2, 3 * x**2, "#DIV/0!"])
    book.save("t.xlsx")
    law = json.loads(hon("fit", "t.xlsx", "--sheet=Second", "--exclude=copy", "--exclude=check", "--json").out)
    assert (law["target"], law["terms"][0]["exponents"]) == ("y", {"x": 2})
    first = rows_of(hon("predict", "results/t", "t.xlsx", "--sheet", "Second").out)[1]
    assert [*first[:3], first[5]] == ["02134", "100000000000000000", "1.234", "#DIV/0!"]
    assert float(first[-1]) == pytest.approx(3 * 1.234**2)


def test_a_row_is_predicted_alike_alone_and_among_others(hon):
    multipliers = {"CO": 1, "Co": 2, "NA": 3, "01": 4, "1": 5, "Fe": 6}
    rows = [(level, x, size * x**2) for level, size in multipliers.items() for x in range(1, 7)]
    fitted(hon, "kind,x,y\n" + "".join("{},{},{}\n".format(*row) for row in rows))
    for level, size in multipliers.items():
        assert predictions(hon, f"kind,x\n{level},2\n") == pytest.approx([4 * size])
    assert predictions(hon, "kind,x\nCO,2\nCo,2\nCo,2\n") == pytest.approx([4, 8, 8])
    # The last row looks like the sum of the others, and still gets its prediction.
    assert predictions(hon, "kind,x\n" + "CO,1.25\n" * 4 + "NA,5.00\n")[-1] == pytest.approx(75)
    for unseen in ("Ni", "co"):
        Path("new.csv").write_text(f"kind,x\nCO,2\n{unseen},2\n")
        assert "line 3, column 'kind': unknown level" in hon("predict", "results/t", "new.csv", status=2).err


def test_a_decimal_mark_is_not_guessed_against_the_training_data(hon):
    fitted(hon, "x,y\n" + "".join(f"{x},{2 * x}\n" for x in range(1000, 2000, 100)))
    assert predictions(hon, "n;x\na;1.250\nb;1.300,5\n") == pytest.approx([2500, 2601])
    Path("new.csv").write_text("n;x\na;1.250\n")
    assert "thousands separator" in hon("predict", "results/t", "new.csv", status=2).err


def test_nothing_of_the_users_is_overwritten(hon, stored):
    Path("t.csv").write_text(text := "a,b,kind\n1,2,x\n2,3,x\n3,5,x\n")
    assert "exists" in hon("predict", stored, "t.csv", "--out", "t.csv", status=2).err
    assert "not from `hon fit`" in hon("fit", "t.csv", "--target", "b", "--out", ".", status=2).err
    assert Path("t.csv").read_text() == text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 2', '"format": 3', "Upgrade"),
        ('"kind": "fit"', '"sort": "fit"', "not a model"),
        ('"bias": 0.0', '"bias": "__import__"', "damaged"),
        ('"bias": 0.0', '"bias": NaN', "damaged"),
        ('"name": "a"', '"name": "z"', "damaged"),
        ("}", "", "damaged"),
    ],
)
def test_a_damaged_model_is_refused(hon, stored, old, new, message):
    stored.write_text(stored.read_text().replace(old, new))
    assert message in hon("predict", stored, PLANETS, status=2).err


@pytest.mark.parametrize(
    ("option", "message"),
    [("--fix=distance_au", "COL=V"), ("--bound=2=1", "LO:HI"), ("--fix=3=1", "unknown input"), ("--units=0", "units")],
)
def test_wrong_options_leave_no_folder(hon, option, message):
    assert message in hon("fit", PLANETS, option, status=2).err
    assert not Path("results").exists()
