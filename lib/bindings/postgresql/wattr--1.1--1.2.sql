-- SPDX-License-Identifier: MIT
\echo Run "ALTER EXTENSION wattr UPDATE" to load this file. \quit

-- Nothing is dropped, so that what users have built on the view or the function stays.
ALTER FUNCTION wattr_statements() RENAME TO wattr_statements_1_1;

CREATE FUNCTION wattr_statements(
	OUT userid oid,
	OUT dbid oid,
	OUT toplevel boolean,
	OUT queryid bigint,
	OUT activity text,
	OUT tenant text,
	OUT application text,
	OUT evicted boolean,
	OUT cpu_ms double precision,
	OUT runqueue_ms double precision,
	OUT blocked_ms double precision,
	OUT throttled_ms double precision,
	OUT call_count bigint,
	OUT query_text text,
	OUT system_ms double precision,
	OUT p50_ms double precision,
	OUT p99_ms double precision,
	OUT max_ms double precision)
RETURNS SETOF record
AS 'MODULE_PATHNAME', 'wattr_statements_1_2'
LANGUAGE C VOLATILE PARALLEL SAFE;

CREATE OR REPLACE VIEW wattr_statements AS SELECT * FROM wattr_statements();
