#include "apply/moves.h"

#include "base/path.h"

/* The moves by one of their two paths. */
struct side {
	GHashTable *by_path;
	size_t longest;
};

struct moves {
	struct side from, to;
};

static void side_add(struct side *side, const char *path, const struct move *move)
{
	g_hash_table_insert(side->by_path, (void *)path, (void *)move);
	side->longest = MAX(side->longest, strlen(path));
}

/* The innermost move that holds path in fewer than *limit bytes. Lowers *limit for the next. */
static const struct move *next_around(const struct side *side, const char *path, size_t *limit)
{
	size_t length = strnlen(path, MIN(side->longest, *limit - 1));
	g_autofree char *head = g_strndup(path, length);

	for (; length > 0; head[--length] = '\0') {
		const struct move *move = NULL;

		if (!path[length] || path[length] == '/')
			move = g_hash_table_lookup(side->by_path, head);
		if (move) {
			*limit = length;
			return move;
		}
	}
	return NULL;
}

static const struct move *innermost(const struct side *side, const char *path)
{
	size_t limit = SIZE_MAX;

	return next_around(side, path, &limit);
}

struct moves *moves_index(const GArray *list)
{
	struct moves *moves = g_new0(struct moves, 1);

	moves->from.by_path = g_hash_table_new(g_str_hash, g_str_equal);
	moves->to.by_path = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < list->len; i++) {
		const struct move *move = &g_array_index(list, struct move, i);

		side_add(&moves->from, move->from, move);
		side_add(&moves->to, move->to, move);
	}
	return moves;
}

void moves_free(struct moves *moves)
{
	g_hash_table_unref(moves->from.by_path);
	g_hash_table_unref(moves->to.by_path);
	g_free(moves);
}

char *moves_destination(const struct moves *moves, const char *path)
{
	const struct move *move = innermost(&moves->from, path);

	return move ? path_rebase(path, move->from, move->to) : g_strdup(path);
}

char *moves_source(const struct moves *moves, const char *path)
{
	const struct move *move = innermost(&moves->to, path);
	g_autofree char *source = move ? path_rebase(path, move->to, move->from) : g_strdup(path);

	return innermost(&moves->from, source) == move ? g_steal_pointer(&source) : NULL;
}

bool moves_carry(const struct moves *moves, const char *from, const char *to)
{
	g_autofree char *source = moves_source(moves, to);

	return g_strcmp0(source, from) == 0;
}

bool change_rides_along(const struct changes *changes, const struct change *change)
{
	const char *inside = path_git_component(change->path);
	const char *was_inside = change->old_path ? path_git_component(change->old_path) : NULL;

	if (!inside || g_strcmp0(inside, was_inside) != 0 || change->new->mode != change->old->mode)
		return false;
	return version_same_data(changes->scan->store, change->old, change->new) == 1;
}

static void mark_around(GHashTable *marked, const struct side *side, const char *path)
{
	size_t limit = SIZE_MAX;
	const struct move *move;

	while ((move = next_around(side, path, &limit)))
		g_hash_table_add(marked, (void *)move);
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

		if (stays(move) && innermost(&moves->from, move->from))
			g_array_append_vals(list, move, 1);
	}
}

void moves_choose(GArray *list, const struct changes *changes, GHashTable *taken)
{
	const GArray *all = changes->scan->moves;
	scoped(moves) moves = moves_index(all);
	g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) spoiled = g_hash_table_new(NULL, NULL);

	for (guint i = 0; all->len && i < changes->list->len; i++) {
		const struct change *change = changes->list->pdata[i];
		const char *names[] = { change->path, change->old_path };

		if (g_hash_table_contains(taken, change)) {
			mark_around(asked, &moves->to, change->path);
			continue;
		}
		for (int j = 0; j < 2 && names[j] && holds_moves_back(changes, change); j++) {
			mark_around(spoiled, &moves->from, names[j]);
			mark_around(spoiled, &moves->to, names[j]);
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

/* What is in a moved directory without the scan having seen it was hidden. */
static void warn_in(const struct scan *scan, const char *from, const char *to, GPtrArray *warnings)
{
	g_autoptr(GPtrArray) names = NULL;

	if (real_list(to, &names) < 0)
		return;
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *old = path_join(from, names->pdata[i]);
		g_autofree char *new = path_join(to, names->pdata[i]);
		struct file_info info;

		if (scan_find(scan, old) || scan_find(scan, new) || real_stat(new, &info) < 0 ||
		    policy_access(scan->policy, new, info.mode) == ACCESS_HIDDEN)
			continue;
		g_ptr_array_add(warnings,
				g_strdup_printf("The hidden '%s' has moved to '%s', where the "
						"sandbox can read it. 'cowfs undo' moves it back.",
						old, new));
	}
}

void moves_warn_of_revealed(const struct scan *scan, const GArray *list, GPtrArray *warnings)
{
	scoped(moves) moves = moves_index(list);

	for (guint i = 0; list->len && i < scan->touches->len; i++) {
		const struct touch *touch = scan->touches->pdata[i];

		if (S_ISDIR(touch->new.mode) && touch->came_from &&
		    moves_carry(moves, touch->came_from, touch->path))
			warn_in(scan, touch->came_from, touch->path, warnings);
	}
}
