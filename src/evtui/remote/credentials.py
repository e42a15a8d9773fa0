"""The settings of the AWS and Azure command-line tools that obstore does not read by itself."""

import configparser
import os
from pathlib import Path

from evtui.errors import EvtuiError

ADVICE = {
    "s3": "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE",
    "az": "set AZURE_STORAGE_CONNECTION_STRING, or AZURE_STORAGE_ACCOUNT and a key or token",
}

_EXPORT = 'eval "$(aws configure export-credentials --format env)"'
_IN_PROFILE = {
    "aws_access_key_id": "access_key_id",
    "aws_secret_access_key": "secret_access_key",
    "aws_session_token": "session_token",
}
_IN_CONNECTION_STRING = {
    "AccountName": "account_name",
    "AccountKey": "account_key",
    "SharedAccessSignature": "sas_key",
    "BlobEndpoint": "endpoint",
}
_OF_AZURE_CLI = {"AZURE_STORAGE_ACCOUNT": "account_name", "AZURE_STORAGE_KEY": "account_key"}
_ENDPOINTS = {
    "s3": ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"),
    "az": ("AZURE_STORAGE_ENDPOINT",),
}


def for_s3() -> dict[str, str]:
    """The settings of the AWS profile that no environment variable overrides."""
    name = os.environ.get("AWS_PROFILE", "default")
    profile = _section("AWS_CONFIG_FILE", "config", name if name == "default" else f"profile {name}")
    profile |= _section("AWS_SHARED_CREDENTIALS_FILE", "credentials", name)
    wanted = {} if "AWS_ACCESS_KEY_ID" in os.environ else dict(_IN_PROFILE)
    if wanted and "AWS_PROFILE" in os.environ and "aws_access_key_id" not in profile:
        raise EvtuiError(f"the profile {name} has no keys; for SSO or a role, first run {_EXPORT}")
    if os.environ.keys().isdisjoint(("AWS_REGION", "AWS_DEFAULT_REGION")):
        wanted["region"] = "region"
    if os.environ.keys().isdisjoint(_ENDPOINTS["s3"]):
        wanted["endpoint_url"] = "endpoint"
    return {setting: profile[key] for key, setting in wanted.items() if key in profile}


def _section(variable: str, file: str, name: str) -> dict[str, str]:
    path, parser = os.environ.get(variable) or Path.home() / ".aws" / file, configparser.RawConfigParser()
    try:
        parser.read(path, encoding="utf-8-sig")
    except (configparser.Error, UnicodeError):
        # The error would quote the line.
        raise EvtuiError(f"{path} is not a valid settings file") from None
    return dict(parser[name]) if name in parser else {}


def for_azure(*, signature: str) -> dict[str, str]:
    """Azure's settings from the environment. `signature` is the URL's query, and replaces the account key."""
    found = {setting: os.environ[name] for name, setting in _OF_AZURE_CLI.items() if name in os.environ}
    for part in os.environ.get("AZURE_STORAGE_CONNECTION_STRING", "").split(";"):
        key, _, value = part.strip().partition("=")
        if key in _IN_CONNECTION_STRING:
            found[_IN_CONNECTION_STRING[key]] = value
    if signature:
        found.pop("account_key", None)
        found["sas_key"] = signature
    return found


def is_plain_http(scheme: str, settings: dict[str, str]) -> bool:
    """True if the user configured an `http://` endpoint, as for MinIO or Azurite."""
    endpoints = [settings.get("endpoint", ""), *(os.environ.get(name, "") for name in _ENDPOINTS[scheme])]
    return any(endpoint.startswith("http://") for endpoint in endpoints)
