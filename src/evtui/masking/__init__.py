"""What a secret looks like, and text without it.

Whatever may be a secret is masked. Only what plainly is one has `Leak.is_certain`, and may be reported as a fault.
"""

from evtui.masking.known import KnownSecrets
from evtui.masking.leak import MASK, Leak
from evtui.masking.masker import mask
from evtui.masking.screening import SUSPECT

__all__ = ["MASK", "SUSPECT", "KnownSecrets", "Leak", "mask"]
