#include "apply/plan.h"

#include "apply/replace.h"
#include "base/io.h"
#include "base/path.h"
#include "base/sync.h"
#include "base/xattrs.h"

#include <assert.h>
#include <sys/xattr.h>

/* Creates new files and directories in their slots, so that each step needs only a rename. */

struct staging {
	struct plan *plan;
	struct store *store;
	int64_t now;
	GHashTable *batch;       /* the files to sync */
	GHashTable *first_names; /* maps a node to the first step that staged it */
};

static int create(int dir, const char *name)
{
	int fd = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return fd < 0 ? -errno : fd;
}

static int close_written(int *fd)
{
	return close(take_fd(fd)) < 0 ? -errno : 0;
}

/* Writes bytes to fd or, if bytes is NULL, the version's data. */
static int write_content(struct store *store, int fd, const struct version *version, GBytes *bytes)
{
	struct file_info info;

	if (bytes)
		return write_all(fd, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));

	scoped_fd source = version_open(store, version);
	if (source < 0)
		return source;
	return real_stat_at(source, "", &info) ?: copy_data(fd, source, info.size);
}

/* Copies the view's user.* xattrs to fd. The other kinds could grant rights. */
static int add_sandbox_xattrs(const struct staging *staging, int fd, const struct version *view)
{
	g_autoptr(GBytes) set = NULL;
	struct xattr xattr;
	int rc = view->node ? version_xattrs(staging->store, staging->plan->diff->generation, view,
					     &set)
			    : 0;

	for (size_t cursor = 0; rc == 0 && xattrs_next(set, &cursor, &xattr);)
		if (g_str_has_prefix(xattr.name, "user."))
			fsetxattr(fd, xattr.name, xattr.value, xattr.size, 0);
	return rc;
}

static int set_mtime(const struct slot *slot, int64_t mtime)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, time_to_timespec(mtime) };

	return utimensat(slot->dir, slot->name, times, AT_SYMLINK_NOFOLLOW) < 0 ? -errno : 0;
}

/* Converts the result of a chown or chmod, ignoring the errors of file systems that lack them. */
static int tolerate(int result)
{
	return result < 0 && errno != EPERM && errno != ENOTSUP ? -errno : 0;
}

static int join_group(const struct slot *slot, gid_t group)
{
	if (group == (gid_t)-1)
		return 0;
	return tolerate(fchownat(slot->dir, slot->name, -1, group, AT_SYMLINK_NOFOLLOW));
}

/* Writes the item's result into the slot, with its group, xattrs and mode. */
static int copy_file(const struct staging *staging, const struct step *step,
		     const struct slot *slot)
{
	const struct reconciled *merge = &step->item->merge;
	const char *model = staging->plan->changes ? step->model : merge->result.origin;
	scoped_fd fd = create(slot->dir, slot->name);
	int rc = fd < 0 ? fd : write_content(staging->store, fd, &merge->result, merge->bytes);

	if (rc == 0)
		rc = join_group(slot, step->group);
	if (rc < 0)
		return rc;
	if (model)
		inherit_attributes(fd, model);
	if (staging->plan->changes)
		rc = add_sandbox_xattrs(staging, fd, step->item->change.new);
	return rc ?: tolerate(fchmod(fd, merge->result.mode & ALLPERMS)) ?: close_written(&fd);
}

/* Whether the result may be staged as a hard link to its origin, instead of a copy. */
static bool is_at_origin(const struct staging *staging, const struct plan_item *item)
{
	const struct plan *plan = staging->plan;
	const struct version *result = &item->merge.result;

	if (item->merge.bytes || result->content || !result->origin || item->is_partial)
		return false;
	if (!plan->changes)
		return true;
	/* A small renamed file is copied, so that later edits leave undo's copy alone. */
	if (strcmp(result->origin, item_source(item)) == 0)
		return result->size > MERGE_SIZE_MAX || result->fingerprint.nlink > 1;

	/* The sandbox made a hard link to a real file, which it left as it was. */
	const struct diff_entry *entry = layer_diff_find(plan->diff, result->origin);
	return !entry || (entry->new.node == result->node && result->node);
}

/* Hard-links the result's origin into the slot if its mode is right. Returns whether it did. */
static bool link_origin(const struct staging *staging, const struct version *result,
			const struct slot *slot)
{
	scoped_fd source = version_open(staging->store, result);
	struct file_info info;

	return source >= 0 && real_stat_at(source, "", &info) == 0 && info.mode == result->mode &&
	       linkat(AT_FDCWD, fd_path(source).text, slot->dir, slot->name, AT_SYMLINK_FOLLOW) ==
		       0;
}

/* Hard-links the slot to an earlier one with the same node in the view. Returns whether it did. */
static bool link_first_name(const struct staging *staging, const struct step *step,
			    const struct slot *slot)
{
	const struct reconciled *merge = &step->item->merge;

	if (!merge->result.node || merge->merged)
		return false;

	const struct step *first = g_hash_table_lookup(staging->first_names, &merge->result.node);
	if (!first) {
		g_hash_table_insert(staging->first_names, (void *)&merge->result.node,
				    (void *)step);
		return false;
	}
	struct slot source = step_slot(staging->plan->journal->work_dirs, first);
	return linkat(source.dir, source.name, slot->dir, slot->name, 0) == 0;
}

/* Whether the file has links besides undo's and the slot, which would share a new mtime. */
static bool has_other_names(const struct slot *slot)
{
	struct file_info info;

	return real_stat_at(slot->dir, slot->name, &info) == 0 && info.nlink > 2;
}

static int stage_file(const struct staging *staging, const struct step *step,
		      const struct slot *slot)
{
	const struct plan_item *item = step->item;
	/* With its old time, an edited source would look older than what was built since. */
	bool is_edit = item->merge.bytes || (item->merge.real.mode && !item->change.old_path);

	if (link_first_name(staging, step, slot))
		return 0;
	if (is_at_origin(staging, item) && link_origin(staging, &item->merge.result, slot)) {
		if (is_edit && path_within(item->merge.result.origin, staging->plan->ws->dir) &&
		    !has_other_names(slot))
			set_mtime(slot, staging->now);
		return 0;
	}
	progress_expect(&staging->plan->options.progress, "Copying", 1, item->merge.result.size);
	sync_batch_add(staging->batch,
		       path_join(work_dir_path(staging->plan->journal->work_dirs, step->work_dir),
				 slot->name));
	return copy_file(staging, step, slot)
		       ?: set_mtime(slot, is_edit ? staging->now : item->merge.result.mtime);
}

/* Stages a symlink, a directory or, for an undo, a FIFO. */
static int stage_other(const struct step *step, const struct slot *slot)
{
	uint32_t mode = step->new_mode;
	const char *name = slot->name;

	if (S_ISLNK(mode))
		return symlinkat(step->item->merge.result.target, slot->dir, name) < 0
			       ? -errno
			       : join_group(slot, step->group);

	int rc = S_ISDIR(mode) ? mkdirat(slot->dir, name, 0700) : mknodat(slot->dir, name, mode, 0);
	if (rc < 0)
		return -errno;
	return join_group(slot, step->group)
		       ?: tolerate(fchmodat(slot->dir, name, mode & ALLPERMS, 0));
}

/* Copies a version into the journal's directory, with the attributes of its origin. */
static int save(const struct staging *staging, const char *path, const struct version *version,
		GBytes *bytes, uint32_t mode)
{
	scoped_fd fd = create(AT_FDCWD, path);
	int rc = fd < 0 ? fd : write_content(staging->store, fd, version, bytes);

	if (rc < 0)
		return rc;
	if (version->origin)
		inherit_attributes(fd, version->origin);
	sync_batch_add(staging->batch, g_strdup(path));
	return tolerate(fchmod(fd, mode & ALLPERMS)) ?: close_written(&fd);
}

/* Sets item->written. If the steps or later edits could change its data, saves a copy first. */
static int keep_written(const struct staging *staging, const struct step *step)
{
	struct journal *journal = staging->plan->journal;
	struct plan_item *item = step->item;
	struct version *written = &item->written;
	const char *origin = item->merge.result.origin;

	*written = item->merge.result;
	if (!S_ISREG(written->mode) ||
	    (!item->merge.bytes &&
	     (written->content || !origin || path_within(origin, staging->plan->ws->dir))))
		return 0;
	if (written->size > MERGE_SIZE_MAX) {
		/* It is too large to merge, so an undo needs only its fingerprint. */
		written->origin = item->change.path;
		written->fingerprint = step->new;
		return 0;
	}

	g_autofree char *path = g_strdup_printf("%s/written%u", journal->dir, step->slot);
	*written = (struct version){
		.mode = written->mode,
		.size = written->size,
		.mtime = step->new.mtime,
		.origin = journal_keep(journal, path),
	};
	struct version source = item->merge.result;
	source.fingerprint = (struct fingerprint){ 0 };
	return save(staging, path, &source, item->merge.bytes, 0600);
}

bool step_keeps_inode(const struct step *step)
{
	const struct plan_item *item = step->item;

	return item && item->change.old_path && item->merge.real.size > MERGE_SIZE_MAX &&
	       item->merge.real.fingerprint.ino == step->new.ino;
}

/* Fills a step's slot, and records the new file's fingerprint in the step and its effect. */
static int stage(const struct staging *staging, struct step *step)
{
	struct file_effect *effect = g_hash_table_lookup(staging->plan->effects, step->path);
	struct slot slot = step_slot(staging->plan->journal->work_dirs, step);
	struct file_info info;

	assert(effect && !step->item == S_ISDIR(step->new_mode));
	if (slot.dir < 0)
		return slot.dir;

	int rc = S_ISREG(step->new_mode) ? stage_file(staging, step, &slot)
					 : stage_other(step, &slot);
	if (rc == 0)
		rc = real_stat_at(slot.dir, slot.name, &info);
	if (rc < 0)
		return rc;
	effect->placed = step->new = fingerprint_of(&info);
	if (step->chmod)
		step->chmod->old = step->new;
	if (!step->item)
		return 0;
	struct file_effect *source =
		g_hash_table_lookup(staging->plan->effects, item_source(step->item));

	/* Undo needs no copy of a large file that is only renamed: it uses the new name. */
	if (source && step_keeps_inode(step))
		source->before.origin = step->item->change.path;
	rc = keep_written(staging, step);
	effect->after = step->item->written;
	return rc;
}

/* Copies, for undo, the files that steps will move to other mounts' temporary work directories. */
static int save_displaced(const struct staging *staging, struct ws_error *err)
{
	const struct journal *journal = staging->plan->journal;
	g_autoptr(GHashTable) far = owning_table(NULL);

	for (guint i = 0; i < journal->steps->len; i++) {
		const struct step *step = journal->steps->pdata[i];

		if (step->work_dir && S_ISREG(step->old_mode))
			g_hash_table_add(far, journal_slot_path(journal, step));
	}
	for (guint i = 0; i < journal->effects->len; i++) {
		const struct file_effect *effect = journal->effects->pdata[i];
		const struct version *before = &effect->before;
		const struct version real = { before->mode, before->size, .origin = effect->path };

		if (!before->origin || !g_hash_table_contains(far, before->origin))
			continue;

		int rc = save(staging, before->origin, &real, NULL, before->mode);
		if (rc < 0)
			return ws_fail(err, rc, "cannot keep a copy of '%s' for undo",
				       effect->path);
	}
	return 0;
}

static bool needs_staging(const struct step *step)
{
	return step->kind == STEP_INSTALL || step->kind == STEP_SWAP;
}

int plan_stage(struct plan *plan, struct ws_error *err)
{
	const GPtrArray *steps = plan->journal->steps;
	g_autoptr(GHashTable) batch = sync_batch_new();
	g_autoptr(GHashTable) first_names = g_hash_table_new(g_int64_hash, g_int64_equal);
	const struct staging staging = { plan, plan->ws->store, time_now(), batch, first_names };
	int rc = work_dirs_create(plan->journal->work_dirs, err);
	guint done = 0, total = 0;

	for (guint i = 0; i < steps->len; i++)
		total += needs_staging(steps->pdata[i]);
	for (guint i = 0; rc == 0 && i < steps->len; i++) {
		struct step *step = steps->pdata[i];

		if (!needs_staging(step))
			continue;
		rc = stage(&staging, step);
		if (rc < 0)
			return ws_fail(err, rc, "cannot prepare '%s'", step->path);
		progress_tell(&plan->options.progress, "Preparing", ++done, total);
	}
	if (rc == 0)
		rc = save_displaced(&staging, err);
	if (rc < 0)
		return rc;
	rc = work_dirs_sync(plan->journal->work_dirs, batch);
	return rc < 0 ? ws_fail(err, rc, "cannot flush the new files to disk") : 0;
}
