/* Writes objects, refs, HEAD and the index into a pinned git directory, without running git. */

#include "ops/sync.h"

#include "base/path.h"

#define STASH "refs/stash"

static int import_text(struct layer *layer, const char *text, struct version *version)
{
	g_autoptr(GBytes) bytes = g_bytes_new_static(text, strlen(text));

	*version = (struct version){ .mode = S_IFREG | 0644 };
	return layer_import_bytes(layer, version, bytes);
}

static int put_text(struct layer *layer, const char *dir, const char *name, const char *text)
{
	g_autofree char *path = path_join(dir, name);
	struct version version;

	return import_text(layer, text, &version) ?: layer_put(layer, path, &version);
}

/*
 * Puts the real file from into the layer at to. Skips symlinks: in the safe repo, they point at
 * what the layer has already.
 */
static int put_copy(const struct gitdir *gitdir, struct layer *layer, const char *from,
		    const char *to)
{
	struct version version;
	int rc = version_of_real(&version, from, gitdir->diff->strings);

	return rc < 0 || !S_ISREG(version.mode) ? rc : layer_put(layer, to, &version);
}

/* Removes the whiteouts and opaque directories that hide real objects in the view. */
static int show_real_objects(const struct gitdir *gitdir, struct layer *layer)
{
	g_autoptr(GPtrArray) entries =
		diff_entries_below(gitdir->diff, gitdir->repo->common_dir, "objects");
	int rc = 0;

	for (guint i = 0; rc >= 0 && i < entries->len; i++) {
		const struct diff_entry *entry = entries->pdata[i];
		bool is_own_dir = S_ISDIR(entry->new.mode) && !entry->new.origin;
		struct file_info real;

		if ((entry->new.mode && !is_own_dir) || real_stat(entry->path, &real) < 0)
			continue;
		if (!entry->new.mode)
			rc = layer_discard(layer, entry->path);
		else if (S_ISDIR(real.mode))
			rc = layer_merge_real(layer, entry->path);
	}
	return rc;
}

/* Copies one fan-out directory of loose objects from the safe repo into the layer. */
static int add_new_objects(const struct gitdir *gitdir, struct layer *layer, int first_byte)
{
	g_autofree char *from =
		g_strdup_printf("%s/objects/%02x", gitdir->safe_repo->dir, first_byte);
	g_autoptr(GPtrArray) names = NULL;
	int rc = real_list(from, &names);

	if (real_is_missing(rc))
		return 0;
	for (guint i = 0; rc >= 0 && i < names->len; i++) {
		g_autofree char *source = path_join(from, names->pdata[i]);
		g_autofree char *target =
			path_rebase(source, gitdir->safe_repo->dir, gitdir->repo->common_dir);

		rc = put_copy(gitdir, layer, source, target);
	}
	return rc;
}

int repin_objects(struct gitdir *gitdir, struct layer *layer, struct ws_error *err)
{
	int rc = show_real_objects(gitdir, layer);

	for (int byte = 0; rc >= 0 && gitdir->safe_repo && byte <= UINT8_MAX; byte++)
		rc = add_new_objects(gitdir, layer, byte);
	return rc < 0 ? store_fail(gitdir->diff->store, err, rc, "cannot add git's objects") : 0;
}

int repin_index(const struct gitdir *gitdir, struct layer *layer, const char *from)
{
	g_autofree char *index = path_join(gitdir->repo->dir, "index");

	return put_copy(gitdir, layer, from, index);
}

int repin_list_real(struct gitdir *gitdir, GHashTable **refs, struct ws_error *err)
{
	const struct git_call call = {
		.args = GIT_ARGS("for-each-ref",
				 "--format=%(refname)%00%(objectname)%00%(symref)%00"),
	};
	g_autoptr(GPtrArray) fields = NULL;
	char *stash = NULL;
	int rc = git_run_fields(gitdir->repo, &call, &fields, err);

	if (rc < 0 || (rc = refs_resolve(gitdir, SIDE_PINNED, STASH, &stash, err)) < 0)
		return rc;
	*refs = owning_table(g_free);
	for (guint i = 0; i + 2 < fields->len; i += 3) {
		char **field = (char **)fields->pdata + i;

		if (!*field[2])
			g_hash_table_insert(*refs, g_strdup(g_strchug(field[0])),
					    g_strdup(field[1]));
	}
	g_hash_table_remove(*refs, STASH);
	if (stash)
		g_hash_table_insert(*refs, g_strdup(STASH), stash);
	return 0;
}

void repin_merge_refs(GHashTable *view, GHashTable *pinned, GHashTable *real)
{
	GHashTableIter iter;
	char *name, *id;

	g_hash_table_iter_init(&iter, real);
	while (g_hash_table_iter_next(&iter, (void **)&name, (void **)&id))
		if (!g_strcmp0(g_hash_table_lookup(view, name), g_hash_table_lookup(pinned, name)))
			g_hash_table_insert(view, g_strdup(name), g_strdup(id));
	g_hash_table_iter_init(&iter, pinned);
	while (g_hash_table_iter_next(&iter, (void **)&name, (void **)&id))
		if (!g_hash_table_contains(real, name) &&
		    !g_strcmp0(g_hash_table_lookup(view, name), id))
			g_hash_table_remove(view, name);
}

static char *format_packed(GHashTable *refs)
{
	g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(refs), (GCompareFunc)strcmp);
	GString *text = g_string_new(NULL);

	for (const GList *name = names; name; name = name->next)
		g_string_append_printf(text, "%s %s\n",
				       (char *)g_hash_table_lookup(refs, name->data),
				       (char *)name->data);
	return g_string_free(text, false);
}

/*
 * Deletes a loose ref, which would override the packed one. Symbolic refs cannot be packed: they
 * stay.
 */
static int drop_loose(const struct gitdir *gitdir, struct layer *layer,
		      const struct diff_entry *entry)
{
	const struct version absent = { 0 };
	g_autoptr(GBytes) text = NULL;

	if (S_ISDIR(entry->new.mode) || S_ISDIR(entry->old.mode))
		return 0;
	int rc = entry->new.mode ? version_read(gitdir->diff->store, &entry->new, &text) : 0;

	if (rc < 0 || (text && !is_object_id(g_bytes_get_data(text, NULL) ?: "", gitdir->digits)))
		return rc;
	return layer_put(layer, entry->path, &absent)
		       ?: layer_set_base(layer, entry->path, &absent);
}

int repin_refs(const struct gitdir *gitdir, struct layer *layer, GHashTable *view, GHashTable *real)
{
	const char *dir = gitdir->repo->common_dir;
	g_autoptr(GPtrArray) loose = diff_entries_below(gitdir->diff, dir, "refs");
	g_autofree char *path = path_join(dir, "packed-refs");
	g_autofree char *ours = format_packed(view), *theirs = format_packed(real);
	struct version base;
	int rc = put_text(layer, dir, "packed-refs", ours) ?: import_text(layer, theirs, &base);

	for (guint i = 0; rc >= 0 && i < loose->len; i++)
		rc = drop_loose(gitdir, layer, loose->pdata[i]);
	return rc < 0 ? rc : layer_set_base(layer, path, &base);
}

static int append_log(const struct gitdir *gitdir, struct layer *layer, const char *dir,
		      const char *ref, const char *line, struct ws_error *err)
{
	g_autofree char *name = path_join("logs", ref);
	g_autoptr(GBytes) log = NULL;
	int rc = gitdir_read(gitdir, SIDE_VIEW, dir, name, &log, err);
	g_autofree char *text =
		g_strconcat(log ? g_bytes_get_data(log, NULL) ?: "" : "", line, NULL);

	return rc < 0 ? rc : put_text(layer, dir, name, text);
}

/* Sets ORIG_HEAD, and appends the step from old_id to the reflogs of HEAD and its branch. */
static int log_step(const struct gitdir *gitdir, struct layer *layer, const struct head *head,
		    const char *old_id, const char *committer, struct ws_error *err)
{
	const struct git_repo *repo = gitdir->repo;
	g_autofree char *line =
		g_strdup_printf("%s %s %s\t" REFLOG_SYNC "\n", old_id, head->id, committer);
	g_autofree char *original = g_strconcat(old_id, "\n", NULL);
	int rc = put_text(layer, repo->dir, "ORIG_HEAD", original)
			 ?: append_log(gitdir, layer, repo->dir, "HEAD", line, err);

	return rc < 0 || !head->ref
		       ? rc
		       : append_log(gitdir, layer, repo->common_dir, head->ref, line, err);
}

/* Makes the real file of this name in the git directory the base, that is, the pinned version. */
static int pin_real(const struct gitdir *gitdir, struct layer *layer, const char *name)
{
	g_autofree char *path = path_join(gitdir->repo->dir, name);
	struct version real;

	return version_of_real(&real, path, gitdir->diff->strings)
		       ?: layer_import(layer, &real) ?: layer_set_base(layer, path, &real);
}

int repin_head(const struct gitdir *gitdir, struct layer *layer, const struct head *head,
	       const char *old_id, const char *committer, struct ws_error *err)
{
	g_autofree char *text =
		g_strconcat(head->ref ? "ref: " : "", head->ref ?: head->id, "\n", NULL);
	int rc = put_text(layer, gitdir->repo->dir, "HEAD", text);

	if (rc >= 0 && old_id && strcmp(old_id, head->id) != 0)
		rc = log_step(gitdir, layer, head, old_id, committer, err);
	return rc < 0 ? rc : pin_real(gitdir, layer, "HEAD") ?: pin_real(gitdir, layer, "index");
}
