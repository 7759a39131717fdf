#include "support/scratch.h"

#include "base/dirs.h"
#include "base/io.h"
#include "base/real.h"
#include "base/scoped.h"
#include "base/xattrs.h"

#define GIB (INT64_C(1) << 30)

static int create(const char *name)
{
	int fd = open(scratch_write(name, ""), O_RDWR | O_CLOEXEC);

	assert_return_code(fd, errno);
	return fd;
}

/* Returns the path of the innermost directory. */
static char *make_deep_tree(const char *name, int depth)
{
	GString *path = g_string_new(scratch_mkdir(name));
	scoped_fd dir = real_open(path->str, O_PATH);

	while (depth-- > 0) {
		scoped_fd parent = take_fd(&dir);

		assert_return_code(mkdirat(parent, "dir", 0755), errno);
		dir = openat(parent, "dir", O_PATH | O_CLOEXEC);
		g_string_append(path, "/dir");
	}
	return g_string_free(path, false);
}

static void no_symlink_is_followed(void **state G_GNUC_UNUSED)
{
	g_autofree char *target = NULL;
	g_autoptr(GPtrArray) names = NULL;
	struct file_info info;

	scratch_write("dir/file", "x");
	scratch_symlink("link", "dir");
	assert_true(real_is_missing(real_open(scratch_path("link/file"), O_RDONLY)));
	assert_true(real_is_missing(real_list(scratch_path("link"), &names)));
	assert_int_equal(real_stat(scratch_path("link"), &info), 0);
	assert_true(S_ISLNK(info.mode));
	assert_int_equal(real_readlink(scratch_path("link"), &target), 0);
	assert_string_equal(target, "dir");
}

static void a_tree_deeper_than_path_max_is_reached_and_removed(void **state G_GNUC_UNUSED)
{
	g_autofree char *innermost = make_deep_tree("top", 3000);
	struct file_info info;

	assert_int_equal(real_stat(innermost, &info), 0);
	assert_true(S_ISDIR(info.mode));
	assert_int_equal(dirs_remove(scratch_path("top")), 0);
	assert_false(scratch_exists("top"));
}

static void a_listing_has_every_name_but_the_dots(void **state G_GNUC_UNUSED)
{
	g_autoptr(GPtrArray) names = NULL;

	for (int i = 0; i < 300; i++) {
		g_autofree char *name = g_strdup_printf("dir/%0200d", i);

		scratch_write(name, "");
	}
	assert_int_equal(real_list(scratch_path("dir"), &names), 0);
	assert_int_equal(names->len, 300);
}

static void removal_opens_locked_directories_and_spares_link_targets(void **state G_GNUC_UNUSED)
{
	scratch_write("kept/file", "x");
	scratch_write("top/locked/file", "x");
	scratch_symlink("top/link", "../kept");
	assert_return_code(chmod(scratch_path("top/locked"), 0), errno);
	assert_int_equal(dirs_remove(scratch_path("top")), 0);
	assert_false(scratch_exists("top"));
	assert_true(scratch_exists("kept/file"));
	assert_int_equal(dirs_remove(scratch_path("top")), 0);
}

static void a_copy_keeps_holes(void **state G_GNUC_UNUSED)
{
	scoped_fd source = create("source");
	scoped_fd target = create("dir/target");

	assert_int_equal(write_all_at(source, "middle", 6, 50 * GIB), 0);
	assert_return_code(ftruncate(source, 100 * GIB), errno);
	assert_int_equal(copy_data(target, source, 100 * GIB), 0);
	assert_int_equal(same_data(source, target), 1);
	assert_in_range(dirs_size(scratch_path("dir")), 1, 1 << 22);

	assert_int_equal(write_all_at(target, "x", 1, 70 * GIB), 0);
	assert_int_equal(same_data(source, target), 0);
}

static void a_hole_equals_written_zeros(void **state G_GNUC_UNUSED)
{
	static const char zeros[8192];
	scoped_fd hollow = create("hollow");
	scoped_fd solid = create("solid");

	assert_int_equal(same_data(hollow, solid), 1);
	assert_int_equal(write_all(solid, zeros, sizeof(zeros)), 0);
	assert_int_equal(same_data(hollow, solid), 0);
	assert_return_code(ftruncate(hollow, sizeof(zeros)), errno);
	assert_int_equal(same_data(hollow, solid), 1);
}

static void reading_stops_at_the_limit(void **state G_GNUC_UNUSED)
{
	scoped_fd fd = real_open(scratch_write("file", "12345"), O_RDONLY);
	g_autoptr(GBytes) bytes = NULL;

	assert_int_equal(read_to_end(fd, 4, &bytes), -EFBIG);
	lseek(fd, 0, SEEK_SET);
	assert_int_equal(read_to_end(fd, 5, &bytes), 0);
	assert_string_equal(g_bytes_get_data(bytes, NULL), "12345");
}

static void a_fingerprint_sees_a_write_but_not_a_new_link(void **state G_GNUC_UNUSED)
{
	struct file_info before = { .ino = 7, .size = 3, .mtime = 10, .ctime = 10, .nlink = 1 };
	struct file_info after = before;
	struct fingerprint fingerprint = fingerprint_of(&before);

	assert_true(fingerprint_matches(&fingerprint, &after));
	after.ctime++;
	assert_false(fingerprint_matches(&fingerprint, &after));
	after.nlink++;
	assert_true(fingerprint_matches(&fingerprint, &after));
	fingerprint.nlink++;
	assert_true(fingerprint_matches(&fingerprint, &after));
	after.mtime++;
	assert_false(fingerprint_matches(&fingerprint, &after));
	assert_false(fingerprint_matches(&(struct fingerprint){ 0 }, &(struct file_info){ 0 }));
}

static void times_before_1970_and_far_ahead_keep_their_order(void **state G_GNUC_UNUSED)
{
	struct timespec early = time_to_timespec(time_from_parts(-5, 1));

	assert_int_equal(early.tv_sec, -5);
	assert_int_equal(early.tv_nsec, 1);
	assert_true(time_from_parts(INT64_MAX, 999999999) > time_now());
}

static void an_attribute_is_set_replaced_and_removed(void **state G_GNUC_UNUSED)
{
	g_autoptr(GBytes) empty = xattrs_with(NULL, (struct xattr){ "user.a", "", 0 });
	g_autoptr(GBytes) binary = xattrs_with(empty, (struct xattr){ "user.a", "x\0y", 3 });
	struct xattr found;

	assert_true(xattrs_find(empty, "user.a", &found));
	assert_int_equal(found.size, 0);
	assert_true(xattrs_find(binary, "user.a", &found));
	assert_memory_equal(found.value, "x\0y", 3);
	assert_false(xattrs_find(binary, "user.", &found));
	assert_null(xattrs_with(binary, (struct xattr){ .name = "user.a" }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(no_symlink_is_followed),
		scratch_test(a_tree_deeper_than_path_max_is_reached_and_removed),
		scratch_test(a_listing_has_every_name_but_the_dots),
		scratch_test(removal_opens_locked_directories_and_spares_link_targets),
		scratch_test(a_copy_keeps_holes),
		scratch_test(a_hole_equals_written_zeros),
		scratch_test(reading_stops_at_the_limit),
		cmocka_unit_test(a_fingerprint_sees_a_write_but_not_a_new_link),
		cmocka_unit_test(times_before_1970_and_far_ahead_keep_their_order),
		cmocka_unit_test(an_attribute_is_set_replaced_and_removed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
