#include "diff_stat.h"
#include "index.h"
#include "open.h"
#include "output.h"
#include "pager.h"
#include "status.h"

#include "changes/patch.h"
#include "git/objects.h"

static void print_raw(const struct diff_line *line, void *context G_GNUC_UNUSED)
{
	fputs(line->mark, stdout);
	fwrite(line->text, 1, line->length, stdout);
	putchar('\n');
}

static void print_patch(const struct ws_listing *listing, struct patch_style style,
			struct stream *stream)
{
	const struct line_sink sink = { style.for_people ? stream_diff_line : print_raw, stream };
	g_autoptr(GPtrArray) shown =
		style.for_people ? listing_for_people(listing) : g_ptr_array_ref(listing->shown);

	if (!style.for_people)
		style.hash = git_object_hash(listing->changes->repo);
	for (guint i = 0; i < shown->len && !ferror(stdout); i++) {
		const struct change *change = shown->pdata[i];
		const char *missing = patch_render(listing->changes, change, &style, &sink);

		if (missing)
			tell("cowfs: the patch lacks the content of '%s': %s", change->path,
			     missing);
	}
}

/* A damaged store must not pass for a whole diff. Returns whether it is whole. */
static bool check_contents(const struct ws_listing *listing)
{
	const struct store *store = listing->changes->diff->store;
	guint lost = 0;

	for (guint i = 0; i < listing->shown->len; i++) {
		const struct change *change = listing->shown->pdata[i];

		lost += version_is_lost(store, change->old) || version_is_lost(store, change->new);
	}
	if (lost)
		tell("cowfs: the diff is incomplete: the store lacks the content of %u file%s",
		     lost, plural(lost));
	return !lost;
}

static int run_diff(const struct args *args)
{
	scoped(ws_workspace) ws = NULL;
	scoped(ws_listing) listing = NULL;
	struct ws_error err;
	struct stream stream;

	if (stream_from_args(&stream, args) != 0)
		return EXIT_USAGE;
	const struct patch_style style = {
		.for_people = stream.has_colour || isatty(STDOUT_FILENO),
		.as_text = args_has(args, "text"),
	};
	bool shows_flags = style.for_people && !args_has(args, "stat");

	if (open_workspace(&ws, args, WS_EXISTING, &err) < 0 ||
	    listing_from_args(&listing, ws, args, !shows_flags, &err) < 0)
		return fail(&err);
	if (!args_has(args, "since"))
		warn_of_index_changes(listing);
	if (!listing->shown->len)
		return 0;

	int code = args_has(args, "exit-code"), columns = style_screen().columns;
	pager_allow_leaving(code);
	if (!args_has(args, "no-pager"))
		pager_start(listing->changes->repo);
	if (args_has(args, "stat"))
		print_diff_stat(listing, columns, &stream);
	else
		print_patch(listing, style, &stream);
	pager_finish();
	return check_contents(listing) ? code : EXIT_FAILED;
}

const struct verb diff_verb = {
	.name = "diff",
	.operands = "[PATH...]",
	.summary = "Show the pending changes as a git patch",
	.examples = "cowfs diff\n"
		    "cowfs diff --stat '*.c'\n"
		    "cowfs diff --since reviewed ~/.bashrc\n"
		    "cowfs diff . >changes.patch\n",
	.options =
		(const struct verb_option[]){
			LISTING_OPTIONS,
			{ "stat", 0, NULL, "only count the changed lines of each file" },
			{ "exit-code", 0, NULL, "exit with 1 if there are changes" },
			{ "text", 'a', NULL, "show binary and very long changes as lines" },
			{ "no-pager", 0, NULL, "write straight to the terminal" },
			COLOR_OPTION,
			{ 0 },
		},
	.run = run_diff,
};
