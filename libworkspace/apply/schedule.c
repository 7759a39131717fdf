#include "apply/schedule.h"

#include "base/path.h"

int schedule_folder(struct schedule *schedule, const char *path, struct folder **out)
{
	struct journal *journal = schedule->plan->journal;
	struct file_info info;

	*out = g_hash_table_lookup(schedule->folders, path);
	if (*out)
		return 0;

	int rc = real_stat(path, &info);
	int work_dir =
		rc ?: work_dirs_choose(journal->work_dirs, path, schedule->plan->diff->policy);
	if (work_dir < 0)
		return work_dir;
	*out = g_new(struct folder, 1);
	**out = (struct folder){
		.path = journal_keep(journal, path),
		.ino = info.ino,
		.mode = info.mode,
		.group = info.mode & S_ISGID ? info.gid : (gid_t)-1,
		.work_dir = work_dir,
		/* Only the owner could change it, and root has no need. */
		.unlocked = info.uid != geteuid() || info.uid == 0,
	};
	g_hash_table_insert(schedule->folders, (void *)(*out)->path, *out);
	return 0;
}

struct step *schedule_step(struct schedule *schedule, GPtrArray *run, enum step_kind kind,
			   const char *path)
{
	struct step *step = g_new0(struct step, 1);

	*step = (struct step){ .kind = kind, .path = path, .slot = schedule->slots++ };
	g_ptr_array_add(run, step);
	return step;
}

static void add_chmod(struct schedule *schedule, GPtrArray *run, const char *path,
		      const struct folder *folder, uint32_t mode)
{
	struct step *step = schedule_step(schedule, run, STEP_CHMOD, path);

	step->old.ino = folder->ino;
	step->old_mode = folder->mode;
	step->new_mode = mode;
}

void schedule_unlock(struct schedule *schedule, struct folder *folder)
{
	if (folder->unlocked || (folder->mode & S_IRWXU) == S_IRWXU)
		return;
	add_chmod(schedule, schedule->unlocks, folder->path, folder, folder->mode | S_IRWXU);
	folder->unlocked = true;
	folder->final_mode = folder->final_mode ?: folder->mode;
	folder->mode |= S_IRWXU;
}

struct effect *schedule_effect(struct schedule *schedule, const char *path)
{
	struct plan *plan = schedule->plan;
	struct effect *effect = g_hash_table_lookup(plan->effects, path);

	if (!effect) {
		effect = g_new0(struct effect, 1);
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
	g_autofree char *saved = path_join(journal->dir, slot_name(step->slot).text);
	struct effect *effect = schedule_effect(schedule, path);

	step->old_mode = real->mode;
	step->old = real->fingerprint;
	effect->hidden = hidden;
	effect->before = *real;
	effect->before.fingerprint = (struct fingerprint){ 0 };
	effect->before.origin = S_ISREG(real->mode) ? journal_keep(journal, saved) : NULL;
	g_hash_table_insert(schedule->gone, (void *)path, step);
}

bool item_is_secret(const struct item *item)
{
	return item->merge.hidden || item->change.flags & FLAG_SECRET;
}

/* Whether the real files do not hold the item's result once the moves are made. */
static bool is_written(const struct schedule *schedule, const struct item *item)
{
	const char *path = item->change.path;

	if (item->merge.resolution == RESOLVE_WRITE)
		return true;
	return item->merge.verdict == REAL_EQUAL && item->merge.result.mode &&
	       !moves_carry(schedule->moves, path, path);
}

static bool is_carried(const struct schedule *schedule, const struct item *item)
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
		struct item *item = items->pdata[i];

		item->carried = is_carried(schedule, item);
		if (is_written(schedule, item) && item->merge.result.mode)
			g_hash_table_insert(schedule->wanted, (void *)item->change.path, item);
	}
}

static int deepest_first(const void *a, const void *b)
{
	return path_compare((*(struct step *const *)b)->path, (*(struct step *const *)a)->path);
}

static void add_final_modes(struct schedule *schedule)
{
	GHashTableIter iter;
	void *value;

	g_hash_table_iter_init(&iter, schedule->folders);
	while (g_hash_table_iter_next(&iter, NULL, &value)) {
		const struct folder *folder = value;
		const struct step *gone = g_hash_table_lookup(schedule->gone, folder->path);

		if (!folder->final_mode || folder->final_mode == folder->mode ||
		    (gone && gone->kind != STEP_LIFT))
			continue;
		g_autofree char *path = moves_destination(schedule->moves, folder->path);
		add_chmod(schedule, schedule->modes, journal_keep(schedule->plan->journal, path),
			  folder, folder->final_mode);
	}
	g_ptr_array_sort(schedule->modes, deepest_first);
}

/* An undo takes away the git directories that its apply brought, before the first step. */
static void note_removed_repositories(const struct schedule *schedule)
{
	const struct commits *commits = schedule->plan->journal->commits;

	for (guint i = 0; commits && i < commits->records->len; i++) {
		const struct commit_record *record = commits->records->pdata[i];

		if (record->removal)
			g_hash_table_insert(schedule->gone, record->git_dir, NULL);
	}
}

static void start_over(struct plan *plan)
{
	g_hash_table_remove_all(plan->effects);
	g_array_set_size(plan->loads, 0);
	g_ptr_array_set_size(plan->journal->effects, 0);
	g_ptr_array_set_size(plan->journal->steps, 0);
}

int plan_schedule(struct plan *plan, struct ws_error *err)
{
	scoped(moves) moves = moves_index(plan->journal->rebase.moves);
	g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) gone = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) folders =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	struct schedule schedule = {
		.plan = plan,
		.moves = moves,
		.err = err,
		.wanted = wanted,
		.gone = gone,
		.folders = folders,
		.unlocks = g_ptr_array_new(),
		.renames = g_ptr_array_new(),
		.modes = g_ptr_array_new(),
	};

	start_over(plan);
	find_wanted(&schedule);
	note_removed_repositories(&schedule);
	int rc = schedule_clear(&schedule) ?: schedule_fill(&schedule);
	add_final_modes(&schedule);
	g_ptr_array_extend_and_steal(plan->journal->steps, schedule.unlocks);
	g_ptr_array_extend_and_steal(plan->journal->steps, schedule.renames);
	g_ptr_array_extend_and_steal(plan->journal->steps, schedule.modes);
	return rc;
}
