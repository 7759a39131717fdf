#include "apply/schedule.h"

#include "base/path.h"

/* Schedules the steps that take real files and directories from their old paths, deepest first. */

/* Whether the real file stays in place: a file that STEP_SWAP replaces, or a kept directory. */
static bool is_reused(const struct schedule *schedule, const char *path, const struct version *real)
{
	g_autofree char *destination = moves_destination(schedule->moves, path);
	const struct plan_item *item = g_hash_table_lookup(schedule->wanted, destination);

	if (!item || S_ISDIR(item->merge.result.mode) != S_ISDIR(real->mode) ||
	    !moves_carry(schedule->moves, path, destination))
		return false;
	return S_ISDIR(real->mode) || strcmp(item_source(item), path) == 0 ||
	       strcmp(destination, path) == 0;
}

/* Maps path to item in vacated, if the real file there has to go and no other item has it. */
static void consider(const struct schedule *schedule, GHashTable *vacated, const char *path,
		     struct plan_item *item)
{
	const struct version *real = item_real_at(item, path);

	if (real && !is_reused(schedule, path, real) && !g_hash_table_contains(vacated, path))
		g_hash_table_insert(vacated, (void *)path, item);
}

/* Maps each old path that is vacated to the item that removes it, or to NULL if it is moved. */
static GHashTable *find_vacated(const struct schedule *schedule)
{
	const struct plan *plan = schedule->plan;
	const GArray *moves = plan->journal->rebase.moves;
	GHashTable *vacated = g_hash_table_new(g_str_hash, g_str_equal);

	/* Moves go in first: a directory that is moved away needs no deletion. */
	for (guint i = 0; i < moves->len; i++)
		g_hash_table_insert(vacated, (void *)g_array_index(moves, struct move, i).from,
				    NULL);
	for (guint i = 0; i < plan->items->len; i++) {
		struct plan_item *item = plan->items->pdata[i];

		if (item->merge.resolution != RESOLVE_WRITE &&
		    g_hash_table_lookup(schedule->wanted, item->change.path) != item)
			continue;
		if (item->change.old_path)
			consider(schedule, vacated, item->change.old_path, item);
		consider(schedule, vacated, item->change.path, item);
	}
	return vacated;
}

/* Whether the steps so far empty dir. It may hold files that the sandbox never saw. */
static bool becomes_empty(const struct schedule *schedule, const char *dir)
{
	g_autoptr(GPtrArray) names = NULL;

	if (real_list(dir, &names) < 0)
		return false;
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path = path_join(dir, names->pdata[i]);

		if (!g_hash_table_contains(schedule->gone, path))
			return false;
	}
	return true;
}

/* Whether path is in a git directory that an undo removes whole. */
static bool goes_with_repository(const struct schedule *schedule, const char *path)
{
	const struct commits *commits = schedule->plan->journal->commits;

	for (guint i = 0; commits && i < commits->records->len; i++) {
		const struct commit_record *record = commits->records->pdata[i];

		if (record->removal && path_within(path, record->git_dir))
			return true;
	}
	return false;
}

/* Schedules a STEP_REMOVE for the item's real file at path or, without an item, a STEP_MOVE_OUT. */
static int clear(struct schedule *schedule, const char *path, const struct plan_item *item)
{
	const struct version *real = item ? item_real_at(item, path) : NULL;
	g_autofree char *above = path_parent(path);
	bool is_dir = !real || S_ISDIR(real->mode);
	struct schedule_dir *parent, *self = NULL;

	if (g_hash_table_contains(schedule->gone, path) || goes_with_repository(schedule, path) ||
	    (item && is_dir && !becomes_empty(schedule, path)))
		return 0;

	int rc = schedule_find_dir(schedule, above, &parent);
	if (rc == 0 && is_dir)
		rc = schedule_find_dir(schedule, path, &self);
	if (rc != 0)
		return rc;
	if (self && self->work_dir != parent->work_dir) /* A mount point stays. */
		return item ? 0 : -EXDEV;
	schedule_make_writable(schedule, parent);
	if (self)
		schedule_make_writable(schedule, self);

	struct step *step = schedule_step(schedule, schedule->renames,
					  item ? STEP_REMOVE : STEP_MOVE_OUT, path);
	step->work_dir = parent->work_dir;
	if (item) {
		schedule_displace(schedule, step, path, real, item_is_secret(item));
	} else if (self) {
		step->old_mode = self->mode;
		step->old.ino = self->ino;
		g_hash_table_insert(schedule->gone, (void *)path, step);
	}
	return 0;
}

int schedule_clear(struct schedule *schedule)
{
	g_autoptr(GHashTable) vacated = find_vacated(schedule);
	g_autoptr(GPtrArray) paths = schedule_sorted_paths(vacated);

	for (guint i = paths->len; i-- > 0;) {
		const char *path = paths->pdata[i];
		const struct plan_item *item = g_hash_table_lookup(vacated, path);
		int rc = clear(schedule, path, item);

		if (rc < 0)
			return ws_fail(schedule->err, rc, "cannot %s '%s'",
				       item ? "remove" : "move", path);
	}
	return 0;
}
