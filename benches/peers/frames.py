"""Answers the benchmark's questions with Polars or DuckDB, each in the fastest way that we found.

Prints CSV. The last line on standard error is the seconds spent, without Python's start and the
import. The peers know only the workload's own crawlers, add up only requests and bytes, and do not
sort, so they do less than crawlstat does.
"""

import argparse
import importlib
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

# The combined format, split at the spaces outside quotes.
FIELDS = [
    "ip",
    "ident",
    "user",
    "time",
    "zone",
    "request",
    "status",
    "bytes",
    "referer",
    "agent",
]
COMBINED_DAY = "[%d/%b/%Y"


@dataclass
class Task:
    question: str
    crawlers: str
    logs: list[str]

    @property
    def is_json(self) -> bool:
        return self.logs[0].endswith(".json")


def ask_polars(task: Task) -> None:
    import polars as pl

    if task.is_json:
        keys = {
            "time_iso8601": pl.String,
            "body_bytes_sent": pl.Int64,
            "http_user_agent": pl.String,
        }
        log = pl.scan_ndjson(task.logs, schema=keys).rename(
            {
                "time_iso8601": "time",
                "body_bytes_sent": "bytes",
                "http_user_agent": "agent",
            }
        )
        day_length, day_format = 10, "%Y-%m-%d"
    else:
        fields = {
            field: pl.Int64 if field == "bytes" else pl.String for field in FIELDS
        }
        log = pl.scan_csv(task.logs, separator=" ", has_header=False, schema=fields)
        day_length, day_format = 12, COMBINED_DAY

    totals = [pl.len().alias("requests"), pl.sum("bytes")]
    crawler = pl.col("agent").str.extract(task.crawlers, 0).alias("crawler")
    match task.question:
        case "day":
            # Grouping first leaves the regular expression thousands of rows instead of millions.
            table = (
                log.group_by("agent", day=pl.col("time").str.head(day_length))
                .agg(totals)
                .group_by(crawler, "day")
                .agg(pl.sum("requests", "bytes"))
                .filter(pl.col("crawler").is_not_null())
                .with_columns(pl.col("day").str.to_date(day_format))
            )
        case "path":
            url = pl.col("request").str.split_exact(" ", 1).struct[1]
            table = (
                log.filter(pl.col("agent").str.contains(task.crawlers))
                .group_by("agent", path=url.str.splitn("?", 2).struct[0])
                .agg(totals)
                .group_by(crawler, "path")
                .agg(pl.sum("requests", "bytes"))
            )
        case _:
            table = log.group_by("ip").agg(totals)
    table.collect(engine="streaming").write_csv(sys.stdout.buffer)


def ask_duckdb(task: Task) -> None:
    import duckdb

    if task.is_json:
        log = f"""
            select time_iso8601[:10] as day, body_bytes_sent as bytes, http_user_agent as agent
            from read_json({task.logs}, format = 'newline_delimited', columns = {{
                time_iso8601: 'varchar', body_bytes_sent: 'bigint', http_user_agent: 'varchar'}})"""
        day_format = "%Y-%m-%d"
    else:
        fields = {
            field: "bigint" if field == "bytes" else "varchar" for field in FIELDS
        }
        log = f"""
            select *, time[:12] as day
            from read_csv({task.logs}, columns = {fields}, auto_detect = false, header = false,
                delim = ' ', quote = '"', escape = '\\')"""
        day_format = COMBINED_DAY

    totals = "count(*) as requests, sum(bytes) as bytes"
    crawler = f"regexp_extract(agent, '{task.crawlers}') as crawler"
    match task.question:
        case "day":
            # The planner would move a `where`, with its regular expression, to every line.
            query = f"""
                select crawler, strptime(day, '{day_format}')::date as day,
                    sum(requests) as requests, sum(bytes) as bytes
                from (select {crawler}, day, {totals} from ({log}) group by agent, day)
                group by all having max(crawler) != ''"""
        case "path":
            query = f"""
                with lines as materialized (select agent, request, bytes from ({log})),
                    agents as materialized (select distinct agent from lines),
                    names as materialized (select agent, {crawler} from agents)
                select crawler, split_part(split_part(request, ' ', 2), '?', 1) as path, {totals}
                from lines join names using (agent) where crawler != '' group by all"""
        case _:
            query = f"select ip, {totals} from ({log}) group by all"
    duckdb.sql("set enable_progress_bar = false")
    duckdb.sql(f"copy ({query}) to '/dev/stdout' (header)")


PEERS: dict[str, Callable[[Task], None]] = {"polars": ask_polars, "duckdb": ask_duckdb}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("question", choices=["day", "path", "ip"])
    parser.add_argument(
        "crawlers", help="a regular expression that finds a crawler's name"
    )
    parser.add_argument("logs", nargs="+")
    arguments = parser.parse_args()

    importlib.import_module(arguments.peer)
    started = time.perf_counter()
    PEERS[arguments.peer](Task(arguments.question, arguments.crawlers, arguments.logs))
    print(time.perf_counter() - started, file=sys.stderr)


if __name__ == "__main__":
    main()
