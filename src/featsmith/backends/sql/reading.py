"""How each engine looks at a column whose type the query cannot know. {0} is the column, or its text."""

from typing import NamedTuple

_OFFSET = "(Z|UTC|GMT|[+-][0-9:]+)$"
_HAS_OFFSET = f"':[0-9.]+ ?{_OFFSET}'"
_WHOLE = "'^(-?[0-9]+)[.]0$'"
# These engines take the later of a time that the clocks repeat. The offset of a day before gives the earlier one.
_DAY_BEFORE = "TIMEZONE({1}, {0} - INTERVAL '24 hours') + INTERVAL '24 hours'"
_LOCALISE = f"CASE WHEN TIMEZONE({{1}}, {_DAY_BEFORE}) = {{0}} THEN {_DAY_BEFORE} ELSE TIMEZONE({{1}}, {{0}}) END"


class Reading(NamedTuple):
    is_text: str
    is_fractional: str
    # Without white space around it.
    text: str
    # A double as text, with no exponent from 0.0001 to 1e15.
    number_text: str
    # "3.0" as "3".
    whole: str
    # Missing where the text is no number.
    try_number: str
    # Stops the query with the message {0}. Its type is text.
    fail: str
    # In ISO form if the column holds times, with the offset if it holds instants.
    time_text: str
    is_iso: str
    has_offset: str
    # ISO text as a wall clock, whatever its offset, and as an instant, by its offset.
    wall_clock: str
    instant: str
    # A wall clock as an instant in the zone {1}.
    localise: str
    # Microseconds since 1970 as ISO text.
    from_micros: str
    # With the first match of the pattern {1} replaced by {2}, in which `group` refers to a group.
    rewrite: str | None = None
    group: str = "\\"
    # Text of the strftime pattern {1} as ISO text.
    parse: str | None = None


# STRFTIME would round a fraction of a second, so that is added separately.
_SQLITE_SECONDS = (
    "CASE WHEN SUBSTR({0}, 20, 1) = '.' "
    "THEN STRFTIME('%s', SUBSTR({0}, 1, 19) || LTRIM(SUBSTR({0}, 21), '0123456789')) "
    "+ CAST(SUBSTR({0}, 20) AS REAL) ELSE CAST(STRFTIME('%s', {0}) AS REAL) END"
)

READINGS = {
    "duckdb": Reading(
        is_text="TYPEOF({0}) = 'VARCHAR'",
        is_fractional="LEFT(TYPEOF({0}), 5) IN ('DOUBL', 'FLOAT', 'DECIM')",
        text=r"TRIM(CAST({0} AS VARCHAR), E' \t\r\n' || CHR(160))",
        number_text="CAST({0} AS VARCHAR)",
        whole=f"REGEXP_REPLACE({{0}}, {_WHOLE}, '\\1')",
        try_number="TRY_CAST({0} AS DOUBLE)",
        fail="CAST(ERROR({0}) AS VARCHAR)",
        time_text="TRIM(CAST({0} AS VARCHAR))",
        is_iso="REGEXP_MATCHES({0}, '^[0-9][0-9][0-9][0-9]-')",
        has_offset=f"REGEXP_MATCHES({{0}}, {_HAS_OFFSET})",
        wall_clock=f"CAST(REGEXP_REPLACE({{0}}, '(:[0-9.]+) ?{_OFFSET}', '\\1') AS TIMESTAMP)",
        # It takes an offset only after seconds.
        instant="CAST(REGEXP_REPLACE({0}, '([T ][0-9]+:[0-9]+) ?([Z+-])', '\\1:00\\2') AS TIMESTAMPTZ)",
        localise=_LOCALISE,
        from_micros="CAST(MAKE_TIMESTAMP(CAST({0} AS BIGINT)) AS VARCHAR)",
        rewrite="REGEXP_REPLACE({0}, {1}, {2})",
        parse="CAST(STRPTIME({0}, {1}) AS VARCHAR)",
    ),
    "postgres": Reading(
        is_text="PG_TYPEOF({0}) IN ('text'::REGTYPE, 'varchar'::REGTYPE)",
        is_fractional="PG_TYPEOF({0}) IN ('float8'::REGTYPE, 'float4'::REGTYPE, 'numeric'::REGTYPE)",
        text=r"BTRIM(CAST({0} AS TEXT), E' \t\r\n\u00a0')",
        number_text="CAST({0} AS TEXT)",
        whole=f"REGEXP_REPLACE({{0}}, {_WHOLE}, E'\\\\1')",
        try_number="CASE WHEN CAST({0} AS TEXT) ~ '^ *[+-]?([0-9]+[.]?|[.][0-9])[0-9]*([eE][+-]?[0-9]+)? *$' "
        "THEN CAST({0} AS FLOAT8) END",
        fail="CAST(CAST({0} AS INTEGER) AS TEXT)",
        # Unlike a cast, this does not depend on DateStyle.
        time_text="BTRIM(TO_JSONB({0}) #>> ARRAY[]::TEXT[])",
        is_iso="{0} ~ '^[0-9][0-9][0-9][0-9]-'",
        has_offset=f"{{0}} ~ {_HAS_OFFSET}",
        wall_clock="CAST({0} AS TIMESTAMP)",
        instant="CAST({0} AS TIMESTAMPTZ)",
        localise=_LOCALISE,
        from_micros="(TO_JSONB(TIMESTAMP '1970-01-01' + {0} * INTERVAL '1 microsecond') #>> ARRAY[]::TEXT[])",
        rewrite="REGEXP_REPLACE({0}, {1}, {2})",
    ),
    "sqlite": Reading(
        is_text="TYPEOF({0}) = 'text'",
        is_fractional="TYPEOF({0}) = 'real'",
        text="TRIM({0}, CHAR(32, 9, 13, 10, 160))",
        number_text="CAST({0} AS TEXT)",
        whole="CASE WHEN LTRIM(LTRIM({0}, '-'), '0123456789') = '.0' AND {0} GLOB '*[0-9].0' "
        "THEN SUBSTR({0}, 1, LENGTH({0}) - 2) ELSE {0} END",
        # A cast alone would read any word as 0.
        try_number="CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS REAL) END",
        # RAISE works only in triggers. This fails as a malformed path, which the error quotes.
        fail="JSON_EXTRACT('[]', {0})",
        time_text="TRIM({0})",
        is_iso="{0} GLOB '[0-9][0-9][0-9][0-9]-*' AND STRFTIME('%s', {0}) IS NOT NULL",
        has_offset="{0} GLOB '*:*[+-][0-9][0-9]:[0-9][0-9]'",
        wall_clock=_SQLITE_SECONDS + " + CASE WHEN {0} GLOB '*:*[+-][0-9][0-9]:[0-9][0-9]' "
        "THEN SUBSTR({0}, -6, 3) * 3600 + (SUBSTR({0}, -6, 1) || SUBSTR({0}, -2)) * 60 ELSE 0 END",
        instant=_SQLITE_SECONDS,
        localise="{0}",
        from_micros="STRFTIME('%Y-%m-%d %H:%M:%f', {0} / 1e6, 'unixepoch')",
    ),
    "spark": Reading(
        is_text="TYPEOF({0}) = 'string'",
        is_fractional="LEFT(TYPEOF({0}), 5) IN ('doubl', 'float', 'decim')",
        text=r"BTRIM(CAST({0} AS STRING), ' \t\r\n\u00a0')",
        number_text="FORMAT_NUMBER({0}, '0.#################')",
        whole=f"REGEXP_REPLACE({{0}}, {_WHOLE}, '$1')",
        try_number="TRY_CAST({0} AS DOUBLE)",
        fail="CAST(RAISE_ERROR({0}) AS STRING)",
        time_text="CASE WHEN TYPEOF({0}) = 'timestamp' THEN DATE_FORMAT(CAST({0} AS TIMESTAMP), "
        "'yyyy-MM-dd HH:mm:ss.SSSSSSXXXXX') ELSE TRIM(CAST({0} AS STRING)) END",
        is_iso="{0} RLIKE '^[0-9][0-9][0-9][0-9]-'",
        has_offset=f"{{0}} RLIKE {_HAS_OFFSET}",
        wall_clock=f"CAST(REGEXP_REPLACE({{0}}, '(:[0-9.]+) ?{_OFFSET}', '$1') AS TIMESTAMP_NTZ)",
        instant="CAST(REGEXP_REPLACE({0}, '([T ][0-9]+:[0-9]+) ?([Z+-])', '$1:00$2') AS TIMESTAMP)",
        localise="CAST(CAST({0} AS STRING) || ' ' || {1} AS TIMESTAMP)",
        from_micros="CAST(TIMESTAMP_NTZ '1970-01-01' + CAST({0} AS BIGINT) * INTERVAL '0.000001' SECOND AS STRING)",
        rewrite="REGEXP_REPLACE({0}, {1}, {2})",
        group="$",
    ),
}
