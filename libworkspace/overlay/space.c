#include "internal.h"

#include "base/dirs.h"
#include "store/content.h"

#include <limits.h>

/*
 * Two limits: the size that the user gave for the layer's files, against tree->used, and a reserve
 * on the real disk, which is looked at again whenever tree->budget is spent.
 */

/* Others write to the disk too, so this is well below the smallest reserve. */
#define BUDGET_MAX (INT64_C(256) * 1024)

int space_check(struct overlay *overlay, int64_t growth, int64_t written)
{
	struct statvfs fs;

	if (overlay->rules.max_size && growth > 0 &&
	    growth > overlay->rules.max_size - overlay->used)
		return -ENOSPC;
	if (written == 0)
		return 0;
	written += DIRS_FILE_COST;
	if (written > overlay->budget) {
		bool known = statvfs(content_home(overlay->store), &fs) == 0;
		int64_t spare = known ? dirs_room(&fs) : INT64_MAX;

		if (written > spare)
			return -ENOSPC;
		overlay->budget = MIN(spare, BUDGET_MAX);
	}
	overlay->budget -= written;
	return 0;
}

void space_resize(struct node *node, int64_t size)
{
	if (node->row->names && !(node->row->flags & NODE_LINKED))
		node->overlay->used += size - node->row->size;
	node->row->size = size;
}

int space_count(struct overlay *overlay)
{
	int64_t used = overlay->rules.max_size ? nodes_size(overlay->store) : 0;

	overlay->used = MAX(used, 0);
	return (int)MIN(used, 0);
}

int overlay_statfs(struct overlay *overlay, struct statvfs *fs)
{
	if (statvfs(content_home(overlay->store), fs) < 0)
		return -errno;

	LOCKED(overlay);
	int64_t spare = dirs_room(fs);

	if (overlay->rules.max_size)
		spare = MIN(spare, overlay->rules.max_size - overlay->used);
	fs->f_bavail = (fsblkcnt_t)MAX(spare, 0) / MAX(fs->f_frsize, 1);
	fs->f_namemax = NAME_MAX;
	return 0;
}
