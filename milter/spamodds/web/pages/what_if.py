"""What last week's mail would have met under other thresholds."""

from flask import Blueprint, request
from flask.typing import ResponseReturnValue
from msgspec.structs import asdict

from spamodds.decisions.totals import OUTCOMES, what_if
from spamodds.errors import UsageError
from spamodds.policy.rules import action_for
from spamodds.settings.policy import Thresholds
from spamodds.web import charts, fields
from spamodds.web.context import open_index, settings

blueprint = Blueprint("what_if", __name__)


@blueprint.get("/what-if")
def page() -> ResponseReturnValue:
    page = fields.FormPage("what_if.html")
    page.show(present=asdict(settings().thresholds))
    with page.checking(), open_index() as index:
        thresholds = _typed() if "tag" in request.args else settings().thresholds
        result = what_if(index, thresholds)
        bars = [_bar(score, count, thresholds) for score, count in result.histogram]
        page.show(
            result=result,
            proposed=asdict(thresholds),
            before=charts.counts(result.actual),
            after=charts.counts(result.proposed),
            chart=charts.Chart("Score", bars),
            warnings=index.warnings,
        )
    return page.render()


def _typed() -> Thresholds:
    if (tag := fields.number("tag")) is None:
        raise UsageError("give a score to tag from; only the other two can be left empty")
    return Thresholds(tag=tag, quarantine=fields.number("quarantine"), reject=fields.number("reject"))


def _bar(score: int, count: int, thresholds: Thresholds) -> charts.Bar:
    """In the colour of what its middle would meet."""
    return charts.Bar(str(score).replace("-", "−"), {OUTCOMES[action_for(score + 0.5, thresholds)]: count})
