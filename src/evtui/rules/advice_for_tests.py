"""Advice by rule ID for a run or session that took place in CI, where it cannot be resumed and the test must change."""

_BIND = (
    "Make sure that the shell in which the test's agent calls run:create has the harness's own session ID: install the "
    "plugin, so that its SessionStart hook runs, and unset any AGENT_SESSION_ID or BABYSITTER_SESSION_ID that the job "
    "inherits."
)
_ONE_STATE = (
    "Give the test a state folder of its own (BABYSITTER_STATE_DIR, the same for the agent and its hooks) and a new "
    "session, and let nothing clean that folder up before the run has ended."
)
_ONE_WRITER = (
    "Let only one program iterate the test's run and write to its journal, and copy the run's folder only after that "
    "program has exited."
)
_ERROR = "Correct what the error names, in the task or in the test's process file. Then run the test again."
_TO_THE_END = (
    "Have the test's agent or script do each task, post its result and iterate until the run has ended, and give the "
    "job enough time for that."
)
_TIME = "See why the harness stopped, such as the job's time limit or a cancelled workflow. Then run the test again."

ADVICE_FOR_TESTS = {
    "agent.asking": "Nobody answers in a test. Put the answer in its prompt, or disallow the tool that asks.",
    "agent.false-claim": "Have the test assert that the run completed, and not that the agent says so.",
    "agent.killed": _TIME,
    "agent.interrupted": _TIME,
    "agent.overflow": "Keep large files and long output out of the test's conversation, or give it a shorter "
    "Babysitter process or a model with a larger context.",
    "agent.turn-limit": "Raise --max-turns in the test, or give it a shorter Babysitter process.",
    "journal.duplicate-event": _ONE_WRITER,
    "journal.duplicate-seq": _ONE_WRITER,
    "journal.gap": _ONE_WRITER,
    "journal.misnamed": "Have the test write nothing into the run's journal/ folder.",
    "journal.ulid-order": _ONE_WRITER,
    "journal.unrequested": _ONE_WRITER,
    "sdk.awaiting-person": "Nobody answers in a test. Create the run with --non-interactive, or have the test post "
    "the answer with task:post.",
    "sdk.cancelled": "Find the step of the test that cancels the task, or have the process catch EffectCancelledError.",
    "sdk.dead": _ERROR,
    "sdk.failed": _ERROR,
    "sdk.lock": "Have the test wait for the program that drives the run to exit before it collects the artifacts, and "
    "check whether the job's time limit killed that program.",
    "sdk.not-posted": "Have the test's agent or script call task:post after it writes a task's output, and then "
    "iterate. Writing the file does not post it.",
    "sdk.pending": _TO_THE_END,
    "sdk.process-error": _ERROR,
    "sdk.stale-cache": "It does no harm. Have the test read the run's status with run:status, and not from state.json.",
    "sdk.unfinished": _TO_THE_END,
    "session.file-lost": _ONE_STATE,
    "session.held-by-old-run": "Start each of the test's runs in a new session, with an empty BABYSITTER_STATE_DIR, or "
    "let the earlier run end first.",
    "session.inactive": _ONE_STATE,
    "session.inherited-id": "In the test, unset the inherited variable before the harness starts. A job "
    "inherits it from an earlier step or session.",
    "session.left-behind": "Have the test keep one session from run:create to the end: a fork, /clear or a new start "
    "gives it another ID.",
    "session.not-bound": _BIND,
    "session.run-dir": "Have the test set BABYSITTER_RUNS_DIR to the absolute path of the runs folder before it starts "
    "the harness.",
    "session.wrong-binding": _BIND,
    "stop.guard": "If the run was making progress, raise the test's limit on iterations. If not, read the agent's "
    "replies to the blocks.",
    "stop.spin": "Read the agent's replies to the blocks, and change the test's prompt, permissions or process file so "
    "that it can do the task and post the result.",
}
