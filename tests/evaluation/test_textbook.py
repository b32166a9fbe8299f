"""The four textbook experiments, each run by the command that docs/evaluate.md gives for it."""

import re
import subprocess
from statistics import mean

import pytest

from spamodds.evaluation.experiment import Experiment
from testkit.basics import CHECKOUT


@pytest.fixture
def experiment(corpora, evaluate, monkeypatch):
    monkeypatch.chdir(corpora)
    manual = (CHECKOUT / "docs/evaluate.md").read_text()

    def documented(title):
        typed = re.search(rf"### {title}\n.*?^    spamodds evaluate (.*?[^\\])$", manual, re.S | re.M)[1]
        return subprocess.check_output(["bash", "-c", f"printf '%s\\n' {typed}"], text=True).split()

    return lambda title, *more: evaluate(*documented(title), *more)


@pytest.fixture
def twenty_splits(experiment, monkeypatch):
    def run(title):
        load, loaded = Experiment.load, []

        def load_once(self, items):
            loaded[:] = loaded or load(self, items)
            return loaded

        monkeypatch.setattr(Experiment, "load", load_once)
        return [experiment(title, "--seed", seed) for seed in range(20)]

    return run


@pytest.mark.parametrize(("prior", "spam", "ham"), [([], 47, 33), (["--prior", "-9"], 47, 41)])
def test_course_project(experiment, prior, spam, ham):
    report = experiment("Course project", *prior)
    confusion = report["figures"]["confusion"]
    assert report["tested"] == {"spam": 49, "ham": 51}
    assert (confusion["true_positives"], confusion["true_negatives"]) == (spam, ham)


def test_enron_lab(experiment):
    report = experiment("Enron lab")
    first = report["messages"][0]
    assert report["log_priors"] == pytest.approx({"spam": -0.6776, "ham": -0.7089}, abs=0.00005)
    assert first["class_scores"] == pytest.approx({"spam": -1015.79, "ham": -1103.17}, abs=0.005)
    assert first["log_odds"] == pytest.approx(87.38, abs=0.005)
    assert (len(report["messages"]), report["figures"]["accuracy"]) == (100, 0.98)


def within(low, high, values):
    """The expected range is that of 20 other random splits, so a single one of ours may fall near it."""
    return low <= mean(values) <= high and low - (high - low) < min(values) < max(values) < high + (
        high - low
    )


def test_subject_lines(twenty_splits):
    figures = [report["figures"] for report in twenty_splits("Subject lines")]
    assert within(0.71, 0.88, [found["precision"] for found in figures])
    assert within(0.57, 0.70, [found["recall"] for found in figures])


def test_text_messages(twenty_splits):
    reports = twenty_splits("Text messages")
    assert within(0.917, 0.935, [report["figures"]["accuracy"] for report in reports])
    assert within(0.71, 0.77, [report["words"][0]["posterior"] for report in reports])
