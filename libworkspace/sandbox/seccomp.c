/* Builds the sandbox's seccomp filter, which allows all that the tables below do not list. */

#include "sandbox/internal.h"

#include "base/scoped.h"

#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

/*
 * Calls that no build or agent needs, and that namespaces do not confine or kernel exploits often
 * use. ptrace, mount, unshare and seccomp stay, for debuggers, browsers and nested sandboxes.
 * ENOSYS makes a program fall back to another call.
 */
static const struct {
	int call, error;
} refused_calls[] = {
	{ SCMP_SYS(add_key), ENOSYS },        { SCMP_SYS(keyctl), ENOSYS },
	{ SCMP_SYS(request_key), ENOSYS },    { SCMP_SYS(io_uring_setup), ENOSYS },
	{ SCMP_SYS(io_uring_enter), ENOSYS }, { SCMP_SYS(io_uring_register), ENOSYS },
	{ SCMP_SYS(userfaultfd), ENOSYS },    { SCMP_SYS(bpf), EPERM },
	{ SCMP_SYS(perf_event_open), EPERM }, { SCMP_SYS(open_by_handle_at), EPERM },
	{ SCMP_SYS(syslog), EPERM },          { SCMP_SYS(init_module), EPERM },
	{ SCMP_SYS(finit_module), EPERM },    { SCMP_SYS(delete_module), EPERM },
	{ SCMP_SYS(kexec_load), EPERM },      { SCMP_SYS(kexec_file_load), EPERM },
	{ SCMP_SYS(quotactl), EPERM },        { SCMP_SYS(uselib), EPERM },
};

/* These type into the terminal, paste there, or change its line discipline. */
static const unsigned refused_ioctls[] = { TIOCSTI, TIOCLINUX, TIOCSETD };

/* AF_VSOCK reaches a virtual machine's host from any network namespace. */
static const unsigned refused_families[] = { AF_VSOCK, AF_ALG };

/* The 32-bit programs that a machine can run get the same rules. */
static uint32_t second_architecture(void)
{
	switch (seccomp_arch_native()) {
	case SCMP_ARCH_X86_64:
		return SCMP_ARCH_X86;
	case SCMP_ARCH_AARCH64:
		return SCMP_ARCH_ARM;
	default:
		return 0;
	}
}

static int add_rules(scmp_filter_ctx filter)
{
	int rc = second_architecture() ? seccomp_arch_add(filter, second_architecture()) : 0;

	if (rc == 0)
		rc = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS));
	for (size_t i = 0; rc == 0 && i < G_N_ELEMENTS(refused_calls); i++)
		rc = seccomp_rule_add(filter, SCMP_ACT_ERRNO(refused_calls[i].error),
				      refused_calls[i].call, 0);

	/* The kernel reads only the low half of a request, so only that may be compared. */
	for (size_t i = 0; rc == 0 && i < G_N_ELEMENTS(refused_ioctls); i++)
		rc = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1,
				      SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, refused_ioctls[i]));
	for (size_t i = 0; rc == 0 && i < G_N_ELEMENTS(refused_families); i++)
		rc = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EAFNOSUPPORT), SCMP_SYS(socket), 1,
				      SCMP_A0(SCMP_CMP_MASKED_EQ, UINT32_MAX, refused_families[i]));
	return rc;
}

int filter_open(struct ws_error *err)
{
	scoped_fd fd = memfd_create("filter", MFD_CLOEXEC);
	int rc = fd < 0 ? -errno : 0;
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	if (rc == 0)
		rc = filter ? add_rules(filter) ?: seccomp_export_bpf(filter, fd) : -ENOMEM;
	if (rc == 0 && lseek(fd, 0, SEEK_SET) < 0)
		rc = -errno;
	seccomp_release(filter);
	return rc < 0 ? ws_fail(err, rc, "cannot build the system call filter") : take_fd(&fd);
}
