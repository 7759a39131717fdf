/* The status verb, and its --porcelain and --json formats. */

#include "status.h"

#include "base/text.h"

struct status_record {
	const struct change *change;
	char *path; /* a directory's ends in a slash */
};

static int compare_records(const void *a, const void *b)
{
	return strcmp(((const struct status_record *)a)->path,
		      ((const struct status_record *)b)->path);
}

static void clear_record(void *record)
{
	g_free(((struct status_record *)record)->path);
}

static GArray *sorted_records(const struct ws_listing *listing)
{
	GArray *records = owning_array(sizeof(struct status_record), clear_record);

	for (guint i = 0; i < listing->shown->len; i++) {
		const struct change *change = listing->shown->pdata[i];
		struct status_record record = {
			change,
			g_strconcat(change->path, change_is_dir(change) ? "/" : "", NULL),
		};

		g_array_append_val(records, record);
	}
	g_array_sort(records, compare_records);
	return records;
}

static void print_flags(unsigned flags)
{
	const char *comma = "";

	for (int i = 0; change_flag_names[i]; i++) {
		if (flags & 1U << i) {
			printf("%s%s", comma, change_flag_names[i]);
			comma = ",";
		}
	}
	if (!flags)
		putchar('-');
}

static void print_path_field(const char *path, bool with_nul)
{
	g_autofree char *quoted = with_nul ? NULL : text_quote_path(path);

	printf("%c%s", with_nul ? '\0' : '\t', quoted ?: path);
}

/* workspace, unless NULL, becomes the first field of each record. */
static void print_porcelain(const struct ws_listing *listing, const char *workspace, bool with_nul)
{
	g_autoptr(GArray) records = sorted_records(listing);

	for (guint i = 0; i < records->len; i++) {
		const struct status_record *record =
			&g_array_index(records, struct status_record, i);

		if (workspace)
			printf("%s%c", workspace, with_nul ? '\0' : '\t');
		printf("%c%c", record->change->kind, with_nul ? '\0' : '\t');
		print_flags(record->change->flags);
		print_path_field(record->path, with_nul);
		if (record->change->old_path)
			print_path_field(record->change->old_path, with_nul);
		putchar(with_nul ? '\0' : '\n');
	}
}

static json_t *record_to_json(const struct status_record *record)
{
	const struct change *change = record->change;
	const char kind[] = { (char)change->kind, '\0' };
	g_autofree char *warning = change_warning(change);
	json_t *flags = json_array();
	json_t *object = json_pack("{ss so}", "kind", kind, "flags", flags);

	for (int i = 0; change_flag_names[i]; i++)
		if (change->flags & 1U << i)
			json_array_append_new(flags, json_string(change_flag_names[i]));
	set_json_name(object, "path", record->path);
	set_json_name(object, "old_path", change->old_path);
	set_json_name(object, "moved_to", change->moved_to ? change->moved_to->path : NULL);
	set_json_name(object, "moved_from", change->moved_from ? change->moved_from->path : NULL);
	json_object_set_new(object, "behind", json_boolean(change->behind));
	json_object_set_new(object, "warning", *warning ? json_string(warning) : json_null());
	return object;
}

static json_t *status_to_json(const struct ws_listing *listing)
{
	const struct ws_info info = ws_info(listing->ws);
	g_autoptr(GArray) records = sorted_records(listing);
	json_t *document = json_object();
	json_t *changes = json_array();

	for (guint i = 0; i < records->len; i++)
		json_array_append_new(
			changes, record_to_json(&g_array_index(records, struct status_record, i)));
	set_json_name(document, "workspace", info.name);
	set_json_name(document, "project", info.project);
	json_object_set_new(document, "changes", changes);
	json_object_set_new(document, "unlisted",
			    json_pack("{si si}", "ignored", listing->ignored.files, "scratch",
				      listing->scratch.files));
	set_json_git_work(document, listing);
	return document;
}

struct ws_status_options status_options_from(const struct args *args)
{
	return (struct ws_status_options){
		.paths = args->operands,
		.at = args_value(args, "at"),
		.since = args_value(args, "since"),
		.with_disposable = args_has(args, "ignored"),
	};
}

static bool is_porcelain(const struct args *args)
{
	return args_has(args, "porcelain") || args_has(args, "z");
}

/* Prints one workspace's status, or with --json appends it to documents. Returns the exit code. */
static int show(const struct ws_workspace *located, const struct args *args,
		const struct stream *stream, bool is_one_of_many, json_t *documents)
{
	struct ws_status_options options = status_options_from(args);
	scoped(ws_workspace) ws = NULL;
	scoped(ws_listing) listing = NULL;
	struct ws_error err;

	/* JSON reports the work in git, wherever that is. */
	options.whole = args_has(args, "json") && !options.since;
	if (open_located(&ws, located, args, &err) < 0 ||
	    ws_status(&listing, ws, &options, &err) < 0)
		return fail(&err);

	pager_allow_leaving(0);
	if (is_porcelain(args))
		print_porcelain(listing, is_one_of_many ? ws_info(located).address : NULL,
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
