#include "apply/journal.h"

#include "base/dirs.h"
#include "base/io.h"
#include "base/path.h"
#include "base/sync.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

/* Reads and writes the journal's file, and moves it from state to state. */

#define FORMAT "cowfs journal 1"

/*
 * The file is a series of NUL-terminated fields: a decimal number, a "+" and a text, or nothing for
 * NULL. Each code_*() function both reads and writes, so the two directions cannot disagree.
 */
struct codec {
	struct journal *journal;
	GString *out; /* NULL when reading */
	const char *at, *end;
	const char *from, *to; /* if set, paths within from are written as within to */
	bool damaged;
};

static const char *next_field(struct codec *codec)
{
	const char *field = codec->at;
	const char *end = field ? memchr(field, '\0', codec->end - field) : NULL;

	codec->damaged |= !end;
	if (!end)
		return "";
	codec->at = end + 1;
	return field;
}

static int64_t code_number(struct codec *codec, int64_t value)
{
	char digits[24];

	if (!codec->out)
		return g_ascii_strtoll(next_field(codec), NULL, 10);
	g_string_append_len(codec->out, digits,
			    snprintf(digits, sizeof(digits), "%" PRId64, value) + 1);
	return value;
}

#define CODE_NUMBER(codec, field) ((field) = (typeof(field))code_number(codec, (int64_t)(field)))

static void code_text(struct codec *codec, const char **text)
{
	if (!codec->out) {
		const char *field = next_field(codec);

		*text = *field ? journal_keep(codec->journal, field + 1) : NULL;
		return;
	}
	if (*text)
		g_string_append(g_string_append_c(codec->out, '+'), *text);
	g_string_append_c(codec->out, '\0');
}

static void code_optional_path(struct codec *codec, const char **path)
{
	if (codec->from && *path && path_within(*path, codec->from)) {
		g_autofree char *moved = path_rebase(*path, codec->from, codec->to);

		*path = journal_keep(codec->journal, moved);
	}
	code_text(codec, path);
}

static void code_path(struct codec *codec, const char **path)
{
	code_optional_path(codec, path);
	codec->damaged |= !*path || **path != '/';
}

/* An origin in the journal's directory is stored as a relative path, since that gets renamed. */
static void code_origin(struct codec *codec, const char **origin)
{
	const char *stored = *origin ? path_below(*origin, codec->journal->dir) ?: *origin : NULL;

	code_optional_path(codec, &stored);
	if (codec->out || !stored)
		return;
	g_autofree char *within = path_join(codec->journal->dir, stored);
	*origin = stored[0] == '/' ? stored : journal_keep(codec->journal, within);
}

static void code_fingerprint(struct codec *codec, struct fingerprint *fingerprint)
{
	CODE_NUMBER(codec, fingerprint->ino);
	if (!fingerprint->ino)
		return;
	CODE_NUMBER(codec, fingerprint->size);
	CODE_NUMBER(codec, fingerprint->mtime);
	CODE_NUMBER(codec, fingerprint->ctime);
	CODE_NUMBER(codec, fingerprint->nlink);
}

static void code_version(struct codec *codec, struct version *version)
{
	CODE_NUMBER(codec, version->mode);
	if (!version->mode)
		return;
	CODE_NUMBER(codec, version->size);
	CODE_NUMBER(codec, version->mtime);
	CODE_NUMBER(codec, version->content);
	CODE_NUMBER(codec, version->node);
	code_origin(codec, &version->origin);
	code_text(codec, &version->target);
	code_fingerprint(codec, &version->fingerprint);
}

static void code_step(struct codec *codec, void *element)
{
	struct step *step = element;

	CODE_NUMBER(codec, step->kind);
	code_path(codec, &step->path);
	CODE_NUMBER(codec, step->work_dir);
	CODE_NUMBER(codec, step->slot);
	CODE_NUMBER(codec, step->old_mode);
	CODE_NUMBER(codec, step->new_mode);
	code_fingerprint(codec, &step->old);
	code_fingerprint(codec, &step->new);
}

static void code_effect(struct codec *codec, void *element)
{
	struct file_effect *effect = element;

	code_path(codec, &effect->path);
	code_optional_path(codec, &effect->came_from);
	code_version(codec, &effect->before);
	code_version(codec, &effect->after);
	code_fingerprint(codec, &effect->placed);
	CODE_NUMBER(codec, effect->hidden);
	CODE_NUMBER(codec, effect->archived);
}

static void code_rebase_item(struct codec *codec, void *element)
{
	struct rebase_item *item = element;

	code_path(codec, &item->path);
	code_version(codec, &item->taken);
	CODE_NUMBER(codec, item->merged);
	CODE_NUMBER(codec, item->copy);
}

static void code_move(struct codec *codec, void *element)
{
	struct move *move = element;

	code_path(codec, &move->from);
	code_path(codec, &move->to);
}

static void code_diff_entry(struct codec *codec, void *element)
{
	struct diff_entry *entry = element;

	code_path(codec, &entry->path);
	code_version(codec, &entry->old);
	code_version(codec, &entry->new);
}

typedef void element_coder(struct codec *codec, void *element);

static void code_array(struct codec *codec, GArray *array, element_coder *code)
{
	int64_t count = code_number(codec, array->len);

	for (guint i = 0; i < count && !codec->damaged; i++) {
		if (!codec->out)
			g_array_set_size(array, i + 1);
		code(codec, array->data + (size_t)i * g_array_get_element_size(array));
	}
}

static void code_pointers(struct codec *codec, GPtrArray *array, size_t size, element_coder *code)
{
	int64_t count = code_number(codec, array->len);

	for (guint i = 0; i < count && !codec->damaged; i++) {
		if (!codec->out)
			g_ptr_array_add(array, g_malloc0(size));
		code(codec, array->pdata[i]);
	}
}

static void code_commits(struct codec *codec, struct commits **commits)
{
	json_auto_t *json = codec->out ? commits_to_json(*commits) : NULL;
	g_autofree char *dumped = json ? json_dumps(json, JSON_COMPACT) : NULL;
	const char *text = dumped;

	code_text(codec, &text);
	if (!codec->out && text)
		json = json_loads(text, 0, NULL);
	codec->damaged |= !json || (!codec->out && commits_from_json(commits, json, NULL) < 0);
}

static void code_journal(struct codec *codec)
{
	struct journal *journal = codec->journal;
	const char *format = FORMAT;

	code_text(codec, &format);
	codec->damaged |= g_strcmp0(format, FORMAT) != 0;
	code_text(codec, &journal->name);
	code_text(codec, &journal->message);
	CODE_NUMBER(codec, journal->changes);
	CODE_NUMBER(codec, journal->undoes);
	code_text(codec, &journal->undone_name);
	code_pointers(codec, journal->steps, sizeof(struct step), code_step);
	code_pointers(codec, journal->effects, sizeof(struct file_effect), code_effect);
	code_array(codec, journal->rebase.items, code_rebase_item);
	code_array(codec, journal->rebase.moves, code_move);
	code_array(codec, journal->dropped, code_diff_entry);
	code_commits(codec, &journal->commits);
}

char *journal_active_dir(const char *workspace_dir)
{
	return path_join(workspace_dir, "applying");
}

char *journal_record_dir(const struct ws_workspace *ws, const char *name)
{
	return g_build_filename(ws->dir, "undo", name, NULL);
}

char *journal_slot_path(const struct journal *journal, const struct step *step)
{
	return g_strdup_printf("%s/%u", journal->dir, step->slot);
}

const char *journal_keep(struct journal *journal, const char *text)
{
	return text ? g_string_chunk_insert(journal->strings, text) : NULL;
}

static struct journal *journal_new(const char *dir)
{
	struct journal *journal = g_new0(struct journal, 1);
	g_autofree char *name = g_strdup_printf("%" PRId64, time_now());

	journal->dir = g_strdup(dir);
	journal->strings = g_string_chunk_new(4096);
	journal->name = journal_keep(journal, name);
	journal->work_dirs = work_dirs_load(dir);
	journal->steps = g_ptr_array_new_with_free_func(g_free);
	journal->effects = g_ptr_array_new_with_free_func(g_free);
	journal->rebase.items = g_array_new(false, true, sizeof(struct rebase_item));
	journal->rebase.moves = g_array_new(false, true, sizeof(struct move));
	journal->dropped = g_array_new(false, true, sizeof(struct diff_entry));
	return journal;
}

void journal_free(struct journal *journal)
{
	g_clear_pointer(&journal->commits, commits_free);
	work_dirs_free(journal->work_dirs);
	g_ptr_array_unref(journal->steps);
	g_ptr_array_unref(journal->effects);
	g_array_unref(journal->rebase.items);
	g_array_unref(journal->rebase.moves);
	g_array_unref(journal->dropped);
	g_string_chunk_free(journal->strings);
	g_free(journal->dir);
	g_free(journal);
}

int journal_create(struct journal **out, const struct ws_workspace *ws, struct ws_error *err)
{
	g_autofree char *dir = journal_active_dir(ws->dir);

	if (mkdir(dir, 0700) == 0) {
		*out = journal_new(dir);
		return 0;
	}
	if (errno != EEXIST)
		return ws_fail(err, errno, "cannot create '%s'", dir);
	ws_refuse(err, EBUSY, "cannot start: another apply was interrupted just now");
	ws_hint(err, "Run the command again: it clears that up first.");
	return -EBUSY;
}

static int write_durably(const char *path, const void *data, size_t size)
{
	scoped_fd fd = real_open(path, O_WRONLY | O_CREAT | O_EXCL);
	int rc = fd < 0 ? fd : write_all(fd, data, size);

	return rc == 0 && fsync(fd) < 0 ? -errno : rc;
}

int journal_save(struct journal *journal, GBytes *bytes, struct version *version,
		 struct ws_error *err)
{
	g_autofree char *path = g_strdup_printf("%s/text%u", journal->dir, journal->saved++);
	int rc = write_durably(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));

	*version = (struct version){
		.mode = version->mode,
		.size = (int64_t)g_bytes_get_size(bytes),
		.mtime = time_now(),
		.origin = journal_keep(journal, path),
	};
	return rc < 0 ? ws_fail(err, rc, "cannot write '%s'", path) : 0;
}

static char *file_of(const struct journal *journal, enum journal_state state)
{
	static const char *const names[] = { "draft", "journal", "committed" };

	return path_join(journal->dir, names[state]);
}

enum journal_state journal_state(const struct journal *journal)
{
	for (enum journal_state state = JOURNAL_WRITTEN; state <= JOURNAL_COMMITTED; state++) {
		g_autofree char *path = file_of(journal, state);
		struct file_info info;

		/* If in doubt, assume it exists: the directory may hold the user's files. */
		if (real_stat(path, &info) != -ENOENT)
			return state;
	}
	return JOURNAL_PREPARING;
}

static int read_file(struct journal *journal, const char *path)
{
	g_autoptr(GBytes) bytes = NULL;
	scoped_fd fd = real_open(path, O_RDONLY);
	int rc = fd < 0 ? fd : read_to_end(fd, SIZE_MAX, &bytes);

	if (rc < 0)
		return rc;
	struct codec codec = { .journal = journal, .at = g_bytes_get_data(bytes, NULL) };
	codec.end = codec.at + g_bytes_get_size(bytes);
	code_journal(&codec);
	return codec.damaged ? -EBADMSG : 0;
}

int journal_load(struct journal **out, const char *dir, struct ws_error *err)
{
	scoped(journal) journal = journal_new(dir);
	enum journal_state state = journal_state(journal);
	g_autofree char *path = file_of(journal, state);
	int rc = state == JOURNAL_PREPARING ? 0 : read_file(journal, path);

	if (rc == -EBADMSG) {
		ws_refuse(err, rc, "cannot read '%s': it is damaged, or from a newer cowfs", path);
		ws_hint(err, "Its directory may hold files of yours. Move it away to go on.");
		return rc;
	}
	if (rc < 0)
		return ws_fail(err, rc, "cannot read '%s'", path);
	*out = g_steal_pointer(&journal);
	return (int)state;
}

/* Renames the journal's file from the previous state's name, durably. */
static int enter_state(const struct journal *journal, enum journal_state state)
{
	assert(state > JOURNAL_PREPARING);

	g_autofree char *from = file_of(journal, state - 1);
	g_autofree char *to = file_of(journal, state);

	return rename(from, to) < 0 ? -errno : sync_path(journal->dir);
}

int journal_write(struct journal *journal, struct ws_error *err)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *draft = file_of(journal, JOURNAL_PREPARING);
	struct codec codec = { .journal = journal, .out = text };

	code_journal(&codec);
	int rc = codec.damaged ? -EINVAL : write_durably(draft, text->str, text->len);
	if (rc == 0)
		rc = sync_parent(journal->dir);
	if (rc == 0)
		rc = enter_state(journal, JOURNAL_WRITTEN);
	return rc < 0 ? ws_fail(err, rc, "cannot write the journal in '%s'", journal->dir) : 0;
}

static int move_record(const char *dir, const char *from, const char *to, struct ws_error *err)
{
	scoped(journal) journal = NULL;

	/* undo itself names a record that cannot be read. */
	if (journal_load(&journal, dir, NULL) != JOURNAL_COMMITTED || !journal)
		return 0;

	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *file = file_of(journal, JOURNAL_COMMITTED);
	g_autoptr(GError) error = NULL;

	if (journal->commits)
		commits_move(journal->commits, from, to);
	code_journal(&(struct codec){ .journal = journal, .out = text, .from = from, .to = to });
	if (g_file_set_contents_full(file, text->str, (gssize)text->len,
				     G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
				     0600, &error))
		return 0;
	return ws_refuse(err, EIO, "cannot write a journal: %s", error->message);
}

int apply_move_records(const struct ws_workspace *ws, const char *from, const char *to,
		       struct ws_error *err)
{
	g_autofree char *records = path_join(ws->dir, "undo");
	g_autoptr(GPtrArray) names = NULL;
	int rc = real_list(records, &names);

	if (rc != 0)
		return rc == -ENOENT ? 0 : ws_fail(err, rc, "cannot list '%s'", records);
	for (guint i = 0; rc == 0 && i < names->len; i++) {
		g_autofree char *dir = journal_record_dir(ws, names->pdata[i]);

		rc = move_record(dir, from, to, err);
	}
	return rc;
}

int journal_commit(const struct journal *journal, struct ws_error *err)
{
	int rc = enter_state(journal, JOURNAL_COMMITTED);

	return rc < 0 ? ws_fail(err, rc, "cannot update the journal in '%s'", journal->dir) : 0;
}

void journal_discard(const struct journal *journal)
{
	g_autofree char *path = file_of(journal, JOURNAL_WRITTEN);

	/* The file goes first: recovery would take an emptied slot for a step that was done. */
	if (unlink(path) == 0 ? sync_path(journal->dir) < 0 : errno != ENOENT)
		return;
	if (work_dirs_remove(journal->work_dirs) == 0)
		dirs_remove(journal->dir);
}
