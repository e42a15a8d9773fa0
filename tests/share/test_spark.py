"""The Parquet exports of several nights in PySpark, by the recipe in the docs."""

import re

import duckdb
import pytest

from builder import ClaudeSession, Files, bundle, stack
from scripts.references import ROOT

pytestmark = pytest.mark.spark


def test_spark_reads_every_table_and_runs_the_recipe(evtui, tmp_path, monkeypatch):
    from pyspark.sql import SparkSession

    (tmp_path / "nights").mkdir()
    session = ClaudeSession().prompt("Hi").shell("ls").say("Done").files()
    for night, faults in enumerate([("stream_cut",), ("stream_cut", "run_failed"), (None,)]):
        files = Files().merge(bundle(seed=night), "replay").merge(session if night else Files(), "laptop")
        for fault in faults:
            files.merge(stack(fault, seed=night), f"job-{fault}")
        assert evtui("export", files, "--each", "--out", tmp_path / f"nights/2026-05-0{night + 1}").code == 0
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    spark = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false").getOrCreate()
    try:
        for table in (path.name for path in (tmp_path / "nights/2026-05-01").iterdir()):
            read, expected = spark.read.parquet(f"nights/*/{table}"), duckdb.sql(f"FROM 'nights/*/{table}'")
            assert (read.columns, len(read.collect())) == (expected.columns, len(expected.fetchall()))
            assert "binary" not in dict(read.dtypes).values()
        (recipe,) = re.findall(
            r"```python\n(.*?)```", (ROOT / "docs/sharing.md").read_text("utf-8"), re.DOTALL
        )
        names = {}
        exec(recipe, names)
        assert [(row.cause_rule, row.failures) for row in names["causes"].collect()] == [
            ("transport.cut", 2),
            ("sdk.failed", 1),
        ]
    finally:
        spark.stop()
