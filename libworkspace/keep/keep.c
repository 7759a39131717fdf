#include "keep/keep.h"

#include "base/path.h"
#include "base/thread.h"
#include "policy/pattern.h"
#include "policy/rule.h"
#include "session/edit.h"
#include "store/content.h"
#include "store/rows.h"

#include <fnmatch.h>
#include <limits.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

/* A path that a pattern has matched so far, and the pattern's remaining components. */
struct candidate {
	char *path;
	char **rest;
};

struct keep_search {
	struct store *store;
	const struct policy *policy;
	struct layer *layer;
	GArray *stack;
	GHashTable *found;
};

/* Returns a new array of the policy's keep patterns, each split into its components. */
static GPtrArray *keep_patterns(const struct policy *policy)
{
	g_autoptr(GPtrArray) rules = policy_rules(policy);
	GPtrArray *patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);

	for (guint i = 0; i < rules->len; i++) {
		const struct rule *rule = rules->pdata[i];

		if (rule->kind == RULE_KEEP)
			g_ptr_array_add(patterns, g_strsplit(rule->pattern + 1, "/", -1));
	}
	return patterns;
}

/* Goes by name, since a new SQLite database is empty and its side files lack the header. */
static bool has_database_name(const char *path)
{
	static const char *const endings[] = { "-wal", "-shm",    "-journal",
					       ".db",  ".sqlite", ".sqlite3" };

	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
		if (g_str_has_suffix(path, endings[i]))
			return true;
	return false;
}

/*
 * Whether the sandbox created the file over an older real one that it could not see. Copying it
 * would let any command replace an agent's login without review.
 */
static bool was_hidden_from_writer(struct store *store, const char *path,
				   const struct version *version, const struct file_info *real)
{
	scoped_base_row base = { 0 };

	return real->mtime < version->mtime &&
	       (base_get(store, GENERATION_NOW, path, &base) < 0 || !base.mode);
}

/* Returns 1 if the layer has a kept file at path that is safe to copy. Always fills version. */
static int may_copy(struct store *store, struct layer *layer, const struct policy *policy,
		    const char *path, struct version *version)
{
	struct file_info info;
	int rc = layer_view(layer, path, version);

	if (rc < 0 || !S_ISREG(version->mode) || !version->node || has_database_name(path) ||
	    !policy_is_kept(policy, path))
		return MIN(rc, 0);

	bool is_file = real_stat(path, &info) == 0 && S_ISREG(info.mode);
	if (is_file && was_hidden_from_writer(store, path, version, &info))
		return 0;

	scoped_fd in_view = version_open(store, version);
	scoped_fd real = is_file ? real_open(path, O_RDONLY | O_NONBLOCK) : -1;
	return !file_is_database(in_view) && !file_is_database(real);
}

static void push_candidate(struct keep_search *search, const char *dir, const char *name,
			   char **rest)
{
	struct candidate candidate = { path_join(dir, name), rest };

	g_array_append_val(search->stack, candidate);
}

/* Pushes the children of a directory that match the pattern's next component. */
static int push_children(struct keep_search *search, const struct candidate *candidate)
{
	const char *part = candidate->rest[0];
	bool takes_all = !part || !*part || !strcmp(part, "**");
	g_autofree char *literal = takes_all ? NULL : pattern_literal(part);
	g_autoptr(GPtrArray) names = NULL;

	if (literal) {
		push_candidate(search, candidate->path, literal, candidate->rest + 1);
		return 0;
	}

	int rc = layer_names(search->layer, candidate->path, &names);
	for (guint i = 0; rc == 0 && i < names->len; i++)
		if (takes_all || fnmatch(part, names->pdata[i], 0) == 0)
			push_candidate(search, candidate->path, names->pdata[i],
				       candidate->rest + !takes_all);
	return rc;
}

static int visit_candidate(struct keep_search *search, const struct candidate *candidate)
{
	/* Creating the directories of so deep a path would take minutes. It stays a change. */
	if (strlen(candidate->path) >= PATH_MAX)
		return 0;

	struct version version;
	int rc = may_copy(search->store, search->layer, search->policy, candidate->path, &version);

	if (rc > 0) {
		version.origin = NULL;
		g_hash_table_insert(search->found, g_strdup(candidate->path),
				    g_memdup2(&version, sizeof(version)));
	}
	return rc == 0 && S_ISDIR(version.mode) && version.node ? push_children(search, candidate)
								: MIN(rc, 0);
}

int keep_find(struct store *store, const struct policy *policy, GHashTable **found)
{
	int rc = store_read_begin(store);

	if (rc < 0)
		return rc;

	g_autoptr(GPtrArray) patterns = keep_patterns(policy);
	scoped(layer) layer = layer_open(store, policy);
	g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(struct candidate));
	g_autoptr(GHashTable) table = owning_table(g_free);
	struct keep_search search = { store, policy, layer, stack, table };

	for (guint i = 0; rc == 0 && i < patterns->len; i++)
		rc = push_children(&search, &(struct candidate){ (char *)"/", patterns->pdata[i] });
	while (stack->len > 0) {
		struct candidate candidate = g_array_index(stack, struct candidate, stack->len - 1);

		g_array_set_size(stack, stack->len - 1);
		if (rc == 0)
			rc = visit_candidate(&search, &candidate);
		g_free(candidate.path);
	}
	store_read_end(store);
	if (rc == 0)
		*found = g_steal_pointer(&table);
	return rc;
}

/* A file is copied when two scans find it unchanged, or when it has kept changing for BUSY_MAX. */
#define SCAN_MS 300
#define BUSY_MAX (3 * G_TIME_SPAN_SECOND)

/* Copying pauses the mount, so the next scan waits this many times as long as the last one took. */
#define BACKOFF_FACTOR 10

struct keeper {
	struct ws_workspace *ws; /* the thread's own handle; NULL if there are no keep rules */
	struct policy *policy;
	GHashTable *waiting; /* path to struct pending_file */

	pthread_t thread;
	int stop; /* an eventfd, while the thread runs */
};

struct pending_file {
	struct version version;
	int64_t since; /* when a scan first found it */
	bool failed;   /* not tried again until it changes, or the run ends */
};

struct copy_batch {
	struct keeper *keeper;
	GPtrArray *paths;
	int failure; /* the latest error of a single file, which does not stop the others */
	struct ws_error *err;
	struct counters before_edit;
	GArray *dropped; /* the contents that the edit has made unreachable */
};

static int copy_in_edit(struct ws_workspace *ws, int64_t generation, void *context,
			struct ws_error *err)
{
	struct copy_batch *batch = context;
	const struct policy *policy = batch->keeper->policy;
	scoped(layer) layer = layer_open(ws->store, policy);
	int rc = 0;

	(void)generation, (void)err;
	for (guint i = 0; rc >= 0 && i < batch->paths->len; i++) {
		const char *path = batch->paths->pdata[i];
		struct pending_file *pending = g_hash_table_lookup(batch->keeper->waiting, path);
		struct version version;

		if ((rc = may_copy(ws->store, layer, policy, path, &version)) <= 0)
			continue;

		int copied = keep_copy(ws, policy, path, &version, batch->err);
		if (copied < 0) {
			batch->failure = copied;
			pending->failed = copied != -ESTALE;
		} else {
			rc = layer_discard(layer, path);
			g_hash_table_remove(batch->keeper->waiting, path);
		}
	}
	return rc < 0 ? rc : contents_dropped(ws->store, &batch->before_edit, batch->dropped);
}

/*
 * Copies the files out and drops them from the layer. It also deletes their contents, unless a
 * checkpoint may need them: each write copies a kept file up again, so a long transcript would make
 * gc due again and again.
 */
static int copy_paths(struct keeper *keeper, GPtrArray *paths, struct ws_error *err)
{
	g_autoptr(GArray) dropped = g_array_new(FALSE, FALSE, sizeof(int64_t));
	struct copy_batch batch = {
		.keeper = keeper, .paths = paths, .err = err, .dropped = dropped
	};
	struct ws_workspace *ws = keeper->ws;
	int rc = ws_pause(ws, err);

	if (rc < 0)
		return rc;
	rc = store_load_counters(ws->store);
	batch.before_edit = *store_counters(ws->store);
	rc = rc < 0 ? store_fail(ws->store, err, rc, "cannot read the layer")
		    : ws_edit(ws, copy_in_edit, &batch, err);

	int resumed = ws_resume(ws, rc < 0 ? NULL : err);
	if (rc < 0 || resumed < 0)
		return rc ?: resumed;
	for (guint i = 0; i < dropped->len; i++)
		content_remove(ws->store, g_array_index(dropped, int64_t, i));
	return batch.failure;
}

/* Replaces keeper->waiting with the files in found, and adds those that are ready to due. */
static void update_pending(struct keeper *keeper, GHashTable *found, bool at_once, GPtrArray *due)
{
	g_autoptr(GHashTable) earlier = keeper->waiting;
	int64_t now = g_get_monotonic_time();
	GHashTableIter each;
	struct version *version;
	void *path;

	keeper->waiting = owning_table(g_free);
	g_hash_table_iter_init(&each, found);
	while (g_hash_table_iter_next(&each, &path, (void **)&version)) {
		const struct pending_file *before =
			earlier ? g_hash_table_lookup(earlier, path) : NULL;
		bool is_stable = before && before->version.node == version->node &&
				 before->version.size == version->size &&
				 before->version.mtime == version->mtime;
		struct pending_file pending = { *version,
						before && !before->failed ? before->since : now,
						is_stable && before->failed };

		if (at_once || (!pending.failed && (is_stable || now - pending.since > BUSY_MAX)))
			g_ptr_array_add(due, path);
		g_hash_table_insert(keeper->waiting, g_strdup(path),
				    g_memdup2(&pending, sizeof(pending)));
	}
}

/* Copies the files that are due, or with at_once all. Pauses the mount only if there are any. */
static int scan(struct keeper *keeper, bool at_once, struct ws_error *err)
{
	g_autoptr(GHashTable) found = NULL;
	g_autoptr(GPtrArray) due = g_ptr_array_new();
	int rc = keep_find(keeper->ws->store, keeper->policy, &found);

	if (rc < 0)
		return store_fail(keeper->ws->store, err, rc, "cannot look for files to keep");
	update_pending(keeper, found, at_once, due);
	return due->len > 0 ? copy_paths(keeper, due, err) : 0;
}

static gboolean is_worth_retrying(void *path, void *pending, void *context)
{
	(void)path, (void)context;
	return !((struct pending_file *)pending)->failed;
}

/* If idle, waits for a commit. Then sleeps for delay_ms. Returns false if the thread must stop. */
static bool await_work(const struct keeper *keeper, int watch, bool idle, int delay_ms)
{
	struct pollfd waits[] = { { keeper->stop, POLLIN, 0 }, { watch, POLLIN, 0 } };
	char events[4096];

	if (idle && watch >= 0)
		poll(waits, 2, -1);
	if (poll(waits, 1, delay_ms) > 0)
		return false;
	while (watch >= 0 && read(watch, events, sizeof(events)) > 0)
		;
	return true;
}

static void *keeper_main(void *context)
{
	struct keeper *keeper = context;
	scoped_fd watch = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	int delay_ms = SCAN_MS;

	/* Every commit to the store writes in this directory. Without a watch, the thread polls. */
	if (watch >= 0 && inotify_add_watch(watch, keeper->ws->dir, IN_MODIFY) < 0)
		close_fd(&watch);

	for (bool idle = false; await_work(keeper, watch, idle, delay_ms);) {
		int64_t start = g_get_monotonic_time();

		/* Whatever fails here is tried again at the end of the run, and reported then. */
		scan(keeper, false, &(struct ws_error){ 0 });
		idle = !keeper->waiting ||
		       !g_hash_table_find(keeper->waiting, is_worth_retrying, NULL);
		delay_ms = (int)CLAMP((g_get_monotonic_time() - start) * BACKOFF_FACTOR / 1000,
				      SCAN_MS, BUSY_MAX / 1000);
	}
	return NULL;
}

static int keeper_open(struct keeper **out, const struct ws_workspace *ws,
		       const struct policy *policy, const struct policy *joined,
		       struct ws_error *err)
{
	scoped(keeper) keeper = g_new0(struct keeper, 1);
	int rc = 0;

	keeper->stop = -1;
	backups_expire(&ws->places);
	if (policy_setting(policy, OPTION_KEEP) ||
	    (joined && policy_setting(joined, OPTION_KEEP))) {
		g_autofree char *rules = policy_pack(joined ?: policy);

		rc = policy_unpack(&keeper->policy, rules, err);
		if (rc < 0)
			return rc;
		if (joined)
			policy_merge(keeper->policy, policy);
		rc = ws_open_id(&keeper->ws, ws->id, err);
	}
	if (rc == 0)
		*out = g_steal_pointer(&keeper);
	return rc;
}

int keeper_start(struct keeper **out, const struct ws_workspace *ws, const struct policy *policy,
		 const struct policy *joined, struct ws_error *err)
{
	scoped(keeper) keeper = NULL;
	int rc = keeper_open(&keeper, ws, policy, joined, err);

	if (rc == 0 && keeper->ws) {
		scan(keeper, true, &(struct ws_error){ 0 });
		keeper->stop = eventfd(0, EFD_CLOEXEC);
		rc = keeper->stop < 0 ? -errno : thread_start(&keeper->thread, keeper_main, keeper);
		if (rc < 0) {
			close_fd(&keeper->stop);
			return ws_fail(err, rc, "cannot watch the files to keep");
		}
	}
	if (rc == 0)
		*out = g_steal_pointer(&keeper);
	return rc;
}

static void stop_thread(struct keeper *keeper)
{
	if (keeper->stop < 0)
		return;
	eventfd_write(keeper->stop, 1);
	pthread_join(keeper->thread, NULL);
	close_fd(&keeper->stop);
}

int keeper_finish(struct keeper *keeper, struct ws_error *err)
{
	stop_thread(keeper);
	return keeper->ws ? scan(keeper, true, err) : 0;
}

void keeper_free(struct keeper *keeper)
{
	stop_thread(keeper);
	g_clear_pointer(&keeper->waiting, g_hash_table_unref);
	g_clear_pointer(&keeper->policy, policy_free);
	g_clear_pointer(&keeper->ws, ws_close);
	g_free(keeper);
}

int keep_catch_up(struct ws_workspace *ws, struct ws_error *err)
{
	scoped(keeper) keeper = NULL;
	const struct policy *policy;

	if (!ws->dir || !ws->store)
		return 0;

	int rc = ws_policy(ws, &policy, err);
	if (rc == 0)
		rc = keeper_open(&keeper, ws, policy, NULL, err);
	if (rc == 0 && keeper->ws)
		rc = ws_flush(ws, err);
	return rc != 0 ? rc : keeper_finish(keeper, err);
}
