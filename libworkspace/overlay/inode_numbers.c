/*
 * Assigns the view's inode numbers, and finds the one node that a real file's hard links share.
 *
 * As with overlayfs's xino, a real file shows its own number, with a tag for its device in the high
 * bits. If the file system reuses a number that a copied-up node still shows, the new file gets the
 * DISPLACED bit. A file created in the layer gets its row id with the SYNTHETIC bit. On usual file
 * systems all numbers stay below 2^53, which JavaScript represents exactly.
 */

#include "internal.h"

#define TAG_SHIFT 40
#define TAG_COUNT 2047
#define DISPLACED (UINT64_C(1) << 51)
#define SYNTHETIC (UINT64_C(1) << 52)

struct device {
	uint64_t dev, tag;
};

static bool tag_is_taken(const GArray *devices, uint64_t tag)
{
	for (guint i = 0; i < devices->len; i++)
		if (g_array_index(devices, struct device, i).tag == tag)
			return devices->len <= TAG_COUNT;
	return false;
}

/* The first device has tag 0. Other tags derive from the device number, to survive a remount. */
static uint64_t tag_of(struct overlay *overlay, uint64_t dev)
{
	struct device device = { dev, 0 };

	if (!overlay->devices)
		overlay->devices = g_array_new(false, false, sizeof(struct device));
	for (guint i = 0; i < overlay->devices->len; i++)
		if (g_array_index(overlay->devices, struct device, i).dev == dev)
			return g_array_index(overlay->devices, struct device, i).tag;
	for (uint64_t seed = dev; tag_is_taken(overlay->devices, device.tag); seed++)
		device.tag = 1 + seed % TAG_COUNT;
	g_array_append_val(overlay->devices, device);
	return device.tag;
}

uint64_t real_ino_of(struct overlay *overlay, const struct file_info *info)
{
	return info->ino ^ tag_of(overlay, info->dev) << TAG_SHIFT;
}

uint64_t synthetic_ino(int64_t id)
{
	return SYNTHETIC | (uint64_t)id;
}

void node_identify(struct node *node, const struct file_info *real)
{
	node->real_ino = real_ino_of(node->overlay, real);
	node->btime = real->btime;
}

bool node_matches(const struct node *node, const struct file_info *real)
{
	if ((node->mode & S_IFMT) != (real->mode & S_IFMT))
		return false;
	/* A directory is identified by its path, so a working directory survives a replacement. */
	return node->dir ||
	       (node->real_ino == real_ino_of(node->overlay, real) && node->btime == real->btime);
}

void node_unhash_ino(struct node *node)
{
	if (g_hash_table_lookup(node->overlay->by_ino, &node->ino) == node)
		g_hash_table_remove(node->overlay->by_ino, &node->ino);
}

/* Sets *holder to the held node that shows ino, from memory or from the store, or to NULL. */
static int find_holder(struct overlay *overlay, const struct file_info *real, uint64_t ino,
		       struct node **holder)
{
	*holder = g_hash_table_lookup(overlay->by_ino, &ino);
	if (*holder) {
		node_hold(*holder);
		return 0;
	}
	/* No row can have the number of a file that has one link and predates the layer. */
	if (real->nlink == 1 && real->ctime < overlay->counters.created)
		return 0;

	int64_t id = node_with_ino(overlay->store, ino);
	return id <= 0 ? (int)id : node_load(overlay, id, holder);
}

/* Whether real is holder's file, or one of its hard links that has no entry yet. */
static bool is_node_of(const struct node *holder, const struct file_info *real)
{
	return holder && node_matches(holder, real) && (!holder->row || holder->row->unseen);
}

int node_of_real(struct overlay *overlay, const struct file_info *real, struct node **out)
{
	uint64_t number = real_ino_of(overlay, real), ino = number;
	struct node *displaced =
		g_hash_table_lookup(overlay->by_ino, &(uint64_t){ number ^ DISPLACED });

	/* Another link of the file may have a displaced number, though the usual one is free. */
	if (is_node_of(displaced, real)) {
		*out = node_hold(displaced);
		return 0;
	}
	for (uint64_t tries = 0;; ino = number ^ DISPLACED ^ (tries++ << 32)) {
		scoped(node) holder = NULL;
		int rc = find_holder(overlay, real, ino, &holder);

		if (rc < 0)
			return rc;
		if (is_node_of(holder, real)) {
			*out = g_steal_pointer(&holder);
			return 0;
		}
		/* A holder without a row is a deleted real file, whose number can be taken over. */
		if (!holder || (!holder->row && holder->real_ino == number))
			break;
	}
	*out = node_new(overlay, real->mode);
	(*out)->ino = ino;
	node_identify(*out, real);
	g_hash_table_replace(overlay->by_ino, &(*out)->ino, *out);
	return 0;
}

static bool ino_is_free(const struct node *node)
{
	return !g_hash_table_contains(node->overlay->by_ino, &node->ino) &&
	       node_with_ino(node->overlay->store, node->ino) == 0;
}

bool node_claim_ino(struct node *node, const struct file_info *real)
{
	scoped(node) other = NULL;

	node_unhash_ino(node);
	if (real->nlink > 1 || !ino_is_free(node)) {
		if (node_of_real(node->overlay, real, &other) != 0 || other->dentries || other->row)
			return false;
		node->ino = other->ino;
	}
	g_hash_table_replace(node->overlay->by_ino, &node->ino, node);
	return true;
}
