"""The names of the files and folders in which programs keep credentials."""

import re

CREDENTIAL_FOLDERS = frozenset({".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", "gcloud"})

_HARNESS_LOGIN = r"\.claude\.json(?:\.backup.*)?|\.credentials\.json|oauth_creds\.json"
_NAMES = (
    _HARNESS_LOGIN,
    r"\.env(?:[._-].*|rc)?|.*\.env|\.dev\.vars|\.Renviron",
    r".*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate)|id_(?:rsa|dsa|ecdsa|ed25519)",
    r"[._]netrc|\.(?:npmrc|pypirc|pgpass|my\.cnf|htpasswd|boto|s3cfg|dockercfg|vault-token)|pgpass\.conf|kubeconfig",
    r"(?:.*[._-])?(?:cred(?:ential)?s|secrets|service[_-]?account(?:[_-]?key)?)(?:\.(?:json|ya?ml|toml|ini|csv))?",
    r"(?:auth|token|client_secret.*)\.json",
)
_COPY = r"~|\.(?:bak|backup.*|old|orig|local|gz|\d+)"
_CREDENTIALS = re.compile(f"(?:{'|'.join(_NAMES)})(?:{_COPY})*", re.IGNORECASE)


def holds_credentials(name: str) -> bool:
    return _CREDENTIALS.fullmatch(name) is not None


def is_harness_login(name: str) -> bool:
    return re.fullmatch(_HARNESS_LOGIN, name) is not None
