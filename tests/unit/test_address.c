#include "support/scratch.h"

#include "net/acl.h"
#include "net/address.h"

#include <sys/resource.h>

static void assert_class(enum address_class class, const char *list)
{
	g_auto(GStrv) texts = g_strsplit(list, " ", -1);

	for (char **text = texts; *text; text++) {
		union address address;

		assert_true(address_parse(&address, *text));
		if (address_classify(&address) != class)
			fail_msg("%s has class %d", *text, address_classify(&address));
	}
}

static void loopback_has_many_spellings(G_GNUC_UNUSED void **state)
{
	assert_class(ADDRESS_LOOPBACK, "127.0.0.1 127.255.3.4 0.0.0.0 ::1 :: ::ffff:127.0.0.1");
}

static void private_ranges_end_where_they_should(G_GNUC_UNUSED void **state)
{
	assert_class(ADDRESS_PRIVATE, "10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 "
				      "192.168.1.1 100.64.0.0 100.127.255.255 fc00::1 fdff::1");
	assert_class(ADDRESS_PUBLIC, "9.255.255.255 11.0.0.0 172.15.255.255 172.32.0.0 "
				     "192.169.0.0 100.63.255.255 100.128.0.0 2600::1");
}

static void metadata_services_are_not_public(G_GNUC_UNUSED void **state)
{
	assert_class(ADDRESS_LINK_LOCAL, "169.254.169.254 169.254.170.2 fe80::1 febf::1");
	assert_class(ADDRESS_PRIVATE, "100.100.100.200 168.63.129.16 fd00:ec2::254");
	assert_class(ADDRESS_RESERVED, "192.0.0.192");
}

static void a_wrapped_address_has_the_class_of_its_content(G_GNUC_UNUSED void **state)
{
	assert_class(ADDRESS_PRIVATE, "::ffff:10.0.0.1 64:ff9b::192.168.0.1 2002:a00:1::");
	assert_class(ADDRESS_LINK_LOCAL, "::ffff:169.254.169.254 64:ff9b::a9fe:a9fe");
	assert_class(ADDRESS_PUBLIC, "::ffff:11.0.0.1 64:ff9b::11.0.0.1");
}

static void what_is_unassigned_is_not_public(G_GNUC_UNUSED void **state)
{
	assert_class(ADDRESS_RESERVED, "224.0.0.1 255.255.255.255 ff02::1 ::10.0.0.1 2001::1");
}

static void a_malformed_range_holds_nothing(G_GNUC_UNUSED void **state)
{
	union address address = address_loopback(AF_INET, 0);

	assert_true(address_within(&address, "127.0.0.0/9"));
	assert_false(address_within(&address, "127.0.0.0/33"));
	assert_false(address_within(&address, "127.0.0.0/"));
	assert_false(address_within(&address, "::/0"));
	assert_false(address_within(&address, ""));
}

static void fake_addresses_displace_the_others(G_GNUC_UNUSED void **state)
{
	static const char *const texts[] = { "10.0.0.1", "fc00::5", "198.20.0.0",
					     "198.19.255.255" };
	g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(union address));
	union address address;

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		assert_false(addresses_keep_fake(addresses));
		assert_int_equal(addresses->len, i);
		assert_true(address_parse(&address, texts[i]));
		g_array_append_val(addresses, address);
	}
	assert_true(addresses_keep_fake(addresses));
	assert_int_equal(addresses->len, 1);
	assert_memory_equal(addresses->data, &address, sizeof(address));
	assert_int_equal(addresses_all_public(addresses, NULL), 0);
}

static void unknown_own_addresses_are_a_failure(G_GNUC_UNUSED void **state)
{
	g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(union address));
	struct rlimit usual;

	getrlimit(RLIMIT_NOFILE, &usual);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, usual.rlim_max });
	int rc = addresses_all_public(addresses, NULL);
	setrlimit(RLIMIT_NOFILE, &usual);
	assert_int_equal(rc, -EMFILE);
}

static enum acl_verdict judge(const GArray *rules, const char *text)
{
	struct host host;

	assert_int_equal(host_parse(&host, text, NULL), 0);
	return host_rules_check(rules, &host);
}

static void only_a_name_given_exactly_may_be_local(G_GNUC_UNUSED void **state)
{
	g_autoptr(GArray) rules = host_rules_new();

	host_rules_add(rules, "*.cowfs.test", HOST_GIVEN);
	host_rules_add(rules, "a.cowfs.test:81", HOST_GIVEN);
	host_rules_add(rules, "other.test", HOST_BUILT_IN);
	assert_int_equal(judge(rules, "a.cowfs.test:81"), ACL_ANYWHERE);
	assert_int_equal(judge(rules, "a.cowfs.test:82"), ACL_PUBLIC);
	assert_int_equal(judge(rules, "other.test:443"), ACL_PUBLIC);
}

static void a_wildcard_covers_whole_labels_below_its_name(G_GNUC_UNUSED void **state)
{
	g_autoptr(GArray) rules = host_rules_new();

	host_rules_add(rules, "*.cowfs.test", HOST_GIVEN);
	assert_int_equal(judge(rules, "a.b.cowfs.test:443"), ACL_PUBLIC);
	assert_int_equal(judge(rules, "cowfs.test:443"), ACL_UNLISTED);
	assert_int_equal(judge(rules, "notcowfs.test:443"), ACL_UNLISTED);
	assert_int_equal(judge(rules, "a.cowfs.test.other.test:443"), ACL_UNLISTED);
}

static void a_built_in_name_has_only_the_web_ports(G_GNUC_UNUSED void **state)
{
	g_autoptr(GArray) rules = host_rules_new();

	host_rules_add(rules, "other.test", HOST_BUILT_IN);
	assert_int_equal(judge(rules, "other.test:80"), ACL_PUBLIC);
	assert_int_equal(judge(rules, "other.test:22"), ACL_UNLISTED);
}

static void deny_wins_in_any_order_and_spelling(G_GNUC_UNUSED void **state)
{
	g_autoptr(GArray) rules = host_rules_new();

	host_rules_add(rules, "*.cowfs.test", HOST_DENY);
	host_rules_add(rules, "a.cowfs.test", HOST_GIVEN);
	host_rules_add(rules, "127.0.0.1:5432", HOST_GIVEN);
	host_rules_add(rules, "localhost:5432", HOST_DENY);
	assert_int_equal(judge(rules, "A.cowfs.test.:443"), ACL_DENIED);
	assert_int_equal(judge(rules, "127.0.0.1:5432"), ACL_DENIED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(loopback_has_many_spellings),
		cmocka_unit_test(private_ranges_end_where_they_should),
		cmocka_unit_test(metadata_services_are_not_public),
		cmocka_unit_test(a_wrapped_address_has_the_class_of_its_content),
		cmocka_unit_test(what_is_unassigned_is_not_public),
		cmocka_unit_test(fake_addresses_displace_the_others),
		cmocka_unit_test(unknown_own_addresses_are_a_failure),
		cmocka_unit_test(a_malformed_range_holds_nothing),
		cmocka_unit_test(only_a_name_given_exactly_may_be_local),
		cmocka_unit_test(a_wildcard_covers_whole_labels_below_its_name),
		cmocka_unit_test(a_built_in_name_has_only_the_web_ports),
		cmocka_unit_test(deny_wins_in_any_order_and_spelling),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
