#include "support/view.h"

#include "base/path.h"
#include "changes/changes.h"
#include "layer/layer.h"
#include "store/sql.h"

#include <stdio.h>

#define APP "home/app/"
#define SEEDS 4
#define STEPS 30

static struct ws_workspace *ws;

static void git(const char *const *args)
{
	scoped(git_repo) repo = git_repo_new(scratch_path("home/app"), scratch_path(APP ".git"));

	assert_int_equal(git_run(repo, &(struct git_call){ .args = args }, NULL, NULL), 0);
}

static void resume_view(void)
{
	const struct policy *policy;

	assert_int_equal(ws_policy(ws, &policy, NULL), 0);
	view_open(ws->store, policy);
}

static int setup(void **state)
{
	int rc = policies_setup(state);

	g_setenv("HOME", scratch_path("home"), true);
	g_setenv("XDG_RUNTIME_DIR", scratch_path("run"), true);
	g_unsetenv("XDG_STATE_HOME");
	g_unsetenv("XDG_CONFIG_HOME");
	g_unsetenv("XDG_CACHE_HOME");
	scratch_write(APP ".gitignore", "build/\n*.o\n");
	scratch_write(APP "a", "one\ntwo\nthree\nfour\nfive\n");
	scratch_write(APP "src/a", "main\n");
	scratch_write(APP "src/lib/b", "util\n");
	git(GIT_ARGS("init"));
	git(GIT_ARGS("add", "."));
	git(GIT_ARGS("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit",
		     "--message=Start"));
	scratch_write(APP "b", "not in git\n");
	assert_int_equal(ws_open_name(&ws, NULL, WS_CREATE, NULL), 0);
	resume_view();
	return rc;
}

static int teardown(void **state)
{
	view_close();
	ws_close(ws);
	return policies_teardown(state);
}

#define scope_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

/* Makes a checkpoint, and returns its number as a new string. */
static char *checkpoint(void)
{
	view_close();
	int64_t number = ws_checkpoint(ws, &(struct ws_checkpoint_options){ 0 }, NULL, NULL);

	assert_true(number > 0);
	resume_view();
	return g_strdup_printf("%" G_GINT64_FORMAT, number);
}

static const char *path_or_none(const struct change *change)
{
	return change ? change->path : "-";
}

/* All that status and diff show of the changes that options ask for. */
static char *describe(struct ws_status_options options, bool whole)
{
	scoped(ws_listing) listing = NULL;
	GString *out = g_string_new(NULL);

	options.whole = whole;
	assert_int_equal(ws_status(&listing, ws, &options, NULL), 0);
	for (guint i = 0; i < listing->shown->len; i++) {
		const struct change *change = listing->shown->pdata[i];

		g_string_append_printf(
			out, "%c %s<%s %s>%s flags %x %d%d%d%d %s %s %s modes %o %o\n",
			change->kind, change->path, change->old_path ?: "-",
			path_or_none(change->moved_from), path_or_none(change->moved_to),
			change->flags, change->behind, change->newly_ignored, change->is_database,
			change->repo_ignores, change->disposable_root ?: "-",
			change->why_autorun ?: "-", change->why_conflict ?: "-", change->old->mode,
			change->new->mode);
	}
	g_string_append_printf(out, "left out: %u %u %u\n", listing->ignored.files,
			       listing->newly_ignored.files, listing->scratch.files);
	return g_string_free(out, false);
}

/* Asserts that a scoped load shows what a whole one does, and that this includes part. */
static void assert_same(struct ws_status_options options, const char *part)
{
	view_close();
	g_autofree char *scoped = describe(options, false), *whole = describe(options, true);

	assert_string_equal(scoped, whole);
	assert_non_null(strstr(whole, part));
	resume_view();
}

static void assert_same_at(const char *name, const char *part)
{
	const char *paths[] = { scratch_path(name), NULL };

	assert_same((struct ws_status_options){ .paths = paths }, part);
}

/* Random layers */

static const char *pick(GRand *random, const char *const *words)
{
	return words[g_rand_int_range(random, 0, (int)g_strv_length((char **)words))];
}

#define PICK(random, ...) pick(random, (const char *const[]){ __VA_ARGS__, NULL })

static char *random_dir(GRand *random)
{
	return g_strdup(PICK(random, APP "src", APP "src/lib", APP "new", APP "new/lib",
			     APP "build", APP "new/build", "home/.cache", "home/other"));
}

static char *random_file(GRand *random)
{
	g_autofree char *dir = g_rand_boolean(random) ? random_dir(random) : g_strdup("home/app");

	return path_join(dir, PICK(random, "a", "a", "b", "b", "c", "c.o", ".gitignore", ".envrc"));
}

static uint32_t mode_in_view(const char *name)
{
	const struct policy *policy;
	struct version version;

	view_close();
	assert_int_equal(ws_policy(ws, &policy, NULL), 0);
	scoped(layer) layer = layer_open(ws->store, policy);
	assert_int_equal(layer_view(layer, scratch_path(name), &version), 0);
	resume_view();
	return version.mode;
}

static bool is_free(const char *name)
{
	g_autofree char *parent = g_path_get_dirname(name);

	return !mode_in_view(name) && S_ISDIR(mode_in_view(parent));
}

static void random_step(GRand *random)
{
	g_autofree char *file = random_file(random), *other = random_file(random);
	g_autofree char *dir = random_dir(random), *other_dir = random_dir(random);
	const char *text = PICK(random, "main\n", "util\n", "not in git\n", "c\n", "", "*\n",
				"one\ntwo\nthree\nfour\n");
	uint32_t mode = mode_in_view(file);
	int choice = g_rand_int_range(random, 0, 12);

	if (choice == 0 && mode)
		view_remove(file);
	else if (choice <= 2 && mode && is_free(other))
		view_rename(file, other);
	else if (choice == 3 && S_ISREG(mode) && is_free(other))
		view_link(file, other);
	else if (choice == 4 && S_ISREG(mode))
		view_chmod(file, 0755);
	else if (choice == 5 && !mode)
		view_symlink(file, scratch_path(other));
	else if ((choice == 6 || choice == 7) && mode_in_view(dir) && is_free(other_dir) &&
		 !g_str_has_prefix(other_dir, dir))
		view_rename(dir, other_dir);
	else if (!S_ISLNK(mode))
		view_write(file, text);
}

static bool same_version(const struct version *a, const struct version *b)
{
	return a->mode == b->mode && a->content == b->content && a->node == b->node &&
	       !g_strcmp0(a->origin, b->origin);
}

static void assert_finds_every_entry(void)
{
	scoped(layer_diff) whole = NULL;
	scoped(layer_diff) scoped = NULL;
	const struct policy *policy;

	view_close();
	assert_int_equal(ws_policy(ws, &policy, NULL), 0);
	assert_int_equal(layer_diff_load(&whole, ws->store, policy, GENERATION_NOW, NULL), 0);
	assert_int_equal(layer_diff_load_scope(&scoped, ws->store, policy, GENERATION_NOW,
					       diff_scope_new(), NULL),
			 0);
	for (guint i = 0; i < whole->entries->len; i++) {
		const struct diff_entry *entry = layer_diff_entry(whole, i);
		const struct diff_entry *found = layer_diff_find(scoped, entry->path);

		assert_non_null(found);
		assert_true(same_version(&found->old, &entry->old));
		assert_true(same_version(&found->new, &entry->new));
		assert_int_equal(g_strcmp0(found->came_from, entry->came_from), 0);
	}
	for (guint i = 0; i < scoped->entries->len; i++)
		assert_non_null(layer_diff_find(whole, layer_diff_entry(scoped, i)->path));
	resume_view();
}

static void compare_on_random_layer(guint32 seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	g_autofree char *since = checkpoint();

	for (int step = 1; step <= STEPS; step++) {
		random_step(random);
		if (step % 5)
			continue;
		g_autofree char *file = random_file(random), *dir = random_dir(random);
		g_autofree char *glob = path_join(dir, "*b");

		for (int tries = 0; tries < 10 && !mode_in_view(file); tries++) {
			g_free(file);
			file = random_file(random);
		}
		assert_finds_every_entry();
		assert_same_at(file, "");
		assert_same_at(step % 10 ? dir : glob, "");
		assert_same((struct ws_status_options){ .since = since, .with_disposable = true },
			    "");
		if (g_rand_boolean(random)) {
			g_free(since);
			since = checkpoint();
		}
	}
}

/* SEEDS in the environment asks for more layers. */
static void scoped_loads_agree_with_whole_ones_on_random_layers(void **state)
{
	guint32 seeds = g_getenv("SEEDS") ? g_ascii_strtoull(g_getenv("SEEDS"), NULL, 10) : SEEDS;

	for (guint32 seed = 1; seed <= seeds; seed++) {
		print_message("seed %u\n", seed);
		compare_on_random_layer(seed);
		teardown(state);
		setup(state);
	}
}

/* What lies outside the paths */

static void a_copy_elsewhere_makes_a_deletion_a_rename(void **state G_GNUC_UNUSED)
{
	view_remove(APP "b");
	view_write(APP "new/copy", "not in git\n");
	assert_same_at(APP "b", "R ");
	assert_same_at(APP "new", "R ");
}

static void an_autorun_symlink_elsewhere_flags_its_target(void **state G_GNUC_UNUSED)
{
	view_write(APP "a", "edited\n");
	view_symlink(APP "new/.envrc", "../a");
	assert_same_at(APP "a", "flags 1 ");
}

static void a_path_through_a_new_symlink_is_loaded(void **state G_GNUC_UNUSED)
{
	view_write(APP "new/file", "text\n");
	view_symlink(APP "link", "new");
	assert_same_at(APP "link/file", "new/file");
}

static void a_directory_whose_origin_is_gone_keeps_its_new_files(void **state G_GNUC_UNUSED)
{
	view_write(APP "src/lib/new", "text\n");
	view_close();
	assert_int_equal(rename(scratch_path(APP "src"), scratch_path(APP "gone")), 0);
	resume_view();
	assert_finds_every_entry();
}

/* Cost */

static int64_t steps;

static int count_step(void *context G_GNUC_UNUSED)
{
	steps++;
	return 0;
}

/* How many instructions SQLite runs for a status. */
static int64_t cost_of(struct ws_status_options options)
{
	view_close();
	steps = 0;
	sqlite3_progress_handler(ws->store->db, 1, count_step, NULL);
	g_free(describe(options, false));
	sqlite3_progress_handler(ws->store->db, 0, NULL, NULL);
	resume_view();
	return steps;
}

/* Adds new files beside the edited one, in a new directory and in an ignored one. */
static void measure_after_adding(int first, int end, int64_t costs[3])
{
	static const char *const dirs[] = { APP "src", APP "new", APP "build" };
	const char *edited[] = { scratch_path(APP "src/a"), NULL };
	const char *added[] = { scratch_path(APP "new/1"), NULL };

	for (int i = first; i < end; i++) {
		g_autofree char *name = g_strdup_printf("%s/%d", dirs[i % 3], i);

		view_write(name, "");
	}
	g_autofree char *since = checkpoint(), *name = g_strdup_printf(APP "new/after%d", end);

	view_write(APP "src/a", since);
	view_write(name, "");
	costs[0] = cost_of((struct ws_status_options){ .paths = edited });
	costs[1] = cost_of((struct ws_status_options){ .paths = added });
	costs[2] = cost_of((struct ws_status_options){ .since = since });
}

static void other_new_files_cost_nothing(void **state G_GNUC_UNUSED)
{
	int64_t few[3], many[3];

	measure_after_adding(0, 9, few);
	measure_after_adding(9, 900, many);
	for (int i = 0; i < 3; i++)
		assert_in_range(many[i], 1, few[i] * 5 / 4);
}

/* Edits and deletes real files, and then edits one after a checkpoint. */
static int64_t cost_since_after_changing(int first, int end)
{
	for (int i = first; i < end; i++) {
		g_autofree char *name = g_strdup_printf(APP "src/%d", i);

		scratch_write(name, "real\n");
		if (i % 2)
			view_write(name, "");
		else
			view_remove(name);
	}
	g_autofree char *since = checkpoint();

	view_write(APP "src/a", since);
	return cost_of((struct ws_status_options){ .since = since });
}

static void earlier_changes_to_real_files_cost_nothing(void **state G_GNUC_UNUSED)
{
	cost_since_after_changing(0, 4);

	int64_t few = cost_since_after_changing(4, 8);
	assert_in_range(cost_since_after_changing(8, 400), 1, few * 5 / 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scope_test(scoped_loads_agree_with_whole_ones_on_random_layers),
		scope_test(a_copy_elsewhere_makes_a_deletion_a_rename),
		scope_test(an_autorun_symlink_elsewhere_flags_its_target),
		scope_test(a_path_through_a_new_symlink_is_loaded),
		scope_test(a_directory_whose_origin_is_gone_keeps_its_new_files),
		scope_test(other_new_files_cost_nothing),
		scope_test(earlier_changes_to_real_files_cost_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
