"""The many things that hang from one node of the spine: tool calls, hooks, effects and requests."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from evtui.formats.identifiers import Identifier
from evtui.model import Cite
from evtui.model.complaints import provider_fault
from evtui.model.hooks.invocation import BLOCKING, RAW_CALL_PATHS, Invocation
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun
from evtui.model.sessions.chains import Chain
from evtui.model.transport.traces import Request
from evtui.store.query.call_pages import Calls
from evtui.store.query.events import ToolCall
from evtui.text import count, one_line, short_id
from evtui.views.graph.nodes import SMALL_FAN, Edge, Join, Node, each, named, paged, sign, state, tally
from evtui.views.hooks.detail import name_of
from evtui.views.rows import Span

_SAID = 120


def _fan(
    key: str, name: str, facts: Sequence[Span], size: int, members: Callable[[], Sequence[Node]]
) -> Node:
    return Node(key, [Span(name, "strong")], facts, children=members, is_open=size <= SMALL_FAN)


def tool_calls(calls: Calls, chain: Chain) -> list[Node]:
    """All of them; and where they are too many to start unfolded, those in trouble once more."""
    total, failed, unanswered = calls.count()

    def members(size: int, *, troubled: bool) -> Sequence[Node]:
        def fetch(start: int, stop: int) -> list[Node]:
            joins = _joins_of_calls(chain)
            return [
                _tool_call(call, joins.get(call.id, []))
                for call in calls.page(start, stop, troubled=troubled)
            ]

        return paged(size, fetch)

    trouble = failed + unanswered
    facts = [*tally(Counter(failed=failed, unanswered=unanswered)), Span("by toolCallId", "dim")]
    found = [_fan("calls", count(total, "tool call"), facts, total, lambda: members(total, troubled=False))]
    if trouble and total > SMALL_FAN:
        name = f"{trouble:,} of them failed or got no result"
        found.append(_fan("troubled", name, (), trouble, lambda: members(trouble, troubled=True)))
    return found if total else []


def _tool_call(call: ToolCall, joins: list[Node]) -> Node:
    identifier = Identifier("tool_call", call.id)
    outcome = "failed" if call.failed else "unanswered" if call.result is None else "ok"
    return Node(
        call.id,
        [sign(outcome), *named(call.name, identifier)],
        [
            Span("no result" if outcome == "unanswered" else "", "warning"),
        ],
        call.call or call.result,
        identifier=identifier,
        children=(lambda: joins) if joins else None,
        is_open=False if joins else None,
        aside=one_line(call.input),
        also=(call.result,) if call.result else (),
    )


def _joins_of_calls(chain: Chain) -> dict[str, list[Node]]:
    """What else names each tool call, in the other layers."""
    found = defaultdict(list)

    def add(call: str, name: list[Span], field: str, cite: Cite, view: str = "timeline") -> None:
        key, facts = f"{cite.record.id}:{cite.field}", [Span(f"by {field}", "dim")]
        found[call].append(
            Node(key, [Span("→ ", "dim"), *name], facts, cite.record.id, cite.field, view=view)
        )

    for trace in chain.traces:
        for request in trace.requests:
            for call in request.tool_calls:
                add(call, [Span(f"transport {request.label}")], "toolCallIds", request.cite.at("toolCallIds"))
    for hook in chain.hooks:
        if hook.tool_call:
            key = next((key for key in RAW_CALL_PATHS.split("|") if key in hook.raw), "")
            cite = hook.raw_cite.at(key) if key and hook.raw_cite else Cite(hook.records[0])
            add(
                hook.tool_call,
                [Span(f"hook {name_of(hook)}")],
                cite.field or "its tool call ID",
                cite,
                "hooks",
            )
    for run in chain.runs:
        for call, output in {output.tool_call: output for output in reversed(run.outputs)}.items():
            add(call, named("SDK run", Identifier("sdk_run", run.id)), output.cite.field, output.cite)
    return found


def hooks(
    members: Sequence[Invocation], lane: str = "", edge: Edge | None = None, join: Join = "joined"
) -> Node:
    if len(members) == 1:
        only = _hook(members[0])
        return replace(only, name=[Span("hook ", "strong"), *only.name], lane=lane, edge=edge, join=join)
    trouble = Counter(filter(None, map(_hook_trouble, members)))
    names = Counter(name_of(hook) for hook in members)
    return Node(
        "hooks",
        [Span(count(len(members), "hook"), "strong")],
        tally(trouble),
        members[0].records[0].id,
        lane=lane,
        edge=edge,
        join=join,
        children=lambda: each(members, _hook),
        is_open=bool(trouble) and len(members) <= SMALL_FAN,
        summary=[
            Span(", ".join(name + (f" ×{n:,}" if n > 1 else "") for name, n in names.most_common(5)), "dim")
        ],
        view="hooks",
        also=tuple(record.id for hook in members for record in hook.records),
    )


def _hook_trouble(hook: Invocation) -> str:
    if any(handler.string("metadata.errorCode") for handler in hook.handlers):
        return "handler failed"
    return "decision lost" if hook.lost_decision else ""


def _hook(hook: Invocation) -> Node:
    decision = hook.handler_decision or hook.journal_decision or hook.log_decision
    call = Identifier("tool_call", hook.tool_call) if hook.tool_call else None
    trouble = _hook_trouble(hook)
    first, *others = hook.records
    facts = [
        state(trouble) if trouble else Span(""),
        Span(hook.tool, "dim"),
        Span(short_id(call.value) if call else "", identifier=call),
        Span("" if decision == "noop" else decision, "warning" if decision in BLOCKING else "plain"),
        Span("only a stub" if hook.stub else "", "dim"),
    ]
    also = tuple(record.id for record in others)
    return Node(str(first.id), [Span(name_of(hook))], facts, first.id, view="hooks", also=also)


def effects(run: SdkRun) -> Sequence[Node]:
    """Few hang from the run itself. Many are a fan, with those in trouble once more beside it."""
    members = [*run.effects.values(), *run.stray_tasks.values()]

    def node(effect: Effect) -> Node:
        return _effect(effect, run)

    if len(members) <= SMALL_FAN:
        return [node(effect) for effect in members]
    states = [_effect_state(effect, run) for effect in members]
    facts = [*tally(states), Span("by effectId", "dim")]
    found = [_fan("effects", count(len(members), "effect"), facts, len(members), lambda: each(members, node))]
    troubled = [effect for effect, word in zip(members, states, strict=True) if word != "ok"]
    if 0 < len(troubled) < len(members):
        name = f"{len(troubled):,} of them did not end well"
        found.append(_fan("troubled", name, (), len(troubled), lambda: each(troubled, node)))
    return found


def _effect_state(effect: Effect, run: SdkRun) -> str:
    return "unknown" if effect.id in run.stray_tasks else "failed" if effect.hidden_failure else effect.status


def _effect(effect: Effect, run: SdkRun) -> Node:
    identifier, word = Identifier("effect", effect.id), _effect_state(effect, run)
    is_stray = effect.id in run.stray_tasks
    said = f"posted as ok with {effect.hidden_failure}" if word == "failed" else one_line(effect.error, _SAID)
    said = "no journal event requests it" if is_stray else said or ("" if word == "ok" else word)
    task = Span(one_line(effect.task, 40), identifier=Identifier("task", effect.task, run.id))
    records = (effect.request, *effect.closings, *effect.files)
    return Node(
        effect.id,
        [
            Span("") if is_stray else sign(word),
            task,
            Span(" effect " if effect.task else "effect ", "dim"),
            *named("", identifier),
        ],
        [Span(said, sign(word).tone)],
        effect.cite.record.id,
        effect.cite.field or ("data.effectId" if effect.request or effect.closings else ""),
        identifier,
        join="missing" if is_stray else "joined",
        aside=effect.kind,
        also=tuple(record.id for record in records if record),
    )


def request(request: Request) -> Node:
    route = f"{request.method} {request.path}".strip() or "request"
    identifier = Identifier("trace", request.id) if request.id else None
    said = "" if request.outcome == "ok" else request.error or request.client_error
    said = f"{fault.status} {fault.words}".strip() if (fault := provider_fault(said)) else said
    facts = [
        Span(str(request.status or "")),
        Span("" if request.outcome == "ok" else request.outcome, sign(request.outcome).tone),
        Span(short_id(request.id), identifier=identifier),
        Span(one_line(said, _SAID), "dim"),
    ]
    name = [sign(request.outcome), Span(f"{request.number} ", "dim"), Span(route)]
    return Node(
        str(request.number),
        name,
        facts,
        request.cite.record.id,
        request.cite.field,
        identifier,
        is_marked=False,
    )


def stops(run: SdkRun) -> Node:
    """The stop hook's events in the journal, as one line."""
    decisions = Counter(stop.string("data.decision") or "undecided" for stop in run.stops)
    facts = [Span(f"{n:,} {word}", "warning" if word in BLOCKING else "dim") for word, n in decisions.items()]
    name, also = [Span(count(len(run.stops), "stop event"))], tuple(stop.id for stop in run.stops)
    return Node("stops", name, facts, run.stops[-1].id, "data.decision", view="hooks", also=also)
