#include "apply/plan.h"

#include "apply/replace.h"
#include "base/io.h"
#include "base/path.h"
#include "base/sync.h"
#include "base/xattrs.h"

#include <sys/xattr.h>

/* Makes new files and directories in their slots, so that no step needs more than a rename. */

struct staging {
	struct plan *plan;
	struct store *store;
	int64_t now;
	GHashTable *batch;
	GHashTable *first_names; /* a node to the first struct load that has it */
};

/* A name in a depot. */
struct spot {
	int dir;
	struct slot_name name;
};

static struct spot spot_of(const struct staging *staging, const struct step *step)
{
	return (struct spot){ work_dir_fd(staging->plan->journal->work_dirs, step->work_dir),
			      slot_name(step->slot) };
}

static int create(int dir, const char *name)
{
	int fd = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return fd < 0 ? -errno : fd;
}

static int close_written(int *fd)
{
	return close(take_fd(fd)) < 0 ? -errno : 0;
}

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

/* Only the user.* ones: the others grant rights. */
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

static int set_mtime(const struct spot *spot, int64_t mtime)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, time_to_timespec(mtime) };

	return utimensat(spot->dir, spot->name.text, times, AT_SYMLINK_NOFOLLOW) < 0 ? -errno : 0;
}

/* File systems without owners or modes refuse them, and the file is no worse for it. */
static int tolerate(int result)
{
	return result < 0 && errno != EPERM && errno != ENOTSUP ? -errno : 0;
}

static int join_group(const struct spot *spot, gid_t group)
{
	if (group == (gid_t)-1)
		return 0;
	return tolerate(fchownat(spot->dir, spot->name.text, -1, group, AT_SYMLINK_NOFOLLOW));
}

static int copy_file(const struct staging *staging, const struct load *load,
		     const struct spot *spot)
{
	const struct reconciled *merge = &load->item->merge;
	const char *model = staging->plan->changes ? load->model : merge->result.origin;
	scoped_fd fd = create(spot->dir, spot->name.text);
	int rc = fd < 0 ? fd : write_content(staging->store, fd, &merge->result, merge->bytes);

	if (rc == 0)
		rc = join_group(spot, load->group);
	if (rc < 0)
		return rc;
	if (model)
		inherit_attributes(fd, model);
	if (staging->plan->changes)
		rc = add_sandbox_xattrs(staging, fd, load->item->change.new);
	return rc ?: tolerate(fchmod(fd, merge->result.mode & ALLPERMS)) ?: close_written(&fd);
}

/* Whether the file at the result's origin is the result itself, and not just a source of bytes. */
static bool is_at_origin(const struct staging *staging, const struct item *item)
{
	const struct plan *plan = staging->plan;
	const struct version *result = &item->merge.result;

	if (item->merge.bytes || result->content || !result->origin || item->is_partial)
		return false;
	if (!plan->changes)
		return true;
	/* A small file that is renamed is copied, so that later edits spare what undo keeps. */
	if (strcmp(result->origin, item_source(item)) == 0)
		return result->size > MERGE_SIZE_MAX || result->fingerprint.nlink > 1;

	/* The sandbox made a hard link to a real file, which it left as it was. */
	const struct diff_entry *entry = layer_diff_find(plan->diff, result->origin);
	return !entry || (entry->new.node == result->node && result->node);
}

static bool link_origin(const struct staging *staging, const struct version *result,
			const struct spot *spot)
{
	scoped_fd source = version_open(staging->store, result);
	struct file_info info;

	return source >= 0 && real_stat_at(source, "", &info) == 0 && info.mode == result->mode &&
	       linkat(AT_FDCWD, fd_path(source).text, spot->dir, spot->name.text,
		      AT_SYMLINK_FOLLOW) == 0;
}

/* Names that share a file in the view share one among the real files too. */
static bool link_first_name(const struct staging *staging, const struct load *load,
			    const struct spot *spot)
{
	const struct reconciled *merge = &load->item->merge;

	if (!merge->result.node || merge->merged)
		return false;

	const struct load *first = g_hash_table_lookup(staging->first_names, &merge->result.node);
	if (!first) {
		g_hash_table_insert(staging->first_names, (void *)&merge->result.node,
				    (void *)load);
		return false;
	}
	struct spot source = spot_of(staging, first->step);
	return linkat(source.dir, source.name.text, spot->dir, spot->name.text, 0) == 0;
}

/* Beyond the kept one and the staged one. A new time would be theirs too. */
static bool has_other_names(const struct spot *spot)
{
	struct file_info info;

	return real_stat_at(spot->dir, spot->name.text, &info) == 0 && info.nlink > 2;
}

static int stage_file(const struct staging *staging, const struct load *load,
		      const struct spot *spot)
{
	const struct item *item = load->item;
	/* With its old time, an edited source would look older than what was built since. */
	bool is_edit = item->merge.bytes || (item->merge.real.mode && !item->change.old_path);

	if (link_first_name(staging, load, spot))
		return 0;
	if (is_at_origin(staging, item) && link_origin(staging, &item->merge.result, spot)) {
		if (is_edit && path_within(item->merge.result.origin, staging->plan->ws->dir) &&
		    !has_other_names(spot))
			set_mtime(spot, staging->now);
		return 0;
	}
	progress_expect(&staging->plan->options.progress, "Copying", 1, item->merge.result.size);
	sync_batch_add(staging->batch, path_join(work_dir_path(staging->plan->journal->work_dirs,
							       load->step->work_dir),
						 spot->name.text));
	return copy_file(staging, load, spot)
		       ?: set_mtime(spot, is_edit ? staging->now : item->merge.result.mtime);
}

static int stage_other(const struct load *load, const struct spot *spot)
{
	uint32_t mode = load->step->new_mode;
	const char *name = spot->name.text;

	if (S_ISLNK(mode))
		return symlinkat(load->item->merge.result.target, spot->dir, name) < 0
			       ? -errno
			       : join_group(spot, load->group);

	int rc = S_ISDIR(mode) ? mkdirat(spot->dir, name, 0700) : mknodat(spot->dir, name, mode, 0);
	if (rc < 0)
		return -errno;
	return join_group(spot, load->group)
		       ?: tolerate(fchmodat(spot->dir, name, mode & ALLPERMS, 0));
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

/* The layer's contents outlast the steps, and so does the record that an undo reads. */
static int keep_written(const struct staging *staging, const struct load *load)
{
	struct journal *journal = staging->plan->journal;
	struct item *item = load->item;
	struct version *written = &item->written;
	const char *origin = item->merge.result.origin;

	*written = item->merge.result;
	if (!S_ISREG(written->mode) ||
	    (!item->merge.bytes &&
	     (written->content || !origin || path_within(origin, staging->plan->ws->dir))))
		return 0;
	if (written->size > MERGE_SIZE_MAX) {
		/* It will never be merged: its print is all that an undo can use. */
		written->origin = item->change.path;
		written->fingerprint = load->step->new;
		return 0;
	}

	g_autofree char *path = g_strdup_printf("%s/written%u", journal->dir, load->step->slot);
	*written = (struct version){
		.mode = written->mode,
		.size = written->size,
		.mtime = load->step->new.mtime,
		.origin = journal_keep(journal, path),
	};
	struct version source = item->merge.result;
	source.fingerprint = (struct fingerprint){ 0 };
	return save(staging, path, &source, item->merge.bytes, 0600);
}

bool load_keeps_inode(const struct load *load)
{
	const struct item *item = load->item;

	return item && item->change.old_path && item->merge.real.size > MERGE_SIZE_MAX &&
	       item->merge.real.fingerprint.ino == load->step->new.ino;
}

/* Such a file is its own old version, and undo renames it back. */
static void note_kept_inode(const struct staging *staging, const struct load *load)
{
	struct effect *source =
		g_hash_table_lookup(staging->plan->effects, item_source(load->item));

	if (source && load_keeps_inode(load))
		source->before.origin = load->item->change.path;
}

static int stage(const struct staging *staging, const struct load *load)
{
	struct spot spot = spot_of(staging, load->step);
	struct file_info info;

	if (spot.dir < 0)
		return spot.dir;

	int rc = S_ISREG(load->step->new_mode) ? stage_file(staging, load, &spot)
					       : stage_other(load, &spot);
	if (rc == 0)
		rc = real_stat_at(spot.dir, spot.name.text, &info);
	if (rc < 0)
		return rc;
	load->effect->placed = load->step->new = fingerprint_of(&info);
	if (load->chmod)
		load->chmod->old = load->step->new;
	if (!load->item)
		return 0;
	note_kept_inode(staging, load);
	rc = keep_written(staging, load);
	load->effect->after = load->item->written;
	return rc;
}

/* Other depots go at the end, so what the steps leave in them is copied for undo. */
static int save_displaced(const struct staging *staging, struct ws_error *err)
{
	const struct journal *journal = staging->plan->journal;
	g_autoptr(GHashTable) far = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (guint i = 0; i < journal->steps->len; i++) {
		const struct step *step = journal->steps->pdata[i];

		if (step->work_dir && S_ISREG(step->old_mode))
			g_hash_table_add(far, path_join(journal->dir, slot_name(step->slot).text));
	}
	for (guint i = 0; i < journal->effects->len; i++) {
		const struct effect *effect = journal->effects->pdata[i];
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

int plan_stage(struct plan *plan, struct ws_error *err)
{
	g_autoptr(GHashTable) batch = sync_batch_new();
	g_autoptr(GHashTable) first_names = g_hash_table_new(g_int64_hash, g_int64_equal);
	const struct staging staging = { plan, plan->ws->store, time_now(), batch, first_names };
	int rc = work_dirs_create(plan->journal->work_dirs, err);

	for (guint i = 0; rc == 0 && i < plan->loads->len; i++) {
		const struct load *load = &g_array_index(plan->loads, struct load, i);

		rc = stage(&staging, load);
		if (rc < 0)
			return ws_fail(err, rc, "cannot prepare '%s'", load->step->path);
		progress_tell(&plan->options.progress, "Preparing", i + 1, plan->loads->len);
	}
	if (rc == 0)
		rc = save_displaced(&staging, err);
	if (rc < 0)
		return rc;
	rc = work_dirs_sync(plan->journal->work_dirs, batch);
	return rc < 0 ? ws_fail(err, rc, "cannot flush the new files to disk") : 0;
}
