#include "view.h"

#include "base/path.h"

static struct overlay *overlay;

void view_open(const struct store *store, const struct policy *policy)
{
	view_open_observed(store, policy, NULL);
}

void view_open_observed(const struct store *store, const struct policy *policy,
			const struct overlay_observer *observer)
{
	const struct overlay_rules rules = { .policy = policy };

	assert_int_equal(overlay_open(&overlay, store, scratch_path(""), &rules, observer, NULL),
			 0);
}

struct overlay *view_tree(void)
{
	return overlay;
}

void view_close(void)
{
	if (overlay)
		assert_int_equal(overlay_save(overlay, false, NULL), 0);
	g_clear_pointer(&overlay, overlay_close);
}

/* With a mode, creates what is missing. */
static struct node *child(struct node *dir, const char *name, uint32_t mode, const char *target)
{
	const struct new_file file = { mode, getuid(), getgid(), 0, target };
	struct found found = { 0 };
	int rc = overlay_lookup(overlay, dir, name, &found);

	if (rc == -ENOENT && mode)
		rc = overlay_create(overlay, dir, name, &file, &found);
	assert_int_equal(rc, 0);
	return found.node;
}

static struct node *parent_of(const char *name)
{
	g_auto(GStrv) names = g_strsplit(scratch_path(name) + 1, "/", 0);
	struct node *dir = overlay_root(overlay);

	for (int i = 0; names[i + 1]; i++)
		dir = child(dir, names[i], S_IFDIR | 0755, NULL);
	return dir;
}

static struct node *node_at(const char *name, uint32_t mode)
{
	return child(parent_of(name), path_name(name), mode, NULL);
}

struct node *view_node(const char *name)
{
	return node_at(name, 0);
}

static void set_attributes(struct node *node, unsigned fields, struct file_info values)
{
	struct found found = { 0 };

	assert_int_equal(overlay_setattr(overlay, node, fields, &values, &found), 0);
}

void view_write(const char *name, const char *text)
{
	struct node *node = node_at(name, S_IFREG | 0644);

	set_attributes(node, SET_SIZE, (struct file_info){ .size = 0 });
	if (*text)
		assert_int_equal(overlay_write(overlay, node, text, strlen(text), 0, WRITE_AT),
				 strlen(text));
}

void view_mkdir(const char *name)
{
	node_at(name, S_IFDIR | 0755);
}

void view_symlink(const char *name, const char *target)
{
	child(parent_of(name), path_name(name), S_IFLNK | 0777, target);
}

static uint32_t type_of(struct node *node)
{
	struct found found = { 0 };

	assert_int_equal(overlay_getattr(overlay, node, &found), 0);
	return found.info.mode & S_IFMT;
}

void view_chmod(const char *name, mode_t permissions)
{
	struct node *node = node_at(name, 0);

	set_attributes(node, SET_MODE, (struct file_info){ .mode = type_of(node) | permissions });
}

void view_link(const char *name, const char *new_name)
{
	struct found found = { 0 };

	assert_int_equal(overlay_link(overlay, node_at(name, 0), parent_of(new_name),
				      path_name(new_name), &found),
			 0);
}

void view_rename(const char *name, const char *new_name)
{
	node_at(name, 0);
	assert_int_equal(overlay_rename(overlay, parent_of(name), path_name(name),
					parent_of(new_name), path_name(new_name), 0),
			 0);
}

void view_remove(const char *name)
{
	bool is_dir = S_ISDIR(type_of(node_at(name, 0)));

	assert_int_equal((is_dir ? overlay_rmdir : overlay_unlink)(overlay, parent_of(name),
								   path_name(name)),
			 0);
}
