#include "base/path.h"
#include "changes/internal.h"

#include <assert.h>

/*
 * Detects renames in three passes: those that the layer recorded, equal content, similar content.
 * Each pass looks files up in a table, so the work is linear in the number of changes.
 */

/* The similarity pass is skipped if its candidates total more than this. */
#define SIMILAR_TOTAL_MAX ((int64_t)64 * 1024 * 1024)

struct pairing {
	struct changes *changes;
	GPtrArray *deleted, *added; /* files and symlinks that have no partner yet */
	GHashTable *absorbed;       /* deletions that are now part of a rename */
};

/* Whether the two may form a rename. Their flags in must_agree must match. deleted may be NULL. */
static bool can_pair(const struct pairing *pairing, const struct change *deleted,
		     const struct change *added, unsigned must_agree)
{
	const char *project = pairing->changes->ws->project;

	return deleted && !g_hash_table_contains(pairing->absorbed, deleted) &&
	       !((deleted->old->mode ^ added->new->mode) & S_IFMT) &&
	       !((deleted->flags ^ added->flags) & must_agree) &&
	       deleted->git_dir == added->git_dir &&
	       path_within(deleted->path, project) == path_within(added->path, project);
}

/* Turns added into the rename, and records that deleted is to be dropped. */
static void make_rename(struct pairing *pairing, struct change *deleted, struct change *added)
{
	assert(deleted->kind == CHANGE_DELETED && added->kind == CHANGE_ADDED);
	added->kind = CHANGE_RENAMED;
	added->old_path = deleted->path;
	added->old = deleted->old;
	added->flags |= deleted->flags;
	added->why_autorun = added->why_autorun ?: deleted->why_autorun;
	g_hash_table_add(pairing->absorbed, deleted);
}

/* Removes from list the changes that are part of a rename, or have an unwanted flag. */
static void keep_unpaired(const struct pairing *pairing, GPtrArray *list, unsigned unwanted)
{
	guint kept = 0;

	for (guint i = 0; i < list->len; i++) {
		struct change *change = list->pdata[i];

		if (!change->old_path && !g_hash_table_contains(pairing->absorbed, change) &&
		    !(change->flags & unwanted))
			list->pdata[kept++] = change;
	}
	g_ptr_array_set_size(list, (int)kept);
}

/* Pairs the files that the sandbox moved with rename(2), as the layer has recorded. */
static void pair_recorded(struct pairing *pairing)
{
	g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < pairing->deleted->len; i++) {
		struct change *deleted = pairing->deleted->pdata[i];

		g_hash_table_insert(by_path, (char *)deleted->path, deleted);
	}
	for (guint i = 0; i < pairing->added->len; i++) {
		struct change *added = pairing->added->pdata[i];
		const char *from = layer_diff_find(pairing->changes->diff, added->path)->came_from;
		struct change *deleted = from ? g_hash_table_lookup(by_path, from) : NULL;

		if (can_pair(pairing, deleted, added, FLAGS_DISPOSABLE))
			make_rename(pairing, deleted, added);
	}
}

/* An addition's new version, or a deletion's old one. */
static const struct version *only_side(const struct change *change)
{
	return change->new->mode ? change->new : change->old;
}

/* NULL for what cannot be read, and for empty files, which are all alike. */
static GBytes *read_content(const struct pairing *pairing, const struct change *change)
{
	GBytes *bytes = NULL;

	if (only_side(change)->size > 0)
		version_read(pairing->changes->diff->store, only_side(change), &bytes);
	return bytes;
}

static GHashTable *sizes_of(GPtrArray *list)
{
	GHashTable *sizes = g_hash_table_new(g_int64_hash, g_int64_equal);

	for (guint i = 0; i < list->len; i++)
		g_hash_table_add(sizes, (void *)&only_side(list->pdata[i])->size);
	return sizes;
}

/* For each change in list its content's digest, or NULL if none in other_side has its size. */
static GPtrArray *digests_of(const struct pairing *pairing, GPtrArray *list, GPtrArray *other_side)
{
	g_autoptr(GHashTable) sizes = sizes_of(other_side);
	GPtrArray *digests = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < list->len; i++) {
		bool may_match = g_hash_table_contains(sizes, &only_side(list->pdata[i])->size);
		g_autoptr(GBytes) bytes = may_match ? read_content(pairing, list->pdata[i]) : NULL;

		g_ptr_array_add(digests,
				bytes ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA1, bytes)
				      : NULL);
	}
	return digests;
}

static char *exact_key(const struct change *change, const char *digest, bool with_name)
{
	return g_strconcat(digest, with_name ? path_name(change->path) : "", NULL);
}

/* Pairs files with equal digests, given in old and new; if with_name, with equal names too. */
static void pair_by_digest(struct pairing *pairing, GPtrArray *old, GPtrArray *new, bool with_name)
{
	g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							     (GDestroyNotify)g_queue_free);

	for (guint i = 0; i < old->len; i++) {
		struct change *deleted = pairing->deleted->pdata[i];

		if (!old->pdata[i] || g_hash_table_contains(pairing->absorbed, deleted))
			continue;
		g_autofree char *key = exact_key(deleted, old->pdata[i], with_name);
		GQueue *alike = g_hash_table_lookup(by_key, key);
		if (!alike)
			g_hash_table_insert(by_key, g_steal_pointer(&key), alike = g_queue_new());
		g_queue_push_tail(alike, deleted);
	}
	for (guint i = 0; i < new->len; i++) {
		struct change *added = pairing->added->pdata[i];

		if (!new->pdata[i] || added->old_path)
			continue;
		g_autofree char *key = exact_key(added, new->pdata[i], with_name);
		GQueue *alike = g_hash_table_lookup(by_key, key);
		if (alike && can_pair(pairing, g_queue_peek_head(alike), added, FLAGS_GUARDED))
			make_rename(pairing, g_queue_pop_head(alike), added);
	}
}

static void pair_exact(struct pairing *pairing)
{
	g_autoptr(GPtrArray) old = digests_of(pairing, pairing->deleted, pairing->added);
	g_autoptr(GPtrArray) new = digests_of(pairing, pairing->added, pairing->deleted);

	pair_by_digest(pairing, old, new, true);
	pair_by_digest(pairing, old, new, false);
}

static bool is_comparable(const struct change *change)
{
	return S_ISREG(only_side(change)->mode) && only_side(change)->size <= SIMILAR_FILE_MAX;
}

static int64_t comparable_size(GPtrArray *list)
{
	int64_t total = 0;

	for (guint i = 0; i < list->len; i++)
		total += is_comparable(list->pdata[i]) ? only_side(list->pdata[i])->size : 0;
	return total;
}

static void pair_similar(struct pairing *pairing)
{
	int64_t old_size = comparable_size(pairing->deleted);
	int64_t new_size = comparable_size(pairing->added);

	if (!old_size || !new_size || old_size + new_size > SIMILAR_TOTAL_MAX)
		return;
	scoped(similar) similar = similar_new();

	for (guint i = 0; i < pairing->deleted->len; i++) {
		struct change *deleted = pairing->deleted->pdata[i];
		g_autoptr(GBytes) text =
			is_comparable(deleted) ? read_content(pairing, deleted) : NULL;

		if (text)
			similar_add(similar, text, deleted);
	}
	for (guint i = 0; i < pairing->added->len; i++) {
		struct change *added = pairing->added->pdata[i];
		g_autoptr(GBytes) text = is_comparable(added) ? read_content(pairing, added) : NULL;
		struct change *deleted = text ? similar_take(similar, text) : NULL;

		if (can_pair(pairing, deleted, added, FLAGS_GUARDED))
			make_rename(pairing, deleted, added);
	}
}

static void drop_absorbed(const struct pairing *pairing)
{
	GPtrArray *list = pairing->changes->list;
	guint kept = 0;

	for (guint i = 0; i < list->len; i++)
		if (!g_hash_table_contains(pairing->absorbed, list->pdata[i]))
			list->pdata[kept++] = list->pdata[i];
	g_ptr_array_set_size(list, (int)kept);
}

static void collect(const struct changes *changes, enum change_kind kind, GPtrArray *found)
{
	for (guint i = 0; i < changes->list->len; i++) {
		struct change *change = changes->list->pdata[i];

		if (change->kind == kind && !change_is_dir(change) &&
		    !changes_below_git(changes, change->path))
			g_ptr_array_add(found, change);
	}
}

void find_renames(struct changes *changes)
{
	static void (*const passes[])(struct pairing *) = { pair_recorded, pair_exact,
							    pair_similar };
	g_autoptr(GPtrArray) deleted = g_ptr_array_new();
	g_autoptr(GPtrArray) added = g_ptr_array_new();
	g_autoptr(GHashTable) absorbed = g_hash_table_new(NULL, NULL);
	struct pairing pairing = { changes, deleted, added, absorbed };

	collect(changes, CHANGE_DELETED, deleted);
	if (deleted->len)
		collect(changes, CHANGE_ADDED, added);
	for (size_t i = 0; i < G_N_ELEMENTS(passes) && deleted->len && added->len; i++) {
		passes[i](&pairing);

		/* Later passes read contents, so they skip ignored files and caches. */
		keep_unpaired(&pairing, deleted, FLAGS_DISPOSABLE);
		keep_unpaired(&pairing, added, FLAGS_DISPOSABLE);
	}
	if (g_hash_table_size(absorbed))
		drop_absorbed(&pairing);
}
