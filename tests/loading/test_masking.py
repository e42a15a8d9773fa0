"""What is a secret, what only looks like one, and that a masked value never comes back."""

import json
import subprocess
import sys

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evtui.masking import MASK, SUSPECT, mask

VALUE = "q7Zk29xLm4Pw8Rt5"
LONG = VALUE * 3
# Put together here, so that no scanner takes this file for a leak.
SHAPED = [
    *(start + LONG for start in ("sk-", "sk-ant-api03-", "sk_" + "live_", "rk_" + "test_", "AIza", "gsk_")),
    *(start + LONG for start in ("xai-", "ghp_", "ghs_", "github_pat_", "pat_", "glpat-", "xox" + "b-")),
    *(start + LONG for start in ("npm_", "hf_", "ya29.")),
    "AKIA" + VALUE.upper(),
    f"eyJ{VALUE}.eyJ{VALUE}.{VALUE}",
]
IN_TEXT = [
    *("OPENAI_API_KEY={}", "export GITHUB_TOKEN='{}'", "AWS_SECRET_ACCESS_KEY = {}", "password: {}"),
    *("x-api-key: {}", "Authorization: Bearer {}", "authorization: Basic {} and more", "sent Bearer {}"),
    *("Cookie: theme=dark; sid={}", "Set-Cookie: sid={}; Path=/", "run --api-key {} now", "--token={}"),
    *("https://user:{}@example.test/x", "GET /v1?access_token={}&n=1", '{{"clientSecret": "{}", "cut'),
    *("{{ apiKey: '{}' }}", "AccountKey={};Suffix=x", "//registry.test/:_authToken={}"),
    "-----BEGIN RSA PRIVATE" + " KEY-----\n{0}{0}{0}\n{0}==\n-----END RSA PRIVATE KEY-----",
]
IN_JSON = [
    *({name: VALUE} for name in ("apiKey", "auth_token", "AGENT_PROVIDER_KEY", "password", "credentials")),
    {"headers": {"set-cookie": ["a=1", f"sid={VALUE}"]}},
    {"headers": [["Authorization", f"Basic {VALUE}"]]},
    {"args": ["--api-key", VALUE]},
    {"env": [{"name": "ANTHROPIC_API_KEY", "value": VALUE}]},
]
HARMLESS_TEXT = [
    *(
        "task-entitlement-check-0123456789abcdef",
        "risk-assessment-of-the-2026-release",
        "sk-learn-compatible-models",
    ),
    *("max_tokens=4096000000", "token: 12345678", "Unexpected token: <", "the token was rejected"),
    *(
        "API_KEY=[REDACTED]",
        "API_KEY=$OPENAI_API_KEY",
        "TOKEN=${{ secrets.TOKEN }}",
        "apiKey: process.env.KEY_2",
    ),
    *(
        "Authorization: Bearer <token>",
        "Bearer authentication failed",
        "API_KEY=sk-ant-a***",
        "PWD=/srv/ci/9d2",
    ),
    *(
        "https://example.test:8080/@scope/name",
        "git@example.test:a/b.git",
        "https://user:${PASS}@example.test",
    ),
    *("password: required", "Set-Cookie: sid=; Path=/account", "sha256:" + "9f" * 32, "compat_" + LONG),
]
HARMLESS_JSON = [
    {"inputTokens": 1200, "token": None, "tokenUsage": "input-12345678", "owner_token_id": VALUE},
    {"completionProof": "9f" * 32, "completionSecret": "9f" * 16, "promptDigest": "9f" * 32},
    {"invocationKey": f"a/b:S000001:{VALUE}", "idempotencyKey": VALUE, "nextPageToken": VALUE},
    {"apiKey": "[REDACTED]", "apiKeySource": VALUE, "secret": "", "credentials": "same-origin"},
    {"apiKey": "OPENAI_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS": "/home/ci/key-2.json"},
    {"args": ["--token-file", "token-2026.txt"], "words": ["token", VALUE]},
]
LEAKING = [*SHAPED, *(template.format(VALUE) for template in IN_TEXT), *map(json.dumps, IN_JSON)]


@pytest.mark.parametrize("text", LEAKING[: -len(IN_JSON)])
def test_a_secret_in_text(text):
    masked, leaks = mask(f"before\n{text}\nafter")
    assert VALUE.lower() not in masked.lower() + repr(leaks).lower()
    assert masked.startswith("before\n")
    assert masked.endswith("\nafter") or "PRIVATE" in text
    assert masked.count("\n") == text.count("\n") + 2
    assert mask(masked) == (masked, [])


@pytest.mark.parametrize("document", IN_JSON)
def test_a_secret_in_a_field(document):
    masked, (leak,) = mask(json.dumps(document, indent=2), is_json=True)
    assert masked == json.dumps(document, indent=2).replace(leak.value, MASK)
    assert VALUE in leak.value
    assert leak.name in json.dumps(document)


@pytest.mark.parametrize("start", ["sk-", "ghp_", "Bearer "])
def test_a_secret_needs_no_digit(start):
    assert "abcdef" not in mask(start + "abcdefghijklmnopqrstuvwxyz")[0]
    assert mask("sk-" + "x" * 30)[1] == []


def test_escapes_do_not_hide_a_secret():
    for text in (f'"\\u0073k-{LONG}"', f'"https:\\/\\/u:{VALUE}@host"', f'"TOKEN\\u003d{VALUE}"'):
        assert VALUE not in mask(text, is_json=True)[0]


@pytest.mark.parametrize("text", HARMLESS_TEXT)
def test_text_that_only_looks_secret(text):
    assert mask(text) == (text, [])
    assert mask(json.dumps({"line": text}), is_json=True)[1] == []


@pytest.mark.parametrize("document", HARMLESS_JSON)
def test_fields_that_only_look_secret(document):
    assert mask(json.dumps(document), is_json=True)[1] == mask(json.dumps(document))[1] == []


def wrapped(text, layers):
    for indent, before in layers:
        text = json.dumps({"output": before + text}, indent=indent)
    return text


LAYERS = st.lists(
    st.tuples(st.sampled_from([None, 2]), st.sampled_from(["", "", "é\n", "\x1b[1m"])), max_size=3
)


@settings(max_examples=400)
@given(st.sampled_from(LEAKING[: -len(IN_JSON) + 5]), LAYERS)
def test_a_secret_is_masked_at_any_depth_and_json_stays_valid(text, layers):
    masked, _ = mask(wrapped(text, layers), is_json=bool(layers))
    assert VALUE.lower() not in masked.lower()
    assert not layers or json.loads(masked)


PARTS = [
    *("token", "API_KEY", "PASSWORD", "password", "Cookie", "authorization", "--secret", "Bearer ", "Basic "),
    *(
        ":",
        ": ",
        "=",
        " ",
        '"',
        "'",
        "\\",
        "\n",
        "\t",
        ",",
        "[",
        "abcd",
        "a=bcde",
        VALUE,
        "sk-",
        "://u:",
        "@",
    ),
]


@settings(max_examples=25)
@given(st.randoms(use_true_random=True))
def test_whatever_masking_changes_is_a_suspect(random):
    texts = [*LEAKING, *("".join(random.choices(PARTS, k=random.randint(2, 7))) for _ in range(1500))]
    written = [(text, False) for text in texts] + [(wrapped(text, [(2, "")]), True) for text in texts]
    written += [(json.dumps({random.choice(PARTS): text}), True) for text in texts]
    written += [(json.dumps(document, indent=1), True) for document in IN_JSON]
    changed = [text for text, is_json in written if mask(text, is_json=is_json)[1]]
    missed = "SELECT text FROM (SELECT unnest($1) AS text) WHERE NOT regexp_matches(text, $2)"
    assert duckdb.execute(missed, [changed, SUSPECT]).fetchall() == []


@pytest.mark.parametrize("padding", [0, 3000], ids=["small", "large"])
def test_a_masked_secret_is_in_no_table(opened, padding):
    filler = '{"text": "nothing to see here"}\n' * padding
    key = (
        "-----BEGIN PRIVATE"
        + f" KEY-----\n{'Ab3+' * 16}\n{'Cd4/' * 16}\nEf5==\n-----END PRIVATE KEY-----\nDone\n"
    )
    workspace = opened(
        {
            "a.ndjson": filler + json.dumps({"echo": f"got\n{VALUE}!", "glued": f"id{SHAPED[0]}"}) + "\n",
            "b.json": json.dumps({"headers": {"authorization": f"Basic {VALUE}"}}),
            "c.txt": "plain\n" * padding * 5 + f"{SHAPED[0]}\n{key}",
            f"{SHAPED[6]}/d.yaml": f"token: {VALUE}x\n",
        }
    )
    everything = repr([list(workspace.query(f"FROM {table}").rows) for table in workspace.tables.about])
    assert not [part for part in (VALUE, "Ab3+", "Cd4/", "Ef5") if part in everything]
    assert "Done" in everything


def test_masking_a_repeat_keeps_json_valid(records):
    _, other = records(
        {"a.json": '{"token": "n0123456789x"}', "b.json": '{"a": "\\n0123456789x n0123456789x"}'}
    )
    assert other.data == {"a": f"\n0123456789x {MASK}"}


def test_repeats_of_very_many_secrets(records):
    secrets = [f"{VALUE}{number:04}" for number in range(400)]
    found = records({"a.txt": "".join(f"TOKEN={secret}\nused {secret}\n" for secret in secrets)})
    assert {record.text for record in found} == {f"TOKEN={MASK}", f"used {MASK}"}


def test_reveal_keeps_the_text_and_still_knows_the_leak(loaded):
    store = loaded({"a.txt": f"TOKEN={VALUE}"}, reveal=True)
    (record,) = store.select("true")
    assert (record.text, store.secrets.leaks[record.id][0].name) == (f"TOKEN={VALUE}", "TOKEN")


def test_repetitive_text_does_not_make_a_pattern_backtrack():
    """In another process, so that a pattern which runs away can be stopped."""
    script = r"""
import json
from evtui.masking import mask
for start in ("", "token", "token=", "cookie: ", "Bearer ", "-----BEGIN PRIVATE KEY-----", "x://u:", "TOKEN='"):
    for unit in ("\\", " ", "a", "\\n", "-eyJ", "://a:", "a=b; ", "$a", "token= ", "token:'", " sk-a1", "cookie=a"):
        text = start + unit * (40_000 // len(unit))
        mask(text), mask(json.dumps({"password": text, "cookie": text[:9000]}), is_json=True)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=100)
