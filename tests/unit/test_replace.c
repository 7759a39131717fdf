#include "support/scratch.h"

#include "apply/replace.h"
#include "base/scoped.h"

static int replace(const char *name, const char *text, const struct fingerprint *expected)
{
	scoped_fd source = real_open(scratch_write("source", text), O_RDONLY);

	return replace_real_file(scratch_path(name), source, S_IFREG | S_ISUID | 0644, expected,
				 NULL, NULL);
}

static struct file_info info_of(const char *name)
{
	struct file_info info;

	assert_int_equal(real_stat(scratch_path(name), &info), 0);
	return info;
}

static void a_new_file_gets_parents_and_no_setuid_bit(void **state G_GNUC_UNUSED)
{
	assert_int_equal(replace("a/b/token", "new", NULL), 0);
	assert_string_equal(scratch_read("a/b/token"), "new");
	assert_int_equal(info_of("a/b/token").mode, S_IFREG | 0644);
	assert_int_equal(info_of("a/b").mode, S_IFDIR | 0700);
}

static void a_replaced_file_keeps_its_permissions(void **state G_GNUC_UNUSED)
{
	chmod(scratch_write("token", "old"), 0600);
	assert_int_equal(replace("token", "new", NULL), 0);
	assert_string_equal(scratch_read("token"), "new");
	assert_int_equal(info_of("token").mode, S_IFREG | 0600);
}

static void a_file_that_is_not_the_expected_one_stays(void **state G_GNUC_UNUSED)
{
	scratch_write("token", "old");
	struct file_info info = info_of("token");
	struct fingerprint fingerprint = fingerprint_of(&info);

	assert_int_equal(replace("token", "new", &(struct fingerprint){ 0 }), -ESTALE);
	assert_int_equal(replace("token", "newer", &fingerprint), 0);
	assert_int_equal(replace("token", "newest", &fingerprint), -ESTALE);
	assert_string_equal(scratch_read("token"), "newer");
}

static void no_symlink_is_followed(void **state G_GNUC_UNUSED)
{
	scratch_write("dir/file", "old");
	scratch_symlink("to-dir", "dir");
	scratch_symlink("to-file", "dir/file");
	assert_true(replace("to-dir/file", "new", NULL) < 0);
	assert_true(replace("to-dir/more/file", "new", NULL) < 0);
	assert_true(replace("to-file", "new", NULL) < 0);
	assert_string_equal(scratch_read("dir/file"), "old");
	assert_false(scratch_exists("dir/more"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_new_file_gets_parents_and_no_setuid_bit),
		scratch_test(a_replaced_file_keeps_its_permissions),
		scratch_test(a_file_that_is_not_the_expected_one_stays),
		scratch_test(no_symlink_is_followed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
