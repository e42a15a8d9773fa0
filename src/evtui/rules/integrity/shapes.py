"""The rule for records that parse, but lack the fields of their format."""

from collections.abc import Iterator

from evtui.analysis.scenario import Scenario
from evtui.analysis.unknown_shapes import unknown_shapes_in
from evtui.formats.identifiers import RUN_KINDS, Identifier
from evtui.rules.causes import Impact
from evtui.rules.rule import Observation, rule


@rule(
    "file.unknown-shape",
    "integrity",
    "warning",
    "Read the record yourself. If a new release of its producer changed the format, upgrade evtui, or report the "
    "change to evtui's maintainers.",
    impacts=[Impact.LEAVES_NO_PROOF],
    verdict="incomplete",
    reads_fields=False,
)
def unknown_shape(scenario: Scenario) -> Iterator[Observation]:
    """A record lacks a field that its format needs. Findings that depend on such records are withheld, and the
    scenario's other findings are only `likely`.
    """
    for found in unknown_shapes_in(scenario):
        record = found.record
        if found.lacks:
            fault = f"a {found.format} record has no {found.lacks}"
        else:
            fault = f"it is named like a {found.format} file, but does not have its fields"
        yield Observation(
            f"Missing fields in {record.path}, line {record.line}: {fault}. No finding relies on it.",
            [found.cite],
            about=[Identifier(kind, id) for kind, id in record.artifact.ids.items() if kind in RUN_KINDS],
            signature=f"{found.format} {found.lacks}",
        )
