"""Find decisions, and explain one."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from spamodds.decisions.search import Page, Query, get_decision, search
from spamodds.decisions.sentences import explain_decision, outcome
from spamodds.errors import UsageError
from spamodds.policy.decision import Action
from spamodds.web import fields
from spamodds.web.context import PAGE_ROWS, audit, open_index
from spamodds.web.slow_search import answer_soon

MAX_ID = 2**63 - 1

blueprint = Blueprint("search", __name__)
blueprint.add_app_template_filter(outcome)


@blueprint.get("/search")
def results() -> ResponseReturnValue:
    page = fields.FormPage("search.html")
    with page.checking():
        query, before, index = _query(), _before(), open_index()

        def find() -> tuple[Page, list[str]]:
            with index:
                return search(index, query, PAGE_ROWS, before), index.warnings

        if ready := answer_soon(find):
            answer, warnings = ready
            older = answer.next and fields.this_page(before=answer.next)
            page.show(found=answer.found, older=older, is_filtered=query != Query(), incomplete=warnings)
        else:
            page.show(pending=fields.this_page(wait=1))
    return page.render()


def _query() -> Query:
    since, until = fields.period()
    action = fields.choice("action", Action)
    return Query(
        text=fields.text("q"),
        sender=fields.text("from"),
        recipient=fields.text("to"),
        login=fields.text("login"),
        since=since,
        until=until,
        actions=(action,) if action else (),
        min_score=fields.number("min"),
        max_score=fields.number("max"),
    )


def _before() -> int | None:
    if not (typed := fields.text("before")):
        return None
    if not typed.isdecimal() or int(typed) > MAX_ID:
        raise UsageError("this link to older mail is damaged; search again")
    return int(typed)


@blueprint.get(f"/decisions/<int(max={MAX_ID}):number>")
def decision(number: int) -> str:
    with open_index() as index:
        found = get_decision(index, number)
    audit("open-decision", queue_id=found.record.queue_id)
    return render_template("decision.html", found=found, account=explain_decision(found.record))
