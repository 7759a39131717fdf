#include "changes/lines.h"

#define BINARY_PROBE 8000

static const char *data_of(GBytes *text, size_t *size)
{
	*size = 0;
	return (text ? g_bytes_get_data(text, size) : NULL) ?: "";
}

/* Where the line after the one at offset starts. */
static size_t next_line(const char *data, size_t size, size_t offset)
{
	const char *end = memchr(data + offset, '\n', size - offset);

	return end ? (size_t)(end - data) + 1 : size;
}

bool lines_are_binary(GBytes *text)
{
	size_t size;
	const char *data = data_of(text, &size);

	return memchr(data, '\0', MIN(size, BINARY_PROBE)) != NULL;
}

size_t lines_count(GBytes *text)
{
	size_t size, count = 0;
	const char *data = data_of(text, &size);

	for (size_t at = 0; at < size; at = next_line(data, size, at))
		count++;
	return count;
}

void lines_init(struct lines *lines, GBytes *text)
{
	size_t size;

	lines->bytes = text ? g_bytes_ref(text) : NULL;
	lines->data = data_of(text, &size);
	lines->count = lines_count(text);
	lines->starts = g_new0(guint, lines->count + 1);
	for (guint i = 0; i < lines->count; i++)
		lines->starts[i + 1] = next_line(lines->data, size, lines->starts[i]);
}

void lines_clear(struct lines *lines)
{
	g_clear_pointer(&lines->bytes, g_bytes_unref);
	g_clear_pointer(&lines->starts, g_free);
}

const char *lines_span(const struct lines *lines, guint first, guint count, size_t *size)
{
	*size = lines->starts[first + count] - lines->starts[first];
	return lines->data + lines->starts[first];
}
