BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE application_versions (
    version_id TEXT NOT NULL PRIMARY KEY,
    version_name TEXT NOT NULL UNIQUE,
    version_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL);
INSERT INTO "application_versions" VALUES('beebb8ea-9f8a-4178-8fe6-2a39adfef675','1',1798901652000,1798901652000,'ordergate');
CREATE TABLE attempts (
	change BIGINT NOT NULL, 
	token TEXT NOT NULL, 
	"database" TEXT NOT NULL, 
	saved_at DOUBLE NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (change)
);
CREATE TABLE audit_events (
	number INTEGER NOT NULL, 
	at TEXT NOT NULL, 
	person TEXT, 
	change BIGINT, 
	tables TEXT NOT NULL, 
	body TEXT NOT NULL, 
	hash TEXT NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "audit_events" VALUES(1,'2027-01-02T14:54:10.205184+00:00','terminal:dba',1,'"customers"','{"kind": "proposed", "name": "dba", "conversation": "terminal:8b0f6a5c176c4ecbabb49746195826f5", "words": "UPDATE customers SET tier = ''gold'' WHERE id = 2", "sql": "UPDATE customers SET tier = ''gold'' WHERE id = 2", "counts": {"customers": 1}}','138009c072cf1fadf996a6e572cbcf80a69a40d0c46d758e39d7fa157839768a');
INSERT INTO "audit_events" VALUES(2,'2027-01-02T14:54:10.212349+00:00','terminal:dba',1,'"customers"','{"kind": "approved", "name": "dba", "conversation": "terminal:8b0f6a5c176c4ecbabb49746195826f5", "words": "UPDATE customers SET tier = ''gold'' WHERE id = 2", "sql": "UPDATE customers SET tier = ''gold'' WHERE id = 2", "counts": {"customers": 1}, "self_approved": true}','4d3368679ae318f7186786989fc838a7e6874083fcbe313510e98447d2db44dc');
INSERT INTO "audit_events" VALUES(3,'2027-01-02T14:54:10.220182+00:00','terminal:dba',1,'"customers"','{"kind": "applied", "name": "dba", "conversation": "terminal:8b0f6a5c176c4ecbabb49746195826f5", "words": "UPDATE customers SET tier = ''gold'' WHERE id = 2", "sql": "UPDATE customers SET tier = ''gold'' WHERE id = 2", "counts": {"customers": 1}, "self_approved": true}','d5d65ef94ac81f99eb5b184162e130ccd461e88ba3e89361da108967cb114720');
INSERT INTO "audit_events" VALUES(4,'2027-01-02T14:54:13.731161+00:00','U0REQUESTER',2,'"orders"','{"kind": "proposed", "name": "requester", "conversation": "C0ORDERS:1798901652.648036", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901652648036", "words": "```UPDATE orders SET amount = amount + 1 WHERE id = 1002```", "sql": "UPDATE orders SET amount = amount + 1 WHERE id = 1002", "counts": {"orders": 1}}','b5f9648b53163981bcc60f77d6023709bd843020193e4c4d67d70bc82d7a718f');
INSERT INTO "audit_events" VALUES(5,'2027-01-02T14:54:13.815088+00:00','U0REQUESTER',3,'"orders"','{"kind": "proposed", "name": "requester", "conversation": "C0ORDERS:1798901653.743843", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901653743843", "words": "```UPDATE orders SET note = ''reminded'' WHERE id = 1001```", "sql": "UPDATE orders SET note = ''reminded'' WHERE id = 1001", "counts": {"orders": 1}}','2604ff9611cfd47b4581af57e372dedc845fec408e9284ffa97988082ecc04cc');
INSERT INTO "audit_events" VALUES(6,'2027-01-02T14:54:13.862580+00:00','U0REQUESTER',4,'"orders"','{"kind": "proposed", "name": "requester", "conversation": "C0ORDERS:1798901653.838785", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901653838785", "words": "```UPDATE orders SET note = ''expired'' WHERE id = 1004```", "sql": "UPDATE orders SET note = ''expired'' WHERE id = 1004", "counts": {"orders": 1}}','aa5edc4dd3423d7398d3b4636ee4e4440cfcd949d01acff17892b9d834ba1158');
INSERT INTO "audit_events" VALUES(7,'2027-01-02T14:54:13.915260+00:00','U0REQUESTER',5,'"payments"','{"kind": "proposed", "name": "requester", "conversation": "C0ORDERS:1798901653.877170", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901653877170", "words": "```UPDATE payments SET amount = amount + 1 WHERE id = 1```", "sql": "UPDATE payments SET amount = amount + 1 WHERE id = 1", "counts": {"payments": 1}}','3889cfe9e1a3533971e1b72dcd034746bba1ad29df1fae7105ef305bdda1ede9');
INSERT INTO "audit_events" VALUES(8,'2027-01-02T14:54:13.968983+00:00','U0DBA',5,'"payments"','{"kind": "approved", "name": "dba", "conversation": "C0ORDERS:1798901653.877170", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901653877170", "words": "```UPDATE payments SET amount = amount + 1 WHERE id = 1```", "sql": "UPDATE payments SET amount = amount + 1 WHERE id = 1", "counts": {"payments": 1}}','7d2c2484d53b95fd6cd9f8fb803b41b1427d908250836ea624b426325dc1b138');
INSERT INTO "audit_events" VALUES(9,'2027-01-02T14:54:14.043542+00:00','U0REQUESTER',6,'"orders""order_items"','{"kind": "proposed", "name": "requester", "conversation": "C0ORDERS:1798901654.013714", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901654013714", "words": "```DELETE FROM orders WHERE id = 1003```", "sql": "DELETE FROM orders WHERE id = 1003", "counts": {"orders": 1, "order_items": 2}}','80e4c7cd4d55cd0cadd2a0753983e40403e4a44f4d20d196fbaf43fd9d29c859');
INSERT INTO "audit_events" VALUES(10,'2027-01-02T14:54:14.092069+00:00','U0DBA',6,'"orders""order_items"','{"kind": "approved", "name": "dba", "conversation": "C0ORDERS:1798901654.013714", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901654013714", "words": "```DELETE FROM orders WHERE id = 1003```", "sql": "DELETE FROM orders WHERE id = 1003", "counts": {"orders": 1, "order_items": 2}}','93c080d630dc13434b5f568027cd8d408ea449dcc7df4f0332c15755ee51413b');
INSERT INTO "audit_events" VALUES(11,'2027-01-02T14:54:14.124098+00:00','U0DBA',6,'"orders""order_items"','{"kind": "applied", "name": "dba", "conversation": "C0ORDERS:1798901654.013714", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901654013714", "words": "```DELETE FROM orders WHERE id = 1003```", "sql": "DELETE FROM orders WHERE id = 1003", "counts": {"orders": 1, "order_items": 2}}','91981341b9edcc40178e5e250a58e5d9495e6135f0da6c2232a849cd4b45f3b0');
INSERT INTO "audit_events" VALUES(12,'2027-01-02T14:54:14.262660+00:00','U0REQUESTER',NULL,'"customers"','{"kind": "read", "name": "requester", "conversation": "C0ORDERS:1798901654.168057", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901654168057", "words": "who is customer 1?", "sql": "SELECT name FROM customers WHERE id = 1", "counts": {"customers": 1}}','7b5c576c6001c38a3d2d8a053843169bc7860b83c9dfb3385f92e44b90dc81c2');
INSERT INTO "audit_events" VALUES(13,'2027-01-02T14:54:14.377402+00:00','U0REQUESTER',NULL,'"page_views"','{"kind": "read", "name": "requester", "conversation": "C0ORDERS:1798901654.329129", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901654329129", "words": "how many page views are there?", "sql": "SELECT count(*) AS n FROM page_views", "counts": {"page_views": 1}}','3cdc75058e82487fbf052fecb6877d04d126d769400cb0d863467e3179c67436');
INSERT INTO "audit_events" VALUES(14,'2027-01-02T14:54:14.470892+00:00','U0REQUESTER',7,'"orders"','{"kind": "proposed", "name": "requester", "conversation": "C0ORDERS:1798901654.429132", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901654429132", "words": "raise order 1005 by one", "sql": "UPDATE orders SET amount = amount + 1 WHERE id = 1005", "reason": "Asked for.", "counts": {"orders": 1}}','03548e0fbed6f6f6f409b056191beea18d3b59f5896dbcb34ccb9cd100bc8bfe');
INSERT INTO "audit_events" VALUES(15,'2027-01-02T14:54:14.512977+00:00','U0DBA',7,'"orders"','{"kind": "approved", "name": "dba", "conversation": "C0ORDERS:1798901654.429132", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901654429132", "words": "raise order 1005 by one", "sql": "UPDATE orders SET amount = amount + 1 WHERE id = 1005", "counts": {"orders": 1}}','a8729ab490e9361183b219b4d6108a65787fa91458df780906c6a1565238f7c6');
INSERT INTO "audit_events" VALUES(16,'2027-01-02T14:54:14.537053+00:00','U0DBA',7,'"orders"','{"kind": "applied", "name": "dba", "conversation": "C0ORDERS:1798901654.429132", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901654429132", "words": "raise order 1005 by one", "sql": "UPDATE orders SET amount = amount + 1 WHERE id = 1005", "counts": {"orders": 1}}','64a67f0113351dfc89ecf7425f7fa71a720ca66a1f4fb393239fed971a434400');
INSERT INTO "audit_events" VALUES(17,'2027-01-02T14:54:14.607660+00:00','U0REQUESTER',8,'"order_items"','{"kind": "proposed", "name": "requester", "conversation": "C0ORDERS:1798901654.575838", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901654575838", "words": "```UPDATE order_items SET quantity = quantity + 1 WHERE order_id = 1006```", "sql": "UPDATE order_items SET quantity = quantity + 1 WHERE order_id = 1006", "counts": {"order_items": 1}}','44a1cf9d92f3907538b46dd16f18c19ca0e300ea923992b9de14ba4fcc57a562');
INSERT INTO "audit_events" VALUES(18,'2027-01-02T14:54:14.660476+00:00','U0DBA',8,'"order_items"','{"kind": "approved", "name": "dba", "conversation": "C0ORDERS:1798901654.575838", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901654575838", "words": "```UPDATE order_items SET quantity = quantity + 1 WHERE order_id = 1006```", "sql": "UPDATE order_items SET quantity = quantity + 1 WHERE order_id = 1006", "counts": {"order_items": 1}}','343a51b77b24bc05a2b9cc8a5da731507b6d3238808bd220924468241f5138ae');
INSERT INTO "audit_events" VALUES(19,'2027-01-02T14:54:14.681360+00:00','U0DBA',8,'"order_items"','{"kind": "applied", "name": "dba", "conversation": "C0ORDERS:1798901654.575838", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901654575838", "words": "```UPDATE order_items SET quantity = quantity + 1 WHERE order_id = 1006```", "sql": "UPDATE order_items SET quantity = quantity + 1 WHERE order_id = 1006", "counts": {"order_items": 1}}','b2821a5f630f5e08f33ea32b9120cd346a8f5260c5b197a9b6663b0bb118a01a');
INSERT INTO "audit_events" VALUES(20,'2027-01-02T14:54:14.759516+00:00','U0REQUESTER',9,'"payments"','{"kind": "proposed", "name": "requester", "conversation": "C0ORDERS:1798901654.695330", "link": "https://workspace.slack.test/archives/C0ORDERS/p1798901654695330", "words": "```UPDATE payments SET amount = amount + 1 WHERE id = 2```", "sql": "UPDATE payments SET amount = amount + 1 WHERE id = 2", "counts": {"payments": 1}}','21a7eba5c3ce3210196ae6fdb4eabda895e7a10aa6a150623b160198a5148b39');
CREATE TABLE changes (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	"database" TEXT NOT NULL, 
	conversation TEXT NOT NULL, 
	requester TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	state TEXT NOT NULL, 
	shown BOOLEAN NOT NULL, 
	due_at DOUBLE, 
	closed_at DOUBLE, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE ("key")
);
INSERT INTO "changes" VALUES(1,'b26c35840134413bb05465cf7dc4eb0a:sql','116555283fbc1675d34b98293ce3b660','terminal:8b0f6a5c176c4ecbabb49746195826f5','terminal:dba','d7ad98bdc9f7eb0af753ca5386a87c1e7b8fdb3ff762be8ab0b46d73b6aef204','applied',1,NULL,1.79890165021928405764e+09,'{"id":1,"state":"applied","database":"shop.db","request":{"id":"b26c35840134413bb05465cf7dc4eb0a","conversation":"terminal:8b0f6a5c176c4ecbabb49746195826f5","person":{"id":"terminal:dba","name":"dba","groups":[],"operator":true,"locale":"en","time_zone":"UTC"},"words":"UPDATE customers SET tier = ''gold'' WHERE id = 2","sent_at":"2027-01-02T14:54:10.148731Z","link":null,"private":true,"channel":null},"reason":"","summary":{"statements":["UPDATE customers SET tier = ''gold'' WHERE id = 2"],"effects":[{"table":"customers","action":"update","count":1,"columns":["id","tier"],"set_columns":["tier"],"sample":[{"before":[2,"basic"],"after":[2,"gold"]}],"cascade":false,"statement":0}],"warnings":[],"plain_insert":false,"unseen_effects":false},"authors":["terminal:dba"],"requirement":{"approvals":1,"approvers":["U0DBA","U0DBA2"],"rule":null,"self_approval":false},"created_at":"2027-01-02T14:54:10.203366Z","expires_at":"2126-12-09T14:54:10.203366Z","approvals":[{"person":{"id":"terminal:dba","name":"dba","groups":[],"operator":true,"locale":"en","time_zone":"UTC"},"at":"2027-01-02T14:54:10.211839Z","own":true}],"outcome":{"at":"2027-01-02T14:54:10.219284Z","by":null,"note":null,"new_keys":[],"undo_until":"2126-12-09T14:54:10.219288Z","successor":null},"replaces":null,"moved":null,"editor":null,"undoes":null,"undone_by":null,"drifts":0}');
INSERT INTO "changes" VALUES(2,'1798901652.648036:C0ORDERS:sql','116555283fbc1675d34b98293ce3b660','C0ORDERS:1798901652.648036','U0REQUESTER','322ed98f9541881331b7ce606987d3b9b7f324b07bfa55037ce9aea98a5826d2','pending',1,4.95248725372977256775e+09,NULL,'{"id":0,"state":"pending","database":"shop.db","request":{"id":"1798901652.648036:C0ORDERS","conversation":"C0ORDERS:1798901652.648036","person":{"id":"U0REQUESTER","name":"requester","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"words":"```UPDATE orders SET amount = amount + 1 WHERE id = 1002```","sent_at":"2027-01-02T14:54:12.721050Z","link":"https://workspace.slack.test/archives/C0ORDERS/p1798901652648036","private":false,"channel":"C0ORDERS"},"reason":"","summary":{"statements":["UPDATE orders SET amount = amount + 1 WHERE id = 1002"],"effects":[{"table":"orders","action":"update","count":1,"columns":["id","amount"],"set_columns":["amount"],"sample":[{"before":[1002,850],"after":[1002,851]}],"cascade":false,"statement":0}],"warnings":[],"plain_insert":false,"unseen_effects":false},"authors":["U0REQUESTER"],"requirement":{"approvals":1,"approvers":["U0DBA","U0DBA2"],"rule":null,"self_approval":false},"created_at":"2027-01-02T14:54:13.729773Z","expires_at":"2126-12-09T14:54:13.729773Z","approvals":[],"outcome":null,"replaces":null,"moved":null,"editor":null,"undoes":null,"undone_by":null,"drifts":0}');
INSERT INTO "changes" VALUES(3,'1798901653.743843:C0ORDERS:sql','116555283fbc1675d34b98293ce3b660','C0ORDERS:1798901653.743843','U0REQUESTER','f7f008f8f7870c9366ccabec2a0c3fe651e12dd1d75cd713ed672c320b8ce752','pending',1,4.95248725381427669541e+09,NULL,'{"id":0,"state":"pending","database":"shop.db","request":{"id":"1798901653.743843:C0ORDERS","conversation":"C0ORDERS:1798901653.743843","person":{"id":"U0REQUESTER","name":"requester","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"words":"```UPDATE orders SET note = ''reminded'' WHERE id = 1001```","sent_at":"2027-01-02T14:54:13.755246Z","link":"https://workspace.slack.test/archives/C0ORDERS/p1798901653743843","private":false,"channel":"C0ORDERS"},"reason":"","summary":{"statements":["UPDATE orders SET note = ''reminded'' WHERE id = 1001"],"effects":[{"table":"orders","action":"update","count":1,"columns":["id","note"],"set_columns":["note"],"sample":[{"before":[1001,null],"after":[1001,"reminded"]}],"cascade":false,"statement":0}],"warnings":[],"plain_insert":false,"unseen_effects":false},"authors":["U0REQUESTER"],"requirement":{"approvals":1,"approvers":["U0DBA","U0DBA2"],"rule":null,"self_approval":false},"created_at":"2027-01-02T14:54:13.814277Z","expires_at":"2126-12-09T14:54:13.814277Z","approvals":[],"outcome":null,"replaces":null,"moved":null,"editor":null,"undoes":null,"undone_by":null,"drifts":0}');
INSERT INTO "changes" VALUES(4,'1798901653.838785:C0ORDERS:sql','116555283fbc1675d34b98293ce3b660','C0ORDERS:1798901653.838785','U0REQUESTER','eb8e858f8c7f64988f70026accc4e72094e6a546bedec5bb6381fd84901f4d5c','pending',1,4.95248725386186885825e+09,NULL,'{"id":0,"state":"pending","database":"shop.db","request":{"id":"1798901653.838785:C0ORDERS","conversation":"C0ORDERS:1798901653.838785","person":{"id":"U0REQUESTER","name":"requester","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"words":"```UPDATE orders SET note = ''expired'' WHERE id = 1004```","sent_at":"2027-01-02T14:54:13.840123Z","link":"https://workspace.slack.test/archives/C0ORDERS/p1798901653838785","private":false,"channel":"C0ORDERS"},"reason":"","summary":{"statements":["UPDATE orders SET note = ''expired'' WHERE id = 1004"],"effects":[{"table":"orders","action":"update","count":1,"columns":["id","note"],"set_columns":["note"],"sample":[{"before":[1004,""],"after":[1004,"expired"]}],"cascade":false,"statement":0}],"warnings":[],"plain_insert":false,"unseen_effects":false},"authors":["U0REQUESTER"],"requirement":{"approvals":1,"approvers":["U0DBA","U0DBA2"],"rule":null,"self_approval":false},"created_at":"2027-01-02T14:54:13.861869Z","expires_at":"2126-12-09T14:54:13.861869Z","approvals":[],"outcome":null,"replaces":null,"moved":null,"editor":null,"undoes":null,"undone_by":null,"drifts":0}');
INSERT INTO "changes" VALUES(5,'1798901653.877170:C0ORDERS:sql','116555283fbc1675d34b98293ce3b660','C0ORDERS:1798901653.877170','U0REQUESTER','faf5ccf1e95412eb53699abe72fc3498cd948acdf3a4157803b81db55dfdbae1','pending',1,4.9524872539142160417e+09,NULL,'{"id":5,"state":"pending","database":"shop.db","request":{"id":"1798901653.877170:C0ORDERS","conversation":"C0ORDERS:1798901653.877170","person":{"id":"U0REQUESTER","name":"requester","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"words":"```UPDATE payments SET amount = amount + 1 WHERE id = 1```","sent_at":"2027-01-02T14:54:13.887929Z","link":"https://workspace.slack.test/archives/C0ORDERS/p1798901653877170","private":false,"channel":"C0ORDERS"},"reason":"","summary":{"statements":["UPDATE payments SET amount = amount + 1 WHERE id = 1"],"effects":[{"table":"payments","action":"update","count":1,"columns":["id","amount"],"set_columns":["amount"],"sample":[{"before":[1,1200],"after":[1,1201]}],"cascade":false,"statement":0}],"warnings":[],"plain_insert":false,"unseen_effects":false},"authors":["U0REQUESTER"],"requirement":{"approvals":2,"approvers":["U0DBA","U0DBA2"],"rule":"rule 1 (payments)","self_approval":false},"created_at":"2027-01-02T14:54:13.914216Z","expires_at":"2126-12-09T14:54:13.914216Z","approvals":[{"person":{"id":"U0DBA","name":"dba","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"at":"2027-01-02T14:54:13.939778Z","own":false}],"outcome":null,"replaces":null,"moved":null,"editor":null,"undoes":null,"undone_by":null,"drifts":0}');
INSERT INTO "changes" VALUES(6,'1798901654.013714:C0ORDERS:sql','116555283fbc1675d34b98293ce3b660','C0ORDERS:1798901654.013714','U0REQUESTER','2cc340c73d124cef1c61402d84f43ee2a1a78e62414b95b349c93cd94cb1918c','applied',1,NULL,1.79890165412355804448e+09,'{"id":6,"state":"applied","database":"shop.db","request":{"id":"1798901654.013714:C0ORDERS","conversation":"C0ORDERS:1798901654.013714","person":{"id":"U0REQUESTER","name":"requester","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"words":"```DELETE FROM orders WHERE id = 1003```","sent_at":"2027-01-02T14:54:14.017246Z","link":"https://workspace.slack.test/archives/C0ORDERS/p1798901654013714","private":false,"channel":"C0ORDERS"},"reason":"","summary":{"statements":["DELETE FROM orders WHERE id = 1003"],"effects":[{"table":"orders","action":"delete","count":1,"columns":["id","customer_id","amount","status","note","placed_on"],"set_columns":[],"sample":[{"before":[1003,4,3200,"Cancelled","delete from list","2026-02-28"],"after":null}],"cascade":false,"statement":0},{"table":"order_items","action":"delete","count":2,"columns":["order_id","line","sku","quantity"],"set_columns":[],"sample":[{"before":[1003,1,"POT-2",1],"after":null},{"before":[1003,2,"CUP-4",12],"after":null}],"cascade":true,"statement":0}],"warnings":[],"plain_insert":false,"unseen_effects":false},"authors":["U0REQUESTER"],"requirement":{"approvals":1,"approvers":["U0DBA","U0DBA2"],"rule":null,"self_approval":false},"created_at":"2027-01-02T14:54:14.043012Z","expires_at":"2126-12-09T14:54:14.043012Z","approvals":[{"person":{"id":"U0DBA","name":"dba","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"at":"2027-01-02T14:54:14.058379Z","own":false}],"outcome":{"at":"2027-01-02T14:54:14.123558Z","by":null,"note":null,"new_keys":[],"undo_until":"2126-12-09T14:54:14.123565Z","successor":null},"replaces":null,"moved":null,"editor":null,"undoes":null,"undone_by":null,"drifts":0}');
INSERT INTO "changes" VALUES(7,'1798901654.429132:C0ORDERS:1:0','116555283fbc1675d34b98293ce3b660','C0ORDERS:1798901654.429132','U0REQUESTER','3aa1f41bdb08faa522c4961dfa845092897177221bd6e96df39b18ccc0f19629','applied',1,NULL,1.79890165453680896763e+09,'{"id":7,"state":"applied","database":"shop.db","request":{"id":"1798901654.429132:C0ORDERS","conversation":"C0ORDERS:1798901654.429132","person":{"id":"U0REQUESTER","name":"requester","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"words":"raise order 1005 by one","sent_at":"2027-01-02T14:54:14.435867Z","link":"https://workspace.slack.test/archives/C0ORDERS/p1798901654429132","private":false,"channel":"C0ORDERS"},"reason":"Asked for.","summary":{"statements":["UPDATE orders SET amount = amount + 1 WHERE id = 1005"],"effects":[{"table":"orders","action":"update","count":1,"columns":["id","amount"],"set_columns":["amount"],"sample":[{"before":[1005,1500],"after":[1005,1501]}],"cascade":false,"statement":0}],"warnings":[],"plain_insert":false,"unseen_effects":false},"authors":["U0REQUESTER"],"requirement":{"approvals":1,"approvers":["U0DBA","U0DBA2"],"rule":null,"self_approval":false},"created_at":"2027-01-02T14:54:14.470189Z","expires_at":"2126-12-09T14:54:14.470189Z","approvals":[{"person":{"id":"U0DBA","name":"dba","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"at":"2027-01-02T14:54:14.486419Z","own":false}],"outcome":{"at":"2027-01-02T14:54:14.536809Z","by":null,"note":null,"new_keys":[],"undo_until":"2126-12-09T14:54:14.536814Z","successor":null},"replaces":null,"moved":null,"editor":null,"undoes":null,"undone_by":null,"drifts":0}');
INSERT INTO "changes" VALUES(8,'1798901654.575838:C0ORDERS:sql','116555283fbc1675d34b98293ce3b660','C0ORDERS:1798901654.575838','U0REQUESTER','d733a4defa25e26ba0e54fc103b7a0562161ab37c6bf13c9f01a671974547e7c','applied',1,NULL,1.79890165468112301827e+09,'{"id":8,"state":"applied","database":"shop.db","request":{"id":"1798901654.575838:C0ORDERS","conversation":"C0ORDERS:1798901654.575838","person":{"id":"U0REQUESTER","name":"requester","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"words":"```UPDATE order_items SET quantity = quantity + 1 WHERE order_id = 1006```","sent_at":"2027-01-02T14:54:14.579466Z","link":"https://workspace.slack.test/archives/C0ORDERS/p1798901654575838","private":false,"channel":"C0ORDERS"},"reason":"","summary":{"statements":["UPDATE order_items SET quantity = quantity + 1 WHERE order_id = 1006"],"effects":[{"table":"order_items","action":"update","count":1,"columns":["order_id","line","quantity"],"set_columns":["quantity"],"sample":[{"before":[1006,1,1],"after":[1006,1,2]}],"cascade":false,"statement":0}],"warnings":[],"plain_insert":false,"unseen_effects":false},"authors":["U0REQUESTER"],"requirement":{"approvals":1,"approvers":["U0DBA","U0DBA2"],"rule":null,"self_approval":false},"created_at":"2027-01-02T14:54:14.607050Z","expires_at":"2126-12-09T14:54:14.607050Z","approvals":[{"person":{"id":"U0DBA","name":"dba","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"at":"2027-01-02T14:54:14.623494Z","own":false}],"outcome":{"at":"2027-01-02T14:54:14.681123Z","by":null,"note":null,"new_keys":[],"undo_until":"2126-12-09T14:54:14.681128Z","successor":null},"replaces":null,"moved":null,"editor":null,"undoes":null,"undone_by":null,"drifts":0}');
INSERT INTO "changes" VALUES(9,'1798901654.695330:C0ORDERS:sql','116555283fbc1675d34b98293ce3b660','C0ORDERS:1798901654.695330','U0REQUESTER','9471b0d122a93b42f8c80cf509aaae7c1b3730abc444b4ed31121940dd8e369d','pending',1,4.9524872547588272096e+09,NULL,'{"id":0,"state":"pending","database":"shop.db","request":{"id":"1798901654.695330:C0ORDERS","conversation":"C0ORDERS:1798901654.695330","person":{"id":"U0REQUESTER","name":"requester","groups":[],"operator":false,"locale":"en","time_zone":"UTC"},"words":"```UPDATE payments SET amount = amount + 1 WHERE id = 2```","sent_at":"2027-01-02T14:54:14.700905Z","link":"https://workspace.slack.test/archives/C0ORDERS/p1798901654695330","private":false,"channel":"C0ORDERS"},"reason":"","summary":{"statements":["UPDATE payments SET amount = amount + 1 WHERE id = 2"],"effects":[{"table":"payments","action":"update","count":1,"columns":["id","amount"],"set_columns":["amount"],"sample":[{"before":[2,"560.25"],"after":[2,"561.25"]}],"cascade":false,"statement":0}],"warnings":[],"plain_insert":false,"unseen_effects":false},"authors":["U0REQUESTER"],"requirement":{"approvals":2,"approvers":["U0DBA","U0DBA2"],"rule":"rule 1 (payments)","self_approval":false},"created_at":"2027-01-02T14:54:14.758827Z","expires_at":"2126-12-09T14:54:14.758827Z","approvals":[],"outcome":null,"replaces":null,"moved":null,"editor":null,"undoes":null,"undone_by":null,"drifts":0}');
CREATE TABLE dbos_migrations (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO "dbos_migrations" VALUES(142);
CREATE TABLE "durable_object_state" (
    "application_name" TEXT NOT NULL,
    "object_name" TEXT NOT NULL,
    "object_id" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "serialization" TEXT,
    "updated_at" INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY ("application_name", "object_name", "object_id", "key")
);
CREATE TABLE "external_objects" (
    "object_key" TEXT NOT NULL,
    "store_id" TEXT NOT NULL,
    "workflow_uuid" TEXT NOT NULL,
    "created_at" INTEGER NOT NULL,
    PRIMARY KEY ("store_id", "object_key")
);
CREATE TABLE notifications (
    message_uuid TEXT NOT NULL DEFAULT (hex(randomblob(16))) PRIMARY KEY,
    destination_uuid TEXT NOT NULL,
    topic TEXT,
    message TEXT NOT NULL,
    created_at_epoch_ms INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000), "serialization" TEXT DEFAULT NULL, "consumed" BOOLEAN NOT NULL DEFAULT FALSE, consumed_by_function_id INTEGER,
    FOREIGN KEY (destination_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE "operation_outputs" (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    function_name TEXT NOT NULL DEFAULT '',
    output TEXT,
    error TEXT,
    child_workflow_id TEXT,
    started_at_epoch_ms INTEGER,
    completed_at_epoch_ms INTEGER,
    serialization TEXT,
    application_name TEXT DEFAULT NULL,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY (workflow_uuid, function_id)
);
CREATE TABLE posts (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	channel TEXT NOT NULL, 
	thread TEXT, 
	job TEXT NOT NULL, 
	change BIGINT, 
	reserved_at DOUBLE NOT NULL, 
	message TEXT, 
	digest TEXT, 
	PRIMARY KEY (id), 
	UNIQUE ("key")
);
INSERT INTO "posts" VALUES(1,'card 2','C0ORDERS','1798901652.648036','1798901652.648036:C0ORDERS',2,1.79890165373649263381e+09,'1798901653.739969','2943565d8bc8c86563c0713a97b48570');
INSERT INTO "posts" VALUES(2,'card 3','C0ORDERS','1798901653.743843','1798901653.743843:C0ORDERS',3,1.79890165381660079957e+09,'1798901653.820295','49973370d0e54745ba7a6dd4cccea1ee');
INSERT INTO "posts" VALUES(3,'card 4','C0ORDERS','1798901653.838785','1798901653.838785:C0ORDERS',4,1.79890165386824131014e+09,'1798901653.875481','8681db177fac98c7380fe4894b9a9078');
INSERT INTO "posts" VALUES(4,'card 5','C0ORDERS','1798901653.877170','1798901653.877170:C0ORDERS',5,1.79890165392012476922e+09,'1798901653.922535','a7b4ccc126395125484cb3df4cb186db');
INSERT INTO "posts" VALUES(5,'line 7d2c2484d53b','C0ORDERS','1798901653.877170','1798901653.939794:689f7e42ddc9',5,1.79890165397458052631e+09,'1798901653.992254','4cd899c4f8886526608f58fb45e0864f');
INSERT INTO "posts" VALUES(6,'card 6','C0ORDERS','1798901654.013714','1798901654.013714:C0ORDERS',6,1.79890165404655885694e+09,'1798901654.051184','c7ddf4602788f7d8b95f6a016fe423fd');
INSERT INTO "posts" VALUES(7,'line 91981341b9ed','C0ORDERS','1798901654.013714','1798901654.058393:0fe4857c3c7c',6,1.7989016541291768551e+09,'1798901654.148390','643a6623b6ecb52ef208aa228ab982dc');
INSERT INTO "posts" VALUES(8,'1798901654.168057:C0ORDERS:1:0','C0ORDERS','1798901654.168057','1798901654.168057:C0ORDERS',NULL,1.79890165427214241029e+09,'1798901654.276628','f7c38bf380291b945f2e5cf375c6701f');
INSERT INTO "posts" VALUES(9,'1798901654.168057:C0ORDERS:2','C0ORDERS','1798901654.168057','1798901654.168057:C0ORDERS',NULL,1.79890165429076981547e+09,'1798901654.299283','streamed');
INSERT INTO "posts" VALUES(10,'1798901654.329129:C0ORDERS:1:0','C0ORDERS','1798901654.329129','1798901654.329129:C0ORDERS',NULL,1.79890165437905025485e+09,'1798901654.384648','0b26077e8ea2a0f0c61b44c86cefa47f');
INSERT INTO "posts" VALUES(11,'card 7','C0ORDERS','1798901654.429132','1798901654.429132:C0ORDERS',7,1.79890165447197198861e+09,'1798901654.480304','f634ee4f31241f608f90a0f0769419b3');
INSERT INTO "posts" VALUES(12,'line 64a67f011335','C0ORDERS','1798901654.429132','1798901654.486432:d30b2c0c1a6c',7,1.7989016545396173001e+09,'1798901654.555364','4e2cff45dbd65845c42793956b76dbc8');
INSERT INTO "posts" VALUES(13,'card 8','C0ORDERS','1798901654.575838','1798901654.575838:C0ORDERS',8,1.7989016546148021221e+09,'1798901654.620481','7fda04e506ac051641ac611c11c880d5');
INSERT INTO "posts" VALUES(14,'line b2821a5f630f','C0ORDERS','1798901654.575838','1798901654.623505:964e550cdcf3',8,1.79890165468488430976e+09,NULL,NULL);
INSERT INTO "posts" VALUES(15,'card 9','C0ORDERS','1798901654.695330','1798901654.695330:C0ORDERS',9,1.79890165476814222335e+09,'1798901654.775409','0cc0295a513fe690023c41ace40febcd');
CREATE TABLE queues (
    queue_id TEXT PRIMARY KEY DEFAULT (hex(randomblob(16))),
    name TEXT NOT NULL UNIQUE,
    concurrency INTEGER,
    worker_concurrency INTEGER,
    rate_limit_max INTEGER,
    rate_limit_period_sec REAL,
    priority_enabled BOOLEAN NOT NULL DEFAULT FALSE,
    partition_queue BOOLEAN NOT NULL DEFAULT FALSE,
    polling_interval_sec REAL NOT NULL DEFAULT 1.0,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL, "partition_concurrency" INTEGER DEFAULT NULL, "partition_worker_concurrency" INTEGER DEFAULT NULL, "partition_rate_limit_max" INTEGER DEFAULT NULL, "partition_rate_limit_period_sec" REAL DEFAULT NULL);
INSERT INTO "queues" VALUES('E8EE267CBA99FF70D8A97CA5145EC3CF','turns',NULL,512,NULL,NULL,1,1,1.0,1798901652000,1798901652598,'ordergate',1,NULL,NULL,NULL);
INSERT INTO "queues" VALUES('00462ED57BA460411A051714F0A74FAA','decisions',NULL,512,NULL,NULL,1,1,1.0,1798901652000,1798901652606,'ordergate',1,NULL,NULL,NULL);
INSERT INTO "queues" VALUES('28C1A16CA670817F3AA22ED344C472D5','errands',NULL,512,NULL,NULL,1,1,1.0,1798901652000,1798901652607,'ordergate',1,NULL,NULL,NULL);
CREATE TABLE replicas (
	id TEXT NOT NULL, 
	beat_at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE row_images (
	change BIGINT NOT NULL, 
	kind TEXT NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY (change, kind)
);
INSERT INTO "row_images" VALUES(1,'plan',X'7B2276657273696F6E223A312C227374657073223A5B7B2273716C223A2255504441544520637573746F6D657273205345542074696572203D2027676F6C6427205748455245206964203D2032222C2264656C746173223A5B7B227461626C65223A5B6E756C6C2C22637573746F6D657273225D2C22616374696F6E223A22757064617465222C226265666F7265223A7B22636F6C756D6E73223A5B226964222C2274696572225D2C22636F756E74223A312C2276616C756573223A5B322C226261736963225D2C22626C6F6273223A66616C73657D2C226166746572223A7B22636F6C756D6E73223A5B2274696572225D2C22636F756E74223A312C2276616C756573223A5B22676F6C64225D2C22626C6F6273223A66616C73657D2C2261737369676E6564223A5B2274696572225D2C226C617465223A7B7D2C226C6F6F7365223A5B5D2C22766961223A6E756C6C2C227365656E223A6E756C6C7D5D7D5D2C22736861706573223A5B5B6E756C6C2C22637573746F6D657273222C223566376137363439393231393666663739336139306434313563346137633763225D5D2C22756E646F223A66616C73652C227A6F6E65223A6E756C6C2C227472696767657273223A5B5B6E756C6C2C22637573746F6D657273222C5B5D5D5D7D');
INSERT INTO "row_images" VALUES(1,'images',X'7B2276657273696F6E223A312C227374657073223A5B5B7B227461626C65223A5B6E756C6C2C22637573746F6D657273225D2C22616374696F6E223A22757064617465222C226265666F7265223A7B22636F6C756D6E73223A5B226964222C226E616D65222C22656D61696C222C2274696572225D2C22636F756E74223A312C2276616C756573223A5B322C225A6FC3AB204F274E65696C222C227A6F65406578616D706C652E636F6D222C226261736963225D2C22626C6F6273223A66616C73657D2C226166746572223A7B22636F6C756D6E73223A5B226964222C2274696572225D2C22636F756E74223A312C2276616C756573223A5B322C22676F6C64225D2C22626C6F6273223A66616C73657D2C2261737369676E6564223A5B2274696572225D2C226C617465223A7B7D2C226C6F6F7365223A5B5D2C22766961223A6E756C6C2C227365656E223A6E756C6C7D5D5D2C227A6F6E65223A6E756C6C2C227472616E73616374696F6E223A6E756C6C2C227477696E73223A5B5D7D');
INSERT INTO "row_images" VALUES(2,'plan',X'7B2276657273696F6E223A312C227374657073223A5B7B2273716C223A22555044415445206F72646572732053455420616D6F756E74203D20616D6F756E74202B2031205748455245206964203D2031303032222C2264656C746173223A5B7B227461626C65223A5B6E756C6C2C226F7264657273225D2C22616374696F6E223A22757064617465222C226265666F7265223A7B22636F6C756D6E73223A5B226964222C22616D6F756E74225D2C22636F756E74223A312C2276616C756573223A5B313030322C3835305D2C22626C6F6273223A66616C73657D2C226166746572223A7B22636F6C756D6E73223A5B22616D6F756E74225D2C22636F756E74223A312C2276616C756573223A5B3835315D2C22626C6F6273223A66616C73657D2C2261737369676E6564223A5B22616D6F756E74225D2C226C617465223A7B7D2C226C6F6F7365223A5B5D2C22766961223A6E756C6C2C227365656E223A6E756C6C7D5D7D5D2C22736861706573223A5B5B6E756C6C2C226F7264657273222C223561623837613732373534363334333432383763396534633033376233633465225D5D2C22756E646F223A66616C73652C227A6F6E65223A6E756C6C2C227472696767657273223A5B5B6E756C6C2C226F7264657273222C5B5D5D5D7D');
INSERT INTO "row_images" VALUES(3,'plan',X'7B2276657273696F6E223A312C227374657073223A5B7B2273716C223A22555044415445206F726465727320534554206E6F7465203D202772656D696E64656427205748455245206964203D2031303031222C2264656C746173223A5B7B227461626C65223A5B6E756C6C2C226F7264657273225D2C22616374696F6E223A22757064617465222C226265666F7265223A7B22636F6C756D6E73223A5B226964222C226E6F7465225D2C22636F756E74223A312C2276616C756573223A5B313030312C6E756C6C5D2C22626C6F6273223A66616C73657D2C226166746572223A7B22636F6C756D6E73223A5B226E6F7465225D2C22636F756E74223A312C2276616C756573223A5B2272656D696E646564225D2C22626C6F6273223A66616C73657D2C2261737369676E6564223A5B226E6F7465225D2C226C617465223A7B7D2C226C6F6F7365223A5B5D2C22766961223A6E756C6C2C227365656E223A6E756C6C7D5D7D5D2C22736861706573223A5B5B6E756C6C2C226F7264657273222C223561623837613732373534363334333432383763396534633033376233633465225D5D2C22756E646F223A66616C73652C227A6F6E65223A6E756C6C2C227472696767657273223A5B5B6E756C6C2C226F7264657273222C5B5D5D5D7D');
INSERT INTO "row_images" VALUES(4,'plan',X'7B2276657273696F6E223A312C227374657073223A5B7B2273716C223A22555044415445206F726465727320534554206E6F7465203D20276578706972656427205748455245206964203D2031303034222C2264656C746173223A5B7B227461626C65223A5B6E756C6C2C226F7264657273225D2C22616374696F6E223A22757064617465222C226265666F7265223A7B22636F6C756D6E73223A5B226964222C226E6F7465225D2C22636F756E74223A312C2276616C756573223A5B313030342C22225D2C22626C6F6273223A66616C73657D2C226166746572223A7B22636F6C756D6E73223A5B226E6F7465225D2C22636F756E74223A312C2276616C756573223A5B2265787069726564225D2C22626C6F6273223A66616C73657D2C2261737369676E6564223A5B226E6F7465225D2C226C617465223A7B7D2C226C6F6F7365223A5B5D2C22766961223A6E756C6C2C227365656E223A6E756C6C7D5D7D5D2C22736861706573223A5B5B6E756C6C2C226F7264657273222C223561623837613732373534363334333432383763396534633033376233633465225D5D2C22756E646F223A66616C73652C227A6F6E65223A6E756C6C2C227472696767657273223A5B5B6E756C6C2C226F7264657273222C5B5D5D5D7D');
INSERT INTO "row_images" VALUES(5,'plan',X'7B2276657273696F6E223A312C227374657073223A5B7B2273716C223A22555044415445207061796D656E74732053455420616D6F756E74203D20616D6F756E74202B2031205748455245206964203D2031222C2264656C746173223A5B7B227461626C65223A5B6E756C6C2C227061796D656E7473225D2C22616374696F6E223A22757064617465222C226265666F7265223A7B22636F6C756D6E73223A5B226964222C22616D6F756E74225D2C22636F756E74223A312C2276616C756573223A5B312C313230305D2C22626C6F6273223A66616C73657D2C226166746572223A7B22636F6C756D6E73223A5B22616D6F756E74225D2C22636F756E74223A312C2276616C756573223A5B313230315D2C22626C6F6273223A66616C73657D2C2261737369676E6564223A5B22616D6F756E74225D2C226C617465223A7B7D2C226C6F6F7365223A5B5D2C22766961223A6E756C6C2C227365656E223A6E756C6C7D5D7D5D2C22736861706573223A5B5B6E756C6C2C227061796D656E7473222C226531346636343866316635373363656135303262613534316135643638393239225D5D2C22756E646F223A66616C73652C227A6F6E65223A6E756C6C2C227472696767657273223A5B5B6E756C6C2C227061796D656E7473222C5B5D5D5D7D');
INSERT INTO "row_images" VALUES(6,'plan',X'7B2276657273696F6E223A312C227374657073223A5B7B2273716C223A2244454C4554452046524F4D206F7264657273205748455245206964203D2031303033222C2264656C746173223A5B7B227461626C65223A5B6E756C6C2C226F7264657273225D2C22616374696F6E223A2264656C657465222C226265666F7265223A7B22636F6C756D6E73223A5B226964222C22637573746F6D65725F6964222C22616D6F756E74222C22737461747573222C226E6F7465222C22706C616365645F6F6E225D2C22636F756E74223A312C2276616C756573223A5B313030332C342C333230302C2243616E63656C6C6564222C2264656C6574652066726F6D206C697374222C22323032362D30322D3238225D2C22626C6F6273223A66616C73657D2C226166746572223A7B22636F6C756D6E73223A5B5D2C22636F756E74223A302C2276616C756573223A5B5D2C22626C6F6273223A66616C73657D2C2261737369676E6564223A5B5D2C226C617465223A7B7D2C226C6F6F7365223A5B5D2C22766961223A6E756C6C2C227365656E223A6E756C6C7D2C7B227461626C65223A5B6E756C6C2C226F726465725F6974656D73225D2C22616374696F6E223A2264656C657465222C226265666F7265223A7B22636F6C756D6E73223A5B226F726465725F6964222C226C696E65222C22736B75222C227175616E74697479225D2C22636F756E74223A322C2276616C756573223A5B313030332C312C22504F542D32222C312C313030332C322C224355502D34222C31325D2C22626C6F6273223A66616C73657D2C226166746572223A7B22636F6C756D6E73223A5B5D2C22636F756E74223A302C2276616C756573223A5B5D2C22626C6F6273223A66616C73657D2C2261737369676E6564223A5B5D2C226C617465223A7B7D2C226C6F6F7365223A5B5D2C22766961223A2243415343414445222C227365656E223A6E756C6C7D5D7D5D2C22736861706573223A5B5B6E756C6C2C226F7264657273222C223561623837613732373534363334333432383763396534633033376233633465225D2C5B6E756C6C2C226F726465725F6974656D73222C226137383163313831636338663336333135383632393538343664376637666432225D5D2C22756E646F223A66616C73652C227A6F6E65223A6E756C6C2C227472696767657273223A5B5B6E756C6C2C226F7264657273222C5B5D5D2C5B6E756C6C2C226F726465725F6974656D73222C5B5D5D5D7D');
INSERT INTO "row_images" VALUES(6,'images',X'7B2276657273696F6E223A312C227374657073223A5B5B7B227461626C65223A5B6E756C6C2C226F7264657273225D2C22616374696F6E223A2264656C657465222C226265666F7265223A7B22636F6C756D6E73223A5B226964222C22637573746F6D65725F6964222C22616D6F756E74222C22737461747573222C226E6F7465222C22706C616365645F6F6E225D2C22636F756E74223A312C2276616C756573223A5B313030332C342C333230302C2243616E63656C6C6564222C2264656C6574652066726F6D206C697374222C22323032362D30322D3238225D2C22626C6F6273223A66616C73657D2C226166746572223A7B22636F6C756D6E73223A5B5D2C22636F756E74223A302C2276616C756573223A5B5D2C22626C6F6273223A66616C73657D2C2261737369676E6564223A5B5D2C226C617465223A7B7D2C226C6F6F7365223A5B5D2C22766961223A6E756C6C2C227365656E223A6E756C6C7D2C7B227461626C65223A5B6E756C6C2C226F726465725F6974656D73225D2C22616374696F6E223A2264656C657465222C226265666F7265223A7B22636F6C756D6E73223A5B226F726465725F6964222C226C696E65222C22736B75222C227175616E74697479225D2C22636F756E74223A322C2276616C756573223A5B313030332C312C22504F542D32222C312C313030332C322C224355502D34222C31325D2C22626C6F6273223A66616C73657D2C226166746572223A7B22636F6C756D6E73223A5B5D2C22636F756E74223A302C2276616C756573223A5B5D2C22626C6F6273223A66616C73657D2C2261737369676E6564223A5B5D2C226C617465223A7B7D2C226C6F6F7365223A5B5D2C22766961223A2243415343414445222C227365656E223A6E756C6C7D5D5D2C227A6F6E65223A6E756C6C2C227472616E73616374696F6E223A6E756C6C2C227477696E73223A5B5D7D');
INSERT INTO "row_images" VALUES(7,'plan',X'7B2276657273696F6E223A312C227374657073223A5B7B2273716C223A22555044415445206F72646572732053455420616D6F756E74203D20616D6F756E74202B2031205748455245206964203D2031303035222C2264656C746173223A5B7B227461626C65223A5B6E756C6C2C226F7264657273225D2C22616374696F6E223A22757064617465222C226265666F7265223A7B22636F6C756D6E73223A5B226964222C22616D6F756E74225D2C22636F756E74223A312C2276616C756573223A5B313030352C313530305D2C22626C6F6273223A66616C73657D2C226166746572223A7B22636F6C756D6E73223A5B22616D6F756E74225D2C22636F756E74223A312C2276616C756573223A5B313530315D2C22626C6F6273223A66616C73657D2C2261737369676E6564223A5B22616D6F756E74225D2C226C617465223A7B7D2C226C6F6F7365223A5B5D2C22766961223A6E756C6C2C227365656E223A6E756C6C7D5D7D5D2C22736861706573223A5B5B6E756C6C2C226F7264657273222C223561623837613732373534363334333432383763396534633033376233633465225D5D2C22756E646F223A66616C73652C227A6F6E65223A6E756C6C2C227472696767657273223A5B5B6E756C6C2C226F7264657273222C5B5D5D5D7D');
INSERT INTO "row_images" VALUES(7,'images',X'7B2276657273696F6E223A312C227374657073223A5B5B7B227461626C65223A5B6E756C6C2C226F7264657273225D2C22616374696F6E223A22757064617465222C226265666F7265223A7B22636F6C756D6E73223A5B226964222C22637573746F6D65725F6964222C22616D6F756E74222C22737461747573222C226E6F7465222C22706C616365645F6F6E225D2C22636F756E74223A312C2276616C756573223A5B313030352C322C313530302C2243616E63656C6C6564222C6E756C6C2C22323032362D30332D3039225D2C22626C6F6273223A66616C73657D2C226166746572223A7B22636F6C756D6E73223A5B226964222C22616D6F756E74225D2C22636F756E74223A312C2276616C756573223A5B313030352C313530315D2C22626C6F6273223A66616C73657D2C2261737369676E6564223A5B22616D6F756E74225D2C226C617465223A7B7D2C226C6F6F7365223A5B5D2C22766961223A6E756C6C2C227365656E223A6E756C6C7D5D5D2C227A6F6E65223A6E756C6C2C227472616E73616374696F6E223A6E756C6C2C227477696E73223A5B5D7D');
INSERT INTO "row_images" VALUES(8,'plan',X'7B2276657273696F6E223A312C227374657073223A5B7B2273716C223A22555044415445206F726465725F6974656D7320534554207175616E74697479203D207175616E74697479202B2031205748455245206F726465725F6964203D2031303036222C2264656C746173223A5B7B227461626C65223A5B6E756C6C2C226F726465725F6974656D73225D2C22616374696F6E223A22757064617465222C226265666F7265223A7B22636F6C756D6E73223A5B226F726465725F6964222C226C696E65222C227175616E74697479225D2C22636F756E74223A312C2276616C756573223A5B313030362C312C315D2C22626C6F6273223A66616C73657D2C226166746572223A7B22636F6C756D6E73223A5B227175616E74697479225D2C22636F756E74223A312C2276616C756573223A5B325D2C22626C6F6273223A66616C73657D2C2261737369676E6564223A5B227175616E74697479225D2C226C617465223A7B7D2C226C6F6F7365223A5B5D2C22766961223A6E756C6C2C227365656E223A6E756C6C7D5D7D5D2C22736861706573223A5B5B6E756C6C2C226F726465725F6974656D73222C226137383163313831636338663336333135383632393538343664376637666432225D5D2C22756E646F223A66616C73652C227A6F6E65223A6E756C6C2C227472696767657273223A5B5B6E756C6C2C226F726465725F6974656D73222C5B5D5D5D7D');
INSERT INTO "row_images" VALUES(8,'images',X'7B2276657273696F6E223A312C227374657073223A5B5B7B227461626C65223A5B6E756C6C2C226F726465725F6974656D73225D2C22616374696F6E223A22757064617465222C226265666F7265223A7B22636F6C756D6E73223A5B226F726465725F6964222C226C696E65222C22736B75222C227175616E74697479225D2C22636F756E74223A312C2276616C756573223A5B313030362C312C224355502D34222C315D2C22626C6F6273223A66616C73657D2C226166746572223A7B22636F6C756D6E73223A5B226F726465725F6964222C226C696E65222C227175616E74697479225D2C22636F756E74223A312C2276616C756573223A5B313030362C312C325D2C22626C6F6273223A66616C73657D2C2261737369676E6564223A5B227175616E74697479225D2C226C617465223A7B7D2C226C6F6F7365223A5B5D2C22766961223A6E756C6C2C227365656E223A6E756C6C7D5D5D2C227A6F6E65223A6E756C6C2C227472616E73616374696F6E223A6E756C6C2C227477696E73223A5B5D7D');
INSERT INTO "row_images" VALUES(9,'plan',X'7B2276657273696F6E223A312C227374657073223A5B7B2273716C223A22555044415445207061796D656E74732053455420616D6F756E74203D20616D6F756E74202B2031205748455245206964203D2032222C2264656C746173223A5B7B227461626C65223A5B6E756C6C2C227061796D656E7473225D2C22616374696F6E223A22757064617465222C226265666F7265223A7B22636F6C756D6E73223A5B226964222C22616D6F756E74225D2C22636F756E74223A312C2276616C756573223A5B322C3536302E32355D2C22626C6F6273223A66616C73657D2C226166746572223A7B22636F6C756D6E73223A5B22616D6F756E74225D2C22636F756E74223A312C2276616C756573223A5B3536312E32355D2C22626C6F6273223A66616C73657D2C2261737369676E6564223A5B22616D6F756E74225D2C226C617465223A7B7D2C226C6F6F7365223A5B5D2C22766961223A6E756C6C2C227365656E223A6E756C6C7D5D7D5D2C22736861706573223A5B5B6E756C6C2C227061796D656E7473222C226531346636343866316635373363656135303262613534316135643638393239225D5D2C22756E646F223A66616C73652C227A6F6E65223A6E756C6C2C227472696767657273223A5B5B6E756C6C2C227061796D656E7473222C5B5D5D5D7D');
CREATE TABLE session_entries (
	conversation TEXT NOT NULL, 
	position BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (conversation, position)
);
INSERT INTO "session_entries" VALUES('terminal:8b0f6a5c176c4ecbabb49746195826f5',1,'opening {"turn":"b26c35840134413bb05465cf7dc4eb0a","text":"⟦OrderGate⟧ {\"event\":\"typed_sql\",\"by\":\"dba\",\"time\":\"2027-01-02 14:54+00:00 (Saturday, UTC)\",\"sql\":\"UPDATE customers SET tier = ''gold'' WHERE id = 2\",\"status\":\"pending\",\"change\":1,\"message\":\"Waiting for approval; it has not run.\"}","final":true,"gist":""}');
INSERT INTO "session_entries" VALUES('terminal:8b0f6a5c176c4ecbabb49746195826f5',2,'opening {"turn":"change-1-applied","text":"⟦OrderGate⟧ {\"event\":\"outcome\",\"change\":1,\"state\":\"applied\",\"sql\":\"UPDATE customers SET tier = ''gold'' WHERE id = 2\",\"changed\":[{\"table\":\"customers\",\"action\":\"update\",\"rows\":1}],\"asked_by\":\"dba\",\"approved_by\":[\"dba\"],\"at\":\"2027-01-02T14:54:10+00:00\"}","final":true,"gist":"⟦OrderGate⟧ {\"event\":\"outcome\",\"change\":1,\"state\":\"applied\"}"}');
INSERT INTO "session_entries" VALUES('C0ORDERS:1798901652.648036',1,'opening {"turn":"1798901652.648036:C0ORDERS","text":"⟦OrderGate⟧ {\"event\":\"typed_sql\",\"by\":\"requester\",\"time\":\"2027-01-02 14:54+00:00 (Saturday, UTC)\",\"sql\":\"```UPDATE orders SET amount = amount + 1 WHERE id = 1002```\",\"status\":\"pending\",\"change\":2,\"message\":\"Waiting for approval; it has not run.\"}","final":true,"gist":""}');
INSERT INTO "session_entries" VALUES('C0ORDERS:1798901653.743843',1,'opening {"turn":"1798901653.743843:C0ORDERS","text":"⟦OrderGate⟧ {\"event\":\"typed_sql\",\"by\":\"requester\",\"time\":\"2027-01-02 14:54+00:00 (Saturday, UTC)\",\"sql\":\"```UPDATE orders SET note = ''reminded'' WHERE id = 1001```\",\"status\":\"pending\",\"change\":3,\"message\":\"Waiting for approval; it has not run.\"}","final":true,"gist":""}');
INSERT INTO "session_entries" VALUES('C0ORDERS:1798901653.838785',1,'opening {"turn":"1798901653.838785:C0ORDERS","text":"⟦OrderGate⟧ {\"event\":\"typed_sql\",\"by\":\"requester\",\"time\":\"2027-01-02 14:54+00:00 (Saturday, UTC)\",\"sql\":\"```UPDATE orders SET note = ''expired'' WHERE id = 1004```\",\"status\":\"pending\",\"change\":4,\"message\":\"Waiting for approval; it has not run.\"}","final":true,"gist":""}');
INSERT INTO "session_entries" VALUES('C0ORDERS:1798901653.877170',1,'opening {"turn":"1798901653.877170:C0ORDERS","text":"⟦OrderGate⟧ {\"event\":\"typed_sql\",\"by\":\"requester\",\"time\":\"2027-01-02 14:54+00:00 (Saturday, UTC)\",\"sql\":\"```UPDATE payments SET amount = amount + 1 WHERE id = 1```\",\"status\":\"pending\",\"change\":5,\"message\":\"Waiting for approval; it has not run.\"}","final":true,"gist":""}');
INSERT INTO "session_entries" VALUES('C0ORDERS:1798901654.013714',1,'opening {"turn":"1798901654.013714:C0ORDERS","text":"⟦OrderGate⟧ {\"event\":\"typed_sql\",\"by\":\"requester\",\"time\":\"2027-01-02 14:54+00:00 (Saturday, UTC)\",\"sql\":\"```DELETE FROM orders WHERE id = 1003```\",\"status\":\"pending\",\"change\":6,\"message\":\"Waiting for approval; it has not run.\"}","final":true,"gist":""}');
INSERT INTO "session_entries" VALUES('C0ORDERS:1798901654.013714',2,'opening {"turn":"change-6-applied","text":"⟦OrderGate⟧ {\"event\":\"outcome\",\"change\":6,\"state\":\"applied\",\"sql\":\"DELETE FROM orders WHERE id = 1003\",\"changed\":[{\"table\":\"orders\",\"action\":\"delete\",\"rows\":1},{\"table\":\"order_items\",\"action\":\"delete\",\"rows\":2}],\"asked_by\":\"requester\",\"approved_by\":[\"dba\"],\"at\":\"2027-01-02T14:54:14+00:00\"}","final":true,"gist":"⟦OrderGate⟧ {\"event\":\"outcome\",\"change\":6,\"state\":\"applied\"}"}');
INSERT INTO "session_entries" VALUES('C0ORDERS:1798901654.168057',1,'opening {"turn":"1798901654.168057:C0ORDERS","text":"\"requester\" wrote at 2027-01-02 14:54+00:00 (Saturday, UTC):\n> who is customer 1?","final":false,"gist":""}');
INSERT INTO "session_entries" VALUES('C0ORDERS:1798901654.168057',2,'step {"text":"","calls":[{"id":"call_d56a71ebca9d4998be926524","name":"execute_select","arguments":"{\"sql\": \"SELECT name FROM customers WHERE id = 1\"}","broken":false}],"raw":[{"type":"reasoning","id":"rs_4e99122572934a3a9b7b446e","summary":[],"encrypted_content":"gAAAA_845378f6611d451e835c2efagAAAA_845378f6611d451e835c2efagAAAA_845378f6611d451e835c2efagAAAA_845378f6611d451e835c2efagAAAA_845378f6611d451e835c2efagAAAA_845378f6611d451e835c2efagAAAA_845378f6611d451e835c2efagAAAA_845378f6611d451e835c2efa"},{"type":"function_call","id":"fc_1116db1e82fd4479867b7012","call_id":"call_d56a71ebca9d4998be926524","name":"execute_select","arguments":"{\"sql\": \"SELECT name FROM customers WHERE id = 1\"}","status":"completed"}],"origin":"89616bcc84f7118b8373bfaeee5ae146"}');
INSERT INTO "session_entries" VALUES('C0ORDERS:1798901654.168057',3,'results {"outputs":[{"call_id":"call_d56a71ebca9d4998be926524","text":"{\"status\":\"ok\",\"columns\":[\"name\"],\"rows\":[[\"王小明\"]],\"truncated\":false}"}],"final":false,"changes":[],"outcomes":[]}');
INSERT INTO "session_entries" VALUES('C0ORDERS:1798901654.168057',4,'step {"text":"That is 王小明.","calls":[],"raw":[{"type":"reasoning","id":"rs_00ba0f3d43ae4fff9e203549","summary":[],"encrypted_content":"gAAAA_8cd726ae00bd44b2980aef27gAAAA_8cd726ae00bd44b2980aef27gAAAA_8cd726ae00bd44b2980aef27gAAAA_8cd726ae00bd44b2980aef27gAAAA_8cd726ae00bd44b2980aef27gAAAA_8cd726ae00bd44b2980aef27gAAAA_8cd726ae00bd44b2980aef27gAAAA_8cd726ae00bd44b2980aef27"},{"type":"message","id":"msg_7adfd3badc0d4d8884898968","role":"assistant","status":"completed","phase":"final_answer","content":[{"type":"output_text","text":"That is 王小明.","annotations":[]}]}],"origin":"89616bcc84f7118b8373bfaeee5ae146"}');
INSERT INTO "session_entries" VALUES('C0ORDERS:1798901654.329129',1,'opening {"turn":"1798901654.329129:C0ORDERS","text":"\"requester\" wrote at 2027-01-02 14:54+00:00 (Saturday, UTC):\n> how many page views are there?","final":false,"gist":""}');
INSERT INTO "session_entries" VALUES('C0ORDERS:1798901654.329129',2,'step {"text":"","calls":[{"id":"call_a43411dd6bbb498da17e31cb","name":"execute_select","arguments":"{\"sql\": \"SELECT count(*) AS n FROM page_views\"}","broken":false}],"raw":[{"type":"reasoning","id":"rs_36944c98268d4d6c92f1193b","summary":[],"encrypted_content":"gAAAA_21fd43fc56e644d4b3a8298fgAAAA_21fd43fc56e644d4b3a8298fgAAAA_21fd43fc56e644d4b3a8298fgAAAA_21fd43fc56e644d4b3a8298fgAAAA_21fd43fc56e644d4b3a8298fgAAAA_21fd43fc56e644d4b3a8298fgAAAA_21fd43fc56e644d4b3a8298fgAAAA_21fd43fc56e644d4b3a8298f"},{"type":"function_call","id":"fc_0249be3623b64dc8bdf1f9ac","call_id":"call_a43411dd6bbb498da17e31cb","name":"execute_select","arguments":"{\"sql\": \"SELECT count(*) AS n FROM page_views\"}","status":"completed"}],"origin":"89616bcc84f7118b8373bfaeee5ae146"}');
INSERT INTO "session_entries" VALUES('C0ORDERS:1798901654.329129',3,'results {"outputs":[{"call_id":"call_a43411dd6bbb498da17e31cb","text":"{\"status\":\"ok\",\"columns\":[\"n\"],\"rows\":[[3]],\"truncated\":false}"}],"final":false,"changes":[],"outcomes":[]}');
INSERT INTO "session_entries" VALUES('C0ORDERS:1798901654.429132',1,'opening {"turn":"1798901654.429132:C0ORDERS","text":"\"requester\" wrote at 2027-01-02 14:54+00:00 (Saturday, UTC):\n> raise order 1005 by one","final":false,"gist":""}');
INSERT INTO "session_entries" VALUES('C0ORDERS:1798901654.429132',2,'step {"text":"","calls":[{"id":"call_4105e592f53a424680388e73","name":"execute_update","arguments":"{\"sql\": \"UPDATE orders SET amount = amount + 1 WHERE id = 1005\", \"reason\": \"Asked for.\"}","broken":false}],"raw":[{"type":"reasoning","id":"rs_7581e3a24a0c4bd889d6e1d4","summary":[],"encrypted_content":"gAAAA_6beb892f99bd46d89b1a6328gAAAA_6beb892f99bd46d89b1a6328gAAAA_6beb892f99bd46d89b1a6328gAAAA_6beb892f99bd46d89b1a6328gAAAA_6beb892f99bd46d89b1a6328gAAAA_6beb892f99bd46d89b1a6328gAAAA_6beb892f99bd46d89b1a6328gAAAA_6beb892f99bd46d89b1a6328"},{"type":"function_call","id":"fc_54a7e36ea68144499f7b3b1a","call_id":"call_4105e592f53a424680388e73","name":"execute_update","arguments":"{\"sql\": \"UPDATE orders SET amount = amount + 1 WHERE id = 1005\", \"reason\": \"Asked for.\"}","status":"completed"}],"origin":"89616bcc84f7118b8373bfaeee5ae146"}');
INSERT INTO "session_entries" VALUES('C0ORDERS:1798901654.429132',3,'results {"outputs":[{"call_id":"call_4105e592f53a424680388e73","text":"{\"status\":\"pending\",\"change\":7,\"message\":\"Waiting for approval; it has not run.\"}"}],"final":true,"changes":[7],"outcomes":[]}');
INSERT INTO "session_entries" VALUES('C0ORDERS:1798901654.575838',1,'opening {"turn":"1798901654.575838:C0ORDERS","text":"⟦OrderGate⟧ {\"event\":\"typed_sql\",\"by\":\"requester\",\"time\":\"2027-01-02 14:54+00:00 (Saturday, UTC)\",\"sql\":\"```UPDATE order_items SET quantity = quantity + 1 WHERE order_id = 1006```\",\"status\":\"pending\",\"change\":8,\"message\":\"Waiting for approval; it has not run.\"}","final":true,"gist":""}');
INSERT INTO "session_entries" VALUES('C0ORDERS:1798901654.695330',1,'opening {"turn":"1798901654.695330:C0ORDERS","text":"⟦OrderGate⟧ {\"event\":\"typed_sql\",\"by\":\"requester\",\"time\":\"2027-01-02 14:54+00:00 (Saturday, UTC)\",\"sql\":\"```UPDATE payments SET amount = amount + 1 WHERE id = 2```\",\"status\":\"pending\",\"change\":9,\"message\":\"Waiting for approval; it has not run.\"}","final":true,"gist":""}');
CREATE TABLE sessions (
	conversation TEXT NOT NULL, 
	used_at DOUBLE NOT NULL, 
	PRIMARY KEY (conversation)
);
INSERT INTO "sessions" VALUES('terminal:8b0f6a5c176c4ecbabb49746195826f5',1.79890165022203445434e+09);
INSERT INTO "sessions" VALUES('C0ORDERS:1798901652.648036',1.79890165375553131099e+09);
INSERT INTO "sessions" VALUES('C0ORDERS:1798901653.743843',1.79890165382727265359e+09);
INSERT INTO "sessions" VALUES('C0ORDERS:1798901653.838785',1.7989016538924901485e+09);
INSERT INTO "sessions" VALUES('C0ORDERS:1798901653.877170',1.79890165392633295058e+09);
INSERT INTO "sessions" VALUES('C0ORDERS:1798901654.013714',1.79890165417980456351e+09);
INSERT INTO "sessions" VALUES('C0ORDERS:1798901654.168057',1.79890165430281329149e+09);
INSERT INTO "sessions" VALUES('C0ORDERS:1798901654.329129',1.79890165438803291322e+09);
INSERT INTO "sessions" VALUES('C0ORDERS:1798901654.429132',1.79890165448592591283e+09);
INSERT INTO "sessions" VALUES('C0ORDERS:1798901654.575838',1.79890165462384176257e+09);
INSERT INTO "sessions" VALUES('C0ORDERS:1798901654.695330',1.79890165478471207617e+09);
CREATE TABLE streams (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    "offset" INTEGER NOT NULL, function_id INTEGER NOT NULL DEFAULT 0, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key, "offset"),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE touched_rows (
	table_name TEXT NOT NULL, 
	change BIGINT NOT NULL, 
	row_keys TEXT NOT NULL, 
	PRIMARY KEY (table_name, change)
);
INSERT INTO "touched_rows" VALUES('customers',1,'["2"]');
INSERT INTO "touched_rows" VALUES('orders',6,'["1003"]');
INSERT INTO "touched_rows" VALUES('order_items',6,'["1003, 1","1003, 2"]');
INSERT INTO "touched_rows" VALUES('orders',7,'["1005"]');
INSERT INTO "touched_rows" VALUES('order_items',8,'["1006, 1"]');
CREATE TABLE workflow_events (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events_history (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, function_id, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_input (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    inputs TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_input" VALUES('1798898400.000000:tidy','{"namedArgs":{},"positionalArgs":["errands","Tidy","{}"]}',1798901652000);
INSERT INTO "workflow_input" VALUES('1798901652.648036:C0ORDERS','{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901652.648036\"},\"text\":\"```UPDATE orders SET amount = amount + 1 WHERE id = 1002```\",\"received_at\":1798901652.72105,\"addressed\":true}"]}',1798901652000);
INSERT INTO "workflow_input" VALUES('1798901653.743843:C0ORDERS','{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901653.743843\"},\"text\":\"```UPDATE orders SET note = ''reminded'' WHERE id = 1001```\",\"received_at\":1798901653.7552464,\"addressed\":true}"]}',1798901653000);
INSERT INTO "workflow_input" VALUES('1798901653.838785:C0ORDERS','{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901653.838785\"},\"text\":\"```UPDATE orders SET note = ''expired'' WHERE id = 1004```\",\"received_at\":1798901653.840123,\"addressed\":true}"]}',1798901653000);
INSERT INTO "workflow_input" VALUES('1798901653.877170:C0ORDERS','{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901653.877170\"},\"text\":\"```UPDATE payments SET amount = amount + 1 WHERE id = 1```\",\"received_at\":1798901653.8879292,\"addressed\":true}"]}',1798901653000);
INSERT INTO "workflow_input" VALUES('1798901653.939794:689f7e42ddc9','{"namedArgs":{},"positionalArgs":["decisions","Decide","{\"change\":5,\"act\":\"approve\",\"visitor\":{\"user\":\"U0DBA\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":true},\"received_at\":1798901653.939778,\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901653.877170\"},\"text\":\"\",\"committed\":false}"]}',1798901653000);
INSERT INTO "workflow_input" VALUES('1798901654.013714:C0ORDERS','{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901654.013714\"},\"text\":\"```DELETE FROM orders WHERE id = 1003```\",\"received_at\":1798901654.0172455,\"addressed\":true}"]}',1798901654000);
INSERT INTO "workflow_input" VALUES('1798901654.058393:0fe4857c3c7c','{"namedArgs":{},"positionalArgs":["decisions","Decide","{\"change\":6,\"act\":\"approve\",\"visitor\":{\"user\":\"U0DBA\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":true},\"received_at\":1798901654.0583794,\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901654.013714\"},\"text\":\"\",\"committed\":false}"]}',1798901654000);
INSERT INTO "workflow_input" VALUES('1798901654.123558:6:applied','{"namedArgs":{},"positionalArgs":["turns","Hear","{\"change\":6}"]}',1798901654000);
INSERT INTO "workflow_input" VALUES('1798901654.168057:C0ORDERS','{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901654.168057\"},\"text\":\"who is customer 1?\",\"received_at\":1798901654.1743078,\"addressed\":true}"]}',1798901654000);
INSERT INTO "workflow_input" VALUES('1798901654.329129:C0ORDERS','{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901654.329129\"},\"text\":\"how many page views are there?\",\"received_at\":1798901654.3358982,\"addressed\":true}"]}',1798901654000);
INSERT INTO "workflow_input" VALUES('1798901654.414734:C0ORDERS','{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901654.329129\"},\"text\":\"and which page leads?\",\"received_at\":1798901654.4159613,\"addressed\":true}"]}',1798901654000);
INSERT INTO "workflow_input" VALUES('1798901654.429132:C0ORDERS','{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901654.429132\"},\"text\":\"raise order 1005 by one\",\"received_at\":1798901654.4358673,\"addressed\":true}"]}',1798901654000);
INSERT INTO "workflow_input" VALUES('1798901654.486432:d30b2c0c1a6c','{"namedArgs":{},"positionalArgs":["decisions","Decide","{\"change\":7,\"act\":\"approve\",\"visitor\":{\"user\":\"U0DBA\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":true},\"received_at\":1798901654.4864187,\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901654.429132\"},\"text\":\"\",\"committed\":false}"]}',1798901654000);
INSERT INTO "workflow_input" VALUES('1798901654.536809:7:applied','{"namedArgs":{},"positionalArgs":["turns","Hear","{\"change\":7}"]}',1798901654000);
INSERT INTO "workflow_input" VALUES('1798901654.575838:C0ORDERS','{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901654.575838\"},\"text\":\"```UPDATE order_items SET quantity = quantity + 1 WHERE order_id = 1006```\",\"received_at\":1798901654.5794659,\"addressed\":true}"]}',1798901654000);
INSERT INTO "workflow_input" VALUES('1798901654.623505:964e550cdcf3','{"namedArgs":{},"positionalArgs":["decisions","Decide","{\"change\":8,\"act\":\"approve\",\"visitor\":{\"user\":\"U0DBA\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":true},\"received_at\":1798901654.6234937,\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901654.575838\"},\"text\":\"\",\"committed\":false}"]}',1798901654000);
INSERT INTO "workflow_input" VALUES('1798901654.695330:C0ORDERS','{"namedArgs":{},"positionalArgs":["turns","Answer","{\"visitor\":{\"user\":\"U0REQUESTER\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":false},\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901654.695330\"},\"text\":\"```UPDATE payments SET amount = amount + 1 WHERE id = 2```\",\"received_at\":1798901654.7009053,\"addressed\":true}"]}',1798901654000);
INSERT INTO "workflow_input" VALUES('1798901654.792810:5520e4874ec0','{"namedArgs":{},"positionalArgs":["decisions","Decide","{\"change\":9,\"act\":\"approve\",\"visitor\":{\"user\":\"U0DBA\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":true},\"received_at\":1798901654.7927964,\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901654.695330\"},\"text\":\"\",\"committed\":false}"]}',1798901654000);
INSERT INTO "workflow_input" VALUES('1798901654.824997:6b607642c79c','{"namedArgs":{},"positionalArgs":["decisions","Decide","{\"change\":9,\"act\":\"approve\",\"visitor\":{\"user\":\"U0DBA2\",\"team\":\"T0HOME\",\"channel\":\"C0ORDERS\",\"shared_channel\":false,\"clicking\":true},\"received_at\":1798901654.8249874,\"place\":{\"channel\":\"C0ORDERS\",\"thread\":\"1798901654.695330\"},\"text\":\"\",\"committed\":false}"]}',1798901654000);
CREATE TABLE workflow_output (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    output TEXT,
    error TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_output" VALUES('1798898400.000000:tidy','null',NULL,1798901653000);
INSERT INTO "workflow_output" VALUES('1798901652.648036:C0ORDERS','null',NULL,1798901653000);
INSERT INTO "workflow_output" VALUES('1798901653.743843:C0ORDERS','null',NULL,1798901653000);
INSERT INTO "workflow_output" VALUES('1798901653.838785:C0ORDERS','null',NULL,1798901653000);
INSERT INTO "workflow_output" VALUES('1798901653.877170:C0ORDERS','null',NULL,1798901653000);
INSERT INTO "workflow_output" VALUES('1798901653.939794:689f7e42ddc9','null',NULL,1798901653000);
INSERT INTO "workflow_output" VALUES('1798901654.013714:C0ORDERS','null',NULL,1798901654000);
INSERT INTO "workflow_output" VALUES('1798901654.058393:0fe4857c3c7c','null',NULL,1798901654000);
INSERT INTO "workflow_output" VALUES('1798901654.123558:6:applied','null',NULL,1798901654000);
INSERT INTO "workflow_output" VALUES('1798901654.168057:C0ORDERS','null',NULL,1798901654000);
INSERT INTO "workflow_output" VALUES('1798901654.429132:C0ORDERS','null',NULL,1798901654000);
INSERT INTO "workflow_output" VALUES('1798901654.486432:d30b2c0c1a6c','null',NULL,1798901654000);
INSERT INTO "workflow_output" VALUES('1798901654.575838:C0ORDERS','null',NULL,1798901654000);
INSERT INTO "workflow_output" VALUES('1798901654.695330:C0ORDERS','null',NULL,1798901654000);
CREATE TABLE workflow_schedules (
    schedule_id TEXT PRIMARY KEY,
    schedule_name TEXT NOT NULL UNIQUE,
    workflow_name TEXT NOT NULL,
    workflow_class_name TEXT,
    schedule TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'ACTIVE',
    context TEXT NOT NULL
, "last_fired_at" TEXT DEFAULT NULL, "automatic_backfill" BOOLEAN NOT NULL DEFAULT FALSE, "cron_timezone" TEXT DEFAULT NULL, "queue_name" TEXT DEFAULT NULL, "application_name" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL, "queue_partition_key" TEXT DEFAULT NULL);
CREATE TABLE workflow_status (
    workflow_uuid TEXT PRIMARY KEY,
    status TEXT,
    name TEXT,
    authenticated_user TEXT,
    assumed_role TEXT,
    authenticated_roles TEXT,
    request TEXT,
    output TEXT,
    error TEXT,
    executor_id TEXT,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    application_version TEXT,
    application_id TEXT,
    class_name TEXT DEFAULT NULL,
    config_name TEXT DEFAULT NULL,
    recovery_attempts INTEGER DEFAULT 0,
    queue_name TEXT,
    workflow_timeout_ms INTEGER,
    workflow_deadline_epoch_ms INTEGER,
    inputs TEXT,
    started_at_epoch_ms INTEGER,
    deduplication_id TEXT,
    priority INTEGER NOT NULL DEFAULT 0
, queue_partition_key TEXT, forked_from TEXT, "owner_xid" TEXT DEFAULT NULL, "parent_workflow_id" TEXT DEFAULT NULL, "serialization" TEXT DEFAULT NULL, "delay_until_epoch_ms" BIGINT DEFAULT NULL, "was_forked_from" BOOLEAN NOT NULL DEFAULT FALSE, "rate_limited" BOOLEAN NOT NULL DEFAULT FALSE, "completed_at" BIGINT, "attributes" TEXT, "schedule_name" TEXT, "debounce_deadline_epoch_ms" BIGINT DEFAULT NULL, "is_debounced" BOOLEAN NOT NULL DEFAULT FALSE, "application_name" TEXT DEFAULT NULL, "creator_xid" TEXT DEFAULT NULL, "suspend_key" TEXT DEFAULT NULL, "archive_pending" BOOLEAN DEFAULT NULL, "result_waiter_ids" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL);
INSERT INTO "workflow_status" VALUES('1798898400.000000:tidy','SUCCESS','job','',NULL,NULL,NULL,NULL,NULL,'alone',1798901652000,1798901653000,'1',NULL,NULL,NULL,1,'errands',NULL,NULL,NULL,1798901653000,NULL,0,'tidy',NULL,NULL,NULL,'portable_json',NULL,0,0,1798901653000,'null',NULL,NULL,0,'ordergate','feab14e9-5160-4f14-af21-d7c1abccb2e5',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1798901652.648036:C0ORDERS','SUCCESS','job','U0REQUESTER',NULL,NULL,NULL,NULL,NULL,'alone',1798901652000,1798901653000,'1',NULL,NULL,NULL,1,'turns',NULL,NULL,NULL,1798901653000,NULL,0,'C0ORDERS:1798901652.648036',NULL,NULL,NULL,'portable_json',NULL,0,0,1798901653000,'null',NULL,NULL,0,'ordergate','f666c212-e0a4-4548-aba9-833394822c64',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1798901653.743843:C0ORDERS','SUCCESS','job','U0REQUESTER',NULL,NULL,NULL,NULL,NULL,'alone',1798901653000,1798901653000,'1',NULL,NULL,NULL,1,'turns',NULL,NULL,NULL,1798901653000,NULL,0,'C0ORDERS:1798901653.743843',NULL,NULL,NULL,'portable_json',NULL,0,0,1798901653000,'null',NULL,NULL,0,'ordergate','b3168407-4462-48a9-a68f-486d1c300103',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1798901653.838785:C0ORDERS','SUCCESS','job','U0REQUESTER',NULL,NULL,NULL,NULL,NULL,'alone',1798901653000,1798901653000,'1',NULL,NULL,NULL,1,'turns',NULL,NULL,NULL,1798901653000,NULL,0,'C0ORDERS:1798901653.838785',NULL,NULL,NULL,'portable_json',NULL,0,0,1798901653000,'null',NULL,NULL,0,'ordergate','5a4c6559-b350-40f5-b940-cc44c4fa150e',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1798901653.877170:C0ORDERS','SUCCESS','job','U0REQUESTER',NULL,NULL,NULL,NULL,NULL,'alone',1798901653000,1798901653000,'1',NULL,NULL,NULL,1,'turns',NULL,NULL,NULL,1798901653000,NULL,0,'C0ORDERS:1798901653.877170',NULL,NULL,NULL,'portable_json',NULL,0,0,1798901653000,'null',NULL,NULL,0,'ordergate','41b6bdf7-3387-4352-95ce-93ab024cac5d',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1798901653.939794:689f7e42ddc9','SUCCESS','job','',NULL,NULL,NULL,NULL,NULL,'alone',1798901653000,1798901653000,'1',NULL,NULL,NULL,1,'decisions',NULL,NULL,NULL,1798901653000,NULL,0,'5',NULL,NULL,NULL,'portable_json',NULL,0,0,1798901653000,'null',NULL,NULL,0,'ordergate','7904c8af-acb8-43bb-8cb3-fe46b89520d5',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1798901654.013714:C0ORDERS','SUCCESS','job','U0REQUESTER',NULL,NULL,NULL,NULL,NULL,'alone',1798901654000,1798901654000,'1',NULL,NULL,NULL,1,'turns',NULL,NULL,NULL,1798901654000,NULL,0,'C0ORDERS:1798901654.013714',NULL,NULL,NULL,'portable_json',NULL,0,0,1798901654000,'null',NULL,NULL,0,'ordergate','cf1a7a4e-a99c-4fc8-a499-dbd9ea0306e7',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1798901654.058393:0fe4857c3c7c','SUCCESS','job','',NULL,NULL,NULL,NULL,NULL,'alone',1798901654000,1798901654000,'1',NULL,NULL,NULL,1,'decisions',NULL,NULL,NULL,1798901654000,NULL,0,'6',NULL,NULL,NULL,'portable_json',NULL,0,0,1798901654000,'null',NULL,NULL,0,'ordergate','091e2c8c-57c1-4deb-ae56-8abf37ee4681',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1798901654.123558:6:applied','SUCCESS','job','',NULL,NULL,NULL,NULL,NULL,'alone',1798901654000,1798901654000,'1',NULL,NULL,NULL,1,'turns',NULL,NULL,NULL,1798901654000,NULL,0,'C0ORDERS:1798901654.013714',NULL,NULL,NULL,'portable_json',NULL,0,0,1798901654000,'null',NULL,NULL,0,'ordergate','1c29d2e9-ae3b-41b7-8e6b-8c23c7594ce3',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1798901654.168057:C0ORDERS','SUCCESS','job','U0REQUESTER',NULL,NULL,NULL,NULL,NULL,'alone',1798901654000,1798901654000,'1',NULL,NULL,NULL,1,'turns',NULL,NULL,NULL,1798901654000,NULL,0,'C0ORDERS:1798901654.168057',NULL,NULL,NULL,'portable_json',NULL,0,0,1798901654000,'null',NULL,NULL,0,'ordergate','6d2fcaef-1b74-4f50-9543-65bd506183c5',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1798901654.329129:C0ORDERS','PENDING','job','U0REQUESTER',NULL,NULL,NULL,NULL,NULL,'alone',1798901654000,1798901654000,'1',NULL,NULL,NULL,1,'turns',NULL,NULL,NULL,1798901654000,NULL,0,'C0ORDERS:1798901654.329129',NULL,'4255ab02-78d7-4687-b28d-f792aa279a5e',NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'ordergate','94adb840-9194-4e72-a304-61620d81792e',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1798901654.414734:C0ORDERS','ENQUEUED','job','U0REQUESTER',NULL,NULL,NULL,NULL,NULL,NULL,1798901654000,1798901654000,'1',NULL,NULL,NULL,0,'turns',NULL,NULL,NULL,NULL,NULL,0,'C0ORDERS:1798901654.329129',NULL,NULL,NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'ordergate','beb4c611-ef27-468b-9f7c-5a47067ba13b',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1798901654.429132:C0ORDERS','SUCCESS','job','U0REQUESTER',NULL,NULL,NULL,NULL,NULL,'alone',1798901654000,1798901654000,'1',NULL,NULL,NULL,1,'turns',NULL,NULL,NULL,1798901654000,NULL,0,'C0ORDERS:1798901654.429132',NULL,NULL,NULL,'portable_json',NULL,0,0,1798901654000,'null',NULL,NULL,0,'ordergate','66c3489d-356e-43ec-9eb1-88589ed603c0',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1798901654.486432:d30b2c0c1a6c','SUCCESS','job','',NULL,NULL,NULL,NULL,NULL,'alone',1798901654000,1798901654000,'1',NULL,NULL,NULL,1,'decisions',NULL,NULL,NULL,1798901654000,NULL,0,'7',NULL,NULL,NULL,'portable_json',NULL,0,0,1798901654000,'null',NULL,NULL,0,'ordergate','00c4879a-0f03-4976-aed6-3dc670240064',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1798901654.536809:7:applied','PENDING','job','',NULL,NULL,NULL,NULL,NULL,'alone',1798901654000,1798901654000,'1',NULL,NULL,NULL,1,'turns',NULL,NULL,NULL,1798901654000,NULL,0,'C0ORDERS:1798901654.429132',NULL,'3255c384-63af-4ee8-ba57-beef1c453530',NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'ordergate','73f972a2-e04a-4cd2-aac9-f084bf0b738b',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1798901654.575838:C0ORDERS','SUCCESS','job','U0REQUESTER',NULL,NULL,NULL,NULL,NULL,'alone',1798901654000,1798901654000,'1',NULL,NULL,NULL,1,'turns',NULL,NULL,NULL,1798901654000,NULL,0,'C0ORDERS:1798901654.575838',NULL,NULL,NULL,'portable_json',NULL,0,0,1798901654000,'null',NULL,NULL,0,'ordergate','13872fca-4586-4e4e-af61-6e8eeb45e57c',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1798901654.623505:964e550cdcf3','PENDING','job','',NULL,NULL,NULL,NULL,NULL,'alone',1798901654000,1798901654000,'1',NULL,NULL,NULL,1,'decisions',NULL,NULL,NULL,1798901654000,NULL,0,'8',NULL,'ca78ce45-dddd-457e-ae5c-bb986c0ad057',NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'ordergate','c97c6752-9a51-4a9e-a922-8cc94c01a2c4',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1798901654.695330:C0ORDERS','SUCCESS','job','U0REQUESTER',NULL,NULL,NULL,NULL,NULL,'alone',1798901654000,1798901654000,'1',NULL,NULL,NULL,1,'turns',NULL,NULL,NULL,1798901654000,NULL,0,'C0ORDERS:1798901654.695330',NULL,NULL,NULL,'portable_json',NULL,0,0,1798901654000,'null',NULL,NULL,0,'ordergate','8b70bb55-2be2-4b87-9604-d60e83396559',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1798901654.792810:5520e4874ec0','PENDING','job','',NULL,NULL,NULL,NULL,NULL,'alone',1798901654000,1798901654000,'1',NULL,NULL,NULL,1,'decisions',NULL,NULL,NULL,1798901654000,NULL,0,'9',NULL,'5ff54b8d-5750-43ad-9f35-6d0449e5248a',NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'ordergate','21a4bc36-1e57-4b08-b186-1b533c5e7eed',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('1798901654.824997:6b607642c79c','ENQUEUED','job','',NULL,NULL,NULL,NULL,NULL,NULL,1798901654000,1798901654000,'1',NULL,NULL,NULL,0,'decisions',NULL,NULL,NULL,NULL,NULL,0,'9',NULL,NULL,NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'ordergate','0161b87a-1d62-4e76-8f25-0ee3ef14429c',NULL,NULL,NULL,NULL,NULL);
CREATE INDEX changes_by_due_at ON changes (due_at);
CREATE INDEX changes_by_closed_at ON changes (closed_at);
CREATE INDEX changes_by_conversation ON changes (conversation, fingerprint);
CREATE INDEX changes_by_requester ON changes (requester, id);
CREATE INDEX changes_by_state ON changes (state, id);
CREATE INDEX audit_events_by_change ON audit_events (change);
CREATE INDEX posts_by_thread ON posts (channel, thread, message);
CREATE INDEX workflow_status_created_at_index ON workflow_status (created_at);
CREATE INDEX idx_workflow_topic ON notifications (destination_uuid, topic);
CREATE INDEX "idx_workflow_status_delayed" ON "workflow_status" ("delay_until_epoch_ms") WHERE status = 'DELAYED';
CREATE INDEX "idx_workflow_status_forked_from" ON "workflow_status" ("forked_from") WHERE "forked_from" IS NOT NULL;
CREATE INDEX "idx_workflow_status_parent_workflow_id" ON "workflow_status" ("parent_workflow_id") WHERE "parent_workflow_id" IS NOT NULL;
CREATE UNIQUE INDEX "uq_workflow_status_dedup_id" ON "workflow_status" ("queue_name", "deduplication_id") WHERE "deduplication_id" IS NOT NULL;
CREATE INDEX "idx_workflow_status_pending" ON "workflow_status" ("created_at") WHERE "status" = 'PENDING';
CREATE INDEX "idx_workflow_status_failed" ON "workflow_status" ("status", "created_at") WHERE "status" IN ('ERROR', 'CANCELLED', 'MAX_RECOVERY_ATTEMPTS_EXCEEDED');
CREATE INDEX "idx_workflow_status_rate_limited" ON "workflow_status" ("queue_name", "started_at_epoch_ms") WHERE "rate_limited" = TRUE;
CREATE INDEX "idx_workflow_status_completed_at" ON "workflow_status" ("completed_at") WHERE "completed_at" IS NOT NULL;
CREATE INDEX "idx_workflow_status_started_at" ON "workflow_status" ("started_at_epoch_ms") WHERE "started_at_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_workflow_status_schedule_name" ON "workflow_status" ("schedule_name") WHERE "schedule_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_owner_version"
    ON application_versions ("application_name", "version_name")
    WHERE "application_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_unclaimed_version"
    ON application_versions ("version_name")
    WHERE "application_name" IS NULL;
CREATE INDEX idx_workflow_input_retention
    ON workflow_input (retention_timestamp);
CREATE INDEX idx_workflow_output_retention
    ON workflow_output (retention_timestamp);
CREATE INDEX idx_operation_outputs_retention
    ON operation_outputs (retention_timestamp);
CREATE INDEX "idx_workflow_status_in_flight_v2" ON "workflow_status" ("queue_name", "status", "priority", "created_at", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING');
CREATE INDEX "idx_workflow_status_partition_dequeue_v3" ON "workflow_status" ("queue_name", "status", "queue_partition_key", "priority", "created_at", "workflow_uuid", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING') AND "queue_partition_key" IS NOT NULL;
CREATE INDEX "idx_operation_outputs_completed_at_function_name_v2" ON "operation_outputs" ("completed_at_epoch_ms", "function_name", "application_name");
CREATE INDEX "idx_application_versions_timestamp" ON "application_versions" ("version_timestamp" DESC);
CREATE INDEX "idx_application_versions_owner_timestamp" ON "application_versions" ("application_name", "version_timestamp" DESC);
CREATE INDEX "idx_workflow_status_suspended" ON "workflow_status" ("delay_until_epoch_ms") WHERE "status" = 'SUSPENDED';
CREATE INDEX "idx_workflow_status_deadline_v2" ON "workflow_status" ("workflow_deadline_epoch_ms") WHERE "status" IN ('ENQUEUED', 'PENDING', 'DELAYED', 'SUSPENDED') AND "workflow_deadline_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_external_objects_store_created_at" ON "external_objects" ("store_id", "created_at");
CREATE INDEX "idx_workflow_status_archive_pending" ON "workflow_status" ("application_name", "completed_at", "workflow_uuid") WHERE "archive_pending" IS TRUE;
CREATE INDEX "idx_workflow_status_object" ON "workflow_status" ("object_name", "created_at", "application_name") WHERE "object_name" IS NOT NULL;
CREATE INDEX "idx_workflow_status_object_id" ON "workflow_status" ("object_id", "created_at", "application_name") WHERE "object_id" IS NOT NULL;
COMMIT;
