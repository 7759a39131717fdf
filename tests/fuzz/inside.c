/* Whatever the sandbox sends to its socket, a label is one short line of UTF-8. */

#include "support/fuzz.h"

#include "ops/history.h"
#include "ops/run.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *label = inside_parse((const char *)data, size);

	if (label) {
		g_assert(g_utf8_validate(label, -1, NULL));
		g_assert(strlen(label) <= LABEL_BYTES_MAX && !strchr(label, '\n'));
	}
	return 0;
}
