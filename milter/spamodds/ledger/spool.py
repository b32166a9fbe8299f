"""Reports that wait in the state folder, a file each, while the ledger is out of reach."""

import time
from collections.abc import Callable

import msgspec
from xxhash import xxh3_64_hexdigest

from spamodds.errors import DataError, TemporaryError
from spamodds.ledger.records import Claim
from spamodds.ledger.training import ReportLimitError
from spamodds.mail.extract import unpack
from spamodds.state import StateFolder

SUFFIX = ".report"
MAX_REPORTS = 20_000


class SpooledReport(msgspec.Struct, frozen=True):
    claim: Claim
    reporter: str
    format: int = 2


class Spool:
    def __init__(self, folder: StateFolder) -> None:
        self._folder = folder

    def __len__(self) -> int:
        return len(self._folder.names(SUFFIX))

    def add(self, report: SpooledReport, daily_limit: int) -> None:
        waiting = self._folder.names(SUFFIX)
        ending = f"-{xxh3_64_hexdigest(report.reporter.encode())}{SUFFIX}"
        if sum(name.endswith(ending) for name in waiting) >= daily_limit:
            raise ReportLimitError(report.reporter, daily_limit)
        if len(waiting) >= MAX_REPORTS:
            raise TemporaryError(f"{MAX_REPORTS} reports are already waiting for the ledger")
        # The names give the order, even if the clock has been set back.
        last = waiting[-1].partition("-")[0] if waiting else ""
        number = max(time.time_ns(), int(last) + 1 if last.isdecimal() else 0)
        self._folder.write(f"{number:020}{ending}", msgspec.msgpack.encode(report))

    def drain(self, apply: Callable[[SpooledReport], object]) -> None:
        """Hand over the reports, oldest first. A crash repeats one at most, which changes nothing."""
        while len(self):
            with self._folder.locked("spool"):
                for name in self._folder.names(SUFFIX):
                    apply(self._read(name))
                    (self._folder.path / name).unlink()

    def _read(self, name: str) -> SpooledReport:
        try:
            report = msgspec.msgpack.decode(self._folder.read(name), type=SpooledReport)
            unpack(report.claim.extract)
        except (msgspec.DecodeError, DataError) as error:
            aside = (self._folder.path / name).rename(self._folder.path / f"{name}.damaged")
            raise DataError(f"a waiting report is damaged ({error}). It was moved to {aside}") from error
        return report
