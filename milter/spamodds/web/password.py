"""The console's password, of which the state folder has a salted hash."""

import unicodedata

from werkzeug.security import check_password_hash, generate_password_hash

from spamodds.errors import UsageError
from spamodds.settings.schema import Settings
from spamodds.state import StateFolder

FILE = "web-password"
MIN_CHARS, MAX_CHARS = 10, 200
# Debian 12's Werkzeug cannot read scrypt, which later ones would choose.
METHOD = "pbkdf2:sha256:600000"


class Password:
    def __init__(self, settings: Settings) -> None:
        self._state = StateFolder(settings.state)

    def set(self, password: str) -> None:
        if not MIN_CHARS <= len(password := _normal(password)) <= MAX_CHARS:
            raise UsageError(f"the password must have from {MIN_CHARS} to {MAX_CHARS} characters")
        self._state.write(FILE, f"{generate_password_hash(password, METHOD)}\n".encode())

    def stored(self) -> str:
        """The hash, or nothing if no password is set."""
        try:
            return self._state.read(FILE).decode(errors="replace").strip()
        except FileNotFoundError:
            return ""


def matches(stored: str, password: str) -> bool:
    try:
        return check_password_hash(stored, _normal(password))
    except (ValueError, TypeError):
        # The file is damaged.
        return False


def _normal(password: str) -> str:
    """A terminal and a phone may spell an accent differently, and pasting adds spaces."""
    return unicodedata.normalize("NFKC", password).strip()
