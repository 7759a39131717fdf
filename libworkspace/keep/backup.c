/* Backups of the kept files that the sandbox truncates. They outlive the workspace. */

#include "keep/keep.h"

#include "apply/replace.h"
#include "base/io.h"
#include "base/path.h"
#include "store/log.h"

#include <stdio.h>

#define BACKUPS_DIR "kept" /* in the state directory */
#define DAYS_KEPT 14
#define BACKUPS_PER_FILE_MAX 16
#define BACKUPS_MAX 1000
#define BYTES_MAX ((int64_t)1024 * 1024 * 1024)

/* A file that shrinks by less than this and less than half may just hold a refreshed token. */
#define SHORTER_BYTES_MAX 1024

/* The setting that holds the id of the latest event that was reported to the user. */
#define REPORTED "cut told"

/*
 * A backup is named HASH-TIME, with the hash of the file's path. HASH-longest is the file as it was
 * before it shrank a little. That copy becomes a backup if further small steps add up to a
 * truncation.
 */
struct backup {
	struct store *store;
	const char *path;
	const struct version *real, *view;
	char *dir, *prefix, *longest; /* the paths DIR, DIR/HASH- and DIR/HASH-longest */
};

static void backup_clear(struct backup *backup)
{
	g_free(backup->dir);
	g_free(backup->prefix);
	g_free(backup->longest);
}

/* Returns the paths of the files in dir. The array owns them. */
static GPtrArray *list_backups(const char *dir)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) names = NULL;
	int rc = real_list(dir, &names);

	for (guint i = 0; rc == 0 && i < names->len; i++)
		g_ptr_array_add(paths, path_join(dir, names->pdata[i]));
	return paths;
}

static int64_t size_of(const char *path)
{
	struct file_info info;

	return real_stat(path, &info) == 0 ? info.size : 0;
}

static bool is_much_shorter(int64_t size, int64_t earlier)
{
	return size < earlier && (size <= earlier / 2 || earlier - size > SHORTER_BYTES_MAX);
}

/* Whether the real file at path begins with all the bytes of start. */
static bool starts_with(struct store *store, const char *path, const struct version *start)
{
	scoped_fd whole = size_of(path) < start->size ? -1 : real_open(path, O_RDONLY | O_NONBLOCK);
	scoped_fd part = whole < 0 ? -1 : version_open(store, start);

	return part >= 0 && same_start(whole, part, start->size) > 0;
}

static bool has_room(const struct backup *backup, const GPtrArray *backups)
{
	int64_t bytes = backup->real->size;
	guint own = 0;

	for (guint i = 0; i < backups->len; i++) {
		bytes += size_of(backups->pdata[i]);
		own += g_str_has_prefix(backups->pdata[i], backup->prefix);
	}
	return own < BACKUPS_PER_FILE_MAX && backups->len < BACKUPS_MAX && bytes <= BYTES_MAX;
}

/* Copies the real version to target, durably. */
static int copy_real(const struct backup *backup, const char *target, struct ws_error *err)
{
	scoped_fd source = version_open(backup->store, backup->real);

	if (source < 0)
		return ws_fail(err, source, "cannot save the earlier version of '%s'",
			       backup->path);

	int rc = replace_real_file(target, source, 0600, NULL, NULL, err);
	if (rc < 0)
		return rc;

	/* The backups' directory may be new, so sync its parent too. */
	g_autofree char *state = path_parent(backup->dir);
	scoped_fd dir = real_open(state, O_RDONLY | O_DIRECTORY);
	rc = dir < 0 ? dir : fsync(dir) < 0 ? -errno : 0;
	return rc < 0 ? ws_fail(err, rc, "cannot write '%s'", backup->dir) : 0;
}

static char *new_name(const struct backup *backup)
{
	return g_strdup_printf("%s%" G_GINT64_FORMAT, backup->prefix, time_now());
}

static int log_backup(const struct backup *backup, const char *saved, struct ws_error *err)
{
	json_t *detail = json_pack("{so so sI sI}", "path", text_to_json(backup->path), "saved",
				   text_to_json(saved), "from", (json_int_t)size_of(saved), "to",
				   (json_int_t)backup->view->size);
	int64_t id = log_add(backup->store, "cut", 0, detail);

	return id < 0 ? store_fail(backup->store, err, (int)id, "cannot write the log") : 0;
}

/* Renames HASH-longest to a backup, and logs it. */
static int promote_longest(const struct backup *backup, struct ws_error *err)
{
	g_autofree char *saved = new_name(backup);

	if (rename(backup->longest, saved) < 0)
		return ws_fail(err, errno, "cannot write '%s'", saved);
	utimensat(AT_FDCWD, saved, NULL, 0);
	return log_backup(backup, saved, err);
}

static bool is_backup_of(const struct backup *backup, const char *saved)
{
	return g_str_has_prefix(saved, backup->prefix) && strcmp(saved, backup->longest) != 0;
}

static int save_real(const struct backup *backup, struct ws_error *err)
{
	g_autoptr(GPtrArray) backups = list_backups(backup->dir);

	/* A file that is truncated in steps needs only its first backup. */
	for (guint i = 0; i < backups->len; i++) {
		const char *saved = backups->pdata[i];

		if (is_backup_of(backup, saved) &&
		    starts_with(backup->store, saved, backup->real)) {
			utimensat(AT_FDCWD, saved, NULL, 0);
			return log_backup(backup, saved, err);
		}
	}
	if (!has_room(backup, backups)) {
		ws_refuse(err, EDQUOT,
			  "'%s' stays as it is: the sandbox cut it short, and there is no room for "
			  "another earlier version",
			  backup->path);
		ws_hint(err, "Apply or discard that change, or remove versions from '%s'.",
			backup->dir);
		return -EDQUOT;
	}

	g_autofree char *saved = new_name(backup);
	return copy_real(backup, saved, err) ?: log_backup(backup, saved, err);
}

/* Copies the real file to HASH-longest unless that is longer. A failure must not block a login. */
static void update_longest(const struct backup *backup)
{
	g_autoptr(GPtrArray) backups = list_backups(backup->dir);

	if (backup->real->size >= size_of(backup->longest) && has_room(backup, backups))
		copy_real(backup, backup->longest, &(struct ws_error){ 0 });
}

static struct backup backup_of(struct ws_workspace *ws, const char *path,
			       const struct version *real, const struct version *view)
{
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, path, -1);
	struct backup backup = { .store = ws->store, .path = path, .real = real, .view = view };

	backup.dir = path_join(ws->places.state, BACKUPS_DIR);
	backup.prefix = g_strdup_printf("%s/%.16s-", backup.dir, hash);
	backup.longest = g_strconcat(backup.prefix, "longest", NULL);
	return backup;
}

int backup_log_recent(struct ws_workspace *ws, const char *path, const struct version *view,
		      struct ws_error *err)
{
	__attribute__((cleanup(backup_clear))) struct backup backup =
		backup_of(ws, path, NULL, view);
	g_autoptr(GPtrArray) backups = list_backups(backup.dir);
	struct file_info info;
	int rc = 0;

	for (guint i = 0; rc == 0 && i < backups->len; i++)
		if (is_backup_of(&backup, backups->pdata[i]) &&
		    real_stat(backups->pdata[i], &info) == 0 && info.mtime >= view->mtime)
			rc = log_backup(&backup, backups->pdata[i], err);
	return rc;
}

int backup_save(struct ws_workspace *ws, const char *path, const struct version *real,
		const struct version *view, struct ws_error *err)
{
	if (!S_ISREG(real->mode) || view->size >= real->size)
		return 0;

	__attribute__((cleanup(backup_clear))) struct backup backup =
		backup_of(ws, path, real, view);
	int64_t longest = size_of(backup.longest);
	if (!is_much_shorter(view->size, MAX(longest, real->size)) &&
	    !starts_with(ws->store, path, view)) {
		update_longest(&backup);
		return 0;
	}

	int rc = longest > real->size ? promote_longest(&backup, err) : 0;
	if (rc == 0)
		rc = save_real(&backup, err);
	if (rc == 0)
		unlink(backup.longest);
	return rc;
}

void backups_expire(const struct places *places)
{
	g_autofree char *dir = path_join(places->state, BACKUPS_DIR);
	g_autoptr(GPtrArray) backups = list_backups(dir);
	int64_t oldest = time_now() - NS_PER_SECOND * DAYS_KEPT * 24 * 60 * 60;
	struct file_info info;

	for (guint i = 0; i < backups->len; i++)
		if (real_stat(backups->pdata[i], &info) == 0 && info.mtime < oldest)
			unlink(backups->pdata[i]);
}

GPtrArray *ws_take_truncations(struct ws_workspace *ws, int64_t since)
{
	int64_t reported = store_number(ws->store, REPORTED);
	int64_t after = since ? MIN(since, reported) : reported;
	GPtrArray *events = NULL;

	if (reported < 0 || log_read_after(ws->store, "cut", after, &events) < 0)
		return g_ptr_array_new();

	/* If this write fails, the events are merely reported again. */
	if (events->len)
		store_set_number(ws->store, REPORTED,
				 ((struct event *)events->pdata[events->len - 1])->id);
	return events;
}
