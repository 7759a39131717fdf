#pragma once

#include "apply/apply.h"
#include "apply/step.h"
#include "commit/commit.h"
#include "layer/rebase.h"

#include <workspace.h>

/*
 * The journal holds all that is needed to complete, roll back or later undo one apply or undo. It
 * lives in the workspace's applying/ directory, and its file name tells its state:
 *
 *   none, or draft   no real file has changed
 *   journal          some steps may be done; recovery rolls back
 *   committed        all steps are done; recovery completes the rest
 *
 * At the end the directory is renamed to undo/NAME, and is then called the undo record.
 */

/* What the steps do to one real path. An undo applies these in reverse. */
struct file_effect {
	const char *path;
	const char *came_from; /* the old path of a renamed file, or NULL */
	struct version before, after;
	struct fingerprint placed; /* of after, as it was staged */
	bool hidden;               /* before must reach neither the layer nor the history */
	bool archived;             /* goes to the private history */
};

struct journal {
	char *dir;
	const char *name;    /* its creation time, in decimal */
	const char *message; /* or NULL */
	int64_t changes;

	int64_t undoes;          /* an event's id, or 0 for an apply */
	const char *undone_name; /* of that event's journal */

	struct work_dirs *work_dirs;
	GPtrArray *steps;   /* struct step, in order */
	GPtrArray *effects; /* struct file_effect */
	struct rebase rebase;
	struct commits *commits;

	/* struct diff_entry: what an apply drops from the layer, and its undo puts back. */
	GArray *dropped;

	GStringChunk *strings;
	guint saved; /* how many files journal_save() has made */
};

enum journal_state {
	JOURNAL_PREPARING,
	JOURNAL_WRITTEN,
	JOURNAL_COMMITTED,
};

/* These return new paths: applying/, and an undo record or, for a NULL name, undo/ itself. */
char *journal_active_dir(const char *workspace_dir);
char *journal_record_dir(const struct ws_workspace *ws, const char *name);

/* Returns the path at which the journal's directory keeps the file that step displaces. */
char *journal_slot_path(const struct journal *journal, const struct step *step);

/* Makes the directory and an empty journal. */
int journal_create(struct journal **out, const struct ws_workspace *ws, struct ws_error *err);

/* Reads the journal in dir and returns its state. For JOURNAL_PREPARING, *out is empty. */
int journal_load(struct journal **out, const char *dir, struct ws_error *err);

void journal_free(struct journal *journal);
DEFINE_SCOPED(journal, journal_free)

/* Returns a copy of text, which may be NULL, that lasts as long as the journal. */
const char *journal_keep(struct journal *journal, const char *text);

/* Writes bytes to a file in the journal's directory, and makes that the version's origin. */
int journal_save(struct journal *journal, GBytes *bytes, struct version *version,
		 struct ws_error *err);

/* These durably enter JOURNAL_WRITTEN and JOURNAL_COMMITTED. */
int journal_write(struct journal *journal, struct ws_error *err);
int journal_commit(const struct journal *journal, struct ws_error *err);

enum journal_state journal_state(const struct journal *journal);

/* Removes the journal's directory and the work directories. On failure the next verb retries. */
void journal_discard(const struct journal *journal);

/*
 * Carries out a journal whose files are staged, all or nothing, and releases apply.lock. Afterwards
 * the caller must not discard the journal, even on failure.
 */
int transaction_run(struct ws_workspace *ws, struct journal *journal,
		    const struct progress *progress, struct apply_report *report,
		    struct ws_error *err);

/*
 * Completes or rolls back an interrupted transaction in ws, and sets *note to a new line for the
 * user, or to NULL if there was none. The process must hold apply.lock.
 */
int transaction_recover(struct ws_workspace *ws, char **note, struct ws_error *err);

/*
 * Rules match paths, so a hidden file would show once its directory moves, or once the symlink that
 * its rule followed is gone. This records new rules for such files (policy/moved_secrets.h), also
 * in the running daemons, and adds a line to notes. Call it before the steps, and outside a pause.
 */
int secrets_keep_hidden(struct ws_workspace *ws, const struct journal *journal, GPtrArray *notes,
			struct ws_error *err);

/* After the steps are all done or all reverted, drops the recorded rules that hide nothing. */
void secrets_prune_rules(const struct ws_workspace *ws, const struct journal *journal);

/* Whether the private history takes path: it is no dependency or cache, and git can store it. */
bool archive_accepts(const char *path);

/*
 * Commits the archived effects to the private history, first as they were and then as they are, and
 * sets *place to its path if there are any. May be repeated. -EUCLEAN means that they were
 * committed after a repair, which err describes.
 */
int archive_record(const struct ws_workspace *ws, const struct journal *journal, char **place,
		   struct ws_error *err);
