"""Follows the links between a transcript's rows, as the harness does when it resumes the session."""

from typing import NamedTuple

from evtui.model.agent.session import Session
from evtui.model.facts import Text, TypedRecord, read_text


class Gap(NamedTuple):
    missing: Text
    """The ID that a row gives as the row before it, and that no row has."""
    before: Text
    """The ID of the row that precedes it in the file."""
    lost_prompts: int


def gap_in(session: Session) -> Gap | None:
    """Returns the first missing row on the way back from the last event, if prompts come before it in the file."""
    producer = session.producer
    if not (producer.previous_row and session.log and session.held):
        return None
    if not () < session.version_numbers < producer.bridges_gaps_since:
        return None
    records = [
        TypedRecord(record)
        for record in session.store.records_of([session.log])
        if record.string(producer.row)
    ]
    rows: dict[str, TypedRecord | None] = {record.string(producer.row): record for record in records}
    events = {row.record for row in session.held}
    row = next((record for record in reversed(records) if record.id in events), None)
    while row and (previous := read_text(row, producer.previous_row)):
        if previous not in rows:
            lost = sum(event.kind == "prompt" and event.record < row.id for event in session.held)
            earlier = [record for record in records if record.id < row.id]
            return Gap(previous, read_text(earlier[-1], producer.row), lost) if lost and earlier else None
        # Each row is followed once, so that a circle ends.
        row, rows[previous] = rows[previous], None
    return None
