"""What the daemon keeps of a job on the disk."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import orjson
import trio
from pydantic import TypeAdapter

from scraper.daemon.models import Choice, PendingEdit, Problem, Settings
from scraper.daemon.protocol import Version
from scraper.outputs.disk import replace_file
from scraper.values.failures import StorageError


@dataclass(frozen=True)
class Edit:
    """The job's files or settings pass the check, but are not those of the accepted version."""

    digest: str
    meaning: str
    warnings: list[Problem]
    refusal: list[Problem] = field(default_factory=list)
    """Why the run has not taken it."""

    @staticmethod
    def of(version: Version, *refusal: Problem) -> Edit:
        return Edit(version.digest, version.meaning, version.warnings, list(refusal))

    def refusal_of(self, version: Version) -> list[Problem]:
        is_same = (self.digest, self.meaning) == (version.digest, version.meaning)
        return self.refusal if is_same else []


@dataclass
class Record:
    file: str
    settings: Settings = field(default_factory=Settings)
    accepted: Version | None = None
    is_stopped: bool = False
    is_finished: bool = False  # After a crash, only the journal may show that it has finished.
    edit: Edit | None = None
    stopped_at: float = 0
    alerted_at: float = 0

    @property
    def keeps_run(self) -> bool:
        """Whether its settings are those of the accepted version's run."""
        now, then = self.settings, self.accepted.settings if self.accepted else None
        return then is not None and (now.args, now.state) == (then.args, then.state)

    def pending_edit(self, has_failures: bool) -> PendingEdit | None:
        if not (edit := self.edit):
            return None
        choices: list[Choice]
        if self.is_finished:
            reason = "The run has finished, and an edit does not begin another."
            can_retry = has_failures and self.keeps_run and not edit.refusal
            anew: Choice = "fresh" if self.is_stopped else "run"  # `start` would only end the stop.
            choices = ["retry", anew] if can_retry else [anew]
        elif edit.refusal:
            reason, choices = "The unfinished run has refused the edit.", ["apply", "fresh"]
        else:
            reason = "The job is stopped."
            choices = ["resume", "fresh"] if self.keeps_run else ["fresh"]
        return PendingEdit(edit.digest, reason, choices)

    @staticmethod
    def load(path: Path) -> Record:
        return _RECORD.validate_json(path.read_bytes())

    async def save(self, path: Path) -> None:
        await store(path, orjson.dumps(self), 0o600)


_RECORD = TypeAdapter(Record)


async def store(path: Path, data: bytes, mode: int) -> None:
    try:
        await trio.to_thread.run_sync(replace_file, path, data, mode)
    except OSError as error:
        raise StorageError(f"cannot write {path}: {error.strerror}") from error
