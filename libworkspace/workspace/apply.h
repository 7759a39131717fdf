#pragma once

#include "workspace/changes.h"

/* Applying changes to the real files, at once or after a review. */

struct pick {
	const struct change *change;
	GBytes *part;     /* from hunks_build(), or NULL for the whole change */
	bool is_in_group; /* not chosen singly, so it goes only with the rest of its package */
};
GArray *picks_new(void); /* of struct pick; it frees their parts */

/* What an apply takes, and the struct change that it leaves pending, by reason. */
struct selection {
	GArray *picks;
	GPtrArray *held, *special, *ignored; /* guarded; inapplicable; ignored or scratch */
	GPtrArray *partial;                  /* chosen without the rest of a move or package */
	GHashTable *lacks;                   /* maps each of partial to a change that it needs */
	guint elsewhere;                     /* how many are outside the project or the paths */
	guint system;                        /* how many system changes the paths or --all cover */
	bool is_uncounted;                   /* elsewhere may be too low: the layer is large */
};

enum merge_favor {
	FAVOR_NONE, /* a conflict stops the merge */
	FAVOR_MINE,
	FAVOR_AGENT,
	FAVOR_MARKERS,
};

/* As the options of 'cowfs apply'. All zero makes one commit with a composed message. */
struct commit_options {
	const char *message, *branch;
	enum merge_favor favor;
	bool edit, verify, flagged, keep_commits, refs, no_commit, dry_run;
};

struct plan_conflict {
	const char *path, *why;
};

/* A real file that loses content of which git has no copy. An undo restores it for UNDO_DAYS. */
struct plan_loss {
	const char *path;
	bool is_deleted;
};
#define UNDO_DAYS 14

struct apply_report {
	guint changes;
	GPtrArray *summaries, *warnings; /* lines; there is a summary for each repository */
	GPtrArray *marked;               /* the paths that got conflict markers */
	char *history;                   /* the private history repository, if it got a commit */
};
void apply_report_clear(struct apply_report *report);

/* Valid during the callback only. Each pointer may be NULL. */
struct ws_apply_result {
	const GArray *conflicts, *losses; /* struct plan_conflict; struct plan_loss */
	bool only_in_use;                 /* each conflict is a real file that a program has open */
	const struct apply_report *report; /* NULL after conflicts, or if nothing was chosen */
	const GPtrArray *planned;          /* the struct change that a dry run would write */
	const struct selection *selection;
};

struct ws_apply_options {
	const char *const *paths; /* NULL or none for the project, or with all, for everything */
	const char *at;           /* a checkpoint to use in place of the view */
	bool all, squash;         /* squash overrides a config that keeps the sandbox's commits */
	struct commit_options commit;
	struct progress progress;

	/* Each may be NULL. choose is asked whether to take each change, and may set its part. */
	bool (*choose)(const struct changes *changes, struct pick *pick, void *context);
	void (*incomplete)(const struct selection *left, void *context); /* gets left->partial */
	void (*other_branch)(const struct gitstate_work *switched, void *context);
	bool (*confirm)(const GArray *losses, void *context); /* false stops the apply */
	void (*finished)(const struct ws_apply_result *result, void *context);
	void *context;
};

/*
 * Writes changes to the real files and commits them, all or nothing. -ECANCELED if conflicts or
 * confirm stopped it; -EDOM if commit.refs is set and a path is no directory.
 */
int ws_apply(struct ws_workspace *ws, const struct ws_apply_options *options, struct ws_error *err);

struct ws_review_result {
	bool can_retry;    /* the apply failed, so nothing has changed */
	int64_t discarded; /* how many changes */
	GPtrArray *spared; /* struct change that newer work kept from a discard; NULL before that */
};

/*
 * A review lists the changes at a checkpoint, which is a new one unless at is given. Its finish
 * applies some picks, then discards others, whose part is what to keep. Then ws_close_and_gc().
 */
int ws_review_start(struct ws_listing **out, struct ws_workspace *ws,
		    const struct ws_status_options *options, struct ws_error *err);
bool ws_review_has_conflicts(const struct ws_listing *listing, const GArray *to_apply);
int ws_review_finish(const struct ws_listing *listing, const GArray *to_apply,
		     const GArray *to_discard, const struct ws_apply_options *options,
		     struct ws_review_result *result, struct ws_error *err);
