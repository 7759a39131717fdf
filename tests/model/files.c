/* File operations through the mount, alone or in a crowd, across remounts. */

#include "lane.h"
#include "world.h"

#include "base/path.h"

#define CATCH_UP_SECONDS 10

static struct lane *view_lane(struct world *world, int index)
{
	g_autofree char *name = world_lane_name(index);

	return lane_new(name, (const char *[]){ world->reference, world->view, NULL },
			g_rand_int(world->rand), world->avoided);
}

static void remount(struct world *world)
{
	world_unmount(world);
	world_mount(world);
	/* The comparison loads the whole tree, and operations must also meet a cold one. */
	if (g_rand_boolean(world->rand))
		expect_tree(world->view, world->reference, DETAIL_ALL, "the view after a remount");
}

void scenario_files(struct world *world)
{
	for (int round = 0; round < world->rounds; round++) {
		struct lane *lane = view_lane(world, 0);

		lane_run(lane, world->steps);
		lane_free(lane);
		expect_tree(world->view, world->reference, DETAIL_ALL, "the view");
		remount(world);
	}
}

/* The user, who edits real files that the sandbox only reads. */
static struct lane *outside_lane(struct world *world, int index)
{
	g_autofree char *name = world_lane_name(index);
	const char *trees[] = { world->reference, world->original, world->real, NULL };
	struct lane *lane =
		lane_new(name, trees, g_rand_int(world->rand), world->avoided | ESCAPES_INOTIFY);

	lane->onlooker = path_join(world->view, name);
	return lane;
}

/* These verbs flush and pause the daemon under the lanes' feet. */
static void interrupt(void *world)
{
	world_verb(world, "checkpoint");
	world_verb(world, "status", "--porcelain");
	g_usleep(G_USEC_PER_SEC / 10);
}

static void await_outside_edits(struct world *world)
{
	int64_t deadline = g_get_monotonic_time() + CATCH_UP_SECONDS * G_USEC_PER_SEC;

	while (g_get_monotonic_time() < deadline) {
		g_autofree char *lag =
			describe_difference(world->reference, world->view, DETAIL_ALL);

		if (!lag)
			return;
		g_usleep(G_USEC_PER_SEC / 10);
	}
	expect_tree(world->view, world->reference, DETAIL_ALL, "the view after outside edits");
}

void scenario_crowd(struct world *world)
{
	for (int round = 0; round < world->rounds; round++) {
		g_autoptr(GPtrArray) lanes =
			g_ptr_array_new_with_free_func((GDestroyNotify)lane_free);

		for (int i = 0; i < world->lanes - 1; i++)
			g_ptr_array_add(lanes, view_lane(world, i));
		g_ptr_array_add(lanes, outside_lane(world, world->lanes - 1));
		lanes_run(lanes, world->steps, interrupt, world);
		await_outside_edits(world);
		remount(world);
	}
}
