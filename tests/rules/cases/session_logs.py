from builder import stack
from tests.producers.made_up import transcript
from tests.rules.cases import case

OTHER = "0badc0de-1111-4222-8333-444455556666"


@case("session.account-differs", "error", "in the transcript", "{session}", OTHER, "same 3 tool calls")
def transcript_under_another_id(fault):
    files = stack()
    return files.put("talk.jsonl", transcript(OTHER if fault else files.ids.session, files.ids.tool_calls))
