#pragma once

#include "apply/step.h"
#include "commit/commit.h"
#include "layer/rebase.h"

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
struct effect {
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
	GPtrArray *effects; /* struct effect */
	struct rebase rebase;
	struct commits *commits;

	/* struct diff_entry: changes that an apply settles unwritten, and that its undo revives. */
	GArray *lapsed;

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
