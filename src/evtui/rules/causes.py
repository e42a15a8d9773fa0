"""The table of causes. A finding can cause another if one of its impacts leads to one of the other's symptoms."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import Literal


class Symptom(Enum):
    """A kind of finding that another fault may explain."""

    # States at the end of the evidence.
    UNPROVEN_PATH = auto()
    FAILED_CHECK = auto()
    FAILED_TEST = auto()
    STALLED_RUN = auto()
    IDLE_RUN = auto()
    RUN_AWAITING_PERSON = auto()
    WRONG_RUN_STATUS = auto()
    INEFFECTIVE_STOP_HOOK = auto()
    UNBOUND_RUN = auto()
    WRONG_SESSION_BINDING = auto()
    PROXY_ERRORS = auto()
    MISSING_DATA = auto()
    MISSING_ENDING = auto()
    RECORDS_OUT_OF_ORDER = auto()
    CONFLICTING_RECORDS = auto()
    MISMATCHED_BUNDLE_PART = auto()
    SECRET_MISSED_BY_REDACTION = auto()
    TRUNCATED_TRANSCRIPT = auto()
    IDLE_AGENT = auto()
    # Events, which have a time. `is_event` relies on FAILED_RUN being the first.
    FAILED_RUN = auto()
    RUN_NOT_READ_BY_SDK = auto()
    FAILED_SDK_COMMAND = auto()
    LOOPING_STOP_HOOK = auto()
    HOOK_LOG_ERROR = auto()
    DEAD_PROCESS = auto()
    FAILED_PROGRAM = auto()
    LOST_HOOK_DECISION = auto()
    WRONG_HOOK_EVENT = auto()
    ABRUPT_SESSION_END = auto()
    STOPPED_SESSION = auto()
    CUT_STREAM = auto()
    FAILED_REQUEST = auto()
    PROVIDER_ERROR = auto()

    @property
    def is_event(self) -> bool:
        """True if the symptom cannot precede its cause. The records of a state, such as a pending task, can."""
        return self.value >= Symptom.FAILED_RUN.value


class Impact(Enum):
    """Something that a fault does. `LEADS_TO` has the symptoms that follow from each impact."""

    LEAVES_NO_PROOF = auto()
    FAILS_CHECKS = auto()
    FAILS_THE_TEST = auto()
    SKIPS_THE_TEST = auto()
    IDLES_THE_RUN = auto()
    STALLS_THE_RUN = auto()
    ENDS_THE_STOP_HOOK_LOOP = auto()
    ABANDONS_THE_RUN = auto()
    KILLS_THE_HARNESS = auto()
    REACHES_THE_TURN_LIMIT = auto()
    BLOCKS_SESSION_PROGRESS = auto()
    HINDERS_THE_AGENT = auto()
    FAILS_THE_RUN = auto()
    ENDS_THE_RUN = auto()
    BLOCKS_SDK_COMMANDS = auto()
    LOGS_HOOK_ERRORS = auto()
    CORRUPTS_THE_JOURNAL = auto()
    UNBINDS_THE_RUN = auto()
    CHANGES_THE_SESSION_ID = auto()
    CORRUPTS_HOOK_EVENTS = auto()
    SKIPS_A_HOOK_HANDLER = auto()
    KILLS_PROCESSES = auto()
    ENDS_THE_SESSION = auto()
    PREVENTS_AGENT_START = auto()
    BREAKS_PROGRAMS = auto()
    CAUSES_PROXY_ERRORS = auto()
    FAILS_REQUESTS = auto()
    CUTS_THE_STREAM = auto()
    CORRUPTS_REQUESTS = auto()
    REPEATS_RECORDS = auto()
    LOSES_RECORDS = auto()
    DAMAGES_A_FILE = auto()
    ALTERS_A_RECORD = auto()
    MIXES_UP_BUNDLE_PARTS = auto()
    LEAKS_A_SECRET = auto()


@dataclass(frozen=True, slots=True)
class Consequences:
    """The symptoms and further impacts that follow from one impact."""

    symptoms: tuple[Symptom, ...]
    impacts: tuple[Impact, ...]
    """The further impacts that the impact implies."""
    reach: Literal["session", "layer", "record"]
    """What cause and symptom must share: a joined run or session, the cited layer too, or a cited record too."""


def _to(
    *following: Symptom | Impact, reach: Literal["session", "layer", "record"] = "session"
) -> Consequences:
    symptoms = tuple(each for each in following if isinstance(each, Symptom))
    return Consequences(symptoms, tuple(each for each in following if isinstance(each, Impact)), reach)


LEADS_TO = {
    Impact.LEAVES_NO_PROOF: _to(Symptom.UNPROVEN_PATH),
    Impact.FAILS_CHECKS: _to(Symptom.FAILED_CHECK, Impact.LEAVES_NO_PROOF),
    Impact.FAILS_THE_TEST: _to(Symptom.FAILED_TEST, Impact.FAILS_CHECKS),
    Impact.SKIPS_THE_TEST: _to(Symptom.FAILED_TEST, Impact.LEAVES_NO_PROOF),
    Impact.IDLES_THE_RUN: _to(Symptom.IDLE_RUN),
    Impact.STALLS_THE_RUN: _to(Symptom.STALLED_RUN, Impact.IDLES_THE_RUN, Impact.LEAVES_NO_PROOF),
    Impact.ENDS_THE_STOP_HOOK_LOOP: _to(
        Symptom.INEFFECTIVE_STOP_HOOK, Symptom.HOOK_LOG_ERROR, Impact.STALLS_THE_RUN, Impact.FAILS_THE_TEST
    ),
    Impact.ABANDONS_THE_RUN: _to(Symptom.RUN_AWAITING_PERSON, Impact.ENDS_THE_STOP_HOOK_LOOP),
    Impact.KILLS_THE_HARNESS: _to(
        Symptom.TRUNCATED_TRANSCRIPT, Impact.ABANDONS_THE_RUN, Impact.KILLS_PROCESSES
    ),
    Impact.REACHES_THE_TURN_LIMIT: _to(Symptom.STOPPED_SESSION, Impact.ENDS_THE_STOP_HOOK_LOOP),
    Impact.BLOCKS_SESSION_PROGRESS: _to(
        Symptom.LOOPING_STOP_HOOK,
        Symptom.RUN_AWAITING_PERSON,
        Symptom.STOPPED_SESSION,
        Impact.STALLS_THE_RUN,
        Impact.HINDERS_THE_AGENT,
        Impact.FAILS_THE_TEST,
    ),
    Impact.HINDERS_THE_AGENT: _to(Symptom.IDLE_AGENT),
    Impact.FAILS_THE_RUN: _to(Symptom.FAILED_RUN, Impact.LEAVES_NO_PROOF),
    Impact.ENDS_THE_RUN: _to(
        Symptom.LOOPING_STOP_HOOK,
        Symptom.INEFFECTIVE_STOP_HOOK,
        Symptom.FAILED_SDK_COMMAND,
        Symptom.WRONG_RUN_STATUS,
        Impact.KILLS_PROCESSES,
        Impact.FAILS_THE_TEST,
    ),
    Impact.BLOCKS_SDK_COMMANDS: _to(Symptom.FAILED_SDK_COMMAND, Symptom.RUN_NOT_READ_BY_SDK),
    Impact.CORRUPTS_THE_JOURNAL: _to(
        Symptom.RUN_AWAITING_PERSON,
        Symptom.LOOPING_STOP_HOOK,
        Symptom.INEFFECTIVE_STOP_HOOK,
        Symptom.RECORDS_OUT_OF_ORDER,
        Symptom.HOOK_LOG_ERROR,
        Impact.BLOCKS_SDK_COMMANDS,
        Impact.STALLS_THE_RUN,
    ),
    Impact.LOGS_HOOK_ERRORS: _to(Symptom.HOOK_LOG_ERROR),
    Impact.UNBINDS_THE_RUN: _to(Symptom.UNBOUND_RUN),
    Impact.CHANGES_THE_SESSION_ID: _to(Symptom.WRONG_SESSION_BINDING, Impact.UNBINDS_THE_RUN),
    Impact.CORRUPTS_HOOK_EVENTS: _to(Symptom.WRONG_HOOK_EVENT, Impact.UNBINDS_THE_RUN),
    Impact.SKIPS_A_HOOK_HANDLER: _to(
        Symptom.LOST_HOOK_DECISION, Impact.UNBINDS_THE_RUN, Impact.ENDS_THE_STOP_HOOK_LOOP
    ),
    Impact.KILLS_PROCESSES: _to(Symptom.DEAD_PROCESS),
    Impact.ENDS_THE_SESSION: _to(
        Symptom.ABRUPT_SESSION_END,
        Symptom.STOPPED_SESSION,
        Symptom.WRONG_RUN_STATUS,
        Impact.KILLS_PROCESSES,
        Impact.CAUSES_PROXY_ERRORS,
        Impact.HINDERS_THE_AGENT,
        Impact.ENDS_THE_STOP_HOOK_LOOP,
    ),
    Impact.PREVENTS_AGENT_START: _to(
        Symptom.FAILED_SDK_COMMAND, Impact.CORRUPTS_HOOK_EVENTS, Impact.ENDS_THE_SESSION
    ),
    Impact.BREAKS_PROGRAMS: _to(
        Symptom.FAILED_PROGRAM, Impact.CHANGES_THE_SESSION_ID, Impact.PREVENTS_AGENT_START
    ),
    Impact.CAUSES_PROXY_ERRORS: _to(Symptom.PROXY_ERRORS),
    Impact.FAILS_REQUESTS: _to(Symptom.FAILED_REQUEST, Impact.ENDS_THE_SESSION),
    Impact.CUTS_THE_STREAM: _to(Symptom.CUT_STREAM),
    Impact.CORRUPTS_REQUESTS: _to(
        Symptom.PROVIDER_ERROR, Impact.ENDS_THE_STOP_HOOK_LOOP, Impact.HINDERS_THE_AGENT
    ),
    Impact.REPEATS_RECORDS: _to(Symptom.RECORDS_OUT_OF_ORDER, reach="layer"),
    Impact.LOSES_RECORDS: _to(Symptom.MISSING_ENDING, Impact.LEAVES_NO_PROOF, reach="layer"),
    Impact.DAMAGES_A_FILE: _to(
        Symptom.MISSING_DATA,
        Symptom.FAILED_SDK_COMMAND,
        Symptom.RUN_NOT_READ_BY_SDK,
        Impact.LOSES_RECORDS,
        reach="layer",
    ),
    Impact.ALTERS_A_RECORD: _to(Symptom.CONFLICTING_RECORDS, reach="record"),
    Impact.MIXES_UP_BUNDLE_PARTS: _to(Symptom.MISMATCHED_BUNDLE_PART),
    Impact.LEAKS_A_SECRET: _to(Symptom.SECRET_MISSED_BY_REDACTION),
}


@cache
def consequences_of(impacts: tuple[Impact, ...]) -> list[Consequences]:
    """Returns the consequences of the impacts and, recursively, of the impacts that they imply."""
    direct = [LEADS_TO[impact] for impact in impacts]
    return direct + [further for each in direct for further in consequences_of(each.impacts)]
