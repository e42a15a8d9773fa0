"""Taking evidence out of the explorer: the clipboard, an editor, an export, and revealing secrets."""

import os
import shlex
import subprocess
from pathlib import Path

from textual.app import SuspendNotSupported

from evtui import values
from evtui.store import Record
from evtui.text import count, one_line, printable
from evtui.tui.commands.group import NO_RECORD, Group
from evtui.tui.evidence import Stage
from evtui.views.record import value_at

_TAKE_GOTO = ("code", "code-insiders", "codium", "cursor")
_TAKE_SUFFIX = ("subl", "hx", "zed")


def editor_command(path: str, line: int) -> list[str]:
    """Never for a shell. The path is absolute, so that no file name reads as an option."""
    command = shlex.split(os.environ.get("VISUAL") or os.environ.get("EDITOR") or "") or ["vi"]
    name, path = Path(command[0]).stem, os.path.abspath(path)
    if name in _TAKE_GOTO + _TAKE_SUFFIX:
        return [*command, *["--goto"] * (name in _TAKE_GOTO), f"{path}:{line}"]
    return [*command, f"+{line}", path]


class Takeaways(Group):
    def _record(self) -> Record | None:
        record = self.explorer.evidence.record(self.selection.record)
        if record is None:
            self.explorer.say(NO_RECORD)
        return record

    def copy(self) -> None:
        pane, selection, store = self.panes.active, self.selection, self.explorer.evidence.store
        record = self.explorer.evidence.record(selection.record)
        if record and (pane is self.panes.record or not selection.identifier):
            text = store.original(record) if self.explorer.inspector.reveals else record.text
            if pane is self.panes.record and selection.field:
                text = values.as_text(value_at(values.unfold(text), selection.field))
        else:
            text = (
                selection.identifier.value
                if selection.identifier
                else pane.row.text.strip()
                if pane.row
                else ""
            )
        self.panes.app.copy_to_clipboard(printable(text))
        self.explorer.say(f"Copied {one_line(text, 60)}")

    def edit(self) -> None:
        unread = self.navigator.view.unread_file(self.explorer.evidence, self.navigator.place)
        if unread and unread.disk:
            self._edit(unread.disk, line=1)
        elif (record := self._record()) is None:
            return
        elif record.artifact.disk is None:
            self.explorer.say(f"{record.path} is not a file on disk: it came from an archive or a pipe.")
        else:
            within = values.line_of(record.text, self.selection.field) if record.is_json else 0
            self._edit(record.artifact.disk, line=record.line + within)

    def _edit(self, disk: str, *, line: int) -> None:
        try:
            failure = self._run(editor_command(disk, line))
        except (ValueError, SuspendNotSupported) as error:
            failure = error
        if failure:
            self.explorer.say(f"Cannot start the editor: {failure}. Set $EDITOR.", "error")

    def _run(self, command: list[str]) -> Exception | None:
        # An error that left the block would leave the explorer suspended.
        with self.panes.app.suspend():
            try:
                subprocess.run(command, check=False)
            except OSError as error:
                return error
        return None

    def export(self) -> None:
        from evtui.reports import export

        evidence, place = self.explorer.evidence, self.navigator.place
        if evidence.stage < Stage.DIAGNOSED:
            self.explorer.when(Stage.DIAGNOSED, self.export)
            return
        records, finding = (
            set(filter(None, self.explorer.marks)),
            self.explorer.commands.jumps.current_finding(),
        )
        is_whole = self.navigator.view.spans_scenarios or place.scenario not in evidence.diagnoses
        what = (
            count(len(records), "marked record") if records else "everything" if is_whole else "this scenario"
        )
        if finding and finding.evidence and not records and not is_whole:
            records, what = {cited.record for cited in finding.evidence}, f"finding #{finding.id}"
        scenarios = {record.artifact.scenario for record in evidence.store.get_many(records).values()}
        wanted = scenarios or (evidence.diagnoses.keys() if is_whole else {place.scenario})
        diagnoses = [diagnosis for name, diagnosis in evidence.diagnoses.items() if name in wanted]

        def write(name: str) -> str:
            out, tables = Path(os.path.expanduser(name)), evidence.workspace.tables
            return export.export(
                evidence.store, tables, diagnoses, out, overwrite=False, records=records or None
            )

        def start(name: str) -> None:
            say = self.explorer.say
            if name:
                say("Exporting…")
                self.explorer.background.start("export", lambda: write(name), lambda said: say(said, "ok"))

        suggestion = export.suggest(
            evidence.store, evidence.store.source.name if is_whole else place.scenario, ".html"
        )
        self.panes.ask("export", f"Export {what}, masked, to .html, .zip or .duckdb", start, str(suggestion))

    def reveal(self) -> None:
        inspector = self.explorer.inspector
        inspector.reveals = not inspector.reveals
        inspector.show_record()
