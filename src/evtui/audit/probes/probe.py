"""The types and helpers for probes. A probe looks for one piece of evidence that a requirement asks for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from evtui.analysis.runner.uploads import Stub
from evtui.audit.items import Status
from evtui.audit.subject import Subject
from evtui.model.facts import Cite
from evtui.record import Record


@dataclass(frozen=True, slots=True)
class Proof:
    """The result of a probe."""

    status: Status
    detail: str = ""
    cite: Cite | None = None
    capture: str = ""
    """The file that the user should capture next time."""
    absent: str = ""
    """The probe's title, if the probe found nothing at all."""
    is_reason: bool = False
    """True if `detail` says why the probe is met, and so belongs in the message of a broken prohibition."""

    @property
    def holds(self) -> bool:
        return self.status in ("met", "not_applicable")


Found = Iterable[Proof | Cite | Record | None]
"""A probe's candidates. The first that is not None is the result. If there is none, the evidence is missing."""
Finder = Callable[[Subject], Found]


@dataclass(frozen=True, slots=True)
class Probe:
    title: str
    """A noun phrase for the evidence, such as `the run folder`."""
    capture: str
    """The file that the user should capture next time."""
    find: Finder
    stubs: tuple[Stub, ...] = ()
    """The placeholder files that CI writes instead of this evidence."""


def ran(program: str, *, must_succeed: bool = True) -> Finder:
    """Returns a finder of the commands that ran this `Program`, with exit code 0 if `must_succeed`."""
    return lambda subject: (c.cite for c in subject.ran(program) if not must_succeed or c.exit_code == 0)


def reported_id(subject: Subject, name: str) -> Found:
    """Yields a proof for the ID that a live-stack result reports under this `IdName`."""
    if (test := subject.test) and (id := test.reported(name)):
        if test.is_copy_of_sdk_run(name):
            yield Proof("unproven", f"{name} {id} is a copy of the SDK's run ID", id.cite)
        yield (
            synthesized_id_proof(name, id, id.cite)
            if test.is_synthesized(name)
            else Proof("met", id, id.cite)
        )


def synthesized_id_proof(name: str, id: str, cite: Cite) -> Proof:
    """The result for an ID that the test runner invented, which proves nothing."""
    return Proof("unproven", f"{name} {id} is synthesized", cite)
