"""`scraper daemon`."""

import argparse
import json
import logging
import os
from datetime import UTC, datetime

from scraper.cli.terminal import harmless
from scraper.values.failures import Failure, Refused
from scraper.values.memory import DEFAULT_LIMIT, LIMIT_VARIABLE, memory_limit
from scraper.values.units import parse_duration


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", nargs="?", default=".", metavar="FOLDER", help="default: this one")
    add("--port", type=int, default=7227, metavar="N", help="default: 7227; 0 takes a free one")
    add("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    add(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="also answer to this host name, as behind a reverse proxy",
    )
    add("--memory", metavar="SIZE", help=f"each job's memory budget (default: {DEFAULT_LIMIT})")
    add("--log-format", choices=("text", "json"), default="text")
    add(
        "--patience",
        default="5m",
        metavar="TIME",
        help="restart a job whose process is stuck for this long (default: 5m)",
    )


def perform(options: argparse.Namespace) -> int:
    try:
        patience = parse_duration(options.patience)
    except Failure as failure:
        raise Refused(f"--patience: {failure.message}") from None
    if patience < 1:
        raise Refused("--patience is at least 1s")
    os.environ[LIMIT_VARIABLE] = str(memory_limit(options.memory))

    from scraper.daemon.server import run_daemon

    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines() if options.log_format == "json" else _Text())
    logging.basicConfig(handlers=[handler])
    logger = logging.getLogger("scraper.daemon")
    logger.setLevel(logging.INFO)

    def on_ready(url: str, token: str) -> None:
        logger.info("Listening on %s.", url)
        # Not in the log, which is often read by more people than may run programs here.
        print(f"The dashboard is at {url}/?token={token}", flush=True)

    run_daemon(options.folder, (options.host, options.port), options.allow_host, patience, on_ready)
    return 0


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = self.formatTime(record, "%Y-%m-%d %H:%M:%S")
        head = f"{time} {record.job}: " if hasattr(record, "job") else f"{time} "
        return harmless(head + super().format(record).replace("\n", "\n    "))


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(
            {
                "time": datetime.fromtimestamp(record.created, UTC).isoformat(),
                "level": record.levelname.lower(),
                "job": getattr(record, "job", None),
                "source": getattr(record, "source", "daemon"),
                "message": super().format(record),
            }
        )
