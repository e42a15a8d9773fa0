from builder import World, bundle
from builder.digests import HASHES
from builder.files import compact, ndjson
from evtui.formats.export import MANIFEST_NAME, VERSION_KEY
from evtui.masking import MASK
from tests.rules.cases import case

LEDGER = "*ledger/*.jsonl"
RESULTS = ("task-io/*", "engine-trace/*", "verification/*")


def rewrite_ledger(files, edit):
    """Change the entries, then number and hash them as the runtime would have."""
    entries = files.lines(LEDGER)
    edit(entries)
    for number, entry in enumerate(entries, 1):
        body = {"id": f"ledger-{number}", **{key: entry[key] for key in ("ts", "type", "details")}}
        entries[number - 1] = body | {"digest": HASHES["fnv"](compact(body))}
    return files.put(files.find(LEDGER), ndjson(entries))


def first(entries, type):
    return next(entry for entry in entries if entry["type"] == type)


def keep_entries(files, kept):
    return files.put(files.find(LEDGER), ndjson(files.lines(LEDGER)[kept]))


def edited(pattern, **fields):
    return bundle().edit_json(pattern, lambda document: document.update(fields))


def stopped_by(type, details):
    """A run whose ledger ends in this entry, before any task has started."""

    def stop(entries):
        entries[2:] = [{"ts": entries[1]["ts"], "type": type, "details": details}]

    return rewrite_ledger(bundle(), stop).remove(*RESULTS)


def retried():
    def retry(entries):
        start = first(entries, "TOOL_CALL")
        failure = {"stage": "error", "envelope": {"error": {"message": "busy"}}}
        index = entries.index(start)
        entries[index:index] = [start, start | {"details": start["details"] | failure}]

    return rewrite_ledger(bundle(), retry)


def refused_afterwards():
    refusal = {"decision": {"allow": False, "reason": "too many lines"}}
    files = bundle().edit_line("policy/*", "task.post", lambda record: record.update(decision=False))
    return rewrite_ledger(files, lambda entries: first(entries, "POLICY_POST")["details"].update(refusal))


def with_secret():
    secret = World().fake_secret()
    files = rewrite_ledger(
        bundle(), lambda entries: first(entries, "POLICY_PRE")["details"].update(note=secret)
    )
    return files, secret


def masked(*, is_export):
    files, secret = with_secret()
    files.replace(secret, MASK)
    return files.put(MANIFEST_NAME, {VERSION_KEY: 1}) if is_export else files


@case("replay.policy-denied", "error", "{failed_task}", "was denied by policy: {error}")
def denied_before_it_ran(fault):
    return bundle("policy_denied") if fault else refused_afterwards()


@case("replay.denied-afterwards", "error", "too many lines", verdict="fail", is_alone=True)
def denied_once_it_had_run(fault):
    return refused_afterwards() if fault else bundle("policy_denied")


@case("replay.verification-failed", "error", "{failed_task}", "`{expression}`, got {actual}")
def output_broke_a_check(fault):
    return bundle("verification_failed" if fault else "task_error")


@case("replay.task-failed", "error", "{failed_task}", "failed after 2 attempts: {error}", verdict="fail")
def every_attempt_failed(fault):
    return bundle("task_error") if fault else retried()


@case("replay.recovered", "info", "after 1 error, the last: busy", verdict="pass", is_alone=True)
def a_retry_worked(fault):
    return retried() if fault else bundle("task_error")


@case("replay.run-failed", "error", "at stage setup: no tools", verdict="fail")
def error_outside_any_task(fault):
    return stopped_by("ERROR", {"stage": "setup", "message": "no tools"}) if fault else bundle("task_error")


@case("replay.run-failed", "error", "was denied by policy: too costly", verdict="fail")
def whole_plan_denied(fault):
    return stopped_by("POLICY_PRE", {"decision": {"allow": not fault, "reason": "too costly"}})


@case("replay.unfinished", "warning", "has no ending", "{tasks[0]} never ended", verdict="incomplete")
def stopped_in_a_task(fault):
    return keep_entries(bundle(), slice(6 if fault else None)).remove(*RESULTS)


@case("bundle.digest-mismatch", "error", "{entry}")
def entry_edited(fault):
    return bundle("ledger_edited" if fault else "entry_deleted")


@case("bundle.digest-mismatch", "error", "POLICY_PRE", is_alone=True)
def masked_by_someone_else(fault):
    return masked(is_export=not fault)


@case("bundle.digest-mismatch", "error", "GUARD_EVAL")
def edited_in_an_export(fault):
    files = masked(is_export=True)
    return files.edit_line(LEDGER, "GUARD_EVAL", lambda entry: entry.update(ts=1)) if fault else files


@case("bundle.digest-masked", "info", "The export masked a secret", is_alone=True)
def masked_in_an_export(fault):
    return masked(is_export=fault)


@case("bundle.context-changed", "error", "{context_ref}")
def facts_changed(fault):
    return (
        bundle("context_changed") if fault else edited("context/context.json", provenance={"by": "another"})
    )


@case("bundle.id-mismatch", "error", "bundle's goal", "{goal}", "{other_goal}")
def another_goal(fault):
    return bundle("goal_changed") if fault else edited("goal/goal.json", intent="Something else")


@case("bundle.id-mismatch", "error", "bundle's run", '"run-other" in metadata.json', is_alone=True)
def another_run(fault):
    return edited("metadata.json", runId="run-other" if fault else "")


@case("bundle.id-mismatch", "error", "bundle's context", '"ctx-other" in metadata.json', is_alone=True)
def another_context(fault):
    return edited("metadata.json" if fault else "plans/planB.json", contextRef="ctx-other")


@case("bundle.id-mismatch", "error", "selected plan", '"plan-other" in metadata.json', is_alone=True)
def another_plan(fault):
    return edited("metadata.json", planId="plan-other" if fault else "")


@case("bundle.ledger-gap", "error", "lacks {entry}")
def entry_deleted(fault):
    return bundle("entry_deleted" if fault else "entries_reordered")


@case("bundle.ledger-order", "error", "out of order", "{entry}")
def entries_reordered(fault):
    return bundle("entries_reordered" if fault else "entry_deleted")


@case("bundle.ledger-order", "error", "The ledger has ledger-5 twice.", verdict="fail")
def entry_copied(fault):
    files = bundle()
    entries = files.lines(LEDGER)
    entries.insert(4, entries[4])
    files.put(files.find(LEDGER), ndjson(entries))
    return files if fault else rewrite_ledger(files, lambda entries: None)


@case("bundle.ledger-cut", "error", "ends at ledger-12", verdict="fail")
def end_cut_off(fault):
    files = keep_entries(bundle(), slice(12))
    return files if fault else files.remove(*RESULTS)


@case("bundle.ledger-cut", "error", "begins at ledger-5", verdict="fail")
def start_cut_off(fault):
    return keep_entries(bundle(), slice(4 if fault else 1, None))


@case("bundle.part-missing", "warning", "{removed_task}", "has no spec")
def spec_removed(fault):
    return bundle("spec_removed") if fault else edited("plans/planB.json", tasks=[{"id": "unspecified"}])


@case("bundle.part-missing", "warning", "has an output file but no", is_alone=True)
def half_an_io_pair(fault):
    return bundle().remove("task-io/fetch*.input.json" if fault else "task-io/fetch*")


@case("bundle.field-missing", "warning", "goal.json lacks the required field intent", is_alone=True)
def goal_without_an_intent(fault):
    return edited("goal/goal.json", intent=None) if fault else edited("metadata.json", createdAt=None)


@case("bundle.spec-differs", "error", 'input.invoice is "X"', is_alone=True)
def spec_edited(fault):
    files = edited("task-specs/fetch*", input={"invoice": "X"})
    if not fault:
        files.edit_json("plans/planA.json", lambda plan: plan["tasks"][0].update(input={"invoice": "X"}))
    return files


@case("bundle.unknown-task", "error", "An edge names task ghost", is_alone=True)
def edge_to_no_task(fault):
    edge = {"from": "ghost", "to": "spectre"}
    return bundle().edit_json(
        f"plans/plan{'A' if fault else 'B'}.json", lambda plan: plan["edges"].append(edge)
    )


@case("bundle.result-differs", "error", "The output of task", "lines is true", is_alone=True)
def output_edited(fault):
    return edited("task-io/fetch*.output.json" if fault else "task-io/fetch*.input.json", lines=True)


@case("bundle.result-differs", "error", "The verification of task", is_alone=True)
def verification_edited(fault):
    files = bundle(layout="documented")
    return files.edit_json("verification/fetch*", lambda result: result.update(passed=not fault))


@case("bundle.result-differs", "error", "{tasks[3]} has an output", verdict="fail")
def output_left_by_another_run(fault):
    files = bundle()
    skipped = files.ids.tasks[3]
    files.put(f"task-io/{skipped}.input.json", {"held": True})
    return files.put(f"task-io/{skipped}.output.json", {"held": True}) if fault else files


def forged(name, value):
    """A field of the matching's output is changed in every copy, with fresh digests."""
    files = bundle()
    old = f'"{name}":{files.json("task-io/match*.output.json")[name]}'
    files.replace(old, f'"{name}":{compact(value)}', "*.jsonl")
    files.edit_json("task-io/match*.output.json", lambda output: output.update({name: value}))
    return rewrite_ledger(files, lambda entries: None)


@case("bundle.digest-missing", "error", "(TASK_START of task {tasks[0]}) has no digest", is_alone=True)
def one_digest_removed(fault):
    files = bundle()
    entries = files.lines(LEDGER)
    for entry in [first(entries, "TASK_START")] if fault else entries:
        del entry["digest"]
    return files.put(files.find(LEDGER), ndjson(entries))


@case(
    "bundle.copies-differ",
    "error",
    "The input of task {tasks[0]}",
    'invoice is "X" in task-io/',
    is_alone=True,
)
def input_edited(fault):
    return edited("task-io/fetch*.input.json", invoice="X") if fault else bundle().remove("task-io/*")


@case("bundle.copies-differ", "error", "The guard of the edge", "=== 1", "=== 0", verdict="fail")
def guard_edited(fault):
    return bundle().replace("unmatched === 0", "unmatched === 1", "plans/*") if fault else bundle()


@case("bundle.copies-differ", "error", "The list of checks of task {tasks[0]}", '"true"', is_alone=True)
def check_replaced_in_the_plan_and_the_spec(fault):
    files = bundle().replace("output.lines > 0", "true", "*.json")
    return files if fault else rewrite_ledger(files.replace("output.lines > 0", "true"), lambda entries: None)


@case("bundle.copies-differ", "error", "a model call", 'reasoning is "Pay at once."', is_alone=True)
def reasoning_rewritten(fault):
    change = {"reasoning": "Pay at once."} if fault else {"id": "call-one"}
    return bundle().edit_line("planner/llm-calls.jsonl", "planner", lambda call: call.update(change))


@case("bundle.copies-differ", "warning", "but not in policy/requests.jsonl", verdict="incomplete")
def policy_record_deleted(fault):
    return bundle().remove_line("policy/*", "task.pre") if fault else bundle().remove("policy/*")


@case(
    "replay.guard-threw",
    "error",
    "throws TypeError",
    "no outputs.mtach",
    "{tasks[2]} never ran",
    verdict="fail",
)
def guard_misspells_a_task(fault):
    return bundle(false_guard="outputs.mtach.unmatched === 0" if fault else "outputs.mtach?.unmatched")


@case("replay.guard-threw", "error", "throws SyntaxError", verdict="fail")
def guard_is_not_javascript(fault):
    return bundle(false_guard="outputs and context" if fault else "Date.now() < 0")


@case("replay.missing-field", "error", ".unmached, which is not there", "No branch after", verdict="fail")
def guard_misspells_a_field(fault):
    return bundle(false_guard="outputs['{match}'].unmached " + ("=== 0" if fault else "!== undefined"))


@case("replay.does-not-follow", "error", "is false, with unmatched = 3", "records it as true", is_alone=True)
def output_forged_past_a_guard(fault):
    return forged("unmatched", 3) if fault else forged("matched", 30)


@case("replay.does-not-follow", "error", "recorded as completed", "with variance = 7.5", is_alone=True)
def output_forged_past_a_check(fault):
    return forged("variance", 7.5 if fault else 1.5)


@case("replay.cycle", "error", "has a cycle", "{tasks[3]} → {tasks[3]}", verdict="fail", is_alone=True)
def task_waits_for_itself(fault):
    files = bundle()
    edge = {"from": files.ids.tasks[3], "to": files.ids.tasks[3]} | ({} if fault else {"onError": "RETRY"})
    return files.edit_json("plans/planA.json", lambda plan: plan["edges"].append(edge))


@case("replay.missing-field", "error", ".mached, which is not there (there is matched)", verdict="fail")
def guard_tests_a_misspelt_flag(fault):
    return bundle(false_guard="outputs['{match}']." + ("mached" if fault else "urgent"))


@case("replay.does-not-follow", "error", "is false, with", verdict="fail")
def forged_value_could_not_have_been_a_date(fault):
    return forged("unmatched", "soon" if fault else "2026-01-02T03:04:05.000Z")


@case("replay.does-not-follow", "error", "recorded as completed", "it is denied", verdict="fail")
def ran_although_denied(fault):
    def deny(entries):
        first(entries, "POLICY_PRE")["details"]["decision"]["allow"] = not fault

    return rewrite_ledger(bundle().remove("policy/*"), deny)


@case("replay.does-not-follow", "error", "recorded as completed 2 times", verdict="fail")
def ran_twice(fault):
    def repeat(entries):
        start, end = first(entries, "TASK_START"), first(entries, "TASK_END")
        own = entries[entries.index(start) : entries.index(end) + 1]
        entries[entries.index(start) : entries.index(start)] = own if fault else own[:1]

    return rewrite_ledger(bundle(), repeat)


def without_entries(files, type_start, task=None):
    def drop(entries):
        entries[:] = [
            entry
            for entry in entries
            if not (entry["type"].startswith(type_start) and task in (None, entry["details"]["taskId"]))
        ]

    return rewrite_ledger(files.remove("verification/*", "policy/*"), drop)


@case(
    "replay.unchecked", "warning", "{tasks[2]} completed, but its checks have no result", verdict="incomplete"
)
def one_verification_removed(fault):
    return without_entries(files := bundle(), "VERIFICATION", files.ids.tasks[2] if fault else None)


@case("replay.unchecked", "warning", "{tasks[2]} completed, but it has no policy", verdict="incomplete")
def the_decisions_on_one_task_removed(fault):
    return without_entries(files := bundle(), "POLICY", files.ids.tasks[2] if fault else None)


@case("replay.unchecked", "warning", "never run, and is false", "variance = 7.5", verdict="incomplete")
def host_has_no_verifier(fault):
    return without_entries(forged("variance", 7.5 if fault else 1.5), "VERIFICATION")
