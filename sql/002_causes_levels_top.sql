-- Format version 2. No stored row is rewritten, and old rows are NULL in the new columns.

CREATE TABLE IF NOT EXISTS seamline_top (
    run INT UNSIGNED NOT NULL,
    part BIGINT NOT NULL,
    place INT NOT NULL,
    position INT NOT NULL,
    start DATETIME,
    client LONGTEXT,
    network LONGTEXT,
    subnet LONGTEXT,
    host LONGTEXT,
    method LONGTEXT,
    section LONGTEXT,
    path LONGTEXT,
    query LONGTEXT,
    route LONGTEXT,
    status BIGINT,
    agent LONGTEXT,
    referrer LONGTEXT,
    bot LONGTEXT,
    added JSON,
    hits BIGINT,
    bytes BIGINT,
    errors BIGINT,
    p50 DOUBLE,
    p95 DOUBLE,
    p99 DOUBLE,
    PRIMARY KEY (run, part, place, position)
) ENGINE = InnoDB COLLATE = utf8mb4_0900_bin;

ALTER TABLE seamline_alerts ADD COLUMN causes LONGTEXT, ALGORITHM = INSTANT;

ALTER TABLE seamline_log_records ADD COLUMN level LONGTEXT, ALGORITHM = INSTANT;

-- A view runs with the rights of its reader, so it outlives the account that made it.

CREATE OR REPLACE SQL SECURITY INVOKER VIEW runs AS
SELECT dataset, job, state, command, inputs, counts, contents, started, finished,
    TIMESTAMPDIFF(MICROSECOND, started, finished) / 1000000 AS duration
FROM seamline_runs
WHERE state IN ('published', 'live');

-- Naming the job and is_current lets MySQL find a dataset's run first, and then use the primary key.
CREATE OR REPLACE SQL SECURITY INVOKER VIEW ranges AS
SELECT r.dataset, t.first, t.last, t.label, t.`set`, t.family, t.first_key, INET6_ATON(t.last) AS last_key
FROM seamline_runs r JOIN seamline_ranges t ON t.run = r.id
WHERE r.job = 'ranges' AND r.is_current = 1;

CREATE OR REPLACE SQL SECURITY INVOKER VIEW input_ranges AS
SELECT r.dataset, t.source, t.first, t.last, t.`set`, t.family,
    INET6_ATON(t.first) AS first_key, INET6_ATON(t.last) AS last_key
FROM seamline_runs r JOIN seamline_input_ranges t ON t.run = r.id
WHERE r.job = 'ranges' AND r.is_current = 1;

CREATE OR REPLACE SQL SECURITY INVOKER VIEW log_records AS
SELECT r.dataset, t.time, t.source, t.line, t.record, t.sequence, t.nanosecond, t.level
FROM seamline_runs r JOIN seamline_log_records t ON t.run = r.id
WHERE r.job = 'merge' AND r.is_current = 1;

CREATE OR REPLACE SQL SECURITY INVOKER VIEW reports AS
SELECT r.dataset, t.start, t.section, t.method, t.status, t.hits, t.bytes, t.late
FROM seamline_runs r JOIN seamline_reports t ON t.run = r.id
WHERE r.job = 'traffic' AND r.state IN ('published', 'live');

CREATE OR REPLACE SQL SECURITY INVOKER VIEW alerts AS
SELECT r.dataset, t.at, t.rule, t.scope, t.state, t.hits, t.errors, t.duration, t.peak,
    t.top_sections, t.top_clients, t.top_networks, t.causes
FROM seamline_runs r JOIN seamline_alerts t ON t.run = r.id
WHERE r.job = 'traffic' AND r.state IN ('published', 'live');

-- A monitor stores increments, so this view adds them up.
CREATE OR REPLACE SQL SECURITY INVOKER VIEW clients AS
SELECT r.dataset, t.client, t.network, SUM(t.hits) AS hits, SUM(t.bytes) AS bytes
FROM seamline_runs r JOIN seamline_clients t ON t.run = r.id
WHERE r.job = 'traffic' AND r.state IN ('published', 'live')
GROUP BY r.dataset, t.client, t.network;

CREATE OR REPLACE SQL SECURITY INVOKER VIEW networks AS
SELECT r.dataset, t.start, t.network, t.hits, t.bytes
FROM seamline_runs r JOIN seamline_networks t ON t.run = r.id
WHERE r.job = 'traffic' AND r.state IN ('published', 'live');

-- A field that the run did not group by is NULL.
CREATE OR REPLACE SQL SECURITY INVOKER VIEW top AS
SELECT r.dataset, t.start, t.client, t.network, t.subnet, t.host, t.method, t.section, t.path, t.query,
    t.route, t.status, t.agent, t.referrer, t.bot, t.added, t.hits, t.bytes, t.errors, t.p50, t.p95, t.p99
FROM seamline_runs r JOIN seamline_top t ON t.run = r.id
WHERE r.job = 'top' AND r.is_current = 1;
