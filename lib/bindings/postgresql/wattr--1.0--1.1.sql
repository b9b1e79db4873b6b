-- SPDX-License-Identifier: MIT
\echo Run "ALTER EXTENSION wattr UPDATE" to load this file. \quit

-- The seconds for which the budgets over this statement stay in debt.
CREATE FUNCTION wattr_admission_delay() RETURNS double precision
AS 'MODULE_PATHNAME', 'wattr_admission_delay_1_1'
LANGUAGE C VOLATILE PARALLEL RESTRICTED;
