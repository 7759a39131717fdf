#include "apply/plan.h"

#include "base/path.h"
#include "changes/changes.h"
#include "changes/database.h"
#include "changes/git_conflicts.h"
#include "layer/moves.h"
#include "policy/masks.h"
#include "store/log.h"

/*
 * Turns an apply's picks into plan items, adds the directories that they need, and chooses the real
 * directories that are renamed whole.
 */

/*
 * Lists the generations of applies that ran after the diff's checkpoint, and took it or an older
 * one. The diff still has the bases from before them, so a line that both change would conflict.
 */
static int find_earlier_applies(const struct layer_diff *diff, GArray *applies)
{
	g_autoptr(GPtrArray) events = NULL;
	int rc = log_read(diff->store, "apply", &events);

	if (rc < 0)
		return rc;
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];
		int64_t taken = json_integer_value(json_object_get(event->detail, "taken"));

		if (!event->undone && event->generation > diff->generation && taken &&
		    taken <= diff->generation)
			g_array_append_val(applies, event->generation);
	}
	return 0;
}

/* Returns 1 if the apply of that generation replaced or removed the base of path. */
static int find_base(const struct layer_diff *diff, int64_t apply, const char *path,
		     struct version *out)
{
	scoped_base_row after = { 0 };
	int rc = base_get_changed(diff->store, apply, path, &after);

	*out = after.mode ? version_of_base(&after, diff->strings) : (struct version){ 0 };
	return rc;
}

/* If that apply gave the change's path or old path a new base, makes it the change's old side. */
static int rebase_on(const struct layer_diff *diff, int64_t apply, struct change *change,
		     struct version *base)
{
	struct version here, source = { 0 };
	int is_new_here = find_base(diff, apply, change->path, &here);
	int is_new_there = change->old_path ? find_base(diff, apply, change->old_path, &source) : 0;

	if (is_new_here < 0 || is_new_there < 0)
		return MIN(is_new_here, is_new_there);
	if (is_new_here && here.mode && !S_ISDIR(here.mode) && !source.mode) {
		*base = here;
		change->old_path = NULL;
	} else if (is_new_there && source.mode && !S_ISDIR(source.mode)) {
		*base = source;
	} else {
		return 0;
	}
	change->old = base;
	return 0;
}

/* Whether a change that stays pending forbids renaming a directory that holds it. */
static bool blocks_moves(const struct changes *changes, const struct change *change)
{
	if (change->implied || change_moved_with_dir(changes, change))
		return false;
	return !(change->flags & FLAGS_DISPOSABLE) || change->flags & FLAGS_GUARDED;
}

static bool is_possible(const struct move *move)
{
	struct file_info info;

	return !path_git_component(move->from) && !path_git_component(move->to) &&
	       real_stat(move->from, &info) == 0 && S_ISDIR(info.mode);
}

/* Whether the move keeps a directory in place while an ancestor is renamed. */
static bool stays(const struct move *move)
{
	return strcmp(move->from, move->to) == 0;
}

/* Adds the moves that bring a directory back to its place after a chosen move took it along. */
static void add_staying(GArray *list, const GArray *all)
{
	g_autoptr(GArray) chosen = g_array_copy(list);
	scoped(moves) moves = moves_index(chosen);

	for (guint i = 0; i < all->len; i++) {
		const struct move *move = &g_array_index(all, struct move, i);

		if (stays(move) && moves_take(moves, move->from))
			g_array_append_vals(list, move, 1);
	}
}

/* Appends to list each of the diff's moves that holds a taken change and no blocking one. */
static void choose_moves(GArray *list, const struct changes *changes, GHashTable *taken)
{
	const GArray *all = changes->diff->moves;
	scoped(moves) moves = moves_index(all);
	g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) blocked = g_hash_table_new(NULL, NULL);

	for (guint i = 0; all->len && i < changes->list->len; i++) {
		const struct change *change = changes->list->pdata[i];
		const char *names[] = { change->path, change->old_path };

		if (g_hash_table_contains(taken, change)) {
			moves_mark_to(moves, change->path, asked);
			continue;
		}
		for (int j = 0; j < 2 && names[j] && blocks_moves(changes, change); j++) {
			moves_mark_from(moves, names[j], blocked);
			moves_mark_to(moves, names[j], blocked);
		}
	}
	for (guint i = 0; i < all->len; i++) {
		const struct move *move = &g_array_index(all, struct move, i);

		if (g_hash_table_contains(asked, move) && !g_hash_table_contains(blocked, move) &&
		    !stays(move) && is_possible(move))
			g_array_append_vals(list, move, 1);
	}
	add_staying(list, all);
}

struct gathering {
	struct plan *plan;
	GHashTable *taken;   /* the listed changes that have an item */
	GHashTable *reverts; /* the changes that would revert the user's commits */
	GHashTable *stashed; /* from stashed_find() */
	GArray *earlier;     /* from find_earlier_applies() */
	struct ws_error *err;
};

/* Makes bytes, the file with only the chosen hunks, the item's new side. */
static int save_part(struct plan *plan, struct plan_item *item, GBytes *bytes, struct ws_error *err)
{
	item->part.mode = item->change.new->mode;
	item->change.new = &item->part;
	item->is_partial = true;
	return journal_save(plan->journal, bytes, &item->part, err);
}

/* Treats an item that merges cleanly as a conflict, which the favor may resolve. */
static void mark_conflict(struct plan *plan, struct plan_item *item, const char *why)
{
	enum merge_favor favor = plan->options.commit.favor;

	item->merge.verdict = REAL_CONFLICTS;
	if (favor == FAVOR_MINE) {
		item->merge.resolution = RESOLVE_LEAVE;
		item->merge.merged = true;
	} else if (favor != FAVOR_AGENT) {
		plan_note_conflict(plan, item->change.path, why);
	}
}

/* Strips setuid and setgid from the result. A hidden file that is replaced keeps its mode. */
static void restrict_mode(struct plan_item *item)
{
	struct reconciled *merge = &item->merge;
	const struct version *replaced = item->change.old_path ? &merge->real_target : &merge->real;
	uint32_t mode = merge->result.mode;

	if (!S_ISREG(mode) || merge->resolution != RESOLVE_WRITE)
		return;
	/* The sandbox never saw a hidden file's permissions, so it has not changed them. */
	if ((merge->hidden || item->change.flags & FLAG_SECRET) && S_ISREG(replaced->mode) &&
	    (item->change.old_path || !item->change.old->mode))
		mode = replaced->mode;
	mode &= ~(S_ISUID | S_ISGID);
	merge->merged |= mode != merge->result.mode;
	merge->result.mode = mode;
}

/* Gives the item the base that earlier applies have left. */
static int catch_up(const struct gathering *gathering, struct plan_item *item)
{
	const struct layer_diff *diff = gathering->plan->diff;
	const GArray *applies = gathering->earlier;
	int rc = 0;

	for (guint i = 0; rc == 0 && i < applies->len && !change_is_dir(&item->change); i++)
		rc = rebase_on(diff, g_array_index(applies, int64_t, i), &item->change,
			       &item->base);
	return rc < 0 ? store_fail(diff->store, gathering->err, rc, "cannot read the layer") : 0;
}

/* No option overrides this: the real value may be nowhere else. */
static int check_placeholders(const struct layer_diff *diff, const struct change *change,
			      struct ws_error *err)
{
	g_autoptr(GBytes) data = NULL;

	if (!S_ISREG(change->new->mode) || !path_mode(change->path) ||
	    version_read(diff->store, change->new, &data) < 0 ||
	    !placeholder_would_replace(diff->policy, change->path, data))
		return 0;
	ws_refuse(err, EPERM, "cannot apply '%s': " PLACEHOLDER_REFUSAL, change->path);
	ws_hint(err, "Make that edit yourself, and discard the change.");
	return -EPERM;
}

/* Adds an item for a change, unless it has one, and reconciles it. part is as in struct pick. */
static int take(struct gathering *gathering, const struct change *change, GBytes *part)
{
	struct plan *plan = gathering->plan;
	enum stashed stashed =
		change_is_dir(change) ? NOT_STASHED : stashed_state(gathering->stashed, change);

	/* The change stays pending, so that the stash still pops in the sandbox. */
	if (stashed == STASHED_ONLY && plan->options.commit.favor != FAVOR_AGENT) {
		g_ptr_array_add(plan->stashed, (char *)change->path);
		return 0;
	}
	if (!change_is_applicable(change) || !g_hash_table_add(gathering->taken, (void *)change))
		return 0;

	struct plan_item *item = plan_add(plan, change);
	int rc = part ? save_part(plan, item, part, gathering->err) : catch_up(gathering, item);

	if (rc == 0)
		rc = check_placeholders(plan->diff, &item->change, gathering->err);
	item->listed = change;
	plan->journal->changes += !change->implied;
	if (rc < 0 || plan->options.commit.branch)
		return rc;
	rc = plan_reconcile(plan, item, gathering->err);
	if (rc == 0 && item->merge.resolution == RESOLVE_WRITE &&
	    g_hash_table_contains(gathering->reverts, change))
		mark_conflict(plan, item, REVERT_REASON);
	else if (rc == 0 && item->merge.resolution == RESOLVE_WRITE && stashed)
		mark_conflict(plan, item, STASHED_REASON);
	restrict_mode(item);
	return rc;
}

/* Adds the diff entries of path's ancestors to a set. */
static void mark_above(GHashTable *marked, const struct layer_diff *diff, const char *path)
{
	g_autofree char *above = g_strdup(path);

	for (char *slash = strrchr(above, '/'); slash > above; slash = strrchr(above, '/')) {
		*slash = '\0';
		const struct diff_entry *entry = layer_diff_find(diff, above);

		if (!entry || !g_hash_table_add(marked, (void *)entry))
			return;
	}
}

/* Sets of the diff entries of directories, by the changes below them. */
struct parents {
	GHashTable *filled;   /* a taken change writes there */
	GHashTable *emptied;  /* a taken change has its old side there */
	GHashTable *occupied; /* a change that stays pending has its old side there */
};

static void mark_parents(const struct gathering *gathering, const struct parents *parents)
{
	const struct changes *changes = gathering->plan->changes;

	for (guint i = 0; i < changes->list->len; i++) {
		const struct change *change = changes->list->pdata[i];
		bool is_taken = g_hash_table_contains(gathering->taken, change);

		if (change->implied && (!is_taken || change->kind != CHANGE_MODIFIED))
			continue;
		if (is_taken && change->new->mode)
			mark_above(parents->filled, changes->diff, change->path);
		if (change->old->mode)
			mark_above(is_taken ? parents->emptied : parents->occupied, changes->diff,
				   change->old_path ?: change->path);
	}
}

/* Whether the picks need this change too: a parent that they need, or a directory they empty. */
static bool is_entailed(const struct gathering *gathering, const struct parents *parents,
			const struct change *change)
{
	const struct layer_diff *diff = gathering->plan->diff;
	const struct diff_entry *entry = layer_diff_find(diff, change->old_path ?: change->path);

	if (change->kind == CHANGE_MODIFIED)
		return false;
	if (S_ISDIR(change->old->mode))
		return g_hash_table_contains(parents->emptied, entry) &&
		       !g_hash_table_contains(parents->occupied, entry);
	/* A new parent directory, or the deletion of a file that is in such a directory's way. */
	return g_hash_table_contains(parents->filled, entry) &&
	       (S_ISDIR(change->new->mode) ||
		(change->kind == CHANGE_DELETED && !(change->flags & FLAGS_GUARDED)));
}

static int take_parents(struct gathering *gathering)
{
	const GPtrArray *list = gathering->plan->changes->list;
	g_autoptr(GHashTable) filled = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) emptied = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) occupied = g_hash_table_new(NULL, NULL);
	const struct parents parents = { filled, emptied, occupied };
	int rc = 0;

	mark_parents(gathering, &parents);
	for (guint i = 0; rc == 0 && i < list->len; i++)
		if (is_entailed(gathering, &parents, list->pdata[i]))
			rc = take(gathering, list->pdata[i], NULL);
	return rc;
}

/* Refuses if a pick's content is missing from the store, or the project's directory is gone. */
static int check_contents(const struct changes *changes, const GArray *picks, struct ws_error *err)
{
	bool in_project = false;

	for (guint i = 0; i < picks->len; i++) {
		const struct change *change = g_array_index(picks, struct pick, i).change;

		in_project |= path_within(change->path, changes->ws->project);
		if (!version_is_lost(changes->ws->store, change->new))
			continue;
		ws_refuse(err, EIO, "cannot apply '%s': " VERSION_LOST, change->path);
		ws_hint(err, "Discard that change, and the others can be applied.");
		return -EIO;
	}
	return in_project ? ws_check_project(changes->ws, err) : 0;
}

static int take_picks(struct gathering *gathering, const GArray *picks)
{
	for (guint i = 0; i < picks->len; i++) {
		const struct pick *pick = &g_array_index(picks, struct pick, i);

		if (pick->change->implied && pick->change->kind != CHANGE_MODIFIED)
			continue;

		int rc = take(gathering, pick->change, pick->part);
		if (rc < 0)
			return rc;
		progress_tell(&gathering->plan->options.progress, "Comparing", i + 1, picks->len);
	}

	int rc = take_parents(gathering);
	if (rc == 0)
		plan_add_side_files(gathering->plan);
	return rc;
}

/* Whether a diff entry has equal sides, and so is not listed as a change. */
static bool is_unchanged(const struct changes *changes, const struct diff_entry *entry)
{
	guint at = changes_position(changes, entry->path);
	const struct change *change = at < changes->list->len ? changes->list->pdata[at] : NULL;

	return entry->old.mode && entry->old.mode == entry->new.mode &&
	       !path_git_component(entry->path) &&
	       (!change || strcmp(change->path, entry->path) != 0);
}

/* Whether a diff entry is a side file of a database that has changed. */
static bool is_side_of_change(const struct changes *changes, const struct diff_entry *entry)
{
	const struct diff_entry *main = database_of_sidecar(changes->diff, entry);

	return main && !is_unchanged(changes, main);
}

/*
 * Adds an item for each unchanged path that the moves would vacate or cover: the sandbox has
 * created it again. Returns -EEXIST if one cannot be written.
 */
static int add_recreated(struct plan *plan, const struct moves *moves, struct ws_error *err)
{
	for (guint i = 0; i < plan->diff->entries->len; i++) {
		const struct diff_entry *entry = plan->diff->entries->pdata[i];
		const struct change change = {
			.kind = CHANGE_MODIFIED,
			.path = entry->path,
			.old = &entry->old,
			.new = &entry->new,
			.implied = true,
		};

		if (!is_unchanged(plan->changes, entry) ||
		    moves_carry(moves, entry->path, entry->path) ||
		    is_side_of_change(plan->changes, entry))
			continue;

		struct plan_item *item = plan_add(plan, &change);
		int rc = reconcile(plan->diff, &change, FAVOR_NONE, &item->merge, err);
		if (rc < 0)
			return rc;
		if (item->merge.resolution == RESOLVE_NOT || !change_is_applicable(&change))
			return -EEXIST;
		restrict_mode(item);
	}
	return 0;
}

/* Returns the set of listed changes that the plan applies, and does not leave in conflict. */
static GHashTable *find_applied(const struct plan *plan)
{
	GHashTable *applied = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < plan->items->len; i++) {
		const struct plan_item *item = plan->items->pdata[i];

		if (item->merge.verdict != REAL_CONFLICTS ||
		    item->merge.resolution != RESOLVE_LEAVE)
			g_hash_table_add(applied, (void *)item->listed);
	}
	return applied;
}

int plan_schedule_with_moves(struct plan *plan, struct ws_error *err)
{
	g_autoptr(GHashTable) applied = find_applied(plan);
	GArray *list = plan->journal->rebase.moves;
	guint count = plan->items->len;

	choose_moves(list, plan->changes, applied);
	if (list->len) {
		scoped(moves) moves = moves_index(list);
		int rc = add_recreated(plan, moves, err) ?: plan_schedule(plan, err);

		if (rc != -EEXIST && rc != -EXDEV)
			return rc;
		/* Renaming a directory whole has proved impossible: plan again, file by file. */
		g_array_set_size(list, 0);
		g_ptr_array_set_size(plan->items, (int)count);
	}
	return plan_schedule(plan, err);
}

int plan_gather(struct plan **out, const struct changes *changes, const GArray *picks,
		const struct apply_options *options, struct ws_error *err)
{
	g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) reverts = NULL, stashed = NULL;
	g_autoptr(GArray) earlier = g_array_new(false, false, sizeof(int64_t));
	int rc = options->commit.branch ? 0 : find_earlier_applies(changes->diff, earlier);

	if (rc < 0)
		return store_fail(changes->ws->store, err, rc, "cannot read the log");
	rc = check_contents(changes, picks, err) ?: changes_find_reverts(changes, &reverts, err);
	if (rc == 0)
		rc = stashed_find(changes, &stashed, err);
	if (rc == 0)
		rc = plan_new(out, changes->ws, changes->diff, options, err);
	if (rc != 0)
		return rc;
	(*out)->changes = changes;
	return take_picks(&(struct gathering){ *out, taken, reverts, stashed, earlier, err },
			  picks);
}
