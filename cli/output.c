#include "output.h"

#include "verb.h"

#include "base/text.h"

#include <stdio.h>

G_GNUC_PRINTF(2, 0) static void print_line(FILE *stream, const char *format, va_list values)
{
	g_autofree char *raw = g_strdup_vprintf(format, values);
	g_autofree char *safe = text_safe(raw);

	fprintf(stream, "%s\n", safe);
}

void say(const char *format, ...)
{
	va_list values;

	va_start(values, format);
	print_line(stdout, format, values);
	va_end(values);
}

void tell(const char *format, ...)
{
	va_list values;

	/* Keep the lines in order when both streams go to the same place. */
	fflush(stdout);
	va_start(values, format);
	print_line(stderr, format, values);
	va_end(values);
}

int fail(const struct ws_error *err)
{
	tell("cowfs: %s", err->message);
	if (err->hint[0])
		tell("%s", err->hint);
	return EXIT_FAILED;
}

const char *plural(int64_t count)
{
	return count == 1 ? "" : "s";
}
