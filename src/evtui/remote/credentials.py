"""The settings of the AWS and Azure command-line tools that obstore does not read by itself."""

import os

from evtui.errors import EvtuiError
from evtui.text import one_line

ADVICE = {
    "s3": "set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_SKIP_SIGNATURE=true for a "
    "public bucket",
    "az": "set AZURE_STORAGE_CONNECTION_STRING, or AZURE_STORAGE_ACCOUNT and a key or token",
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
    """Finds the credentials as the AWS command line does, with SSO and roles, and the profile's other settings."""
    from botocore.exceptions import BotoCoreError, ClientError, SSOError, TokenRetrievalError
    from botocore.session import Session

    session, found = Session(), {}
    try:
        profile = session.get_scoped_config()
        if os.environ.get("AWS_SKIP_SIGNATURE", "").lower() not in ("true", "1", "yes", "on", "y"):
            if (credentials := session.get_credentials()) is None:
                raise EvtuiError(f"no credentials were found; {ADVICE['s3']}")
            keys = credentials.get_frozen_credentials()
            found = {
                "access_key_id": keys.access_key,
                "secret_access_key": keys.secret_key,
                "session_token": keys.token,
            }
    except (SSOError, TokenRetrievalError):
        raise EvtuiError("the SSO login is missing or has expired; run `aws sso login`") from None
    except (BotoCoreError, ClientError, OSError) as error:
        raise EvtuiError(f"the AWS credentials cannot be had: {one_line(str(error), 400)}") from None
    if os.environ.keys().isdisjoint(("AWS_REGION", "AWS_DEFAULT_REGION")):
        found["region"] = profile.get("region")
    if os.environ.keys().isdisjoint(_ENDPOINTS["s3"]):
        found["endpoint"] = profile.get("endpoint_url")
    return {name: value for name, value in found.items() if value}


def for_azure(*, signature: str) -> dict[str, str]:
    """Azure's settings from the environment. `signature` is the URL's query, and replaces the account key."""
    found = {setting: os.environ[name] for name, setting in _OF_AZURE_CLI.items() if name in os.environ}
    parts = (
        part.strip().partition("=")
        for part in os.environ.get("AZURE_STORAGE_CONNECTION_STRING", "").split(";")
    )
    stated = {key: value for key, _, value in parts}
    found |= {setting: stated[key] for key, setting in _IN_CONNECTION_STRING.items() if key in stated}
    if "EndpointSuffix" in stated and "AccountName" in stated:
        protocol = stated.get("DefaultEndpointsProtocol", "https")
        found.setdefault("endpoint", f"{protocol}://{stated['AccountName']}.blob.{stated['EndpointSuffix']}")
    if signature:
        found.pop("account_key", None)
        found["sas_key"] = signature
    return found


def is_plain_http(scheme: str, settings: dict[str, str]) -> bool:
    """True if the user configured an `http://` endpoint, as for MinIO or Azurite."""
    endpoints = [settings.get("endpoint", ""), *(os.environ.get(name, "") for name in _ENDPOINTS[scheme])]
    return any(endpoint.startswith("http://") for endpoint in endpoints)
