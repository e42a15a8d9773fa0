"""Turns the input and result of an SDK run or task into readable blocks."""

from evtui import values
from evtui.analysis.agent.details import DetailBlock
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun
from evtui.text import iso_time
from evtui.values import Json

_PROMPT = "agent.prompt|skill.context|skill.prompt|orchestratorTask.prompt|orchestratorTask.payload|prompt"
_SCHEMAS = "agent.outputSchema|skill.outputSchema|outputSchema"
_PROSE_FIELDS = ("task", "summary", "message", "feedback", "response", "stdout", "output")
_LAST_LINES = 200


def _prose_block(title: str, value: Json, *, is_brief: bool = False) -> DetailBlock:
    """Returns a block whose text is the value's main prose field, with the other fields as JSON after it."""
    value = values.unfold(value)
    if isinstance(value, str):
        return DetailBlock(title, value, is_brief=is_brief)
    key = next((key for key in _PROSE_FIELDS if isinstance(values.dig(value, key), str) and value[key]), None)
    if key is None:
        return DetailBlock(title, "", value=value, is_brief=is_brief)
    rest = {name: member for name, member in value.items() if name != key}
    return DetailBlock(title, value[key], value=rest, is_brief=is_brief)


def _input_block(effect: Effect) -> DetailBlock:
    definition, inputs = effect.definition, effect.inputs or effect.input_file
    if definition is None:
        return DetailBlock("Asked", f"{effect.heading}\n(Its task.json was not captured.)")
    if effect.command:
        if isinstance(inputs, dict):
            inputs = {name: value for name, value in inputs.items() if value != effect.command}
        return DetailBlock("Asked", effect.command, form="command", value=inputs, is_brief=True)
    if effect.is_breakpoint:
        payload = values.mapping(definition.data, "metadata.payload|inputs")
        rest = {name: member for name, member in payload.items() if member != effect.heading}
        return DetailBlock("Question", effect.heading, value=rest, is_brief=True)
    if effect.is_sleep and effect.wakes_at:
        return DetailBlock("Asked", f"Sleep until {iso_time(effect.wakes_at)}")
    prompt = _prose_block("Asked", definition.get(_PROMPT), is_brief=True)
    text = prompt.text or definition.string("description") or effect.heading
    if prompt.value and inputs:
        return prompt._replace(text=text, value={"prompt": prompt.value, "inputs": inputs})
    return prompt._replace(text=text, value=prompt.value or inputs)


def _result_blocks(effect: Effect) -> list[DetailBlock]:
    if effect.status == "pending":
        unposted = effect.output.data if effect.output else effect.value
        return [
            _prose_block("Written, but not posted", unposted)
            if unposted
            else DetailBlock("Came back", "Nothing yet.")
        ]
    if effect.status == "cancelled":
        return [
            DetailBlock(
                "Cancelled", str(effect.resolution.reason if effect.resolution else "") or "No reason given."
            )
        ]
    if effect.status != "ok":
        stderr = "\n".join(line.text for line in effect.stderr[-_LAST_LINES:])
        return [
            DetailBlock("Failed", effect.error or "No error was recorded.", form="failure"),
            DetailBlock("Stderr", stderr),
        ]
    if not effect.has_value and not effect.is_sleep:
        return [DetailBlock("Came back", "Its result was not captured.")]
    title = "Answer" if effect.is_breakpoint else "Came back"
    if failure := effect.reported_failure:
        title += f": {failure}"
    return [_prose_block(title, effect.value)]


def of_effect(effect: Effect, *, tokens: str) -> list[DetailBlock]:
    about = {"task": effect.task, "kind": effect.kind, "effect": effect.id, "tokens": tokens}
    about["requested"] = iso_time(effect.started) if effect.started else ""
    found = [
        _input_block(effect),
        *_result_blocks(effect),
        DetailBlock("About", "", value={name: value for name, value in about.items() if value}),
        DetailBlock(
            "Output schema", "", value=effect.definition and effect.definition.get(_SCHEMAS), is_brief=True
        ),
    ]
    return [block for block in found if not block.is_empty]


def of_run(run: SdkRun) -> list[DetailBlock]:
    about = {"run": run.id, "process": run.process, "harness": run.harness, "SDK": run.version}
    ending = run.ending if run.state != "completed" else None
    found = [
        DetailBlock("Asked", run.prompt, value=run.inputs, is_brief=True),
        DetailBlock("Failed", str(ending.error or ending.reason) if ending else "", form="failure"),
        *(_prose_block("Came back", result.data) for result in run.results),
        DetailBlock("About", "", value={name: value for name, value in about.items() if value}),
    ]
    return [block for block in found if not block.is_empty]


def answer_to(breakpoint: Effect) -> str:
    """Returns a breakpoint's answer as text, such as `approved: looks good`."""
    value = breakpoint.value
    if breakpoint.is_refused:
        verdict = "refused"
    elif values.dig(value, "approved") is True or value is True:
        verdict = "approved"
    else:
        verdict = ""
    answer_text = value if isinstance(value, str) else values.string(value, "option|choice|decision|answer")
    answer_text = answer_text or breakpoint.feedback
    if answer_text.lower() == verdict:
        answer_text = ""
    return ": ".join(filter(None, [verdict, answer_text])) or "answered"
