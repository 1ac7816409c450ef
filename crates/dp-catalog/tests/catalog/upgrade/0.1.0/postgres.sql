SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.dp_audit (
    id bigint NOT NULL,
    at bigint NOT NULL,
    metalake_id text NOT NULL,
    user_name text NOT NULL,
    action text NOT NULL,
    object text NOT NULL,
    access text,
    expires_at bigint,
    detail text NOT NULL,
    times bigint NOT NULL
);
ALTER TABLE public.dp_audit ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.dp_audit_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.dp_catalogs (
    id text NOT NULL,
    version bigint NOT NULL,
    sealed_properties text NOT NULL,
    key_entered_by text,
    warehouse text NOT NULL,
    rows_by_address text,
    rows_by_cluster text
);
CREATE TABLE public.dp_claims (
    location text NOT NULL COLLATE pg_catalog."C",
    relation_id text NOT NULL,
    serial bigint NOT NULL,
    awaits text NOT NULL
);
CREATE TABLE public.dp_entities (
    id text NOT NULL,
    parent_id text,
    kind text NOT NULL,
    name text NOT NULL,
    owner_id text,
    details text NOT NULL
);
CREATE TABLE public.dp_grants (
    role_id text NOT NULL,
    object_id text NOT NULL,
    privilege text NOT NULL,
    effect text NOT NULL
);
CREATE TABLE public.dp_memberships (
    member_id text NOT NULL,
    holder_id text NOT NULL
);
CREATE TABLE public.dp_migrations (
    version bigint NOT NULL
);
CREATE TABLE public.dp_new_folders (
    id text NOT NULL,
    location text NOT NULL,
    expires_at bigint NOT NULL
);
CREATE TABLE public.dp_relations (
    id text NOT NULL,
    catalog_id text NOT NULL,
    namespace text NOT NULL,
    name text NOT NULL,
    uuid text NOT NULL,
    pointer text NOT NULL,
    state text NOT NULL,
    expires_at bigint,
    flaw text
);
CREATE TABLE public.dp_state (
    revision bigint NOT NULL,
    changes bigint NOT NULL,
    key_check text
);
CREATE TABLE public.dp_tokens (
    id text NOT NULL,
    user_id text NOT NULL,
    hash text NOT NULL,
    issued_with text NOT NULL,
    created_at bigint NOT NULL
);
CREATE TABLE public.iceberg_namespace_properties (
    catalog_name character varying(255) NOT NULL,
    namespace character varying(255) NOT NULL,
    property_key character varying(255) NOT NULL,
    property_value character varying(1000)
);
CREATE TABLE public.iceberg_tables (
    catalog_name character varying(255) NOT NULL,
    table_namespace character varying(255) NOT NULL,
    table_name character varying(255) NOT NULL,
    metadata_location character varying(1000),
    previous_metadata_location character varying(1000),
    iceberg_type character varying(5)
);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (1, 1798903041514, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'create', 'lake', NULL, NULL, '', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (2, 1798903041531, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'create', 'cloud', NULL, NULL, '', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (3, 1798903041567, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'create', 'user maker', NULL, NULL, '', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (4, 1798903041581, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'grant', 'lake', NULL, NULL, 'allow USE_CATALOG for the role maker', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (5, 1798903041582, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'grant', 'lake', NULL, NULL, 'allow USE_SCHEMA for the role maker', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (6, 1798903041589, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'issue-token', 'user maker', NULL, NULL, '34fb6f5594494cf39509269efabd3e85', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (7, 1798903041593, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'create', 'user reader', NULL, NULL, '', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (8, 1798903041605, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'grant', 'lake', NULL, NULL, 'allow USE_CATALOG for the role reader', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (9, 1798903041606, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'grant', 'lake', NULL, NULL, 'allow USE_SCHEMA for the role reader', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (10, 1798903041618, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'issue-token', 'user reader', NULL, NULL, 'dde3c7dd19a948899bb4fbdd7941dc33', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (11, 1798903041622, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'create', 'user guest', NULL, NULL, '', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (12, 1798903041631, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'grant', 'lake', NULL, NULL, 'allow USE_CATALOG for the role guest', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (13, 1798903041632, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'grant', 'lake', NULL, NULL, 'allow USE_SCHEMA for the role guest', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (14, 1798903041637, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'issue-token', 'user guest', NULL, NULL, '4a3927b84855497f9d723c74f6545f86', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (15, 1798903041640, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'create', 'group analysts', NULL, NULL, '', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (16, 1798903041645, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'grant', 'user reader', NULL, NULL, 'the group analysts', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (17, 1798903041651, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'grant', 'group analysts', NULL, NULL, 'the role reader', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (18, 1798903041658, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'grant', 'user maker', NULL, NULL, 'the role maker', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (19, 1798903041662, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'grant', 'user guest', NULL, NULL, 'the role guest', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (20, 1798903041670, '6e29f3c5fb8e4db4894a687d12ac750c', 'reader', 'issue-token', 'user reader', NULL, NULL, '333b7741794a4ce096f0894da74b6ec3', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (21, 1798903041674, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'issue-token', 'user guest', NULL, NULL, '64f92f38e71045a1ac761d9266bf853a', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (22, 1798903041678, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'revoke-token', 'user guest', NULL, NULL, '64f92f38e71045a1ac761d9266bf853a', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (23, 1798903041684, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'grant', 'lake.sales', NULL, NULL, 'allow CREATE_TABLE for the role maker', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (24, 1798903041685, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'grant', 'lake.sales', NULL, NULL, 'allow CREATE_VIEW for the role maker', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (25, 1798903041692, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'grant', 'lake.sales', NULL, NULL, 'allow CREATE_TABLE for the role guest', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (26, 1798903041698, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'grant', 'lake', NULL, NULL, 'allow SELECT_TABLE for the role reader', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (27, 1798903041750, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'grant', 'lake.sales.draft', NULL, NULL, 'allow MODIFY_TABLE for the role guest', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (28, 1798903041762, '6e29f3c5fb8e4db4894a687d12ac750c', 'admin', 'grant', 'lake.sales.pii', NULL, NULL, 'deny SELECT_TABLE for the role reader', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (29, 1798903041841, '6e29f3c5fb8e4db4894a687d12ac750c', 'maker', 'drop', 'lake.sales.dropped', NULL, NULL, '', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (30, 1798903041776, '6e29f3c5fb8e4db4894a687d12ac750c', 'maker', 'rename', 'lake.sales.draft', NULL, NULL, 'to sales.orders', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (31, 1798903041879, '6e29f3c5fb8e4db4894a687d12ac750c', 'reader', 'refuse', 'lake.sales.pii', NULL, NULL, 'GET /iceberg/v1/{prefix}/namespaces/{namespace}/tables/{table}: reader lacks SELECT_TABLE on the table lake.sales.pii; grant it to a role of theirs, and revoke any DENY of it', 1);
INSERT INTO public.dp_audit OVERRIDING SYSTEM VALUE VALUES (32, 1798903042718, '6e29f3c5fb8e4db4894a687d12ac750c', 'maker', 'purge', 'lake.sales.purged', NULL, NULL, '', 1);
INSERT INTO public.dp_catalogs VALUES ('5844cd2eb26541fc95354d09f8f6a9ef', 1, 'mBDXMZ5sja+JFochF22fO2JBM9lKLVKW3CJS+AoarLSKvGGDK5Q4FApBWF0XBmljwmgQ+B/pNLk4XR5AHwcCrVQ3e0PDzcmUgkqPP3tHvjkLWc8qKUNddnCOGFuBTBOlrnaFyPTCBN0=', 'b19bcd66529348718a3c8350cd9d97d8', 'file:///proc/self/cwd/warehouse', NULL, NULL);
INSERT INTO public.dp_catalogs VALUES ('9018fbd8bde04145aec7a980cf56dd79', 1, '6gP7v98nt414gqxlspb0vaT6KMUzXJ501xqSolNBgZVY4D5iCAaeQRPAuLP2vnT7Hb0wZYnH8kdF9Psk23PRT6VENHblpPbjyPvyWBcX5S3XjY1o01URAA0r45QPeay+P2sgD3Ps9XfNPrldQRv9YFd7raVS5Y21TJq0y/9d+4620m9az3J7hnUCzVcZyML83+0X3+w8MpCm4Ytcejs57GEWP0Hb/Kxbwae5kpjmF3UkQmVEQpaqR0yQ585xBPOlQqZeATD5N35JtmReWdE4+SrOajHUIloE/kbMi25vRfEZ3Fad4G/m5Rc=', 'b19bcd66529348718a3c8350cd9d97d8', 's3://lake/cloud', NULL, NULL);
INSERT INTO public.dp_claims VALUES ('file:///proc/self/cwd/warehouse/sales/orders', '6ec6c4010c9945a18a17de8ed48b4b1e', 28, '');
INSERT INTO public.dp_claims VALUES ('file:///proc/self/cwd/warehouse/sales/pii-f76c76349d7d4abe8c35cf0da806576f', '4147f6146dad4ac697ed10dfb3f6c720', 30, '');
INSERT INTO public.dp_claims VALUES ('file:///proc/self/cwd/warehouse/sales/moved', '6ec6c4010c9945a18a17de8ed48b4b1e', 35, '');
INSERT INTO public.dp_claims VALUES ('file:///proc/self/cwd/warehouse/sales/recent-8db067fb50e14ab8a40afb9c10485ff3', 'e04c2d93929948b6a62c8d1f544ea27b', 37, '');
INSERT INTO public.dp_claims VALUES ('file:///proc/self/cwd/warehouse/sales/dropped', '8383f47c2d5449469dd85eb7f7cfda7c', 39, '');
INSERT INTO public.dp_claims VALUES ('file:///proc/self/cwd/warehouse/sales/staged', 'e738d35b695b4b8bb0cd5c7f2edb5dfe', 42, '');
INSERT INTO public.dp_claims VALUES ('file:///proc/self/cwd/warehouse/sales/purged', '723f666742eb4b3d80118e0c7b94df08', 43, '');
INSERT INTO public.dp_entities VALUES ('b19bcd66529348718a3c8350cd9d97d8', '6e29f3c5fb8e4db4894a687d12ac750c', 'user', 'admin', NULL, '{"creator":"admin","created_at":1798903041472,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO public.dp_entities VALUES ('6e29f3c5fb8e4db4894a687d12ac750c', NULL, 'metalake', 'default', 'b19bcd66529348718a3c8350cd9d97d8', '{"creator":"admin","created_at":1798903041472,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO public.dp_entities VALUES ('5844cd2eb26541fc95354d09f8f6a9ef', '6e29f3c5fb8e4db4894a687d12ac750c', 'catalog', 'lake', 'b19bcd66529348718a3c8350cd9d97d8', '{"creator":"admin","created_at":1798903041508,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO public.dp_entities VALUES ('9018fbd8bde04145aec7a980cf56dd79', '6e29f3c5fb8e4db4894a687d12ac750c', 'catalog', 'cloud', 'b19bcd66529348718a3c8350cd9d97d8', '{"creator":"admin","created_at":1798903041529,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO public.dp_entities VALUES ('c4586eab5f8548da93f77fb625c56a1c', '5844cd2eb26541fc95354d09f8f6a9ef', 'schema', 'sales', 'b19bcd66529348718a3c8350cd9d97d8', '{"creator":"admin","created_at":1798903041561,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO public.dp_entities VALUES ('765d5630f75b48278f3cc7b90964c7fa', '6e29f3c5fb8e4db4894a687d12ac750c', 'user', 'maker', NULL, '{"creator":"admin","created_at":1798903041565,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO public.dp_entities VALUES ('682aafd565a34e02a28fc1cc5b3ac894', '6e29f3c5fb8e4db4894a687d12ac750c', 'role', 'maker', 'b19bcd66529348718a3c8350cd9d97d8', '{"creator":"admin","created_at":1798903041573,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO public.dp_entities VALUES ('c25e853391784481b4a46800dc990101', '6e29f3c5fb8e4db4894a687d12ac750c', 'user', 'reader', NULL, '{"creator":"admin","created_at":1798903041592,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO public.dp_entities VALUES ('db7d63998e3d4c91be3aa720c53750e2', '6e29f3c5fb8e4db4894a687d12ac750c', 'role', 'reader', 'b19bcd66529348718a3c8350cd9d97d8', '{"creator":"admin","created_at":1798903041598,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO public.dp_entities VALUES ('20d3061483b347fbb9049236f5586ca5', '6e29f3c5fb8e4db4894a687d12ac750c', 'user', 'guest', NULL, '{"creator":"admin","created_at":1798903041621,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO public.dp_entities VALUES ('48099a1d568144ed8d899af5c0b991cd', '6e29f3c5fb8e4db4894a687d12ac750c', 'role', 'guest', 'b19bcd66529348718a3c8350cd9d97d8', '{"creator":"admin","created_at":1798903041626,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO public.dp_entities VALUES ('cc59c7954ae8433ba71edfbdf6d9f461', '6e29f3c5fb8e4db4894a687d12ac750c', 'group', 'analysts', NULL, '{"creator":"admin","created_at":1798903041639,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO public.dp_entities VALUES ('6ec6c4010c9945a18a17de8ed48b4b1e', '5844cd2eb26541fc95354d09f8f6a9ef', 'table', '6ec6c4010c9945a18a17de8ed48b4b1e', '765d5630f75b48278f3cc7b90964c7fa', '{"creator":"maker","created_at":1798903041708,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO public.dp_entities VALUES ('4147f6146dad4ac697ed10dfb3f6c720', '5844cd2eb26541fc95354d09f8f6a9ef', 'table', '4147f6146dad4ac697ed10dfb3f6c720', '765d5630f75b48278f3cc7b90964c7fa', '{"creator":"maker","created_at":1798903041732,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO public.dp_entities VALUES ('e04c2d93929948b6a62c8d1f544ea27b', '5844cd2eb26541fc95354d09f8f6a9ef', 'view', 'e04c2d93929948b6a62c8d1f544ea27b', '765d5630f75b48278f3cc7b90964c7fa', '{"creator":"maker","created_at":1798903041811,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO public.dp_entities VALUES ('8383f47c2d5449469dd85eb7f7cfda7c', '5844cd2eb26541fc95354d09f8f6a9ef', 'table', '8383f47c2d5449469dd85eb7f7cfda7c', '765d5630f75b48278f3cc7b90964c7fa', '{"creator":"maker","created_at":1798903041823,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO public.dp_entities VALUES ('e738d35b695b4b8bb0cd5c7f2edb5dfe', '5844cd2eb26541fc95354d09f8f6a9ef', 'table', 'e738d35b695b4b8bb0cd5c7f2edb5dfe', '765d5630f75b48278f3cc7b90964c7fa', '{"creator":"maker","created_at":1798903041849,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO public.dp_entities VALUES ('723f666742eb4b3d80118e0c7b94df08', '5844cd2eb26541fc95354d09f8f6a9ef', 'table', '723f666742eb4b3d80118e0c7b94df08', '765d5630f75b48278f3cc7b90964c7fa', '{"creator":"maker","created_at":1798903041859,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO public.dp_grants VALUES ('682aafd565a34e02a28fc1cc5b3ac894', '5844cd2eb26541fc95354d09f8f6a9ef', 'use_catalog', 'allow');
INSERT INTO public.dp_grants VALUES ('682aafd565a34e02a28fc1cc5b3ac894', '5844cd2eb26541fc95354d09f8f6a9ef', 'use_schema', 'allow');
INSERT INTO public.dp_grants VALUES ('db7d63998e3d4c91be3aa720c53750e2', '5844cd2eb26541fc95354d09f8f6a9ef', 'use_catalog', 'allow');
INSERT INTO public.dp_grants VALUES ('db7d63998e3d4c91be3aa720c53750e2', '5844cd2eb26541fc95354d09f8f6a9ef', 'use_schema', 'allow');
INSERT INTO public.dp_grants VALUES ('48099a1d568144ed8d899af5c0b991cd', '5844cd2eb26541fc95354d09f8f6a9ef', 'use_catalog', 'allow');
INSERT INTO public.dp_grants VALUES ('48099a1d568144ed8d899af5c0b991cd', '5844cd2eb26541fc95354d09f8f6a9ef', 'use_schema', 'allow');
INSERT INTO public.dp_grants VALUES ('682aafd565a34e02a28fc1cc5b3ac894', 'c4586eab5f8548da93f77fb625c56a1c', 'create_table', 'allow');
INSERT INTO public.dp_grants VALUES ('682aafd565a34e02a28fc1cc5b3ac894', 'c4586eab5f8548da93f77fb625c56a1c', 'create_view', 'allow');
INSERT INTO public.dp_grants VALUES ('48099a1d568144ed8d899af5c0b991cd', 'c4586eab5f8548da93f77fb625c56a1c', 'create_table', 'allow');
INSERT INTO public.dp_grants VALUES ('db7d63998e3d4c91be3aa720c53750e2', '5844cd2eb26541fc95354d09f8f6a9ef', 'select_table', 'allow');
INSERT INTO public.dp_grants VALUES ('48099a1d568144ed8d899af5c0b991cd', '6ec6c4010c9945a18a17de8ed48b4b1e', 'modify_table', 'allow');
INSERT INTO public.dp_grants VALUES ('db7d63998e3d4c91be3aa720c53750e2', '4147f6146dad4ac697ed10dfb3f6c720', 'select_table', 'deny');
INSERT INTO public.dp_memberships VALUES ('c25e853391784481b4a46800dc990101', 'cc59c7954ae8433ba71edfbdf6d9f461');
INSERT INTO public.dp_memberships VALUES ('cc59c7954ae8433ba71edfbdf6d9f461', 'db7d63998e3d4c91be3aa720c53750e2');
INSERT INTO public.dp_memberships VALUES ('765d5630f75b48278f3cc7b90964c7fa', '682aafd565a34e02a28fc1cc5b3ac894');
INSERT INTO public.dp_memberships VALUES ('20d3061483b347fbb9049236f5586ca5', '48099a1d568144ed8d899af5c0b991cd');
INSERT INTO public.dp_migrations VALUES (1);
INSERT INTO public.dp_relations VALUES ('4147f6146dad4ac697ed10dfb3f6c720', '5844cd2eb26541fc95354d09f8f6a9ef', 'sales', 'pii', '490df896-4ccc-4ea3-ba0c-136217f96891', 'file:///proc/self/cwd/warehouse/sales/pii-f76c76349d7d4abe8c35cf0da806576f/metadata/00000-4147f614-6dad-4ac6-a965-f5490be78a5a.metadata.json', 'live', NULL, NULL);
INSERT INTO public.dp_relations VALUES ('6ec6c4010c9945a18a17de8ed48b4b1e', '5844cd2eb26541fc95354d09f8f6a9ef', 'sales', 'orders', 'c7af2873-a0a9-4527-acbd-93defd5c4ff4', 'file:///proc/self/cwd/warehouse/sales/orders/metadata/00000-6ec6c401-0c99-45a1-a0c4-f9b15f40436d.metadata.json', 'live', NULL, NULL);
INSERT INTO public.dp_relations VALUES ('e04c2d93929948b6a62c8d1f544ea27b', '5844cd2eb26541fc95354d09f8f6a9ef', 'sales', 'recent', '56838c89-691d-4851-9961-6a03ac4162a2', 'file:///proc/self/cwd/warehouse/sales/recent-8db067fb50e14ab8a40afb9c10485ff3/metadata/00000-e04c2d93-9299-48b6-a2e6-afbc1a654757.metadata.json', 'live', NULL, NULL);
INSERT INTO public.dp_relations VALUES ('8383f47c2d5449469dd85eb7f7cfda7c', '5844cd2eb26541fc95354d09f8f6a9ef', 'sales', 'dropped', '443c5257-0163-44c8-8eb6-c90b12d4bab3', 'file:///proc/self/cwd/warehouse/sales/dropped/metadata/00000-8383f47c-2d54-4946-af9a-0d7ab6ddbf0b.metadata.json', 'dropped', NULL, NULL);
INSERT INTO public.dp_relations VALUES ('e738d35b695b4b8bb0cd5c7f2edb5dfe', '5844cd2eb26541fc95354d09f8f6a9ef', 'sales', 'staged', '850d922f-9441-4d8c-812d-f412a47bf1d3', '', 'staged', 1798989441853, NULL);
INSERT INTO public.dp_relations VALUES ('723f666742eb4b3d80118e0c7b94df08', '5844cd2eb26541fc95354d09f8f6a9ef', 'sales', 'purged', '', 'reserved', 'staged', 1798989442719, NULL);
INSERT INTO public.dp_state VALUES (28, 45, 'lYQhKo1IMbPn6ySiWHJjc2rexcvcw788nyPLmA==');
INSERT INTO public.dp_tokens VALUES ('34fb6f5594494cf39509269efabd3e85', '765d5630f75b48278f3cc7b90964c7fa', '6e5ef24069bd136c8e0d91465890215c3e2a4adb34bf59ac17be447a2fea5bf6', '', 1798903041588);
INSERT INTO public.dp_tokens VALUES ('dde3c7dd19a948899bb4fbdd7941dc33', 'c25e853391784481b4a46800dc990101', '9064bb0fb9d07b00d2d05e5365c2f73f3b38aa1355eff40db37a76a1de57339d', '', 1798903041617);
INSERT INTO public.dp_tokens VALUES ('4a3927b84855497f9d723c74f6545f86', '20d3061483b347fbb9049236f5586ca5', '5366cd6f88532218ef569c8cd158a4af15d732b01b49830bfbd3bde8b9c08ae4', '', 1798903041637);
INSERT INTO public.dp_tokens VALUES ('333b7741794a4ce096f0894da74b6ec3', 'c25e853391784481b4a46800dc990101', 'b531b977ac6d6ab76e8040692066f49f0c7f587d1bc737f3617d17485a13ebaf', 'dde3c7dd19a948899bb4fbdd7941dc33', 1798903041670);
INSERT INTO public.iceberg_namespace_properties VALUES ('5844cd2eb26541fc95354d09f8f6a9ef', 'sales', 'exists', 'true');
INSERT INTO public.iceberg_namespace_properties VALUES ('5844cd2eb26541fc95354d09f8f6a9ef', 'sales', 'team', 'Zürich''s');
INSERT INTO public.iceberg_tables VALUES ('5844cd2eb26541fc95354d09f8f6a9ef', 'sales', 'pii', 'file:///proc/self/cwd/warehouse/sales/pii-f76c76349d7d4abe8c35cf0da806576f/metadata/00000-4147f614-6dad-4ac6-a965-f5490be78a5a.metadata.json', NULL, 'TABLE');
INSERT INTO public.iceberg_tables VALUES ('5844cd2eb26541fc95354d09f8f6a9ef', 'sales', 'orders', 'file:///proc/self/cwd/warehouse/sales/moved/metadata/00001-6ec6c401-0c99-45a1-bcdd-c593fb9ea702.metadata.json', 'file:///proc/self/cwd/warehouse/sales/orders/metadata/00000-6ec6c401-0c99-45a1-a0c4-f9b15f40436d.metadata.json', 'TABLE');
INSERT INTO public.iceberg_tables VALUES ('5844cd2eb26541fc95354d09f8f6a9ef', 'sales', 'recent', 'file:///proc/self/cwd/warehouse/sales/recent-8db067fb50e14ab8a40afb9c10485ff3/metadata/00000-e04c2d93-9299-48b6-a2e6-afbc1a654757.metadata.json', NULL, 'VIEW');
SELECT pg_catalog.setval('public.dp_audit_id_seq', 32, true);
ALTER TABLE ONLY public.dp_audit
    ADD CONSTRAINT dp_audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.dp_catalogs
    ADD CONSTRAINT dp_catalogs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.dp_catalogs
    ADD CONSTRAINT dp_catalogs_rows_by_address_key UNIQUE (rows_by_address);
ALTER TABLE ONLY public.dp_catalogs
    ADD CONSTRAINT dp_catalogs_rows_by_cluster_key UNIQUE (rows_by_cluster);
ALTER TABLE ONLY public.dp_claims
    ADD CONSTRAINT dp_claims_pkey PRIMARY KEY (location, relation_id, awaits);
ALTER TABLE ONLY public.dp_entities
    ADD CONSTRAINT dp_entities_parent_id_kind_name_key UNIQUE (parent_id, kind, name);
ALTER TABLE ONLY public.dp_entities
    ADD CONSTRAINT dp_entities_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.dp_grants
    ADD CONSTRAINT dp_grants_pkey PRIMARY KEY (role_id, object_id, privilege, effect);
ALTER TABLE ONLY public.dp_memberships
    ADD CONSTRAINT dp_memberships_pkey PRIMARY KEY (member_id, holder_id);
ALTER TABLE ONLY public.dp_migrations
    ADD CONSTRAINT dp_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.dp_relations
    ADD CONSTRAINT dp_relations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.dp_tokens
    ADD CONSTRAINT dp_tokens_hash_key UNIQUE (hash);
ALTER TABLE ONLY public.dp_tokens
    ADD CONSTRAINT dp_tokens_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.iceberg_namespace_properties
    ADD CONSTRAINT iceberg_namespace_properties_pkey PRIMARY KEY (catalog_name, namespace, property_key);
ALTER TABLE ONLY public.iceberg_tables
    ADD CONSTRAINT iceberg_tables_pkey PRIMARY KEY (catalog_name, table_namespace, table_name);
CREATE INDEX dp_audit_by_metalake ON public.dp_audit USING btree (metalake_id, id);
CREATE INDEX dp_audit_by_time ON public.dp_audit USING btree (at);
CREATE INDEX dp_claims_by_relation ON public.dp_claims USING btree (relation_id);
CREATE INDEX dp_entities_by_owner ON public.dp_entities USING btree (owner_id);
CREATE INDEX dp_grants_by_object ON public.dp_grants USING btree (object_id);
CREATE INDEX dp_memberships_by_holder ON public.dp_memberships USING btree (holder_id);
CREATE INDEX dp_relations_by_expiry ON public.dp_relations USING btree (expires_at);
CREATE INDEX dp_relations_by_name ON public.dp_relations USING btree (catalog_id, namespace, name);
CREATE INDEX dp_relations_by_pointer ON public.dp_relations USING btree (pointer);
CREATE INDEX dp_relations_by_uuid ON public.dp_relations USING btree (uuid);
CREATE INDEX dp_tokens_by_source ON public.dp_tokens USING btree (issued_with);
CREATE INDEX dp_tokens_by_user ON public.dp_tokens USING btree (user_id);
ALTER TABLE ONLY public.dp_catalogs
    ADD CONSTRAINT dp_catalogs_id_fkey FOREIGN KEY (id) REFERENCES public.dp_entities(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.dp_catalogs
    ADD CONSTRAINT dp_catalogs_key_entered_by_fkey FOREIGN KEY (key_entered_by) REFERENCES public.dp_entities(id) ON DELETE SET NULL;
ALTER TABLE ONLY public.dp_claims
    ADD CONSTRAINT dp_claims_relation_id_fkey FOREIGN KEY (relation_id) REFERENCES public.dp_relations(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.dp_entities
    ADD CONSTRAINT dp_entities_owner_id_fkey FOREIGN KEY (owner_id) REFERENCES public.dp_entities(id) ON DELETE SET NULL;
ALTER TABLE ONLY public.dp_entities
    ADD CONSTRAINT dp_entities_parent_id_fkey FOREIGN KEY (parent_id) REFERENCES public.dp_entities(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.dp_grants
    ADD CONSTRAINT dp_grants_object_id_fkey FOREIGN KEY (object_id) REFERENCES public.dp_entities(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.dp_grants
    ADD CONSTRAINT dp_grants_role_id_fkey FOREIGN KEY (role_id) REFERENCES public.dp_entities(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.dp_memberships
    ADD CONSTRAINT dp_memberships_holder_id_fkey FOREIGN KEY (holder_id) REFERENCES public.dp_entities(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.dp_memberships
    ADD CONSTRAINT dp_memberships_member_id_fkey FOREIGN KEY (member_id) REFERENCES public.dp_entities(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.dp_relations
    ADD CONSTRAINT dp_relations_id_fkey FOREIGN KEY (id) REFERENCES public.dp_entities(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.dp_tokens
    ADD CONSTRAINT dp_tokens_user_id_fkey FOREIGN KEY (user_id) REFERENCES public.dp_entities(id) ON DELETE CASCADE;
