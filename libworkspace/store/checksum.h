#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * A checksum that can follow writes at any offset. A file's is the sum of those of its parts, and
 * zeros add nothing. It finds writes that missed the disk, and is no defence against forgery.
 */

uint64_t checksum_bytes(const void *data, size_t size, int64_t offset);

/* That of the bytes of a file from offset up to end, or up to its own end. Holes cost nothing. */
int checksum_file(int fd, int64_t offset, int64_t end, uint64_t *out);
