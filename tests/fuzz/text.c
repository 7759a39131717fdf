/* Whatever the sandbox names a file, what is printed is valid UTF-8 without controls. */

#include "support/fuzz.h"

#include "base/text.h"

static void assert_harmless(const char *text)
{
	g_assert(g_utf8_validate(text, -1, NULL));
	for (; *text; text = g_utf8_next_char(text))
		g_assert(!g_unichar_iscntrl(g_utf8_get_char(text)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GString) safe = g_string_new(NULL);
	g_autofree char *path = g_strndup((const char *)data, size);
	g_autofree char *quoted = text_quote_path(path);

	text_append_safe(safe, (const char *)data, size);
	g_assert(strlen(safe->str) == safe->len);
	assert_harmless(safe->str);
	assert_harmless(quoted);
	return 0;
}
