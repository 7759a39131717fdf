#include "base/path.h"
#include "commit/internal.h"

#include "base/dirs.h"
#include "git/refs.h"
#include "store/log.h"

#include <stdlib.h>

/* Creates commit records, and converts them to and from the JSON in the journal and the log. */

/* The keys are stored in journals and in the log, so they must never change. */
static const struct {
	const char *key;
	size_t offset;
} text_fields[] = {
	{ "top", offsetof(struct commit_record, top) },
	{ "git_dir", offsetof(struct commit_record, git_dir) },
	{ "common_dir", offsetof(struct commit_record, common_dir) },
	{ "ref", offsetof(struct commit_record, ref) },
	{ "old_id", offsetof(struct commit_record, old_id) },
	{ "new_id", offsetof(struct commit_record, new_id) },
	{ "summary", offsetof(struct commit_record, summary) },
	{ "index", offsetof(struct commit_record, index) },
	{ "dir", offsetof(struct commit_record, dir) },
	{ "arrival", offsetof(struct commit_record, import_dir) },
	{ "removal", offsetof(struct commit_record, removal) },
	{ "refs", offsetof(struct commit_record, refs_sum) },
	{ "start", offsetof(struct commit_record, start) },
	{ "replayed", offsetof(struct commit_record, replayed) },
	{ "hooks", offsetof(struct commit_record, hooks) },
};

static char **text_field(struct commit_record *record, size_t i)
{
	return G_STRUCT_MEMBER_P(record, text_fields[i].offset);
}

struct commit_record *record_new(const struct git_repo *repo, const char *dir)
{
	struct commit_record *record = g_new(struct commit_record, 1);

	*record = (struct commit_record){
		.top = g_strdup(repo->top),
		.git_dir = g_strdup(repo->dir),
		.common_dir = g_strdup(repo->common_dir),
		.dir = g_strdup(dir),
		.staged = deltas_new(),
		.updates = ref_updates_new(),
	};
	return record;
}

void record_free(struct commit_record *record)
{
	g_ptr_array_unref(record->staged);
	g_ptr_array_unref(record->updates);
	for (size_t i = 0; i < G_N_ELEMENTS(text_fields); i++)
		g_free(*text_field(record, i));
	g_free(record);
}

struct commits *commits_new(void)
{
	struct commits *commits = g_new0(struct commits, 1);

	commits->records = g_ptr_array_new_with_free_func((GDestroyNotify)record_free);
	commits->warnings = g_ptr_array_new_with_free_func(g_free);
	commits->marks = g_ptr_array_new_with_free_func(g_free);
	commits->sources = g_ptr_array_new_with_free_func(g_free);
	return commits;
}

void commits_free(struct commits *commits)
{
	g_ptr_array_unref(commits->records);
	g_ptr_array_unref(commits->warnings);
	g_ptr_array_unref(commits->marks);
	g_ptr_array_unref(commits->sources);
	g_free(commits->message);
	g_free(commits);
}

void commits_warn(struct commits *commits, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_ptr_array_add(commits->warnings, g_strdup_vprintf(format, args));
	va_end(args);
}

struct commit_record *record_add(struct commits *commits, const struct git_repo *repo,
				 const char *dir)
{
	struct commit_record *record = record_new(repo, dir);

	g_ptr_array_add(commits->records, record);
	return record;
}

struct git_repo *record_repo(const struct commit_record *record)
{
	struct git_repo *repo = git_repo_new(record->top, record->git_dir);

	g_free(repo->common_dir);
	repo->common_dir = g_strdup(record->common_dir);
	return repo;
}

int record_make_dir(const char *parent, char **dir, struct ws_error *err)
{
	int rc = dirs_make(parent, err);

	*dir = path_join(parent, "git-XXXXXX");
	if (rc >= 0 && !mkdtemp(*dir))
		rc = ws_fail(err, errno, "cannot create a directory in '%s'", parent);
	return rc;
}

bool scope_covers(const char *const *scope, const char *path)
{
	for (const char *const *dir = scope; dir && *dir; dir++)
		if (path_within(path, *dir))
			return true;
	return !scope;
}

char *describe_ref(const char *ref)
{
	return strcmp(ref, "HEAD") ? g_strdup_printf("branch '%s'", git_short_ref(ref))
				   : g_strdup("the detached HEAD");
}

char *describe_paths(const GPtrArray *paths)
{
	assert(paths->len);
	const char *first = paths->pdata[0];
	guint more = paths->len - 1;

	return more ? g_strdup_printf("'%s' and %u more file%s", first, more, more == 1 ? "" : "s")
		    : g_strdup_printf("'%s'", first);
}

/* JSON cannot hold bytes that are not UTF-8, so strings are stored with C escapes. */
static json_t *pack_text(const char *text)
{
	g_autofree char *escaped = text ? g_strescape(text, NULL) : NULL;

	return escaped ? json_string(escaped) : NULL;
}

static char *unpack_text(const json_t *json)
{
	return json_is_string(json) ? g_strcompress(json_string_value(json)) : NULL;
}

static json_t *pack_texts(const GPtrArray *texts)
{
	json_t *array = json_array();

	for (guint i = 0; i < texts->len; i++)
		json_array_append_new(array, pack_text(texts->pdata[i]));
	return array;
}

static void unpack_texts(GPtrArray *texts, const json_t *array)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		g_ptr_array_add(texts, unpack_text(json_array_get(array, i)) ?: g_strdup(""));
}

static json_t *pack_deltas(const GPtrArray *deltas)
{
	json_t *array = json_array();

	for (guint i = 0; i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];

		json_array_append_new(array, json_pack("[oisis]", pack_text(delta->path),
						       (int)delta->old.mode, delta->old.id,
						       (int)delta->new.mode, delta->new.id));
	}
	return array;
}

static bool unpack_deltas(GPtrArray *deltas, const json_t *array)
{
	for (size_t i = 0; i < json_array_size(array); i++) {
		const char *escaped, *old_id, *new_id;
		int old_mode, new_mode;

		if (json_unpack(json_array_get(array, i), "[sisis]", &escaped, &old_mode, &old_id,
				&new_mode, &new_id) < 0)
			return false;
		g_autofree char *path = g_strcompress(escaped);

		deltas_add(deltas, path, tree_entry_make(old_mode, old_id),
			   tree_entry_make(new_mode, new_id));
	}
	return true;
}

static json_t *pack_updates(const GPtrArray *updates)
{
	json_t *array = json_array();

	for (guint i = 0; i < updates->len; i++) {
		const struct ref_update *update = updates->pdata[i];

		json_array_append_new(array, json_pack("[os?s?]", pack_text(update->name),
						       update->old_id, update->new_id));
	}
	return array;
}

static bool unpack_updates(GPtrArray *updates, const json_t *array)
{
	for (size_t i = 0; i < json_array_size(array); i++) {
		const json_t *fields = json_array_get(array, i);
		g_autofree char *name = unpack_text(json_array_get(fields, 0));

		if (!name || !g_str_has_prefix(name, "refs/"))
			return false;
		ref_updates_add(updates, name, json_string_value(json_array_get(fields, 1)),
				json_string_value(json_array_get(fields, 2)));
	}
	return true;
}

void commits_move(struct commits *commits, const char *from, const char *to)
{
	for (guint i = 0; i < commits->records->len; i++) {
		for (size_t k = 0; k < G_N_ELEMENTS(text_fields); k++) {
			char **field = text_field(commits->records->pdata[i], k);

			if (*field && path_within(*field, from)) {
				g_autofree char *old = *field;

				*field = path_rebase(old, from, to);
			}
		}
	}
}

json_t *commits_to_json(const struct commits *commits)
{
	json_t *records = json_array();

	for (guint i = 0; i < commits->records->len; i++) {
		struct commit_record *record = commits->records->pdata[i];
		json_t *object = json_pack("{s:b, s:o}", "aside", record->side_branch, "staged",
					   pack_deltas(record->staged));

		for (size_t k = 0; k < G_N_ELEMENTS(text_fields); k++)
			if (*text_field(record, k))
				json_object_set_new(object, text_fields[k].key,
						    pack_text(*text_field(record, k)));
		if (record->updates->len)
			json_object_set_new(object, "updates", pack_updates(record->updates));
		json_array_append_new(records, object);
	}
	return json_pack("{s:o, s:o*, s:o, s:o, s:I}", "records", records, "message",
			 pack_text(commits->message), "marks", pack_texts(commits->marks),
			 "sources", pack_texts(commits->sources), "generation",
			 (json_int_t)commits->generation);
}

int commits_from_json(struct commits **out, const json_t *json, struct ws_error *err)
{
	const json_t *records = json_object_get(json, "records");
	scoped(commits) commits = commits_new();
	bool damaged = !json_is_array(records);

	for (size_t i = 0; i < json_array_size(records); i++) {
		const json_t *object = json_array_get(records, i);
		struct commit_record *record = record_add(commits, &(struct git_repo){ 0 }, NULL);

		damaged |= !unpack_deltas(record->staged, json_object_get(object, "staged"));
		damaged |= !unpack_updates(record->updates, json_object_get(object, "updates"));
		for (size_t k = 0; k < G_N_ELEMENTS(text_fields); k++)
			*text_field(record, k) =
				unpack_text(json_object_get(object, text_fields[k].key));
		record->side_branch = json_is_true(json_object_get(object, "aside"));
		damaged |= !record->top || !record->git_dir || !record->common_dir || !record->dir;
	}
	if (damaged)
		return ws_refuse(err, EINVAL, "cannot read the record of an apply: it is damaged");
	commits->message = unpack_text(json_object_get(json, "message"));
	commits->generation = json_integer_value(json_object_get(json, "generation"));
	unpack_texts(commits->marks, json_object_get(json, "marks"));
	unpack_texts(commits->sources, json_object_get(json, "sources"));
	*out = g_steal_pointer(&commits);
	return 0;
}

int records_load_applied(const struct commit_request *request, const struct git_repo *repo,
			 GPtrArray **records, struct ws_error *err)
{
	struct store *store = request->changes->ws->store;
	g_autoptr(GPtrArray) events = NULL;
	int rc = log_read(store, "apply", &events);

	if (rc < 0)
		return store_fail(store, err, rc, "cannot read the log");
	*records = g_ptr_array_new_with_free_func((GDestroyNotify)record_free);
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];
		scoped(commits) done = NULL;

		if (!event->undone)
			commits_from_json(&done, json_object_get(event->detail, "commits"), NULL);
		for (guint k = done ? done->records->len : 0; k--;) {
			const struct commit_record *record = done->records->pdata[k];

			if (!strcmp(record->common_dir, repo->common_dir))
				g_ptr_array_add(*records,
						g_ptr_array_steal_index(done->records, k));
		}
	}
	return 0;
}
