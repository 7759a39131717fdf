#pragma once

#include <glib.h>
#include <sys/stat.h>

/* Files as text that is the same wherever two file systems must agree. */

/* A time before this was set on purpose, and is compared. A later one is only "recent". */
#define LONG_AGO 1000000000

enum detail {
	DETAIL_APPLIED, /* what apply carries over: no times, links, xattrs or special files */
	DETAIL_ALL,
};

/* From now on. What apply keeps for undo may be one more link of a real file. */
void describe_no_link_counts(void);

void describe_stat(GString *out, const struct stat *st, enum detail detail);

/* These return -1 and set errno if they fail. */
int describe_content(GString *out, int fd);
int describe_file(GString *out, const char *path, enum detail detail);
int describe_listing(GString *out, const char *path);

/* The lines in which two trees differ, as a new string, or NULL. */
char *describe_difference(const char *expected, const char *actual, enum detail detail);
