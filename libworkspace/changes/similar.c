#include "changes/internal.h"

#include <stdbool.h>
#include <stdlib.h>

/*
 * Texts that are alike mostly agree in their lowest line hashes, so those serve as keys. A key that
 * many texts have, as a licence's lines would be, leads to only a few of them.
 */
#define KEYS 16
#define TEXTS_PER_KEY 4

struct line {
	guint32 hash, size;
};

struct text {
	GArray *lines; /* in order of hash */
	size_t size;
	void *owner; /* NULL once taken */
};

struct similar {
	GPtrArray *texts;
	GHashTable *by_key; /* a hash to TEXTS_PER_KEY struct text pointers */
};

static int compare_lines(const void *a, const void *b)
{
	guint32 left = ((const struct line *)a)->hash, right = ((const struct line *)b)->hash;

	return (left > right) - (left < right);
}

static struct text *text_new(GBytes *bytes, void *owner)
{
	struct text *text = g_new(struct text, 1);
	const unsigned char *data = g_bytes_get_data(bytes, &text->size);
	const struct line start = { 2166136261U, 0 }; /* FNV-1a */
	struct line line = start;

	text->owner = owner;
	text->lines = g_array_new(false, false, sizeof(struct line));
	for (size_t i = 0; i < text->size; i++) {
		line.hash = (line.hash ^ data[i]) * 16777619U;
		line.size++;
		if (data[i] == '\n' || i + 1 == text->size) {
			g_array_append_val(text->lines, line);
			line = start;
		}
	}
	g_array_sort(text->lines, compare_lines);
	return text;
}

static void text_free(struct text *text)
{
	g_array_unref(text->lines);
	g_free(text);
}
DEFINE_SCOPED(text, text_free)

static guint keys_of(const struct text *text, guint32 keys[KEYS])
{
	guint count = 0;

	for (guint i = 0; i < text->lines->len && count < KEYS; i++) {
		guint32 hash = g_array_index(text->lines, struct line, i).hash;

		if (!count || keys[count - 1] != hash)
			keys[count++] = hash;
	}
	return count;
}

/* The part of the larger text that both have, from 0 to 1. */
static double likeness(const struct text *a, const struct text *b)
{
	size_t shared = 0;

	if (MIN(a->size, b->size) * 2 < MAX(a->size, b->size))
		return 0;
	for (guint i = 0, j = 0; i < a->lines->len && j < b->lines->len;) {
		const struct line *line = &g_array_index(a->lines, struct line, i);
		int order = compare_lines(line, &g_array_index(b->lines, struct line, j));

		shared += order == 0 ? line->size : 0;
		i += order <= 0;
		j += order >= 0;
	}
	return (double)shared / (double)MAX(a->size, b->size);
}

struct similar *similar_new(void)
{
	struct similar *similar = g_new(struct similar, 1);

	similar->texts = g_ptr_array_new_with_free_func((GDestroyNotify)text_free);
	similar->by_key = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return similar;
}

void similar_free(struct similar *similar)
{
	g_ptr_array_unref(similar->texts);
	g_hash_table_unref(similar->by_key);
	g_free(similar);
}

void similar_add(struct similar *similar, GBytes *text, void *owner)
{
	struct text *added = text_new(text, owner);
	guint32 keys[KEYS];

	g_ptr_array_add(similar->texts, added);
	for (guint i = keys_of(added, keys); i-- > 0;) {
		struct text **slots =
			g_hash_table_lookup(similar->by_key, GUINT_TO_POINTER(keys[i]));
		guint vacant = 0;

		if (!slots) {
			slots = g_new0(struct text *, TEXTS_PER_KEY);
			g_hash_table_insert(similar->by_key, GUINT_TO_POINTER(keys[i]), slots);
		}
		while (vacant < TEXTS_PER_KEY && slots[vacant])
			vacant++;
		if (vacant < TEXTS_PER_KEY)
			slots[vacant] = added;
	}
}

void *similar_take(struct similar *similar, GBytes *text)
{
	scoped(text) wanted = text_new(text, NULL);
	g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
	struct text *best = NULL;
	double best_likeness = 0;
	guint32 keys[KEYS];

	for (guint i = keys_of(wanted, keys); i-- > 0;) {
		struct text **slots =
			g_hash_table_lookup(similar->by_key, GUINT_TO_POINTER(keys[i]));

		for (guint j = 0; slots && j < TEXTS_PER_KEY && slots[j]; j++) {
			bool is_open = slots[j]->owner && g_hash_table_add(tried, slots[j]);
			double found = is_open ? likeness(wanted, slots[j]) : 0;

			if (found > best_likeness) {
				best = slots[j];
				best_likeness = found;
			}
		}
	}
	return best && best_likeness >= 0.5 ? g_steal_pointer(&best->owner) : NULL;
}
