#include "root.h"

#include "base/io.h"
#include "base/scoped.h"

#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>

/* The namespace has one user and one group, so these would fail for any other. */
static const char *const faked_calls[] = {
	"chown",
	"fchown",
	"fchownat",
	"lchown",
	"setuid",
	"setgid",
	"setreuid",
	"setregid",
	"setresuid",
	"setresgid",
	"setgroups",
	"capset",
	/* On 32-bit machines. */
	"chown32",
	"fchown32",
	"lchown32",
	"setuid32",
	"setgid32",
	"setreuid32",
	"setregid32",
	"setresuid32",
	"setresgid32",
	"setgroups32",
};

static int fake_calls(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int rc = filter ? seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW)
			: -ENOMEM;

	for (size_t i = 0; rc == 0 && i < G_N_ELEMENTS(faked_calls); i++)
		rc = seccomp_rule_add(filter, SCMP_ACT_ERRNO(0),
				      seccomp_syscall_resolve_name(faked_calls[i]), 0);
	if (rc == 0)
		rc = seccomp_load(filter);
	seccomp_release(filter);
	return rc;
}

static int write_setting(const char *path, const char *text)
{
	scoped_fd fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? -errno : write_all(fd, text, strlen(text));
}

static int enter_namespace(uid_t uid, gid_t gid)
{
	g_autofree char *users = g_strdup_printf("%u %u 1", uid, geteuid());
	g_autofree char *groups = g_strdup_printf("%u %u 1", gid, getegid());

	if (unshare(CLONE_NEWUSER) < 0)
		return -errno;
	return write_setting("/proc/self/setgroups", "deny")
		       ?: write_setting("/proc/self/uid_map", users)
				  ?: write_setting("/proc/self/gid_map", groups);
}

int become(uid_t uid, gid_t gid)
{
	int rc = uid == geteuid() && gid == getegid() ? 0 : enter_namespace(uid, gid);

	return rc ?: fake_calls();
}
