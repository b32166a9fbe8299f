"""The whole configuration file."""

from typing import Annotated

from msgspec import Meta

from spamodds.settings.addresses import Pattern
from spamodds.settings.daemon import DecisionSettings, MetricsSettings, MilterSettings
from spamodds.settings.kept import KeptSettings
from spamodds.settings.learning import LearningSettings
from spamodds.settings.outgoing import OutgoingSettings
from spamodds.settings.policy import Override, PolicySettings, Thresholds, overridden
from spamodds.settings.scoring import ModelSettings, TokenSettings
from spamodds.settings.section import Section
from spamodds.settings.spamd import SpamdSettings
from spamodds.settings.sweep import SweepSettings
from spamodds.settings.web import WebSettings


def clean_ledger(text: str) -> str:
    if not text.startswith(("postgresql://", "postgres://")):
        raise ValueError("write postgresql://USER@HOST/DATABASE, or leave it unset for SQLite")
    return text


class Settings(Section, frozen=True):
    state: Annotated[
        str, Meta(min_length=1, description="The folder for the ledger, the model and the decision records.")
    ] = "/var/lib/spamodds"
    ledger: Annotated[
        Annotated[str, Meta(extra={"clean": clean_ledger})] | None,
        Meta(
            description="A postgresql:// address, for hosts that share what they learn. "
            "If unset, the ledger is an SQLite file in the state folder.",
            examples=["postgresql://spamodds@db.example.org/spamodds"],
        ),
    ] = None
    thresholds: Thresholds = Thresholds()
    overrides: Annotated[
        dict[Pattern, Override],
        Meta(
            description="Other thresholds for a recipient, a domain, or the subdomains of `.domain`. "
            "An entry inherits the thresholds that it omits, and null turns an action off.",
            examples=[{"example.org": {"tag": 3.0}, "postmaster@example.org": {"reject": None}}],
        ),
    ] = {}  # noqa: RUF012 (msgspec copies it)
    policy: PolicySettings = PolicySettings()
    outgoing: OutgoingSettings = OutgoingSettings()
    milter: MilterSettings = MilterSettings()
    spamd: SpamdSettings = SpamdSettings()
    decisions: DecisionSettings = DecisionSettings()
    kept: KeptSettings = KeptSettings()
    metrics: MetricsSettings = MetricsSettings()
    web: WebSettings = WebSettings()
    learning: LearningSettings = LearningSettings()
    sweep: SweepSettings = SweepSettings()
    model: ModelSettings = ModelSettings()
    tokens: TokenSettings = TokenSettings()

    @property
    def defers_bursts(self) -> bool:
        return self.outgoing.on_burst == "defer" and not self.policy.shadow

    @property
    def may_keep_mail(self) -> bool:
        """Whether any message could be kept. If not, the daemon need not copy mail as it comes."""
        policy = self.policy
        levels = [
            self.thresholds,
            *(overridden(self.thresholds, self.overrides, to) for to in self.overrides),
        ]
        by_score = any(each.quarantine is not None or each.reject is not None for each in levels)
        stops_mail = by_score or policy.deny or policy.reject_gtube
        return self.kept.enabled and bool(self.kept.borderline_per_day or (stops_mail and not policy.shadow))

    def __post_init__(self) -> None:
        self.thresholds.check_order("thresholds")
        for pattern in self.overrides:
            overridden(self.thresholds, self.overrides, pattern).check_order(f"overrides.{pattern}")
