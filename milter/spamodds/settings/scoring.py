"""Settings that decide a message's score."""

from typing import Annotated, Literal

from msgspec import Meta

from spamodds.settings.section import Section


class ModelSettings(Section, frozen=True):
    """How token counts become log-odds."""

    estimator: Annotated[
        Literal["calibrated", "bernoulli"],
        Meta(description="`calibrated`, or `bernoulli` for the textbook formula, which is overconfident."),
    ] = "calibrated"
    prior_log_odds: Annotated[
        Annotated[float, Meta(ge=-1000, le=1000)] | None,
        Meta(
            description="The log-odds of spam before a message is read. If unset, `calibrated` estimates "
            "them from swept mail, and `bernoulli` uses the ratio of learned spam to ham."
        ),
    ] = None
    smoothing: Annotated[
        float, Meta(gt=0, le=1000, description="The k that `bernoulli` adds to every count.")
    ] = 1.0
    min_token_count: Annotated[
        int,
        Meta(ge=1, le=1_000_000, description="A token seen in fewer messages than this counts as unknown."),
    ] = 1
    min_messages_per_class: Annotated[
        int, Meta(ge=1, description="The verdict is `untrained` until this much ham and spam is learned.")
    ] = 50
    max_tokens: Annotated[
        int, Meta(ge=1000, description="Above this many distinct tokens, the model drops the rarest.")
    ] = 7_000_000


class TokenSettings(Section, frozen=True):
    """What counts as evidence."""

    trusted_authserv_ids: Annotated[
        tuple[str, ...],
        Meta(
            description="The names under which this site's DKIM and DMARC verifiers write "
            "Authentication-Results headers. `spamodds check` prints them.",
            examples=[["mx.example.org"]],
        ),
    ] = ()
    mta_removes_forged_results: Annotated[
        bool,
        Meta(
            description="Let the milter count such headers without a queue ID. Set it only if the mail "
            "server itself removes incoming headers that bear those names."
        ),
    ] = False
