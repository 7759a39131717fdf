#include "scratch.h"

#include "base/dirs.h"
#include "base/io.h"
#include "base/path.h"
#include "base/scoped.h"

#include <fcntl.h>
#include <sys/stat.h>

static char *root;
static GPtrArray *strings;

static const char *until_teardown(char *string)
{
	g_ptr_array_add(strings, string);
	return string;
}

int scratch_setup(void **state G_GNUC_UNUSED)
{
	g_autofree char *made = g_dir_make_tmp("unit.XXXXXX", NULL);

	if (!made)
		return -1;
	root = path_resolve(made);
	strings = g_ptr_array_new_with_free_func(g_free);
	return 0;
}

int scratch_teardown(void **state G_GNUC_UNUSED)
{
	int rc = dirs_remove(root);

	g_clear_pointer(&root, g_free);
	g_clear_pointer(&strings, g_ptr_array_unref);
	return rc;
}

const char *scratch_path(const char *name)
{
	return *name ? until_teardown(path_join(root, name)) : root;
}

static const char *path_with_parents(const char *name)
{
	const char *path = scratch_path(name);

	assert_return_code(g_mkdir_with_parents(until_teardown(path_parent(path)), 0755), errno);
	return path;
}

const char *scratch_mkdir(const char *name)
{
	const char *path = scratch_path(name);

	assert_return_code(g_mkdir_with_parents(path, 0755), errno);
	return path;
}

const char *scratch_write(const char *name, const char *text)
{
	return scratch_write_bytes(name, text, strlen(text));
}

const char *scratch_write_bytes(const char *name, const void *data, size_t size)
{
	const char *path = path_with_parents(name);
	scoped_fd fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	assert_return_code(fd, errno);
	assert_int_equal(write_all(fd, data, size), 0);
	return path;
}

const char *scratch_symlink(const char *name, const char *target)
{
	const char *path = path_with_parents(name);

	assert_return_code(symlink(target, path), errno);
	return path;
}

const char *scratch_read(const char *name)
{
	char *text = NULL;

	if (!g_file_get_contents(scratch_path(name), &text, NULL, NULL))
		fail_msg("cannot read '%s'", name);
	return until_teardown(text);
}

bool scratch_exists(const char *name)
{
	struct stat info;

	return lstat(scratch_path(name), &info) == 0;
}

void scratch_remove(const char *name)
{
	assert_int_equal(dirs_remove(scratch_path(name)), 0);
}
