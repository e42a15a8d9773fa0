"""Every key, declared once. The bindings, the footer, the help, the palette and docs/keys.md come from here."""

from dataclasses import dataclass

from evtui.browsing import Stage
from evtui.tui.registry import TERMS
from evtui.tui.views import TABS, VIEWS, View

_SHOWN = {
    "left_square_bracket": "[",
    "right_square_bracket": "]",
    "slash": "/",
    "semicolon": ";",
    "question_mark": "?",
    "comma": ",",
    "full_stop": ".",
    "less_than_sign": "<",
    "greater_than_sign": ">",
    "down": "↓",
    "up": "↑",
    "left": "←",
    "right": "→",
    "escape": "esc",
    "colon": ":",
}


@dataclass(frozen=True, slots=True)
class Key:
    id: str
    """The name of the key's method in a command group, and after a colon the method's argument."""
    keys: str
    label: str
    """The word or two that the footer shows."""
    about: str
    needs: Stage = Stage.LOADING
    """The stage of loading that the key's command waits for."""
    skips_queue: bool = False
    """True if the command runs ahead of queued commands that are waiting for rows."""

    @property
    def names(self) -> list[str]:
        return [_SHOWN.get(name, name) for name in self.keys.split()]


def _view_key(view: View, number: int, needs: Stage = Stage.LOADING) -> Key:
    return Key(f"view:{view.name}", str(number), view.title, f"{view.title}: {view.summary}", needs)


GROUPS: dict[str, tuple[Key, ...]] = {
    "Follow the evidence": (
        Key("follow", "enter", "follow", "Follow the link under the cursor"),
        Key("same_id:next", "o", "same id", "Next record with this identifier, in any file"),
        Key("same_id:previous", "O", "same id", "Previous record with this identifier"),
        Key("session", "s", "session", "This record's session: every record that names it", Stage.JOINED),
        Key("run", "r", "run", "This record's run: its journal, ledger or log", Stage.JOINED),
        Key(
            "partner",
            "p",
            "partner",
            "Partner: call and result, request and resolution, raw and normalized",
            Stage.JOINED,
        ),
        Key("work", "w", "work", "What the agent did during this task", Stage.JOINED),
        Key("finding:next", "e", "finding", "Next finding", Stage.DIAGNOSED),
        Key("finding:previous", "E", "finding", "Previous finding", Stage.DIAGNOSED),
        Key(
            "history:back",
            "left_square_bracket backspace",
            "back",
            "Back, with view, cursor and filter restored",
        ),
        Key("history:forward", "right_square_bracket", "forward", "Forward again"),
    ),
    "Views": (
        *(_view_key(view, number) for number, view in enumerate(TABS, 1)),
        _view_key(VIEWS["overview"], 0, Stage.DIAGNOSED),
        Key("widen", "W", "all runs", "Show all runs again, or only this record's", Stage.JOINED),
        Key("sort", "S", "sort", "Sort the runs, or a run's tasks, another way", Stage.DIAGNOSED),
        Key(
            "compare",
            "c",
            "compare",
            "Compare two runs or scenarios: first on the good one, then on the bad",
            Stage.DIAGNOSED,
        ),
        Key(
            "stream",
            "t",
            "stream",
            "Timeline of this record's stream alone, or of all streams again",
            Stage.LOADED,
        ),
        Key("unfold", "a", "unfold all", "Timeline with every record, or folded again"),
        Key("json", "J", "JSON", "A task or a transcript's record as raw JSON, or as text again"),
        Key("step:next", "full_stop", "step", "Replay: the next ledger entry"),
        Key("step:previous", "comma", "step back", "Replay: the previous ledger entry"),
    ),
    "Find": (
        Key("search", "slash", "search", "Search this pane", skips_queue=True),
        Key("match:next", "n", "next", "Next match", Stage.LOADED),
        Key("match:previous", "N", "previous", "Previous match", Stage.LOADED),
        Key("filter", "f", "filter", "Filter by words or field=value", skips_queue=True),
        Key("sql", "semicolon", "SQL", "Write a SQL query", skips_queue=True),
        Key(
            "palette",
            "ctrl+p colon",
            "palette",
            "Find any run, task, identifier or command",
            skips_queue=True,
        ),
        Key("mark", "m", "mark", "Mark or unmark this record"),
        Key("note", "M", "note", "Mark this record with a note"),
        Key("marked:next", "u", "next mark", "Next mark", Stage.LOADED),
        Key("marked:previous", "U", "previous mark", "Previous mark", Stage.LOADED),
    ),
    "Move": (
        Key("move:down", "j down", "down", "Down"),
        Key("move:up", "k up", "up", "Up"),
        Key("move:page_down", "pagedown ctrl+f ctrl+d", "page down", "A page down"),
        Key("move:page_up", "pageup ctrl+b ctrl+u", "page up", "A page up"),
        Key("move:first", "g home", "top", "To the top"),
        Key("move:last", "G end", "end", "To the end"),
        Key("fold", "space", "fold", "Fold or unfold"),
        Key(
            "across:right",
            "l right",
            "right",
            "Unfold, or pick the next identifier in the row, or scroll right",
        ),
        Key(
            "across:left",
            "h left",
            "left",
            "Pick the previous identifier in the row, or fold, or scroll left",
        ),
        Key("pane:next", "tab", "pane", "Next pane"),
        Key("pane:previous", "shift+tab", "pane", "Previous pane"),
        Key("zoom", "z", "zoom", "Give this pane the whole screen, or restore the others"),
    ),
    "Copy and export": (
        Key("copy", "y", "copy", "Copy this identifier, value or record, or a bug report on this finding"),
        Key(
            "copy_fix",
            "Y",
            "copy fix",
            "Copy the fix for this finding or run, or this choice",
            Stage.DIAGNOSED,
        ),
        Key("edit", "v", "edit", "Open the file in $EDITOR at this line, or the process file where it threw"),
        Key(
            "export",
            "x",
            "export",
            "Export the marked records, else this finding, run or scenario",
            skips_queue=True,
        ),
        Key("reveal", "R", "reveal", "Reveal secrets in the record pane, or mask them again"),
    ),
    "General": (
        Key(
            "escape",
            "escape",
            "cancel",
            "Cancel what is running, leave a pane, or clear the search or filter",
            skips_queue=True,
        ),
        Key("theme", "T", "theme", "Switch between the dark and light themes", skips_queue=True),
        Key("help", "question_mark f1", "help", "Help for this pane", skips_queue=True),
        Key("quit", "q", "quit", "Quit", skips_queue=True),
    ),
}
KEYS = {key.id: key for group in GROUPS.values() for key in group}

MOUSE = (
    "A click selects a row, a tab or a key in the footer. A click on a selected row follows it, or the identifier "
    "under the pointer. The wheel scrolls. Hold shift to select text with the terminal."
)


def reference() -> str:
    """Returns the text of docs/keys.md."""
    lines = ["# Keys", "", "`?` shows these in the explorer, and `ctrl+p` finds any of them by name."]
    for title, group in GROUPS.items():
        lines += ["", f"## {title}", "", "| Key | Action |", "|---|---|"]
        lines += [f"| {' '.join(f'`{name}`' for name in key.names)} | {key.about} |" for key in group]
    lines += ["", "## Search and filter", "", "Both take the same terms, and every term must hold.", ""]
    lines += [
        "| Term | Matches |",
        "|---|---|",
        *("| `{}` | {} |".format(term.replace("|", r"\|"), about) for term, about in TERMS.items()),
    ]
    lines += [
        "",
        "In the Timeline, words are sought in whole records, folded or not. On the overview and in `evtui search`, "
        "they are sought in the values of every record. Elsewhere, in the rows' text: "
        "a search also looks into folds, and at what a task was asked and answered.",
    ]
    return "\n".join([*lines, "", "## Mouse", "", MOUSE, ""])
