#include "status.h"

#include "open.h"
#include "output.h"
#include "pager.h"

int listing_from_args(struct listing **out, struct ws_workspace *ws, const struct args *args,
		      bool quick, struct ws_error *err)
{
	int64_t at = option_generation(ws, args, "at", err);
	int64_t since = at < 0 ? at : option_generation(ws, args, "since", err);
	const struct listing_query query = {
		.changes = { .at = at, .since = since, .quick = quick },
		.paths = args->operands,
		.with_quiet = args_has(args, "ignored"),
	};

	return since < 0 ? (int)since : listing_load(out, ws, &query, err);
}

static int run_status(const struct args *args)
{
	bool is_porcelain = args_has(args, "porcelain") || args_has(args, "z");
	scoped(ws_workspace) ws = NULL;
	scoped(listing) listing = NULL;
	struct ws_error err;
	struct pen pen;

	if (is_porcelain && args_has(args, "json"))
		return args_misused(args, "--porcelain and --json do not go together");
	if (pen_from_args(&pen, args) != 0)
		return EXIT_USAGE;
	if (open_workspace(&ws, args, WS_EXISTING, &err) < 0 ||
	    listing_from_args(&listing, ws, args, false, &err) < 0)
		return fail(&err);

	pager_allow_leaving(0);
	if (is_porcelain)
		print_porcelain(listing, args_has(args, "z"));
	else if (args_has(args, "json"))
		print_status_json(listing);
	else
		print_status_screen(listing, args, &pen);
	return 0;
}

const struct verb status_verb = {
	.name = "status",
	.operands = "[PATH...]",
	.summary = "List the pending changes, dangerous ones first",
	.examples = "cowfs status\n"
		    "cowfs status --long src\n"
		    "cowfs status --since reviewed\n"
		    "cowfs status --porcelain | grep autorun\n",
	.options =
		(const struct verb_option[]){
			LISTING_OPTIONS,
			{ "long", 'l', NULL, "give each file a line, however many there are" },
			{ "porcelain", 0, NULL, "for scripts: kind, flags and path, between tabs" },
			{ "z", 'z', NULL, "the same with raw paths, and a NUL after each field" },
			{ "json", 0, NULL, "for scripts: one JSON document" },
			COLOR_OPTION,
			{ 0 },
		},
	.run = run_status,
};
