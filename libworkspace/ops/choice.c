#include "choice.h"

#include "base/path.h"
#include "changes/database.h"
#include "changes/pathspec.h"
#include "changes/units.h"
#include "layer/sorted.h"

struct chooser {
	const struct changes *changes;
	GPtrArray *specs;
	GHashTable *named;  /* paths that go for their own sake */
	GPtrArray *swept;   /* the top-most paths that go with all below them, sorted */
	GHashTable *havens; /* the ignored and scratch directories that are spared */
	GPtrArray *spared;  /* paths, sorted */
};

static void chooser_clear(struct chooser *chooser)
{
	g_ptr_array_unref(chooser->specs);
	g_hash_table_unref(chooser->named);
	g_ptr_array_unref(chooser->swept);
	g_hash_table_unref(chooser->havens);
	g_ptr_array_unref(chooser->spared);
}

/* Status lists no change in a git directory, yet naming one drops the sandbox's commits. */
static bool names_git_state(const struct layer_diff *diff, const struct pathspec *spec)
{
	return *spec->typed && strcmp(path_name(spec->path), ".git") == 0 &&
	       layer_diff_find(diff, spec->path);
}

static int check_matches(const struct changes *changes, const struct pathspec *spec,
			 struct ws_error *err)
{
	for (guint i = 0; i < changes->list->len; i++)
		if (pathspec_matches(spec, changes->list->pdata[i]))
			return 0;
	if (names_git_state(changes->diff, spec))
		return 0;
	ws_refuse(err, ENOENT, "cannot discard '%s': it matches no change", spec->typed);
	ws_hint(err, "'cowfs status --ignored' lists the changes.");
	return -ENOENT;
}

static bool is_wanted(const struct chooser *chooser, const struct change *change)
{
	for (guint i = 0; i < chooser->specs->len; i++)
		if (pathspec_matches(chooser->specs->pdata[i], change))
			return true;
	return !chooser->specs->len;
}

static GHashTable *find_wanted(const struct chooser *chooser)
{
	const GPtrArray *list = chooser->changes->list;
	GHashTable *wanted = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < list->len; i++)
		if (is_wanted(chooser, list->pdata[i]))
			g_hash_table_add(wanted, list->pdata[i]);
	units_complete(chooser->changes, wanted);
	return wanted;
}

static void sort_changes(struct chooser *chooser, bool keep_ignored, struct choice *choice)
{
	g_autoptr(GHashTable) wanted = find_wanted(chooser);

	for (guint i = 0; i < chooser->changes->list->len; i++) {
		const struct change *change = chooser->changes->list->pdata[i];

		if (!g_hash_table_contains(wanted, change)) {
			/* What was added at the other end of a move was not named. */
			if (change->new->mode && !change_is_dir(change) &&
			    sorted_holder(chooser->swept, change->path))
				g_ptr_array_add(chooser->spared, (void *)change->path);
			continue;
		}
		if (keep_ignored && change_is_quiet(change)) {
			g_ptr_array_add(chooser->spared, (void *)change->path);
			g_hash_table_add(chooser->havens, (void *)change->quiet_root);
			choice->spared += !change->implied;
			continue;
		}
		g_hash_table_add(chooser->named, (void *)change->path);
		if (change->old_path)
			g_hash_table_add(chooser->named, (void *)change->old_path);
		choice->taken += !change->implied;
	}
}

/* Without the sandbox's index, what its sparse checkout left off the disk would count as deleted.
 */
static void follow_index(struct chooser *chooser)
{
	for (guint i = 0; i < chooser->specs->len; i++) {
		const struct pathspec *spec = chooser->specs->pdata[i];
		g_autofree char *top = path_parent(spec->path);

		if (!names_git_state(chooser->changes->diff, spec))
			continue;
		for (const GSList *link = chooser->changes->off_disk; link; link = link->next) {
			const struct change *change = link->data;

			if (path_within(change->path, top))
				g_hash_table_add(chooser->named, (void *)change->path);
		}
	}
}

/* The side files of a database go or stay with it. */
static void follow_databases(struct chooser *chooser)
{
	const struct layer_diff *diff = chooser->changes->diff;
	g_autoptr(GHashTable) spared = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < chooser->spared->len; i++)
		g_hash_table_add(spared, chooser->spared->pdata[i]);
	for (guint i = 0; i < diff->entries->len; i++) {
		const struct diff_entry *entry = diff->entries->pdata[i];
		const struct diff_entry *main = database_of_side(diff, entry);

		if (!main)
			continue;
		if (g_hash_table_contains(chooser->named, main->path))
			g_hash_table_add(chooser->named, (void *)entry->path);
		else if (g_hash_table_contains(spared, main->path))
			g_ptr_array_add(chooser->spared, (void *)entry->path);
	}
	g_ptr_array_sort(chooser->spared, path_compare_elements);
}

static void find_swept(struct chooser *chooser)
{
	const GArray *moves = chooser->changes->diff->moves;
	g_autoptr(GPtrArray) all = g_ptr_array_new();

	for (guint i = 0; i < chooser->specs->len; i++) {
		const struct pathspec *spec = chooser->specs->pdata[i];

		if (!spec->is_glob)
			g_ptr_array_add(all, spec->path);

		/* A directory that moved is a rename too. */
		for (guint j = 0; j < moves->len; j++) {
			const struct move *move = &g_array_index(moves, struct move, j);

			if (pathspec_covers(spec, move->from) || pathspec_covers(spec, move->to)) {
				g_ptr_array_add(all, (void *)move->from);
				g_ptr_array_add(all, (void *)move->to);
			}
		}
	}
	g_ptr_array_sort(all, path_compare_elements);
	for (guint i = 0; i < all->len; i++)
		if (!sorted_last_holds(chooser->swept, all->pdata[i]))
			g_ptr_array_add(chooser->swept, all->pdata[i]);
}

/* Going through sorted paths, keeps *inside at the outermost of marked that holds path. */
static bool track(const char **inside, GHashTable *marked, const char *path)
{
	if (!*inside || !path_within(path, *inside))
		*inside = g_hash_table_contains(marked, path) ? path : NULL;
	return *inside;
}

static void find_topmost(const struct chooser *chooser, GPtrArray *paths)
{
	const GPtrArray *entries = chooser->changes->diff->entries, *spared = chooser->spared;
	const char *haven = NULL;

	for (guint i = 0, next = 0; i < entries->len; i++) {
		const char *path = ((struct diff_entry *)entries->pdata[i])->path;
		bool goes = !chooser->specs->len || sorted_holder(chooser->swept, path);
		bool is_safe = track(&haven, chooser->havens, path);

		while (next < spared->len && path_compare(spared->pdata[next], path) < 0)
			next++;
		if (sorted_last_holds(paths, path) ||
		    (next < spared->len && path_within(spared->pdata[next], path)))
			continue;
		if ((goes && !is_safe) || g_hash_table_contains(chooser->named, path))
			g_ptr_array_add(paths, (void *)path);
	}
}

int choice_make(struct choice *choice, const struct changes *changes, const char *const *operands,
		bool keep_ignored, struct ws_error *err)
{
	__attribute__((cleanup(chooser_clear))) struct chooser chooser = {
		.changes = changes,
		.specs = pathspecs_resolve(changes->diff, operands),
		.named = g_hash_table_new(g_str_hash, g_str_equal),
		.swept = g_ptr_array_new(),
		.havens = g_hash_table_new(g_str_hash, g_str_equal),
		.spared = g_ptr_array_new(),
	};

	*choice = (struct choice){ .paths = g_ptr_array_new() };
	for (guint i = 0; i < chooser.specs->len; i++) {
		int rc = check_matches(changes, chooser.specs->pdata[i], err);

		if (rc < 0)
			return rc;
	}
	find_swept(&chooser);
	sort_changes(&chooser, keep_ignored, choice);
	follow_index(&chooser);
	follow_databases(&chooser);
	find_topmost(&chooser, choice->paths);
	return 0;
}

void choice_clear(struct choice *choice)
{
	g_clear_pointer(&choice->paths, g_ptr_array_unref);
}
