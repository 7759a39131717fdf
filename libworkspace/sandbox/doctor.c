/* ws_doctor(): checks that this machine has what cowfs needs, and says how to fix what it lacks. */

#include "workspace.h"

#include "base/path.h"
#include "base/real.h"
#include "base/spawn.h"
#include "sandbox/internal.h"

#include <sqlite3.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/utsname.h>

#define LINUX_MINIMUM "5.6" /* for openat2() */
#define SQLITE_MINIMUM "3.37"

struct program {
	const char *name, *package, *minimum;
};

/* fusermount3 has the version of the libfuse that it comes with. */
static const struct program fusermount = { "fusermount3", "fuse3", "3.10" };
static const struct program bwrap = { "bwrap", "bubblewrap", "0.5" };
static const struct program git = { "git", "git", "2.34" };

static void free_finding(void *data)
{
	struct ws_finding *finding = data;

	g_free(finding->text);
	g_free(finding->fix);
	g_free(finding);
}

/* Adds a finding. Returns false if it is one that keeps runs from working. */
static bool report(GPtrArray *findings, enum ws_health health, const char *subject,
		   const char *text, const char *fix)
{
	struct ws_finding *finding = g_new(struct ws_finding, 1);

	for (guint i = 0; fix && i < findings->len; i++)
		if (g_strcmp0(((struct ws_finding *)findings->pdata[i])->fix, fix) == 0)
			fix = "The same as above.";
	*finding = (struct ws_finding){ health, subject, g_strdup(text), g_strdup(fix) };
	g_ptr_array_add(findings, finding);
	return health != WS_HEALTH_BROKEN;
}

static bool fine(GPtrArray *findings, const char *subject, const char *text)
{
	return report(findings, WS_HEALTH_FINE, subject, text, NULL);
}

static bool broken(GPtrArray *findings, const char *subject, const char *text, const char *fix)
{
	return report(findings, WS_HEALTH_BROKEN, subject, text, fix);
}

static bool check_version(GPtrArray *findings, const char *subject, const char *text,
			  const char *minimum, const char *fix)
{
	g_autofree char *version = version_find(text);

	if (!version)
		return broken(findings, subject, "it does not tell its version", fix);
	if (version_at_least(version, minimum))
		return fine(findings, subject, version);
	g_autofree char *why = g_strdup_printf("%s is too old: cowfs needs %s", version, minimum);
	return broken(findings, subject, why, fix);
}

/* Returns NULL if the program succeeded, or else the first line of its error output. */
static char *try_program(const struct spawn *spawn)
{
	scoped_result result = { 0 };
	struct ws_error err;
	int status = spawn_run(spawn, &result, &err);

	if (status <= 0)
		return status == 0 ? NULL : g_strdup(err.message);
	const char *errors = g_bytes_get_data(result.errors, NULL);
	if (!errors || !errors[0])
		return g_strdup_printf("%s ended with status %d", spawn->argv[0], status);
	return g_strndup(errors, strcspn(errors, "\n"));
}

static bool check_program(GPtrArray *findings, const struct program *program)
{
	const struct spawn spawn = { .argv = (const char *[]){ program->name, "--version", NULL } };
	g_autofree char *install = machine_install_command("/", program->package);
	scoped_result result = { 0 };

	if (spawn_run(&spawn, &result, NULL) < 0)
		return broken(findings, program->name, "not installed, or not on PATH", install);
	return check_version(findings, program->name, g_bytes_get_data(result.output, NULL) ?: "",
			     program->minimum, install);
}

static void check_system(GPtrArray *findings)
{
	struct utsname system = { 0 };

	uname(&system);
	check_version(findings, "Linux", system.release, LINUX_MINIMUM,
		      "Install a newer kernel. Under Windows, use WSL 2.");
	check_version(findings, "SQLite", sqlite3_libversion(), SQLITE_MINIMUM,
		      "Update your system's SQLite library.");
}

/* cowfs opens every real file with openat2(), so without it the later checks would mislead. */
static bool check_openat2(GPtrArray *findings)
{
	scoped_fd fd = real_open("/", O_PATH);

	if (fd != -ENOSYS && fd != -EPERM)
		return true;
	return broken(findings, "openat2", "this system call is missing, or a filter refuses it",
		      machine_container_fix("/")
			      ?: "Use Linux " LINUX_MINIMUM
				 " or later, outside any seccomp filter.");
}

static void check_own_programs(GPtrArray *findings)
{
	static const char *const names[] = { "cowfsd", "cowfs-init", "cowfs-follow",
					     "cowfs-secrets", "cowfs-sudo" };
	struct ws_error err;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *path = NULL;

		if (places_find_program(names[i], &path, &err) < 0)
			broken(findings, names[i], err.message, err.hint);
	}
}

static bool check_device(GPtrArray *findings)
{
	const char *container = machine_container_fix("/");
	scoped_fd fd = open("/dev/fuse", O_RDWR | O_CLOEXEC);
	int code = errno;
	const char *fix = "sudo modprobe fuse\n"
			  "echo fuse | sudo tee /etc/modules-load.d/fuse.conf";

	if (fd >= 0)
		return fine(findings, "/dev/fuse", "open to you");
	if (code == EACCES)
		return broken(findings, "/dev/fuse", "you may not open it",
			      "sudo chmod 666 /dev/fuse\n"
			      "echo 'KERNEL==\"fuse\", MODE=\"0666\"' | sudo tee "
			      "/etc/udev/rules.d/99-fuse.rules");
	return broken(findings, "/dev/fuse",
		      code == ENOENT ? "it does not exist" : g_strerror(code), container ?: fix);
}

/* Mounts and unmounts dir through fusermount3, as libfuse does. Returns the error text, or NULL. */
static char *try_mount(const char *dir)
{
	g_auto(GStrv) env = g_environ_setenv(g_get_environ(), "_FUSE_COMMFD", "0", TRUE);
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return g_strdup(g_strerror(errno));
	char *failure = try_program(&(struct spawn){
		.argv = (const char *[]){ fusermount.name, "--", dir, NULL },
		.env = (const char *const *)env,
		.input_fd = pair[0],
	});
	close(pair[0]);
	close(pair[1]);
	if (failure)
		return failure;
	return try_program(&(struct spawn){
		.argv = (const char *[]){ fusermount.name, "-u", "-z", "--", dir, NULL } });
}

/* Returns advice for the likeliest reason why a mount failed. */
static char *mount_fix(void)
{
	g_autofree char *program = g_find_program_in_path(fusermount.name);
	const char *container = machine_container_fix("/");
	struct stat info;

	if (getuid() != 0 && program && stat(program, &info) == 0 && !(info.st_mode & S_ISUID))
		return g_strdup_printf("sudo chmod u+s %s", program);
	if (!getpwuid(getuid()))
		return g_strdup_printf("Give user %u a name: sudo useradd --uid %u NAME", getuid(),
				       getuid());
	if (getuid() != 0 && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
		return g_strdup(
			"Let fusermount3 gain privileges: start cowfs outside any sandbox, and\n"
			"without a service's NoNewPrivileges= or a container's no-new-privileges.");
	if (container)
		return g_strdup(container);
	return g_strdup(
		"Set XDG_RUNTIME_DIR to a local directory of yours, and see 'sudo dmesg' for "
		"a refusal by AppArmor or SELinux.");
}

static void check_mount(GPtrArray *findings, const char *runtime)
{
	g_autofree char *dir = path_join(runtime, "doctor.XXXXXX");
	g_autofree char *failure = mkdtemp(dir) ? try_mount(dir) : g_strdup(g_strerror(errno));
	g_autofree char *fix = failure ? mount_fix() : NULL;

	rmdir(dir);
	if (failure)
		broken(findings, "mounting", failure, fix);
	else
		fine(findings, "mounting", "works");
}

static void check_state(GPtrArray *findings, const char *state)
{
	g_autofree char *existing = g_strdup(state);

	while (access(existing, F_OK) < 0 && existing[1]) {
		g_autofree char *missing = existing;

		existing = path_parent(missing);
	}
	if (access(existing, W_OK | X_OK) == 0 && g_file_test(existing, G_FILE_TEST_IS_DIR)) {
		fine(findings, "state", state);
		return;
	}
	g_autofree char *text = g_strdup_printf("you cannot create files in '%s'", existing);
	broken(findings, "state", text, "Set XDG_STATE_HOME to a directory of yours.");
}

static void check_places(GPtrArray *findings, bool can_try_mount)
{
	struct places places = { 0 };
	struct ws_error err;

	if (places_find(&places, &err) < 0) {
		broken(findings, "home", err.message, "Set HOME to your home directory.");
		return;
	}
	if (places_make_runtime(&places, &err) < 0)
		broken(findings, "mounting", err.message,
		       "Set XDG_RUNTIME_DIR to a private directory of yours.");
	else if (can_try_mount)
		check_mount(findings, places.runtime);
	check_state(findings, places.state);
	places_clear(&places);
}

/* Reports why bubblewrap could not create its namespaces. */
static void blame_namespaces(GPtrArray *findings, const char *failure)
{
	const struct obstacle *setting = machine_namespace_obstacle("/");
	const char *container = machine_container_fix("/");

	/* A container shows its host's settings, so either may be the cause. */
	if (setting) {
		g_autofree char *fix = g_strconcat(container ? "On the container's host:\n" : "",
						   setting->fix, NULL);

		broken(findings, "namespaces", setting->cause, fix);
	}
	if (container)
		broken(findings, "namespaces", failure, container);
	if (!setting && !container)
		broken(findings, "namespaces", failure,
		       "Start cowfs outside any chroot or other sandbox, on a kernel with "
		       "CONFIG_USER_NS.");
}

/* Starts a sandbox, and with nested another in it. Returns as try_program() does. */
static char *try_sandbox(bool nested)
{
	g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);

	bwrap_append(argv, bwrap.name, NULL);
	bwrap_isolation(argv, true);
	bwrap_append(argv, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "--", NULL);
	if (nested)
		bwrap_append(argv, bwrap.name, "--unshare-user", "--ro-bind", "/", "/", "--", NULL);
	bwrap_append(argv, "/bin/sh", "-c", ":", NULL);
	g_ptr_array_add(argv, NULL);
	return try_program(&(struct spawn){ .argv = (const char **)argv->pdata });
}

char *sandbox_nesting_failure(void)
{
	g_autofree char *nested = try_sandbox(true);
	g_autofree char *plain = nested ? try_sandbox(false) : NULL;

	return plain ? NULL : g_steal_pointer(&nested);
}

static void check_nesting(GPtrArray *findings)
{
	g_autofree char *failure = try_sandbox(true);

	if (!failure) {
		fine(findings, "nested sandbox", "works");
		return;
	}
	g_autofree char *text = g_strdup_printf(
		"Codex's own cannot start inside: %s; nor can the sudo of --system", failure);
	g_autofree char *fix = machine_nesting_fix("/", getuid() == 0);

	report(findings, WS_HEALTH_WEAK, "nested sandbox", text, fix);
}

static void check_namespaces(GPtrArray *findings)
{
	g_autofree char *failure = try_sandbox(false);

	if (failure) {
		blame_namespaces(findings, failure);
		return;
	}
	fine(findings, "namespaces", "work");
	check_nesting(findings);
}

static void check_scopes(GPtrArray *findings)
{
	if (scopes_available())
		fine(findings, "Landlock scopes", "abstract sockets outside are out of reach");
	else
		report(findings, WS_HEALTH_WEAK, "Landlock scopes",
		       "missing: with --net host, abstract sockets outside can be reached",
		       "Avoid --net host, or use Linux 6.12 or later with Landlock enabled.");
}

static void check_inotify(GPtrArray *findings)
{
	scoped_fd fd = inotify_init1(IN_CLOEXEC);

	if (fd >= 0 && inotify_add_watch(fd, "/", IN_DELETE_SELF) >= 0)
		fine(findings, "inotify", "works");
	else
		report(findings, WS_HEALTH_WEAK, "inotify",
		       fd < 0 ? "no instance is left: runs are slower"
			      : "no watch is left: runs are slower",
		       fd < 0 ? "Raise the setting: sudo sysctl fs.inotify.max_user_instances=1024"
			      : "Raise the setting: sudo sysctl "
				"fs.inotify.max_user_watches=1048576");
}

GPtrArray *ws_doctor(void)
{
	GPtrArray *findings = g_ptr_array_new_with_free_func(free_finding);

	if (getenv(SANDBOX_VARIABLE) && access(SANDBOX_INIT, F_OK) == 0) {
		broken(findings, "sandbox",
		       "this is inside one, where only 'cowfs checkpoint' works",
		       "Use a terminal outside the sandbox.");
		return findings;
	}
	check_system(findings);
	if (!check_openat2(findings))
		return findings;
	check_own_programs(findings);
	check_program(findings, &git);

	bool has_fusermount = check_program(findings, &fusermount);
	check_places(findings, check_device(findings) && has_fusermount);
	if (check_program(findings, &bwrap))
		check_namespaces(findings);
	check_scopes(findings);
	check_inotify(findings);
	return findings;
}
