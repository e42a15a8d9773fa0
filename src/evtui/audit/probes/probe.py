"""One piece of evidence that a requirement can ask for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from evtui.audit.items import Status
from evtui.audit.subject import Subject
from evtui.formats.format import Format
from evtui.model import Cite
from evtui.store import Record


@dataclass(frozen=True, slots=True)
class Proof:
    status: Status
    detail: str = ""
    cite: Cite | None = None
    capture: str = ""

    @property
    def holds(self) -> bool:
        return self.status in ("met", "not_applicable")


Found = Iterable[Proof | Cite | Record | None]
"""The first that is not None is the answer. Without any, the evidence is missing."""
Finder = Callable[[Subject], Found]


@dataclass(frozen=True, slots=True)
class Probe:
    title: str
    """A noun phrase."""
    capture: str
    """The file to keep next time."""
    find: Finder
    stubs: tuple[Format, ...] = ()
    """What CI writes in its place."""


def documents(*formats: Format, where: Callable[[Record], object] = bool) -> Finder:
    return lambda subject: filter(where, subject.scenario.documents(*formats))


def ran(pattern: str, *, well: bool = True) -> Finder:
    """A command that succeeded, or with `well=False` one that ran at all."""
    return lambda subject: (c.cite for c in subject.ran(pattern) if not well or c.exit_code == 0)


def reported_id(subject: Subject, key: str) -> Found:
    """An ID in a live-stack result, which the runner scraped from output or else made up."""
    if (test := subject.test) and (value := test.record.string(f"evidence.{key}")):
        cite = Cite(test.record, f"evidence.{key}")
        if key != "babysitterRunId" and value == test.record.string("evidence.babysitterRunId"):
            yield Proof("unproven", f"{key} {value} is a copy of the SDK's run ID", cite)
        yield made_up(key, value, cite) if test.is_synthesized(key) else Proof("met", value, cite)


def made_up(key: str, value: str, cite: Cite) -> Proof:
    return Proof("unproven", f"{key} {value} is synthesized", cite)
