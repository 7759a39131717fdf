#include "changes/touched.h"

#include "changes/steps.h"

int changes_of_touches(struct changes *touched, const struct changes *changes, struct ws_error *err)
{
	struct scan *scan = changes->scan;

	*touched = (struct changes){
		.ws = changes->ws,
		.scan = scan,
		.repo = changes->repo,
		.list = g_ptr_array_new(),
	};
	for (guint i = 0; i < scan->touches->len; i++) {
		const struct touch *touch = scan->touches->pdata[i];
		const struct change change = { .kind = CHANGE_MODIFIED,
					       .path = touch->path,
					       .old = &touch->old,
					       .new = &touch->new };

		g_ptr_array_add(touched->list, arena_copy(&scan->arena, &change, sizeof(change)));
	}

	int rc = flag_ignored(touched, err);
	if (rc == 0)
		flag_by_policy(touched);
	return rc;
}
