#include "support/scratch.h"

#include "policy/system.h"

#include <glib.h>

#define LOCAL "root:x:0:0::/root:/bin/sh\n# a remark\nlocal:x:1000:5000::/home/local:/bin/sh\n"

static struct passwd *directory_service(uid_t uid)
{
	static char name[] = "remote", full_name[] = "Room 1:2", home[] = "/home/remote";
	static char shell[] = "/bin/bash", hash[] = "made-up";
	static struct passwd user = { name, hash, 5000, 100, full_name, home, shell };

	return uid <= 5000 ? &user : NULL;
}

static void a_listed_user_needs_no_new_file(void **state G_GNUC_UNUSED)
{
	assert_null(account_add(LOCAL, 0, directory_service));
	assert_null(account_add(LOCAL, 1000, directory_service));
}

static void a_user_from_a_directory_gets_a_line(void **state G_GNUC_UNUSED)
{
	g_autofree char *text = account_add(LOCAL, 5000, directory_service);

	assert_string_equal(text, "remote:x:5000:100:Room 1 2:/home/remote:/bin/bash\n" LOCAL);
}

static void a_user_without_a_name_stays_so(void **state G_GNUC_UNUSED)
{
	assert_null(account_add(LOCAL, 6000, directory_service));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_listed_user_needs_no_new_file),
		cmocka_unit_test(a_user_from_a_directory_gets_a_line),
		cmocka_unit_test(a_user_without_a_name_stays_so),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
