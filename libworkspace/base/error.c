#include "base/error.h"

#include <errno.h>
#include <glib.h>
#include <stdarg.h>
#include <stdlib.h>

/* A long path loses its middle, so that the cause at the end survives. */
static void copy_shortened(char *out, size_t size, const char *text)
{
	size_t length = strlen(text);
	int half = (int)(size - sizeof("...")) / 2;

	if (length < size)
		g_strlcpy(out, text, size);
	else
		g_snprintf(out, size, "%.*s...%s", half, text, text + length - half);
}

int ws_refuse(struct ws_error *err, int code, const char *format, ...)
{
	if (err) {
		va_list args;

		va_start(args, format);
		g_autofree char *text = g_strdup_vprintf(format, args);
		va_end(args);
		copy_shortened(err->message, sizeof(err->message), text);
		err->hint[0] = '\0';
	}
	return code ? -abs(code) : -EIO;
}

int ws_fail(struct ws_error *err, int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	int rc = ws_refuse(err, code, "%s: %s", text, g_strerror(abs(code)));

	if (rc == -ENOSYS)
		ws_hint(err, "'cowfs doctor' says what this machine lacks.");
	return rc;
}

void ws_hint(struct ws_error *err, const char *format, ...)
{
	va_list args;

	if (!err)
		return;
	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	copy_shortened(err->hint, sizeof(err->hint), text);
}
