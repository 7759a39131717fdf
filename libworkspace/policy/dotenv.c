/* Reads NAME=VALUE files. Readers differ, so a value is taken to be as long as any would take it.
 */

#include "policy/dotenv.h"

#include "base/scoped.h"
#include "policy/placeholder.h"

#define BLANKS " \t"
#define LINE_ENDS "\r\n"
#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.-"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* One line, or an assignment that spans several. */
struct dotenv_entry {
	const char *start, *end; /* without the line's end */
	char *name;              /* NULL unless it is an assignment */
	char *value;
	const char *value_start, *value_end; /* within its quotes */
	const char *rest;                    /* blanks and a comment */
};

static void entry_clear(void *data)
{
	struct dotenv_entry *entry = data;

	g_free(entry->name);
	g_free(entry->value);
}

static const char *skip_blanks(const char *at)
{
	return at + strspn(at, BLANKS);
}

static const char *line_end(const char *at)
{
	return at + strcspn(at, LINE_ENDS);
}

static const char *next_line(const char *end)
{
	return end + (g_str_has_prefix(end, "\r\n") ? 2 : *end != '\0');
}

/* Sets the name, and returns the start of the value. NULL if the line assigns nothing. */
static const char *read_name(struct dotenv_entry *entry)
{
	static const char *const keywords[] = { "export", "set", "SET", "declare -x" };
	const char *at = skip_blanks(entry->start);

	for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++) {
		size_t length = strlen(keywords[i]);

		if (strncmp(at, keywords[i], length) == 0 && strspn(at + length, BLANKS))
			at = skip_blanks(at + length);
	}

	size_t length = strspn(at, NAME_CHARACTERS);
	const char *sign = skip_blanks(at + length);

	if (!length || (*sign != '=' && !g_str_has_prefix(sign, ": ")))
		return NULL;
	entry->name = g_strndup(at, length);
	return skip_blanks(sign + 1);
}

/* The quote that closes the one at open, or the end of the text. */
static const char *closing_quote(const char *open)
{
	const char *at = open + 1;

	while (*at && *at != *open)
		at += *at == '\\' && at[1] ? 2 : 1;
	return *at ? at : strchrnul(open + 1, *open);
}

/* The end of an unquoted value. A backslash continues the line, and so does a key in PEM. */
static const char *bare_end(const char *start)
{
	const char *end = line_end(start);

	if (g_strstr_len(start, end - start, "-----BEGIN"))
		return line_end(strstr(start, "-----END") ?: strchr(start, '\0'));
	while (*end && end > start && end[-1] == '\\')
		end = line_end(next_line(end));
	for (const char *at = start; at < end; at++)
		if (*at == '#' && strchr(BLANKS, at[-1]))
			end = at;
	while (end > start && strchr(BLANKS, end[-1]))
		end--;
	return end;
}

static char *unescape(const char *start, const char *end)
{
	GString *value = g_string_new(NULL);

	for (const char *at = start; at < end; at++) {
		bool is_escape = *at == '\\' && at + 1 < end && strchr("n\"\\$", at[1]);

		at += is_escape;
		g_string_append_c(value, is_escape && *at == 'n' ? '\n' : *at);
	}
	return g_string_free(value, false);
}

static void read_value(struct dotenv_entry *entry, const char *start)
{
	const char *close = *start && strchr("\"'`", *start) ? closing_quote(start) : NULL;
	const char *after = close ? close + (*close != '\0') : start;
	const char *next = skip_blanks(after);
	bool is_quoted =
		close && *close && (next == line_end(next) || (*next == '#' && next > after));

	entry->value_start = start + is_quoted;
	entry->value_end = is_quoted ? close : bare_end(after);
	entry->rest = entry->value_end + is_quoted;
	entry->end = line_end(entry->rest);
	entry->value =
		is_quoted && *start == '"'
			? unescape(entry->value_start, entry->value_end)
			: g_strndup(entry->value_start, entry->value_end - entry->value_start);
}

static GArray *parse(const char *text)
{
	GArray *entries = owning_array(sizeof(struct dotenv_entry), entry_clear);

	if (g_str_has_prefix(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	while (*text) {
		struct dotenv_entry entry = { .start = text, .end = line_end(text) };
		const char *value = read_name(&entry);

		if (value)
			read_value(&entry, value);
		else if (g_str_has_prefix(skip_blanks(text), "-----BEGIN"))
			entry.end = bare_end(skip_blanks(text));
		g_array_append_val(entries, entry);
		text = next_line(entry.end);
	}
	return entries;
}

/* Whether a line that is no assignment, or the rest of one that is, can be shown. */
static bool is_harmless(const char *start, const char *end, bool follows_secret)
{
	g_autofree char *line = g_strstrip(g_strndup(start, end - start));
	size_t length = strlen(line);

	if (*line == '#' || *line == ';')
		return !follows_secret && dotenv_is_plain_comment(line + 1);
	if (*line != '[' || line[length - 1] != ']')
		return !*line;
	line[length - 1] = '\0';
	return dotenv_is_plain_name(line + 1);
}

/* The last line of a value in base64 may look like a name that is given nothing. */
static bool is_assignment(const struct dotenv_entry *entry, bool follows_secret)
{
	if (!entry->name || !dotenv_is_plain_name(entry->name))
		return false;
	return entry->value[strspn(entry->value, "=")] || strchr(entry->name, '_') ||
	       !follows_secret;
}

/* Returns whether it held anything back. */
static bool append_assignment(GString *out, const struct dotenv_entry *entry)
{
	g_autofree char *masked = dotenv_mask_value(entry->name, entry->value);
	bool is_masked = strcmp(masked, entry->value) != 0;

	g_string_append_len(out, entry->start, entry->value_start - entry->start);
	if (is_masked)
		g_string_append(out, masked);
	else
		g_string_append_len(out, entry->value_start, entry->value_end - entry->value_start);
	g_string_append_len(out, entry->value_end, entry->rest - entry->value_end);

	/* To Docker, a comment here is part of the value. */
	if (is_harmless(entry->rest, entry->end, is_masked || dotenv_name_is_secret(entry->name)))
		g_string_append_len(out, entry->rest, entry->end - entry->rest);
	return is_masked;
}

char *dotenv_mask(const char *text)
{
	g_autoptr(GArray) entries = parse(text);
	g_autofree char *filler = placeholder_make("", "");
	GString *out = g_string_new(NULL);
	bool follows_value = false, follows_line = false; /* that was masked */

	for (guint i = 0; i < entries->len; i++) {
		const struct dotenv_entry *entry = &g_array_index(entries, struct dotenv_entry, i);
		bool assigns = is_assignment(entry, follows_value || follows_line);

		follows_value = assigns && append_assignment(out, entry);
		follows_line = !assigns && !is_harmless(entry->start, entry->end, follows_line);
		if (follows_line)
			g_string_append_printf(out, "# %s", filler);
		else if (!assigns)
			g_string_append_len(out, entry->start, entry->end - entry->start);
		g_string_append_len(out, entry->end, next_line(entry->end) - entry->end);
	}
	return g_string_free(out, false);
}

/* A table from each name to its last value. It borrows from entries. */
static GHashTable *values_of(const GArray *entries)
{
	GHashTable *values = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < entries->len; i++) {
		const struct dotenv_entry *entry = &g_array_index(entries, struct dotenv_entry, i);

		if (entry->name)
			g_hash_table_insert(values, entry->name, entry->value);
	}
	return values;
}

char *dotenv_value(const char *text, const char *name)
{
	g_autoptr(GArray) entries = parse(text);
	g_autoptr(GHashTable) values = values_of(entries);
	const char *value = g_hash_table_lookup(values, name);

	return value && *value ? g_strdup(value) : NULL;
}

/* Whether text has a line that other lacks, among those with a placeholder or those without. */
static bool has_own_line(const char *text, const char *other, bool with_placeholder)
{
	g_autofree char *own = g_strdup(text), *others = g_strdup(other);
	g_autoptr(GHashTable) lines = g_hash_table_new(g_str_hash, g_str_equal);

	for (char *rest = others; rest;)
		g_hash_table_add(lines, g_strstrip(strsep(&rest, LINE_ENDS)));
	for (char *rest = own; rest;) {
		const char *line = g_strstrip(strsep(&rest, LINE_ENDS));

		if (*line && placeholder_is_in(line, strlen(line)) == with_placeholder &&
		    !g_hash_table_contains(lines, line))
			return true;
	}
	return false;
}

bool dotenv_loses_value(const char *before, const char *after)
{
	if (has_own_line(after, before, true) && has_own_line(before, after, false))
		return true;

	g_autoptr(GArray) old = parse(before), new = parse(after);
	g_autoptr(GHashTable) values = values_of(old);

	for (guint i = 0; i < new->len; i++) {
		const struct dotenv_entry *entry = &g_array_index(new, struct dotenv_entry, i);
		const char *had = entry->name ? g_hash_table_lookup(values, entry->name) : NULL;

		if (had && *had && !placeholder_is_in(had, strlen(had)) &&
		    placeholder_is_in(entry->value, strlen(entry->value)))
			return true;
	}
	return false;
}
