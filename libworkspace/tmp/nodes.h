#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/*
 * The files of a real directory tree that the kernel knows, and the names by which to reach them.
 * Only the one in the root, and a file that has lost its last name, take a descriptor. The caller
 * does the locking.
 */

struct tmp_node {
	ino_t ino;
	mode_t type;
	uint64_t holds; /* by the kernel, and by each name in it */
	GSList *names;
	int fd;  /* O_PATH, while it has no name; else -1 */
	int pin; /* O_PATH, for the one in the root; else -1 */
};

struct tmp_nodes {
	char *path; /* of the root */
	struct tmp_node root;
	GHashTable *by_ino, *names;
};

void tmp_nodes_init(struct tmp_nodes *nodes, const char *path);

/* Holds the node of the file that was seen at this name. -ELOOP if dir is thought to be in it. */
int tmp_nodes_meet(struct tmp_nodes *nodes, struct tmp_node *dir, const char *name,
		   const struct stat *st, bool is_new, struct tmp_node **node);
void tmp_nodes_release(struct tmp_nodes *nodes, struct tmp_node *node, uint64_t count);

/* NULL if the kernel does not know the name. */
struct tmp_node *tmp_nodes_find(const struct tmp_nodes *nodes, struct tmp_node *dir,
				const char *name);

/* Gives the name to node, or with NULL to none. Takes over fd: -1, or the file that had it. */
void tmp_nodes_assign(struct tmp_nodes *nodes, struct tmp_node *dir, const char *name,
		      struct tmp_node *node, int fd);

/* Returns an O_PATH descriptor. No symlink is followed. */
int tmp_nodes_reach(const struct tmp_nodes *nodes, const struct tmp_node *node);
