#include "changes/literal.h"

#include "base/io.h"

#include <zlib.h>

#define BLOCK_SIZE ((size_t)128 * 1024)
#define BYTES_PER_LINE 52

typedef void block_taker(const unsigned char *data, size_t size, void *context);

static int64_t size_of(const struct version *version)
{
	if (S_ISLNK(version->mode))
		return (int64_t)strlen(version->target);
	return S_ISREG(version->mode) ? version->size : 0;
}

static int each_block(struct store *store, const struct version *version, block_taker *take,
		      void *context)
{
	int64_t size = size_of(version);

	if (S_ISLNK(version->mode))
		take((const unsigned char *)version->target, size, context);
	if (!S_ISREG(version->mode) || !size)
		return 0;

	g_autofree unsigned char *block = g_malloc(BLOCK_SIZE);
	scoped_fd fd = version_open(store, version);
	if (fd < 0)
		return fd;
	for (int64_t at = 0; at < size;) {
		ssize_t got = read_all_at(fd, block, MIN(BLOCK_SIZE, (uint64_t)(size - at)), at);

		if (got <= 0)
			return got < 0 ? (int)got : -ESTALE;
		take(block, got, context);
		at += got;
	}
	return 0;
}

static void hash_block(const unsigned char *data, size_t size, void *checksum)
{
	g_checksum_update(checksum, data, (gssize)size);
}

char *literal_id(struct store *store, const struct version *version, GChecksumType hash)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(hash);
	g_autofree char *header = g_strdup_printf("blob %" G_GINT64_FORMAT, size_of(version));

	if (!version->mode)
		return g_strnfill(2 * g_checksum_type_get_length(hash), '0');
	hash_block((const unsigned char *)header, strlen(header) + 1, checksum);
	if (each_block(store, version, hash_block, checksum) < 0)
		return NULL;
	return g_strdup(g_checksum_get_string(checksum));
}

/* Deflates, and writes the result in lines of base 85. */
struct encoder {
	z_stream stream;
	unsigned char pending[BYTES_PER_LINE * 256];
	const struct line_sink *sink;
};

static void encode_line(const unsigned char *data, size_t size, const struct line_sink *sink)
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
				     "abcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
	char text[1 + BYTES_PER_LINE / 4 * 5];
	size_t length = 0;

	text[length++] = digits[9 + size]; /* A to z stand for 1 to 52 */
	for (size_t at = 0; at < size; at += 4, length += 5) {
		uint32_t word = 0;

		for (size_t i = at; i < at + 4; i++)
			word = word << 8 | (i < size ? data[i] : 0);
		for (size_t i = 5; i-- > 0; word /= 85)
			text[length + i] = digits[word % 85];
	}
	sink->take(&(struct diff_line){ LINE_NOTE, "", text, length }, sink->context);
}

static void drain(struct encoder *encoder)
{
	size_t size = sizeof(encoder->pending) - encoder->stream.avail_out;

	for (size_t at = 0; at < size; at += BYTES_PER_LINE)
		encode_line(encoder->pending + at, MIN(BYTES_PER_LINE, size - at), encoder->sink);
	encoder->stream.next_out = encoder->pending;
	encoder->stream.avail_out = sizeof(encoder->pending);
}

static void deflate_block(const unsigned char *data, size_t size, void *context)
{
	struct encoder *encoder = context;

	encoder->stream.next_in = (unsigned char *)data;
	encoder->stream.avail_in = size;
	while (encoder->stream.avail_in && deflate(&encoder->stream, Z_NO_FLUSH) == Z_OK)
		if (!encoder->stream.avail_out)
			drain(encoder);
}

int literal_render(struct store *store, const struct version *version, const struct line_sink *sink)
{
	struct encoder encoder = { .sink = sink };

	if (deflateInit(&encoder.stream, Z_BEST_SPEED) != Z_OK)
		return -ENOMEM;
	encoder.stream.next_out = encoder.pending;
	encoder.stream.avail_out = sizeof(encoder.pending);

	line_sink_printf(sink, LINE_NOTE, "literal %" G_GINT64_FORMAT, size_of(version));
	int rc = each_block(store, version, deflate_block, &encoder);
	while (deflate(&encoder.stream, Z_FINISH) == Z_OK)
		drain(&encoder);
	drain(&encoder);
	deflateEnd(&encoder.stream);
	line_sink_printf(sink, LINE_NOTE, "%s", "");
	return rc;
}
