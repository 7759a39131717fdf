#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* File operations as data, so that one can be made on two trees. */

#define SLOTS 3
#define NO_SLOT (-1)

/* One of the trees under comparison, and the files held open in it. */
struct side {
	char *root;
	int slots[SLOTS];
};

/* What a call's path should name. */
enum target {
	TARGET_NONE,
	TARGET_ANY,
	TARGET_FILE,
	TARGET_DIRECTORY,
	TARGET_FRESH,
};

enum trait {
	TAKES_OPEN_FILE = 1 << 0, /* works on a descriptor, which may come from a slot */
	ESCAPES_INOTIFY = 1 << 1, /* made outside, it would go unseen or let later writes do so */
	NEEDS_XATTRS = 1 << 2,
	SHRINKS = 1 << 3,
	MAKES_SPECIAL = 1 << 4,
};

struct call;

struct call_kind {
	const char *name;
	int weight;
	enum target path, other;
	unsigned traits;
	int (*make)(const struct call *call); /* returns -1 and sets errno if it fails */
};

/* Ends in an empty one. */
extern const struct call_kind call_kinds[];

struct operation {
	const struct call_kind *kind;
	char *path, *other; /* relative to a side's root */
	int slot;           /* used in place of path, unless NO_SLOT */
	int64_t offset, size;
	uint32_t dice; /* decides flags, modes and data */
};

/* Returns what the program saw, as a new string. */
char *operation_make(const struct operation *operation, struct side *side);

/* Takes over root. */
void side_init(struct side *side, char *root);
void side_close_slots(struct side *side);
void side_clear(struct side *side);
