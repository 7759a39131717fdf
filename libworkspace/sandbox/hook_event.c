#include "sandbox/hook_event.h"

#include "base/path.h"
#include "base/text.h"

#include <jansson.h>

#define LABEL_CHARACTERS 60
#define TEXT_CHARACTERS 4000

/* The tools with which Claude Code, Codex, Gemini CLI and opencode write the files they name. */
static const char *const edit_tools[] = {
	"Write",   "Edit",  "MultiEdit", "NotebookEdit", "apply_patch", "write_file",
	"replace", "write", "edit",      "multiedit",    "patch",       NULL,
};

static const char *string_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static char *label_for(const struct hook_event *event)
{
	g_autofree char *label = text_abridge(event->text, LABEL_CHARACTERS);

	if (!*label)
		return g_strdup(event->is_prompt ? "turn" : "tool call");

	/* A prompt that is only a number would be taken for a checkpoint's number. */
	return g_strconcat(label[strspn(label, G_CSET_DIGITS)] ? "" : "prompt ", label, NULL);
}

static void add_edited(GPtrArray *edited, const char *path, const char *cwd)
{
	if (!path)
		return;

	g_autofree char *absolute =
		g_canonicalize_filename(path, cwd && g_path_is_absolute(cwd) ? cwd : NULL);
	g_ptr_array_add(edited, path_resolve(absolute));
}

/* Reads the files that a patch names, in the format of Codex and opencode. */
static void read_patch(const char *patch, const char *cwd, GString *text, GPtrArray *edited)
{
	g_autoptr(GRegex) header =
		g_regex_new("^\\*\\*\\* (Add File|Update File|Delete File|Move to): (.+)$",
			    G_REGEX_MULTILINE, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	for (g_regex_match(header, patch, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_autofree char *action = g_match_info_fetch(match, 1);
		g_autofree char *path = g_match_info_fetch(match, 2);

		/* A deletion may lose the user's work, so it is judged as the command would be. */
		if (strcmp(action, "Delete File") == 0)
			g_string_append_printf(text, "rm %s; ", path);
		else
			add_edited(edited, path, cwd);
	}
}

/* Appends the call's command to text, or for an edit the tool and its files. */
static void read_call(const json_t *call, const char *cwd, GString *text, GPtrArray *edited)
{
	const char *tool = string_at(call, "tool_name") ?: "";
	const json_t *input = json_object_get(call, "tool_input");
	const char *command = string_at(input, "command") ?: string_at(input, "patchText");
	guint first = edited->len;

	if (text->len)
		g_string_append(text, "; ");
	if (!g_strv_contains(edit_tools, tool)) {
		g_string_append(text, command ?: tool);
		return;
	}
	add_edited(edited, string_at(input, "file_path"), cwd);
	add_edited(edited, string_at(input, "filePath"), cwd);
	add_edited(edited, string_at(input, "notebook_path"), cwd);
	if (command)
		read_patch(command, cwd, text, edited);
	g_string_append(text, tool);
	for (guint i = first; i < edited->len; i++) {
		g_autofree char *name = g_utf8_make_valid(path_name(edited->pdata[i]), -1);

		g_string_append_printf(text, " %s", name);
	}
}

/* JavaScript writes half a surrogate pair where it has cut a text, and jansson refuses that. */
static json_t *load_fields(GBytes *json)
{
	size_t size = 0;
	const char *data = json ? g_bytes_get_data(json, &size) : NULL;
	g_autoptr(GRegex) surrogate =
		g_regex_new("\\\\ud[89a-f]..", G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
	g_autofree char *text =
		g_regex_replace_literal(surrogate, data ?: "", (gssize)size, 0, "\\ufffd", 0, NULL);
	const size_t flags = JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL;

	return json_loadb(data ?: "", size, flags, NULL) ?: json_loads(text ?: "", flags, NULL);
}

struct hook_event *hook_event_parse(GBytes *json, bool may_be_tool_call)
{
	json_auto_t *fields = load_fields(json);
	const json_t *calls = json_object_get(fields, "tool_calls");
	const char *prompt = string_at(fields, "prompt"), *cwd = string_at(fields, "cwd");
	g_autoptr(GString) text = g_string_new(prompt);
	struct hook_event *event = g_new0(struct hook_event, 1);

	event->name = g_strdup(string_at(fields, "hook_event_name"));
	event->session = g_strdup(string_at(fields, "session_id"));
	event->is_prompt = prompt || !may_be_tool_call;
	event->edited = g_ptr_array_new_with_free_func(g_free);
	if (!event->is_prompt && !calls)
		read_call(fields, cwd, text, event->edited);
	for (size_t i = 0; !event->is_prompt && i < json_array_size(calls); i++)
		read_call(json_array_get(calls, i), cwd, text, event->edited);
	g_ptr_array_add(event->edited, NULL);
	event->text = text_abridge(text->str, TEXT_CHARACTERS);
	event->label = label_for(event);
	return event;
}

void hook_event_free(struct hook_event *event)
{
	g_free(event->name);
	g_free(event->session);
	g_free(event->text);
	g_free(event->label);
	g_ptr_array_unref(event->edited);
	g_free(event);
}

char *hook_event_reply(const struct hook_event *event, const char *text)
{
	if (!event->name)
		return g_strdup(text);

	json_auto_t *reply = json_pack("{s{ss ss}}", "hookSpecificOutput", "hookEventName",
				       event->name, "additionalContext", text);
	g_autofree char *line = json_dumps(reply, JSON_COMPACT);
	return g_strconcat(line, "\n", NULL);
}
