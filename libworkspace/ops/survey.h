#pragma once

#include "session/workspace.h"

/* What there is to say about each of the user's workspaces. */

struct survey {
	char *name;
	char *project; /* NULL if that cannot be read */
	char *problem; /* why the numbers are missing, or NULL */
	char *mountpoint;
	char *command; /* one that is running, or NULL */
	int64_t changes, last_use;

	/* Disk space in bytes. What forks share counts for each of them. */
	int64_t size;
	int64_t history_size; /* of size: the database, and what only checkpoints and undo hold */
};

/* *surveys is a new array of struct survey, by name. A damaged workspace is no failure. */
int survey_all(const struct places *places, GArray **surveys, struct ws_error *err);
