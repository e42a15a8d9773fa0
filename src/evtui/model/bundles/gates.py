"""The checks that a task must pass: policy decisions and verifications, from their files or from the ledger."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from evtui import values
from evtui.model.bundles.parts import BundlePart, InnerPart
from evtui.model.facts import text

_YES = ("allow", "allowed", "permit", "approved", "pass", "passed", "ok", "true")
_NO = ("deny", "denied", "block", "blocked", "reject", "rejected", "fail", "failed", "false")
_ANSWERS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)


def answer(part: BundlePart, field_paths: str) -> bool | None:
    return _ANSWERS.get(values.as_text(values.dig(part.data, field_paths)).lower())


@dataclass(frozen=True, slots=True, eq=False)
class PolicyRecord(BundlePart):
    allowed: bool | None
    """None for a request or a ruleset, which decides nothing."""
    is_after: bool
    """True if the decision was made after the task had run. Such a decision does not stop the run."""

    reason = text("decision.reason|reason|message")
    limits = InnerPart("decision.limits|limits")
    output = InnerPart("input.output|output")
    ruleset_name = InnerPart("ruleset|policyId|policyBundle|bundleDigest|policyVersion")

    @classmethod
    def read(cls, part: BundlePart, name: str) -> Self:
        """`name` is the entry's type or the file's name, which may show that the decision came after the task."""
        is_after = part.string("action|stage|phase").endswith("post") or name.endswith(
            ("_POST", ".post.json")
        )
        return cls(part.cite, part.data, answer(part, "decision.allow|allowed|allow|decision"), is_after)

    @property
    def is_ruleset(self) -> bool:
        return not self.at("decision|action|allow|allowed")

    @property
    def decides_start(self) -> bool:
        """True if the record allows or denies the start of the task."""
        return self.allowed is not None and not self.is_after


@dataclass(frozen=True, slots=True, eq=False)
class Verification(BundlePart):
    passed: bool | None
    expressions: tuple[str, ...]
    """The checked expressions. For a failed verification, only the expressions that may have failed."""

    assertions = InnerPart("expressions|expression|assertion")

    @classmethod
    def read(cls, part: BundlePart, sheets: Sequence[BundlePart]) -> Self:
        passed = answer(part, "passed|result")
        expressions = values.strings(part.data, "expressions")
        results = values.items(part.data, "results")
        if passed is False and len(results) == len(expressions) and False in results:
            expressions = [each for each, result in zip(expressions, results, strict=True) if result is False]
        if not expressions:
            only = part.string("expression|assertion|expr")
            expressions = [only] if only else expressions_in(sheets, part.string("check"))
        return cls(part.cite, part.data, passed, tuple(expressions))

    @property
    def is_itemised(self) -> bool:
        """True if the record shows which of its expressions failed."""
        return False in values.items(self.data, "results")


def expressions_in(sheets: Sequence[BundlePart], reference: str) -> list[str]:
    """The expressions of the check that a reference such as `sheet#name` points to."""
    name = reference.rpartition("#")[2]
    checks = (values.mapping(sheet.data, "checks").get(name) for sheet in sheets)
    assertions = (assertion for check in checks for assertion in values.objects(check, "assertions"))
    return [expression for assertion in assertions if (expression := values.string(assertion, "expr"))]
