"""Test output and source code stay readable, and a secret in the same place does not."""

import json
import random
import string

import pytest

import evtui
from evtui.masking import MASK, KnownSecrets, mask

VALUE = "q7Zk29xLm4Pw8Rt5"
TEST = "TestS3Upload_Retry5xx"
WORDS = "Maple7RiverKx"


def readings(text):
    """As a line of a log, and as a transcript holds a file that was read."""
    return [(text, False), (json.dumps({"content": f"    12→{text}\n    13→"}, ensure_ascii=False), True)]


def repeat(text, value):
    known = KnownSecrets(mask(text)[1])
    # Loading builds the set again from what it kept.
    assert KnownSecrets(known.leaks.values()).leaks == known.leaks
    return known.mask(f"saw {value}")[0].removeprefix("saw ")


@pytest.mark.parametrize(
    "layout",
    [
        "--- PASS: {} (0.01s)",
        "    --- PASS: {}/n=2 (0.00s)",
        "PASS: {}",
        "\x1b[0;32mPASS\x1b[m: {}",
        "\x1b[42m PASS \x1b[49m {}",
        "pass: {}",
    ],
)
@pytest.mark.parametrize(
    "test", [TEST, "TestIPv6/0xc0.0xa8", "ExampleRSAv15Sign", "shop/db.TestP256Add", "t/io_x86_64_v2_a1.sh"]
)
def test_a_verdict_names_no_password(layout, test):
    for text, is_json in readings(layout.format(test)):
        assert mask(text, is_json=is_json) == (text, [])
    assert VALUE not in mask(layout.format(VALUE))[0]


@pytest.mark.parametrize(
    ("harmless", "secret"),
    [
        (f"XPASS: {TEST}", f"NGINXPASS={VALUE}"),
        (f'"FAIL_TO_PASS": ["{TEST}"]', f'"MAILTO_PASS": ["{TEST}"]'),
        (f"PASS: {TEST}", f"PASS={TEST}"),
        ("test_reset_password: passed", "reset_password: passion"),
        ("go test ./login -run TestInt64Map", "login admin TestInt64Map"),
        ('{"Package":"shop/auth","Test":"TestP256Add_V2"}', f'{{"Package":"shop/auth","Test":"{VALUE}"}}'),
        ("item.Key = unquoteS3Id(raw)", f"item.Key = unquote({VALUE})"),
        ("keys/token.go:9:type plainV2x3Tag struct", f"keys/token.go:9:type {VALUE} struct"),
        ("pass: t/x7_k2_q4_m1.sh", "pass: x7k2-9fq4-m1zp-8hd3"),
        ("import token, X25519PubKey2", "password for bob, X25519PubKey2"),
        ("token: oauth2Token,", "token: oauth2Token"),
        ("password: user1Password,", "password: user1Winter,"),
        ("token := &oauth2.Grant{", "token := oauth2{Grant"),
        ("long FLAG_TOKEN = 0x00000020L;", "long FLAG_TOKEN = 0x9f3a17c2e4b8d605;"),
        ("fn open(passphrase: &[u8]) {", "passphrase: &[u8]x7"),
        ("opts[:password] = @admin_password", "password = @dmin2026"),
        ("flags='--password --no-cache'", "flags='--password --n0-Cache'"),
        ('EXPIRED_TOKEN = "expired-token"', 'EXPIRED_TOKEN = "expired-token-7"'),
        ("secret: 'APP_SECRET_2'", "secret: 'APP_SECRET_2x9Q'"),
        ('["old_password", "new_password1"]', '["old_password", "new_winter1"]'),
        (f"key fingerprint SHA256:{VALUE}", f"key material {VALUE}"),
        (f"key = ecdsa-sha2-nistp256 {VALUE}", f"key = ecdsa {VALUE}"),
        ("token&redirect_uri=https%3A%2F%2Fa.b%2Fcb", f"token&code={VALUE}"),
    ],
)
def test_code_stays_and_its_near_miss_is_masked(harmless, secret):
    for text, is_json in readings(harmless):
        assert mask(text, is_json=is_json) == (text, [])
    for text, is_json in readings(secret):
        assert MASK in mask(text, is_json=is_json)[0]


@pytest.mark.parametrize("use", ["token: {}", '"secret": "{}"', "credentials={}", "the key was once {}"])
def test_a_guess_does_not_spread_unless_it_is_random(use):
    assert WORDS not in mask(use.format(WORDS))[0]
    assert repeat(use.format(WORDS), WORDS) == WORDS
    assert repeat(use.format(VALUE), VALUE) == MASK


@pytest.mark.parametrize(
    "use",
    [
        *("API_KEY={}", "DB_PASSWORD={}", "DB_PASS={}", "db_pwd: {}", "psk={}", "run --token {}"),
        *("postgres://app:{}@db/shop", "curl -u token:{} a.test", "token: {0}\npassword: {0}"),
    ],
)
def test_a_password_of_words_spreads(use):
    assert repeat(use.format(WORDS), WORDS) == MASK


@pytest.mark.parametrize("alphabet", ["0123456789abcdef", string.ascii_letters + string.digits])
def test_generated_tokens_spread_from_a_weak_name(alphabet):
    generator = random.Random(1)
    tokens = ["7" + "".join(generator.choices(alphabet, k=23)) for _ in range(500)]
    assert [token for token in tokens if repeat(f'"token": "{token}"', token) != MASK] == []


def test_a_test_that_passes_and_then_fails_stays_readable(on_disk):
    lines = [f"--- PASS: {TEST} (0.02s)", f"token: {TEST}", f"--- FAIL: {TEST} (0.31s)"]
    with evtui.load(on_disk({"go.log": "\n".join(lines)})) as evidence:
        texts = [row["text"] for row in evidence.query("SELECT text FROM records ORDER BY line")]
    assert texts == [lines[0], f"token: {MASK}", lines[2]]


def test_an_identifier_of_words_stays_readable_under_a_weak_name(opened):
    workspace = opened(
        {"a.json": '{"runId": "deploy2shopNightly"}', "b.json": '{"token": "deploy2shopNightly"}'}
    )
    assert ["deploy2shopNightly" in text for (text,) in workspace.query("SELECT text FROM records").rows] == [
        True
    ] * 2
