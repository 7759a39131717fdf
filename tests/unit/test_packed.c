#include "support/scratch.h"

#include "base/io.h"
#include "store/packed.h"

#define VERSIONS 8
#define SIZE_FIRST 300000 /* more than delta.c compares at once */

static struct store *store;
static int64_t first;
static GBytes *expected[VERSIONS];

static int setup(void **state)
{
	return scratch_setup(state)
		       ?: store_create(&store, scratch_mkdir("layer"), scratch_path("contents"),
				       NULL);
}

static int teardown(void **state)
{
	for (int i = 0; i < VERSIONS; i++)
		g_clear_pointer(&expected[i], g_bytes_unref);
	g_clear_pointer(&store, store_close);
	return scratch_teardown(state);
}

static GBytes *read_version(int index)
{
	scoped_fd fd = content_open(store, first + index, O_RDONLY);
	GBytes *bytes = NULL;

	assert_true(fd >= 0);
	assert_int_equal(read_to_end(fd, SIZE_MAX, &bytes), 0);
	return bytes;
}

static void write_random(GRand *rand, int fd, int offset, int size)
{
	g_autofree char *data = g_malloc(size);

	for (int i = 0; i < size; i++)
		data[i] = (char)g_rand_int(rand);
	assert_int_equal(write_all_at(fd, data, size, offset), 0);
}

/* Each version is the one before with a write, a hole and a new size. */
static void make_versions(GRand *rand)
{
	first = store_counters(store)->next_content;
	store_counters(store)->next_content += VERSIONS;
	for (int i = 0; i < VERSIONS; i++) {
		scoped_fd fd = content_create(store, first + i);
		scoped_fd before = i ? content_open(store, first + i - 1, O_RDONLY) : -1;

		if (i)
			assert_int_equal(
				copy_data(fd, before,
					  SIZE_FIRST + g_rand_int_range(rand, -9999, 9999)),
				0);
		else
			write_random(rand, fd, 0, SIZE_FIRST);
		write_random(rand, fd, g_rand_int_range(rand, 0, SIZE_FIRST + 20000), 5000);
		fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			  g_rand_int_range(rand, 0, SIZE_FIRST), 9000);
		g_bytes_unref(expected[i]);
		expected[i] = read_version(i);
	}
}

static void pack_versions(void)
{
	for (int64_t content = first; content < first + VERSIONS - 1; content++) {
		scoped_fd delta = packed_prepare(store, content, content + 1);

		if (delta == -ECANCELED && content == first)
			skip(); /* This file system has reflinks. */
		assert_int_equal(packed_install(store, content, content + 1, delta), 0);
		assert_false(content_is_plain(store, content));
	}
}

static bool is_in_mask(int64_t content, void *mask)
{
	return content >= first && (*(unsigned *)mask >> (content - first) & 1);
}

static void assert_only(unsigned mask)
{
	for (int i = 0; i < VERSIONS; i++) {
		if (mask >> i & 1) {
			g_autoptr(GBytes) bytes = read_version(i);

			assert_true(g_bytes_equal(bytes, expected[i]));
		} else {
			assert_int_equal(content_open(store, first + i, O_PATH), -ENOENT);
		}
	}
}

static void any_versions_outlast_the_pruning_of_the_others(G_GNUC_UNUSED void **state)
{
	for (guint32 seed = 0; seed < 6; seed++) {
		g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
		unsigned mask = (1 << VERSIONS) - 1;

		make_versions(rand);
		pack_versions();
		assert_int_equal(packed_unpack(store, first + g_rand_int_range(rand, 0, VERSIONS)),
				 0);
		for (; mask; mask &= g_rand_int(rand)) {
			assert_int_equal(pool_prune(content_home(store),
						    (int)(first >> CONTENT_POOL_SHIFT), is_in_mask,
						    &mask),
					 __builtin_popcount(mask));
			assert_only(mask);
		}
	}
}

/* Whichever byte of its header or first range is wrong, a delta gives the right bytes or none. */
static void a_damaged_delta_never_gives_other_bytes(G_GNUC_UNUSED void **state)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);

	make_versions(rand);
	pack_versions();

	g_autofree char *path = delta_path(store, first + VERSIONS - 2);
	scoped_fd delta = open(path, O_RDWR | O_CLOEXEC);
	for (int at = 0; at < 64; at++) {
		g_autoptr(GBytes) bytes = NULL;
		unsigned char byte;

		assert_int_equal(read_all_at(delta, &byte, 1, at), 1);
		assert_int_equal(write_all_at(delta, &(unsigned char){ byte ^ 0x81 }, 1, at), 0);

		scoped_fd fd = content_open(store, first + VERSIONS - 2, O_RDONLY);
		if (fd != -EIO) {
			assert_int_equal(read_to_end(fd, SIZE_MAX, &bytes), 0);
			assert_true(g_bytes_equal(bytes, expected[VERSIONS - 2]));
		}
		assert_int_equal(write_all_at(delta, &byte, 1, at), 0);
	}
}

static void *unpack_and_pack(G_GNUC_UNUSED void *unused)
{
	for (int round = 0; round < 20; round++) {
		packed_unpack(store, first + VERSIONS - 2);

		scoped_fd delta = packed_prepare(store, first + VERSIONS - 2, first + VERSIONS - 1);
		packed_install(store, first + VERSIONS - 2, first + VERSIONS - 1, delta);
	}
	return NULL;
}

static void readers_are_unaffected_while_a_base_changes_its_form(G_GNUC_UNUSED void **state)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(2);

	make_versions(rand);
	pack_versions();

	GThread *writer = g_thread_new("packer", unpack_and_pack, NULL);
	for (int round = 0; round < 10; round++)
		assert_only((1 << VERSIONS) - 1);
	g_thread_join(writer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(any_versions_outlast_the_pruning_of_the_others,
						setup, teardown),
		cmocka_unit_test_setup_teardown(a_damaged_delta_never_gives_other_bytes, setup,
						teardown),
		cmocka_unit_test_setup_teardown(
			readers_are_unaffected_while_a_base_changes_its_form, setup, teardown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
