#include "commit/internal.h"

#include "base/dirs.h"
#include "base/io.h"
#include "base/sync.h"
#include "git/index.h"
#include "git/refs.h"

#include <stdio.h>

/*
 * Publishes prepared records: locks indexes and moves refs, then finishes or rolls back. Start
 * reading at publish().
 *
 * The prepared index is written as index.lock, as git does with its own. A lock that has exactly
 * those bytes is ours, so recovery never mistakes another git's lock for it.
 */

/* How long one git may take from one lock to the next. */
#define NEXT_LOCK_NS (NS_PER_SECOND / 50)

/* Whether two files have the same content. */
static bool same_file(const char *a, const char *b)
{
	scoped_fd first = open(a, O_RDONLY | O_CLOEXEC);
	scoped_fd second = open(b, O_RDONLY | O_CLOEXEC);

	return first >= 0 && second >= 0 && same_data(first, second) == 1;
}

/* Fails if to exists. Without RENAME_NOREPLACE it makes a link, and leaves from in place. */
static int rename_if_free(const char *from, const char *to)
{
	if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
		return 0;
	return errno == EINVAL && link(from, to) == 0 ? 0 : -errno;
}

/* The name is unique to the record: a cowfs with another state directory may be running too. */
static char *temporary_index(const struct commit_record *record)
{
	return g_strdup_printf("%s/index.cowfs-%s", record->git_dir, path_name(record->dir));
}

static int take_lock(const struct commit_record *record, struct ws_error *err)
{
	g_autofree char *lock = path_join(record->git_dir, "index.lock");
	g_autofree char *partial = temporary_index(record);

	unlink(partial);
	/* Sync both, so that the lock matches the prepared index even after a power cut. */
	int rc = sync_path(record->index) ?: sync_path(record->dir);

	if (rc == 0)
		rc = index_copy(record->index, partial) ?: sync_path(partial);
	if (rc == 0)
		rc = rename_if_free(partial, lock);
	unlink(partial);
	if (rc == -EEXIST)
		return refuse_locked(record->top, lock, err);
	return rc < 0 ? ws_fail(err, rc, "cannot write '%s'", lock) : 0;
}

/* Removes index.lock if it is ours. */
static void drop_lock(const struct commit_record *record)
{
	g_autofree char *lock = path_join(record->git_dir, "index.lock");
	g_autofree char *partial = temporary_index(record);

	unlink(partial);
	if (same_file(lock, record->index))
		unlink(lock);
}

/* Maps an index file. A missing one gives no bytes. */
static GBytes *map_index(const char *path)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);

	return file ? g_mapped_file_get_bytes(file) : g_bytes_new(NULL, 0);
}

/* Whether the entries of the real index have changed since index_merge_write() copied it. */
static bool index_is_stale(const struct commit_record *record)
{
	g_autofree char *real = path_join(record->git_dir, "index");
	g_autofree char *kept = g_strconcat(record->index, ".before", NULL);
	g_autoptr(GBytes) before = map_index(kept), now = map_index(real);

	return !g_bytes_equal(before, now) &&
	       !index_only_refreshed(before, now, strlen(record->new_id ?: record->old_id));
}

/* Takes index.lock. First redoes the merge if the user has staged more since it was prepared. */
static int lock_index(const struct commit_record *record, struct ws_error *err)
{
	const struct index_merge merge = { .from = record->old_id,
					   .to = record->new_id,
					   .overrides = record->staged };
	scoped(worktree) wt = NULL;
	int rc = 0;

	if (index_is_stale(record))
		rc = worktree_open(&wt, record_repo(record), record->dir, false, err)
			     ?: index_merge_write(wt, &merge, record->index, err);
	if (rc < 0 || (rc = take_lock(record, err)) < 0 || !index_is_stale(record))
		return rc;
	drop_lock(record);
	ws_refuse(err, EAGAIN, "cannot commit in '%s': another git is changing the index",
		  record->top);
	ws_hint(err, "Try again when it has ended.");
	return -EAGAIN;
}

/* A file that exists while our git updates refs. Its mtime tells recovery when that began. */
static char *update_marker(const struct commit_record *record)
{
	return path_join(record->dir, "moving");
}

/* Git syncs a ref's content, but neither its directory nor its reflog. */
static void sync_ref(const struct commit_record *record)
{
	g_autofree char *ref = path_join(record->common_dir, record->ref);
	g_autofree char *log = g_build_filename(record->common_dir, "logs", record->ref, NULL);
	g_autofree char *head_log = path_join(record->git_dir, "logs/HEAD");

	sync_path(log);
	sync_path(head_log);
	sync_parent(ref);
}

static int move_ref(const struct commit_record *record, const char *from, const char *to,
		    const char *reason, struct ws_error *err)
{
	scoped(git_repo) repo = record_repo(record);
	g_autofree char *subject = message_subject(reason);
	g_autofree char *entry = g_strconcat("cowfs: ", subject, NULL);
	g_autofree char *marker = update_marker(record);
	const char *how = strcmp(record->ref, "HEAD") ? "--" : "--no-deref";
	const struct git_call call = {
		.args = to ? GIT_ARGS(GIT_DURABLY, "update-ref", "-m", entry, how, record->ref, to,
				      from ?: "")
			   : GIT_ARGS("update-ref", "-m", entry, "-d", record->ref, from),
	};

	write_file(marker, "", 0);
	sync_parent(marker);
	int rc = git_run(repo, &call, NULL, err);

	sync_ref(record);
	unlink(marker);
	return rc;
}

static int update_refs(const struct commit_record *record, const GPtrArray *updates,
		       const char *reason, struct ws_error *err)
{
	scoped(git_repo) repo = record_repo(record);
	g_autofree char *entry = g_strconcat("cowfs: ", reason, NULL);
	g_autofree char *marker = update_marker(record);

	write_file(marker, "", 0);
	sync_parent(marker);
	int rc = ref_updates_commit(repo, updates, entry, err);

	unlink(marker);
	return rc;
}

/* Reverses those updates that were made: a killed git may have made only some. */
static int revert_updates(const struct commit_record *record, struct ws_error *err)
{
	scoped(git_repo) repo = record_repo(record);
	g_autoptr(GPtrArray) back = ref_updates_new();
	g_autoptr(GHashTable) refs = NULL;
	int rc = git_list_refs(repo, &refs, err);

	for (guint i = 0; rc >= 0 && i < record->updates->len; i++) {
		const struct ref_update *update = record->updates->pdata[i];

		if (!g_strcmp0(g_hash_table_lookup(refs, update->name), update->new_id))
			ref_updates_add(back, update->name, update->new_id, update->old_id);
	}
	return back->len ? update_refs(record, back, "interrupted", err) : rc;
}

/* Returns 1 if the record's ref is at id. */
static int ref_is_at(const struct commit_record *record, const char *id, struct ws_error *err)
{
	scoped(git_repo) repo = record_repo(record);
	g_autofree char *now = NULL;
	int rc = git_resolve(repo, record->ref, &now, err);

	return rc < 0 ? rc : !g_strcmp0(now, id);
}

/* Refuses if the record's ref is no longer the current branch. */
static int check_branch(const struct commit_record *record, struct ws_error *err)
{
	scoped(git_repo) repo = record_repo(record);
	g_autofree char *ref = NULL;
	int rc = git_current_ref(repo, &ref, err);

	if (rc < 0 || !strcmp(ref, record->ref))
		return rc;
	ws_refuse(err, EAGAIN, "cannot commit in '%s': you have just switched branch", record->top);
	ws_hint(err, "Try again.");
	return -EAGAIN;
}

/*
 * Whether from may be copied into the non-empty directory to. The apply may have written a hook
 * there, but one with a HEAD is the user's, unless FROM.copying shows it to be our unfinished copy.
 */
static bool may_copy_into(const char *from, const char *to)
{
	g_autofree char *head = path_join(to, "HEAD");
	g_autofree char *marker = g_strconcat(from, ".copying", NULL);

	return access(marker, F_OK) == 0 ||
	       (access(head, F_OK) < 0 && write_file(marker, "", 0) == 0);
}

/* Moves a git directory, by copying if it must. After a crash it can be called again. */
static int move_git_dir(const char *from, const char *to, struct ws_error *err)
{
	g_autofree char *parent = path_parent(to);
	g_autofree char *leftover = g_strconcat(from, ".cowfs", NULL);
	scoped_result result = { 0 };

	if (access(from, F_OK) < 0) {
		dirs_remove(leftover);
		return 0;
	}
	g_mkdir_with_parents(parent, 0777);
	const char *name;
	scoped_fd dir = real_open_parent(to, &name);

	if (dir < 0)
		return ws_fail(err, dir, "cannot create '%s'", to);
	if (renameat(AT_FDCWD, from, dir, name) == 0) {
		sync_path(parent);
		return 0;
	}
	int cause = errno;
	bool is_occupied = cause == ENOTEMPTY || cause == EEXIST;

	if (is_occupied ? !may_copy_into(from, to) : cause != EXDEV)
		return ws_fail(err, cause, "cannot create '%s'", to);
	int rc = spawn_run(&(struct spawn){ .argv = GIT_ARGS("cp", "-RpfT", from, to) }, &result,
			   err);

	if (rc > 0)
		return ws_refuse(err, EIO, "cannot create '%s': %s", to,
				 (const char *)g_bytes_get_data(result.errors, NULL));
	if (rc == 0 && (rc = sync_tree(to) ?: sync_path(parent)) < 0)
		return ws_fail(err, rc, "cannot flush '%s'", to);
	if (rc == 0 && rename(from, leftover) < 0)
		return ws_fail(err, errno, "cannot remove '%s'", from);
	dirs_remove(leftover);
	return rc;
}

static bool moves_ref(const struct commit_record *record)
{
	return record->ref && g_strcmp0(record->old_id, record->new_id);
}

/* Refuses if the user has created a repository at this path since the import was prepared. */
static int check_vacant(const struct commit_record *record, struct ws_error *err)
{
	struct file_info info;

	if (real_stat(record->git_dir, &info) < 0)
		return 0;
	ws_refuse(err, EAGAIN, "cannot create '%s': it has just been made", record->git_dir);
	ws_hint(err, "Try again.");
	return -EAGAIN;
}

/* Does all for one record that can still be rolled back. finish() does the rest. */
static int publish(const struct commit_record *record, const char *reason, struct ws_error *err)
{
	int rc = 0;

	if (record->removal)
		return move_git_dir(record->git_dir, record->removal, err);
	if (record->import_dir)
		return check_vacant(record, err);
	if (record->updates->len)
		return update_refs(record, record->updates, reason, err);
	if (record->index)
		rc = lock_index(record, err) ?: check_branch(record, err);
	if (rc < 0 || !moves_ref(record))
		return rc;
	rc = move_ref(record, record->old_id, record->new_id, reason, err);
	if (rc == 0 || ref_is_at(record, record->old_id, NULL) != 0)
		return rc;
	ws_refuse(err, EAGAIN, "cannot commit in '%s': another commit has just been made there",
		  record->top);
	ws_hint(err, "Try again.");
	return -EAGAIN;
}

int commits_publish(const struct commits *commits, struct ws_error *err)
{
	int rc = 0;

	for (guint i = 0; rc >= 0 && i < commits->records->len; i++)
		rc = publish(commits->records->pdata[i], commits->message ?: "apply", err);
	return rc;
}

/* Renames index.lock over the index, or moves an imported git directory into place. */
static int finish(const struct commit_record *record, struct ws_error *err)
{
	g_autofree char *index = path_join(record->git_dir, "index");
	g_autofree char *lock = path_join(record->git_dir, "index.lock");

	if (record->import_dir)
		return move_git_dir(record->import_dir, record->git_dir, err);
	if (!record->index || access(record->index, F_OK) < 0)
		return 0;
	/* After a kill the lock is gone if this step was done, or if the user removed it. */
	if (!same_file(lock, record->index)) {
		if (same_file(index, record->index) ||
		    ref_is_at(record, record->new_id, NULL) != 1 || check_branch(record, NULL) < 0)
			return 0;
		/* Keeping the old index would show the commit as staged in reverse. */
		if (access(lock, F_OK) == 0)
			return refuse_locked(record->top, lock, err);
		if (lock_index(record, NULL) < 0)
			return 0;
	}
	if (rename(lock, index) < 0)
		return ws_fail(err, errno, "cannot replace '%s'", index);
	sync_path(record->git_dir);
	return 0;
}

int commits_finish(const struct commits *commits, struct ws_error *err)
{
	int rc = 0;

	for (guint i = 0; rc >= 0 && i < commits->records->len; i++) {
		const struct commit_record *record = commits->records->pdata[i];

		rc = finish(record, err);
		/* An index can be large, and undo has no use for it. */
		if (rc >= 0 && !record->removal)
			dirs_remove(record->dir);
	}
	return rc;
}

static int roll_back(const struct commit_record *record, struct ws_error *err)
{
	if (record->removal)
		return move_git_dir(record->removal, record->git_dir, err);
	bool exists = access(record->git_dir, F_OK) == 0;

	if (exists && record->updates->len)
		return revert_updates(record, err);
	int rc = exists && moves_ref(record) ? ref_is_at(record, record->new_id, err) : 0;

	if (rc > 0)
		rc = move_ref(record, record->new_id, record->old_id, "interrupted", err);
	if (rc >= 0 && record->index)
		drop_lock(record);
	return rc;
}

int commits_roll_back(const struct commits *commits, struct ws_error *err)
{
	int rc = 0;

	for (guint i = commits->records->len; rc >= 0 && i--;)
		rc = roll_back(commits->records->pdata[i], err);
	return rc;
}

static bool holds_id(const char *path, const char *id)
{
	g_autofree char *text = NULL;

	return id && g_file_get_contents(path, &text, NULL, NULL) && g_str_has_prefix(text, id);
}

/*
 * Removes the locks of a git that started to move record->ref at began. Git writes the new id into
 * the ref's lock, takes an empty HEAD.lock for the reflog, and then renames the ref's lock. So a
 * HEAD.lock is ours if it was made after began, and at most just after the ref was last touched.
 */
static void clear_own_locks(const struct commit_record *record, int64_t began)
{
	bool is_head = strcmp(record->ref, "HEAD") == 0;
	g_autofree char *ref =
		path_join(is_head ? record->git_dir : record->common_dir, record->ref);
	g_autofree char *lock = g_strconcat(ref, ".lock", NULL);
	g_autofree char *head_lock = path_join(record->git_dir, "HEAD.lock");
	struct file_info last, head;
	bool is_locked = real_stat(lock, &last) == 0 && last.ctime >= began &&
			 (holds_id(lock, record->new_id) || holds_id(lock, record->old_id));

	if (!is_locked && (real_stat(ref, &last) < 0 || !holds_id(ref, record->new_id)))
		return;
	if (real_stat(head_lock, &head) == 0 && head.size == 0 && head.ctime >= began &&
	    head.ctime <= last.ctime + (is_locked ? NEXT_LOCK_NS : 0))
		unlink(head_lock);
	if (is_locked)
		unlink(lock);
}

/* The same for record->updates. A lock is empty until git writes the new id, and for a deletion. */
static void clear_update_locks(const struct commit_record *record, int64_t began)
{
	for (guint i = 0; i < record->updates->len; i++) {
		const struct ref_update *update = record->updates->pdata[i];
		g_autofree char *lock =
			g_strdup_printf("%s/%s.lock", record->common_dir, update->name);
		struct file_info info;

		if (real_stat(lock, &info) == 0 && info.ctime >= began &&
		    (!info.size || holds_id(lock, update->new_id) ||
		     holds_id(lock, update->old_id)))
			unlink(lock);
	}
}

static void warn_of_other_locks(struct commits *commits, const struct commit_record *record)
{
	const char *const locked[][2] = {
		{ record->git_dir, "index" },
		{ record->git_dir, "HEAD" },
		{ record->common_dir, g_strcmp0(record->ref, "HEAD") ? record->ref : NULL },
		{ record->common_dir, "packed-refs" },
		{ record->common_dir, "reftable/tables.list" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(locked); i++) {
		g_autofree char *lock =
			locked[i][1] ? g_strdup_printf("%s/%s.lock", locked[i][0], locked[i][1])
				     : NULL;

		if (lock && access(lock, F_OK) == 0 &&
		    !(record->index && same_file(lock, record->index)))
			commits_warn(commits,
				     "'%s' stays, as it may be another git's. If none is running, "
				     "remove it.",
				     lock);
	}
}

void commits_clear_locks(struct commits *commits)
{
	for (guint i = 0; i < commits->records->len; i++) {
		const struct commit_record *record = commits->records->pdata[i];
		g_autofree char *marker = update_marker(record);
		struct file_info info;

		if (!record->ref && !record->updates->len)
			continue;
		bool was_moving = real_stat(marker, &info) == 0;

		if (was_moving && record->ref)
			clear_own_locks(record, info.mtime);
		else if (was_moving)
			clear_update_locks(record, info.mtime);
		unlink(marker);
		warn_of_other_locks(commits, record);
	}
}
