#pragma once

#include "overlay.h"

#include "base/io.h"
#include "base/path.h"
#include "base/thread.h"
#include "store/content.h"
#include "store/rows.h"
#include "store/unsynced.h"

#include <assert.h>

/*
 * tree->lock guards all here unless a field says otherwise, and every function expects it held.
 * Those marked "unlocks" drop it around disk I/O: across them, hold nodes and keep no link.
 */

enum base_state {
	BASE_NONE,
	BASE_PRINT, /* the name covers a real one, whose content was not copied */
	BASE_KEPT,
};

/* A name in a directory: an entry of the layer, or a real name whose node is in memory. */
struct dentry {
	struct node *dir;
	struct node *node;   /* if it is in memory; dir is then held */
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

struct dir {
	GHashTable *dentries; /* a set of their names; it has all entries */
	char *origin;         /* the real directory that shows through, or NULL */
	GHashTable *detached; /* name to the node that a verb took from it; may be NULL */
	struct listing *listing;
	char *witness;         /* the name that last showed it not to be empty */
	uint64_t stamp;        /* tells the watched directory from another at its path */
	int watch;             /* inotify's number, if positive */
	unsigned lookups;      /* of real files */
	unsigned reads;        /* of real files, since it was listed */
	uint32_t objects_kept; /* of a git directory: the epoch in which they last were */
	bool is_listed;        /* the kernel may have its listing */
	enum git_state git;
};

struct node {
	struct overlay *overlay;
	struct dentry *dentries;
	struct node_row *row; /* NULL while the layer has no part in it */
	struct dir *dir;
	struct open_file *file;
	struct unsynced *unsynced; /* NULL, or see node_unsynced() */
	struct detached *detached; /* the name that a verb took from it, or NULL */
	uint64_t holds;
	uint64_t ino;      /* as shown */
	uint64_t real_ino; /* with btime: the real file that it stands for, or 0 */
	int64_t btime;
	uint32_t mode;    /* as last seen */
	uint32_t cleared; /* the epoch in which the rules allowed changing it */
	uint32_t turn;    /* counts the times that its bytes moved to another file */
	bool dirty : 1;   /* its row is in tree->unsaved */
	bool saved : 1;   /* the store may have its row */
	bool busy : 1;    /* being copied or pinned: wait on tree->idle */
	bool cached : 1;  /* a real file whose attributes the kernel has, with no notice since */
	bool synced : 1;  /* its content was fsynced */
};

struct overlay {
	pthread_mutex_t lock;
	pthread_cond_t idle;
	struct store *store; /* for reading */
	struct counters counters;
	struct overlay_rules rules; /* changes only while no request runs */
	struct overlay_observer observer;
	uint32_t epoch; /* counts reloads and new rules */

	struct node *root;
	GHashTable *all; /* every node, as a set */
	GHashTable *by_id, *by_ino;
	GArray *devices;            /* in the order in which they were met */
	GQueue files;               /* open ones, the latest first */
	GQueue held_files;          /* the same for those that could not be opened again */
	GHashTable *replaced;       /* from node to the content that it had before a reload */
	GHashTable *blocked, *read; /* paths that were logged already */
	guint most_nodes;           /* since memory was last given back */

	int64_t used, budget; /* see space.c */

	struct batch *unsaved;
	struct batch *saving; /* being written, or waiting for another try */
	struct writeback *writeback;
	struct prealloc *prealloc; /* NULL until many contents have been created */
	uint64_t created;          /* empty contents, since the spares were dropped */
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

/* node.c: nodes and links in memory */

/* These return a held node. */
struct node *node_new(struct overlay *overlay, uint32_t mode);
struct node *node_hold(struct node *node);
int node_load(struct overlay *overlay, int64_t id, struct node **out);

void node_release(struct node *node);
DEFINE_SCOPED(node, node_release)

/* Gives a node a row, which it takes over, in place of the one it had. NULL makes it real. */
void node_set_row(struct node *node, struct node_row *row);
void node_set_origin(struct node *node, const char *origin);

/* Points a metacopy file or a merged directory at another real path, and takes that string over. */
void node_redirect(struct node *node, char *origin);

/* A node is busy while one thread copies or pins it. node_wait() unlocks until the node is not. */
void node_set_busy(struct node *node, bool busy);
void node_wait(struct node *node);

/* Whether no name leads to it any more, in the layer or among the real files. */
bool node_is_dead(const struct node *node);
bool node_is_following(const struct node *node);

/* Whether an enrolled node has a content that is neither shared nor frozen. */
bool node_owns_content(const struct node *node);

/* These return new strings, or NULL if there is no such path. */
char *node_real_path(const struct node *node);
char *node_view_path(const struct node *node);
char *dentry_real_path(const struct dentry *dentry);
char *child_real_path(const struct node *dir, const char *name);
char *child_view_path(const struct node *dir, const char *name);

/* Whether the origin of a copied-up node is the real path of name in dir. */
bool node_is_in_place(const struct node *node, const struct node *dir, const char *name);

struct dentry *dentry_find(const struct node *dir, const char *name);
struct dentry *dentry_get(struct node *dir, const char *name); /* finds or adds */
void dentry_attach(struct dentry *dentry, struct node *node);

/* Takes the node from a link, and frees a link that is no entry. */
void dentry_detach(struct dentry *dentry);

/* A directory's links, as a new array. */
GPtrArray *dir_dentries(const struct node *dir);

/* Adds links for the entries that the store has. */
int dir_load(struct node *dir);

/* Makes garbage of the contents of deleted files that are still held. */
void nodes_give_up_deleted(struct overlay *overlay);
void nodes_free_all(struct overlay *overlay);

/* former.c: nodes that a verb took away, and may bring back */

/* Ends the note. Returns its directory, whose hold is now the caller's. */
struct node *detached_unhook(struct node *node);

/* identity.c: inode numbers */

uint64_t real_number(struct overlay *overlay, const struct file_info *info);
uint64_t synthetic_number(int64_t id);
void node_identify(struct node *node, const struct file_info *real);
bool node_is(const struct node *node, const struct file_info *real);
void node_unlist_number(struct node *node);

/* The held node of a real file that is no directory: new, or the one its other names have. */
int node_of_real(struct overlay *overlay, const struct file_info *real, struct node **out);

/*
 * Numbers a node that is to go on as a real file. It keeps its number unless that is taken, or
 * other hard links must find it. Returns false if another node stands for that file.
 */
bool node_claim_number(struct node *node, const struct file_info *real);

/* lookup.c */

/* In place of -ENOENT, inside the tree: the rules hide what is there. */
#define HIDDEN (-EKEYREJECTED)

/* Needs no lock. dir may be an open parent of path, or -1. */
int real_look(const struct overlay *overlay, int dir, const char *path, struct file_info *info);

/*
 * Unlocks. Looks at what a node follows. A hard link that was lost outside gives way to the next.
 */
int node_look(struct node *node, struct file_info *real);

/* Unlocks. real_dir may be dir's open origin, or -1. */
int resolve(struct node *dir, const char *name, int real_dir, struct found *found);

/* attrs.c */

/* Unlocks. Fills in info and info_cacheable. */
int node_attrs(struct node *node, struct found *found);

/* The same from real, which is what the node follows, or NULL. */
void attrs_from(const struct node *node, const struct file_info *real, struct found *found);

/* As a write or a new owner must. The node has attributes of its own. */
void drop_setid(struct node *node);

/* listing.c */

/* Unlocks. The names that may be in the view of dir. */
int dir_names(struct node *dir, GPtrArray **out);

/* Unlocks. Returns an O_PATH descriptor of the real directory that shows in dir. */
int dir_open_origin(struct node *dir);
void listing_release(struct listing *listing);

/* Call when the kernel reads a file, after which it no longer trusts the file's attributes. */
void listing_note_read(struct node *node);

/* guard.c: what the rules allow. Both unlock, and pin a repository or database beforehand. */

int may_change_name(struct node *dir, const char *name, uint32_t mode);
int may_change_node(struct node *node);

/* pin.c */

/* Unlocks. */
int pin_if_git(struct node *dir, const char *name, const char *view_path);

/* Call when a real name in dir has come or gone. */
void pin_note_outside(const struct node *dir);

/* objects.c: real git objects that the user's git may prune. All unlock. */

/* Takes those of a git directory into the layer, or those in one directory of its objects. */
int objects_keep(struct node *git_dir);
int objects_keep_in(struct node *dir);

/* volatile.c: the real files that the user's git replaces under the sandbox's */

bool is_loose_name(const char *name);
bool is_pack_dir(const struct node *dir);
bool is_object_dir(const struct node *dir);
bool name_is_volatile(const struct node *dir, const char *name);

/* Unlocks. Call when a name is found, so that it stays readable. -ESTALE if it has just gone. */
int open_early(struct node *dir, const char *name, struct node *node, bool is_listing);

/* database.c */

bool is_log_name(const char *name);

/* Unlocks. Before a file changes; is_real says that its bytes are still the real file's. */
int pin_if_database(struct node *dir, const char *name, bool is_real);

/* Whether a real file of that name would be the log of a database that the layer holds. */
bool is_foreign_log(struct node *dir, const char *name);

/* enrol.c: giving real files rows, entries and bases */

int copy_up_dir(struct node *dir);

/* Records the real file that an entry covers as its base. */
void dentry_cover(struct dentry *dentry, const struct file_info *real);
/* Makes a real name an entry of its node, which has a row. */
int copy_up_dentry(struct dentry *dentry, const struct file_info *real);

/* Unlocks. Gives a node a row, and its names entries and bases. */
int copy_up_metadata(struct node *node);

void entry_set(struct dentry *dentry, struct node *node);

/* Leaves a whiteout if the name covers a real one. The link may be freed. */
void entry_clear(struct dentry *dentry);

/* The same, and the node loses the name. */
int entry_delete(struct dentry *dentry);

/* For a name that is not in the view: an entry whose real file has gone goes too, with its base. */
int drop_vanished(struct node *dir, const char *name);

/* twins.c: real hard links of a file that follows its origin */

/* Unlocks. Before a node loses a name: if that is its origin, it gets another, or a copy. */
int leave_origin(struct node *node, const struct node *dir, const char *name);

/*
 * Unlocks. Returns -EAGAIN once a name whose link with the origin was broken outside is real again.
 */
int part_twin(struct node *node, struct node *dir, const char *name);
/* Unlocks. For a lost origin: returns -EAGAIN if that has got the same name, and is followed there.
 */
int follow_real_rename(struct node *node, struct node *dir, const char *name);

/* copy_up.c. All unlock, and take a node that has a row. */

#define ALL_BYTES INT64_MAX

int copy_up_attrs(struct node *node);

/* Copies a following file, of which only the first keep bytes matter if it is large. */
int copy_up_data(struct node *node, int64_t keep);

/* For a file that nobody changes: makes a hard link in place of the copy. */
int own_data_by_link(struct node *node);

/* Copies a following file if it is small enough to merge. */
int copy_up_small_data(struct node *node);

/* Leaves the node with a content that is its alone and not frozen, or with keep 0, maybe none. */
int copy_up_for_write(struct node *node, int64_t keep);

/* Copies the base of a name in dir, for which another file is about to stand in. */
int keep_base(struct node *dir, const char *name);

/* files.c: the bounded cache of descriptors */

/* Unlocks. Returns the descriptor. */
int file_borrow(struct node *node, struct open_file **file);
void file_return(struct open_file *file);
DEFINE_SCOPED(open_file, file_return)

/* Keeps the node's descriptor, if it has one, however many other files are opened. */
void file_hold(struct node *node);

/* Call when the node's bytes move to another file, whose descriptor may be given, else -1. */
void file_replace(struct node *node, int fd);

/* spares.c. Returns the descriptor of a new empty content, or fails if none is ready. */
int prealloc_take(struct overlay *overlay, int64_t *content);

/* data.c. Unlocks. */
int node_truncate(struct node *node, int64_t size);

/* fsync.c: what a power cut would leave of a node's content */

/* The state of a content that the node owns, else NULL. Its size is the row's. */
struct unsynced *node_unsynced(struct node *node);

/* Whether a program has fsynced the content that the node owns. */
bool node_is_fsynced(struct node *node);

/* Gives an enrolled node a new content, which may be number 0. */
void node_set_content(struct node *node, const struct unsynced *content);

/* Unlocks. Syncs the content, but not the rows. */
int node_fsync(struct node *node);

/* space.c */

/* Whether there is room for the layer to grow by growth, and for written bytes on the disk. */
int space_check(struct overlay *overlay, int64_t growth, int64_t written);
void space_resize(struct node *node, int64_t size);
int space_count(struct overlay *overlay);

/* save.c */

#define NO_ENTRY (-1)

int writeback_start(struct overlay *overlay, struct ws_error *err);
void writeback_stop(struct overlay *overlay);
void save_node(struct node *node);
void save_entry(struct node *dir, const char *name, int64_t node);
void save_base(struct overlay *overlay, const struct base_row *base);
void save_unsynced(struct overlay *overlay, const struct unsynced *content);
void save_synced(struct overlay *overlay, int64_t content);
void save_pin(struct overlay *overlay, const char *git_dir);
void save_durably(struct overlay *overlay);
void save_garbage(struct overlay *overlay, int64_t content);
void save_memory(struct overlay *overlay); /* gives it back once most nodes are forgotten */
void log_blocked(struct overlay *overlay, const char *path);
void log_reading(struct overlay *overlay, const char *path);

/* As base_get(), for the present. */
int base_find(struct overlay *overlay, const char *path, struct base_row *base);

/* watch.c: outside edits */

void watcher_start(struct overlay *overlay);
void watcher_stop(struct overlay *overlay);

/* Unlocks. Returns whether the watch is new, so that what was seen before it is not covered. */
bool watch_dir(struct node *dir);

/* Call the one when a watched directory gets a name, and the other when it loses its origin. */
void watch_if_moved(struct node *dir);
void watch_forget(struct node *dir);

/* Whether outside edits in a directory are noticed, or cannot matter. */
bool dir_is_cacheable(const struct node *dir);

/* notice.c */

void invalidate_node(struct node *node);
void invalidate_name(const struct node *dir, const char *name);
void invalidate_move(const struct node *dir, const char *name);

/* Unlocks. Gives notice of all that is or might be cached in top, and with deep, below it. */
void invalidate_all(struct node *top, bool deep);
