"""The examples in the manual run."""

import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run_example(capsys, tmp_path, monkeypatch):
    """Figures are saved in the working directory."""
    monkeypatch.chdir(tmp_path)

    def run(name, figures=()):
        runpy.run_path(str(ROOT / "docs/examples" / name), run_name="__main__")
        assert sorted(path.stem for path in tmp_path.glob("*.png")) == sorted(figures)
        return capsys.readouterr().out

    return run


def test_quickstart(run_example):
    printed = run_example("quickstart.py")
    assert "boundary 1.147481" in printed
    assert "accuracy 0.725" in printed
    assert "LogisticRegression" in printed


def test_body_weight(run_example):
    printed = run_example("body_weight.py", ["body_weight"])
    assert all(figure in printed for figure in ("-9.3806", "8.1749", "0.2510", "1.1475"))


def test_least_squares_and_logistic(run_example):
    printed = run_example("least_squares_and_logistic.py", ["bands", "least_squares_failures"])
    assert "Three bands: least squares 0.725, logistic 1.000" in printed
    assert "A far, correctly labelled row: least squares 0.683, logistic 1.000" in printed


def test_inference(run_example):
    printed = run_example("inference.py", ["dose_response", "odds_ratios"])
    assert "LD50 3.26" in printed
    assert "'bad' against 'good'" in printed


def test_customers(run_example):
    printed = run_example("customers.py", ["customers"])
    assert all(text in printed for text in ("tenure", "'leaves' leads 'stays'", "One year"))
