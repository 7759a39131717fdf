/* The inner side of --allow-fetch: stand-ins for ssh and for git's HTTP helper. */

#include "ops/fetch.h"

#include "base/io.h"
#include "base/path.h"
#include "base/thread.h"
#include "git/remotes.h"
#include "net/channel.h"
#include "ops/inside.h"

#include <signal.h>

#define RETRY_MICROSECONDS (50 * 1000)
#define EXIT_FATAL 128 /* as git's */

static void explain(int rc, struct ws_error *err)
{
	static const struct {
		int code;
		const char *why;
	} reasons[] = {
		{ FETCH_DENIED, "a deny-net rule blocks that host" },
		{ FETCH_OLD_SERVER, "the server lacks version 2 of git's protocol" },
		{ FETCH_NO_LOGIN,
		  "no login is at hand without a prompt, or the server refused it" },
		{ FETCH_UNTRUSTED, "the server's key or certificate is not trusted" },
		{ FETCH_UNREACHABLE, "the server cannot be reached" },
		{ FETCH_NO_REPOSITORY, "the server has no such repository" },
	};
	const char *why = "the transport failed";

	if (rc == -FETCH_UNLISTED) {
		ws_refuse(err, rc,
			  "--allow-fetch lends the user's credentials only to fetch from the real "
			  "repository's remotes and submodules");
		return;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
		if (rc == -reasons[i].code)
			why = reasons[i].why;
	ws_refuse(err, rc, "cannot fetch with the user's credentials: %s", why);
	ws_hint(err, "For details, ask the user to run 'git fetch' outside the sandbox.");
}

/* Returns the socket to git-upload-pack. A failure later on is reported on *connection. */
static int ask_outside(const char *address, int *connection)
{
	g_autoptr(GString) message = g_string_new_len(FETCH_REQUEST, sizeof(FETCH_REQUEST));

	if (strlen(address) > REMOTE_URL_MAX)
		return -FETCH_UNLISTED;
	g_string_append_c(g_string_append(message, address), '\0');
	for (;; g_usleep(RETRY_MICROSECONDS)) {
		close_fd(connection);
		*connection = inside_send(message, NULL);

		int socket = *connection < 0 ? -EIO : descriptor_receive(*connection);
		if (socket != -FETCH_BUSY)
			return socket;
	}
}

static void copy_stream(int target, int source)
{
	char data[64 * 1024];
	ssize_t size;

	while ((size = TEMP_FAILURE_RETRY(read(source, data, sizeof(data)))) > 0 &&
	       write_all(target, data, size) == 0)
		continue;
}

static void *send_input(void *data)
{
	scoped_fd target = GPOINTER_TO_INT(data);

	copy_stream(target, STDIN_FILENO);
	shutdown(target, SHUT_WR);
	return NULL;
}

/* Connects git to the transport outside until that ends. socket may be an errno. */
static int relay_outside(int socket, int connection, struct ws_error *err)
{
	int rc = socket < 0 ? socket : thread_start(NULL, send_input, GINT_TO_POINTER(dup(socket)));

	if (rc == 0) {
		copy_stream(STDOUT_FILENO, socket);
		/* If git has gone, the transport must not wait for a reader. */
		shutdown(socket, SHUT_RD);
		rc = descriptor_receive(connection);
	}
	if (rc == -EPIPE && socket >= 0)
		return 0;
	explain(rc, err);
	return EXIT_FATAL;
}

/* The address in "[-p PORT] ... LOGIN git-upload-pack 'PATH'", or NULL for another command. */
static char *address_for_ssh(const char *const *argv)
{
	guint count = g_strv_length((char **)argv);
	g_auto(GStrv) command = NULL;
	const char *port = "";

	if (count < 3 || !g_shell_parse_argv(argv[count - 1], NULL, &command, NULL) ||
	    g_strv_length(command) != 2 || strcmp(command[0], "git-upload-pack") != 0)
		return NULL;
	for (guint i = 1; i + 3 < count; i++)
		if (strcmp(argv[i], "-p") == 0)
			port = argv[i + 1];
	return remote_ssh_address(argv[count - 2], port, command[1]);
}

static int run_usual_ssh(const char *const *argv, struct ws_error *err)
{
	const char *before = g_getenv(FETCH_SSH_VARIABLE);
	g_auto(GStrv) env = g_environ_unsetenv(g_get_environ(), "GIT_SSH_COMMAND");
	g_autofree char *command = before ? g_strdup(before) : remote_ssh_command(env);
	g_autofree char *script = g_strconcat(command, " \"$@\"", NULL);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	g_strv_builder_add_many(builder, "sh", "-c", script, NULL);
	g_strv_builder_addv(builder, (const char **)argv);

	g_auto(GStrv) words = g_strv_builder_end(builder);
	const struct spawn spawn = { (const char *const *)words, .interactive = true };
	int status = spawn_run(&spawn, NULL, err);

	if (status > 0)
		explain(-FETCH_UNLISTED, err);
	return status < 0 ? EXIT_FATAL : status;
}

static int act_as_ssh(const char *const *argv, struct ws_error *err)
{
	g_autofree char *address = address_for_ssh(argv);
	scoped_fd connection = -1;
	scoped_fd socket = address ? ask_outside(address, &connection) : -FETCH_UNLISTED;

	return socket == -FETCH_UNLISTED ? run_usual_ssh(argv, err)
					 : relay_outside(socket, connection, err);
}

/* Starts git's own helper on this process's output. Returns its id, and sets *input. */
static pid_t start_usual_helper(const char *const *argv, int *input)
{
	g_autofree char *program = path_join(FETCH_REAL_EXEC_PATH, path_name(argv[0]));
	GPid pid;

	return g_spawn_async_with_pipes(
		       NULL, (char *[]){ program, (char *)argv[1], (char *)argv[2], NULL }, NULL,
		       G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pid, input, NULL, NULL, NULL)
		       ? pid
		       : -ENOEXEC;
}

/* Passes on git's first commands. Returns the one that says what git wants, without passing it. */
static GString *pass_preamble(int helper)
{
	GString *line = g_string_new(NULL);

	for (char next; read_all(STDIN_FILENO, &next, 1) == 1;) {
		g_string_append_c(line, next);
		if (next != '\n')
			continue;
		if (!g_str_has_prefix(line->str, "capabilities") &&
		    !g_str_has_prefix(line->str, "option "))
			break;
		write_all(helper, line->str, line->len);
		g_string_truncate(line, 0);
	}
	return line;
}

static int act_as_helper(const char *const *argv, struct ws_error *err)
{
	scoped_fd input = -1;
	scoped_fd connection = -1;
	pid_t helper = argv[1] ? start_usual_helper(argv, &input) : -EINVAL;

	if (helper < 0) {
		ws_fail(err, helper, "cannot run %s", path_name(argv[0]));
		return EXIT_FATAL;
	}

	g_autoptr(GString) command = pass_preamble(input);
	scoped_fd socket = strcmp(command->str, FETCH_CONNECT) == 0
				   ? ask_outside(argv[2] ?: argv[1], &connection)
				   : -FETCH_UNLISTED;

	if (socket != -FETCH_UNLISTED && socket != -FETCH_OLD_SERVER) {
		close_fd(&input);
		spawn_wait(helper);
		if (socket >= 0)
			write_all(STDOUT_FILENO, "\n", 1);
		return relay_outside(socket, connection, err);
	}
	write_all(input, command->str, command->len);
	if (thread_start(NULL, send_input, GINT_TO_POINTER(input)) == 0)
		take_fd(&input);
	close_fd(&input);

	int status = spawn_wait(helper);
	if (status == EXIT_FATAL)
		explain(socket, err);
	return status;
}

bool ws_is_transport(const char *program)
{
	return g_strv_contains(
		GIT_ARGS("git-remote-http", "git-remote-https", path_name(FETCH_SSH)),
		path_name(program));
}

int ws_transport(const char *const *argv, struct ws_error *err)
{
	signal(SIGPIPE, SIG_IGN);
	return g_str_has_prefix(path_name(argv[0]), "git-remote-") ? act_as_helper(argv, err)
								   : act_as_ssh(argv, err);
}
