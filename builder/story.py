"""What the agent is asked to do."""

from dataclasses import dataclass

SUBJECTS = (
    ("docs", "changelog", "CHANGELOG.md"),
    ("db", "migration", "migrate.sql"),
    ("web", "sitemap", "sitemap.xml"),
    ("api", "schema", "openapi.yaml"),
    ("ops", "runbook", "RUNBOOK.md"),
    ("i18n", "glossary", "glossary.csv"),
    ("legal", "notice", "NOTICE.txt"),
)
VERBS = (("write", "lint"), ("update", "validate"), ("rebuild", "verify"))


@dataclass(frozen=True)
class Story:
    """A process of two tasks: an agent's `work` on a file, then a shell `gate`."""

    subject: str
    process: str
    file: str
    work: str
    gate: str
    prompt: str


def story(seed: int) -> Story:
    area, subject, file = SUBJECTS[seed % len(SUBJECTS)]
    make, check = VERBS[seed % len(VERBS)]
    prompt = f"{make.capitalize()} the {subject} and {check} it."
    return Story(subject, f"{area}/{subject}", file, f"{make}-{subject}", f"{check}-{subject}", prompt)
