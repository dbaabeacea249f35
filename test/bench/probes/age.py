"""The cost of a late batch against batch 100, from a watched folder to a file sink with retention."""

from __future__ import annotations

import argparse
import time
from pathlib import Path
from statistics import median

import process
import progress
from probes.lab import Lab, at_least, expect, publish, spacing_ms

EARLY = 100
BLOCK = 50  # batches whose spacing is one sample; the logs are compacted several times in each
BACKLOG = 200  # files kept waiting, so that the query never idles and always has as much to list
MOST_COST = 1.2

# Files are dated one second apart, so maxFileAge covers EARLY files.
SOURCE_OPTIONS = {"cleanSource": "delete", "maxFileAge": f"{EARLY}s"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--batches", type=at_least(EARLY + 2 * BLOCK), default=50_000, help="batches to run")
    add("--source", choices=list(SOURCE_OPTIONS), default="cleanSource", help="what bounds the source's log")
    add(
        "--retention",
        default="200ms",
        help="the sink's retention; it should fill before batch 100 or soon after",
    )


def pipeline(args: argparse.Namespace) -> dict[str, object]:
    options = {"path": "in", "maxFilesPerTrigger": 1, args.source: SOURCE_OPTIONS[args.source]}
    sink = {"format": "json", "options": {"path": "out", "retention": args.retention}}
    return {
        "sources": {"ids": {"format": "json", "schema": "id BIGINT", "options": options}},
        "queries": [{"name": "age", "sql": "SELECT id FROM ids", "checkpointLocation": "checkpoint", "sink": sink}],
    }


def run(lab: Lab, args: argparse.Namespace) -> None:
    folder = lab.stage(pipeline(args))
    first, fed, early_rss = time.time() - args.batches - 2 * BACKLOG, 0, 0
    with lab.start(folder) as live:
        for done in range(BLOCK, args.batches + BLOCK, BLOCK):
            for number in range(fed, done + BACKLOG):
                publish(input_file(folder, number), f'{{"id":{number}}}\n', first + number)
                if args.source == "maxFileAge":  # the source removes nothing, so its producer does
                    input_file(folder, number - 2 * BACKLOG).unlink(missing_ok=True)
            fed = done + BACKLOG
            live.await_batches(done)
            if done == EARLY:
                early_rss = process.peak_rss(live.child.pid)
        late_rss = process.peak_rss(live.child.pid)

    batches = progress.read(folder)
    expect("batches of one row", sum(batch.input_rows == 1 for batch in batches), len(batches), folder)
    written = {path.read_text() for path in (folder / "out").glob("part-*")}
    expect("distinct rows written", len(written), len(batches), folder)

    window = min(10, (args.batches - EARLY) // (2 * BLOCK)) * BLOCK
    starts = sorted({*range(EARLY, args.batches - window, max(window, args.batches // 10)), args.batches - window})
    costs = [cost_ms(batches[start : start + window]) for start in starts]
    for start, cost in zip(starts, costs, strict=True):
        print(f"batches {start:>7,} to {start + window:>7,}: {cost:.3f} ms each")
    print(f"peak memory: {early_rss / 2**20:.0f} MiB at batch {EARLY}, {late_rss / 2**20:.0f} MiB at the end")
    for name in ("checkpoint", "out/_spark_metadata"):
        sizes = [path.stat().st_size for path in (folder / name).rglob("*") if path.is_file()]
        print(f"{name}: {len(sizes):,} files, {sum(sizes) / 1024:,.0f} KiB")
    ratio = costs[-1] / costs[0]
    lab.verdict(
        f"with {args.source}, {costs[0]:.3f} ms at batch {EARLY}, {costs[-1]:.3f} ms at {args.batches:,}, {ratio:.2f}x",
        f"the same, taken as at most {MOST_COST}x",
        ratio <= MOST_COST,
    )


def input_file(folder: Path, number: int) -> Path:
    return folder / "in" / f"{number:08}.json"


def cost_ms(batches: list[progress.Batch]) -> float:
    return median(spacing_ms(batches[start : start + BLOCK]) for start in range(0, len(batches), BLOCK))
