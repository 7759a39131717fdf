/* cowfs allow: lets a project reach a host. */

#include "output.h"

static void print_recorded(const char *host, const char *project, bool allow, bool changed)
{
	if (allow)
		say("%s is %s allowed in %s.", host, changed ? "now" : "already", project);
	else if (changed)
		say("Removed %s from the hosts allowed in %s.", host, project);
	else
		say("Nothing to remove: 'cowfs allow' has not recorded %s for %s.", host, project);
}

static int allow_hosts(const struct args *args)
{
	scoped(ws_workspace) ws = NULL;
	struct ws_error err = { 0 };

	if (!args->operand_count)
		return args_misused(args, "name a host; 'cowfs policy' lists the allowed ones");
	for (int i = 0; i < args->operand_count; i++) {
		if (ws_check_host(args->operands[i], &err) < 0) {
			fail(&err);
			return EXIT_USAGE;
		}
	}

	int rc = open_workspace(&ws, args, WS_EXISTING, &err);
	for (int i = 0; rc == 0 && i < args->operand_count; i++)
		rc = ws_allow(ws, args->operands[i], !args_has(args, "remove"), print_recorded,
			      &err);
	return rc < 0 ? fail(&err) : 0;
}

static const struct verb_option options[] = {
	{ "remove", 0, NULL, "take an earlier 'allow' back" },
	{ 0 },
};

const struct verb allow_verb = {
	.name = "allow",
	.operands = "HOST[:PORT]...",
	.summary = "Let this project's workspaces reach a host, running ones too",
	.examples = "cowfs allow github.com\n"
		    "cowfs allow '*.example.com' localhost:5432\n"
		    "cowfs allow --remove github.com",
	.options = options,
	.run = allow_hosts,
};
