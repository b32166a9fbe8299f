"""The report as one self-contained page. Importing this needs the `plot` extra."""

from collections.abc import Sequence
from importlib.resources import files

import jinja2

from spamodds.evaluation import plots, verdict, wording
from spamodds.evaluation.report import EvaluationReport, Word
from spamodds.evaluation.trials import CurvePoint, Trial
from spamodds.settings.policy import Thresholds

CLOUD_WORDS = 100


def as_html(
    report: EvaluationReport,
    thresholds: Thresholds,
    trial: Trial,
    curve: Sequence[CurvePoint],
    clouds: tuple[list[Word], list[Word]],
) -> str:
    scores, is_spam, threshold = (
        trial.scores,
        trial.is_spam,
        report.figures.threshold if report.figures else 0,
    )
    both = report.tested.spam and report.tested.ham
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    return template.render(
        report=report,
        wording=wording,
        verdict=[*verdict.verdict(report)],
        advice=[*verdict.next_steps(report, thresholds)],
        histogram=report.figures and plots.histogram(scores, is_spam, threshold),
        roc=both and plots.roc(scores, is_spam, threshold),
        calibration=both and plots.calibration(scores, is_spam),
        curve=curve and plots.learning_curve(curve),
        spam_cloud=plots.word_cloud(clouds[0], plots.SPAM_COLOUR),
        ham_cloud=plots.word_cloud(clouds[1], plots.HAM_COLOUR),
    )
