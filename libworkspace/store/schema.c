#include "store/schema.h"

#include "store/sql.h"

const char store_schema[] =
	"CREATE TABLE counters (generation, created, next_node, next_content, thaw);"
	"INSERT INTO counters VALUES (2, 0, 2, 0, 0);"
	"CREATE TABLE setting (key BLOB PRIMARY KEY, value BLOB) WITHOUT ROWID;"

	"CREATE TABLE node (id INTEGER, died INTEGER, born INTEGER, flags, mode, size, mtime,"
	" content, origin, target, uid, gid, rdev, atime, ctime, names, unseen, ino, real_ino,"
	" real_btime, xattrs, PRIMARY KEY (id, died)) WITHOUT ROWID;"
	"CREATE INDEX node_born ON node (born);"
	"CREATE INDEX node_died ON node (died) WHERE died < " ALIVE ";"
	"CREATE INDEX node_ino ON node (ino) WHERE real_ino != 0 AND died = " ALIVE ";"
	"CREATE INDEX node_origin ON node (origin) WHERE origin NOT NULL AND died = " ALIVE ";"

	"CREATE TABLE entry (parent INTEGER, name BLOB, died INTEGER, born INTEGER, node INTEGER,"
	" PRIMARY KEY (parent, name, died)) WITHOUT ROWID;"
	"CREATE INDEX entry_born ON entry (born);"
	"CREATE INDEX entry_node ON entry (node) WHERE node != 0;"
	"CREATE INDEX entry_died ON entry (died) WHERE died < " ALIVE ";"

	"CREATE TABLE base (dir BLOB, name BLOB, died INTEGER, born INTEGER, mode, size, mtime,"
	" content, target, ino, ctime, nlink, PRIMARY KEY (dir, name, died)) WITHOUT ROWID;"
	"CREATE INDEX base_born ON base (born);"
	"CREATE INDEX base_died ON base (died) WHERE died < " ALIVE ";"

	"CREATE TABLE checkpoint (id INTEGER PRIMARY KEY AUTOINCREMENT, generation INTEGER,"
	" time INTEGER, kind INTEGER, label BLOB, event INTEGER);"

	"CREATE TABLE event (id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER, type TEXT,"
	" generation INTEGER, undone INTEGER, detail TEXT);"
	"CREATE INDEX event_type ON event (type);";
