"""Sentences that tell the user what an export includes and what it leaves out."""

from evtui.model import files
from evtui.reports.export.contents import Contents
from evtui.text import count, listing

_MOST_NOTES = 8


def included(contents: Contents) -> str:
    if contents.records is not None:
        return f"It holds {count(len(contents.records), 'picked record')}."
    scenarios = [diagnosis.scenario for diagnosis in contents.diagnoses]
    paths = [file.path for scenario in scenarios for file in scenario.artifacts if files.is_transcript(file)]
    numbers = {
        "SDK run": sum(not run.is_bare for scenario in scenarios for run in scenario.sdk_runs),
        "gateway run": sum(len(scenario.agent_runs) for scenario in scenarios),
        "replay bundle": sum(len(scenario.bundles) for scenario in scenarios),
        "whole transcript": sum(path not in contents.shortened for path in paths),
        "shortened transcript": sum(path in contents.shortened for path in paths),
    }
    parts = [count(number, noun) for noun, number in numbers.items() if number]
    return f"It holds {listing(parts or [contents.extent])}."


def left_out(contents: Contents) -> str:
    if contents.records is not None:
        is_shortened = any(record.path in contents.shortened for record in contents.records)
        return f"Left out: all other records{', and the contents of files' if is_shortened else ''}."
    parts = []
    if contents.run:
        parts.append("everything outside this run")
    elif contents.sessions_left_out:
        parts.append(f"{count(contents.sessions_left_out, 'other session')} (see --all-sessions)")
    if any(file.path in contents.shortened for file in filter(files.is_transcript, contents.store.artifacts)):
        parts.append("most of the conversation and the files in it (see --full-transcripts)")
    if contents.unknown_left_out:
        parts.append(f"{count(contents.unknown_left_out, 'file')} in no known format (see --all)")
    names = {None, *(diagnosis.name for diagnosis in contents.diagnoses)}
    notes = (file.note for file in contents.store.artifacts if file.note and file.scenario in names)
    if quoted := dict.fromkeys(f"“{note}”" for note in notes):
        parts.append(f"files listed as {listing(quoted, _MOST_NOTES)}")
    sentence = f"Left out: {'; '.join(parts)}." if parts else "Nothing was left out."
    if contents.changed_findings:
        sentence += f" So these findings differ: {listing(contents.changed_findings)}."
    return sentence
