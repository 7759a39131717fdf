/* The syntax of config files: lines, sections, comments and quotes. */

#include "policy/config.h"

/* ASCII blanks, Ctrl-Z, no-break, zero-width and ideographic spaces, and the byte order mark. */
static const char *const blanks[] = {
	" ", "\t", "\f", "\v", "\x1a", "\u00a0", "\u202f", "\u200b", "\u3000", "\ufeff",
};

static const struct quotes {
	const char *open, *close;
} quote_pairs[] = {
	{ "\"", "\"" },
	{ "'", "'" },
	{ "\u201c", "\u201d" },
	{ "\u2018", "\u2019" },
};

int ini_split(GBytes *content, char ***lines, struct ws_error *err)
{
	size_t size;
	const char *data = g_bytes_get_data(content, &size) ?: "";
	/* GLib has no call that picks the encoding by the byte order mark. */
	bool is_utf16 = size >= 2 && (!memcmp(data, "\xff\xfe", 2) || !memcmp(data, "\xfe\xff", 2));
	g_autofree char *text =
		is_utf16 ? g_convert(data, (gssize)size, "UTF-8", "UTF-16", NULL, &size, NULL)
			 : g_strndup(data, size);

	if (!text || strlen(text) != size) {
		int rc = ws_refuse(err, EILSEQ, "this is not a text file");

		ws_hint(err, "Save it as UTF-8.");
		return rc;
	}
	/* Raw, because a path need not be valid UTF-8. */
	*lines = g_regex_split_simple("\r\n?|\n", text, G_REGEX_RAW, 0);
	return 0;
}

/* Returns the length in bytes of the blank that text starts with, or 0. */
static size_t blank_at(const char *text)
{
	for (size_t i = 0; i < G_N_ELEMENTS(blanks); i++)
		if (strncmp(text, blanks[i], strlen(blanks[i])) == 0)
			return strlen(blanks[i]);
	return 0;
}

static const char *skip_blanks(const char *text)
{
	for (size_t length; (length = blank_at(text));)
		text += length;
	return text;
}

static bool is_line_end(const char *text)
{
	return !*text || *text == '#' || *text == ';';
}

/* Copies an unquoted value, without trailing blanks or a comment that follows a blank. */
static char *take_bare(const char *text)
{
	const char *end = text;

	for (;;) {
		const char *next = skip_blanks(end);

		if (!*next || (next != end && is_line_end(next)))
			return g_strndup(text, end - text);
		end = next + 1;
	}
}

static int reject(struct ws_error *err, const char *why, const char *hint)
{
	int rc = ws_refuse(err, EINVAL, "%s", why);

	ws_hint(err, "%s", hint);
	return rc;
}

/* Sets *value to the first head bytes of text, followed by the quoted part without its quotes. */
static int take_quoted(const char *text, size_t head, const struct quotes *quotes, char **value,
		       struct ws_error *err)
{
	const char *start = text + head + strlen(quotes->open);
	const char *end = strstr(start, quotes->close);

	if (!end)
		return reject(err, "a quote is not closed", "Close it on the same line.");
	if (!is_line_end(skip_blanks(end + strlen(quotes->close))))
		return reject(err, "there is more after the closing quote",
			      "Give one value a line; a key may repeat.");
	*value = g_strdup_printf("%.*s%.*s", (int)head, text, (int)(end - start), start);
	return 0;
}

static bool is_list(const char *value)
{
	return strstr(value, ", ") || g_str_has_suffix(value, ",") ||
	       g_str_has_prefix(value, "[\"") || g_str_has_prefix(value, "['");
}

static int take_value(const char *text, char **value, struct ws_error *err)
{
	/* In NAME="VALUE" the quotes mean what they do in a shell. */
	size_t name = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
	size_t head = name && text[name] == '=' ? name + 1 : 0;

	for (size_t i = 0; i < G_N_ELEMENTS(quote_pairs); i++)
		if (g_str_has_prefix(text + head, quote_pairs[i].open))
			return take_quoted(text, head, &quote_pairs[i], value, err);
	if (is_line_end(text))
		return 0;
	*value = take_bare(text);
	if (is_list(*value))
		return reject(err, "a value cannot be a list",
			      "Give one value a line; a key may repeat. Quote a value that has a "
			      "comma in it.");
	return 0;
}

/* Sets *name to the normalized key or section name. Returns the text after it. */
static const char *take_name(const char *text, char **name)
{
	size_t length = 0;

	while (text[length] && !strchr("=:\"'", text[length]) && !blank_at(text + length))
		length++;
	*name = g_strdelimit(g_ascii_strdown(text, (gssize)length), "_", '-');
	return skip_blanks(text + length);
}

/* Finds the first ']' that ends the line or precedes a comment. A path may contain others. */
static const char *section_end(const char *text)
{
	while ((text = strchr(text, ']')) && !is_line_end(skip_blanks(text + 1)))
		text++;
	return text;
}

static int parse_section(struct ini_line *line, const char *text, struct ws_error *err)
{
	const char *end = section_end(text);

	if (!end)
		return reject(err, "a section's line must end in ']'",
			      "Write it as [default], on a line of its own.");

	g_autofree char *inside = g_strndup(text + 1, end - text - 1);
	const char *rest = take_name(skip_blanks(inside), &line->name);

	line->kind = INI_SECTION;
	return take_value(*rest == ':' ? skip_blanks(rest + 1) : rest, &line->value, err);
}

int ini_parse_line(struct ini_line *line, const char *text, struct ws_error *err)
{
	*line = (struct ini_line){ .kind = INI_BLANK };
	text = skip_blanks(text);
	if (is_line_end(text))
		return 0;
	if (*text == '[')
		return parse_section(line, text, err);

	const char *rest = take_name(g_str_has_prefix(text, "--") ? text + 2 : text, &line->name);

	line->kind = INI_ENTRY;
	if (is_line_end(rest))
		return 0;
	if (*rest != '=' && *rest != ':')
		return error_invalid(err, line->name, "is not followed by '='",
				     "Write KEY = VALUE, or start a comment with '#'.");
	if (rest[1] == '=')
		return reject(err, "there is one '=' too many", "Write KEY = VALUE.");

	int rc = take_value(skip_blanks(rest + 1), &line->value, err);

	if (rc == 0 && !line->value)
		line->value = g_strdup("");
	return rc;
}

void ini_line_clear(struct ini_line *line)
{
	g_free(line->name);
	g_free(line->value);
}
