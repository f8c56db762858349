"""Log lines, and a status line on a terminal."""

import logging
import math
import shutil
import sys
import time

import click

lazy from onlinew2v.stream import Progress

logger = logging.getLogger("onlinew2v")

_CLEAR_LINE = "\r\x1b[K"
_LOG_SECONDS = 10.0


class LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = (
            ""
            if record.levelno <= logging.INFO or "compiling" in record.msg
            else f"{record.levelname.lower()}: "
        )
        start = _CLEAR_LINE if sys.stderr.isatty() else time.strftime("%Y-%m-%d %H:%M:%S ")
        click.echo(f"{start}{level}{record.getMessage()}", err=True)


def short(number: float) -> str:
    power = min(int(math.log10(max(number, 1))) // 3, 4)
    return f"{number / 1000**power:.{1 if power else 0}f}{' kMGT'[power]}".strip()


def describe(progress: Progress) -> str:
    stats = progress.stats
    parts = [
        f"{short(stats.tokens)} tokens",
        f"{short(progress.rate)}/s",
        f"{stats.vocab_size:,} words",
        f"loss {stats.loss:.2f}",
        f"{stats.unknown_rate:.1%} unknown",
    ]
    sources = progress.sources
    parts += [
        f"lag {short(status.lag)}{'B' * (status.unit == 'bytes')}"
        for status in sources.values()
        if status.lag
    ]
    counts = {
        "skipped": progress.bad_records,
        "filtered out": sum(status.filtered_records for status in sources.values()),
        "passed over without the field": sum(each.missing_records for each in sources.values()),
        "files passed over": sum(status.passed_over_files for status in sources.values()),
        "losses": sum(status.losses for status in sources.values()),
        "events open": sum(status.open_events for status in sources.values()),
        "sequences cut": sum(status.cut_sequences for status in sources.values()),
    }
    parts += [f"{count:,} {what}" for what, count in counts.items() if count]
    parts += [f"{name} is down" for name, status in sources.items() if not status.is_up]
    return ", ".join(parts)


class StatusLine:
    def __init__(self) -> None:
        self._logged_at = time.monotonic()

    def __call__(self, progress: Progress) -> None:
        if sys.stderr.isatty():
            width = shutil.get_terminal_size().columns - 1
            click.echo(_CLEAR_LINE + describe(progress)[:width], err=True, nl=False)
        elif time.monotonic() - self._logged_at >= _LOG_SECONDS:
            self._logged_at = time.monotonic()
            logger.info("%s", describe(progress))

    @staticmethod
    def clear() -> None:
        if sys.stderr.isatty():
            click.echo(_CLEAR_LINE, err=True, nl=False)
