#include "apply/schedule.h"

#include "base/path.h"

/* Runs the phases of schedule.h, and holds what they share. */

int schedule_find_dir(struct schedule *schedule, const char *path, struct schedule_dir **out)
{
	struct journal *journal = schedule->plan->journal;
	struct file_info info;

	*out = g_hash_table_lookup(schedule->dirs, path);
	if (*out)
		return 0;

	int rc = real_stat(path, &info);
	int work_dir =
		rc ?: work_dirs_choose(journal->work_dirs, path, schedule->plan->diff->policy);
	if (work_dir < 0)
		return work_dir;
	*out = g_new(struct schedule_dir, 1);
	**out = (struct schedule_dir){
		.path = journal_keep(journal, path),
		.ino = info.ino,
		.mode = info.mode,
		.group = info.mode & S_ISGID ? info.gid : (gid_t)-1,
		.work_dir = work_dir,
		/* Only the owner can chmod it, and root needs no permission. */
		.is_writable = info.uid != geteuid() || info.uid == 0,
	};
	g_hash_table_insert(schedule->dirs, (void *)(*out)->path, *out);
	return 0;
}

struct step *schedule_step(struct schedule *schedule, GPtrArray *phase, enum step_kind kind,
			   const char *path)
{
	struct step *step = g_new0(struct step, 1);

	*step = (struct step){ .kind = kind, .path = path, .slot = schedule->slots++ };
	g_ptr_array_add(phase, step);
	return step;
}

static void add_chmod(struct schedule *schedule, GPtrArray *phase, const char *path,
		      const struct schedule_dir *dir, uint32_t mode)
{
	struct step *step = schedule_step(schedule, phase, STEP_CHMOD, path);

	step->old.ino = dir->ino;
	step->old_mode = dir->mode;
	step->new_mode = mode;
}

void schedule_make_writable(struct schedule *schedule, struct schedule_dir *dir)
{
	if (dir->is_writable || (dir->mode & S_IRWXU) == S_IRWXU)
		return;
	add_chmod(schedule, schedule->openings, dir->path, dir, dir->mode | S_IRWXU);
	dir->is_writable = true;
	dir->final_mode = dir->final_mode ?: dir->mode;
	dir->mode |= S_IRWXU;
}

struct file_effect *schedule_effect(struct schedule *schedule, const char *path)
{
	struct plan *plan = schedule->plan;
	struct file_effect *effect = g_hash_table_lookup(plan->effects, path);

	if (!effect) {
		effect = g_new0(struct file_effect, 1);
		effect->path = path;
		g_hash_table_insert(plan->effects, (void *)path, effect);
		g_ptr_array_add(plan->journal->effects, effect);
	}
	return effect;
}

void schedule_displace(struct schedule *schedule, struct step *step, const char *path,
		       const struct version *real, bool hidden)
{
	struct journal *journal = schedule->plan->journal;
	g_autofree char *saved = journal_slot_path(journal, step);
	struct file_effect *effect = schedule_effect(schedule, path);

	step->old_mode = real->mode;
	step->old = real->fingerprint;
	effect->hidden = hidden;
	effect->before = *real;
	effect->before.fingerprint = (struct fingerprint){ 0 };
	effect->before.origin = S_ISREG(real->mode) ? journal_keep(journal, saved) : NULL;
	g_hash_table_insert(schedule->gone, (void *)path, step);
}

const struct version *item_real_at(const struct plan_item *item, const char *path)
{
	const struct reconciled *merge = &item->merge;

	if (strcmp(path, item_source(item)) == 0)
		return merge->real.mode ? &merge->real : NULL;
	return strcmp(path, item->change.path) == 0 && merge->real_target.mode ? &merge->real_target
									       : NULL;
}

GPtrArray *schedule_sorted_paths(GHashTable *table)
{
	g_autoptr(GList) keys = g_hash_table_get_keys(table);
	GPtrArray *paths = g_ptr_array_new();

	for (const GList *key = keys; key; key = key->next)
		g_ptr_array_add(paths, key->data);
	g_ptr_array_sort(paths, path_compare_elements);
	return paths;
}

/* Whether the item needs a write: also if the real file is right, but a move takes it away. */
static bool is_written(const struct schedule *schedule, const struct plan_item *item)
{
	const char *path = item->change.path;

	if (item->merge.resolution == RESOLVE_WRITE)
		return true;
	return item->merge.verdict == REAL_EQUAL && item->merge.result.mode &&
	       !moves_carry(schedule->moves, path, path);
}

/* Whether a directory's move alone gives the item its result. */
static bool is_carried(const struct schedule *schedule, const struct plan_item *item)
{
	const struct reconciled *merge = &item->merge;

	return item->change.old_path && !merge->bytes && merge->result.mode == merge->real.mode &&
	       moves_carry(schedule->moves, item->change.old_path, item->change.path) &&
	       version_same_data(schedule->plan->diff->store, &merge->result, &merge->real) == 1;
}

static void find_wanted(struct schedule *schedule)
{
	const GPtrArray *items = schedule->plan->items;

	for (guint i = 0; i < items->len; i++) {
		struct plan_item *item = items->pdata[i];

		item->carried = is_carried(schedule, item);
		if (is_written(schedule, item) && item->merge.result.mode)
			g_hash_table_insert(schedule->wanted, (void *)item->change.path, item);
	}
}

static int deepest_first(const void *a, const void *b)
{
	return path_compare((*(struct step *const *)b)->path, (*(struct step *const *)a)->path);
}

/* Schedules phase 4 for the real directories that remain. */
static void add_final_modes(struct schedule *schedule)
{
	GHashTableIter iter;
	void *value;

	g_hash_table_iter_init(&iter, schedule->dirs);
	while (g_hash_table_iter_next(&iter, NULL, &value)) {
		const struct schedule_dir *dir = value;
		const struct step *gone = g_hash_table_lookup(schedule->gone, dir->path);

		if (!dir->final_mode || dir->final_mode == dir->mode ||
		    (gone && gone->kind != STEP_MOVE_OUT))
			continue;
		g_autofree char *path = moves_destination(schedule->moves, dir->path);
		add_chmod(schedule, schedule->modes, journal_keep(schedule->plan->journal, path),
			  dir, dir->final_mode);
	}
	g_ptr_array_sort(schedule->modes, deepest_first);
}

/* Counts as gone the git directories that an undo removes before its first step. */
static void note_removed_repositories(const struct schedule *schedule)
{
	const struct commits *commits = schedule->plan->journal->commits;

	for (guint i = 0; commits && i < commits->records->len; i++) {
		const struct commit_record *record = commits->records->pdata[i];

		if (record->removal)
			g_hash_table_insert(schedule->gone, record->git_dir, NULL);
	}
}

int plan_schedule(struct plan *plan, struct ws_error *err)
{
	scoped(moves) moves = moves_index(plan->journal->rebase.moves);
	g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) gone = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) dirs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) made = g_ptr_array_new_with_free_func(g_free);
	struct schedule schedule = {
		.plan = plan,
		.moves = moves,
		.err = err,
		.wanted = wanted,
		.gone = gone,
		.dirs = dirs,
		.present = present,
		.made = made,
		.openings = g_ptr_array_new(),
		.renames = g_ptr_array_new(),
		.modes = g_ptr_array_new(),
	};

	/* Drops what an earlier attempt has left. */
	g_hash_table_remove_all(plan->effects);
	g_ptr_array_set_size(plan->journal->effects, 0);
	g_ptr_array_set_size(plan->journal->steps, 0);
	find_wanted(&schedule);
	note_removed_repositories(&schedule);
	int rc = schedule_clear(&schedule) ?: schedule_fill(&schedule);
	add_final_modes(&schedule);
	g_ptr_array_extend_and_steal(plan->journal->steps, schedule.openings);
	g_ptr_array_extend_and_steal(plan->journal->steps, schedule.renames);
	g_ptr_array_extend_and_steal(plan->journal->steps, schedule.modes);
	return rc;
}
