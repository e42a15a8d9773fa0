from collections.abc import Sequence

from evtui.browsing import Snapshot, Stage
from evtui.record import Artifact
from evtui.tui.place import Place, Selection
from evtui.tui.views.view import View
from evtui.values import Object
from evtui.views import files
from evtui.views.listing import Listing
from evtui.views.rows import Row


class FilesView(View):
    title = "Files"
    summary = "every artifact, its format and its problems"
    about = (
        "Every file and archive member, with the format that it was recognised as, how many records it has "
        "and any that could not be read. Enter shows a file's records. Files that are not evidence are only listed; "
        "--all reads them too."
    )
    hints = "follow filter search edit fold history:back"
    needs = Stage.LOADED
    stays_for_findings = False

    def rows(self, evidence: Snapshot, place: Place, width: int) -> Sequence[Row]:
        return evidence.file_rows(place.scenario, width, place.folds, flat=bool(place.query))

    def unread_file(self, evidence: Snapshot, place: Place) -> Artifact | None:
        listed = (artifact for artifact in evidence.artifacts(place.scenario) if artifact.note)
        return next((artifact for artifact in listed if files.key_of(artifact) == place.key), None)

    def document(self, evidence: Snapshot, place: Place) -> Object | None:
        artifact = self.unread_file(evidence, place)
        return files.unread_file_details(artifact) if artifact else None

    def key_for(self, evidence: Snapshot, listing: Listing, selection: Selection) -> str | None:
        if (record := evidence.record(selection.record)) is None:
            return None
        keys = (files.key_of(record.artifact), f"{record.artifact.folder}/")
        return listing.key_for(record.id) or next(
            (key for key in keys if listing.index_of(key) is not None), None
        )


VIEW = FilesView()
