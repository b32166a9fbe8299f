"""Labels as people write them: in a column, or in the name of a folder or file."""

import functools
import os
import re
import unicodedata

from spamodds.label import Label

WORDS = {
    **dict.fromkeys(("spam", "junk"), Label.SPAM),
    **dict.fromkeys(("ham", "notspam", "nonspam", "nospam", "notjunk", "legit", "legitimate"), Label.HAM),
}
FLAGS = {
    **dict.fromkeys(("1", "1.0", "true", "yes"), Label.SPAM),
    **dict.fromkeys(("0", "0.0", "false", "no"), Label.HAM),
}
# What may stand beside the label in a name. Any other word could change its meaning: `spam-reports`.
FILLERS = re.compile(r"\b(?:easy|hard|train|training|test|testing|inbox|e mail|e?mails?|mbox|sbd|gz)\b")


def label_of_word(word: str) -> Label | None:
    return WORDS.get(word) or WORDS.get(re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", word).lower()))


@functools.lru_cache(maxsize=64)
def label_of_folder(name: str) -> Label | None:
    """The label that a name like `ham`, `easy_ham_2`, `.Junk` or `spam.mbox` stands for."""
    return label_of_word(FILLERS.sub("", re.sub(r"[\W\d_]+", " ", name.lower())))


def label_of_path(path: str, root: str) -> Label | None:
    """The label in the name of the file's folder, else of the file, else of a folder up to `root`."""
    folder, name = os.path.split(path)
    if os.path.basename(folder) in ("cur", "new"):
        folder, name = os.path.dirname(folder), ""
    if label := label_of_folder(os.path.basename(os.path.abspath(folder))):
        return label
    if len(found := {WORDS[word] for word in re.split(r"[.\d]", name.lower()) if word in WORDS}) == 1:
        return found.pop()
    above = folder[len(os.path.dirname(root.rstrip("/"))) :].split("/")
    return next(filter(None, map(label_of_folder, [name, *reversed(above)])), None)
