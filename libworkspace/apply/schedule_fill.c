#include "apply/schedule.h"

#include "base/path.h"

/* For a directory on the way that neither the real files nor the view have any more. */
#define PLAIN_DIRECTORY (S_IFDIR | 0755)

struct filling {
	struct schedule *schedule;
	GHashTable *present; /* new path to struct folder */
	GPtrArray *made;     /* owns the folders that are not real yet */
};

/* Something that comes to a new path. */
struct arrival {
	const char *path;
	struct item *item;
	const struct move *move; /* if it is no item */
};

/* The real file that is at a new path when the clearing is done; mode 0 if none. */
struct occupant {
	const char *path; /* its old one */
	struct version real;
};

static int find_occupant(const struct filling *filling, const struct folder *parent,
			 const char *path, struct occupant *out)
{
	struct journal *journal = filling->schedule->plan->journal;
	g_autofree char *old = parent->path ? path_join(parent->path, path_name(path)) : NULL;

	*out = (struct occupant){ 0 };
	if (!old || g_hash_table_contains(filling->schedule->gone, old))
		return 0;
	out->path = strcmp(old, path) == 0 ? path : journal_keep(journal, old);
	return version_of_real(&out->real, old, journal->strings);
}

static int in_the_way(const struct filling *filling, const char *path)
{
	struct ws_error *err = filling->schedule->err;

	ws_refuse(err, EEXIST, "cannot write '%s': something else is in the way", path);
	if (filling->schedule->plan->changes)
		ws_hint(err,
			"Apply the deletion or rename of what is there with it, or move that.");
	else
		ws_hint(err, "Move that away, and undo again.");
	return -EEXIST;
}

static struct step *add_step(const struct filling *filling, enum step_kind kind, const char *path,
			     struct folder *parent)
{
	struct step *step =
		schedule_step(filling->schedule, filling->schedule->renames, kind, path);

	schedule_unlock(filling->schedule, parent);
	step->work_dir = parent->work_dir;
	return step;
}

static void make_directory(struct filling *filling, const char *path, uint32_t mode,
			   struct folder *parent)
{
	struct schedule *schedule = filling->schedule;
	struct folder *folder = g_new(struct folder, 1);
	struct load load = {
		.step = add_step(filling, STEP_PUT, path, parent),
		.effect = schedule_effect(schedule, path),
		.group = parent->group,
	};

	/* An undo restores what was there; otherwise setgid is only ever inherited. */
	if (schedule->plan->changes)
		mode = (mode & ~(S_ISUID | S_ISGID)) | (parent->mode & S_ISGID);
	load.effect->after.mode = mode;
	load.step->new_mode = mode | S_IRWXU;
	if (load.step->new_mode != mode) {
		load.chmod = schedule_step(schedule, schedule->modes, STEP_CHMOD, path);
		load.chmod->old_mode = load.step->new_mode;
		load.chmod->new_mode = mode;
	}
	g_array_append_val(schedule->plan->loads, load);

	*folder = (struct folder){
		.mode = mode,
		.group = parent->group,
		.work_dir = parent->work_dir,
		.unlocked = true,
	};
	g_ptr_array_add(filling->made, folder);
	g_hash_table_insert(filling->present, (void *)path, folder);
}

/* Finds the real directory that ends up at a new path; *out is NULL if none does. */
static int find_folder(struct filling *filling, const char *path, struct folder **out)
{
	struct schedule *schedule = filling->schedule;

	*out = g_hash_table_lookup(filling->present, path);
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
		return in_the_way(filling, path);
	rc = schedule_folder(schedule, old, out);
	if (rc == 0)
		g_hash_table_insert(filling->present,
				    (void *)journal_keep(schedule->plan->journal, path), *out);
	return rc;
}

/* The directory that holds path. Makes those on the way that the user has removed. */
static int find_parent(struct filling *filling, const char *path, struct folder **parent)
{
	const struct plan *plan = filling->schedule->plan;
	g_autoptr(GPtrArray) missing = g_ptr_array_new();

	for (;;) {
		g_autofree char *above = path_parent(path);
		int rc = find_folder(filling, above, parent);

		if (rc < 0)
			return rc;
		if (*parent)
			break;
		path = journal_keep(plan->journal, above);
		g_ptr_array_add(missing, (void *)path);
	}
	for (guint i = missing->len; i-- > 0;) {
		const struct diff_entry *entry = layer_diff_find(plan->diff, missing->pdata[i]);

		make_directory(filling, missing->pdata[i],
			       entry && S_ISDIR(entry->new.mode) ? entry->new.mode
								 : PLAIN_DIRECTORY,
			       *parent);
		*parent = g_hash_table_lookup(filling->present, missing->pdata[i]);
	}
	return 0;
}

static int drop(struct filling *filling, const struct move *move, struct folder *parent)
{
	const struct step *lift = g_hash_table_lookup(filling->schedule->gone, move->from);
	struct step *step = add_step(filling, STEP_DROP, move->to, parent);

	if (step->work_dir != lift->work_dir)
		return -EXDEV;
	step->slot = lift->slot;
	step->new_mode = lift->old_mode;
	step->new = lift->old;
	g_hash_table_insert(filling->present, (void *)move->to,
			    g_hash_table_lookup(filling->schedule->folders, move->from));
	return 0;
}

static void change_mode(const struct filling *filling, const char *path, struct folder *folder,
			uint32_t mode)
{
	uint32_t was = folder->final_mode ?: folder->mode;

	if (filling->schedule->plan->changes)
		mode &= was | ~(S_ISUID | S_ISGID);
	if (mode == was)
		return;
	folder->final_mode = mode;
	schedule_effect(filling->schedule, folder->path)->before.mode = was;
	schedule_effect(filling->schedule, path)->after.mode = mode;
}

static int fill_directory(struct filling *filling, const struct item *item, struct folder *parent)
{
	const char *path = item->change.path;
	struct folder *folder;
	int rc = find_folder(filling, path, &folder);

	if (rc == 0 && folder)
		change_mode(filling, path, folder, item->merge.result.mode);
	else if (rc == 0)
		make_directory(filling, path, item->merge.result.mode, parent);
	return rc;
}

/* The occupant as the item met it, so that a change since then is noticed; NULL if it did not. */
static const struct version *as_met(const struct item *item, const struct occupant *occupant)
{
	const struct version *merge = &item->merge.real;

	if (strcmp(occupant->path, item_source(item)) != 0)
		merge = strcmp(occupant->path, item->change.path) == 0 ? &item->merge.real_target
								       : NULL;
	return merge && merge->mode ? merge : NULL;
}

static int fill_file(struct filling *filling, struct item *item, struct folder *parent,
		     const struct occupant *occupant)
{
	struct schedule *schedule = filling->schedule;
	const char *path = item->change.path;
	const struct version *merge = occupant->real.mode ? as_met(item, occupant) : NULL;

	/* All that a move brings along unmet is a file that the sandbox could not see. */
	if (S_ISDIR(occupant->real.mode) ||
	    (occupant->real.mode && !merge && (occupant->path == path || !item_is_secret(item))))
		return in_the_way(filling, path);

	struct load load = {
		.step = add_step(filling, occupant->real.mode ? STEP_SWAP : STEP_PUT, path, parent),
		.item = item,
		.effect = schedule_effect(schedule, path),
		.model = item->merge.real.mode ? item_source(item) : NULL,
		.group = parent->group,
	};

	if (occupant->real.mode) {
		schedule_displace(schedule, load.step, occupant->path, merge ?: &occupant->real,
				  item_is_secret(item));
		load.model = load.model ?: occupant->path;
	}
	load.step->new_mode = item->merge.result.mode;
	load.effect->came_from = item->change.old_path;
	g_array_append_val(schedule->plan->loads, load);
	return 0;
}

static int fill(struct filling *filling, const struct arrival *arrival)
{
	struct item *item = arrival->item;
	struct occupant occupant;
	struct folder *parent;
	int rc = find_parent(filling, arrival->path, &parent);

	if (rc < 0)
		return rc;
	if (item && S_ISDIR(item->merge.result.mode))
		return fill_directory(filling, item, parent);
	rc = find_occupant(filling, parent, arrival->path, &occupant);
	if (rc < 0)
		return rc;
	if (item)
		return fill_file(filling, item, parent, &occupant);
	return occupant.real.mode ? in_the_way(filling, arrival->path)
				  : drop(filling, arrival->move, parent);
}

static int top_first(const void *left, const void *right)
{
	const struct arrival *a = left, *b = right;

	return path_compare(a->path, b->path) ?: !!a->item - !!b->item;
}

static GArray *find_arrivals(const struct schedule *schedule)
{
	const GArray *moves = schedule->plan->journal->rebase.moves;
	GArray *arrivals = g_array_new(false, false, sizeof(struct arrival));
	GHashTableIter iter;
	void *path, *item;

	g_hash_table_iter_init(&iter, schedule->wanted);
	while (g_hash_table_iter_next(&iter, &path, &item))
		if (!((struct item *)item)->carried)
			g_array_append_vals(arrivals, &(struct arrival){ path, item, NULL }, 1);
	for (guint i = 0; i < moves->len; i++) {
		const struct move *move = &g_array_index(moves, struct move, i);

		g_array_append_vals(arrivals, &(struct arrival){ move->to, NULL, move }, 1);
	}
	g_array_sort(arrivals, top_first);
	return arrivals;
}

int schedule_fill(struct schedule *schedule)
{
	g_autoptr(GArray) arrivals = find_arrivals(schedule);
	g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) made = g_ptr_array_new_with_free_func(g_free);
	struct filling filling = { schedule, present, made };

	for (guint i = 0; i < arrivals->len; i++) {
		const struct arrival *arrival = &g_array_index(arrivals, struct arrival, i);
		int rc = fill(&filling, arrival);

		if (rc == -EEXIST)
			return rc;
		if (rc < 0)
			return ws_fail(schedule->err, rc, "cannot write '%s'", arrival->path);
	}
	return 0;
}
