#include "keep/keep.h"

#include "apply/replace.h"
#include "base/io.h"
#include "base/path.h"
#include "store/log.h"

#include <stdio.h>

#define DAYS_KEPT 14
#define VERSIONS_OF_FILE_MAX 16
#define VERSIONS_MAX 1000
#define BYTES_MAX ((int64_t)1024 * 1024 * 1024)

/* A refreshed token may be shorter than the old one, but not by this much, or by half. */
#define SHORTER_BYTES_MAX 1024

/* The setting that holds the latest event that the user was told of. */
#define TOLD "cut told"

/*
 * A version is named HASH-TIME, with the hash of its file's path. HASH-longest is a file before it
 * became a little shorter. That is no cut yet, but several such steps may add up to one.
 */
struct cut {
	struct store *store;
	const char *path;
	const struct version *real, *view;
	char *dir, *prefix, *longest;
};

static void cut_clear(struct cut *cut)
{
	g_free(cut->dir);
	g_free(cut->prefix);
	g_free(cut->longest);
}

static char *versions_dir(const struct places *places)
{
	return path_join(places->state, "kept");
}

/* The paths of all versions. The array owns them. */
static GPtrArray *list_versions(const char *dir)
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

static bool starts_with(struct store *store, const char *path, const struct version *start)
{
	scoped_fd whole = size_of(path) < start->size ? -1 : real_open(path, O_RDONLY | O_NONBLOCK);
	scoped_fd part = whole < 0 ? -1 : version_open(store, start);

	return part >= 0 && same_start(whole, part, start->size) > 0;
}

static bool has_room(const struct cut *cut, const GPtrArray *versions)
{
	int64_t bytes = cut->real->size;
	guint own = 0;

	for (guint i = 0; i < versions->len; i++) {
		bytes += size_of(versions->pdata[i]);
		own += g_str_has_prefix(versions->pdata[i], cut->prefix);
	}
	return own < VERSIONS_OF_FILE_MAX && versions->len < VERSIONS_MAX && bytes <= BYTES_MAX;
}

static int copy_real(const struct cut *cut, const char *target, struct ws_error *err)
{
	scoped_fd source = version_open(cut->store, cut->real);

	if (source < 0)
		return ws_fail(err, source, "cannot save the earlier version of '%s'", cut->path);

	int rc = replace_real_file(target, source, 0600, NULL, NULL, err);
	if (rc < 0)
		return rc;

	/* The directory of the versions may be new. */
	g_autofree char *state = path_parent(cut->dir);
	scoped_fd dir = real_open(state, O_RDONLY | O_DIRECTORY);
	rc = dir < 0 ? dir : fsync(dir) < 0 ? -errno : 0;
	return rc < 0 ? ws_fail(err, rc, "cannot write '%s'", cut->dir) : 0;
}

static char *new_name(const struct cut *cut)
{
	return g_strdup_printf("%s%" G_GINT64_FORMAT, cut->prefix, time_now());
}

static int log_cut(const struct cut *cut, const char *saved, struct ws_error *err)
{
	g_autofree char *path = g_utf8_make_valid(cut->path, -1);
	g_autofree char *copy = g_utf8_make_valid(saved, -1);
	int64_t id =
		log_add(cut->store, "cut", 0,
			json_pack("{ss ss sI sI}", "path", path, "saved", copy, "from",
				  (json_int_t)size_of(saved), "to", (json_int_t)cut->view->size));

	return id < 0 ? store_fail(cut->store, err, (int)id, "cannot write the log") : 0;
}

/* Makes a version of the file as it was before the small steps. */
static int save_longest(const struct cut *cut, struct ws_error *err)
{
	g_autofree char *saved = new_name(cut);

	if (rename(cut->longest, saved) < 0)
		return ws_fail(err, errno, "cannot write '%s'", saved);
	utimensat(AT_FDCWD, saved, NULL, 0);
	return log_cut(cut, saved, err);
}

static bool is_version_of(const struct cut *cut, const char *saved)
{
	return g_str_has_prefix(saved, cut->prefix) && strcmp(saved, cut->longest) != 0;
}

static int save_real(const struct cut *cut, struct ws_error *err)
{
	g_autoptr(GPtrArray) versions = list_versions(cut->dir);

	/* A file that is truncated in steps needs one version. */
	for (guint i = 0; i < versions->len; i++) {
		const char *saved = versions->pdata[i];

		if (is_version_of(cut, saved) && starts_with(cut->store, saved, cut->real)) {
			utimensat(AT_FDCWD, saved, NULL, 0);
			return log_cut(cut, saved, err);
		}
	}
	if (!has_room(cut, versions)) {
		ws_refuse(err, EDQUOT,
			  "'%s' stays as it is: the sandbox cut it short, and there is no room for "
			  "another earlier version",
			  cut->path);
		ws_hint(err, "Apply or discard that change, or remove versions from '%s'.",
			cut->dir);
		return -EDQUOT;
	}

	g_autofree char *saved = new_name(cut);
	return copy_real(cut, saved, err) ?: log_cut(cut, saved, err);
}

/* A login must be refreshed even if this fails. */
static void note_longest(const struct cut *cut)
{
	g_autoptr(GPtrArray) versions = list_versions(cut->dir);

	if (cut->real->size >= size_of(cut->longest) && has_room(cut, versions))
		copy_real(cut, cut->longest, &(struct ws_error){ 0 });
}

static struct cut cut_of(struct ws_workspace *ws, const char *path, const struct version *real,
			 const struct version *view)
{
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, path, -1);
	struct cut cut = { .store = ws->store, .path = path, .real = real, .view = view };

	cut.dir = versions_dir(&ws->places);
	cut.prefix = g_strdup_printf("%s/%.16s-", cut.dir, hash);
	cut.longest = g_strconcat(cut.prefix, "longest", NULL);
	return cut;
}

int cut_log_saved(struct ws_workspace *ws, const char *path, const struct version *view,
		  struct ws_error *err)
{
	__attribute__((cleanup(cut_clear))) struct cut cut = cut_of(ws, path, NULL, view);
	g_autoptr(GPtrArray) versions = list_versions(cut.dir);
	struct file_info info;
	int rc = 0;

	for (guint i = 0; rc == 0 && i < versions->len; i++)
		if (is_version_of(&cut, versions->pdata[i]) &&
		    real_stat(versions->pdata[i], &info) == 0 && info.mtime >= view->mtime)
			rc = log_cut(&cut, versions->pdata[i], err);
	return rc;
}

int cut_save(struct ws_workspace *ws, const char *path, const struct version *real,
	     const struct version *view, struct ws_error *err)
{
	if (!S_ISREG(real->mode) || view->size >= real->size)
		return 0;

	__attribute__((cleanup(cut_clear))) struct cut cut = cut_of(ws, path, real, view);
	int64_t longest = size_of(cut.longest);
	if (!is_much_shorter(view->size, MAX(longest, real->size)) &&
	    !starts_with(ws->store, path, view)) {
		note_longest(&cut);
		return 0;
	}

	int rc = longest > real->size ? save_longest(&cut, err) : 0;
	if (rc == 0)
		rc = save_real(&cut, err);
	if (rc == 0)
		unlink(cut.longest);
	return rc;
}

void cuts_expire(const struct places *places)
{
	g_autofree char *dir = versions_dir(places);
	g_autoptr(GPtrArray) versions = list_versions(dir);
	int64_t oldest = time_now() - NS_PER_SECOND * DAYS_KEPT * 24 * 60 * 60;
	struct file_info info;

	for (guint i = 0; i < versions->len; i++)
		if (real_stat(versions->pdata[i], &info) == 0 && info.mtime < oldest)
			unlink(versions->pdata[i]);
}

int cuts_take_news(struct store *store, int64_t since, GPtrArray **events)
{
	int64_t told = store_number(store, TOLD);
	int rc = told < 0 ? (int)told
			  : log_read_after(store, "cut", since ? MIN(since, told) : told, events);

	/* If this fails, the user is only told again. */
	if (rc == 0 && (*events)->len)
		store_set_number(store, TOLD,
				 ((struct event *)(*events)->pdata[(*events)->len - 1])->id);
	return rc;
}
