"""A program, module or package that the stack needs and could not find."""

import re
from collections.abc import Iterator

from evtui.formats import hooks, sdk_cli
from evtui.formats.generic import UNKNOWN
from evtui.model import Cite, Scenario, complaints
from evtui.model.agent.runs import event_cite, event_text
from evtui.model.complaints import Complaint
from evtui.rules.causes import Impact
from evtui.rules.hooks import handling as hook_handling
from evtui.rules.hooks.normalization import is_run_expected
from evtui.rules.phrases import quote
from evtui.rules.rule import Observation, rule

_OWN_PROGRAMS = re.compile(r"babysitter|a5c|amux|adapters|hooks-(?:mux|adapter)", re.IGNORECASE)
_LONG_LOG = 10_000


def _fatal_complaints(scenario: Scenario) -> Iterator[Complaint]:
    """From hooks and from commands that died, where whatever is missing was needed."""
    for line in scenario.lines(sdk_cli.SHELL_LOG, sdk_cli.STOP_LOG, sdk_cli.CLI_STDERR):
        if not line.is_json or line.string("level") in ("ERROR", "WARN"):
            yield Complaint(line.string("message") or line.text, Cite(line))
    for hook in scenario.hooks:
        yield from (Complaint(said, cite) for _, said, cite in hook_handling.failures(hook))
    for call in scenario.documents(hooks.HOOK_INVOCATIONS):
        yield Complaint(call.string("stderr"), Cite(call, "stderr"))
    launches = complaints.failed_launches(scenario)
    failed = [
        c
        for c in scenario.commands
        if c.exit_code and not c.tolerated and (not c.starts_agent or c in launches)
    ]
    died_of = [
        said for command in failed for said in complaints.of_command(command) if said.text is command.stderr
    ]
    for said in (*died_of, *(said for run in scenario.agent_runs for said in complaints.last_words(run))):
        # A shell profile or an optional helper may be missing long before the line that matters.
        yield (
            said
            if "MODULE_NOT_FOUND" in said.text
            else Complaint(complaints.telling_line(said.text), said.cite)
        )


def _passing_complaints(scenario: Scenario) -> Iterator[Complaint]:
    """From anywhere else, where only the stack's own programs matter."""
    logs = [log for log in scenario.files(UNKNOWN) if "stderr" in log.name.lower() and log.count < _LONG_LOG]
    yield from (Complaint(line.text, Cite(line)) for line in scenario.store.records_of(logs))
    for command in complaints.failed_launches(scenario):
        stderr = (said for said in complaints.of_command(command) if said.text is command.stderr)
        yield from (Complaint(line, said.cite) for said in stderr for line in said.text.split("\n"))
    if all(run.is_bare for run in scenario.sdk_runs):
        for _, record in scenario.tool_results:
            yield Complaint(event_text(record, "output|error"), event_cite(record, "output"))
        for run in scenario.agent_runs if is_run_expected(scenario) else ():
            yield from (Complaint(event_text(line, "line"), event_cite(line, "line")) for line in run.stderr)


@rule(
    "setup.missing-program",
    "setup",
    "error",
    "Install it, and check the PATH that hooks and child processes get; it may not be the job's.",
    impacts=[Impact.BREAKS_PROGRAMS],
)
def missing_program(scenario: Scenario) -> Iterator[Observation]:
    """A program, module or package of the stack is missing. It is a warning if every run completed anyway."""
    states = [run.state for run in scenario.sdk_runs if not run.is_bare]
    states += [run.exit_reason for run in scenario.agent_runs] + [test.status for test in scenario.live_tests]
    did_no_harm = bool(scenario.sdk_runs or scenario.live_tests) and set(states) <= {"completed", "passed"}
    found = [(complaints.missing_item(each.text), each) for each in _fatal_complaints(scenario)]
    passing = ((complaints.missing_item(each.text), each) for each in _passing_complaints(scenario))
    found = list(
        dict.fromkeys([*found, *((item, each) for item, each in passing if _OWN_PROGRAMS.search(item))])
    )
    for item, complaint in found:
        if item and (item != "MODULE_NOT_FOUND" or all(other in ("", item) for other, _ in found)):
            told = next(line for line in complaint.text.split("\n") if complaints.missing_item(line))
            where = "A hook" if "hook" in complaint.cite.record.path.lower() else "A command"
            name = "a module" if item == "MODULE_NOT_FOUND" else item
            yield Observation(
                f"{where} cannot find {name}: {quote(told)}.",
                [complaint.cite],
                severity="warning" if did_no_harm else None,
                signature=re.split(r"[/\\]", item)[-1],
            )
    for line in (
        scenario.documents(sdk_cli.STOP_LOG, sdk_cli.SHELL_LOG) if not any(item for item, _ in found) else ()
    ):
        if hook_handling.exit_code(line) == 127:
            said = "A hook's command exited with 127, which is a shell's code for a missing program."
            yield Observation(said, [Cite(line)], severity="warning" if did_no_harm else None, certain=False)
    for command in scenario.commands:
        if (
            command.exit_code == 127
            and command.argv
            and not command.tolerated
            and not any(item for item, _ in found)
        ):
            program = command.line.split()[0]
            said = f"`{program}` exited with 127, which is a shell's code for a missing program."
            yield Observation(said, [command.result, command.cite], certain=False, signature=program)
