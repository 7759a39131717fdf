#include "commit/internal.h"

#include "base/dirs.h"
#include "base/io.h"
#include "git/config.h"
#include "gitstate/blobs.h"
#include "gitstate/safe_repo.h"

/*
 * Compares the clean filters of the sandbox's git with the user's. The sandbox's filters are never
 * run outside, so a file that they treat differently cannot be committed: one that the sandbox
 * encrypts might be stored as plain text.
 */

struct filter_check {
	const struct target *target;
	GHashTable *files;    /* from each path that is to be hashed to its struct version */
	GHashTable *settings; /* those that the sandbox has added or changed */
	struct gitdir *gitdir;
};

/* A regular file's bytes as the sandbox or the user has them, or NULL. */
static GBytes *read_side(const struct filter_check *check, enum gitdir_side side, const char *path)
{
	g_autofree char *dir = path_parent(path);
	GBytes *text;

	gitdir_read(check->gitdir, side, dir, path_name(path), &text, NULL);
	return text;
}

/* Makes a path from git's config absolute. A relative one starts at dir. */
static char *expand_path(const char *dir, const char *name)
{
	if (g_str_has_prefix(name, "~/"))
		return path_join(g_get_home_dir(), name + 2);
	return g_path_is_absolute(name) ? g_strdup(name) : path_join(dir, name);
}

/* Adds to check->settings what differs between now and the pinned version of this config file. */
static void add_changed_settings(const struct filter_check *check, const char *path, GBytes *now)
{
	const struct git_repo *repo = check->target->wt->repo;
	g_autoptr(GBytes) then = read_side(check, SIDE_PINNED, path);
	g_autoptr(GHashTable) new = NULL, old = NULL;
	GHashTableIter iter;
	char *key, *value;

	if (gitconfig_parse(repo, now, &new, NULL) < 0)
		return;
	if (then)
		gitconfig_parse(repo, then, &old, NULL);
	g_hash_table_iter_init(&iter, new);
	while (g_hash_table_iter_next(&iter, (void **)&key, (void **)&value))
		if (!old || g_strcmp0(g_hash_table_lookup(old, key), value))
			g_hash_table_insert(check->settings, g_strdup(key), g_strdup(value));
}

/* Fills in check->settings from each config file in the sandbox, and those that it includes. */
static void read_settings(const struct filter_check *check)
{
	const struct git_repo *repo = check->target->wt->repo;
	g_autoptr(GHashTable) seen = owning_table(NULL);
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(files, path_join(g_get_user_config_dir(), "git/config"));
	g_ptr_array_add(files, path_join(g_get_home_dir(), ".gitconfig"));
	g_ptr_array_add(files, path_join(repo->common_dir, "config"));
	g_ptr_array_add(files, path_join(repo->dir, "config.worktree"));
	for (guint i = 0; i < files->len; i++) {
		g_autofree char *dir = path_parent(files->pdata[i]);
		g_autofree char *path = path_resolve(files->pdata[i]);
		g_autoptr(GBytes) now = read_side(check, SIDE_VIEW, path);

		if (!now || !g_hash_table_add(seen, g_strdup(path)))
			continue;
		if (layer_diff_find(check->gitdir->diff, path))
			add_changed_settings(check, path, now);
		if (!strcasestr(g_bytes_get_data(now, NULL) ?: "", "[include"))
			continue;
		g_autoptr(GPtrArray) included = gitconfig_includes(now);

		for (guint k = 0; k < included->len; k++)
			g_ptr_array_insert(files, (gint)(i + 1 + k),
					   expand_path(dir, included->pdata[k]));
	}
}

/* The path of one side's global attributes file. */
static char *global_attributes(const struct filter_check *check, enum gitdir_side side)
{
	static const char key[] = "core.attributesfile";
	const char *name = side == SIDE_VIEW ? g_hash_table_lookup(check->settings, key) : NULL;

	name = name ?: g_hash_table_lookup(check->target->wt->config, key);
	g_autofree char *path = name ? expand_path(check->target->top, name)
				     : path_join(g_get_user_config_dir(), "git/attributes");

	return path_resolve(path);
}

/* Reads one side's .gitattributes. For the user's git, one that is being applied counts instead. */
static GBytes *read_attributes(const struct filter_check *check, enum gitdir_side side,
			       const char *relative)
{
	const struct version *taken = g_hash_table_lookup(check->files, relative);
	g_autofree char *path = path_join(check->target->top, relative);
	GBytes *text = NULL;

	if (side == SIDE_VIEW || !taken)
		return read_side(check, side, path);
	version_read(check->target->store, taken, &text);
	return text;
}

/*
 * Reads one side's attributes files that bear on paths. The keys say where write_attributes() puts
 * them: "info/attributes", "global" and "tree/DIR/.gitattributes".
 */
static GHashTable *gather_attributes(const struct filter_check *check, enum gitdir_side side,
				     const GPtrArray *paths)
{
	GHashTable *texts = owning_table((GDestroyNotify)g_bytes_unref);
	g_autofree char *info = path_join(check->gitdir->repo->common_dir, "info/attributes");
	g_autofree char *global = global_attributes(check, side);

	g_hash_table_insert(texts, g_strdup("info/attributes"), read_side(check, side, info));
	g_hash_table_insert(texts, g_strdup("global"), read_side(check, side, global));
	for (guint i = 0; i < paths->len; i++) {
		g_autofree char *dir = path_join("tree", paths->pdata[i]);

		for (char *end; (end = strrchr(dir, '/'));) {
			*end = '\0';
			g_autofree char *name = path_join(dir, ".gitattributes");

			if (g_hash_table_contains(texts, name))
				break;
			g_hash_table_insert(texts, g_strdup(name),
					    read_attributes(check, side, name + strlen("tree/")));
		}
	}
	return texts;
}

static gboolean names_filter(void *name G_GNUC_UNUSED, void *text, void *data G_GNUC_UNUSED)
{
	return text && g_bytes_get_size(text) &&
	       memmem(g_bytes_get_data(text, NULL), g_bytes_get_size(text), "filter=", 7);
}

static int write_attributes(GHashTable *texts, const char *dir, struct ws_error *err)
{
	GHashTableIter iter;
	char *name;
	GBytes *text;

	g_hash_table_iter_init(&iter, texts);
	while (g_hash_table_iter_next(&iter, (void **)&name, (void **)&text)) {
		g_autofree char *path = path_join(dir, name), *parent = path_parent(path);
		size_t size = 0;
		const void *data = text ? g_bytes_get_data(text, &size) : NULL;
		int rc = dirs_make(parent, NULL) ?: write_file(path, data ?: "", size);

		if (rc < 0)
			return ws_fail(err, rc, "cannot write '%s'", path);
	}
	return 0;
}

/* Runs "git check-attr" on paths under texts. Each gets three fields, the last being its filter. */
static int ask_filters(const struct filter_check *check, GHashTable *texts, const GPtrArray *paths,
		       GPtrArray **answer, struct ws_error *err)
{
	g_autoptr(GString) lines = g_string_new(NULL);
	int rc = safe_repo_open(check->gitdir, err);
	const struct git_repo *safe_repo = check->gitdir->safe_repo;

	if (rc < 0 || (rc = write_attributes(texts, safe_repo->dir, err)) < 0)
		return rc;
	g_autofree char *tree = path_join(safe_repo->dir, "tree");
	g_autofree char *global =
		g_strconcat("core.attributesFile=", safe_repo->dir, "/global", NULL);
	const struct git_call call = {
		.args = GIT_ARGS("-c", global, "check-attr", "-z", "--stdin", "filter"),
		.work_tree = tree,
		.text = lines,
	};

	for (guint i = 0; i < paths->len; i++)
		g_string_append_printf(lines, "%s%c", (char *)paths->pdata[i], '\0');
	return git_run_fields(safe_repo, &call, answer, err);
}

static const char *command_of(GHashTable *config, const char *filter, const char *kind)
{
	g_autofree char *key = g_strdup_printf("filter.%s.%s", filter, kind);

	return g_hash_table_lookup(config, key);
}

static gboolean is_include(void *key, void *value G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
	return g_str_has_prefix(key, "include");
}

/*
 * Why the user's git would not filter path as the sandbox's does, or NULL. inside and outside are
 * the values of its filter attribute in the sandbox and for the user.
 */
static const char *filter_mismatch(const struct filter_check *check, const char *path,
				   const char *inside, const char *outside)
{
	GHashTable *real = check->target->wt->config;
	const struct index_change *entry = index_find(check->target->entries, path);
	bool is_set_up = command_of(real, inside, "clean") || command_of(real, inside, "process");

	if (g_strv_contains(GIT_ARGS("unspecified", "unset", "set"), inside))
		return NULL;
	for (const char *const *kind = GIT_ARGS("clean", "process"); *kind; kind++) {
		const char *command = command_of(check->settings, inside, *kind);

		if (command && g_strcmp0(command, command_of(real, inside, *kind)))
			return is_set_up ? "is set up differently outside"
					 : "is not set up outside";
	}
	if (is_set_up)
		return strcmp(inside, outside) ? "your attributes do not name for it" : NULL;
	/* No command was found, but the sandbox may have set one in a place that was not read. */
	bool was_filtered = entry && S_ISREG(entry->new.mode) &&
			    strcmp(entry->old.id, entry->new.id) &&
			    !blob_is_verbatim(check->target->store,
					      g_hash_table_lookup(check->files, path), &entry->new);

	return was_filtered || g_hash_table_find(check->settings, is_include, NULL)
		       ? "is not set up outside"
		       : NULL;
}

static int check_paths(const struct filter_check *check, const GPtrArray *paths,
		       struct ws_error *err)
{
	g_autoptr(GHashTable) view = gather_attributes(check, SIDE_VIEW, paths);
	g_autoptr(GPtrArray) inside = NULL, outside = NULL;

	if (!g_hash_table_find(view, names_filter, NULL))
		return 0;
	g_autoptr(GHashTable) real = gather_attributes(check, SIDE_REAL, paths);
	int rc = ask_filters(check, view, paths, &inside, err);

	if (rc < 0 || (rc = ask_filters(check, real, paths, &outside, err)) < 0)
		return rc;
	for (guint i = 0; i < paths->len && 3 * i + 2 < MIN(inside->len, outside->len); i++) {
		const char *path = paths->pdata[i], *filter = inside->pdata[3 * i + 2];
		const char *why = filter_mismatch(check, path, filter, outside->pdata[3 * i + 2]);

		if (!why)
			continue;
		ws_refuse(err, EINVAL,
			  "cannot commit '%s' in '%s': the sandbox stores it through the filter "
			  "'%s', which %s",
			  path, check->target->top, filter, why);
		ws_hint(err, "Set the filter up here in the same way. To write the files without a "
			     "commit, add --no-commit.");
		return -EINVAL;
	}
	return 0;
}

int filters_check(const struct target *target, struct ws_error *err)
{
	const struct changes *changes = target->request->changes;
	const struct git_repo *repo = target->wt->repo;
	g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) settings = owning_table(g_free);
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	scoped(gitdir) gitdir =
		gitdir_new(changes->ws, changes->diff, git_repo_new(repo->top, repo->common_dir));
	const struct filter_check check = { target, files, settings, gitdir };

	for (guint i = 0; i < target->files->len; i++) {
		struct commit_file *file = target->files->pdata[i];

		g_hash_table_insert(files, (char *)(file->to ?: file->from), &file->taken);
		if (file->to && S_ISREG(file->taken.mode))
			g_ptr_array_add(paths, (char *)file->to);
	}
	for (guint i = 0; i < target->selected->len; i++) {
		struct index_change *entry = target->selected->pdata[i];

		if ((entry->kind == ENTRY_RENORMALISED || entry->kind == ENTRY_SUPERSEDED) &&
		    S_ISREG(entry->file.mode) &&
		    g_hash_table_insert(files, entry->path, &entry->file))
			g_ptr_array_add(paths, entry->path);
	}
	if (!paths->len)
		return 0;
	read_settings(&check);
	return check_paths(&check, paths, err);
}
