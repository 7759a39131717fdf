#include "base/text.h"

#include <stdbool.h>

static bool is_harmless(gunichar c)
{
	bool reorders = c == 0x061c || c == 0x200e || c == 0x200f || (c >= 0x2028 && c <= 0x202e) ||
			(c >= 0x2066 && c <= 0x2069);

	return c >= 0x20 && !(c >= 0x7f && c <= 0x9f) && !reorders;
}

/* The size of the harmless character that text starts with, or 0. */
static size_t harmless_size(const char *text, size_t length)
{
	gunichar c = g_utf8_get_char_validated(text, (gssize)length);

	return g_unichar_validate(c) && is_harmless(c) ? (size_t)g_unichar_to_utf8(c, NULL) : 0;
}

static void append_escape(GString *out, unsigned char byte)
{
	if (byte >= '\a' && byte <= '\r')
		g_string_append_printf(out, "\\%c", "abtnvfr"[byte - '\a']);
	else
		g_string_append_printf(out, "\\%03o", byte);
}

static void append_text(GString *out, const char *text, size_t length, bool quoted)
{
	for (size_t at = 0; at < length;) {
		size_t size = harmless_size(text + at, length - at);

		if (quoted && (text[at] == '"' || text[at] == '\\'))
			g_string_append_c(out, '\\');
		if (size)
			g_string_append_len(out, text + at, (gssize)size);
		else
			append_escape(out, text[at]);
		at += MAX(size, 1);
	}
}

void text_append_safe(GString *out, const char *text, size_t length)
{
	append_text(out, text, length, false);
}

char *text_safe(const char *text)
{
	GString *out = g_string_new(NULL);

	text_append_safe(out, text, strlen(text));
	return g_string_free(out, false);
}

char *text_quote_path(const char *path)
{
	g_autoptr(GString) escaped = g_string_new(NULL);
	size_t length = strlen(path);

	append_text(escaped, path, length, true);
	return escaped->len == length ? g_strdup(path) : g_strdup_printf("\"%s\"", escaped->str);
}

#define WORD_MAX 40

/* Edits that turn a into b; swapping two neighbours counts as one. */
static size_t distance(const char *a, const char *b)
{
	size_t cost[WORD_MAX + 1][WORD_MAX + 1];
	size_t rows = strnlen(a, WORD_MAX), columns = strnlen(b, WORD_MAX);

	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			size_t best = MAX(i, j);

			if (i && j) {
				best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
				best = MIN(best, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[rows][columns];
}

const char *text_closest(const char *word, const char *const *candidates)
{
	const char *closest = NULL;
	size_t limit = strlen(word) > 4 ? 3 : 2;

	for (; *candidates; candidates++) {
		bool shortened = strlen(word) >= 3 && g_str_has_prefix(*candidates, word);
		size_t edits = shortened ? 1 : distance(word, *candidates);

		if (edits < limit) {
			closest = *candidates;
			limit = edits;
		}
	}
	return closest;
}

char *text_quote_word(const char *word)
{
	const char *at = word;

	while (*at && (g_ascii_isalnum(*at) || strchr("/._-:@+,=", *at)))
		at++;
	return *at || at == word ? g_shell_quote(word) : g_strdup(word);
}

char *text_abridge(const char *text, int characters)
{
	GString *line = g_string_new(NULL);
	bool gap = false;

	for (int count = 0; *text; text = g_utf8_next_char(text)) {
		gunichar character = g_utf8_get_char(text);

		if (g_unichar_isspace(character) || g_unichar_iscntrl(character)) {
			gap = line->len > 0;
			continue;
		}
		if ((count += 1 + gap) > characters) {
			g_string_append(line, "...");
			break;
		}
		if (gap)
			g_string_append_c(line, ' ');
		g_string_append_unichar(line, character);
		gap = false;
	}
	return g_string_free(line, FALSE);
}
