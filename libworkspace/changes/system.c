/* Sets system changes apart, and sums them up as packages and other files. */

#include "changes/system.h"

#include "base/path.h"
#include "changes/internal.h"
#include "changes/pathspec.h"
#include "policy/system.h"

#include <assert.h>

/* Every program in later runs loads what this names, so no package may stand for it. */
#define PRELOAD_FILE "/etc/ld.so.preload"

/* Returns "" for what is no regular file, or cannot be read. */
static char *text_of(const struct changes *changes, const struct version *version)
{
	g_autoptr(GBytes) bytes = NULL;

	if (S_ISREG(version->mode))
		version_read(changes->diff->store, version, &bytes);
	return g_strdup(bytes && g_bytes_get_size(bytes) ? g_bytes_get_data(bytes, NULL) : "");
}

static bool is_own_link(const struct change *change)
{
	if (change->kind != CHANGE_ADDED || !S_ISLNK(change->new->mode))
		return false;
	for (const struct system_link *link = system_links; link->path; link++) {
		if (strcmp(change->new->target, link->target) != 0)
			continue;

		g_autofree char *path = system_link_path(link);

		return strcmp(change->path, path) == 0;
	}
	return false;
}

/* Whether the change is only the line that a run adds for a user of a directory service. */
static bool is_own_account(const struct changes *changes, const struct change *change)
{
	if (strcmp(change->path, ACCOUNTS_FILE) != 0 || change->old->mode != change->new->mode)
		return false;

	g_autofree char *old = text_of(changes, change->old);
	g_autofree char *expected = account_add(old, getuid(), getpwuid);
	g_autofree char *new = expected ? text_of(changes, change->new) : NULL;

	return expected && strcmp(new, expected) == 0;
}

GPtrArray *system_changes_take(struct changes *changes)
{
	GPtrArray *list = changes->list, *taken = g_ptr_array_new();
	guint kept = 0;

	for (guint i = 0; i < list->len; i++) {
		struct change *change = list->pdata[i];
		const char *root = policy_system_root(changes->diff->policy, change->path);

		if (!root) {
			list->pdata[kept++] = change;
			continue;
		}
		change->is_system = true;
		change->flags = FLAG_SCRATCH;
		change->disposable_root = g_string_chunk_insert_const(changes->diff->strings, root);
		change->why_blocked = "a system change";
		change->implied |= is_own_link(change) || is_own_account(changes, change);
		g_ptr_array_add(taken, change);
	}
	g_ptr_array_set_size(list, (int)kept);
	return taken;
}

static int compare_paths(const void *a, const void *b)
{
	return path_compare((*(struct change *const *)a)->path, (*(struct change *const *)b)->path);
}

/* The sort is stable, so a deletion stays before the addition at its path. */
void system_changes_put_back(struct changes *changes, GPtrArray *taken)
{
	if (!taken->len)
		return;
	g_ptr_array_extend(changes->list, taken, NULL, NULL);
	g_ptr_array_sort(changes->list, compare_paths);
}

struct survey {
	const struct changes *changes;
	const struct package_manager *manager;
	GRegex *marker, *manifest;
	GHashTable *packaged; /* the paths that the changed packages list */
	struct ws_system_changes *found;
};

static const struct package_manager *find_manager(void)
{
	const struct package_manager *manager = system_package_managers;

	while (manager->program && !path_mode(manager->program))
		manager++;
	return manager;
}

static GRegex *compile_whole(const char *expression)
{
	g_autofree char *whole = g_strdup_printf("^%s$", expression ?: "");

	return g_regex_new(whole, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
}

/* A package may call /usr/lib /lib, so paths are compared without that prefix. */
static const char *packaged_name(const char *path)
{
	path += *path == '/';
	return g_str_has_prefix(path, "usr/") ? path + strlen("usr/") : path;
}

static void read_manifest(struct survey *survey, const struct version *version)
{
	g_autofree char *text = text_of(survey->changes, version);

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		char *gap = strstr(line, "  ");

		line = gap ? gap + 2 : line;
		if (g_str_has_suffix(line, "/"))
			line[strlen(line) - 1] = '\0';
		g_hash_table_add(survey->packaged, g_strdup(packaged_name(line)));
	}
}

static void note_package(struct survey *survey, const struct change *change)
{
	g_autoptr(GMatchInfo) match = NULL;

	if (g_regex_match(survey->marker, change->path, 0, &match))
		g_ptr_array_add(change->new->mode ? survey->found->installed
						  : survey->found->removed,
				g_match_info_fetch(match, 1));
	if (g_regex_match(survey->manifest, change->path, 0, NULL)) {
		read_manifest(survey, change->old);
		read_manifest(survey, change->new);
	}
}

static bool is_other_file(const struct survey *survey, const struct change *change)
{
	const char *target = change->new->target ?: change->old->target;

	return !change->implied && !system_is_bookkeeping(change->path) &&
	       !(target && system_is_bookkeeping(target)) &&
	       !g_hash_table_contains(survey->packaged, packaged_name(change->path));
}

/* The set of packages that apt has installed only because others need them. */
static GHashTable *find_automatic(const struct survey *survey)
{
	const char *path = survey->manager->automatic;
	const struct change *change = path ? changes_find(survey->changes, path, true) : NULL;
	g_autofree char *text = text_of(survey->changes, change ? change->new : &no_version);
	GHashTable *names = owning_table(NULL);
	const char *name = "";

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (g_str_has_prefix(line, "Package: "))
			name = line + strlen("Package: ");
		if (strcmp(line, "Auto-Installed: 1") == 0)
			g_hash_table_add(names, g_strdup(name));
	}
	return names;
}

/* Appends a command for the packages that are not in the set unwanted, if there are any. */
static void append_command(GString *out, const char *command, const char *no_regex,
			   const GPtrArray *packages, GHashTable *unwanted)
{
	bool has_begun = false, is_like_regex = false;

	for (guint i = 0; i < packages->len; i++) {
		const char *package = packages->pdata[i];
		g_autofree char *name = g_strndup(package, strcspn(package, ":"));

		if (unwanted && g_hash_table_contains(unwanted, name))
			continue;
		if (!has_begun)
			g_string_append_printf(out, "%ssudo %s", out->len ? " && " : "", command);
		has_begun = true;
		g_string_append_printf(out, " %s", package);
		is_like_regex |= strpbrk(package, ".+") != NULL;
	}
	if (is_like_regex && no_regex)
		g_string_append_printf(out, " %s", no_regex);
}

static char *command_for(const struct survey *survey)
{
	g_autoptr(GHashTable) automatic = find_automatic(survey);
	GString *out = g_string_new(NULL);

	append_command(out, survey->manager->install, survey->manager->no_regex,
		       survey->found->installed, automatic);
	append_command(out, survey->manager->remove, survey->manager->no_regex,
		       survey->found->removed, NULL);
	return g_string_free(out, !out->len);
}

/* Where the marker's name has a version, an upgrade removes one marker and adds another. */
static void drop_upgraded(struct ws_system_changes *found)
{
	for (guint i = found->removed->len; i--;)
		if (g_ptr_array_find_with_equal_func(found->installed, found->removed->pdata[i],
						     g_str_equal, NULL))
			g_ptr_array_remove_index(found->removed, i);
}

struct ws_system_changes *ws_system_changes(const struct ws_listing *listing)
{
	const GPtrArray *list = listing->changes->list;
	const struct package_manager *manager = find_manager();
	g_autoptr(GRegex) marker = compile_whole(manager->marker);
	g_autoptr(GRegex) manifest = compile_whole(manager->manifest);
	g_autoptr(GHashTable) packaged = owning_table(NULL);
	struct ws_system_changes *found = g_new0(struct ws_system_changes, 1);
	struct survey survey = { listing->changes, manager, marker, manifest, packaged, found };

	assert(marker && manifest);
	found->installed = g_ptr_array_new_with_free_func(g_free);
	found->removed = g_ptr_array_new_with_free_func(g_free);
	found->others = g_ptr_array_new();
	for (guint i = 0; i < list->len; i++) {
		const struct change *change = list->pdata[i];

		if (change->is_system && pathspecs_match(listing->specs, change))
			note_package(&survey, change);
	}
	for (guint i = 0; i < list->len; i++) {
		struct change *change = list->pdata[i];

		if (!change->is_system || !pathspecs_match(listing->specs, change))
			continue;
		if (strcmp(change->path, PRELOAD_FILE) == 0)
			g_ptr_array_insert(found->others, 0, change);
		else if (is_other_file(&survey, change))
			g_ptr_array_add(found->others, change);
	}
	drop_upgraded(found);
	found->command = command_for(&survey);
	return found;
}

void ws_system_changes_free(struct ws_system_changes *found)
{
	g_ptr_array_unref(found->installed);
	g_ptr_array_unref(found->removed);
	g_ptr_array_unref(found->others);
	g_free(found->command);
	g_free(found);
}
