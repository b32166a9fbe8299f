"""Print config/dovecot/sieve/report-ham.sieve, with the folder names that `learn --mailbox` knows.

.venv/bin/python scripts/report-ham-sieve.py >config/dovecot/sieve/report-ham.sieve
"""

import re
import textwrap
import unicodedata
from collections.abc import Iterable

from spamodds.sources.account.roles import COMMON_NAMES, DISCARDED, SUSPECT

SCRIPT = """\
require ["copy", "environment", "imapsieve", "regex", "special-use", "variables", "vnd.dovecot.pipe"];

if environment :matches "imap.mailbox" "*" {
  set "folder" "${1}";
}
set "name" "${folder}";
if string :comparator "i;ascii-casemap" :regex "${folder}" "^(.*[./])?no[nt]?[ _-]*(spam|junk)$" {
  set "name" "${1}";
}

# Deleting spam, or sorting it into another spam folder, does not make it good mail.
# Mail clients make such folders of their own, so the usual names count too.
# These are the names that `spamodds learn --mailbox` knows. Sieve ignores case only in ASCII.
set "edge" "[[:space:][:punct:]0-9]";
if anyof (
  specialuse_exists "${folder}" "\\\\Trash",
  specialuse_exists "${folder}" "\\\\Junk",
  string :comparator "i;ascii-casemap" :regex "${name}" [
%s
  ],
  string :comparator "i;ascii-casemap" :regex "/${name}/" [
%s
  ]
) {
  stop;
}

if environment :matches "imap.user" "*" {
  pipe :copy "report" ["ham", "${1}"];
}"""


def spellings(names: Iterable[str]) -> str:
    """Each name in its usual cases, with and without accents."""
    found = {}
    for name in (" ".join(name.split()) for name in names):
        bare = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", name)))
        for text in (name, bare):
            for spelling in (text, text.capitalize(), text.title(), text.upper()):
                found.setdefault(spelling.encode().lower(), re.sub("[ -]", ".?", spelling))
    return " ".join(found.values())


def keys(names: Iterable[str], pattern: str) -> str:
    lines = textwrap.wrap(spellings(names), 80, break_long_words=False)
    return ",\n".join(f'    "{pattern % line.replace(" ", "|")}"' for line in lines)


if __name__ == "__main__":
    names = [name for role in DISCARDED for name in COMMON_NAMES[role].split(",")]
    unmatched = [name for name in names if not any(part in name for part in SUSPECT)]
    print(SCRIPT % (keys(SUSPECT, "%s"), keys(unmatched, "${edge}(%s)${edge}")))
