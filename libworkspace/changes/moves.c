#include "base/path.h"
#include "changes/internal.h"

#include <assert.h>

/*
 * Moves that are no renames, and so stay two changes: across the edge of the project or of an
 * ignored or scratch directory, or onto another file.
 */

/* A new file is compared with at most so many deleted ones in each pass. */
#define CANDIDATES_MAX 8

/* A way to recognise a copy: among the deleted files with its key, by content. */
struct pass {
	bool by_name, by_size;
};

static void tie_two(struct changes *changes, enum unit_kind kind, struct change *first,
		    struct change *second)
{
	changes_tie(changes, kind, (void *[]){ first, second }, 2);
}

static void tie(struct changes *changes, struct change *from, struct change *to)
{
	assert(!from->moved_to && !to->moved_from);
	from->moved_to = to;
	to->moved_from = from;
	tie_two(changes, UNIT_MOVE, to, from);
}

static bool is_free_source(const struct changes *changes, const struct change *change)
{
	return change->kind == CHANGE_DELETED && !change->implied && !change->moved_to &&
	       !changes_below_git(changes, change->path);
}

static bool is_free_target(const struct change *change)
{
	return change->new->mode && !change->implied && !change->old_path && !change->moved_from;
}

/* Those of some changes that would destroy something that git lacks. */
static GPtrArray *find_destroying(const struct changes *changes, GPtrArray *some)
{
	GPtrArray *found = g_ptr_array_new();

	if (some->len && !changes->is_between)
		changes_flag_destroys(changes, some, NULL);
	for (guint i = 0; i < some->len; i++) {
		struct change *change = some->pdata[i];

		if (change->flags & FLAG_DESTROYS)
			g_ptr_array_add(found, change);
		change->flags &= ~FLAG_DESTROYS;
	}
	return found;
}

/* Whether a new file has the old name of to. Editors leave a backup beside a file that way. */
static bool has_taken_name(const struct change *from, const struct change *to)
{
	g_autofree char *old_dir = path_parent(from->path), *new_dir = path_parent(to->path);

	return from->new->mode && !from->old_path && !(from->flags & FLAGS_QUIET) &&
	       from->new->node != to->new->node &&strcmp(old_dir, new_dir) != 0;
}

static void tie_sure(struct changes *changes)
{
	const GPtrArray *list = changes->list;
	g_autoptr(GPtrArray) replaced = g_ptr_array_new();
	g_autoptr(GHashTable) targets = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < list->len; i++) {
		struct change *to = list->pdata[i];
		const char *origin = is_free_target(to)
					     ? layer_diff_find(changes->diff, to->path)->came_from
					     : NULL;
		struct change *from = origin ? changes_find(changes, origin, false) : NULL;

		if (!from)
			continue;
		if (is_free_source(changes, from))
			tie(changes, from, to);
		else if (has_taken_name(from, to) && g_hash_table_insert(targets, from, to))
			g_ptr_array_add(replaced, from);
	}

	g_autoptr(GPtrArray) waiting = find_destroying(changes, replaced);
	for (guint i = 0; i < waiting->len; i++)
		tie_two(changes, UNIT_SUCCESSOR, waiting->pdata[i],
			g_hash_table_lookup(targets, waiting->pdata[i]));
}

static char *key_of(const struct pass *pass, const char *path, const struct version *version)
{
	return g_strdup_printf("%" G_GINT64_FORMAT "/%s", pass->by_size ? version->size : 0,
			       pass->by_name ? path_name(path) : "");
}

static bool is_similar(struct store *store, const struct version *old, const struct version *new)
{
	int64_t larger = MAX(old->size, new->size);
	g_autoptr(GBytes) before = NULL;
	g_autoptr(GBytes) after = NULL;

	if (larger > SIMILAR_FILE_MAX || larger > 2 * MIN(old->size, new->size) ||
	    version_read(store, old, &before) < 0 || version_read(store, new, &after) < 0)
		return false;

	scoped(similar) similar = similar_new();
	similar_add(similar, before, before);
	return similar_take(similar, after);
}

static struct change *take_original(struct store *store, const struct pass *pass,
				    GQueue *candidates, const struct change *copy)
{
	for (guint i = 0; candidates && i < MIN(candidates->length, CANDIDATES_MAX); i++) {
		const struct change *from = g_queue_peek_nth(candidates, i);

		if (pass->by_size ? version_same_data(store, from->old, copy->new) == 1
				  : is_similar(store, from->old, copy->new))
			return g_queue_pop_nth(candidates, i);
	}
	return NULL;
}

/* copies maps each original that was found to its copy, and each copy to its original. */
static void find_copies(const struct changes *changes, const struct pass *pass,
			const GPtrArray *deleted, GHashTable *copies)
{
	g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							     (GDestroyNotify)g_queue_free);

	for (guint i = 0; i < deleted->len; i++) {
		struct change *from = deleted->pdata[i];

		if (g_hash_table_contains(copies, from))
			continue;
		g_autofree char *key = key_of(pass, from->path, from->old);
		GQueue *alike = g_hash_table_lookup(by_key, key);
		if (!alike)
			g_hash_table_insert(by_key, g_steal_pointer(&key), alike = g_queue_new());
		g_queue_push_tail(alike, from);
	}
	for (guint i = 0; g_hash_table_size(by_key) && i < changes->list->len; i++) {
		struct change *to = changes->list->pdata[i];

		if (to->kind != CHANGE_ADDED || !S_ISREG(to->new->mode) || to->moved_from ||
		    g_hash_table_contains(copies, to))
			continue;
		g_autofree char *key = key_of(pass, to->path, to->new);
		struct change *from = take_original(changes->diff->store, pass,
						    g_hash_table_lookup(by_key, key), to);
		if (from) {
			g_hash_table_insert(copies, from, to);
			g_hash_table_insert(copies, to, from);
		}
	}
}

/* Builds copy their sources, so a copy in their output is a move only if git has none. */
static void tie_copies(struct changes *changes, const GPtrArray *deleted, GHashTable *copies)
{
	g_autoptr(GPtrArray) doubtful = g_ptr_array_new();

	for (guint i = 0; i < deleted->len; i++) {
		struct change *to = g_hash_table_lookup(copies, deleted->pdata[i]);

		if (to && to->flags & FLAGS_QUIET)
			g_ptr_array_add(doubtful, deleted->pdata[i]);
		else if (to)
			tie(changes, deleted->pdata[i], to);
	}

	g_autoptr(GPtrArray) moved = find_destroying(changes, doubtful);
	for (guint i = 0; i < moved->len; i++)
		tie(changes, moved->pdata[i], g_hash_table_lookup(copies, moved->pdata[i]));
}

/* Where a file and a directory swap, the new one cannot come before the old one has moved. */
static void tie_successors(struct changes *changes)
{
	const GPtrArray *list = changes->list;

	for (guint i = 0; i + 1 < list->len; i++) {
		struct change *gone = list->pdata[i], *new = list->pdata[i + 1];

		if (strcmp(gone->path, new->path) != 0)
			continue;
		for (guint j = i, end = changes_end(changes, gone->path); j < end; j++) {
			struct change *within = list->pdata[j];

			if (gone->moved_to && within->new->mode)
				tie_two(changes, UNIT_SUCCESSOR, within, gone);
			else if (within->moved_to && !change_is_dir(new))
				tie_two(changes, UNIT_SUCCESSOR, new, within);
		}
	}
}

void group_moves(struct changes *changes)
{
	static const struct pass passes[] = { { true, true }, { false, true }, { true, false } };
	g_autoptr(GPtrArray) deleted = g_ptr_array_new();
	g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);

	tie_sure(changes);
	for (guint i = 0; i < changes->list->len; i++) {
		struct change *change = changes->list->pdata[i];

		if (is_free_source(changes, change) && !(change->flags & FLAGS_QUIET) &&
		    S_ISREG(change->old->mode) && change->old->size > 0)
			g_ptr_array_add(deleted, change);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(passes); i++)
		find_copies(changes, &passes[i], deleted, copies);
	tie_copies(changes, deleted, copies);
	if (changes->units)
		tie_successors(changes);
}
