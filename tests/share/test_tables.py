import re
from pathlib import Path

import duckdb
import pytest

from builder import Files, GatewayLog, bundle, stack
from evtui.errors import QueryError

OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


def connect(out):
    """As someone without evtui would."""
    if out.is_file():
        return duckdb.connect(out, read_only=True, config=OFFLINE)
    connection = duckdb.connect(config=OFFLINE)
    for file in out.iterdir():
        connection.read_parquet(str(file)).create_view(file.stem)
    return connection


def everything(connection):
    names = [name for (name,) in connection.sql("SHOW TABLES").fetchall()]
    return {name: connection.sql(f"FROM {name}").fetchall() for name in names}


@pytest.mark.large
@pytest.mark.parametrize("ending", [".duckdb", ""])
def test_every_public_table_stands_alone(opened, exported, ending):
    workspace = opened(Files().merge(stack("run_failed"), "stack").merge(bundle(), "replay"))
    connection = connect(exported(workspace, ending))
    tables = everything(connection)
    assert set(tables) == {*workspace.tables.about, "evtui_export"}
    for name in workspace.tables.about:
        described = {row[0]: row[1] for row in connection.sql(f"DESCRIBE {name}").fetchall()}
        assert described == workspace.tables.columns(name) | {"export_id": "VARCHAR"}
        assert [(len(tables[name]),)] == list(workspace.query(f"SELECT count(*) FROM {name}").rows)
    assert connection.sql("SELECT format_version FROM evtui_export").fetchall() == [(1,)]


@pytest.mark.large
@pytest.mark.parametrize(("ending", "reveal"), [(".duckdb", True), ("", False)])
def test_no_cell_holds_a_secret(opened, exported, ending, reveal):
    evidence, unshaped = stack("leaked_secret"), "Zq81mmTT04xkLLw9"
    evidence.put("env.json", {"SERVICE_TOKEN": unshaped}).put(f"{unshaped}.json", {"type": unshaped})
    evidence.put(
        f"{evidence.ids.secret}.ndjson", GatewayLog().start().files().text("*.ndjson").replace("runId", "x")
    )
    cells = repr(everything(connect(exported(opened(evidence, reveal=reveal), ending))))
    assert "[MASKED]" in cells
    assert evidence.ids.secret not in cells
    assert unshaped not in cells


@pytest.mark.large
def test_picked_records_limit_every_table(opened, exported):
    workspace = opened(stack("run_failed"))
    cited = {citation.record.id for citation in workspace.diagnoses()[0].cause.evidence}
    tables = everything(connect(exported(workspace, ".duckdb", records=cited)))
    assert {row[0] for row in tables["records"]} == cited
    assert {row[0] for row in tables["mentions"]} <= cited
    assert 1 in [row[0] for row in tables["findings"]]
    assert tables["agent_events"] == []


@pytest.mark.large
def test_one_scenario_leaves_the_others_behind(opened, exported):
    workspace = opened(Files().merge(bundle("task_error"), "left").merge(bundle("policy_denied"), "taken"))
    tables = everything(connect(exported(workspace, "", diagnoses=[workspace.diagnosis("taken")])))
    assert "'left" not in repr(tables)
    assert {row[0] for row in tables["finding_evidence"]} == {row[0] for row in tables["findings"]} != set()


@pytest.mark.large
def test_sql_still_reaches_no_file_after_an_export(opened, exported, tmp_path):
    workspace = opened(bundle())
    folder, database = exported(workspace, ""), exported(workspace, ".duckdb")
    for sql in (
        f"FROM '{folder}/records.parquet'",
        f"ATTACH '{database}'",
        f"COPY records TO '{tmp_path}/a.csv'",
    ):
        with pytest.raises(QueryError):
            workspace.query(sql)
    assert list(workspace.query("SELECT count(*) FROM duckdb_databases() WHERE NOT internal").rows) == [(1,)]


@pytest.mark.large
def test_the_recipes_of_the_manual_run(opened, exported, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "sharing.md").read_text(encoding="utf-8")
    latency, policy = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    (in_spark,) = re.findall(r'spark.sql\("""(.*?)"""', manual, re.DOTALL)
    across = re.sub(r"(FROM|JOIN) (\w+)", r"\1 'nights/*/\2.parquet'", in_spark)
    workspace = opened(
        Files().merge(bundle(), "paid").merge(bundle("policy_denied", layout="documented"), "denied")
    )
    assert {row[0] for row in workspace.query(latency).rows} == {"paid", "denied"}
    assert [row[0] for row in workspace.query(policy).rows] == ["denied"]
    (tmp_path / "nights").mkdir()
    for night in ("1", "2"):
        exported(workspace, "").rename(tmp_path / "nights" / night)
    monkeypatch.chdir(tmp_path)
    assert [row[-1] for row in duckdb.connect(config=OFFLINE).sql(across).fetchall()] == [2]
