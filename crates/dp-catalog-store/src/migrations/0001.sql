-- One row. Every change locks it, and one that replicas must notice raises `revision`.
CREATE TABLE dp_state (
    revision BIGINT NOT NULL,
    changes BIGINT NOT NULL,
    key_check TEXT
);
INSERT INTO dp_state (revision, changes) VALUES (0, 0);

-- Everything that can be owned, be granted on, or hold a grant. A table's or view's `name` is its id.
CREATE TABLE dp_entities (
    id TEXT PRIMARY KEY,
    parent_id TEXT REFERENCES dp_entities (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    owner_id TEXT REFERENCES dp_entities (id) ON DELETE SET NULL,
    details TEXT NOT NULL,
    UNIQUE (parent_id, kind, name)
);
CREATE INDEX dp_entities_by_owner ON dp_entities (owner_id);

CREATE TABLE dp_catalogs (
    id TEXT PRIMARY KEY REFERENCES dp_entities (id) ON DELETE CASCADE,
    version BIGINT NOT NULL,
    sealed_properties TEXT NOT NULL,
    key_entered_by TEXT REFERENCES dp_entities (id) ON DELETE SET NULL,
    warehouse TEXT NOT NULL,
    rows_by_address TEXT UNIQUE,
    rows_by_cluster TEXT UNIQUE
);

-- A user in a group, or a user or group in a role.
CREATE TABLE dp_memberships (
    member_id TEXT NOT NULL REFERENCES dp_entities (id) ON DELETE CASCADE,
    holder_id TEXT NOT NULL REFERENCES dp_entities (id) ON DELETE CASCADE,
    PRIMARY KEY (member_id, holder_id)
);
CREATE INDEX dp_memberships_by_holder ON dp_memberships (holder_id);

CREATE TABLE dp_grants (
    role_id TEXT NOT NULL REFERENCES dp_entities (id) ON DELETE CASCADE,
    object_id TEXT NOT NULL REFERENCES dp_entities (id) ON DELETE CASCADE,
    privilege TEXT NOT NULL,
    effect TEXT NOT NULL,
    PRIMARY KEY (role_id, object_id, privilege, effect)
);
CREATE INDEX dp_grants_by_object ON dp_grants (object_id);

-- `issued_with` is the id of the token that asked for this one, or empty for the admin's.
CREATE TABLE dp_tokens (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES dp_entities (id) ON DELETE CASCADE,
    hash TEXT NOT NULL UNIQUE,
    issued_with TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX dp_tokens_by_user ON dp_tokens (user_id);
CREATE INDEX dp_tokens_by_source ON dp_tokens (issued_with);

-- Tables and views. The backend says which exist, and these rows say which is which.
CREATE TABLE dp_relations (
    id TEXT PRIMARY KEY REFERENCES dp_entities (id) ON DELETE CASCADE,
    catalog_id TEXT NOT NULL,
    namespace TEXT NOT NULL,
    name TEXT NOT NULL,
    uuid TEXT NOT NULL,
    pointer TEXT NOT NULL,
    state TEXT NOT NULL,
    expires_at BIGINT,
    flaw TEXT
);
CREATE INDEX dp_relations_by_name ON dp_relations (catalog_id, namespace, name);
CREATE INDEX dp_relations_by_pointer ON dp_relations (pointer);
CREATE INDEX dp_relations_by_uuid ON dp_relations (uuid);
CREATE INDEX dp_relations_by_expiry ON dp_relations (expires_at);

-- A claim with `awaits` only keeps others away, until the table has that metadata file.
CREATE TABLE dp_claims (
    location {BYTEWISE_TEXT} NOT NULL,
    relation_id TEXT NOT NULL REFERENCES dp_relations (id) ON DELETE CASCADE,
    serial BIGINT NOT NULL,
    awaits TEXT NOT NULL,
    PRIMARY KEY (location, relation_id, awaits)
);
CREATE INDEX dp_claims_by_relation ON dp_claims (relation_id);

CREATE TABLE dp_new_folders (
    id TEXT NOT NULL,
    location TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE dp_audit (
    id {COUNTING_KEY},
    at BIGINT NOT NULL,
    metalake_id TEXT NOT NULL,
    user_name TEXT NOT NULL,
    action TEXT NOT NULL,
    object TEXT NOT NULL,
    access TEXT,
    expires_at BIGINT,
    detail TEXT NOT NULL,
    times BIGINT NOT NULL
);
CREATE INDEX dp_audit_by_metalake ON dp_audit (metalake_id, id);
CREATE INDEX dp_audit_by_time ON dp_audit (at);
