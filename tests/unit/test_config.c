#include "support/policies.h"

#include "policy/config.h"
#include "policy/hosts.h"

#include <sys/stat.h>

static void config_is_read_as_people_type_it(void **state G_GNUC_UNUSED)
{
	static const char *const spellings[] = {
		"[default]\nhide = my file\n",
		"hide = my file",
		"\xef\xbb\xbf# mine\r\n\r\n[Default]\r\n  Hide=my file  \r\n",
		"[ default ] ; all\r\thide\t=\tmy file\r",
		"hide = x\n    hide = \"my file\" # why\n",
		"hide: 'my file'\n",
		"hide = \u201cmy file\u201d\n",
		"--hide = my file ; why\n",
		"hide\u00a0=\u00a0my file\u00a0\n",
		"[project ~/app/]\nhide = my file\n",
		"[PROJECT \"$HOME/a*\"]\nhide = my file\n",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
		scratch_write(USER_CONFIG, spellings[i]);
		if (access_to(policy_with(""), "home/app/my file") != ACCESS_HIDDEN)
			fail_msg("misread: %s", spellings[i]);
	}
}

static void utf16_is_read(void **state G_GNUC_UNUSED)
{
	static const char text[] = "\xff\xfeh\0i\0d\0e\0=\0x\0\r\0\n";

	scratch_write_bytes(USER_CONFIG, text, sizeof(text));
	assert_hidden(policy_with(""), "home/app/x");
	scratch_write_bytes(USER_CONFIG, text + 2, sizeof(text) - 2);
	assert_mentions(policy_refusal(""), "Save it as UTF-8");
}

static void values_keep_their_length_and_their_punctuation(void **state G_GNUC_UNUSED)
{
	g_autofree char *filler = g_strnfill(100000, 'x');
	g_autofree char *text =
		g_strdup_printf("# %s\nenv = A=%s#;=\nempty_home\nhide = \"a #1\"", filler, filler);

	scratch_write(USER_CONFIG, text);

	struct policy *policy = policy_with("");

	assert_int_equal(strlen(policy_setting(policy, OPTION_ENV)->value), 100005);
	assert_true(policy_switch(policy, OPTION_EMPTY_HOME));
	assert_hidden(policy, "home/app/a #1");
}

static void a_mistake_is_named_with_its_line_and_a_way_out(void **state G_GNUC_UNUSED)
{
	static const char *const mistakes[][2] = {
		{ "hdie = x", "Did you mean 'hide'?" },
		{ "[defualt]", "Did you mean [default]?" },
		{ "[default", "must end in ']'" },
		{ "[project app]", "full path" },
		{ "[profile]", "needs a value" },
		{ "hide x", "KEY = VALUE" },
		{ "hide =", "needs a value" },
		{ "hide = \"x", "not closed" },
		{ "hide = \"a\" \"b\"", "one value a line" },
		{ "hide = a, b", "one value a line" },
		{ "hide = !x", "Use 'show'" },
		{ "hide = *.{a,b}", "not expanded" },
		{ "hide = a[b", "without its ']'" },
		{ "hide = src\\keys", "backslash" },
		{ "hide = $XDG_DATA_HOME/x", "cannot be expanded" },
		{ "ro = $XDG_DATA_HOME/x", "cannot be expanded" },
		{ "ro = src/{a,b}", "not expanded" },
		{ "ro = src\\keys", "backslash" },
		{ "env = A=\"b", "not closed" },
		{ "net = off", "none for no network" },
		{ "share = ~/missing", "create it first" },
		{ "net = filterd", "Did you mean 'filtered'?" },
		{ "trace = maybe", "true or false" },
		{ "publish = 70000", "1 to 65535" },
		{ "max-size = lots", "500M" },
		{ "env = A B", "NAME=VALUE" },
		{ "allow-net = https://a.test/x", "Did you mean 'a.test'?" },
		{ "allow-net = localhost", "localhost:5432" },
		{ "commits = true", "[apply]" },
		{ "dir = ~/missing", "No such file" },
		{ "profile = nobody", "There are: claude" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
		g_autofree char *text = g_strconcat("[default]\r\n\n", mistakes[i][0], NULL);

		scratch_write(USER_CONFIG, text);
		assert_mentions(policy_refusal(""), "cowfs/config:3: ");
		assert_mentions(policy_refusal(""), mistakes[i][1]);
	}
}

static void a_mistake_in_another_projects_section_is_found_too(void **state G_GNUC_UNUSED)
{
	scratch_write(USER_CONFIG, "[project ~/other]\ndir = ~/missing\nhide = x\n");
	assert_writable(policy_with(""), "home/app/x");
	scratch_write(USER_CONFIG, "[project ~/other]\nhdie = x\n");
	assert_mentions(policy_refusal(""), "config:2");
}

static void a_rule_that_cannot_match_is_pointed_out(void **state G_GNUC_UNUSED)
{
	scratch_mkdir("home/app/private-notes");
	scratch_write(USER_CONFIG, "hide = /private-notes\n");
	assert_mentions(policy_warnings(policy_with(""))->pdata[0], "write ./");
	g_setenv("TEAM", "blue", true);
	scratch_write(USER_CONFIG, "hide = ~/${TEAM}/keys\nhide = routes/$id.tsx\nro = a/\\$TEAM");

	const GPtrArray *notes = policy_warnings(policy_with(""));

	g_unsetenv("TEAM");
	assert_int_equal(notes->len, 1);
	assert_mentions(notes->pdata[0], "no variable is expanded");
}

static void quotes_and_escapes_work_as_in_a_shell(void **state G_GNUC_UNUSED)
{
	scratch_write(USER_CONFIG, "env = A=\"b, #c\" # why\nro = my\\ file\n");

	struct policy *policy = policy_with("");

	assert_string_equal(policy_setting(policy, OPTION_ENV)->value, "A=b, #c");
	assert_read_only(policy, "home/app/my file");
}

static void limits_are_stated(void **state G_GNUC_UNUSED)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (int i = 0; i < CONFIG_MAX_ENTRIES; i++)
		g_string_append_printf(text, "hide = f%d\n", i);
	scratch_write(USER_CONFIG, text->str);
	assert_hidden(policy_with(""), "home/app/f4999");
	scratch_write(USER_CONFIG, g_string_append(text, "hide = x\n")->str);
	assert_mentions(policy_refusal(""), "at most 5000");

	g_autofree char *comment = g_strnfill(CONFIG_MAX_BYTES + 1, '#');

	scratch_write(USER_CONFIG, comment);
	assert_mentions(policy_refusal(""), "at most 1 MiB");
}

static void a_config_that_cannot_be_read_stops_the_run(void **state G_GNUC_UNUSED)
{
	assert_int_equal(mkfifo(scratch_path("home/app/.cowfs"), 0600), 0);
	assert_mentions(policy_refusal(""), "not a regular file");
	scratch_remove("home/app/.cowfs");
	scratch_symlink("home/app/.cowfs", "missing");
	assert_mentions(policy_refusal(""), "cannot read");
}

static void the_later_source_wins(void **state G_GNUC_UNUSED)
{
	scratch_write(USER_CONFIG, "[project ~/app]\nshow = b\nshow = c\nnet = host\n"
				   "[default]\nhide = a\nhide = b\nhide = d\nnet = none\n"
				   "[profile tool]\nshow = a\nshow = .env\nallow-net = a.test\n"
				   "[apply]\ncommits = Yes\n");
	scratch_write("home/app/.cowfs", "hide = c\n");

	struct policy *policy = policy_in("home/app", "show=d", "tool");

	assert_writable(policy, "home/app/.env");
	assert_hidden(policy, "home/app/a");
	assert_writable(policy, "home/app/b");
	assert_hidden(policy, "home/app/c");
	assert_writable(policy, "home/app/d");
	assert_int_equal(policy_net(policy), NET_HOST);
	assert_true(policy_switch(policy, OPTION_COMMITS));
	assert_false(policy_setting(policy, OPTION_ALLOW_NET)->built_in);
}

static void the_projects_file_only_tightens(void **state G_GNUC_UNUSED)
{
	static const char *const loosening[] = {
		"show = ~/.ssh", "net = filtered", "allow-net = a.test", "keep = x", "scratch = x",
		"dir = /opt",    "env = A",        "[profile sh]",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(loosening); i++) {
		scratch_write("home/app/.cowfs", loosening[i]);
		assert_mentions(policy_refusal(""),
				".cowfs:1: a project's .cowfs can only tighten");
	}
	scratch_mkdir("outside");
	scratch_write("home/app/.cowfs", "net = none\nro = ../../outside\nro = ~/notes\nro = a\n");

	struct policy *policy = policy_with("empty-home");

	assert_int_equal(policy_net(policy), NET_NONE);
	assert_read_only(policy, "home/app/a");
	assert_hidden(policy, "outside");
	assert_hidden(policy, "home/notes");
}

static void sizes_have_units(void **state G_GNUC_UNUSED)
{
	assert_int_equal(size_parse("123"), 123);
	assert_int_equal(size_parse("8M"), 8 << 20);
	assert_int_equal(size_parse("2kb"), 2048);
	assert_int_equal(size_parse("1.5 GiB"), 3 << 29);
	assert_true(size_parse("0") < 0 && size_parse("-1") < 0 && size_parse("1,5G") < 0);
	assert_true(size_parse("1.2.3") < 0 && size_parse("99999999999T") < 0);
}

static void hosts_have_one_spelling(void **state G_GNUC_UNUSED)
{
	static const char *const cases[][2] = {
		{ "Example.COM.", "example.com" },
		{ "*.a.test:8443", "*.a.test:8443" },
		{ "0:0::1", "[::1]" },
		{ "[::1]:80", "[::1]:80" },
		{ "b\u00fccher.test", "xn--bcher-kva.test" },
		{ "*", "*" },
		{ "" },
		{ "a..b" },
		{ "a.*.b" },
		{ "a b" },
		{ "a:" },
		{ "a:0" },
		{ "[::1" },
		{ "10.0.0.0/8" },
	};
	struct host host;

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *text =
			host_parse(&host, cases[i][0], NULL) == 0 ? host_format(&host) : NULL;

		if (g_strcmp0(text, cases[i][1]) != 0)
			fail_msg("'%s' was read as '%s'", cases[i][0], text ? text : "no host");
	}
}

static void an_allowed_host_reaches_those_who_read_the_projects_record(void **state G_GNUC_UNUSED)
{
	scoped(allowlist) writer = allowlist_open(policies_places(), "/a");
	scoped(allowlist) reader = allowlist_open(policies_places(), "/a");
	scoped(allowlist) other = allowlist_open(policies_places(), "/b");
	struct host host = { "a.test", 443 };

	assert_null(allowlist_hosts(reader)[0]);
	assert_int_equal(allowlist_set(writer, &host, true, NULL), 1);
	assert_int_equal(allowlist_set(writer, &host, true, NULL), 0);
	assert_string_equal(allowlist_hosts(reader)[0], "a.test:443");
	assert_null(allowlist_hosts(other)[0]);
	assert_int_equal(allowlist_set(writer, &host, false, NULL), 1);
	assert_null(allowlist_hosts(reader)[0]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		policy_test(config_is_read_as_people_type_it),
		policy_test(utf16_is_read),
		policy_test(values_keep_their_length_and_their_punctuation),
		policy_test(a_mistake_is_named_with_its_line_and_a_way_out),
		policy_test(a_mistake_in_another_projects_section_is_found_too),
		policy_test(a_rule_that_cannot_match_is_pointed_out),
		policy_test(quotes_and_escapes_work_as_in_a_shell),
		policy_test(limits_are_stated),
		policy_test(a_config_that_cannot_be_read_stops_the_run),
		policy_test(the_later_source_wins),
		policy_test(the_projects_file_only_tightens),
		policy_test(sizes_have_units),
		policy_test(hosts_have_one_spelling),
		policy_test(an_allowed_host_reaches_those_who_read_the_projects_record),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
