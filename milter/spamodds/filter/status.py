"""How the filter stands."""

from collections.abc import Callable

from msgspec import Struct

from spamodds.errors import SpamoddsError
from spamodds.filter.model_updater import require_ledger
from spamodds.ledger.ledger import Ledger
from spamodds.ledger.spool import Spool
from spamodds.model.files import Model, ModelError, ModelFiles
from spamodds.settings.scoring import ModelSettings


class Status(Struct):
    """Times are seconds since the epoch."""

    # The model that scoring uses.
    min_messages_per_class: int
    trained: bool = False
    spam: int = 0
    ham: int = 0
    # Exact after a rebuild; tokens that only the delta has are not counted.
    tokens: int = 0
    model_bytes: int = 0
    model_time: float | None = None
    model_problem: str | None = None
    # The ledger. While it has a problem, the figures that follow `spooled` are unknown.
    ledger: str = ""
    ledger_problem: str | None = None
    spooled: int = 0
    ledger_bytes: int = 0
    # Changes that the ledger has and the model has not.
    behind: int = 0
    last_learned: float | None = None
    corrections_spam: int = 0
    corrections_ham: int = 0


def read_status(
    files: ModelFiles, ledger: Callable[[], Ledger], spool: Spool, settings: ModelSettings
) -> Status:
    status = Status(settings.min_messages_per_class)
    try:
        _describe_model(status, files.load())
    except (SpamoddsError, OSError) as error:
        never_built = isinstance(error, ModelError) and not files.exist()
        status.model_problem = None if never_built else str(error)
    try:
        status.ledger = ledger().database.location
        status.spooled = len(spool)
        _describe_ledger(status, ledger(), files)
    except (SpamoddsError, OSError) as error:
        status.ledger_problem = str(error)
    return status


def _describe_model(status: Status, model: Model) -> None:
    status.spam, status.ham = model.base.spam + model.delta.spam, model.base.ham + model.delta.ham
    status.trained = min(status.spam, status.ham) >= status.min_messages_per_class
    status.tokens = max(model.base.tokens, model.delta.tokens)
    status.model_bytes, status.model_time = model.size, model.time


def _describe_ledger(status: Status, ledger: Ledger, files: ModelFiles) -> None:
    if not ledger.database.exists():
        require_ledger(ledger, None, files)
        return
    with ledger.reading() as reader:
        head, status.ledger_bytes = reader.head, ledger.database.size()
    require_ledger(ledger, head, files)
    model = files.published()
    follows = model and model.stamp.ledger == head.id and model.stamp.position <= head.position
    status.behind = head.position - model.stamp.position if model and follows else head.spam + head.ham
    if status.behind and not model:
        status.model_problem = status.model_problem or "the model is missing"
    status.last_learned = head.last_learned
    status.corrections_spam, status.corrections_ham = head.corrections_spam, head.corrections_ham
