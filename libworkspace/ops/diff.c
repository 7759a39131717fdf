/* Shows the content of changes: as a patch, as counts of lines, or as hunks to choose from. */

#include "changes/patch.h"
#include "git/git.h"
#include "git/objects.h"

void ws_diff(const struct ws_listing *listing, const struct ws_diff_options *options,
	     const struct line_sink *sink)
{
	struct patch_style style = { .options = *options };
	g_autoptr(GPtrArray) shown =
		options->for_people ? listing_for_people(listing) : g_ptr_array_ref(listing->shown);

	if (!options->for_people)
		style.hash = git_object_hash(listing->changes->repo);
	for (guint i = 0; i < shown->len; i++) {
		const struct change *change = shown->pdata[i];
		const char *missing = patch_render(listing->changes, change, &style, sink);

		if (missing)
			ws_warn(listing->ws, NULL, "the patch lacks the content of '%s': %s",
				change->path, missing);
	}
}

void ws_diff_one(const struct changes *changes, const struct change *change,
		 const struct line_sink *sink)
{
	patch_render(changes, change, &(struct patch_style){ .options.for_people = true }, sink);
}

struct ws_diffstat ws_diffstat(const struct changes *changes, const struct change *change)
{
	return ws_diffstat_with(changes, change, &(struct ws_diff_options){ 0 });
}

struct ws_diffstat ws_diffstat_with(const struct changes *changes, const struct change *change,
				    const struct ws_diff_options *options)
{
	const struct ws_diff_options counting = { .ignores_space = options->ignores_space };
	scoped_file_comparison compared = compare_change(changes, change, &counting);

	return (struct ws_diffstat){
		.added = compared.hunks ? compared.hunks->added : 0,
		.removed = compared.hunks ? compared.hunks->removed : 0,
		.is_uncounted = !compared.hunks && compared.body != BODY_SAME,
		.is_binary = compared.body == BODY_BINARY,
		.is_huge = compared.body == BODY_HUGE,
		.is_unreadable = compared.body == BODY_LOST,
	};
}

int64_t ws_diffstat_cost(const struct change *change)
{
	int64_t larger = MAX(change->old->size, change->new->size);

	return larger <= MERGE_SIZE_MAX ? larger : 0;
}

static bool changes_only_space(const struct changes *changes, const struct change *change,
			       const struct ws_diff_options *options)
{
	if (change->kind != CHANGE_MODIFIED || change->old->mode != change->new->mode)
		return false;

	scoped_file_comparison compared = compare_change(changes, change, options);
	return compared.hunks && !hunks_count(compared.hunks);
}

void listing_drop_space_changes(struct ws_listing *listing, const struct ws_diff_options *options)
{
	GPtrArray *shown = listing->shown;
	guint kept = 0;

	for (guint i = 0; i < shown->len; i++)
		if (!changes_only_space(listing->changes, shown->pdata[i], options))
			shown->pdata[kept++] = shown->pdata[i];
	g_ptr_array_set_size(shown, (int)kept);
}

struct hunks *ws_hunks(const struct changes *changes, const struct change *change)
{
	if (!S_ISREG(change->old->mode) || !S_ISREG(change->new->mode))
		return NULL;

	struct hunks *hunks = compare_change(changes, change, &(struct ws_diff_options){ 0 }).hunks;
	if (hunks)
		hunks->marks_words = true;
	return hunks;
}

guint hunks_count(const struct hunks *hunks)
{
	return hunks->list->len;
}

guint hunks_parts(const struct hunks *hunks, guint index)
{
	return g_array_index(hunks->list, struct hunk, index).count;
}

bool hunks_can_split(const struct hunks *hunks, guint index)
{
	return hunks_parts(hunks, index) > 1;
}

uint32_t version_mode(const struct version *version)
{
	return version->mode;
}

int64_t version_size(const struct version *version)
{
	return version->size;
}

const char *version_target(const struct version *symlink)
{
	return symlink->target;
}

const char *version_why_lost(const struct changes *changes, const struct version *version)
{
	return version_is_lost(changes->diff->store, version) ? VERSION_LOST : NULL;
}

char *ws_git_pager(const struct changes *changes)
{
	const struct git_call call = { .args = GIT_ARGS("var", "GIT_PAGER") };
	const struct git_repo *repo = changes && changes->repo ? changes->repo : &git_no_repo;
	g_autofree char *command = NULL;

	return git_run_line(repo, &call, &command, NULL) < 0 ? NULL : g_steal_pointer(&command);
}
