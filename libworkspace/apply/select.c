#include "apply/select.h"

#include "apply/depth.h"
#include "apply/moving.h"
#include "base/path.h"
#include "changes/inner/created.h"

/* How plainly the call asks for a change. */
enum request {
	NOT_ASKED,
	COVERED,
	COVERED_QUIET, /* by a directory that is itself ignored or scratch */
	NAMED,
};

static void pick_clear(void *pick)
{
	g_clear_pointer(&((struct pick *)pick)->part, g_bytes_unref);
}

GArray *picks_new(void)
{
	GArray *picks = g_array_new(false, true, sizeof(struct pick));

	g_array_set_clear_func(picks, pick_clear);
	return picks;
}

const char *change_why_inapplicable(const struct change *change)
{
	uint32_t mode = change->new->mode;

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

static enum request request_by(const struct pathspec *spec, const struct change *change)
{
	if (!pathspec_matches(spec, change))
		return NOT_ASKED;
	if (!spec->is_glob && !change_is_dir(change) &&
	    (strcmp(spec->path, change->path) == 0 || g_strcmp0(spec->path, change->old_path) == 0))
		return NAMED;
	return pathspec_asks_for(spec, change) ? COVERED_QUIET : COVERED;
}

/* Notes in used which of the filter's specs match. */
static enum request find_request(const struct changes *changes, const struct apply_filter *filter,
				 const struct change *change, bool *used)
{
	enum request best = NOT_ASKED;

	if (!filter->specs->len)
		return filter->all || path_within(change->path, changes->ws->project) ? COVERED
										      : NOT_ASKED;
	for (guint i = 0; i < filter->specs->len; i++) {
		enum request request = request_by(filter->specs->pdata[i], change);

		used[i] |= request != NOT_ASKED;
		best = MAX(best, request);
	}
	return best;
}

bool change_is_in_git_dir(const struct change *change)
{
	return path_git_component(change->path) ||
	       (change->old_path && path_git_component(change->old_path));
}

static void sort_in(struct selection *out, const struct changes *changes, bool flagged,
		    const struct change *change, enum request request)
{
	bool is_guarded = change->flags & FLAGS_GUARDED, is_quiet = change->flags & FLAGS_QUIET;
	bool is_held = (is_guarded && !flagged) || change_is_in_git_dir(change);
	struct pick pick = { .change = change };

	if (request == NOT_ASKED) {
		out->elsewhere += !change->implied && (is_guarded || !is_quiet);
	} else if (!change_is_applicable(change)) {
		if (!change->implied && (request > COVERED || !is_quiet))
			g_ptr_array_add(out->special, (void *)change);
	} else if (request != NAMED && is_held) {
		if (!change->implied && !change_rides_along(changes, change))
			g_ptr_array_add(out->held, (void *)change);
	} else if (request == COVERED && is_quiet && !is_guarded) {
		out->ignored += !change->implied;
	} else {
		g_array_append_val(out->picks, pick);
	}
}

/* A repository made in the sandbox may have nothing but what is below its .git. */
static bool holds_git_state(const struct scan *scan, const struct pathspec *spec)
{
	g_autofree char *git_dir = path_join(spec->path, ".git");
	const struct touch *touch = scan_find(scan, git_dir);

	return touch && touch->new.mode && !touch->old.mode;
}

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

	out->picks = picks_new();
	out->held = g_ptr_array_new();
	out->special = g_ptr_array_new();
	for (guint i = 0; i < changes->list->len; i++) {
		const struct change *change = changes->list->pdata[i];

		sort_in(out, changes, filter->flagged, change,
			find_request(changes, filter, change, used));
	}
	drop_superseded(out->held, changes);
	for (guint i = 0; i < filter->specs->len; i++) {
		const struct pathspec *spec = filter->specs->pdata[i];

		if (used[i] || holds_git_state(changes->scan, spec))
			continue;
		ws_refuse(err, ENOENT, "cannot apply '%s': it matches no change", spec->typed);
		ws_hint(err, "'cowfs status' lists the changes.");
		return -ENOENT;
	}
	return 0;
}

void selection_clear(struct selection *selection)
{
	g_clear_pointer(&selection->picks, g_array_unref);
	g_clear_pointer(&selection->held, g_ptr_array_unref);
	g_clear_pointer(&selection->special, g_ptr_array_unref);
}
