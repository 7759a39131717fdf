#include "support/scratch.h"

#include "base/places.h"
#include "base/spawn.h"

#include <errno.h>
#include <sys/stat.h>

static void a_long_message_keeps_its_cause(void **state G_GNUC_UNUSED)
{
	g_autofree char *path = g_strnfill(9000, 'x');
	struct ws_error err;

	assert_int_equal(ws_fail(&err, -ENOSPC, "cannot write '%s'", path), -ENOSPC);
	assert_true(g_str_has_prefix(err.message, "cannot write 'xx"));
	assert_true(g_str_has_suffix(err.message, "x': No space left on device"));
}

static void a_new_error_drops_the_old_hint(void **state G_GNUC_UNUSED)
{
	struct ws_error err;

	ws_hint(&err, "Try again.");
	assert_int_equal(ws_refuse(&err, 0, "no reason"), -EIO);
	assert_string_equal(err.hint, "");
	assert_int_equal(ws_fail(NULL, EPERM, "unheard"), -EPERM);
}

static void large_streams_do_not_deadlock(void **state G_GNUC_UNUSED)
{
	const size_t size = 1 << 20;
	g_autoptr(GBytes) input = g_bytes_new_take(g_strnfill(size, 'x'), size);
	const char *argv[] = { "sh", "-c", "cat; pwd >&2; exit 3", NULL };
	struct spawn spawn = { .argv = argv, .input = input, .cwd = "/" };
	scoped_result result = { 0 };

	assert_int_equal(spawn_run(&spawn, &result, NULL), 3);
	assert_true(g_bytes_equal(result.output, input));
	assert_string_equal(g_bytes_get_data(result.errors, NULL), "/\n");
}

static void a_signal_and_a_missing_program_are_told_apart(void **state G_GNUC_UNUSED)
{
	struct spawn killed = { .argv = (const char *[]){ "sh", "-c", "kill $$", NULL } };
	struct spawn missing = { .argv = (const char *[]){ "/nonexistent/tool", NULL } };
	struct ws_error err;

	assert_int_equal(spawn_run(&killed, NULL, &err), 128 + SIGTERM);
	assert_int_equal(spawn_run(&missing, NULL, &err), -ENOENT);
	assert_non_null(strstr(err.message, "/nonexistent/tool"));
}

static void places_follow_absolute_variables_only(void **state G_GNUC_UNUSED)
{
	struct places places;

	scratch_mkdir("home");
	g_setenv("HOME", scratch_symlink("link", "home"), true);
	g_setenv("XDG_STATE_HOME", "relative", true);
	g_setenv("XDG_CONFIG_HOME", scratch_path("settings"), true);
	assert_int_equal(places_find(&places, NULL), 0);
	assert_string_equal(places.home, scratch_path("home"));
	assert_string_equal(places.state, scratch_path("home/.local/state/cowfs"));
	assert_string_equal(places.config, scratch_path("settings/cowfs/config"));
	places_clear(&places);

	g_setenv("HOME", "relative", true);
	assert_int_equal(places_find(&places, NULL), -EINVAL);
}

static void a_runtime_directory_that_others_can_enter_is_refused(void **state G_GNUC_UNUSED)
{
	struct places places = { .runtime = (char *)scratch_path("run/cowfs") };
	struct ws_error err;

	assert_int_equal(places_make_runtime(&places, &err), 0);
	assert_return_code(chmod(places.runtime, 0711), errno);
	assert_int_equal(places_make_runtime(&places, &err), -EACCES);
	assert_non_null(strstr(err.hint, "XDG_RUNTIME_DIR"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_long_message_keeps_its_cause),
		cmocka_unit_test(a_new_error_drops_the_old_hint),
		cmocka_unit_test(large_streams_do_not_deadlock),
		cmocka_unit_test(a_signal_and_a_missing_program_are_told_apart),
		scratch_test(places_follow_absolute_variables_only),
		scratch_test(a_runtime_directory_that_others_can_enter_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
