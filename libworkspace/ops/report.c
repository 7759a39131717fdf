/* Writes what an agent is told after a command or before a prompt: at most ten lines. */

#include "base/path.h"
#include "base/text.h"
#include "ops/inside.h"
#include "session/daemon.h"
#include "session/edit.h"
#include "store/rewind.h"

/* File names are the sandbox's text in the model's prompt, so there are few, and short ones. */
#define NAMES_SHOWN 5
#define NAME_CHARACTERS 80
#define OPERANDS_MAX 20
#define OPERAND_BYTES_MAX 200

/* More changed scratch paths than this get a checkpoint, or each report would read them again. */
#define QUIET_PATHS_MAX 200

static const char *const headings[SURPRISES] = {
	[SURPRISE_LOST] = "Deleted or overwritten, and git has no copy",
	[SURPRISE_EMPTIED] = "Emptied",
	[SURPRISE_TRACKED] = "Many tracked files deleted",
	[SURPRISE_AUTORUN] = "Changed, and other programs run or obey it",
	[SURPRISE_SECRET] = "Written where the user keeps secrets",
	[SURPRISE_OUTSIDE] = "Changed outside the project",
};

/* Whether only files changed that an agent writes all the time: its transcripts and caches. */
static bool are_kept_or_scratch(const struct policy *policy, const GPtrArray *paths)
{
	if (paths->len > QUIET_PATHS_MAX)
		return false;
	for (guint i = 0; i < paths->len; i++) {
		const char *path = paths->pdata[i];
		bool is_parent = i + 1 < paths->len && path_within(paths->pdata[i + 1], path);

		if (!is_parent && !policy_is_kept(policy, path) &&
		    (!policy_is_scratch(policy, path, 0) || policy_autorun(policy, path, 0)))
			return false;
	}
	return true;
}

int report_is_due(const struct inside *inside, struct ws_error *err)
{
	struct store *store = inside->ws->store;
	scoped_checkpoint latest = { 0 };
	g_autoptr(GPtrArray) paths = NULL;
	int rc = ws_flush(inside->ws, err) ?: checkpoint_get(store, inside->latest, &latest);

	/* Without that checkpoint, which the user may have purged, the next report needs one. */
	if (rc <= 0)
		return rc ?: 1;
	rc = rows_same(store, latest.generation, GENERATION_NOW);
	if (rc != 0)
		return MIN(rc, 0);
	rc = rows_changed_paths(store, latest.generation, GENERATION_NOW, &paths);
	return rc < 0 ? rc : !are_kept_or_scratch(inside->policy, paths);
}

/* The path as people know it, in double quotes, and with its start cut off if it is long. */
static char *quoted_name(const struct ws_workspace *ws, const char *path)
{
	g_autofree char *label = ws_path_label(ws, path);
	g_autofree char *escaped = text_quote_path(label);
	g_autofree char *name =
		*escaped == '"' ? g_strdup(escaped) : g_strdup_printf("\"%s\"", escaped);
	long excess = g_utf8_strlen(name, -1) - NAME_CHARACTERS;

	if (excess <= 0)
		return g_steal_pointer(&name);

	/* A cut between a backslash and its quote would end the name early. */
	const char *end = g_utf8_offset_to_pointer(name, excess);
	return g_strconcat("\"...", end + strspn(end, "\"\\"),
			   strspn(end, "\"\\") == strlen(end) ? "\"" : "", NULL);
}

static void append_names(GString *lines, const struct ws_workspace *ws, const GPtrArray *paths)
{
	for (guint i = 0; i < MIN(paths->len, NAMES_SHOWN); i++) {
		g_autofree char *name = quoted_name(ws, paths->pdata[i]);

		g_string_append_printf(lines, "%s%s", i ? ", " : "", name);
	}
	if (paths->len > NAMES_SHOWN)
		g_string_append_printf(lines, " and %u more", paths->len - NAMES_SHOWN);
}

/* The topmost directory that came or went with path, or else path. The diff owns the string. */
static const char *whole_dir_of(const struct changes *changes, const char *path)
{
	for (;;) {
		g_autofree char *parent = path_parent(path);
		const struct diff_entry *entry = layer_diff_find(changes->diff, parent);

		if (!entry || S_ISDIR(entry->old.mode) == S_ISDIR(entry->new.mode) ||
		    path_within(changes->ws->project, parent))
			return path;
		path = entry->path;
	}
}

/* Appends path, unless seen has it. */
static void add_once(GPtrArray *paths, GHashTable *seen, const char *path)
{
	if (g_hash_table_add(seen, (char *)path))
		g_ptr_array_add(paths, (char *)path);
}

char *surprise_describe(const struct changes *changes, enum surprise surprise,
			const GPtrArray *found)
{
	GString *text = g_string_new(headings[surprise]);
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) paths = g_ptr_array_new();

	for (guint i = 0; i < found->len; i++) {
		const char *path = ((const struct change *)found->pdata[i])->path;

		add_once(paths, seen,
			 found->len > NAMES_SHOWN ? whole_dir_of(changes, path) : path);
	}
	append_names(g_string_append(text, ": "), changes->ws, paths);
	if (paths->len < found->len)
		g_string_append_printf(text, " (%u files)", found->len);
	return g_string_free(text, false);
}

/* The paths whose rollback takes the surprises back: both names of a move, and whole directories.
 */
static GPtrArray *paths_to_restore(const struct changes *changes, const struct surprises *surprises)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *paths = g_ptr_array_new();

	for (int surprise = 0; surprise < SURPRISES; surprise++) {
		const GPtrArray *found = surprises->changes[surprise];

		for (guint i = 0; i < found->len; i++) {
			const struct change *change = found->pdata[i];
			const struct change *half = change->moved_to ?: change->moved_from;
			const char *other = half ? half->path : change->old_path;
			bool folds = !change->new->mode || found->len > NAMES_SHOWN;

			add_once(paths, seen,
				 folds ? whole_dir_of(changes, change->path) : change->path);
			if (other)
				add_once(paths, seen, whole_dir_of(changes, other));
		}
	}
	return paths;
}

/* The paths as shell words that hold in any directory. NULL if they are too many or too odd. */
static char *operands_for(const struct ws_workspace *ws, const GPtrArray *paths)
{
	g_autoptr(GString) words = g_string_new(NULL);

	for (guint i = 0; i < paths->len; i++) {
		const char *in_home = path_below(paths->pdata[i], ws->places.home);
		g_autofree char *word = text_quote_word(in_home ?: paths->pdata[i]);
		g_autofree char *shown = text_safe(word);

		if (i == OPERANDS_MAX || strlen(word) > OPERAND_BYTES_MAX ||
		    strcmp(shown, word) != 0)
			return NULL;
		g_string_append_printf(words, " %s%s", in_home ? "~/" : "", word);
	}
	return g_strdup(words->str);
}

/* Whether another run or a mount has had the view since a time. A rollback inside then fails. */
static bool was_shared(struct ws_workspace *ws, int64_t since)
{
	g_auto(GStrv) until = NULL;

	return daemon_ask(ws, MESSAGE(ASK_SHARED), NULL, &until, NULL) == 0 &&
	       MAX(g_ascii_strtoll(until[0], NULL, 10), g_ascii_strtoll(until[1], NULL, 10)) >
		       since;
}

static int append_surprises(GString *lines, struct ws_workspace *ws, const struct checkpoint *from,
			    const struct checkpoint *to, GHashTable *expected, const char *command,
			    struct ws_error *err)
{
	const struct changes_query query = { .since = from->generation,
					     .at = to->generation,
					     .quick = true };
	scoped(changes) changes = NULL;
	int rc = changes_load(&changes, ws, &query, err);

	if (rc != 0)
		return rc;

	scoped(surprises) surprises = surprises_find(changes, expected, command);
	g_autoptr(GPtrArray) paths = paths_to_restore(changes, surprises);
	g_autofree char *operands = operands_for(ws, paths);
	if (!paths->len)
		return 0;

	g_string_append(lines, "cowfs: check that you meant these changes. If you did, go on.\n");
	for (int i = 0; i < SURPRISES; i++) {
		const GPtrArray *found = surprises->changes[i];
		g_autofree char *text = found->len ? surprise_describe(changes, i, found) : NULL;

		if (text)
			g_string_append_printf(lines, "  %s\n", text);
	}

	bool is_shared = was_shared(ws, from->time);
	g_string_append_printf(
		lines, "%sTo take back %s%s:\n  cowfs rollback %" G_GINT64_FORMAT "%s\n",
		is_shared ? "Another program in this workspace may have made them. " : "",
		operands ? "only these" : "these, and all that changed with them",
		is_shared ? ", ask the user to run" : "", from->id, operands ?: "");
	return 0;
}

/* What verbs have done to the view during the run. */
struct edits {
	GHashTable *paths; /* the set of those that changed since the run's latest checkpoint */
	GHashTable *taken_back; /* of those that the user set back, and that the run may know of */
	bool git_moved, is_unknown;
	bool has_undo; /* the user has also brought something back */
};

static bool is_taken_back_by_user(const struct event *event)
{
	static const char *const verbs[] = { "rollback", "discard", "undo", NULL };

	return g_strv_contains(verbs, event->type) && !event_flag(event, "inside");
}

static bool may_be_named(const struct policy *policy, const struct ws_effect *effect)
{
	return policy_access(policy, effect->path, effect->is_dir ? S_IFDIR : S_IFREG) !=
		       ACCESS_HIDDEN &&
	       !policy_is_secret(policy, effect->path) &&
	       !policy_is_scratch(policy, effect->path, 0);
}

static void add_edit(struct edits *edits, const struct inside *inside, const struct event *event,
		     int64_t since)
{
	struct ws_effects effects = { 0 };
	bool tells = is_taken_back_by_user(event);

	/* After a purge, the state before the edit is gone. */
	if (event->generation <= rows_horizon(inside->ws->store) && event_flag(event, "purged"))
		edits->is_unknown = true;
	else if (effects_find(&effects, inside->ws->store, inside->policy, event->generation) < 0)
		edits->is_unknown |= tells;
	edits->git_moved |= tells && effects.git_moved;
	edits->has_undo |= event_is(event, "undo") && effects.list && effects.list->len;
	for (guint i = 0; effects.list && i < effects.list->len; i++) {
		const struct ws_effect *effect = &g_array_index(effects.list, struct ws_effect, i);

		if (event->generation > since)
			g_hash_table_add(edits->paths, g_strdup(effect->path));
		if (tells && may_be_named(inside->policy, effect))
			g_hash_table_add(edits->taken_back, g_strdup(effect->path));
	}
	g_clear_pointer(&effects.list, g_array_unref);
}

static int read_edits(struct edits *edits, struct inside *inside, int64_t since)
{
	g_autoptr(GPtrArray) events = NULL;
	int rc = log_read_after(inside->ws->store, NULL, inside->told, &events);

	for (guint i = 0; rc == 0 && i < events->len; i++) {
		const struct event *event = events->pdata[i];

		if (event->generation)
			add_edit(edits, inside, event, since);
		inside->told = event->id;
	}
	return rc;
}

static void append_taken_back(GString *lines, const struct ws_workspace *ws,
			      const struct edits *edits)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	g_autoptr(GList) keys = g_hash_table_get_keys(edits->taken_back);
	bool has_paths = keys;

	if (!has_paths && !edits->git_moved && !edits->is_unknown)
		return;
	for (const GList *key = keys; key; key = key->next)
		g_ptr_array_add(paths, key->data);
	g_ptr_array_sort(paths, path_compare_elements);
	g_string_append_printf(lines, "cowfs: the user has rolled back or %s changes",
			       edits->has_undo ? "brought back" : "discarded");
	if (has_paths)
		append_names(g_string_append(lines, " to "), ws, paths);
	if (edits->git_moved)
		g_string_append(lines, has_paths ? ", and commits" : " to git's branches");
	g_string_append(lines, ". Read the files again, and redo nothing unless asked.\n");
}

/* Opens the workspace again, so that the files which are hidden from the run are left out. */
static int open_confined(struct ws_workspace **out, const struct inside *inside,
			 struct ws_error *err)
{
	const struct run_record *run = inside->record;
	g_autofree char *packed = policy_pack(inside->policy);
	struct policy *policy = NULL;
	int rc = ws_open_id(out, inside->ws->id, err) ?: policy_unpack(&policy, packed, err);

	return rc
		       ?: ws_confine(
				  *out,
				  &(struct confinement){ run->event, run->checkpoint, run->start },
				  policy, err);
}

void report_resume(struct inside *inside, const char *session)
{
	g_autoptr(GPtrArray) events = NULL;

	if (log_read(inside->ws->store, "checkpoint", &events) < 0)
		return;
	for (guint i = events->len; i-- > 0;) {
		const struct event *event = events->pdata[i];

		if (g_strcmp0(event_text(event, "data"), session) == 0) {
			inside->told = MIN(inside->told, event->id);
			return;
		}
	}
}

int report_write(struct inside *inside, const struct checkpoint_request *request,
		 const struct checkpoint *made, GString *lines, struct ws_error *err)
{
	g_autoptr(GHashTable) expected = owning_table(NULL);
	g_autoptr(GHashTable) taken_back = owning_table(NULL);
	struct edits edits = { .paths = expected, .taken_back = taken_back };
	scoped_checkpoint latest = { 0 };
	int rc = checkpoint_get(inside->ws->store, inside->latest, &latest);

	if (rc >= 0)
		rc = read_edits(&edits, inside, latest.generation);
	if (rc < 0)
		return store_fail(inside->ws->store, err, rc, "cannot read the log");
	append_taken_back(lines, inside->ws, &edits);
	if (!latest.id || !made->id ||
	    rows_same(inside->ws->store, latest.generation, made->generation) == 1)
		return 0;

	for (const char *const *path = request->edited; *path; path++)
		g_hash_table_add(expected, g_strdup(*path));

	scoped(ws_workspace) confined = NULL;
	return open_confined(&confined, inside, err)
		       ?: append_surprises(lines, confined, &latest, made, expected,
					   request->kind == CHECKPOINT_COMMAND ? request->text : "",
					   err);
}
