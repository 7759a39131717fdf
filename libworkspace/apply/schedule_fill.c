#include "apply/schedule.h"

#include "base/path.h"

/* Schedules the steps that put files and directories at their new paths, parents first. */

/* The mode of a missing parent directory that the view does not have either. */
#define PLAIN_DIRECTORY (S_IFDIR | 0755)

/*
 * Finds the real file that is at the new path once the clearing steps are done; mode 0 if none.
 * Its origin is its old path.
 */
static int find_occupant(const struct schedule *schedule, const struct schedule_dir *parent,
			 const char *path, struct version *out)
{
	g_autofree char *old = parent->path ? path_join(parent->path, path_name(path)) : NULL;

	*out = (struct version){ 0 };
	if (!old || g_hash_table_contains(schedule->gone, old))
		return 0;
	return version_of_real(out, old, schedule->plan->journal->strings);
}

static int refuse_in_the_way(const struct schedule *schedule, const char *path)
{
	ws_refuse(schedule->err, EEXIST, "cannot write '%s': something else is in the way", path);
	if (schedule->plan->changes)
		ws_hint(schedule->err,
			"Apply the deletion or rename of what is there with it, or move that.");
	else
		ws_hint(schedule->err, "Move that away, and undo again.");
	return -EEXIST;
}

/* Appends a step that renames something into parent. */
static struct step *add_step(struct schedule *schedule, enum step_kind kind, const char *path,
			     struct schedule_dir *parent)
{
	struct step *step = schedule_step(schedule, schedule->renames, kind, path);

	schedule_make_writable(schedule, parent);
	step->work_dir = parent->work_dir;
	step->group = parent->group;
	return step;
}

/* Schedules a new directory. Its owner may write to it until the last phase sets its mode. */
static struct schedule_dir *make_directory(struct schedule *schedule, const char *path,
					   uint32_t mode, struct schedule_dir *parent)
{
	struct step *step = add_step(schedule, STEP_INSTALL, path, parent);
	struct schedule_dir *dir = g_new(struct schedule_dir, 1);

	/* An undo restores the old mode. An apply sets setgid only if the parent has it. */
	if (schedule->plan->changes)
		mode = (mode & ~(S_ISUID | S_ISGID)) | (parent->mode & S_ISGID);
	schedule_effect(schedule, path)->after.mode = mode;
	step->new_mode = mode | S_IRWXU;
	if (step->new_mode != mode) {
		step->chmod = schedule_step(schedule, schedule->modes, STEP_CHMOD, path);
		step->chmod->old_mode = step->new_mode;
		step->chmod->new_mode = mode;
	}
	*dir = (struct schedule_dir){
		.mode = mode,
		.group = parent->group,
		.work_dir = parent->work_dir,
		.is_writable = true,
	};
	g_ptr_array_add(schedule->made, dir);
	g_hash_table_insert(schedule->present, (void *)path, dir);
	return dir;
}

/* Finds the directory that the steps so far leave at a new path; *out is NULL if there is none. */
static int find_directory(struct schedule *schedule, const char *path, struct schedule_dir **out)
{
	*out = g_hash_table_lookup(schedule->present, path);
	if (*out)
		return 0;

	g_autofree char *old = moves_source(schedule->moves, path);
	struct file_info info;
	if (!old || g_hash_table_contains(schedule->gone, old))
		return 0;

	int rc = real_stat(old, &info);
	if (rc < 0)
		return real_is_missing(rc) ? 0 : rc;
	if (!S_ISDIR(info.mode))
		return refuse_in_the_way(schedule, path);
	rc = schedule_find_dir(schedule, old, out);
	if (rc == 0)
		g_hash_table_insert(schedule->present,
				    (void *)journal_keep(schedule->plan->journal, path), *out);
	return rc;
}

/* Finds the parent of a new path. Schedules the creation of ancestors that the user has removed. */
static int find_parent(struct schedule *schedule, const char *path, struct schedule_dir **parent)
{
	const struct plan *plan = schedule->plan;
	g_autoptr(GPtrArray) missing = g_ptr_array_new();

	for (;;) {
		g_autofree char *above = path_parent(path);
		int rc = find_directory(schedule, above, parent);

		if (rc < 0)
			return rc;
		if (*parent)
			break;
		path = journal_keep(plan->journal, above);
		g_ptr_array_add(missing, (void *)path);
	}
	for (guint i = missing->len; i-- > 0;) {
		const struct diff_entry *entry = layer_diff_find(plan->diff, missing->pdata[i]);
		uint32_t mode =
			entry && S_ISDIR(entry->new.mode) ? entry->new.mode : PLAIN_DIRECTORY;

		*parent = make_directory(schedule, missing->pdata[i], mode, *parent);
	}
	return 0;
}

/* Schedules the second half of a move: from the slot that STEP_MOVE_OUT filled to the new path. */
static int fill_move(struct schedule *schedule, const struct move *move)
{
	struct schedule_dir *parent;
	struct version occupant;
	int rc = find_parent(schedule, move->to, &parent);

	if (rc == 0)
		rc = find_occupant(schedule, parent, move->to, &occupant);
	if (rc != 0)
		return rc;
	if (occupant.mode)
		return refuse_in_the_way(schedule, move->to);

	const struct step *lift = g_hash_table_lookup(schedule->gone, move->from);
	struct step *step = add_step(schedule, STEP_MOVE_IN, move->to, parent);
	if (step->work_dir != lift->work_dir)
		return -EXDEV;
	step->slot = lift->slot;
	step->new_mode = lift->old_mode;
	step->new = lift->old;
	g_hash_table_insert(schedule->present, (void *)move->to,
			    g_hash_table_lookup(schedule->dirs, move->from));
	return 0;
}

/* Sets the mode that an existing directory ends with. An apply never adds setuid or setgid. */
static void change_mode(struct schedule *schedule, const char *path, struct schedule_dir *dir,
			uint32_t mode)
{
	uint32_t was = dir->final_mode ?: dir->mode;

	if (schedule->plan->changes)
		mode &= was | ~(S_ISUID | S_ISGID);
	if (mode == was)
		return;
	dir->final_mode = mode;
	schedule_effect(schedule, dir->path)->before.mode = was;
	schedule_effect(schedule, path)->after.mode = mode;
}

/* Schedules a STEP_INSTALL for the item's file, or a STEP_SWAP if it replaces one. */
static int fill_file(struct schedule *schedule, struct plan_item *item, struct schedule_dir *parent)
{
	const char *path = item->change.path;
	struct version occupant;
	int rc = find_occupant(schedule, parent, path, &occupant);

	if (rc < 0)
		return rc;
	/* The step expects the file as it was reconciled, so that it notices a later change. */
	const struct version *expected = occupant.mode ? item_real_at(item, occupant.origin) : NULL;
	/* Only a hidden file that a move brings along may be replaced without a reconcile. */
	if (S_ISDIR(occupant.mode) ||
	    (occupant.mode && !expected &&
	     (strcmp(occupant.origin, path) == 0 || !item_is_secret(item))))
		return refuse_in_the_way(schedule, path);

	struct step *step =
		add_step(schedule, occupant.mode ? STEP_SWAP : STEP_INSTALL, path, parent);
	step->item = item;
	step->model = item->merge.real.mode ? item_source(item) : occupant.origin;
	step->new_mode = item->merge.result.mode;
	schedule_effect(schedule, path)->came_from = item->change.old_path;
	if (occupant.mode)
		schedule_displace(schedule, step, occupant.origin, expected ?: &occupant,
				  item_is_secret(item));
	return 0;
}

static int fill_item(struct schedule *schedule, struct plan_item *item)
{
	const char *path = item->change.path;
	uint32_t mode = item->merge.result.mode;
	struct schedule_dir *parent, *dir;
	int rc = find_parent(schedule, path, &parent);

	if (rc < 0)
		return rc;
	if (!S_ISDIR(mode))
		return fill_file(schedule, item, parent);
	rc = find_directory(schedule, path, &dir);
	if (rc == 0 && dir)
		change_mode(schedule, path, dir, mode);
	else if (rc == 0)
		make_directory(schedule, path, mode, parent);
	return rc;
}

int schedule_fill(struct schedule *schedule)
{
	g_autoptr(GPtrArray) paths = schedule_sorted_paths(schedule->wanted);
	g_autoptr(GArray) moves = g_array_copy(schedule->plan->journal->rebase.moves);

	/* Goes through both sorted lists at once. At one path, the move comes before the item. */
	g_array_sort(moves, moves_compare_targets);
	for (guint i = 0, j = 0; i < paths->len || j < moves->len;) {
		const struct move *move =
			j < moves->len ? &g_array_index(moves, struct move, j) : NULL;
		const char *path = i < paths->len ? paths->pdata[i] : NULL;
		int rc;

		if (move && (!path || path_compare(move->to, path) <= 0)) {
			path = move->to;
			rc = fill_move(schedule, move);
			j++;
		} else {
			struct plan_item *item = g_hash_table_lookup(schedule->wanted, path);

			rc = item->carried ? 0 : fill_item(schedule, item);
			i++;
		}
		if (rc < 0)
			return rc == -EEXIST
				       ? rc
				       : ws_fail(schedule->err, rc, "cannot write '%s'", path);
	}
	return 0;
}
