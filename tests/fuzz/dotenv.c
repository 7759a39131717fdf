/* Whatever surrounds it, a password is masked, and the masked text is known for what it is. */

#include "support/fuzz.h"

#include "policy/dotenv.h"
#include "policy/placeholder.h"

#define SECRET "q7Zx91LmPw3RtY0v"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
	g_autofree char *file = g_strconcat(text, "\nDB_PASSWORD=" SECRET "\n", text, NULL);
	g_autofree char *alone = dotenv_mask(text), *masked = dotenv_mask(file);

	g_free(dotenv_value(text, "A"));
	dotenv_loses_value(text, alone);
	g_assert(strstr(text, SECRET) || !strstr(masked, SECRET));
	g_assert(placeholder_is_in(masked, strlen(masked)));
	return 0;
}
