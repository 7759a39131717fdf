/*
 * Enforces max-memory with a systemd scope. That holds bubblewrap alone, since other runs share the
 * daemon, and the supervisor must outlast the command to save its work.
 */

#include "sandbox/internal.h"

#include "base/spawn.h"
#include "policy/options.h"

#include <inttypes.h>

/* Earlier versions refuse OOMPolicy for a scope, and do not end one when a process is killed. */
#define OOM_POLICY_SINCE 252

static int systemd_version(void)
{
	const struct spawn spawn = { .argv = (const char *[]){ "systemd-run", "--version", NULL } };
	scoped_result result = { 0 };

	if (spawn_run(&spawn, &result, NULL) != 0)
		return -1;
	const char *text = g_bytes_get_data(result.output, NULL) ?: "";

	return (int)g_ascii_strtoll(text + strcspn(text, G_CSET_DIGITS), NULL, 10);
}

int scope_wrap(const struct policy *policy, GPtrArray *arguments, char ***env, struct ws_error *err)
{
	static const char *const needed[] = { "PATH", "XDG_RUNTIME_DIR",
					      "DBUS_SESSION_BUS_ADDRESS" };
	const struct setting *limit = policy_setting(policy, OPTION_MAX_MEMORY);

	if (!limit)
		return 0;
	int version = systemd_version();
	if (version < 0)
		return ws_refuse(err, ENOENT, "cannot enforce max-memory: it needs systemd-run");
	/* Some versions would take it for a variable, and others would keep an escape. */
	for (guint i = 0; i < arguments->len; i++)
		if (strchr(arguments->pdata[i], '$'))
			return ws_refuse(err, EINVAL, "cannot enforce max-memory: '%s' has a '$'",
					 (char *)arguments->pdata[i]);

	g_autofree char *unit = g_strdup_printf("--unit=cowfs-%d", getpid());
	g_autofree char *memory =
		g_strdup_printf("--property=MemoryMax=%" PRId64, size_parse(limit->value));
	g_autoptr(GPtrArray) words = g_ptr_array_new();

	bwrap_append(words, "systemd-run", getuid() == 0 ? "--system" : "--user", "--scope",
		     "--quiet", "--collect", unit, memory, "--property=MemorySwapMax=0", NULL);
	if (version >= OOM_POLICY_SINCE)
		bwrap_append(words, "--property=OOMPolicy=continue", NULL);
	bwrap_append(words, "--", NULL);
	for (guint i = 0; i < words->len; i++)
		g_ptr_array_insert(arguments, (int)i, words->pdata[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(needed); i++)
		if (getenv(needed[i]))
			*env = g_environ_setenv(*env, needed[i], getenv(needed[i]), TRUE);
	return 0;
}

int64_t scope_memory_max(const char *membership, const char *cgroups)
{
	g_auto(GStrv) lines = g_strsplit(membership, "\n", 0);

	/* The line for cgroup v2 is "0::PATH". */
	for (char **line = lines; *line; line++) {
		if (!g_str_has_prefix(*line, "0::"))
			continue;
		g_autofree char *path = g_build_filename(cgroups, *line + 3, "memory.max", NULL);
		g_autofree char *text = NULL;

		if (g_file_get_contents(path, &text, NULL, NULL) && g_ascii_isdigit(*text))
			return g_ascii_strtoll(text, NULL, 10);
	}
	return INT64_MAX;
}

/* Without the memory controller, systemd accepts the limit and applies none. */
int scope_check(const struct policy *policy, pid_t bwrap, struct ws_error *err)
{
	const struct setting *limit = policy_setting(policy, OPTION_MAX_MEMORY);

	if (!limit)
		return 0;
	g_autofree char *path = g_strdup_printf("/proc/%d/cgroup", bwrap);
	g_autofree char *membership = NULL;

	if (g_file_get_contents(path, &membership, NULL, NULL) &&
	    scope_memory_max(membership, "/sys/fs/cgroup") <= size_parse(limit->value))
		return 0;
	ws_refuse(err, ENOTSUP, "cannot enforce max-memory: the scope's memory.max is not set");
	ws_hint(err, "It needs cgroup v2, with the memory controller delegated to your user.");
	return -ENOTSUP;
}
