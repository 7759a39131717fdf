/* Applies, discards and rollbacks of parts of a mounted tree, between file operations. */

#include "choose.h"
#include "lane.h"
#include "trace.h"
#include "world.h"

#include "base/dirs.h"
#include "base/path.h"

/* The lane as it is in each tree, or one directory in it. */
struct part {
	char *below; /* relative to a tree */
	char *path;  /* as a verb takes it */
};

/* One move. The checkpoint and its copy of the reference are from before the latest work. */
struct turn {
	struct world *world;
	struct part part;
	const char *checkpoint, *earlier;
};

static bool is_directory(const char *tree, const char *below)
{
	g_autofree char *path = path_join(tree, below);
	g_autofree char *resolved = path_resolve(path);

	return strcmp(path, resolved) == 0 && g_file_test(path, G_FILE_TEST_IS_DIR);
}

static void renew_copy(struct world *world, char **copy, const char *tree)
{
	dirs_remove(*copy);
	g_free(*copy);
	*copy = world_copy(world, tree);
}

static void expect_part(const struct turn *turn, const char *expected, const char *what)
{
	g_autofree char *found = path_join(turn->world->view, turn->part.below);
	g_autofree char *wanted = path_join(expected, turn->part.below);

	if (is_directory(expected, turn->part.below))
		expect_tree(found, wanted, DETAIL_APPLIED, what);
}

/* Whether the verb has left something to undo. It may find nothing, or something in its way. */
static bool takes_effect(struct world *world, const char *const *words)
{
	static const char *const excuses[] = { "matches no change", "in the way", "Nothing",
					       "A file stands where" };
	g_autofree char *said = NULL;
	int status = world_try(world, words, &said);

	for (size_t i = 0; i < G_N_ELEMENTS(excuses); i++)
		if (strstr(said, excuses[i]))
			return false;
	if (status != 0)
		trace_fail("It ended with status %d:\n%s", status, said);
	return true;
}

static bool maybe_undo(struct world *world)
{
	if (g_rand_boolean(world->rand))
		return false;
	world_verb(world, "undo");
	expect_tree(world->view, world->reference, DETAIL_APPLIED, "the view after undo");
	return true;
}

static void apply(const struct turn *turn)
{
	struct world *world = turn->world;
	bool applied = takes_effect(world, (const char *[]){ "apply", turn->part.path, NULL });

	expect_tree(world->view, world->reference, DETAIL_APPLIED, "the view after apply");
	if (applied)
		expect_part(turn, world->real, "the applied part");
	if (!applied || maybe_undo(world))
		expect_tree(world->real, world->original, DETAIL_APPLIED, "the real tree");
	renew_copy(world, &world->original, world->real);
}

static void discard(const struct turn *turn)
{
	if (!takes_effect(turn->world, (const char *[]){ "discard", turn->part.path, NULL }))
		return;
	expect_part(turn, turn->world->real, "the discarded part");
	maybe_undo(turn->world);
}

static void rollback(const struct turn *turn)
{
	if (!takes_effect(turn->world,
			  (const char *[]){ "rollback", turn->checkpoint, turn->part.path, NULL }))
		return;
	expect_part(turn, turn->earlier, "the part that was rolled back");
	maybe_undo(turn->world);
}

static struct part choose_part(struct world *world, const char *lane)
{
	g_autofree char *root = path_join(world->reference, lane);
	g_autofree char *dir = choose_path(world->rand, root, TARGET_DIRECTORY);
	char *below = path_join(lane, dir);

	if (g_rand_int_range(world->rand, 0, 4) == 0 || !is_directory(world->reference, below))
		below[strlen(lane)] = '\0';
	return (struct part){ below, path_join(world->real, below) };
}

static void work(struct world *world, const char *name)
{
	struct lane *lane = lane_new(name, (const char *[]){ world->reference, world->view, NULL },
				     g_rand_int(world->rand), world->avoided);

	lane_run(lane, world->steps);
	lane_free(lane);
	expect_tree(world->view, world->reference, DETAIL_ALL, "the view");
}

void scenario_verbs(struct world *world)
{
	static void (*const moves[])(const struct turn *) = { apply, apply, discard, rollback };
	g_autofree char *lane = world_lane_name(0);

	describe_no_link_counts();
	for (int round = 0; round < world->rounds; round++) {
		g_autofree char *checkpoint =
			world_ask(world, (const char *[]){ "checkpoint", NULL });
		g_autofree char *earlier = world_copy(world, world->reference);

		work(world, lane);

		struct turn turn = { world, choose_part(world, lane), checkpoint, earlier };
		moves[g_rand_int_range(world->rand, 0, G_N_ELEMENTS(moves))](&turn);
		/* These verbs do not keep times, and may split hard links. */
		renew_copy(world, &world->reference, world->view);
		dirs_remove(earlier);
		g_free(turn.part.below);
		g_free(turn.part.path);
	}
}
