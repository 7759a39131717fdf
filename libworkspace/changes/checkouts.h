#pragma once

#include "changes/changes.h"

/* Telling people's repositories from those that tools fetch into ignored directories. */

enum checkout {
	CHECKOUT_NONE,    /* no repository, or one that a tool can fetch again */
	CHECKOUT_UNSURE,  /* made in the sandbox: it stays ignored, but is never dropped as stale */
	CHECKOUT_PEOPLES, /* its own rules decide what is ignored in it */
};

/* What is at dir, which lies at or below the ignored directory root. */
enum checkout checkout_at(const struct layer_diff *diff, const char *dir, const char *root);

/* Whether package managers fill directories of this name. */
bool checkouts_are_fetched_into(const char *name);
