#pragma once

#include "store/store.h"

/*
 * The layer's namespace: nodes (inodes), entries (names) and bases. Each row is valid for a range
 * of generations. A read names its generation. A write goes to the current one, and needs a
 * transaction. Getters return 1, or 0 if there is no such row. A visitor borrows its row, stops the
 * iteration by returning an error, and must not write.
 */

/* Stands for "/", and has no row. */
#define ROOT_NODE 1

enum node_flag {
	NODE_UPPER_ATTRS = 1 << 0, /* mode, owner and xattrs are copied up */
	NODE_UPPER_DATA = 1 << 1,  /* a file's data is copied up; a directory is opaque */
	NODE_BASE_SHARES_DATA =
		1 << 2,       /* a base has the same content, so it is copied before a write */
	NODE_LINKED = 1 << 3, /* the content is a hard link to a real git object; also shared */
};

struct node_row {
	int64_t id;
	uint32_t flags, mode, uid, gid;
	uint32_t names;  /* how many entries name it */
	uint32_t unseen; /* hard links of its real file that have no entry yet */
	uint64_t rdev;
	int64_t size, atime, mtime, ctime;
	int64_t content;
	uint64_t ino;      /* as the view shows it; 0 if it has none of its own */
	uint64_t real_ino; /* with real_btime: the real file that it was copied up from */
	int64_t real_btime;
	char *origin; /* that file's path, or NULL for a new node */
	char *target;
	GBytes *xattrs;
};

/* Whether it is a metacopy file or a merged directory, which reads from its origin. */
static inline bool node_reads_origin(const struct node_row *row)
{
	return row->origin && !(row->flags & NODE_UPPER_DATA);
}

/* A metacopy of the real file at origin. The caller sets id, names and target. */
struct node_row node_row_of_real(const char *origin, const struct file_info *info);

struct node_row node_row_copy(const struct node_row *row);
void node_row_clear(struct node_row *row);
#define scoped_node_row __attribute__((cleanup(node_row_clear))) struct node_row

int node_get(struct store *store, int64_t generation, int64_t id, struct node_row *row);
int node_put(struct store *store, const struct node_row *row);
int node_remove(struct store *store, int64_t id);

/* The id of the present copied-up node that has this inode number, or 0. */
int64_t node_with_ino(struct store *store, uint64_t ino);

/* A new array of the present nodes whose origin is path or, if below is set, lies below it. */
int nodes_from(struct store *store, const char *path, bool below, GArray **out);

/* The size of all files that the layer holds itself at present. */
int64_t nodes_size(struct store *store);

/* The node of an entry that deletes a real name. */
#define WHITEOUT 0

int entry_get(struct store *store, int64_t generation, int64_t parent, const char *name,
	      int64_t *node);
int entry_put(struct store *store, int64_t parent, const char *name, int64_t node);
int entry_remove(struct store *store, int64_t parent, const char *name);

/* One of the present entries of a node. Free the name. */
int entry_of_node(struct store *store, int64_t node, int64_t *parent, char **name);

typedef int entry_visitor(const char *name, int64_t node, void *context);
int entries_each(struct store *store, int64_t generation, int64_t parent, entry_visitor *visit,
		 void *context);

/* Visits the present entries of parent that are directories, with the columns named below. */
typedef void subdir_visitor(const char *name, const struct node_row *row, void *context);
int subdirs_each(struct store *store, int64_t parent, subdir_visitor *visit, void *context);

/* Visits each entry with its node's id, flags, mode, size, mtime, content, origin and target. */
typedef int child_visitor(const char *name, const struct node_row *node, void *context);
int children_each(struct store *store, int64_t generation, int64_t parent, child_visitor *visit,
		  void *context);

/* The same for the one entry with this name, if there is one. */
int child_visit(struct store *store, int64_t generation, int64_t parent, const char *name,
		child_visitor *visit, void *context);

/* Reads the node that the entries lead to from the root. */
int node_at(struct store *store, int64_t generation, const char *path, struct node_row *row);

/* A real file as it was at its copy-up: the base of a three-way merge. A new file has none. */
struct base_row {
	char *path;
	uint32_t mode;
	int64_t content; /* 0 if it was not copied */
	char *target;
	struct fingerprint fingerprint; /* size and mtime are set even if the rest is zero */
};

void base_row_clear(struct base_row *row);
#define scoped_base_row __attribute__((cleanup(base_row_clear))) struct base_row

int base_get(struct store *store, int64_t generation, const char *path, struct base_row *row);

/* Reads like base_get(), and returns 1 if the generation before had another base there, or none. */
int base_get_changed(struct store *store, int64_t generation, const char *path,
		     struct base_row *row);

int base_put(struct store *store, const struct base_row *row);
int base_remove(struct store *store, const char *path);

/* Visits the bases directly in dir or, if below is set, at any depth. */
typedef int base_visitor(const struct base_row *row, void *context);
int bases_each(struct store *store, int64_t generation, const char *dir, bool below,
	       base_visitor *visit, void *context);

/* The nodes and entries that changed after a generation. A changed base counts as its entry. */
struct row_changes {
	GArray *nodes;   /* int64_t */
	GArray *parents; /* int64_t, one for each of names */
	GPtrArray *names;
};

int rows_changed(struct store *store, int64_t generation, struct row_changes *changes);
void row_changes_clear(struct row_changes *changes);
