#include "ops/hints.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/options.h"
#include "policy/system.h"
#include "sandbox/sandbox.h"

#define LINKS_SHOWN 3

/* Where a shell starts a command, with or without sudo and a directory. */
#define COMMAND_START "(^|[;&|(\\n])\\s*(sudo\\s+(-\\S+\\s+)*)?(\\w+=\\S*\\s+)*(\\S*/)?"
#define OPTIONS "(\\s+-\\S+)*\\s+"

/*
 * Commands that cannot work inside. Only the kernel sees them fail, so the command line is the
 * sign. The first match decides.
 */
static const struct {
	const char *expression;
	const char *unless_shared; /* or NULL */
	const char *hint;
	bool works_with_system;
} doomed_commands[] = {
	{ COMMAND_START "((apt|apt-get|dnf|yum|zypper|apk)" OPTIONS
			"(install|add|update|upgrade|remove|purge)\\b|pacman\\s+-[SRU][yu]*\\s)",
	  NULL, "system packages can change inside only with --system", true },
	{ COMMAND_START "docker(-compose)?(\\s|$)", "/run/docker.sock",
	  "Docker's socket stays outside: start containers there, and reach them with "
	  "--allow-net localhost:PORT",
	  false },
	{ "(>|" COMMAND_START "(tee|sed\\s+-i)\\s[^;&|\\n]*)\\s*/etc/hosts(\\s|[\"';]|$)",
	  "/etc/hosts", "/etc/hosts is read-only inside, unless you add --system", true },
	{ COMMAND_START "sudo\\s", NULL, "sudo works inside only with --system", true },
};

/* The script of 'sh -c SCRIPT', or else the words on one line, in which none starts a command. */
static char *script_of(const char *const *argv)
{
	GString *line = g_string_new(NULL);

	for (int i = 1; g_str_has_suffix(argv[0], "sh") && argv[i] && argv[i + 1]; i++)
		if (g_regex_match_simple("^-[a-z]*c$", argv[i], G_REGEX_RAW, 0))
			return g_string_free(g_string_append(line, argv[i + 1]), FALSE);
	for (; *argv; argv++)
		g_string_append_printf(line, "%s ", *argv);
	return g_strdelimit(g_string_free(line, FALSE), ";&|(>\n", '_');
}

static const char *hint_for_command(const struct policy *policy, const char *const *argv)
{
	g_autofree char *script = script_of(argv);

	for (size_t i = 0; i < G_N_ELEMENTS(doomed_commands); i++) {
		const char *shared = doomed_commands[i].unless_shared;

		if (doomed_commands[i].works_with_system && policy_has_system(policy))
			continue;
		if (g_regex_match_simple(doomed_commands[i].expression, script, G_REGEX_RAW, 0) &&
		    !(shared && mounts_is_shared(policy, shared)))
			return doomed_commands[i].hint;
	}
	return NULL;
}

static bool is_inside(const struct policy *policy, const char *path)
{
	return mounts_in_root_or_share(policy, path) || mounts_is_system(path);
}

/* NULL unless the link works outside, and dangles inside. */
static char *hint_for_link(const struct policy *policy, const char *link)
{
	g_autofree char *target = path_resolve(link);
	mode_t mode = path_mode(target);

	if ((!S_ISDIR(mode) && !S_ISREG(mode)) || is_inside(policy, target) ||
	    path_within(target, "/proc") || path_within(link, target))
		return NULL;

	g_autofree char *word = text_quote_word(target);
	return g_strdup_printf("the link '%s' leads out of the sandbox's directories "
			       "(to bring that in: --ro %s)",
			       link, word);
}

static void add_network_hints(const struct policy *policy, struct net_failures seen,
			      GPtrArray *hints)
{
	if (policy_net(policy) == NET_NONE) {
		if (seen.refused || seen.unrouted || seen.unanswered)
			g_ptr_array_add(hints, g_strdup("it had no network (--net none)"));
		return;
	}
	if (seen.refused)
		g_ptr_array_add(hints,
				g_strdup("a connection to localhost was refused (for a server "
					 "outside: --allow-net localhost:PORT)"));
	if (seen.unrouted)
		g_ptr_array_add(hints,
				g_strdup("a program tried the network without the proxy (if it "
					 "cannot use $HTTPS_PROXY: --net host)"));
	else if (seen.unanswered)
		g_ptr_array_add(hints, g_strdup("a name lookup or other UDP query got no answer "
						"(only the proxy, $HTTPS_PROXY, looks up names)"));
}

void hints_for_failure(const struct policy *policy, const struct failure_signs *signs,
		       GPtrArray *hints)
{
	const char *known = hint_for_command(policy, signs->argv);
	const struct net_failures refusals = { .refused = signs->net.refused };
	int shown = 0;

	if (known)
		g_ptr_array_add(hints, g_strdup(known));
	/* sudo looks up the machine's name, which would add a wrong hint about the proxy. */
	add_network_hints(policy, known ? refusals : signs->net, hints);
	for (char **link = signs->links; link && *link && shown < LINKS_SHOWN; link++) {
		char *hint = hint_for_link(policy, *link);

		if (hint) {
			g_ptr_array_add(hints, hint);
			shown++;
		}
	}
}

char *hint_for_missing(const struct policy *policy, const char *command)
{
	g_autofree char *found = g_find_program_in_path(command);

	if (!found && strchr(command, ' '))
		return g_strdup(
			"No shell splits it. Leave out the quotes, or use: cowfs run sh -c '...'");
	if (!found)
		return NULL;

	/* The name on PATH may be a symlink. The sandbox needs both the link and its target. */
	g_autofree char *program = path_resolve(found);
	g_autofree char *listed = g_path_get_dirname(found);
	g_autofree char *dir =
		is_inside(policy, program) ? path_resolve(listed) : path_parent(program);
	g_autofree char *word = text_quote_word(dir);
	g_autofree char *option = policy_option_to_show(policy, program);

	if (option)
		return g_strdup_printf("It is hidden. To reveal it: %s", option);
	if (is_inside(policy, dir))
		return g_strdup_printf(
			"It is at '%s' outside. Inside, it is removed or lacks its interpreter.",
			program);
	return g_strdup_printf(
		"It lies outside the sandbox's directories. Bring it in with --ro %s", word);
}
