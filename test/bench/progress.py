"""Reads a log of StreamingQueryProgress JSON, whether Spark's or the runner's."""

from __future__ import annotations

import json
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from peer import PROGRESS_LOG
from process import RunFailed


@dataclass(frozen=True)
class Batch:
    trigger_ms: float
    started_at: float  # seconds since the epoch
    input_rows: int
    state_rows: int

    @property
    def committed_at(self) -> float:
        return self.started_at + self.trigger_ms / 1000


def read(folder: Path) -> list[Batch]:
    path = folder / PROGRESS_LOG
    try:
        return list(map(_parse, path.read_text().splitlines())) if path.exists() else []
    except (KeyError, TypeError, ValueError) as error:
        raise RunFailed(f"{error!r} in {path}") from error


def digest(batches: list[Batch]) -> str:
    """Stands in for a digest of the output where the sink keeps none."""
    rows = sum(batch.input_rows for batch in batches)
    return f"{len(batches)} batches, {rows} rows in, {batches[-1].state_rows if batches else 0} keys"


def _parse(line: str) -> Batch:
    progress = json.loads(line)
    return Batch(
        trigger_ms=progress["durationMs"]["triggerExecution"],
        started_at=datetime.fromisoformat(progress["timestamp"]).timestamp(),
        input_rows=progress["numInputRows"],
        state_rows=sum(operator["numRowsTotal"] for operator in progress.get("stateOperators", [])),
    )
