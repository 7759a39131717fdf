/*
 * Runs share /tmp, where programs name files after their process id. Each PID namespace counts from
 * 1, so those names would collide. Here a sandbox is made to count on from a random id.
 */

#include "sandbox/internal.h"

#include "base/io.h"
#include "base/spawn.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>

/* The kernel's default limit, and the first id that it uses after it wraps around. */
#define USUAL_PID_MAX 32768
#define FIRST_PID 300

static int pid_max(void)
{
	g_autofree char *text = NULL;

	if (!g_file_get_contents("/proc/sys/kernel/pid_max", &text, NULL, NULL))
		return USUAL_PID_MAX;
	return (int)MAX(g_ascii_strtoll(text, NULL, 10), FIRST_PID + 1);
}

/*
 * In a child. Nothing inside has the capability to set the counter, but this user has it in the
 * user namespace that owns the sandbox. Only a further child enters the PID namespace.
 */
static _Noreturn void set_last_pid(int pids, const char *number)
{
	/* This fails for root, whose sandbox has no user namespace and needs none. */
	setns(ioctl(pids, NS_GET_USERNS), CLONE_NEWUSER);
	pid_t inside = setns(pids, CLONE_NEWPID) == 0 ? _Fork() : -1;

	if (inside != 0)
		_exit(inside < 0 || spawn_wait(inside) != 0);
	int fd = open("/proc/sys/kernel/ns_last_pid", O_WRONLY | O_CLOEXEC);

	_exit(fd < 0 || write_all(fd, number, strlen(number)) < 0);
}

void pids_start_at_random(pid_t init)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/ns/pid", init);
	g_autofree char *number = g_strdup_printf("%d", g_random_int_range(FIRST_PID, pid_max()));
	scoped_fd pids = open(path, O_RDONLY | O_CLOEXEC);
	pid_t child = pids < 0 ? -1 : _Fork();

	if (child == 0)
		set_last_pid(pids, number);
	if (child > 0)
		spawn_wait(child);
}
