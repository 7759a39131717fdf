#pragma once

#include "apply/apply.h"
#include "apply/step.h"
#include "commit/commit.h"
#include "layer/rebase.h"

#include <workspace.h>

/*
 * All that is needed to complete, reverse or later undo one apply or undo. It lives in the
 * workspace's applying/ directory, whose files tell how far it got:
 *
 *   neither      nothing real has changed
 *   journal      some steps may be done; the way out is back
 *   committed    all steps are done; the way out is forward
 *
 * At the end the directory becomes undo/NAME.
 */

/* What the steps do to one real path. */
struct file_effect {
	const char *path;
	const char *came_from; /* the path whose file this one replaces under another name */
	struct version before, after;
	struct fingerprint placed; /* of after, as it was staged */
	bool hidden;               /* before must reach neither the layer nor the history */
	bool archived;             /* goes to the private history */
};

struct journal {
	char *dir;
	const char *name;    /* its time of birth */
	const char *message; /* or NULL */
	int64_t changes;

	int64_t undoes;          /* an event's id, or 0 for an apply */
	const char *undone_name; /* of that event's journal */

	struct work_dirs *work_dirs;
	GPtrArray *steps;   /* struct step, in order */
	GPtrArray *effects; /* struct file_effect */
	struct rebase rebase;
	struct commits *commits;

	/* struct diff_entry: changes that an apply settles unwritten, and that its undo revives. */
	GArray *dropped;

	GStringChunk *strings;
	guint saved; /* by journal_save() */
};

enum journal_state {
	JOURNAL_PREPARING,
	JOURNAL_WRITTEN,
	JOURNAL_COMMITTED,
};

/* These return new paths. A NULL name gives the directory that holds all records. */
char *journal_active_dir(const char *workspace_dir);
char *journal_record_dir(const struct ws_workspace *ws, const char *name);

/* Returns the path at which the journal's directory keeps the file that step displaces. */
char *journal_slot_path(const struct journal *journal, const struct step *step);

/* Makes the directory and an empty journal. */
int journal_create(struct journal **out, const struct ws_workspace *ws, struct ws_error *err);

/* Returns a journal_state. While preparing, the journal is an empty one. */
int journal_load(struct journal **out, const char *dir, struct ws_error *err);

void journal_free(struct journal *journal);
DEFINE_SCOPED(journal, journal_free)

/* A copy of text, which may be NULL, that lives as long as the journal. */
const char *journal_keep(struct journal *journal, const char *text);

/* Makes bytes the content of a regular file's version, in the journal's directory. */
int journal_save(struct journal *journal, GBytes *bytes, struct version *version,
		 struct ws_error *err);

/* Each enters the state of its name, durably. */
int journal_write(struct journal *journal, struct ws_error *err);
int journal_commit(const struct journal *journal, struct ws_error *err);

enum journal_state journal_state(const struct journal *journal);

/* Removes the directory and the depots. If that fails, the next verb does it. */
void journal_discard(const struct journal *journal);

/*
 * Carries out a journal whose files are staged: all of it or, on failure, nothing. Either way the
 * journal's directory is no longer the caller's to discard.
 */
int transaction_run(struct ws_workspace *ws, struct journal *journal,
		    const struct progress *progress, struct apply_report *report,
		    struct ws_error *err);

/* Reports how far a long apply or undo has got. Each progress may be NULL. */

void progress_tell(const struct progress *progress, const char *activity, size_t done,
		   size_t total);

/* Announces a stretch that cannot be counted, if that many files and bytes make it a long one. */
void progress_expect(const struct progress *progress, const char *activity, size_t files,
		     int64_t bytes);

/* Ends such a stretch. */
void progress_pause(const struct progress *progress);

/*
 * Rules go by paths, so a hidden file would show once a directory above it is moved, or the symlink
 * through which its rule found it is gone. See policy/carried.h.
 */

/*
 * Before the journal's steps, and outside a pause: has such files stay hidden, also from what is
 * running. Adds a line to notes for them.
 */
int secrets_keep_hidden(struct ws_workspace *ws, const struct journal *journal, GPtrArray *notes,
			struct ws_error *err);

/* Once the steps are all done or all taken back: forgets the places that they have left empty. */
void secrets_prune_rules(const struct ws_workspace *ws, const struct journal *journal);

/*
 * The private history: a bare git repository in the state directory, for applied files that no
 * repository of the user's takes. Its paths are relative to /.
 */

/* Whether a file at path is worth a place there: no bulk, and a name that git can hold. */
bool archive_accepts(const char *path);

/*
 * Commits the journal's archived effects as they were, then as they are. It may be repeated.
 * If there are any, *place is the repository's path. -EUCLEAN says that they were committed after a
 * repair, which err describes.
 */
int archive_record(const struct ws_workspace *ws, const struct journal *journal, char **place,
		   struct ws_error *err);
