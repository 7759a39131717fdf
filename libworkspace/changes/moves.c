#include "base/path.h"
#include "changes/internal.h"

#include <assert.h>

/*
 * Groups the moves that cannot be renames and so stay two changes: those into or out of the project
 * or an ignored or scratch directory, and those onto another file.
 */

/* A new file is compared with at most so many deleted ones in each pass. */
#define CANDIDATES_MAX 8

/* What a copy must share with the deleted file. by_size asks for equal content, else similar. */
struct copy_pass {
	bool by_name, by_size;
};

static void group_two(struct changes *changes, enum group_kind kind, struct change *first,
		      struct change *second)
{
	changes_add_group(changes, kind, (void *[]){ first, second }, 2);
}

static void add_move(struct changes *changes, struct change *from, struct change *to)
{
	assert(!from->moved_to && !to->moved_from);
	from->moved_to = to;
	to->moved_from = from;
	flag_if_moved_into_state(changes, to);
	group_two(changes, GROUP_MOVE, to, from);
}

static bool can_be_source(const struct changes *changes, const struct change *change)
{
	return change->kind == CHANGE_DELETED && !change->implied && !change->moved_to &&
	       !changes_below_git(changes, change->path);
}

static bool can_be_target(const struct change *change)
{
	return change->new->mode && !change->implied && !change->old_path && !change->moved_from;
}

/* A new array of those of some that would get FLAG_DESTROYS. The flag is left clear. */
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

/*
 * Whether from puts another file at the old path of to. A move within one directory does not count,
 * since editors make their backups that way.
 */
static bool has_taken_name(const struct change *from, const struct change *to)
{
	g_autofree char *old_dir = path_parent(from->path), *new_dir = path_parent(to->path);

	return from->new->mode && !from->old_path && !(from->flags & FLAGS_DISPOSABLE) &&
	       from->new->node != to->new->node &&strcmp(old_dir, new_dir) != 0;
}

/* Groups the moves that the sandbox made with rename(2), as the layer has recorded. */
static void group_recorded(struct changes *changes)
{
	const GPtrArray *list = changes->list;
	g_autoptr(GPtrArray) replaced = g_ptr_array_new();
	g_autoptr(GHashTable) targets = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < list->len; i++) {
		struct change *to = list->pdata[i];
		const char *origin = can_be_target(to)
					     ? layer_diff_find(changes->diff, to->path)->came_from
					     : NULL;
		struct change *from = origin ? changes_find(changes, origin, false) : NULL;

		if (!from)
			continue;
		if (can_be_source(changes, from))
			add_move(changes, from, to);
		else if (has_taken_name(from, to) && g_hash_table_insert(targets, from, to))
			g_ptr_array_add(replaced, from);
	}

	g_autoptr(GPtrArray) waiting = find_destroying(changes, replaced);
	for (guint i = 0; i < waiting->len; i++)
		group_two(changes, GROUP_SUCCESSOR, waiting->pdata[i],
			  g_hash_table_lookup(targets, waiting->pdata[i]));
}

static char *key_of(const struct copy_pass *pass, const char *path, const struct version *version)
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

/* Removes from candidates the deletion of which copy is a copy, and returns it; or NULL. */
static struct change *take_original(struct store *store, const struct copy_pass *pass,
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

/* Matches added files with deleted ones. copies maps each of a pair to the other. */
static void find_copies(const struct changes *changes, const struct copy_pass *pass,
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

/*
 * Groups each deletion with its copy. Builds copy their sources, so an ignored or scratch copy
 * counts as a move only if git lacks the deleted file.
 */
static void group_copies(struct changes *changes, const GPtrArray *deleted, GHashTable *copies)
{
	g_autoptr(GPtrArray) doubtful = g_ptr_array_new();

	for (guint i = 0; i < deleted->len; i++) {
		struct change *to = g_hash_table_lookup(copies, deleted->pdata[i]);

		if (to && to->flags & FLAGS_DISPOSABLE)
			g_ptr_array_add(doubtful, deleted->pdata[i]);
		else if (to)
			add_move(changes, deleted->pdata[i], to);
	}

	g_autoptr(GPtrArray) moved = find_destroying(changes, doubtful);
	for (guint i = 0; i < moved->len; i++)
		add_move(changes, moved->pdata[i], g_hash_table_lookup(copies, moved->pdata[i]));
}

/* Where a file and a directory swap, the new one cannot be applied until the old one has moved. */
static void group_successors(struct changes *changes)
{
	const GPtrArray *list = changes->list;

	for (guint i = 0; i + 1 < list->len; i++) {
		struct change *gone = list->pdata[i], *new = list->pdata[i + 1];

		if (strcmp(gone->path, new->path) != 0)
			continue;
		for (guint j = i, end = changes_end(changes, gone->path); j < end; j++) {
			struct change *within = list->pdata[j];

			if (gone->moved_to && within->new->mode)
				group_two(changes, GROUP_SUCCESSOR, within, gone);
			else if (within->moved_to && !change_is_dir(new))
				group_two(changes, GROUP_SUCCESSOR, new, within);
		}
	}
}

void group_moves(struct changes *changes)
{
	static const struct copy_pass passes[] = { { true, true },
						   { false, true },
						   { true, false } };
	g_autoptr(GPtrArray) deleted = g_ptr_array_new();
	g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);

	group_recorded(changes);
	for (guint i = 0; i < changes->list->len; i++) {
		struct change *change = changes->list->pdata[i];

		if (can_be_source(changes, change) && !(change->flags & FLAGS_DISPOSABLE) &&
		    S_ISREG(change->old->mode) && change->old->size > 0)
			g_ptr_array_add(deleted, change);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(passes); i++)
		find_copies(changes, &passes[i], deleted, copies);
	group_copies(changes, deleted, copies);
	if (changes->groups)
		group_successors(changes);
}
