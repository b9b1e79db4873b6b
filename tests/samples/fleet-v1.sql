CREATE DATABASE IF NOT EXISTS wattr;

CREATE VIEW IF NOT EXISTS wattr.version AS SELECT 1 AS version;

CREATE TABLE IF NOT EXISTS wattr.names (
    host String,
    day Date,
    tag UInt64,
    root UInt64,
    weight UInt64,
    label_keys Array(String),
    label_values Array(String),
    label_texts Array(String)
) ENGINE = ReplacingMergeTree(weight)
PARTITION BY day
ORDER BY (tag);

CREATE TABLE IF NOT EXISTS wattr.usage (
    host String,
    tier UInt8,
    time DateTime,
    hour DateTime,
    step UInt64,
    tag UInt64,
    uid UInt32,
    flags UInt8,
    named_cgroup String,
    namespace String,
    pod String,
    container_name String,
    unit String,
    container String,
    cgroup String,
    latency_first UInt16,
    latency_calls Array(UInt64),
    cpu_ns UInt64,
    runqueue_ns UInt64,
    blocked_ns UInt64,
    switches UInt64,
    sets UInt64,
    units UInt64,
    throttled_ns UInt64,
    memory_bytes UInt64,
    energy_uj UInt64,
    calls UInt64,
    io_wait_ns UInt64,
    read_bytes UInt64,
    write_bytes UInt64,
    minor_faults UInt64,
    major_faults UInt64,
    system_ns UInt64
) ENGINE = ReplacingMergeTree()
PARTITION BY (tier, toYYYYMMDD(hour, 'UTC'))
ORDER BY (hour, host, tag, uid, flags, named_cgroup, step)
SETTINGS index_granularity = 1024;

CREATE TABLE IF NOT EXISTS wattr.causes (
    host String,
    tier UInt8,
    time DateTime,
    hour DateTime,
    step UInt64,
    tag UInt64,
    uid UInt32,
    flags UInt8,
    named_cgroup String,
    namespace String,
    pod String,
    container_name String,
    unit String,
    container String,
    cgroup String,
    cause UInt32,
    ns UInt64,
    culprit_tag UInt64,
    culprit_uid UInt32,
    culprit_flags UInt8,
    culprit_cgroup String
) ENGINE = ReplacingMergeTree()
PARTITION BY (tier, toYYYYMMDD(hour, 'UTC'))
ORDER BY (hour, host, tag, uid, flags, named_cgroup, cause, culprit_tag, culprit_uid, culprit_flags, culprit_cgroup, step);

CREATE TABLE IF NOT EXISTS wattr.slow_calls (
    host String,
    tier UInt8,
    time DateTime,
    hour DateTime,
    step UInt64,
    tag UInt64,
    uid UInt32,
    flags UInt8,
    named_cgroup String,
    namespace String,
    pod String,
    container_name String,
    unit String,
    container String,
    cgroup String,
    id String,
    ended_at_ns UInt64,
    duration_ns UInt64,
    cpu_ns UInt64,
    runqueue_ns UInt64,
    blocked_ns UInt64,
    throttled_ns UInt64,
    io_wait_ns UInt64,
    paused_ns UInt64,
    call_flags UInt64,
    cause_kinds Array(UInt64),
    cause_ns Array(UInt64),
    culprit_tags Array(UInt64),
    culprit_uids Array(UInt64),
    culprit_flags Array(UInt64),
    culprit_cgroups Array(String)
) ENGINE = ReplacingMergeTree()
PARTITION BY (tier, toYYYYMMDD(hour, 'UTC'))
ORDER BY (hour, host, ended_at_ns, duration_ns, tag);

CREATE TABLE IF NOT EXISTS wattr.steps (
    host String,
    tier UInt8,
    time DateTime,
    hour DateTime,
    step UInt64,
    from_ns UInt64,
    to_ns UInt64,
    begin_ns UInt64,
    end_ns UInt64,
    nr_rows UInt64,
    nr_causes UInt64,
    nr_timed UInt64,
    nr_slow_calls UInt64,
    largest UInt64,
    damaged UInt8,
    lost_keys Array(String),
    off_from_ns Array(UInt64),
    off_to_ns Array(UInt64),
    off_for_ns Array(UInt64),
    measured_uj UInt64,
    estimated_uj UInt64,
    idle_uj UInt64,
    untagged_uj UInt64,
    covered_ns UInt64,
    idle_unknown_ns UInt64,
    elapsed_ns UInt64,
    cpus UInt64,
    capacity_ns UInt64,
    tagged_ns UInt64,
    hidden_ns UInt64,
    held_ns UInt64,
    overflow_ns UInt64,
    idle_ns UInt64,
    untagged_ns UInt64,
    evictions UInt64,
    refused_labels UInt64,
    refused_threads UInt64,
    missed_forks UInt64,
    commands_ns UInt64,
    hidden_commands_ns UInt64,
    command_evictions UInt64,
    off_ns UInt64
) ENGINE = ReplacingMergeTree()
PARTITION BY (tier, toYYYYMMDD(hour, 'UTC'))
ORDER BY (host, hour, step);

CREATE TABLE IF NOT EXISTS wattr.expired (
    tier UInt8,
    before DateTime
) ENGINE = ReplacingMergeTree(before)
PARTITION BY tier
ORDER BY (tier);

CREATE VIEW IF NOT EXISTS wattr.minutes AS
SELECT * FROM wattr.usage FINAL
WHERE tier = 1 AND step IN (
    SELECT argMax(step, to_ns) FROM wattr.steps WHERE tier = 1 GROUP BY host, from_ns);

CREATE VIEW IF NOT EXISTS wattr.hours AS
SELECT * FROM wattr.usage FINAL
WHERE tier = 2 AND step IN (
    SELECT argMax(step, to_ns) FROM wattr.steps WHERE tier = 2 GROUP BY host, from_ns);

CREATE VIEW IF NOT EXISTS wattr.days AS
SELECT * FROM wattr.usage FINAL
WHERE tier = 3 AND step IN (
    SELECT argMax(step, to_ns) FROM wattr.steps WHERE tier = 3 GROUP BY host, from_ns);

CREATE VIEW IF NOT EXISTS wattr.labels AS
SELECT tag, arrayConcat(own_keys, up_keys) AS label_keys,
    arrayConcat(own_values, up_values) AS label_values,
    arrayFirst(t -> t != '', arrayConcat(own_texts, up_texts)) AS label_text
FROM (
    SELECT tag, argMax(root, weight) AS up, argMax(label_keys, weight) AS own_keys,
        argMax(label_values, weight) AS own_values, argMax(label_texts, weight) AS own_texts
    FROM wattr.names GROUP BY tag
) AS own ANY LEFT JOIN (
    SELECT tag AS up, argMax(label_keys, weight) AS up_keys,
        argMax(label_values, weight) AS up_values, argMax(label_texts, weight) AS up_texts
    FROM wattr.names WHERE tag GLOBAL IN (SELECT root FROM wattr.names) GROUP BY tag
) AS above USING up;

