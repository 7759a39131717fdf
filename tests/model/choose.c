#include "choose.h"

#include "describe.h"

#include "base/path.h"
#include "base/real.h"
#include "base/text.h"

#include <inttypes.h>
#include <limits.h>

#define DEPTH_MAX 6
#define PAST_MERGE_LIMIT (17 << 20)

static bool one_in(GRand *rand, int count)
{
	return g_rand_int_range(rand, 0, count) == 0;
}

/* Few names, so that they often meet. */
static char *any_name(GRand *rand)
{
	static const char *const names[] = {
		"a", "b", "c", "d", "e", "f", "g h", ".wh.a", "\xff\n"
	};

	if (one_in(rand, 100))
		return g_strnfill(g_rand_int_range(rand, NAME_MAX, NAME_MAX + 2), 'n');
	return g_strdup(names[g_rand_int_range(rand, 0, G_N_ELEMENTS(names))]);
}

/* Walks down from root and stops somewhere. Returns the absolute path. */
static char *wander(GRand *rand, const char *root)
{
	char *path = g_strdup(root);

	for (int depth = 0; depth < DEPTH_MAX && (depth == 0 || !one_in(rand, 3)); depth++) {
		g_autoptr(GPtrArray) names = NULL;

		if (real_list(path, &names) < 0 || names->len == 0)
			break;
		g_autofree char *parent = path;
		g_ptr_array_sort(names, path_compare_elements);
		path = path_join(parent, names->pdata[g_rand_int_range(rand, 0, (int)names->len)]);
	}
	return path;
}

static char *existing_path(GRand *rand, const char *root, GFileTest test)
{
	for (int tries = 0; tries < 16; tries++) {
		g_autofree char *path = wander(rand, root);
		const char *below = path_below(path, root);
		/* Were the top directories hit often, the tree would never grow. */
		bool spared = !strchr(below, '/') && !one_in(rand, 4);

		if (*below && !spared && g_file_test(path, test))
			return g_strdup(below);
	}
	return any_name(rand);
}

char *choose_path(GRand *rand, const char *root, enum target target)
{
	if (target == TARGET_NONE)
		return g_strdup("");
	if (one_in(rand, 12))
		target = g_rand_int_range(rand, TARGET_ANY, TARGET_FRESH + 1);
	if (target == TARGET_ANY)
		return existing_path(rand, root, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK);
	if (target == TARGET_FILE)
		return existing_path(rand, root, G_FILE_TEST_IS_REGULAR);
	if (target == TARGET_DIRECTORY)
		return existing_path(rand, root, G_FILE_TEST_IS_DIR);

	g_autofree char *name = any_name(rand);
	g_autofree char *dir =
		one_in(rand, 12) ? NULL : existing_path(rand, root, G_FILE_TEST_IS_DIR);
	return dir ? path_join(dir, name) : g_strdup(name);
}

static const struct call_kind *choose_kind(GRand *rand, unsigned avoided)
{
	const struct call_kind *chosen = call_kinds;
	int total = 0;

	for (const struct call_kind *kind = call_kinds; kind->name; kind++) {
		if (kind->traits & avoided)
			continue;
		total += kind->weight;
		if (g_rand_int_range(rand, 0, total) < kind->weight)
			chosen = kind;
	}
	return chosen;
}

/* Small more often than large, and often at the edge of a page. */
static int64_t choose_amount(GRand *rand)
{
	if (one_in(rand, 4))
		return 4096 * g_rand_int_range(rand, 1, 4) + g_rand_int_range(rand, -1, 2);
	return g_rand_int_range(rand, 0, 1 << g_rand_int_range(rand, 0, 19));
}

void operation_choose(struct operation *out, GRand *rand, const struct side *reference,
		      unsigned avoided)
{
	const struct call_kind *kind = choose_kind(rand, avoided);
	int slot = g_rand_int_range(rand, 0, SLOTS);
	bool held = (kind->traits & TAKES_OPEN_FILE) && reference->slots[slot] >= 0 &&
		    !(avoided & ESCAPES_INOTIFY) && one_in(rand, 2);

	out->kind = kind;
	out->slot = held || strcmp(kind->name, "hold") == 0 ? slot : NO_SLOT;
	out->path = choose_path(rand, reference->root, held ? TARGET_NONE : kind->path);
	out->other = choose_path(rand, reference->root, kind->other);
	out->offset = one_in(rand, 150) ? PAST_MERGE_LIMIT : choose_amount(rand);
	out->size = 1 + choose_amount(rand);
	out->dice = g_rand_int(rand);
}

char *operation_text(const struct operation *operation)
{
	GString *text = g_string_new(operation->kind->name);
	const char *paths[] = { operation->path, operation->other };

	if (operation->slot != NO_SLOT)
		g_string_append_printf(text, " <%d>", operation->slot);
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		g_autofree char *safe = text_safe(paths[i]);

		if (*safe)
			g_string_append_printf(text, " '%s'", safe);
	}
	if (operation->kind->traits & TAKES_OPEN_FILE)
		g_string_append_printf(text, " %" PRId64 "+%" PRId64, operation->offset,
				       operation->size);
	return g_string_free(text, false);
}

void operation_clear(struct operation *operation)
{
	g_free(operation->path);
	g_free(operation->other);
}
