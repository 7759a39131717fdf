#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Reads, writes and copies that go on after a short or interrupted system call. */

int write_all(int fd, const void *data, size_t size);
int write_all_at(int fd, const void *data, size_t size, int64_t offset);

/* Creates or overwrites a file in a directory of cowfs's own. */
int write_file(const char *path, const void *data, size_t size);

/* These return the bytes read: fewer than size only at the end of the input. */
ssize_t read_all(int fd, void *data, size_t size);
ssize_t read_all_at(int fd, void *data, size_t size, int64_t offset);

/* Reads fd to its end; -EFBIG past limit bytes. A NUL follows the data. */
int read_to_end(int fd, size_t limit, GBytes **out);

/* Fills the empty file target with source's first size bytes: a reflink, or a copy with holes. */
int copy_data(int target, int source, int64_t size);

/* Creates a file with all of source's bytes, in a directory of cowfs's own. */
int copy_to_new(const char *path, mode_t mode, int source);

/* expected is in lower-case hex. */
bool file_has_sha256(const char *path, const char *expected);

/* Returns 1 if two regular files hold the same bytes, else 0. Shared holes cost nothing. */
int same_data(int a, int b);

/* The same for their first size bytes. */
int same_start(int a, int b, int64_t size);

/* /proc/self/fd/N, for calls that take no descriptor. */
struct fd_path {
	char text[32];
};
struct fd_path fd_path(int fd);
