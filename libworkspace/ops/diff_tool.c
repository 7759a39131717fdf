/* Starts the user's git difftool on harmless copies of the changed files. */

#include "base/dirs.h"
#include "base/io.h"
#include "base/path.h"
#include "changes/database.h"
#include "changes/patch.h"

#include <fnmatch.h>
#include <signal.h>

#define COPIES_GIB 1
#define OUTSIDE "_outside" /* holds what is not in the project, at its absolute path */

struct copies {
	const struct changes *changes;
	char *old_dir, *new_dir;
	int64_t room;
	guint count;
};

/*
 * Tools take their settings from dotfiles, and git takes a directory with a HEAD for a repository.
 * An editor's plugins run the others as soon as a file near them is open. A name that already
 * starts with an underscore gets one more, so that no two become the same.
 */
static bool needs_underscore(const char *name)
{
	static const char *const patterns[] = {
		"[._]*",           "HEAD",
		"*.config.*",      "package.json",
		"node_modules",    "[jt]sconfig.json",
		"Cargo.toml",      "build.rs",
		"rust-toolchain*", "pyproject.toml",
		"conftest.py",     "go.mod",
		"go.work",         "pom.xml",
		"*.gradle",        "*.gradle.kts",
		"Gemfile",         "mix.exs",
		"CMakeLists.txt",  "compile_commands.json",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
		if (fnmatch(patterns[i], name, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

/* What goes before a name that is renamed. One underscore would turn "outside" into OUTSIDE. */
static const char *prefix_of(const char *name)
{
	return strcmp(name + strspn(name, "_"), &OUTSIDE[1]) == 0 ? "__" : "_";
}

/* The path of a file's copy below dir. The usual tools find no setting or script there. */
static char *copy_path(const struct copies *copies, const char *dir, const char *path,
		       bool is_autorun)
{
	const char *in_project = path_below(path, copies->changes->ws->project);
	g_auto(GStrv) names = g_strsplit(in_project ?: path + 1, "/", -1);
	GString *out = g_string_new(dir);

	if (!in_project)
		g_string_append(out, "/" OUTSIDE);
	for (char **name = names; *name; name++) {
		bool is_renamed = needs_underscore(*name) || (is_autorun && !name[1]);

		g_string_append_printf(out, "/%s%s", is_renamed ? prefix_of(*name) : "", *name);
		is_autorun &= !is_renamed;
	}
	return g_string_free(out, false);
}

/* Returns NULL, or why there is no copy. */
static const char *write_copy(struct copies *copies, const char *target,
			      const struct version *version)
{
	g_autofree char *parent = path_parent(target);

	if (S_ISLNK(version->mode))
		return "it is a symlink";
	if (S_ISDIR(version->mode))
		return "it is an empty directory";
	if (!S_ISREG(version->mode))
		return "it is a pipe, socket or device";
	if (version->size > copies->room)
		return "the copies would exceed " G_STRINGIFY(COPIES_GIB) " GiB, or fill the disk";

	scoped_fd source = version_open(copies->changes->diff->store, version);
	if (source < 0)
		return version_why_lost(copies->changes, version)
			       ?: "the real file that held it has changed, or cannot be read";
	if (g_mkdir_with_parents(parent, 0700) < 0)
		return g_strerror(errno);

	int rc = copy_to_new(target, 0400, source);
	if (rc < 0 && rc != -EEXIST)
		unlink(target);
	if (rc < 0)
		return g_strerror(-rc);
	copies->room -= version->size + DIRS_FILE_COST;
	copies->count++;
	return NULL;
}

static void warn_of(const struct copies *copies, const char *what, const char *path,
		    const char *why)
{
	g_autofree char *label = ws_path_label(copies->changes->ws, path);

	ws_warn(copies->changes->ws, NULL, "not copied: %s'%s': %s", what, label, why);
}

static void copy_side(struct copies *copies, const struct change *change, bool is_old)
{
	const struct version *version = is_old ? change->old : change->new;
	const char *path = is_old ? change->old_path ?: change->path : change->path;

	if (!version->mode)
		return;
	g_autofree char *target = copy_path(copies, is_old ? copies->old_dir : copies->new_dir,
					    path, change->flags & FLAG_AUTORUN);
	const char *why = is_old && change_has_hidden_base(copies->changes, change)
				  ? "the real file is hidden"
				  : write_copy(copies, target, version);

	if (why)
		warn_of(copies, is_old ? "the old " : "", path, why);
}

static void copy_change(struct copies *copies, const struct change *change)
{
	if (change_is_in_git_dir(change) || change->git_dir) {
		warn_of(copies, "", change->path, "it is part of a git directory");
		return;
	}
	copy_side(copies, change, true);
	copy_side(copies, change, false);

	uint32_t old = change->old->mode, new = change->new->mode;
	if (S_ISREG(new) && (S_ISREG(old) ? old != new : (S_IXUSR & new) != 0)) {
		g_autofree char *mode = g_strdup_printf("it is now %o", new & 07777);

		warn_of(copies, "the mode of ", change->path, mode);
	}
}

static void copy_all(struct copies *copies, const GPtrArray *shown)
{
	for (guint i = 0; i < shown->len; i++) {
		const struct change *change = shown->pdata[i];

		copy_change(copies, change);
		for (int which = 0; change->is_database && which < SIDECARS; which++) {
			g_autofree char *sidecar = database_sidecar_path(change->path, which);
			const struct change *log = changes_find_log(copies->changes, sidecar);

			if (log)
				copy_change(copies, log);
		}
	}
}

/*
 * git difftool --dir-diff takes only trees, and makes its own copies, with links and modes. So this
 * starts the helper that it would start on them, which picks the tool and runs it. The working
 * directory and GIT_DIR are the real ones: a relative command in the config finds real files.
 */
static int start_tool(const struct copies *copies, const char *tool, struct ws_error *err)
{
	const struct git_repo *repo = copies->changes->repo ?: &git_no_repo;
	g_autofree char *chosen = tool ? g_strconcat("GIT_DIFF_TOOL=", tool, NULL) : NULL;
	const struct git_call call = { .env = GIT_ARGS("GIT_DIFFTOOL_DIRDIFF=true", chosen) };
	g_auto(GStrv) env = git_environment(repo, &call);
	const struct spawn spawn = {
		.argv = GIT_ARGS("git", "difftool--helper", copies->old_dir, copies->new_dir),
		.env = (const char *const *)env,
		.cwd = repo->top,
		.interactive = true,
	};
	int status = spawn_run(&spawn, NULL, err);

	if (status <= 0)
		return status;
	ws_refuse(err, EIO, "git difftool failed with exit code %d", status);
	ws_hint(err, "'git difftool --tool-help' lists the tools.");
	return -EIO;
}

static int copy_and_start(const struct ws_listing *listing, const char *scratch, const char *tool,
			  struct ws_error *err)
{
	g_autofree char *old_dir = path_join(scratch, "old");
	g_autofree char *new_dir = path_join(scratch, "new");
	struct copies copies = { listing->changes, old_dir, new_dir, (int64_t)COPIES_GIB << 30, 0 };
	struct statvfs fs;
	int rc = dirs_make(old_dir, err) ?: dirs_make(new_dir, err);

	if (rc < 0)
		return rc;
	if (statvfs(scratch, &fs) == 0)
		copies.room = MIN(copies.room, dirs_room(&fs));
	copy_all(&copies, listing->shown);
	if (copies.count)
		return start_tool(&copies, tool, err);
	ws_warn(listing->ws, "Without --tool, diff shows those changes.",
		"the tool was not started: there is no file to show");
	return 0;
}

int ws_diff_tool(const struct ws_listing *listing, const char *tool, struct ws_error *err)
{
	g_autofree char *scratch = NULL;
	sigset_t from_terminal, before;

	if (ws_is_confined(listing->ws))
		return ws_refuse(err, EPERM, "cannot start a tool from inside the sandbox");
	int rc = ws_make_scratch(listing->ws, &scratch, err);
	if (rc < 0)
		return rc;

	/* The tool gets these signals too. Here they wait until the copies are gone. */
	sigemptyset(&from_terminal);
	sigaddset(&from_terminal, SIGINT);
	sigaddset(&from_terminal, SIGQUIT);
	sigaddset(&from_terminal, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &from_terminal, &before);
	rc = copy_and_start(listing, scratch, tool, err);
	dirs_remove(scratch);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return rc;
}
