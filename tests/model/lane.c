#include "lane.h"

#include "choose.h"
#include "describe.h"
#include "trace.h"

#include "base/path.h"
#include "base/real.h"

#include <sys/wait.h>
#include <unistd.h>

#define NAMES_WANTED 60
#define STEPS_BETWEEN_COUNTS 50

struct lane *lane_new(const char *name, const char *const *trees, uint32_t seed, unsigned avoided)
{
	struct lane *lane = g_new0(struct lane, 1);

	lane->rand = g_rand_new_with_seed(seed);
	lane->avoided = avoided;
	for (; *trees; trees++)
		side_init(&lane->sides[lane->side_count++], path_join(*trees, name));
	return lane;
}

void lane_free(struct lane *lane)
{
	for (int i = 0; i < lane->side_count; i++)
		side_clear(&lane->sides[i]);
	g_rand_free(lane->rand);
	g_free(lane->onlooker);
	g_free(lane);
}

/* What it sees may lag, so only the later comparison of whole trees judges it. */
static void look_on(const struct lane *lane, const struct operation *operation)
{
	g_autofree char *path = path_join(lane->onlooker, operation->path);
	g_autofree char *parent = path_parent(path);
	g_autoptr(GString) seen = g_string_new(NULL);

	describe_file(seen, path, DETAIL_ALL);
	describe_listing(seen, parent);
}

static void step(struct lane *lane, unsigned avoided)
{
	struct operation operation;

	operation_choose(&operation, lane->rand, &lane->sides[0], avoided);
	g_autofree char *text = operation_text(&operation);
	g_autofree char *expected = operation_make(&operation, &lane->sides[0]);

	trace("%s: %s", text, expected);
	for (int i = 1; i < lane->side_count; i++) {
		g_autofree char *found = operation_make(&operation, &lane->sides[i]);

		if (strcmp(found, expected) != 0)
			trace_fail("In %s the last step gave: %s", lane->sides[i].root, found);
	}
	if (lane->onlooker)
		look_on(lane, &operation);
	operation_clear(&operation);
}

static int count_names(const char *path)
{
	g_autoptr(GPtrArray) names = NULL;
	int count = 1;

	if (real_list(path, &names) < 0)
		return count;
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *child = path_join(path, names->pdata[i]);

		count += count_names(child);
	}
	return count;
}

void lane_run(struct lane *lane, int steps)
{
	bool sparse = false;

	/* In a tree that is nearly empty, nearly every operation would fail with ENOENT. */
	for (int i = 0; i < steps; i++) {
		if (i % STEPS_BETWEEN_COUNTS == 0)
			sparse = count_names(lane->sides[0].root) < NAMES_WANTED;
		step(lane, lane->avoided | (sparse ? SHRINKS : 0));
	}
}

void lanes_run(GPtrArray *lanes, int steps, void (*meanwhile)(void *), void *context)
{
	for (guint i = 0; i < lanes->len; i++) {
		pid_t pid = fork();

		if (pid < 0)
			trace_fail("Cannot fork.");
		if (pid == 0) {
			lane_run(lanes->pdata[i], steps);
			_exit(0);
		}
	}
	for (guint running = lanes->len; running > 0;) {
		int status = 0;

		if (waitpid(-1, &status, WNOHANG) == 0)
			meanwhile(context);
		else
			running--;
		if (status != 0)
			trace_fail("A lane failed.");
	}
}
