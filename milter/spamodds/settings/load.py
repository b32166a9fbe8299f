"""Read and validate the configuration file."""

from pathlib import Path

import msgspec

from spamodds.settings.schema import Settings


def load_settings(config: Path | None, state: Path | None) -> Settings:
    settings = msgspec.yaml.decode(config.read_bytes(), type=Settings) if config else Settings()
    return msgspec.structs.replace(settings, state=str(state)) if state else settings
