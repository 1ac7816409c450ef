BEGIN TRANSACTION;
CREATE TABLE dp_audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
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
INSERT INTO "dp_audit" VALUES(1,1798902763975,'db8cd06d641c409b9cb2c7e8104e12b0','admin','create','lake',NULL,NULL,'',1);
INSERT INTO "dp_audit" VALUES(2,1798902763984,'db8cd06d641c409b9cb2c7e8104e12b0','admin','create','cloud',NULL,NULL,'',1);
INSERT INTO "dp_audit" VALUES(3,1798902764009,'db8cd06d641c409b9cb2c7e8104e12b0','admin','create','user maker',NULL,NULL,'',1);
INSERT INTO "dp_audit" VALUES(4,1798902764018,'db8cd06d641c409b9cb2c7e8104e12b0','admin','grant','lake',NULL,NULL,'allow USE_CATALOG for the role maker',1);
INSERT INTO "dp_audit" VALUES(5,1798902764018,'db8cd06d641c409b9cb2c7e8104e12b0','admin','grant','lake',NULL,NULL,'allow USE_SCHEMA for the role maker',1);
INSERT INTO "dp_audit" VALUES(6,1798902764023,'db8cd06d641c409b9cb2c7e8104e12b0','admin','issue-token','user maker',NULL,NULL,'691b28c25fcb4f5c9b04ca6a552d70fd',1);
INSERT INTO "dp_audit" VALUES(7,1798902764026,'db8cd06d641c409b9cb2c7e8104e12b0','admin','create','user reader',NULL,NULL,'',1);
INSERT INTO "dp_audit" VALUES(8,1798902764035,'db8cd06d641c409b9cb2c7e8104e12b0','admin','grant','lake',NULL,NULL,'allow USE_CATALOG for the role reader',1);
INSERT INTO "dp_audit" VALUES(9,1798902764035,'db8cd06d641c409b9cb2c7e8104e12b0','admin','grant','lake',NULL,NULL,'allow USE_SCHEMA for the role reader',1);
INSERT INTO "dp_audit" VALUES(10,1798902764040,'db8cd06d641c409b9cb2c7e8104e12b0','admin','issue-token','user reader',NULL,NULL,'0535141ec5df44faa3ecb408eb19cb56',1);
INSERT INTO "dp_audit" VALUES(11,1798902764042,'db8cd06d641c409b9cb2c7e8104e12b0','admin','create','user guest',NULL,NULL,'',1);
INSERT INTO "dp_audit" VALUES(12,1798902764050,'db8cd06d641c409b9cb2c7e8104e12b0','admin','grant','lake',NULL,NULL,'allow USE_CATALOG for the role guest',1);
INSERT INTO "dp_audit" VALUES(13,1798902764050,'db8cd06d641c409b9cb2c7e8104e12b0','admin','grant','lake',NULL,NULL,'allow USE_SCHEMA for the role guest',1);
INSERT INTO "dp_audit" VALUES(14,1798902764053,'db8cd06d641c409b9cb2c7e8104e12b0','admin','issue-token','user guest',NULL,NULL,'541622c3e54942c1a94d7ac929325d72',1);
INSERT INTO "dp_audit" VALUES(15,1798902764056,'db8cd06d641c409b9cb2c7e8104e12b0','admin','create','group analysts',NULL,NULL,'',1);
INSERT INTO "dp_audit" VALUES(16,1798902764060,'db8cd06d641c409b9cb2c7e8104e12b0','admin','grant','user reader',NULL,NULL,'the group analysts',1);
INSERT INTO "dp_audit" VALUES(17,1798902764064,'db8cd06d641c409b9cb2c7e8104e12b0','admin','grant','group analysts',NULL,NULL,'the role reader',1);
INSERT INTO "dp_audit" VALUES(18,1798902764070,'db8cd06d641c409b9cb2c7e8104e12b0','admin','grant','user maker',NULL,NULL,'the role maker',1);
INSERT INTO "dp_audit" VALUES(19,1798902764082,'db8cd06d641c409b9cb2c7e8104e12b0','admin','grant','user guest',NULL,NULL,'the role guest',1);
INSERT INTO "dp_audit" VALUES(20,1798902764094,'db8cd06d641c409b9cb2c7e8104e12b0','reader','issue-token','user reader',NULL,NULL,'6a032c5cc0ff464888fc2a37f4121d83',1);
INSERT INTO "dp_audit" VALUES(21,1798902764099,'db8cd06d641c409b9cb2c7e8104e12b0','admin','issue-token','user guest',NULL,NULL,'accbf6f9ea304f73a751c75c4d1f8d20',1);
INSERT INTO "dp_audit" VALUES(22,1798902764102,'db8cd06d641c409b9cb2c7e8104e12b0','admin','revoke-token','user guest',NULL,NULL,'accbf6f9ea304f73a751c75c4d1f8d20',1);
INSERT INTO "dp_audit" VALUES(23,1798902764109,'db8cd06d641c409b9cb2c7e8104e12b0','admin','grant','lake.sales',NULL,NULL,'allow CREATE_TABLE for the role maker',1);
INSERT INTO "dp_audit" VALUES(24,1798902764110,'db8cd06d641c409b9cb2c7e8104e12b0','admin','grant','lake.sales',NULL,NULL,'allow CREATE_VIEW for the role maker',1);
INSERT INTO "dp_audit" VALUES(25,1798902764115,'db8cd06d641c409b9cb2c7e8104e12b0','admin','grant','lake.sales',NULL,NULL,'allow CREATE_TABLE for the role guest',1);
INSERT INTO "dp_audit" VALUES(26,1798902764121,'db8cd06d641c409b9cb2c7e8104e12b0','admin','grant','lake',NULL,NULL,'allow SELECT_TABLE for the role reader',1);
INSERT INTO "dp_audit" VALUES(27,1798902764158,'db8cd06d641c409b9cb2c7e8104e12b0','admin','grant','lake.sales.draft',NULL,NULL,'allow MODIFY_TABLE for the role guest',1);
INSERT INTO "dp_audit" VALUES(28,1798902764167,'db8cd06d641c409b9cb2c7e8104e12b0','admin','grant','lake.sales.pii',NULL,NULL,'deny SELECT_TABLE for the role reader',1);
INSERT INTO "dp_audit" VALUES(29,1798902764228,'db8cd06d641c409b9cb2c7e8104e12b0','maker','drop','lake.sales.dropped',NULL,NULL,'',1);
INSERT INTO "dp_audit" VALUES(30,1798902764178,'db8cd06d641c409b9cb2c7e8104e12b0','maker','rename','lake.sales.draft',NULL,NULL,'to sales.orders',1);
INSERT INTO "dp_audit" VALUES(31,1798902764257,'db8cd06d641c409b9cb2c7e8104e12b0','reader','refuse','lake.sales.pii',NULL,NULL,'GET /iceberg/v1/{prefix}/namespaces/{namespace}/tables/{table}: reader lacks SELECT_TABLE on the table lake.sales.pii; grant it to a role of theirs, and revoke any DENY of it',1);
INSERT INTO "dp_audit" VALUES(32,1798902765130,'db8cd06d641c409b9cb2c7e8104e12b0','maker','purge','lake.sales.purged',NULL,NULL,'',1);
CREATE TABLE dp_catalogs (
    id TEXT PRIMARY KEY REFERENCES dp_entities (id) ON DELETE CASCADE,
    version BIGINT NOT NULL,
    sealed_properties TEXT NOT NULL,
    key_entered_by TEXT REFERENCES dp_entities (id) ON DELETE SET NULL,
    warehouse TEXT NOT NULL,
    rows_by_address TEXT UNIQUE,
    rows_by_cluster TEXT UNIQUE
);
INSERT INTO "dp_catalogs" VALUES('8324ffe00957490e87c95de7508968fe',1,'/RxtRIK28t0p+M6g+RfekvPj/elv5vyvAajVEC/qsEx5oT5M+lHHqATlAANH8hTO1gAuOQUf44pLmvNKSsAAgBWsZRW/Ktr+IKzsOTUnNxC/4YiAjDvWxJlAkkp+2+l+21cBZNmh/9w=','76c630ded4fa47959fedec6d24e54ad7','file:///proc/self/cwd/warehouse',NULL,NULL);
INSERT INTO "dp_catalogs" VALUES('b73afe3fa3fa4827a677bd3ef7b2d830',1,'dxK7gUklnuxRvv3trCrmD9n0uOXn5fOzgjUmJBvmQMqI4mezSIIZFY+WW03as/n+6eB+yjSeDjUxXlDtJXeA/9qyt8kn8pyYQ9Ix9JAsIYZJ1wkAtx1d790uLcoVeE3adWATH6j1/qT7NSsoRbGsM5wwQO2fRPo1/GmJtqkS3ujalxPVy42Dc/74oP3bJ3Tgg5f81gg2WVTgsqGCkeNsYC6EbFyYoSpU8hRGMz8iheoFEqI4/vJYuFupqEvqsTCQscc9KGKsDFnLyN3e48VEQtx2cciZCevoIJMIoopHrC6HR8HG7xxitak=','76c630ded4fa47959fedec6d24e54ad7','s3://lake/cloud',NULL,NULL);
CREATE TABLE dp_claims (
    location TEXT NOT NULL,
    relation_id TEXT NOT NULL REFERENCES dp_relations (id) ON DELETE CASCADE,
    serial BIGINT NOT NULL,
    awaits TEXT NOT NULL,
    PRIMARY KEY (location, relation_id, awaits)
);
INSERT INTO "dp_claims" VALUES('file:///proc/self/cwd/warehouse/sales/orders','fac71627bf41414aa194c36611b2a1e1',28,'');
INSERT INTO "dp_claims" VALUES('file:///proc/self/cwd/warehouse/sales/pii-f09631461dce4202805b9f635bc39cdf','cdda2dddf38d438486dfc47b3431c773',30,'');
INSERT INTO "dp_claims" VALUES('file:///proc/self/cwd/warehouse/sales/moved','fac71627bf41414aa194c36611b2a1e1',35,'');
INSERT INTO "dp_claims" VALUES('file:///proc/self/cwd/warehouse/sales/recent-cf43d4d13d384ca5ad0616e8ccc57250','e9c042117a92496ca7657f80e0392553',37,'');
INSERT INTO "dp_claims" VALUES('file:///proc/self/cwd/warehouse/sales/dropped','e8ff8333e3e347b2817693bfc68acbdb',39,'');
INSERT INTO "dp_claims" VALUES('file:///proc/self/cwd/warehouse/sales/staged','03a08a737347403fb356041a46fcda21',42,'');
INSERT INTO "dp_claims" VALUES('file:///proc/self/cwd/warehouse/sales/purged','cea745e366454af9805d06eb0c76263c',43,'');
CREATE TABLE dp_entities (
    id TEXT PRIMARY KEY,
    parent_id TEXT REFERENCES dp_entities (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    owner_id TEXT REFERENCES dp_entities (id) ON DELETE SET NULL,
    details TEXT NOT NULL,
    UNIQUE (parent_id, kind, name)
);
INSERT INTO "dp_entities" VALUES('db8cd06d641c409b9cb2c7e8104e12b0',NULL,'metalake','default','76c630ded4fa47959fedec6d24e54ad7','{"creator":"admin","created_at":1798902763944,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO "dp_entities" VALUES('76c630ded4fa47959fedec6d24e54ad7','db8cd06d641c409b9cb2c7e8104e12b0','user','admin',NULL,'{"creator":"admin","created_at":1798902763944,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO "dp_entities" VALUES('8324ffe00957490e87c95de7508968fe','db8cd06d641c409b9cb2c7e8104e12b0','catalog','lake','76c630ded4fa47959fedec6d24e54ad7','{"creator":"admin","created_at":1798902763972,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO "dp_entities" VALUES('b73afe3fa3fa4827a677bd3ef7b2d830','db8cd06d641c409b9cb2c7e8104e12b0','catalog','cloud','76c630ded4fa47959fedec6d24e54ad7','{"creator":"admin","created_at":1798902763984,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO "dp_entities" VALUES('dc80d1d03b564ab0aebac40f82f15533','8324ffe00957490e87c95de7508968fe','schema','sales','76c630ded4fa47959fedec6d24e54ad7','{"creator":"admin","created_at":1798902764005,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO "dp_entities" VALUES('81b07deb986e46e5901dec70ea3958ef','db8cd06d641c409b9cb2c7e8104e12b0','user','maker',NULL,'{"creator":"admin","created_at":1798902764009,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO "dp_entities" VALUES('b5308929672c4d6d997b1c1de867f76a','db8cd06d641c409b9cb2c7e8104e12b0','role','maker','76c630ded4fa47959fedec6d24e54ad7','{"creator":"admin","created_at":1798902764013,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO "dp_entities" VALUES('457ef8a08e3e4435a78e75783f681961','db8cd06d641c409b9cb2c7e8104e12b0','user','reader',NULL,'{"creator":"admin","created_at":1798902764026,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO "dp_entities" VALUES('6e0ac0b044bb44dab3b6e88e07a58c8f','db8cd06d641c409b9cb2c7e8104e12b0','role','reader','76c630ded4fa47959fedec6d24e54ad7','{"creator":"admin","created_at":1798902764030,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO "dp_entities" VALUES('2ce092e7e22840cbb7fde26f4a7dfe52','db8cd06d641c409b9cb2c7e8104e12b0','user','guest',NULL,'{"creator":"admin","created_at":1798902764042,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO "dp_entities" VALUES('8ac51a61f4ac4f9aaf38742fee795094','db8cd06d641c409b9cb2c7e8104e12b0','role','guest','76c630ded4fa47959fedec6d24e54ad7','{"creator":"admin","created_at":1798902764046,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO "dp_entities" VALUES('786e8d69acdc4f5da1665395a164c092','db8cd06d641c409b9cb2c7e8104e12b0','group','analysts',NULL,'{"creator":"admin","created_at":1798902764055,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO "dp_entities" VALUES('fac71627bf41414aa194c36611b2a1e1','8324ffe00957490e87c95de7508968fe','table','fac71627bf41414aa194c36611b2a1e1','81b07deb986e46e5901dec70ea3958ef','{"creator":"maker","created_at":1798902764129,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO "dp_entities" VALUES('cdda2dddf38d438486dfc47b3431c773','8324ffe00957490e87c95de7508968fe','table','cdda2dddf38d438486dfc47b3431c773','81b07deb986e46e5901dec70ea3958ef','{"creator":"maker","created_at":1798902764145,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO "dp_entities" VALUES('e9c042117a92496ca7657f80e0392553','8324ffe00957490e87c95de7508968fe','view','e9c042117a92496ca7657f80e0392553','81b07deb986e46e5901dec70ea3958ef','{"creator":"maker","created_at":1798902764203,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO "dp_entities" VALUES('e8ff8333e3e347b2817693bfc68acbdb','8324ffe00957490e87c95de7508968fe','table','e8ff8333e3e347b2817693bfc68acbdb','81b07deb986e46e5901dec70ea3958ef','{"creator":"maker","created_at":1798902764213,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO "dp_entities" VALUES('03a08a737347403fb356041a46fcda21','8324ffe00957490e87c95de7508968fe','table','03a08a737347403fb356041a46fcda21','81b07deb986e46e5901dec70ea3958ef','{"creator":"maker","created_at":1798902764235,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
INSERT INTO "dp_entities" VALUES('cea745e366454af9805d06eb0c76263c','8324ffe00957490e87c95de7508968fe','table','cea745e366454af9805d06eb0c76263c','81b07deb986e46e5901dec70ea3958ef','{"creator":"maker","created_at":1798902764242,"modified":null,"comment":null,"external_id":null,"disabled":false,"properties":{}}');
CREATE TABLE dp_grants (
    role_id TEXT NOT NULL REFERENCES dp_entities (id) ON DELETE CASCADE,
    object_id TEXT NOT NULL REFERENCES dp_entities (id) ON DELETE CASCADE,
    privilege TEXT NOT NULL,
    effect TEXT NOT NULL,
    PRIMARY KEY (role_id, object_id, privilege, effect)
);
INSERT INTO "dp_grants" VALUES('b5308929672c4d6d997b1c1de867f76a','8324ffe00957490e87c95de7508968fe','use_catalog','allow');
INSERT INTO "dp_grants" VALUES('b5308929672c4d6d997b1c1de867f76a','8324ffe00957490e87c95de7508968fe','use_schema','allow');
INSERT INTO "dp_grants" VALUES('6e0ac0b044bb44dab3b6e88e07a58c8f','8324ffe00957490e87c95de7508968fe','use_catalog','allow');
INSERT INTO "dp_grants" VALUES('6e0ac0b044bb44dab3b6e88e07a58c8f','8324ffe00957490e87c95de7508968fe','use_schema','allow');
INSERT INTO "dp_grants" VALUES('8ac51a61f4ac4f9aaf38742fee795094','8324ffe00957490e87c95de7508968fe','use_catalog','allow');
INSERT INTO "dp_grants" VALUES('8ac51a61f4ac4f9aaf38742fee795094','8324ffe00957490e87c95de7508968fe','use_schema','allow');
INSERT INTO "dp_grants" VALUES('b5308929672c4d6d997b1c1de867f76a','dc80d1d03b564ab0aebac40f82f15533','create_table','allow');
INSERT INTO "dp_grants" VALUES('b5308929672c4d6d997b1c1de867f76a','dc80d1d03b564ab0aebac40f82f15533','create_view','allow');
INSERT INTO "dp_grants" VALUES('8ac51a61f4ac4f9aaf38742fee795094','dc80d1d03b564ab0aebac40f82f15533','create_table','allow');
INSERT INTO "dp_grants" VALUES('6e0ac0b044bb44dab3b6e88e07a58c8f','8324ffe00957490e87c95de7508968fe','select_table','allow');
INSERT INTO "dp_grants" VALUES('8ac51a61f4ac4f9aaf38742fee795094','fac71627bf41414aa194c36611b2a1e1','modify_table','allow');
INSERT INTO "dp_grants" VALUES('6e0ac0b044bb44dab3b6e88e07a58c8f','cdda2dddf38d438486dfc47b3431c773','select_table','deny');
CREATE TABLE dp_memberships (
    member_id TEXT NOT NULL REFERENCES dp_entities (id) ON DELETE CASCADE,
    holder_id TEXT NOT NULL REFERENCES dp_entities (id) ON DELETE CASCADE,
    PRIMARY KEY (member_id, holder_id)
);
INSERT INTO "dp_memberships" VALUES('457ef8a08e3e4435a78e75783f681961','786e8d69acdc4f5da1665395a164c092');
INSERT INTO "dp_memberships" VALUES('786e8d69acdc4f5da1665395a164c092','6e0ac0b044bb44dab3b6e88e07a58c8f');
INSERT INTO "dp_memberships" VALUES('81b07deb986e46e5901dec70ea3958ef','b5308929672c4d6d997b1c1de867f76a');
INSERT INTO "dp_memberships" VALUES('2ce092e7e22840cbb7fde26f4a7dfe52','8ac51a61f4ac4f9aaf38742fee795094');
CREATE TABLE dp_migrations (version BIGINT PRIMARY KEY);
INSERT INTO "dp_migrations" VALUES(1);
CREATE TABLE dp_new_folders (
    id TEXT NOT NULL,
    location TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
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
INSERT INTO "dp_relations" VALUES('fac71627bf41414aa194c36611b2a1e1','8324ffe00957490e87c95de7508968fe','sales','orders','2b60d99b-99ea-4341-a4e7-af7b41816c9c','file:///proc/self/cwd/warehouse/sales/orders/metadata/00000-fac71627-bf41-414a-9515-4aa0004d7c62.metadata.json','live',NULL,NULL);
INSERT INTO "dp_relations" VALUES('cdda2dddf38d438486dfc47b3431c773','8324ffe00957490e87c95de7508968fe','sales','pii','0ee4fda0-674e-4fec-8f5c-bd7aaa52738d','file:///proc/self/cwd/warehouse/sales/pii-f09631461dce4202805b9f635bc39cdf/metadata/00000-cdda2ddd-f38d-4384-bbda-f824f472db45.metadata.json','live',NULL,NULL);
INSERT INTO "dp_relations" VALUES('e9c042117a92496ca7657f80e0392553','8324ffe00957490e87c95de7508968fe','sales','recent','0f245cb1-0f00-49f6-857f-67db62624be4','file:///proc/self/cwd/warehouse/sales/recent-cf43d4d13d384ca5ad0616e8ccc57250/metadata/00000-e9c04211-7a92-496c-b962-30efe5ae5f13.metadata.json','live',NULL,NULL);
INSERT INTO "dp_relations" VALUES('e8ff8333e3e347b2817693bfc68acbdb','8324ffe00957490e87c95de7508968fe','sales','dropped','039237bd-0fc2-4554-8fda-802a49fd6b00','file:///proc/self/cwd/warehouse/sales/dropped/metadata/00000-e8ff8333-e3e3-47b2-a8fb-7b8563b67d54.metadata.json','dropped',NULL,NULL);
INSERT INTO "dp_relations" VALUES('03a08a737347403fb356041a46fcda21','8324ffe00957490e87c95de7508968fe','sales','staged','9b2e52a9-d11d-45fc-9c29-a159338eca5c','','staged',1798989164237,NULL);
INSERT INTO "dp_relations" VALUES('cea745e366454af9805d06eb0c76263c','8324ffe00957490e87c95de7508968fe','sales','purged','','reserved','staged',1798989165130,NULL);
CREATE TABLE dp_state (
    revision BIGINT NOT NULL,
    changes BIGINT NOT NULL,
    key_check TEXT
);
INSERT INTO "dp_state" VALUES(28,45,'3Lrp4wQnhwErAsCe2yPxeXoSK4Ien1V3KBKRng==');
CREATE TABLE dp_tokens (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES dp_entities (id) ON DELETE CASCADE,
    hash TEXT NOT NULL UNIQUE,
    issued_with TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
INSERT INTO "dp_tokens" VALUES('691b28c25fcb4f5c9b04ca6a552d70fd','81b07deb986e46e5901dec70ea3958ef','ee3c937ba87e2755739df84c4bd969e88a6bae2af9cd939a0fa6535de4ca516b','',1798902764023);
INSERT INTO "dp_tokens" VALUES('0535141ec5df44faa3ecb408eb19cb56','457ef8a08e3e4435a78e75783f681961','15500c091c8629c9d98e4bfc59b112d5f323dfcce882fe6915c6742906c689eb','',1798902764040);
INSERT INTO "dp_tokens" VALUES('541622c3e54942c1a94d7ac929325d72','2ce092e7e22840cbb7fde26f4a7dfe52','823214bbda67aa5118363d43419b776a0a309b6ba6255db2da102022bb574199','',1798902764053);
INSERT INTO "dp_tokens" VALUES('6a032c5cc0ff464888fc2a37f4121d83','457ef8a08e3e4435a78e75783f681961','8059243f1e6a7e07c2a7f409335c9307ef39ef9403572eff527db168d5abb9d8','0535141ec5df44faa3ecb408eb19cb56',1798902764094);
CREATE TABLE iceberg_namespace_properties (
    catalog_name VARCHAR(255) NOT NULL,
    namespace VARCHAR(255) NOT NULL,
    property_key VARCHAR(255) NOT NULL,
    property_value VARCHAR(1000),
    PRIMARY KEY (catalog_name, namespace, property_key)
);
INSERT INTO "iceberg_namespace_properties" VALUES('8324ffe00957490e87c95de7508968fe','sales','exists','true');
INSERT INTO "iceberg_namespace_properties" VALUES('8324ffe00957490e87c95de7508968fe','sales','team','Zürich''s');
CREATE TABLE iceberg_tables (
    catalog_name VARCHAR(255) NOT NULL,
    table_namespace VARCHAR(255) NOT NULL,
    table_name VARCHAR(255) NOT NULL,
    metadata_location VARCHAR(1000),
    previous_metadata_location VARCHAR(1000),
    iceberg_type VARCHAR(5),
    PRIMARY KEY (catalog_name, table_namespace, table_name)
);
INSERT INTO "iceberg_tables" VALUES('8324ffe00957490e87c95de7508968fe','sales','orders','file:///proc/self/cwd/warehouse/sales/moved/metadata/00001-fac71627-bf41-414a-ba3c-4f2d508961b8.metadata.json','file:///proc/self/cwd/warehouse/sales/orders/metadata/00000-fac71627-bf41-414a-9515-4aa0004d7c62.metadata.json','TABLE');
INSERT INTO "iceberg_tables" VALUES('8324ffe00957490e87c95de7508968fe','sales','pii','file:///proc/self/cwd/warehouse/sales/pii-f09631461dce4202805b9f635bc39cdf/metadata/00000-cdda2ddd-f38d-4384-bbda-f824f472db45.metadata.json',NULL,'TABLE');
INSERT INTO "iceberg_tables" VALUES('8324ffe00957490e87c95de7508968fe','sales','recent','file:///proc/self/cwd/warehouse/sales/recent-cf43d4d13d384ca5ad0616e8ccc57250/metadata/00000-e9c04211-7a92-496c-b962-30efe5ae5f13.metadata.json',NULL,'VIEW');
CREATE INDEX dp_entities_by_owner ON dp_entities (owner_id);
CREATE INDEX dp_memberships_by_holder ON dp_memberships (holder_id);
CREATE INDEX dp_grants_by_object ON dp_grants (object_id);
CREATE INDEX dp_tokens_by_user ON dp_tokens (user_id);
CREATE INDEX dp_tokens_by_source ON dp_tokens (issued_with);
CREATE INDEX dp_relations_by_name ON dp_relations (catalog_id, namespace, name);
CREATE INDEX dp_relations_by_pointer ON dp_relations (pointer);
CREATE INDEX dp_relations_by_uuid ON dp_relations (uuid);
CREATE INDEX dp_relations_by_expiry ON dp_relations (expires_at);
CREATE INDEX dp_claims_by_relation ON dp_claims (relation_id);
CREATE INDEX dp_audit_by_metalake ON dp_audit (metalake_id, id);
CREATE INDEX dp_audit_by_time ON dp_audit (at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('dp_audit',32);
COMMIT;
