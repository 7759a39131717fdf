/* The summary after a run, and the phrases that it shares with status. */

#include "status.h"

#include "base/text.h"

const char *const section_headings[SECTION_COUNT] = {
	[SECTION_DESTROYS] = "Check first",
	[SECTION_PROJECT] = "Project",
	[SECTION_HOME] = "Home",
	[SECTION_ELSEWHERE] = "Elsewhere",
};

/* A name longer than these two together is shortened in the middle. */
#define NAME_HEAD 60
#define NAME_TAIL 160

#define LINE_WIDTH 80

static char *label(const struct ws_workspace *ws, const char *path, bool is_dir)
{
	g_autofree char *name = style_path(ws, path);
	long length = g_utf8_strlen(name, -1);
	bool is_cut = length > NAME_HEAD + NAME_TAIL;
	g_autofree char *head = is_cut ? style_shorten(name, NAME_HEAD) : g_strdup("");

	return g_strconcat(head, g_utf8_offset_to_pointer(name, is_cut ? length - NAME_TAIL : 0),
			   is_dir ? "/" : "", NULL);
}

char *describe_row(const struct ws_workspace *ws, const struct row *row)
{
	g_autofree char *to = label(ws, row->path, row_is_dir(row));
	g_autofree char *from = row->old_path ? label(ws, row->old_path, row_is_dir(row)) : NULL;

	return from ? style_rename(from, to) : g_steal_pointer(&to);
}

char *describe_totals(const struct ws_listing *listing)
{
	static const char *const places[SECTION_COUNT] = {
		[SECTION_PROJECT] = "in the project",
		[SECTION_HOME] = "in home",
		[SECTION_ELSEWHERE] = "elsewhere",
	};
	guint counts[SECTION_COUNT] = { 0 };
	GString *out = g_string_new(NULL);

	for (guint i = 0; i < listing->shown->len; i++) {
		const struct change *change = listing->shown->pdata[i];

		counts[outline_place(listing->ws, change->path)]++;
	}
	for (int i = SECTION_PROJECT; i < SECTION_COUNT; i++) {
		g_autofree char *count = style_count(counts[i], "change");

		if (counts[i] && out->len)
			g_string_append_printf(out, ", %.*s %s", (int)strcspn(count, " "), count,
					       places[i]);
		else if (counts[i])
			g_string_printf(out, "%s %s", count, places[i]);
	}
	if (!out->len)
		g_string_assign(out, listing->ignored.files || listing->scratch.files
					     ? "no changes to review"
					     : "no changes");
	return g_string_free(out, false);
}

/* What apply needs in order to take any of the changes: nothing, --all or a PATH. */
static const char *apply_operand(const struct ws_listing *listing)
{
	const char *operand = " PATH";

	for (guint i = 0; i < listing->shown->len; i++) {
		const struct change *change = listing->shown->pdata[i];
		const struct change *other = change->moved_to ?: change->moved_from ?: change;

		if (change->flags & (FLAGS_GUARDED | FLAGS_DISPOSABLE) ||
		    (change->moved_to && other->flags & (FLAGS_GUARDED | FLAGS_DISPOSABLE)))
			continue;
		if (outline_place(listing->ws, change->path) == SECTION_PROJECT &&
		    outline_place(listing->ws, other->path) == SECTION_PROJECT)
			return "";
		operand = " --all";
	}
	return operand;
}

/* The operand to repeat in a suggestion: the path itself if it is the only one and is plain. */
static char *typed_operand(const char *const *paths)
{
	if (!paths || !paths[0])
		return g_strdup("");
	g_autofree char *quoted = text_quote_word(paths[0]);
	bool is_plain = !paths[1] && *quoted != '\'' && *quoted != '-';

	return g_strconcat(" ", is_plain ? quoted : "PATH", NULL);
}

char *describe_next_step(const struct ws_listing *listing, const char *look,
			 const char *const *paths, bool named)
{
	g_autofree char *path = typed_operand(paths);
	g_autofree char *rest =
		named ? g_strconcat(" -w ", ws_info(listing->ws).address, path, NULL)
		      : g_strdup(path);

	return g_strdup_printf("'cowfs %s%s', then 'cowfs apply%s%s' or 'cowfs discard%s'", look,
			       rest, rest, *path ? "" : apply_operand(listing), rest);
}

static void print_totals(const struct stream *stream, const struct ws_listing *listing)
{
	g_autofree char *totals = describe_totals(listing);
	g_autofree char *ignored = style_count(listing->ignored.files, "ignored file");

	/* A run that lists nothing may still have changed git's state. */
	if (listing->is_between)
		stream_printf(stream, COLOUR_BOLD, "cowfs: this run made %s",
			      listing->shown->len ? totals : "no changes to review");
	else
		stream_printf(stream, COLOUR_BOLD, "cowfs: %s", totals);
	if (listing->ignored.files)
		stream_printf(stream, COLOUR_DIM, " (and %s)", ignored);
	stream_end(stream);
}

/* Names as many dangerous rows as fit on a line, with the reason if there is only one. */
static void print_dangers(const struct stream *stream, const struct ws_listing *listing)
{
	scoped(outline) outline = outline_new(listing, true);
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	g_autoptr(GString) line = g_string_new(NULL);
	const int room = LINE_WIDTH - (int)strlen("cowfs: check first:  and 99 more");
	guint named = 0;

	for (int i = 0; i < SECTION_PROJECT; i++)
		g_ptr_array_extend(rows, outline->sections[i], NULL, NULL);
	if (!rows->len)
		return;
	for (; named < rows->len; named++) {
		g_autofree char *name = describe_row(listing->ws, rows->pdata[named]);

		if (named && style_width(line->str) + style_width(name) + 2 > room)
			break;
		g_string_append_printf(line, "%s%s", named ? ", " : "", name);
	}

	const struct row *first = rows->pdata[0];
	g_autofree char *warning = change_warning(first->changes->pdata[0]);
	if (named < rows->len)
		g_string_append_printf(line, " and %u more", rows->len - named);
	else if (named == 1)
		g_string_append_printf(line, " (%s)", warning);
	stream_printf(stream, COLOUR_ALARM, "cowfs: check first:");
	stream_line(stream, COLOUR_PLAIN, " %s", line->str);
}

/* Sums up only what happened since a checkpoint. Returns false if that is too much, or fails. */
static bool print_since(const struct stream *stream, struct ws_workspace *ws, int64_t checkpoint,
			bool named)
{
	g_autofree char *since = g_strdup_printf("%" G_GINT64_FORMAT, checkpoint);
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	scoped(ws_listing) made = NULL;
	scoped(ws_listing) all = NULL;
	scoped(ws_listing) pending = NULL;
	struct ws_error err;

	/* An ignored file is a danger too, if an earlier run has linked a hook to it. */
	const struct ws_status_options with_all = { .since = since, .with_disposable = true };
	if (ws_status(&all, ws, &with_all, &err) < 0 || all->shown->len > WS_SMALL_RUN_FILES ||
	    ws_status(&made, ws, &(struct ws_status_options){ .since = since }, &err) < 0)
		return false;
	for (guint i = 0; i < all->shown->len; i++) {
		const struct change *change = all->shown->pdata[i];

		g_ptr_array_add(paths, (char *)change->path);
		if (change->old_path)
			g_ptr_array_add(paths, (char *)change->old_path);
	}
	g_ptr_array_add(paths, NULL);

	/* Only a comparison with the real files finds all dangers. */
	const struct ws_status_options of_paths = { .paths = (const char *const *)paths->pdata };
	if (all->shown->len && ws_status(&pending, ws, &of_paths, &err) < 0)
		return false;
	print_totals(stream, made);
	print_system_summary(made, stream);
	if (pending)
		print_dangers(stream, pending);
	stream_line(stream, COLOUR_DIM, "cowfs: next: 'cowfs status%s%s' lists all pending changes",
		    named ? " -w " : "", named ? ws_info(ws).address : "");
	return true;
}

void summary_print(struct ws_workspace *ws, const struct ws_run_result *result, bool named)
{
	const struct stream stream = stream_for(stderr);
	scoped(ws_listing) listing = NULL;
	struct ws_error err;

	if (result->changed_nothing) {
		stream_line(&stream, COLOUR_DIM, "cowfs: this run changed nothing");
		return;
	}
	if (result->since && print_since(&stream, ws, result->since, named))
		return;
	if (ws_status(&listing, ws, &(struct ws_status_options){ 0 }, &err) < 0) {
		tell("cowfs: %s", err.message);
		return;
	}
	print_totals(&stream, listing);
	print_system_summary(listing, &stream);
	if (!listing->shown->len)
		return;
	print_dangers(&stream, listing);

	g_autofree char *next = describe_next_step(listing, "status", NULL, named);
	stream_line(&stream, COLOUR_DIM, "cowfs: next: %s", next);
}
