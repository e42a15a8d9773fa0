"""MinIO and Azurite on loopback, always with explicit fake credentials."""

import base64
import hmac
import os
import re
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import NamedTuple
from urllib.parse import urlencode

import obstore
import pytest
from obstore.store import AzureStore, S3Store

import evtui as api
from builder import Files, bundle
from tests.remote.servers import zipped

pytestmark = pytest.mark.services

ACCOUNT, KEY = "fakeaccount", base64.b64encode(b"a key that opens only this test").decode()
WRONG_KEY = base64.b64encode(b"another key").decode()
NOTES = 1100


class Cloud(NamedTuple):
    url: str
    variables: dict[str, str]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        return listening.getsockname()[1]


@contextmanager
def started(command, port, **variables):
    environment = {"PATH": os.environ["PATH"], **variables}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server:
        try:
            for _ in range(600):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def fill(store):
    files = Files().merge(bundle(), "night/one").merge(bundle("task_error", seed=1), "night/two b+é")
    notes = {f"many/notes/{number}.txt": b"note" for number in range(NOTES)}
    for key, content in {**files.encoded(), **notes, "one.zip": zipped(bundle("policy_denied"))}.items():
        store.put(key, content)


def signature(key=KEY):
    """An account's shared access signature."""
    fields = {"sp": "rwlc", "ss": "b", "srt": "sco", "se": "2099-01-01T00:00:00Z", "sv": "2019-12-12"}
    signed = [ACCOUNT, fields["sp"], fields["ss"], fields["srt"], "", fields["se"], "", "", fields["sv"], ""]
    digest = hmac.digest(base64.b64decode(key), "\n".join(signed).encode(), "sha256")
    return urlencode(fields | {"sig": base64.b64encode(digest)})


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("minio"), free_port()
    (folder / "data/evidence").mkdir(parents=True)
    command = ["minio", "server", "--quiet", "--address", f"127.0.0.1:{port}", folder / "data"]
    quiet = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "HOME": str(folder)}
    with started(command, port, MINIO_ROOT_USER=ACCOUNT, MINIO_ROOT_PASSWORD=KEY, **quiet) as endpoint:
        keys = {"access_key_id": ACCOUNT, "secret_access_key": KEY}
        fill(S3Store("evidence", endpoint=endpoint, **keys, client_options={"allow_http": True}))
        variables = {"AWS_ACCESS_KEY_ID": ACCOUNT, "AWS_SECRET_ACCESS_KEY": KEY, "AWS_ENDPOINT_URL": endpoint}
        yield Cloud("s3://evidence", variables)


@pytest.fixture(scope="module")
def azurite(tmp_path_factory):
    port = free_port()
    command = [
        "azurite-blob",
        "--silent",
        "--inMemoryPersistence",
        "--disableTelemetry",
        "--skipApiVersionCheck",
    ]
    command += ["--blobHost", "127.0.0.1", "--blobPort", str(port)]
    with started(command, port, AZURITE_ACCOUNTS=f"{ACCOUNT}:{KEY}") as address:
        endpoint, direct = (
            f"{address}/{ACCOUNT}",
            urllib.request.build_opener(urllib.request.ProxyHandler({})),
        )
        direct.open(
            urllib.request.Request(f"{endpoint}/evidence?restype=container&{signature()}", method="PUT")
        )
        keys = {"account_name": ACCOUNT, "account_key": KEY}
        fill(AzureStore("evidence", endpoint=endpoint, **keys, client_options={"allow_http": True}))
        connection = f"AccountName={ACCOUNT};AccountKey={KEY};BlobEndpoint={endpoint};"
        yield Cloud("az://evidence", {"AZURE_STORAGE_CONNECTION_STRING": connection})


def log_in(monkeypatch, cloud, *, key=KEY):
    for name, value in cloud.variables.items():
        monkeypatch.setenv(name, value.replace(KEY, key))


@pytest.fixture(params=["minio", "azurite"])
def cloud(request, monkeypatch):
    found = request.getfixturevalue(request.param)
    log_in(monkeypatch, found)
    return found


@pytest.mark.parametrize(
    ("key", "verdicts"),
    [
        ("one.zip", {"one.zip": "fail"}),
        ("night/one", {"one": "pass"}),
        ("night/", {"one": "pass", "two b+é": "fail"}),
    ],
)
def test_an_archive_a_bundle_or_many(cloud, temporary, key, verdicts):
    assert {each.name: each.verdict for each in api.check(f"{cloud.url}/{key}").scenarios} == verdicts
    assert list(temporary.iterdir()) == []


def test_a_prefix_of_more_than_one_page(cloud):
    with api.load(f"{cloud.url}/many") as evidence:
        assert evidence.query("SELECT count(*) AS notes FROM records WHERE text = 'note'") == [
            {"notes": NOTES}
        ]


def test_what_cannot_be_opened_gets_one_sentence(refused, cloud, monkeypatch):
    assert "none below that prefix" in refused("check", f"{cloud.url}/nigh")
    assert "no such bucket" in refused("check", f"{cloud.url}-elsewhere/night")
    log_in(monkeypatch, cloud, key=WRONG_KEY)
    assert "access was refused" in refused("check", f"{cloud.url}/night")
    for name, value in cloud.variables.items():
        monkeypatch.setenv(name, re.sub(r"127\.0\.0\.1:\d+", f"127.0.0.1:{free_port()}", value))
    assert "the connection failed" in refused("check", f"{cloud.url}/night")


def test_a_signed_url_opens_and_its_signature_is_in_no_message(evtui, refused, azurite, monkeypatch):
    log_in(monkeypatch, azurite, key=WRONG_KEY)
    ran = evtui("check", f"az://evidence/night/one?{signature()}")
    assert ran.code == 0 and "sig=" not in ran.out + ran.err
    said = refused("check", f"az://evidence/night/one?{signature(WRONG_KEY)}")
    assert "access was refused" in said and "sig=" not in said


def test_an_https_url_with_a_signature_needs_no_settings(evtui, azurite, minio):
    endpoint = azurite.variables["AZURE_STORAGE_CONNECTION_STRING"].rpartition("=")[2].rstrip(";")
    keys = {"access_key_id": ACCOUNT, "secret_access_key": KEY, "client_options": {"allow_http": True}}
    store = S3Store("evidence", endpoint=minio.variables["AWS_ENDPOINT_URL"], **keys)
    urls = {
        f"{endpoint}/evidence/night?{signature()}": ["pass", "fail"],
        obstore.sign(store, "GET", "one.zip", timedelta(minutes=5)): ["fail"],
    }
    for url, verdicts in urls.items():
        assert [each.verdict for each in api.check(url).scenarios] == verdicts
