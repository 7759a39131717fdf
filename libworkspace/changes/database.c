#include "changes/database.h"

#include "base/io.h"
#include "base/real.h"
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

bool diff_entry_is_database(const struct layer_diff *diff, const struct diff_entry *entry)
{
	return version_is_database(diff->store, &entry->new) ||
	       version_is_database(diff->store, &entry->old);
}

static bool is_plain(const struct diff_entry *entry)
{
	return (!entry->old.mode || S_ISREG(entry->old.mode)) &&
	       (!entry->new.mode || S_ISREG(entry->new.mode));
}

const struct diff_entry *database_of_side(const struct layer_diff *diff,
					  const struct diff_entry *entry)
{
	g_autofree char *path = database_main_path(entry->path);
	const struct diff_entry *main =
		path && is_plain(entry) ? layer_diff_find(diff, path) : NULL;

	return main && diff_entry_is_database(diff, main) ? main : NULL;
}

const char *database_path_for(const struct layer_diff *diff, const char *path)
{
	const struct diff_entry *entry = layer_diff_find(diff, path);
	const struct diff_entry *main = entry ? database_of_side(diff, entry) : NULL;

	return main ? main->path : path;
}

bool database_is_stray(const struct layer_diff *diff, const struct diff_entry *entry)
{
	g_autofree char *path = database_main_path(entry->path);
	struct version main;

	return path && is_plain(entry) &&
	       (g_str_has_suffix(entry->path, suffixes[SIDE_SHM]) ||
		(!entry->old.size && !entry->new.size)) &&
	       layer_diff_view(diff, path, &main) == 0 && version_is_database(diff->store, &main);
}

/* A real log that the layer does not touch came later, and the view does not show it. */
static struct database in_scan(const struct layer_diff *diff, const char *path,
			       const struct version *main, bool is_view)
{
	struct database database = { .main = *main };

	for (int side = 0; side < SIDE_FILES; side++) {
		g_autofree char *side_path = database_side_path(path, side);
		const struct diff_entry *entry = layer_diff_find(diff, side_path);

		if (entry && is_plain(entry))
			database.sides[side] = is_view ? entry->new : entry->old;
	}
	return database;
}

struct database database_in_base(const struct layer_diff *diff, const char *path,
				 const struct version *main)
{
	return in_scan(diff, path, main, false);
}

struct database database_in_view(const struct layer_diff *diff, const char *path,
				 const struct version *main)
{
	return in_scan(diff, path, main, true);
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

bool database_is_unchanged(const struct layer_diff *diff, const struct diff_entry *entry)
{
	const struct database base = database_in_base(diff, entry->path, &entry->old);
	const struct database view = database_in_view(diff, entry->path, &entry->new);

	if (entry->old.mode != entry->new.mode)
		return false;
	/* A file that was only touched still shows the real one, whatever became of that. */
	if (!entry->new.content && g_strcmp0(entry->new.origin, entry->path) == 0 &&
	    have_same_log(diff->store, &base, &view, SIDE_WAL))
		return true;
	/* Agents' own databases are large, and change in every run. */
	if (policy_is_scratch(diff->policy, entry->path, S_IFREG))
		return have_same_bytes(diff->store, &base, &view);
	return databases_agree(diff->store, &base, &view);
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
