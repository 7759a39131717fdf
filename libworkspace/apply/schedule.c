#include "schedule.h"

#include "base/path.h"

int layout_folder(struct layout *layout, const char *path, struct folder **out)
{
	struct journal *journal = layout->plan->journal;
	struct file_info info;

	*out = g_hash_table_lookup(layout->folders, path);
	if (*out)
		return 0;

	int rc = real_stat(path, &info);
	int depot = rc ?: depots_choose(journal->depots, path, layout->plan->diff->policy);
	if (depot < 0)
		return depot;
	*out = g_new(struct folder, 1);
	**out = (struct folder){
		.path = journal_keep(journal, path),
		.ino = info.ino,
		.mode = info.mode,
		.group = info.mode & S_ISGID ? info.gid : (gid_t)-1,
		.depot = depot,
		/* Only the owner could change it, and root has no need. */
		.unlocked = info.uid != geteuid() || info.uid == 0,
	};
	g_hash_table_insert(layout->folders, (void *)(*out)->path, *out);
	return 0;
}

struct step *layout_step(struct layout *layout, GPtrArray *run, enum step_kind kind,
			 const char *path)
{
	struct step *step = g_new0(struct step, 1);

	*step = (struct step){ .kind = kind, .path = path, .slot = layout->slots++ };
	g_ptr_array_add(run, step);
	return step;
}

static void add_chmod(struct layout *layout, GPtrArray *run, const char *path,
		      const struct folder *folder, uint32_t mode)
{
	struct step *step = layout_step(layout, run, STEP_CHMOD, path);

	step->old.ino = folder->ino;
	step->old_mode = folder->mode;
	step->new_mode = mode;
}

void layout_unlock(struct layout *layout, struct folder *folder)
{
	if (folder->unlocked || (folder->mode & S_IRWXU) == S_IRWXU)
		return;
	add_chmod(layout, layout->unlocks, folder->path, folder, folder->mode | S_IRWXU);
	folder->unlocked = true;
	folder->final_mode = folder->final_mode ?: folder->mode;
	folder->mode |= S_IRWXU;
}

struct effect *layout_effect(struct layout *layout, const char *path)
{
	struct plan *plan = layout->plan;
	struct effect *effect = g_hash_table_lookup(plan->effects, path);

	if (!effect) {
		effect = g_new0(struct effect, 1);
		effect->path = path;
		g_hash_table_insert(plan->effects, (void *)path, effect);
		g_ptr_array_add(plan->journal->effects, effect);
	}
	return effect;
}

void layout_displace(struct layout *layout, struct step *step, const char *path,
		     const struct version *real, bool hidden)
{
	struct journal *journal = layout->plan->journal;
	g_autofree char *saved = path_join(journal->dir, slot_name(step->slot).text);
	struct effect *effect = layout_effect(layout, path);

	step->old_mode = real->mode;
	step->old = real->fingerprint;
	effect->hidden = hidden;
	effect->before = *real;
	effect->before.fingerprint = (struct fingerprint){ 0 };
	effect->before.origin = S_ISREG(real->mode) ? journal_keep(journal, saved) : NULL;
	g_hash_table_insert(layout->gone, (void *)path, step);
}

bool item_is_secret(const struct item *item)
{
	return item->met.hidden || item->change.flags & FLAG_SECRET;
}

/* Whether the real files do not hold the item's result once the moves are made. */
static bool is_written(const struct layout *layout, const struct item *item)
{
	const char *path = item->change.path;

	if (item->met.resolution == RESOLVE_WRITE)
		return true;
	return item->met.verdict == REAL_EQUAL && item->met.result.mode &&
	       !moves_carry(layout->moves, path, path);
}

static bool is_carried(const struct layout *layout, const struct item *item)
{
	const struct reconciled *met = &item->met;

	return item->change.old_path && !met->bytes && met->result.mode == met->real.mode &&
	       moves_carry(layout->moves, item->change.old_path, item->change.path) &&
	       version_same_data(layout->plan->diff->store, &met->result, &met->real) == 1;
}

static void find_wanted(struct layout *layout)
{
	const GPtrArray *items = layout->plan->items;

	for (guint i = 0; i < items->len; i++) {
		struct item *item = items->pdata[i];

		item->carried = is_carried(layout, item);
		if (is_written(layout, item) && item->met.result.mode)
			g_hash_table_insert(layout->wanted, (void *)item->change.path, item);
	}
}

static int deepest_first(const void *a, const void *b)
{
	return path_compare((*(struct step *const *)b)->path, (*(struct step *const *)a)->path);
}

static void add_final_modes(struct layout *layout)
{
	GHashTableIter iter;
	void *value;

	g_hash_table_iter_init(&iter, layout->folders);
	while (g_hash_table_iter_next(&iter, NULL, &value)) {
		const struct folder *folder = value;
		const struct step *gone = g_hash_table_lookup(layout->gone, folder->path);

		if (!folder->final_mode || folder->final_mode == folder->mode ||
		    (gone && gone->kind != STEP_LIFT))
			continue;
		g_autofree char *path = moves_destination(layout->moves, folder->path);
		add_chmod(layout, layout->modes, journal_keep(layout->plan->journal, path), folder,
			  folder->final_mode);
	}
	g_ptr_array_sort(layout->modes, deepest_first);
}

/* An undo takes away the git directories that its apply brought, before the first step. */
static void note_removed_repositories(const struct layout *layout)
{
	const struct commits *commits = layout->plan->journal->commits;

	for (guint i = 0; commits && i < commits->records->len; i++) {
		const struct commit_record *record = commits->records->pdata[i];

		if (record->removal)
			g_hash_table_insert(layout->gone, record->git_dir, NULL);
	}
}

static void start_over(struct plan *plan)
{
	g_hash_table_remove_all(plan->effects);
	g_array_set_size(plan->loads, 0);
	g_ptr_array_set_size(plan->journal->effects, 0);
	g_ptr_array_set_size(plan->journal->steps, 0);
}

int plan_lay_out(struct plan *plan, struct ws_error *err)
{
	scoped(moves) moves = moves_index(plan->journal->rebase.moves);
	g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) gone = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) folders =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	struct layout layout = {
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
	find_wanted(&layout);
	note_removed_repositories(&layout);
	int rc = layout_clear(&layout) ?: layout_fill(&layout);
	add_final_modes(&layout);
	g_ptr_array_extend_and_steal(plan->journal->steps, layout.unlocks);
	g_ptr_array_extend_and_steal(plan->journal->steps, layout.renames);
	g_ptr_array_extend_and_steal(plan->journal->steps, layout.modes);
	return rc;
}
