"""Listing and download of an object, or of all objects below a prefix, in S3 or Azure Blob Storage."""

import re
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from evtui import limits
from evtui.errors import EvtuiError, LimitError
from evtui.remote import credentials
from evtui.remote.listing import Archived, RemoteFile, RemoteListing
from evtui.text import count, one_line

if TYPE_CHECKING:
    from obstore import ObjectMeta
    from obstore.store import ObjectStore

SCHEMES = ("s3://", "az://")

_URL = re.compile(
    r"(?P<scheme>\w+)://(?P<bucket>[\w$][\w.-]*)(?:/(?P<key>[^?]*))?(?:\?(?P<query>.*))?", re.DOTALL
)
_REFUSED = re.compile(r"\b40[13] (?:Unauthorized|Forbidden)|AuthenticationFailed|AuthorizationFailure")
_ARCHIVED = re.compile("InvalidObjectState|BlobArchived|BlobBeingRehydrated")
_NO_BUCKET = re.compile("NoSuchBucket|ContainerNotFound")
_NO_CREDENTIALS = re.compile("/metadata/identity/")
_RETRIES: Any = {"max_retries": 3, "retry_timeout": timedelta(seconds=20)}


async def listing(url: str, settings: dict[str, str] | None = None) -> RemoteListing:
    """`settings` replace those of the user's environment."""
    if not all(map(find_spec, ("obstore", "botocore"))):
        raise EvtuiError(
            "this needs the extra for cloud storage; in your clone of evtui, run: pipx install --force '.[cloud]'"
        )
    if (parts := _URL.fullmatch(url)) is None:
        raise EvtuiError("it names no bucket or container")
    scheme, bucket, key = parts["scheme"], parts["bucket"], (parts["key"] or "").strip("/")
    with _explaining_errors(scheme):
        if settings is None:
            settings = (
                credentials.for_s3()
                if scheme == "s3"
                else credentials.for_azure(signature=parts["query"] or "")
            )
        store = _store(scheme, bucket, settings)
        objects = await _objects(store, key, is_prefix=not key or parts["key"].endswith("/"))
    if not objects:
        raise EvtuiError("there is no such object, and none below that prefix")
    above, _, name = key.rpartition("/")
    start = len(above) + bool(above)
    files = [
        RemoteFile(
            tuple(each["path"][start:].split("/") if name else [bucket, *each["path"].split("/")]),
            each["size"],
            partial(_content, scheme, store, each),
        )
        for each in objects
    ]
    return RemoteListing(files, f"Downloaded {count(len(files), 'object')} from {scheme}://{bucket}/{key}.")


def _store(scheme: str, bucket: str, settings: Any) -> "ObjectStore":
    from obstore.store import AzureStore, S3Store

    options: Any = {
        "allow_http": credentials.is_plain_http(scheme, settings),
        "connect_timeout": timedelta(seconds=10),
        "read_timeout": timedelta(minutes=2),
        # This limit is for a whole object. The library's 30 s would cut off a large object.
        "timeout": timedelta(hours=6),
    }
    opened = S3Store if scheme == "s3" else AzureStore
    return opened(bucket, config=settings, client_options=options, retry_config=_RETRIES)


async def _objects(store: "ObjectStore", key: str, *, is_prefix: bool) -> "list[ObjectMeta]":
    if not is_prefix:
        with suppress(FileNotFoundError):
            if (one := await store.head_async(key))["size"]:
                return [one]
    found: list[ObjectMeta] = []
    async for batch in store.list(key or None, chunk_size=1000):
        found += batch
        if len(found) > limits.FILES:
            raise LimitError(f"it has more than the limit of {limits.FILES:,} files; name a longer prefix")
    # Consoles and Azure's hierarchical accounts mark a folder by an empty object.
    folders = {key} | {each["path"][:end] for each in found for end in _slashes(each["path"])}
    return [each for each in found if each["size"] or each["path"] not in folders]


def _slashes(path: str) -> Iterator[int]:
    return (slash.start() for slash in re.finditer("/", path))


async def _content(scheme: str, store: "ObjectStore", listed: "ObjectMeta") -> AsyncGenerator[bytes, None]:
    if not listed["size"]:
        return
    with _explaining_errors(scheme, listed["path"]):
        answer = await store.get_async(listed["path"])
        missing = answer.meta["size"]
        async for data in answer.stream(min_chunk_size=limits.MIB):
            missing -= len(data)
            yield bytes(data)
    if missing > 0:
        raise EvtuiError(f"{listed['path']} did not arrive whole; try again")


def check_not_archived(answer: str, name: str) -> None:
    if _ARCHIVED.search(answer):
        raise Archived(
            f"{name} is archived; restore it (`aws s3api restore-object`, or `az storage blob set-tier`) first"
        )


@contextmanager
def _explaining_errors(scheme: str, name: str = "it") -> Iterator[None]:
    from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError

    try:
        yield
    except (BaseError, FileNotFoundError, ValueError) as error:
        message = str(error).partition("\n\nDebug source")[0]
        check_not_archived(message, name)
        if _NO_CREDENTIALS.search(message) or "Account must be specified" in message:
            why = f"no credentials were found; {credentials.ADVICE[scheme]}"
        elif isinstance(error, PermissionDeniedError | UnauthenticatedError) or _REFUSED.search(message):
            why = f"access was refused; {credentials.ADVICE[scheme]}, with the right to list and read"
        elif _NO_BUCKET.search(message):
            why = "there is no such bucket or container"
        elif "redirect" in message.lower() or "AuthorizationHeaderMalformed" in message:
            why = "the bucket is in another region; set AWS_REGION"
        elif "HTTP error" in message:
            why = f"the connection failed ({one_line(message.rpartition('HTTP error: ')[2], 200)}); try again"
        else:
            why = f"it cannot be read: {one_line(message, 2000)}"
        raise EvtuiError(why) from None
