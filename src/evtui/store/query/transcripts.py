"""The steps of each harness's transcript, taken from its records in one pass and without their long texts."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from evtui import limits
from evtui.formats.events import CALLS, RESULTS, Fault, Kind
from evtui.formats.harnesses import Harness, harness_of, in_block
from evtui.store.database import number_list
from evtui.store.sql import FieldList, denoised, fits_sql, literal, literal_list
from evtui.store.store import NewRecords, Store

LONGEST_INPUT = 300
_TABLE = "internal.steps"
_LONGEST_SDK_COMMAND = 4000
# The plugin's instructions call the CLI through a variable, and `npx` by its package.
_DRIVES_A_RUN = (
    r"""(?:^['"]?|[\s;&|(/]|-l?c ['"])(?:babysitter[\w@./-]*|"?\$\{?\w+\}?"?)(?:[\s\\]+-\S+)*[\s\\]+"""
    r"(run:create|run:iterate|run:halt|task:post|task:cancel|session:resume)\b"
)
_OF_THE_SESSION = ("own_id", "parent", "forked_from", "cleared_from", "cwd", "version", "model")


class TranscriptStep(NamedTuple):
    """One event. A record with several blocks has several."""

    record: int
    ts: int | None
    block: int
    kind: Kind
    fault: Fault
    row: str
    tool_call: str
    input: str
    """The start of a call's command or path."""
    sdk_command: str
    """Such as `task:post`, if the call moves a run on."""


class Stated(NamedTuple):
    """A value that a transcript gives of its session, and the first record with it."""

    value: str
    record: int


class Usage(NamedTuple):
    """The tokens of one response, which several records may repeat."""

    source: int
    """Its place in the harness's `tokens`."""
    response: str
    record: int
    ts: int | None
    model: str
    input: int
    output: int
    cache_read: int
    cache_write: int


def harnesses(store: Store) -> Iterator[tuple[Harness, str]]:
    """Each with a condition on `internal.records` for its files."""
    files = defaultdict(list)
    for artifact in store.artifacts:
        if harness := harness_of(artifact.format):
            files[harness].append(artifact.number)
    return ((harness, f"artifact IN ({number_list(numbers)})") for harness, numbers in files.items())


def table(store: Store) -> str:
    """Only for a store that has a transcript."""
    return store.extend(_TABLE, partial(_selects, store))


def _selects(store: Store, new: NewRecords) -> Iterator[str]:
    """Each record's first block, then the second of those that have one, and so on."""
    database, source = store.database, "internal.records"
    for harness, files in harnesses(store):
        yield store.on_two_threads(new, partial(_first_blocks, store, harness, files))
    for block in range(1, limits.BLOCKS):
        longer = f"SELECT id FROM {_TABLE} WHERE block = {block - 1} AND has_more AND {new.condition}"
        if not database.value(f"{longer} LIMIT 1"):
            break
        database.rows(
            f"CREATE OR REPLACE TABLE internal.blocks AS FROM {source} WHERE {new.condition} AND id IN ({longer})"
        )
        source = "internal.blocks"
        for harness, files in harnesses(store):
            if harness.blocks:
                yield _select(store, in_block(harness, block), files, source, block=block)
    database.rows("DROP TABLE IF EXISTS internal.blocks")


def _first_blocks(store: Store, harness: Harness, files: str, new: NewRecords) -> str:
    return _select(store, harness, f"{files} AND {new.condition}", "internal.records", block=0)


def _select(store: Store, harness: Harness, files: str, source: str, *, block: int) -> str:
    fields = FieldList()
    fitting = " ".join(
        f"WHEN {fits_sql(declared, fields)} THEN {number}"
        for number, declared in enumerate(harness.events, 1)
    )
    kinds = literal_list(declared.kind for declared in harness.events)
    faults = literal_list(declared.fault for declared in harness.events)
    types = literal_list({type for declared in harness.events for type in declared.types.split()})
    is_call = f"kind IN ({literal_list(CALLS + RESULTS)})"
    next_block = "|".join(f"{holder}.{block + 1}" for holder in harness.blocks.split("|") if holder)
    # Where a harness opens with a record about the session, the same path in other records means something else.
    is_stating = "kind = 'session_start'" if harness.of_kind("session_start") else "true"
    stated = ", ".join(
        f"if({is_stating if name == 'own_id' else 'true'}, {fields.take(getattr(harness, name))}, NULL) AS {name}"
        for name in _OF_THE_SESSION
    )
    columns = f"""id, artifact, {store.log_number} AS log, line, ts, type, {block} AS block,
        [{kinds}][event] AS kind, [{faults}][event] AS fault,
        {fields.take(harness.row)} AS row, {stated}, try_cast({fields.take(harness.cost)} AS DOUBLE) AS cost,
        if({is_call}, {fields.take(harness.tool_call)}, NULL) AS tool_call, {fields.take(harness.tool)} AS tool,
        if({is_call}, {denoised(fields.take(harness.input), harness.noise)}, NULL) AS whole_input,
        {_usage(harness, fields)} AS usage, {fields.take(next_block)} IS NOT NULL AS has_more"""
    return f"""SELECT * EXCLUDE (whole_input),
            nullif(regexp_extract(whole_input, {literal(_DRIVES_A_RUN)}, 1), '') AS sdk_command,
            left(whole_input, if(sdk_command IS NULL, {LONGEST_INPUT}, {_LONGEST_SDK_COMMAND})) AS input
        FROM (SELECT {columns} FROM (SELECT *, CASE {fitting} END AS event FROM (
            SELECT id, artifact, line, ts, type, {fields.sql("text")} AS fields FROM {source}
            WHERE {files} AND is_json AND type IN ({types}) OFFSET 0)) OFFSET 0)
        WHERE kind IS NOT NULL OR has_more"""


def _usage(harness: Harness, fields: FieldList) -> str:
    def number(paths: str) -> str:
        return f"greatest(coalesce(try_cast({fields.take(paths)} AS INTEGER), 0), 0)::BIGINT"

    branches = []
    for source, tokens in enumerate(harness.tokens):
        read, written = number(tokens.cache_read), number(tokens.cache_write)
        cached = f"{read} + {written}" if tokens.input_includes_cache else "0"
        branches.append(
            f"""WHEN {fields.take(tokens.output)} IS NOT NULL THEN {{
                'source': {source}, 'response': coalesce({fields.take(tokens.response)}, 'record ' || id),
                'input': greatest({number(tokens.input)} - ({cached}), 0),
                'output': {number(tokens.output)} + {number(tokens.thinking)},
                'cache_read': {read}, 'cache_write': {written}}}"""
        )
    return f"CASE {' '.join(branches)} END"


def steps(store: Store) -> dict[int, list[TranscriptStep]]:
    """By the number of the log, in the order of the file."""

    def fetch() -> dict[int, list[TranscriptStep]]:
        found = defaultdict(list)
        for log, *row in store.database.rows(
            f"""SELECT log, id, ts, block, kind, fault, coalesce(row, ''), coalesce(tool_call, ''),
                coalesce(input, ''), coalesce(sdk_command, '')
            FROM {table(store)} WHERE kind IS NOT NULL ORDER BY log, id, block"""
        ):
            found[log].append(TranscriptStep(*row))
        return found

    return store.once("steps by file", fetch)


def stated(store: Store) -> dict[int, dict[str, list[Stated]]]:
    """By the number of the log and by the harness's name for the field, each value in order of appearance."""

    def fetch() -> dict[int, dict[str, list[Stated]]]:
        found: dict[int, dict[str, list[Stated]]] = defaultdict(lambda: defaultdict(list))
        for log, name, value, record in store.database.rows(
            f"""SELECT log, name, value, min(id) FROM (
                SELECT log, id, {", ".join(_OF_THE_SESSION)} FROM {table(store)}
            ) UNPIVOT (value FOR name IN ({", ".join(_OF_THE_SESSION)}))
            WHERE value <> '' GROUP BY ALL ORDER BY min(id)"""
        ):
            found[log][name].append(Stated(value, record))
        return found

    return store.once("stated", fetch)


def usage(store: Store) -> dict[int, list[Usage]]:
    """By the number of the log. Of the records of one response, the one with the most output counts."""

    def fetch() -> dict[int, list[Usage]]:
        found = defaultdict(list)
        for log, *row in store.database.rows(
            f"""SELECT log, usage.source, usage.response, min(id) OVER same AS first, min(ts) OVER same,
                coalesce(model, ''), usage.input, usage.output, usage.cache_read, usage.cache_write
            FROM {table(store)} WHERE usage IS NOT NULL AND block = 0
            WINDOW same AS (PARTITION BY log, usage.source, usage.response)
            QUALIFY row_number() OVER (same ORDER BY usage.output DESC, id DESC) = 1 ORDER BY first"""
        ):
            found[log].append(Usage(*row))
        return found

    return store.once("usage", fetch)


def costs(store: Store) -> dict[int, float]:
    """By the number of the log, the last that it states."""
    sql = f"SELECT log, arg_max(cost, id) FROM {table(store)} WHERE isfinite(cost) GROUP BY log"
    return store.once("costs", lambda: dict(store.database.rows(sql)))
