import pytest

from builder import Hooks, SdkRun, live_stack, stack
from evtui.analysis.hooks.field_changes import normalization
from evtui.views.hooks import pane as hooks


def listed(diagnosis, width=78):
    return [row for row in hooks.rows(diagnosis, width, frozenset()) if row.selectable]


def detail(diagnosis, number=-1, width=78, toggled=()):
    return hooks.detail(diagnosis, listed(diagnosis)[number].key, width, frozenset(toggled))


def prose(rows):
    return " ".join(" ".join(row.text for row in rows).split())


def fates(changes):
    return {(c.before and c.before.path, c.after and c.after.path): c.fate for c in changes}


def test_each_invocation_is_a_row_with_its_decision_at_each_step(diagnosed):
    diagnosis = diagnosed(stack("stop_decision_lost", version="aug"))
    rows = listed(diagnosis)
    assert len(rows) == len(diagnosis.scenario.hooks) == 4
    assert rows[-1].text.split()[-5:] == ["block", "block", "block", "✗", "absent"]


def test_a_renamed_field_is_one_change_and_each_fate_is_told_apart(diagnosed):
    (hook,) = diagnosed(Hooks().invoke("before").files()).scenario.hooks
    changes = normalization(hook)
    found = fates(changes)
    assert found["session_id", "execution.sessionId"] == "renamed"
    assert found["tool_input.command", "payload.toolInput.command"] == "renamed"
    assert found["cwd", "execution.cwd"] == "kept"
    assert found["tool_use_id", "execution.toolCallId"] == "dropped"
    assert found[None, "phase"] == "added"
    assert (None, "execution.sessionId") not in found
    assert not any(change.is_serious for change in changes)


@pytest.mark.parametrize("adapter", ["claude", "codex", "gemini", "pi"])
def test_nothing_changes_in_a_healthy_hook_and_every_raw_field_is_accounted_for(diagnosed, adapter):
    for hook in diagnosed(stack(adapter=adapter)).scenario.hooks:
        changes = normalization(hook)
        fields = set(hook.payload.data) if hook.payload else set()
        assert {change.before.path.partition(".")[0] for change in changes if change.before} == fields
        assert not [change for change in changes if change.fate == "changed" or change.is_serious]


def test_a_change_inside_an_object_is_found_at_its_leaf(diagnosed):
    files = Hooks().invoke("before", command="ls").files()
    files.edit_json(
        "hooks-mux-claude-*", lambda event: event["payload"]["toolInput"].update(command="rm", x=1)
    )
    found = fates(normalization(diagnosed(files).scenario.hooks[0]))
    assert found["tool_input.command", "payload.toolInput.command"] == "changed"
    assert found[None, "payload.toolInput.x"] == "added"


@pytest.mark.parametrize("width", [78, 100])
def test_a_changed_session_comes_first_with_both_ids_whole_and_side_by_side(diagnosed, width):
    files = stack("stale_session_env")
    rows = detail(diagnosed(files), width=width)
    assert rows[2].text.startswith("≠") and rows[2].field == "execution.sessionId"
    assert rows[3].text.split() == [files.ids.session, "│", files.ids.other_session]
    assert [segment.text for segment in rows[3].segments if segment.tone == "alert"] == rows[3].text.split()[
        ::2
    ]
    assert f"≠ AGENT_SESSION_ID {files.ids.other_session}" in prose(rows)


def test_a_session_that_normalization_lost_is_serious(diagnosed):
    files = Hooks(adapter="codex").invoke("before").files()
    files.edit_json("hooks-mux-codex-*", lambda event: event["execution"].update(sessionId=None))
    hook = next(hook for hook in diagnosed(files).scenario.hooks if hook.event)
    first = normalization(hook)[0]
    assert (first.fate, first.before.path, first.is_serious) == ("dropped", "session_id", True)


def test_a_lost_decision_is_said_first_and_shown_as_absent(diagnosed):
    shown = prose(detail(diagnosed(stack("stop_decision_lost"))))
    assert shown.startswith("✗ The handler decided block, but the rendered output has no decision.")
    assert "− decision: block │ decision: absent" in shown


@pytest.mark.parametrize(("kind", "result"), [("stop", {}), ("before", {"decision": "deny"})])
def test_a_decision_that_was_never_made_or_got_through_is_not_lost(diagnosed, kind, result):
    diagnosis = diagnosed(Hooks().invoke(kind, result).files())
    assert "✗" not in prose([*listed(diagnosis), *detail(diagnosis)])


@pytest.mark.parametrize(("kind", "is_lost"), [("before", False), ("stop", True)])
def test_halting_the_harness_carries_a_denial_but_not_a_block_of_a_stop(diagnosed, kind, is_lost):
    files = Hooks().invoke(kind, {"decision": "deny"}).files()
    files.edit_json("rendered-*", lambda output: output.update({"decision": None, "continue": False}))
    diagnosis = diagnosed(files)
    assert ("✗" in listed(diagnosis)[0].text) is is_lost
    assert any(finding.rule == "hook.decision-lost" for finding in diagnosis.findings) is is_lost


def test_a_handler_that_timed_out_does_not_pass_for_a_noop(diagnosed):
    diagnosis = diagnosed(Hooks().invoke("before", failure="timeout").files())
    assert "✗ timeout" in listed(diagnosis)[0].text
    assert "HANDLER_TIMEOUT" in detail(diagnosis)[0].text


@pytest.mark.parametrize(
    ("result", "shown"),
    [
        ({"decision": "noop", "reason": "Shell handler failed: boom"}, "✗ failed"),
        ({"exitCode": None, "timedOut": True, "stderr": "boom"}, "✗ timeout"),
    ],
)
def test_a_failure_without_an_error_code_is_shown_as_the_rules_report_it(diagnosed, result, shown):
    files = Hooks().invoke("before").files()
    files.edit_json("hooks-mux-handler-*", lambda handler: handler.update(result))
    diagnosis = diagnosed(files)
    assert any(finding.rule.startswith("hook.handler-") for finding in diagnosis.findings)
    assert shown in listed(diagnosis)[0].text
    assert "boom" in detail(diagnosis)[0].text


def test_a_cut_value_unfolds(diagnosed):
    message = "The last words go on for long enough that half of a narrow pane cannot hold them."
    diagnosis = diagnosed(Hooks().invoke("stop", message=message).files())
    row = next(row for row in detail(diagnosis) if "last_assistant_message" in row.text)
    assert row.expanded is False and "hold them." not in prose(detail(diagnosis))
    assert "hold them." in prose(detail(diagnosis, toggled=[row.key]))


def test_it_says_when_there_is_nothing_to_compare(diagnosed):
    assert "Only a stub was captured" in prose(detail(diagnosed(live_stack(plugin=True))))
    journal = SdkRun(session=True).create().stop_hook().files()
    assert "Only the journal records this invocation" in prose(detail(diagnosed(journal)))
    assert "No hook invocation was captured" in prose(hooks.rows(diagnosed({"a.txt": "a"}), 78, frozenset()))


def test_a_long_log_is_listed_a_page_at_a_time(diagnosed):
    line = Hooks().invoke("stop").files().text("hooks-mux.log").splitlines()[-1]
    diagnosis = diagnosed({"hooks-mux.log": f"{line}\n" * 620})
    first = listed(diagnosis)
    assert len(first) == 502 and "501–620 of 620" in first[-1].text
    assert sum(row.record is not None for row in hooks.rows(diagnosis, 78, frozenset([first[-1].key]))) == 620
