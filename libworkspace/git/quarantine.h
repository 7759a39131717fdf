#pragma once

#include "base/error.h"
#include "base/scoped.h"

/*
 * A temporary object directory, whose objects join the repository's once they are on disk. Written
 * in place without a sync, an object could be empty after a power cut. Git would take it for
 * present, and never write it again.
 */
struct quarantine {
	char *dir;
	char *objects; /* the repository's, which is an alternate of dir */
};

int quarantine_open(struct quarantine **out, const char *objects, struct ws_error *err);
int quarantine_migrate(const struct quarantine *quarantine, struct ws_error *err);

/* Drops what has not migrated. */
void quarantine_close(struct quarantine *quarantine);
DEFINE_SCOPED(quarantine, quarantine_close)
