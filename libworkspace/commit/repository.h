#pragma once

#include "git/revisions.h"

/* A real repository in which a commit is being prepared. */
struct site {
	struct git_repo *repo;
	GHashTable *config;            /* from gitconfig_load() */
	size_t digits;                 /* of an object id */
	char *ref;                     /* the current branch's, or "HEAD" if that is detached */
	char *head;                    /* NULL before the first commit */
	char *dir;                     /* for prepared files */
	bool dry_run;                  /* objects go to dir, and nothing is signed */
	struct quarantine *quarantine; /* or NULL */
};

/* Takes over repo. Its directory is made in parent. */
int site_open(struct site **out, struct git_repo *repo, const char *parent, bool dry_run,
	      struct ws_error *err);
void site_close(struct site *site);
DEFINE_SCOPED(site, site_close)

/* From the first to the second, new objects are kept apart, so that a refusal leaves none. */
int site_hold_objects(struct site *site, struct ws_error *err);
int site_add_objects(struct site *site, struct ws_error *err);

/* Refuses in the middle of a merge, a rebase or the like, and while the index is locked. */
int site_check_idle(const struct site *site, struct ws_error *err);

int site_check_identity(const struct site *site, struct ws_error *err);

/* Refuses if a work tree has ref checked out, which moving the ref would leave behind. */
int site_check_not_checked_out(const struct site *site, const char *ref, struct ws_error *err);

/* Whether the user has each commit signed. */
bool site_signs(const struct site *site);

/* Makes a commit. One that is like another keeps that one's author and further parents. */
int site_commit(const struct site *site, const char *tree, const char *parent, const char *message,
		const struct revision *like, char **id, struct ws_error *err);

/* The refusal for an index.lock that is someone else's. */
int refuse_locked(const char *top, const char *lock, struct ws_error *err);
