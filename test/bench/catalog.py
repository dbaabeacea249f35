"""The workloads, and what the driver must know of each beyond its folder."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent

# The generator fixes the size of `trigger`, so its result is known in advance.
TRIGGER_EVENTS = 400
TRIGGER_DIGEST = "200 batches, 400 rows in, 10 keys"

# Each stream's part of 50 generated events.
NEXMARK_SHARES = {"person": 1, "auction": 3, "bid": 46}


@dataclass(frozen=True)
class Workload:
    name: str
    sink: str  # the sink format in pipeline.yaml
    columns: str = ""  # the output columns, with DuckDB's types
    stateful: bool = True
    partition_by: tuple[str, ...] = ()  # the output columns that are folder names
    nexmark_streams: tuple[str, ...] = ()  # the streams that a Nexmark query reads

    @property
    def is_nexmark(self) -> bool:
        return bool(self.nexmark_streams)

    @property
    def input(self) -> str:
        """The generator's name for the input."""
        return "nexmark" if self.is_nexmark else self.name

    @property
    def folder(self) -> Path:
        return HERE / "workloads" / ("nexmark" if self.is_nexmark else "") / self.name

    @property
    def measures_triggers(self) -> bool:
        return self.name == "trigger"

    def events_read(self, generated: int) -> int:
        if self.is_nexmark:
            return sum(generated * NEXMARK_SHARES[stream] // 50 for stream in self.nexmark_streams)
        return TRIGGER_EVENTS if self.measures_triggers else generated


CORE = {
    workload.name: workload
    for workload in (
        Workload("ysb", "json", "window_start TIMESTAMP, campaign_id VARCHAR, view_count BIGINT"),
        Workload(
            "etl",
            "parquet",
            "order_id BIGINT, email VARCHAR, listing VARCHAR, total DOUBLE, tier VARCHAR, order_date DATE, ts TIMESTAMP",
            stateful=False,
        ),
        Workload(
            "keyed",
            "json",
            "window_start TIMESTAMP, account VARCHAR, total DOUBLE, mean DOUBLE, largest DOUBLE",
        ),
        Workload("dedup", "json", "event_id VARCHAR, user_id BIGINT, amount DOUBLE, ts TIMESTAMP"),
        Workload(
            "join",
            "json",
            "click_id BIGINT, impression_id BIGINT, ad_id INTEGER, country VARCHAR, cost DOUBLE, clicked_at TIMESTAMP",
        ),
        Workload(
            "csv",
            "csv",
            "shipment_id BIGINT, country VARCHAR, address VARCHAR, note VARCHAR, total_weight DOUBLE, due DATE, ts TIMESTAMP",
            stateful=False,
        ),
        Workload("trigger", "noop"),
    )
}


def _nexmark(name: str, streams: str, columns: str, stateful: bool = True) -> Workload:
    return Workload(name, "json", columns, stateful, nexmark_streams=tuple(streams.split()))


def _by_price_band(*counts: str) -> str:
    return ", ".join(f"{band}{count} BIGINT" for count in counts for band in ("", "low_", "middle_", "high_"))


_BID = "auction BIGINT, bidder BIGINT, price BIGINT"
_TIMED_BID = f"{_BID}, date_time TIMESTAMP"
_CONVERTED_BID = "auction BIGINT, bidder BIGINT, price DECIMAL(24,3), date_time TIMESTAMP, extra VARCHAR"
_STATISTICS = f"day DATE, {_by_price_band('bids', 'bidders', 'auctions')}"

NEXMARK = {
    workload.name: workload
    for workload in (
        _nexmark("q0", "bid", f"{_TIMED_BID}, extra VARCHAR", stateful=False),
        _nexmark("q1", "bid", _CONVERTED_BID, stateful=False),
        _nexmark("q2", "bid", "auction BIGINT, price BIGINT", stateful=False),
        _nexmark("q3", "person auction", "name VARCHAR, city VARCHAR, state VARCHAR, id BIGINT"),
        _nexmark("q4", "auction bid", "category BIGINT, mean_price DOUBLE"),
        _nexmark("q5", "bid", "window_start TIMESTAMP, auction BIGINT, num BIGINT"),
        _nexmark("q7", "bid", f"{_TIMED_BID}, extra VARCHAR"),
        _nexmark("q8", "person auction", "id BIGINT, name VARCHAR, window_start TIMESTAMP"),
        _nexmark(
            "q9",
            "auction bid",
            "id BIGINT, item_name VARCHAR, seller BIGINT, category BIGINT, bidder BIGINT, price BIGINT, bid_time TIMESTAMP",
        ),
        Workload(
            "q10",
            "csv",
            f"{_TIMED_BID}, extra VARCHAR, dt VARCHAR, hm VARCHAR",
            stateful=False,
            partition_by=("dt", "hm"),
            nexmark_streams=("bid",),
        ),
        _nexmark("q11", "bid", "bidder BIGINT, bids BIGINT, session_start TIMESTAMP, session_end TIMESTAMP"),
        _nexmark("q13", "bid", f"{_TIMED_BID}, value VARCHAR", stateful=False),
        _nexmark("q14", "bid", f"{_CONVERTED_BID}, time_of_day VARCHAR, c_count BIGINT", stateful=False),
        _nexmark("q15", "bid", _STATISTICS),
        _nexmark("q16", "bid", f"channel VARCHAR, last_minute VARCHAR, {_STATISTICS}"),
        _nexmark(
            "q17",
            "bid",
            f"auction BIGINT, day DATE, {_by_price_band('bids')}, lowest BIGINT, highest BIGINT, mean DOUBLE, total BIGINT",
        ),
        _nexmark("q18", "bid", f"{_TIMED_BID}, channel VARCHAR, url VARCHAR, extra VARCHAR"),
        _nexmark("q19", "bid", f"{_TIMED_BID}, ranking BIGINT"),
        _nexmark(
            "q20",
            "auction bid",
            f"{_TIMED_BID}, channel VARCHAR, url VARCHAR, item_name VARCHAR, description VARCHAR, "
            "initial_bid BIGINT, reserve BIGINT, expires TIMESTAMP, seller BIGINT",
        ),
        _nexmark("q21", "bid", f"{_BID}, channel VARCHAR, channel_id VARCHAR", stateful=False),
        _nexmark("q22", "bid", f"{_BID}, channel VARCHAR, dir1 VARCHAR, dir2 VARCHAR, dir3 VARCHAR", stateful=False),
    )
}

WORKLOADS = CORE | NEXMARK
GROUPS = {"core": list(CORE), "nexmark": list(NEXMARK)}
