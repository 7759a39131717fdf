/*
 * Limits the space that writes take. The disk must keep a reserve. And rules.max_size limits two
 * sums: the sizes of the layer's files, and the disk space of all contents made since
 * overlay_restart_space(), which includes bases, checkpoints' versions and deleted open files.
 */

#include "internal.h"

#include "base/dirs.h"

#include <limits.h>

/* Other programs write to the disk too, so this is well below the smallest reserve. */
#define BUDGET_MAX (INT64_C(256) * 1024)

/* A program may go on after ENOSPC. For each so many contents, wait this long to measure again. */
#define REST_CONTENTS 1000
#define REST_US (10 * G_TIME_SPAN_MILLISECOND)

static _Thread_local bool is_exempt;

void space_exempt(bool exempt)
{
	is_exempt = exempt;
}

void overlay_restart_space(struct overlay *overlay)
{
	LOCKED(overlay);
	struct space *space = &overlay->space;

	space->first = overlay->counters.next_content;
	space->freed = space->charged;
	space->rest_until = 0;
}

/* At least this much may still be added under rules.max_size. */
static int64_t room_to_add(const struct overlay *overlay)
{
	return overlay->rules.max_size - (overlay->space.charged - overlay->space.freed);
}

/* Relocks. Measures the contents, since overwriting, deleting and gc free space unnoticed. */
static void measure(struct overlay *overlay)
{
	struct space *space = &overlay->space;
	int64_t first = space->first, end = overlay->counters.next_content;
	int64_t written = space->charged - space->pending;

	if (g_get_monotonic_time() < space->rest_until)
		return;
	overlay_unlock(overlay);
	/* One commit releases the deleted nodes, and the next removes their contents. */
	overlay_save(overlay, false, NULL);
	overlay_save(overlay, false, NULL);
	int64_t size = contents_disk_size(overlay->store, first, end);
	overlay_lock(overlay);

	if (size >= 0 && first == space->first)
		space->freed = written - size;
}

/* Relocks. Whether bytes may be added under rules.max_size. */
static bool may_add(struct overlay *overlay, int64_t bytes)
{
	struct space *space = &overlay->space;

	if (!overlay->rules.max_size || is_exempt || bytes <= room_to_add(overlay))
		return true;
	measure(overlay);
	if (bytes <= room_to_add(overlay))
		return true;

	int64_t now = g_get_monotonic_time();
	int64_t contents = overlay->counters.next_content - space->first;
	if (now >= space->rest_until)
		space->rest_until = now + contents / REST_CONTENTS * REST_US;
	return false;
}

/* Keeps the disk's reserve. statvfs() is called whenever writes have used up the budget. */
static int take_from_disk(struct overlay *overlay, int64_t bytes)
{
	struct space *space = &overlay->space;
	struct statvfs fs;

	if (bytes > space->budget) {
		bool known = statvfs(content_home(overlay->store), &fs) == 0;
		int64_t room = known ? dirs_room(&fs) : INT64_MAX;

		if (bytes > room)
			return -ENOSPC;
		space->budget = MIN(room, BUDGET_MAX);
	}
	space->budget -= bytes;
	return 0;
}

int space_take(struct overlay *overlay, int64_t growth, int64_t written)
{
	if (overlay->rules.max_size && growth > 0 &&
	    growth > overlay->rules.max_size - overlay->space.used)
		return -EDQUOT;
	if (written == 0)
		return 0;
	if (!may_add(overlay, written))
		return -EDQUOT;

	/* No disk has this much, and the sums below must not overflow. */
	int64_t cost = MIN(written, INT64_C(1) << 50) + DIRS_FILE_COST;
	int rc = take_from_disk(overlay, cost);
	if (rc == 0)
		overlay->space.charged += cost;
	return rc;
}

int space_refuse(struct overlay *overlay, int rc)
{
	if (rc != -EDQUOT)
		return rc;
	log_full(overlay);
	return -ENOSPC;
}

int space_check(struct overlay *overlay, int64_t growth, int64_t written)
{
	return space_refuse(overlay, space_take(overlay, growth, written));
}

void space_resize(struct node *node, int64_t size)
{
	if (node->row->names && !(node->row->flags & NODE_LINKED))
		node->overlay->space.used += size - node->row->size;
	node->row->size = size;
}

int space_count(struct overlay *overlay)
{
	int64_t used = overlay->rules.max_size ? nodes_size(overlay->store) : 0;

	overlay->space.used = MAX(used, 0);
	return (int)MIN(used, 0);
}

int overlay_statfs(struct overlay *overlay, struct statvfs *fs)
{
	if (statvfs(content_home(overlay->store), fs) < 0)
		return -errno;

	LOCKED(overlay);
	int64_t room = dirs_room(fs), max_size = overlay->rules.max_size;

	if (max_size && room_to_add(overlay) < max_size / 2)
		measure(overlay);
	if (max_size)
		room = MIN(room, MIN(max_size - overlay->space.used, room_to_add(overlay)));
	fs->f_bavail = (fsblkcnt_t)MAX(room, 0) / MAX(fs->f_frsize, 1);
	fs->f_namemax = NAME_MAX;
	return 0;
}
