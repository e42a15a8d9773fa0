"""What an export holds and what it left out, for the person who is about to share it."""

from collections import Counter

from evtui.model import files
from evtui.reports.export.contents import Contents
from evtui.text import count, listing

_KINDS_LEFT_OUT = 8


def holds(contents: Contents) -> str:
    scenarios = [diagnosis.scenario for diagnosis in contents.diagnoses]
    numbers = {
        "SDK run": sum(not run.is_bare for scenario in scenarios for run in scenario.sdk_runs),
        "gateway run": sum(len(scenario.agent_runs) for scenario in scenarios),
        "replay bundle": sum(len(scenario.bundles) for scenario in scenarios),
    }
    parts = [count(number, noun) for noun, number in numbers.items() if number]
    transcripts = [file for scenario in scenarios for file in scenario.artifacts if files.is_transcript(file)]
    if contents.records is not None:
        parts = [count(len(contents.records), "picked record")]
        transcripts = list({record.artifact for record in contents.records}.intersection(transcripts))
    elif whole := sum(file.path not in contents.shortened for file in transcripts):
        parts.append(count(whole, "whole transcript"))
    shortened = sum(file.path in contents.shortened for file in transcripts)
    if shortened and contents.records is None:
        parts.append(count(shortened, "shortened transcript"))
    sentence = f"It holds {listing(parts or [contents.extent])}."
    if shortened:
        sentence += (
            " A shortened transcript has its errors, its SDK commands, what findings cite and the first words of "
            "prompts, replies and commands; --full-transcripts keeps it whole."
        )
    return sentence


def left_out(contents: Contents) -> str:
    parts = []
    if contents.sessions_left_out:
        parts.append(f"{count(contents.sessions_left_out, 'other session')} (--all-sessions adds them)")
    if contents.run:
        parts.append("all that is not this run's")
    names = {None, *(diagnosis.name for diagnosis in contents.diagnoses)}
    notes = Counter(file.note for file in contents.store.artifacts if file.note and file.scenario in names)
    if notes:
        parts.append(f"files listed as {listing((f'“{note}”' for note in notes), _KINDS_LEFT_OUT)}")
    sentence = f"Left out: {'; '.join(parts)}." if parts else "Nothing was left out."
    if contents.changed_findings:
        sentence += f" Without that, these findings differ: {listing(contents.changed_findings)}."
    return sentence
