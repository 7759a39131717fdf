#include "changes/merge.h"

#include "changes/hunks.h"
#include "changes/libgit2.h"

#define AGENT_LABEL "sandbox"

static git_merge_file_input input_of(GBytes *text)
{
	git_merge_file_input input = { .version = GIT_MERGE_FILE_INPUT_VERSION };

	input.ptr = g_bytes_get_data(text, &input.size) ?: "";
	return input;
}

static int merge_lines(GBytes *base, GBytes *mine, GBytes *agent, git_merge_file_favor_t favor,
		       GBytes **result)
{
	git_merge_file_input inputs[] = { input_of(base), input_of(mine), input_of(agent) };
	git_merge_file_options options = { .version = GIT_MERGE_FILE_OPTIONS_VERSION };
	git_merge_file_result merged = { 0 };

	options.our_label = "yours";
	options.their_label = AGENT_LABEL;
	options.favor = favor;
	libgit2_start();
	if (git_merge_file(&merged, &inputs[0], &inputs[1], &inputs[2], &options) < 0)
		return MERGE_BINARY;

	/* What libgit2 declines to merge is a success without a result. */
	int status = MERGE_CLEAN;
	if (!merged.automergeable)
		status = merged.ptr ? MERGE_CONFLICT : MERGE_BINARY;
	if (status != MERGE_BINARY)
		*result = g_bytes_new(merged.ptr, merged.len);
	git_merge_file_result_free(&merged);
	return status;
}

bool merge_has_markers(GBytes *text)
{
	static const char last_marker[] = "\n>>>>>>> ";
	git_merge_file_input input = input_of(text);

	return memmem(input.ptr, input.size, last_marker, strlen(last_marker));
}

static bool is_mergeable(GBytes *text)
{
	return !lines_are_binary(text) && lines_count(text) <= LINES_MAX;
}

int merge_text(GBytes *base, GBytes *mine, GBytes *agent, enum merge_favor favor, GBytes **result)
{
	g_autoptr(GBytes) empty = g_bytes_new_static("", 0);
	g_autoptr(GBytes) merged = NULL;

	base = base ?: empty;
	*result = NULL;
	if (g_bytes_equal(base, mine) || g_bytes_equal(mine, agent))
		*result = g_bytes_ref(agent);
	else if (g_bytes_equal(base, agent))
		*result = g_bytes_ref(mine);
	if (*result)
		return MERGE_CLEAN;
	if (!is_mergeable(base) || !is_mergeable(mine) || !is_mergeable(agent))
		return MERGE_BINARY;

	int status = merge_lines(base, mine, agent, GIT_MERGE_FILE_FAVOR_NORMAL, &merged);
	if (status != MERGE_CONFLICT || favor == FAVOR_MARKERS) {
		*result = g_steal_pointer(&merged);
		return status;
	}
	if (favor == FAVOR_NONE)
		return MERGE_CONFLICT;
	git_merge_file_favor_t side =
		favor == FAVOR_MINE ? GIT_MERGE_FILE_FAVOR_OURS : GIT_MERGE_FILE_FAVOR_THEIRS;
	return merge_lines(base, mine, agent, side, result) == MERGE_CLEAN ? MERGE_CONFLICT
									   : MERGE_BINARY;
}
