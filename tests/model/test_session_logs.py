"""One session as several producers recorded it."""

import pytest

from builder import Files, GatewayLog, Hooks, World, stack
from evtui.analysis.links.hops import first_break
from evtui.analysis.links.mentions import Mentions
from evtui.analysis.links.partners import Partners
from evtui.views.graph import pane as graph
from tests.producers.made_up import quill_installed, transcript

OTHER = "0badc0de-1111-4222-8333-444455556666"
CALL = "call_0123456789"


@pytest.fixture(autouse=True)
def second_producer():
    with quill_installed():
        yield


def producers(scenario):
    return [[run.producer.name for run in chain.agent_runs] for chain in scenario.chains]


def values(evidence):
    return [cite.record.get(cite.field) for cite in evidence.cites]


def gateway(call=CALL, world=None):
    log = GatewayLog(world or World()).start()
    return log.result(log.call("ls", call), "a.txt").finish()


def drawn(diagnosis, width=78):
    return graph.rows(diagnosis, width, frozenset())


def test_a_transcript_of_the_same_session_adds_a_hop_after_the_gateway(diagnosed):
    files = stack()
    before = diagnosed(files).scenario
    usual = [hop.name for hop in before.hops(before.chains[0])]
    scenario = diagnosed(files.put("talk.jsonl", transcript(files.ids.session))).scenario
    (chain,) = scenario.chains
    assert producers(scenario) == [["agent-mux", "quill"]]
    assert values(chain.log_evidence[chain.agent_runs[1]]) == [files.ids.session] * 2
    hops = scenario.hops(chain)
    assert [hop.name for hop in hops] == ["gateway", "transcript", *usual[1:]]
    assert hops[1].state == "same"


def test_a_shared_tool_call_proves_that_another_id_is_the_same_session(diagnosed):
    scenario = diagnosed(gateway().files().put("talk.jsonl", transcript(OTHER, [CALL]))).scenario
    (chain,) = scenario.chains
    assert values(chain.log_evidence[chain.agent_runs[1]]) == [CALL, CALL]
    broken = first_break(scenario.hops(chain))
    assert (broken.name, broken.state, broken.value) == ("transcript", "changed", OTHER)


def test_a_numbered_tool_call_proves_nothing(diagnosed):
    files = gateway("call_1").files().put("talk.jsonl", transcript(OTHER, ["call_1"]))
    assert producers(diagnosed(files).scenario) == [["agent-mux"], ["quill"]]


def test_two_runs_of_one_producer_stay_apart_and_the_session_id_decides_which_joins(diagnosed):
    log = gateway()
    files = log.files().put("a.jsonl", transcript(OTHER, [CALL]))
    files.put("b.jsonl", transcript(log.session, [CALL])).put("c.jsonl", transcript(log.session, [CALL]))
    scenario = diagnosed(files).scenario
    assert producers(scenario) == [["agent-mux", "quill"], ["quill"], ["quill"]]
    assert scenario.chains[0].agent_runs[1].log.name == "b.jsonl"


def test_hooks_with_the_transcripts_id_join_through_it(diagnosed):
    world = World()
    gateway(world=world)
    Hooks(world, session=OTHER).invoke("start")
    (chain,) = diagnosed(world.files().put("talk.jsonl", transcript(OTHER, [CALL]))).scenario.chains
    assert [hook.session for hook in chain.hooks] == [OTHER]
    assert "the transcript has that ID too" in chain.hook_evidence.reason


def test_a_transcript_alone_leads_its_chain(diagnosed):
    files = stack("hook_session_differs").remove("*agent-mux*")
    diagnosis = diagnosed(files.put("talk.jsonl", transcript(files.ids.session, files.ids.tool_calls)))
    assert producers(diagnosis.scenario) == [["quill"]]
    (chain,) = diagnosis.scenario.chains
    assert chain.session == files.ids.session and chain.runs and chain.traces
    assert values(chain.hook_evidence)[0] == files.ids.tool_calls[0]
    rows = drawn(diagnosis)
    assert rows[0].text.startswith("quill") and "talk.jsonl" in rows[1].text
    assert not any("names run" in row.text for row in rows)


def test_a_transcripts_records_have_their_session_and_partner(diagnosed):
    scenario = diagnosed(Files().put("talk.jsonl", transcript(OTHER))).scenario
    (run,) = scenario.agent_runs
    call = run.tool_calls()[0]
    assert Mentions(scenario).session(run.event(call.call)).value == OTHER
    assert [partner.record for partner in Partners(scenario).of(run.event(call.call))] == [call.result]


@pytest.mark.parametrize("width", [78, 158])
@pytest.mark.parametrize("differs", [False, True])
def test_the_graph_has_each_session_log_in_its_lane_under_the_id_that_it_has(diagnosed, differs, width):
    files = stack()
    session = OTHER if differs else files.ids.session
    rows = drawn(diagnosed(files.put("talk.jsonl", transcript(session, files.ids.tool_calls))), width)
    named = {row.identifier.value: row for row in rows if row.identifier}
    assert named["talk.jsonl"].key == f"{named[session].key}/talk.jsonl"
    edge = next(row for row in rows if "thread" in row.text)
    assert 0 <= edge.text.index("╗" if differs else "╮") - rows[0].text.index("quill") <= 2
