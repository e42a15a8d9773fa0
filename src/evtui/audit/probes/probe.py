"""One piece of evidence that a requirement can ask for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from evtui.analysis.runner.uploads import Stub
from evtui.audit.items import Status
from evtui.audit.subject import Subject
from evtui.model.facts import Cite
from evtui.record import Record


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
    stubs: tuple[Stub, ...] = ()
    """What CI writes in its place."""


def ran(program: str, *, well: bool = True) -> Finder:
    """A command that ran this `Program` and succeeded, or with `well=False` one that ran it at all."""
    return lambda subject: (c.cite for c in subject.ran(program) if not well or c.exit_code == 0)


def reported_id(subject: Subject, name: str) -> Found:
    """The ID of this `IdName` in a live-stack result."""
    if (test := subject.test) and (id := test.reported(name)):
        if test.is_copy_of_sdk_run(name):
            yield Proof("unproven", f"{name} {id} is a copy of the SDK's run ID", id.cite)
        yield made_up(name, id, id.cite) if test.is_synthesized(name) else Proof("met", id, id.cite)


def made_up(name: str, id: str, cite: Cite) -> Proof:
    return Proof("unproven", f"{name} {id} is synthesized", cite)
