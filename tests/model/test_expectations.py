import pytest

from builder import Files, GatewayLog, World, live_stack, primary_path
from evtui.analysis.runner.expectations import is_run_expected
from evtui.analysis.runner.expectations import primary_path as path_of


def declared(path):
    return Files().put("scenario.json", {"primaryPath": path})


def prompted(text, seed=0):
    return GatewayLog(World(seed)).start(text).say("Done").finish().files()


EXPECTED = {
    "a declared path with a journal": lambda: declared("sdk-run-loop"),
    "that path as the requirements spell it": lambda: declared("SDK run-loop"),
    "that path under its August name": lambda: declared("adapters-plugin"),
    "babysitter-agent's progress": lambda: primary_path("babysitter-agent-runtime").remove("scenario.json"),
    "a plugin job that kept only its result": lambda: live_stack().keep("live.*.json"),
    "Claude's plugin command": lambda: prompted("/babysitter:call write a note"),
    "Codex's plugin command": lambda: prompted("$babysitter:call write a note"),
    "a command in an earlier session": lambda: prompted("/babysitter:call go").merge(prompted("Hi", seed=9)),
}
NOT_EXPECTED = {
    "a declared path without a journal": lambda: declared("hooks-mux"),
    "a plain prompt": lambda: prompted("Write a note"),
    "a question about the command": lambda: prompted("What does /babysitter:call do?"),
    "a command without its plugin": lambda: live_stack(plugin=False).merge(prompted("/babysitter:call go")),
}


@pytest.mark.parametrize("case", [*EXPECTED, *NOT_EXPECTED])
def test_rules_and_audit_agree_whether_a_run_is_expected(diagnosed, case):
    scenario = diagnosed((EXPECTED | NOT_EXPECTED)[case]()).scenario
    has_journal = path_of(scenario) in ("agent-mux-plugin", "babysitter-agent-runtime", "sdk-run-loop")
    assert is_run_expected(scenario) == has_journal == (case in EXPECTED)


def test_a_plugin_command_asks_for_a_run_on_any_declared_path(diagnosed):
    files = prompted("/babysitter:call write a note").merge(declared("agent-mux-session"))
    assert is_run_expected(diagnosed(files).scenario)
