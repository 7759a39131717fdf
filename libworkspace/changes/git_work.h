#pragma once

#include "changes/changes.h"
#include "gitstate/gitdir.h"

/* What commits would publish although the net change, which is what people review, lacks it. */

enum unshown_reason {
	UNSHOWN_SECRET,
	UNSHOWN_IGNORED,
	UNSHOWN_DELETED,     /* the view has no such file */
	UNSHOWN_UNCHANGED,   /* the view has the real file: the user's own work, or taken back */
	UNSHOWN_OVERWRITTEN, /* the view has other contents */
	UNSHOWN_REASONS
};

struct unshown {
	char *path; /* relative to the repository's top */
	enum unshown_reason reason;
};

/*
 * deltas are from deltas_in_commits(). The new array owns its struct unshown, and is in the order
 * of their paths.
 */
GPtrArray *unshown_find(struct gitdir *gitdir, const struct changes *changes,
			const GPtrArray *deltas);

/* One word, for scripts. */
const char *unshown_name(enum unshown_reason reason);

/* A line for people about each reason that occurs, in a new array. */
GPtrArray *unshown_describe(const GPtrArray *unshown);

/* A format for a repository's top and one such line. */
#define UNSHOWN_WARNING "Beyond the net change, the commits in '%s' hold %s"

/* What the sandbox did with git: its pinned git directories, its commits, its new repositories. */

struct gitstate_commit {
	char *id, *subject;
};

/* One repository's share of it. All text is the sandbox's. */
struct gitstate_work {
	char *top;
	bool created;        /* cloned or initialised inside; the rest is then empty */
	char *branch;        /* the sandbox's current one; NULL if HEAD is detached */
	GPtrArray *commits;  /* struct gitstate_commit on it that are not applied, oldest first */
	GPtrArray *branches; /* names of the other branches that were made or committed to */
	GPtrArray *tags;     /* names of those that were made or moved */
	int stashes;

	GPtrArray *unshown;         /* struct unshown: what commits hold beyond the net change */
	GPtrArray *unshown_in_refs; /* the same for the further commits of branches and tags */
	bool lacks_objects;         /* the layer keeps only some of the user's from a gc */
	bool has_switched;          /* commits are on another branch than the user's */
};

/* A struct gitstate_work for each repository that has any. The array owns them. */
int gitstate_list_work(const struct changes *changes, GPtrArray **out, struct ws_error *err);

/* "tag v1", or "tags v1, v2, v3 and 4 more", as a new string. There must be one. */
char *gitstate_describe_tags(const GPtrArray *tags);

/* Names what the sandbox has under .git. Each phrase is untrusted text, such as "2 stashes". */

/*
 * What gitstate_list_work() leaves out, and no apply takes: refs of other kinds, commits that only
 * the reflog has, and stored files. The array owns them.
 */
GPtrArray *held_list(const struct changes *changes);

/* The same with commits, branches, tags and stashes, for a verb that may drop them. */
GPtrArray *held_list_all(struct ws_workspace *ws);

/* Those of an earlier held_list_all() that are no more. before still owns them. */
GPtrArray *held_gone(struct ws_workspace *ws, const GPtrArray *before);

/* The first few of phrases as one, in a new string. */
char *held_join(const GPtrArray *phrases);

/* The set of their config and .git files, in whose place they arrive with git's own. */
GHashTable *created_superseded(const struct changes *changes);

/* Whether its work tree is ignored or scratch, as a package manager's checkouts are. */
bool created_is_bulk(const struct gitdir *gitdir, const struct changes *changes);

/* The pending entries of all repositories, with absolute paths. The array owns them. */
GPtrArray *index_list_pending(const struct changes *changes);
