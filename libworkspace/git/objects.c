#include "git/objects.h"

#include "base/dirs.h"
#include "base/io.h"
#include "base/path.h"
#include "base/real.h"
#include "base/sync.h"

#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

/* Git syncs each object by itself. Past this many, syncing the file system once is cheaper. */
#define SYNCED_SINGLY_MAX 32

struct tree_entry tree_entry_make(uint32_t mode, const char *id)
{
	struct tree_entry tree_entry = { .mode = mode };

	if (mode)
		g_strlcpy(tree_entry.id, id,
			  MIN(sizeof(tree_entry.id), strspn(id, "0123456789abcdef") + 1));
	return tree_entry;
}

bool tree_entry_equal(const struct tree_entry *a, const struct tree_entry *b)
{
	return a->mode == b->mode && !strcmp(a->id, b->id);
}

GHashTable *tree_entries_new(void)
{
	return owning_table(g_free);
}

void tree_entries_put(GHashTable *tree_entries, const char *path, struct tree_entry tree_entry)
{
	g_hash_table_insert(tree_entries, g_strdup(path),
			    g_memdup2(&tree_entry, sizeof(tree_entry)));
}

struct tree_entry tree_entries_get(GHashTable *tree_entries, const char *path)
{
	const struct tree_entry *tree_entry = g_hash_table_lookup(tree_entries, path);

	return tree_entry ? *tree_entry : (struct tree_entry){ 0 };
}

GChecksumType git_object_hash(const struct git_repo *repo)
{
	g_autofree char *format = NULL;

	if (repo &&
	    git_run_line(repo, GIT_CALL("rev-parse", "--show-object-format"), &format, NULL) == 0 &&
	    strcmp(format, "sha256") == 0)
		return G_CHECKSUM_SHA256;
	return G_CHECKSUM_SHA1;
}

bool is_object_id(const char *text, size_t digits)
{
	return strspn(text, "0123456789abcdef") == digits;
}

char *object_id(const char *type, GBytes *content, size_t digits)
{
	g_autoptr(GChecksum) sum =
		g_checksum_new(digits == SHA256_DIGITS ? G_CHECKSUM_SHA256 : G_CHECKSUM_SHA1);
	size_t size = content ? g_bytes_get_size(content) : 0;
	g_autofree char *header = g_strdup_printf("%s %zu", type, size);

	g_checksum_update(sum, (const guchar *)header, strlen(header) + 1);
	if (size)
		g_checksum_update(sum, g_bytes_get_data(content, NULL), size);
	return g_strdup(g_checksum_get_string(sum));
}

GPtrArray *contents_new(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
}

int objects_read_present(const struct git_repo *repo, const GPtrArray *ids, GPtrArray **contents,
			 struct ws_error *err)
{
	g_autoptr(GString) lines = g_string_new(NULL);
	g_autoptr(GPtrArray) found = contents_new();
	g_autoptr(GBytes) output = NULL;
	const struct git_call call = {
		.args = GIT_ARGS("cat-file", "--buffer", "--batch=%(objectsize)"),
		.text = lines,
	};

	for (guint i = 0; i < ids->len; i++)
		g_string_append_printf(lines, "%s\n", (char *)ids->pdata[i]);
	int rc = ids->len ? git_run(repo, &call, &output, err) : 0;

	if (rc < 0)
		return rc;
	/* Each answer is "SIZE\nCONTENT\n" or "ID missing\n". */
	for (size_t i = 0, at = 0; i < ids->len; i++) {
		const char *text = g_bytes_get_data(output, NULL);
		char *end;
		size_t size = strtoull(text + at, &end, 10);
		bool is_found = *end == '\n';

		at += strcspn(text + at, "\n") + 1;
		g_ptr_array_add(found, is_found ? g_bytes_new_from_bytes(output, at, size) : NULL);
		at += is_found ? size + 1 : 0;
	}
	*contents = g_steal_pointer(&found);
	return 0;
}

int objects_read(const struct git_repo *repo, const GPtrArray *ids, GPtrArray **contents,
		 struct ws_error *err)
{
	g_autoptr(GPtrArray) found = NULL;
	int rc = objects_read_present(repo, ids, &found, err);
	guint at;

	if (rc < 0)
		return rc;
	if (g_ptr_array_find(found, NULL, &at))
		return ws_refuse(err, ENOENT, "the repository '%s' lacks the object %s", repo->top,
				 (char *)ids->pdata[at]);
	*contents = g_steal_pointer(&found);
	return 0;
}

/*
 * Lets git write unsynced into a quarantine, and syncs that once. core.fsyncMethod=batch would do
 * the same, but it loses a pack that git begins after a loose object.
 */
static int run_in_quarantine(const struct git_repo *repo, struct git_call call,
			     struct ws_error *err)
{
	g_autofree char *objects = path_join(repo->common_dir, "objects");
	scoped(quarantine) quarantine = NULL;
	int rc = quarantine_open(&quarantine, objects, err);

	if (rc < 0)
		return rc;

	g_auto(GStrv) env = g_environ_setenv(g_strdupv((char **)call.env), "GIT_OBJECT_DIRECTORY",
					     quarantine->dir, true);
	call.env = (const char *const *)env;
	return git_run(repo, &call, NULL, err) ?: quarantine_migrate(quarantine, err);
}

int objects_run_writer(const struct git_repo *repo, const struct git_call *call, size_t count,
		       struct ws_error *err)
{
	struct git_call writer = *call;

	assert(!call->setting);
	writer.setting = "core.fsync=none";
	/* These objects go to the caller's own quarantine, or a dry run throws them away. */
	if (g_environ_getenv(repo->env, "GIT_OBJECT_DIRECTORY"))
		return git_run(repo, &writer, NULL, err);
	if (count > SYNCED_SINGLY_MAX)
		return run_in_quarantine(repo, writer, err);
	writer.setting = "core.fsync=loose-object";
	return git_run(repo, &writer, NULL, err);
}

int objects_write(const struct git_repo *repo, const char *type, const GPtrArray *contents,
		  const char *scratch, struct ws_error *err)
{
	g_autoptr(GString) names = g_string_new(NULL);
	const struct git_call call = {
		.args = GIT_ARGS("hash-object", "-w", "-t", type, "--no-filters", "--stdin-paths"),
		.work_tree = scratch,
		.text = names,
	};

	for (guint i = 0; i < contents->len; i++) {
		g_autofree char *path = g_strdup_printf("%s/object-%u", scratch, i);
		size_t size;
		const char *data = g_bytes_get_data(contents->pdata[i], &size);
		int rc = write_file(path, data, size);

		if (rc < 0)
			return ws_fail(err, rc, "cannot write '%s'", path);
		g_string_append_printf(names, "%s\n", path_name(path));
	}
	return contents->len ? objects_run_writer(repo, &call, contents->len, err) : 0;
}

/* Appends a line "^ID" to revisions for each id in known that repo has. */
static int exclude_known(const struct git_repo *repo, const GString *known, GString *revisions,
			 struct ws_error *err)
{
	g_auto(GStrv) lines = NULL;
	const struct git_call call = {
		.args = GIT_ARGS("cat-file", "--batch-check=^%(objectname)"),
		.text = known,
	};
	int rc = git_run_lines(repo, &call, &lines, err);

	for (char **line = lines; rc >= 0 && *line; line++)
		if (**line == '^')
			g_string_append_printf(revisions, "%s\n", *line);
	return rc;
}

int objects_transfer(const struct git_repo *from, const struct git_repo *to, const GString *tips,
		     const GString *known, struct ws_error *err)
{
	/* These fsck errors are harmless, and common in old histories. */
	static const char strict[] = "--strict=zeroPaddedFilemode=ignore,badTimezone=ignore,"
				     "missingSpaceBeforeDate=ignore,missingTaggerEntry=ignore";
	g_autoptr(GString) revisions = g_string_new(tips->str);
	g_autofree char *path = path_join(from->dir, "outgoing.pack");
	scoped_fd pack = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	const struct git_call send = {
		.args = GIT_ARGS("pack-objects", "--quiet", "--revs", "--stdout",
				 "--delta-base-offset"),
		.text = revisions,
		.output_fd = pack,
	};
	const struct git_call receive = {
		.args = GIT_ARGS("index-pack", strict, "--stdin"),
		.input_fd = pack,
	};
	/* The connectivity check: a valid pack may still lack the requested objects. */
	const struct git_call check = {
		.args = GIT_ARGS("rev-list", "--quiet", "--objects", "--stdin"),
		.text = revisions,
	};

	if (pack < 0)
		return ws_fail(err, errno, "cannot write '%s'", path);
	int rc = known ? exclude_known(to, known, revisions, err) : 0;

	if (rc >= 0)
		rc = git_run(from, &send, NULL, err);
	if (rc >= 0 && lseek(pack, 0, SEEK_SET) < 0)
		rc = ws_fail(err, errno, "cannot read '%s'", path);
	if (rc >= 0)
		rc = git_run(to, &receive, NULL, err);
	return rc < 0 ? rc : git_run(to, &check, NULL, err);
}

int quarantine_open(struct quarantine **out, const char *objects, struct ws_error *err)
{
	scoped(quarantine) quarantine = g_new0(struct quarantine, 1);

	quarantine->objects = path_resolve(objects);
	int rc = dirs_make_temporary(quarantine->objects, &quarantine->dir, err);
	if (rc < 0)
		return rc;

	g_autofree char *info = path_join(quarantine->dir, "info");
	g_autofree char *alternates = path_join(info, "alternates");

	rc = mkdir(info, 0700) < 0 ? -errno : write_file(alternates, "..\n", strlen("..\n"));
	if (rc < 0)
		ws_fail(err, rc, "cannot write '%s'", alternates);
	else
		*out = g_steal_pointer(&quarantine);
	return rc;
}

/* Moves everything in from into to, merging directories. Adds each destination to filled. */
static int move_contents(const char *from, const char *to, GPtrArray *filled)
{
	g_autoptr(GPtrArray) names = NULL;
	int rc = real_list(from, &names);

	g_ptr_array_add(filled, path_resolve(to));
	for (guint i = 0; rc == 0 && i < names->len; i++) {
		g_autofree char *source = path_join(from, names->pdata[i]);
		g_autofree char *target = path_join(to, names->pdata[i]);

		if (rename(source, target) < 0)
			rc = errno == ENOTEMPTY || errno == EEXIST || errno == ENOTDIR
				     ? move_contents(source, target, filled)
				     : -errno;
	}
	return rc;
}

int quarantine_migrate(const struct quarantine *quarantine, struct ws_error *err)
{
	g_autoptr(GPtrArray) filled = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *info = path_join(quarantine->dir, "info");
	int rc = dirs_remove(info) ?: sync_tree(quarantine->dir);

	if (rc == 0)
		rc = move_contents(quarantine->dir, quarantine->objects, filled);
	for (guint i = 0; rc == 0 && i < filled->len; i++)
		rc = sync_path(filled->pdata[i]);
	return rc < 0 ? ws_fail(err, rc, "cannot add objects to '%s'", quarantine->objects) : 0;
}

void quarantine_close(struct quarantine *quarantine)
{
	if (quarantine->dir)
		dirs_remove(quarantine->dir);
	g_free(quarantine->dir);
	g_free(quarantine->objects);
	g_free(quarantine);
}
