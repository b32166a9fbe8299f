"""Show a page at once, although its search may have to read every record or file.

Such a page has a placeholder. The browser fills it from the same address with `wait=1`.
"""

from collections.abc import Callable
from concurrent.futures import wait
from typing import TypeVar, cast

from flask import request

from spamodds.web.context import console, web_session
from spamodds.web.fields import this_page

SECONDS = 0.15
Answer = TypeVar("Answer")


def answer_soon(search: Callable[[], Answer]) -> Answer | None:
    """None if it is not ready. `search` may run in another thread, and so cannot see the request."""
    address, unfinished = this_page(wait=1), web_session().unfinished
    if "wait" in request.args:
        earlier = unfinished.pop(address, None)
        return cast(Answer, earlier.result()) if earlier else search()
    begun = console().searchers.submit(search)
    if wait([begun], SECONDS).done:
        return begun.result()
    web_session().unfinished = {address: begun}
    return None
