/* Whatever the sandbox sends to its socket, a label is one short line, and a directory is plain. */

#include "support/fuzz.h"

#include "ops/inside.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_auto(GStrv) words = inside_split((const char *)data, size);

	for (char **word = words; word && *word; word++) {
		g_autofree char *label = inside_first_line(*word, LABEL_BYTES_MAX);

		g_assert(g_utf8_validate(label, -1, NULL));
		g_assert(strlen(label) <= LABEL_BYTES_MAX && !strchr(label, '\n'));
	}

	/* The paths that a verb prints are made relative to this directory. */
	if (words && is_verb_request((const char *const *)words) && *words[1]) {
		g_autofree char *dir = g_strconcat(words[1], words[1][1] ? "/" : "", NULL);

		g_assert(*dir == '/' && words[2]);
		g_assert(!strstr(dir, "//") && !strstr(dir, "/./") && !strstr(dir, "/../"));
	}
	return 0;
}
