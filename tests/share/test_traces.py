"""The OpenTelemetry export."""

import base64
import json
import os
import shutil

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.terminal import Terminal
from builder import ClaudeSession, SdkRun, World, bundle, live_stack, month_of_runs, stack

ERROR = 2


def parsed(line):
    """By the official schema. OTLP writes IDs in hex, where protobuf's own JSON has base64."""
    trace = json.loads(line)
    for span in trace["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        for name in ("traceId", "spanId", "parentSpanId"):
            span[name] = base64.b64encode(bytes.fromhex(span[name])).decode()
    return list(ParseDict(trace, ExportTraceServiceRequest()).resource_spans[0].scope_spans[0].spans)


def attributes(holder):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in holder.attributes}


def named(spans, start):
    return [span for span in spans if span.name.startswith(start)]


@pytest.fixture
def traces(evtui, tmp_path):
    def export(*arguments):
        assert evtui("export", *arguments, "--out", tmp_path / "run.otlp.json", "--force").code == 0
        return list(map(parsed, (tmp_path / "run.otlp.json").read_text(encoding="utf-8").splitlines()))

    return export


@pytest.mark.parametrize(
    ("files", "number"),
    [
        (lambda: stack(complete=True), 1),
        (lambda: stack("stream_cut"), 1),
        (lambda: bundle("task_error"), 1),
        (lambda: month_of_runs(runs=5), 5),
        (lambda: live_stack("provider_auth"), 1),
    ],
)
def test_each_run_is_one_tree(traces, files, number):
    found = traces(files())
    assert len(found) == len({spans[0].trace_id for spans in found}) == number
    for root, *rest in found:
        ids = {span.span_id for span in (root, *rest)}
        assert (len(root.trace_id), len(root.span_id), root.parent_span_id) == (16, 8, b"")
        assert len(ids) == len(rest) + 1
        assert all(span.parent_span_id in ids and span.trace_id == root.trace_id for span in rest)
        assert all(span.start_time_unix_nano <= span.end_time_unix_nano for span in (root, *rest))


@pytest.mark.large
def test_it_has_every_span_of_the_table(evtui, on_disk, traces):
    folder = on_disk(stack(complete=True))
    assert len(traces(folder)[0]) == len(evtui("query", "FROM spans", folder, "--format", "json").json)


def test_a_failure_is_an_error_with_its_finding(traces):
    (spans,) = traces(
        SdkRun().create().task("plan").task("deploy", error="no route").fail("no route").files()
    )
    assert [span.name for span in spans if span.status.code == ERROR] == ["run docs/changelog", "task Deploy"]
    (event,) = [event for span in spans for event in span.events if event.name == "sdk.failed"]
    assert "no route" in attributes(event)["evtui.message"]


@pytest.mark.large
def test_a_session_of_two_runs_has_its_calls_in_each_and_its_tokens_once(evtui, on_disk, traces):
    world = World()
    session = ClaudeSession(world)
    for name in ("apples", "pears"):
        run = SdkRun(world, process=name, session=session.id)
        session.prompt("Next.").creates(run).requests(run, "pick").shell(f"pick {name}").posts(run).completes(
            run
        )
    folder = on_disk(world.files())
    found = traces(folder)
    for name, spans in zip(("apples", "pears"), found, strict=True):
        calls = [attributes(span) for span in named(spans, "execute_tool Bash")]
        assert [call["evtui.input"] for call in calls if call["evtui.input"].startswith("pick")] == [
            f"pick {name}"
        ]
        assert all(call["gen_ai.tool.name"] == "Bash" and call["gen_ai.tool.call.id"] for call in calls)
    roots = [attributes(spans[0]) for spans in found]
    (row,) = evtui("query", "FROM sessions", folder, "--format", "json").json
    assert sum(root.get("gen_ai.usage.output_tokens", 0) for root in roots) == row["output_tokens"]
    assert {root["gen_ai.request.model"] for root in roots} == {row["model"]}
    assert {root["gen_ai.provider.name"] for root in roots} == {"anthropic"}
    assert roots[0]["gen_ai.usage.cache_write.input_tokens"] == row["cache_write_tokens"]
    assert {root["gen_ai.conversation.id"] for root in roots} == {session.id}


def test_ids_do_not_depend_on_the_folder_or_on_other_runs(on_disk, traces, tmp_path):
    files = month_of_runs(runs=4)
    moved = shutil.copytree(on_disk(files), tmp_path / "elsewhere")
    (alone,) = traces(moved, "--run", files.ids["retried"])
    assert [span.span_id for span in alone] in [[span.span_id for span in spans] for spans in traces(files)]


def test_a_secret_is_masked(traces):
    secret = World().fake_secret()
    found = str(traces(ClaudeSession().prompt("Hi").shell(f"login {secret}").say("Done").files()))
    assert "login [MASKED]" in found and secret not in found


@pytest.mark.services
def test_otel_tui_opens_it(evtui, tmp_path):
    evtui("export", month_of_runs(runs=4), "--out", tmp_path / "runs.otlp.json")
    command = ["otel-tui", "--host", "127.0.0.1", "--http", "0", "--grpc", "0", "--disable-internal-metrics"]
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm-256color", "HOME": str(tmp_path)}
    with Terminal([*command, "--from-json-file", tmp_path / "runs.otlp.json"], environment) as terminal:
        terminal.first_shows("run shop/rollout", timeout=300)
        assert "run shop/migrate" in terminal.screen.text()
