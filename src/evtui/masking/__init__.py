"""Detection and masking of secrets.

Anything that may be a secret is masked. Only a clear secret has `Leak.is_certain`, and may be reported as a fault.
A cue is a substring that a text must contain before a slower pattern is tried on the text.
"""

from evtui.masking.known import KnownSecrets
from evtui.masking.leak import MASK, Leak
from evtui.masking.masker import mask
from evtui.masking.screening import SUSPECT

__all__ = ["MASK", "SUSPECT", "KnownSecrets", "Leak", "mask"]
