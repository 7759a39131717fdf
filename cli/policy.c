/* cowfs policy: lists the rules for a run, or explains them for some paths. */

#include "output.h"

#include "base/text.h"

#define LIST_INDENT 4

/* Prints values side by side, indented and wrapped to the terminal's width. */
static void print_wrapped(const GPtrArray *values)
{
	g_autoptr(GString) line = g_string_new(NULL);
	int room = style_screen().columns - LIST_INDENT;

	for (guint i = 0; i < values->len; i++) {
		g_autofree char *value = text_safe(values->pdata[i]);

		if (line->len && style_width(line->str) + 2 + style_width(value) > room) {
			say("%*s%s", LIST_INDENT, "", line->str);
			g_string_truncate(line, 0);
		}
		g_string_append_printf(line, "%s%s", line->len ? "  " : "", value);
	}
	say("%*s%s", LIST_INDENT, "", line->str);
}

static int list_policy(struct ws_workspace *ws, const struct ws_option_value *settings,
		       struct ws_error *err)
{
	const struct stream stream = stream_for(stdout);
	g_autoptr(GPtrArray) groups = NULL;
	const char *section = "";
	int rc = ws_list_policy(ws, settings, &groups, err);

	for (guint i = 0; rc == 0 && i < groups->len; i++) {
		const struct ws_policy_group *group = groups->pdata[i];

		if (strcmp(group->section, section) != 0) {
			section = group->section;
			stream_line(&stream, COLOUR_BOLD, "%s", section);
		}
		if (group->values->len == 1) {
			say("  %s %s  (%s)", group->name, (char *)group->values->pdata[0],
			    group->origin);
		} else {
			say("  %s  (%s)", group->name, group->origin);
			print_wrapped(group->values);
		}
	}
	return rc;
}

static int show_policy(const struct args *args)
{
	g_autofree struct ws_option_value *settings = sandbox_settings(args);
	scoped(ws_workspace) ws = NULL;
	g_autoptr(GPtrArray) lines = NULL;
	struct ws_error err = { 0 };
	int rc = open_workspace(&ws, args, WS_EXISTING, &err);

	if (rc == 0)
		rc = args->operand_count ? ws_explain_policy(ws, settings, args->operands,
							     style_path, &lines, &err)
					 : list_policy(ws, settings, &err);
	for (guint i = 0; lines && i < lines->len; i++)
		say("%s", (const char *)lines->pdata[i]);
	if (rc == 0)
		return 0;
	fail(&err);
	return ws_settings_are_valid(settings) ? EXIT_FAILED : EXIT_USAGE;
}

const struct verb policy_verb = {
	.name = "policy",
	.operands = "[PATH...]",
	.summary = "Show the rules that a run would have, or the one that decides for a path",
	.examples = "cowfs policy\n"
		    "cowfs policy --profile claude\n"
		    "cowfs policy ~/.aws/config .env",
	.shapes_sandbox = true,
	.run = show_policy,
};
