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

int check_listing_options(const struct args *args)
{
	if (args_has(args, "against") && args_has(args, "since"))
		return args_misused(args, "--against and --since do not go together");
	return 0;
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

/* Lists one workspace's changes. The caller closes *ws, even after a failure. */
static int load(struct ws_listing **listing, struct ws_workspace **ws,
		const struct ws_workspace *located, struct ws_workspace *against,
		const struct args *args, struct ws_error *err)
{
	struct ws_status_options options = status_options_from(args);

	/* JSON reports the work in git, wherever that is. */
	options.whole = args_has(args, "json") && !options.since;
	options.against = against;
	return open_located(ws, located, args, err) ?: ws_status(listing, *ws, &options, err);
}

/* With is_many, the machine formats say which workspace each change is in. */
static void print_listings(const GPtrArray *listings, bool is_many, const struct args *args,
			   const struct stream *stream)
{
	json_auto_t *documents = json_array();

	for (guint i = 0; i < listings->len; i++) {
		const struct ws_listing *listing = listings->pdata[i];

		if (is_porcelain(args))
			print_porcelain(listing, is_many ? ws_info(listing->ws).address : NULL,
					args_has(args, "z"));
		else if (args_has(args, "json"))
			json_array_append_new(documents, status_to_json(listing));
	}
	if (is_porcelain(args) || !listings->len)
		return;
	if (args_has(args, "json"))
		print_json(is_many ? documents : json_array_get(documents, 0));
	else if (listings->len > 1)
		print_status_columns(listings, args, stream);
	else
		print_status_screen(listings->pdata[0], args, stream);
}

static int run_status(const struct args *args)
{
	scoped(ws_workspace) against = NULL;
	g_autoptr(GPtrArray) names = args_values(args, "workspace"), all = NULL;
	g_autoptr(GPtrArray) opened = g_ptr_array_new_with_free_func((GDestroyNotify)ws_close);
	g_autoptr(GPtrArray) listings =
		g_ptr_array_new_with_free_func((GDestroyNotify)ws_listing_free);
	struct ws_error err;
	struct stream stream;
	int code = 0;

	if (is_porcelain(args) && args_has(args, "json"))
		return args_misused(args, "--porcelain and --json do not go together");
	if (check_listing_options(args) != 0 || stream_from_args(&stream, args) != 0)
		return EXIT_USAGE;
	if (locate_workspaces(&all, args, &err) < 0 || open_against(&against, args, &err) < 0)
		return fail(&err);
	for (guint i = 0; i < all->len; i++) {
		struct ws_workspace *ws = NULL;
		struct ws_listing *listing = NULL;

		if (load(&listing, &ws, all->pdata[i], against, args, &err) < 0)
			code = fail(&err);
		else
			g_ptr_array_add(listings, listing);
		if (ws)
			g_ptr_array_add(opened, ws);
	}
	pager_allow_leaving(0);
	print_listings(listings, names->len > 1, args, &stream);
	return code;
}

const struct verb status_verb = {
	.name = "status",
	.operands = "[PATH...]",
	.summary = "List the pending changes, dangerous ones first",
	.examples = "cowfs status\n"
		    "cowfs status --long src\n"
		    "cowfs status --since reviewed\n"
		    "cowfs status -w a -w b -w c\n"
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
