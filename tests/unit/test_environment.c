#include "support/scratch.h"

#include "sandbox/sandbox.h"

static void credentials_are_known_by_name(void **state)
{
	static const char *const names[] = {
		"GITHUB_TOKEN",
		"AWS_SECRET_ACCESS_KEY",
		"AWS_ACCESS_KEY_ID",
		"OPENAI_API_KEY",
		"PGPASSWORD",
		"MYSQL_PWD",
		"DB_PASS",
		"npm_config__authToken",
		"apikey",
		"TOKEN",
		"SENTRY_DSN",
		"GH_PAT",
		"GH_TOKENS",
		"OPENAIKEY",
		"deploykeys",
		"API_KEY2",
		"DBPASS",
		"OP_SESSION_work",
		"GOOGLE_APPLICATION_CREDENTIALS",
		"TF_TOKEN_app_example_test",
		"npm_config_//registry.example.test/:_auth",
	};

	(void)state;
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (!variable_is_sensitive(names[i], "x"))
			fail_msg("%s stays", names[i]);
}

static void ways_to_programs_outside_are_removed(void **state)
{
	static const char *const names[] = { "SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS",
					     "DISPLAY",       "WAYLAND_DISPLAY",
					     "DOCKER_HOST",   "TMUX" };

	(void)state;
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (!variable_is_sensitive(names[i], "x"))
			fail_msg("%s stays", names[i]);
}

static void lookalikes_stay(void **state)
{
	static const char *const names[] = {
		"PATH",
		"PWD",
		"OLDPWD",
		"GIT_AUTHOR_NAME",
		"KEYTIMEOUT",
		"AUTH0_DOMAIN",
		"TOKENIZERS_PARALLELISM",
		"LESSKEY",
		"FZF_HOTKEY",
		"VALKEY_HOST",
		"GIT_CONFIG_KEY_0",
		"COMPASS_DIR",
		"SSL_CERT_FILE",
		"PYTHON_KEYRING_BACKEND",
		"XKB_KEYMAP",
		"EDITOR",
	};

	(void)state;
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (variable_is_sensitive(names[i], "x"))
			fail_msg("%s is removed", names[i]);
}

static void credentials_are_known_by_value(void **state)
{
	(void)state;
	assert_true(variable_is_sensitive("DB", "postgres://me:word@db.example.test/app"));
	assert_true(variable_is_sensitive("DB", "redis://:word@db.example.test"));
	assert_true(
		variable_is_sensitive("X", "https://a.example.test https://u:p@b.example.test"));
	assert_true(variable_is_sensitive("X", "https://0123456789abcdef01234567@example.test/r"));
	assert_true(variable_is_sensitive("X", "Server=db;Password=word"));
	assert_true(variable_is_sensitive("X", "-----BEGIN PRIVATE KEY-----"));
	assert_true(variable_is_sensitive("X", "ghp_made_up_for_this_test_only"));
	assert_true(variable_is_sensitive("X", "hf_made_up_for_this_test_only"));
	assert_true(variable_is_sensitive("DB", "postgres://me:wo/rd@db.example.test/app"));
	assert_true(variable_is_sensitive("X", "https://example.test/feed?access_token=word"));

	assert_false(variable_is_sensitive("DB", "postgres://me@db.example.test:5432/app"));
	assert_false(variable_is_sensitive("X", "https://example.test:8443/@scope/name"));
	assert_false(variable_is_sensitive("X", "http://[::1]:4873/@scope/name"));
	assert_false(variable_is_sensitive("X", "sk-SK"));
	assert_false(variable_is_sensitive("MAX_THINKING_TOKENS", "32000"));
	assert_false(variable_is_sensitive("X", ""));
}

static void logins_are_known_without_a_scheme(void **state)
{
	static const char *const logins[] = {
		"me:word@tcp(db.example.test:3306)/app?parseTime=true",
		"me@server:w/o r@d@tcp(db)/app",
		"me:word@unix(/run/db.sock)/app",
		"me:word@(db)/app",
		"me:word@/app",
		"me:word@proxy.example.test:3128",
		":word@cache.example.test",
		"-v --proxy=me:word@10.0.0.1",
		"jdbc:oracle:thin:me/word@db:1521:app",
		"me/word@//db:1521/app",
		"host=db user=me password=word",
		"host=db user=me password = 'a word'",
		"Driver={SQL};Server=db;UID=me;PWD=word",
		"Server=db; Uid=me; Pwd=word",
		"host=db,passwd=word",
		"AccountName=me;AccountKey=d29yZA==",
		"{\"user\": \"me\", \"password\": \"word\"}",
		"{\"auths\":{\"r.example.test\":{\"auth\":\"d29yZA==\"}}}",
		"-u me --password word",
	};
	static const char *const others[] = {
		"me@tcp(db:3306)/app",
		"me:@tcp(db:3306)/app",
		"mysql://me@tcp(db:3306)/app",
		"host=db user=me passfile=/etc/pass",
		"git@example.test:team/app.git",
		"ssh://git@example.test:22/app",
		"mailto:me@example.test",
		"npm:left-pad@1.3.0",
		"node:22@sha256:0123",
		"bin:/opt/node@22/bin:/opt/token:/usr/bin",
		"example.test/tool@v1.2.3",
		"\\u@\\h:\\w\\$ ",
		"%n:%~@%m",
		"@im=ibus",
		"Me <me@example.test>",
	};

	(void)state;
	for (size_t i = 0; i < G_N_ELEMENTS(logins); i++)
		if (!variable_is_sensitive("DB", logins[i]))
			fail_msg("%s stays", logins[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		if (variable_is_sensitive("DB", others[i]))
			fail_msg("%s is removed", others[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(credentials_are_known_by_name),
		cmocka_unit_test(ways_to_programs_outside_are_removed),
		cmocka_unit_test(lookalikes_stay),
		cmocka_unit_test(credentials_are_known_by_value),
		cmocka_unit_test(logins_are_known_without_a_scheme),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
