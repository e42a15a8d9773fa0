"""Runs the probes, which look for the evidence that the requirement tables name.

A table's `needs` lists probes that must all hold. `a|b` holds if either does, and `!a` holds if `a` is not met.
"""

from dataclasses import replace

from evtui.audit.probes import agent, hooks, scenario, sdk, transport
from evtui.audit.probes.probe import Proof
from evtui.audit.subject import Subject
from evtui.model.facts import Cite

PROBES = agent.PROBES | hooks.PROBES | scenario.PROBES | sdk.PROBES | transport.PROBES


class Prover:
    """Evaluates needs against one subject, and runs each probe at most once."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self._proofs: dict[str, Proof] = {}

    def prove(self, need: str) -> Proof:
        if need not in self._proofs:
            self._proofs[need] = self._combine(need)
        return self._proofs[need]

    def each(self, needs: str) -> list[Proof]:
        return [self.prove(need) for need in needs.split()]

    def holds(self, needs: str) -> bool:
        return all(self.prove(need).holds for need in needs.split())

    def _combine(self, need: str) -> Proof:
        if "|" in need:
            options = need.split("|")
            return next(filter(lambda proof: proof.holds, map(self.prove, options)), self.prove(options[0]))
        if not need.startswith("!"):
            return self._probe(need)
        present = self.prove(need[1:])
        if present.status != "met":
            return Proof("met")
        return Proof("violated", f"it involves {PROBES[need[1:]].title}", present.cite)

    def _probe(self, name: str) -> Proof:
        probe = PROBES[name]
        found = next(filter(None, probe.find(self.subject)), None)
        if isinstance(found, Proof):
            proof = found
        elif found:
            proof = Proof("met", cite=found if isinstance(found, Cite) else Cite(found))
        elif stubs := self.subject.scenario.documents(*(stub.value for stub in probe.stubs)):
            proof = Proof("unproven", f"{stubs[0].artifact.name} is only a stub", Cite(stubs[0]))
        else:
            proof = Proof("missing", absent=probe.title)
        return proof if proof.holds else replace(proof, capture=probe.capture)
