#include "commit/internal.h"

#include "base/dirs.h"
#include "base/io.h"
#include "base/text.h"
#include "changes/blame.h"

/* Composes commit messages, and lets the user edit them. */

#define NAMES_WIDTH 50
#define LISTED_FILES_MAX 50
#define LINE_WIDTH 72
#define BLAMED_FILES_MAX 1000

/* Appends text with control characters escaped: the sandbox wrote it, and "git log" prints it. */
static void append_safe_lines(GString *message, const char *text)
{
	for (;;) {
		size_t length = strcspn(text, "\n");

		text_append_safe(message, text, length);
		if (!text[length])
			return;
		g_string_append_c(message, '\n');
		text += length + 1;
	}
}

static void compose_from_commits(GString *message, const GPtrArray *revisions)
{
	const struct revision *first = revisions->pdata[0];
	g_autofree char *title = message_subject(first->message);

	if (revisions->len == 1) {
		append_safe_lines(message, first->message);
		return;
	}
	append_safe_lines(message, title);
	g_string_append_printf(message, ", and %u more\n", revisions->len - 1);
	for (guint i = 0; i < revisions->len; i++) {
		g_autofree char *subject =
			message_subject(((struct revision *)revisions->pdata[i])->message);

		g_string_append(message, "\n* ");
		append_safe_lines(message, subject);
	}
}

static const char *verb_for(const struct commit_file *file)
{
	if (file->old_path)
		return "Move";
	if (!file->base.mode)
		return "Add";
	return file->taken.mode ? "Update" : "Remove";
}

/* The files that were committed; if there are none, all that are not directories. */
static GPtrArray *files_to_name(const GArray *files)
{
	GPtrArray *named = g_ptr_array_new();

	for (int all = 0; all <= 1 && !named->len; all++) {
		for (guint i = 0; i < files->len; i++) {
			struct commit_file *file = &g_array_index(files, struct commit_file, i);

			if (file->committed ||
			    (all && !S_ISDIR(file->base.mode) && !S_ISDIR(file->taken.mode)))
				g_ptr_array_add(named, file);
		}
	}
	return named;
}

/* As many distinct base names as fit in a subject. The array owns them. */
static GPtrArray *first_names(const GPtrArray *named)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	size_t width = 0;

	for (guint i = 0; i < named->len; i++) {
		g_autofree char *name =
			text_safe(path_name(((struct commit_file *)named->pdata[i])->path));

		if (g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
			continue;
		width += strlen(name) + strlen(", ");
		if (names->len && width > NAMES_WIDTH)
			break;
		g_ptr_array_add(names, g_steal_pointer(&name));
	}
	return names;
}

static void compose_from_files(GString *message, const GArray *files)
{
	g_autoptr(GPtrArray) named = files_to_name(files), names = first_names(named);
	const char *verb = named->len ? verb_for(named->pdata[0]) : "Apply the sandbox's changes";

	for (guint i = 1; i < named->len; i++)
		if (strcmp(verb, verb_for(named->pdata[i])))
			verb = "Update";
	g_string_append(message, verb);
	for (guint i = 0; i < names->len; i++) {
		const char *joint = i + 1 == named->len ? " and " : ", ";

		g_string_append(message, i ? joint : " ");
		g_string_append(message, names->pdata[i]);
	}
	if (names->len < named->len)
		g_string_append_printf(message, " and %u more", named->len - names->len);
}

/* The prompts that made the changes, once each and oldest first, as lines of plain text. */
static GPtrArray *find_prompts(const struct commit_request *request)
{
	g_autoptr(GPtrArray) named = files_to_name(request->files);
	GPtrArray *prompts = g_ptr_array_new_with_free_func(g_free);
	int64_t generation = request->changes->diff->generation;
	scoped(blame) blame = NULL;
	int rc = blame_new(&blame, request->changes->ws, NULL);

	for (guint i = 0; rc == 0 && i < named->len; i += 1 + (named->len - 1) / BLAMED_FILES_MAX) {
		const struct commit_file *file = named->pdata[i];

		rc = blame_pending(blame, file->path, generation)
			     ?: blame_pending(blame, file->old_path, generation);
	}

	/* If the history cannot be read, the files' names will do. */
	g_autoptr(GPtrArray) events = rc == 0 ? blame_events(blame) : g_ptr_array_new();
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];
		g_autofree char *line =
			text_abridge(event_text(event, "text") ?: event_words(event), G_MAXINT);
		g_autofree char *prompt = text_safe(line);

		if (*prompt && !event_has_kind(event, "command") &&
		    !g_ptr_array_find_with_equal_func(prompts, prompt, g_str_equal, NULL))
			g_ptr_array_add(prompts, g_steal_pointer(&prompt));
	}
	return prompts;
}

/* The size of the words that fit in width characters; a longer first word is cut. */
static size_t fitting_words(const char *text, int width)
{
	if (g_utf8_strlen(text, -1) <= width)
		return strlen(text);

	size_t size = g_utf8_offset_to_pointer(text, width) - text;
	const char *space = memrchr(text, ' ', size + 1);
	return space ? (size_t)(space - text) : size;
}

/* Whether git could take a line for a comment, a trailer, a patch or an order such as "fixup!". */
static bool needs_quotes(const char *line)
{
	return !g_unichar_isalnum(g_utf8_get_char(line)) ||
	       g_regex_match_simple("^(\\w+!|\\w+-[\\w-]+ ?:|diff -|Index: )", line, 0, 0);
}

/* The first prompt is the subject. Any more goes in a list, where no line can be a trailer. */
static void compose_from_prompts(GString *message, const GPtrArray *prompts)
{
	const char *first = prompts->pdata[0], *quote = needs_quotes(first) ? "\"" : "";
	g_autofree char *more = prompts->len > 1
					? g_strdup_printf(", and %u more", prompts->len - 1)
					: g_strdup("");
	int width = LINE_WIDTH - (int)(strlen(more) + 2 * strlen(quote));
	bool is_cut = first[fitting_words(first, width)];

	g_string_append_printf(message, "%s%.*s%s%s%s\n", quote,
			       (int)fitting_words(first, is_cut ? width - 3 : width), first,
			       is_cut ? "..." : "", quote, more);
	for (guint i = 0; (is_cut || *more) && i < prompts->len; i++) {
		for (const char *rest = prompts->pdata[i]; *rest; rest += *rest == ' ') {
			size_t size = fitting_words(rest, LINE_WIDTH - 2);

			g_string_append_printf(message, "\n%c %.*s",
					       rest == prompts->pdata[i] ? '*' : ' ', (int)size,
					       rest);
			rest += size;
		}
	}
}

char *message_compose(const struct commit_request *request, const GPtrArray *revisions)
{
	GString *message = g_string_new(NULL);

	if (revisions->len)
		compose_from_commits(message, revisions);
	if (!message->str[strspn(message->str, " \t\n")]) {
		g_autoptr(GPtrArray) prompts = find_prompts(request);

		g_string_truncate(message, 0);
		if (prompts->len)
			compose_from_prompts(message, prompts);
		else
			compose_from_files(message, request->files);
	}
	return g_strstrip(g_string_free(message, false));
}

int message_save(const char *path, const char *message, struct ws_error *err)
{
	g_autofree char *text = g_strconcat(message, "\n", NULL);
	int rc = write_file(path, text, strlen(text));

	return rc < 0 ? ws_fail(err, rc, "cannot write '%s'", path) : 0;
}

int message_load(const char *path, bool drop_comments, char **message, struct ws_error *err)
{
	g_autoptr(GString) kept = g_string_new(NULL);
	g_autoptr(GError) error = NULL;
	g_autofree char *text = NULL;

	if (!g_file_get_contents(path, &text, NULL, &error))
		return ws_refuse(err, ECANCELED, "cannot read the commit message: %s",
				 error->message);
	g_auto(GStrv) lines = g_strsplit(text, "\n", 0);

	for (char **line = lines; *line; line++)
		if (!drop_comments || **line != '#')
			g_string_append_printf(kept, "%s\n", g_strchomp(*line));
	g_free(*message);
	*message = g_strstrip(g_strdup(kept->str));
	return **message ? 0
			 : ws_refuse(err, ECANCELED,
				     "nothing was applied: the commit message is empty");
}

static char *editor_text(const char *message, const GArray *files)
{
	g_autoptr(GPtrArray) named = files_to_name(files);
	GString *text = g_string_new(message);

	g_string_append(text, "\n\n# Lines that start with '#' are dropped. An empty message stops "
			      "the apply.\n#");
	for (guint i = 0; i < MIN(named->len, LISTED_FILES_MAX); i++) {
		const struct commit_file *file = named->pdata[i];
		g_autofree char *path = text_safe(file->path);

		g_string_append_printf(text, "\n#\t%-7s%s", verb_for(file), path);
	}
	if (named->len > LISTED_FILES_MAX)
		g_string_append_printf(text, "\n#\tand %u more", named->len - LISTED_FILES_MAX);
	return g_string_free(text, false);
}

static const char *choose_editor(const struct worktree *wt)
{
	const char *choices[] = {
		g_getenv("GIT_EDITOR"),
		wt ? g_hash_table_lookup(wt->config, "core.editor") : NULL,
		g_getenv("VISUAL"),
		g_getenv("EDITOR"),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(choices); i++)
		if (choices[i] && *choices[i])
			return choices[i];
	return "vi";
}

int message_edit(const struct worktree *wt, const struct commit_request *request, char **message,
		 struct ws_error *err)
{
	const char *editor = choose_editor(wt);
	g_autofree char *path = path_join(request->dir, "COMMIT_EDITMSG");
	g_autofree char *text = editor_text(*message, request->files);
	g_autofree char *command = g_strconcat(editor, " \"$@\"", NULL);
	const struct spawn spawn = { .argv = GIT_ARGS("sh", "-c", command, editor, path),
				     .interactive = true };
	int rc = dirs_make(request->dir, err) ?: message_save(path, text, err) ?: spawn_run(&spawn, NULL, err);

	if (rc > 0)
		return ws_refuse(err, ECANCELED, "nothing was applied: the editor '%s' failed",
				 editor);
	return rc < 0 ? rc : message_load(path, true, message, err);
}
