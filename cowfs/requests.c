#include "requests.h"

#include <sys/utsname.h>

#define EXPIRE_SINCE_MINOR 38

/* So that pages being written back queue with all other requests, and not behind them. */
#define BACKGROUND_MAX 65535

/* A bug of these kernels. Late releases of 7.1 have the fix, and only lose a little speed here. */
static bool kernel_keeps_missing_names(void)
{
	struct utsname system = { 0 };

	uname(&system);
	return strverscmp(system.release, "6.19") >= 0 && strverscmp(system.release, "7.2") < 0;
}

static void op_init(void *context, struct fuse_conn_info *connection)
{
	struct served *served = context;

	connection->want |= connection->capable & FUSE_CAP_CACHE_SYMLINKS;
	/* With no open request to carry it, O_TRUNC must come as a change of size. */
	connection->want &= ~FUSE_CAP_ATOMIC_O_TRUNC;
	/* Every listing brings attributes. For setuid bits, see handshake.c. */
	connection->want &= ~(FUSE_CAP_HANDLE_KILLPRIV | FUSE_CAP_READDIRPLUS_AUTO);
	connection->max_background = connection->congestion_threshold = BACKGROUND_MAX;
	served->can_expire = connection->proto_minor >= EXPIRE_SINCE_MINOR;
	served->keeps_missing = kernel_keeps_missing_names();
}

/* Without a handler for create, the kernel makes files with mknod, and never closes them. */
const struct fuse_lowlevel_ops request_handlers = {
	.init = op_init,
	.lookup = op_lookup,
	.forget = op_forget,
	.mknod = op_mknod,
	.mkdir = op_mkdir,
	.symlink = op_symlink,
	.link = op_link,
	.unlink = op_unlink,
	.rmdir = op_rmdir,
	.rename = op_rename,
	.readdirplus = op_readdirplus,
	.getattr = op_getattr,
	.setattr = op_setattr,
	.readlink = op_readlink,
	.getxattr = op_getxattr,
	.listxattr = op_listxattr,
	.setxattr = op_setxattr,
	.removexattr = op_removexattr,
	.statfs = op_statfs,
	.open = op_open,
	.opendir = op_open,
	.read = op_read,
	.write = op_write,
	.fallocate = op_fallocate,
	.lseek = op_lseek,
	.fsync = op_fsync,
	.fsyncdir = op_fsync,
};
