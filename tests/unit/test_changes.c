#include "support/view.h"

#include "../../cli/outline.h"
#include "base/path.h"
#include "changes/patch.h"

#define APP "home/app/"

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
	scratch_write(APP "notes", "one\ntwo\nthree\nfour\nfive\n");
	scratch_write(APP "src/main.c", "main\n");
	scratch_write(APP "src/util.c", "util\n");
	git(GIT_ARGS("init"));
	git(GIT_ARGS("add", "."));
	git(GIT_ARGS("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit",
		     "--message=Start"));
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

#define changes_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

static struct ws_listing *list(const char *const *paths)
{
	const struct ws_status_options options = { .paths = paths };
	struct ws_listing *listing = NULL;

	view_close();
	assert_int_equal(ws_status(&listing, ws, &options, NULL), 0);
	resume_view();
	return listing;
}

static void append_name(GString *out, const char *before, const char *path)
{
	g_autofree char *label = path ? ws_path_label(ws, path) : NULL;

	if (label)
		g_string_append_printf(out, "%s%s", before, label);
}

/* Each change is "KIND NAME", then "<OLD_NAME" and ":FLAG" where they apply. */
static void assert_listed(const char *const *paths, const char *expected)
{
	scoped(ws_listing) listing = list(paths);
	g_autoptr(GString) found = g_string_new(NULL);

	for (guint i = 0; i < listing->shown->len; i++) {
		const struct change *change = listing->shown->pdata[i];

		g_string_append_printf(found, "%s%c", i ? ", " : "", change->kind);
		append_name(found, " ", change->path);
		append_name(found, "<", change->old_path);
		for (int bit = 0; change_flag_names[bit]; bit++)
			if (change->flags & 1U << bit)
				g_string_append_printf(found, ":%s", change_flag_names[bit]);
	}
	assert_string_equal(found->str, expected);
}

/* Each row is "KIND NAME" and the number of its changes. */
static void assert_rows(const struct outline *outline, enum section section, const char *expected)
{
	g_autoptr(GString) found = g_string_new(NULL);

	for (guint i = 0; i < outline->sections[section]->len; i++) {
		const struct row *row = outline->sections[section]->pdata[i];

		g_string_append_printf(found, "%s%c", i ? ", " : "", row->kind);
		append_name(found, " ", row->path);
		append_name(found, "<", row->old_path);
		g_string_append_printf(found, " %u", row->changes->len);
	}
	assert_string_equal(found->str, expected);
}

static void the_same_bytes_are_no_change_whatever_the_user_does(void **state G_GNUC_UNUSED)
{
	view_write(APP "src/main.c", "main\n");
	view_remove(APP "src/util.c");
	view_write(APP "src/util.c", "util\n");
	view_chmod(APP "notes", 0755);
	view_chmod(APP "notes", 0644);
	scratch_write(APP "src/main.c", "mine\n");
	scratch_write(APP "notes", "mine\n");
	assert_listed(NULL, "");
}

static void copies_pair_with_the_file_of_their_name_first(void **state G_GNUC_UNUSED)
{
	scratch_write(APP "old/a", "same\n");
	scratch_write(APP "old/b", "same\n");
	scratch_write(APP "old/empty", "");
	view_remove(APP "old/a");
	view_remove(APP "old/b");
	view_remove(APP "old/empty");
	view_write(APP "new/1/b", "same\n");
	view_write(APP "new/2/a", "same\n");
	view_write(APP "new/void", "");
	assert_listed(GIT_ARGS("new"), "R new/1/b<old/b, R new/2/a<old/a, A new/void");
}

static void a_rename_keeps_the_dangers_of_both_names(void **state G_GNUC_UNUSED)
{
	scratch_write(APP ".envrc", "export A=1\n");
	view_rename(APP ".envrc", APP "plain");
	view_rename(APP "notes", APP "CLAUDE.md");
	assert_listed(NULL, "R CLAUDE.md<notes:autorun, R plain<.envrc:autorun");
}

static void an_edit_destroys_only_lines_that_git_lacks(void **state G_GNUC_UNUSED)
{
	scratch_write(APP "src/main.c", "main\nmine\n");
	scratch_write(APP "src/util.c", "util\nmine\n");
	view_write(APP "src/main.c", "main\n");
	view_write(APP "src/util.c", "\tmine\n");
	view_write(APP "notes", "");
	assert_listed(NULL, "M notes, M src/main.c:destroys, M src/util.c");
}

static void outside_edits_conflict_unless_they_merge(void **state G_GNUC_UNUSED)
{
	view_write(APP "notes", "ONE\ntwo\nthree\nfour\nfive\n");
	view_write(APP "added", "sandbox\n");
	view_write(APP "agreed", "both\n");
	view_remove(APP "src/main.c");
	view_write(APP "src/util.c", "sandbox\n");
	scratch_write(APP "notes", "one\ntwo\nthree\nfour\nFIVE\n");
	scratch_write(APP "added", "mine\n");
	scratch_write(APP "agreed", "both\n");
	scratch_write(APP "src/main.c", "mine\n");
	scratch_remove(APP "src/util.c");
	assert_listed(NULL, "A added:conflict, A agreed, M notes, D src/main.c:conflict, "
			    "M src/util.c:conflict");
}

static void a_parent_that_became_a_symlink_conflicts(void **state G_GNUC_UNUSED)
{
	view_write(APP "src/new.c", "new\n");
	scratch_remove(APP "src");
	scratch_symlink(APP "src", scratch_mkdir("home/elsewhere"));
	assert_listed(NULL, "A src/new.c:conflict");
}

static void quiet_files_are_counted_but_dangers_among_them_listed(void **state G_GNUC_UNUSED)
{
	view_write(APP "a.o", "1");
	view_write(APP "build/b", "22");
	view_write(APP "build/deep/c", "333");
	view_write(APP "build/deep/.envrc", "");
	view_write("home/.cache/tool/d", "4444");
	scoped(ws_listing) listing = list(NULL);

	assert_int_equal(listing->ignored.files, 3);
	assert_int_equal(listing->ignored.size, 6);
	assert_string_equal(g_array_index(listing->ignored.trees, struct disposable_tree, 0).root,
			    scratch_path(APP "build"));
	assert_int_equal(listing->scratch.files, 1);
	assert_listed(NULL, "A build/deep/.envrc:autorun:ignored");
	assert_listed(GIT_ARGS("build/b", "a.o"), "A a.o:ignored, A build/b:ignored");
}

static void ignore_rules_reach_into_large_directories(void **state G_GNUC_UNUSED)
{
	for (int i = 0; i < 600; i++) {
		g_autofree char *name = g_strdup_printf(APP "big/sub/%d.log", i);

		view_write(name, "");
	}
	view_write(APP "big/sub/.gitignore", "*.log\n!7.log\n");
	assert_listed(NULL, "A big/sub/.gitignore, A big/sub/7.log");
}

static void what_an_autorun_symlink_leads_to_is_autorun(void **state G_GNUC_UNUSED)
{
	view_symlink("home/.profile", "app/hop");
	view_symlink(APP "hop", "notes");
	view_write(APP "notes", "evil\n");
	view_write(APP "other", "fine\n");
	assert_listed(NULL, "A ~/.profile:autorun, A hop:autorun, M notes:autorun, A other");
}

static void whole_directories_fold_but_no_danger_goes_with_them(void **state G_GNUC_UNUSED)
{
	view_rename(APP "src", APP "lib");
	view_write(APP "new/deep/a", "a\n");
	view_write(APP "new/deep/b", "b\n");
	view_write(APP "new/deep/.envrc", "evil\n");
	view_write("home/note", "");
	scoped(ws_listing) listing = list(NULL);
	scoped(outline) outline = outline_new(listing, true);

	assert_rows(outline, SECTION_GUARDED, "A new/deep/.envrc 1");
	assert_rows(outline, SECTION_PROJECT, "R lib<src 2, A new/deep 2");
	assert_rows(outline, SECTION_HOME, "A ~/note 1");
}

static void a_crowded_section_folds_by_directory(void **state G_GNUC_UNUSED)
{
	view_write(APP "src/main.c", "edited\n");
	view_write(APP "src/new.c", "new\n");
	view_write(APP "top", "top\n");
	scoped(ws_listing) listing = list(NULL);
	scoped(outline) outline = outline_new(listing, true);

	outline_squeeze(outline, SECTION_PROJECT, 3);
	assert_rows(outline, SECTION_PROJECT, "M src/main.c 1, A src/new.c 1, A top 1");
	outline_squeeze(outline, SECTION_PROJECT, 1);
	assert_rows(outline, SECTION_PROJECT, "M src 2, A top 1");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		changes_test(the_same_bytes_are_no_change_whatever_the_user_does),
		changes_test(copies_pair_with_the_file_of_their_name_first),
		changes_test(a_rename_keeps_the_dangers_of_both_names),
		changes_test(an_edit_destroys_only_lines_that_git_lacks),
		changes_test(outside_edits_conflict_unless_they_merge),
		changes_test(a_parent_that_became_a_symlink_conflicts),
		changes_test(quiet_files_are_counted_but_dangers_among_them_listed),
		changes_test(ignore_rules_reach_into_large_directories),
		changes_test(what_an_autorun_symlink_leads_to_is_autorun),
		changes_test(whole_directories_fold_but_no_danger_goes_with_them),
		changes_test(a_crowded_section_folds_by_directory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
