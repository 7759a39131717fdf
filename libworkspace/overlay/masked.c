/*
 * Shows masked files. Only a lookup, a stat and a read come here. For all else such a file is
 * hidden, so neither its values nor its placeholders are ever copied up.
 */

#include "internal.h"

#include "policy/dotenv.h"
#include "policy/masks.h"

#include <sys/mman.h>

/* Keeps its node, and the kernel's pages, apart from those of the same file unmasked. */
#define MASKED_INO_BIT (UINT64_C(1) << 39)

/* Makes info that of the masked file, and sets *text unless it is a symlink. 0 or HIDDEN. */
static int mask(const struct overlay *overlay, const char *path, struct file_info *info,
		char **text)
{
	g_autofree char *real = NULL;

	if (!policy_masks(overlay->rules.policy, path, info->mode) ||
	    (S_ISREG(info->mode) && mask_read(path, &real) < 0))
		return HIDDEN;
	info->ino ^= MASKED_INO_BIT;
	info->nlink = 1;
	if (real) {
		*text = dotenv_mask(real);
		info->size = (int64_t)strlen(*text);
	}
	return 0;
}

int real_stat_shown(const struct overlay *overlay, int dir, const char *path,
		    struct file_info *info)
{
	g_autofree char *text = NULL;
	int rc = real_stat_visible(overlay, dir, path, info);

	return rc == HIDDEN ? mask(overlay, path, info, &text) : rc;
}

int masked_open(const struct overlay *overlay, const char *path, struct file_info *info)
{
	g_autofree char *text = NULL;

	if (mask(overlay, path, info, &text) == HIDDEN || !text)
		return -ENOENT;

	scoped_fd fd = memfd_create("masked", MFD_CLOEXEC);
	int rc = fd < 0 ? -errno : write_all_at(fd, text, strlen(text), 0);

	return rc < 0 ? rc : take_fd(&fd);
}

bool is_masked(const struct overlay *overlay, const char *path)
{
	return policy_masks(overlay->rules.policy, path, S_IFREG) &&
	       !S_ISDIR(path_mode(path) ?: S_IFDIR);
}
