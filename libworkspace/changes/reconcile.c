#include "changes/reconcile.h"

#include "base/path.h"
#include "base/real.h"
#include "changes/database.h"

/* The inputs and the output of one reconcile(). */
struct reconciler {
	const struct layer_diff *diff;
	const struct version *base, *view;
	const char *source; /* the base's path: a rename's old one */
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

static void resolve_to(struct reconciler *rec, const struct version *result)
{
	rec->out->resolution = RESOLVE_WRITE;
	rec->out->result = *result;
}

/* Records that there is nothing to merge: the view is written, unless the verdict is REAL_EQUAL. */
static void set_clean(struct reconciler *rec, enum reconcile_verdict verdict)
{
	rec->out->verdict = verdict;
	resolve_to(rec, rec->view);
	if (verdict == REAL_EQUAL)
		rec->out->resolution = RESOLVE_LEAVE;
}

/* Records a conflict. FAVOR_MINE resolves it, and so does FAVOR_AGENT if is_writable. */
static void set_conflict(struct reconciler *rec, enum conflict conflict, bool is_writable)
{
	struct reconciled *out = rec->out;

	g_clear_pointer(&out->bytes, g_bytes_unref);
	out->verdict = REAL_CONFLICTS;
	out->conflict = conflict;
	out->resolution = RESOLVE_NOT;
	out->merged = rec->favor == FAVOR_MINE;
	out->markers = false;
	if (rec->favor == FAVOR_MINE) {
		out->resolution = RESOLVE_LEAVE;
		out->result = out->real;
	} else if (rec->favor == FAVOR_AGENT && is_writable) {
		resolve_to(rec, rec->view);
	}
}

/* Bytes that cannot be read are not known to be the same. */
static bool same_data(const struct reconciler *rec, const struct version *a,
		      const struct version *b)
{
	return version_same_data(rec->diff->store, a, b) == 1;
}

/* Whether the real file has the mode and fingerprint of the base, or both are absent. */
static bool is_as_base(const struct version *base, const struct version *real)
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

/* Whether the policy hides path, or a directory above it, from the sandbox. */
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

/* Truncates path after its first component that is no real directory, and stats that. */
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

/* Whether the user has put a symlink or a file where path needs a parent directory. */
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
	/* If the sandbox replaced the directory too, the change at that path has the conflict. */
	return S_ISDIR(entry->old.mode) && (!entry->new.mode || S_ISDIR(entry->new.mode));
}

/* Whether all real files below dir are in the diff, so that deleting those empties dir. */
static bool has_only_known_files(const struct layer_diff *diff, const char *dir)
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
 * For a file that replaces a directory, or the reverse: clears *real, which the deletion at the
 * same path removes first. Returns false if a directory will stay in the way.
 */
static bool make_room(const struct reconciler *rec, const char *path, struct version *real)
{
	const struct diff_entry *entry = layer_diff_find(rec->diff, path);
	bool is_dir = S_ISDIR(real->mode);

	if (!real->mode || is_dir == S_ISDIR(rec->view->mode))
		return true;
	if (!entry || !entry->old.mode || S_ISDIR(entry->old.mode) != is_dir)
		return true;
	if (is_dir && !has_only_known_files(rec->diff, path))
		return false;
	*real = (struct version){ 0 };
	return true;
}

static void reconcile_directory(struct reconciler *rec)
{
	uint32_t base = rec->base->mode, view = rec->view->mode;
	uint32_t real = rec->out->real.mode;
	const struct diff_entry *entry = layer_diff_find(rec->diff, rec->source);

	if (S_ISDIR(real))
		set_clean(rec, base && real != view ? REAL_UNCHANGED : REAL_EQUAL);
	else if (!base && !real)
		set_clean(rec, REAL_UNCHANGED);
	else if (!base)
		set_conflict(rec, CONFLICT_BOTH_ADDED, true);
	else if (entry && entry->lost && rec->favor == FAVOR_NONE)
		set_conflict(rec, CONFLICT_MOVED_GONE, false);
	else /* No directory is left to remove, or to give a mode. */
		set_clean(rec, REAL_EQUAL);
}

/* Takes each permission bit that the sandbox changed from the view, and the rest from real. */
static uint32_t merged_permissions(const struct reconciler *rec)
{
	uint32_t view = rec->view->mode, real = rec->out->real.mode;
	uint32_t changed = rec->base->mode ^ view;

	if (!rec->base->mode)
		return (real | (view & 0111)) & ALLPERMS;
	return ((real & ~changed) | (view & changed)) & ALLPERMS;
}

/* Records a clean merge with the content of data and the merged permissions. */
static void set_merged(struct reconciler *rec, const struct version *data)
{
	struct reconciled *out = rec->out;

	resolve_to(rec, data);
	if (S_ISREG(rec->view->mode) && S_ISREG(out->real.mode))
		out->result.mode = S_IFREG | merged_permissions(rec);
	out->verdict = REAL_MERGES;
	out->merged = data != rec->view || out->bytes || out->result.mode != rec->view->mode;
}

/* Merges the lines of base, real file and view into out->bytes, or records a conflict. */
static int merge_contents(struct reconciler *rec)
{
	struct store *store = rec->diff->store;
	struct reconciled *out = rec->out;
	enum conflict lines = rec->base->mode ? CONFLICT_LINES : CONFLICT_BOTH_ADDED;
	g_autoptr(GBytes) base = NULL;
	g_autoptr(GBytes) mine = NULL;
	g_autoptr(GBytes) agent = NULL;
	int rc = rec->base->mode ? version_read(store, rec->base, &base) : 0;

	if (rc == 0)
		rc = version_read(store, &out->real, &mine);
	if (rc == 0)
		rc = version_read(store, rec->view, &agent);
	if (rc < 0 && rc != -EFBIG && rc != -ESTALE && rc != -EACCES)
		return rc;

	int status = rc < 0 ? MERGE_BINARY : merge_text(base, mine, agent, rec->favor, &out->bytes);
	if (!out->bytes) {
		if (status == MERGE_BINARY && rec->base->mode)
			lines = rc == -EACCES ? CONFLICT_HIDDEN : CONFLICT_UNMERGEABLE;
		set_conflict(rec, lines, true);
		return 0;
	}
	set_merged(rec, rec->view);
	out->result.size = (int64_t)g_bytes_get_size(out->bytes);
	if (status == MERGE_CONFLICT) {
		out->verdict = REAL_CONFLICTS;
		out->conflict = lines;
		out->markers = rec->favor == FAVOR_MARKERS;
	}
	return 0;
}

/* Whether the view's file has no upper data, and shows the real file at the base's path. */
static bool follows_source(const struct reconciler *rec)
{
	const struct version *view = rec->view;

	return S_ISREG(view->mode) && !view->content && g_strcmp0(view->origin, rec->source) == 0;
}

/* For a file that both the user and the sandbox have, and whose fingerprint is not the base's. */
static int reconcile_contents(struct reconciler *rec, bool is_rename)
{
	const struct version *base = rec->base, *view = rec->view;
	struct reconciled *out = rec->out;
	const struct version *real = &out->real;

	if (same_data(rec, base, real)) {
		set_merged(rec, view);
		if (real->mode == base->mode)
			out->verdict = REAL_UNCHANGED;
	} else if (same_data(rec, real, view)) {
		set_merged(rec, view);
	} else if ((real->mode & S_IFMT) == (view->mode & S_IFMT) &&
		   (follows_source(rec) || same_data(rec, base, view))) {
		set_merged(rec, real);
	} else if (S_ISREG(real->mode) && S_ISREG(view->mode) && !rec->is_git_state &&
		   (!base->mode || S_ISREG(base->mode))) {
		return merge_contents(rec);
	} else {
		set_conflict(rec, base->mode ? CONFLICT_UNMERGEABLE : CONFLICT_BOTH_ADDED, true);
		return 0;
	}
	if (!is_rename && real->mode == view->mode && same_data(rec, real, view))
		set_clean(rec, REAL_EQUAL);
	return 0;
}

static void reconcile_deletion(struct reconciler *rec)
{
	if (same_data(rec, rec->base, &rec->out->real))
		set_clean(rec, REAL_UNCHANGED);
	else
		set_conflict(rec, CONFLICT_DELETED_EDITED, true);
}

/* Reconciles anything but a directory with the real file at the base's path. */
static int reconcile_file(struct reconciler *rec, bool is_rename)
{
	const struct version *base = rec->base, *view = rec->view;
	struct reconciled *out = rec->out;
	const struct version *real = &out->real;
	bool is_untouched = is_as_base(base, real);

	if (!is_untouched && real->mode)
		out->hidden = is_hidden(rec->diff->policy, rec->source, real->mode);

	if (is_untouched || (out->hidden && !base->mode && !S_ISDIR(real->mode)))
		set_clean(rec, REAL_UNCHANGED);
	else if (!view->mode && (!real->mode || S_ISDIR(real->mode)))
		set_clean(rec, REAL_EQUAL);
	else if (!real->mode)
		set_conflict(rec, CONFLICT_EDITED_DELETED, true);
	else if (S_ISDIR(real->mode))
		set_conflict(rec, CONFLICT_DIRECTORY, false);
	else if (out->hidden)
		set_conflict(rec, CONFLICT_HIDDEN, true);
	else if (view->mode)
		return reconcile_contents(rec, is_rename);
	else
		reconcile_deletion(rec);
	return 0;
}

/* For a rename, revises the verdict according to the real file at its new path. */
static void check_rename_target(struct reconciler *rec, const char *path)
{
	struct reconciled *out = rec->out;
	const struct version *target = &out->real_target;

	if (!target->mode)
		return;
	if (S_ISDIR(target->mode)) {
		set_conflict(rec, CONFLICT_TARGET, false);
	} else if (is_hidden(rec->diff->policy, path, target->mode)) {
		return;
	} else if (!same_data(rec, target, rec->view)) {
		/* When the sandbox wins the new name, what merged at the old one still counts. */
		if (rec->favor != FAVOR_AGENT)
			set_conflict(rec, CONFLICT_TARGET, true);
		out->verdict = REAL_CONFLICTS;
		out->conflict = CONFLICT_TARGET;
	} else if (!out->real.mode) {
		out->conflict = CONFLICT_NONE;
		out->merged = false;
		set_clean(rec, REAL_EQUAL);
	}
}

/* Whether the real database has the rows of the base, whatever its bytes are. */
static bool is_base_database(const struct reconciler *rec, const struct database *base,
			     const struct database *real)
{
	struct store *store = rec->diff->store;

	if (!base->main.mode && !real->main.mode)
		return !database_has_log(store, real);
	return databases_agree(store, base, real);
}

static bool has_real_log(const struct reconciler *rec, const char *path)
{
	const struct database real = database_in_real(path, &no_version, rec->out->strings);

	return database_has_log(rec->diff->store, &real);
}

/* Revises the verdict on a database's main file by its rows and logs. Databases do not merge. */
static void reconcile_database(struct reconciler *rec, const char *path)
{
	const struct layer_diff *diff = rec->diff;
	struct reconciled *out = rec->out;
	const struct database base = database_in_base(diff, rec->source, rec->base);
	const struct database view = database_in_view(diff, path, rec->view);
	const struct database real = database_in_real(rec->source, &out->real, out->strings);
	bool has_log = database_has_log(diff->store, &real);

	if (out->hidden || (!out->conflict && !has_log && !database_has_log(diff->store, &base) &&
			    !database_has_log(diff->store, &view)))
		return;
	if (out->real.mode && !S_ISREG(out->real.mode))
		return;
	if (is_base_database(rec, &base, &real) ||
	    (view.main.mode && real.main.mode && databases_agree(diff->store, &view, &real))) {
		out->conflict = CONFLICT_NONE;
		set_merged(rec, rec->view);
		out->verdict = REAL_UNCHANGED;
	} else if (has_log) {
		set_conflict(rec, CONFLICT_LOG, true);
	} else if (!out->conflict && (out->real.mode || rec->view->mode)) {
		set_conflict(rec, CONFLICT_UNMERGEABLE, true);
	}
}

/* Whether the view's file has no upper data, and the real file with its bytes is gone. */
static bool has_lost_origin(const struct reconciler *rec)
{
	const struct version *view = rec->view;

	if (!S_ISREG(view->mode) || view->content || !view->origin)
		return false;
	if (follows_source(rec) && S_ISREG(rec->out->real.mode))
		return false;
	scoped_fd fd = version_open(rec->diff->store, view);
	return fd == -ESTALE;
}

static int reconcile_change(struct reconciler *rec, const struct change *change)
{
	struct reconciled *out = rec->out;
	struct version *at_path = change->old_path ? &out->real_target : &out->real;
	bool is_new = change->old_path || !rec->base->mode;

	if (!at_path->mode && is_blocked(rec->diff, change->path)) {
		set_conflict(rec, CONFLICT_PARENT, false);
	} else if (is_new && !make_room(rec, change->path, at_path)) {
		set_conflict(rec, CONFLICT_DIRECTORY, false);
	} else if (has_lost_origin(rec)) {
		set_conflict(rec, CONFLICT_ORIGIN, false);
	} else if (S_ISDIR(rec->base->mode) || S_ISDIR(rec->view->mode)) {
		reconcile_directory(rec);
	} else {
		int rc = reconcile_file(rec, change->old_path != NULL);

		if (rc < 0)
			return rc;
		if (change->is_database)
			reconcile_database(rec, change->path);
		check_rename_target(rec, change->path);
		if (change->is_database && change->old_path && !out->conflict &&
		    out->verdict != REAL_EQUAL && has_real_log(rec, change->path))
			set_conflict(rec, CONFLICT_LOG, true);
	}
	return 0;
}

int reconcile(const struct layer_diff *diff, const struct change *change, enum merge_favor favor,
	      struct reconciled *out, struct ws_error *err)
{
	struct reconciler rec = {
		.diff = diff,
		.base = change->old,
		.view = change->new,
		.source = change->old_path ?: change->path,
		.favor = favor,
		.is_git_state = change->git_dir != NULL,
		.out = out,
	};

	*out = (struct reconciled){ .strings = g_string_chunk_new(128) };
	int rc = version_of_real(&out->real, rec.source, out->strings);
	if (rc == 0 && change->old_path)
		rc = version_of_real(&out->real_target, change->path, out->strings);
	if (rc == 0)
		rc = reconcile_change(&rec, change);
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
		set_conflict(&(struct reconciler){ .favor = favor, .out = out }, CONFLICT_IN_USE,
			     false);
	return 0;
}

void reconciled_clear(struct reconciled *reconciled)
{
	g_clear_pointer(&reconciled->bytes, g_bytes_unref);
	g_clear_pointer(&reconciled->strings, g_string_chunk_free);
}
