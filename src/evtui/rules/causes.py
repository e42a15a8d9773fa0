"""What follows from what. A rule says which symptoms its findings are, and which impacts they have."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import Literal


class Symptom(Enum):
    # How things stood when the evidence ended.
    UNPROVEN_PATH = auto()
    FAILED_CHECK = auto()
    FAILED_TEST = auto()
    STALLED_RUN = auto()
    IDLE_RUN = auto()
    WAITING_RUN = auto()
    WRONG_STATUS = auto()
    SILENT_STOP = auto()
    UNBOUND_RUN = auto()
    MISBOUND_RUN = auto()
    PROXY_ERRORS = auto()
    GAP = auto()
    LOOSE_END = auto()
    DISORDER = auto()
    CONTRADICTION = auto()
    WRONG_PART = auto()
    MISSED_SECRET = auto()
    CUT_TRANSCRIPT = auto()
    # What happened at some time.
    FAILED_RUN = auto()
    UNREAD_RUN = auto()
    REFUSED_COMMAND = auto()
    SPINNING_STOP = auto()
    LOGGED_ERROR = auto()
    DEAD_PROCESS = auto()
    FAILED_PROGRAM = auto()
    LOST_DECISION = auto()
    GARBLED_EVENT = auto()
    DEAD_SESSION = auto()
    STOPPED_SESSION = auto()
    CUT_STREAM = auto()
    FAILED_REQUEST = auto()
    PROVIDER_ERROR = auto()

    @property
    def is_event(self) -> bool:
        """Whether it has a time. The records of a state, such as a pending task's, may be older than its cause."""
        return self.value >= Symptom.FAILED_RUN.value


class Impact(Enum):
    LEAVES_NO_PROOF = auto()
    FAILS_CHECKS = auto()
    FAILS_THE_TEST = auto()
    SKIPS_THE_TEST = auto()
    IDLES_THE_RUN = auto()
    STALLS_THE_RUN = auto()
    STOPS_THE_LOOP = auto()
    ABANDONS_THE_RUN = auto()
    KILLS_THE_HARNESS = auto()
    REACHES_A_LIMIT = auto()
    WEARS_OUT_THE_SESSION = auto()
    FAILS_THE_RUN = auto()
    ENDS_THE_RUN = auto()
    BLOCKS_THE_SDK = auto()
    LOGS_ERRORS = auto()
    SPOILS_THE_JOURNAL = auto()
    UNBINDS_THE_RUN = auto()
    CHANGES_THE_SESSION_ID = auto()
    GARBLES_EVENTS = auto()
    SKIPS_A_HANDLER = auto()
    KILLS_PROCESSES = auto()
    ENDS_THE_SESSION = auto()
    PREVENTS_THE_START = auto()
    BREAKS_PROGRAMS = auto()
    UPSETS_THE_PROXY = auto()
    FAILS_REQUESTS = auto()
    CUTS_THE_STREAM = auto()
    GARBLES_REQUESTS = auto()
    REPEATS_RECORDS = auto()
    LOSES_RECORDS = auto()
    DAMAGES_A_FILE = auto()
    ALTERS_A_RECORD = auto()
    MIXES_UP_PARTS = auto()
    LEAKS_A_SECRET = auto()


@dataclass(frozen=True, slots=True)
class Outcome:
    symptoms: tuple[Symptom, ...]
    impacts: tuple[Impact, ...]
    """Those that it has as well."""
    reach: Literal["session", "layer", "record"]
    """Whether a symptom need only be of a joined run or session, or must cite the same layer, or the same record."""


def _to(*following: Symptom | Impact, reach: Literal["session", "layer", "record"] = "session") -> Outcome:
    symptoms = tuple(each for each in following if isinstance(each, Symptom))
    return Outcome(symptoms, tuple(each for each in following if isinstance(each, Impact)), reach)


LEADS_TO = {
    Impact.LEAVES_NO_PROOF: _to(Symptom.UNPROVEN_PATH),
    Impact.FAILS_CHECKS: _to(Symptom.FAILED_CHECK, Impact.LEAVES_NO_PROOF),
    Impact.FAILS_THE_TEST: _to(Symptom.FAILED_TEST, Impact.FAILS_CHECKS),
    Impact.SKIPS_THE_TEST: _to(Symptom.FAILED_TEST, Impact.LEAVES_NO_PROOF),
    Impact.IDLES_THE_RUN: _to(Symptom.IDLE_RUN),
    Impact.STALLS_THE_RUN: _to(Symptom.STALLED_RUN, Impact.IDLES_THE_RUN, Impact.LEAVES_NO_PROOF),
    Impact.STOPS_THE_LOOP: _to(
        Symptom.SILENT_STOP, Symptom.LOGGED_ERROR, Impact.STALLS_THE_RUN, Impact.FAILS_THE_TEST
    ),
    Impact.ABANDONS_THE_RUN: _to(Symptom.WAITING_RUN, Impact.STOPS_THE_LOOP),
    Impact.KILLS_THE_HARNESS: _to(Symptom.CUT_TRANSCRIPT, Impact.ABANDONS_THE_RUN, Impact.KILLS_PROCESSES),
    Impact.REACHES_A_LIMIT: _to(Symptom.STOPPED_SESSION, Impact.STOPS_THE_LOOP),
    Impact.WEARS_OUT_THE_SESSION: _to(
        Symptom.SPINNING_STOP, Symptom.WAITING_RUN, Symptom.STOPPED_SESSION, Impact.STALLS_THE_RUN
    ),
    Impact.FAILS_THE_RUN: _to(Symptom.FAILED_RUN, Impact.LEAVES_NO_PROOF),
    Impact.ENDS_THE_RUN: _to(
        Symptom.SPINNING_STOP,
        Symptom.SILENT_STOP,
        Symptom.REFUSED_COMMAND,
        Symptom.WRONG_STATUS,
        Impact.KILLS_PROCESSES,
        Impact.FAILS_THE_TEST,
    ),
    Impact.BLOCKS_THE_SDK: _to(Symptom.REFUSED_COMMAND, Symptom.UNREAD_RUN),
    Impact.SPOILS_THE_JOURNAL: _to(
        Symptom.WAITING_RUN,
        Symptom.SPINNING_STOP,
        Symptom.SILENT_STOP,
        Symptom.DISORDER,
        Symptom.LOGGED_ERROR,
        Impact.BLOCKS_THE_SDK,
        Impact.STALLS_THE_RUN,
    ),
    Impact.LOGS_ERRORS: _to(Symptom.LOGGED_ERROR),
    Impact.UNBINDS_THE_RUN: _to(Symptom.UNBOUND_RUN),
    Impact.CHANGES_THE_SESSION_ID: _to(Symptom.MISBOUND_RUN, Impact.UNBINDS_THE_RUN),
    Impact.GARBLES_EVENTS: _to(Symptom.GARBLED_EVENT, Impact.UNBINDS_THE_RUN),
    Impact.SKIPS_A_HANDLER: _to(Symptom.LOST_DECISION, Impact.UNBINDS_THE_RUN, Impact.STOPS_THE_LOOP),
    Impact.KILLS_PROCESSES: _to(Symptom.DEAD_PROCESS),
    Impact.ENDS_THE_SESSION: _to(
        Symptom.DEAD_SESSION,
        Symptom.STOPPED_SESSION,
        Symptom.WRONG_STATUS,
        Impact.KILLS_PROCESSES,
        Impact.UPSETS_THE_PROXY,
        Impact.STOPS_THE_LOOP,
    ),
    Impact.PREVENTS_THE_START: _to(Symptom.REFUSED_COMMAND, Impact.GARBLES_EVENTS, Impact.ENDS_THE_SESSION),
    Impact.BREAKS_PROGRAMS: _to(
        Symptom.FAILED_PROGRAM, Impact.CHANGES_THE_SESSION_ID, Impact.PREVENTS_THE_START
    ),
    Impact.UPSETS_THE_PROXY: _to(Symptom.PROXY_ERRORS),
    Impact.FAILS_REQUESTS: _to(Symptom.FAILED_REQUEST, Impact.ENDS_THE_SESSION),
    Impact.CUTS_THE_STREAM: _to(Symptom.CUT_STREAM),
    Impact.GARBLES_REQUESTS: _to(Symptom.PROVIDER_ERROR, Impact.STOPS_THE_LOOP),
    Impact.REPEATS_RECORDS: _to(Symptom.DISORDER, reach="layer"),
    Impact.LOSES_RECORDS: _to(Symptom.LOOSE_END, Impact.LEAVES_NO_PROOF, reach="layer"),
    Impact.DAMAGES_A_FILE: _to(
        Symptom.GAP, Symptom.REFUSED_COMMAND, Symptom.UNREAD_RUN, Impact.LOSES_RECORDS, reach="layer"
    ),
    Impact.ALTERS_A_RECORD: _to(Symptom.CONTRADICTION, reach="record"),
    Impact.MIXES_UP_PARTS: _to(Symptom.WRONG_PART),
    Impact.LEAKS_A_SECRET: _to(Symptom.MISSED_SECRET),
}


@cache
def outcomes(impacts: tuple[Impact, ...]) -> list[Outcome]:
    """Those of the impacts, and of all that they have as well."""
    own = [LEADS_TO[impact] for impact in impacts]
    return own + [further for outcome in own for further in outcomes(outcome.impacts)]
