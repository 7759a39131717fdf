#include "apply/select.h"

#include "base/path.h"
#include "changes/git_work.h"
#include "changes/groups.h"
#include "gitstate/index_changes.h"

/* Matches the changes against an apply's pathspecs, and holds back the guarded ones. */

/* How specifically the pathspecs ask for a change. */
enum match_level {
	NOT_ASKED,
	COVERED,
	COVERED_QUIET, /* covered by a directory that is itself ignored or scratch */
	NAMED,
};

static void pick_clear(void *pick)
{
	g_clear_pointer(&((struct pick *)pick)->part, g_bytes_unref);
}

GArray *picks_new(void)
{
	return owning_array(sizeof(struct pick), pick_clear);
}

const char *change_why_inapplicable(const struct change *change)
{
	uint32_t mode = change->new->mode;

	if (change->why_blocked)
		return change->why_blocked;
	if (path_is_too_deep(change->path) ||
	    (change->old_path && path_is_too_deep(change->old_path)))
		return TOO_DEEP;
	return !mode || S_ISREG(mode) || S_ISLNK(mode) || S_ISDIR(mode)
		       ? NULL
		       : "a device, socket or FIFO";
}

bool change_is_applicable(const struct change *change)
{
	return !change_why_inapplicable(change);
}

bool change_moved_with_dir(const struct changes *changes, const struct change *change)
{
	const char *inside = path_git_component(change->path);
	const struct diff_entry *entry =
		inside ? layer_diff_find(changes->diff, change->path) : NULL;

	if (!entry || !change->new->mode)
		return entry && entry->carried;

	const char *from = entry->came_from;
	const struct diff_entry *source = from ? layer_diff_find(changes->diff, from) : NULL;
	if (!source || g_strcmp0(inside, path_git_component(from)) != 0 ||
	    change->new->mode != source->old.mode)
		return false;
	return version_same_data(changes->diff->store, &source->old, change->new) == 1;
}

static enum match_level match_spec(const struct pathspec *spec, const struct change *change)
{
	if (!pathspec_matches(spec, change))
		return NOT_ASKED;
	if (!spec->is_glob && !change_is_dir(change) &&
	    (strcmp(spec->path, change->path) == 0 || g_strcmp0(spec->path, change->old_path) == 0))
		return NAMED;
	return pathspec_asks_for(spec, change) ? COVERED_QUIET : COVERED;
}

/* Returns the best match among the filter's specs, and sets used[i] for each that matches. */
static enum match_level match_filter(const struct changes *changes,
				     const struct apply_filter *filter, const struct change *change,
				     bool *used)
{
	enum match_level best = NOT_ASKED;

	if (!filter->specs->len)
		return filter->all || path_within(change->path, changes->ws->project) ? COVERED
										      : NOT_ASKED;
	for (guint i = 0; i < filter->specs->len; i++) {
		enum match_level level = match_spec(filter->specs->pdata[i], change);

		used[i] |= level != NOT_ASKED;
		best = MAX(best, level);
	}
	return best;
}

bool change_is_in_git_dir(const struct change *change)
{
	return path_git_component(change->path) ||
	       (change->old_path && path_git_component(change->old_path));
}

struct selector {
	const struct changes *changes;
	const struct apply_filter *filter;

	/* Sets of struct change. */
	GHashTable *taken, *named;
	GHashTable *unasked; /* in an ignored or scratch package that the call does not ask for */
};

/* Whether the change is taken only when it is named. */
static bool is_held(const struct selector *selector, const struct change *change)
{
	return (change->flags & FLAGS_GUARDED && !selector->filter->flagged) ||
	       change_is_in_git_dir(change);
}

static void take_if_asked(const struct selector *selector, const struct change *change,
			  enum match_level level)
{
	if (level == NOT_ASKED || !change_is_applicable(change))
		return;
	if (level == NAMED)
		g_hash_table_add(selector->named, (void *)change);
	else if (is_held(selector, change) || (level == COVERED && change_is_disposable(change)))
		return;
	g_hash_table_add(selector->taken, (void *)change);
}

/* Whether a file became ignored or scratch only by going along with a directory that is neither. */
static bool is_quiet_in_moved_dir(const struct layer_diff *diff, const struct change *change)
{
	g_autofree char *dir =
		change->disposable_root ? path_parent(change->disposable_root) : NULL;
	const struct diff_entry *entry = dir ? layer_diff_find(diff, dir) : NULL;

	return entry && entry->came_from && path_within(change->moved_from->path, entry->came_from);
}

/* Whether a change that is taken brings the other half of its move along. */
static bool brings(const struct selector *selector, const struct change_group *group,
		   const struct change *taken, const struct change *other)
{
	const char *project = selector->changes->ws->project;

	if (is_held(selector, other) || !change_is_applicable(other))
		return false;
	if (g_hash_table_contains(selector->named, taken))
		return true;
	if (path_within(taken->path, project) && !path_within(other->path, project) &&
	    !selector->filter->all)
		return false;
	return taken == group->members[0] || is_quiet_in_moved_dir(selector->changes->diff, other);
}

/* Takes the other half of a move of which one half is taken, where that is allowed. */
static void complete_move(const struct selector *selector, const struct change_group *group)
{
	for (int i = 0; i < 2; i++)
		if (g_hash_table_contains(selector->taken, group->members[i]) &&
		    brings(selector, group, group->members[i], group->members[!i]))
			g_hash_table_add(selector->taken, group->members[!i]);
}

static void complete_units(const struct selector *selector)
{
	for (const struct change_group *group = selector->changes->groups; group;
	     group = group->next) {
		if (group->kind == GROUP_MOVE)
			complete_move(selector, group);
		else if (group->kind == GROUP_PACKAGE && change_is_disposable(group->members[0]) &&
			 !g_hash_table_contains(selector->taken, group->members[0]))
			for (guint i = 0; i < group->count; i++)
				g_hash_table_add(selector->unasked, group->members[i]);
	}
}

/* Adds a change to the picks, or to the list that says why it stays pending. */
static void classify(struct selection *out, const struct selector *selector,
		     const struct change *change, enum match_level level)
{
	bool is_quiet =
		change_is_disposable(change) || g_hash_table_contains(selector->unasked, change);
	struct pick pick = { .change = change };

	if (g_hash_table_contains(selector->taken, change)) {
		g_array_append_val(out->picks, pick);
	} else if (change->implied) {
		return;
	} else if (change->is_system) {
		out->system += level != NOT_ASKED;
	} else if (level == NOT_ASKED) {
		out->elsewhere += !is_quiet;
	} else if (!change_is_applicable(change)) {
		if (level > COVERED || !(change->flags & FLAGS_DISPOSABLE))
			g_ptr_array_add(out->special, (void *)change);
	} else if (is_quiet && level == COVERED) {
		g_ptr_array_add(out->ignored, (void *)change);
	} else if (g_hash_table_contains(out->lacks, change)) {
		g_ptr_array_add(out->partial, (void *)change);
	} else if (!change_moved_with_dir(selector->changes, change)) {
		g_ptr_array_add(out->held, (void *)change);
	}
}

/* Refuses if a change that was named is held back with the rest of its group. */
static int check_named(const struct selection *selection, GHashTable *named, struct ws_error *err)
{
	for (guint i = 0; i < selection->partial->len; i++) {
		const struct change *change = selection->partial->pdata[i];
		const struct change *other = g_hash_table_lookup(selection->lacks, change);

		if (!g_hash_table_contains(named, change))
			continue;
		ws_refuse(err, EPERM, "cannot apply '%s' without '%s', which is %s", change->path,
			  other->path, change_why_inapplicable(other) ?: "held back");
		if (change_is_applicable(other))
			ws_hint(err, change->git_dir
					     ? "Name the whole git directory, and add --flagged."
					     : "Name both.");
		return -EPERM;
	}
	return 0;
}

/* Refuses if a pathspec is meant for a system change. One above the system only leaves them. */
static int check_not_system(const struct changes *changes, const enum match_level *levels,
			    struct ws_error *err)
{
	for (guint i = 0; i < changes->list->len; i++) {
		const struct change *change = changes->list->pdata[i];

		if (!change->is_system || change->implied || levels[i] <= COVERED)
			continue;
		ws_refuse(err, EPERM, "cannot apply '%s': it is a system change", change->path);
		ws_hint(err, "Those stay in the workspace. 'cowfs status' says how to install the "
			     "same packages for real.");
		return -EPERM;
	}
	return 0;
}

/* Whether spec names a new repository, which may have no changes outside its .git. */
static bool holds_git_state(const struct layer_diff *diff, const struct pathspec *spec)
{
	g_autofree char *git_dir = path_join(spec->path, ".git");
	const struct diff_entry *entry = layer_diff_find(diff, git_dir);

	return entry && entry->new.mode && !entry->old.mode;
}

/* Whether spec covers a change that the sandbox has only staged. */
static bool names_index_change(const struct changes *changes, const struct pathspec *spec)
{
	g_autoptr(GPtrArray) entries = index_list_pending(changes);

	for (guint i = 0; i < entries->len; i++)
		if (pathspec_covers(spec, ((struct index_change *)entries->pdata[i])->path))
			return true;
	return false;
}

/* Drops from held the files of new repositories that an import writes anew anyway. */
static void drop_superseded(GPtrArray *held, const struct changes *changes)
{
	g_autoptr(GHashTable) paths = held->len ? created_superseded(changes) : NULL;

	for (guint i = held->len; i--;)
		if (g_hash_table_contains(paths, ((struct change *)held->pdata[i])->path))
			g_ptr_array_remove_index(held, i);
}

int apply_select(struct selection *out, const struct changes *changes,
		 const struct apply_filter *filter, struct ws_error *err)
{
	g_autofree bool *used = g_new0(bool, filter->specs->len + 1);
	const GPtrArray *list = changes->list;
	g_autofree enum match_level *levels = g_new(enum match_level, list->len);
	g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) unasked = g_hash_table_new(NULL, NULL);
	const struct selector selector = { changes, filter, taken, named, unasked };

	for (guint i = 0; i < list->len; i++) {
		levels[i] = match_filter(changes, filter, list->pdata[i], used);
		take_if_asked(&selector, list->pdata[i], levels[i]);
	}
	complete_units(&selector);
	*out = (struct selection){
		.picks = picks_new(),
		.held = g_ptr_array_new(),
		.special = g_ptr_array_new(),
		.ignored = g_ptr_array_new(),
		.partial = g_ptr_array_new(),
		.lacks = groups_drop_partial(changes, taken, named),
		.is_uncounted = changes_are_partial(changes),
	};
	for (guint i = 0; i < list->len; i++)
		classify(out, &selector, list->pdata[i], levels[i]);
	drop_superseded(out->held, changes);
	for (guint i = 0; i < filter->specs->len; i++) {
		const struct pathspec *spec = filter->specs->pdata[i];

		if (used[i] || holds_git_state(changes->diff, spec) ||
		    names_index_change(changes, spec))
			continue;
		ws_refuse(err, ENOENT, "cannot apply '%s': it matches no change", spec->typed);
		ws_hint(err, "'cowfs status' lists the changes.");
		return -ENOENT;
	}
	return check_not_system(changes, levels, err) ?: check_named(out, named, err);
}

void picks_add(GArray *picks, struct pick pick)
{
	if (pick.change->moved_from && pick.change->moved_to) {
		struct pick deletion = { .change = pick.change->moved_from };

		g_array_append_val(picks, deletion);
		pick.change = pick.change->moved_to;
	}
	g_array_append_val(picks, pick);
}

static int compare_picks(const void *a, const void *b)
{
	const struct change *left = ((const struct pick *)a)->change;
	const struct change *right = ((const struct pick *)b)->change;

	return path_compare(left->path, right->path)
		       ?: (right->kind == CHANGE_DELETED) - (left->kind == CHANGE_DELETED);
}

void picks_sort(GArray *picks)
{
	g_array_sort(picks, compare_picks);
}

void picks_drop_partial(GArray *picks, const struct changes *changes, struct selection *left)
{
	g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < picks->len; i++) {
		const struct pick *pick = &g_array_index(picks, struct pick, i);

		if (!pick->part || !pick->change->git_dir)
			g_hash_table_add(taken, (void *)pick->change);
		if (!pick->is_in_group)
			g_hash_table_add(named, (void *)pick->change);
	}
	left->lacks = groups_drop_partial(changes, taken, named);
	left->partial = g_ptr_array_new();
	for (guint i = picks->len; i--;) {
		const struct change *change = g_array_index(picks, struct pick, i).change;

		if (g_hash_table_contains(taken, change))
			continue;
		g_ptr_array_insert(left->partial, 0, (void *)change);
		g_array_remove_index(picks, i);
	}
}

GPtrArray *picks_find_scope(const GArray *picks, const struct layer_diff *diff)
{
	GPtrArray *scope = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < diff->entries->len; i++) {
		const struct diff_entry *entry = diff->entries->pdata[i];
		bool is_new = !entry->old.mode && strcmp(path_name(entry->path), ".git") == 0;
		g_autofree char *top = is_new ? path_parent(entry->path) : NULL;

		for (guint j = 0; top && j < picks->len; j++)
			if (path_within(g_array_index(picks, struct pick, j).change->path, top))
				g_ptr_array_add(scope, g_steal_pointer(&top));
	}
	g_ptr_array_add(scope, NULL);
	return scope;
}

void selection_clear(struct selection *selection)
{
	g_clear_pointer(&selection->picks, g_array_unref);
	g_clear_pointer(&selection->held, g_ptr_array_unref);
	g_clear_pointer(&selection->special, g_ptr_array_unref);
	g_clear_pointer(&selection->ignored, g_ptr_array_unref);
	g_clear_pointer(&selection->partial, g_ptr_array_unref);
	g_clear_pointer(&selection->lacks, g_hash_table_unref);
}
