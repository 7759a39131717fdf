#pragma once

#include "store/store.h"

/*
 * The layer's namespace. Each row holds for a range of generations; reads name one, and writes go
 * to the one being written, inside a transaction. Getters return 1, or 0 if there is no such row.
 * A visitor's row lasts for the call; it ends the visit by failing, and must not write.
 */

/* Stands for "/", and has no row. */
#define ROOT_NODE 1

enum node_flag {
	NODE_OWN_ATTRS = 1 << 0, /* mode, owner and xattrs no longer follow the origin */
	NODE_OWN_DATA = 1 << 1,  /* nor do a file's bytes, or a directory's names */
	NODE_SHARED = 1 << 2,    /* a base has the same content, so it is copied before a write */
	NODE_LINKED = 1 << 3,    /* the content is a hard link to a real git object; also shared */
};

struct node_row {
	int64_t id;
	uint32_t flags, mode, uid, gid;
	uint32_t names;  /* entries that lead to it */
	uint32_t unseen; /* hard links of its real file that have no entry yet */
	uint64_t rdev;
	int64_t size, atime, mtime, ctime;
	int64_t content;
	uint64_t ino;      /* as the view shows it; 0 if it has none of its own */
	uint64_t real_ino; /* with real_btime: the real file that it began as */
	int64_t real_btime;
	char *origin; /* the real path at which it began, or NULL */
	char *target;
	GBytes *xattrs;
};

/* Whether its bytes or names are those of the real file at its origin. */
static inline bool node_follows(const struct node_row *row)
{
	return row->origin && !(row->flags & NODE_OWN_DATA);
}

/* A row without id, names or target that stands for the real file at origin. */
struct node_row node_row_of_real(const char *origin, const struct file_info *info);

struct node_row node_row_copy(const struct node_row *row);
void node_row_clear(struct node_row *row);
#define scoped_node_row __attribute__((cleanup(node_row_clear))) struct node_row

int node_get(struct store *store, int64_t generation, int64_t id, struct node_row *row);
int node_put(struct store *store, const struct node_row *row);
int node_remove(struct store *store, int64_t id);

/* The present node that began as a real file and shows this inode number, or 0. */
int64_t node_with_ino(struct store *store, uint64_t ino);

/* The present nodes whose origin is path, or with below also lies below it. Free the array. */
int nodes_from(struct store *store, const char *path, bool below, GArray **out);

/* The size of all files that the layer holds itself at present. */
int64_t nodes_size(struct store *store);

/* As an entry's node: the name is deleted. */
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

/* With the first columns of each node: id, flags, mode, size, mtime, content, origin, target. */
typedef int child_visitor(const char *name, const struct node_row *node, void *context);
int children_each(struct store *store, int64_t generation, int64_t parent, child_visitor *visit,
		  void *context);

/* A real file as the layer first met it. Where nothing was, there is no row. */
struct base_row {
	char *path;
	uint32_t mode;
	int64_t content; /* 0 if it was not copied */
	char *target;
	struct fingerprint fingerprint; /* size and mtime hold also where the rest is zero */
};

void base_row_clear(struct base_row *row);
#define scoped_base_row __attribute__((cleanup(base_row_clear))) struct base_row

int base_get(struct store *store, int64_t generation, const char *path, struct base_row *row);

/* Reads like base_get(), and returns 1 if the generation before had another base there, or none. */
int base_get_changed(struct store *store, int64_t generation, const char *path,
		     struct base_row *row);

int base_put(struct store *store, const struct base_row *row);
int base_remove(struct store *store, const char *path);

/* The bases directly in dir, or with below at any depth. */
typedef int base_visitor(const struct base_row *row, void *context);
int bases_each(struct store *store, int64_t generation, const char *dir, bool below,
	       base_visitor *visit, void *context);

/* What was written or removed after generation. A base counts for the entry that covers it. */
struct row_changes {
	GArray *nodes;   /* int64_t */
	GArray *parents; /* int64_t, one for each of names */
	GPtrArray *names;
};

int rows_changed(struct store *store, int64_t generation, struct row_changes *changes);
void row_changes_clear(struct row_changes *changes);
