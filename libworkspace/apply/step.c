#include "apply/step.h"

#include "apply/replace.h"
#include "base/io.h"

#include <stdio.h>

/* Carries out and reverts single steps. Neither ever overwrites a file. */

/* One end of a rename, and the file that stat_location() found there: mode 0 if none. */
struct location {
	int dir; /* negative if the directory is missing too */
	const char *name;
	struct file_info info;
};

static int stat_location(struct location *location)
{
	location->info = (struct file_info){ 0 };
	int rc = location->dir < 0 ? location->dir
				   : real_stat_at(location->dir, location->name, &location->info);

	return real_is_missing(rc) ? 0 : rc;
}

/* Renames, unless something is at to. */
static int move(const struct location *from, const struct location *to)
{
	return to->dir < 0 ? to->dir
			   : rename_to_free_name(from->dir, from->name, to->dir, to->name);
}

static char *spare_name(const struct location *slot)
{
	return g_strconcat(slot->name, "~", NULL);
}

static int exchange(const struct location *real, const struct location *slot)
{
	if (renameat2(real->dir, real->name, slot->dir, slot->name, RENAME_EXCHANGE) == 0)
		return 0;
	if (errno != EINVAL)
		return -errno;

	/* Network file systems lack the flag. */
	g_autofree char *name = spare_name(slot);
	struct location spare = { .dir = slot->dir, .name = name };

	return move(real, &spare) ?: move(slot, real) ?: move(&spare, slot);
}

/* Finishes or reverts an exchange that was interrupted between its three renames. */
static int recover_exchange(struct location *real, struct location *slot)
{
	g_autofree char *name = spare_name(slot);
	struct location spare = { .dir = slot->dir, .name = name };
	int rc = stat_location(&spare);

	if (rc < 0 || !spare.info.mode)
		return rc;
	return move(&spare, slot->info.mode ? real : slot) ?: stat_location(real) ?: stat_location(slot);
}

/* Compares with a fingerprint, except for the ctime, which a rename changes. */
static bool is_unedited(const struct fingerprint *fingerprint, const struct file_info *info)
{
	return info->mode && fingerprint->ino == info->ino && fingerprint->size == info->size &&
	       fingerprint->mtime == info->mtime;
}

static bool is_expected(const struct step *step, const struct file_info *info)
{
	if (S_ISDIR(step->old_mode))
		return S_ISDIR(info->mode) && info->ino == step->old.ino;
	/* An earlier step may have renamed another name of the file. */
	return info->mode == step->old_mode && is_unedited(&step->old, info) &&
	       (info->nlink > 1 || fingerprint_matches(&step->old, info));
}

static int check_empty(const struct location *dir)
{
	g_autoptr(GPtrArray) names = NULL;
	int rc = real_list_at(dir->dir, dir->name, &names);

	return rc == 0 && names->len > 0 ? -ESTALE : rc;
}

static int change_mode(const struct location *real, uint32_t mode)
{
	scoped_fd fd = openat(real->dir, real->name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return fd < 0 || chmod(fd_path(fd).text, mode & ALLPERMS) < 0 ? -errno : 0;
}

static bool is_busy(const struct location *location)
{
	return S_ISREG(location->info.mode) && real_is_busy_at(location->dir, location->name);
}

/* Checks the old file again once it is in the slot, where no one can reach it by name. */
static int check_displaced(const struct step *step, struct location *slot)
{
	if (S_ISDIR(step->old_mode))
		return step->kind == STEP_REMOVE ? check_empty(slot) : 0;

	int rc = stat_location(slot);
	if (rc < 0 || !is_unedited(&step->old, &slot->info))
		return rc ?: -ESTALE;
	return is_busy(slot) ? -ETXTBSY : 0;
}

static int forward(const struct step *step, struct location *real, struct location *slot)
{
	if (step->kind == STEP_INSTALL || step->kind == STEP_MOVE_IN)
		return move(slot, real);

	int rc = stat_location(real);
	if (rc < 0 || !is_expected(step, &real->info))
		return rc ?: -ESTALE;
	if (step->kind == STEP_CHMOD)
		return change_mode(real, step->new_mode);
	if (is_busy(real))
		return -ETXTBSY;
	rc = step->kind == STEP_SWAP ? exchange(real, slot) : move(real, slot);
	return rc ?: check_displaced(step, slot);
}

static int revert_put(const struct step *step, const struct location *real,
		      const struct location *slot)
{
	if (slot->info.mode || !real->info.mode || real->info.ino != step->new.ino)
		return 0;
	if (step->kind == STEP_MOVE_IN)
		return move(real, slot);

	/* A file that someone has edited since stays in place. */
	if (!S_ISDIR(step->new_mode))
		return is_unedited(&step->new, &real->info) ? move(real, slot) : 0;

	int rc = check_empty(real);
	if (rc == -ESTALE)
		return 0;
	return rc ?: move(real, slot);
}

static int revert_swap(const struct step *step, struct location *real, struct location *slot)
{
	int rc = recover_exchange(real, slot);

	if (rc < 0 || !slot->info.mode || slot->info.ino == step->new.ino)
		return rc;
	return is_unedited(&step->new, &real->info) ? exchange(real, slot) : -EEXIST;
}

static int backward(const struct step *step, struct location *real, struct location *slot)
{
	int rc = stat_location(real) ?: stat_location(slot);

	if (rc < 0)
		return rc;
	switch (step->kind) {
	case STEP_REMOVE:
	case STEP_MOVE_OUT:
		return slot->info.mode ? move(slot, real) : 0;
	case STEP_INSTALL:
	case STEP_MOVE_IN:
		return revert_put(step, real, slot);
	case STEP_SWAP:
		return revert_swap(step, real, slot);
	case STEP_CHMOD:
		if (is_expected(step, &real->info) && real->info.mode == step->new_mode)
			return change_mode(real, step->old_mode);
		break;
	}
	return 0;
}

struct slot step_slot(struct work_dirs *work_dirs, const struct step *step)
{
	struct slot slot = { .dir = work_dir_fd(work_dirs, step->work_dir) };

	g_snprintf(slot.name, sizeof(slot.name), "%u", step->slot);
	return slot;
}

static int run(const struct step *step, struct work_dirs *work_dirs, bool is_forward)
{
	const struct slot at = step_slot(work_dirs, step);
	struct location slot = { .dir = at.dir, .name = at.name }, real = { 0 };
	scoped_fd dir = real_open_parent(step->path, &real.name);

	if (slot.dir < 0)
		return real_is_missing(slot.dir) ? -ENODEV : slot.dir;
	real.dir = dir;
	int rc = is_forward ? forward(step, &real, &slot) : backward(step, &real, &slot);
	return rc == -EEXIST || rc == -ENOTEMPTY || real_is_missing(rc) ? -ESTALE : rc;
}

int step_do(const struct step *step, struct work_dirs *work_dirs)
{
	return run(step, work_dirs, true);
}

int step_revert(const struct step *step, struct work_dirs *work_dirs)
{
	int rc = run(step, work_dirs, false);

	return rc == -ESTALE ? 1 : rc;
}
