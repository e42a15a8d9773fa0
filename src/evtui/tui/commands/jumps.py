"""Jumps along the joins: to the same identifier, the session, the run, the partner, a finding, a mark."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from evtui.formats.identifiers import KIND_NAMES
from evtui.store import Record
from evtui.store.query import mentions
from evtui.text import short_id
from evtui.tui.commands.group import NO_RECORD, Group
from evtui.tui.place import Place, Selection
from evtui.tui.routes import Arrival, Routes
from evtui.views.timeline.pane import link_to
from evtui.views.wrapping import shortened

if TYPE_CHECKING:
    from evtui.diagnosis.findings import Finding
    from evtui.views.joins import Joins


def _saying(outcome: Arrival | str, message: str) -> Arrival | str:
    return outcome if isinstance(outcome, str) else replace(outcome, message=message)


class Jumps(Group):
    _visited: tuple[str, int] | None = None
    """The scenario and number of the finding that `e` last went to."""
    _baseline: str | None = None

    def _from_record(self, route: Callable[[Routes, Record, "Joins"], Arrival | str]) -> None:
        selection = self.selection

        def travel(routes: Routes) -> Arrival | str:
            record = routes.evidence.record(selection.record)
            joins = routes.evidence.joins(record.artifact.scenario) if record else None
            return route(routes, record, joins) if record and joins else NO_RECORD

        self.navigator.travel(travel)

    def same_id(self, direction: str) -> None:
        here, selection = self.navigator.here(), self.selection

        def route(routes: Routes) -> Arrival | str:
            record = routes.evidence.record(selection.record)
            scenario = routes.scenario_of(record) if record else here.scenario
            joins = routes.evidence.joins(scenario)
            own = (mention.identifier for mention in joins.mentions(record)) if joins and record else ()
            if (named := selection.identifier or next(iter(own), None)) is None:
                return "There is no identifier here."
            order = routes.evidence.timelines(scenario).order()
            start = order.entry(record.id) if record else None
            position = start.position if start else -1
            found = order.next_naming(named, scenario, position, backwards=direction == "previous")
            label = f"{KIND_NAMES[named.kind]} {short_id(named.value)}"
            if found is None or found == start:
                return f"No other record names {label}" + (
                    "." if joins else " near here. The joins are not ready yet."
                )
            has_wrapped = (found.position < position) == (direction == "next")
            arrival = routes.to_record(
                Selection(found.record, joins.field_naming(found.record, named) if joins else "", named),
                [here] if here.view == "timeline" else [],
            )
            which = (
                {"next": "First", "previous": "Last"}[direction] if has_wrapped else direction.capitalize()
            )
            return _saying(arrival, f"{which} with {label}. o next, O previous, [ back")

        self.navigator.travel(route)

    def session(self) -> None:
        here, selection = self.navigator.here(), self.selection

        def route(routes: Routes, record: Record, joins: "Joins") -> Arrival | str:
            named = selection.identifier
            session = named if named and named.kind == "session" else joins.session(record, selection.field)
            if session is None:
                return "Nothing joins this record to a session."
            return routes.along(link_to(session, record.id), here, {})

        self._from_record(route)

    def run(self) -> None:
        here = self.navigator.here()

        def route(routes: Routes, record: Record, joins: "Joins") -> Arrival | str:
            if (run := joins.run(record)) is None:
                return "Nothing joins this record to a run."
            return routes.along(joins.link_to_run(run, record), here, {})

        self._from_record(route)

    def partner(self) -> None:
        here, field, left = self.navigator.here(), self.selection.field, dict(self.navigator.left)

        def route(routes: Routes, record: Record, joins: "Joins") -> Arrival | str:
            if not (partners := joins.partners(record, field)):
                return "This record has no partner."
            role, other, its_field, _ = partners[0]
            stays = [here] if here.view in ("timeline", "hooks", "replay") else []
            arrival = routes.to_record(Selection(other, its_field), [*stays, *routes.suiting(other, left)])
            return _saying(arrival, f"The {role}. [ goes back.")

        self._from_record(route)

    def current_finding(self) -> "Finding | None":
        """The one that `e` went to or whose rows the cursor is on, or else the first that cites the record."""
        from evtui.views.findings.pane import key_of

        place = self.navigator.place
        diagnosis = self.explorer.evidence.diagnosis(place.scenario)
        findings = diagnosis.findings if diagnosis else ()
        shown = (
            f for f in findings if place.view == "findings" and f"{place.key}:".startswith(f"{key_of(f)}:")
        )
        citing = [f for f in findings if any(cited.record == place.selection.record for cited in f.evidence)]
        visited = (finding for finding in citing if (place.scenario, finding.id) == self._visited)
        return next(shown, None) or next(visited, None) or next(iter(citing), None)

    def finding(self, direction: str) -> None:
        here, left = self.navigator.here(), dict(self.navigator.left)
        scenario = self.explorer.commands.moves.scenario_at_cursor() or here.scenario
        diagnosis = self.explorer.evidence.diagnosis(scenario)
        if not diagnosis or not (findings := diagnosis.findings):
            self.explorer.say("There are no findings.")
            return
        current = self.current_finding() if here.view == "findings" else None
        last = (
            current.id
            if current
            else self._visited[1]
            if self._visited and self._visited[0] == scenario
            else 0
        )
        finding = findings[(last if direction == "next" else max(last - 1, 0) - 1) % len(findings)]
        self._visited = scenario, finding.id

        def route(routes: Routes) -> Arrival | str:
            if here.view == "findings" or self.navigator.view.spans_scenarios or not finding.evidence:
                return routes.to_finding(scenario, finding)
            cited = finding.evidence[0]
            places = [*[here] * (here.view not in ("sql", "files")), *routes.suiting(cited.record, left)]
            arrival = routes.to_record(Selection(cited.record, cited.field), places)
            return _saying(
                arrival, f"#{finding.id} of {len(findings)}, {finding.severity}: {shortened(finding.message)}"
            )

        self.navigator.travel(route)

    def mark(self) -> None:
        if (record := self.selection.record) is None:
            self.explorer.say(NO_RECORD)
            return
        self.explorer.marks ^= {record}
        self.panes.main.refresh()

    def marked(self, direction: str) -> None:
        here, marks = self.navigator.here(), list(filter(None, self.explorer.marks))

        def route(routes: Routes) -> Arrival | str:
            order = routes.evidence.timelines(here.scenario).order()
            places = {record: order.entry(record) for record in filter(None, [*marks, here.selection.record])}
            ranks = {
                record: (entry.position if entry else order.size, record) for record, entry in places.items()
            }
            ranked = sorted(marks, key=ranks.__getitem__, reverse=direction == "previous")
            start = ranks.get(here.selection.record or 0, (-1, 0))
            beyond = (m for m in ranked if ranks[m] != start and (ranks[m] > start) == (direction == "next"))
            if not ranked:
                return "Nothing is marked. Press m to mark a record."
            return routes.to_record(
                Selection(next(beyond, ranked[0])), [here] if here.view == "timeline" else []
            )

        self.navigator.travel(route)

    def compare(self) -> None:
        here, diagnoses = self.navigator.here(), self.explorer.evidence.diagnoses
        chosen = self.explorer.commands.moves.scenario_at_cursor() or (
            here.view != "overview" and here.scenario
        )
        if len(diagnoses) < 2:
            self.explorer.say("Comparing takes two scenarios: evtui --compare GOOD BAD")
            return
        if here.view == "comparison":
            good, bad = here.scenario, here.baseline
        elif len(diagnoses) == 2:
            good, bad = sorted(diagnoses, key=lambda name: diagnoses[name].verdict != "pass")
        elif chosen and self._baseline not in (None, chosen):
            good, bad, self._baseline = self._baseline or "", chosen, None
        else:
            self._baseline = chosen or None
            said = f"{chosen} is the good one. Now press c on the bad one."
            self.explorer.say(said if chosen else "Move to the good scenario, and press c there.")
            return
        self.navigator.travel(lambda routes: routes.to(Place(bad, "comparison", baseline=good)))

    def to_identifier(self, known: mentions.Known, view: str | None = None) -> None:
        """Its row in the view, or else all its records in the timeline."""
        here, named = self.navigator.here(), known.identifier

        def route(routes: Routes) -> Arrival | str:
            wishes = (Selection(identifier=named), Selection(known.first, identifier=named))
            places = (
                Place(known.scenario, view, selection=wish) for wish in wishes if view and view != "timeline"
            )
            found = next(filter(None, map(routes.to_selection, places)), None)
            return found or routes.along(replace(link_to(named), scenario=known.scenario), here, {})

        self.navigator.travel(route)

    def to_prefix(self, prefix: str, view: str | None) -> None:
        def arrive(found: list[mentions.Known]) -> None:
            exact = [known for known in found if known.identifier.value == prefix] or found
            if len({(known.identifier.value, known.scenario) for known in exact}) == 1:
                self.to_identifier(exact[0], view)
            elif found:
                self.explorer.commands.searches.palette(prefix)
            else:
                self.explorer.say(f"No identifier starts with {prefix}.", "warning")

        self.explorer.work(lambda: mentions.known(self.explorer.evidence.store, prefix), arrive)
