#pragma once

#include "changes/changes.h"

struct listing_query {
	struct changes_query changes;
	const char *const *paths; /* as typed; NULL or none for all */
	bool with_quiet;
};

int listing_load(struct ws_listing **out, struct ws_workspace *ws,
		 const struct listing_query *query, struct ws_error *err);
