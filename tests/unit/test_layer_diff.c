#include "support/view.h"

#include "base/path.h"
#include "layer/diff.h"
#include "store/rows.h"

static struct store *store;
static const struct policy *policy;

static int setup(void **state)
{
	int rc = policies_setup(state);

	scratch_write("home/a", "first\n");
	scratch_write("home/dir/b", "second\n");
	scratch_write("home/dir/sub/c", "third\n");
	policy = policy_with("hide=~/dir/private");
	assert_int_equal(
		store_create(&store, scratch_mkdir("layer"), scratch_mkdir("contents"), NULL), 0);
	view_open(store, policy);
	return rc;
}

static int teardown(void **state)
{
	view_close();
	store_close(store);
	return policies_teardown(state);
}

#define scan_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

static int64_t freeze(void)
{
	view_close();
	assert_int_equal(store_begin(store), 0);
	int64_t generation = store_freeze(store);
	assert_int_equal(store_commit(store, false), 0);
	view_open(store, policy);
	return generation;
}

static struct layer_diff *scan_at(int64_t generation)
{
	struct layer_diff *diff = NULL;

	view_close();
	assert_int_equal(layer_diff_load(&diff, store, policy, generation, NULL), 0);
	return diff;
}

static char type_letter(const struct version *version)
{
	if (!version->mode)
		return '-';
	if (S_ISDIR(version->mode))
		return 'd';
	return S_ISLNK(version->mode) ? 'l' : 'f';
}

static const char *in_home(const char *path)
{
	return path_below(path, scratch_path("home"));
}

/*
 * Each touch in home whose sides differ: their types, its name, and "<NAME" if it came from there.
 */
static void assert_touches(const struct layer_diff *diff, const char *expected)
{
	g_autoptr(GString) found = g_string_new(NULL);

	for (guint i = 0; i < diff->entries->len; i++) {
		const struct diff_entry *entry = diff->entries->pdata[i];

		assert_ptr_equal(layer_diff_find(diff, entry->path), entry);
		if (version_identical(&entry->old, &entry->new) ||
		    (S_ISDIR(entry->old.mode) && S_ISDIR(entry->new.mode)))
			continue;
		g_string_append_printf(found, "%s%c%c %s", found->len ? ", " : "",
				       type_letter(&entry->old), type_letter(&entry->new),
				       in_home(entry->path));
		if (entry->came_from)
			g_string_append_printf(found, "<%s", in_home(entry->came_from));
	}
	assert_string_equal(found->str, expected);
}

static void assert_text(const struct version *version, const char *expected)
{
	g_autoptr(GBytes) bytes = NULL;

	assert_int_equal(version_read(store, version, &bytes), 0);
	assert_string_equal(g_bytes_get_data(bytes, NULL), expected);
}

static const struct diff_entry *touch_of(const struct layer_diff *diff, const char *name)
{
	const struct diff_entry *entry = layer_diff_find(diff, scratch_path(name));

	assert_non_null(entry);
	return entry;
}

static void what_is_below_a_directory_follows_it_at_once(void **state G_GNUC_UNUSED)
{
	view_write("home/new.txt", "");
	view_write("home/new/file", "");
	view_write("home/new-", "");
	view_write("home/gone", "");
	view_remove("home/gone");
	view_remove("home/a");
	view_symlink("home/a", "dir");
	view_remove("home/dir/b");
	scoped(layer_diff) diff = scan_at(GENERATION_NOW);

	assert_touches(diff, "fl a, f- dir/b, -d new, -f new/file, -f new-, -f new.txt");
	assert_ptr_equal(
		diff->entries->pdata[layer_diff_position(diff, scratch_path("home/new/a"))],
		touch_of(diff, "home/new/file"));
}

static void the_base_outlasts_an_outside_edit(void **state G_GNUC_UNUSED)
{
	view_write("home/a", "sandbox\n");
	scratch_write("home/a", "outside\n");
	scoped(layer_diff) diff = scan_at(GENERATION_NOW);

	assert_text(&touch_of(diff, "home/a")->old, "first\n");
	assert_text(&touch_of(diff, "home/a")->new, "sandbox\n");
}

static void a_moved_directory_carries_all_but_hidden_files(void **state G_GNUC_UNUSED)
{
	scratch_write("home/dir/private", "hidden\n");
	view_rename("home/dir", "home/moved");
	view_write("home/moved/b", "edited\n");
	scoped(layer_diff) diff = scan_at(GENERATION_NOW);
	const struct move *move = &g_array_index(diff->moves, struct move, 0);

	assert_touches(diff, "d- dir, f- dir/b, d- dir/sub, f- dir/sub/c, -d moved<dir, "
			     "-f moved/b<dir/b, -d moved/sub<dir/sub, -f moved/sub/c<dir/sub/c");
	assert_true(touch_of(diff, "home/dir/sub/c")->carried);
	assert_int_equal(diff->moves->len, 1);
	assert_string_equal(in_home(move->from), "dir");
	assert_string_equal(in_home(move->to), "moved");
}

static void a_moved_directory_may_be_made_anew(void **state G_GNUC_UNUSED)
{
	view_rename("home/dir/sub", "home/sub");
	view_write("home/dir/sub/c", "other\n");
	scoped(layer_diff) diff = scan_at(GENERATION_NOW);

	assert_touches(diff, "ff dir/sub/c, -d sub<dir/sub, -f sub/c<dir/sub/c");
	assert_text(&touch_of(diff, "home/dir/sub/c")->old, "third\n");
	assert_text(&touch_of(diff, "home/dir/sub/c")->new, "other\n");
}

static void a_move_and_its_reverse_leave_nothing(void **state G_GNUC_UNUSED)
{
	view_rename("home/dir", "home/moved");
	view_rename("home/a", "home/moved/a");
	view_rename("home/moved", "home/dir");
	view_rename("home/dir/a", "home/a");
	scoped(layer_diff) diff = scan_at(GENERATION_NOW);

	assert_touches(diff, "");
	assert_int_equal(diff->moves->len, 0);
}

static void hard_links_share_a_node(void **state G_GNUC_UNUSED)
{
	view_link("home/a", "home/twin");
	view_write("home/twin", "both\n");
	scoped(layer_diff) diff = scan_at(GENERATION_NOW);

	assert_touches(diff, "ff a, -f twin<a");
	assert_int_equal(touch_of(diff, "home/a")->new.node, touch_of(diff, "home/twin")->new.node);
}

static void the_view_answers_for_untouched_paths(void **state G_GNUC_UNUSED)
{
	struct version version;

	scratch_write("home/dir/private", "hidden\n");
	view_remove("home/dir/sub/c");
	view_remove("home/dir/sub");
	scratch_write("home/dir/sub/late", "unseen\n");
	scoped(layer_diff) diff = scan_at(GENERATION_NOW);

	assert_int_equal(layer_diff_view(diff, scratch_path("home/dir/b"), &version), 0);
	assert_text(&version, "second\n");
	assert_int_equal(layer_diff_view(diff, scratch_path("home/dir/private"), &version), 0);
	assert_int_equal(version.mode, 0);
	assert_int_equal(layer_diff_view(diff, scratch_path("home/dir/sub/late"), &version), 0);
	assert_int_equal(version.mode, 0);
}

static void a_directory_removed_outside_stays_only_for_what_it_holds(void **state G_GNUC_UNUSED)
{
	view_write("home/dir/new", "");
	view_write("home/dir/sub/gone", "");
	view_remove("home/dir/sub/gone");
	scratch_remove("home/dir");
	scoped(layer_diff) diff = scan_at(GENERATION_NOW);

	assert_touches(diff, "-d dir, -f dir/new");
}

static void generations_are_read_alone_or_against_each_other(void **state G_GNUC_UNUSED)
{
	view_write("home/a", "earlier\n");
	view_write("home/kept", "kept\n");
	view_write("home/dropped", "dropped\n");
	view_write("home/named", "named\n");
	int64_t earlier = freeze();

	view_write("home/a", "later\n");
	view_remove("home/dropped");
	view_rename("home/named", "home/renamed");
	view_remove("home/dir/b");
	scoped(layer_diff) then = scan_at(earlier);
	scoped(layer_diff) between = NULL;

	assert_touches(then, "ff a, -f dropped, -f kept, -f named");
	assert_int_equal(
		layer_diff_between(&between, store, policy, earlier, GENERATION_NOW, NULL, NULL),
		0);
	assert_touches(between, "ff a, f- dir/b, f- dropped, f- named, -f renamed<named");
	assert_text(&touch_of(between, "home/a")->old, "earlier\n");
}

static void a_tree_of_endless_paths_is_refused_by_name(void **state G_GNUC_UNUSED)
{
	g_autofree char *name = g_strnfill(255, 'x');
	struct node_row dir = { .flags = NODE_UPPER_DATA, .mode = S_IFDIR | 0755, .names = 1 };
	struct layer_diff *diff = NULL;
	struct ws_error err;

	view_close();
	assert_int_equal(store_begin(store), 0);
	for (dir.id = ROOT_NODE + 1; dir.id < 2100; dir.id++) {
		assert_int_equal(node_put(store, &dir), 0);
		assert_int_equal(entry_put(store, dir.id - 1, name, dir.id), 0);
	}
	assert_int_equal(store_commit(store, false), 0);
	assert_int_equal(layer_diff_load(&diff, store, policy, GENERATION_NOW, &err),
			 -ENAMETOOLONG);
	assert_mentions(err.message, "/xxxx");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scan_test(what_is_below_a_directory_follows_it_at_once),
		scan_test(the_base_outlasts_an_outside_edit),
		scan_test(a_moved_directory_carries_all_but_hidden_files),
		scan_test(a_moved_directory_may_be_made_anew),
		scan_test(a_move_and_its_reverse_leave_nothing),
		scan_test(hard_links_share_a_node),
		scan_test(the_view_answers_for_untouched_paths),
		scan_test(a_directory_removed_outside_stays_only_for_what_it_holds),
		scan_test(generations_are_read_alone_or_against_each_other),
		scan_test(a_tree_of_endless_paths_is_refused_by_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
