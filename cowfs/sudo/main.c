/*
 * cowfs-sudo is the sudo of a sandbox. It has no privilege: see root.h. It asks for no password,
 * and keeps the environment, which holds the way to the proxy.
 */
#include "root.h"

#include "sandbox/wire.h"

#include <errno.h>
#include <getopt.h>
#include <glib.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>

#define ADMIN_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

#define USAGE                                                                                      \
	"usage: sudo [-bEHikKlnsSv] [-u USER] [-g GROUP] [-D DIR] [NAME=VALUE...] [COMMAND...]"

struct request {
	const char *user, *group, *directory;
	bool login, shell, background, keeps_home, sets_home, lists;
	bool needs_no_command; /* there is no password to cache or forget */
};

G_GNUC_PRINTF(1, 2) static _Noreturn void die(const char *format, ...)
{
	va_list values;

	va_start(values, format);
	fputs("sudo: ", stderr);
	vfprintf(stderr, format, values);
	fputc('\n', stderr);
	va_end(values);
	_exit(1);
}

static const struct option long_options[] = {
	{ "askpass", no_argument, NULL, 'A' },
	{ "background", no_argument, NULL, 'b' },
	{ "bell", no_argument, NULL, 'B' },
	{ "chdir", required_argument, NULL, 'D' },
	{ "group", required_argument, NULL, 'g' },
	{ "help", no_argument, NULL, 'h' },
	{ "list", no_argument, NULL, 'l' },
	{ "login", no_argument, NULL, 'i' },
	{ "no-update", no_argument, NULL, 'N' },
	{ "non-interactive", no_argument, NULL, 'n' },
	{ "preserve-env", optional_argument, NULL, 'E' },
	{ "preserve-groups", no_argument, NULL, 'P' },
	{ "prompt", required_argument, NULL, 'p' },
	{ "remove-timestamp", no_argument, NULL, 'K' },
	{ "reset-timestamp", no_argument, NULL, 'k' },
	{ "set-home", no_argument, NULL, 'H' },
	{ "shell", no_argument, NULL, 's' },
	{ "stdin", no_argument, NULL, 'S' },
	{ "user", required_argument, NULL, 'u' },
	{ "validate", no_argument, NULL, 'v' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

static void take_option(struct request *request, int option)
{
	if (option == '?')
		die("%s", USAGE);
	if (option == 'h' || option == 'V') {
		puts(option == 'h' ? USAGE : "Sudo of cowfs " COWFS_VERSION);
		exit(0);
	}
	if (option == 'u')
		request->user = optarg;
	if (option == 'g')
		request->group = optarg;
	if (option == 'D')
		request->directory = optarg;
	request->background |= option == 'b';
	request->login |= option == 'i';
	request->shell |= option == 's';
	request->lists |= option == 'l';
	request->keeps_home |= option == 'E' && (!optarg || strstr(optarg, "HOME"));
	request->sets_home |= option == 'H' || option == 'i';
	request->needs_no_command |= option == 'k' || option == 'K' || option == 'v';
}

/* Returns the command. Variables may stand among the options, and are added to assignments. */
static char **parse(struct request *request, GPtrArray *assignments, int argc, char **argv)
{
	for (;;) {
		int option =
			getopt_long(argc, argv, "+AbBD:Eg:hHikKlnNp:PsSu:vV", long_options, NULL);

		if (option != -1)
			take_option(request, option);
		else if (optind < argc && argv[optind][0] != '=' &&
			 argv[optind][strcspn(argv[optind], "=/")] == '=')
			g_ptr_array_add(assignments, argv[optind++]);
		else
			return argv + optind;
	}
}

/* Reads sudo's "#NUMBER". */
static bool parse_id(const char *text, guint64 *id)
{
	return text[0] == '#' && g_ascii_string_to_unsigned(text + 1, 10, 0, G_MAXINT, id, NULL);
}

static const struct passwd *find_user(const char *name)
{
	guint64 id;
	const struct passwd *user = parse_id(name, &id) ? getpwuid(id) : getpwnam(name);

	if (!user)
		die("unknown user %s", name);
	return user;
}

static gid_t find_group(const char *name)
{
	guint64 id;
	const struct group *group = parse_id(name, &id) ? getgrgid(id) : getgrnam(name);

	if (!group)
		die("unknown group %s", name);
	return group->gr_gid;
}

static void set_number(const char *name, unsigned number)
{
	g_autofree char *text = g_strdup_printf("%u", number);

	setenv(name, text, true);
}

static void export_caller(void)
{
	const struct passwd *caller = getpwuid(getuid());

	setenv("SUDO_USER", caller ? caller->pw_name : "", true);
	set_number("SUDO_UID", getuid());
	set_number("SUDO_GID", getgid());
}

static void export_target(const struct request *request, const struct passwd *user)
{
	g_autofree char *path =
		g_strconcat(getenv("PATH") ?: SANDBOX_SUDO_BIN, ":" ADMIN_PATH, NULL);

	setenv("PATH", path, true);
	setenv("USER", user->pw_name, true);
	setenv("LOGNAME", user->pw_name, true);
	/* The sandbox has no /root, and programs such as npm need a home that they can write to. */
	if ((request->sets_home || !request->keeps_home) && access(user->pw_dir, W_OK) == 0)
		setenv("HOME", user->pw_dir, true);
	/* A rollback may have taken away the link in apt.conf.d. */
	setenv("APT_CONFIG", SANDBOX_DIR "/" SANDBOX_APT_CONFIG, false);
}

/* As sudo does, this escapes all but "$", so that the shell expands variables and nothing else. */
static void exec_shell(const char *shell, bool login, char **command)
{
	g_autoptr(GString) line = g_string_new(NULL);

	for (char **word = command; *word; word++) {
		g_string_append(line, **word ? " " : " ''");
		for (const char *at = *word; *at; at++) {
			if (!g_ascii_isalnum(*at) && !strchr("_-$", *at))
				g_string_append_c(line, '\\');
			g_string_append_c(line, *at);
		}
	}

	g_autofree char *name = g_strconcat(login ? "-" : "", shell, NULL);

	execlp(shell, name, *command ? "-c" : NULL, line->str, NULL);
	die("%s: %s", shell, g_strerror(errno));
}

static int list(const char *command)
{
	g_autofree char *path = command ? g_find_program_in_path(command) : NULL;

	if (command && !path)
		die("%s: command not found", command);
	puts(path ?: "    (ALL : ALL) NOPASSWD: ALL");
	return 0;
}

static _Noreturn void run(const struct request *request, const struct passwd *user, char **command)
{
	gid_t gid = request->group ? find_group(request->group) : user->pw_gid;
	const char *directory = request->directory ?: request->login ? getenv("HOME") : NULL;
	int rc = become(user->pw_uid, gid);

	if (rc < 0)
		die("cannot become %s: %s; ask the user to run 'cowfs doctor' outside",
		    user->pw_name, g_strerror(-rc));
	if (directory && chdir(directory) < 0)
		die("cannot change to '%s': %s", directory, g_strerror(errno));

	pid_t child = request->background ? fork() : 0;

	if (child != 0)
		_exit(child < 0);
	if (request->login || request->shell)
		exec_shell(request->login ? user->pw_shell : getenv("SHELL") ?: user->pw_shell,
			   request->login, command);
	execvp(command[0], command);
	die("%s: %s", command[0], errno == ENOENT ? "command not found" : g_strerror(errno));
}

int main(int argc, char **argv)
{
	g_autoptr(GPtrArray) assignments = g_ptr_array_new();
	struct request request = { 0 };

	if (access(SANDBOX_SUDO_BIN, F_OK) < 0)
		die("this cowfs sandbox has no root. Ask the user to restart with 'cowfs run "
		    "--system': sudo then works, and changes nothing real.");

	char **command = parse(&request, assignments, argc, argv);

	export_caller();

	/* With a group alone, the user stays the same. */
	g_autofree char *usual = g_strdup_printf("#%u", request.group ? getuid() : 0);
	const struct passwd *user = find_user(request.user ?: usual);

	export_target(&request, user);
	for (guint i = 0; i < assignments->len; i++)
		putenv(assignments->pdata[i]);
	if (request.lists)
		return list(command[0]);
	if (command[0] || request.login || request.shell)
		run(&request, user, command);
	if (!request.needs_no_command)
		die("%s", USAGE);
	return 0;
}
