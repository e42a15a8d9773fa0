"""Small servers that follow the documented APIs, and can fail on purpose."""

import hashlib
import io
import json
import re
import socketserver
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit
from xml.sax.saxutils import escape

SIGNATURE = "c2lnbmVkIGZvciB0aGUgdGVzdA"


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        self.server.service.asked.append(url.path)
        self.server.service.answer(self, unquote(url.path), {k: v[0] for k, v in parse_qs(url.query).items()})

    do_HEAD = do_GET

    def send(self, status, body=b"", *, cut=False, **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: len(body) // 2] if cut else body)

    def send_json(self, status, value):
        self.send(status, json.dumps(value).encode(), Content_Type="application/json")

    def log_message(self, *_):
        pass


@contextmanager
def serving(service, socket=None):
    """On a free port of loopback, or on a Unix socket."""
    if socket:
        server = socketserver.ThreadingUnixStreamServer(str(socket), _Handler)
    else:
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.service, server.daemon_threads = service, True
    server.handle_error = lambda *_: None  # A client that gives up breaks the pipe.
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server:
        try:
            yield server
        finally:
            service.released.set()
            server.shutdown()


class _Service:
    def __init__(self):
        self.asked, self.fault = [], None
        self.stalled, self.released = threading.Event(), threading.Event()

    def _send_content(self, request, content, **headers):
        request.send(200, content, cut=self.fault in ("cut", "stall"), **headers)
        if self.fault == "stall" and request.command == "GET":
            self.stalled.set()
            self.released.wait(300)


class Bucket(_Service):
    """S3, with keys that no real one would take."""

    def __init__(self):
        super().__init__()
        self.objects, self.archived, self.keys = {}, set(), set()

    def answer(self, request, path, query):
        key = path.removeprefix("/evidence").lstrip("/")
        self.keys.update(
            re.findall(r"Credential=([\w-]+)/\d+/([\w-]+)", request.headers.get("Authorization", ""))
        )
        if path == "/federation/credentials":
            keys = {"accessKeyId": "fake-sso", "secretAccessKey": "x", "sessionToken": "y"}
            request.send_json(200, {"roleCredentials": keys | {"expiration": 4_000_000_000_000}})
        elif path == "/role":
            keys = {"AccessKeyId": "fake-role", "SecretAccessKey": "x", "Token": "y"}
            request.send_json(200, keys | {"Expiration": "2099-01-01T00:00:00Z"})
        elif self.fault == "moved":
            request.send(302, Location="/evidence/elsewhere.zip")
        elif self.fault == "expired":
            request.send(403, b"<Error><Code>AccessDenied</Code></Error>")
        elif key in self.archived and request.command == "GET":
            request.send(403, b"<Error><Code>InvalidObjectState</Code></Error>")
        elif "list-type" in query:
            listed = (
                f"<Contents><Key>{escape(name)}</Key><Size>{len(content)}</Size>"
                "<LastModified>2026-05-01T10:00:00Z</LastModified></Contents>"
                for name, content in self.objects.items()
                if name.startswith(query.get("prefix", ""))
            )
            request.send(200, f"<ListBucketResult>{''.join(listed)}</ListBucketResult>".encode())
        elif key in self.objects:
            self._send_content(request, self.objects[key], Last_Modified="Fri, 01 May 2026 10:00:00 GMT")
        else:
            request.send(404)


class GitHub(_Service):
    """Run 77 of acme/stack. A download is a redirect to a signed URL."""

    TOKEN = "fake-login"

    def __init__(self):
        super().__init__()
        self.artifacts, self.contents, self.logs = [], {}, {}
        self.runs_of_pull = [{"id": 76, "name": "lint", "conclusion": "success"}]
        self.runs_of_pull.append({"id": 77, "name": "live", "conclusion": "failure"})
        self.attempts = ["2026-05-01T00:00:00Z"]

    def upload(self, name, files, *, at="2026-05-01T10:00:00Z", expired=False, job=None):
        id, content = len(self.contents) + 1, files if isinstance(files, bytes) else zipped(files)
        self.contents[id] = content
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        described = {"id": id, "name": name, "size_in_bytes": len(content), "digest": digest}
        self.artifacts.insert(0, described | {"created_at": at, "expired": expired})
        if job:
            self.logs[job] = (
                f"\x1b[36;1mnpm test\x1b[0m\nFinal size is {len(content)} bytes. Artifact ID is {id}\n"
            )

    def answer(self, request, path, query):
        route = path.removeprefix("/repos/acme/stack/actions/")
        number = int(re.findall(r"\d+", f"0/{path}")[-1])
        if path.startswith("/blobs/"):
            self._send_blob(request, self.contents[number])
        elif request.headers.get("Authorization") != f"token {self.TOKEN}":
            request.send_json(401, {"message": "Bad credentials"})
        elif route == "runs/77/artifacts":
            size = min(int(query.get("per_page", 30)), 100)
            page = self.artifacts[(int(query.get("page", 1)) - 1) * size :][:size]
            request.send_json(200, {"total_count": len(self.artifacts), "artifacts": page})
        elif route == f"runs/77/attempts/{number}" and number <= len(self.attempts):
            request.send_json(200, {"run_attempt": number, "run_started_at": self.attempts[number - 1]})
        elif route == f"artifacts/{number}/zip":
            request.send(302, Location=f"https://blobs.invalid/blobs/{number}?se=2026&sig={SIGNATURE}")
        elif path == "/repos/acme/stack/pulls/12":
            request.send_json(200, {"head": {"sha": "abc123"}})
        elif route == "runs" and query["head_sha"] == "abc123":
            request.send_json(200, {"workflow_runs": self.runs_of_pull})
        elif route == f"jobs/{number}" and number < 1000:
            times = {"started_at": "2026-05-01T09:50:00Z", "completed_at": "2026-05-01T10:01:00Z"}
            request.send_json(200, {"id": number, "run_id": 77, **times})
        elif route == f"jobs/{number}/logs" and number in self.logs:
            request.send(200, self.logs[number].encode(), Content_Type="text/plain")
        else:
            request.send_json(404, {"message": "Not Found"})

    def _send_blob(self, request, content):
        if self.fault != "hang up":
            changed = content[:-1] + b"x" if self.fault == "changed" else content
            self._send_content(request, changed, Content_Type="application/zip")
