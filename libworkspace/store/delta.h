#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * A delta file holds the ranges in which one content differs from another, its base, at the same
 * offsets. cowfs-format(5) has the layout. Reading a malformed one fails with -EBADMSG.
 */

struct delta_header {
	int64_t base;
	int64_t size;      /* of the content that the delta describes */
	uint64_t checksum; /* of that content */
};

/*
 * Fills the empty file delta with what turns the file base, whose number is base_content, into the
 * file source. Returns 1, or 0 if that would take more than half of source's disk space.
 */
int delta_write(int delta, int source, int base, int64_t base_content);

int delta_read_header(int delta, struct delta_header *out);

/* Writes the delta's ranges into target, as far as they lie within its first size bytes. */
int delta_apply(int target, int64_t size, int delta);

/* Fails with -EBADMSG unless the file has the header's checksum. */
int delta_verify(int fd, const struct delta_header *header);
