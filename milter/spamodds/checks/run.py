"""Run every check."""

import os
from collections.abc import Iterator
from pathlib import Path

from spamodds.checks import sendmail, state
from spamodds.checks.bursts import check_bursts
from spamodds.checks.finding import Finding, Level
from spamodds.checks.kept import check_kept_mail
from spamodds.checks.other_filter import check_filter_chain, check_removed_flags
from spamodds.checks.postfix import check_postfix, postfix_milter_chain
from spamodds.checks.postfix_config import Postfix, find_tool
from spamodds.checks.probe import RUN_AS_OWNER, check_milter
from spamodds.checks.reporters import check_reporters
from spamodds.checks.sweep import check_sweep
from spamodds.checks.verifiers import check_verifiers
from spamodds.daemon.process.follower import ledger_problem
from spamodds.daemon.process.listeners import expected_address
from spamodds.errors import SpamoddsError
from spamodds.filter.trainer import Trainer
from spamodds.settings.schema import Settings
from spamodds.settings.sockets import Address, parse_socket


def check_all(settings: Settings, socket: str | None, postfix_config: Path | None) -> list[Finding]:
    address = parse_socket(socket) if socket else expected_address(settings)
    state_findings = attempt("state", check_state(settings))
    is_trained = any(finding.topic == "model" and finding.level is Level.OK for finding in state_findings)
    mail_server = attempt("mail server", check_mail_server(postfix_config, settings, address, is_trained))
    if not any(finding.topic == "other filter" for finding in mail_server):
        mail_server += attempt("other filter", check_removed_flags(settings, is_trained))
    return [
        *check_milter(address, is_trained),
        *state_findings,
        *attempt("outgoing", check_bursts(settings)),
        *mail_server,
    ]


def attempt(topic: str, check: Iterator[Finding]) -> list[Finding]:
    """A check that cannot be finished does not stop the others."""
    findings = []
    try:
        for finding in check:
            findings.append(finding)
    except (OSError, SpamoddsError) as error:
        fix = RUN_AS_OWNER if isinstance(error, PermissionError) else ""
        findings.append(Finding(Level.UNKNOWN, topic, f"cannot be checked: {error}", fix))
    return findings


def check_state(settings: Settings) -> Iterator[Finding]:
    yield from state.check_folder(Path(settings.state))
    with Trainer(settings) as trainer:
        status = trainer.status()
    yield from state.check_model(status)
    if settings.ledger:
        yield from state.check_shared_ledger(status, ledger_problem(settings))
    else:
        yield from state.check_local_ledger(status)
    yield from state.check_decisions(settings)
    yield from check_kept_mail(settings)
    if not status.ledger_problem:
        with Trainer(settings) as trainer:
            yield from check_sweep(trainer, settings.sweep)
            yield from check_reporters(trainer)


def check_mail_server(
    postfix_config: Path | None, settings: Settings, address: Address, is_trained: bool
) -> Iterator[Finding]:
    """With a state folder other than the default, a mail server that has never run is not checked."""
    is_named = bool(postfix_config or os.environ.get("MAIL_CONFIG"))
    is_required = is_named or settings.state == Settings().state
    if is_named or find_tool("postconf"):
        try:
            postfix = Postfix(postfix_config)
        except OSError:
            if is_required:
                raise
            return
        if is_required or os.path.lexists(postfix.queue / "pid/master.pid"):
            yield from check_postfix(postfix, address)
            chain = postfix_milter_chain(postfix, address)
            yield from check_verifiers(chain, settings)
            content_filters = [service.parameters["content_filter"] for service in postfix.services()]
            yield from check_filter_chain(settings, chain.before + content_filters, is_trained)
    elif is_required and sendmail.CONFIG.exists():
        yield from sendmail.check_sendmail(sendmail.CONFIG, address)
        chain = sendmail.sendmail_milter_chain(sendmail.CONFIG, address)
        yield from check_verifiers(chain, settings)
        yield from check_filter_chain(settings, chain.before, is_trained)
