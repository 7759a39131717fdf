#include "policy/dotenv.h"
#include "policy/placeholder.h"

/* The masked text, with "*" for each placeholder. */
static char *starred(const char *text)
{
	g_autoptr(GRegex) regex = g_regex_new("cowfs[0-9a-f]{11,}", G_REGEX_RAW, 0, NULL);
	g_autofree char *masked = dotenv_mask(text);

	return g_regex_replace_literal(regex, masked, -1, 0, "*", 0, NULL);
}

static void test_ordinary_settings_stay(void)
{
	static const char text[] =
		"# Server settings\n\nPORT=3000\r\nexport NODE_ENV = development # The usual\n"
		"APP_NAME=\"My Shop\"\nDEBUG=true\nEMPTY=\nAPI_KEY=\nAWS_REGION='eu-west-1'\n"
		"DB_HOST=db01.internal:5432\nDB_USER=app\nTOKEN_TTL=3600\nJWT_EXPIRES_IN=7d\n"
		"UPLOADS=/var/uploads\nMAX_BYTES=10000000\nMODEL=gpt-4o-mini\nDB_PASS=${OTHER}\n"
		"API_URL=https://api.example.com/v1?format=json\nMAIL_FROM=shop@example.com\n"
		"CORS_ORIGINS=http://localhost:3000,http://127.0.0.1:8080\n[default]\n"
		"REDIS_URL=redis://localhost:6379/0\nNEXTAUTH_URL=http://localhost:3000\n"
		"SQLITE=sqlite:///data/app.db\nlogLevel: info";
	g_autofree char *masked = dotenv_mask(text);

	g_assert_cmpstr(masked, ==, text);
}

static void test_doubtful_values_go(void)
{
	static const char *const cases[][2] = {
		{ "DB_PASSWORD=postgres", "DB_PASSWORD=*" },
		{ "dbPw = '1234'", "dbPw = '*'" },
		{ "ADMIN_PIN=1234", "ADMIN_PIN=*" },
		{ "PASSWORD=$uperb", "PASSWORD=*" },
		{ "PASSWORD=#one", "PASSWORD=*" },
		{ "PASSWORD= #One", "PASSWORD= " },
		{ "PASSWORD=one #Two", "PASSWORD=*" },
		{ "MYSTERY=swordfish", "MYSTERY=*" },
		{ "ACCOUNT=4111111111111111", "ACCOUNT=*" },
		{ "APP_NAME=x9Kq2LmZ7p", "APP_NAME=*" },
		{ "DB_USER=admin:swordfish", "DB_USER=*" },
		{ "ORACLE_DB=system/Welcome1@localhost:1521/XE", "ORACLE_DB=*" },
		{ "DB_CONNECTION=scott/tiger@orcl", "DB_CONNECTION=*" },
		{ "ADMIN_USER=admin:1234", "ADMIN_USER=*" },
		{ "DB_CONNECTION=admin:12345678", "DB_CONNECTION=*" },
		{ "PORT=3000 PASSWORD=one", "PORT=*" },
		{ "PORT=3000 # password is one", "PORT=3000" },
		{ "STRIPE=sk_live_0123456789abcdefghijkl", "STRIPE=sk_live_*" },
		{ "\xef\xbb\xbfTOKEN=one\rPORT=1\r", "TOKEN=*\rPORT=1\r" },
		{ "DB=postgres://app:a/b#c@d@db:5432/app", "DB=postgres://app:*@db:5432/app" },
		{ "DB=redis://:one@db?password=two&ssl=true",
		  "DB=redis://:*@db?password=*&ssl=true" },
		{ "DB=jdbc:sqlserver://db;password=one", "DB=jdbc:sqlserver://*" },
		{ "DB=app:one@tcp(db)/app", "DB=*" },
		{ "REPO=https://one:x-oauth-basic@example.com/a",
		  "REPO=https://*:*@example.com/a" },
		{ "SENTRY_DSN=https://abc@example.com/1", "SENTRY_DSN=https://*@example.com/*" },
		{ "WEBHOOK_URL=https://example.com/words", "WEBHOOK_URL=https://example.com/*" },
		{ "RPC=https://example.com/v2/x9Kq2LmZ7p", "RPC=https://example.com/*" },
		{ "RPC=https://example.com/?key=one@two", "RPC=https://*@*" },
		{ "# OLD=one\n#two\n# Three\n", "# *\n# *\n# *\n" },
		{ "# The password is one", "# *" },
		{ "KEY=\"one\nPORT=2\n\\\"three\"\nPORT=4", "KEY=\"*\"\nPORT=4" },
		{ "KEY=\"one\nPORT=2\n", "KEY=*" },
		{ "KEY='one'two\nPORT=3", "KEY=*\nPORT=3" },
		{ "KEY=one\\\nPORT=2\nPORT=3", "KEY=*\nPORT=3" },
		{ "KEY=-----BEGIN X-----\nAbc=\n-----END X-----\nPORT=1", "KEY=*\nPORT=1" },
		{ "KEY=one\nx9Kq2LmZ7p=1\nAbc==", "KEY=*\n# *\n# *" },
		{ "{\"password\": \"one\"}\none", "# *\n# *" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *masked = starred(cases[i][0]);

		g_assert_cmpstr(masked, ==, cases[i][1]);
	}
}

static void test_values_are_unquoted(void)
{
	static const char *const texts[] = { "A=old\nA=a b # c\r\n", "export A='a b'",
					     "\xef\xbb\xbf A = \"a b\" # c", "A: a b\t" };

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		g_autofree char *value = dotenv_value(texts[i], "A");

		g_assert_cmpstr(value, ==, "a b");
		g_assert_null(dotenv_value(texts[i], "B"));
	}
}

static void test_every_placeholder_is_recognized(void)
{
	g_autoptr(GString) value = g_string_new("AKIA");

	for (; value->len < 50; g_string_append_c(value, 'X')) {
		g_autofree char *placeholder = placeholder_make("A", value->str);

		g_assert_true(placeholder_is_in(placeholder, strlen(placeholder)));
		g_assert_false(placeholder_is_in(value->str, value->len));
	}
}

static void test_a_line_of_any_format_is_not_lost(void)
{
	static const char real[] = "env:\n  - KEY=real\n";
	static const char added[] = "env:\n  - KEY=real\n  - NEW=cowfs0123456789a\n";

	g_assert_true(dotenv_loses_value(real, "env:\n  - KEY=cowfs0123456789a\n"));
	g_assert_true(dotenv_loses_value("{\"key\": \"real\"}", "{\"key\": \"cowfs0123456789a\"}"));
	g_assert_false(dotenv_loses_value(real, added));
	g_assert_false(dotenv_loses_value(added, "env:\n  - NEW=cowfs0123456789a\n"));
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/dotenv/ordinary-settings-stay", test_ordinary_settings_stay);
	g_test_add_func("/dotenv/doubtful-values-go", test_doubtful_values_go);
	g_test_add_func("/dotenv/values-are-unquoted", test_values_are_unquoted);
	g_test_add_func("/dotenv/every-placeholder-is-recognized",
			test_every_placeholder_is_recognized);
	g_test_add_func("/dotenv/a-line-of-any-format-is-not-lost",
			test_a_line_of_any_format_is_not_lost);
	return g_test_run();
}
