"""Download from a presigned or SAS `https://` URL, which carries its own credentials."""

import asyncio
import urllib.request
from collections.abc import AsyncGenerator
from functools import partial
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import parse_qs, unquote, urlsplit

from evtui import limits
from evtui.errors import EvtuiError
from evtui.remote import buckets
from evtui.remote.listing import RemoteFile, RemoteListing

_SIGNATURES = ("X-Amz-Signature", "Signature", "X-Goog-Signature", "sig")
_SILENT_SECONDS = 30


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would lead to a URL that the user did not give."""

    def redirect_request(self, *_: object) -> None:
        return None


def is_signed(url: str) -> bool:
    query = parse_qs(url.partition("?")[2])
    return url.startswith(("https://", "http://")) and any(name in query for name in _SIGNATURES)


async def listing(url: str) -> RemoteListing:
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise EvtuiError(f"not a URL: {error}") from None
    query, path, host = parse_qs(parts.query), unquote(parts.path).lstrip("/"), parts.hostname or ""
    if "sig" in query and query.get("sr") not in (["b"], ["bs"], ["bv"]):
        # Azure's signature for a container or an account allows listing. An emulator has the account in its path.
        account, endpoint = host.partition(".")[0], f"{parts.scheme}://{parts.netloc}"
        if ".blob." not in host:
            account, _, path = path.partition("/")
            endpoint += f"/{account}"
        settings = {"account_name": account, "endpoint": endpoint, "sas_key": parts.query}
        return await buckets.listing(f"az://{path}", settings)
    file = RemoteFile((path.rpartition("/")[2] or "download",), 0, partial(_content, url))
    return RemoteListing([file], f"Downloaded 1 object from {host}.")


async def _content(url: str) -> AsyncGenerator[bytes, None]:
    opener = urllib.request.build_opener(_NoRedirects)
    try:
        with await asyncio.to_thread(opener.open, url, timeout=_SILENT_SECONDS) as answer:
            while data := await asyncio.to_thread(answer.read1, limits.MIB):
                yield data
            if answer.length:
                raise EvtuiError("it did not arrive whole; try again")
    except HTTPError as error:
        buckets.check_not_archived(error.read(limits.MIB).decode(errors="replace"), "the object")
        reasons = {403: "access was refused; the link may have expired", 404: "there is no such object"}
        raise EvtuiError(reasons.get(error.code, f"the server answered {error.code}")) from None
    except (OSError, HTTPException, ValueError) as error:
        raise EvtuiError(
            f"the connection failed ({getattr(error, 'reason', type(error).__name__)}); try again"
        ) from None
