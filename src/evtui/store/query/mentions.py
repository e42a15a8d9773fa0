"""The table of which record names which identifier. It is built when a join or a query first needs it."""

from collections.abc import Iterator
from functools import partial

from evtui.formats import FORMATS
from evtui.formats.events import RESULTS, Producer
from evtui.formats.export import EXPORT_MANIFEST
from evtui.formats.identifiers import (
    BY_FORMAT,
    FIELD_KINDS,
    FIELD_NAME,
    FIELD_WITH_VALUE,
    LONGEST_IDENTIFIER,
    MADE_UP_RUN,
    NOT_IDENTIFIERS,
    RUN_KINDS,
    SCOPED_KINDS,
    UUID,
    Identifier,
)
from evtui.record import Record
from evtui.store.query import events, leaves
from evtui.store.query.scope import RecordScope
from evtui.store.sql import FieldList, has_key, key_names, literal, literal_list
from evtui.store.store import NewRecords, Store
from evtui.store_values import Known, Mention

PATH_FIELD, FILE_FIELD = "(path)", "(file)"

_SHORTEST, _MOST_STARTS = 8, 20
_NO_DIGIT = "[A-Za-z-]*_[A-Za-z_-]*"
_KNOWN = f"""FROM (SELECT scenario, kind, value, strength FROM internal.stated UNION ALL
        SELECT scenario, key, json_extract_string(ids, '$.' || key), 'field'
        FROM (SELECT *, unnest(json_keys(ids)) AS key FROM internal.files))
    WHERE kind NOT IN ({literal_list(SCOPED_KINDS)})"""
"""SQL for the identifiers to search for in prose. Task, step and plan IDs are left out, being ordinary words."""


def table(store: Store) -> str:
    """Returns the name of a table with `record, scenario, kind, value, scope, field, strength`."""
    store.once("mentions", lambda: _build(store))
    return "internal.mentions"


def _build(store: Store) -> None:
    database, texts = store.database, store.texts()
    database.replace(
        "internal.field_kinds", {"name": "VARCHAR", "kind": "VARCHAR"}, list(FIELD_KINDS.items())
    )
    database.replace(
        "internal.path_kinds",
        {"format": "VARCHAR", "field": "VARCHAR", "kind": "VARCHAR"},
        [(format.name, path, kind) for format in FORMATS for path, kind in format.identifiers.items()],
    )
    database.replace(
        "internal.formats",
        {
            "format": "VARCHAR",
            "run_kind": "VARCHAR",
            "is_log": "BOOLEAN",
            "scraped": "BOOLEAN",
            "declares": "BOOLEAN",
        },
        [(f.name, f.run_kind, bool(f.producer), f.scraped, bool(f.identifiers)) for f in FORMATS],
    )
    # An export's manifest lists scenario names, which may look like identifiers.
    files = f"(FROM {store.files_table()} WHERE format <> {literal(EXPORT_MANIFEST.name)})"

    def described(within: str) -> str:
        records = f"(FROM {texts} WHERE {within})"
        return f"{records} JOIN {files} USING (artifact) JOIN internal.formats USING (format)"

    def in_fields(new: NewRecords) -> Iterator[str]:
        source = described(new.condition)
        may_name = f"declares OR regexp_matches(text, {literal(FIELD_NAME)})"
        leaves.build(
            store, f"SELECT id, artifact, text FROM {source} WHERE is_json AND NOT is_log AND ({may_name})"
        )
        yield _in_fields(store, source, new)
        database.rows(f"DROP TABLE {leaves.TABLE}")

    # A later record can change an identifier's kind or scope, so only the extraction is incremental.
    database.rows(
        f"CREATE OR REPLACE TABLE internal.stated AS {_resolved(store.extend('internal.named', in_fields))}"
    )
    word = _word_pattern(store)
    if store.carried.get("word pattern") != word:
        store.carried.pop("internal.words", None)
        store.carried["word pattern"] = word

    def words(new: NewRecords) -> Iterator[str]:
        yield store.on_two_threads(new, lambda part: _words(store, described(part.condition), word))

    database.rows(f"INSERT INTO internal.stated {_in_prose(store.extend('internal.words', words))}")
    store.extend("internal.in_paths", lambda new: [_in_paths(new)])
    database.rows(
        "CREATE OR REPLACE VIEW internal.mentions AS FROM internal.stated UNION ALL FROM internal.in_paths"
    )


def _in_fields(store: Store, source: str, new: NewRecords) -> str:
    """SQL for `record, artifact, kind, value, field`. A run ID in an unknown format gets its kind in `_resolved`."""
    return f"""
    WITH atoms AS MATERIALIZED (
        SELECT record, artifact, format, run_kind, value, field
        FROM {leaves.TABLE} JOIN internal.files USING (artifact) JOIN internal.formats USING (format)
    ), carriers AS (
        SELECT record, artifact, false AS is_event, value AS text, field FROM atoms WHERE contains(value, '":')
        UNION ALL
        SELECT id, artifact, is_log, text, NULL FROM {source} WHERE NOT is_json AND contains(text, '":')
        {_events_with_json(store, new)}
    ), inner_fields AS (
        SELECT record, artifact, field, string_split(replace(found, '\\', ''), '"') AS parts
        FROM (SELECT record, artifact, is_event, field,
            unnest(regexp_extract_all(text, {literal(FIELD_WITH_VALUE)})) AS found FROM carriers)
        WHERE NOT is_event OR contains(found, '\\')
    )
    SELECT * FROM (
        SELECT record, artifact, CASE WHEN p.kind IS NOT NULL THEN p.kind
                WHEN k.kind = '{BY_FORMAT}' AND a.format <> 'unknown' THEN run_kind ELSE k.kind END AS kind,
            value, a.field
        FROM atoms AS a
        LEFT JOIN internal.path_kinds AS p
            ON p.format = a.format AND p.field = regexp_replace(a.field, '\\.\\d+\\b', '.*', 'g')
        LEFT JOIN internal.field_kinds AS k
            ON k.name = regexp_extract(a.field, '([^.]+)(?:\\.\\d+)?$', 1)
        UNION ALL
        SELECT record, artifact, k.kind, parts[4], concat_ws('.', field, parts[2])
        FROM inner_fields JOIN internal.field_kinds AS k ON k.name = parts[2]
        {_in_events(store, new)}
    ) WHERE kind IS NOT NULL AND strlen(value) <= {LONGEST_IDENTIFIER}
        AND value NOT IN ({literal_list(NOT_IDENTIFIERS)})"""


def _events_with_json(store: Store, new: NewRecords) -> str:
    """UNION ALL branches for the events whose output may be JSON with identifiers."""
    selects = []
    for producer, logs in events.producers(store):
        carriers = producer.of_kind(*RESULTS, "stderr", "stdout")
        types = {
            type: declared.message.partition("|")[0].partition(">")[0]
            for declared in carriers
            for type in declared.types.split()
        }
        if types:
            field = " ".join(f"WHEN {literal(type)} THEN {literal(path)}" for type, path in types.items())
            selects.append(
                f"""UNION ALL SELECT id, artifact, true, text, CASE type {field} END FROM {store.texts()}
                WHERE {logs} AND {new.condition} AND is_json AND type IN ({literal_list(types)})
                    AND (contains(text, 'Id\\') OR contains(text, '_id\\'))"""
            )
    return " ".join(selects)


def _in_events(store: Store, new: NewRecords) -> str:
    """UNION ALL branches for the declared fields of agent logs, which have too many events to search every field."""
    selects = []
    for format, (producer, logs) in zip(events.formats(store), events.producers(store), strict=True):
        if producer.own_id and producer.of_kind("session_start"):
            selects.append(f"UNION ALL {_in_opening_record(producer, f'{logs} AND {new.condition}')}")
        declared = {producer.session: "session", producer.tool_call: "tool_call", **format.identifiers}
        if producer.shares_file:
            declared[producer.run] = "agent_run"
        kinds = {path: kind for paths, kind in declared.items() for path in paths.split("|") if path}
        if not kinds:
            continue
        is_output = events.may_be(producer, ["stderr", "stdout"])
        select = store.on_two_threads(
            new, partial(_declared, store.texts(), kinds, f"{logs} AND NOT {is_output}")
        )
        selects.append(f"UNION ALL FROM ({select})")
    return " ".join(selects)


def _in_opening_record(producer: Producer, among: str) -> str:
    """SQL that gives every record of a transcript the session ID that only its first record has."""
    return f"""SELECT id, artifact, 'session', own_id, if(id = opening, {literal(producer.own_id)}, '{FILE_FIELD}')
        FROM (FROM internal.records WHERE {among}) JOIN (
            SELECT artifact, min(id) AS opening, arg_min(own_id, id) AS own_id FROM internal.events
            WHERE own_id IS NOT NULL GROUP BY artifact) USING (artifact)"""


def _declared(texts: str, kinds: dict[str, str], among: str, new: NewRecords) -> str:
    """SQL for the identifiers in declared fields. `kinds` maps each field path to its identifier kind."""
    fields = FieldList()
    columns = ", ".join(f'{fields.take(path)} AS "{path}"' for path in kinds)
    kind = " ".join(f"WHEN {literal(path)} THEN {literal(kind)}" for path, kind in kinds.items())
    return f"""SELECT id, artifact, CASE field {kind} END, value, field FROM (
        SELECT id, artifact, {columns} FROM (
            SELECT id, artifact, {fields.sql("text")} AS fields FROM {texts}
            WHERE {among} AND {new.condition} AND is_json AND {has_key("|".join(kinds))})
    ) UNPIVOT (value FOR field IN (COLUMNS(* EXCLUDE (id, artifact))))"""


def _resolved(named: str) -> str:
    """SQL that resolves run IDs' kinds and the scopes of tasks and steps, and marks the test runner's made-up IDs."""
    return f"""
    WITH named AS MATERIALIZED (
        SELECT n.*, scenario, scope, scraped FROM {named} AS n
        JOIN internal.files USING (artifact) JOIN internal.formats USING (format)
    ), owners AS (
        SELECT scenario, key AS kind, json_extract_string(ids, '$.' || key) AS value, scope
        FROM (SELECT *, unnest(json_keys(ids)) AS key FROM internal.files)
    ), genuine AS (
        SELECT scenario, kind, value FROM named WHERE NOT scraped AND kind IN ({literal_list((*RUN_KINDS, "trace"))})
        UNION SELECT scenario, kind, value FROM owners
    ), run_kinds AS (
        SELECT scenario, value, max(kind) AS kind FROM genuine WHERE kind IN ({literal_list(RUN_KINDS)}) GROUP BY ALL
    ), record_scopes AS (
        SELECT record, min(coalesce(owners.scope, if(named.kind = 'effect', NULL, named.value))) AS scope
        FROM named LEFT JOIN owners
            ON named.kind = 'effect' AND owners.scenario = named.scenario AND owners.value = named.value
        WHERE named.scope IS NULL AND named.kind IN ('effect', 'sdk_run', '{BY_FORMAT}') GROUP BY record
    ), made_up AS (
        SELECT DISTINCT scenario, value FROM named WHERE scraped AND kind = 'trace'
            AND (ends_with(field, 'LIVE_STACK_TRACE_ID') OR (scenario, kind, value) NOT IN (FROM genuine))
    )
    SELECT DISTINCT n.record, n.scenario,
        if(n.kind = '{BY_FORMAT}', coalesce(r.kind, 'sdk_run'), n.kind) AS kind, n.value,
        if(n.kind IN ({literal_list(SCOPED_KINDS)}), coalesce(n.scope, s.scope), NULL) AS scope, n.field,
        if((n.kind = 'agent_run' AND regexp_full_match(n.value, '{MADE_UP_RUN}'))
            OR (scraped AND (m.value IS NOT NULL OR (n.kind = 'agent_run' AND r.kind IS DISTINCT FROM n.kind))),
            'synthesized', 'field') AS strength
    FROM named AS n
    LEFT JOIN run_kinds AS r ON r.scenario = n.scenario AND r.value = n.value
    LEFT JOIN record_scopes AS s ON s.record = n.record
    LEFT JOIN made_up AS m ON m.scenario = n.scenario AND m.value = n.value
    ORDER BY n.record"""


def _word_pattern(store: Store) -> str:
    """A pattern for the words that could be identifiers: with a digit, or like a known identifier that has none.

    Source code has too many other words to store them all.
    """
    rows = store.database.rows(
        f"SELECT DISTINCT left(value, 5) FROM ({_KNOWN}) WHERE regexp_full_match(value, '{_NO_DIGIT}') ORDER BY 1"
    )
    starts = [start for (start,) in rows] if len(rows) <= _MOST_STARTS else ["_"]
    with_digit = (
        rf"[\w-]{{{before}}}\d[\w-]{{{_SHORTEST - 1 - before},}}" for before in range(_SHORTEST - 1)
    )
    without = (rf"[\w-]*{start}[\w-]*" for start in starts)
    return "|".join([rf"[\w-]{{{_SHORTEST - 1},}}\d[\w-]*", *with_digit, *without])


def _words(store: Store, source: str, word: str) -> str:
    """SQL for `id, scenario, value` of each word in prose that could be an identifier, except the file's own IDs."""
    own = [paths for producer, _ in events.producers(store) for paths in (producer.run, producer.tool_call)]
    own_fields = literal(f'''"(?:{"|".join(key_names("|".join(own)))})":"[^"]*"''')
    in_transcripts = " OR ".join(
        files for producer, files in events.producers(store) if producer.is_transcript
    )
    has_prose = f"""id IN (SELECT id FROM internal.events
        WHERE kind IN ({literal_list(("prompt", "reply", "call", "error", *RESULTS))})
            OR (kind IN ('hook', 'session_start') AND ({in_transcripts or "false"})))"""
    inside = f"regexp_extract_all(array_to_string(words, ' '), '{UUID}|[0-9A-Z]{{26}}')"
    return f"""SELECT id, scenario, value FROM (
        SELECT id, scenario, ids, unnest(list_distinct(words || {inside})) AS value
        FROM (SELECT id, scenario, ids, regexp_extract_all(text, '{word}') AS words
            FROM (SELECT id, scenario, ids, if(is_log, regexp_replace(text, {own_fields}, '', 'g'),
                    text || ' ' || regexp_extract(path, '[^/]*$')) AS text
                FROM {source} WHERE NOT is_log OR {has_prose})))
    WHERE strlen(value) BETWEEN {_SHORTEST} AND {LONGEST_IDENTIFIER} AND regexp_matches(value, '[0-9_]')
        AND NOT contains(ids, '"' || value || '"')"""


def _in_prose(words: str) -> str:
    """SQL for the mentions in prose of identifiers that a field or a path names elsewhere."""
    return f"""
    WITH known AS (
        SELECT scenario, kind, value, if(bool_and(strength = 'synthesized'), 'synthesized', 'text') AS strength
        FROM ({_KNOWN}) GROUP BY ALL
    )
    SELECT id, found.scenario, kind, found.value, NULL, NULL, strength
    FROM {words} AS found JOIN known USING (scenario, value)
    WHERE NOT EXISTS (FROM internal.stated AS m WHERE m.record = id AND m.value = found.value)"""


def _in_paths(new: NewRecords) -> str:
    """SQL for the identifiers that each record gets from its file's path, unless one of its fields has them."""
    return f"""
    SELECT id AS record, scenario, key AS kind, value, if(key IN ({literal_list(SCOPED_KINDS)}), scope, NULL) AS scope,
        '{PATH_FIELD}' AS field, strength
    FROM (FROM internal.records WHERE {new.condition}) JOIN (
        SELECT artifact, scenario, scope, key, json_extract_string(ids, '$.' || key) AS value,
            if(key = 'agent_run' AND regexp_full_match(value, '{MADE_UP_RUN}'), 'synthesized', 'field') AS strength
        FROM (SELECT *, unnest(json_keys(ids)) AS key FROM internal.files)) AS owner USING (artifact)
    WHERE value NOT IN ({literal_list(NOT_IDENTIFIERS)}) AND NOT EXISTS (
        FROM internal.stated AS m WHERE m.record = id AND m.kind = owner.key AND m.value = owner.value)"""


def of_record(store: Store, record: int) -> list[Mention]:
    """The record's mentions, with those in fields first."""
    rows = store.database.rows(
        f"SELECT kind, value, scope, field, strength FROM {table(store)} WHERE record = {record} "
        "ORDER BY strength, field, value"
    )
    return [Mention(record, Identifier(*row[:3]), row[3] or "", row[4]) for row in rows]


def naming(store: Store, identifier: Identifier, scenario: str | None) -> str:
    """A subquery for the `record` of each mention of the identifier."""
    scope = f"AND (scope = {literal(identifier.scope)} OR scope IS NULL)" if identifier.scope else ""
    within = "IS NULL" if scenario is None else f"= {literal(scenario)}"
    mentions = table(store)
    # Most mentions come from paths, and can be skipped for an identifier that is in no path.
    in_paths = store.once(
        "in paths", lambda: {value for each in store.artifacts for value in each.ids.values()}
    )
    if identifier.value not in in_paths:
        mentions = "internal.stated"
    return f"""SELECT record FROM {mentions} WHERE value = {literal(identifier.value)}
        AND kind = {literal(identifier.kind)} AND scenario {within} {scope}"""


def _in(scope: RecordScope | None) -> str:
    return scope.of_mentions if scope else "true"


def known(
    store: Store,
    prefix: str = "",
    scenario: str | None = None,
    most: int = 100,
    *,
    within: RecordScope | None = None,
) -> list[Known]:
    """The identifiers that start with the text, or end with it as shortened IDs do. Exact matches come first."""
    rows = store.database.rows(
        f"""SELECT kind, value, max(scope), scenario, count(DISTINCT record), min(record),
            bool_and(strength = 'synthesized')
        FROM {table(store)} WHERE (starts_with(lower(value), lower($1)) OR (strlen($1) > 5 AND ends_with(value, $1)))
            AND ($2::VARCHAR IS NULL OR scenario = $2) AND scenario IS NOT NULL AND {_in(within)}
        GROUP BY kind, value, scope, scenario ORDER BY value <> $1, 5 DESC, value, kind, scenario, 3 LIMIT {most}""",
        *(prefix.removeprefix("…"), scenario),
    )
    return [Known(Identifier(*row[:3]), *row[3:]) for row in rows]


def records_naming(
    store: Store, value: str, within: RecordScope | None
) -> list[tuple[Record, list[Mention]]]:
    """Every record that names the value, as any kind."""
    rows = store.database.rows(
        f"""SELECT record, list([kind, scope, field, strength] ORDER BY strength, field, kind)
        FROM {table(store)} WHERE value = $1 AND {_in(within)} GROUP BY record ORDER BY record""",
        value,
    )
    records = store.get_many(id for id, _ in rows)
    return [
        (
            records[id],
            [
                Mention(id, Identifier(kind, value, scope), field or "", how)
                for kind, scope, field, how in own
            ],
        )
        for id, own in rows
    ]


def beside(store: Store, value: str, within: RecordScope | None, most: int = 1000) -> list[Known]:
    """The other identifiers in the fields of records that name a value, each with the number of shared records."""
    rows = store.database.rows(
        f"""SELECT kind, value, max(scope), scenario, count(DISTINCT record), min(record), false
        FROM {table(store)} WHERE strength = 'field' AND value <> $1 AND scenario IS NOT NULL
            AND record IN (SELECT record FROM {table(store)} WHERE value = $1 AND strength = 'field' AND {_in(within)})
        GROUP BY kind, value, scenario
        QUALIFY row_number() OVER (PARTITION BY scenario, kind ORDER BY min(record), value) <= {most}
        ORDER BY scenario, kind, 6, value""",
        value,
    )
    return [Known(Identifier(*row[:3]), *row[3:]) for row in rows]


def count_naming(store: Store, identifier: Identifier, scenario: str | None) -> int:
    select = naming(store, identifier, scenario)
    return int(store.database.value(f"SELECT count(DISTINCT record) FROM ({select})"))
