#include "apply/moving.h"

#include "base/path.h"

bool change_rides_along(const struct changes *changes, const struct change *change)
{
	const char *inside = path_git_component(change->path);
	const struct diff_entry *entry =
		inside ? layer_diff_find(changes->diff, change->path) : NULL;

	if (!entry || !change->new->mode)
		return entry && entry->carried;

	const char *from = entry->came_from;
	const struct diff_entry *source = from ? layer_diff_find(changes->diff, from) : NULL;
	if (!source || g_strcmp0(inside, path_git_component(from)) != 0 ||
	    change->new->mode != source->old.mode)
		return false;
	return version_same_data(changes->diff->store, &source->old, change->new) == 1;
}

/* Whether a move would do more than was asked if it went ahead of this change, which stays. */
static bool holds_moves_back(const struct changes *changes, const struct change *change)
{
	if (change->implied || change_rides_along(changes, change))
		return false;
	return !(change->flags & FLAGS_QUIET) || change->flags & FLAGS_GUARDED;
}

static bool is_possible(const struct move *move)
{
	struct file_info info;

	return !path_git_component(move->from) && !path_git_component(move->to) &&
	       real_stat(move->from, &info) == 0 && S_ISDIR(info.mode);
}

static bool stays(const struct move *move)
{
	return strcmp(move->from, move->to) == 0;
}

/* A directory that the view keeps in its place must not go along with one above it. */
static void add_staying(GArray *list, const GArray *all)
{
	g_autoptr(GArray) chosen = g_array_copy(list);
	scoped(moves) moves = moves_index(chosen);

	for (guint i = 0; i < all->len; i++) {
		const struct move *move = &g_array_index(all, struct move, i);

		if (stays(move) && moves_take(moves, move->from))
			g_array_append_vals(list, move, 1);
	}
}

void moves_choose(GArray *list, const struct changes *changes, GHashTable *taken)
{
	const GArray *all = changes->diff->moves;
	scoped(moves) moves = moves_index(all);
	g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) spoiled = g_hash_table_new(NULL, NULL);

	for (guint i = 0; all->len && i < changes->list->len; i++) {
		const struct change *change = changes->list->pdata[i];
		const char *names[] = { change->path, change->old_path };

		if (g_hash_table_contains(taken, change)) {
			moves_mark_to(moves, change->path, asked);
			continue;
		}
		for (int j = 0; j < 2 && names[j] && holds_moves_back(changes, change); j++) {
			moves_mark_from(moves, names[j], spoiled);
			moves_mark_to(moves, names[j], spoiled);
		}
	}
	for (guint i = 0; i < all->len; i++) {
		const struct move *move = &g_array_index(all, struct move, i);

		if (g_hash_table_contains(asked, move) && !g_hash_table_contains(spoiled, move) &&
		    !stays(move) && is_possible(move))
			g_array_append_vals(list, move, 1);
	}
	add_staying(list, all);
}
