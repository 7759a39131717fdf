#include "base/path.h"
#include "changes/bare.h"
#include "changes/internal.h"
#include "changes/resolve.h"
#include "policy/git_places.h"

#define CHAIN_MAX 40

static uint32_t mode_of(const struct change *change)
{
	return change->new->mode ?: change->old->mode;
}

static void flag_autorun(struct change *change, const char *why)
{
	change->flags |= FLAG_AUTORUN;
	change->why_autorun = change->why_autorun ?: why;
}

static void flag_within(struct changes *changes, const char *dir, const char *why)
{
	guint end = changes_end(changes, dir);

	for (guint i = changes_position(changes, dir); i < end; i++)
		flag_autorun(changes->list->pdata[i], why);
}

void flag_git_places(struct changes *changes, const struct git_repo *repo)
{
	g_autoptr(GArray) places = git_places_list(changes->diff->policy, repo->top, repo);

	for (guint i = 0; i < places->len; i++) {
		const struct git_place *place = &g_array_index(places, struct git_place, i);
		g_autofree char *resolved = path_resolve(place->path);

		/* A command such as "./" must not hold back the whole work tree. */
		if (path_within(repo->top, resolved))
			continue;
		flag_within(changes, place->path, place->why);
		flag_within(changes, resolved, place->why);
	}
}

static bool read_file(const struct layer_diff *diff, const struct version *version, GBytes **out)
{
	return !version->mode ||
	       (S_ISREG(version->mode) && version_read(diff->store, version, out) == 0);
}

static bool changes_only_state(const struct layer_diff *diff, const struct change *change)
{
	g_autoptr(GBytes) before = NULL;
	g_autoptr(GBytes) after = NULL;

	return policy_mixes_state(diff->policy, change->path) &&
	       read_file(diff, change->old, &before) && read_file(diff, change->new, &after) &&
	       policy_same_settings(before, after);
}

static void flag_place(struct changes *changes, struct change *change)
{
	const char *why = policy_autorun(changes->diff->policy, change->path, mode_of(change));

	if (why && !changes_only_state(changes->diff, change))
		flag_autorun(change, why);
}

/* The policy knows where real symlinks lead; these are the ones that the sandbox made. */
static void flag_target(struct changes *changes, const struct change *link)
{
	g_autofree char *path = g_strdup(link->path);
	const char *target = link->new->target;

	for (int i = 0; target && i < CHAIN_MAX; i++) {
		g_autofree char *from = path;

		path = resolve_target(changes->diff, from, target);
		flag_within(changes, path, link->why_autorun);

		const struct diff_entry *entry = layer_diff_find(changes->diff, path);
		target = entry && S_ISLNK(entry->new.mode) ? entry->new.target : NULL;
	}
}

/* The highest scratch path on the way to path, which is scratch itself. */
static const char *scratch_root(const struct changes *changes, const char *path)
{
	g_autofree char *root = g_strdup(path);

	for (char *slash = strchr(root + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (policy_is_scratch(changes->diff->policy, root, S_IFDIR))
			break;
		*slash = '/';
	}
	return g_string_chunk_insert(changes->diff->strings, root);
}

/* *root is that of the latest scratch change, or NULL. */
static void flag_scratch(const struct changes *changes, struct change *change, const char **root)
{
	if (!*root || !path_within(change->path, *root)) {
		if (!policy_is_scratch(changes->diff->policy, change->path, mode_of(change)))
			return;
		*root = scratch_root(changes, change->path);
	}
	change->flags |= FLAG_SCRATCH;
	change->newly_ignored = false;
	if (!change->quiet_root || path_within(change->quiet_root, *root))
		change->quiet_root = *root;
}

void flag_by_policy(struct changes *changes)
{
	const struct policy *policy = changes->diff->policy;
	g_autoptr(GPtrArray) links = g_ptr_array_new();
	const char *root = NULL;

	for (guint i = 0; i < changes->list->len; i++) {
		struct change *change = changes->list->pdata[i];
		struct suspicion suspected = policy_suspect(policy, change->path, mode_of(change));

		if (suspected.secret && change->kind != CHANGE_DELETED &&
		    policy_is_secret(policy, change->path))
			change->flags |= FLAG_SECRET;
		if (suspected.scratch)
			flag_scratch(changes, change, &root);
		if (suspected.autorun)
			flag_place(changes, change);
		if (changes_below_git(changes, change->path))
			flag_autorun(change, "git obeys it");
		if (S_ISLNK(change->new->mode))
			g_ptr_array_add(links, change);
	}
	flag_bare_repositories(changes);
	for (guint i = 0; i < links->len; i++)
		if (((const struct change *)links->pdata[i])->why_autorun)
			flag_target(changes, links->pdata[i]);
}
