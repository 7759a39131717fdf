#include "support/scratch.h"

#include "net/registries.h"

#include <sys/stat.h>

static struct places places;

static int setup(void **state)
{
	int rc = scratch_setup(state);

	unsetenv("NPM_CONFIG_REGISTRY");
	unsetenv("PIP_INDEX_URL");
	unsetenv("RUSTUP_DIST_SERVER");
	setenv("PATH", scratch_mkdir("bin"), 1);
	scratch_symlink("bin/timeout", "/usr/bin/timeout");
	places.home = (char *)scratch_mkdir("home");
	places.state = (char *)scratch_path("state");
	return rc;
}

/* Stands in for a package manager, and notes where it ran. */
static void write_program(const char *name, const char *answer)
{
	g_autofree char *script = g_strdup_printf("#!/bin/sh\npwd >>'%s'\nprintf '%s'\n",
						  scratch_path("asked"), answer);

	assert_int_equal(chmod(scratch_write(name, script), 0755), 0);
}

/* Leaves out the built-in ones, and any that this machine's /etc names. */
static void assert_given(const char *expected)
{
	g_autoptr(GPtrArray) list = registries_list(&places, scratch_path("home/project"), false);
	g_autoptr(GString) hosts = g_string_new(NULL);

	for (unsigned i = 0; i < list->len; i++) {
		const struct registry *registry = list->pdata[i];

		if (!registry->built_in && strstr(registry->host, ".test:"))
			g_string_append_printf(hosts, "%s%s", hosts->len ? " " : "",
					       registry->host);
	}
	assert_string_equal(hosts->str, expected);
}

static void npm_is_asked_once_and_away_from_the_project(G_GNUC_UNUSED void **state)
{
	write_program("bin/npm", "https://me:secret@npm.test/path/\\n");
	assert_given("npm.test:443");
	assert_given("npm.test:443");
	assert_string_equal(scratch_read("asked"), "/\n");
	assert_null(strstr(scratch_read("state/registries/npm"), "secret"));
}

static void a_changed_setting_is_asked_about_again(G_GNUC_UNUSED void **state)
{
	write_program("bin/npm", "http://npm.test:4873\\n");
	assert_given("npm.test:4873");
	scratch_write("home/.npmrc", "@corp:registry=https://scoped.test/\n");
	assert_given("npm.test:4873 scoped.test:443");
	setenv("NPM_CONFIG_REGISTRY", "http://npm.test:4873", 1);
	assert_given("npm.test:4873 scoped.test:443");
	assert_string_equal(scratch_read("asked"), "/\n/\n/\n");
}

static void a_program_in_the_project_is_not_run(G_GNUC_UNUSED void **state)
{
	g_autofree char *path =
		g_strconcat(scratch_path("home/project/bin"), ":", scratch_path("bin"), NULL);

	write_program("home/project/bin/npm", "https://npm.test\\n");
	setenv("PATH", path, 1);
	assert_given("");
	assert_false(scratch_exists("asked"));
}

static void go_names_its_proxies_and_its_checksum_database(G_GNUC_UNUSED void **state)
{
	write_program("bin/go", "https://one.test|http://two.test,direct\\nsum.test+01ab+key\\n");
	assert_given("one.test:443 two.test:80 sum.test:443");
}

static void yarn_is_asked_and_mirrors_are_read_from_variables(G_GNUC_UNUSED void **state)
{
	write_program("bin/yarn", "https://classic.test\\n");
	scratch_write("home/.yarnrc.yml", "npmRegistryServer: \"https://berry.test\"\n");
	setenv("RUSTUP_DIST_SERVER", "https://rust.test/dist", 1);
	assert_given("classic.test:443 berry.test:443 rust.test:443");
}

static void pnpm_and_bun_need_no_npm(G_GNUC_UNUSED void **state)
{
	scratch_symlink("bin/grep", "/bin/grep");
	write_program("bin/pnpm", "https://default.test/\\n");
	write_program("bin/bun",
		      "https://registry.one.test/ https://no.test/ https://registry.two.test/");
	assert_given("default.test:443 registry.one.test:443 registry.two.test:443");
	assert_int_equal(unlink(scratch_path("bin/pnpm")) | unlink(scratch_path("bin/bun")), 0);

	scratch_write("home/.npmrc", "registry=https://a.test/\nproxy=http://no.test\n");
	scratch_write("home/.config/pnpm/rc", "registry=https://b.test/\n");
	scratch_write("home/.bunfig.toml", "[install]\nregistry = { url = \"https://c.test\" }\n");
	assert_given("a.test:443 b.test:443 c.test:443");
}

static void pip_and_cargo_are_read_from_their_settings(G_GNUC_UNUSED void **state)
{
	scratch_write("home/.config/pip/pip.conf",
		      "\xef\xbb\xbf[global]\r\nproxy = http://no.test\r\n"
		      "index-url: https://a.test/simple?x=y\r\n# index-url = https://no.test\r\n"
		      "extra-index-url =\r\n  https://b.test:8443\r\n  https://c.test\r\n");
	setenv("PIP_INDEX_URL", "http://d.test/simple", 1);
	scratch_write("home/.cargo/config.toml",
		      "[source.mirror]\nregistry = \"sparse+https://e.test/\" # https://no.test\n"
		      "[registries]\ncorp = { index = \"https://f.test/git\" }\n"
		      "[http]\nproxy = \"http://no.test\"\n");
	assert_given("a.test:443 b.test:8443 c.test:443 d.test:80 e.test:443 f.test:443");
}

static void a_registry_on_loopback_is_noticed_without_asking(G_GNUC_UNUSED void **state)
{
	write_program("bin/npm", "");
	scratch_write("home/.npmrc", "registry=http://localhost:4873\n");
	assert_true(registries_may_be_local(&places, false));
	assert_false(scratch_exists("asked"));
}

#define registry_test(test) cmocka_unit_test_setup_teardown(test, setup, scratch_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		registry_test(npm_is_asked_once_and_away_from_the_project),
		registry_test(a_changed_setting_is_asked_about_again),
		registry_test(a_program_in_the_project_is_not_run),
		registry_test(go_names_its_proxies_and_its_checksum_database),
		registry_test(yarn_is_asked_and_mirrors_are_read_from_variables),
		registry_test(pnpm_and_bun_need_no_npm),
		registry_test(pip_and_cargo_are_read_from_their_settings),
		registry_test(a_registry_on_loopback_is_noticed_without_asking),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
