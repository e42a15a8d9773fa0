from builder import Files, GatewayLog, SdkRun, Transport, World, launch_plan, live_stack, stack
from tests.rules.cases import case, faulty, finished, wrapper_logged

LOG, TRACE, RESULT = "*.ndjson", "transport-mux-trace-*", "live.*.json"


def working(**options):
    return GatewayLog(**options).start().shell("ls", "a.txt").say("Done")


def crashed(message):
    return working().crash(message).files()


def launch_ended(status, stdout="", stderr="", outcome="failed_launch"):
    ended = {"status": status, "stdout": stdout, "stderr": stderr}
    return (
        live_stack(outcome)
        .keep(RESULT)
        .edit_json(RESULT, lambda result: result["commandResults"][-1].update(ended))
    )


@case("provider.quota", "error", "429", "quota")
def quota(fault):
    return stack("provider_quota" if fault else "stream_cut")


@case("provider.quota", "error", "Credit balance is too low")
def quota_as_a_reply(fault):
    reply = (
        "Credit balance is too low" if fault else "I explained what to do when the credit balance is too low."
    )
    return working().say(reply).finish().files().put("scenario.json", {"primaryPath": "agent-mux-plugin"})


@case("provider.auth", "error", "401")
def auth(fault):
    return live_stack("provider_auth" if fault else "failed_launch")


@case("provider.auth", "error", "Unauthorized")
def auth_unless_the_proxy_refused(fault):
    world = World()
    gateway, proxy = GatewayLog(world).start(), Transport(world)
    (proxy.stream() if fault else proxy.reject())
    return gateway.crash("API Error: 401 Unauthorized").files()


@case("provider.rate-limit", "error", "429", near_miss="info")
def rate_limit(fault):
    gateway = GatewayLog().start()
    gateway.event("error", code="INTERNAL", message="HTTP 429 Too Many Requests", recoverable=False)
    return (gateway if fault else gateway.shell("ls", "a.txt")).crash("Aborted", reported=False).files()


@case("provider.rate-limit", "error", "429")
def rate_limit_unless_retried(fault):
    return crashed("HTTP 429, retrying in 2 s\n" + ("HTTP 429" if fault else "Segmentation fault"))


@case("provider.auth", "error", "Please run /login")
def login_amid_ordinary_output(fault):
    line = "Invalid API key · Please run /login" if fault else "The suitors were unauthorized guests."
    return launch_ended(0, f"Starting.\n{line}\nDone.", outcome="failed_verification")


@case("provider.error", "error", "HTTP 529", "Overloaded")
def overloaded(fault):
    return crashed('API Error: 529 {"error":{"message":"Overloaded"}}' if fault else "TypeError at line 529")


@case("transport.rejected", "error", "401", "proxy token")
def rejected(fault):
    return (Transport().reject() if fault else Transport().refuse(401)).files()


@case("transport.cut", "error", "request 3", "no final event")
def cut(fault):
    return faulty("stream_cut", fault)


@case("transport.cut", "error", "no final event")
def cut_not_cancelled(fault):
    return (Transport().cut() if fault else Transport().cancel()).files()


@case("transport.cut", "error", "stream disconnected")
def cut_without_a_trace(fault):
    return crashed(
        "API Error: stream disconnected before completion" if fault else "stream.js: out of memory"
    )


@case("transport.silent-cut", "error", "finish_reason")
def silent_cut(fault):
    line = (
        "OpenAI stream ended without finish_reason" if fault else 'First stream chunk: {"finish_reason":null}'
    )
    return (
        Transport()
        .stream()
        .files()
        .edit_json(TRACE, lambda trace: trace.update(stderr=[f"[transport-adapter] {line}"]))
    )


def request_ended(**fields):
    return Transport().reply().files().edit_json(TRACE, lambda trace: trace["requests"][0].update(fields))


@case("transport.timeout", "error", "timed out")
def timeout(fault):
    return request_ended(clientError="TimeoutError" if fault else "AbortError")


@case("transport.cancelled", "info", "request 1")
def cancelled(fault):
    return (Transport().cancel() if fault else Transport().cut()).files()


@case("transport.error", "error", "502", "ECONNREFUSED")
def error(fault):
    return request_ended(status=502, error="connect ECONNREFUSED") if fault else request_ended(status=200)


@case("transport.errors-counted", "warning", "2 failed requests")
def metrics(fault):
    return (
        Transport()
        .reply()
        .files()
        .edit_json(TRACE, lambda trace: trace["metrics"].update(total_errors=2 * fault))
    )


@case("transport.dropped-tool-call", "error", "{dropped_call}", "{agent_run}")
def dropped(fault):
    return faulty("dropped_tool_calls", fault)


@case("agent.crashed", "error", "{agent_run}", "{error}")
def crash(fault):
    return faulty("harness_crash", fault)


@case("agent.timeout", "error", "inactivity", "npm test")
def stalled(fault):
    gateway = GatewayLog().start()
    call = gateway.call("npm test")
    return (gateway.stall() if fault else gateway.result(call, "ok").finish()).files()


@case("agent.aborted", "error", "was killed")
def killed(fault):
    return working().finalize("killed" if fault else "completed", 0).files()


@case("agent.unfinished", "warning", "{agent_run}", "no ending")
def no_ending(fault):
    return (working() if fault else working(index=True).finish().cut(10_000)).files()


@case("agent.recovered", "info", "got no result")
def unanswered(fault):
    gateway = GatewayLog().start()
    call = gateway.call("ls")
    return (gateway if fault else gateway.result(call, "")).finish().files()


@case("agent.plugin-error", "warning", "babysitter", "bad manifest")
def plugin(fault):
    gateway = working()
    gateway.event("plugin_error" if fault else "plugin_loaded", pluginId="babysitter", error="bad manifest")
    return gateway.finish().files()


@case("agent.launch-failed", "error", "exited with 42", "gave no reason", "No model traffic")
def launch(fault):
    return launch_ended(42, outcome="failed_launch" if fault else "passed")


@case("agent.launch-failed", "error", "hung")
def hung(fault):
    return launch_ended(1, stderr="Timed out after 900000ms") if fault else live_stack("failed_setup")


@case("agent.check-failed", "error", "file-creation")
def check(fault):
    return live_stack("failed_verification" if fault else "passed")


@case("agent.test-failed", "error", "babysitterRunId")
def missing_ids(fault):
    said = {"status": "failed", "missingTraceIds": ["babysitterRunId"]} if fault else {}
    return live_stack().edit_json(RESULT, lambda result: result.update(said))


@case("setup.command-failed", "error", "harness:install-plugin", "never launched", near_miss="info")
def install(fault):
    return live_stack("failed_setup").edit_json(
        RESULT, lambda result: result["command"].update(nonFatal=not fault)
    )


@case("setup.command-failed", "error", "no space")
def install_output(fault):
    failed = {
        "harness": "codex",
        "success": False,
        "status": "failed",
        "installer": "npm",
        "error": "no space",
    }
    files = Files().put("1.json", failed)
    return files if fault else files.put("2.json", failed | {"success": True, "status": "installed"})


@case("setup.missing-program", "error", "{binary}")
def missing(fault):
    return faulty("missing_binary", fault)


@case("setup.missing-program", "error", "cannot find babysitter")
def missing_in_the_tool_shell(fault):
    said = f"Exit code 127\nbash: {'babysitter' if fault else 'rg'}: command not found"
    return GatewayLog().start().shell("x", said).finish().files()


@case("setup.missing-program", "error", "@a5c-ai/babysitter-sdk")
def missing_module(fault):
    return launch_ended(
        1, stderr="Error: Cannot find module '@a5c-ai/babysitter-sdk'" if fault else "404 pages found"
    )


@case("setup.launch-refused", "error", "VALIDATION_ERROR", near_miss="info")
def refused(fault):
    files = Files().put("plan.json", launch_plan("forbidden"))
    return (
        files
        if fault
        else files.put("scenario.json", {"primaryPath": "transport-mux", "permutationIds": ["P5a"]})
    )


@case("capability.unsupported", "warning", "not supported", "codex")
def unsupported(fault):
    said = {
        "harness": "codex",
        "success": not fault,
        "status": "unsupported" if fault else "planned",
        "warning": "No",
    }
    return Files().put("install.json", said)


@case("capability.gated", "warning", "_API_KEY")
def credentials(fault):
    return live_stack("no_credentials" if fault else "provider_auth")


@case("log.gap", "error", "2 entries", "seq 4 to 5")
def gap(fault):
    gateway = working().finish()
    return gateway.files().remove_line(LOG, 4).remove_line(LOG, 4) if fault else gateway.cut(5).files()


@case("log.gap", "error", "seq 1 to 5")
def late_start(fault):
    files = working().finish().cut(5).files()
    return files.remove_line(LOG, -1) if fault else files


@case("log.gap", "error", "1 entry")
def cut_end(fault):
    return working(index=fault).finish().files().remove_line(LOG, -1)


def relined(reorder):
    files = working().finish().files()
    return files.put(files.find(LOG), "".join(reorder(files.text(LOG).splitlines(keepends=True))))


@case("log.duplicate-seq", "error", "seq 3")
def repeat(fault):
    return relined(lambda lines: [*lines[:3], lines[2] if fault else "\n", *lines[3:]])


@case("log.out-of-order", "warning", "seq 1 comes after seq 2")
def order(fault):
    return relined(
        lambda lines: [lines[1], lines[0], *lines[2:]] if fault else ["\n", *lines[:2], "\n", *lines[2:]]
    )


@case("log.retention", "info", "seq 1 to 5")
def retention(fault):
    return (working().finish().cut(5) if fault else working().finish()).files()


@case("log.foreign-event", "error", "events of run OTHER")
def foreign(fault):
    other = {"runId": "OTHER"} if fault else {}
    return (
        working().finish().files().edit_line(LOG, '"session_start"', lambda line: line["event"].update(other))
    )


@case("redaction.secret", "error", "AGENT_PROVIDER_KEY", "API key")
def secret(fault):
    return faulty("leaked_secret", fault)


@case("redaction.secret", "error", "cookie", "headers.cookie")
def cookie(fault):
    harmless = {"inputTokens": 12, "task": "task-entitlement-check-0123456789", "digest": "ab12" * 16}
    return (
        finished()
        .files()
        .put("note.json", {"headers": {"cookie": "sid=9f8e7d6c5b4a"} if fault else harmless})
    )


@case("redaction.possible-secret", "info", "2 values", "password in a URL", "POSTGRES_PASSWORD")
def local_database(fault):
    url, password = ("test:test@localhost", "postgres") if fault else ("localhost", "${DB_PASSWORD}")
    return finished().files().put("compose.log", f"postgres://{url}/shop\nPOSTGRES_PASSWORD: {password}\n")


@case("redaction.secret", "error", "proxy.apiKey")
def key_of_a_launch_plan(fault):
    plan = launch_plan("forced")
    plan["proxy"]["apiKey"] = "team-gateway-key-42"
    return finished().files().put("plan.json", plan if fault else {"proxy": plan["proxy"]})


@case("redaction.secret", "error", "password in a URL")
def production_database(fault):
    login = "shop:q7Zk29xLm4Pw8Rt5@db.example.test" if fault else "postgres:postgres@localhost"
    return finished().files().put("compose.log", f"postgres://{login}/shop\n")


@case("redaction.credentials-file", "warning", "1 credentials file", ".pgpass")
def uploaded_password_file(fault):
    return stack().put(".pgpass" if fault else ".env.example", "db:5432:shop:admin:plain words\n")


@case("redaction.report", "warning", "says completed", "missed")
def missed(fault):
    return faulty("leaked_secret", fault)


@case("redaction.report", "warning", "status failed")
def report_failed(fault):
    return stack().edit_json(
        "redaction-report-*", lambda report: report.update(status="failed" if fault else "ok")
    )


@case("file.damaged", "error", "line 3", "cut short")
def bad_line(fault):
    return relined(
        lambda lines: [*lines[:2], lines[2][:40] + "\n" if fault else "npm notice\n" + lines[2], *lines[3:]]
    )


@case("file.damaged", "error", "000003", "empty")
def empty_event(fault):
    files = finished().files()
    return files.put(files.find("journal/000003.*") if fault else "stderr.txt", "")


@case("file.damaged", "error", "result.json", near_miss="info")
def cut_task_file(fault):
    files = finished().files()
    path = files.glob("result.json")[0]
    return files.put(path if fault else path.replace("result.json", "output.json"), '{"status": "o')


@case("file.unrecognised", "warning", "1 file")
def unknown(fault):
    return (Files() if fault else finished().files()).put("notes.txt", "hello\n")


def check_case(rule, name):
    @case(rule, "error", name)
    def failed_check(fault):
        return live_stack("failed_verification").replace(
            "file-creation", name if fault else "model-response", "*.md"
        )


check_case("setup.check-failed", "install-check")
check_case("transport.check-failed", "proxy-communication")
check_case("hook.check-failed", "hooks-mux-session")
check_case("sdk.check-failed", "babysitter-run-completion")


@case("agent.no-summary", "warning", "codex")
def lane_without_a_summary(fault):
    files = Files().put("lane-agent.jsonl", '{"agent": "codex", "args": ["hi"], "status": 200}\n')
    return (
        files
        if fault
        else files.put("lane-summary.json", {"lane": {"agent": "codex"}, "transportRequests": 1})
    )


@case("setup.missing-program", "error", "cannot find claude")
def missing_unless_a_profile_complained(fault):
    noise = ".bashrc: line 2: nvm: command not found\n"
    return launch_ended(1, stderr=noise + ("sh: claude: not found" if fault else "Error: prompt was empty"))


@case("setup.missing-program", "error", "127")
def wrapper_exit(fault):
    return wrapper_logged(f"CLI exit code={127 if fault else 1}")


@case("provider.quota", "error", "hit your limit")
def quota_as_the_only_reply(fault):
    reply = "You've hit your limit · resets 3pm" if fault else "I added a test for the usage limit."
    return GatewayLog().start().say(reply).finish().files()


@case("provider.rate-limit", "error", "429")
def retried_until_timed_out(fault):
    gateway = GatewayLog().start().stderr("API Error (429 rate_limit_error) · Retrying in 30 seconds")
    return (gateway if fault else gateway.shell("ls", "a.txt")).stall().files()


@case("provider.rate-limit", "error", "{sdk_run}")
def refusal_in_a_task(fault):
    error = 'API Error: 429 {"type":"rate_limit_error"}' if fault else "GitHub API error 429"
    return SdkRun().create().task("draft", error=error).fail(error).files()


@case("provider.error", "error", "404", "model: x")
def relayed_error(fault):
    return request_ended(
        status=404, error={"message": "model: x", **({"type": "not_found_error"} if fault else {})}
    )


@case("transport.error", "error", "could not be reached")
def unreachable(fault):
    return launch_ended(1, f"API Error: 500 {'fetch failed' if fault else 'Internal server error'}")


@case("transport.rejected", "error", "404", near_miss="info")
def probe_for_a_route(fault):
    probe = {"method": "POST", "path": "/v1/messages/count_tokens", "status": 404}
    files = stack().edit_json(TRACE, lambda trace: trace["requests"].append(probe))
    return files.keep(TRACE) if fault else files


@case("transport.dropped-tool-call", "error", "thought signature")
def lost_signature(fault):
    return crashed(f"API Error: 400 Function call is missing a {'thought_signature' if fault else 'name'}")


@case("agent.ending-unclear", "warning", "exit code 1", verdict="incomplete")
def completed_with_an_exit_code(fault):
    return GatewayLog().start().say("Done.").finalize("completed", int(fault)).files()


@case("agent.ending-unclear", "warning", "not known whether", verdict="incomplete")
def ended_for_no_known_reason(fault):
    return GatewayLog().start().say("Done.").finalize("unknown" if fault else "completed", 0).files()


@case("agent.recovered", "warning", "did nothing after", near_miss="info", verdict="incomplete")
def completed_right_after_an_error(fault):
    log = GatewayLog().start().event("error", message="the sandbox is gone", recoverable=False)
    return (log if fault else log.say("I went on without it.")).finalize("completed", 0).files()


@case("agent.unfinished", "warning", "has no ending", verdict="incomplete")
def another_turn_after_the_ending(fault):
    log = GatewayLog().start().say("Done.").finish().gateway_event("user_message", text="More.")
    return (log if fault else log.say("Done too.").finish()).files()
