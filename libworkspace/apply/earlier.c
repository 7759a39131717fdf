#include "apply/earlier.h"

#include "changes/changes.h"
#include "store/log.h"

int earlier_find(const struct layer_diff *diff, GArray *applies)
{
	g_autoptr(GPtrArray) events = NULL;
	int rc = log_read(diff->store, "apply", &events);

	if (rc < 0)
		return rc;
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];
		int64_t taken = json_integer_value(json_object_get(event->detail, "taken"));

		if (!event->undone && event->generation > diff->generation && taken &&
		    taken <= diff->generation)
			g_array_append_val(applies, event->generation);
	}
	return 0;
}

/* Returns 1 if the apply of that generation replaced or removed the base of path. */
static int find_base(const struct layer_diff *diff, int64_t apply, const char *path,
		     struct version *out)
{
	scoped_base_row after = { 0 };
	int rc = base_get_changed(diff->store, apply, path, &after);

	*out = after.mode ? version_of_base(&after, diff->strings) : (struct version){ 0 };
	return rc;
}

static int rebase_on(const struct layer_diff *diff, int64_t apply, struct change *change,
		     struct version *base)
{
	struct version here, source = { 0 };
	int is_new_here = find_base(diff, apply, change->path, &here);
	int is_new_there = change->old_path ? find_base(diff, apply, change->old_path, &source) : 0;

	if (is_new_here < 0 || is_new_there < 0)
		return MIN(is_new_here, is_new_there);
	if (is_new_here && here.mode && !S_ISDIR(here.mode) && !source.mode) {
		*base = here;
		change->old_path = NULL;
	} else if (is_new_there && source.mode && !S_ISDIR(source.mode)) {
		*base = source;
	} else {
		return 0;
	}
	change->old = base;
	return 0;
}

int earlier_rebase(const struct layer_diff *diff, const GArray *applies, struct change *change,
		   struct version *base)
{
	int rc = 0;

	for (guint i = 0; rc == 0 && i < applies->len && !change_is_dir(change); i++)
		rc = rebase_on(diff, g_array_index(applies, int64_t, i), change, base);
	return rc;
}
