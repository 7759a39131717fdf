#include "changes/internal.h"

#include <stdbool.h>
#include <stdlib.h>

/*
 * Finds similar texts by MinHash: texts that are alike mostly agree in their lowest line hashes, so
 * those serve as keys. A key that many texts share, such as a licence's line, keeps only a few.
 */
#define KEYS 16
#define TEXTS_PER_KEY 4

struct hashed_line {
	guint32 hash, size;
};

struct hashed_text {
	GArray *lines; /* in order of hash */
	size_t size;
	void *owner; /* NULL once taken */
};

struct similar {
	GPtrArray *texts;
	GHashTable *by_key; /* a hash to TEXTS_PER_KEY struct hashed_text pointers */
};

static int compare_lines(const void *a, const void *b)
{
	guint32 left = ((const struct hashed_line *)a)->hash,
		right = ((const struct hashed_line *)b)->hash;

	return (left > right) - (left < right);
}

static struct hashed_text *text_new(GBytes *bytes, void *owner)
{
	struct hashed_text *text = g_new(struct hashed_text, 1);
	const unsigned char *data = g_bytes_get_data(bytes, &text->size);
	const struct hashed_line start = { 2166136261U, 0 }; /* FNV-1a */
	struct hashed_line line = start;

	text->owner = owner;
	text->lines = g_array_new(false, false, sizeof(struct hashed_line));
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

static void text_free(struct hashed_text *text)
{
	g_array_unref(text->lines);
	g_free(text);
}
DEFINE_SCOPED(hashed_text, text_free)

/* Fills keys with the text's lowest distinct line hashes, and returns how many there are. */
static guint keys_of(const struct hashed_text *text, guint32 keys[KEYS])
{
	guint count = 0;

	for (guint i = 0; i < text->lines->len && count < KEYS; i++) {
		guint32 hash = g_array_index(text->lines, struct hashed_line, i).hash;

		if (!count || keys[count - 1] != hash)
			keys[count++] = hash;
	}
	return count;
}

/* The share of the larger text's bytes that are in lines common to both, from 0 to 1. */
static double similarity(const struct hashed_text *a, const struct hashed_text *b)
{
	size_t shared = 0;

	if (MIN(a->size, b->size) * 2 < MAX(a->size, b->size))
		return 0;
	for (guint i = 0, j = 0; i < a->lines->len && j < b->lines->len;) {
		const struct hashed_line *line = &g_array_index(a->lines, struct hashed_line, i);
		int order = compare_lines(line, &g_array_index(b->lines, struct hashed_line, j));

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
	struct hashed_text *added = text_new(text, owner);
	guint32 keys[KEYS];

	g_ptr_array_add(similar->texts, added);
	for (guint i = keys_of(added, keys); i-- > 0;) {
		struct hashed_text **slots =
			g_hash_table_lookup(similar->by_key, GUINT_TO_POINTER(keys[i]));
		guint vacant = 0;

		if (!slots) {
			slots = g_new0(struct hashed_text *, TEXTS_PER_KEY);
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
	scoped(hashed_text) wanted = text_new(text, NULL);
	g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
	struct hashed_text *best = NULL;
	double best_similarity = 0;
	guint32 keys[KEYS];

	for (guint i = keys_of(wanted, keys); i-- > 0;) {
		struct hashed_text **slots =
			g_hash_table_lookup(similar->by_key, GUINT_TO_POINTER(keys[i]));

		for (guint j = 0; slots && j < TEXTS_PER_KEY && slots[j]; j++) {
			bool is_open = slots[j]->owner && g_hash_table_add(tried, slots[j]);
			double found = is_open ? similarity(wanted, slots[j]) : 0;

			if (found > best_similarity) {
				best = slots[j];
				best_similarity = found;
			}
		}
	}
	return best && best_similarity >= 0.5 ? g_steal_pointer(&best->owner) : NULL;
}
