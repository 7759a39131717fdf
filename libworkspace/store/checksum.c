#include "store/checksum.h"

#include "base/io.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define SECTOR 512
#define CHUNK ((int64_t)128 * 1024)
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* Odd, and without a pattern by which changes to several sectors could cancel out. */
static uint64_t weight(uint64_t sector)
{
	uint64_t mixed = (sector + 1) * GOLDEN_RATIO;

	return ((mixed ^ (mixed >> 32)) * GOLDEN_RATIO) | 1;
}

/* The high half of each word counts twice, or the high bits would overflow unseen. */
static uint64_t sum_sector(const char *bytes)
{
	uint64_t sum = 0;

	for (size_t at = 0; at < SECTOR; at += sizeof(sum)) {
		uint64_t word;

		memcpy(&word, bytes + at, sizeof(word));
		word = GUINT64_FROM_LE(word);
		sum += word + (word >> 32);
	}
	return sum;
}

static uint64_t sum_part(const char *bytes, size_t size, size_t start)
{
	char sector[SECTOR] = { 0 };

	memcpy(sector + start, bytes, size);
	return sum_sector(sector);
}

uint64_t checksum_bytes(const void *data, size_t size, int64_t offset)
{
	uint64_t sum = 0;

	for (size_t done = 0; done < size;) {
		const char *bytes = (const char *)data + done;
		uint64_t at = offset + done;
		size_t count = MIN(size - done, SECTOR - at % SECTOR);

		sum += weight(at / SECTOR) *
		       (count == SECTOR ? sum_sector(bytes) : sum_part(bytes, count, at % SECTOR));
		done += count;
	}
	return sum;
}

int checksum_file(int fd, int64_t offset, int64_t end, uint64_t *out)
{
	g_autofree char *buffer = offset < end ? g_malloc(MIN(CHUNK, end - offset)) : NULL;

	for (*out = 0; offset < end;) {
		off_t data = end - offset > CHUNK ? lseek(fd, offset, SEEK_DATA) : offset;

		if (data >= end || (data < 0 && errno == ENXIO))
			break;
		offset = MAX(offset, data);

		ssize_t count = read_all_at(fd, buffer, MIN(CHUNK, end - offset), offset);
		if (count <= 0)
			return (int)count;
		*out += checksum_bytes(buffer, count, offset);
		offset += count;
	}
	return 0;
}
