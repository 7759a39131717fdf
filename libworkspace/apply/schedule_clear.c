#include "apply/schedule.h"

#include "base/path.h"

/* A real file or directory that is to go or move. */
struct clearing {
	const char *path;
	const struct item *item; /* NULL for a move */
	const struct version *real;
};

/* Whether a real file stays for a step to swap, or a directory for good. */
static bool is_reused(const struct schedule *schedule, const char *path, const struct version *real)
{
	g_autofree char *destination = moves_destination(schedule->moves, path);
	const struct item *item = g_hash_table_lookup(schedule->wanted, destination);

	if (!item || S_ISDIR(item->merge.result.mode) != S_ISDIR(real->mode) ||
	    !moves_carry(schedule->moves, path, destination))
		return false;
	return S_ISDIR(real->mode) || strcmp(item_source(item), path) == 0 ||
	       strcmp(destination, path) == 0;
}

static void consider(const struct schedule *schedule, GArray *clearings, const char *path,
		     const struct item *item, const struct version *real)
{
	struct clearing clearing = { path, item, real };

	if (real->mode && !is_reused(schedule, path, real))
		g_array_append_val(clearings, clearing);
}

static int deepest_first(const void *left, const void *right)
{
	const struct clearing *a = left, *b = right;

	/* A move comes before the deletion of its directory, which then has nothing left to do. */
	return path_compare(b->path, a->path) ?: !!a->item - !!b->item;
}

static GArray *find_clearings(const struct schedule *schedule)
{
	const struct plan *plan = schedule->plan;
	const GArray *moves = plan->journal->rebase.moves;
	GArray *clearings = g_array_new(false, false, sizeof(struct clearing));

	for (guint i = 0; i < plan->items->len; i++) {
		const struct item *item = plan->items->pdata[i];

		if (item->merge.resolution != RESOLVE_WRITE &&
		    g_hash_table_lookup(schedule->wanted, item->change.path) != item)
			continue;
		consider(schedule, clearings, item_source(item), item, &item->merge.real);
		consider(schedule, clearings, item->change.path, item, &item->merge.real_target);
	}
	for (guint i = 0; i < moves->len; i++) {
		struct clearing lift = { .path = g_array_index(moves, struct move, i).from };

		g_array_append_val(clearings, lift);
	}
	g_array_sort(clearings, deepest_first);
	return clearings;
}

/* A directory stays if it holds what the sandbox never saw: hidden or new files. */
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

/* Such as a hook that was applied with its repository. */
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

static int clear(struct schedule *schedule, const struct clearing *clearing)
{
	const char *path = clearing->path;
	g_autofree char *above = path_parent(path);
	bool is_dir = !clearing->item || S_ISDIR(clearing->real->mode);
	struct folder *parent, *self = NULL;

	if (g_hash_table_contains(schedule->gone, path) || goes_with_repository(schedule, path) ||
	    (clearing->item && is_dir && !becomes_empty(schedule, path)))
		return 0;

	int rc = schedule_folder(schedule, above, &parent);
	if (rc == 0 && is_dir)
		rc = schedule_folder(schedule, path, &self);
	if (rc != 0)
		return rc;
	if (self && self->work_dir != parent->work_dir) /* A mount point stays. */
		return clearing->item ? 0 : -EXDEV;
	schedule_unlock(schedule, parent);
	if (self)
		schedule_unlock(schedule, self);

	struct step *step = schedule_step(schedule, schedule->renames,
					  clearing->item ? STEP_TAKE : STEP_LIFT, path);
	step->work_dir = parent->work_dir;
	if (clearing->item) {
		schedule_displace(schedule, step, path, clearing->real,
				  item_is_secret(clearing->item));
	} else if (self) {
		step->old_mode = self->mode;
		step->old.ino = self->ino;
		g_hash_table_insert(schedule->gone, (void *)path, step);
	}
	return 0;
}

int schedule_clear(struct schedule *schedule)
{
	g_autoptr(GArray) clearings = find_clearings(schedule);

	for (guint i = 0; i < clearings->len; i++) {
		const struct clearing *clearing = &g_array_index(clearings, struct clearing, i);
		int rc = clear(schedule, clearing);

		if (rc < 0)
			return ws_fail(schedule->err, rc, "cannot %s '%s'",
				       clearing->item ? "remove" : "move", clearing->path);
	}
	return 0;
}
