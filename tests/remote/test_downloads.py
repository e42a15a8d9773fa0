"""What holds for any URL, against a stand-in for S3."""

import hashlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evtui as api
from builder import Files, bundle, stack
from evtui import limits
from evtui.remote import buckets, credentials
from evtui.remote.listing import local_name
from tests.driver import explore
from tests.remote.servers import SIGNATURE, Bucket, serving, zipped


@pytest.fixture
def bucket(monkeypatch):
    service = Bucket()
    with serving(service) as server:
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "fake")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "fake-too")
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        service.objects = {"failed.zip": zipped(stack("run_failed")), "good.zip": zipped(stack())}
        yield service


@pytest.mark.large
def test_every_command_takes_a_url_and_leaves_nothing(evtui, bucket, temporary, tmp_path):
    url = "s3://evidence/failed.zip"
    assert evtui("check", url).code == evtui("diff", "s3://evidence/good.zip", url).code == 1
    assert "RUN_FAILED" in evtui("query", "SELECT type FROM journal", url).out
    assert evtui("trace", stack("run_failed").ids.sdk_run, url).code == 0
    assert evtui("export", url, "--out", tmp_path / "page.html").code == 0
    assert api.check(url).scenarios[0].verdict == "fail"
    assert list(temporary.iterdir()) == []


@pytest.mark.large
async def test_the_explorer_opens_a_url(bucket):
    async with explore("s3://evidence/failed.zip", size=(80, 24)) as screen:
        assert "FAIL" in screen.text and "Downloaded 1 object" in screen.text


@pytest.mark.large
def test_keep_leaves_a_copy_and_replaces_nothing(evtui, bucket, tmp_path):
    for _ in range(2):
        assert "Kept as" in evtui("check", "s3://evidence/good.zip", "--keep", tmp_path / "kept").err
    assert sorted(path.name for path in (tmp_path / "kept").iterdir()) == ["1-good.zip", "good.zip"]
    assert evtui("check", tmp_path / "kept/good.zip").code == 0


def test_a_partial_download_is_neither_diagnosed_nor_kept(refused, bucket, tmp_path):
    bucket.fault = "cut"
    assert "try again" in refused("check", "s3://evidence/good.zip", "--keep", tmp_path / "kept")
    assert list((tmp_path / "kept").iterdir()) == []


@pytest.mark.parametrize(
    "key", ["../../escaped", "a/../../../escaped", "..\\..\\escaped", "/escaped", "x" * 400]
)
def test_no_key_leads_out_of_the_folder(evtui, bucket, tmp_path, key):
    bucket.objects = {"night/fine.txt": b"fine", f"night/{key}": b"content"}
    kept = tmp_path / "deep/down/kept"
    assert evtui("query", "SELECT 1", "s3://evidence/night/", "--keep", kept).code in (0, 2)
    assert [
        path for path in tmp_path.rglob("*") if path.is_file() and kept / "night" not in path.parents
    ] == []


@given(st.text() | st.sampled_from([".", "..", "", "C:", "a/b", "a\\b", "é" * 300]))
def test_a_local_name_is_one_step(name):
    local = local_name(name)
    assert Path("top", local).parts == ("top", local) and local != ".." and len(local.encode()) < 255


def test_an_object_and_a_folder_may_share_a_name(bucket):
    bucket.objects = {"night/": b"", "night/logs": b"one", "night/logs/a.txt": b"two", "nightly/b.txt": b"no"}
    with api.load("s3://evidence/night") as evidence:
        assert sorted(row["text"] for row in evidence.query("SELECT text FROM records")) == ["one", "two"]


def test_the_size_limit_holds_before_anything_is_fetched(refused, bucket, monkeypatch):
    monkeypatch.setattr(limits, "DOWNLOAD_SIZE", 1000)
    assert "larger than the limit" in refused("check", "s3://evidence/")
    assert not any(path.endswith(".zip") for path in bucket.asked)


def test_a_url_in_the_evidence_is_never_fetched(evtui, bucket):
    files = bundle() | {"links.json": json.dumps({"artifact": "s3://evidence/failed.zip"})}
    assert evtui("check", files).code == 0
    assert bucket.asked == []


@pytest.mark.large
@pytest.mark.usefixtures("ctrl_c_works")
def test_ctrl_c_stops_a_download(bucket, temporary):
    bucket.fault = "stall"
    command = [Path(sys.executable).with_name("evtui"), "check", "s3://evidence/good.zip"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert bucket.stalled.wait(300)
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=300)[0].strip(), process.returncode) == (b"", 130)
    assert list(temporary.iterdir()) == []


SSO = "sso_start_url = https://sso.invalid/start\nsso_region = eu-west-1\nsso_account_id = 1\nsso_role_name = Reader"


@pytest.fixture
def profile(bucket, tmp_path, monkeypatch):
    """Sets the AWS profile, in place of the keys. Every service that it could ask is the stand-in."""

    def use(settings):
        (tmp_path / "config").write_text(f"[profile ci]\nregion = eu-west-1\n{settings}\n")
        monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
        monkeypatch.setenv("AWS_PROFILE", "ci")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.delenv(name)

    return use


def test_a_profile_gives_keys_a_region_and_an_endpoint(evtui, bucket, profile, monkeypatch):
    endpoint = os.environ["AWS_ENDPOINT_URL"]
    profile(f"aws_access_key_id = fake-ci\naws_secret_access_key = x\nendpoint_url = {endpoint}")
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    assert (evtui("check", "s3://evidence/good.zip").code, bucket.keys) == (0, {("fake-ci", "eu-west-1")})


def test_a_profile_with_only_a_region_takes_the_role_of_the_machine(
    evtui, refused, bucket, profile, monkeypatch
):
    profile("")
    assert "AWS_SKIP_SIGNATURE=true for a public bucket" in refused("check", "s3://evidence/good.zip")
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", os.environ["AWS_ENDPOINT_URL"] + "/role")
    assert (evtui("check", "s3://evidence/good.zip").code, bucket.keys) == (0, {("fake-role", "eu-west-1")})


def test_an_sso_login_needs_no_other_step(evtui, refused, bucket, profile, tmp_path, monkeypatch):
    profile(SSO)
    monkeypatch.setattr("botocore.credentials.SSOProvider._SSO_TOKEN_CACHE_DIR", str(tmp_path))
    assert "aws sso login" in refused("check", "s3://evidence/good.zip")
    name = hashlib.sha1(b"https://sso.invalid/start").hexdigest()
    (tmp_path / f"{name}.json").write_text('{"accessToken": "fake", "expiresAt": "2099-01-01T00:00:00Z"}')
    assert (evtui("check", "s3://evidence/good.zip").code, bucket.keys) == (0, {("fake-sso", "eu-west-1")})


def test_a_public_bucket_needs_no_keys(evtui, bucket, profile, monkeypatch):
    profile("")
    monkeypatch.setenv("AWS_SKIP_SIGNATURE", "true")
    assert (evtui("check", "s3://evidence/good.zip").code, bucket.keys) == (0, set())


def test_an_azure_connection_string_may_name_another_cloud(monkeypatch):
    monkeypatch.setenv(
        "AZURE_STORAGE_CONNECTION_STRING", "AccountName=fake;AccountKey=eA==;EndpointSuffix=cloud.invalid"
    )
    assert credentials.for_azure(signature="")["endpoint"] == "https://fake.blob.cloud.invalid"


def test_an_archived_object_is_named_and_the_rest_is_judged(evtui, refused, bucket):
    bucket.objects |= Files().merge(bundle(), "old").encoded()
    bucket.archived = {"failed.zip", "old/goal/goal.json"}
    ran = evtui("check", "s3://evidence/", "--format", "json")
    assert [scenario["verdict"] for scenario in ran.json["scenarios"]] == ["pass"]
    assert "failed.zip, archived" in ran.json["summary"]["notJudged"] and "failed.zip and old" in ran.err
    assert "failed.zip is archived; restore it" in refused("check", "s3://evidence/failed.zip")


def test_a_presigned_url_opens_and_its_signature_is_in_no_output(evtui, refused, bucket):
    url = f"{os.environ['AWS_ENDPOINT_URL']}/evidence/failed.zip?X-Amz-Expires=60&X-Amz-Signature={SIGNATURE}"
    for command in ("check", "history"):
        ran = evtui(command, url)
        assert "failed.zip" in ran.out and "sdk.failed" in ran.out and SIGNATURE not in ran.out + ran.err
    for bucket.fault, words in {
        "cut": "try again",
        "expired": "may have expired",
        "moved": "answered 302",
    }.items():
        assert words in (said := refused("check", url)) and SIGNATURE not in said
    assert "/evidence/elsewhere.zip" not in bucket.asked


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["s3://evidence/nothing/"], "none below that prefix"),
        ([f"https://files.invalid/run.zip?token={SIGNATURE}"], "AWS_SKIP_SIGNATURE"),
        (["s3://evidence/good.zip", "--artifact", "x"], "--artifact is for"),
        ([".", "--keep", "x"], "--keep is for a URL"),
    ],
)
def test_what_cannot_be_opened_gets_one_sentence(refused, bucket, arguments, words):
    said = refused("check", *arguments)
    assert words in said and SIGNATURE not in said


def test_a_missing_extra_or_gh_is_named(refused, bucket, monkeypatch, tmp_path):
    monkeypatch.setattr(buckets, "find_spec", lambda name: None)
    monkeypatch.setenv("PATH", str(tmp_path))
    # The name evtui on PyPI is not this project's.
    assert "pipx install --force '.[cloud]'" in refused("check", "s3://evidence/good.zip")
    assert "`gh`" in refused("check", "https://github.com/acme/stack/actions/runs/77")


@pytest.mark.parametrize(
    ("host", "is_called"),
    [
        ("GitHub.com", True),
        ("logged-in.example.test", True),
        ("named.example.test", True),
        ("github.com.example.test", False),
        ("other.ghe.com", False),
    ],
)
def test_gh_gets_only_github_com_or_a_host_that_it_is_set_up_for(
    refused, tmp_path, monkeypatch, host, is_called
):
    (tmp_path / "hosts.yml").write_text("logged-in.example.test:\n  user: someone\n")
    (tmp_path / "gh").write_text(f'#!/bin/sh\necho "$@" >> "{tmp_path}/calls"\nexit 1\n')
    (tmp_path / "gh").chmod(0o700)
    for name, value in {"PATH": tmp_path, "GH_CONFIG_DIR": tmp_path, "GH_HOST": "named.example.test"}.items():
        monkeypatch.setenv(name, str(value))
    message = refused("check", f"https://{host}/acme/stack/actions/runs/77")
    assert (tmp_path / "calls").exists() == is_called
    assert ("gh is not set up for it" in message) == (not is_called)
