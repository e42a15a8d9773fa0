from dataclasses import replace

import pytest

from builder import primary_path, stack
from evtui.text import short_id
from evtui.views.findings import pane as findings
from evtui.views.graph import pane as graph


def shown(diagnosis, toggled=(), width=78):
    return findings.rows(diagnosis, width, frozenset(toggled))


def prose(rows):
    return " ".join(" ".join(row.text for row in rows).split())


def by_key(rows):
    return {row.key: row for row in rows}


def test_the_root_cause_comes_first_and_whole_with_its_advice_and_proof(diagnosed):
    files = stack("stale_session_env").remove("scenario.json")
    diagnosis = diagnosed(files)
    cause, rows = diagnosis.cause, shown(diagnosis, width=100)
    assert "Root cause session correlation · certain" in prose(rows[:1])
    assert f"✗ #1 {cause.message} Next: {cause.advice} Fix: Y copies it" in prose(rows)
    assert f"$ {cause.fix[0]} Proof:" in prose(rows)
    first = next(row for row in rows if row.selectable)
    assert (first.key, first.link.record) == (findings.key_of(cause), cause.evidence[0].record.id)
    assert f"raw.session_id = {files.ids.session}" in prose(rows)
    assert f"execution.sessionId = {files.ids.other_session}" in prose(rows)


def test_a_short_identifier_is_still_a_link_to_the_whole_one(diagnosed):
    files = stack("stale_session_env")
    message = [row for row in shown(diagnosed(files)) if row.key.partition("\n")[0] == "finding:1"]
    links = {
        segment.text: segment.identifier.value
        for row in message
        for segment in row.segments
        if segment.identifier
    }
    assert links[short_id(files.ids.other_session)] == files.ids.other_session


def test_every_cited_record_can_be_reached(diagnosed):
    diagnosis = diagnosed(stack("stale_session_env"))
    assert by_key(shown(diagnosis))["finding:1:more"].expanded is False
    proof = [row.link for row in shown(diagnosis, ["finding:1:more"]) if row.link and "1:proof:" in row.key]
    assert [(link.record, link.field) for link in proof] == [
        (c.record.id, c.field) for c in diagnosis.cause.evidence
    ]


@pytest.mark.parametrize(
    ("fault", "hop", "word"),
    [
        ("stale_session_env", "normalized event", "changed"),
        ("hook_session_differs", "native payload", "changed"),
        ("no_session_id", "tool shell", "lost"),
    ],
)
def test_the_chain_marks_only_its_first_break(diagnosed, fault, hop, word):
    (marked,) = [row for row in shown(diagnosed(stack(fault))) if row.text.startswith("►")]
    assert hop in marked.text and word in marked.text and "first break" in marked.text and marked.link.record


def test_consequences_hang_beneath_the_cause_and_unfold_to_their_own_proof(diagnosed):
    diagnosis = diagnosed(stack("provider_quota"))
    following = next(finding for finding in diagnosis.findings if finding.caused_by == 1)
    key = findings.key_of(following)
    rows = by_key(shown(diagnosis))
    assert rows[key].text[0] in "├╰" and f"{key}:proof:0" not in rows
    assert by_key(shown(diagnosis, [key]))[f"{key}:proof:0"].record == following.evidence[0].record.id


def test_proof_gives_a_providers_words_rather_than_its_json(diagnosed):
    assert "{" not in prose(row for row in shown(diagnosed(stack("provider_quota"))) if ":proof:" in row.key)


def test_a_secret_stays_masked_and_the_proof_points_at_it(diagnosed):
    files = stack("leaked_secret")
    rows = shown(diagnosed(files), ["finding:1:more"], width=200)
    assert files.ids.secret not in prose(rows)
    assert "AGENT_PROVIDER_KEY = [MASKED]" in prose(rows)


def test_doubt_and_repeats_are_said(diagnosed):
    diagnosis = diagnosed(stack("provider_quota"))
    for finding in diagnosis.findings:
        finding.observations = [replace(finding.first, certain=False, count=1200)]
    said = prose(shown(diagnosis))
    assert "likely · 1,200 times" in said and "(likely) ×1,200" in said


def test_a_pass_says_what_it_rests_on_and_folds_its_notes(diagnosed):
    files = stack()
    diagnosis = diagnosed(files)
    rows = shown(diagnosis)
    assert f"✓ No error in {len(files)} files" in prose(rows)
    assert "Passed with 2 warnings" in prose(rows)
    assert "SDK ✓ completed 1 run, 2 effects" in prose(rows)
    assert by_key(rows)["notes"].expanded is False
    assert not [row for row in rows if row.key.startswith("finding:")]


def test_the_audit_opens_only_the_sections_that_fall_short(diagnosed):
    diagnosis = diagnosed(primary_path("hooks-mux").remove("invocations.ndjson"))
    rows = shown(diagnosis, width=200)
    folds = by_key(rows)
    assert (folds["audit Checklist"].expanded, folds["audit Evidence"].expanded) == (False, True)
    missing = next(number for number, row in enumerate(rows) if "? CLI command" in row.text)
    assert "Capture invocations.ndjson" in rows[missing + 1].text
    met = next(row for row in rows if "✓ Native payload" in row.text)
    assert diagnosis.scenario.store.get(met.link.record).path.startswith("raw-")


def test_the_audit_is_folded_under_a_failure(diagnosed):
    diagnosis = diagnosed(stack("run_failed"))
    assert shown(diagnosis)[-1].key == "audit"
    assert len(shown(diagnosis, ["audit"])) > len(shown(diagnosis)) + 10


@pytest.mark.large
def test_the_graph_marks_what_a_finding_names_and_nothing_in_a_pass(diagnosed):
    def marked(files):
        return [
            row.identifier.value
            for row in graph.rows(diagnosed(files), 78, frozenset())
            if " #1" in row.text and row.identifier
        ]

    files = stack("run_failed")
    assert files.ids.failed_effect in marked(files) and files.ids.effects[0] not in marked(files)
    assert marked(stack()) == []


def test_a_pass_says_what_it_did_not_judge_before_the_session_chain(diagnosed):
    text = prose(shown(diagnosed(stack().put("server.log", "listening\n"))))
    assert text.index("Not judged: files in no known format (server.log)") < text.index("Session chain")
