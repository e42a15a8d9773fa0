"""Taking evidence out of the explorer: the clipboard, an editor, an export, and revealing secrets."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import SuspendNotSupported

from evtui.browsing import Stage
from evtui.text import count, one_line, printable, short_id
from evtui.tui.commands.group import NO_RECORD, CommandGroup

if TYPE_CHECKING:
    from evtui.diagnosis.findings import Finding
    from evtui.reports.export import Subject

_EDITORS_WITH_GOTO = ("code", "code-insiders", "codium", "cursor")
_EDITORS_WITH_LINE_SUFFIX = ("subl", "hx", "zed")


def editor_command(path: str, line: int) -> list[str]:
    """Returns the editor's argument list. The path is made absolute, so that it cannot be read as an option."""
    command = shlex.split(os.environ.get("VISUAL") or os.environ.get("EDITOR") or "") or ["vi"]
    name, path = Path(command[0]).stem, os.path.abspath(path)
    if name in _EDITORS_WITH_GOTO:
        return [*command, "--goto", f"{path}:{line}"]
    if name in _EDITORS_WITH_LINE_SUFFIX:
        return [*command, f"{path}:{line}"]
    return [*command, f"+{line}", path]


class Sharing(CommandGroup):
    def copy(self) -> None:
        from evtui.views.findings.pane import key_of

        place, main = self.ui.place, self.panes.main
        finding = self.ui.view.finding_at(self.ui.evidence, place)
        if finding and place.key == key_of(finding) and self.panes.active is main and not main.picked:
            self._copy_bug_report(finding)
            return
        text = self._text_at_cursor()
        self.panes.app.copy_to_clipboard(printable(text))
        self.ui.say(f"Copied {one_line(text, 60)}")

    def _copy_bug_report(self, finding: "Finding") -> None:
        evidence, scenario, subject = self.ui.evidence, self.ui.place.scenario, self._subject(finding)
        marked = f" and {count(len(subject.marks), 'marked record')}" if subject.marks else ""

        def done(report: str) -> None:
            self.panes.app.copy_to_clipboard(report)
            self.ui.say(f"Copied a bug report on #{finding.id}{marked}, in Markdown")

        self.ui.background.start("export", lambda: evidence.bug_report(scenario, subject), done)

    def _subject(self, finding: "Finding | None") -> "Subject":
        from evtui.reports.export import Subject

        return Subject((self.ui.place.scenario, finding.id) if finding else None, dict(self.ui.marks))

    def copy_fix(self) -> None:
        from evtui.views.findings.pane import key_of_choice

        if (finding := self._finding_to_fix()) is None:
            self.ui.say("Nothing here needs a fix.")
            return
        choices = {key_of_choice(finding, number): choice for number, choice in enumerate(finding.choices)}
        if choice := choices.get(self.ui.place.key or ""):
            self.panes.app.copy_to_clipboard("\n".join(choice.commands))
            self.ui.say(f"Copied {count(len(choice.commands), 'command')}: {choice.label}")
        elif finding.fix:
            self.panes.app.copy_to_clipboard("\n".join(finding.fix))
            self.ui.say(f"Copied the fix for #{finding.id}: {count(len(finding.fix), 'command')}")
        elif choices:
            self.ui.say(
                f"Nothing copied: #{finding.id} needs your decision. In Findings (1), press Y on a choice."
            )
        else:
            self.ui.say(f"No command fixes #{finding.id}. Its advice says what to do.")

    def _finding_to_fix(self) -> "Finding | None":
        """Returns the finding under the cursor, otherwise the cause of the selected run or of the scenario."""
        evidence, place, identifier = self.ui.evidence, self.ui.place, self.selection.identifier
        if finding := self.ui.view.finding_at(evidence, place):
            return finding
        diagnosis = evidence.diagnosis(self.scenario_at_cursor() or place.scenario)
        if diagnosis is None:
            return None
        for run in diagnosis.runs:
            if identifier and run.id == identifier.value:
                return diagnosis.findings[run.cause - 1] if run.cause else None
        return diagnosis.cause

    def _text_at_cursor(self) -> str:
        pane, selection, evidence = self.panes.active, self.selection, self.ui.evidence
        record = evidence.record(selection.record)
        if record and pane is self.panes.record:
            return evidence.text_of(record, selection.field, reveal=self.ui.shows_secrets)
        if selection.identifier:
            return selection.identifier.value
        if record:
            return evidence.text_of(record, reveal=self.ui.shows_secrets)
        return pane.row.text.strip() if pane.row else ""

    def edit(self) -> None:
        evidence, selection = self.ui.evidence, self.selection
        unread = self.ui.view.unread_file(evidence, self.ui.place)
        if excerpt := self._excerpt_at_cursor():
            self._edit(excerpt[0], line=excerpt[1])
        elif unread and unread.disk:
            self._edit(unread.disk, line=1)
        elif (record := evidence.record(selection.record)) is None:
            self.ui.say(NO_RECORD)
        elif record.artifact.disk is None:
            self.ui.say(f"{record.path} is not a file on disk: it came from an archive or a pipe.")
        else:
            self._edit(record.artifact.disk, line=evidence.line_of(record, selection.field))

    def _excerpt_at_cursor(self) -> tuple[str, int] | None:
        """Returns the file and line of a finding's source excerpt, if the cursor is on the finding or the excerpt."""
        row, finding = self.panes.main.row, self.current_finding()
        if self.panes.active is not self.panes.main or row is None or finding is None:
            return None
        is_on_its_first_proof = any(cited.record.id == row.record for cited in finding.evidence[:1])
        is_on_it = is_on_its_first_proof and ":proof" not in row.key and not self.ui.view.has_every_record
        excerpt = finding.excerpt
        return (excerpt.disk, excerpt.line) if is_on_it and excerpt and excerpt.disk else None

    def _edit(self, disk: str, *, line: int) -> None:
        try:
            failure = self._run(editor_command(disk, line))
        except (ValueError, SuspendNotSupported) as error:
            failure = error
        if failure:
            self.ui.say(f"Cannot start the editor: {failure}. Set $EDITOR.", "error")

    def _run(self, command: list[str]) -> Exception | None:
        # An exception that escaped the `with` block would leave the explorer suspended.
        with self.panes.app.suspend():
            try:
                subprocess.run(command, check=False)
            except OSError as error:
                return error
        return None

    def export(self) -> None:
        ui, scenario = self.ui, self.ui.place.scenario
        evidence = ui.whole.within(self.run_at_cursor() or ui.place.run or ui.place.shown_run)
        if evidence.stage < Stage.DIAGNOSED:
            self.command_queue.enqueue(Stage.DIAGNOSED, self.export)
            return
        is_whole = ui.view.links_to_scenarios or scenario not in evidence.diagnoses
        scenarios = list(evidence.diagnoses) if is_whole else [scenario]
        records, finding = set(ui.marks), self.current_finding()
        if records:
            what = count(len(records), "marked record")
        elif evidence.run and not (ui.view.lists_findings and finding and finding.evidence):
            what = f"run {short_id(evidence.run)}"
        elif is_whole:
            what = "everything"
        elif finding and finding.evidence:
            what, records = f"finding #{finding.id}", {cited.record.id for cited in finding.evidence}
        else:
            what = "this scenario"

        # A narrowed diagnosis numbers its findings anew.
        subject = self._subject(finding if evidence is ui.evidence and not is_whole else None)

        def write(name: str) -> str:
            return evidence.export(Path(os.path.expanduser(name)), scenarios, records, subject)

        def start(name: str) -> None:
            if name:
                ui.say("Exporting…")
                ui.background.start("export", lambda: write(name), lambda outcome: ui.say(outcome, "ok"))

        suggestion = evidence.suggest_export(evidence.run or (evidence.name if is_whole else scenario))
        question = f"Export {what}, masked, to .html, .md, .zip, .duckdb or .otlp.json"
        self.panes.ask("export", question, start, str(suggestion))

    def json(self) -> None:
        self.ui.shows_json = not self.ui.shows_json
        self.inspector.show_record()

    def reveal(self) -> None:
        self.ui.shows_secrets = not self.ui.shows_secrets
        self.inspector.show_record()
