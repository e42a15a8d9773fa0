from collections.abc import Sequence

from evtui.tui.evidence import Evidence, Stage
from evtui.tui.place import Place, Selection
from evtui.tui.views.view import View
from evtui.views import files
from evtui.views.listing import Listing
from evtui.views.rows import Row


class Files(View):
    title = "Files"
    gist = "every artifact, its format and its problems"
    about = (
        "Every file and archive member, with the format that it was recognised as, how many records it has "
        "and any that could not be read. Enter shows a file's records."
    )
    hints = "follow filter search edit fold history:back"
    needs = Stage.LOADED

    def rows(self, evidence: Evidence, place: Place, width: int) -> Sequence[Row]:
        artifacts = evidence.artifacts(place.scenario)
        return files.rows(evidence.store, artifacts, width, place.folds, flat=bool(place.query))

    def key_for(self, evidence: Evidence, listing: Listing, selection: Selection) -> str | None:
        if (record := evidence.record(selection.record)) is None:
            return None
        keys = (files.key_of(record.artifact), f"{record.artifact.folder}/")
        return listing.key_for(record.id) or next(
            (key for key in keys if listing.index_of(key) is not None), None
        )
