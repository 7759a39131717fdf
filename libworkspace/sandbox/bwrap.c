/* Builds bubblewrap's command line and descriptors, and starts it. */

#include "sandbox/internal.h"

#include "base/io.h"
#include "base/path.h"
#include "net/trust.h"
#include "policy/options.h"
#include "policy/system.h"

#include <assert.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>

struct bwrap_call {
	GPtrArray *arguments;
	GArray *fds; /* owned; bubblewrap gets element N as descriptor N, unless it is -1 */
};

void bwrap_append(GPtrArray *arguments, ...)
{
	va_list words;

	va_start(words, arguments);
	for (const char *word; (word = va_arg(words, const char *));)
		g_ptr_array_add(arguments, g_strdup(word));
	va_end(words);
}

static void append_number(GPtrArray *arguments, const char *option, guint number)
{
	bwrap_append(arguments, option, NULL);
	g_ptr_array_add(arguments, g_strdup_printf("%u", number));
}

void bwrap_isolation(GPtrArray *arguments, bool own_network)
{
	bwrap_append(arguments, "--unshare-pid", "--unshare-ipc", "--unshare-uts",
		     "--unshare-cgroup-try", "--die-with-parent", NULL);
	if (own_network)
		bwrap_append(arguments, "--unshare-net", NULL);

	/* Root needs no user namespace, and without one sees the true owners of files. */
	if (getuid() == 0)
		bwrap_append(arguments, "--cap-drop", "ALL", NULL);
	else
		bwrap_append(arguments, "--unshare-user", NULL);
}

/* Makes fd bubblewrap's descriptor number. The copy is above all targets, so no dup2() hits it. */
static int pass_fd(struct bwrap_call *call, guint number, int fd)
{
	assert(number < call->fds->len);

	int copy = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, (int)call->fds->len);

	g_array_index(call->fds, int, number) = copy;
	return fd >= 0 && copy < 0 ? -errno : 0;
}

static int pass_data(struct bwrap_call *call, guint number, const void *data, size_t size)
{
	scoped_fd fd = memfd_create("cowfs", MFD_CLOEXEC);
	int rc = fd < 0 ? -errno : write_all_at(fd, data, size, 0);

	return rc < 0 ? rc : pass_fd(call, number, fd);
}

/* Appends each string with its NUL, and returns their number. */
static int append_strings(GString *text, const char *const *strings)
{
	int count = 0;

	for (; strings[count]; count++)
		g_string_append_len(text, strings[count], (gssize)strlen(strings[count]) + 1);
	return count;
}

static int pass_command(struct bwrap_call *call, const struct sandbox_spec *spec,
			struct wire_command header)
{
	g_autoptr(GString) text = g_string_new(NULL);

	append_strings(text, (const char *[]){ spec->cwd, NULL });
	header.argument_count = append_strings(text, spec->argv);
	header.variable_count = append_strings(text, spec->env);
	g_string_prepend_len(text, (const char *)&header, sizeof(header));
	return pass_data(call, WIRE_COMMAND, text->str, text->len);
}

/*
 * --ro-bind-data mounts a deleted file, and a program that resolves a link to it through
 * /proc/self/fd takes it for missing. So what /etc links to lies on a read-only tmpfs instead.
 */
static int pass_files(struct bwrap_call *call, GHashTable *files)
{
	GHashTableIter iterator;
	void *name, *text;
	bool has_tmpfs = false;
	int rc = 0;

	g_hash_table_iter_init(&iterator, files);
	for (guint fd = WIRE_FILES; rc == 0 && g_hash_table_iter_next(&iterator, &name, &text);
	     fd++) {
		bool is_linked = g_str_has_prefix(name, ETC_DIR "/");

		if (is_linked && !has_tmpfs)
			bwrap_append(call->arguments, "--tmpfs", SANDBOX_DIR ETC_DIR, NULL);
		has_tmpfs |= is_linked;
		bwrap_append(call->arguments, "--perms",
			     g_str_has_prefix(text, "#!") ? "0700" : "0600", NULL);
		append_number(call->arguments, is_linked ? "--file" : "--ro-bind-data", fd);
		g_ptr_array_add(call->arguments, path_join(SANDBOX_DIR, name));
		rc = pass_data(call, fd, text, strlen(text));
	}
	if (has_tmpfs)
		bwrap_append(call->arguments, "--remount-ro", SANDBOX_DIR ETC_DIR, NULL);
	return rc;
}

/* Binds each file over the one of its name in the view. Their descriptors follow the files'. */
static int pass_covers(struct bwrap_call *call, const struct sandbox_spec *spec)
{
	guint fd = WIRE_FILES + g_hash_table_size(spec->files);
	GHashTableIter iterator;
	void *name, *text;
	int rc = 0;

	g_hash_table_iter_init(&iterator, spec->files);
	while (rc == 0 && g_hash_table_iter_next(&iterator, &name, &text)) {
		char *covered = system_file_to_cover(spec->policy, spec->view, name);

		if (!covered)
			continue;
		append_number(call->arguments, "--ro-bind-data", fd);
		g_ptr_array_add(call->arguments, covered);
		rc = pass_data(call, fd++, text, strlen(text));
	}
	return rc;
}

/*
 * A user whom only a directory service knows (LDAP, systemd-homed) would have no name inside, where
 * that service is out of reach. For such a user, this binds a passwd file with one more line.
 */
static int pass_accounts(struct bwrap_call *call)
{
	g_autofree char *real = NULL;
	g_autofree char *text = g_file_get_contents(ACCOUNTS_FILE, &real, NULL, NULL)
					? account_add(real, getuid(), getpwuid)
					: NULL;

	if (!text)
		return 0;
	append_number(call->arguments, "--ro-bind-data", WIRE_ACCOUNTS);
	g_ptr_array_add(call->arguments, path_resolve(ACCOUNTS_FILE));
	return pass_data(call, WIRE_ACCOUNTS, text, strlen(text));
}

/* Some clients, such as wget, obey no variable and read only the system's bundle. */
static int pass_bundle(struct bwrap_call *call, const struct sandbox_spec *spec)
{
	const char *text = g_hash_table_lookup(spec->files, TRUST_BUNDLE);
	g_autofree char *path = text ? trust_system_bundle() : NULL;
	guint fd = call->fds->len - 1; /* the bundle covers no file, so this one is free */

	/* In the view, the mount would make update-ca-certificates fail, and with it apt. */
	if (!path || !mounts_is_system(path) || policy_system_root(spec->policy, path))
		return 0;
	bwrap_append(call->arguments, "--perms", "0644", NULL);
	append_number(call->arguments, "--ro-bind-data", fd);
	bwrap_append(call->arguments, path, NULL);
	return pass_data(call, fd, text, strlen(text));
}

static int pass_all(struct bwrap_call *call, const struct sandbox_spec *spec,
		    struct wire_command header, const struct bwrap_channels *channels, int filter)
{
	const int *streams = channels->streams;
	const int passed[][2] = {
		{ STDIN_FILENO, streams[STDIN_FILENO] },
		{ STDOUT_FILENO, streams[STDOUT_FILENO] },
		{ STDERR_FILENO, channels->errors },
		{ WIRE_STDERR,
		  streams[STDERR_FILENO] < 0 ? STDERR_FILENO : streams[STDERR_FILENO] },
		{ WIRE_CONTROL, channels->control },
		{ WIRE_NET, channels->net },
		{ WIRE_SERVICE, channels->service },
		{ WIRE_FILTER, filter },
	};
	guint count = WIRE_FILES + 2 * g_hash_table_size(spec->files);
	int rc = 0;

	while (call->fds->len < count)
		g_array_append_val(call->fds, (int){ -1 });
	for (size_t i = 0; rc == 0 && i < G_N_ELEMENTS(passed); i++)
		rc = pass_fd(call, passed[i][0], passed[i][1]);
	if (rc == 0 && !policy_system_root(spec->policy, ACCOUNTS_FILE))
		rc = pass_accounts(call);
	if (rc == 0)
		rc = pass_files(call, spec->files) ?: pass_covers(call, spec) ?: pass_bundle(call, spec);
	header.net = channels->net >= 0;
	header.service = channels->service >= 0;
	return rc < 0 ? rc : pass_command(call, spec, header);
}

static void append_link(void *path, void *target, void *arguments)
{
	bwrap_append(arguments, "--symlink", target, path, NULL);
}

static int spawn(const struct bwrap_call *call, char **env)
{
	char **argv = (char **)call->arguments->pdata;
	posix_spawn_file_actions_t actions;
	pid_t pid;
	int code = posix_spawn_file_actions_init(&actions);

	if (code)
		return -code;
	for (int number = 0; !code && number < (int)call->fds->len; number++) {
		int fd = g_array_index(call->fds, int, number);

		if (fd >= 0)
			code = posix_spawn_file_actions_adddup2(&actions, fd, number);
		else if (number > STDERR_FILENO)
			code = posix_spawn_file_actions_addclose(&actions, number);
	}
	/* With --system, init runs code from the view, so it must inherit no other descriptor. */
	if (!code)
		code = posix_spawn_file_actions_addclosefrom_np(&actions, (int)call->fds->len);
	if (!code)
		code = posix_spawnp(&pid, argv[0], &actions, NULL, argv, env);
	posix_spawn_file_actions_destroy(&actions);
	return code ? -code : pid;
}

int bwrap_spawn(const struct sandbox_spec *spec, struct wire_command header,
		const struct bwrap_channels *channels, struct ws_error *err)
{
	g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) fds = owning_array(sizeof(int), (GDestroyNotify)close_fd);
	g_autofree char *cowfs = path_resolve(spec->cowfs ?: "/proc/self/exe");
	g_autofree char *init = NULL;
	g_auto(GStrv) env = g_new0(char *, 1);
	struct bwrap_call call = { arguments, fds };
	scoped_fd filter = filter_open(err);

	bwrap_append(arguments, "bwrap", "--as-pid-1", "--chdir", "/", NULL);
	append_number(arguments, "--seccomp", WIRE_FILTER);
	bwrap_isolation(arguments, policy_net(spec->policy) != NET_HOST);
	int rc = filter < 0 ? filter : places_find_program("cowfs-init", &init, err);
	if (rc == 0)
		rc = mounts_arguments(spec, arguments, err)
			     ?: system_append_sudo(spec->policy, arguments, err);
	if (rc < 0)
		return rc;
	if (policy_has_system(spec->policy)) {
		g_ptr_array_insert(arguments, 0, g_strdup(INIT_SCOPED));
		g_ptr_array_insert(arguments, 0, g_strdup(init));
	}

	rc = pass_all(&call, spec, header, channels, filter);
	if (rc < 0)
		return ws_fail(err, rc, "cannot prepare the sandbox");
	if (spec->ssh_agent)
		bwrap_append(arguments, "--ro-bind", spec->ssh_agent, SANDBOX_SSH_AGENT, NULL);
	if (spec->links)
		g_hash_table_foreach(spec->links, append_link, arguments);
	bwrap_append(arguments, "--ro-bind", cowfs, SANDBOX_PROGRAM, "--ro-bind", init,
		     SANDBOX_INIT, SANDBOX_INIT, NULL);
	rc = scope_wrap(spec->policy, arguments, &env, err);
	if (rc < 0)
		return rc;
	g_ptr_array_add(arguments, NULL);
	rc = spawn(&call, env);
	return rc < 0 ? ws_refuse(err, ECHILD, "cannot run bwrap: %s", g_strerror(-rc)) : rc;
}
