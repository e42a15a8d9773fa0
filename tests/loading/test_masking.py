"""What is a secret, what only looks like one, and that a masked value never comes back."""

import json
import math
import os
import subprocess
import sys
from contextlib import closing
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builder import SdkRun, World
from builder.projects import source_code
from evtui.masking import MASK, mask, screening
from evtui.scanning.scanner import Scanner
from evtui.store.database import Database
from evtui.store.load import prefilter

VALUE = "q7Zk29xLm4Pw8Rt5"
LONG = VALUE * 3
# Put together here, so that no scanner takes this file for a leak.
SHAPED = [
    *(start + LONG for start in ("sk-", "sk-ant-api03-", "sk_" + "live_", "rk_" + "test_", "AIza", "gsk_")),
    *(start + LONG for start in ("xai-", "ghp_", "ghs_", "github_pat_", "pat_", "glpat-", "xox" + "b-")),
    *(start + LONG for start in ("npm_", "hf_", "ya29.", "whsec_", "pplx-", "hvs.", "GOCSPX-", "dckr_pat_")),
    f"SG.{VALUE}.{LONG}",
    "AKIA" + VALUE.upper(),
    f"eyJ{VALUE}.eyJ{VALUE}.{VALUE}",
]
IN_TEXT = [
    'const char password[] = "{}";',
    'jwt.sign(claims, "{}")',
    "keytool -storepass {} -list",
    "Unseal Key 2: {}",
    *("const secret =\n  '{}';", "password: |\n  {}", "keys/server.pem:3:{0}{0}", "app:{}@tcp(db:3306)/shop"),
    *("CREATE ROLE app PASSWORD '{}';", "echo {} | docker login -u me --password-stdin"),
    *("OPENAI_API_KEY={}", "export GITHUB_TOKEN='{}'", "AWS_SECRET_ACCESS_KEY = {}", "password: {}"),
    *("x-api-key: {}", "Authorization: Bearer {}", "authorization: Basic {} and more", "sent Bearer {}"),
    *("Cookie: theme=dark; sid={}", "Set-Cookie: sid={}; Path=/", "run --api-key {} now", "--token={}"),
    *("https://user:{}@example.test/x", "GET /v1?access_token={}&n=1", '{{"clientSecret": "{}", "cut'),
    *("{{ apiKey: '{}' }}", "AccountKey={};Suffix=x", "//registry.test/:_authToken={}"),
    *("DB_PASS={}", "SECRET_KEY_BASE={}", "STRIPE_KEY={}", "API_KEY_2={}", "GH_PAT={}", "PGPASSWORD={} psql"),
    "x-api-key: {}==",
    "DB_PASSWORD=a&b#{}",
    "DB_PASSWORD=a;b)!{}",
    "password: x$%^{}",
    "Server=db;Pwd={};Trusted=no",
    *("postgres://app:a/b@{}@db:5432/x", "https://{0}{0}@git.test/x.git", "https://a.test/b?sv=1&sig={0}{0}"),
    *("const apiKey: string = '{}';", 'var token string = "{}"', 'password := "{}"', "'secret' => '{}',"),
    *('api_key: Optional[str] = "{}"', 'env["AUTH_TOKEN"] = "{}"', "tokens: x, apiKeys[0] = '{}'"),
    *('process.env.API_KEY ?? "{}"', 'os.getenv("API_KEY", "{}")', 'os.getenv("API_KEY") or "{}"'),
    *('client.setPassword("{}")', "SECRET_KEY = b'{}'", "const secret = `{}`", "API_TOKEN ?= {}"),
    *("<apiKey>{}</apiKey>", '<add key="Password" value="{}"/>', "| `API_KEY` | {} |", "**Password:** {}"),
    "- name: API_KEY\n  value: {}",
    "ENV NPM_TOKEN {}",
    "machine a login b password {}",
    "the password is {}",
    *("\x1b[1mAPI_KEY\x1b[0m=\x1b[32m{}\x1b[0m", "{{ password: \x1b[32m'{}'\x1b[39m }}"),
    *("curl -s -u me:{} https://a.test", "mysql -u root -p{} shop", "sshpass -p {} ssh a", "redis-cli -a {}"),
    *("docker login -u me -p {} reg", "https://discord.com/api/webhooks/12/{0}{0}", '{{"auth": "{0}{0}"}}'),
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
    "privateKey: Uint8Array;",
    "--password TEXT  Of the account",
    'Include="Vault.Secrets" Version="4.6.0"',
    *(f"the token of call toolu_{VALUE}", f"public key: {VALUE}", f'jsonwebtoken "sha512-{LONG}=="'),
    "task-entitlement-check-0123456789abcdef",
    "risk-assessment-of-the-2026-release",
    "sk-learn-compatible-models",
    *("max_tokens=4096000000", "token: 12345678", "Unexpected token: <", "the token was rejected"),
    "API_KEY=[REDACTED]",
    "API_KEY=$OPENAI_API_KEY",
    "TOKEN=${{ secrets.TOKEN }}",
    "apiKey: process.env.KEY_2",
    "Authorization: Bearer <token>",
    "Bearer authentication failed",
    "API_KEY=sk-ant-a***",
    "PWD=/srv/ci/9d2",
    "https://example.test:8080/@scope/name",
    "git@example.test:a/b.git",
    "https://user:${PASS}@example.test",
    *("androidx.credentials:credentials:1.3.0", "git checkout sk-4711-tidy-up-the-router", "bypass=Xy12Zw34"),
    "password: string;",
    "password: hashedPassword,",
    "password = request.form['password']",
    "token = make(x1)",
    *("const secret = oauth2Config.secret;", "if (token === 'undefined')", "secret: ${{ secrets.KEY_1 }}"),
    *("the Bearer authentication/authorization scheme", "Password: incorrect", "pass: 12, fail: 0"),
    "http://localhost:3000/users/me@example.test",
    "docker run -u 1000:1000 app",
    "curl -u $USER:$TOKEN a.test",
    *("auth/reset-password:S000001:send-mail", "ANTHROPIC_API_KEY: not set", 'words = ["token", "secret"]'),
    *("password: required", "Set-Cookie: sid=; Path=/account", "sha256:" + "9f" * 32, "compat_" + LONG),
]
HARMLESS_JSON = [
    {"password": "Contraseña", "newPassword": "Passwort", "colorToken": "rgba(1,2,3,0.5)"},
    {"inputTokens": 1200, "token": None, "tokenUsage": "input-12345678", "owner_token_id": VALUE},
    {"completionProof": "9f" * 32, "completionSecret": "9f" * 16, "promptDigest": "9f" * 32},
    {"invocationKey": f"a/b:S000001:{VALUE}", "idempotencyKey": VALUE, "nextPageToken": VALUE},
    {"apiKey": "[REDACTED]", "apiKeySource": VALUE, "secret": "", "credentials": "same-origin"},
    {"apiKey": "OPENAI_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS": "/home/ci/key-2.json"},
    {"forgotPassword": "Forgot password?", "password": "Password", "newPassword": "Choose a new one"},
    {
        "cookie": "^0.7.2",
        "registry-auth-token": "5.0.2-beta",
        "token": "color-accent-300",
        "secret": "a/db/key",
    },
    {"lockToken": "01MBQ7X2D4S9T4AG2TCZNYM1EF", "token": "0x" + "9f" * 20, "credentials": "account.json"},
    {
        "hasPassword": "yes (set)",
        "OPENAI_API_KEY": "not_configured",
        "pass": "all 12 tests",
        "cache_key": VALUE,
    },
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


@pytest.mark.parametrize(
    "text",
    [
        *(token for token in SHAPED if "_test_" not in token),
        *(f"{name}={VALUE}" for name in ("OPENAI_API_KEY", "DB_PASS", "GITHUB_TOKEN", "clientSecret")),
        f"Authorization: Bearer {VALUE}",
        f"Cookie: sid={VALUE}",
        f"postgres://app:{VALUE}@db.example.test",
        f"token: ghp_{LONG}",
    ],
)
def test_what_is_plainly_a_credential(text):
    assert [leak.is_certain for leak in mask(text)[1]] == [True]


@pytest.mark.parametrize(
    "text",
    [
        "postgres://postgres:postgres@localhost",
        "amqp://guest:guest@mq",
        f"mysql://a:{VALUE}@127.0.0.1/b",
        *("POSTGRES_PASSWORD: correcthorsebattery", "password: 'P@ssw0rd123!'", "JWT_SECRET=dev-only-secret"),
        *('{"apiKey": "test-key"}', "API_KEY=test-api-key-12345", f"token: {VALUE}", f"Cookie: _ga={VALUE}"),
        *("AKIA" + "IOSFODNN7EXAMPLE", "sk-" + "1234567890abcdefghij", f"sk_test_{LONG}"),
    ],
)
def test_a_guess_is_masked_and_accuses_nobody(text):
    assert [leak.is_certain for leak in mask(text)[1]] == [False]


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
    assert (
        mask(json.dumps(document), is_json=True)[1] == mask(json.dumps(document, ensure_ascii=False))[1] == []
    )


def wrapped(text, layers):
    for indent, before in layers:
        text = json.dumps({"output": before + text}, indent=indent)
    return text


LAYERS = st.lists(
    st.tuples(st.sampled_from([None, 2]), st.sampled_from(["", "", "é\n", "\x1b[1m"])), max_size=3
)


@pytest.mark.large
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
        "DB_PASS",
        "_key",
        "]",
        "(",
        ")",
        "|",
        "||",
        " or ",
        " is ",
        ">",
        "`",
        "**",
        "\x1b[1m",
        ": str = ",
        "?",
    ),
]


@pytest.mark.large
@pytest.mark.parametrize("scan_from", [0, math.inf], ids=["Hyperscan", "DuckDB"])
@settings(max_examples=int(os.environ.get("EVTUI_FUZZ_ROUNDS", "6")))
@given(st.randoms(use_true_random=True))
def test_whatever_masking_changes_is_a_suspect(scan_from, random):
    texts = [*LEAKING, *("".join(random.choices(PARTS, k=random.randint(2, 7))) for _ in range(1500))]
    written = [(text, False) for text in texts] + [(wrapped(text, [(2, "")]), True) for text in texts]
    written += [(json.dumps({random.choice(PARTS): text}), True) for text in texts]
    written += [(json.dumps(document, indent=1), True) for document in IN_JSON]
    written += [(wrapped(text, [(None, ""), (None, "é\n")]), True) for text in texts]
    changed = [(text, is_json) for text, is_json in written if mask(text, is_json=is_json)[1]]
    assert len(changed) > len(LEAKING)
    with closing(Database()) as database, patch.object(prefilter, "HYPERSCAN_FROM", scan_from):
        for are_json in (False, True):
            own = [text for text, is_json in changed if is_json == are_json]
            found = prefilter.Prefilter(database).with_secrets(own, [are_json] * len(own))
            assert [text for number, text in enumerate(own) if number not in found] == []


@pytest.mark.large
@settings(max_examples=5)
@given(st.randoms(use_true_random=True))
def test_a_long_text_is_masked_the_same_in_stretches(random):
    code, scanner = source_code(World(), 3000), Scanner()
    texts = [*LEAKING, *("".join(random.choices(PARTS, k=random.randint(2, 7))) for _ in range(100))]
    for text in random.sample(texts, 60):
        long = f"{code}{text}\n{code}"
        for written, is_json in ((long, False), (wrapped(long, [(None, "")]), True)):
            assert mask(written, is_json=is_json, suspect_ranges=scanner.suspect_ranges) == mask(
                written, is_json=is_json
            )


@pytest.mark.large
def test_prose_and_code_that_speak_of_secrets_are_not_masked_line_by_line(monkeypatch):
    monkeypatch.setattr(prefilter, "HYPERSCAN_FROM", 0)
    texts = [
        "refresh the token",
        "interface Login {\n  password: string;\n}",
        "token = lexer.next()",
        "{[" * 500,
    ]
    lines = [json.dumps({"delta": text, "accumulated": text}) for text in [*texts, f"password: {VALUE}"]]
    assert prefilter.Prefilter(None).suspects([("\n".join(lines).encode(), True)]) == [{len(texts)}]


def test_a_line_with_many_secrets_is_looked_at_once_and_so_is_the_next(monkeypatch):
    monkeypatch.setattr(prefilter, "HYPERSCAN_FROM", 0)
    line = json.dumps({"output": f"password: {VALUE}\n{'more output ' * 40}" * 50})
    with patch.object(screening, "is_confirmed", wraps=screening.is_confirmed) as look:
        assert prefilter.Prefilter(None).suspects([(f"{line}\n{{}}\n{line}".encode(), True)]) == [{0, 2}]
    assert look.call_count == 2


@pytest.mark.large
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


KEY_BODY = [LONG + "Ab3+Cd4/Ef5gHi6j", "Zy9/" + LONG[::-1] + "Kl7mNo8pQr9s", "Tu1vWx2y"]
KEY_LINES = [
    "-----BEGIN OPENSSH PRIVATE" + " KEY-----",
    *KEY_BODY,
    "-----END OPENSSH PRIVATE KEY-----",
    "Done",
]


@pytest.mark.parametrize("held", ["log", "string", "array", "stream"])
@pytest.mark.parametrize(
    "written",
    [
        "{line}",
        "{number:6}→{line}",
        "{number:6}\t{line}",
        "+{line}",
        "-{line}",
        "keys/id_rsa:{number}:{line}",
        "keys/id_rsa-{number}-{line}",
        '  "{line}\\n" +',
        "\x1b[32m+{line}\x1b[m",
        "2026-05-01T10:00:00Z {line}",
    ],
)
def test_a_private_key_however_it_is_printed(records, written, held):
    lines = [written.format(number=number, line=line) for number, line in enumerate(KEY_LINES, 1)]
    files = {
        "log": {"out.log": "\n".join(lines)},
        "string": {"out.json": json.dumps({"stdout": "\n".join(lines)})},
        "array": {"out.json": json.dumps({"lines": lines}, indent=2)},
        "stream": {"out.ndjson": "\n".join(json.dumps({"type": "log", "line": line}) for line in lines)},
    }
    text = "\n".join(record.text for record in records(files[held]))
    assert [line for line in KEY_BODY if line in text] == []
    assert text.count(MASK) == len(KEY_BODY)
    assert "Done" in text


def test_a_value_on_the_line_after_its_name(records):
    found = records(
        {"pod.log": f"- name: DB_PASSWORD\n  value: hunter22\nsecret: >-\n  {VALUE}\nimage: {LONG[::-1]}"}
    )
    assert [record.text.split()[-1] for record in found] == ["DB_PASSWORD", MASK, ">-", MASK, LONG[::-1]]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("password:\n  Xk3vPq9zLm2", f"password:\n  {MASK}"),
        (f"token:\r\n  {VALUE}", f"token:\r\n  {MASK}"),
        ('mysql password=Xk3v"Pq9zLm2 shop', f"mysql password={MASK} shop"),
        ('mysql password=Xk"3vPq9zLm2 shop', f"mysql password={MASK} shop"),
        ("password: X'k3vPq9zLm2", f"password: {MASK}"),
        ('password: X"k3vPq9zLm2', f"password: {MASK}"),
        ('password=u"anonymous"', 'password=u"anonymous"'),
        ("password:\n  Base64Url: true", "password:\n  Base64Url: true"),
    ],
)
def test_a_password_that_is_short_or_has_a_quote_or_follows_a_windows_line_end(records, text, masked):
    (record,) = records({"a.ndjson": json.dumps({"output": text}) + "\n"})
    assert json.loads(record.text) == {"output": masked}


def test_code_that_names_the_header_of_a_key_holds_none():
    code = f'if "{KEY_LINES[0]}" in text:\n    return parse(text)  # since {"9f" * 20}\n'
    assert mask(code) == (code, [])


@pytest.mark.parametrize("use", ["AUTH_TOKEN={}", "Authorization: Bearer {}", "password: {}"])
def test_an_identifier_is_never_masked(opened, use):
    run = SdkRun(session=True, run_id="nightly-20260501-a7").create()
    ids = run.id, run.session.session
    files = run.task("lint").complete().files().put("env.log", "\n".join(map(use.format, ids)))
    workspace = opened(files)
    assert [record.text for record in workspace.store.select("true") if MASK in record.text] == []
    assert workspace.store.secrets.leaks == {}
    assert [(run.id, run.verdict) for run in workspace.diagnoses()[0].runs] == [(ids[0], "pass")]


def test_an_identifier_that_reads_like_an_assignment_stays():
    text = json.dumps({"taskId": "rotate-token=v2Next2026", "stepId": "reset-password:9f2c1a7b3e5d"})
    assert mask(text, is_json=True) == (text, [])


def test_a_password_inside_an_identifier_is_masked_only_under_its_name(records):
    files = SdkRun(run_id="shop-2026x-deploy").create().files().put("env.log", "DB_PASSWORD=shop-2026x")
    assert [record.text for record in records(files) if MASK in record.text] == [f"DB_PASSWORD={MASK}"]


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


@pytest.mark.large
def test_repetitive_text_does_not_make_a_pattern_backtrack():
    """It runs in another process with a limit on CPU time, which a busy machine does not use up."""
    script = r"""
import json, resource
from evtui.masking import mask
resource.setrlimit(resource.RLIMIT_CPU, (100, 100))
for start in ("", "token", "token=", "cookie: ", "Bearer ", "-----BEGIN PRIVATE KEY-----", "x://u:", "TOKEN='"):
    for unit in ("\\", " ", "a", "\\n", "-eyJ", "://a:", "a=b; ", "$a", "token= ", "token:'", " sk-a1", "pwd=a-"):
        text = start + unit * (40_000 // len(unit))
        mask(text), mask(json.dumps({"password": text, "cookie": text[:9000]}), is_json=True)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
