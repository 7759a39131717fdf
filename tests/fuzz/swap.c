/*
 * Whatever the sandbox sends to a secret's host, and however it is cut, the value is only ever in
 * the rule's header, and the server finds the same requests.
 */

#include "support/fuzz.h"

#include "net/swap.h"

#define VALUE "\x7f-the-value"

static int feed(const GString *in, size_t step, const char *placeholder, bool read_only,
		GString *out)
{
	struct swap_counts counts = { 0 };
	struct swap_rule rule = { { "a.test", 443 }, "KEY",     VALUE,  { placeholder },
				  " authorization ", read_only, &counts };
	g_autoptr(GPtrArray) rules = g_ptr_array_new();
	scoped(swap) swap = swap_new(rules, &rule.host);
	int rc = 0;

	g_ptr_array_add(rules, &rule);
	for (size_t at = 0; rc == 0 && at < in->len; at += step)
		rc = swap_feed(swap, in->str + at, MIN(step, in->len - at), out, NULL);
	g_assert(counts.refusals == (rc < 0));
	return rc;
}

static void assert_only_in_header(const GString *out)
{
	for (size_t at = 0, line = 0; at < out->len; at++) {
		if (out->str[at] == '\n')
			line = at + 1;
		if (out->str[at] == *VALUE)
			g_assert(field_value(out->str + line, "Authorization"));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GString) in = g_string_new_len((const char *)data, (gssize)size);

	if (!size || memchr(data, *VALUE, size))
		return 0;
	for (int read_only = 0; read_only < 2; read_only++) {
		g_autoptr(GString) whole = g_string_new(NULL);
		g_autoptr(GString) cut = g_string_new(NULL);
		g_autoptr(GString) again = g_string_new(NULL);
		int rc = feed(in, size, "INSIDE", read_only, whole);

		g_assert(feed(in, 1 + size % 7, "INSIDE", read_only, cut) == rc);
		g_assert(g_string_equal(whole, cut));
		assert_only_in_header(whole);

		/* What was sent on is well-formed, and a second filter leaves it as it is. */
		g_string_truncate(whole, 0);
		feed(in, size, NULL, false, whole);
		g_assert(feed(whole, size, NULL, false, again) == 0 || size > SWAP_HEAD_MAX / 2);
		g_assert(g_string_equal(whole, again) || size > SWAP_HEAD_MAX / 2);
	}
	return 0;
}
