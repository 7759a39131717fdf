/* Finds the checkpoint that words name when they are no exact label. */

#include "base/text.h"
#include "ops/history.h"

#define LABELS_SHOWN 4
#define CUT_MARK "..."

/* No shorter label was cut, so the sandbox cannot make one that fits every name. */
#define CUT_BYTES_MIN 59

/* How well a name fits a checkpoint, the best last. */
enum label_fit {
	FITS_NOT,
	FITS_COMMAND,
	FITS_PROMPT,
	FITS_WHOLE_PROMPT,
	FITS_USERS,
};

/* Whether text is name, or was cut from it. */
static bool was_cut_from(const char *text, const char *name, bool is_cut)
{
	size_t length = strlen(text);

	if (g_str_has_suffix(text, CUT_MARK))
		length -= strlen(CUT_MARK);
	return strcmp(text, name) == 0 ||
	       (is_cut && length >= CUT_BYTES_MIN && strncmp(text, name, length) == 0);
}

/* line is name as a prompt is stored: on one line, with single spaces. */
static enum label_fit fit_of(const struct event *event, const char *name, const char *line)
{
	const char *label = event_text(event, "label") ?: "", *text = event_words(event);
	bool is_command = event_has_kind(event, "command");
	bool is_cut = g_str_has_suffix(text, CUT_MARK) || strlen(text) > TEXT_BYTES_MAX - 4;

	if (!event_flag(event, "inside"))
		return g_str_has_prefix(label, name) ? FITS_USERS : FITS_NOT;
	if (was_cut_from(text, line, is_cut))
		return is_command ? FITS_COMMAND : FITS_WHOLE_PROMPT;
	if (g_str_has_prefix(label, name) || g_str_has_prefix(text, line))
		return is_command ? FITS_COMMAND : FITS_PROMPT;
	return FITS_NOT;
}

static bool is_of_review(struct store *store, const struct event *event)
{
	scoped_checkpoint checkpoint = { 0 };

	checkpoint_get(store, event_number(event, "checkpoint"), &checkpoint);
	return checkpoint.kind == CHECKPOINT_REVIEW;
}

static gboolean have_same_words(const void *a, const void *b)
{
	return strcmp(event_words(a), event_words(b)) == 0;
}

static int refuse_several(const char *name, const GPtrArray *fitting, struct ws_error *err)
{
	g_autoptr(GString) list = g_string_new(NULL);

	for (guint i = 0; i < MIN(fitting->len, LABELS_SHOWN); i++) {
		g_autofree char *label = text_abridge(event_words(fitting->pdata[i]), 70);

		g_string_append_printf(list, "%s%" G_GINT64_FORMAT " (%s)", i ? ", " : "",
				       event_number(fitting->pdata[i], "checkpoint"), label);
	}
	ws_refuse(err, EINVAL, "cannot tell which checkpoint '%s' means: %u labels start so", name,
		  fitting->len);
	ws_hint(err, "Give more of the label, or a number: %s%s.", list->str,
		fitting->len > LABELS_SHOWN ? " and more" : "");
	return -EINVAL;
}

int64_t label_find_among(struct store *store, const GPtrArray *events, const char *name,
			 struct ws_error *err)
{
	g_autofree char *valid = g_utf8_make_valid(name, -1);
	g_autofree char *line = text_abridge(valid, G_MAXINT);
	g_autoptr(GPtrArray) fitting = g_ptr_array_new();
	enum label_fit best = FITS_COMMAND;

	for (guint i = events->len; *line && i-- > 0;) {
		struct event *event = events->pdata[i];
		enum label_fit fit = fit_of(event, valid, line);

		if (fit < best || is_of_review(store, event))
			continue;
		if (fit > best)
			g_ptr_array_set_size(fitting, 0);
		best = fit;
		if (!g_ptr_array_find_with_equal_func(fitting, event, have_same_words, NULL))
			g_ptr_array_add(fitting, event);
	}
	if (fitting->len > 1)
		return refuse_several(name, fitting, err);
	return fitting->len ? event_number(fitting->pdata[0], "checkpoint") : 0;
}

int64_t label_find(struct store *store, const char *name, struct ws_error *err)
{
	g_autoptr(GPtrArray) events = NULL;
	int rc = log_read(store, "checkpoint", &events);

	return rc < 0 ? store_fail(store, err, rc, "cannot read the log")
		      : label_find_among(store, events, name, err);
}
