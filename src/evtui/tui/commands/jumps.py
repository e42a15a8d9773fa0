"""Jumps along the joins: to the same identifier, the session, the run, the partner, a finding, a mark."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from evtui.formats.identifiers import KIND_NAMES
from evtui.record import Record
from evtui.text import short_id
from evtui.tui.commands.group import NO_RECORD, CommandGroup
from evtui.tui.place import Place, Selection
from evtui.tui.routes import Arrival, Routes
from evtui.views.identifiers import shortened
from evtui.views.timeline.pane import link_to

if TYPE_CHECKING:
    from evtui.views.joins import Joins

_AFTER_WRAPPING = {"next": "First", "previous": "Last"}


def _with_message(outcome: Arrival | str, message: str) -> Arrival | str:
    return outcome if isinstance(outcome, str) else replace(outcome, message=message)


class _ComparedSide(NamedTuple):
    scenario: str
    run: str = ""


class Jumps(CommandGroup):
    _baseline: _ComparedSide | None = None
    """The good side of a comparison, until the user has chosen the bad side."""

    def _from_record(self, route: Callable[[Routes, Record, "Joins"], Arrival | str]) -> None:
        selection = self.selection

        def navigate(routes: Routes) -> Arrival | str:
            record = routes.evidence.record(selection.record)
            joins = routes.evidence.joins(record.artifact.scenario) if record else None
            return route(routes, record, joins) if record and joins else NO_RECORD

        self.navigator.navigate(navigate)

    def same_id(self, direction: str) -> None:
        here, selection, backwards = self.navigator.here(), self.selection, direction == "previous"
        stays = [here] if self.ui.view.has_every_record else []

        def route(routes: Routes) -> Arrival | str:
            evidence = routes.evidence
            record = evidence.record(selection.record)
            scenario = evidence.scenario_of(record) if record else here.scenario
            joins = evidence.joins(scenario)
            own = (mention.identifier for mention in joins.mentions(record)) if joins and record else ()
            if (identifier := selection.identifier or next(iter(own), None)) is None:
                return "There is no identifier here."
            label = f"{KIND_NAMES[identifier.kind]} {short_id(identifier.value)}"
            if (found := evidence.next_naming(identifier, scenario, record, backwards=backwards)) is None:
                nothing = f"No other record names {label}"
                return f"{nothing}." if joins else f"{nothing} near here. The joins are not ready yet."
            field = joins.field_naming(found.record, identifier) if joins else ""
            arrival = routes.to_record(Selection(found.record, field, identifier), stays)
            which = _AFTER_WRAPPING[direction] if found.has_wrapped else direction.capitalize()
            return _with_message(arrival, f"{which} with {label}. o next, O previous, [ back")

        self.navigator.navigate(route)

    def session(self) -> None:
        here, selection = self.navigator.here(), self.selection

        def route(routes: Routes, record: Record, joins: "Joins") -> Arrival | str:
            identifier = selection.identifier
            session = (
                identifier
                if identifier and identifier.kind == "session"
                else joins.session(record, selection.field)
            )
            if session is None:
                return "Nothing joins this record to a session."
            return routes.to_link(link_to(session, record.id), here, {})

        self._from_record(route)

    def work(self) -> None:
        here, selection = self.navigator.here(), self.selection

        def route(routes: Routes, record: Record, joins: "Joins") -> Arrival | str:
            if (link := joins.link_to_work(record, selection.identifier)) is None:
                return "w needs the cursor on a task whose agent left a transcript or a log."
            return routes.to_link(link, here, {})

        self._from_record(route)

    def run(self) -> None:
        here = self.navigator.here()

        def route(routes: Routes, record: Record, joins: "Joins") -> Arrival | str:
            if (run := joins.run(record)) is None:
                return "Nothing joins this record to a run."
            return routes.to_link(joins.link_to_run(run, record), here, {})

        self._from_record(route)

    def partner(self) -> None:
        here, field = self.navigator.here(), self.selection.field
        last_places = dict(self.navigator.last_places)
        stays = [here] if self.ui.view.stays_for_partners else []

        def route(routes: Routes, record: Record, joins: "Joins") -> Arrival | str:
            if not (partners := joins.partners(record, field)):
                return "This record has no partner."
            partner = partners[0]
            places = [*stays, *routes.layer_places(partner.record, last_places)]
            arrival = routes.to_record(Selection(partner.record, partner.field), places)
            return _with_message(arrival, f"The {partner.role}. [ goes back.")

        self._from_record(route)

    def finding(self, direction: str) -> None:
        here, last_places, view = self.navigator.here(), dict(self.navigator.last_places), self.ui.view
        scenario = self.scenario_at_cursor() or here.scenario
        diagnosis = self.ui.evidence.diagnosis(scenario)
        if not diagnosis or not (findings := diagnosis.findings):
            self.ui.say("There are no findings.")
            return
        current = self.current_finding() if view.lists_findings else None
        # Findings are numbered from 1, so a finding's number is the index of the next finding.
        number = current.id if current else self.ui.visited_finding.get(scenario, 0)
        index = number if direction == "next" else max(number, 1) - 2
        finding = findings[index % len(findings)]
        self.ui.visited_finding = {scenario: finding.id}
        stays = [here] if view.stays_for_findings else []

        def route(routes: Routes) -> Arrival | str:
            if view.lists_findings or view.links_to_scenarios or not finding.evidence:
                return routes.to_finding(scenario, finding)
            cited = finding.evidence[0]
            places = [*stays, *routes.layer_places(cited.record.id, last_places)]
            arrival = routes.to_record(Selection(cited.record.id, cited.field), places)
            message = f"#{finding.id} of {len(findings)}, {finding.severity}: {shortened(finding.message)}"
            return _with_message(arrival, message)

        self.navigator.navigate(route)

    def mark(self) -> None:
        if (record := self.selection.record) is None:
            self.ui.say(NO_RECORD)
            return
        if self.ui.marks.pop(record, None) is None:
            self.ui.marks[record] = ""
        self.panes.main.refresh()
        self.inspector.show_joins()

    def note(self) -> None:
        if (record := self.selection.record) is None:
            self.ui.say(NO_RECORD)
            return

        def keep(text: str) -> None:
            self.ui.marks[record] = text
            self.panes.main.refresh()
            self.inspector.show_joins()

        self.panes.ask(
            "note", "Note on this record", keep, self.ui.marks.get(record, ""), "It goes into a bug report"
        )

    def marked(self, direction: str) -> None:
        here, marks, backwards = self.navigator.here(), list(self.ui.marks), direction == "previous"
        if not marks:
            self.ui.say("Nothing is marked. Press m to mark a record.")
            return
        stays = [here] if self.ui.view.has_every_record else []

        def route(routes: Routes) -> Arrival | str:
            mark = routes.evidence.next_among(
                marks, here.scenario, here.selection.record, backwards=backwards
            )
            return routes.to_record(Selection(mark), stays)

        self.navigator.navigate(route)

    def compare(self) -> None:
        here, diagnoses = self.navigator.here(), self.ui.whole.diagnoses
        scenario = self.scenario_at_cursor() or (here.scenario if self.ui.view.has_scenario else "")
        chosen = _ComparedSide(scenario, self.run_at_cursor() or here.run or here.shown_run)
        runs = self.ui.evidence.runs_of(here.scenario) if len(diagnoses) == 1 else []
        noun = "run" if runs else "scenario"
        if len(diagnoses) < 2 and len(runs) < 2:
            self.ui.say("Comparing needs two runs or scenarios: evtui --compare GOOD BAD")
            return
        is_chosen = bool(chosen.run if runs else chosen.scenario)
        if here.baseline:
            good, bad = (
                _ComparedSide(here.scenario, here.compared_run),
                _ComparedSide(here.baseline, here.baseline_run),
            )
        elif len(diagnoses) == 2:
            good, bad = map(
                _ComparedSide, sorted(diagnoses, key=lambda name: diagnoses[name].verdict != "pass")
            )
        elif is_chosen and self._baseline and self._baseline != chosen:
            good, bad, self._baseline = self._baseline, chosen, None
        else:
            self._baseline = chosen if is_chosen else None
            name = f"Run {short_id(chosen.run)}" if chosen.run else chosen.scenario
            next_step = f"{name} is the good one. Now press c on the bad one."
            self.ui.say(next_step if is_chosen else f"Move to the good {noun}, and press c there.")
            return
        place = Place(
            bad.scenario, "comparison", baseline=good.scenario, baseline_run=good.run, compared_run=bad.run
        )
        self.navigator.navigate(lambda routes: routes.to(place), run="")
