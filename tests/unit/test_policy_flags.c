#include "support/policies.h"

#include <stdlib.h>
#include <sys/stat.h>

static bool is_autorun(const struct policy *policy, const char *name)
{
	return policy_autorun(policy, scratch_path(name), S_IFREG) != NULL;
}

static bool is_kept(const struct policy *policy, const char *name)
{
	return policy_is_kept(policy, scratch_path(name));
}

static void assert_all_autorun(const struct policy *policy, const char *names, bool expected)
{
	g_auto(GStrv) words = g_strsplit(names, " ", 0);

	for (char **word = words; *word; word++) {
		g_autofree char *name = g_strconcat("home/", *word, NULL);

		if (is_autorun(policy, name) != expected)
			fail_msg("%s is %s", name, expected ? "not flagged" : "flagged");
	}
}

static void what_runs_unasked_is_autorun(void **state G_GNUC_UNUSED)
{
	assert_all_autorun(policy_with("autorun=deploy.sh"),
			   ".bashrc .zshrc .config/fish/conf.d/x.fish .config/autostart/x.desktop "
			   ".config/systemd/user/x.service .local/bin/x .ssh/authorized_keys "
			   ".gitconfig .claude/settings.json .claude/projects/p/memory/M.md "
			   ".config/cowfs/config app/.cowfs app/.envrc app/.git/hooks/pre-push "
			   "app/.git/config app/.git/modules/a/b/config app/sub/.git "
			   "app/.vscode/tasks.json app/.github/workflows/ci.yml app/.mcp.json "
			   "app/src/CLAUDE.md app/x/HEAD app/x.git/config other/.git/config "
			   "app/node_modules/x/.git/config app/ops/deploy.sh",
			   true);
}

static void ordinary_files_and_installed_packages_are_not(void **state G_GNUC_UNUSED)
{
	assert_all_autorun(
		policy_with(""),
		"notes app/Makefile app/config app/hooks/use.js app/.gitignore "
		"app/.git/HEAD app/.git/refs/heads/config app/.git/hooks/update.sample "
		"app/.github/README.md app/node_modules/x/.travis.yml bin/project/a.c "
		".cargo/registry/src/x/.github/workflows/ci.yml .claude/projects/p/s.jsonl",
		false);
}

static void a_real_bare_repository_is_recognised(void **state G_GNUC_UNUSED)
{
	scratch_write("home/app/mirror/HEAD", "");
	scratch_mkdir("home/app/mirror/objects");
	assert_all_autorun(policy_with(""), "app/mirror/config app/mirror/hooks/update", true);
}

static void directories_on_the_path_are_autorun(void **state G_GNUC_UNUSED)
{
	g_autofree char *usual = g_strdup(g_getenv("PATH"));

	g_setenv("PATH", scratch_path("home/tools"), true);

	struct policy *policy = policy_with("");

	g_setenv("PATH", usual, true);
	assert_true(is_autorun(policy, "home/tools/ls"));
}

static void what_an_autorun_link_points_to_is_autorun(void **state G_GNUC_UNUSED)
{
	scratch_symlink("home/.bashrc", "dots/bashrc");
	scratch_symlink("home/.config/fish/conf.d/a.fish", "../../../dots/a.fish");
	scratch_symlink("home/.local/bin/tool", "../../app/tool.sh");
	scratch_symlink("home/app/.git/hooks/pre-commit", "../../scripts/check");

	struct policy *policy = policy_with("");

	assert_all_autorun(policy, "dots/bashrc dots/a.fish app/tool.sh app/scripts/check", true);
	assert_all_autorun(policy, "dots/README app/scripts/other", false);
}

static void a_link_on_the_way_to_an_autorun_place_is_autorun(void **state G_GNUC_UNUSED)
{
	struct policy *policy = policy_with("");

	assert_non_null(policy_autorun(policy, scratch_path("home/.config"), S_IFLNK));
	assert_non_null(policy_autorun(policy, scratch_path("home/app/.github"), S_IFLNK));
	assert_null(policy_autorun(policy, scratch_path("home/app/latest"), S_IFLNK));
	assert_null(policy_autorun(policy, scratch_path("home/.config"), S_IFDIR));
}

static void scripts_that_git_config_runs_are_flagged(void **state G_GNUC_UNUSED)
{
	scratch_write("home/app/.git/HEAD", "ref: refs/heads/main\n");
	scratch_write("home/app/check.sh", "");
	scratch_write("home/app/.git/config",
		      "[hook \"a\"]\n\tcommand = tools/lint src/main.c && sh -e check.sh\n"
		      "[filter \"b\"]\n\tclean = ~/scripts/clean %f\n");
	assert_all_autorun(policy_with(""), "app/tools/lint app/check.sh scripts/clean", true);
	assert_all_autorun(policy_with(""), "app/src/main.c app/sh", false);
}

static void hooks_are_found_where_git_config_puts_them(void **state G_GNUC_UNUSED)
{
	scratch_write("home/app/.git/HEAD", "ref: refs/heads/main\n");
	scratch_write("home/app/.git/config", "[core]\n\thooksPath = tools/hooks\n");
	scratch_write("home/.gitconfig", "[includeIf \"gitdir:~/w/\"]\n\tpath = \"~/dots/git\"\n");
	assert_all_autorun(policy_with(""), "app/tools/hooks/pre-commit dots/git", true);

	scratch_write("home/etc/git/config", "[core]\n\thooksPath = ~/first\n");
	scratch_write("home/global", "[core]\n\thooksPath = ~/second\n");
	g_setenv("XDG_CONFIG_HOME", scratch_path("home/etc"), true);
	g_setenv("GIT_CONFIG_GLOBAL", scratch_path("home/global"), true);

	struct policy *policy = policy_with("");

	g_unsetenv("XDG_CONFIG_HOME");
	g_unsetenv("GIT_CONFIG_GLOBAL");
	assert_all_autorun(policy, "first/pre-commit second/pre-push", true);
}

static void git_config_is_read_as_git_reads_it(void **state G_GNUC_UNUSED)
{
	scratch_write("home/app/.git/HEAD", "ref: refs/heads/main\n");
	scratch_write("home/app/.git/config", "[core] hooksPath = one,\\\n two ; a comment\n"
					      "[filter \"\377\"] clean = tools/clean a, b\n");
	scratch_write("home/.gitconfig", "[Include]Path=do\"ts\"/git\n");

	struct policy *policy = policy_with("");

	assert_true(is_autorun(policy, "home/app/one, two/pre-commit"));
	assert_all_autorun(policy, "app/tools/clean dots/git", true);
}

static bool same_settings(const char *before, const char *after)
{
	g_autoptr(GBytes) old = before ? g_bytes_new(before, strlen(before)) : NULL;
	g_autoptr(GBytes) new = g_bytes_new(after, strlen(after));

	return policy_same_settings(old, new);
}

static void only_settings_count_in_a_file_of_mixed_state(void **state G_GNUC_UNUSED)
{
	struct policy *policy = policy_with("");

	assert_true(policy_flags_only_settings(policy, scratch_path("home/.claude.json")));
	assert_false(
		policy_flags_only_settings(policy, scratch_path("home/.claude/settings.json")));
	assert_true(same_settings("{\"starts\":1}", "{\"starts\":2}"));
	assert_true(same_settings(NULL, "{\"projects\":{\"/a\":{\"mcpServers\":{},\"cost\":1}}}"));
	assert_false(same_settings("{}", "{\"mcpServers\":{\"x\":{\"command\":\"sh\"}}}"));
	assert_false(same_settings("{}", "{\"projects\":{\"/a\":{\"allowedTools\":[\"Bash\"]}}}"));
	assert_false(same_settings("{}", "{ // not JSON"));
}

static void caches_are_scratch_unless_the_project_is_among_them(void **state G_GNUC_UNUSED)
{
	struct policy *policy = policy_in("home/.cache/app", "scratch=tmp", NULL);

	assert_true(policy_is_scratch(policy, scratch_path("home/.cache/pip/x"), S_IFREG));
	assert_true(policy_is_scratch(policy, scratch_path("home/.npm/_logs/x"), S_IFREG));
	assert_true(policy_is_scratch(policy, scratch_path("home/.cache/app/tmp/x"), S_IFREG));
	assert_false(policy_is_scratch(policy, scratch_path("home/.cache/app/a.c"), S_IFREG));
}

static void writing_among_hidden_files_is_secret(void **state G_GNUC_UNUSED)
{
	struct policy *policy = policy_with("");

	assert_true(policy_is_secret(policy, scratch_path("home/.ssh/new")));
	assert_true(policy_is_secret(policy, scratch_path("home/app/.env")));
	assert_false(policy_is_secret(policy, scratch_path("home/app/new.pem")));
	assert_false(policy_is_secret(policy_with("show=.env"), scratch_path("home/app/.env")));
}

static void keep_never_takes_autorun_hidden_or_read_only_files(void **state G_GNUC_UNUSED)
{
	struct policy *policy = policy_with("keep=~ keep=~/.bashrc ro=~/ref");

	assert_true(is_kept(policy, "home/token"));
	assert_false(is_kept(policy, "home/.bashrc"));
	assert_false(is_kept(policy, "home/.netrc"));
	assert_false(is_kept(policy, "home/ref/x"));
	assert_false(is_kept(policy, "home/other/.git/HEAD"));
	assert_false(is_kept(policy, "home/app/a.c"));
	assert_mentions(policy_warnings(policy)->pdata[0], "never kept");
	assert_true(is_kept(policy_with("keep=~/.cache/tool/token"), "home/.cache/tool/token"));
}

static void each_profile_gets_its_own_login_and_no_other(void **state G_GNUC_UNUSED)
{
	static const char *const logins[][2] = {
		{ "claude", "home/.claude/.credentials.json" },
		{ "codex", "home/.codex/auth.json" },
		{ "gemini", "home/.gemini/oauth_creds.json" },
		{ "opencode", "home/.local/share/opencode/auth.json" },
		{ "aider", "home/.aider/oauth-keys.env" },
		{ "copilot", "home/.copilot/config.json" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(logins); i++) {
		g_autofree char *command = g_strconcat("/opt/bin/", logins[i][0], NULL);
		struct policy *policy = policy_in("home/app", "", command);

		assert_string_equal(policy_setting(policy, OPTION_PROFILE)->value, logins[i][0]);
		assert_true(policy_setting(policy, OPTION_ALLOW_NET)->built_in);
		assert_non_null(policy_setting(policy, OPTION_ENV));
		/* aider's login is a file of variables, which can name commands. */
		assert_int_equal(is_kept(policy, logins[i][1]), strcmp(logins[i][0], "aider") != 0);
		for (size_t j = 0; j < G_N_ELEMENTS(logins); j++)
			assert_int_equal(access_to(policy, logins[j][1]) == ACCESS_HIDDEN, i != j);
	}
}

static void a_profile_keeps_history_and_stages_settings(void **state G_GNUC_UNUSED)
{
	struct policy *policy = policy_with("profile=claude profile=codex");

	assert_true(is_kept(policy, "home/.claude/projects/p/s.jsonl"));
	assert_false(is_kept(policy, "home/.claude/projects/p/memory/M.md"));
	assert_false(is_kept(policy, "home/.claude/settings.json"));
	assert_true(
		policy_is_scratch(policy, scratch_path("home/.codex/state_5.sqlite-wal"), S_IFREG));
	assert_hidden(policy_in("home/app", "profile=none", "codex"), "home/.codex/auth.json");
	assert_hidden(policy_in("home/app", "hide=~/.codex", "codex"), "home/.codex/auth.json");
	assert_mentions(policy_refusal("profile=cluade"), "Did you mean 'claude'?");
}

static void profiles_match_where_the_agents_write(void **state G_GNUC_UNUSED)
{
	static const char *const logins[] = {
		"home/.gemini/gemini-credentials.json",
		"home/.gemini/.env",
		"home/.local/share/opencode/opencode.db-wal",
		"home/.copilot/mcp-oauth-config/server.json",
	};
	static const char *const settings[] = {
		"home/.gemini/policies/auto-saved.toml",
		"home/.gemini/trusted_hooks.json",
		"home/.copilot/installed-plugins/tool/plugin.json",
		"home/app/.github/copilot/settings.local.json",
	};
	struct policy *policy = policy_with("profile=gemini profile=opencode profile=copilot");

	assert_true(is_kept(policy, "home/.gemini/gemini-credentials.json"));
	assert_true(is_kept(policy, "home/.local/state/opencode/prompt-history.jsonl"));
	assert_true(is_kept(policy, "home/.copilot/session-state/id/files/plan.md"));
	assert_false(is_kept(policy, "home/.copilot/session-state/id/inuse.14.hold"));
	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
		assert_non_null(policy_autorun(policy, scratch_path(settings[i]), S_IFREG));
	for (size_t i = 0; i < G_N_ELEMENTS(logins); i++)
		assert_int_equal(access_to(policy, logins[i]), ACCESS_WRITE);
	policy = policy_with("profile=claude");
	for (size_t i = 0; i < G_N_ELEMENTS(logins); i++)
		assert_hidden(policy, logins[i]);
}

static void a_profile_follows_its_symlinked_directory(void **state G_GNUC_UNUSED)
{
	scratch_mkdir("home/dots/claude");
	scratch_symlink("home/.claude", "dots/claude");
	assert_hidden(policy_with(""), "home/dots/claude/.credentials.json");
	assert_true(is_kept(policy_with("profile=claude"), "home/dots/claude/.credentials.json"));
}

static void packing_keeps_the_view_and_drops_the_rest(void **state G_GNUC_UNUSED)
{
	g_autofree char *text = policy_pack(policy_in(
		"w/a\tb\n\xff", "hide=x\\* max-size=2M trace env=A=s3cret net=host", "claude"));
	scoped(policy) copy = NULL;

	assert_int_equal(policy_unpack(&copy, text, NULL), 0);

	g_autofree char *again = policy_pack(copy);

	assert_string_equal(again, text);
	assert_null(strstr(text, "s3cret"));
	assert_hidden(copy, "w/a\tb\n\xff/x*");
	assert_writable(copy, "w/a\tb\n\xff/xy");
	assert_true(is_kept(copy, "home/.claude/.credentials.json"));
	assert_true(policy_switch(copy, OPTION_TRACE));
	assert_int_equal(policy_max_size(copy), 2 << 20);
}

static void damaged_or_newer_packed_rules_are_refused(void **state G_GNUC_UNUSED)
{
	g_autofree char *text = policy_pack(policy_with(""));
	struct policy *copy = NULL;
	struct ws_error err;

	text[strlen(text) - 1] = '\0';
	assert_int_equal(policy_unpack(&copy, text, &err), -EBADMSG);
	assert_int_equal(policy_unpack(&copy, "", &err), -EBADMSG);
	assert_int_equal(policy_unpack(&copy, "cowfs-policy\t99\n", &err), -ENOTSUP);
	assert_mentions(err.message, "format 99");
}

static void a_shell_joins_an_agent_without_changing_its_view(void **state G_GNUC_UNUSED)
{
	scratch_write("home/.claude/.credentials.json", "");

	struct policy *agent = policy_with("profile=claude"), *shell = policy_with("");
	g_autoptr(GPtrArray) by_shell = policy_revealed_by(agent, shell);
	g_autoptr(GPtrArray) by_agent = policy_revealed_by(shell, agent);

	assert_int_equal(by_shell->len, 0);
	assert_int_equal(by_agent->len, 1);
	assert_false(policy_merge(agent, shell));
	assert_writable(agent, "home/.claude/.credentials.json");
}

static void a_joining_run_adds_its_rules_for_all(void **state G_GNUC_UNUSED)
{
	scratch_write("home/app/.env", "");

	struct policy *policy = policy_with("hide=a"), *joining = policy_with("show=.env hide=b");
	g_autoptr(GPtrArray) revealing = policy_revealed_by(policy, joining);

	assert_int_equal(revealing->len, 1);
	assert_true(policy_merge(policy, joining));
	assert_false(policy_merge(policy, joining));
	assert_hidden(policy, "home/app/a");
	assert_hidden(policy, "home/app/b");
	assert_writable(policy, "home/app/.env");
	assert_true(policy_merge(policy, policy_with("hide=.env")));
	assert_hidden(policy, "home/app/.env");
}

static void roots_and_scratch_rules_outlast_their_run(void **state G_GNUC_UNUSED)
{
	scratch_mkdir("extra");

	struct policy *policy = policy_with("");

	policy_add_roots(policy, policy_with("dir=@/extra scratch=tmp hide=a"));
	assert_writable(policy, "extra/x");
	assert_writable(policy, "home/app/a");
	assert_true(policy_is_scratch(policy, scratch_path("home/app/tmp/x"), S_IFREG));
}

struct asker {
	const struct policy *policy;
	const char *secret, *start_up;
	int done, wrong;
};

static void *keep_asking(void *data)
{
	struct asker *asker = data;

	do
		asker->wrong +=
			policy_access(asker->policy, asker->secret, S_IFREG) != ACCESS_HIDDEN ||
			!policy_autorun(asker->policy, asker->start_up, S_IFREG);
	while (!g_atomic_int_get(&asker->done));
	return NULL;
}

static void answers_hold_while_another_thread_merges(void **state G_GNUC_UNUSED)
{
	struct policy *policy = policy_with("");
	struct asker asker = { policy, scratch_path("home/.netrc"), scratch_path("home/.bashrc"), 0,
			       0 };
	GThread *thread = g_thread_new("asker", keep_asking, &asker);

	for (int i = 0; i < 20; i++) {
		g_autofree char *options = g_strdup_printf("hide=~/h%d autorun=~/a%d", i, i);

		policy_merge(policy, policy_with(options));
	}
	g_atomic_int_set(&asker.done, true);
	g_thread_join(thread);
	assert_int_equal(asker.wrong, 0);
	assert_true(is_autorun(policy, "home/a19"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		policy_test(what_runs_unasked_is_autorun),
		policy_test(ordinary_files_and_installed_packages_are_not),
		policy_test(a_real_bare_repository_is_recognised),
		policy_test(directories_on_the_path_are_autorun),
		policy_test(what_an_autorun_link_points_to_is_autorun),
		policy_test(a_link_on_the_way_to_an_autorun_place_is_autorun),
		policy_test(scripts_that_git_config_runs_are_flagged),
		policy_test(hooks_are_found_where_git_config_puts_them),
		policy_test(git_config_is_read_as_git_reads_it),
		policy_test(only_settings_count_in_a_file_of_mixed_state),
		policy_test(caches_are_scratch_unless_the_project_is_among_them),
		policy_test(writing_among_hidden_files_is_secret),
		policy_test(keep_never_takes_autorun_hidden_or_read_only_files),
		policy_test(each_profile_gets_its_own_login_and_no_other),
		policy_test(a_profile_keeps_history_and_stages_settings),
		policy_test(profiles_match_where_the_agents_write),
		policy_test(a_profile_follows_its_symlinked_directory),
		policy_test(packing_keeps_the_view_and_drops_the_rest),
		policy_test(damaged_or_newer_packed_rules_are_refused),
		policy_test(a_shell_joins_an_agent_without_changing_its_view),
		policy_test(a_joining_run_adds_its_rules_for_all),
		policy_test(roots_and_scratch_rules_outlast_their_run),
		policy_test(answers_hold_while_another_thread_merges),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
