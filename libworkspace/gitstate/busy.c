#include "base/path.h"
#include "gitstate/unpin.h"

#include <sys/sysmacros.h>

/* 0 if it is not known. Asking for no attribute, the kernel answers alone. */
static dev_t device_of(const char *path)
{
	struct statx st;

	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, 0, &st) < 0)
		return 0;
	return makedev(st.stx_dev_major, st.stx_dev_minor);
}

static bool is_git_on(dev_t device, const char *pid)
{
	g_autofree char *cwd = g_strdup_printf("/proc/%s/cwd", pid);
	g_autofree char *comm = g_strdup_printf("/proc/%s/comm", pid);
	g_autofree char *name = NULL;

	return device_of(cwd) == device && g_file_get_contents(comm, &name, NULL, NULL) &&
	       !strcmp(name, "git\n");
}

bool busy_in_mount(const char *mountpoint)
{
	dev_t device = device_of(mountpoint);
	g_autoptr(GDir) processes = device ? g_dir_open("/proc", 0, NULL) : NULL;
	const char *name;

	while (processes && (name = g_dir_read_name(processes)))
		if (g_ascii_isdigit(name[0]) && is_git_on(device, name))
			return true;
	return false;
}

bool busy_in_gitdir(const struct gitdir *gitdir, bool mounted)
{
	static const char *const operations[] = {
		"MERGE_HEAD",   "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_START",
		"rebase-merge", "rebase-apply",     "sequencer",   NULL,
	};
	const struct git_repo *repo = gitdir->repo;
	g_autoptr(GPtrArray) entries = diff_entries_below(gitdir->diff, repo->common_dir, "");

	for (guint i = 0; i < entries->len; i++) {
		const struct diff_entry *entry = entries->pdata[i];
		const char *own = path_below(entry->path, repo->dir) ?: "";
		g_autofree char *first = g_strndup(own, strcspn(own, "/"));
		bool is_lock = mounted && g_str_has_suffix(entry->path, ".lock");
		bool is_work_tree =
			!entry->old.mode && !strcmp(path_name(entry->path), "commondir");

		if (entry->new.mode &&
		    (is_lock || is_work_tree || g_strv_contains(operations, first)) &&
		    diff_entry_differs(gitdir->diff, entry))
			return true;
	}
	return false;
}
