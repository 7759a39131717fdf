#include "gitstate/preserve.h"

#include "base/path.h"
#include "base/text.h"
#include "git/config.h"
#include "git/refs.h"
#include "gitstate/refs.h"

#include <assert.h>

struct preserved_file {
	char *path, *text;
	char *base; /* the real file's text, with which the next unpin compares; or NULL */
};

/* The context for merging the sandbox's refs of one repository with the real ones. */
struct ref_merge {
	struct preserved *preserved;
	struct gitdir *gitdir;
	const struct git_repo *real;
	GHashTable *marks;          /* the ids of git work that was applied; or NULL */
	GPtrArray *never_preserved; /* the user's checked-out branches, and refs/stash */
};

static void file_free(void *data)
{
	struct preserved_file *file = data;

	g_free(file->path);
	g_free(file->text);
	g_free(file->base);
	g_free(file);
}

struct preserved *preserved_new(void)
{
	struct preserved preserved = { .files = g_ptr_array_new_with_free_func(file_free),
				       .dropped = g_ptr_array_new_with_free_func(g_free) };

	return g_memdup2(&preserved, sizeof(preserved));
}

void preserved_free(struct preserved *preserved)
{
	g_ptr_array_unref(preserved->files);
	g_ptr_array_unref(preserved->dropped);
	g_free(preserved);
}

G_GNUC_PRINTF(2, 3) static void warn(struct preserved *preserved, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_ptr_array_add(preserved->dropped, g_strdup_vprintf(format, args));
	va_end(args);
}

static void add_file(struct preserved *preserved, const char *dir, const char *name,
		     const char *text, const char *base)
{
	struct preserved_file file = { path_join(dir, name), g_strdup(text), g_strdup(base) };

	g_ptr_array_add(preserved->files, g_memdup2(&file, sizeof(file)));
}

static void add_ref(struct preserved *preserved, const char *dir, const char *name, const char *id,
		    const char *base)
{
	g_autofree char *line = g_strconcat(id, "\n", NULL);
	g_autofree char *base_line = base ? g_strconcat(base, "\n", NULL) : NULL;

	add_file(preserved, dir, name, line, base_line);
}

/* Whether dir/name is absent or a file. "refs/tags/a" and "refs/tags/a/b" cannot both exist. */
static bool can_be_file(const char *dir, const char *name)
{
	g_autofree char *path = path_join(dir, name);
	struct file_info info;
	int rc = real_stat(path, &info);

	return rc == -ENOENT || (rc == 0 && S_ISREG(info.mode));
}

static const char *text_of(GBytes *bytes)
{
	return (bytes ? g_bytes_get_data(bytes, NULL) : NULL) ?: "";
}

/* Orders reflog lines by their time, which follows the e-mail address. */
static int compare_times(const void *a, const void *b)
{
	int64_t first = g_ascii_strtoll(strstr(*(char *const *)a, "> ") + 2, NULL, 10);
	int64_t second = g_ascii_strtoll(strstr(*(char *const *)b, "> ") + 2, NULL, 10);

	return (first > second) - (first < second);
}

/* The set of lines, which it borrows. */
static GHashTable *set_of(char **lines)
{
	GHashTable *set = g_hash_table_new(g_str_hash, g_str_equal);

	for (; *lines; lines++)
		g_hash_table_add(set, *lines);
	return set;
}

/* Merges the sandbox's new reflog entries into the user's reflog. NULL if there are none. */
static char *merge_reflog(const char *view_text, const char *pinned_text, const char *real_text)
{
	g_auto(GStrv) view = g_strsplit_set(view_text, "\n", 0);
	g_auto(GStrv) pinned = g_strsplit_set(pinned_text, "\n", 0);
	g_auto(GStrv) real = g_strsplit_set(real_text, "\n", 0);
	g_autoptr(GHashTable) in_view = set_of(view), in_pinned = set_of(pinned),
			      in_real = set_of(real);
	g_autoptr(GPtrArray) entries = g_ptr_array_new();
	bool has_new = false;

	for (char **line = view; *line; line++) {
		bool is_real = g_hash_table_contains(in_real, *line);

		if (!strstr(*line, "> ") || (!is_real && g_hash_table_contains(in_pinned, *line)))
			continue;
		g_ptr_array_add(entries, *line);
		has_new |= !is_real;
	}
	if (!has_new)
		return NULL;
	for (char **line = real; *line; line++)
		if (strstr(*line, "> ") && !g_hash_table_contains(in_view, *line))
			g_ptr_array_add(entries, *line);
	g_ptr_array_sort(entries, compare_times);
	g_ptr_array_add(entries, (char *)"");
	g_ptr_array_add(entries, NULL);
	return g_strjoinv("\n", (char **)entries->pdata);
}

/* Preserves ref's reflog from the view's git directory from, merged with the real one in to. */
static int add_reflog(struct preserved *preserved, struct gitdir *gitdir, const char *from,
		      const char *to, const char *ref, struct ws_error *err)
{
	g_autofree char *name = path_join("logs", ref);
	g_autoptr(GBytes) view = NULL, pinned = NULL, real = NULL;
	int rc = gitdir_read(gitdir, SIDE_VIEW, from, name, &view, err);

	if (rc < 0 || (rc = gitdir_read(gitdir, SIDE_PINNED, from, name, &pinned, err)) < 0 ||
	    (rc = gitdir_read(gitdir, SIDE_REAL, to, name, &real, err)) < 0)
		return rc;
	g_autofree char *merged = merge_reflog(text_of(view), text_of(pinned), text_of(real));

	preserved->is_stale |= strcmp(text_of(pinned), text_of(real)) != 0;
	if (merged && can_be_file(to, name))
		add_file(preserved, to, name, merged, real ? text_of(real) : NULL);
	return 0;
}

/* Whether the sandbox's commit was applied, or the user has moved the ref past it. */
static bool is_absorbed(const struct ref_merge *merge, const char *view, const char *pinned,
			const char *real)
{
	return (merge->marks && g_hash_table_contains(merge->marks, view)) ||
	       (real && g_strcmp0(real, pinned) &&
		git_is_ancestor(merge->real, view, real, NULL) == 1);
}

/*
 * Preserves a ref that the sandbox moved, if the user has neither moved it nor checked it out.
 * Otherwise warns that it is dropped. view, pinned and real are its ids; the last two may be NULL.
 */
static int merge_ref(const struct ref_merge *merge, const char *name, const char *view,
		     const char *pinned, const char *real, struct ws_error *err)
{
	const char *dir = merge->real->common_dir;
	bool can_preserve =
		!g_strcmp0(real, pinned) && !gitdir_uses_reftable(merge->real) &&
		can_be_file(dir, name) &&
		!g_ptr_array_find_with_equal_func(merge->never_preserved, name, g_str_equal, NULL);

	merge->preserved->is_stale |= !can_preserve;
	if (can_preserve) {
		add_ref(merge->preserved, dir, name, view, real);
		return add_reflog(merge->preserved, merge->gitdir, merge->gitdir->repo->common_dir,
				  dir, name, err);
	}
	if (!g_strcmp0(view, real) || is_absorbed(merge, view, pinned, real))
		return 0;
	g_autofree char *top = text_quote_word(merge->real->top), *word = text_quote_word(name);

	warn(merge->preserved,
	     "dropped the sandbox's %s; to set it again, run there: git -C %s update-ref %s %s",
	     name, top, word, view);
	return 0;
}

static GList *sorted_names(GHashTable *table)
{
	return g_list_sort(g_hash_table_get_keys(table), (GCompareFunc)strcmp);
}

/* Merges each ref that the sandbox changed. One that it deleted will reappear in the view. */
static int merge_refs(const struct ref_merge *merge, struct ws_error *err)
{
	g_autoptr(GPtrArray) changed = NULL;
	int rc = refs_changed(merge->gitdir, &changed, err);

	for (guint i = 0; rc >= 0 && i < changed->len; i++) {
		const struct ref_update *ref = changed->pdata[i];
		g_autofree char *real = NULL;

		if (!ref->new_id && g_str_has_prefix(ref->name, "refs/remotes/"))
			continue;
		rc = refs_resolve(merge->gitdir, SIDE_REAL, ref->name, &real, err);
		if (rc >= 0 && ref->new_id)
			rc = merge_ref(merge, ref->name, ref->new_id, ref->old_id, real, err);
		else if (real)
			warn(merge->preserved,
			     "your %s in '%s' shows in the sandbox again, which had deleted it",
			     ref->name, merge->real->top);
	}
	return rc;
}

/* Preserves new symbolic refs, which refs_list() omits. A clone or fetch makes one per remote. */
static void add_symbolic(struct preserved *preserved, struct gitdir *gitdir)
{
	const char *dir = gitdir->repo->common_dir;
	g_autoptr(GPtrArray) entries = diff_entries_below(gitdir->diff, dir, "refs");

	for (guint i = 0; i < entries->len; i++) {
		const struct diff_entry *entry = entries->pdata[i];
		const char *name = path_below(entry->path, dir);
		g_autoptr(GBytes) view = NULL, users = NULL;

		if (!diff_entry_differs(gitdir->diff, entry))
			continue;
		gitdir_read(gitdir, SIDE_VIEW, dir, name, &view, NULL);
		gitdir_read(gitdir, SIDE_REAL, dir, name, &users, NULL);
		if (g_str_has_prefix(text_of(view), "ref: ") && !users && can_be_file(dir, name))
			add_file(preserved, dir, name, text_of(view), NULL);
	}
}

/* Warns if the sandbox had switched to a branch or commit that it now has to leave. */
static int warn_dropped_head(struct preserved *preserved, struct gitdir *gitdir,
			     const struct head *real, GHashTable *marks, struct ws_error *err)
{
	scoped_head view = { 0 };
	scoped_head pinned = { 0 };
	int rc = refs_head(gitdir, SIDE_VIEW, &view, err);

	if (rc < 0 || (rc = refs_head(gitdir, SIDE_PINNED, &pinned, err)) < 0)
		return rc;
	const char *place = view.ref ?: view.id;

	if (g_strcmp0(place, pinned.ref ?: pinned.id) && g_strcmp0(place, real->ref ?: real->id) &&
	    !(view.id && g_hash_table_contains(marks, view.id)))
		warn(preserved, "the sandbox has left %s in '%s', to follow your HEAD", place,
		     gitdir->repo->top);
	return 0;
}

int preserved_add_pinned(struct preserved *preserved, const GPtrArray *work_trees,
			 GHashTable *marks, struct ws_error *err)
{
	assert(work_trees->len > 0);
	struct gitdir *first = work_trees->pdata[0];
	g_autoptr(GPtrArray) never_preserved = g_ptr_array_new_with_free_func(g_free);

	/* The stashes are the entries of a reflog, so the ref alone is of no use. */
	g_ptr_array_add(never_preserved, g_strdup("refs/stash"));
	for (guint i = 0; i < work_trees->len; i++) {
		struct gitdir *gitdir = work_trees->pdata[i];
		const char *dir = gitdir->repo->dir;
		scoped_head real = { 0 };
		int rc = refs_head(gitdir, SIDE_REAL, &real, err);

		if (rc < 0 || (rc = add_reflog(preserved, gitdir, dir, dir, "HEAD", err)) < 0 ||
		    (rc = warn_dropped_head(preserved, gitdir, &real, marks, err)) < 0)
			return rc;
		if (real.ref)
			g_ptr_array_add(never_preserved, g_strdup(real.ref));
	}
	if (!refs_touched(first))
		return 0;
	/* Only git can merge reftables. */
	if (gitdir_uses_reftable(first->repo))
		warn(preserved,
		     "dropped the sandbox's reflog in '%s'; "
		     "'git fsck --lost-found' there finds its commits",
		     first->repo->top);
	add_symbolic(preserved, first);
	return merge_refs(
		&(struct ref_merge){ preserved, first, first->repo, marks, never_preserved }, err);
}

/* Warns of the config keys of a created repository that its imported copy lacks. */
static int warn_dropped_config(struct preserved *preserved, struct gitdir *gitdir,
			       const struct git_repo *real, struct ws_error *err)
{
	g_autoptr(GHashTable) made = NULL, imported = NULL;
	g_autoptr(GString) keys = g_string_new(NULL);
	g_autoptr(GBytes) file = NULL;
	int rc = gitdir_read(gitdir, SIDE_VIEW, gitdir->repo->dir, "config", &file, err);

	if (rc < 0 || !file || (rc = gitconfig_parse(real, file, &made, err)) < 0 ||
	    (rc = gitconfig_load(real, &imported, err)) < 0)
		return rc;
	g_autoptr(GList) names = sorted_names(made);

	for (const GList *key = names; key; key = key->next)
		if (!g_hash_table_contains(imported, key->data) &&
		    strcmp(key->data, "core.worktree"))
			g_string_append_printf(keys, " %s", (char *)key->data);
	if (keys->len)
		warn(preserved, "dropped the sandbox's settings in '%s':%.500s", real->top,
		     keys->str);
	return 0;
}

/* Returns 1 if the real repository lacks a loose object, or a commit of a ref or of the reflog. */
static int lacks_objects(struct gitdir *gitdir, GHashTable *refs, const struct git_repo *real,
			 struct ws_error *err)
{
	const char *dir = gitdir->repo->dir;
	g_autoptr(GPtrArray) objects = diff_entries_below(gitdir->diff, dir, "objects");
	g_autoptr(GList) tips = g_hash_table_get_values(refs);
	g_autoptr(GString) ids = g_string_new(NULL);
	g_autoptr(GBytes) answers = NULL;
	g_auto(GStrv) lines = NULL;
	int rc = gitdir_read_lines(gitdir, SIDE_VIEW, dir, "logs/HEAD", &lines, err);

	for (const GList *tip = tips; tip; tip = tip->next)
		g_string_append_printf(ids, "%s\n", (char *)tip->data);
	for (char **line = lines; *line; line++)
		if (strchr(*line, ' ') && is_object_id(strchr(*line, ' ') + 1, gitdir->digits))
			g_string_append_printf(ids, "%.*s\n", (int)gitdir->digits,
					       strchr(*line, ' ') + 1);
	for (guint i = 0; i < objects->len; i++) {
		const char *name = path_name(((struct diff_entry *)objects->pdata[i])->path);
		g_autofree char *id = g_strdup_printf("%.2s%s", name - strlen("ab/"), name);

		if (is_object_id(id, gitdir->digits))
			g_string_append_printf(ids, "%.*s\n", (int)gitdir->digits, id);
	}
	const struct git_call call = { .args = GIT_ARGS("cat-file", "--batch-check"), .text = ids };

	if (rc < 0 || (rc = git_run(real, &call, &answers, err)) < 0)
		return rc;
	return strstr(text_of(answers), " missing\n") != NULL;
}

int preserved_add_imported(struct preserved *preserved, struct gitdir *gitdir,
			   const struct git_repo *real, struct ws_error *err)
{
	g_autoptr(GPtrArray) none = g_ptr_array_new();
	const struct ref_merge merge = { preserved, gitdir, real, NULL, none };
	g_autoptr(GHashTable) view = NULL, imported = NULL;
	int rc = refs_list(gitdir, SIDE_VIEW, &view, err);

	if (rc < 0 || (rc = git_list_refs(real, &imported, err)) < 0)
		return rc;
	g_autoptr(GList) taken = g_hash_table_get_keys(imported);

	for (const GList *name = taken; name; name = name->next)
		g_hash_table_remove(view, name->data);
	g_autoptr(GList) names = sorted_names(view);

	for (const GList *name = names; rc >= 0 && name; name = name->next)
		rc = merge_ref(&merge, name->data, g_hash_table_lookup(view, name->data), NULL,
			       NULL, err);
	if (rc >= 0)
		rc = lacks_objects(gitdir, view, real, err);
	preserved->needs_objects = rc > 0;
	if (rc > 0 && !gitdir_uses_reftable(real))
		rc = add_reflog(preserved, gitdir, gitdir->repo->dir, real->dir, "HEAD", err);
	return rc < 0 ? rc : warn_dropped_config(preserved, gitdir, real, err);
}

int preserved_add_forced(struct preserved *preserved, struct gitdir *gitdir, struct ws_error *err)
{
	g_autoptr(GHashTable) view = NULL, pinned = NULL;
	scoped_head head = { 0 };
	GHashTableIter iter;
	char *name, *id;

	if (gitdir_uses_reftable(gitdir->repo))
		return 0;
	int rc = refs_head(gitdir, SIDE_VIEW, &head, err);

	if (rc < 0 || (rc = refs_list(gitdir, SIDE_VIEW, &view, err)) < 0 ||
	    (rc = refs_list(gitdir, SIDE_PINNED, &pinned, err)) < 0)
		return rc;
	g_hash_table_iter_init(&iter, view);
	while (g_hash_table_iter_next(&iter, (void **)&name, (void **)&id)) {
		const char *before = g_hash_table_lookup(pinned, name);

		if (g_strcmp0(id, before) || !g_strcmp0(name, head.ref))
			add_ref(preserved, gitdir->repo->common_dir, name, id, before);
	}
	return 0;
}

/* Appends the ids in those lines of a ref or reflog that the user's version does not have. */
static void add_tips(GString *tips, const struct preserved_file *file, size_t digits)
{
	g_auto(GStrv) lines = g_strsplit_set(file->text, "\n", 0);
	g_auto(GStrv) base_lines = g_strsplit_set(file->base ?: "", "\n", 0);
	g_autoptr(GHashTable) users = set_of(base_lines);

	for (char **line = lines; *line; line++) {
		g_auto(GStrv) words = g_strsplit(*line, " ", 3);

		for (int i = 0; i < 2 && words[i]; i++)
			if (is_object_id(words[i], digits) && !g_hash_table_contains(users, *line))
				g_string_append_printf(tips, "%.*s\n", (int)digits, words[i]);
	}
}

GString *preserved_tips(const struct preserved *preserved, size_t digits)
{
	GString *tips = g_string_new(NULL);

	for (guint i = 0; i < preserved->files->len; i++)
		add_tips(tips, preserved->files->pdata[i], digits);
	return tips;
}

/* Stores text as a file's content and fills in version. NULL gives an absent version. */
static int import_text(struct layer *layer, const char *text, struct version *version)
{
	g_autoptr(GBytes) bytes = text ? g_bytes_new_static(text, strlen(text)) : NULL;

	*version = (struct version){ .mode = text ? S_IFREG | 0644 : 0 };
	return text ? layer_import_bytes(layer, version, bytes) : 0;
}

int preserved_write(const struct preserved *preserved, struct layer *layer)
{
	int rc = 0;

	for (guint i = 0; rc >= 0 && i < preserved->files->len; i++) {
		const struct preserved_file *file = preserved->files->pdata[i];
		g_autofree char *dir = path_parent(file->path);
		struct version view, base;

		rc = layer_view(layer, file->path, &view);
		if (rc < 0 || view.node)
			continue;
		rc = import_text(layer, file->text, &view) ?: import_text(layer, file->base, &base);
		if (rc >= 0)
			rc = layer_put(layer, file->path, &view);
		if (rc >= 0)
			rc = layer_set_base(layer, file->path, &base)
				     ?: layer_merge_real(layer, dir);
	}
	return rc;
}
