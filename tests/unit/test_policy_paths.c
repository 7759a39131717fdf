#include "support/policies.h"

#include "base/spawn.h"
#include "policy/links.h"

#include <stdlib.h>
#include <sys/stat.h>

#define KEY "-----BEGIN PRIVATE KEY-----\nabc\n"

static void shell_in(const char *dir, const char *script)
{
	struct spawn spawn = { .argv = (const char *const[]){ "sh", "-ec", script, NULL },
			       .cwd = scratch_mkdir(dir) };

	assert_int_equal(spawn_run(&spawn, NULL, NULL), 0);
}

static void only_roots_and_the_way_to_them_show(void **state G_GNUC_UNUSED)
{
	scratch_mkdir("work/extra");
	scratch_mkdir("work/other");

	struct policy *policy = policy_with("dir=@/work/extra");
	g_auto(GStrv) roots = policy_roots(policy);

	assert_writable(policy, "home/app/a.c");
	assert_writable(policy, "work/extra/file");
	assert_hidden(policy, "work/other");
	assert_int_equal(access_to(policy, "work"), ACCESS_TRAVERSE);
	assert_int_equal(policy_access(policy, "/", S_IFDIR), ACCESS_TRAVERSE);
	assert_true(policy_is_read_only(policy, scratch_path("work/new"), S_IFREG));
	assert_int_equal(g_strv_length(roots), 2);
	assert_string_equal(roots[0], scratch_path("home"));
	assert_string_equal(roots[1], scratch_path("work/extra"));
}

static void a_git_directory_elsewhere_is_a_root(void **state G_GNUC_UNUSED)
{
	shell_in("store", "git init -q --separate-git-dir repo ../home/app");

	struct policy *policy = policy_with("");

	assert_writable(policy, "store/repo/index");
	assert_non_null(policy_autorun(policy, scratch_path("store/repo/config"), S_IFREG));
}

static void state_can_never_be_shown(void **state G_GNUC_UNUSED)
{
	struct policy *policy = policy_with("show=~/.local/state/cowfs dir=@/run");

	assert_hidden(policy, "home/.local/state/cowfs/x");
	assert_hidden(policy, "run/cowfs");
	assert_null(policy_option_to_show(policy, scratch_path("run/cowfs")));
	assert_true(policy_denies_rename(policy, scratch_path("home/.local")));
	assert_mentions(policy_warnings(policy)->pdata[0], "never shown");
	assert_mentions(policy_refusal("dir=~/.local/state/cowfs"), "never shown");
	assert_mentions(policy_refusal("share=~/.local"), "cowfs's own files");
}

static void secrets_are_hidden_and_lookalikes_are_not(void **state G_GNUC_UNUSED)
{
	struct policy *policy = policy_with("");

	scratch_mkdir("home/app/py/.env");
	assert_hidden(policy, "home/.ssh/id_ed25519");
	assert_hidden(policy, "home/.zsh_history");
	assert_hidden(policy, "home/.zsh_history.old");
	assert_hidden(policy, "home/app/.env");
	assert_hidden(policy, "home/other/deep/.env.local");
	assert_writable(policy, "home/app/.env.example");
	assert_writable(policy, "home/app/.env.local.sample");
	assert_writable(policy, "home/app/.environment");
	assert_writable(policy, "home/app/py/.env");
	assert_writable(policy, "home/app/py/.env/bin/python");
	assert_writable(policy, "home/.sshfs");
	assert_int_equal(policy_access(policy, scratch_path("home/app/.env"), 0), ACCESS_WRITE);
	assert_int_equal(policy_access(policy, scratch_path("home/.ssh"), 0), ACCESS_HIDDEN);
}

static void some_files_are_hidden_only_while_they_hold_a_credential(void **state G_GNUC_UNUSED)
{
	static const struct {
		const char *name, *text;
		bool hidden;
	} cases[] = {
		{ "home/app/a.pem", KEY, true },
		{ "home/app/a.pem", "-----BEGIN CERTIFICATE-----\n", false },
		{ "home/app/a.pem", "-----BEGIN CERTIFICATE-----\n" KEY, true },
		{ "home/app/master.key", "0123456789abcdef0123456789abcdef\n", true },
		{ "home/app/legend.key", "a key to the map\n", false },
		{ "home/.npmrc", "//r.test/:_authToken=abc\n", true },
		{ "home/.npmrc", "//r.test/:_authToken=${NPM_TOKEN}\nalways-auth=true\n", false },
		{ "home/.npmrc", "registry=https://me:pw@r.test/\n", true },
		{ "home/.npmrc", "registry=https://r.test:8443/\n", false },
		{ "home/.pypirc", "[pypi]\nPassword : abc\n", true },
		{ "home/.pypirc", "[pypi]\nusername = __token__\npassword =\n", false },
		{ "home/.m2/settings.xml", "<password>abc</password>", true },
		{ "home/.m2/settings.xml", "<password>${env.PW}</password>\n</server>", false },
		{ "home/.claude.json", "{\"primaryApiKey\": \"abc\"}", true },
		{ "home/.claude.json", "{\"numStartups\": 3}", false },
	};
	struct policy *policy = policy_with("");

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		scratch_write(cases[i].name, cases[i].text);
		if ((access_to(policy, cases[i].name) == ACCESS_HIDDEN) != cases[i].hidden)
			fail_msg("%s is misjudged with: %s", cases[i].name, cases[i].text);
	}
}

static void built_in_rules_spare_what_git_tracks(void **state G_GNUC_UNUSED)
{
	shell_in("home/app", "git init -q; touch .env.test .env.local b; git add .env.test b");

	struct policy *policy = policy_with("hide=b");

	assert_writable(policy, "home/app/.env.test");
	assert_hidden(policy, "home/app/.env.local");
	assert_hidden(policy, "home/app/b");
	shell_in("home/app", "git rm -q --cached .env.test");
	assert_hidden(policy, "home/app/.env.test");
}

static void
a_secret_directory_shows_only_what_a_repository_around_it_tracks(void **state G_GNUC_UNUSED)
{
	shell_in("home/app", "git init -q; mkdir ssh; touch ssh/config ssh/id; git add ssh/config");
	shell_in("home/.password-store", "git init -q; touch bank.gpg; git add .");
	scratch_symlink("home/.ssh", "app/ssh");

	struct policy *policy = policy_with("");

	assert_writable(policy, "home/app/ssh");
	assert_writable(policy, "home/app/ssh/config");
	assert_hidden(policy, "home/app/ssh/id");
	assert_hidden(policy, "home/.password-store/bank.gpg");
}

static void rules_follow_symlinked_places(void **state G_GNUC_UNUSED)
{
	scratch_mkdir("home/vault/ssh");
	scratch_mkdir("home/dots/config");
	scratch_symlink("home/.ssh", "hop");
	scratch_symlink("home/hop", "vault/ssh");
	scratch_symlink("home/.config", "dots/config");
	scratch_symlink("home/.aws/credentials", "../dots/aws[1]");
	scratch_symlink("home/app/.env", "../dots/env");
	scratch_symlink("home/.kube", ".kube");
	scratch_symlink("home/.gnupg/up", "..");
	scratch_symlink("home/.gnupg/private-keys-v1.d/a.key", "../../dots/gpg");

	struct policy *policy = policy_with("");

	assert_hidden(policy, "home/vault/ssh/key");
	assert_hidden(policy, "home/dots/config/gh/hosts.yml");
	assert_hidden(policy, "home/dots/aws[1]");
	assert_hidden(policy, "home/dots/env");
	assert_hidden(policy, "home/dots/gpg");
	assert_writable(policy, "home/dots/aws1");
	assert_writable(policy, "home/notes");

	policy = policy_with("show=~/.ssh/config show=.env show=~/.aws");
	assert_writable(policy, "home/.ssh");
	assert_writable(policy, "home/hop");
	assert_writable(policy, "home/vault/ssh/config");
	assert_hidden(policy, "home/vault/ssh/key");
	assert_writable(policy, "home/dots/env");
	assert_writable(policy, "home/dots/aws[1]");
}

static void the_later_rule_wins_behind_a_link_too(void **state G_GNUC_UNUSED)
{
	scratch_write("home/real/a", "");
	scratch_symlink("home/link", "real");
	assert_hidden(policy_with("show=~/link/a hide=~/link/*"), "home/real/a");
	assert_writable(policy_with("hide=~/link/* show=~/link/a"), "home/real/a");
	assert_hidden(policy_with("show=~/link hide=~/link"), "home/real/a");
	assert_writable(policy_with("hide=~/link show=~/link"), "home/real/a");
}

static void only_a_new_link_into_the_view_changes_it(void **state G_GNUC_UNUSED)
{
	const struct link_scan_options scan_options = { 0 };

	scratch_mkdir("home/.mozilla");
	scratch_symlink("home/.ssh", "keys");
	scratch_symlink("home/link", "real");

	struct policy *policy = policy_with("hide=~/link");

	policy_merge(policy, policy_with("show=~/real"));
	scratch_symlink("home/.mozilla/lock", "host:+123");
	scratch_symlink("home/.mozilla/socket", "/nonexistent/socket");
	assert_false(policy_follow_new_links(policy, scan_options));
	assert_writable(policy, "home/real");

	scratch_symlink("home/keys", "vault");
	assert_true(policy_follow_new_links(policy, scan_options));
	assert_hidden(policy, "home/vault/key");
	assert_false(policy_follow_new_links(policy, scan_options));
}

static struct policy *claude_with(const char *options)
{
	return policy_in("home/app", options, "claude");
}

static void a_planted_link_reveals_no_secret(void **state G_GNUC_UNUSED)
{
	static const char *const secrets[] = { "home/.ssh/key", "home/.config/gh/hosts.yml",
					       "home/app/.env", "home/work/.env",
					       "home/dots/aws", "home/vault/key" };
	static const char *const targets[] = { "..",          "../..",      "../.ssh",
					       "../.ssh/key", "../.config", "../app",
					       "../work",     "../.aws",    "../.aws/credentials",
					       "../dots",     "../hop" };

	for (size_t i = 0; i < G_N_ELEMENTS(secrets); i++)
		scratch_write(secrets[i], "");
	scratch_symlink("home/.aws/credentials", "../dots/aws");
	scratch_symlink("home/.gnupg", "hop");
	scratch_symlink("home/hop", "vault");
	for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
		scratch_mkdir("home/.claude");

		struct policy *running = claude_with("share=~/.claude");

		scratch_symlink("home/.claude/history.jsonl", targets[i]);
		scratch_symlink("home/.claude/backups", targets[i]);
		policy_follow_new_links(running, (struct link_scan_options){ 0 });

		struct policy *next = claude_with("share=~/.claude"), *unshared = claude_with("");

		for (size_t j = 0; j < G_N_ELEMENTS(secrets); j++) {
			assert_hidden(running, secrets[j]);
			assert_hidden(next, secrets[j]);
			assert_hidden(unshared, secrets[j]);
		}
		shell_in("home", "rm -r .claude");
	}
}

static void a_link_that_is_new_or_shared_opens_nothing_up(void **state G_GNUC_UNUSED)
{
	scratch_write("home/letters/a", "");
	scratch_mkdir("home/.claude");

	struct policy *running = claude_with("empty-home");

	scratch_symlink("home/.claude/projects", "../letters");
	policy_follow_new_links(running, (struct link_scan_options){ 0 });
	assert_hidden(running, "home/letters/a");
	assert_hidden(claude_with("empty-home share=~/.claude"), "home/letters/a");
	assert_false(
		policy_is_kept(claude_with("share=~/.claude"), scratch_path("home/letters/a")));
}

static void a_profile_follows_a_dotfile_managers_links(void **state G_GNUC_UNUSED)
{
	scratch_write("home/dots/claude/.credentials.json", "");
	scratch_write("home/dots/gemini/.env", "");
	scratch_symlink("home/.claude", "dots/claude");
	scratch_symlink("home/.gemini", "dots/gemini");
	assert_hidden(policy_with(""), "home/dots/claude/.credentials.json");
	assert_writable(claude_with(""), "home/dots/claude/.credentials.json");
	assert_writable(claude_with("empty-home"), "home/dots/claude/.credentials.json");
	assert_writable(policy_with("profile=gemini"), "home/dots/gemini/.env");
}

static void note_watched(const char *dir, const char *name G_GNUC_UNUSED, void *dirs)
{
	g_string_append_printf(dirs, "%s\n", dir);
}

static void nothing_off_limits_is_watched(void **state G_GNUC_UNUSED)
{
	g_autoptr(GString) dirs = g_string_new(NULL);
	struct policy *policy = policy_with("");

	scratch_symlink("home/.ssh", "mounted/a/b/c");
	policy_follow_new_links(policy, (struct link_scan_options){ scratch_mkdir("home/mounted"),
								    note_watched, dirs });
	assert_mentions(dirs->str, scratch_path("home"));
	assert_null(strstr(dirs->str, "mounted"));
}

static void showing_a_link_does_not_reveal_another_secret(void **state G_GNUC_UNUSED)
{
	scratch_write("home/.ssh/key", "");
	scratch_symlink("home/app/.env", "../.ssh/key");
	assert_hidden(policy_with("show=.env"), "home/.ssh/key");
	assert_hidden(policy_with("show=./.env"), "home/.ssh/key");
}

static void rules_follow_variables_that_move_a_place(void **state G_GNUC_UNUSED)
{
	setenv("GNUPGHOME", scratch_path("home/keys"), 1);

	struct policy *policy = policy_with("");

	unsetenv("GNUPGHOME");
	assert_hidden(policy, "home/keys/secring");
	assert_hidden(policy, "home/.gnupg");
}

static void patterns_read_like_gitignore(void **state G_GNUC_UNUSED)
{
	static const struct {
		const char *option, *name;
		bool hidden;
	} cases[] = {
		{ "hide=*.log", "home/app/a/b/x.log", true },
		{ "hide=*.log", "home/x.log", false },
		{ "hide=src", "home/app/lib/src/x", true },
		{ "hide=./src", "home/app/lib/src/x", false },
		{ "hide=src/*.c", "home/app/src/x.c", true },
		{ "hide=src/*.c", "home/app/src/sub/x.c", false },
		{ "hide=src/**/x.[ch]", "home/app/src/x.h", true },
		{ "hide=src/**/x.?", "home/app/src/a/b/x.c", true },
		{ "hide=src/**", "home/app/src", false },
		{ "hide=src/**", "home/app/src/a/b", true },
		{ "hide=out/", "home/app/out", false },
		{ "hide=out/", "home/app/a/out/x", true },
		{ "hide=../notes", "home/notes", true },
		{ "hide=$HOME/notes", "home/notes", true },
		{ "hide=@/home//notes", "home/notes", true },
		{ "hide=\\*", "home/app/*", true },
		{ "hide=\\*", "home/app/x", false },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		if ((access_to(policy_with(cases[i].option), cases[i].name) == ACCESS_HIDDEN) !=
		    cases[i].hidden)
			fail_msg("%s misjudges %s", cases[i].option, cases[i].name);
}

static void a_project_may_have_glob_characters_in_its_name(void **state G_GNUC_UNUSED)
{
	struct policy *policy = policy_in("w/a[1]*", "hide=x", NULL);

	assert_hidden(policy, "w/a[1]*/x");
	assert_writable(policy, "w/a[1]*/y");
	assert_hidden(policy, "w/a1/y");
}

static void a_very_deep_path_is_judged(void **state G_GNUC_UNUSED)
{
	g_autoptr(GString) path = g_string_new(scratch_path("home/app"));
	struct policy *policy = policy_with("hide=**/d/**/d/**/x");

	for (int i = 0; i < 10000; i++)
		g_string_append(path, "/d");
	assert_int_equal(policy_access(policy, path->str, S_IFDIR), ACCESS_WRITE);
	g_string_append(path, "/x");
	assert_int_equal(policy_access(policy, path->str, S_IFREG), ACCESS_HIDDEN);
}

static void showing_one_file_opens_only_the_way_to_it(void **state G_GNUC_UNUSED)
{
	scratch_mkdir("home/.ssh");
	scratch_mkdir("home/app/src");

	struct policy *policy = policy_with("show=~/.ssh/config show=src/a.c hide=src");

	assert_writable(policy, "home/.ssh");
	assert_writable(policy, "home/.ssh/config");
	assert_hidden(policy, "home/.ssh/id_rsa");
	assert_writable(policy, "home/app/src/a.c");
	assert_hidden(policy, "home/app/src/b.c");
}

static void
a_show_at_any_depth_enters_only_a_hidden_directory_that_it_names(void **state G_GNUC_UNUSED)
{
	scratch_mkdir("home/app/a/sub");
	scratch_mkdir("home/app/b");

	struct policy *policy = policy_with("hide=a hide=b show=*.md show=a/**/*.h");

	assert_writable(policy, "home/app/a/sub");
	assert_writable(policy, "home/app/a/sub/x.h");
	assert_hidden(policy, "home/app/a/sub/x.c");
	assert_hidden(policy, "home/app/b");
	assert_hidden(policy, "home/app/b/x.md");
}

static void a_root_inside_a_hidden_directory_shows(void **state G_GNUC_UNUSED)
{
	struct policy *policy = policy_in("home/docs/app", "hide=~/docs", NULL);

	assert_writable(policy, "home/docs");
	assert_writable(policy, "home/docs/app/a.c");
	assert_hidden(policy, "home/docs/tax");
	assert_hidden(policy, "home/docs/app/.env");
}

static void a_root_among_secrets_is_refused(void **state G_GNUC_UNUSED)
{
	scratch_mkdir("home/.aws/sso");
	assert_mentions(policy_refusal("dir=~/.aws/sso"), "--show ~/.aws/sso");
	assert_writable(policy_with("dir=~/.aws/sso show=~/.aws/sso"), "home/.aws/sso/x");
}

static void an_empty_home_shows_what_is_named_and_no_more_secrets(void **state G_GNUC_UNUSED)
{
	scratch_mkdir("home/shared/box");
	scratch_mkdir("home/ref");

	struct policy *policy = policy_in(
		"home/src/app", "empty-home show=~/.config ro=~/ref share=~/shared/box", "claude");

	assert_writable(policy, "home");
	assert_writable(policy, "home/src/app/a.c");
	assert_writable(policy, "home/.config/app/settings");
	assert_writable(policy, "home/.claude/.credentials.json");
	assert_writable(policy, "home/shared");
	assert_read_only(policy, "home/ref/x");
	assert_hidden(policy, "home/.bashrc");
	assert_hidden(policy, "home/src/other");
	assert_hidden(policy, "home/.config/gh");
	assert_writable(policy_in("home", "empty-home", NULL), "home/notes");
}

static void read_only_paths_stay_in_place(void **state G_GNUC_UNUSED)
{
	scratch_mkdir("opt/sdk");

	struct policy *policy = policy_with("ro=lib/vendor ro=*.lock ro=@/opt/sdk ro=~/.aws");

	assert_read_only(policy, "home/app/lib/vendor/x");
	assert_read_only(policy, "home/app/a/b.lock");
	assert_read_only(policy, "opt/sdk/x");
	assert_hidden(policy, "opt/sdk/.env");
	scratch_write("data/one.csv", "");
	assert_read_only(policy_with("ro=@/data/one.csv"), "data/one.csv");
	assert_hidden(policy, "home/.aws/credentials");
	assert_true(policy_is_read_only(policy, scratch_path("home/app/lib/vendor/new"), 0));
	assert_true(policy_denies_rename(policy, scratch_path("home/app/lib")));
	assert_true(policy_denies_rename(policy, scratch_path("home/app")));
	assert_false(policy_denies_rename(policy, scratch_path("home/app/src")));
}

static void the_project_stays_writable_in_a_read_only_home(void **state G_GNUC_UNUSED)
{
	struct policy *policy = policy_with("ro=~");

	assert_read_only(policy, "home/notes");
	assert_writable(policy, "home/app/a.c");
	assert_read_only(policy_with("ro=."), "home/app/a.c");
}

static void unusable_paths_are_refused(void **state G_GNUC_UNUSED)
{
	scratch_write("file", "");
	scratch_mkdir("home/data");
	assert_mentions(policy_refusal("dir=@/missing"), "No such file");
	assert_mentions(policy_refusal("ro=@/missing"), "No such file");
	assert_mentions(policy_refusal("dir=@/file"), "Not a directory");
	assert_mentions(policy_refusal("ro=@/data/*.csv"), "outside every root");
	assert_mentions(policy_refusal("dir=/"), "cannot overlay");
	assert_mentions(policy_refusal("share=~/data hide=~/data/x"), "would not hold");
}

static void the_option_that_reveals_a_path_is_named(void **state G_GNUC_UNUSED)
{
	static const char *const cases[][2] = {
		{ "home/app/sub/.env", "--show ./sub/.env" },
		{ "home/.aws/my key*", "--show ~/'.aws/my key\\*'" },
		{ "home/.codex/auth.json", "--profile codex" },
	};
	struct policy *policy = policy_with("");

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *option = policy_option_to_show(policy, scratch_path(cases[i][0]));

		assert_string_equal(option, cases[i][1]);
	}
	assert_null(policy_option_to_show(policy, scratch_path("home/app/a.c")));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		policy_test(only_roots_and_the_way_to_them_show),
		policy_test(a_git_directory_elsewhere_is_a_root),
		policy_test(state_can_never_be_shown),
		policy_test(secrets_are_hidden_and_lookalikes_are_not),
		policy_test(some_files_are_hidden_only_while_they_hold_a_credential),
		policy_test(built_in_rules_spare_what_git_tracks),
		policy_test(a_secret_directory_shows_only_what_a_repository_around_it_tracks),
		policy_test(rules_follow_symlinked_places),
		policy_test(the_later_rule_wins_behind_a_link_too),
		policy_test(only_a_new_link_into_the_view_changes_it),
		policy_test(a_planted_link_reveals_no_secret),
		policy_test(a_link_that_is_new_or_shared_opens_nothing_up),
		policy_test(a_profile_follows_a_dotfile_managers_links),
		policy_test(nothing_off_limits_is_watched),
		policy_test(showing_a_link_does_not_reveal_another_secret),
		policy_test(rules_follow_variables_that_move_a_place),
		policy_test(patterns_read_like_gitignore),
		policy_test(a_project_may_have_glob_characters_in_its_name),
		policy_test(a_very_deep_path_is_judged),
		policy_test(showing_one_file_opens_only_the_way_to_it),
		policy_test(a_show_at_any_depth_enters_only_a_hidden_directory_that_it_names),
		policy_test(a_root_inside_a_hidden_directory_shows),
		policy_test(a_root_among_secrets_is_refused),
		policy_test(an_empty_home_shows_what_is_named_and_no_more_secrets),
		policy_test(read_only_paths_stay_in_place),
		policy_test(the_project_stays_writable_in_a_read_only_home),
		policy_test(unusable_paths_are_refused),
		policy_test(the_option_that_reveals_a_path_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
