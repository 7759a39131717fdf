#include "changes/compare.h"

static int read_side(struct store *store, const struct version *version, GBytes **out)
{
	return version_has_content(version) ? version_read(store, version, out) : 0;
}

/* A file can be hidden after the sandbox has touched it. */
static bool has_hidden_base(const struct changes *changes, const struct change *change)
{
	const char *path = change->old_path ?: change->path;

	return (change->flags & FLAG_SECRET) && change->old->mode && !changes->is_between &&
	       policy_access(changes->diff->policy, path, change->old->mode) == ACCESS_HIDDEN;
}

struct comparison compare_change(const struct changes *changes, const struct change *change,
				 bool as_text)
{
	struct store *store = changes->diff->store;
	g_autoptr(GBytes) old = NULL;
	g_autoptr(GBytes) new = NULL;

	if (!version_has_content(change->old) && !version_has_content(change->new))
		return (struct comparison){ .body = BODY_SAME };
	if (has_hidden_base(changes, change))
		return (struct comparison){ .body = BODY_HIDDEN };
	if (version_same_data(store, change->old, change->new) == 1)
		return (struct comparison){ .body = BODY_SAME };

	if (MAX(change->old->size, change->new->size) > MERGE_SIZE_MAX)
		return (struct comparison){ .body = BODY_HUGE };

	int rc = read_side(store, change->old, &old);
	if (rc == 0)
		rc = read_side(store, change->new, &new);
	if (rc < 0)
		return (struct comparison){ .body = rc == -EFBIG ? BODY_HUGE : BODY_LOST };
	if (!as_text && (lines_are_binary(old) || lines_are_binary(new)))
		return (struct comparison){ .body = BODY_BINARY };
	return (struct comparison){ BODY_TEXT, hunks_between(old, new) };
}

void comparison_clear(struct comparison *comparison)
{
	g_clear_pointer(&comparison->hunks, hunks_free);
}
