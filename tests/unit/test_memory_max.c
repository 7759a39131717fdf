#include "support/scratch.h"

#include "sandbox/internal.h"

static void the_limit_is_that_of_the_own_cgroup(void **state G_GNUC_UNUSED)
{
	const char *root = scratch_path("cgroup");

	scratch_write("cgroup/limited.scope/memory.max", "1073741824\n");
	scratch_write("cgroup/free.scope/memory.max", "max\n");
	assert_int_equal(scope_memory_max("1:cpu:/\n0::/limited.scope\n", root), 1 << 30);
	assert_int_equal(scope_memory_max("0::/free.scope\n", root), INT64_MAX);
	assert_int_equal(scope_memory_max("0::/absent.scope\n", root), INT64_MAX);
	assert_int_equal(scope_memory_max("4:memory:/limited.scope\n", root), INT64_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(the_limit_is_that_of_the_own_cgroup),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
