/* Keeps a review's marks in the store, for as long as the marked changes stay the same. */

#include "changes/changes.h"
#include "changes/database.h"

/* The key is this and the change's path. The value is the change's digest, a space and the marks.
 */
#define MARKS_KEY "review:"

G_GNUC_PRINTF(2, 3) static void add_text(GChecksum *digest, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	g_autofree char *text = g_strdup_vprintf(format, values);
	va_end(values);
	g_checksum_update(digest, (const unsigned char *)text, (gssize)strlen(text) + 1);
}

/* A file that is too large to read is known by its frozen content, or by its real file's times. */
static void add_version(GChecksum *digest, struct store *store, const struct version *version)
{
	g_autoptr(GBytes) data = NULL;
	g_autofree char *sum =
		version_read(store, version, &data) == 0
			? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, data)
			: g_strdup_printf("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT,
					  version->content, version->fingerprint.ctime);

	add_text(digest, "%o %s", version->mode, sum);
}

/* Covers the guarded flags too: a mark that was given without their warning does not count. */
static char *digest_of(const struct changes *changes, const struct change *change)
{
	g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);

	add_text(digest, "%u %s", change->flags & FLAGS_GUARDED, change->old_path ?: "");
	add_version(digest, changes->diff->store, change->old);
	add_version(digest, changes->diff->store, change->new);
	for (int which = 0; change->is_database && which < SIDECARS; which++) {
		g_autofree char *sidecar = database_sidecar_path(change->path, which);
		const struct change *log = changes_find_log(changes, sidecar);

		add_version(digest, changes->diff->store, log ? log->new : &no_version);
	}
	return g_strconcat(g_checksum_get_string(digest), " ", NULL);
}

/* A directory and a file can have changes at one path. */
static char *key_of(const struct change *change)
{
	return g_strconcat(MARKS_KEY, change->path, change_is_dir(change) ? "/" : "", NULL);
}

char *ws_review_load_marks(const struct ws_listing *listing, const struct change *change)
{
	g_autofree char *key = key_of(change);
	g_autofree char *value = NULL;

	if (store_setting(listing->ws->store, key, &value) < 0 || !value)
		return NULL;

	g_autofree char *digest = digest_of(listing->changes, change);
	return g_str_has_prefix(value, digest) ? g_strdup(value + strlen(digest)) : NULL;
}

/* Sets a NULL in values for each saved key whose path has no change. */
static void forget_settled(const struct changes *changes, GHashTable *values)
{
	g_autoptr(GPtrArray) keys = store_settings(changes->diff->store, MARKS_KEY);

	for (guint i = 0; i < keys->len; i++)
		g_hash_table_insert(values, g_strdup(keys->pdata[i]), NULL);
	for (guint i = 0; keys->len && i < changes->list->len; i++) {
		g_autofree char *key = key_of(changes->list->pdata[i]);

		g_hash_table_remove(values, key);
	}
}

static int write_values(struct store *store, GHashTable *values)
{
	GHashTableIter each;
	void *key, *value;
	int rc = store_begin(store);

	if (rc < 0)
		return rc;
	g_hash_table_iter_init(&each, values);
	while (rc == 0 && g_hash_table_iter_next(&each, &key, &value))
		rc = store_set_setting(store, key, value);
	if (rc == 0)
		return store_commit(store, false);
	store_abort(store);
	return rc;
}

/* Files are read before the transaction, which would keep the daemon from committing. */
int ws_review_save_marks(const struct ws_listing *listing, GHashTable *marks, bool is_past,
			 struct ws_error *err)
{
	g_autoptr(GHashTable) values =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	struct store *store = listing->ws->store;
	GHashTableIter each;
	void *change, *text;

	if (!is_past)
		forget_settled(listing->changes, values);
	g_hash_table_iter_init(&each, marks);
	while (g_hash_table_iter_next(&each, &change, &text)) {
		g_autofree char *saved = ws_review_load_marks(listing, change);

		if (g_strcmp0(saved, text) == 0)
			continue;
		g_autofree char *digest = text ? digest_of(listing->changes, change) : NULL;
		g_hash_table_insert(values, key_of(change),
				    text ? g_strconcat(digest, text, NULL) : NULL);
	}

	int rc = g_hash_table_size(values) ? write_values(store, values) : 0;
	return rc < 0 ? store_fail(store, err, rc, "cannot save the marks") : 0;
}
