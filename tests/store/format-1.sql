-- A store as format 1 wrote it. Every later version must open this whole.
PRAGMA application_id = 1397050703;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE acknowledged (id TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO "acknowledged" VALUES('0d5d80c6c8fb');
CREATE TABLE alerts ( id TEXT NOT NULL, rule TEXT NOT NULL, severity TEXT NOT NULL, title TEXT NOT NULL, detail TEXT NOT NULL, agent TEXT NOT NULL, session_id TEXT NOT NULL, cwd TEXT NOT NULL, path TEXT, command TEXT, outcome TEXT NOT NULL, timestamp TEXT, evidence TEXT NOT NULL, line INTEGER NOT NULL, time REAL NOT NULL, log_id INTEGER NOT NULL REFERENCES logs, in_log INTEGER NOT NULL, UNIQUE (id, log_id) );
INSERT INTO "alerts" VALUES('0d5d80c6c8fb','privilege_escalation_command','critical','Raised privileges','`sudo ls` runs as another user. It reaches beyond what the agent''s own account is meant to allow.','claude-code','6e19a2f1-0000-4000-8000-000000000001','/home/dev/shop',NULL,'sudo ls','done','2026-12-01T09:00:00.000Z','sudo ls',2,1796115600.0,1,1);
INSERT INTO "alerts" VALUES('bd4fb8c708c5','network_command','warning','Reached out to the network','`curl example.org` contacts example.org. What comes back is outside your control.','claude-code','6e19a2f1-0000-4000-8000-000000000001','/home/dev/shop',NULL,'curl example.org','done','2026-12-01T09:00:00.000Z','curl example.org',4,1796115600.0,1,1);
CREATE TABLE logs ( id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, revision INTEGER NOT NULL, stamp TEXT NOT NULL, fingerprint TEXT NOT NULL, agent TEXT NOT NULL, session_id TEXT NOT NULL, cwd TEXT NOT NULL, model TEXT NOT NULL, steps INTEGER NOT NULL, not_understood TEXT NOT NULL, state TEXT NOT NULL );
INSERT INTO "logs" VALUES(1,'/home/dev/.claude/projects/-home-dev-shop/6e19a2f1-0000-4000-8000-000000000001.jsonl',1,'2179651:1213:1798184113416270944','a7de3f825e362439','claude-code','6e19a2f1-0000-4000-8000-000000000001','/home/dev/shop','opus',2,'','{"checkpoint": [[1213, 5, 2179651, 2017640845, 967, 3408760465, false], {"client": "claude-code", "session_id": "6e19a2f1-0000-4000-8000-000000000001", "subagent": false, "cwd": "/home/dev/shop", "project": "/home/dev/shop", "model": "opus", "questions": {}}], "judge": {"open": {}, "created": {}, "commands": {"toolu_1": "sudo ls", "toolu_2": "curl example.org"}}, "steps": 2, "not_understood": {}}');
CREATE TABLE marks (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
CREATE TABLE news (number INTEGER PRIMARY KEY, id TEXT NOT NULL, ran INTEGER NOT NULL, UNIQUE (id, ran));
INSERT INTO "news" VALUES(1,'0d5d80c6c8fb',1);
INSERT INTO "news" VALUES(2,'bd4fb8c708c5',1);
CREATE INDEX logs_by_session ON logs (session_id);
CREATE INDEX alerts_by_log ON alerts (log_id);
CREATE INDEX alerts_by_session ON alerts (session_id, severity, id);
COMMIT;
