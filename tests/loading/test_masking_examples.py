"""The examples that lie beside the reference corpus."""

import json

import pytest

pytestmark = pytest.mark.corpus


@pytest.fixture
def examples(corpus):
    return json.loads((corpus.parent / "field" / "masking.json").read_text(encoding="utf-8"))


def written(texts):
    """Each as a log, and as a string in JSON."""
    logs = {f"{number}.log": text for number, text in enumerate(texts)}
    return logs | {f"{name}.json": json.dumps({"output": text}) for name, text in logs.items()}


def test_each_secret_is_hidden(records, examples):
    for secret in examples["secrets"]:
        assert secret["hides"] not in repr([record.text for record in records(written([secret["text"]]))])


def test_harmless_text_raises_no_alarm(diagnosed, examples):
    findings = diagnosed(written(examples["harmless"])).findings
    assert {finding.severity for finding in findings if finding.failure_class == "redaction"} <= {"info"}
