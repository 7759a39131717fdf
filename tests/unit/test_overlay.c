#include "support/view.h"

#include "base/dirs.h"
#include "base/io.h"
#include "overlay/overlay.h"
#include "store/rows.h"

#include <stdio.h>

static struct store *store;
static const struct policy *policy;
static GString *noticed; /* names; written only under the tree's lock */

static void take_invalidation(const struct invalidation *invalidation, G_GNUC_UNUSED void *context)
{
	if (invalidation->name)
		g_string_append_printf(noticed, "%s%s ", invalidation->name,
				       invalidation->gently ? "(gently)" : "");
}

static void take_suggestion(const char *path)
{
	g_string_append_printf(noticed, "list:%s ", strrchr(path, '/') + 1);
}

static void take_stat(const char *path)
{
	g_string_append_printf(noticed, "stat:%s ", strrchr(path, '/') + 1);
}

static void reopen(void)
{
	const struct overlay_observer observer = { .invalidation = take_invalidation,
						   .suggest_relisting = take_suggestion,
						   .suggest_stat = take_stat };

	view_close();
	view_open_observed(store, policy, &observer);
}

static int setup(void **state)
{
	int rc = policies_setup(state);

	scratch_write("home/a", "first\n");
	scratch_write("home/dir/b", "second\n");
	scratch_write("home/dir/private", "secret\n");
	scratch_write("home/fixed/c", "third\n");
	scratch_write("home/shared", "");
	policy = policy_with("hide=~/dir/private ro=@/home/fixed share=@/home/shared");
	noticed = g_string_new(NULL);
	assert_int_equal(
		store_create(&store, scratch_mkdir("layer"), scratch_mkdir("contents"), NULL), 0);
	reopen();
	return rc;
}

static int teardown(void **state)
{
	view_close();
	store_close(store);
	g_string_free(noticed, true);
	return policies_teardown(state);
}

#define overlay_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

static void assert_node_holds(struct node *node, const char *text)
{
	struct open_file *file = NULL;
	char bytes[100] = "";
	int fd = overlay_borrow_file(view_tree(), node, &file);

	assert_true(fd >= 0 && read_all_at(fd, bytes, sizeof(bytes) - 1, 0) >= 0);
	overlay_return_file(view_tree(), file);
	assert_string_equal(bytes, text);
}

static int look_up(const char *dir, const char *name, struct found *found)
{
	return overlay_lookup(view_tree(), view_node(dir), name, found);
}

static struct file_info info_of(const char *name)
{
	struct found found = { 0 };

	assert_int_equal(overlay_getattr(view_tree(), view_node(name), &found), 0);
	return found.info;
}

static void a_write_outlasts_the_tree_and_spares_the_real_file(G_GNUC_UNUSED void **state)
{
	view_write("home/a", "changed\n");
	reopen();
	assert_node_holds(view_node("home/a"), "changed\n");
	assert_string_equal(scratch_read("home/a"), "first\n");
}

static void a_file_keeps_its_real_inode_number(G_GNUC_UNUSED void **state)
{
	struct file_info real;

	assert_int_equal(real_stat(scratch_path("home/a"), &real), 0);
	view_write("home/a", "changed\n");
	view_rename("home/a", "home/dir/moved");
	reopen();
	assert_int_equal(info_of("home/dir/moved").ino, real.ino);
}

static void moving_a_real_directory_copies_and_reveals_nothing(G_GNUC_UNUSED void **state)
{
	int64_t before = dirs_size(scratch_path("contents"));
	struct found found;

	view_rename("home/dir", "home/moved");
	reopen();
	assert_node_holds(view_node("home/moved/b"), "second\n");
	assert_int_equal(look_up("home", "dir", &found), -ENOENT);
	assert_int_equal(look_up("home/moved", "private", &found), -ENOENT);
	assert_true(found.hidden);
	assert_int_equal(dirs_size(scratch_path("contents")), before);
}

static void real_hard_links_are_one_file(G_GNUC_UNUSED void **state)
{
	assert_int_equal(link(scratch_path("home/a"), scratch_path("home/dir/twin")), 0);
	view_write("home/a", "changed\n");
	reopen();
	assert_node_holds(view_node("home/dir/twin"), "changed\n");
	assert_int_equal(info_of("home/a").nlink, 2);
}

static void a_deleted_file_can_be_read_while_it_is_held(G_GNUC_UNUSED void **state)
{
	view_write("home/new", "kept\n");
	struct node *node = view_node("home/new");

	view_remove("home/new");
	assert_int_equal(overlay_save(view_tree(), false, NULL), 0);
	assert_node_holds(node, "kept\n");
}

static void a_replaced_real_file_is_another_node(G_GNUC_UNUSED void **state)
{
	struct node *old = view_node("home/a");

	assert_node_holds(old, "first\n");
	assert_int_equal(rename(scratch_write("home/next", "newer\n"), scratch_path("home/a")), 0);
	assert_ptr_not_equal(view_node("home/a"), old);
	assert_node_holds(view_node("home/a"), "newer\n");
	assert_node_holds(old, "first\n");
}

static void an_outside_edit_gives_notice(G_GNUC_UNUSED void **state)
{
	struct found found;

	assert_int_equal(look_up("home/dir", "later", &found), -ENOENT);
	assert_true(found.name_cacheable);
	scratch_write("home/dir/later", "");
	overlay_catch_up(view_tree());
	view_close();
	assert_mentions(noticed->str, "later ");
}

static void a_shared_file_keeps_its_mount_when_it_is_written(G_GNUC_UNUSED void **state)
{
	view_node("home/shared");
	scratch_write("home/shared", "text\n");
	overlay_catch_up(view_tree());
	view_close();
	assert_mentions(noticed->str, "shared(gently) ");
}

static void a_read_only_place_takes_no_change(G_GNUC_UNUSED void **state)
{
	struct node *home = view_node("home"), *fixed = view_node("home/fixed");
	struct overlay *overlay = view_tree();

	assert_int_equal(overlay_write(overlay, view_node("home/fixed/c"), "x", 1, 0, WRITE_AT),
			 -EROFS);
	assert_int_equal(overlay_unlink(overlay, fixed, "c"), -EROFS);
	assert_int_equal(overlay_rename(overlay, home, "a", fixed, "a", 0), -EROFS);
	assert_int_equal(overlay_rename(overlay, home, "fixed", home, "free", 0), -EROFS);
}

static void a_reload_shows_edited_rows_in_the_same_node(G_GNUC_UNUSED void **state)
{
	scoped_node_row row = { 0 };

	view_write("home/new", "text\n");
	struct node *node = view_node("home/new");
	assert_int_equal(overlay_save(view_tree(), false, NULL), 0);

	assert_int_equal(store_begin(store), 0);
	store_freeze(store);
	assert_int_equal(
		node_get(store, GENERATION_NOW, store_counters(store)->next_node - 1, &row), 1);
	row.mode = S_IFREG | 0700;
	assert_int_equal(node_put(store, &row), 0);
	assert_int_equal(store_commit(store, false), 0);

	assert_int_equal(overlay_reload(view_tree(), NULL), 0);
	assert_ptr_equal(view_node("home/new"), node);
	assert_int_equal(info_of("home/new").mode, S_IFREG | 0700);
}

struct cursor {
	char *name;
	int64_t next;
};

static bool take_one(const char *name, G_GNUC_UNUSED const struct found *found, int64_t next,
		     void *context)
{
	struct cursor *cursor = context;

	if (cursor->name)
		return false;
	*cursor = (struct cursor){ g_strdup(name), next };
	return true;
}

static void a_listing_misses_no_name_while_others_are_deleted(G_GNUC_UNUSED void **state)
{
	struct cursor cursor = { 0 };
	int deleted = 0;

	for (int i = 0; i < 20; i++) {
		g_autofree char *name = g_strdup_printf("home/many/%d", i);

		if (i < 10)
			scratch_write(name, "");
		else
			view_write(name, "");
	}
	struct node *dir = view_node("home/many");
	while (overlay_list(view_tree(), dir, cursor.next, take_one, &cursor) == 0 && cursor.name) {
		g_autofree char *name = g_steal_pointer(&cursor.name);

		deleted += name[0] != '.' && overlay_unlink(view_tree(), dir, name) == 0;
	}
	assert_int_equal(deleted, 20);
	view_remove("home/many");
}

static bool count_with_attrs(G_GNUC_UNUSED const char *name, const struct found *found,
			     G_GNUC_UNUSED int64_t next, void *count)
{
	*(int *)count += found->node != NULL;
	return true;
}

static int listed_with_attrs(const char *dir)
{
	int count = 0;

	assert_int_equal(overlay_list(view_tree(), view_node(dir), 0, count_with_attrs, &count), 0);
	return count;
}

static void a_directory_whose_files_were_read_is_listed_again(G_GNUC_UNUSED void **state)
{
	scratch_write("home/three/x", "x");
	scratch_write("home/three/y", "y");
	scratch_write("home/three/z", "z");
	assert_int_equal(listed_with_attrs("home/three"), 3);
	assert_node_holds(view_node("home/three/x"), "x");
	assert_node_holds(view_node("home/three/y"), "y");

	overlay_catch_up(view_tree());
	assert_non_null(strstr(noticed->str, "stat:x list:three "));
	assert_int_equal(listed_with_attrs("home/three"), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		overlay_test(a_write_outlasts_the_tree_and_spares_the_real_file),
		overlay_test(a_file_keeps_its_real_inode_number),
		overlay_test(moving_a_real_directory_copies_and_reveals_nothing),
		overlay_test(real_hard_links_are_one_file),
		overlay_test(a_deleted_file_can_be_read_while_it_is_held),
		overlay_test(a_replaced_real_file_is_another_node),
		overlay_test(an_outside_edit_gives_notice),
		overlay_test(a_shared_file_keeps_its_mount_when_it_is_written),
		overlay_test(a_read_only_place_takes_no_change),
		overlay_test(a_reload_shows_edited_rows_in_the_same_node),
		overlay_test(a_listing_misses_no_name_while_others_are_deleted),
		overlay_test(a_directory_whose_files_were_read_is_listed_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
