#include "policy/pattern.h"

#include "base/path.h"
#include "policy/config.h"

#include <fnmatch.h>

const char *pattern_after_home(const char *text)
{
	static const char *const spellings[] = { "~", "$HOME", "${HOME}" };

	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
		size_t length = strlen(spellings[i]);

		if (strncmp(text, spellings[i], length) == 0 &&
		    (text[length] == '/' || !text[length]))
			return text + length;
	}
	return NULL;
}

char *expand_home(const char *text, const char *home)
{
	const char *rest = pattern_after_home(text);

	return rest ? g_strconcat(home, rest, NULL) : g_strdup(text);
}

char *expand_path(const char *text, const char *home, const char *dir)
{
	g_autofree char *path = expand_home(text, home);

	return g_canonicalize_filename(path, dir);
}

/* The first of the wanted characters that no backslash protects, or NULL. */
static const char *find_unescaped(const char *text, const char *wanted)
{
	const char *found;

	while ((found = strpbrk(text, wanted))) {
		const char *escape = memchr(text, '\\', found - text);

		if (!escape)
			break;
		text = escape + 2;
	}
	return found;
}

static bool has_open_bracket(const char *text)
{
	while ((text = find_unescaped(text, "["))) {
		text = find_unescaped(text + 1, "]/");
		if (!text || *text == '/')
			return true;
	}
	return false;
}

static bool has_alternatives(const char *text)
{
	const char *open = find_unescaped(text, "{");
	const char *comma = open ? strchr(open, ',') : NULL;

	return comma && strchr(comma, '}');
}

static bool has_stray_backslash(const char *text)
{
	for (; (text = strchr(text, '\\')); text += 2)
		if (!text[1] || text[1] == '/' || g_ascii_isalnum(text[1]))
			return true;
	return false;
}

int pattern_check(const char *text, struct ws_error *err)
{
	const char *after_home = pattern_after_home(text);

	if (strlen(text) > PATTERN_MAX)
		return error_invalid(err, text, "is too long",
				     "A pattern has at most " G_STRINGIFY(PATTERN_MAX) " bytes.");
	if (text[0] == '!')
		return error_invalid(
			err, text, "starts with '!', which negates nothing here",
			"Use 'show' to lift a hide rule, or write \\! for the character.");
	if (!after_home && (text[0] == '$' || (text[0] == '~' && strchr(text, '/'))))
		return error_invalid(
			err, text, "cannot be expanded",
			"Start it with ~/ or /, or with ./ if that is the file's name.");
	if (has_stray_backslash(text))
		return error_invalid(
			err, text, "has a stray backslash",
			"Separate directories with /, or write \\\\ for the character.");
	if (has_open_bracket(text))
		return error_invalid(err, text, "has a '[' without its ']'",
				     "Close it, or write \\[ for the character.");
	if (has_alternatives(text))
		return error_invalid(err, text,
				     "has alternatives in braces, which are not expanded",
				     "Give one rule for each, or write \\{ for the character.");
	return 0;
}

/* Whether text is one component other than "." and "..", with at most a trailing slash. */
static bool is_bare_name(const char *text)
{
	size_t length = strcspn(text, "/");

	if (text[length] && text[length + 1])
		return false;
	return length > 2 || strspn(text, ".") != length;
}

char *pattern_make(const char *text, const char *home, const char *dir)
{
	const char *after_home = pattern_after_home(text);
	const char *start = text[0] == '/' ? "/" : dir;
	g_autofree char *base = pattern_escape(after_home ? home : start);
	bool floats = !after_home && text[0] != '/' && is_bare_name(text);
	g_autofree char *whole =
		g_build_filename(base, floats ? "**" : "", after_home ? after_home : text, NULL);
	g_autofree char *plain = g_canonicalize_filename(whole + strspn(whole, "/"), "/");

	/* A final "**" becomes "*", which is equivalent: a rule covers everything below a match. */
	if (g_str_has_suffix(plain, "/**"))
		plain[strlen(plain) - 1] = '\0';
	return g_strconcat(plain, plain[1] && g_str_has_suffix(text, "/") ? "/" : "", NULL);
}

char *pattern_escape(const char *path)
{
	GString *pattern = g_string_new(NULL);

	for (; *path; path++) {
		if (strchr("*?[{\\", *path))
			g_string_append_c(pattern, '\\');
		g_string_append_c(pattern, *path);
	}
	return g_string_free(pattern, false);
}

bool pattern_has_glob(const char *pattern)
{
	return find_unescaped(pattern, "*?[") != NULL;
}

char *pattern_literal(const char *pattern)
{
	if (pattern_has_glob(pattern))
		return NULL;

	char *path = g_malloc(strlen(pattern) + 1);
	size_t length = 0;

	for (; *pattern; pattern++) {
		if (*pattern == '\\' && pattern[1])
			pattern++;
		path[length++] = *pattern;
	}
	if (length > 1 && path[length - 1] == '/')
		length--;
	path[length] = '\0';
	return path;
}

bool pattern_matches_name(const char *glob, const char *name)
{
	if (fnmatch(glob, name, 0) == 0)
		return true;
	if (!strchr(name, '['))
		return false;

	g_autoptr(GString) escaped = g_string_new(NULL);

	for (const char *bracket; (bracket = find_unescaped(glob, "[")); glob = bracket + 1)
		g_string_append_printf(escaped, "%.*s\\[", (int)(bracket - glob), glob);
	return fnmatch(g_string_append(escaped, glob)->str, name, 0) == 0;
}

bool pattern_matches_entry(const char *glob, const char *path)
{
	const char *name = path_name(path);

	if (pattern_matches_name(glob, name))
		return true;

	g_autofree char *folded_glob = casefold_name(glob);
	g_autofree char *folded_name = casefold_name(name);

	return (folded_glob || folded_name) &&
	       pattern_matches_name(folded_glob ?: glob, folded_name ?: name) &&
	       casefold_applies(path);
}

static char *take_component(const char **cursor)
{
	size_t length = strcspn(*cursor, "/");
	char *component = g_strndup(*cursor, length);

	*cursor += length + strspn(*cursor + length, "/");
	return component;
}

static bool leads_through(const char *pattern, const char *dir, bool at_any_depth)
{
	const char *end = dir;

	for (pattern++; end[0] && end[1] && *pattern;) {
		end = strchrnul(end + 1, '/');

		g_autofree char *glob = take_component(&pattern);
		g_autofree char *entry = g_strndup(dir, end - dir);

		if (strcmp(glob, "**") == 0)
			return at_any_depth;
		if (!pattern_matches_entry(glob, entry))
			return false;
	}
	return *pattern != '\0';
}

bool pattern_leads_through(const char *pattern, const char *dir)
{
	return leads_through(pattern, dir, false);
}

bool pattern_may_lead_through(const char *pattern, const char *dir)
{
	return leads_through(pattern, dir, true);
}
