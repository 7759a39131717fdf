/* Compares cowfs with plain directories under seeded random use. See docs/testing.md. */

#include "calls.h"
#include "trace.h"
#include "world.h"

#include "base/path.h"

#include <signal.h>
#include <stdio.h>
#include <sys/xattr.h>

static const struct scenario {
	const char *name;
	void (*play)(struct world *world);
	int lanes;
	unsigned avoided;
} scenarios[] = {
	{ "files", scenario_files, 1, 0 },
	{ "crowd", scenario_crowd, 4, 0 },
	{ "history", scenario_history, 1, 0 },
	{ "verbs", scenario_verbs, 1, MAKES_SPECIAL },
};

static const struct scenario *find_scenario(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(scenarios); i++)
		if (strcmp(scenarios[i].name, name) == 0)
			return &scenarios[i];
	return NULL;
}

static void play(const struct scenario *scenario, struct world *world)
{
	if (setxattr(world->copies, "user.probe", "", 0, 0) < 0) {
		puts("This file system has no extended attributes, so they are left out.");
		world->avoided |= NEEDS_XATTRS;
	}
	world_populate(world);
	world_mount(world);
	scenario->play(world);
	world_finish(world);
	printf("%d operations agreed.\n", world->rounds * world->steps * world->lanes);
}

int main(int argc, char **argv)
{
	static struct world world = { .rounds = 5, .steps = 200, .workspace = "model" };
	int seed = 1, verbose = 0;
	const GOptionEntry options[] = {
		{ "seed", 0, 0, G_OPTION_ARG_INT, &seed, "Decides every choice", "N" },
		{ "rounds", 0, 0, G_OPTION_ARG_INT, &world.rounds, "Rounds to play", "N" },
		{ "steps", 0, 0, G_OPTION_ARG_INT, &world.steps, "Operations in a round", "N" },
		{ "verbose", 0, 0, G_OPTION_ARG_NONE, &verbose, "Print every step", NULL },
		{ 0 },
	};
	g_autoptr(GOptionContext) context = g_option_context_new(
		"files|crowd|history|verbs NEW-REAL-TREE DIRECTORY-FOR-COPIES");

	g_option_context_add_main_entries(context, options, NULL);
	bool parsed = g_option_context_parse(context, &argc, &argv, NULL) && argc == 4;
	const struct scenario *scenario = parsed ? find_scenario(argv[1]) : NULL;

	/* It applies and discards, so it must not meet anyone's own home. */
	if (!scenario || !g_getenv("BOX")) {
		g_autofree char *help = g_option_context_get_help(context, true, NULL);

		fprintf(stderr, "%sStart it with: tests/run model\n", help);
		return 2;
	}
	signal(SIGPIPE, SIG_IGN);
	umask(022);
	trace_start(seed, verbose);
	world.rand = g_rand_new_with_seed(seed);
	world.lanes = scenario->lanes;
	world.avoided = scenario->avoided;
	world.real = path_resolve(argv[2]);
	world.copies = path_resolve(argv[3]);
	play(scenario, &world);
	return 0;
}
