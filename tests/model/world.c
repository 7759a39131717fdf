#include "world.h"

#include "lane.h"
#include "trace.h"

#include "base/path.h"
#include "base/real.h"
#include "base/spawn.h"
#include "base/text.h"

#define STEPS_TO_POPULATE 400

static int start(const char *const *argv, struct spawn_result *result)
{
	struct ws_error err;
	int status = spawn_run(&(struct spawn){ .argv = argv }, result, &err);

	if (status < 0)
		trace_fail("%s", err.message);
	return status;
}

static char *both_streams(const struct spawn_result *result)
{
	return g_strconcat(g_bytes_get_data(result->output, NULL),
			   g_bytes_get_data(result->errors, NULL), NULL);
}

static char *run(const char *const *argv)
{
	scoped_result result = { 0 };
	int status = start(argv, &result);

	if (status != 0)
		trace_fail("%s ended with status %d:\n%s", argv[0], status, both_streams(&result));
	return g_strchomp(g_strdup(g_bytes_get_data(result.output, NULL)));
}

static const char **verb_line(const struct world *world, const char *const *words)
{
	GPtrArray *argv = g_ptr_array_new();

	g_ptr_array_add(argv, (void *)"cowfs");
	for (; *words; words++)
		g_ptr_array_add(argv, (void *)*words);
	g_ptr_array_add(argv, (void *)"-w");
	g_ptr_array_add(argv, (void *)world->workspace);
	g_ptr_array_add(argv, NULL);

	g_autofree char *line = g_strjoinv(" ", (char **)argv->pdata);
	g_autofree char *safe = text_safe(line);
	trace("%s", safe);
	return (const char **)g_ptr_array_free(argv, false);
}

char *world_ask(struct world *world, const char *const *words)
{
	g_autofree const char **argv = verb_line(world, words);

	return run(argv);
}

int world_try(struct world *world, const char *const *words, char **said)
{
	g_autofree const char **argv = verb_line(world, words);
	scoped_result result = { 0 };
	int status = start(argv, &result);

	*said = both_streams(&result);
	return status;
}

char *world_copy(struct world *world, const char *tree)
{
	char *copy = g_strdup_printf("%s/%d", world->copies, ++world->copy_count);

	g_free(run((const char *[]){ "cp", "--archive", tree, copy, NULL }));
	return copy;
}

char *world_lane_name(int index)
{
	return g_strdup_printf("lane%d", index);
}

static void make_skeleton(const char *root)
{
	static const char *const directories[] = { "a/a/b", "a/c", "b/a", "b/d/e", "c/b", "d" };

	for (size_t i = 0; i < G_N_ELEMENTS(directories); i++) {
		g_autofree char *path = g_build_filename(root, directories[i], NULL);

		if (g_mkdir_with_parents(path, 0755) < 0)
			trace_fail("Cannot create %s.", path);
	}
}

void world_populate(struct world *world)
{
	for (int i = 0; i < world->lanes; i++) {
		g_autofree char *name = world_lane_name(i);
		/* A crowd's last lane is edited outside, where hard links would hide writes. */
		unsigned avoided = i > 0 && i == world->lanes - 1 ? ESCAPES_INOTIFY : 0;
		struct lane *lane =
			lane_new(name, (const char *[]){ world->real, NULL },
				 g_rand_int(world->rand), world->avoided | avoided | SHRINKS);

		make_skeleton(lane->sides[0].root);
		lane_run(lane, STEPS_TO_POPULATE);
		lane_free(lane);
	}
	world->original = world_copy(world, world->real);
	world->reference = world_copy(world, world->real);
}

void world_mount(struct world *world)
{
	g_autofree char *mountpoint = world_ask(world, (const char *[]){ "mount", NULL });

	world->view = g_strconcat(mountpoint, world->real, NULL);
}

void world_unmount(struct world *world)
{
	world_verb(world, "unmount");
	g_clear_pointer(&world->view, g_free);
}

void expect_tree(const char *actual, const char *expected, enum detail detail, const char *what)
{
	g_autofree char *difference = describe_difference(expected, actual, detail);

	if (difference)
		trace_fail("Wrong: %s.\n%s", what, difference);
}

static void discard_beside_fork(struct world *world)
{
	world_unmount(world);
	world_verb(world, "fork", "spare");
	world_verb(world, "discard");
	world_mount(world);
	expect_tree(world->view, world->original, DETAIL_ALL, "the view after discard");
	world_unmount(world);
	world->workspace = "spare";
	world_mount(world);
	expect_tree(world->view, world->reference, DETAIL_ALL, "the view of a fork");
}

/* apply never takes a FIFO or a socket, so it would leave what they replace or keep in place. */
static void remove_special_files(const char *dir)
{
	g_autoptr(GPtrArray) names = NULL;
	struct stat parent, st;

	if (lstat(dir, &parent) < 0 || real_list(dir, &names) < 0)
		trace_fail("Cannot list %s.", dir);
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path = path_join(dir, names->pdata[i]);

		if (lstat(path, &st) < 0 || S_ISREG(st.st_mode) || S_ISLNK(st.st_mode))
			continue;
		if (S_ISDIR(st.st_mode))
			remove_special_files(path);
		else if (chmod(dir, S_IRWXU) < 0 || unlink(path) < 0 ||
			 chmod(dir, parent.st_mode & ALLPERMS) < 0)
			trace_fail("Cannot remove %s.", path);
	}
}

void world_finish(struct world *world)
{
	discard_beside_fork(world);
	remove_special_files(world->reference);
	remove_special_files(world->view);
	expect_tree(world->real, world->original, DETAIL_ALL, "the real tree before apply");

	world_verb(world, "apply", "--all");
	expect_tree(world->real, world->reference, DETAIL_APPLIED, "the real tree after apply");
	expect_tree(world->view, world->reference, DETAIL_APPLIED, "the view after apply");
	g_autofree char *left = world_ask(world, (const char *[]){ "status", "--porcelain", NULL });
	if (*left)
		trace_fail("Wrong: changes are left after apply.\n%s", left);

	world_verb(world, "undo");
	expect_tree(world->real, world->original, DETAIL_APPLIED, "the real tree after undo");
	expect_tree(world->view, world->reference, DETAIL_APPLIED, "the view after undo");
	world_unmount(world);
}
