"""The versions of the tables that tokens depend on, which an upgrade of Python or a library can change."""

import unicodedata
from pathlib import Path

import publicsuffixlist
from xxhash import xxh3_64_hexdigest


def table_versions() -> list[str]:
    suffixes = xxh3_64_hexdigest(Path(publicsuffixlist.PSLFILE).read_bytes())
    return [f"unicode-{unicodedata.unidata_version}", f"suffixes-{suffixes}"]
