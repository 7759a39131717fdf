#include "changes/database.h"

#include "base/busy.h"
#include "base/io.h"
#include "changes/same_rows.h"

#define PAGE_SIZE_MIN 512

static const char *const suffixes[SIDE_FILES] = {
	[SIDE_WAL] = "-wal",
	[SIDE_JOURNAL] = "-journal",
	[SIDE_SHM] = "-shm",
};

char *database_side_path(const char *path, enum side_file side)
{
	return g_strconcat(path, suffixes[side], NULL);
}

char *database_main_path(const char *path)
{
	const char *suffix = strrchr(path, '-');

	for (int side = 0; suffix && side < SIDE_FILES; side++)
		if (strcmp(suffix, suffixes[side]) == 0)
			return g_strndup(path, suffix - path);
	return NULL;
}

bool version_is_database(struct store *store, const struct version *version)
{
	if (!S_ISREG(version->mode) || !version->size || version->size % PAGE_SIZE_MIN)
		return false;

	scoped_fd fd = version_open(store, version);
	return fd >= 0 && file_is_database(fd);
}

bool touch_is_database(const struct scan *scan, const struct touch *touch)
{
	return version_is_database(scan->store, &touch->new) ||
	       version_is_database(scan->store, &touch->old);
}

static bool is_plain(const struct touch *touch)
{
	return (!touch->old.mode || S_ISREG(touch->old.mode)) &&
	       (!touch->new.mode || S_ISREG(touch->new.mode));
}

const struct touch *database_of_side(const struct scan *scan, const struct touch *touch)
{
	g_autofree char *path = database_main_path(touch->path);
	const struct touch *main = path && is_plain(touch) ? scan_find(scan, path) : NULL;

	return main && touch_is_database(scan, main) ? main : NULL;
}

const char *database_path_for(const struct scan *scan, const char *path)
{
	const struct touch *touch = scan_find(scan, path);
	const struct touch *main = touch ? database_of_side(scan, touch) : NULL;

	return main ? main->path : path;
}

bool database_is_stray(const struct scan *scan, const struct touch *touch)
{
	g_autofree char *path = database_main_path(touch->path);
	struct version main;

	return path && is_plain(touch) &&
	       (g_str_has_suffix(touch->path, suffixes[SIDE_SHM]) ||
		(!touch->old.size && !touch->new.size)) &&
	       scan_view(scan, path, &main) == 0 && version_is_database(scan->store, &main);
}

/* A real log that the layer does not touch came later, and the view does not show it. */
static struct database in_scan(const struct scan *scan, const char *path,
			       const struct version *main, bool is_view)
{
	struct database database = { .main = *main };

	for (int side = 0; side < SIDE_FILES; side++) {
		g_autofree char *side_path = database_side_path(path, side);
		const struct touch *touch = scan_find(scan, side_path);

		if (touch && is_plain(touch))
			database.sides[side] = is_view ? touch->new : touch->old;
	}
	return database;
}

struct database database_in_base(const struct scan *scan, const char *path,
				 const struct version *main)
{
	return in_scan(scan, path, main, false);
}

struct database database_in_view(const struct scan *scan, const char *path,
				 const struct version *main)
{
	return in_scan(scan, path, main, true);
}

struct database database_in_real(const char *path, const struct version *main,
				 GStringChunk *strings)
{
	struct database database = { .main = *main };

	for (int side = 0; side < SIDE_FILES; side++) {
		g_autofree char *side_path = database_side_path(path, side);
		struct version real;

		if (version_of_real(&real, side_path, strings) == 0 && S_ISREG(real.mode))
			database.sides[side] = real;
	}
	return database;
}

bool database_replays(struct store *store, const struct database *database, enum side_file side)
{
	const struct version *file = &database->sides[side];
	char first;

	if (side == SIDE_SHM || !file->size)
		return false;
	if (side == SIDE_WAL)
		return true;

	/* A journal that stays after its transaction has its header zeroed. */
	scoped_fd fd = version_open(store, file);
	return fd < 0 || read_all_at(fd, &first, 1, 0) != 1 || first;
}

bool database_has_log(struct store *store, const struct database *database)
{
	return database_replays(store, database, SIDE_WAL) ||
	       database_replays(store, database, SIDE_JOURNAL);
}

static bool have_same_log(struct store *store, const struct database *a, const struct database *b,
			  enum side_file side)
{
	return (!database_replays(store, a, side) && !database_replays(store, b, side)) ||
	       version_same_data(store, &a->sides[side], &b->sides[side]) == 1;
}

static bool have_same_bytes(struct store *store, const struct database *a, const struct database *b)
{
	return have_same_log(store, a, b, SIDE_WAL) && have_same_log(store, a, b, SIDE_JOURNAL) &&
	       version_same_data(store, &a->main, &b->main) == 1;
}

bool databases_agree(struct store *store, const struct database *a, const struct database *b)
{
	if (have_same_bytes(store, a, b))
		return true;
	return version_is_database(store, &a->main) && version_is_database(store, &b->main) &&
	       same_rows(store, a, b);
}

bool database_is_unchanged(const struct scan *scan, const struct touch *touch)
{
	const struct database base = database_in_base(scan, touch->path, &touch->old);
	const struct database view = database_in_view(scan, touch->path, &touch->new);

	if (touch->old.mode != touch->new.mode)
		return false;
	/* A file that was only touched still shows the real one, whatever became of that. */
	if (!touch->new.content && g_strcmp0(touch->new.origin, touch->path) == 0 &&
	    have_same_log(scan->store, &base, &view, SIDE_WAL))
		return true;
	/* Agents' own databases are large, and change in every run. */
	if (policy_is_scratch(scan->policy, touch->path, S_IFREG))
		return have_same_bytes(scan->store, &base, &view);
	return databases_agree(scan->store, &base, &view);
}

int database_follow(struct layer *layer, const char *path)
{
	int rc = layer_follow(layer, path);

	for (int side = 0; rc == 0 && side < SIDE_FILES; side++) {
		g_autofree char *side_path = database_side_path(path, side);
		struct version view;

		rc = layer_view(layer, side_path, &view);
		if (rc == 0 && (!view.mode || S_ISREG(view.mode)))
			rc = layer_follow(layer, side_path);
		else if (rc == -ENAMETOOLONG)
			rc = 0;
	}
	return rc;
}
