#include "support/scratch.h"

#include "sandbox/internal.h"

#include <glib.h>

static void assert_obstacle(const char *in_cause, const char *in_fix)
{
	const struct obstacle *obstacle = machine_namespace_obstacle(scratch_path(""));

	assert_non_null(obstacle);
	assert_non_null(strstr(obstacle->cause, in_cause));
	assert_non_null(strstr(obstacle->fix, in_fix));
}

static void open_settings_are_no_obstacle(void **state)
{
	(void)state;
	scratch_write("proc/sys/user/max_user_namespaces", "10000\n");
	scratch_write("proc/sys/kernel/unprivileged_userns_clone", "1\n");
	scratch_write("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "0\n");
	assert_null(machine_namespace_obstacle(scratch_path("")));
}

static void each_closed_setting_has_its_fix(void **state)
{
	(void)state;
	scratch_write("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n");
	assert_obstacle("AppArmor", "apparmor_parser");
	scratch_write("proc/sys/kernel/unprivileged_userns_clone", "0\n");
	assert_obstacle("root only", "unprivileged_userns_clone=1");
	scratch_write("proc/sys/user/max_user_namespaces", "0\n");
	assert_obstacle("switched off", "max_user_namespaces=");
}

static void the_fix_for_nesting_fits_the_cause(void **state)
{
	(void)state;
	g_autofree char *unknown = machine_nesting_fix(scratch_path(""), false);
	scratch_write("etc/apparmor.d/bwrap-userns-restrict", "");
	g_autofree char *ubuntu = machine_nesting_fix(scratch_path(""), false);
	g_autofree char *root = machine_nesting_fix(scratch_path(""), true);

	assert_non_null(strstr(unknown, "dmesg"));
	assert_non_null(strstr(ubuntu, "--remove /etc/apparmor.d/bwrap-userns-restrict"));
	assert_non_null(strstr(root, "other than root"));
}

static void a_container_is_told_its_options(void **state)
{
	(void)state;
	assert_null(machine_container_fix(scratch_path("")));
	scratch_write(".dockerenv", "");
	assert_non_null(strstr(machine_container_fix(scratch_path("")), "--device /dev/fuse"));
}

static void the_install_command_fits_the_distribution(void **state)
{
	(void)state;
	g_autofree char *unknown = machine_install_command(scratch_path(""), "fuse3");
	scratch_write("usr/bin/pacman", "");
	g_autofree char *arch = machine_install_command(scratch_path(""), "fuse3");

	assert_non_null(strstr(unknown, "fuse3"));
	assert_string_equal(arch, "sudo pacman -S fuse3");
}

static void versions_are_found_and_compared_by_number(void **state)
{
	g_autofree char *fuse = version_find("fusermount3 version: 3.14.0\n");
	g_autofree char *kernel = version_find("5.15.0-91-generic");

	(void)state;
	assert_string_equal(fuse, "3.14.0");
	assert_string_equal(kernel, "5.15.0");
	assert_null(version_find("fusermount3."));
	assert_true(version_at_least("5.15.0", "5.6"));
	assert_true(version_at_least("0.12.0", "0.5"));
	assert_true(version_at_least("5.6", "5.6"));
	assert_false(version_at_least("5.4.200", "5.6"));
	assert_false(version_at_least("2.9.5", "2.34"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(open_settings_are_no_obstacle),
		scratch_test(each_closed_setting_has_its_fix),
		scratch_test(the_fix_for_nesting_fits_the_cause),
		scratch_test(a_container_is_told_its_options),
		scratch_test(the_install_command_fits_the_distribution),
		cmocka_unit_test(versions_are_found_and_compared_by_number),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
