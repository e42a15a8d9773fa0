"""The groups of nodes below a trunk node: tool calls, hooks, effects and requests."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from evtui.analysis.agent.tokens import Tokens
from evtui.analysis.links.chains import Chain, Join
from evtui.analysis.links.partners import CallLink, call_field, call_links
from evtui.analysis.spans.sdk_runs import task_status
from evtui.formats.identifiers import Identifier
from evtui.model.agent.session import Session
from evtui.model.hooks.invocation import BLOCKING, Invocation
from evtui.model.request_errors import provider_fault
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun
from evtui.model.transport.requests import Request
from evtui.store_values import ToolCall
from evtui.text import count, one_line, short_id
from evtui.views.graph.nodes import (
    SMALL_GROUP,
    Edge,
    Node,
    each,
    named,
    paged,
    state,
    symbol,
    tally,
)
from evtui.views.phrases import token_summary
from evtui.views.rows import Segment

_LONGEST_ERROR = 120


def _group(
    key: str, name: str, facts: Sequence[Segment], size: int, members: Callable[[], Sequence[Node]]
) -> Node:
    return Node(key, [Segment(name, "strong")], facts, children=members, is_open=size <= SMALL_GROUP)


def tool_calls(run: Session, chain: Chain, subagents: Mapping[ToolCall, Sequence[Node]] = {}) -> list[Node]:
    """A group of all tool calls. If it starts folded, other groups repeat those with a subagent or without success."""
    total, failed, unanswered = run.calls.count()
    if not total:
        return []

    def nodes(calls: list[ToolCall]) -> list[Node]:
        links = call_links(chain)
        return [
            _tool_call(call, call_input, links.get(call.id, []), subagents.get(call, ()))
            for call, call_input in zip(calls, run.inputs(calls), strict=True)
        ]

    def members(size: int, *, only_unsuccessful: bool) -> Sequence[Node]:
        return paged(
            size, lambda start, stop: nodes(run.calls.page(start, stop, only_unsuccessful=only_unsuccessful))
        )

    unsuccessful = failed + unanswered
    facts = [*tally(Counter(failed=failed, pending=unanswered)), Segment(f"by {call_field(run)}", "dim")]
    found = [
        _group(
            "calls", count(total, "tool call"), facts, total, lambda: members(total, only_unsuccessful=False)
        )
    ]
    if subagents and total > SMALL_GROUP:
        name = f"{len(subagents):,} of them started a subagent"
        found.append(_group("subagents", name, (), len(subagents), lambda: nodes(list(subagents))))
    if unsuccessful and total > SMALL_GROUP:
        name = f"{unsuccessful:,} of them failed or got no result"
        found.append(
            _group(
                "unsuccessful", name, (), unsuccessful, lambda: members(unsuccessful, only_unsuccessful=True)
            )
        )
    return found


def _tool_call(call: ToolCall, call_input: str, links: list[CallLink], subagents: Sequence[Node]) -> Node:
    identifier = Identifier("tool_call", call.id)
    return Node(
        call.id,
        [symbol(call.status), *named(call.name, identifier)],
        [Segment("no result", "warning")] if call.status == "pending" else [],
        call.call or call.result,
        identifier=identifier,
        children=lambda: [*subagents, *map(_call_link, links)],
        is_open=bool(subagents) if links or subagents else None,
        aside=one_line(call_input),
        other_records=(call.result,) if call.result else (),
    )


def _call_link(link: CallLink) -> Node:
    view = "timeline"
    match link.to:
        case Request() as request:
            name = [Segment(f"transport {request.label}")]
        case Invocation() as hook:
            name, view = [Segment(f"hook {hook.title}")], "hooks"
        case SdkRun() as run:
            name = named("SDK run", Identifier("sdk_run", run.id))
    cite = link.evidence.cites[0]
    key, facts = f"{cite.record.id}:{cite.field}", [Segment(f"by {link.evidence.reason}", "dim")]
    return Node(key, [Segment("→ ", "dim"), *name], facts, cite.record.id, cite.field, view=view)


def hooks(
    members: Sequence[Invocation], lane: str = "", edge: Edge | None = None, join: Join = "joined"
) -> Node:
    if len(members) == 1:
        only = _hook(members[0])
        return replace(only, name=[Segment("hook ", "strong"), *only.name], lane=lane, edge=edge, join=join)
    failures = Counter(filter(None, map(_hook_failure, members)))
    names = Counter(hook.title for hook in members)
    commonest = [f"{name} ×{times:,}" if times > 1 else name for name, times in names.most_common(5)]
    return Node(
        "hooks",
        [Segment(count(len(members), "hook"), "strong")],
        tally(failures),
        members[0].records[0].id,
        lane=lane,
        edge=edge,
        join=join,
        children=lambda: each(members, _hook),
        is_open=bool(failures) and len(members) <= SMALL_GROUP,
        summary=[Segment(", ".join(commonest), "dim")],
        view="hooks",
        other_records=tuple(record.id for hook in members for record in hook.records),
    )


def _hook_failure(hook: Invocation) -> str:
    if any(handler.failure and handler.failure.code for handler in hook.handlers):
        return "handler failed"
    return "decision lost" if hook.lost_decision else ""


def _hook(hook: Invocation) -> Node:
    decision = hook.handler_decision or hook.journal_decision or hook.log_decision
    call = Identifier("tool_call", hook.tool_call) if hook.tool_call else None
    failure = _hook_failure(hook)
    first, *others = hook.records
    facts = [
        state(failure) if failure else Segment(""),
        Segment(hook.tool, "dim"),
        Segment(short_id(call.value) if call else "", identifier=call),
        Segment("" if decision == "noop" else decision, "warning" if decision in BLOCKING else "plain"),
        Segment("only a stub" if hook.stub else "", "dim"),
    ]
    other_records = tuple(record.id for record in others)
    return Node(
        str(first.id), [Segment(hook.title)], facts, first.id, view="hooks", other_records=other_records
    )


def effects(run: SdkRun, tokens: Mapping[Effect, Tokens]) -> Sequence[Node]:
    """A node for each effect. Many effects are put in a group, and a second group repeats the unsuccessful ones."""
    members = [*run.effects.values(), *run.stray_tasks.values()]

    def node(effect: Effect) -> Node:
        return _effect(effect, run, tokens.get(effect))

    if len(members) <= SMALL_GROUP:
        return [node(effect) for effect in members]
    states = [_effect_state(effect, run) for effect in members]
    facts = [*tally(states), Segment("by effectId", "dim")]
    found = [
        _group("effects", count(len(members), "effect"), facts, len(members), lambda: each(members, node))
    ]
    unsuccessful = [effect for effect, word in zip(members, states, strict=True) if word != "ok"]
    if 0 < len(unsuccessful) < len(members):
        name = f"{len(unsuccessful):,} of them did not end well"
        found.append(_group("unsuccessful", name, (), len(unsuccessful), lambda: each(unsuccessful, node)))
    return found


def _effect_state(effect: Effect, run: SdkRun) -> str:
    return "unknown" if effect.id in run.stray_tasks else task_status(effect)[0]


def _effect_remark(effect: Effect, run: SdkRun) -> str:
    if effect.id in run.stray_tasks:
        return "no journal event requests it"
    if effect.hidden_failure:
        return f"posted as ok with {effect.hidden_failure}"
    status, result = task_status(effect)
    if status == "error":
        return one_line(result, _LONGEST_ERROR)
    return one_line(effect.error, _LONGEST_ERROR) or ("" if status == "ok" else status)


def _effect(effect: Effect, run: SdkRun, tokens: Tokens | None) -> Node:
    identifier, word = Identifier("effect", effect.id), _effect_state(effect, run)
    is_stray = effect.id in run.stray_tasks
    name = [
        Segment("") if is_stray else symbol(word),
        Segment(one_line(effect.task, 40), identifier=Identifier("task", effect.task, run.id)),
        Segment(" effect " if effect.task else "effect ", "dim"),
        *named("", identifier),
    ]
    return Node(
        effect.id,
        name,
        [Segment(_effect_remark(effect, run), symbol(word).tone)],
        record=effect.id_cite.record.id,
        field=effect.id_cite.field,
        identifier=identifier,
        join="missing" if is_stray else "joined",
        aside=token_summary(tokens) or effect.kind,
        other_records=tuple(
            record.id for record in (effect.request, *effect.closings, *effect.files) if record
        ),
    )


def request(request: Request) -> Node:
    identifier = Identifier("trace", request.id) if request.id else None
    is_ok = request.outcome == "ok"
    error = "" if is_ok else request.error or request.client_error
    if fault := provider_fault(error):
        error = f"{fault.status} {fault.words}".strip()
    facts = [
        Segment(str(request.status or "")),
        Segment("" if is_ok else request.outcome, symbol(request.outcome).tone),
        Segment(short_id(request.id), identifier=identifier),
        Segment(one_line(error, _LONGEST_ERROR), "dim"),
    ]
    return Node(
        str(request.number),
        [symbol(request.outcome), Segment(f"{request.number} ", "dim"), Segment(request.route or "request")],
        facts,
        record=request.cite.record.id,
        field=request.cite.field,
        identifier=identifier,
        is_marked=False,
    )


def stops(run: SdkRun) -> Node:
    """The stop hook's events in the journal, as one line."""
    decisions = Counter(stop.decision or "undecided" for stop in run.stops)
    facts = [
        Segment(f"{times:,} {word}", "warning" if word in BLOCKING else "dim")
        for word, times in decisions.items()
    ]
    name, last = [Segment(count(len(run.stops), "stop event"))], run.stops[-1]
    other_records = tuple(stop.id for stop in run.stops)
    return Node(
        "stops", name, facts, last.id, last.decision.cite.field, view="hooks", other_records=other_records
    )
