#pragma once

#include "overlay.h"

#include "base/io.h"
#include "base/path.h"
#include "base/remote.h"
#include "base/thread.h"
#include "store/content.h"
#include "store/rows.h"
#include "store/unsynced.h"

#include <assert.h>

/*
 * What the files of overlay/ share. overlay->lock guards all data here unless a field says
 * otherwise. A function that does not take the lock needs it held. Those marked "Relocks" release
 * it during disk I/O, and take it again. Across such a call, hold each node that you use, and keep
 * no pointer to a dentry.
 *
 * A node is a real (lower) file while it has no row. Its first change copies up its metadata: it
 * gets a row, as do its parents, and is then a metacopy or merged directory that reads from its
 * origin. Its first write copies up its data into a content. A dirty node is held until its commit.
 */

enum base_state {
	BASE_NONE,
	BASE_FINGERPRINT, /* the name covers a real file, whose data was not copied */
	BASE_COPIED,      /* the name covers a real file, and the base has its data */
};

/* A name in a directory: an entry of the layer, or a real name whose node is in memory. */
struct dentry {
	struct node *dir;
	struct node *node;   /* NULL unless it is in memory; dir is then held */
	struct dentry *next; /* another name of node */
	int64_t id;          /* of an entry: its node's row, or WHITEOUT */
	bool is_entry;
	uint8_t base; /* enum base_state */
	char name[];
};

enum {
	WATCH_UNTRIED = 0,
	WATCH_IMPOSSIBLE = -1,
};

enum git_state {
	GIT_UNKNOWN,
	GIT_NONE,
	GIT_DIRECTORY,
};

/* The part of a node that only a directory has. */
struct dir {
	GHashTable *dentries;    /* the set of their names; includes all of the layer's entries */
	char *origin;            /* the real directory that is merged in, or NULL if opaque */
	GHashTable *detached;    /* from name to a node that a command deleted; may be NULL */
	struct dir_cache *cache; /* the sorted names during a readdir, or NULL */
	char *known_child;       /* the name that last made an rmdir fail */
	uint64_t origin_id;      /* tells the watched directory from another at its path */
	int watch;               /* the inotify watch descriptor, if positive */
	unsigned lookups;        /* of real files */
	unsigned reads;          /* of real files, since it was listed */
	uint32_t objects_linked; /* of a git directory: the epoch of its last objects_link() */
	uint32_t counted;        /* the epoch for which subdirs is right, or 0 */
	int subdirs;             /* in the view */
	uint32_t real_links;     /* these two are the origin's, as last seen */
	int64_t real_ctime;
	bool is_listed;      /* the kernel may have its listing */
	bool awaits_listing; /* one was suggested, to refresh its files' attributes */
	enum git_state git;
};

/* An inode of the view. The kernel knows it by its address. */
struct node {
	struct overlay *overlay;
	struct dentry *dentries;
	struct node_row *row;      /* NULL until it is copied up */
	struct dir *dir;           /* NULL unless it is a directory */
	struct open_file *file;    /* its cached descriptor, or NULL */
	struct unsynced *unsynced; /* NULL, or see node_unsynced() */
	struct detached *detached; /* the name that a command deleted, or NULL */
	uint64_t refs;
	uint64_t ino;      /* as the view shows it */
	uint64_t real_ino; /* with btime: identifies its real file; 0 if it has none */
	int64_t btime;
	uint32_t mode;        /* as last seen */
	uint32_t checked;     /* the epoch in which prepare_node_change() last succeeded */
	uint32_t fd_version;  /* counts calls of file_replace() */
	uint32_t serial;      /* tells it from an earlier node at its address */
	bool dirty : 1;       /* it is in overlay->unsaved */
	bool saved : 1;       /* the store may have its row */
	bool busy : 1;        /* being copied or pinned: wait on overlay->idle */
	bool cached : 1;      /* a real file whose attributes the kernel has cached */
	bool name_synced : 1; /* its content's directory entry is durable */
};

/* See space.c. */
struct space {
	int64_t used;   /* the sizes of the layer's files */
	int64_t budget; /* may be written before the next statvfs() */

	/* The contents from number first on take at most charged - freed bytes on the disk. */
	int64_t first, charged, freed;
	int64_t pending;    /* the part of charged for copies and allocations in progress */
	int64_t rest_until; /* monotonic time before which they are not measured again */
	bool is_logged;     /* log_full() has been called */
};

struct overlay {
	pthread_mutex_t lock;
	pthread_cond_t idle;
	struct store *store; /* for reading */
	struct counters counters;
	struct overlay_rules rules; /* changes only while no request runs */
	struct overlay_observer observer;
	uint32_t epoch;  /* counts reloads and new rules */
	uint32_t serial; /* counts nodes */

	struct node *root;
	GHashTable *all; /* every node, as a set */
	GHashTable *by_id, *by_ino;
	GArray *devices;            /* the real devices seen so far, with their tags */
	GQueue files;               /* cached descriptors, the most recently used first */
	GQueue held_files;          /* the same for those of file_keep_open() */
	GHashTable *replaced;       /* from node to the content that it had before a reload */
	GHashTable *blocked, *read; /* paths that were logged already */
	GHashTable *outward_links;  /* for overlay_outward_links() */
	guint most_nodes;           /* the peak since the last malloc_trim() */

	struct space space;

	struct writeback_batch *unsaved; /* collects changes */
	struct writeback_batch *saving;  /* being written, or waiting for another try */
	struct writeback *writeback;
	struct prealloc *prealloc; /* NULL until many contents have been created */
	uint64_t created;          /* calls of prealloc_take() since the last pause */
	struct watcher *watcher;
};

static inline struct overlay *overlay_lock(struct overlay *overlay)
{
	mutex_lock(&overlay->lock);
	return overlay;
}

static inline void overlay_unlock(struct overlay *overlay)
{
	mutex_unlock(&overlay->lock);
}

#define assert_locked(overlay) assert(mutex_is_held(&(overlay)->lock))
#define assert_unlocked(overlay) assert(!mutex_is_held(&(overlay)->lock))

DEFINE_SCOPED(overlay, overlay_unlock)
#define LOCKED(overlay) __attribute__((unused)) scoped(overlay) locked = overlay_lock(overlay)

/* Drops the lock, evaluates the expression, takes the lock again, and yields the value. */
#define UNLOCKED(overlay, expression)                                                              \
	({                                                                                         \
		overlay_unlock(overlay);                                                           \
		__auto_type value = (expression);                                                  \
		overlay_lock(overlay);                                                             \
		value;                                                                             \
	})

/* node.c. The first three give the caller a reference, which node_release() drops. */

struct node *node_new(struct overlay *overlay, uint32_t mode);
struct node *node_hold(struct node *node);
int node_load(struct overlay *overlay, int64_t id, struct node **out);
void node_release(struct node *node);
DEFINE_SCOPED(node, node_release)

/* Replaces a node's row, and takes over what row points to. NULL leaves the node without one. */
void node_set_row(struct node *node, struct node_row *row);

/* Sets the real directory that is merged into a directory, in memory only. */
void node_set_origin(struct node *node, const char *origin);

/* Points a metacopy or a merged directory at another real path, and takes that string over. */
void node_redirect(struct node *node, char *origin);

/* A node is busy while one thread copies or pins it. node_wait() relocks until that ends. */
void node_set_busy(struct node *node, bool busy);
void node_wait(struct node *node);

/* Whether it was copied up and has no name left, in the layer or among the real files. */
bool node_is_dead(const struct node *node);

/* Whether it reads from a real file: it has no row, or is a metacopy or a merged directory. */
bool node_reads_lower(const struct node *node);

/* Whether a copied-up node has a content that is neither shared nor frozen by a checkpoint. */
bool node_owns_content(const struct node *node);

/* Whether the origin of a copied-up node is the real path of name in dir: it has no redirect. */
bool node_is_in_place(const struct node *node, const struct node *dir, const char *name);

/* Paths among the real files or in the view. These return new strings, or NULL if there is none. */
char *node_real_path(const struct node *node);
char *node_view_path(const struct node *node);
char *child_real_path(const struct node *dir, const char *name);
char *child_view_path(const struct node *dir, const char *name);
char *dentry_real_path(const struct dentry *dentry);

struct dentry *dentry_find(const struct node *dir, const char *name);
struct dentry *dentry_get(struct node *dir, const char *name); /* finds or adds */
void dentry_attach(struct dentry *dentry, struct node *node);

/* Separates a dentry from its node, and frees the dentry unless it is an entry. */
void dentry_detach(struct dentry *dentry);

/* A directory's dentries, as a new array. */
GPtrArray *dir_dentries(const struct node *dir);

/* Adds a dentry for each entry that the store has in dir. */
int dir_load(struct node *dir);

/* Queues as garbage the contents of the deleted files that are still in memory. */
void nodes_drop_deleted(struct overlay *overlay);
void nodes_free_all(struct overlay *overlay);

/* inode_numbers.c. The first two give the number of a real file, and of a new file's row. */

uint64_t real_ino_of(struct overlay *overlay, const struct file_info *info);
uint64_t synthetic_ino(int64_t id);
void node_unhash_ino(struct node *node);

/* Record a node's real file, and test whether real is still that file. */
void node_identify(struct node *node, const struct file_info *real);
bool node_matches(const struct node *node, const struct file_info *real);

/* The held node of a real file that is no directory: a new one, or that of its other hard links. */
int node_of_real(struct overlay *overlay, const struct file_info *real, struct node **out);

/*
 * Numbers a node that is reused for a real file. It keeps its number unless that is taken, or
 * other hard links must find it. Returns false if that file has another node.
 */
bool node_claim_ino(struct node *node, const struct file_info *real);

/* masked.c. None needs the lock. */

/* Like real_stat_visible(), but a masked file is visible, with its own size and inode number. */
int real_stat_shown(const struct overlay *overlay, int dir, const char *path,
		    struct file_info *info);

/* Returns a file in memory with the masked text of a hidden file, or -ENOENT. Adjusts info. */
int masked_open(const struct overlay *overlay, const char *path, struct file_info *info);

/* Whether a masked real file is at path. */
bool is_masked(const struct overlay *overlay, const char *path);

/* lookup.c */

/* The error for a file that the rules hide. Callers of overlay.h get -ENOENT or -ESTALE instead. */
#define HIDDEN (-EKEYREJECTED)

/* Stats a real path under the rules. Needs no lock. dir may be path's open parent, or -1. */
int real_stat_visible(const struct overlay *overlay, int dir, const char *path,
		      struct file_info *info);

/* Relocks. Stats a node's real file. Hard links that were removed outside are detached. */
int node_stat_lower(struct node *node, struct file_info *real);

/* Relocks. Looks up a name, and holds found->node. real_dir may be dir's open origin, or -1. */
int lookup_name(struct node *dir, const char *name, int real_dir, struct found *found);

/* Whether the tree at top has changes that outlast its origin. or_deletions counts whiteouts. */
bool has_upper_changes(struct node *top, bool or_deletions);

/* dir_links.c */

/* Call with each stat of dir's origin, or with NULL if it has none. */
void links_note_real(struct dir *dir, const struct file_info *real);

/* Call when child has entered dir (1) or left it (-1). */
void links_add(struct node *dir, const struct node *child, int change);

/* Relocks. For a directory, sets the link count in attributes that have just been filled in. */
void links_count(struct node *node, struct found *found);

/* attrs.c */

/* Relocks. Fills in found->info and its cache flags. */
int node_attrs(struct node *node, struct found *found);

/* The same without I/O. real is the info of the node's real file, or NULL to use only the row. */
void attrs_from(const struct node *node, const struct file_info *real, struct found *found);

/* Relocks. Stores the real file's times in the row, which shows them once its ctime is newer. */
int copy_up_times(struct node *node, bool with_atime);

/* Clears setuid and setgid, as a write or chown must. The node's attributes must be copied up. */
void drop_setid(struct node *node);

/* readdir.c */

/* Relocks. Merges dir's entries and real names. Some may turn out hidden or gone at lookup. */
int dir_names(struct node *dir, GPtrArray **out);

/* Relocks. Returns an O_PATH descriptor of the real directory that is merged into dir. */
int dir_open_origin(struct node *dir);
void dir_cache_release(struct dir_cache *cache);

/* A read drops the file's cached attributes. Suggests a stat, or after many a new listing. */
void readdir_note_read(struct node *node);

/*
 * permission.c. Both relock. Call one before each change. It checks the rules, and then pins the
 * repository or copies up the database that the file belongs to.
 */

int prepare_name_change(struct node *dir, const char *name, uint32_t mode);
int prepare_node_change(struct node *node);

/* pin.c */

/* Relocks. Before a change to name: pins its repository, or links its objects, as needed. */
int pin_if_git(struct node *dir, const char *name, const char *view_path);

/* Call when a real name in dir has come or gone. Tells the observer if dir is pinned. */
void pin_note_outside(const struct node *dir);

/* objects.c. Both relock, and link the objects of a repository, or of one directory in objects/. */

int objects_link(struct node *git_dir);
int objects_link_dir(struct node *dir);

/* volatile.c */

bool is_loose_name(const char *name);
bool is_pack_dir(const struct node *dir);
bool is_object_dir(const struct node *dir);
bool name_is_volatile(const struct node *dir, const char *name);

/* Relocks. Opens a volatile file at lookup, so that it stays readable. -ESTALE if it is gone. */
int open_early(struct node *dir, const char *name, struct node *node, bool is_listing);

/* database.c */

bool is_log_name(const char *name);

/* Relocks. Copies up a database's other files before name changes. is_real: name reads lower. */
int copy_up_database(struct node *dir, const char *name, bool is_real);

/* Whether a real file of that name is the log of a database whose data has been copied up. */
bool is_stale_log(struct node *dir, const char *name);

/* copy_up_metadata.c */

/* Gives dir and its parents rows and entries, but no bases. Returns -ENOENT if dir was deleted. */
int copy_up_dir(struct node *dir);

/* Relocks. Gives a node and its parents rows, and its names entries and bases. Copies no data. */
int copy_up_metadata(struct node *node);

/* Makes a real name an entry of its node, which has a row already, and records its base. */
int copy_up_dentry(struct dentry *dentry, const struct file_info *real);
void dentry_record_base(struct dentry *dentry, const struct file_info *real);

/* Makes dentry an entry for node. The caller updates the node's link count. */
void entry_set(struct dentry *dentry, struct node *node);

/* Removes an entry, or makes it a whiteout if it covers a real name. The dentry may be freed. */
void entry_clear(struct dentry *dentry);

/* As entry_clear(), and also lowers the node's link count and empties a directory. */
int entry_delete(struct dentry *dentry);

/* For a name that the view does not show: deletes its entry and base, if its real file is gone. */
int entry_drop_vanished(struct node *dir, const char *name);

/* hard_links.c. All relock. -EAGAIN means that the lookup must restart. */

/* Before a node's origin is unlinked: redirects it to another hard link, or copies it if small. */
int move_origin_off(struct node *node, const struct node *dir, const char *name);

/* Drops the entry of a name that was a real hard link of the node's origin, and is one no more. */
int drop_broken_link(struct node *node, struct node *dir, const char *name);

/* For a renamed metacopy whose origin is gone: redirects it if the user made the same rename. */
int redirect_to_rename(struct node *node, struct node *dir, const char *name);

/* copy_up_data.c. All relock, and take a node that has a row. */

#define ALL_BYTES INT64_MAX

/* Copies up the mode, owner and extended attributes. */
int copy_up_attrs(struct node *node);

/* Copies up a metacopy's data: all of it if it is small enough to merge, else length bytes. */
int copy_up_data(struct node *node, int64_t length);

/* The same with a hard link in place of the copy, for a file that never changes. */
int copy_up_by_link(struct node *node);

/* Copies up a metacopy's data only if it is small enough to merge. */
int copy_up_small_data(struct node *node);

/* Gives the node a writable content with its first length bytes. An empty file may get none. */
int copy_up_for_write(struct node *node, int64_t length);

/* Before another file takes a name: adds the real file's data to the name's base, for a merge. */
int copy_base_data(struct node *dir, const char *name);

/* fd_cache.c */

/* Relocks. Returns a descriptor of the node's data, which is valid until file_return(). */
int file_borrow(struct node *node, struct open_file **file);
void file_return(struct open_file *file);
DEFINE_SCOPED(open_file, file_return)

/* Protects the node's cached descriptor from eviction, for a file that may not open again. */
void file_keep_open(struct node *node);

/* Drops the node's cached descriptor, and caches fd instead unless that is -1. */
void file_replace(struct node *node, int fd);

/* prealloc.c. Returns the descriptor of a new empty content, or fails if none is ready. */
int prealloc_take(struct overlay *overlay, int64_t *content);

/* reload.c. Forgets a detached node's name. Returns its directory, for the caller to release. */
struct node *detached_clear(struct node *node);

/* A node's path in the view, or the one that a command took from it. NULL past PATH_MAX. */
char *node_last_path(const struct node *node);

/* data.c */

/* Both relock. node_fsync() syncs the content, but commits no row. */
int node_truncate(struct node *node, int64_t size);
int node_fsync(struct node *node);

/* The checksum and last fsync of the content that the node owns, or NULL if it owns none. */
struct unsynced *node_unsynced(struct node *node);

/* Whether a program has fsynced the content that the node owns. */
bool node_is_fsynced(struct node *node);

/* Gives a copied-up node a new content, which may be number 0. */
void node_set_content(struct node *node, const struct unsynced *content);

/* space.c */

/*
 * Relocks, unless written is 0. Returns -ENOSPC unless the layer may grow by growth, and there is
 * room for written bytes.
 */
int space_check(struct overlay *overlay, int64_t growth, int64_t written);

/* Its two steps. The first gives -EDQUOT for rules.max_size, which the second logs and converts. */
int space_take(struct overlay *overlay, int64_t growth, int64_t written);
int space_refuse(struct overlay *overlay, int rc);

/* While exempt, rules.max_size does not refuse the copies that the calling thread makes. */
void space_exempt(bool exempt);

/* Keep space.used right: set the size in a node's row, or sum up all rows again. */
void space_resize(struct node *node, int64_t size);
int space_count(struct overlay *overlay);

/* writeback.c */

int writeback_start(struct overlay *overlay, struct ws_error *err);
void writeback_stop(struct overlay *overlay);

/* These add a change to the next commit. NO_ENTRY removes an entry, and mode 0 a base. */
#define NO_ENTRY (-1)
void node_mark_dirty(struct node *node);
void queue_entry(struct node *dir, const char *name, int64_t node);
void queue_base(struct overlay *overlay, const struct base_row *base);
void queue_unsynced(struct overlay *overlay, const struct unsynced *content);
void queue_synced(struct overlay *overlay, int64_t content);
void queue_pin(struct overlay *overlay, const char *git_dir);
void queue_garbage(struct overlay *overlay, int64_t content); /* deleted after the commit */
void queue_durable(struct overlay *overlay);                  /* the commit is synced */
void queue_trim(struct overlay *overlay); /* malloc_trim(), if most nodes have been freed */
void log_blocked(struct overlay *overlay, const char *path);
void log_full(struct overlay *overlay); /* rules.max_size has refused a write */
void note_link(struct overlay *overlay, const char *path, const char *target);
void log_reading(struct overlay *overlay, const char *path);

/* As base_get() for the present generation, including changes that are not committed yet. */
int base_find(struct overlay *overlay, const char *path, struct base_row *base);

/* watchers.c. Each tells the observer of a change. Real files have changed after since. */

void report_outside(struct node *dir, const char *name, uint32_t mask, int64_t since);

/* Call before a lookup takes a name from its node, because the real file is another or gone. */
void report_detached(const struct dentry *dentry);

/* Any real name may have changed: in dir, which has another origin, or anywhere below top. */
void report_redirected(struct node *dir);
void report_tree(struct node *top, int64_t since);

/* A command has changed an entry or a row since generation. old_id is NULL for a new entry. */
void report_entry(const struct dentry *dentry, int64_t generation, const int64_t *old_id);
void report_row(struct overlay *overlay, int64_t generation, int64_t id);

/* invalidate.c. The first two are called without the lock. */

void watcher_start(struct overlay *overlay);
void watcher_stop(struct overlay *overlay);

/* Relocks. Watches dir's origin. Returns true if the watch is new: an earlier stat may be stale. */
bool watch_dir(struct node *dir);

/* Start polling dir's origin if dir is redirected; stop watching and polling it. */
void watch_if_redirected(struct node *dir);
void watch_forget(struct node *dir);

/* Whether dir is watched or opaque, so that no outside edit goes unnoticed. */
bool dir_is_cacheable(const struct node *dir);

/* Invalidate a node's attributes and data, a dentry, or the old dentry of a renamed directory. */
void invalidate_node(struct node *node);
void invalidate_name(const struct node *dir, const char *name);
void invalidate_move(const struct node *dir, const char *name);

/* For an attached dentry of a deleted node: has the kernel forget a file unless it is open. */
void invalidate_deleted(const struct node *dir, const char *name);

/* Relocks. Invalidates all that the kernel may have cached in top and, with deep, below it. */
void invalidate_all(struct node *top, bool deep);
