cowfs-format(5)

# NAME

cowfs-format - how cowfs stores workspaces

# DESCRIPTION

This page describes format 2. A layer's format is its database's
*user_version*. Every later cowfs opens what an earlier one stored, and a newer
format is refused by name.

Format 1 is the same without *DELTAS* and some indexes. A layer of format 1 is
migrated when garbage is next collected or a run ends, before anything is
packed. That rewrites no row and no content.

Times are nanoseconds since 1970. Names and paths are blobs, since they may hold
any bytes. Paths are absolute, with symlinks resolved.

# FILES

Below _$XDG_STATE_HOME/cowfs_, by default _~/.local/state/cowfs_:

_workspaces/NAME/_
	One workspace. A project's default one is named after its directory and
	a hash of its path. If another project had the name first, it is
	_NAME=HASH_, with that hash.

_apply.lock_
	Locked during an apply or undo, whose process it names.

_content/POOL/BUCKET/SERIAL_
	The bytes of one file, readable by their owner. A content's number is
	POOL times 2^40 plus SERIAL; BUCKET is SERIAL divided by 1,024. Number 0
	is empty and has no file. Only one layer adds to a pool; forks share
	pools. _content/pools/_ names those that are yet to be pruned. After a power
	cut, the name of a content that is not whole ends in _.damaged_, or in
	_.torn_ if it was overwritten after an fsync.

_content/POOL/BUCKET/SERIAL.delta_
	A packed content; see *DELTAS*. If _SERIAL_ exists too, that counts. A
	name that ends in _.new_ is left from a kill, and is garbage.

_history.git_
	The private history of applied files that are in no repository. Its file
	_synced_ holds the last tip that is known to be on disk. At any other
	tip, all objects are checked before the next commit.

_kept/HASH-TIME_, _kept/HASH-longest_
	A kept file before the sandbox cut it short, and before it made it a
	little shorter. HASH is the start of the SHA-256 of its path.

_rescued/TIME/_
	Real files that the recovery of that apply could not put back.

_hidden_
	Paths that stay hidden although an apply has moved them away from the rule
	that hid them: one a line, with C escapes.

_allowed/HASH_
	The hosts of *cowfs allow*, one a line. HASH is the SHA-256 of the project's
	path. A host followed by *(public)* is allowed at public addresses only.

_registries/PROGRAM_
	A cache of the registries that this package manager uses.

In a workspace's directory:

_layer.db_
	The SQLite database. It has a write-ahead log, except on a network file
	system.

_project_
	The project's path, without a newline.

_identity_
	Two lines by which a moved project is recognized: its inode number and
	birth time, and the mtime of its _.git/description_. Each may be empty.

_pools/_
	An empty file for each pool that it uses, so that space can be freed
	without the database.

_tmp/_, _shelf/GENERATION/_
	The sandbox's _/tmp_, and one that a discard has put aside for *undo*.

_applying/_, _undo/TIME/_
	The journal and the replaced files of an apply: while it is under way,
	and afterwards. The journal is named _draft_ before any real file changes,
	_journal_ while recovery would roll it back, and then _committed_. It is a
	series of fields that each end in NUL; the first names its own format.

	Files for another file system are kept there, in a directory _.cowfs-ID_,
	to which the symlink _depotN_ leads.

_daemon_
	The daemon's socket, a NUL and its mount point. It is locked while the
	daemon lives, and emptied when that ends in good order.

_list.json_
	What *list* last counted in a large layer, and a digest of what that
	depends on. It may be deleted.

_watch.socket_, _watch.lock_
	Where the *cowfs watch* that takes questions listens, and its process id.

_ssh.PID_
	The socket of the SSH agent that a run with *--ssh* gives its sandbox.

_verb.lock_, _write.lock_, _scratch/_
	Locks and temporary files. A directory _.temporary-PID-ID_, there or in
	_workspaces/_, is garbage once that process has ended.

# GENERATIONS

A row of *node*, *entry* or *base* is valid from generation *born* until just
before *died*. In a row of the present, *died* is 2147483647. Writing a
row of an earlier generation ends it and adds another. Generation 1 is always
empty.

# DELTAS

A frozen content of 1 MiB or more may be stored as its differences from another
content, its base. The base is in the same pool, has a higher number, and may be
a delta itself. It is kept as long as the delta needs it, even without a row.

A delta is a header and then ranges, in ascending order, up to the end of the
file. All numbers have 64 bits and are little-endian.

Header
	The 8 bytes *cowdelta*; the base's number; the content's size; and the
	sum of that size and the content's checksum, as defined under *unsynced*.

Range
	An offset; a length; and 1 for a hole, or 0 followed by that many bytes.

The content is the base, cut or padded with zeros to the size, with the ranges
written over it. If that fails to give the checksum when the content is brought
back into the present, the delta is renamed to _SERIAL.damaged_.

Deltas are read under a shared *flock*(2) of the pool's directory. They are
added, replaced and removed, and their bases deleted, under an exclusive one.

# TABLES

## counters

One row: the *generation* being written, when the layer was *created*, and the
*next_node* and *next_content* numbers. Contents from *thaw* up to
*next_content* may be written in place. All others are frozen.

## node

A file of any type. Node 1 is _/_ and has no row.

*id*, *mode*, *uid*, *gid*, *rdev*, *size*, *atime*, *mtime*, *ctime*
	Its number and attributes.

*origin*
	The path of the real file that it was copied up from, or NULL.

*flags*
	1: mode, owner and extended attributes are copied up. 2: a file's data
	is copied up, or a directory is opaque. 4: a base shares its
	content, which is therefore copied before a write. 8: the content is a
	hard link to a real git object, and must never be written.

*content*, *target*
	A file's content; a symlink's target.

*names*, *unseen*
	How many entries lead to it; how many hard links of its real file have
	none yet.

*ino*, *real_ino*, *real_btime*
	The inode number that the view shows, or 0 for 2^52 plus *id*; the real
	file that it began as.

*xattrs*
	For each extended attribute its name, a NUL, its size as 32 bits
	little-endian, and its value.

## entry

The *name* in the directory *parent* leads to *node*; 0 is a whiteout. A name
without an entry is looked up in the directory's origin.

## base

The real file *name* in *dir*, as of its copy-up or of the latest
*sync*. Where nothing was, there is no row. *ino*, *size*, *mtime*, *ctime* and
*nlink* tell whether it has changed since. *mode* and *target* are as in *node*.
*content* is 0 unless the file was overwritten and has at most 16 MiB.

## unsynced

Each *content* that may not be on the disk or may still be written, with the
*size* and *checksum* that it had at the latest commit. *fsynced*,
*fsynced_size* and *fsynced_checksum* are the same as of its file's latest
fsync, or 0. With *unchecked*, the checksums leave out the bytes that it was
copied with. The table is made when it is first needed.

The checksum is a sum modulo 2^64 over sectors of 512 bytes, padded with zeros.
Each little-endian word _w_ of 64 bits in sector _n_, counted from 1, adds
(_w_ + (_w_ >> 32)) times (((_m_ xor (_m_ >> 32)) times _G_) or 1), where _G_ is
0x9e3779b97f4a7c15 and _m_ is _n_ times _G_.

## checkpoint

The number *id* and the *label* stand for a *generation*. *time* is when it was
made, and *event* is its entry in the log. *kind* is 0 for the user's, 1 for the
start of a run, 2 for the state before a verb, 3 for one made inside the sandbox,
4 for what a review showed, 5 for the state before an agent's prompt, and 6 for
that after its command.

## event

The log, in the order of *id*. Each event has a *time* and a *type*. *generation*
is the one in which it changed the layer, or 0. *undone* is 1 after an *undo*.
*detail* is a JSON object with the keys below. There, *checkpoint* is the number
of the checkpoint that the event made, and *passed* marks an event that *undo*
skips. *cowfs log --json* leaves out *data*, shortens *commits*, and adds *remedy*.

*run*
	*command*, *checkpoint*; at its end *exit*, *ended* and *changes*. *data* says in
	which generations it wrote: after *from*, and up to *to*. Until it ends, *data*
	has *pid* in place of *to*.

*checkpoint*
	*checkpoint*, *label*, *inside*. From the sandbox also *run*, that event's id;
	for a prompt or command *kind* and *text*; and in *data* the agent's id for
	its session.

*apply*
	*changes*, *message*, *summaries* (a line for each repository), *data* (its TIME
	below _undo/_), *taken* (the generation that it read) and *commits*.

*undo*
	*undoes* and *what*: an event's id and type. That of an apply also has the
	apply's keys, except *taken*.

*discard*, *sync*, *rollback*, *drop*
	*checkpoint* and *paths*. A *discard* of some changes adds *changes* and *purged*;
	a *sync* *merged*, *conflicts* and *moved*; a *rollback* *to*, and from the sandbox
	*inside* and *run*. In a *drop*, a run dropped ignored trees that are newer outside.

*expire*
	*checkpoints*: how many *discard --history* dropped.

*fork*
	*name*, *from*.

*blocked*, *network*
	A refused access, and a host that was reached: *path*, or *host*, or for
	*--allow-fetch* *url*. *denied* means that *deny-net* refused it.

*secret*
	*name*, *host*, *uses*, *refusals*; *error* if cowfs-secrets has died.

*signature*
	*request*: what *--ssh* was asked to sign, in words. *refused* says why it did
	not.

*read*
	*paths*: real files that were read under *--trace*.

*full*
	*max_size*: the limit that refused a write.

*cut*
	A kept file was cut short: its *path*, the copy that was *saved*, and the
	sizes *from* and *to*.

*reverted*, *damaged*
	*paths*: what a power cut has cost.

*commits* is an object whose texts have C escapes. It has the *message*, and
*records*, one for each repository. *marks* are the commit ids and checksums of
the sandbox's git work that was applied, and *sources* the paths that held it in
the layer's *generation*. A record has those of these keys that it needs:

*top*, *git_dir*, *common_dir*, *dir*, *summary*
	The repository; where its files were prepared; a line for people.

*ref*, *old_id*, *new_id*, *start*, *replayed*, *aside*
	The branch and its move; the commit that was merged into; the last commit
	taken from the sandbox; true for *--branch*.

*index*, *staged*, *hooks*
	The prepared index; the changed entries where the user had staged work; a
	digest of the hooks for *--verify*.

*arrival*, *refs*, *removal*
	For a repository made in the sandbox: its prepared git directory, a checksum
	of its refs, and where an undo moves it.

*updates*
	For *--refs*: each ref's name, old id and new id.

## setting

A *value* for each *key*.

*policy*
	The path rules of the latest runs, one a line, after a line that names
	their format.

*policy-since*
	The first generation under those rules.

*pin:*_GIT_DIR_
	A repository whose refs, index and HEAD the layer holds.

*revert:*_PATH_
	A change that takes back a newer commit of the user's.

*branch*
	The branch on which the work began.

*loose:*_GIT_DIR_
	How many of the sandbox's objects stayed loose when they were last packed.

*moved-to*
	The project's path in the rows, once it has been moved.

*review:*_PATH_
	A digest of a change, and the marks that a review gave it.

*settled*
	The latest apply after which the layer was rebased.

*unsynced*
	The boot, device and mount under which that table was filled. It is set
	only while the table has rows.

*damaged:*_NODE_
	A node that is damaged in some generation.

*reported*, *cut told*
	The latest *reverted* event, and the latest *cut* event, that was shown.

*stale checked*
	When ignored trees were last compared with the real ones.

*databases checked*
	The latest generation in which no copied-up database was found unchanged.

*ending*
	A generation in which all rows end. The next writer does that work.

*packed*
	The generation up to which replaced contents were considered for packing.

*forked*
	The last event before a fork.

*horizon*
	The generation up to which unused rows are gone.

*tidied*
	When garbage was last collected.

# SEE ALSO

*cowfs*(1), *cowfs-config*(5)
