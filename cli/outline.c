#include "outline.h"

#include "base/path.h"

/* A directory with fewer dangerous files than this is not folded. */
#define DANGEROUS_FOLD_MIN 4

/* outline_squeeze() folds no directory that is deeper below / than this. */
#define SQUEEZE_DEPTH 16

bool section_is_guarded(enum section section)
{
	return section == SECTION_GUARDED || section == SECTION_GUARDED_DESTROYS;
}

bool row_is_dir(const struct row *row)
{
	return row->changes->len > 1 || change_is_dir(row->changes->pdata[0]);
}

static void row_free(void *pointer)
{
	struct row *row = pointer;

	g_free(row->path);
	g_free(row->old_path);
	g_ptr_array_unref(row->changes);
	g_free(row);
}

static struct row *row_new(const char *path, const char *old_path, enum change_kind kind)
{
	struct row *row = g_new(struct row, 1);

	*row = (struct row){ g_strdup(path), g_strdup(old_path), kind, g_ptr_array_new() };
	return row;
}

static struct row *row_of(struct change *change)
{
	struct row *row = row_new(change->path, change->old_path, change->kind);

	g_ptr_array_add(row->changes, change);
	return row;
}

enum section outline_place(const struct ws_workspace *ws, const char *path)
{
	const struct ws_info info = ws_info(ws);

	if (path_within(path, info.project))
		return SECTION_PROJECT;
	return path_within(path, info.places->home) ? SECTION_HOME : SECTION_ELSEWHERE;
}

static enum section section_of(const struct ws_workspace *ws, const struct change *change)
{
	if (change->flags & FLAGS_GUARDED)
		return change->flags & FLAG_DESTROYS ? SECTION_GUARDED_DESTROYS : SECTION_GUARDED;
	if (change->flags & FLAG_DESTROYS)
		return SECTION_DESTROYS;
	return change->flags & FLAG_CONFLICT ? SECTION_CONFLICTS : outline_place(ws, change->path);
}

/*
 * Starts at path's ancestor in dirs, and descends towards path until the directory's path has
 * min_length bytes. Returns the length of that directory's path, or 0 if there is none.
 */
static size_t whole_dir_length(const GPtrArray *dirs, const char *path, size_t min_length)
{
	const char *dir = sorted_ancestor(dirs, path);
	const char *slash = dir ? strchr(path + MAX(strlen(dir), min_length), '/') : NULL;

	return slash ? (size_t)(slash - path) : 0;
}

/* A new, empty row for the directory that was added, deleted or moved with change; or NULL. */
static struct row *fold_for(const struct ws_listing *listing, const GPtrArray *whole_dirs,
			    const struct change *change)
{
	const char *path = change->old_path ?: change->path;
	size_t length = strlen(path), new_length = strlen(change->path), shared = length;

	if (change->kind == CHANGE_MODIFIED || change->kind == CHANGE_RETYPED)
		return NULL;
	/* Below a moved directory, names stay as they were. */
	if (change->old_path)
		for (shared = 0; shared < MIN(length, new_length); shared++)
			if (path[length - shared - 1] != change->path[new_length - shared - 1])
				break;

	size_t cut = whole_dir_length(whole_dirs, path, length - shared);
	if (!cut)
		return NULL;
	g_autofree char *dir = g_strndup(change->path, new_length - (length - cut));
	g_autofree char *old_dir = change->old_path ? g_strndup(path, cut) : NULL;
	return listing_may_fold(listing, dir) ? row_new(dir, old_dir, change->kind) : NULL;
}

static bool has_same_dangers(const struct change *a, const struct change *b)
{
	return !((a->flags ^ b->flags) & FLAGS_DANGEROUS) &&
	       g_strcmp0(a->why_autorun, b->why_autorun) == 0 &&
	       g_strcmp0(a->why_conflict, b->why_conflict) == 0;
}

/*
 * Adds change to the row that equals fold, or else to fold itself. Takes ownership of fold. folds
 * indexes the rows made so far.
 */
static void add_folded(GPtrArray *rows, GHashTable *folds, struct row *fold, struct change *change)
{
	g_autofree char *key =
		g_strdup_printf("%c%x %s %s %s\n%s", fold->kind, change->flags & FLAGS_DANGEROUS,
				change->why_autorun ?: "", change->why_conflict ?: "", fold->path,
				fold->old_path ?: "");
	struct row *known = g_hash_table_lookup(folds, key);

	if (known) {
		row_free(fold);
	} else {
		g_ptr_array_add(rows, known = fold);
		g_hash_table_insert(folds, g_steal_pointer(&key), fold);
	}
	g_ptr_array_add(known->changes, change);
}

/* Sets the row's path to the deepest directory that holds all its changes. */
static void narrow(struct row *row)
{
	const struct change *first = row->changes->pdata[0];
	size_t length = strrchr(first->path, '/') - first->path;

	for (guint i = 1; i < row->changes->len; i++) {
		const char *path = ((const struct change *)row->changes->pdata[i])->path;
		size_t same = path_shared(path, first->path);

		if (same <= length)
			length = (const char *)memrchr(path, '/', same) - path;
	}
	g_free(row->path);
	row->path = g_strndup(first->path, length);
}

static int compare_rows(const void *a, const void *b)
{
	return path_compare((*(struct row *const *)a)->path, (*(struct row *const *)b)->path);
}

/* Splits each row with fewer than fold_min changes into single ones, and sorts the rows. */
static void unfold_small(GPtrArray *rows, guint fold_min)
{
	size_t count;
	g_autofree struct row **all = (struct row **)g_ptr_array_steal(rows, &count);

	for (size_t i = 0; i < count; i++) {
		struct row *row = all[i];

		if (row->changes->len >= fold_min) {
			if (row->kind == CHANGE_ADDED)
				narrow(row);
			g_ptr_array_add(rows, row);
			continue;
		}
		for (guint j = 0; j < row->changes->len; j++)
			g_ptr_array_add(rows, row_of(row->changes->pdata[j]));
		row_free(row);
	}
	g_ptr_array_sort(rows, compare_rows);
}

struct outline *outline_new(const struct ws_listing *listing, bool fold)
{
	g_autoptr(GHashTable) folds = owning_table(NULL);
	g_autoptr(GPtrArray) new = fold ? listing_whole_dirs(listing, true) : NULL;
	g_autoptr(GPtrArray) old = fold ? listing_whole_dirs(listing, false) : NULL;
	g_autoptr(GPtrArray) shown = listing_for_people(listing);
	struct outline *outline = g_new(struct outline, 1);

	outline->listing = listing;
	for (int i = 0; i < SECTION_COUNT; i++)
		outline->sections[i] = g_ptr_array_new_with_free_func(row_free);
	for (guint i = 0; i < shown->len; i++) {
		struct change *change = shown->pdata[i];
		GPtrArray *rows = outline->sections[section_of(listing->ws, change)];
		const GPtrArray *dirs = change->kind == CHANGE_ADDED ? new : old;
		struct row *whole = fold ? fold_for(listing, dirs, change) : NULL;

		if (whole)
			add_folded(rows, folds, whole, change);
		else
			g_ptr_array_add(rows, row_of(change));
	}
	for (int i = 0; i < SECTION_COUNT && fold; i++)
		unfold_small(outline->sections[i], i < SECTION_PROJECT ? DANGEROUS_FOLD_MIN : 2);
	return outline;
}

void outline_free(struct outline *outline)
{
	for (int i = 0; i < SECTION_COUNT; i++)
		g_ptr_array_unref(outline->sections[i]);
	g_free(outline);
}

/* The ancestor of path that is depth levels below /, as a new string; or NULL. */
static char *dir_at_depth(const char *path, int depth)
{
	const char *slash = path;

	while (slash && depth-- > 0)
		slash = strchr(slash + 1, '/');
	return slash ? g_strndup(path, slash - path) : NULL;
}

static struct row *merge_rows(const char *dir, struct row **rows, size_t count)
{
	struct row *merged = row_new(dir, NULL, rows[0]->kind);

	for (size_t i = 0; i < count; i++) {
		if (rows[i]->kind != merged->kind)
			merged->kind = CHANGE_MODIFIED;
		g_ptr_array_extend(merged->changes, rows[i]->changes, NULL, NULL);
		row_free(rows[i]);
	}
	narrow(merged);
	return merged;
}

/* While there are more than limit rows, folds each directory at depth with fold_min or more. */
static void squeeze_at(const struct ws_listing *listing, GPtrArray *rows, guint limit, int depth,
		       size_t fold_min)
{
	size_t count;
	g_autofree struct row **all = (struct row **)g_ptr_array_steal(rows, &count);

	for (size_t i = 0, end = 1; i < count; i = end++) {
		bool is_crowded = rows->len + count - i > limit;
		g_autofree char *dir = is_crowded ? dir_at_depth(all[i]->path, depth) : NULL;

		while (dir && end < count && path_within(all[end]->path, dir) &&
		       strcmp(all[end]->path, dir) != 0 &&
		       has_same_dangers(all[i]->changes->pdata[0], all[end]->changes->pdata[0]))
			end++;
		if (end - i >= fold_min && listing_may_fold(listing, dir)) {
			g_ptr_array_add(rows, merge_rows(dir, all + i, end - i));
			continue;
		}
		while (i < end)
			g_ptr_array_add(rows, all[i++]);
	}
}

void outline_squeeze(struct outline *outline, enum section section, guint limit)
{
	GPtrArray *rows = outline->sections[section];

	for (size_t fold_min = 8; fold_min >= 2; fold_min /= 2)
		for (int depth = SQUEEZE_DEPTH; depth > 0 && rows->len > limit; depth--)
			squeeze_at(outline->listing, rows, limit, depth, fold_min);
}
