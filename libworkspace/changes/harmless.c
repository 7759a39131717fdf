/*
 * Tells what programs write in every run from what would steer them. A flag that always comes
 * teaches people to skip them all.
 */

#include "base/path.h"
#include "changes/internal.h"
#include "policy/profiles.h"

#include <jansson.h>

/* A larger file of settings is flagged unread. */
#define CONFIG_SIZE_MAX ((int64_t)256 * 1024)

/* What opencode writes if it finds no settings. */
static const char opencode_blank[] = "{\n  \"$schema\": \"https://opencode.ai/config.json\"\n}";

/* What it puts beside its library for plugins. */
static const char opencode_ignores[] =
	"node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore";

static bool read_file(const struct layer_diff *diff, const struct version *version, GBytes **out)
{
	return !version->mode ||
	       (S_ISREG(version->mode) && version_read(diff->store, version, out) == 0);
}

/* Whether the file mixes settings with state, and the change leaves the settings alone. */
static bool keeps_json_settings(const struct layer_diff *diff, const struct change *change)
{
	g_autoptr(GBytes) before = NULL;
	g_autoptr(GBytes) after = NULL;

	return policy_flags_only_settings(diff->policy, change->path) &&
	       read_file(diff, change->old, &before) && read_file(diff, change->new, &after) &&
	       policy_same_settings(before, after);
}

static bool adds_text(const struct layer_diff *diff, const struct change *change,
		      const char *ending, const char *text)
{
	if (change->old->mode || change->new->size != (int64_t)strlen(text) ||
	    !g_str_has_suffix(change->path, ending))
		return false;

	g_autoptr(GBytes) expected = g_bytes_new_static(text, strlen(text));
	g_autoptr(GBytes) content = NULL;

	return read_file(diff, change->new, &content) && g_bytes_equal(content, expected);
}

static bool adds_blank_settings(const struct layer_diff *diff, const struct change *change)
{
	return adds_text(diff, change, "/opencode/opencode.jsonc", opencode_blank) ||
	       adds_text(diff, change, "/remote-settings.json", "{}");
}

/* Whether the change adds a package.json that only asks for a release of opencode's library. */
static bool adds_opencode_package(const struct layer_diff *diff, const struct change *change)
{
	g_autoptr(GBytes) content = NULL;
	const char *version;

	if (change->old->mode || change->new->size > CONFIG_SIZE_MAX ||
	    strcmp(path_name(change->path), "package.json") != 0 ||
	    !read_file(diff, change->new, &content) || !content)
		return false;

	json_auto_t *package = json_loadb(g_bytes_get_data(content, NULL),
					  g_bytes_get_size(content), JSON_REJECT_DUPLICATES, NULL);
	int rc = json_unpack(package, "{s{ss!}!}", "dependencies", "@opencode-ai/plugin", &version);

	return rc == 0 && g_regex_match_simple("^\\^?\\d+\\.\\d+\\.\\d+$", version, G_REGEX_RAW, 0);
}

/* Whether path is an entry of a directory in home, which the user may have replaced by a link. */
static bool is_entry_of(const struct changes *changes, const char *path, const char *in_home)
{
	g_autofree char *written = path_join(changes->ws->places.home, in_home);
	g_autofree char *dir = path_resolve(written), *parent = path_parent(path);

	return strcmp(parent, dir) == 0;
}

static bool adds_opencode_file(const struct changes *changes, const struct change *change)
{
	const char *name = path_name(change->path);

	/* The names come first: an installed tree has thousands of package.json. */
	if ((strcmp(name, "package.json") != 0 && strcmp(name, ".gitignore") != 0) ||
	    strstr(change->path, "/node_modules/"))
		return false;

	g_autofree char *dir = path_parent(change->path);

	return (g_str_has_suffix(dir, "/.opencode") ||
		is_entry_of(changes, change->path, ".config/opencode")) &&
	       (adds_text(changes->diff, change, "/.gitignore", opencode_ignores) ||
		adds_opencode_package(changes->diff, change));
}

/* Whether this is the link that cowfs adds for Gemini CLI's hooks. Outside, it leads nowhere. */
static bool adds_link_to_hooks(const struct changes *changes, const struct change *change)
{
	const struct version *link = change->new;

	if (change->old->mode || !S_ISLNK(link->mode) ||
	    strcmp(link->target, GEMINI_EXTENSION) != 0)
		return false;
	return g_str_has_suffix(change->path, "/extensions/cowfs") ||
	       (g_str_has_suffix(change->path, "/cowfs") &&
		is_entry_of(changes, change->path, ".gemini/extensions"));
}

bool is_installed_at_start(const struct changes *changes, const struct change *change)
{
	return adds_link_to_hooks(changes, change) || adds_opencode_file(changes, change);
}

/* Whether Codex wrote this line of a table to remember what it has shown. */
static bool is_codex_state(const char *table, const char *line)
{
	if (strcmp(table, "[tui.model_availability_nux]") == 0)
		return g_regex_match_simple("^\"?[\\w.-]+\"? = \\d+$", line, G_REGEX_RAW, 0);
	return strcmp(table, "[tui]") == 0 &&
	       strcmp(line, "screen_reader_detection_done = true") == 0;
}

/*
 * The other lines of a TOML file, each after its table's header, and sets *has_state. NULL if a
 * string may span lines, since those could pass for headers.
 */
static char *codex_settings(GBytes *content, bool *has_state)
{
	size_t size = 0;
	const char *data = content ? g_bytes_get_data(content, &size) : NULL;
	g_autofree char *text = g_strndup(data ?: "", size);

	if (strlen(text) != size || strstr(text, "\"\"\"") || strstr(text, "'''"))
		return NULL;

	g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
	GString *settings = g_string_new(NULL);
	const char *table = "";

	*has_state = false;
	for (char **line = lines; *line; line++) {
		bool is_header = *g_strstrip(*line) == '[';
		bool is_state = is_codex_state(table, *line);

		table = is_header ? *line : table;
		*has_state |= is_state;
		if (**line && !is_state && strcmp(*line, "[tui]") != 0 &&
		    strcmp(*line, "[tui.model_availability_nux]") != 0)
			g_string_append_printf(settings, "%s\n%s\n", table, *line);
	}
	return g_string_free(settings, false);
}

static bool keeps_codex_settings(const struct layer_diff *diff, const struct change *change)
{
	g_autoptr(GBytes) before = NULL;
	g_autoptr(GBytes) after = NULL;
	bool has_state = false;

	if (strcmp(path_name(change->path), "config.toml") != 0 ||
	    MAX(change->old->size, change->new->size) > CONFIG_SIZE_MAX ||
	    !read_file(diff, change->old, &before) || !read_file(diff, change->new, &after))
		return false;

	g_autofree char *old_settings = codex_settings(before, &has_state);
	g_autofree char *new_settings = codex_settings(after, &has_state);

	return old_settings && new_settings && has_state && strcmp(old_settings, new_settings) == 0;
}

/* Whether an agent has written a file of settings, but set nothing. */
static bool sets_nothing(const struct layer_diff *diff, const struct change *change)
{
	return adds_blank_settings(diff, change) || keeps_json_settings(diff, change) ||
	       keeps_codex_settings(diff, change);
}

/* Other users could fill one that is open to them. */
static bool adds_empty_dir(const struct change *change)
{
	const uint32_t mode = change->new->mode;

	return change->kind == CHANGE_ADDED && S_ISDIR(mode) && !change->implied &&
	       !(mode & S_IWOTH);
}

bool adds_empty_file(const struct version *before, const struct version *after)
{
	return !before->mode && S_ISREG(after->mode) && !after->size;
}

static bool adds_marker(const struct change *change, const char *ending)
{
	return adds_empty_file(change->old, change->new) && g_str_has_suffix(change->path, ending);
}

/* Build tools put an empty .git in a cache, so that git does not look for a repository above it. */
static bool adds_git_marker(const struct change *change)
{
	return (change->flags & FLAGS_DISPOSABLE) && adds_marker(change, "/.git");
}

/* An empty directory, or one of Claude Code's markers. */
static bool adds_only_name(const struct change *change)
{
	return adds_empty_dir(change) || adds_marker(change, ".sandboxed");
}

bool is_in_cached_repository(const struct changes *changes, const struct change *change,
			     const char *git_dir)
{
	if (!(change->flags & FLAG_SCRATCH) || !path_within(git_dir, change->disposable_root) ||
	    path_within(git_dir, changes->ws->project))
		return false;

	/* A real one may be in use outside, so its hooks and config count. */
	const char *inside = path_below(change->path, git_dir);
	g_autofree char *head = path_join(git_dir, "HEAD");

	return !path_mode(head) ||
	       !(g_str_has_prefix(inside, "config") || strstr(inside, "/config") ||
		 strstr(inside, "hooks") || strcmp(inside, "commondir") == 0);
}

static bool is_in_cached_clone(const struct changes *changes, const struct change *change)
{
	const char *git = path_git_component(change->path);

	if (!git || git[strlen(".git")] != '/')
		return false;

	g_autofree char *git_dir = g_strndup(change->path, git + strlen(".git") - change->path);

	return is_in_cached_repository(changes, change, git_dir);
}

bool runs_nothing(const struct changes *changes, const struct change *change)
{
	return adds_only_name(change) || adds_git_marker(change) ||
	       is_in_cached_clone(changes, change) || sets_nothing(changes->diff, change);
}

static bool is_within_any(const GPtrArray *dirs, const char *path)
{
	for (guint i = 0; i < dirs->len; i++)
		if (path_within(path, dirs->pdata[i]))
			return true;
	return false;
}

static bool is_agents_state(const struct changes *changes, const struct change *change,
			    GPtrArray **places)
{
	const struct layer_diff *diff = changes->diff;

	if (adds_only_name(change)) {
		*places = *places ?: policy_agent_places(diff->policy);
		return is_within_any(*places, change->path);
	}
	return S_ISREG(change->new->mode) &&
	       policy_prefilter(diff->policy, change->path, S_IFREG).autorun &&
	       sets_nothing(diff, change);
}

void flag_agents_state(struct changes *changes)
{
	const struct ws_workspace *ws = changes->ws;
	g_autoptr(GPtrArray) places = NULL;

	for (guint i = 0; i < changes->list->len; i++) {
		struct change *change = changes->list->pdata[i];

		if (change->flags & (FLAG_AUTORUN | FLAGS_DISPOSABLE) ||
		    (path_within(change->path, ws->project) &&
		     strcmp(ws->project, ws->places.home) != 0) ||
		    !is_agents_state(changes, change, &places))
			continue;
		change->flags |= FLAG_SCRATCH;
		change->disposable_root = change->path;
	}
}
