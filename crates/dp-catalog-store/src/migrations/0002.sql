-- A replica of 0.1.0 would miss changes made from here on. Without these columns it serves nothing.
ALTER TABLE dp_state DROP COLUMN revision;
ALTER TABLE dp_state DROP COLUMN changes;

-- A scope is the id of a metalake or a catalog, or empty for the whole server.
CREATE TABLE dp_revisions (
    scope TEXT PRIMARY KEY,
    revision BIGINT NOT NULL
);
INSERT INTO dp_revisions (scope, revision) VALUES ('', 0);
INSERT INTO dp_revisions (scope, revision)
SELECT id, 0 FROM dp_entities WHERE kind IN ('metalake', 'catalog');

-- What each recent revision outdated, as a JSON array.
CREATE TABLE dp_changes (
    scope TEXT NOT NULL REFERENCES dp_revisions (scope) ON DELETE CASCADE,
    revision BIGINT NOT NULL,
    subjects TEXT NOT NULL,
    PRIMARY KEY (scope, revision)
);

-- Each DENY again, at the name where it was set. For a namespace, `name` is empty.
CREATE TABLE dp_denied_names (
    catalog_id TEXT NOT NULL REFERENCES dp_entities (id) ON DELETE CASCADE,
    namespace TEXT NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    role_id TEXT NOT NULL REFERENCES dp_entities (id) ON DELETE CASCADE,
    privilege TEXT NOT NULL,
    PRIMARY KEY (catalog_id, namespace, name, kind, role_id, privilege)
);
CREATE INDEX dp_denied_names_by_role ON dp_denied_names (role_id);
INSERT INTO dp_denied_names (catalog_id, namespace, name, kind, role_id, privilege)
SELECT DISTINCT e.parent_id, COALESCE(r.namespace, e.name), COALESCE(r.name, ''), e.kind, g.role_id, g.privilege
FROM dp_grants g JOIN dp_entities e ON e.id = g.object_id LEFT JOIN dp_relations r ON r.id = e.id
WHERE g.effect = 'deny' AND e.kind IN ('schema', 'table', 'view');

-- 1 if `credential-providers` has ever been set. Any alteration so far may have removed it.
ALTER TABLE dp_catalogs ADD COLUMN had_provider BIGINT NOT NULL DEFAULT 0;
UPDATE dp_catalogs SET had_provider = 1 WHERE version > 1;

CREATE TABLE dp_read_only_folders (
    location {BYTEWISE_TEXT} NOT NULL,
    relation_id TEXT NOT NULL REFERENCES dp_relations (id) ON DELETE CASCADE,
    PRIMARY KEY (location, relation_id)
);
CREATE INDEX dp_read_only_folders_by_relation ON dp_read_only_folders (relation_id);

-- `due_at` is when a waiting task may start, or when a running one's lease ends.
CREATE TABLE dp_tasks (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    catalog_id TEXT NOT NULL REFERENCES dp_entities (id) ON DELETE CASCADE,
    target_id TEXT NOT NULL,
    object TEXT NOT NULL,
    user_name TEXT NOT NULL,
    state TEXT NOT NULL,
    attempts BIGINT NOT NULL,
    error TEXT,
    created_at BIGINT NOT NULL,
    due_at BIGINT,
    ended_at BIGINT
);
CREATE INDEX dp_tasks_by_due ON dp_tasks (due_at);
CREATE INDEX dp_tasks_by_catalog ON dp_tasks (catalog_id, created_at);

-- A purge that was cut off goes on, if its folders have been kept from others ever since.
UPDATE dp_relations SET state = 'purging', pointer = '', expires_at = NULL
WHERE pointer = 'reserved' AND state = 'staged' AND expires_at > {NOW};
INSERT INTO dp_tasks (id, kind, catalog_id, target_id, object, user_name, state, attempts, created_at, due_at)
SELECT r.id, 'purge', r.catalog_id, r.id, c.name || '.' || r.namespace || '.' || r.name, '', 'waiting', 0, {NOW}, {NOW}
FROM dp_relations r JOIN dp_entities c ON c.id = r.catalog_id WHERE r.state = 'purging';
UPDATE dp_relations SET state = 'creating' WHERE state = 'staged' AND pointer <> '';
