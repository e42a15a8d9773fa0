from evtui.analysis.sql_statements import first_rows
from evtui.browsing import Snapshot, Stage
from evtui.tui.place import Place
from evtui.tui.views.view import View
from evtui.values import Object
from evtui.views import sql
from evtui.views.listing import Listing, StaticListing


class SqlView(View):
    title = "SQL"
    summary = "query the evidence"
    about = (
        "DuckDB SQL over the tables of every scenario. In the editor, enter runs the statement, ctrl+j breaks the "
        "line, tab completes a table or a column, ↑ recalls a statement, and esc leaves. A result row with an id "
        "or record column leads to that record. "
        "An empty statement lists the tables."
    )
    hints = "sql follow across:right search copy history:back"
    needs = Stage.LOADED
    has_editor = True
    covers_all_scenarios = True
    stays_for_findings = False

    def result_table(self, evidence: Snapshot, place: Place) -> sql.ResultTable:
        return evidence.remember(
            (self.name, place.query),
            lambda: sql.ResultTable(first_rows(evidence.workspace.tables, place.query, sql.MOST_ROWS)),
        )

    def listing(self, evidence: Snapshot, place: Place, width: int) -> Listing:
        if not place.query:
            return StaticListing(sql.guide(evidence.workspace.tables.about, width))
        result_table = self.result_table(evidence, place)
        return evidence.remember(
            (self.name, place.query, width), lambda: StaticListing(result_table.rows(width))
        )

    def document(self, evidence: Snapshot, place: Place) -> Object | None:
        return self.result_table(evidence, place).document(place.key) if place.query and place.key else None

    def caption(self, evidence: Snapshot, place: Place) -> list[str]:
        return (
            [self.result_table(evidence, place).size] if place.query and evidence.stage >= self.needs else []
        )


VIEW = SqlView()
