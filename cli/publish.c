/* cowfs publish: lists the ports of runs in progress, and makes them reachable from outside. */

#include "publish.h"

#include "output.h"

#include <limits.h>

#define COMMAND_WIDTH 60
#define PORTS_SHOWN 4

char *describe_ports(const GArray *ports)
{
	if (!ports || !ports->len)
		return NULL;

	GString *text = g_string_new(ports->len == 1 ? "port" : "ports");
	for (guint i = 0; i < MIN(ports->len, PORTS_SHOWN); i++)
		g_string_append_printf(text, "%s %d", i ? "," : "", g_array_index(ports, int, i));
	if (ports->len > PORTS_SHOWN)
		g_string_append_printf(text, " and %u more", ports->len - PORTS_SHOWN);
	return g_string_free(text, false);
}

char *describe_unpublished(const struct ws_workspace *ws)
{
	g_autoptr(GPtrArray) runs = ws_ports(ws);
	g_autoptr(GArray) ports = g_array_new(false, false, sizeof(int));

	for (guint i = 0; i < runs->len; i++) {
		const struct ws_run_ports *run = runs->pdata[i];

		for (guint j = 0; j < run->ports->len; j++) {
			const struct ws_port *port = &g_array_index(run->ports, struct ws_port, j);

			if (!port->outer && !port->is_ephemeral)
				g_array_append_val(ports, port->inner);
		}
	}

	g_autofree char *names = describe_ports(ports);
	return names ? g_strdup_printf("A server listens on %s, inside only: 'cowfs publish%s %d'",
				       names, workspace_option(), g_array_index(ports, int, 0))
		     : NULL;
}

static void print_port(const struct ws_port *port)
{
	if (!port->outer)
		say("  %-5d  listens, not published", port->inner);
	else
		say("  %-5d  %s, published at localhost:%d", port->inner,
		    port->is_listening ? "listens" : "nothing listens yet", port->outer);
}

static void print_run(const struct ws_run_ports *run)
{
	g_autofree char *valid = g_utf8_make_valid(run->command, -1);
	g_autofree char *command = style_shorten(valid, COMMAND_WIDTH);

	say("Run %d: %s", run->pid, run->is_suspended ? "suspended" : command);
	if (run->has_host_network)
		say("  It has --net host, so its ports are this machine's own.");
	else if (!run->is_suspended && !run->ports->len)
		say("  Nothing listens, and nothing is published.");
	for (guint i = 0; i < run->ports->len; i++)
		print_port(&g_array_index(run->ports, struct ws_port, i));
}

static int list_ports(const struct ws_workspace *ws, int pid)
{
	g_autoptr(GPtrArray) runs = ws_ports(ws);
	bool has_printed = false;

	for (guint i = 0; i < runs->len; i++) {
		const struct ws_run_ports *run = runs->pdata[i];

		if (pid && run->pid != pid)
			continue;
		print_run(run);
		has_printed = true;
	}
	if (!has_printed && pid) {
		tell("cowfs: workspace '%s' has no run %d", ws_info(ws).name, pid);
		return EXIT_FAILED;
	}
	if (!has_printed)
		say("No run is in progress in workspace '%s'.", ws_info(ws).name);
	return 0;
}

static int change_ports(const struct ws_workspace *ws, const struct ws_publish_options *options)
{
	g_autoptr(GArray) changed = NULL;
	struct ws_error err = { 0 };
	int rc = ws_publish(ws, options, &changed, &err);

	for (guint i = 0; i < changed->len; i++) {
		const struct ws_port *port = &g_array_index(changed, struct ws_port, i);

		if (options->remove)
			say("localhost:%d no longer leads to port %d inside.", port->outer,
			    port->inner);
		else
			say("localhost:%d leads to port %d inside%s.", port->outer, port->inner,
			    port->is_listening ? "" : ", where nothing listens yet");
	}
	return rc < 0 ? fail(&err) : 0;
}

static int run_publish(const struct args *args)
{
	const char *run = args_value(args, "run");
	scoped(ws_workspace) ws = NULL;
	struct ws_error err = { 0 };
	guint64 pid = 0;
	int code = 0;

	if (run && !g_ascii_string_to_unsigned(run, 10, 1, INT_MAX, &pid, NULL))
		return args_misused(args, "--run takes a number that 'cowfs publish' lists");
	if (args_has(args, "remove") && !args->operand_count)
		return args_misused(args, "name a port; 'cowfs publish' lists the published ones");
	for (int i = 0; i < args->operand_count; i++) {
		if (ws_check_ports(args->operands[i], &err) < 0) {
			fail(&err);
			return EXIT_USAGE;
		}
	}
	if (open_workspace(&ws, args, WS_EXISTING, &err) < 0)
		return fail(&err);
	if (!args->operand_count)
		return list_ports(ws, (int)pid);
	for (int i = 0; code == 0 && i < args->operand_count; i++)
		code = change_ports(ws, &(struct ws_publish_options){ args->operands[i],
								      args_has(args, "remove"),
								      (int)pid });
	return code;
}

const struct verb publish_verb = {
	.name = "publish",
	.operands = "[[OUTER:]INNER...]",
	.summary = "Reach a server in a running sandbox, or list its ports",
	.examples = "cowfs publish\n"
		    "cowfs publish 5173\n"
		    "cowfs publish -w second 5174:5173\n"
		    "cowfs publish --remove 5173",
	.options =
		(const struct verb_option[]){
			{ "remove", 0, NULL, "stop publishing the port" },
			{ "run", 0, "PID", "which run, if the workspace has several" },
			{ 0 },
		},
	.run = run_publish,
};
