#include "moves.h"

#include "base/path.h"

/* The moves, keyed by either their from or their to. */
struct move_index {
	GHashTable *by_path;
	size_t longest; /* the length of the longest key */
};

struct moves {
	struct move_index from, to;
};

static void index_add(struct move_index *index, const char *path, const struct move *move)
{
	g_hash_table_insert(index->by_path, (void *)path, (void *)move);
	index->longest = MAX(index->longest, strlen(path));
}

/*
 * Finds the move whose key is path or its deepest ancestor, among keys shorter than *limit. Sets
 * *limit to the key's length, so that the next call finds the next move further up.
 */
static const struct move *next_around(const struct move_index *index, const char *path,
				      size_t *limit)
{
	size_t length = strnlen(path, MIN(index->longest, *limit - 1));
	g_autofree char *head = g_strndup(path, length);

	for (; length > 0; head[--length] = '\0') {
		const struct move *move = NULL;

		if (!path[length] || path[length] == '/')
			move = g_hash_table_lookup(index->by_path, head);
		if (move) {
			*limit = length;
			return move;
		}
	}
	return NULL;
}

static const struct move *innermost(const struct move_index *index, const char *path)
{
	size_t limit = SIZE_MAX;

	return next_around(index, path, &limit);
}

struct moves *moves_index(const GArray *list)
{
	struct moves *moves = g_new0(struct moves, 1);

	moves->from.by_path = g_hash_table_new(g_str_hash, g_str_equal);
	moves->to.by_path = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < list->len; i++) {
		const struct move *move = &g_array_index(list, struct move, i);

		index_add(&moves->from, move->from, move);
		index_add(&moves->to, move->to, move);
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

bool moves_start_at(const struct moves *moves, const char *dir)
{
	return g_hash_table_contains(moves->from.by_path, dir);
}

bool moves_take(const struct moves *moves, const char *path)
{
	return innermost(&moves->from, path) != NULL;
}

static void mark_around(GHashTable *marked, const struct move_index *index, const char *path)
{
	size_t limit = SIZE_MAX;
	const struct move *move;

	while ((move = next_around(index, path, &limit)))
		g_hash_table_add(marked, (void *)move);
}

void moves_mark_from(const struct moves *moves, const char *path, GHashTable *marked)
{
	mark_around(marked, &moves->from, path);
}

void moves_mark_to(const struct moves *moves, const char *path, GHashTable *marked)
{
	mark_around(marked, &moves->to, path);
}
