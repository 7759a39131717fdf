/*
 * Puts cowfs's own files in system directories that are part of the view. A mount needs a name to
 * cover, so where there is none, a link in the layer leads to the file. In a run that lacks the
 * file, the link dangles, which is as good as no file.
 */

#include "sandbox/internal.h"

#include "base/io.h"
#include "base/path.h"
#include "base/real.h"
#include "policy/options.h"
#include "policy/rule.h"
#include "policy/system.h"

#define NO_SERVICES "policy-rc.d"

/* apt would check that it has become its own user, and would prefer its own proxy to ours. */
#define APT_AS_ROOT "APT::Sandbox::User \"root\";\n"
#define APT_NO_PROXY "#clear Acquire::http::Proxy;\n#clear Acquire::https::Proxy;\n"

char *system_file_to_cover(const struct policy *policy, const char *view, const char *name)
{
	if (name[0] != '/' || !policy_has_system(policy))
		return NULL;

	g_autofree char *path = path_resolve(name);
	g_autofree char *in_view = g_strconcat(view, path, NULL);
	struct file_info info;

	/* bubblewrap would follow a symlink of the layer's, and real_stat() follows none. */
	return policy_system_root(policy, path) && real_stat(in_view, &info) == 0 &&
			       S_ISREG(info.mode)
		       ? g_steal_pointer(&path)
		       : NULL;
}

static void link_own(const struct hooks_target *target, const struct system_link *link)
{
	g_autofree char *path = system_link_path(link);
	g_autofree char *dir = path_parent(path);

	if (path_mode(dir) && policy_system_root(target->policy, path))
		link_in_view(target->view, path, link->target);
}

static int link_file(const struct hooks_target *target, const char *name)
{
	g_autofree char *covered = system_file_to_cover(target->policy, target->view, name);
	g_autofree char *file = g_strconcat(SANDBOX_DIR, name, NULL);

	if (covered || name[0] != '/' || !policy_system_root(target->policy, name))
		return 0;
	return link_in_view(target->view, name, file);
}

/* Does the job of pass_accounts(), whose mount would keep useradd from replacing the file. */
static int add_account(const char *view)
{
	g_autofree char *path = g_strconcat(view, ACCOUNTS_FILE, NULL);
	scoped_fd fd = real_open(path, O_RDWR | O_NONBLOCK);
	g_autoptr(GBytes) old = NULL;

	if (fd < 0 || read_to_end(fd, ACCOUNTS_BYTES_MAX, &old) < 0)
		return 0;

	g_autofree char *text = account_add(g_bytes_get_data(old, NULL) ?: "", getuid(), getpwuid);

	return text ? write_all_at(fd, text, strlen(text), 0) : 0;
}

static void warn_of(GPtrArray *warnings, int rc, const char *path)
{
	if (rc < 0)
		g_ptr_array_add(warnings, g_strdup_printf("cannot write '%s' in the workspace: %s",
							  path, g_strerror(-rc)));
}

GPtrArray *system_install(struct hooks_target *target)
{
	GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
	bool has_proxy = policy_net(target->policy) == NET_FILTERED;
	g_autoptr(GList) names = g_hash_table_get_keys(target->files);

	for (const GList *name = names; name; name = name->next)
		warn_of(warnings, link_file(target, name->data), name->data);
	g_hash_table_insert(target->files, g_strdup(NO_SERVICES),
			    g_strdup("#!/bin/sh\nexit 101\n"));
	g_hash_table_insert(target->files, g_strdup(SANDBOX_APT_CONFIG),
			    g_strdup(has_proxy ? APT_AS_ROOT APT_NO_PROXY : APT_AS_ROOT));
	for (const struct system_link *link = system_links; link->path; link++)
		if (link->is_in_every_run)
			link_own(target, link);
	warn_of(warnings, add_account(target->view), ACCOUNTS_FILE);

	g_autofree char *path =
		g_strconcat(SANDBOX_SUDO_BIN ":", g_environ_getenv(target->env, "PATH"), NULL);

	target->env = g_environ_setenv(target->env, "PATH", path, TRUE);
	return warnings;
}

int system_append_sudo(const struct policy *policy, GPtrArray *arguments, struct ws_error *err)
{
	g_autofree char *sudo = NULL;
	g_autofree char *real = path_resolve("/usr/bin/sudo");
	int rc = places_find_program("cowfs-sudo", &sudo, err);

	if (rc < 0)
		return rc;
	bwrap_append(arguments, "--ro-bind", sudo,
		     policy_has_system(policy) ? SANDBOX_SUDO_BIN "/sudo" : SANDBOX_BIN "/sudo",
		     NULL);
	if (policy_has_system(policy))
		bwrap_append(arguments, "--dir", "/run/lock", NULL);
	/* In the view, a mount would keep the package manager from replacing the file. */
	if (S_ISREG(path_mode(real)) && mounts_is_system(real) &&
	    !mounts_in_root_or_share(policy, real) && !policy_hide_rule(policy, real, S_IFREG))
		bwrap_append(arguments, "--ro-bind", sudo, real, NULL);
	return 0;
}
