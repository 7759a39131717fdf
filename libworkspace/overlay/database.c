/*
 * Copies up a SQLite database together with its log (its -wal or -journal file). Replaying one
 * copy's log on another copy corrupts it. So a write to either file copies up both, and a real log
 * that appears later is left out of the view.
 */

#include "internal.h"

#define WAL "-wal"
#define SHM "-shm"
#define JOURNAL "-journal"

bool is_log_name(const char *name)
{
	return g_str_has_suffix(name, WAL) || g_str_has_suffix(name, SHM);
}

static char *without_suffix(const char *name, const char *suffix)
{
	return g_str_has_suffix(name, suffix) ? g_strndup(name, strlen(name) - strlen(suffix))
					      : NULL;
}

/* Whether the real file of that name starts with the magic number of a rollback journal. */
static bool is_hot_journal(const struct node *dir, const char *name)
{
	static const unsigned char magic[] = { 0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7 };
	g_autofree char *path = child_real_path(dir, name);
	unsigned char start[sizeof(magic)];
	struct file_info info;

	if (!path || real_stat(path, &info) < 0 || !S_ISREG(info.mode))
		return false;

	scoped_fd fd = real_open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	return fd >= 0 && read_all_at(fd, start, sizeof(start), 0) == sizeof(start) &&
	       memcmp(start, magic, sizeof(magic)) == 0;
}

/* Relocks. Copies up the regular file of that name, if there is one that can be read. */
static int copy_up_named(struct node *dir, const char *name, bool with_data)
{
	struct found found = { 0 };

	if (!*name || lookup_name(dir, name, -1, &found) < 0)
		return 0;

	scoped(node) node = found.node;
	int rc = S_ISREG(node->mode) ? copy_up_metadata(node) : -ESTALE;

	if (rc == 0 && with_data)
		rc = copy_up_data(node, ALL_BYTES);
	return rc == -ESTALE || rc == -EACCES ? 0 : rc;
}

int copy_up_database(struct node *dir, const char *name, bool is_real)
{
	g_autofree char *logged = without_suffix(name, WAL);
	g_autofree char *indexed = without_suffix(name, SHM);

	if (logged)
		return copy_up_named(dir, logged, true);
	/* Readers write the -shm too. Record only a base, by which commands find the database. */
	if (indexed)
		return copy_up_named(dir, indexed, false);
	if (!is_real)
		return 0;

	g_autofree char *wal = g_strconcat(name, WAL, NULL);
	g_autofree char *journal = g_strconcat(name, JOURNAL, NULL);
	int rc = copy_up_named(dir, wal, true);

	return rc == 0 && is_hot_journal(dir, journal) ? copy_up_named(dir, journal, true) : rc;
}

bool is_stale_log(struct node *dir, const char *name)
{
	g_autofree char *database = without_suffix(name, WAL) ?: without_suffix(name, JOURNAL);
	const struct dentry *dentry = database ? dentry_find(dir, database) : NULL;
	scoped(node) node = NULL;

	return dentry && dentry->is_entry && dentry->id != WHITEOUT &&
	       node_load(dir->overlay, dentry->id, &node) == 0 && S_ISREG(node->mode) &&
	       !node_reads_origin(node->row) &&
	       (g_str_has_suffix(name, WAL) || is_hot_journal(dir, name));
}
