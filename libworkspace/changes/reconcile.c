#include "changes/reconcile.h"

#include "base/path.h"
#include "base/real.h"
#include "changes/database.h"

#define PERMISSIONS 07777

/* One change on its way to a verdict. */
struct meeting {
	const struct layer_diff *diff;
	const struct version *base, *view;
	const char *source; /* where the base was */
	enum merge_favor favor;
	bool is_git_state; /* refs, logs and the like, whose lines must not be merged */
	struct reconciled *out;
};

const char *conflict_describe(enum conflict conflict)
{
	static const char *const words[] = {
		[CONFLICT_NONE] = "no conflict",
		[CONFLICT_LINES] = "you changed the same lines",
		[CONFLICT_UNMERGEABLE] = "you changed it too, and it is binary, huge or no file",
		[CONFLICT_BOTH_ADDED] = "you created it too",
		[CONFLICT_DELETED_EDITED] = "deleted in the sandbox, but you changed it",
		[CONFLICT_EDITED_DELETED] = "changed in the sandbox, but you deleted it",
		[CONFLICT_PARENT] = "a directory above it is now a symlink or a file",
		[CONFLICT_TARGET] = "you created a file at its new name",
		[CONFLICT_DIRECTORY] = "the directory it replaces holds other files",
		[CONFLICT_ORIGIN] = "the real file that held its content is gone",
		[CONFLICT_MOVED_GONE] = "moved in the sandbox, but you removed it with its files",
		[CONFLICT_HIDDEN] = "you changed it too, and it is hidden or unreadable",
		[CONFLICT_LOG] = "you changed this database too, in its -wal or -journal file",
		[CONFLICT_IN_USE] = "a program of yours has it open; end that program first",
		[CONFLICT_MOUNTED] = "your database is newer, and shows once nothing runs inside",
	};

	return words[conflict];
}

static void resolve_to(struct meeting *meeting, const struct version *result)
{
	meeting->out->resolution = RESOLVE_WRITE;
	meeting->out->result = *result;
}

static void agree(struct meeting *meeting, enum verdict verdict)
{
	meeting->out->verdict = verdict;
	resolve_to(meeting, meeting->view);
	if (verdict == REAL_EQUAL)
		meeting->out->resolution = RESOLVE_LEAVE;
}

/* A conflict in which one whole side can win; the sandbox's only if it is writable. */
static void clash(struct meeting *meeting, enum conflict conflict, bool is_writable)
{
	struct reconciled *out = meeting->out;

	g_clear_pointer(&out->bytes, g_bytes_unref);
	out->verdict = REAL_CONFLICTS;
	out->conflict = conflict;
	out->resolution = RESOLVE_NOT;
	out->merged = meeting->favor == FAVOR_MINE;
	out->markers = false;
	if (meeting->favor == FAVOR_MINE) {
		out->resolution = RESOLVE_LEAVE;
		out->result = out->real;
	} else if (meeting->favor == FAVOR_AGENT && is_writable) {
		resolve_to(meeting, meeting->view);
	}
}

/* Bytes that cannot be read are not known to be the same. */
static bool same_data(const struct meeting *meeting, const struct version *a,
		      const struct version *b)
{
	return version_same_data(meeting->diff->store, a, b) == 1;
}

static bool is_left_alone(const struct version *base, const struct version *real)
{
	const struct file_info now = {
		.ino = real->fingerprint.ino,
		.size = real->fingerprint.size,
		.mtime = real->fingerprint.mtime,
		.ctime = real->fingerprint.ctime,
		.nlink = real->fingerprint.nlink,
	};

	return base->mode == real->mode &&
	       (!base->mode || fingerprint_matches(&base->fingerprint, &now));
}

static bool is_hidden(const struct policy *policy, const char *path, uint32_t mode)
{
	g_autofree char *dir = g_strdup(path);

	for (char *slash = strchr(dir + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (policy_access(policy, dir, S_IFDIR) == ACCESS_HIDDEN)
			return true;
		*slash = '/';
	}
	return policy_access(policy, path, mode) == ACCESS_HIDDEN;
}

/* Shortens path to the first thing on the way that is no real directory, and looks at that. */
static int cut_at_obstacle(char *path, struct file_info *info)
{
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';

		int rc = real_stat(path, info);
		if (rc < 0 || !S_ISDIR(info->mode))
			return rc;
		*slash = '/';
	}
	return real_stat(path, info);
}

/* Whether a real symlink or file that the sandbox never saw stands for a directory above path. */
static bool is_blocked(const struct layer_diff *diff, const char *path)
{
	g_autofree char *above = path_parent(path);
	struct file_info info;
	int rc = real_stat(above, &info);

	if (rc == -ELOOP || rc == -ENOTDIR)
		rc = cut_at_obstacle(above, &info);
	if (rc < 0 || S_ISDIR(info.mode))
		return false;
	const struct diff_entry *entry = layer_diff_find(diff, above);
	if (!entry || !entry->old.mode)
		return true;
	/* Where the sandbox has replaced the directory too, the two replacements meet. */
	return S_ISDIR(entry->old.mode) && (!entry->new.mode || S_ISDIR(entry->new.mode));
}

/* Whether a real directory would be empty once all that the sandbox saw in it is removed. */
static bool is_seen_whole(const struct layer_diff *diff, const char *dir)
{
	for (size_t i = layer_diff_position(diff, dir); i < diff->entries->len; i++) {
		const struct diff_entry *entry = diff->entries->pdata[i];
		g_autoptr(GPtrArray) names = NULL;

		if (!path_within(entry->path, dir))
			break;
		if (!S_ISDIR(entry->old.mode) || real_list(entry->path, &names) < 0)
			continue;
		for (guint j = 0; j < names->len; j++) {
			g_autofree char *path = path_join(entry->path, names->pdata[j]);

			if (!layer_diff_find(diff, path))
				return false;
		}
	}
	return true;
}

/*
 * Looks at the place of something new. What the deletion that comes first removes counts as
 * absent. Returns false if a directory will stay in the way.
 */
static bool make_room(const struct meeting *meeting, const char *path, struct version *real)
{
	const struct diff_entry *entry = layer_diff_find(meeting->diff, path);
	bool is_dir = S_ISDIR(real->mode);

	if (!real->mode || is_dir == S_ISDIR(meeting->view->mode))
		return true;
	if (!entry || !entry->old.mode || S_ISDIR(entry->old.mode) != is_dir)
		return true;
	if (is_dir && !is_seen_whole(meeting->diff, path))
		return false;
	*real = (struct version){ 0 };
	return true;
}

static void meet_directory(struct meeting *meeting)
{
	uint32_t base = meeting->base->mode, view = meeting->view->mode;
	uint32_t real = meeting->out->real.mode;
	const struct diff_entry *entry = layer_diff_find(meeting->diff, meeting->source);

	if (S_ISDIR(real))
		agree(meeting, base && real != view ? REAL_UNCHANGED : REAL_EQUAL);
	else if (!base && !real)
		agree(meeting, REAL_UNCHANGED);
	else if (!base)
		clash(meeting, CONFLICT_BOTH_ADDED, true);
	else if (entry && entry->lost && meeting->favor == FAVOR_NONE)
		clash(meeting, CONFLICT_MOVED_GONE, false);
	else /* No directory is left to remove, or to give a mode. */
		agree(meeting, REAL_EQUAL);
}

/* Each permission that the sandbox changed is the sandbox's; the others are the user's. */
static uint32_t merged_permissions(const struct meeting *meeting)
{
	uint32_t view = meeting->view->mode, real = meeting->out->real.mode;
	uint32_t changed = meeting->base->mode ^ view;

	if (!meeting->base->mode)
		return (real | (view & 0111)) & PERMISSIONS;
	return ((real & ~changed) | (view & changed)) & PERMISSIONS;
}

static void merge_to(struct meeting *meeting, const struct version *data)
{
	struct reconciled *out = meeting->out;

	resolve_to(meeting, data);
	if (S_ISREG(meeting->view->mode) && S_ISREG(out->real.mode))
		out->result.mode = S_IFREG | merged_permissions(meeting);
	out->verdict = REAL_MERGES;
	out->merged =
		data != meeting->view || out->bytes || out->result.mode != meeting->view->mode;
}

static int merge_contents(struct meeting *meeting)
{
	struct store *store = meeting->diff->store;
	struct reconciled *out = meeting->out;
	enum conflict lines = meeting->base->mode ? CONFLICT_LINES : CONFLICT_BOTH_ADDED;
	g_autoptr(GBytes) base = NULL;
	g_autoptr(GBytes) mine = NULL;
	g_autoptr(GBytes) agent = NULL;
	int rc = meeting->base->mode ? version_read(store, meeting->base, &base) : 0;

	if (rc == 0)
		rc = version_read(store, &out->real, &mine);
	if (rc == 0)
		rc = version_read(store, meeting->view, &agent);
	if (rc < 0 && rc != -EFBIG && rc != -ESTALE && rc != -EACCES)
		return rc;

	int status =
		rc < 0 ? MERGE_BINARY : merge_text(base, mine, agent, meeting->favor, &out->bytes);
	if (!out->bytes) {
		if (status == MERGE_BINARY && meeting->base->mode)
			lines = rc == -EACCES ? CONFLICT_HIDDEN : CONFLICT_UNMERGEABLE;
		clash(meeting, lines, true);
		return 0;
	}
	merge_to(meeting, meeting->view);
	out->result.size = (int64_t)g_bytes_get_size(out->bytes);
	if (status == MERGE_CONFLICT) {
		out->verdict = REAL_CONFLICTS;
		out->conflict = lines;
		out->markers = meeting->favor == FAVOR_MARKERS;
	}
	return 0;
}

/* Whether the view's file has no bytes of its own, and shows those at the base's place. */
static bool follows_source(const struct meeting *meeting)
{
	const struct version *view = meeting->view;

	return S_ISREG(view->mode) && !view->content &&
	       g_strcmp0(view->origin, meeting->source) == 0;
}

/* Both sides have a file, and the real one is not known to be the base. */
static int meet_contents(struct meeting *meeting, bool is_rename)
{
	const struct version *base = meeting->base, *view = meeting->view;
	struct reconciled *out = meeting->out;
	const struct version *real = &out->real;

	if (same_data(meeting, base, real)) {
		merge_to(meeting, view);
		if (real->mode == base->mode)
			out->verdict = REAL_UNCHANGED;
	} else if (same_data(meeting, real, view)) {
		merge_to(meeting, view);
	} else if ((real->mode & S_IFMT) == (view->mode & S_IFMT) &&
		   (follows_source(meeting) || same_data(meeting, base, view))) {
		merge_to(meeting, real);
	} else if (S_ISREG(real->mode) && S_ISREG(view->mode) && !meeting->is_git_state &&
		   (!base->mode || S_ISREG(base->mode))) {
		return merge_contents(meeting);
	} else {
		clash(meeting, base->mode ? CONFLICT_UNMERGEABLE : CONFLICT_BOTH_ADDED, true);
		return 0;
	}
	if (!is_rename && real->mode == view->mode && same_data(meeting, real, view))
		agree(meeting, REAL_EQUAL);
	return 0;
}

static void meet_deletion(struct meeting *meeting)
{
	if (same_data(meeting, meeting->base, &meeting->out->real))
		agree(meeting, REAL_UNCHANGED);
	else
		clash(meeting, CONFLICT_DELETED_EDITED, true);
}

static int meet_file(struct meeting *meeting, bool is_rename)
{
	const struct version *base = meeting->base, *view = meeting->view;
	struct reconciled *out = meeting->out;
	const struct version *real = &out->real;
	bool is_untouched = is_left_alone(base, real);

	if (!is_untouched && real->mode)
		out->hidden = is_hidden(meeting->diff->policy, meeting->source, real->mode);

	if (is_untouched || (out->hidden && !base->mode && !S_ISDIR(real->mode)))
		agree(meeting, REAL_UNCHANGED);
	else if (!view->mode && (!real->mode || S_ISDIR(real->mode)))
		agree(meeting, REAL_EQUAL);
	else if (!real->mode)
		clash(meeting, CONFLICT_EDITED_DELETED, true);
	else if (S_ISDIR(real->mode))
		clash(meeting, CONFLICT_DIRECTORY, false);
	else if (out->hidden)
		clash(meeting, CONFLICT_HIDDEN, true);
	else if (view->mode)
		return meet_contents(meeting, is_rename);
	else
		meet_deletion(meeting);
	return 0;
}

/* Adds to the verdict on a rename's old name what stands at its new one. */
static void meet_target(struct meeting *meeting, const char *path)
{
	struct reconciled *out = meeting->out;
	const struct version *target = &out->real_target;

	if (!target->mode)
		return;
	if (S_ISDIR(target->mode)) {
		clash(meeting, CONFLICT_TARGET, false);
	} else if (is_hidden(meeting->diff->policy, path, target->mode)) {
		return;
	} else if (!same_data(meeting, target, meeting->view)) {
		/* When the sandbox wins the new name, what merged at the old one still counts. */
		if (meeting->favor != FAVOR_AGENT)
			clash(meeting, CONFLICT_TARGET, true);
		out->verdict = REAL_CONFLICTS;
		out->conflict = CONFLICT_TARGET;
	} else if (!out->real.mode) {
		out->conflict = CONFLICT_NONE;
		out->merged = false;
		agree(meeting, REAL_EQUAL);
	}
}

/* Whether the real database is the base, but for how its rows lie in its files. */
static bool is_base_database(const struct meeting *meeting, const struct database *base,
			     const struct database *real)
{
	struct store *store = meeting->diff->store;

	if (!base->main.mode && !real->main.mode)
		return !database_has_log(store, real);
	return databases_agree(store, base, real);
}

static bool has_real_log(const struct meeting *meeting, const char *path)
{
	const struct database real =
		database_in_real(path, &(struct version){ 0 }, meeting->out->strings);

	return database_has_log(meeting->diff->store, &real);
}

/* Corrects the verdict on a database's main file. Databases do not merge. */
static void meet_database(struct meeting *meeting, const char *path)
{
	const struct layer_diff *diff = meeting->diff;
	struct reconciled *out = meeting->out;
	const struct database base = database_in_base(diff, meeting->source, meeting->base);
	const struct database view = database_in_view(diff, path, meeting->view);
	const struct database real = database_in_real(meeting->source, &out->real, out->strings);
	bool has_log = database_has_log(diff->store, &real);

	if (out->hidden || (!out->conflict && !has_log && !database_has_log(diff->store, &base) &&
			    !database_has_log(diff->store, &view)))
		return;
	if (out->real.mode && !S_ISREG(out->real.mode))
		return;
	if (is_base_database(meeting, &base, &real) ||
	    (view.main.mode && real.main.mode && databases_agree(diff->store, &view, &real))) {
		out->conflict = CONFLICT_NONE;
		merge_to(meeting, meeting->view);
		out->verdict = REAL_UNCHANGED;
	} else if (has_log) {
		clash(meeting, CONFLICT_LOG, true);
	} else if (!out->conflict && (out->real.mode || meeting->view->mode)) {
		clash(meeting, CONFLICT_UNMERGEABLE, true);
	}
}

static bool has_lost_origin(const struct meeting *meeting)
{
	const struct version *view = meeting->view;

	if (!S_ISREG(view->mode) || view->content || !view->origin)
		return false;
	if (follows_source(meeting) && S_ISREG(meeting->out->real.mode))
		return false;
	scoped_fd fd = version_open(meeting->diff->store, view);
	return fd == -ESTALE;
}

static int meet(struct meeting *meeting, const struct change *change)
{
	struct reconciled *out = meeting->out;
	struct version *place = change->old_path ? &out->real_target : &out->real;
	bool is_new = change->old_path || !meeting->base->mode;

	if (!place->mode && is_blocked(meeting->diff, change->path)) {
		clash(meeting, CONFLICT_PARENT, false);
	} else if (is_new && !make_room(meeting, change->path, place)) {
		clash(meeting, CONFLICT_DIRECTORY, false);
	} else if (has_lost_origin(meeting)) {
		clash(meeting, CONFLICT_ORIGIN, false);
	} else if (S_ISDIR(meeting->base->mode) || S_ISDIR(meeting->view->mode)) {
		meet_directory(meeting);
	} else {
		int rc = meet_file(meeting, change->old_path != NULL);

		if (rc < 0)
			return rc;
		if (change->is_database)
			meet_database(meeting, change->path);
		meet_target(meeting, change->path);
		if (change->is_database && change->old_path && !out->conflict &&
		    out->verdict != REAL_EQUAL && has_real_log(meeting, change->path))
			clash(meeting, CONFLICT_LOG, true);
	}
	return 0;
}

int reconcile(const struct layer_diff *diff, const struct change *change, enum merge_favor favor,
	      struct reconciled *out, struct ws_error *err)
{
	struct meeting meeting = {
		.diff = diff,
		.base = change->old,
		.view = change->new,
		.source = change->old_path ?: change->path,
		.favor = favor,
		.is_git_state = change->git_dir != NULL,
		.out = out,
	};

	*out = (struct reconciled){ .strings = g_string_chunk_new(128) };
	int rc = version_of_real(&out->real, meeting.source, out->strings);
	if (rc == 0 && change->old_path)
		rc = version_of_real(&out->real_target, change->path, out->strings);
	if (rc == 0)
		rc = meet(&meeting, change);
	return rc < 0 ? ws_fail(err, rc, "cannot compare '%s' with the real file", change->path)
		      : 0;
}

static bool is_in_use(const char *path, const struct version *real)
{
	return S_ISREG(real->mode) && real_is_busy(path);
}

int reconcile_to_write(const struct layer_diff *diff, const struct change *change,
		       enum merge_favor favor, struct reconciled *out, struct ws_error *err)
{
	int rc = reconcile(diff, change, favor, out, err);

	if (rc < 0 || out->resolution == RESOLVE_LEAVE)
		return rc;
	if (is_in_use(change->old_path ?: change->path, &out->real) ||
	    (change->old_path && is_in_use(change->path, &out->real_target)))
		clash(&(struct meeting){ .favor = favor, .out = out }, CONFLICT_IN_USE, false);
	return 0;
}

void reconciled_clear(struct reconciled *reconciled)
{
	g_clear_pointer(&reconciled->bytes, g_bytes_unref);
	g_clear_pointer(&reconciled->strings, g_string_chunk_free);
}
