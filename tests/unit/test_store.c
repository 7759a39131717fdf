#include "support/policies.h"

#include "base/io.h"
#include "store/content.h"
#include "store/repair.h"
#include "store/rows.h"
#include "store/sql.h"

static struct store *store;

static int setup(void **state)
{
	return scratch_setup(state)
		       ?: store_create(&store, scratch_mkdir("layer"), scratch_path("contents"),
				       NULL);
}

static int teardown(void **state)
{
	g_clear_pointer(&store, store_close);
	return scratch_teardown(state);
}

#define store_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

/* Gives name to node, or with -1 removes its entry, in a generation that it returns. */
static int64_t name_in_generation(const char *name, int64_t node)
{
	assert_int_equal(store_begin(store), 0);
	assert_int_equal(node < 0 ? entry_remove(store, ROOT_NODE, name)
				  : entry_put(store, ROOT_NODE, name, node),
			 0);
	int64_t generation = store_freeze(store);
	assert_int_equal(store_commit(store, false), 0);
	return generation;
}

static int64_t node_named(const char *name, int64_t generation)
{
	int64_t node = 0;

	return entry_get(store, generation, ROOT_NODE, name, &node) > 0 ? node : -1;
}

static void each_generation_keeps_its_rows(G_GNUC_UNUSED void **state)
{
	const char *name = "not \xff UTF-8";
	int64_t made = name_in_generation(name, 7);
	int64_t deleted = name_in_generation(name, WHITEOUT);
	int64_t dropped = name_in_generation(name, -1);

	name_in_generation(name, 9);
	assert_int_equal(node_named(name, made - 1), -1);
	assert_int_equal(node_named(name, made), 7);
	assert_int_equal(node_named(name, deleted), WHITEOUT);
	assert_int_equal(node_named(name, dropped), -1);
	assert_int_equal(node_named(name, GENERATION_NOW), 9);
}

static void an_aborted_transaction_leaves_nothing(G_GNUC_UNUSED void **state)
{
	assert_int_equal(store_begin(store), 0);
	int64_t generation = store_freeze(store);
	assert_int_equal(entry_put(store, ROOT_NODE, "name", 7), 0);
	store_abort(store);

	assert_int_equal(node_named("name", GENERATION_NOW), -1);
	assert_int_equal(store_load_counters(store), 0);
	assert_int_equal(store_counters(store)->generation, generation);
}

static void a_new_generation_freezes_contents(G_GNUC_UNUSED void **state)
{
	struct counters *counters = store_counters(store);
	int64_t before = counters->next_content++;

	assert_false(content_is_frozen(counters, before));
	store_freeze(store);
	int64_t after = counters->next_content++;
	assert_true(content_is_frozen(counters, before));
	assert_false(content_is_frozen(counters, after));
}

static void repair_gives_a_file_the_size_of_its_content(G_GNUC_UNUSED void **state)
{
	scoped_node_row found = { 0 };

	assert_int_equal(store_begin(store), 0);
	struct node_row row = { .id = 2, .mode = S_IFREG, .names = 1, .size = 100 };
	row.content = store_counters(store)->next_content++;
	scoped_fd fd = content_create(store, row.content);
	assert_int_equal(write_all(fd, "four", 4), 0);
	assert_int_equal(node_put(store, &row), 0);

	assert_int_equal(store_repair_sizes(store), 0);
	assert_int_equal(node_get(store, GENERATION_NOW, row.id, &found), 1);
	assert_int_equal(found.size, 4);
	store_abort(store);
}

static void a_newer_format_is_refused_by_name(G_GNUC_UNUSED void **state)
{
	struct store *again = NULL;
	struct ws_error err = { 0 };

	assert_int_equal(sql_script(store, "PRAGMA user_version = 99"), 0);
	assert_int_equal(store_reopen(&again, store, &err), -EPROTONOSUPPORT);
	assert_mentions(err.message, "format 99");
}

static void a_setting_that_cannot_be_read_is_not_absent(G_GNUC_UNUSED void **state)
{
	char *value = NULL;

	assert_int_equal(store_setting(store, "absent", &value), 0);
	assert_null(value);
	assert_int_equal(sql_script(store, "DROP TABLE setting"), 0);
	assert_true(store_setting(store, "absent", &value) < 0);
}

static void a_link_that_a_killed_writer_left_is_not_written_through(G_GNUC_UNUSED void **state)
{
	const char *real = scratch_path("pack");
	int64_t content = store_counters(store)->next_content + 1;
	struct stat st;

	assert_int_equal(write_file(real, "PACK", 4), 0);
	scoped_fd source = open(real, O_RDONLY | O_CLOEXEC);

	assert_int_equal(content_link(store, content, source), 0);
	scoped_fd reused = content_create(store, content);

	assert_int_equal(write_all(reused, "x", 1), 0);
	assert_int_equal(stat(real, &st), 0);
	assert_int_equal(st.st_size, 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		store_test(each_generation_keeps_its_rows),
		store_test(an_aborted_transaction_leaves_nothing),
		store_test(a_new_generation_freezes_contents),
		store_test(repair_gives_a_file_the_size_of_its_content),
		store_test(a_newer_format_is_refused_by_name),
		store_test(a_setting_that_cannot_be_read_is_not_absent),
		store_test(a_link_that_a_killed_writer_left_is_not_written_through),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
