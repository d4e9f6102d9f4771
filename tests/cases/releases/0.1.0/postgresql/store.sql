SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA ordergate;
CREATE SCHEMA ordergate_jobs;
CREATE FUNCTION ordergate_jobs.enqueue_workflow(workflow_name text, queue_name text, positional_args json[] DEFAULT ARRAY[]::json[], named_args json DEFAULT '{}'::json, class_name text DEFAULT NULL::text, config_name text DEFAULT NULL::text, workflow_id text DEFAULT NULL::text, app_version text DEFAULT NULL::text, timeout_ms bigint DEFAULT NULL::bigint, deadline_epoch_ms bigint DEFAULT NULL::bigint, deduplication_id text DEFAULT NULL::text, priority integer DEFAULT NULL::integer, queue_partition_key text DEFAULT NULL::text, authenticated_user text DEFAULT NULL::text, authenticated_roles text DEFAULT NULL::text, delay_until_epoch_ms bigint DEFAULT NULL::bigint, application_name text DEFAULT NULL::text, object_name text DEFAULT NULL::text, object_id text DEFAULT NULL::text) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    v_workflow_id TEXT;
    v_serialized_inputs TEXT;
    v_owner_xid TEXT;
    v_recovery_attempts INT4 := 0;
    v_priority INT4;
    v_status TEXT;
BEGIN
    -- Validate required parameters
    IF workflow_name IS NULL OR workflow_name = '' THEN
        RAISE EXCEPTION 'Workflow name cannot be null or empty';
    END IF;
    IF queue_name IS NULL OR queue_name = '' THEN
        RAISE EXCEPTION 'Queue name cannot be null or empty';
    END IF;
    IF named_args IS NOT NULL AND jsonb_typeof(named_args::jsonb) != 'object' THEN
        RAISE EXCEPTION 'Named args must be a JSON object';
    END IF;
    IF workflow_id IS NOT NULL AND workflow_id = '' THEN
        RAISE EXCEPTION 'Workflow ID cannot be an empty string if provided.';
    END IF;
    IF delay_until_epoch_ms IS NOT NULL AND delay_until_epoch_ms < 0 THEN
        RAISE EXCEPTION 'delay_until_epoch_ms must be >= 0';
    END IF;
    IF (object_name IS NULL) != (object_id IS NULL) THEN
        RAISE EXCEPTION 'object_name and object_id must be given together';
    END IF;
    IF object_name = '' OR object_id = '' THEN
        RAISE EXCEPTION 'object_name and object_id cannot be empty strings';
    END IF;
    IF object_name IS NOT NULL AND (class_name IS NOT NULL OR config_name IS NOT NULL) THEN
        RAISE EXCEPTION 'object_name and object_id cannot be combined with class_name or config_name';
    END IF;
    v_workflow_id := COALESCE(workflow_id, gen_random_uuid()::TEXT);
    v_owner_xid := gen_random_uuid()::TEXT;
    v_priority := COALESCE(priority, 0);
    v_serialized_inputs := json_build_object(
        'positionalArgs', positional_args,
        'namedArgs', named_args
    )::TEXT;
    v_status := CASE WHEN delay_until_epoch_ms IS NULL THEN 'ENQUEUED' ELSE 'DELAYED' END;
    INSERT INTO "ordergate_jobs".workflow_status (
        workflow_uuid, status,
        name, class_name, config_name,
        queue_name, deduplication_id, priority, queue_partition_key,
        application_version,
        recovery_attempts,
        workflow_timeout_ms, workflow_deadline_epoch_ms,
        parent_workflow_id, owner_xid, serialization,
        authenticated_user, authenticated_roles,
        delay_until_epoch_ms, application_name,
        object_name, object_id
    ) VALUES (
        v_workflow_id, v_status,
        workflow_name, class_name, config_name,
        queue_name, deduplication_id, v_priority, queue_partition_key,
        app_version,
        v_recovery_attempts,
        timeout_ms, deadline_epoch_ms,
        NULL, v_owner_xid, 'portable_json',
        authenticated_user, authenticated_roles,
        delay_until_epoch_ms, application_name,
        object_name, object_id
    )
    ON CONFLICT (workflow_uuid)
    DO UPDATE SET
        updated_at = EXCLUDED.updated_at;
    INSERT INTO "ordergate_jobs".workflow_input (
        workflow_uuid, inputs
    ) VALUES (
        v_workflow_id, v_serialized_inputs
    )
    ON CONFLICT (workflow_uuid) DO NOTHING;
    RETURN v_workflow_id;
EXCEPTION
    WHEN unique_violation THEN
        RAISE EXCEPTION 'DBOS queue duplicated'
            USING DETAIL = format('Workflow %s with queue %s and deduplication ID %s already exists', v_workflow_id, queue_name, deduplication_id),
                ERRCODE = 'unique_violation';
END;
$$;
CREATE FUNCTION ordergate_jobs.send_message(destination_id text, message json, topic text DEFAULT NULL::text, message_id text DEFAULT NULL::text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    v_topic TEXT := COALESCE(topic, '__null__topic__');
    v_message_id TEXT := COALESCE(message_id, gen_random_uuid()::TEXT);
BEGIN
    INSERT INTO "ordergate_jobs".notifications (
        destination_uuid, topic, message, message_uuid, serialization
    ) VALUES (
        destination_id, v_topic, message, v_message_id, 'portable_json'
    )
    ON CONFLICT (message_uuid) DO NOTHING;
    UPDATE "ordergate_jobs".workflow_status
    -- Status is tested in SET, not WHERE, so the planner cannot scan idx_workflow_status_suspended.
    SET delay_until_epoch_ms = CASE WHEN status = 'SUSPENDED' THEN 0 ELSE delay_until_epoch_ms END
    WHERE workflow_uuid = destination_id
        AND suspend_key = v_topic;
EXCEPTION
    WHEN foreign_key_violation THEN
        RAISE EXCEPTION 'DBOS non-existent workflow'
            USING DETAIL = format('Destination workflow %s does not exist', destination_id),
                ERRCODE = 'foreign_key_violation';
END;
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE ordergate.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE ordergate.attempts (
    change bigint NOT NULL,
    token text NOT NULL,
    database text NOT NULL,
    saved_at double precision NOT NULL,
    body text NOT NULL
);
CREATE TABLE ordergate.audit_events (
    number bigint NOT NULL,
    at text NOT NULL,
    person text,
    change bigint,
    tables text NOT NULL,
    body text NOT NULL,
    hash text NOT NULL
);
CREATE TABLE ordergate.changes (
    id bigint NOT NULL,
    key text NOT NULL,
    database text NOT NULL,
    conversation text NOT NULL,
    requester text NOT NULL,
    fingerprint text NOT NULL,
    state text NOT NULL,
    shown boolean NOT NULL,
    due_at double precision,
    closed_at double precision,
    body text NOT NULL
);
CREATE SEQUENCE ordergate.changes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE ordergate.changes_id_seq OWNED BY ordergate.changes.id;
CREATE TABLE ordergate.posts (
    id bigint NOT NULL,
    key text NOT NULL,
    channel text NOT NULL,
    thread text,
    job text NOT NULL,
    change bigint,
    reserved_at double precision NOT NULL,
    message text,
    digest text
);
CREATE SEQUENCE ordergate.posts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE ordergate.posts_id_seq OWNED BY ordergate.posts.id;
CREATE TABLE ordergate.replicas (
    id text NOT NULL,
    beat_at double precision NOT NULL
);
CREATE TABLE ordergate.row_images (
    change bigint NOT NULL,
    kind text NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE ordergate.session_entries (
    conversation text NOT NULL,
    "position" bigint NOT NULL,
    body text NOT NULL
);
CREATE TABLE ordergate.sessions (
    conversation text NOT NULL,
    used_at double precision NOT NULL
);
CREATE TABLE ordergate.touched_rows (
    table_name text NOT NULL,
    change bigint NOT NULL,
    row_keys text NOT NULL
);
CREATE TABLE ordergate_jobs.application_versions (
    version_id text NOT NULL,
    version_name text NOT NULL,
    version_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    application_name text
);
CREATE TABLE ordergate_jobs.dbos_migrations (
    version bigint NOT NULL
);
CREATE TABLE ordergate_jobs.durable_object_state (
    application_name text NOT NULL,
    object_name text NOT NULL,
    object_id text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE ordergate_jobs.event_dispatch_kv (
    service_name text NOT NULL,
    workflow_fn_name text NOT NULL,
    key text NOT NULL,
    value text,
    update_seq numeric(38,0),
    update_time numeric(38,15)
);
CREATE TABLE ordergate_jobs.external_objects (
    object_key text NOT NULL,
    store_id text NOT NULL,
    workflow_uuid text NOT NULL,
    created_at bigint NOT NULL
);
CREATE TABLE ordergate_jobs.notifications (
    message_uuid text DEFAULT gen_random_uuid() NOT NULL,
    destination_uuid text NOT NULL,
    topic text,
    message text NOT NULL,
    created_at_epoch_ms bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    serialization text,
    consumed boolean DEFAULT false NOT NULL,
    consumed_by_function_id integer
);
CREATE TABLE ordergate_jobs.operation_outputs (
    workflow_uuid text NOT NULL,
    function_id integer NOT NULL,
    function_name text DEFAULT ''::text NOT NULL,
    output text,
    error text,
    child_workflow_id text,
    started_at_epoch_ms bigint,
    completed_at_epoch_ms bigint,
    serialization text,
    application_name text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE ordergate_jobs.queues (
    queue_id text DEFAULT (gen_random_uuid())::text NOT NULL,
    name text NOT NULL,
    concurrency integer,
    worker_concurrency integer,
    rate_limit_max integer,
    rate_limit_period_sec double precision,
    priority_enabled boolean DEFAULT false NOT NULL,
    partition_queue boolean DEFAULT false NOT NULL,
    polling_interval_sec double precision DEFAULT 1.0 NOT NULL,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    application_name text,
    partition_concurrency integer,
    partition_worker_concurrency integer,
    partition_rate_limit_max integer,
    partition_rate_limit_period_sec double precision
);
CREATE TABLE ordergate_jobs.streams (
    workflow_uuid text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    "offset" integer NOT NULL,
    function_id integer DEFAULT 0 NOT NULL,
    serialization text
);
CREATE TABLE ordergate_jobs.workflow_events (
    workflow_uuid text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text
);
CREATE TABLE ordergate_jobs.workflow_events_history (
    workflow_uuid text NOT NULL,
    function_id integer NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text
);
CREATE TABLE ordergate_jobs.workflow_input (
    workflow_uuid text NOT NULL,
    inputs text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE ordergate_jobs.workflow_output (
    workflow_uuid text NOT NULL,
    output text,
    error text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE ordergate_jobs.workflow_schedules (
    schedule_id text NOT NULL,
    schedule_name text NOT NULL,
    workflow_name text NOT NULL,
    workflow_class_name text,
    schedule text NOT NULL,
    status text DEFAULT 'ACTIVE'::text NOT NULL,
    context text NOT NULL,
    last_fired_at text,
    automatic_backfill boolean DEFAULT false NOT NULL,
    cron_timezone text,
    queue_name text,
    application_name text,
    object_name text,
    object_id text,
    queue_partition_key text
);
CREATE TABLE ordergate_jobs.workflow_status (
    workflow_uuid text NOT NULL,
    status text,
    name text,
    authenticated_user text,
    assumed_role text,
    authenticated_roles text,
    request text,
    output text,
    error text,
    executor_id text,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL,
    application_version text,
    application_id text,
    class_name character varying(255) DEFAULT NULL::character varying,
    config_name character varying(255) DEFAULT NULL::character varying,
    recovery_attempts bigint DEFAULT 0,
    queue_name text,
    workflow_timeout_ms bigint,
    workflow_deadline_epoch_ms bigint,
    inputs text,
    started_at_epoch_ms bigint,
    deduplication_id text,
    priority integer DEFAULT 0 NOT NULL,
    queue_partition_key text,
    forked_from text,
    owner_xid text,
    parent_workflow_id text,
    serialization text,
    delay_until_epoch_ms bigint,
    was_forked_from boolean DEFAULT false NOT NULL,
    rate_limited boolean DEFAULT false NOT NULL,
    completed_at bigint,
    attributes jsonb,
    schedule_name text,
    debounce_deadline_epoch_ms bigint,
    is_debounced boolean DEFAULT false NOT NULL,
    application_name text,
    creator_xid text,
    suspend_key text,
    archive_pending boolean,
    result_waiter_ids text[],
    object_name text,
    object_id text
);
ALTER TABLE ONLY ordergate.changes ALTER COLUMN id SET DEFAULT nextval('ordergate.changes_id_seq'::regclass);
ALTER TABLE ONLY ordergate.posts ALTER COLUMN id SET DEFAULT nextval('ordergate.posts_id_seq'::regclass);
INSERT INTO ordergate.alembic_version VALUES ('0001');
INSERT INTO ordergate.audit_events VALUES (1, '2027-01-02T14:54:19.164352+00:00', 'terminal:dba', 1, '"customers"', '{"kind": "proposed", "name": "dba", "conversation": "terminal:4996286ff4ed4ce09a28849d61352b8e", "words": "UPDATE customers SET tier = ''gold'' WHERE id = 2", "sql": "UPDATE customers SET tier = ''gold'' WHERE id = 2", "counts": {"customers": 1}}', 'd2f544c14e0fc4c59957d844d31c05eea4282cc429d1bb2da05cc57d644a146c');
INSERT INTO ordergate.audit_events VALUES (2, '2027-01-02T14:54:19.185106+00:00', 'terminal:dba', 1, '"customers"', '{"kind": "approved", "name": "dba", "conversation": "terminal:4996286ff4ed4ce09a28849d61352b8e", "words": "UPDATE customers SET tier = ''gold'' WHERE id = 2", "sql": "UPDATE customers SET tier = ''gold'' WHERE id = 2", "counts": {"customers": 1}, "self_approved": true}', '0d6be864d137c2e12258498711c16f4de9f74c08b57b4543716a32f4b547576f');
INSERT INTO ordergate.audit_events VALUES (3, '2027-01-02T14:54:19.293171+00:00', 'terminal:dba', 1, '"customers"', '{"kind": "applied", "name": "dba", "conversation": "terminal:4996286ff4ed4ce09a28849d61352b8e", "words": "UPDATE customers SET tier = ''gold'' WHERE id = 2", "sql": "UPDATE customers SET tier = ''gold'' WHERE id = 2", "counts": {"customers": 1}, "self_approved": true}', '01ae0d39ef6760740742c3c48b6581ccf67d388a7ad1bc9757662921a91ba3a3');
INSERT INTO ordergate.audit_events VALUES (4, '2027-01-02T14:54:24.518604+00:00', 'U0REQUESTER', 2, '"orders"', '{"kind": "proposed", "name": "requester", "conversation": "C0ORDERS:1798901663.446289", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901663446289", "words": "```UPDATE orders SET amount = amount + 1 WHERE id = 1002```", "sql": "UPDATE orders SET amount = amount + 1 WHERE id = 1002", "counts": {"orders": 1}}', '089b0395d0cb8f7bec3609249161f2b5c942bbf19477c3a6bdb8de749567ed1a');
INSERT INTO ordergate.audit_events VALUES (5, '2027-01-02T14:54:24.576342+00:00', 'U0REQUESTER', 3, '"orders"', '{"kind": "proposed", "name": "requester", "conversation": "C0ORDERS:1798901664.539499", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901664539499", "words": "```UPDATE orders SET note = ''reminded'' WHERE id = 1001```", "sql": "UPDATE orders SET note = ''reminded'' WHERE id = 1001", "counts": {"orders": 1}}', '2e168e545ed51d8d7ba6941e334189bed687970f0dddd5fff014b345cae68728');
INSERT INTO ordergate.audit_events VALUES (6, '2027-01-02T14:54:24.662202+00:00', 'U0REQUESTER', 4, '"orders"', '{"kind": "proposed", "name": "requester", "conversation": "C0ORDERS:1798901664.592448", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901664592448", "words": "```UPDATE orders SET note = ''expired'' WHERE id = 1004```", "sql": "UPDATE orders SET note = ''expired'' WHERE id = 1004", "counts": {"orders": 1}}', '8cc70d334e5dde121ec4c4812c50c679d83d418f3e993ff229d1d245c069d4d2');
INSERT INTO ordergate.audit_events VALUES (7, '2027-01-02T14:54:24.743223+00:00', 'U0REQUESTER', 5, '"payments"', '{"kind": "proposed", "name": "requester", "conversation": "C0ORDERS:1798901664.675357", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901664675357", "words": "```UPDATE payments SET amount = amount + 1 WHERE id = 1```", "sql": "UPDATE payments SET amount = amount + 1 WHERE id = 1", "counts": {"payments": 1}}', 'abaefa8f1c45d349e884f0c1f6d0386d5a63b25e987583e497966bdc08d5705a');
INSERT INTO ordergate.audit_events VALUES (8, '2027-01-02T14:54:24.794795+00:00', 'U0DBA', 5, '"payments"', '{"kind": "approved", "name": "dba", "conversation": "C0ORDERS:1798901664.675357", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901664675357", "words": "```UPDATE payments SET amount = amount + 1 WHERE id = 1```", "sql": "UPDATE payments SET amount = amount + 1 WHERE id = 1", "counts": {"payments": 1}}', 'e0d33bcab656cde3583a9dce6004244867528e75a4f6dad25e1ff42b05b39267');
INSERT INTO ordergate.audit_events VALUES (9, '2027-01-02T14:54:24.856232+00:00', 'U0REQUESTER', 6, '"orders""order_items"', '{"kind": "proposed", "name": "requester", "conversation": "C0ORDERS:1798901664.810331", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901664810331", "words": "```DELETE FROM orders WHERE id = 1003```", "sql": "DELETE FROM orders WHERE id = 1003", "counts": {"orders": 1, "order_items": 2}}', '17876511d55130c7159124015a6139cfd98750f5738ce2374ee628d9a5099ff1');
INSERT INTO ordergate.audit_events VALUES (10, '2027-01-02T14:54:24.893441+00:00', 'U0DBA', 6, '"orders""order_items"', '{"kind": "approved", "name": "dba", "conversation": "C0ORDERS:1798901664.810331", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901664810331", "words": "```DELETE FROM orders WHERE id = 1003```", "sql": "DELETE FROM orders WHERE id = 1003", "counts": {"orders": 1, "order_items": 2}}', 'b30b5c17456a7cb456e0542320635f061e25b0c40e7d4e14b5c4848252f26b70');
INSERT INTO ordergate.audit_events VALUES (11, '2027-01-02T14:54:24.921736+00:00', 'U0DBA', 6, '"orders""order_items"', '{"kind": "applied", "name": "dba", "conversation": "C0ORDERS:1798901664.810331", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901664810331", "words": "```DELETE FROM orders WHERE id = 1003```", "sql": "DELETE FROM orders WHERE id = 1003", "counts": {"orders": 1, "order_items": 2}}', '0dfb30f3c10d630629843a9ed26e3f8d84769e9a7034d9e33ad0d646c2e9d0a2');
INSERT INTO ordergate.audit_events VALUES (12, '2027-01-02T14:54:25.010261+00:00', 'U0REQUESTER', NULL, '"customers"', '{"kind": "read", "name": "requester", "conversation": "C0ORDERS:1798901664.956032", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901664956032", "words": "who is customer 1?", "sql": "SELECT name FROM customers WHERE id = 1", "counts": {"customers": 1}}', '768309d8c4ab6b6a6a709577d90e80389d4a59c03734158891c3104a5f629346');
INSERT INTO ordergate.audit_events VALUES (13, '2027-01-02T14:54:25.095995+00:00', 'U0REQUESTER', NULL, '"page_views"', '{"kind": "read", "name": "requester", "conversation": "C0ORDERS:1798901665.029378", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901665029378", "words": "how many page views are there?", "sql": "SELECT count(*) AS n FROM page_views", "counts": {"page_views": 1}}', '97f6eca956d3574e94b9705b53d9b58339efb10bd56ff5efac7ae2d7877a82a4');
INSERT INTO ordergate.audit_events VALUES (14, '2027-01-02T14:54:25.207577+00:00', 'U0REQUESTER', 7, '"orders"', '{"kind": "proposed", "name": "requester", "conversation": "C0ORDERS:1798901665.126544", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901665126544", "words": "raise order 1005 by one", "sql": "UPDATE orders SET amount = amount + 1 WHERE id = 1005", "reason": "Asked for.", "counts": {"orders": 1}}', '1c65980129e2358345b88703c47b364981990a3ecd43880d5164127b6b105edf');
INSERT INTO ordergate.audit_events VALUES (15, '2027-01-02T14:54:25.257501+00:00', 'U0DBA', 7, '"orders"', '{"kind": "approved", "name": "dba", "conversation": "C0ORDERS:1798901665.126544", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901665126544", "words": "raise order 1005 by one", "sql": "UPDATE orders SET amount = amount + 1 WHERE id = 1005", "counts": {"orders": 1}}', '8952c12a818239fb79b297dce19927b6e6a3be3b9b0368ee20c1e1744a670cd4');
INSERT INTO ordergate.audit_events VALUES (16, '2027-01-02T14:54:25.265917+00:00', 'U0DBA', 7, '"orders"', '{"kind": "applied", "name": "dba", "conversation": "C0ORDERS:1798901665.126544", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901665126544", "words": "raise order 1005 by one", "sql": "UPDATE orders SET amount = amount + 1 WHERE id = 1005", "counts": {"orders": 1}}', 'c7fb2c10d19992e09bc660959a4c762f99b3a4997b9ba220d506f9807af1e56f');
INSERT INTO ordergate.audit_events VALUES (17, '2027-01-02T14:54:25.324986+00:00', 'U0REQUESTER', 8, '"order_items"', '{"kind": "proposed", "name": "requester", "conversation": "C0ORDERS:1798901665.300612", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901665300612", "words": "```UPDATE order_items SET quantity = quantity + 1 WHERE order_id = 1006```", "sql": "UPDATE order_items SET quantity = quantity + 1 WHERE order_id = 1006", "counts": {"order_items": 1}}', 'a7e7ac0ac9157e3746d65de3591a4bf4b28ca29b4c66f6cab98513b4978b6cfa');
INSERT INTO ordergate.audit_events VALUES (18, '2027-01-02T14:54:25.366179+00:00', 'U0DBA', 8, '"order_items"', '{"kind": "approved", "name": "dba", "conversation": "C0ORDERS:1798901665.300612", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901665300612", "words": "```UPDATE order_items SET quantity = quantity + 1 WHERE order_id = 1006```", "sql": "UPDATE order_items SET quantity = quantity + 1 WHERE order_id = 1006", "counts": {"order_items": 1}}', 'c43b9a0690d0924b3328ca6ccf7ea830dae63c1f7b591fe9bc210742fc1e2666');
INSERT INTO ordergate.audit_events VALUES (19, '2027-01-02T14:54:25.379513+00:00', 'U0DBA', 8, '"order_items"', '{"kind": "applied", "name": "dba", "conversation": "C0ORDERS:1798901665.300612", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901665300612", "words": "```UPDATE order_items SET quantity = quantity + 1 WHERE order_id = 1006```", "sql": "UPDATE order_items SET quantity = quantity + 1 WHERE order_id = 1006", "counts": {"order_items": 1}}', '012eaa6f0892d015da156a4c6617a9f57bcaa95d1942851cd13a222a6e7e3a05');
INSERT INTO ordergate.audit_events VALUES (20, '2027-01-02T14:54:25.418105+00:00', 'U0REQUESTER', 9, '"payments"', '{"kind": "proposed", "name": "requester", "conversation": "C0ORDERS:1798901665.385789", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901665385789", "words": "```UPDATE payments SET amount = amount + 1 WHERE id = 2```", "sql": "UPDATE payments SET amount = amount + 1 WHERE id = 2", "counts": {"payments": 1}}', 'b4e1ec72a415ca370b6584a8e1426ef6a974e292ab97af7bbf37b6645a7f4551');
INSERT INTO ordergate.changes VALUES (1, '18c9a39689d8413696625f13fc13ccc5:sql', '9f87e8bbe19c94e8763938f0b37a4781', 'terminal:4996286ff4ed4ce09a28849d61352b8e', 'terminal:dba', 'd7ad98bdc9f7eb0af753ca5386a87c1e7b8fdb3ff762be8ab0b46d73b6aef204', 'applied', true, NULL, 1798901659.291901, '{"id":1,"state":"applied","database":"shop_17152_1 on 127.0.0.1","request":{"id":"18c9a39689d8413696625f13fc13ccc5","conversation":"terminal:4996286ff4ed4ce09a28849d61352b8e","person":{"id":"terminal:dba","name":"dba","groups":[],"operator":true,"locale":"en","time_zone":"UTC"},"words":"UPDATE customers SET tier = ''gold'' WHERE id = 2","sent_at":"2027-01-02T14:54:19.013403Z","link":null,"private":true,"channel":null},"reason":"","summary":{"statements":["UPDATE customers SET tier = ''gold'' WHERE id = 2"],"effects":[{"table":"customers","action":"update","count":1,"columns":["id","tier"],"set_columns":["tier"],"sample":[{"before":[2,"basic"],"after":[2,"gold"]}],"cascade":false,"statement":0}],"warnings":[],"plain_insert":false,"unseen_effects":false},"authors":["terminal:dba"],"requirement":{"approvals":1,"approvers":["U0DBA","U0DBA2"],"rule":null,"self_approval":false},"created_at":"2027-01-02T14:54:19.156302Z","expires_at":"2126-12-09T14:54:19.156302Z","approvals":[{"person":{"id":"terminal:dba","name":"dba","groups":[],"operator":true,"locale":"en","time_zone":"UTC"},"at":"2027-01-02T14:54:19.181021Z","own":true}],"outcome":{"at":"2027-01-02T14:54:19.291901Z","by":null,"note":null,"new_keys":[],"undo_until":"2126-12-09T14:54:19.291908Z","successor":null},"replaces":null,"moved":null,"editor":null,"undoes":null,"undone_by":null,"drifts":0}');
INSERT INTO ordergate.changes VALUES (2, '1798901663.446289:C0ORDERS:sql', '9f87e8bbe19c94e8763938f0b37a4781', 'C0ORDERS:1798901663.446289', 'U0REQUESTER', '322ed98f9541881331b7ce606987d3b9b7f324b07bfa55037ce9aea98a5826d2', 'pending', true, 4952487264.515589, NULL, '{"id":0,"state":"pending","database":"shop_17152_1 on 127.0.0.1","request":{"id":"1798901663.446289:C0ORDERS","conversation":"C0ORDERS:1798901663.446289","person":{"id":"U0REQUESTER","name":"requester","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"words":"```UPDATE orders SET amount = amount + 1 WHERE id = 1002```","sent_at":"2027-01-02T14:54:23.504761Z","link":"https://workspace.slack.test/archives/C0ORDERS/p1798901663446289","private":false,"channel":"C0ORDERS"},"reason":"","summary":{"statements":["UPDATE orders SET amount = amount + 1 WHERE id = 1002"],"effects":[{"table":"orders","action":"update","count":1,"columns":["id","amount"],"set_columns":["amount"],"sample":[{"before":[1002,"850.00"],"after":[1002,"851.00"]}],"cascade":false,"statement":0}],"warnings":[],"plain_insert":false,"unseen_effects":false},"authors":["U0REQUESTER"],"requirement":{"approvals":1,"approvers":["U0DBA","U0DBA2"],"rule":null,"self_approval":false},"created_at":"2027-01-02T14:54:24.515589Z","expires_at":"2126-12-09T14:54:24.515589Z","approvals":[],"outcome":null,"replaces":null,"moved":null,"editor":null,"undoes":null,"undone_by":null,"drifts":0}');
INSERT INTO ordergate.changes VALUES (3, '1798901664.539499:C0ORDERS:sql', '9f87e8bbe19c94e8763938f0b37a4781', 'C0ORDERS:1798901664.539499', 'U0REQUESTER', 'f7f008f8f7870c9366ccabec2a0c3fe651e12dd1d75cd713ed672c320b8ce752', 'pending', true, 4952487264.574842, NULL, '{"id":0,"state":"pending","database":"shop_17152_1 on 127.0.0.1","request":{"id":"1798901664.539499:C0ORDERS","conversation":"C0ORDERS:1798901664.539499","person":{"id":"U0REQUESTER","name":"requester","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"words":"```UPDATE orders SET note = ''reminded'' WHERE id = 1001```","sent_at":"2027-01-02T14:54:24.544839Z","link":"https://workspace.slack.test/archives/C0ORDERS/p1798901664539499","private":false,"channel":"C0ORDERS"},"reason":"","summary":{"statements":["UPDATE orders SET note = ''reminded'' WHERE id = 1001"],"effects":[{"table":"orders","action":"update","count":1,"columns":["id","note"],"set_columns":["note"],"sample":[{"before":[1001,null],"after":[1001,"reminded"]}],"cascade":false,"statement":0}],"warnings":[],"plain_insert":false,"unseen_effects":false},"authors":["U0REQUESTER"],"requirement":{"approvals":1,"approvers":["U0DBA","U0DBA2"],"rule":null,"self_approval":false},"created_at":"2027-01-02T14:54:24.574842Z","expires_at":"2126-12-09T14:54:24.574842Z","approvals":[],"outcome":null,"replaces":null,"moved":null,"editor":null,"undoes":null,"undone_by":null,"drifts":0}');
INSERT INTO ordergate.changes VALUES (4, '1798901664.592448:C0ORDERS:sql', '9f87e8bbe19c94e8763938f0b37a4781', 'C0ORDERS:1798901664.592448', 'U0REQUESTER', 'eb8e858f8c7f64988f70026accc4e72094e6a546bedec5bb6381fd84901f4d5c', 'pending', true, 4952487264.656089, NULL, '{"id":0,"state":"pending","database":"shop_17152_1 on 127.0.0.1","request":{"id":"1798901664.592448:C0ORDERS","conversation":"C0ORDERS:1798901664.592448","person":{"id":"U0REQUESTER","name":"requester","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"words":"```UPDATE orders SET note = ''expired'' WHERE id = 1004```","sent_at":"2027-01-02T14:54:24.595151Z","link":"https://workspace.slack.test/archives/C0ORDERS/p1798901664592448","private":false,"channel":"C0ORDERS"},"reason":"","summary":{"statements":["UPDATE orders SET note = ''expired'' WHERE id = 1004"],"effects":[{"table":"orders","action":"update","count":1,"columns":["id","note"],"set_columns":["note"],"sample":[{"before":[1004,""],"after":[1004,"expired"]}],"cascade":false,"statement":0}],"warnings":[],"plain_insert":false,"unseen_effects":false},"authors":["U0REQUESTER"],"requirement":{"approvals":1,"approvers":["U0DBA","U0DBA2"],"rule":null,"self_approval":false},"created_at":"2027-01-02T14:54:24.656089Z","expires_at":"2126-12-09T14:54:24.656089Z","approvals":[],"outcome":null,"replaces":null,"moved":null,"editor":null,"undoes":null,"undone_by":null,"drifts":0}');
INSERT INTO ordergate.changes VALUES (6, '1798901664.810331:C0ORDERS:sql', '9f87e8bbe19c94e8763938f0b37a4781', 'C0ORDERS:1798901664.810331', 'U0REQUESTER', '2cc340c73d124cef1c61402d84f43ee2a1a78e62414b95b349c93cd94cb1918c', 'applied', true, NULL, 1798901664.920974, '{"id":6,"state":"applied","database":"shop_17152_1 on 127.0.0.1","request":{"id":"1798901664.810331:C0ORDERS","conversation":"C0ORDERS:1798901664.810331","person":{"id":"U0REQUESTER","name":"requester","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"words":"```DELETE FROM orders WHERE id = 1003```","sent_at":"2027-01-02T14:54:24.814923Z","link":"https://workspace.slack.test/archives/C0ORDERS/p1798901664810331","private":false,"channel":"C0ORDERS"},"reason":"","summary":{"statements":["DELETE FROM orders WHERE id = 1003"],"effects":[{"table":"orders","action":"delete","count":1,"columns":["id","customer_id","amount","status","note","placed_on"],"set_columns":[],"sample":[{"before":[1003,4,"3200.00","Cancelled","delete from list","2026-02-28"],"after":null}],"cascade":false,"statement":0},{"table":"order_items","action":"delete","count":2,"columns":["order_id","line","sku","quantity"],"set_columns":[],"sample":[{"before":[1003,1,"POT-2",1],"after":null},{"before":[1003,2,"CUP-4",12],"after":null}],"cascade":true,"statement":0}],"warnings":[],"plain_insert":false,"unseen_effects":false},"authors":["U0REQUESTER"],"requirement":{"approvals":1,"approvers":["U0DBA","U0DBA2"],"rule":null,"self_approval":false},"created_at":"2027-01-02T14:54:24.854555Z","expires_at":"2126-12-09T14:54:24.854555Z","approvals":[{"person":{"id":"U0DBA","name":"dba","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"at":"2027-01-02T14:54:24.862159Z","own":false}],"outcome":{"at":"2027-01-02T14:54:24.920974Z","by":null,"note":null,"new_keys":[],"undo_until":"2126-12-09T14:54:24.920981Z","successor":null},"replaces":null,"moved":null,"editor":null,"undoes":null,"undone_by":null,"drifts":0}');
INSERT INTO ordergate.changes VALUES (7, '1798901665.126544:C0ORDERS:1:0', '9f87e8bbe19c94e8763938f0b37a4781', 'C0ORDERS:1798901665.126544', 'U0REQUESTER', '3aa1f41bdb08faa522c4961dfa845092897177221bd6e96df39b18ccc0f19629', 'applied', true, NULL, 1798901665.265603, '{"id":7,"state":"applied","database":"shop_17152_1 on 127.0.0.1","request":{"id":"1798901665.126544:C0ORDERS","conversation":"C0ORDERS:1798901665.126544","person":{"id":"U0REQUESTER","name":"requester","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"words":"raise order 1005 by one","sent_at":"2027-01-02T14:54:25.134587Z","link":"https://workspace.slack.test/archives/C0ORDERS/p1798901665126544","private":false,"channel":"C0ORDERS"},"reason":"Asked for.","summary":{"statements":["UPDATE orders SET amount = amount + 1 WHERE id = 1005"],"effects":[{"table":"orders","action":"update","count":1,"columns":["id","amount"],"set_columns":["amount"],"sample":[{"before":[1005,"1500.00"],"after":[1005,"1501.00"]}],"cascade":false,"statement":0}],"warnings":[],"plain_insert":false,"unseen_effects":false},"authors":["U0REQUESTER"],"requirement":{"approvals":1,"approvers":["U0DBA","U0DBA2"],"rule":null,"self_approval":false},"created_at":"2027-01-02T14:54:25.204460Z","expires_at":"2126-12-09T14:54:25.204460Z","approvals":[{"person":{"id":"U0DBA","name":"dba","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"at":"2027-01-02T14:54:25.238355Z","own":false}],"outcome":{"at":"2027-01-02T14:54:25.265603Z","by":null,"note":null,"new_keys":[],"undo_until":"2126-12-09T14:54:25.265606Z","successor":null},"replaces":null,"moved":null,"editor":null,"undoes":null,"undone_by":null,"drifts":0}');
INSERT INTO ordergate.changes VALUES (5, '1798901664.675357:C0ORDERS:sql', '9f87e8bbe19c94e8763938f0b37a4781', 'C0ORDERS:1798901664.675357', 'U0REQUESTER', 'faf5ccf1e95412eb53699abe72fc3498cd948acdf3a4157803b81db55dfdbae1', 'pending', true, 4952487264.74069, NULL, '{"id":5,"state":"pending","database":"shop_17152_1 on 127.0.0.1","request":{"id":"1798901664.675357:C0ORDERS","conversation":"C0ORDERS:1798901664.675357","person":{"id":"U0REQUESTER","name":"requester","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"words":"```UPDATE payments SET amount = amount + 1 WHERE id = 1```","sent_at":"2027-01-02T14:54:24.687326Z","link":"https://workspace.slack.test/archives/C0ORDERS/p1798901664675357","private":false,"channel":"C0ORDERS"},"reason":"","summary":{"statements":["UPDATE payments SET amount = amount + 1 WHERE id = 1"],"effects":[{"table":"payments","action":"update","count":1,"columns":["id","amount"],"set_columns":["amount"],"sample":[{"before":[1,"1200.00"],"after":[1,"1201.00"]}],"cascade":false,"statement":0}],"warnings":[],"plain_insert":false,"unseen_effects":false},"authors":["U0REQUESTER"],"requirement":{"approvals":2,"approvers":["U0DBA","U0DBA2"],"rule":"rule 1 (payments)","self_approval":false},"created_at":"2027-01-02T14:54:24.740690Z","expires_at":"2126-12-09T14:54:24.740690Z","approvals":[{"person":{"id":"U0DBA","name":"dba","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"at":"2027-01-02T14:54:24.764616Z","own":false}],"outcome":null,"replaces":null,"moved":null,"editor":null,"undoes":null,"undone_by":null,"drifts":0}');
INSERT INTO ordergate.changes VALUES (9, '1798901665.385789:C0ORDERS:sql', '9f87e8bbe19c94e8763938f0b37a4781', 'C0ORDERS:1798901665.385789', 'U0REQUESTER', '9471b0d122a93b42f8c80cf509aaae7c1b3730abc444b4ed31121940dd8e369d', 'pending', true, 4952487265.41652, NULL, '{"id":0,"state":"pending","database":"shop_17152_1 on 127.0.0.1","request":{"id":"1798901665.385789:C0ORDERS","conversation":"C0ORDERS:1798901665.385789","person":{"id":"U0REQUESTER","name":"requester","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"words":"```UPDATE payments SET amount = amount + 1 WHERE id = 2```","sent_at":"2027-01-02T14:54:25.387675Z","link":"https://workspace.slack.test/archives/C0ORDERS/p1798901665385789","private":false,"channel":"C0ORDERS"},"reason":"","summary":{"statements":["UPDATE payments SET amount = amount + 1 WHERE id = 2"],"effects":[{"table":"payments","action":"update","count":1,"columns":["id","amount"],"set_columns":["amount"],"sample":[{"before":[2,"560.25"],"after":[2,"561.25"]}],"cascade":false,"statement":0}],"warnings":[],"plain_insert":false,"unseen_effects":false},"authors":["U0REQUESTER"],"requirement":{"approvals":2,"approvers":["U0DBA","U0DBA2"],"rule":"rule 1 (payments)","self_approval":false},"created_at":"2027-01-02T14:54:25.416520Z","expires_at":"2126-12-09T14:54:25.416520Z","approvals":[],"outcome":null,"replaces":null,"moved":null,"editor":null,"undoes":null,"undone_by":null,"drifts":0}');
INSERT INTO ordergate.changes VALUES (8, '1798901665.300612:C0ORDERS:sql', '9f87e8bbe19c94e8763938f0b37a4781', 'C0ORDERS:1798901665.300612', 'U0REQUESTER', 'd733a4defa25e26ba0e54fc103b7a0562161ab37c6bf13c9f01a671974547e7c', 'applied', true, NULL, 1798901665.378558, '{"id":8,"state":"applied","database":"shop_17152_1 on 127.0.0.1","request":{"id":"1798901665.300612:C0ORDERS","conversation":"C0ORDERS:1798901665.300612","person":{"id":"U0REQUESTER","name":"requester","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"words":"```UPDATE order_items SET quantity = quantity + 1 WHERE order_id = 1006```","sent_at":"2027-01-02T14:54:25.302717Z","link":"https://workspace.slack.test/archives/C0ORDERS/p1798901665300612","private":false,"channel":"C0ORDERS"},"reason":"","summary":{"statements":["UPDATE order_items SET quantity = quantity + 1 WHERE order_id = 1006"],"effects":[{"table":"order_items","action":"update","count":1,"columns":["order_id","line","quantity"],"set_columns":["quantity"],"sample":[{"before":[1006,1,1],"after":[1006,1,2]}],"cascade":false,"statement":0}],"warnings":[],"plain_insert":false,"unseen_effects":false},"authors":["U0REQUESTER"],"requirement":{"approvals":1,"approvers":["U0DBA","U0DBA2"],"rule":null,"self_approval":false},"created_at":"2027-01-02T14:54:25.323275Z","expires_at":"2126-12-09T14:54:25.323275Z","approvals":[{"person":{"id":"U0DBA","name":"dba","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"at":"2027-01-02T14:54:25.335547Z","own":false}],"outcome":{"at":"2027-01-02T14:54:25.378558Z","by":null,"note":null,"new_keys":[],"undo_until":"2126-12-09T14:54:25.378563Z","successor":null},"replaces":null,"moved":null,"editor":null,"undoes":null,"undone_by":null,"drifts":0}');
INSERT INTO ordergate.posts VALUES (1, 'card 2', 'C0ORDERS', '1798901663.446289', '1798901663.446289:C0ORDERS', 2, 1798901664.5227456, '1798901664.527361', '674f8f5b5b603a397d97e967296707af');
INSERT INTO ordergate.posts VALUES (2, 'card 3', 'C0ORDERS', '1798901664.539499', '1798901664.539499:C0ORDERS', 3, 1798901664.5781896, '1798901664.582428', '96e43e7b26209d3f522049bd556fef07');
INSERT INTO ordergate.posts VALUES (3, 'card 4', 'C0ORDERS', '1798901664.592448', '1798901664.592448:C0ORDERS', 4, 1798901664.6638298, '1798901664.671277', 'f6d2c4dc81cbc0077c7895926b7634c4');
INSERT INTO ordergate.posts VALUES (4, 'card 5', 'C0ORDERS', '1798901664.675357', '1798901664.675357:C0ORDERS', 5, 1798901664.747146, '1798901664.751879', '0b0f4d11bdd638b8a05ced351788f10b');
INSERT INTO ordergate.posts VALUES (5, 'line e0d33bcab656', 'C0ORDERS', '1798901664.675357', '1798901664.764634:3696d2d8d6e2', 5, 1798901664.7979171, '1798901664.802605', 'a4ac3c1cb6a761db2b66a88e0f9ffe0a');
INSERT INTO ordergate.posts VALUES (6, 'card 6', 'C0ORDERS', '1798901664.810331', '1798901664.810331:C0ORDERS', 6, 1798901664.8573365, '1798901664.860068', '135970f7a7a6dd3b51fb076f19c3f4a8');
INSERT INTO ordergate.posts VALUES (7, 'line 0dfb30f3c10d', 'C0ORDERS', '1798901664.810331', '1798901664.862174:f2d0cf66fc24', 6, 1798901664.9246354, '1798901664.933578', 'af78917ec5dda6e6a3ec01e638b5eb15');
INSERT INTO ordergate.posts VALUES (8, '1798901664.956032:C0ORDERS:1:0', 'C0ORDERS', '1798901664.956032', '1798901664.956032:C0ORDERS', NULL, 1798901665.011446, '1798901665.013842', '4dd4594853cabae37177d4e65b0d6fad');
INSERT INTO ordergate.posts VALUES (9, '1798901664.956032:C0ORDERS:2', 'C0ORDERS', '1798901664.956032', '1798901664.956032:C0ORDERS', NULL, 1798901665.0197818, '1798901665.024032', 'streamed');
INSERT INTO ordergate.posts VALUES (10, '1798901665.029378:C0ORDERS:1:0', 'C0ORDERS', '1798901665.029378', '1798901665.029378:C0ORDERS', NULL, 1798901665.097956, '1798901665.100696', '69d0653e3e4db725dfc5f6eadc229592');
INSERT INTO ordergate.posts VALUES (11, 'card 7', 'C0ORDERS', '1798901665.126544', '1798901665.126544:C0ORDERS', 7, 1798901665.2103899, '1798901665.213490', 'fc3584d5647f1f379b4efbcab1c078c5');
INSERT INTO ordergate.posts VALUES (12, 'line c7fb2c10d199', 'C0ORDERS', '1798901665.126544', '1798901665.238372:e7009c3401e9', 7, 1798901665.267594, '1798901665.274573', 'feb960039ebea9bd90d0c6058cd6b234');
INSERT INTO ordergate.posts VALUES (13, 'card 8', 'C0ORDERS', '1798901665.300612', '1798901665.300612:C0ORDERS', 8, 1798901665.32596, '1798901665.328438', '9e720a8f209756bfc437be9a8fed2d94');
INSERT INTO ordergate.posts VALUES (14, 'line 012eaa6f0892', 'C0ORDERS', '1798901665.300612', '1798901665.335566:1449b55f44bc', 8, 1798901665.3828526, NULL, NULL);
INSERT INTO ordergate.posts VALUES (15, 'card 9', 'C0ORDERS', '1798901665.385789', '1798901665.385789:C0ORDERS', 9, 1798901665.4193199, '1798901665.422008', '65f22ae2499fd3acbeba54525b5e3f76');
INSERT INTO ordergate.replicas VALUES ('f8373272265548c88444b1366f8d7eb7', 1798901665.433873);
INSERT INTO ordergate.row_images VALUES (1, 'plan', '\x7b2276657273696f6e223a312c227374657073223a5b7b2273716c223a2255504441544520637573746f6d657273205345542074696572203d2027676f6c6427205748455245206964203d2032222c2264656c746173223a5b7b227461626c65223a5b227075626c6963222c22637573746f6d657273225d2c22616374696f6e223a22757064617465222c226265666f7265223a7b22636f6c756d6e73223a5b226964222c2274696572225d2c22636f756e74223a312c2276616c756573223a5b322c226261736963225d2c22626c6f6273223a66616c73657d2c226166746572223a7b22636f6c756d6e73223a5b2274696572225d2c22636f756e74223a312c2276616c756573223a5b22676f6c64225d2c22626c6f6273223a66616c73657d2c2261737369676e6564223a5b2274696572225d2c226c617465223a7b7d2c226c6f6f7365223a5b5d2c22766961223a6e756c6c2c227365656e223a6e756c6c7d5d7d5d2c22736861706573223a5b5b227075626c6963222c22637573746f6d657273222c226364336636383763343865663063616538313363393536643565326136363261225d5d2c22756e646f223a66616c73652c227a6f6e65223a224574632f555443222c227472696767657273223a5b5b227075626c6963222c22637573746f6d657273222c5b5d5d5d7d');
INSERT INTO ordergate.row_images VALUES (1, 'images', '\x7b2276657273696f6e223a312c227374657073223a5b5b7b227461626c65223a5b227075626c6963222c22637573746f6d657273225d2c22616374696f6e223a22757064617465222c226265666f7265223a7b22636f6c756d6e73223a5b226964222c226e616d65222c22656d61696c222c2274696572225d2c22636f756e74223a312c2276616c756573223a5b322c225a6fc3ab204f274e65696c222c227a6f65406578616d706c652e636f6d222c226261736963225d2c22626c6f6273223a66616c73657d2c226166746572223a7b22636f6c756d6e73223a5b226964222c2274696572225d2c22636f756e74223a312c2276616c756573223a5b322c22676f6c64225d2c22626c6f6273223a66616c73657d2c2261737369676e6564223a5b2274696572225d2c226c617465223a7b7d2c226c6f6f7365223a5b5d2c22766961223a6e756c6c2c227365656e223a6e756c6c7d5d5d2c227a6f6e65223a224574632f555443222c227472616e73616374696f6e223a5b22373433222c22313739383930313635362e36353932363520313739383930313635362e313536313232225d2c227477696e73223a5b5d7d');
INSERT INTO ordergate.row_images VALUES (2, 'plan', '\x7b2276657273696f6e223a312c227374657073223a5b7b2273716c223a22555044415445206f72646572732053455420616d6f756e74203d20616d6f756e74202b2031205748455245206964203d2031303032222c2264656c746173223a5b7b227461626c65223a5b227075626c6963222c226f7264657273225d2c22616374696f6e223a22757064617465222c226265666f7265223a7b22636f6c756d6e73223a5b226964222c22616d6f756e74225d2c22636f756e74223a312c2276616c756573223a5b313030322c223835302e3030225d2c22626c6f6273223a66616c73657d2c226166746572223a7b22636f6c756d6e73223a5b22616d6f756e74225d2c22636f756e74223a312c2276616c756573223a5b223835312e3030225d2c22626c6f6273223a66616c73657d2c2261737369676e6564223a5b22616d6f756e74225d2c226c617465223a7b7d2c226c6f6f7365223a5b5d2c22766961223a6e756c6c2c227365656e223a6e756c6c7d5d7d5d2c22736861706573223a5b5b227075626c6963222c226f7264657273222c226231646438336264323666623065363936616438316630373834353230323730225d5d2c22756e646f223a66616c73652c227a6f6e65223a224574632f555443222c227472696767657273223a5b5b227075626c6963222c226f7264657273222c5b5d5d5d7d');
INSERT INTO ordergate.row_images VALUES (3, 'plan', '\x7b2276657273696f6e223a312c227374657073223a5b7b2273716c223a22555044415445206f726465727320534554206e6f7465203d202772656d696e64656427205748455245206964203d2031303031222c2264656c746173223a5b7b227461626c65223a5b227075626c6963222c226f7264657273225d2c22616374696f6e223a22757064617465222c226265666f7265223a7b22636f6c756d6e73223a5b226964222c226e6f7465225d2c22636f756e74223a312c2276616c756573223a5b313030312c6e756c6c5d2c22626c6f6273223a66616c73657d2c226166746572223a7b22636f6c756d6e73223a5b226e6f7465225d2c22636f756e74223a312c2276616c756573223a5b2272656d696e646564225d2c22626c6f6273223a66616c73657d2c2261737369676e6564223a5b226e6f7465225d2c226c617465223a7b7d2c226c6f6f7365223a5b5d2c22766961223a6e756c6c2c227365656e223a6e756c6c7d5d7d5d2c22736861706573223a5b5b227075626c6963222c226f7264657273222c226231646438336264323666623065363936616438316630373834353230323730225d5d2c22756e646f223a66616c73652c227a6f6e65223a224574632f555443222c227472696767657273223a5b5b227075626c6963222c226f7264657273222c5b5d5d5d7d');
INSERT INTO ordergate.row_images VALUES (4, 'plan', '\x7b2276657273696f6e223a312c227374657073223a5b7b2273716c223a22555044415445206f726465727320534554206e6f7465203d20276578706972656427205748455245206964203d2031303034222c2264656c746173223a5b7b227461626c65223a5b227075626c6963222c226f7264657273225d2c22616374696f6e223a22757064617465222c226265666f7265223a7b22636f6c756d6e73223a5b226964222c226e6f7465225d2c22636f756e74223a312c2276616c756573223a5b313030342c22225d2c22626c6f6273223a66616c73657d2c226166746572223a7b22636f6c756d6e73223a5b226e6f7465225d2c22636f756e74223a312c2276616c756573223a5b2265787069726564225d2c22626c6f6273223a66616c73657d2c2261737369676e6564223a5b226e6f7465225d2c226c617465223a7b7d2c226c6f6f7365223a5b5d2c22766961223a6e756c6c2c227365656e223a6e756c6c7d5d7d5d2c22736861706573223a5b5b227075626c6963222c226f7264657273222c226231646438336264323666623065363936616438316630373834353230323730225d5d2c22756e646f223a66616c73652c227a6f6e65223a224574632f555443222c227472696767657273223a5b5b227075626c6963222c226f7264657273222c5b5d5d5d7d');
INSERT INTO ordergate.row_images VALUES (5, 'plan', '\x7b2276657273696f6e223a312c227374657073223a5b7b2273716c223a22555044415445207061796d656e74732053455420616d6f756e74203d20616d6f756e74202b2031205748455245206964203d2031222c2264656c746173223a5b7b227461626c65223a5b227075626c6963222c227061796d656e7473225d2c22616374696f6e223a22757064617465222c226265666f7265223a7b22636f6c756d6e73223a5b226964222c22616d6f756e74225d2c22636f756e74223a312c2276616c756573223a5b312c22313230302e3030225d2c22626c6f6273223a66616c73657d2c226166746572223a7b22636f6c756d6e73223a5b22616d6f756e74225d2c22636f756e74223a312c2276616c756573223a5b22313230312e3030225d2c22626c6f6273223a66616c73657d2c2261737369676e6564223a5b22616d6f756e74225d2c226c617465223a7b7d2c226c6f6f7365223a5b5d2c22766961223a6e756c6c2c227365656e223a6e756c6c7d5d7d5d2c22736861706573223a5b5b227075626c6963222c227061796d656e7473222c223862623762386464316561633839623730363731616665353534656164333263225d5d2c22756e646f223a66616c73652c227a6f6e65223a224574632f555443222c227472696767657273223a5b5b227075626c6963222c227061796d656e7473222c5b5d5d5d7d');
INSERT INTO ordergate.row_images VALUES (6, 'plan', '\x7b2276657273696f6e223a312c227374657073223a5b7b2273716c223a2244454c4554452046524f4d206f7264657273205748455245206964203d2031303033222c2264656c746173223a5b7b227461626c65223a5b227075626c6963222c226f7264657273225d2c22616374696f6e223a2264656c657465222c226265666f7265223a7b22636f6c756d6e73223a5b226964222c22637573746f6d65725f6964222c22616d6f756e74222c22737461747573222c226e6f7465222c22706c616365645f6f6e225d2c22636f756e74223a312c2276616c756573223a5b313030332c342c22333230302e3030222c2243616e63656c6c6564222c2264656c6574652066726f6d206c697374222c22323032362d30322d3238225d2c22626c6f6273223a66616c73657d2c226166746572223a7b22636f6c756d6e73223a5b5d2c22636f756e74223a302c2276616c756573223a5b5d2c22626c6f6273223a66616c73657d2c2261737369676e6564223a5b5d2c226c617465223a7b7d2c226c6f6f7365223a5b5d2c22766961223a6e756c6c2c227365656e223a6e756c6c7d2c7b227461626c65223a5b227075626c6963222c226f726465725f6974656d73225d2c22616374696f6e223a2264656c657465222c226265666f7265223a7b22636f6c756d6e73223a5b226f726465725f6964222c226c696e65222c22736b75222c227175616e74697479225d2c22636f756e74223a322c2276616c756573223a5b313030332c312c22504f542d32222c312c313030332c322c224355502d34222c31325d2c22626c6f6273223a66616c73657d2c226166746572223a7b22636f6c756d6e73223a5b5d2c22636f756e74223a302c2276616c756573223a5b5d2c22626c6f6273223a66616c73657d2c2261737369676e6564223a5b5d2c226c617465223a7b7d2c226c6f6f7365223a5b5d2c22766961223a2243415343414445222c227365656e223a6e756c6c7d5d7d5d2c22736861706573223a5b5b227075626c6963222c226f7264657273222c226231646438336264323666623065363936616438316630373834353230323730225d2c5b227075626c6963222c226f726465725f6974656d73222c223530323038343361633862323365313032666335366536303335633732646664225d5d2c22756e646f223a66616c73652c227a6f6e65223a224574632f555443222c227472696767657273223a5b5b227075626c6963222c226f7264657273222c5b5d5d2c5b227075626c6963222c226f726465725f6974656d73222c5b5d5d5d7d');
INSERT INTO ordergate.row_images VALUES (6, 'images', '\x7b2276657273696f6e223a312c227374657073223a5b5b7b227461626c65223a5b227075626c6963222c226f7264657273225d2c22616374696f6e223a2264656c657465222c226265666f7265223a7b22636f6c756d6e73223a5b226964222c22637573746f6d65725f6964222c22616d6f756e74222c22737461747573222c226e6f7465222c22706c616365645f6f6e225d2c22636f756e74223a312c2276616c756573223a5b313030332c342c22333230302e3030222c2243616e63656c6c6564222c2264656c6574652066726f6d206c697374222c22323032362d30322d3238225d2c22626c6f6273223a66616c73657d2c226166746572223a7b22636f6c756d6e73223a5b5d2c22636f756e74223a302c2276616c756573223a5b5d2c22626c6f6273223a66616c73657d2c2261737369676e6564223a5b5d2c226c617465223a7b7d2c226c6f6f7365223a5b5d2c22766961223a6e756c6c2c227365656e223a6e756c6c7d2c7b227461626c65223a5b227075626c6963222c226f726465725f6974656d73225d2c22616374696f6e223a2264656c657465222c226265666f7265223a7b22636f6c756d6e73223a5b226f726465725f6964222c226c696e65222c22736b75222c227175616e74697479225d2c22636f756e74223a322c2276616c756573223a5b313030332c312c22504f542d32222c312c313030332c322c224355502d34222c31325d2c22626c6f6273223a66616c73657d2c226166746572223a7b22636f6c756d6e73223a5b5d2c22636f756e74223a302c2276616c756573223a5b5d2c22626c6f6273223a66616c73657d2c2261737369676e6564223a5b5d2c226c617465223a7b7d2c226c6f6f7365223a5b5d2c22766961223a2243415343414445222c227365656e223a6e756c6c7d5d5d2c227a6f6e65223a224574632f555443222c227472616e73616374696f6e223a5b2231303130222c22313739383930313635362e36353932363520313739383930313635362e313536313232225d2c227477696e73223a5b5d7d');
INSERT INTO ordergate.row_images VALUES (7, 'plan', '\x7b2276657273696f6e223a312c227374657073223a5b7b2273716c223a22555044415445206f72646572732053455420616d6f756e74203d20616d6f756e74202b2031205748455245206964203d2031303035222c2264656c746173223a5b7b227461626c65223a5b227075626c6963222c226f7264657273225d2c22616374696f6e223a22757064617465222c226265666f7265223a7b22636f6c756d6e73223a5b226964222c22616d6f756e74225d2c22636f756e74223a312c2276616c756573223a5b313030352c22313530302e3030225d2c22626c6f6273223a66616c73657d2c226166746572223a7b22636f6c756d6e73223a5b22616d6f756e74225d2c22636f756e74223a312c2276616c756573223a5b22313530312e3030225d2c22626c6f6273223a66616c73657d2c2261737369676e6564223a5b22616d6f756e74225d2c226c617465223a7b7d2c226c6f6f7365223a5b5d2c22766961223a6e756c6c2c227365656e223a6e756c6c7d5d7d5d2c22736861706573223a5b5b227075626c6963222c226f7264657273222c226231646438336264323666623065363936616438316630373834353230323730225d5d2c22756e646f223a66616c73652c227a6f6e65223a224574632f555443222c227472696767657273223a5b5b227075626c6963222c226f7264657273222c5b5d5d5d7d');
INSERT INTO ordergate.row_images VALUES (7, 'images', '\x7b2276657273696f6e223a312c227374657073223a5b5b7b227461626c65223a5b227075626c6963222c226f7264657273225d2c22616374696f6e223a22757064617465222c226265666f7265223a7b22636f6c756d6e73223a5b226964222c22637573746f6d65725f6964222c22616d6f756e74222c22737461747573222c226e6f7465222c22706c616365645f6f6e225d2c22636f756e74223a312c2276616c756573223a5b313030352c322c22313530302e3030222c2243616e63656c6c6564222c6e756c6c2c22323032362d30332d3039225d2c22626c6f6273223a66616c73657d2c226166746572223a7b22636f6c756d6e73223a5b226964222c22616d6f756e74225d2c22636f756e74223a312c2276616c756573223a5b313030352c22313530312e3030225d2c22626c6f6273223a66616c73657d2c2261737369676e6564223a5b22616d6f756e74225d2c226c617465223a7b7d2c226c6f6f7365223a5b5d2c22766961223a6e756c6c2c227365656e223a6e756c6c7d5d5d2c227a6f6e65223a224574632f555443222c227472616e73616374696f6e223a5b2231303539222c22313739383930313635362e36353932363520313739383930313635362e313536313232225d2c227477696e73223a5b5d7d');
INSERT INTO ordergate.row_images VALUES (8, 'plan', '\x7b2276657273696f6e223a312c227374657073223a5b7b2273716c223a22555044415445206f726465725f6974656d7320534554207175616e74697479203d207175616e74697479202b2031205748455245206f726465725f6964203d2031303036222c2264656c746173223a5b7b227461626c65223a5b227075626c6963222c226f726465725f6974656d73225d2c22616374696f6e223a22757064617465222c226265666f7265223a7b22636f6c756d6e73223a5b226f726465725f6964222c226c696e65222c227175616e74697479225d2c22636f756e74223a312c2276616c756573223a5b313030362c312c315d2c22626c6f6273223a66616c73657d2c226166746572223a7b22636f6c756d6e73223a5b227175616e74697479225d2c22636f756e74223a312c2276616c756573223a5b325d2c22626c6f6273223a66616c73657d2c2261737369676e6564223a5b227175616e74697479225d2c226c617465223a7b7d2c226c6f6f7365223a5b5d2c22766961223a6e756c6c2c227365656e223a6e756c6c7d5d7d5d2c22736861706573223a5b5b227075626c6963222c226f726465725f6974656d73222c223530323038343361633862323365313032666335366536303335633732646664225d5d2c22756e646f223a66616c73652c227a6f6e65223a224574632f555443222c227472696767657273223a5b5b227075626c6963222c226f726465725f6974656d73222c5b5d5d5d7d');
INSERT INTO ordergate.row_images VALUES (8, 'images', '\x7b2276657273696f6e223a312c227374657073223a5b5b7b227461626c65223a5b227075626c6963222c226f726465725f6974656d73225d2c22616374696f6e223a22757064617465222c226265666f7265223a7b22636f6c756d6e73223a5b226f726465725f6964222c226c696e65222c22736b75222c227175616e74697479225d2c22636f756e74223a312c2276616c756573223a5b313030362c312c224355502d34222c315d2c22626c6f6273223a66616c73657d2c226166746572223a7b22636f6c756d6e73223a5b226f726465725f6964222c226c696e65222c227175616e74697479225d2c22636f756e74223a312c2276616c756573223a5b313030362c312c325d2c22626c6f6273223a66616c73657d2c2261737369676e6564223a5b227175616e74697479225d2c226c617465223a7b7d2c226c6f6f7365223a5b5d2c22766961223a6e756c6c2c227365656e223a6e756c6c7d5d5d2c227a6f6e65223a224574632f555443222c227472616e73616374696f6e223a5b2231303830222c22313739383930313635362e36353932363520313739383930313635362e313536313232225d2c227477696e73223a5b5d7d');
INSERT INTO ordergate.row_images VALUES (9, 'plan', '\x7b2276657273696f6e223a312c227374657073223a5b7b2273716c223a22555044415445207061796d656e74732053455420616d6f756e74203d20616d6f756e74202b2031205748455245206964203d2032222c2264656c746173223a5b7b227461626c65223a5b227075626c6963222c227061796d656e7473225d2c22616374696f6e223a22757064617465222c226265666f7265223a7b22636f6c756d6e73223a5b226964222c22616d6f756e74225d2c22636f756e74223a312c2276616c756573223a5b322c223536302e3235225d2c22626c6f6273223a66616c73657d2c226166746572223a7b22636f6c756d6e73223a5b22616d6f756e74225d2c22636f756e74223a312c2276616c756573223a5b223536312e3235225d2c22626c6f6273223a66616c73657d2c2261737369676e6564223a5b22616d6f756e74225d2c226c617465223a7b7d2c226c6f6f7365223a5b5d2c22766961223a6e756c6c2c227365656e223a6e756c6c7d5d7d5d2c22736861706573223a5b5b227075626c6963222c227061796d656e7473222c223862623762386464316561633839623730363731616665353534656164333263225d5d2c22756e646f223a66616c73652c227a6f6e65223a224574632f555443222c227472696767657273223a5b5b227075626c6963222c227061796d656e7473222c5b5d5d5d7d');
INSERT INTO ordergate.session_entries VALUES ('terminal:4996286ff4ed4ce09a28849d61352b8e', 1, 'opening {"turn":"18c9a39689d8413696625f13fc13ccc5","text":"⟦OrderGate⟧ {\"event\":\"typed_sql\",\"by\":\"dba\",\"time\":\"2027-01-02 14:54+00:00 (Saturday, UTC)\",\"sql\":\"UPDATE customers SET tier = ''gold'' WHERE id = 2\",\"status\":\"pending\",\"change\":1,\"message\":\"Waiting for approval; it has not run.\"}","final":true,"gist":""}');
INSERT INTO ordergate.session_entries VALUES ('terminal:4996286ff4ed4ce09a28849d61352b8e', 2, 'opening {"turn":"change-1-applied","text":"⟦OrderGate⟧ {\"event\":\"outcome\",\"change\":1,\"state\":\"applied\",\"sql\":\"UPDATE customers SET tier = ''gold'' WHERE id = 2\",\"changed\":[{\"table\":\"customers\",\"action\":\"update\",\"rows\":1}],\"asked_by\":\"dba\",\"approved_by\":[\"dba\"],\"at\":\"2027-01-02T14:54:19+00:00\"}","final":true,"gist":"⟦OrderGate⟧ {\"event\":\"outcome\",\"change\":1,\"state\":\"applied\"}"}');
INSERT INTO ordergate.session_entries VALUES ('C0ORDERS:1798901663.446289', 1, 'opening {"turn":"1798901663.446289:C0ORDERS","text":"⟦OrderGate⟧ {\"event\":\"typed_sql\",\"by\":\"requester\",\"time\":\"2027-01-02 14:54+00:00 (Saturday, UTC)\",\"sql\":\"```UPDATE orders SET amount = amount + 1 WHERE id = 1002```\",\"status\":\"pending\",\"change\":2,\"message\":\"Waiting for approval; it has not run.\"}","final":true,"gist":""}');
INSERT INTO ordergate.session_entries VALUES ('C0ORDERS:1798901664.539499', 1, 'opening {"turn":"1798901664.539499:C0ORDERS","text":"⟦OrderGate⟧ {\"event\":\"typed_sql\",\"by\":\"requester\",\"time\":\"2027-01-02 14:54+00:00 (Saturday, UTC)\",\"sql\":\"```UPDATE orders SET note = ''reminded'' WHERE id = 1001```\",\"status\":\"pending\",\"change\":3,\"message\":\"Waiting for approval; it has not run.\"}","final":true,"gist":""}');
INSERT INTO ordergate.session_entries VALUES ('C0ORDERS:1798901664.592448', 1, 'opening {"turn":"1798901664.592448:C0ORDERS","text":"⟦OrderGate⟧ {\"event\":\"typed_sql\",\"by\":\"requester\",\"time\":\"2027-01-02 14:54+00:00 (Saturday, UTC)\",\"sql\":\"```UPDATE orders SET note = ''expired'' WHERE id = 1004```\",\"status\":\"pending\",\"change\":4,\"message\":\"Waiting for approval; it has not run.\"}","final":true,"gist":""}');
INSERT INTO ordergate.session_entries VALUES ('C0ORDERS:1798901664.675357', 1, 'opening {"turn":"1798901664.675357:C0ORDERS","text":"⟦OrderGate⟧ {\"event\":\"typed_sql\",\"by\":\"requester\",\"time\":\"2027-01-02 14:54+00:00 (Saturday, UTC)\",\"sql\":\"```UPDATE payments SET amount = amount + 1 WHERE id = 1```\",\"status\":\"pending\",\"change\":5,\"message\":\"Waiting for approval; it has not run.\"}","final":true,"gist":""}');
INSERT INTO ordergate.session_entries VALUES ('C0ORDERS:1798901664.810331', 1, 'opening {"turn":"1798901664.810331:C0ORDERS","text":"⟦OrderGate⟧ {\"event\":\"typed_sql\",\"by\":\"requester\",\"time\":\"2027-01-02 14:54+00:00 (Saturday, UTC)\",\"sql\":\"```DELETE FROM orders WHERE id = 1003```\",\"status\":\"pending\",\"change\":6,\"message\":\"Waiting for approval; it has not run.\"}","final":true,"gist":""}');
INSERT INTO ordergate.session_entries VALUES ('C0ORDERS:1798901664.810331', 2, 'opening {"turn":"change-6-applied","text":"⟦OrderGate⟧ {\"event\":\"outcome\",\"change\":6,\"state\":\"applied\",\"sql\":\"DELETE FROM orders WHERE id = 1003\",\"changed\":[{\"table\":\"orders\",\"action\":\"delete\",\"rows\":1},{\"table\":\"order_items\",\"action\":\"delete\",\"rows\":2}],\"asked_by\":\"requester\",\"approved_by\":[\"dba\"],\"at\":\"2027-01-02T14:54:24+00:00\"}","final":true,"gist":"⟦OrderGate⟧ {\"event\":\"outcome\",\"change\":6,\"state\":\"applied\"}"}');
INSERT INTO ordergate.session_entries VALUES ('C0ORDERS:1798901664.956032', 1, 'opening {"turn":"1798901664.956032:C0ORDERS","text":"\"requester\" wrote at 2027-01-02 14:54+00:00 (Saturday, UTC):\n> who is customer 1?","final":false,"gist":""}');
INSERT INTO ordergate.session_entries VALUES ('C0ORDERS:1798901664.956032', 2, 'step {"text":"","calls":[{"id":"call_a1c2ec0f954b4fdfaf760fb0","name":"execute_select","arguments":"{\"sql\": \"SELECT name FROM customers WHERE id = 1\"}","broken":false}],"raw":[{"type":"reasoning","id":"rs_f1b3954c706e4f37985bb443","summary":[],"encrypted_content":"gAAAA_30190038d0144542a0388481gAAAA_30190038d0144542a0388481gAAAA_30190038d0144542a0388481gAAAA_30190038d0144542a0388481gAAAA_30190038d0144542a0388481gAAAA_30190038d0144542a0388481gAAAA_30190038d0144542a0388481gAAAA_30190038d0144542a0388481"},{"type":"function_call","id":"fc_43a6737ab1e54e6787f9fed9","call_id":"call_a1c2ec0f954b4fdfaf760fb0","name":"execute_select","arguments":"{\"sql\": \"SELECT name FROM customers WHERE id = 1\"}","status":"completed"}],"origin":"7e945f959bad6cb3fd9e2a937dad1858"}');
INSERT INTO ordergate.session_entries VALUES ('C0ORDERS:1798901664.956032', 3, 'results {"outputs":[{"call_id":"call_a1c2ec0f954b4fdfaf760fb0","text":"{\"status\":\"ok\",\"columns\":[\"name\"],\"rows\":[[\"王小明\"]],\"truncated\":false}"}],"final":false,"changes":[],"outcomes":[]}');
INSERT INTO ordergate.session_entries VALUES ('C0ORDERS:1798901664.956032', 4, 'step {"text":"That is 王小明.","calls":[],"raw":[{"type":"reasoning","id":"rs_1b5b85931c024c3580ca3ac7","summary":[],"encrypted_content":"gAAAA_35037f0e285740e4af8d8a02gAAAA_35037f0e285740e4af8d8a02gAAAA_35037f0e285740e4af8d8a02gAAAA_35037f0e285740e4af8d8a02gAAAA_35037f0e285740e4af8d8a02gAAAA_35037f0e285740e4af8d8a02gAAAA_35037f0e285740e4af8d8a02gAAAA_35037f0e285740e4af8d8a02"},{"type":"message","id":"msg_c649b77c82174a35a1503ffa","role":"assistant","status":"completed","phase":"final_answer","content":[{"type":"output_text","text":"That is 王小明.","annotations":[]}]}],"origin":"7e945f959bad6cb3fd9e2a937dad1858"}');
INSERT INTO ordergate.session_entries VALUES ('C0ORDERS:1798901665.029378', 1, 'opening {"turn":"1798901665.029378:C0ORDERS","text":"\"requester\" wrote at 2027-01-02 14:54+00:00 (Saturday, UTC):\n> how many page views are there?","final":false,"gist":""}');
INSERT INTO ordergate.session_entries VALUES ('C0ORDERS:1798901665.029378', 2, 'step {"text":"","calls":[{"id":"call_cd5cbb9f0c4d4df7b5c3a5c0","name":"execute_select","arguments":"{\"sql\": \"SELECT count(*) AS n FROM page_views\"}","broken":false}],"raw":[{"type":"reasoning","id":"rs_b695d06176214af2a661e5ca","summary":[],"encrypted_content":"gAAAA_c22c1ae64b4d46b0a132eb21gAAAA_c22c1ae64b4d46b0a132eb21gAAAA_c22c1ae64b4d46b0a132eb21gAAAA_c22c1ae64b4d46b0a132eb21gAAAA_c22c1ae64b4d46b0a132eb21gAAAA_c22c1ae64b4d46b0a132eb21gAAAA_c22c1ae64b4d46b0a132eb21gAAAA_c22c1ae64b4d46b0a132eb21"},{"type":"function_call","id":"fc_121f3aeb9405400fb44fb63b","call_id":"call_cd5cbb9f0c4d4df7b5c3a5c0","name":"execute_select","arguments":"{\"sql\": \"SELECT count(*) AS n FROM page_views\"}","status":"completed"}],"origin":"7e945f959bad6cb3fd9e2a937dad1858"}');
INSERT INTO ordergate.session_entries VALUES ('C0ORDERS:1798901665.029378', 3, 'results {"outputs":[{"call_id":"call_cd5cbb9f0c4d4df7b5c3a5c0","text":"{\"status\":\"ok\",\"columns\":[\"n\"],\"rows\":[[3]],\"truncated\":false}"}],"final":false,"changes":[],"outcomes":[]}');
INSERT INTO ordergate.session_entries VALUES ('C0ORDERS:1798901665.126544', 1, 'opening {"turn":"1798901665.126544:C0ORDERS","text":"\"requester\" wrote at 2027-01-02 14:54+00:00 (Saturday, UTC):\n> raise order 1005 by one","final":false,"gist":""}');
INSERT INTO ordergate.session_entries VALUES ('C0ORDERS:1798901665.126544', 3, 'results {"outputs":[{"call_id":"call_806b1ca70a79470bb00c9690","text":"{\"status\":\"pending\",\"change\":7,\"message\":\"Waiting for approval; it has not run.\"}"}],"final":true,"changes":[7],"outcomes":[]}');
INSERT INTO ordergate.session_entries VALUES ('C0ORDERS:1798901665.300612', 1, 'opening {"turn":"1798901665.300612:C0ORDERS","text":"⟦OrderGate⟧ {\"event\":\"typed_sql\",\"by\":\"requester\",\"time\":\"2027-01-02 14:54+00:00 (Saturday, UTC)\",\"sql\":\"```UPDATE order_items SET quantity = quantity + 1 WHERE order_id = 1006```\",\"status\":\"pending\",\"change\":8,\"message\":\"Waiting for approval; it has not run.\"}","final":true,"gist":""}');
INSERT INTO ordergate.session_entries VALUES ('C0ORDERS:1798901665.126544', 2, 'step {"text":"","calls":[{"id":"call_806b1ca70a79470bb00c9690","name":"execute_update","arguments":"{\"sql\": \"UPDATE orders SET amount = amount + 1 WHERE id = 1005\", \"reason\": \"Asked for.\"}","broken":false}],"raw":[{"type":"reasoning","id":"rs_9ad482c315264370baf48bd1","summary":[],"encrypted_content":"gAAAA_cb708fe837ef4e34bf5b28adgAAAA_cb708fe837ef4e34bf5b28adgAAAA_cb708fe837ef4e34bf5b28adgAAAA_cb708fe837ef4e34bf5b28adgAAAA_cb708fe837ef4e34bf5b28adgAAAA_cb708fe837ef4e34bf5b28adgAAAA_cb708fe837ef4e34bf5b28adgAAAA_cb708fe837ef4e34bf5b28ad"},{"type":"function_call","id":"fc_251a1d134bd144a2af656601","call_id":"call_806b1ca70a79470bb00c9690","name":"execute_update","arguments":"{\"sql\": \"UPDATE orders SET amount = amount + 1 WHERE id = 1005\", \"reason\": \"Asked for.\"}","status":"completed"}],"origin":"7e945f959bad6cb3fd9e2a937dad1858"}');
INSERT INTO ordergate.session_entries VALUES ('C0ORDERS:1798901665.385789', 1, 'opening {"turn":"1798901665.385789:C0ORDERS","text":"⟦OrderGate⟧ {\"event\":\"typed_sql\",\"by\":\"requester\",\"time\":\"2027-01-02 14:54+00:00 (Saturday, UTC)\",\"sql\":\"```UPDATE payments SET amount = amount + 1 WHERE id = 2```\",\"status\":\"pending\",\"change\":9,\"message\":\"Waiting for approval; it has not run.\"}","final":true,"gist":""}');
INSERT INTO ordergate.sessions VALUES ('terminal:4996286ff4ed4ce09a28849d61352b8e', 1798901659.3118124);
INSERT INTO ordergate.sessions VALUES ('C0ORDERS:1798901663.446289', 1798901664.5348196);
INSERT INTO ordergate.sessions VALUES ('C0ORDERS:1798901664.539499', 1798901664.5855963);
INSERT INTO ordergate.sessions VALUES ('C0ORDERS:1798901664.592448', 1798901664.678607);
INSERT INTO ordergate.sessions VALUES ('C0ORDERS:1798901664.675357', 1798901664.7569785);
INSERT INTO ordergate.sessions VALUES ('C0ORDERS:1798901664.810331', 1798901664.9651804);
INSERT INTO ordergate.sessions VALUES ('C0ORDERS:1798901664.956032', 1798901665.0267558);
INSERT INTO ordergate.sessions VALUES ('C0ORDERS:1798901665.029378', 1798901665.1021953);
INSERT INTO ordergate.sessions VALUES ('C0ORDERS:1798901665.126544', 1798901665.2158563);
INSERT INTO ordergate.sessions VALUES ('C0ORDERS:1798901665.300612', 1798901665.3307133);
INSERT INTO ordergate.sessions VALUES ('C0ORDERS:1798901665.385789', 1798901665.4266782);
INSERT INTO ordergate.touched_rows VALUES ('customers', 1, '["2"]');
INSERT INTO ordergate.touched_rows VALUES ('orders', 6, '["1003"]');
INSERT INTO ordergate.touched_rows VALUES ('order_items', 6, '["1003, 1","1003, 2"]');
INSERT INTO ordergate.touched_rows VALUES ('orders', 7, '["1005"]');
INSERT INTO ordergate.touched_rows VALUES ('order_items', 8, '["1006, 1"]');
INSERT INTO ordergate_jobs.application_versions VALUES ('08f6544d-cc28-4542-8c2c-bdcb12b9b47d', '1', 1798901663331, 1798901663331, 'ordergate');
INSERT INTO ordergate_jobs.dbos_migrations VALUES (142);
INSERT INTO ordergate_jobs.queues VALUES ('2a38b401-d00b-4bf3-8f23-522991869805', 'turns', NULL, 512, NULL, NULL, true, true, 0.25, 1798901663378, 1798901663344, 'ordergate', 1, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.queues VALUES ('070aa3e2-816f-4c46-bac7-689dd61d91c6', 'decisions', NULL, 512, NULL, NULL, true, true, 0.25, 1798901663389, 1798901663388, 'ordergate', 1, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.queues VALUES ('8f8b3f91-ce7b-48c2-9d51-30302927ea78', 'errands', NULL, 512, NULL, NULL, true, true, 0.25, 1798901663392, 1798901663391, 'ordergate', 1, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.workflow_input VALUES ('1798898400.000000:tidy', '{"namedArgs":{},"positionalArgs":["errands","Tidy","{}"]}', 1798901663402);
INSERT INTO ordergate_jobs.workflow_input VALUES ('1798901663.446289:C0ORDERS', '{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901663.446289\"},\"text\":\"```UPDATE orders SET amount = amount + 1 WHERE id = 1002```\",\"received_at\":1798901663.5047615,\"addressed\":true}"]}', 1798901663506);
INSERT INTO ordergate_jobs.workflow_input VALUES ('1798901664.539499:C0ORDERS', '{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901664.539499\"},\"text\":\"```UPDATE orders SET note = ''reminded'' WHERE id = 1001```\",\"received_at\":1798901664.544839,\"addressed\":true}"]}', 1798901664546);
INSERT INTO ordergate_jobs.workflow_input VALUES ('1798901664.592448:C0ORDERS', '{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901664.592448\"},\"text\":\"```UPDATE orders SET note = ''expired'' WHERE id = 1004```\",\"received_at\":1798901664.5951512,\"addressed\":true}"]}', 1798901664597);
INSERT INTO ordergate_jobs.workflow_input VALUES ('1798901664.675357:C0ORDERS', '{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901664.675357\"},\"text\":\"```UPDATE payments SET amount = amount + 1 WHERE id = 1```\",\"received_at\":1798901664.6873257,\"addressed\":true}"]}', 1798901664691);
INSERT INTO ordergate_jobs.workflow_input VALUES ('1798901664.764634:3696d2d8d6e2', '{"namedArgs":{},"positionalArgs":["decisions","Decide","{\"change\":5,\"act\":\"approve\",\"visitor\":{\"user\":\"U0DBA\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":true},\"received_at\":1798901664.764616,\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901664.675357\"},\"text\":\"\",\"committed\":false}"]}', 1798901664766);
INSERT INTO ordergate_jobs.workflow_input VALUES ('1798901664.810331:C0ORDERS', '{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901664.810331\"},\"text\":\"```DELETE FROM orders WHERE id = 1003```\",\"received_at\":1798901664.8149233,\"addressed\":true}"]}', 1798901664816);
INSERT INTO ordergate_jobs.workflow_input VALUES ('1798901664.862174:f2d0cf66fc24', '{"namedArgs":{},"positionalArgs":["decisions","Decide","{\"change\":6,\"act\":\"approve\",\"visitor\":{\"user\":\"U0DBA\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":true},\"received_at\":1798901664.862159,\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901664.810331\"},\"text\":\"\",\"committed\":false}"]}', 1798901664864);
INSERT INTO ordergate_jobs.workflow_input VALUES ('1798901664.920974:6:applied', '{"namedArgs":{},"positionalArgs":["turns","Hear","{\"change\":6}"]}', 1798901664931);
INSERT INTO ordergate_jobs.workflow_input VALUES ('1798901664.956032:C0ORDERS', '{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901664.956032\"},\"text\":\"who is customer 1?\",\"received_at\":1798901664.958423,\"addressed\":true}"]}', 1798901664959);
INSERT INTO ordergate_jobs.workflow_input VALUES ('1798901665.029378:C0ORDERS', '{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901665.029378\"},\"text\":\"how many page views are there?\",\"received_at\":1798901665.037784,\"addressed\":true}"]}', 1798901665039);
INSERT INTO ordergate_jobs.workflow_input VALUES ('1798901665.113236:C0ORDERS', '{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901665.029378\"},\"text\":\"and which page leads?\",\"received_at\":1798901665.1177247,\"addressed\":true}"]}', 1798901665121);
INSERT INTO ordergate_jobs.workflow_input VALUES ('1798901665.126544:C0ORDERS', '{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901665.126544\"},\"text\":\"raise order 1005 by one\",\"received_at\":1798901665.134587,\"addressed\":true}"]}', 1798901665139);
INSERT INTO ordergate_jobs.workflow_input VALUES ('1798901665.238372:e7009c3401e9', '{"namedArgs":{},"positionalArgs":["decisions","Decide","{\"change\":7,\"act\":\"approve\",\"visitor\":{\"user\":\"U0DBA\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":true},\"received_at\":1798901665.2383552,\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901665.126544\"},\"text\":\"\",\"committed\":false}"]}', 1798901665240);
INSERT INTO ordergate_jobs.workflow_input VALUES ('1798901665.265603:7:applied', '{"namedArgs":{},"positionalArgs":["turns","Hear","{\"change\":7}"]}', 1798901665272);
INSERT INTO ordergate_jobs.workflow_input VALUES ('1798901665.300612:C0ORDERS', '{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901665.300612\"},\"text\":\"```UPDATE order_items SET quantity = quantity + 1 WHERE order_id = 1006```\",\"received_at\":1798901665.3027174,\"addressed\":true}"]}', 1798901665304);
INSERT INTO ordergate_jobs.workflow_input VALUES ('1798901665.335566:1449b55f44bc', '{"namedArgs":{},"positionalArgs":["decisions","Decide","{\"change\":8,\"act\":\"approve\",\"visitor\":{\"user\":\"U0DBA\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":true},\"received_at\":1798901665.3355467,\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901665.300612\"},\"text\":\"\",\"committed\":false}"]}', 1798901665339);
INSERT INTO ordergate_jobs.workflow_input VALUES ('1798901665.385789:C0ORDERS', '{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901665.385789\"},\"text\":\"```UPDATE payments SET amount = amount + 1 WHERE id = 2```\",\"received_at\":1798901665.387675,\"addressed\":true}"]}', 1798901665389);
INSERT INTO ordergate_jobs.workflow_input VALUES ('1798901665.424973:742bc9768cf7', '{"namedArgs":{},"positionalArgs":["decisions","Decide","{\"change\":9,\"act\":\"approve\",\"visitor\":{\"user\":\"U0DBA\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":true},\"received_at\":1798901665.424956,\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901665.385789\"},\"text\":\"\",\"committed\":false}"]}', 1798901665427);
INSERT INTO ordergate_jobs.workflow_input VALUES ('1798901665.455912:0373208922ce', '{"namedArgs":{},"positionalArgs":["decisions","Decide","{\"change\":9,\"act\":\"approve\",\"visitor\":{\"user\":\"U0DBA2\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":true},\"received_at\":1798901665.4559011,\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901665.385789\"},\"text\":\"\",\"committed\":false}"]}', 1798901665461);
INSERT INTO ordergate_jobs.workflow_output VALUES ('1798898400.000000:tidy', 'null', NULL, 1798901664489);
INSERT INTO ordergate_jobs.workflow_output VALUES ('1798901663.446289:C0ORDERS', 'null', NULL, 1798901664538);
INSERT INTO ordergate_jobs.workflow_output VALUES ('1798901664.539499:C0ORDERS', 'null', NULL, 1798901664588);
INSERT INTO ordergate_jobs.workflow_output VALUES ('1798901664.592448:C0ORDERS', 'null', NULL, 1798901664684);
INSERT INTO ordergate_jobs.workflow_output VALUES ('1798901664.675357:C0ORDERS', 'null', NULL, 1798901664760);
INSERT INTO ordergate_jobs.workflow_output VALUES ('1798901664.764634:3696d2d8d6e2', 'null', NULL, 1798901664804);
INSERT INTO ordergate_jobs.workflow_output VALUES ('1798901664.810331:C0ORDERS', 'null', NULL, 1798901664876);
INSERT INTO ordergate_jobs.workflow_output VALUES ('1798901664.862174:f2d0cf66fc24', 'null', NULL, 1798901664937);
INSERT INTO ordergate_jobs.workflow_output VALUES ('1798901664.920974:6:applied', 'null', NULL, 1798901664968);
INSERT INTO ordergate_jobs.workflow_output VALUES ('1798901664.956032:C0ORDERS', 'null', NULL, 1798901665033);
INSERT INTO ordergate_jobs.workflow_output VALUES ('1798901665.126544:C0ORDERS', 'null', NULL, 1798901665218);
INSERT INTO ordergate_jobs.workflow_output VALUES ('1798901665.238372:e7009c3401e9', 'null', NULL, 1798901665280);
INSERT INTO ordergate_jobs.workflow_output VALUES ('1798901665.300612:C0ORDERS', 'null', NULL, 1798901665333);
INSERT INTO ordergate_jobs.workflow_output VALUES ('1798901665.385789:C0ORDERS', 'null', NULL, 1798901665431);
INSERT INTO ordergate_jobs.workflow_status VALUES ('1798898400.000000:tidy', 'SUCCESS', 'job', '', NULL, NULL, NULL, NULL, NULL, 'f8373272265548c88444b1366f8d7eb7', 1798901663401, 1798901664489, '1', NULL, NULL, NULL, 1, 'errands', NULL, NULL, NULL, 1798901664381, NULL, 0, 'tidy', NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798901664489, 'null', NULL, NULL, false, 'ordergate', 'a1a8d2b6-31b5-45fc-895b-671d2f8cc2f3', NULL, NULL, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.workflow_status VALUES ('1798901663.446289:C0ORDERS', 'SUCCESS', 'job', 'U0REQUESTER', NULL, NULL, NULL, NULL, NULL, 'f8373272265548c88444b1366f8d7eb7', 1798901663506, 1798901664538, '1', NULL, NULL, NULL, 1, 'turns', NULL, NULL, NULL, 1798901664368, NULL, 0, 'C0ORDERS:1798901663.446289', NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798901664538, 'null', NULL, NULL, false, 'ordergate', '8e3e105e-cc44-42ef-b9fc-63823763c7bd', NULL, NULL, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.workflow_status VALUES ('1798901664.539499:C0ORDERS', 'SUCCESS', 'job', 'U0REQUESTER', NULL, NULL, NULL, NULL, NULL, 'f8373272265548c88444b1366f8d7eb7', 1798901664546, 1798901664588, '1', NULL, NULL, NULL, 1, 'turns', NULL, NULL, NULL, 1798901664559, NULL, 0, 'C0ORDERS:1798901664.539499', NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798901664588, 'null', NULL, NULL, false, 'ordergate', 'f92fd7af-7806-42d4-b446-27a560ae31c4', NULL, NULL, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.workflow_status VALUES ('1798901664.592448:C0ORDERS', 'SUCCESS', 'job', 'U0REQUESTER', NULL, NULL, NULL, NULL, NULL, 'f8373272265548c88444b1366f8d7eb7', 1798901664596, 1798901664684, '1', NULL, NULL, NULL, 1, 'turns', NULL, NULL, NULL, 1798901664619, NULL, 0, 'C0ORDERS:1798901664.592448', NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798901664684, 'null', NULL, NULL, false, 'ordergate', '062e9e07-35d6-4784-8e4a-e56c479fd2eb', NULL, NULL, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.workflow_status VALUES ('1798901664.675357:C0ORDERS', 'SUCCESS', 'job', 'U0REQUESTER', NULL, NULL, NULL, NULL, NULL, 'f8373272265548c88444b1366f8d7eb7', 1798901664690, 1798901664760, '1', NULL, NULL, NULL, 1, 'turns', NULL, NULL, NULL, 1798901664704, NULL, 0, 'C0ORDERS:1798901664.675357', NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798901664760, 'null', NULL, NULL, false, 'ordergate', '5f68a30f-7593-4c9b-993e-21c5dfbe605e', NULL, NULL, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.workflow_status VALUES ('1798901664.764634:3696d2d8d6e2', 'SUCCESS', 'job', '', NULL, NULL, NULL, NULL, NULL, 'f8373272265548c88444b1366f8d7eb7', 1798901664766, 1798901664804, '1', NULL, NULL, NULL, 1, 'decisions', NULL, NULL, NULL, 1798901664778, NULL, 0, '5', NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798901664804, 'null', NULL, NULL, false, 'ordergate', '4ce5445b-e40d-4948-a140-d796244b0e04', NULL, NULL, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.workflow_status VALUES ('1798901664.810331:C0ORDERS', 'SUCCESS', 'job', 'U0REQUESTER', NULL, NULL, NULL, NULL, NULL, 'f8373272265548c88444b1366f8d7eb7', 1798901664816, 1798901664876, '1', NULL, NULL, NULL, 1, 'turns', NULL, NULL, NULL, 1798901664824, NULL, 0, 'C0ORDERS:1798901664.810331', NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798901664876, 'null', NULL, NULL, false, 'ordergate', '4c5e58ad-fed7-40bb-8424-bf0369e06ffe', NULL, NULL, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.workflow_status VALUES ('1798901664.862174:f2d0cf66fc24', 'SUCCESS', 'job', '', NULL, NULL, NULL, NULL, NULL, 'f8373272265548c88444b1366f8d7eb7', 1798901664863, 1798901664937, '1', NULL, NULL, NULL, 1, 'decisions', NULL, NULL, NULL, 1798901664877, NULL, 0, '6', NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798901664937, 'null', NULL, NULL, false, 'ordergate', '2ae52145-0139-4ae6-93c7-f1b4c51dc5e3', NULL, NULL, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.workflow_status VALUES ('1798901664.920974:6:applied', 'SUCCESS', 'job', '', NULL, NULL, NULL, NULL, NULL, 'f8373272265548c88444b1366f8d7eb7', 1798901664930, 1798901664968, '1', NULL, NULL, NULL, 1, 'turns', NULL, NULL, NULL, 1798901664946, NULL, 0, 'C0ORDERS:1798901664.810331', NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798901664968, 'null', NULL, NULL, false, 'ordergate', '8d88494d-49a8-4486-81c0-21a686347566', NULL, NULL, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.workflow_status VALUES ('1798901664.956032:C0ORDERS', 'SUCCESS', 'job', 'U0REQUESTER', NULL, NULL, NULL, NULL, NULL, 'f8373272265548c88444b1366f8d7eb7', 1798901664959, 1798901665033, '1', NULL, NULL, NULL, 1, 'turns', NULL, NULL, NULL, 1798901664974, NULL, 0, 'C0ORDERS:1798901664.956032', NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798901665033, 'null', NULL, NULL, false, 'ordergate', '4f46b170-1f48-4386-b7ba-dfffdba95dc4', NULL, NULL, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.workflow_status VALUES ('1798901665.029378:C0ORDERS', 'PENDING', 'job', 'U0REQUESTER', NULL, NULL, NULL, NULL, NULL, 'f8373272265548c88444b1366f8d7eb7', 1798901665039, 1798901665052, '1', NULL, NULL, NULL, 1, 'turns', NULL, NULL, NULL, 1798901665052, NULL, 0, 'C0ORDERS:1798901665.029378', NULL, 'cbae1c47-acdc-4a1e-b07f-dc843b0222c0', NULL, 'portable_json', NULL, false, false, NULL, 'null', NULL, NULL, false, 'ordergate', '86af8805-a061-4297-bba1-51e14b49949b', NULL, NULL, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.workflow_status VALUES ('1798901665.113236:C0ORDERS', 'ENQUEUED', 'job', 'U0REQUESTER', NULL, NULL, NULL, NULL, NULL, NULL, 1798901665119, 1798901665119, '1', NULL, NULL, NULL, 0, 'turns', NULL, NULL, NULL, NULL, NULL, 0, 'C0ORDERS:1798901665.029378', NULL, NULL, NULL, 'portable_json', NULL, false, false, NULL, 'null', NULL, NULL, false, 'ordergate', '0a4c6f0a-d7ca-4b7c-b156-62f7be1b8e74', NULL, NULL, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.workflow_status VALUES ('1798901665.126544:C0ORDERS', 'SUCCESS', 'job', 'U0REQUESTER', NULL, NULL, NULL, NULL, NULL, 'f8373272265548c88444b1366f8d7eb7', 1798901665136, 1798901665218, '1', NULL, NULL, NULL, 1, 'turns', NULL, NULL, NULL, 1798901665150, NULL, 0, 'C0ORDERS:1798901665.126544', NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798901665218, 'null', NULL, NULL, false, 'ordergate', 'a8fad6fa-434c-4138-a543-19430553f787', NULL, NULL, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.workflow_status VALUES ('1798901665.238372:e7009c3401e9', 'SUCCESS', 'job', '', NULL, NULL, NULL, NULL, NULL, 'f8373272265548c88444b1366f8d7eb7', 1798901665240, 1798901665280, '1', NULL, NULL, NULL, 1, 'decisions', NULL, NULL, NULL, 1798901665246, NULL, 0, '7', NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798901665280, 'null', NULL, NULL, false, 'ordergate', 'e864ade1-3232-4dac-8fd8-8bc3fe20085b', NULL, NULL, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.workflow_status VALUES ('1798901665.265603:7:applied', 'PENDING', 'job', '', NULL, NULL, NULL, NULL, NULL, 'f8373272265548c88444b1366f8d7eb7', 1798901665272, 1798901665284, '1', NULL, NULL, NULL, 1, 'turns', NULL, NULL, NULL, 1798901665284, NULL, 0, 'C0ORDERS:1798901665.126544', NULL, 'ea7d3762-31d3-41f5-bbf1-7b9a648e3e07', NULL, 'portable_json', NULL, false, false, NULL, 'null', NULL, NULL, false, 'ordergate', '37eebc0e-d6af-4d26-9b2e-75cabc18f918', NULL, NULL, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.workflow_status VALUES ('1798901665.300612:C0ORDERS', 'SUCCESS', 'job', 'U0REQUESTER', NULL, NULL, NULL, NULL, NULL, 'f8373272265548c88444b1366f8d7eb7', 1798901665303, 1798901665333, '1', NULL, NULL, NULL, 1, 'turns', NULL, NULL, NULL, 1798901665312, NULL, 0, 'C0ORDERS:1798901665.300612', NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798901665333, 'null', NULL, NULL, false, 'ordergate', '8b6e6cc6-d77c-4b53-943a-3ec5dd8f1010', NULL, NULL, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.workflow_status VALUES ('1798901665.335566:1449b55f44bc', 'PENDING', 'job', '', NULL, NULL, NULL, NULL, NULL, 'f8373272265548c88444b1366f8d7eb7', 1798901665338, 1798901665351, '1', NULL, NULL, NULL, 1, 'decisions', NULL, NULL, NULL, 1798901665351, NULL, 0, '8', NULL, '28dd24ae-077a-44a4-8390-c647824baa86', NULL, 'portable_json', NULL, false, false, NULL, 'null', NULL, NULL, false, 'ordergate', '18249c55-2ea1-4dba-990f-4d1aaad6f2b9', NULL, NULL, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.workflow_status VALUES ('1798901665.385789:C0ORDERS', 'SUCCESS', 'job', 'U0REQUESTER', NULL, NULL, NULL, NULL, NULL, 'f8373272265548c88444b1366f8d7eb7', 1798901665388, 1798901665431, '1', NULL, NULL, NULL, 1, 'turns', NULL, NULL, NULL, 1798901665396, NULL, 0, 'C0ORDERS:1798901665.385789', NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798901665431, 'null', NULL, NULL, false, 'ordergate', '88a057f5-132e-4d8a-9c35-5efadff6e497', NULL, NULL, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.workflow_status VALUES ('1798901665.424973:742bc9768cf7', 'PENDING', 'job', '', NULL, NULL, NULL, NULL, NULL, 'f8373272265548c88444b1366f8d7eb7', 1798901665426, 1798901665443, '1', NULL, NULL, NULL, 1, 'decisions', NULL, NULL, NULL, 1798901665443, NULL, 0, '9', NULL, '9c4329a5-d008-450e-8225-291d1b5e2e1a', NULL, 'portable_json', NULL, false, false, NULL, 'null', NULL, NULL, false, 'ordergate', '277b209b-133e-47c8-8072-0a9dea64c826', NULL, NULL, NULL, NULL, NULL);
INSERT INTO ordergate_jobs.workflow_status VALUES ('1798901665.455912:0373208922ce', 'ENQUEUED', 'job', '', NULL, NULL, NULL, NULL, NULL, NULL, 1798901665460, 1798901665460, '1', NULL, NULL, NULL, 0, 'decisions', NULL, NULL, NULL, NULL, NULL, 0, '9', NULL, NULL, NULL, 'portable_json', NULL, false, false, NULL, 'null', NULL, NULL, false, 'ordergate', 'db576008-b22c-4236-9f71-0bfd9b76d3a8', NULL, NULL, NULL, NULL, NULL);
SELECT pg_catalog.setval('ordergate.changes_id_seq', 9, true);
SELECT pg_catalog.setval('ordergate.posts_id_seq', 15, true);
ALTER TABLE ONLY ordergate.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY ordergate.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (change);
ALTER TABLE ONLY ordergate.audit_events
    ADD CONSTRAINT audit_events_pkey PRIMARY KEY (number);
ALTER TABLE ONLY ordergate.changes
    ADD CONSTRAINT changes_key_key UNIQUE (key);
ALTER TABLE ONLY ordergate.changes
    ADD CONSTRAINT changes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY ordergate.posts
    ADD CONSTRAINT posts_key_key UNIQUE (key);
ALTER TABLE ONLY ordergate.posts
    ADD CONSTRAINT posts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY ordergate.replicas
    ADD CONSTRAINT replicas_pkey PRIMARY KEY (id);
ALTER TABLE ONLY ordergate.row_images
    ADD CONSTRAINT row_images_pkey PRIMARY KEY (change, kind);
ALTER TABLE ONLY ordergate.session_entries
    ADD CONSTRAINT session_entries_pkey PRIMARY KEY (conversation, "position");
ALTER TABLE ONLY ordergate.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (conversation);
ALTER TABLE ONLY ordergate.touched_rows
    ADD CONSTRAINT touched_rows_pkey PRIMARY KEY (table_name, change);
ALTER TABLE ONLY ordergate_jobs.application_versions
    ADD CONSTRAINT application_versions_pkey PRIMARY KEY (version_id);
ALTER TABLE ONLY ordergate_jobs.application_versions
    ADD CONSTRAINT application_versions_version_name_key UNIQUE (version_name);
ALTER TABLE ONLY ordergate_jobs.dbos_migrations
    ADD CONSTRAINT dbos_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY ordergate_jobs.durable_object_state
    ADD CONSTRAINT durable_object_state_pkey PRIMARY KEY (application_name, object_name, object_id, key);
ALTER TABLE ONLY ordergate_jobs.event_dispatch_kv
    ADD CONSTRAINT event_dispatch_kv_pkey PRIMARY KEY (service_name, workflow_fn_name, key);
ALTER TABLE ONLY ordergate_jobs.external_objects
    ADD CONSTRAINT external_objects_pkey PRIMARY KEY (store_id, object_key);
ALTER TABLE ONLY ordergate_jobs.notifications
    ADD CONSTRAINT notifications_pkey PRIMARY KEY (message_uuid);
ALTER TABLE ONLY ordergate_jobs.operation_outputs
    ADD CONSTRAINT operation_outputs_pkey PRIMARY KEY (workflow_uuid, function_id);
ALTER TABLE ONLY ordergate_jobs.queues
    ADD CONSTRAINT queues_name_key UNIQUE (name);
ALTER TABLE ONLY ordergate_jobs.queues
    ADD CONSTRAINT queues_pkey PRIMARY KEY (queue_id);
ALTER TABLE ONLY ordergate_jobs.streams
    ADD CONSTRAINT streams_pkey PRIMARY KEY (workflow_uuid, key, "offset");
ALTER TABLE ONLY ordergate_jobs.workflow_events_history
    ADD CONSTRAINT workflow_events_history_pkey PRIMARY KEY (workflow_uuid, function_id, key);
ALTER TABLE ONLY ordergate_jobs.workflow_events
    ADD CONSTRAINT workflow_events_pkey PRIMARY KEY (workflow_uuid, key);
ALTER TABLE ONLY ordergate_jobs.workflow_input
    ADD CONSTRAINT workflow_input_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY ordergate_jobs.workflow_output
    ADD CONSTRAINT workflow_output_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY ordergate_jobs.workflow_schedules
    ADD CONSTRAINT workflow_schedules_pkey PRIMARY KEY (schedule_id);
ALTER TABLE ONLY ordergate_jobs.workflow_schedules
    ADD CONSTRAINT workflow_schedules_schedule_name_key UNIQUE (schedule_name);
ALTER TABLE ONLY ordergate_jobs.workflow_status
    ADD CONSTRAINT workflow_status_pkey PRIMARY KEY (workflow_uuid);
CREATE INDEX audit_events_by_change ON ordergate.audit_events USING btree (change);
CREATE INDEX changes_by_closed_at ON ordergate.changes USING btree (closed_at);
CREATE INDEX changes_by_conversation ON ordergate.changes USING btree (conversation, fingerprint);
CREATE INDEX changes_by_due_at ON ordergate.changes USING btree (due_at);
CREATE INDEX changes_by_requester ON ordergate.changes USING btree (requester, id);
CREATE INDEX changes_by_state ON ordergate.changes USING btree (state, id);
CREATE INDEX posts_by_thread ON ordergate.posts USING btree (channel, thread, message);
CREATE INDEX idx_application_versions_owner_timestamp ON ordergate_jobs.application_versions USING btree (application_name, version_timestamp DESC);
CREATE INDEX idx_application_versions_timestamp ON ordergate_jobs.application_versions USING btree (version_timestamp DESC);
CREATE INDEX idx_external_objects_store_created_at ON ordergate_jobs.external_objects USING btree (store_id, created_at);
CREATE INDEX idx_operation_outputs_completed_at_function_name_v2 ON ordergate_jobs.operation_outputs USING btree (completed_at_epoch_ms, function_name) INCLUDE (application_name);
CREATE INDEX idx_operation_outputs_retention ON ordergate_jobs.operation_outputs USING btree (retention_timestamp);
CREATE INDEX idx_workflow_input_retention ON ordergate_jobs.workflow_input USING btree (retention_timestamp);
CREATE INDEX idx_workflow_output_retention ON ordergate_jobs.workflow_output USING btree (retention_timestamp);
CREATE INDEX idx_workflow_status_archive_pending ON ordergate_jobs.workflow_status USING btree (application_name, completed_at, workflow_uuid) WHERE (archive_pending IS TRUE);
CREATE INDEX idx_workflow_status_attributes ON ordergate_jobs.workflow_status USING gin (attributes) WHERE (attributes IS NOT NULL);
CREATE INDEX idx_workflow_status_completed_at ON ordergate_jobs.workflow_status USING btree (completed_at) WHERE (completed_at IS NOT NULL);
CREATE INDEX idx_workflow_status_deadline_v2 ON ordergate_jobs.workflow_status USING btree (workflow_deadline_epoch_ms) WHERE ((status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text, 'DELAYED'::text, 'SUSPENDED'::text])) AND (workflow_deadline_epoch_ms IS NOT NULL));
CREATE INDEX idx_workflow_status_delayed ON ordergate_jobs.workflow_status USING btree (delay_until_epoch_ms) WHERE (status = 'DELAYED'::text);
CREATE INDEX idx_workflow_status_failed ON ordergate_jobs.workflow_status USING btree (status, created_at) WHERE (status = ANY (ARRAY['ERROR'::text, 'CANCELLED'::text, 'MAX_RECOVERY_ATTEMPTS_EXCEEDED'::text]));
CREATE INDEX idx_workflow_status_forked_from ON ordergate_jobs.workflow_status USING btree (forked_from) WHERE (forked_from IS NOT NULL);
CREATE INDEX idx_workflow_status_in_flight_v2 ON ordergate_jobs.workflow_status USING btree (queue_name, status, priority, created_at) INCLUDE (application_name) WHERE (status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text]));
CREATE INDEX idx_workflow_status_object ON ordergate_jobs.workflow_status USING btree (object_name, created_at) INCLUDE (application_name) WHERE (object_name IS NOT NULL);
CREATE INDEX idx_workflow_status_object_id ON ordergate_jobs.workflow_status USING btree (object_id, created_at) INCLUDE (application_name) WHERE (object_id IS NOT NULL);
CREATE INDEX idx_workflow_status_parent_workflow_id ON ordergate_jobs.workflow_status USING btree (parent_workflow_id) WHERE (parent_workflow_id IS NOT NULL);
CREATE INDEX idx_workflow_status_partition_dequeue_v3 ON ordergate_jobs.workflow_status USING btree (queue_name, status, queue_partition_key, priority, created_at, workflow_uuid) INCLUDE (application_name) WHERE ((status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text])) AND (queue_partition_key IS NOT NULL));
CREATE INDEX idx_workflow_status_pending ON ordergate_jobs.workflow_status USING btree (created_at) WHERE (status = 'PENDING'::text);
CREATE INDEX idx_workflow_status_rate_limited ON ordergate_jobs.workflow_status USING btree (queue_name, started_at_epoch_ms) WHERE (rate_limited = true);
CREATE INDEX idx_workflow_status_schedule_name ON ordergate_jobs.workflow_status USING btree (schedule_name) WHERE (schedule_name IS NOT NULL);
CREATE INDEX idx_workflow_status_started_at ON ordergate_jobs.workflow_status USING btree (started_at_epoch_ms) WHERE (started_at_epoch_ms IS NOT NULL);
CREATE INDEX idx_workflow_status_suspended ON ordergate_jobs.workflow_status USING btree (delay_until_epoch_ms) WHERE (status = 'SUSPENDED'::text);
CREATE INDEX idx_workflow_topic ON ordergate_jobs.notifications USING btree (destination_uuid, topic);
CREATE UNIQUE INDEX uq_application_versions_owner_version ON ordergate_jobs.application_versions USING btree (application_name, version_name) WHERE (application_name IS NOT NULL);
CREATE UNIQUE INDEX uq_application_versions_unclaimed_version ON ordergate_jobs.application_versions USING btree (version_name) WHERE (application_name IS NULL);
CREATE UNIQUE INDEX uq_workflow_status_dedup_id ON ordergate_jobs.workflow_status USING btree (queue_name, deduplication_id) WHERE (deduplication_id IS NOT NULL);
CREATE INDEX workflow_status_created_at_index ON ordergate_jobs.workflow_status USING btree (created_at);
ALTER TABLE ONLY ordergate_jobs.notifications
    ADD CONSTRAINT notifications_destination_uuid_fkey FOREIGN KEY (destination_uuid) REFERENCES ordergate_jobs.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY ordergate_jobs.streams
    ADD CONSTRAINT streams_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES ordergate_jobs.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY ordergate_jobs.workflow_events_history
    ADD CONSTRAINT workflow_events_history_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES ordergate_jobs.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY ordergate_jobs.workflow_events
    ADD CONSTRAINT workflow_events_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES ordergate_jobs.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
