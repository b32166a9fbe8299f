"""Give each recipient's copy its own verdict, although a message has one set of headers for all.

Where some copy's verdict may differ, the headers include a question. Dovecot's Sieve sends it back with the
name of the user whom it is delivering to. A question is `NOTE/TOKEN`, and either may be empty. The note
leads to the users' tastes, on any host. Under the random token, this host remembers the recipients who would
have accepted a tagged message. So the header holds nothing about any recipient.
"""

import os
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from spamodds.daemon.shared_table import SharedTable
from spamodds.filter.model_cache import ModelCache
from spamodds.filter.taste_lookup import read_note
from spamodds.label import Label
from spamodds.policy.decision import Rule
from spamodds.settings.addresses import without_tag
from spamodds.state import StateFolder

QUESTION_HEADER = "X-Spamodds-Taste"
# Each takes two places in the table.
MAX_REMEMBERED_RECIPIENTS = 50


class CopyVerdict(NamedTuple):
    label: Label
    rule: Rule


class DeliveryQuestions:
    def __init__(self, state: StateFolder, models: ModelCache) -> None:
        self._state, self._models = state, models

    @cached_property
    def _table(self) -> SharedTable:
        return SharedTable(self._state)

    def headers(self, note: str, accepting: Mapping[str, Rule]) -> list[tuple[str, str]]:
        token = os.urandom(6).hex() if accepting else ""
        for recipient, rule in [*accepting.items()][:MAX_REMEMBERED_RECIPIENTS]:
            address = without_tag(recipient)
            for user in (address, address.rpartition("@")[0]):
                self._table.put(f"copy {token} {user}", rule.encode())
        return [(QUESTION_HEADER, f"{note}/{token}")] if note or token else []

    def answer(self, question: str, user: str) -> CopyVerdict | None:
        """None if the headers stand."""
        note, _, token = question.partition("/")
        remembered = self._table.get(f"copy {token} {without_tag(user)}") if token and user else b""
        accepted = CopyVerdict(Label.HAM, Rule(remembered.decode())) if remembered else None
        if (accepted and accepted.rule is Rule.ALLOW) or not (
            read := read_note(self._models.current()[0], note)
        ):
            return accepted
        sender, without_taste = read
        if label := sender.label_for(user, is_login=True):
            return CopyVerdict(label, Rule.TASTE)
        return accepted or CopyVerdict(without_taste, Rule.THRESHOLD)
