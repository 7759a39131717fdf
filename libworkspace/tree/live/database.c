#include "tree/live/internal.h"

/*
 * A SQLite database and its log are one unit: the log of one copy, replayed on another, corrupts
 * it. So a write to either copies both into the layer, and a real log that comes later stays out.
 */

#define LOG_SUFFIX "-wal"

bool is_log_name(const char *name)
{
	return g_str_has_suffix(name, LOG_SUFFIX);
}

static char *database_of(const char *name)
{
	return is_log_name(name) ? g_strndup(name, strlen(name) - strlen(LOG_SUFFIX)) : NULL;
}

int pin_if_database(struct node *dir, const char *name, bool is_real)
{
	g_autofree char *other = database_of(name);
	struct found found = { 0 };

	if (!other && is_real)
		other = g_strconcat(name, LOG_SUFFIX, NULL);
	if (!other || !*other || resolve(dir, other, -1, &found) < 0)
		return 0;

	scoped(node) node = found.node;
	int rc = S_ISREG(node->mode) ? enrol(node) ?: own_data(node, ALL_BYTES) : 0;
	return rc == -ESTALE || rc == -EACCES ? 0 : rc;
}

bool is_foreign_log(struct node *dir, const char *name)
{
	g_autofree char *database = database_of(name);
	const struct link *link = database ? link_find(dir, database) : NULL;
	scoped(node) node = NULL;

	return link && link->is_entry && link->id != WHITEOUT &&
	       node_load(dir->tree, link->id, &node) == 0 && S_ISREG(node->mode) &&
	       !node_follows(node->row);
}
