#include "output.h"

#include "base/path.h"
#include "base/real.h"
#include "base/text.h"

#include <sys/ioctl.h>

G_GNUC_PRINTF(2, 0) static void print_line(FILE *stream, const char *format, va_list values)
{
	g_autofree char *raw = g_strdup_vprintf(format, values);
	g_autofree char *safe = text_safe(raw);

	fprintf(stream, "%s\n", safe);
}

void say(const char *format, ...)
{
	va_list values;

	va_start(values, format);
	print_line(stdout, format, values);
	va_end(values);
}

void tell(const char *format, ...)
{
	va_list values;

	/* Keep the lines in order when both streams go to the same place. */
	fflush(stdout);
	va_start(values, format);
	print_line(stderr, format, values);
	va_end(values);
}

void tell_paths(const struct ws_workspace *ws, const GPtrArray *paths, guint limit,
		const char *more)
{
	for (guint i = 0; i < MIN(paths->len, limit); i++) {
		g_autofree char *shown = style_path(ws, paths->pdata[i]);

		tell("  %s", shown);
	}
	if (paths->len > limit)
		tell("  and %u more%s", paths->len - limit, more);
}

int fail(const struct ws_error *err)
{
	tell("cowfs: %s", err->message);
	if (err->hint[0])
		tell("%s", err->hint);
	return EXIT_FAILED;
}

const char *plural(int64_t count)
{
	return count == 1 ? "" : "s";
}

/* From terminal_assume(). */
static struct {
	struct screen_size size; /* zero unless standard output stands for a terminal */
	bool has_colour;
} assumed;

char *terminal_describe(void)
{
	const struct screen_size size = style_screen();

	if (!output_is_terminal())
		return g_strdup("");
	return g_strdup_printf("%d %d%s", size.columns, size.rows,
			       stream_for(stdout).has_colour ? " colour" : "");
}

void terminal_assume(const char *description)
{
	char *rest;
	guint64 columns = g_ascii_strtoull(description, &rest, 10);
	guint64 rows = g_ascii_strtoull(rest, &rest, 10);

	if (!columns || !rows || MAX(columns, rows) > G_MAXUINT16)
		return;
	assumed.size = (struct screen_size){ (int)columns, (int)rows };
	assumed.has_colour = strcmp(rest, " colour") == 0;
}

bool output_is_terminal(void)
{
	return assumed.size.rows || isatty(STDOUT_FILENO);
}

struct stream stream_for(FILE *out)
{
	const char *no_color = g_getenv("NO_COLOR");

	if (out == stdout && assumed.has_colour)
		return (struct stream){ out, true };
	return (struct stream){ out, isatty(fileno(out)) && !(no_color && *no_color) &&
					     g_strcmp0(g_getenv("TERM"), "dumb") != 0 };
}

int stream_from_args(struct stream *stream, const struct args *args)
{
	const char *when = args_has(args, "color") ? args_value(args, "color") ?: "always" : "auto";

	*stream = stream_for(stdout);
	if (strcmp(when, "always") == 0 || strcmp(when, "never") == 0)
		stream->has_colour = strcmp(when, "always") == 0;
	else if (strcmp(when, "auto") != 0)
		return args_misused(args, "--color takes always, never or auto, not '%s'", when);
	return 0;
}

void stream_write(const struct stream *stream, enum colour colour, const char *text, size_t length)
{
	static const char *const codes[] = {
		[COLOUR_BOLD] = "1",     [COLOUR_DIM] = "2",     [COLOUR_RED] = "31",
		[COLOUR_GREEN] = "32",   [COLOUR_YELLOW] = "33", [COLOUR_CYAN] = "36",
		[COLOUR_ALARM] = "1;31",
	};
	g_autoptr(GString) safe = g_string_sized_new(length);

	for (size_t at = 0; at < length; at++) {
		const char *tab = memchr(text + at, '\t', length - at);
		size_t size = tab ? (size_t)(tab - text) - at : length - at;

		text_append_safe(safe, text + at, size);
		if (tab)
			g_string_append_c(safe, '\t');
		at += size;
	}
	if (stream->has_colour && colour != COLOUR_PLAIN && length)
		fprintf(stream->out, "\033[%sm%s\033[m", codes[colour], safe->str);
	else
		fputs(safe->str, stream->out);
}

void stream_printf(const struct stream *stream, enum colour colour, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	g_autofree char *text = g_strdup_vprintf(format, values);
	va_end(values);
	stream_write(stream, colour, text, strlen(text));
}

void stream_line(const struct stream *stream, enum colour colour, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	g_autofree char *text = g_strdup_vprintf(format, values);
	va_end(values);
	stream_write(stream, colour, text, strlen(text));
	stream_end(stream);
}

void stream_end(const struct stream *stream)
{
	fputc('\n', stream->out);
}

enum colour colour_of_kind(enum change_kind kind)
{
	if (kind == CHANGE_ADDED || kind == CHANGE_DELETED)
		return kind == CHANGE_ADDED ? COLOUR_GREEN : COLOUR_RED;
	return kind == CHANGE_RENAMED ? COLOUR_CYAN : COLOUR_YELLOW;
}

enum colour colour_of_line(enum line_kind kind)
{
	static const enum colour colours[] = {
		[LINE_HEADER] = COLOUR_BOLD,   [LINE_RANGE] = COLOUR_CYAN,
		[LINE_CONTEXT] = COLOUR_PLAIN, [LINE_ADDED] = COLOUR_GREEN,
		[LINE_REMOVED] = COLOUR_RED,   [LINE_NOTE] = COLOUR_PLAIN,
		[LINE_WARNING] = COLOUR_ALARM, [LINE_WORDS] = COLOUR_PLAIN,
	};

	return colours[kind];
}

void stream_diff_line(const struct diff_line *line, void *stream)
{
	g_autoptr(GString) text = g_string_new(line->mark);

	g_string_append_len(text, line->text, (gssize)line->length);
	stream_write(stream, colour_of_line(line->kind), text->str, text->len);
	stream_end(stream);
}

int style_width(const char *text)
{
	int width = 0;

	for (; *text; text = g_utf8_next_char(text)) {
		gunichar c = g_utf8_get_char(text);

		width += g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
	}
	return width;
}

struct screen_size style_screen(void)
{
	struct winsize size;

	if (assumed.size.rows)
		return assumed.size;
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || !size.ws_col || !size.ws_row)
		return (struct screen_size){ 80, 24 };
	return (struct screen_size){ size.ws_col, size.ws_row };
}

/* path relative to dir. A name that starts with ~ gets a "./", so as not to look like home. */
static char *relative_path(const char *dir, const char *path)
{
	g_autofree char *common = g_strdup(dir);
	GString *relative = g_string_new(NULL);

	while (!path_within(path, common)) {
		*strrchr(common, '/') = '\0';
		g_string_append(relative, "../");
	}
	const char *rest = path_below(path, common);
	if (!relative->len && (*rest == '~' || !*rest))
		g_string_append(relative, "./");
	g_string_append(relative, rest);
	if (!*rest)
		g_string_truncate(relative, relative->len - 1);
	return g_string_free(relative, false);
}

char *style_path(const struct ws_workspace *ws, const char *path)
{
	g_autofree char *cwd = path_cwd();
	const char *project = ws_info(ws).project;
	bool is_near = cwd && path_within(cwd, project) && path_within(path, project);
	g_autofree char *label = is_near ? relative_path(cwd, path) : ws_path_label(ws, path);

	return text_safe(label);
}

size_t shared_dirs_length(const char *a, const char *b)
{
	size_t length = 0;

	for (size_t i = 0; a[i] && a[i] == b[i]; i++)
		if (a[i] == '/' && a[i + 1] && b[i + 1])
			length = i + 1;
	return length;
}

char *style_rename(const char *from, const char *to)
{
	int shared = (int)shared_dirs_length(from, to);

	if (!shared)
		return g_strdup_printf("%s => %s", from, to);
	return g_strdup_printf("%.*s{%s => %s}", shared, from, from + shared, to + shared);
}

char *style_change(const struct ws_workspace *ws, const struct change *change)
{
	g_autofree char *path = style_path(ws, change->path);
	g_autofree char *old_path = change->old_path ? style_path(ws, change->old_path) : NULL;

	if (old_path)
		return style_rename(old_path, path);
	return g_strconcat(path, change_is_dir(change) ? "/" : "", NULL);
}

char *style_shorten(const char *text, int characters)
{
	if (g_utf8_strlen(text, -1) <= characters)
		return g_strdup(text);
	return g_strdup_printf("%.*s...", (int)(g_utf8_offset_to_pointer(text, characters) - text),
			       text);
}

char *style_count(int64_t count, const char *noun)
{
	GString *out = g_string_new(NULL);

	g_string_printf(out, "%" G_GINT64_FORMAT, count);
	for (gssize at = (gssize)out->len - 3; at > 0; at -= 3)
		g_string_insert_c(out, at, ',');
	g_string_append_printf(out, " %s%s", noun, plural(count));
	return g_string_free(out, false);
}

char *style_size(int64_t bytes)
{
	return g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
}

char *style_time(int64_t time)
{
	g_autoptr(GDateTime) moment = g_date_time_new_from_unix_local(time / NS_PER_SECOND);

	return g_date_time_format(moment, "%F %T");
}

void set_json_name(json_t *object, const char *key, const char *name)
{
	json_object_set_new(object, key, text_to_json(name));
	if (!name || g_utf8_validate(name, -1, NULL))
		return;
	g_autofree char *exact_key = g_strconcat(key, "_base64", NULL);
	g_autofree char *exact = g_base64_encode((const unsigned char *)name, strlen(name));
	json_object_set_new(object, exact_key, json_string(exact));
}

void set_json_time(json_t *object, const char *key, int64_t time)
{
	g_autoptr(GDateTime) moment = g_date_time_new_from_unix_utc(time / NS_PER_SECOND);
	g_autofree char *text = g_date_time_format_iso8601(moment);

	json_object_set_new(object, key, time ? json_string(text) : json_null());
}

void print_json(const json_t *document)
{
	/* ASCII only, so that a name cannot send control sequences to a terminal. */
	json_dumpf(document, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
	putchar('\n');
}
