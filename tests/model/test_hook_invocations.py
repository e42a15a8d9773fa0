from builder import Hooks, SdkRun


def test_an_invocation_lasts_as_long_as_its_handler_waited(diagnosed):
    (hook,) = diagnosed(Hooks().invoke("before", failure="timeout").files()).scenario.hooks
    assert 30_000 <= hook.ended - hook.started < 31_000


def test_a_stop_that_only_the_journal_knows_has_an_end_and_no_start(diagnosed):
    (hook,) = diagnosed(SdkRun(session=True).create().stop_hook().files()).scenario.hooks
    assert (hook.started, hook.ended) == (None, hook.journal.ts)


def test_a_payload_without_a_session_is_cited_whole(diagnosed):
    files = Hooks(adapter="codex").invoke("before").files()

    def drop_session(event):
        event["execution"]["sessionId"] = None
        event["raw"] = {"tool_name": "Bash"}

    files.edit_json("hooks-mux-codex-*", drop_session)
    (finding,) = [each for each in diagnosed(files).findings if each.rule == "session.lost-in-hook"]
    assert [citation.field for citation in finding.evidence] == ["raw", "execution.sessionId"]
