"""The screen shows no secret at any moment of a long load."""

import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evtui.browsing import Reader
from evtui.formats.generic import UNKNOWN
from evtui.masking import MASK, KnownSecrets, Leak
from evtui.record import Artifact, Record
from evtui.store.load.preview import hide_possible_secrets
from evtui.store.load.secrets import Secrets
from tests.driver import explore

KEY_LINES = ("MIIEvQ7xKp2Lm9Rt4Wz8Yb3Nc6Vd1Fg5Hj0Ks2Qa7Ue4Io9Pl3Mn8Bv6Cx1Zt5Ry0Wq", "Zk4Tq8==")
NAMED_EARLIER, NAMED_LATER = "q7Lm2Xv9Rt4Wz8Yb3Nc6", "h5Jd0Ks2Qa7Ue4Io9Pl3"
SESSION = "9c5c9037-ea87-4e53-96a6-9f98d984391a"
LINES = [
    "starting the deploy",
    "-----BEGIN PRIVATE KEY-----",
    *KEY_LINES,
    "-----END PRIVATE KEY-----",
    f"API_KEY={NAMED_EARLIER}",
    f"calling with {NAMED_EARLIER}",
    f"retrying with {NAMED_LATER}",
    "built release-2026-build7",
    *(f"step {number} of the build is done, and the next one is about to begin" for number in range(9000)),
    f"DB_PASSWORD={NAMED_LATER}",
]
SECRETS = (*(line[:8] for line in KEY_LINES), NAMED_EARLIER, NAMED_LATER)


AS_JSON = [json.dumps({"message": line}) for line in LINES]


@pytest.mark.large
@pytest.mark.parametrize(
    "files", [{"build.log": "\n".join(LINES)}, {"events.ndjson": "\n".join(AS_JSON)}], ids=["text", "json"]
)
async def test_the_first_rows_and_their_records_show_no_secret(on_disk, monkeypatch, files):
    release, report = threading.Event(), Reader._report

    def held(reader, progress):
        report(reader, progress)
        if reader._has_preview:
            release.wait()

    monkeypatch.setattr(Reader, "_report", held)
    async with explore(on_disk(files), view="timeline", settled=False) as screen:
        try:
            await screen.until(lambda: "starting the deploy" in screen.text)
            shown = ""
            for line in range(2, 10):
                screen.send("j")
                await screen.until(lambda: f"{next(iter(files))}:{line}" in screen.text)  # noqa: B023
                shown += screen.text
            assert "retrying with […]" in shown
            assert "[…] may be a secret" in shown
            assert [secret for secret in SECRETS if secret in shown] == []
        finally:
            release.set()
        await screen.settle()
        assert f"retrying with {MASK}" in screen.text
        assert "built release-2026-build7" in screen.text
        assert "[…]" not in screen.text


def test_a_followed_line_is_not_readable_before_it_is_masked(opened, on_disk, monkeypatch):
    folder = on_disk({"build.log": f"API_KEY={NAMED_EARLIER}\n"})
    workspace, sweep, seen = opened(folder, follow=True), Secrets.sweep, []

    def look_then_sweep(*arguments):
        seen.extend(row[0] for row in workspace.query("SELECT text FROM records").rows)
        seen.append(workspace.store.get(2).text)
        return sweep(*arguments)

    monkeypatch.setattr(Secrets, "sweep", look_then_sweep)
    with (folder / "build.log").open("a") as log:
        log.write(f"calling with {NAMED_EARLIER}\n")
    workspace.catch_up([str(folder)])
    assert seen == [f"API_KEY={MASK}", "calling with […]"]
    assert workspace.store.get(2).text == f"calling with {MASK}"


@given(
    st.one_of(
        st.text(alphabet, min_size=10, max_size=40) for alphabet in ("aBcDxYz", "0123abcdef", "aZ9_/+-.")
    ),
    st.sampled_from(["", "path/to/", "key=", "\n"]),
)
def test_whatever_could_be_masked_as_a_repeat_is_held_back(value, before):
    text = json.dumps({"line": before + value, "sessionId": SESSION, "ts": 1784500000000})
    record = Record(1, Artifact(0, "x.json", "x.json", UNKNOWN), 1, None, None, None, text, True, None)
    shown = hide_possible_secrets(record)
    assert KnownSecrets([Leak("API key", "API_KEY", value, is_certain=True)]).occurring(shown.text) == []
    assert (shown.data["sessionId"], shown.data["ts"]) == (SESSION, 1784500000000)
