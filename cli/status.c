#include "status.h"

#include "json.h"
#include "open.h"
#include "output.h"
#include "pager.h"

int listing_from_args(struct ws_listing **out, struct ws_workspace *ws, const struct args *args,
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

static bool is_porcelain(const struct args *args)
{
	return args_has(args, "porcelain") || args_has(args, "z");
}

/* With --json, it adds to documents. */
static int show(const struct ws_workspace *located, const struct args *args,
		const struct stream *stream, bool is_one_of_many, json_t *documents)
{
	scoped(ws_workspace) ws = NULL;
	scoped(ws_listing) listing = NULL;
	struct ws_error err;

	if (open_located(&ws, located, args, &err) < 0 ||
	    listing_from_args(&listing, ws, args, false, &err) < 0)
		return fail(&err);

	pager_allow_leaving(0);
	if (is_porcelain(args))
		print_porcelain(listing, is_one_of_many ? located->address : NULL,
				args_has(args, "z"));
	else if (args_has(args, "json"))
		json_array_append_new(documents, status_to_json(listing));
	else
		print_status_screen(listing, args, stream);
	return 0;
}

static int run_status(const struct args *args)
{
	g_autoptr(GPtrArray) names = args_values(args, "workspace"), all = NULL;
	json_auto_t *documents = json_array();
	bool is_json = args_has(args, "json");
	struct ws_error err;
	struct stream stream;
	int code = 0;

	if (is_porcelain(args) && is_json)
		return args_misused(args, "--porcelain and --json do not go together");
	if (stream_from_args(&stream, args) != 0)
		return EXIT_USAGE;
	if (locate_workspaces(&all, args, &err) < 0)
		return fail(&err);
	for (guint i = 0; i < all->len; i++) {
		if (i > 0 && !is_json && !is_porcelain(args))
			stream_end(&stream);
		code = show(all->pdata[i], args, &stream, names->len > 1, documents) ?: code;
	}
	if (json_array_size(documents))
		print_json(names->len > 1 ? documents : json_array_get(documents, 0));
	return code;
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
	.many_workspaces = true,
	.run = run_status,
};
