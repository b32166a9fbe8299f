"""The target of scripts/fuzz: read any bytes as mail, and as a table or an mbox."""

import math
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["spamodds"]):
    from spamodds import sources
    from spamodds.mail.extract import pack, unpack
    from spamodds.mail.identity import identity
    from spamodds.mail.mime import Reader, parse
    from spamodds.sources.mbox import read_mbox
    from testkit.model import sample_estimator
    from testkit.tokens import TOKENIZER


def check(data: bytes) -> None:
    message = parse(data)
    stored = unpack(pack(message))
    assert identity(stored) == identity(message)
    keys = TOKENIZER.keys(message)
    assert [token.key for token in TOKENIZER.tokens(stored)] == memoryview(keys).cast("Q").tolist()
    assert math.isfinite(ESTIMATOR.log_odds(keys))

    reader, step = Reader(in_transit=True), len(data) % 97 + 1
    for at in range(0, len(data), step):
        reader.feed(data[at : at + step])
    assert reader.finish() == parse(data, in_transit=True)

    for item in read_mbox("mbox", None, iter([data])):
        item.message()
    # Finding a table's columns costs more than all the rest.
    if len(data) % 8 == 0:
        SOURCE.write_bytes(data)
        list(sources.read_table(str(SOURCE)))


if __name__ == "__main__":
    ESTIMATOR = sample_estimator()
    with tempfile.TemporaryDirectory() as folder:
        SOURCE = Path(folder) / "source"
        atheris.Setup(sys.argv, check)
        atheris.Fuzz()
