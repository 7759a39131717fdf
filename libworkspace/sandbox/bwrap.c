#include "base/io.h"
#include "base/path.h"
#include "policy/options.h"
#include "sandbox/internal.h"
#include "sandbox/sandbox.h"
#include <fcntl.h>
#include <glib.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>

static bool lists(const char *text, uid_t uid)
{
	FILE *file = fmemopen((char *)text, strlen(text), "r");
	const struct passwd *entry = NULL;

	if (!file)
		return false;
	while ((entry = fgetpwent(file)) && entry->pw_uid != uid)
		continue;
	fclose(file);
	return entry != NULL;
}

char *account_add(const char *text, uid_t uid, struct passwd *(*look_up)(uid_t))
{
	const struct passwd *user = lists(text, uid) ? NULL : look_up(uid);

	if (!user)
		return NULL;

	g_autofree char *full_name = g_strdelimit(g_strdup(user->pw_gecos ?: ""), ":\n", ' ');

	return g_strdup_printf("%s:x:%u:%u:%s:%s:%s\n%s", user->pw_name, uid, user->pw_gid,
			       full_name, user->pw_dir, user->pw_shell, text);
}

char *account_file(void)
{
	g_autofree char *text = NULL;

	if (!g_file_get_contents(ACCOUNTS_FILE, &text, NULL, NULL))
		return NULL;
	return account_add(text, getuid(), getpwuid);
}

/* A call of bubblewrap in the making. */
struct call {
	GPtrArray *arguments;
	GArray *fds; /* its own; each becomes the descriptor of its index, unless it is -1 */
};

G_GNUC_NULL_TERMINATED static void append(GPtrArray *arguments, ...)
{
	va_list words;

	va_start(words, arguments);
	for (const char *word; (word = va_arg(words, const char *));)
		g_ptr_array_add(arguments, g_strdup(word));
	va_end(words);
}

static void append_number(GPtrArray *arguments, const char *option, guint number)
{
	append(arguments, option, NULL);
	g_ptr_array_add(arguments, g_strdup_printf("%u", number));
}

void bwrap_isolation(GPtrArray *arguments, bool own_network)
{
	append(arguments, "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
	       "--die-with-parent", NULL);
	if (own_network)
		append(arguments, "--unshare-net", NULL);

	/* Root needs no user namespace, and without one sees the true owners of files. */
	if (getuid() == 0)
		append(arguments, "--cap-drop", "ALL", NULL);
	else
		append(arguments, "--unshare-user", NULL);
}

/* Passes a copy of fd as number. Copies lie above all numbers, so none is overwritten too early. */
static int pass(struct call *call, guint number, int fd)
{
	int copy = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, (int)call->fds->len);

	g_array_index(call->fds, int, number) = copy;
	return fd >= 0 && copy < 0 ? -errno : 0;
}

static int pass_data(struct call *call, guint number, const void *data, size_t size)
{
	scoped_fd fd = memfd_create("cowfs", MFD_CLOEXEC);
	int rc = fd < 0 ? -errno : write_all_at(fd, data, size, 0);

	return rc < 0 ? rc : pass(call, number, fd);
}

static int append_strings(GString *text, const char *const *strings)
{
	int count = 0;

	for (; strings[count]; count++)
		g_string_append_len(text, strings[count], (gssize)strlen(strings[count]) + 1);
	return count;
}

static int pass_orders(struct call *call, const struct sandbox_spec *spec, struct orders orders)
{
	g_autoptr(GString) text = g_string_new(NULL);

	append_strings(text, (const char *[]){ spec->cwd, NULL });
	orders.argument_count = append_strings(text, spec->argv);
	orders.variable_count = append_strings(text, spec->env);
	g_string_prepend_len(text, (const char *)&orders, sizeof(orders));
	return pass_data(call, WIRE_ORDERS, text->str, text->len);
}

static int pass_files(struct call *call, GHashTable *files)
{
	GHashTableIter iterator;
	void *name, *text;
	int rc = 0;

	g_hash_table_iter_init(&iterator, files);
	for (guint fd = WIRE_FILES; rc == 0 && g_hash_table_iter_next(&iterator, &name, &text);
	     fd++) {
		append_number(call->arguments, "--ro-bind-data", fd);
		g_ptr_array_add(call->arguments, path_join(SANDBOX_DIR, name));
		rc = pass_data(call, fd, text, strlen(text));
	}
	return rc;
}

static int pass_accounts(struct call *call)
{
	g_autofree char *text = account_file();

	if (!text)
		return 0;
	append_number(call->arguments, "--ro-bind-data", WIRE_ACCOUNTS);
	g_ptr_array_add(call->arguments, path_resolve(ACCOUNTS_FILE));
	return pass_data(call, WIRE_ACCOUNTS, text, strlen(text));
}

static int pass_all(struct call *call, const struct sandbox_spec *spec, struct orders orders,
		    const struct bwrap_channels *channels, int filter)
{
	const int passed[][2] = {
		{ STDERR_FILENO, channels->complaints }, { WIRE_STDERR, STDERR_FILENO },
		{ WIRE_CONTROL, channels->control },     { WIRE_NET, channels->net },
		{ WIRE_SERVICE, channels->service },     { WIRE_FILTER, filter },
	};
	guint count = WIRE_FILES + (spec->files ? g_hash_table_size(spec->files) : 0);
	int rc = 0;

	while (call->fds->len < count)
		g_array_append_val(call->fds, (int){ -1 });
	for (size_t i = 0; rc == 0 && i < G_N_ELEMENTS(passed); i++)
		rc = pass(call, passed[i][0], passed[i][1]);
	if (rc == 0)
		rc = pass_accounts(call);
	if (rc == 0 && spec->files)
		rc = pass_files(call, spec->files);
	orders.net = channels->net >= 0;
	orders.service = channels->service >= 0;
	return rc < 0 ? rc : pass_orders(call, spec, orders);
}

static int spawn(const struct call *call)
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
	}
	if (!code)
		code = posix_spawnp(&pid, argv[0], &actions, NULL, argv, (char *[]){ NULL });
	posix_spawn_file_actions_destroy(&actions);
	return code ? -code : pid;
}

int bwrap_spawn(const struct sandbox_spec *spec, struct orders orders,
		const struct bwrap_channels *channels, struct ws_error *err)
{
	g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(int));
	g_autofree char *cowfs = path_resolve(spec->cowfs ?: "/proc/self/exe");
	g_autofree char *init = NULL;
	struct call call = { arguments, fds };
	scoped_fd filter = filter_open(err);

	g_array_set_clear_func(fds, (GDestroyNotify)close_fd);
	append(arguments, "bwrap", "--as-pid-1", "--chdir", "/", NULL);
	append_number(arguments, "--seccomp", WIRE_FILTER);
	bwrap_isolation(arguments, policy_net(spec->policy) != NET_HOST);
	int rc = filter < 0 ? filter : places_find_program("cowfs-init", &init, err);
	if (rc == 0)
		rc = mounts_arguments(spec, arguments, err);
	if (rc < 0)
		return rc;

	rc = pass_all(&call, spec, orders, channels, filter);
	if (rc < 0)
		return ws_fail(err, rc, "cannot prepare the sandbox");
	append(arguments, "--ro-bind", cowfs, SANDBOX_PROGRAM, "--ro-bind", init, SANDBOX_INIT,
	       SANDBOX_INIT, NULL);
	g_ptr_array_add(arguments, NULL);
	rc = spawn(&call);
	return rc < 0 ? ws_refuse(err, ECHILD, "cannot run bwrap: %s", g_strerror(-rc)) : rc;
}
