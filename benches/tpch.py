"""Time TPC-H at scale factor 1 in joinlab, Spark and DuckDB, check that the answers agree, and print the table.

    pip install pyspark==4.3.0 duckdb duckdb-extensions duckdb-extension-tpch   # and Java 17 or later
    cargo build --release && python benches/tpch.py target/release/joinlab target/tpch

The folder keeps the tables and the queries, which DuckDB's extension makes. Every engine reads the same Parquet files.
"""

import importlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

RUNS = 3
QUERIES = range(1, 23)
TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]
SHOWN_ROWS = 1000

Rows = list[list[str]]
Timed = tuple[Rows, float]
Engine = Callable[[Path], Rows]


def make_files(folder: Path) -> None:
    importlib.import_module("duckdb_extensions").import_extension("tpch")
    duckdb = importlib.import_module("duckdb").connect()
    duckdb.sql("LOAD tpch; CALL dbgen(sf = 1)")
    (folder / "tables").mkdir(parents=True)
    for table in TABLES:
        duckdb.sql(f"COPY {table} TO '{folder}/tables/{table}.parquet'")
    for number, query in duckdb.sql("SELECT query_nr, query FROM tpch_queries()").fetchall():
        (folder / f"{number}.sql").write_text(query)


def best_time(engine: Engine, query: Path) -> Timed:
    times = []
    for _ in range(RUNS):
        before = time.perf_counter()
        rows = engine(query)
        times.append(time.perf_counter() - before)
    return rows, min(times)


def start_joinlab(binary: str, folder: Path) -> Engine:
    def run(query: Path) -> Rows:
        printed = subprocess.check_output([binary, "run", query, "--tables", folder / "tables"], text=True)
        lines = [line for line in printed.splitlines() if line.startswith("|")]
        return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines[1:]]

    return run


def start_spark(folder: Path) -> Engine:
    settings = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false", "spark.driver.memory": "4g"}
    builder = importlib.import_module("pyspark.sql").SparkSession.builder
    spark = builder.master("local[4]").config(map={**settings, "spark.log.level": "OFF"}).getOrCreate()
    for table in TABLES:
        spark.read.parquet(f"{folder}/tables/{table}.parquet").createOrReplaceTempView(table)

    def run(query: Path) -> Rows:
        return [[str(cell).strip() for cell in row] for row in spark.sql(query.read_text()).head(SHOWN_ROWS)]

    return run


def start_duckdb(folder: Path) -> Engine:
    duckdb = importlib.import_module("duckdb").connect()
    for table in TABLES:
        duckdb.sql(f"CREATE VIEW {table} AS FROM '{folder}/tables/{table}.parquet'")

    def run(query: Path) -> Rows:
        return [[str(cell).strip() for cell in row] for row in duckdb.sql(query.read_text()).fetchmany(SHOWN_ROWS)]

    return run


def nearly_equal(ours: Rows, theirs: Rows) -> bool:
    """DuckDB divides in floating point, and Spark rounds a decimal to six places."""

    def agree(a: str, b: str) -> bool:
        return a == b or abs(float(a) - float(b)) < 1e-5

    return len(ours) == len(theirs) and all(all(map(agree, a, b)) for a, b in zip(ours, theirs, strict=True))


def main(binary: str, folder: Path) -> None:
    if not folder.exists():
        make_files(folder)
    engines = [start_joinlab(binary, folder), start_spark(folder), start_duckdb(folder)]
    print("| Query | joinlab | Spark | DuckDB |\n|---|---|---|---|")
    ratios = []
    for number in QUERIES:
        # The engines take turns, because a shared machine's speed drifts from minute to minute.
        timed = [best_time(engine, folder / f"{number}.sql") for engine in engines]
        (rows, seconds), (spark_rows, spark), (duckdb_rows, duckdb) = timed
        if rows != spark_rows or not nearly_equal(rows, duckdb_rows):
            sys.exit(f"The answers to query {number} differ")
        ratios.append((spark / seconds, duckdb / seconds))
        cells = [f"{theirs:.2f} s ({theirs / seconds:.1f}×)" for theirs in (spark, duckdb)]
        print(f"| {number} | {seconds:.3f} s | {' | '.join(cells)} |")
    means = [f"{statistics.geometric_mean(column):.2f}×" for column in zip(*ratios, strict=True)]
    print(f"| Geometric mean | | {' | '.join(means)} |")


if __name__ == "__main__":
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    main(sys.argv[1], Path(sys.argv[2]).resolve())
