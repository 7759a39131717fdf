#include "session/identity.h"

#include "base/path.h"
#include "session/registry.h"

#define IDENTITY_FILE "identity"

/* Each text is "" if it is not known. */
struct identity {
	char *path;
	char inode[48];   /* with its birth time, since numbers are reused; survives a rename */
	char created[24]; /* when git made the repository; survives a move to another disk */
};

static struct identity identity_of(const char *dir)
{
	g_autofree char *description = path_join(dir, ".git/description");
	struct identity identity = { 0 };
	struct file_info info;

	if (real_stat(dir, &info) == 0 && info.btime)
		g_snprintf(identity.inode, sizeof(identity.inode),
			   "%" G_GUINT64_FORMAT "-%" G_GINT64_FORMAT, info.ino, info.btime);

	/* A whole second may be one that an archive or a package has given to many. */
	if (real_stat(description, &info) == 0 && info.mtime % NS_PER_SECOND)
		g_snprintf(identity.created, sizeof(identity.created), "%" G_GINT64_FORMAT,
			   info.mtime);
	return identity;
}

static struct identity identity_read(const char *workspace_dir)
{
	g_autofree char *file = path_join(workspace_dir, IDENTITY_FILE), *text = NULL;
	struct identity identity = { 0 };

	if (!g_file_get_contents(file, &text, NULL, NULL))
		return identity;

	g_auto(GStrv) lines = g_strsplit(text, "\n", 3);
	if (g_strv_length(lines) == 3) {
		g_strlcpy(identity.inode, lines[0], sizeof(identity.inode));
		g_strlcpy(identity.created, lines[1], sizeof(identity.created));
	}
	return identity;
}

static bool is_same_project(const struct identity *a, const struct identity *b)
{
	return (*a->inode && strcmp(a->inode, b->inode) == 0) ||
	       (*a->created && strcmp(a->created, b->created) == 0);
}

void identity_save(const char *workspace_dir, const char *project)
{
	const struct identity saved = identity_read(workspace_dir), now = identity_of(project);
	g_autofree char *file = path_join(workspace_dir, IDENTITY_FILE);
	g_autofree char *text = g_strdup_printf("%s\n%s\n", now.inode, now.created);

	if ((*now.inode || *now.created) &&
	    (strcmp(saved.inode, now.inode) != 0 || strcmp(saved.created, now.created) != 0))
		g_file_set_contents_full(file, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
}

bool identity_is_saved(const char *workspace_dir)
{
	const struct identity saved = identity_read(workspace_dir);

	return *saved.inode || *saved.created;
}

static void identity_clear(void *identity)
{
	g_free(((struct identity *)identity)->path);
}

GArray *identities_around_cwd(void)
{
	GArray *around = owning_array(sizeof(struct identity), identity_clear);
	g_autofree char *dir = path_cwd();

	while (dir && dir[1]) {
		struct identity identity = identity_of(dir);

		identity.path = dir;
		g_array_append_val(around, identity);
		dir = path_parent(dir);
	}
	return around;
}

/* Whether dir was removed, and is not just on a disk or server that is away. */
static bool is_gone(const char *dir)
{
	g_autofree char *parent = path_parent(dir);
	struct file_info info;

	return real_stat(dir, &info) == -ENOENT && real_stat(parent, &info) == 0;
}

const char *identity_find_moved(const struct places *places, const char *id, const GArray *around)
{
	g_autofree char *dir = ws_directory(places, id);
	const struct identity saved = identity_read(dir);

	for (guint i = 0; i < around->len; i++) {
		const struct identity *here = &g_array_index(around, struct identity, i);

		if (!is_same_project(&saved, here))
			continue;

		/* A copy or a bind mount is no move. Only now is the old place, which may hang,
		 * read. */
		g_autofree char *project = ws_read_project(places, id);
		const struct identity old = project ? identity_of(project) : saved;
		bool is_renamed = *saved.inode && strcmp(saved.inode, here->inode) == 0;

		if (is_same_project(&saved, &old))
			return NULL;
		return is_renamed || (project && is_gone(project)) ? here->path : NULL;
	}
	return NULL;
}
