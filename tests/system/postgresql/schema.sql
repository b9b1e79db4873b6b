-- SPDX-License-Identifier: GPL-2.0-or-later
-- For single-user mode, in which a semicolon and an empty line end a command.
CREATE EXTENSION pg_stat_statements;
CREATE ROLE app;
CREATE ROLE owner;
CREATE ROLE alice LOGIN IN ROLE app, owner;
CREATE ROLE bob LOGIN IN ROLE app, owner;
CREATE ROLE maint LOGIN IN ROLE app, owner;
GRANT CREATE ON SCHEMA public TO owner;
SET ROLE owner;

-- What "pgbench -S" reads.
CREATE TABLE pgbench_branches AS SELECT 1 AS bid;
CREATE TABLE pgbench_accounts (aid int PRIMARY KEY, abalance int);
INSERT INTO pgbench_accounts SELECT i, 0 FROM generate_series(1, 100000) i;

CREATE TABLE indexed (a int, b int, c int, d int, e int) WITH (autovacuum_enabled = off);
CREATE INDEX ON indexed (a);
CREATE INDEX ON indexed (b);
CREATE INDEX ON indexed (c);
CREATE INDEX ON indexed (d);
CREATE INDEX ON indexed (e);
INSERT INTO indexed SELECT i, i, i, i, i FROM generate_series(1, 60000) i;
DELETE FROM indexed WHERE a % 2 = 0;

CREATE TABLE tiny AS SELECT generate_series(1, 1000) AS i;

GRANT SELECT ON pgbench_accounts, tiny TO app;

CREATE FUNCTION burn(rounds int) RETURNS int LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
	FOR i IN 1..rounds LOOP
		PERFORM count(*) FROM tiny;
	END LOOP;
	RETURN 0;
END $$;

CREATE FUNCTION burn_trigger() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	PERFORM burn(100);
	RETURN NULL;
END $$;
CREATE TABLE deferred (i int);
CREATE CONSTRAINT TRIGGER later AFTER INSERT ON deferred INITIALLY DEFERRED
	FOR EACH ROW EXECUTE FUNCTION burn_trigger();

CREATE DOMAIN checked AS int CHECK (burn(10) = 0);

VACUUM (FREEZE, ANALYZE) pgbench_accounts, pgbench_branches, tiny;

