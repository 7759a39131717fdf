/* Any config file is read or refused with its name, and what is read is in its one spelling. */

#include "support/fuzz.h"

#include "policy/config.h"

static void check_entry(const struct config_entry *entry, enum config_trust trust)
{
	g_autofree char *again = NULL;

	g_assert(value_check(entry->key, entry->value, &again, NULL) == 0);
	g_assert_cmpstr(again, ==, entry->value);
	if (trust == CONFIG_PROJECT)
		g_assert(entry->key == OPTION_HIDE || entry->key == OPTION_RO ||
			 entry->key == OPTION_DENY_NET ||
			 (entry->key == OPTION_NET && strcmp(entry->value, "none") == 0));
}

static void check_file(GBytes *content, enum config_trust trust)
{
	g_autoptr(GPtrArray) sections = NULL;
	struct ws_error err;

	if (config_parse(&sections, content, "file", trust, &err) < 0) {
		g_assert(g_str_has_prefix(err.message, "file:"));
		return;
	}
	for (guint i = 0; i < sections->len; i++) {
		const struct config_section *section = sections->pdata[i];

		for (guint j = 0; j < section->entries->len; j++)
			check_entry(section->entries->pdata[j], trust);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) content = g_bytes_new(data, size);

	check_file(content, CONFIG_USER);
	check_file(content, CONFIG_PROJECT);
	return 0;
}
