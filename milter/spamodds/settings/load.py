"""Find and read the configuration file."""

import os
from pathlib import Path

from msgspec.structs import replace

from spamodds.errors import ConfigError
from spamodds.settings.schema import Settings

DEFAULT_FILE = Path("/etc/spamodds/spamodds.yaml")
MAX_FILE_BYTES = 4_000_000


def config_file(config: Path | None, state: Path | None) -> Path | None:
    """The file in force. `--state` alone names a filter of its own, apart from the machine's."""
    if config is None and state is None and os.path.lexists(DEFAULT_FILE):
        return DEFAULT_FILE
    return config


def load_settings(config: Path | None, state: Path | None) -> Settings:
    path = config_file(config, state)
    settings = read_file(path) if path else Settings()
    return replace(settings, state=str(state)) if state else settings


def read_file(path: Path) -> Settings:
    # Importing PyYAML takes as long as scoring hundreds of messages.
    from spamodds.settings.document import Mistake, read_settings

    try:
        with path.open("rb") as file:
            document = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path}: cannot read the settings: {error.strerror}") from None
    if len(document) > MAX_FILE_BYTES:
        raise ConfigError(f"{path}: a settings file can have at most {MAX_FILE_BYTES:,} bytes")
    try:
        settings = read_settings(document)
    except Mistake as mistake:
        raise ConfigError(f"{path}{f':{mistake.line}' if mistake.line else ''}: {mistake}") from None
    # The daemon and the commands start in different folders, and must agree on the state.
    return replace(settings, state=str(path.absolute().parent / os.path.expanduser(settings.state)))  # noqa: PTH111
