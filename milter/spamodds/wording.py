"""Put counts, times and scores into words, for the commands, the reports and the log."""

import time


def counted(count: int, noun: str = "message") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith(('h', 'x')) else 's'}"


def local_time(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))


def score_text(log_odds: float | None, missing: str = "none") -> str:
    return missing if log_odds is None else f"{log_odds:z.2f}"
