#include "staged.h"

#include "base/path.h"
#include "git/revisions.h"
#include "record.h"

static void add_blob(GString *ids, const struct tree_entry *tree_entry)
{
	if (tree_entry->mode && tree_entry->mode != MODE_SUBMODULE)
		g_string_append_printf(ids, "%s\n", tree_entry->id);
}

int staged_keep(struct commit_record *record, const GPtrArray *deltas, struct ws_error *err)
{
	g_autoptr(GString) ids = g_string_new(NULL);

	if (!deltas->len)
		return 0;
	for (guint i = 0; i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];

		deltas_add(record->staged, delta->path, delta->old, delta->new);
		add_blob(ids, &delta->old);
		add_blob(ids, &delta->new);
	}

	scoped(git_repo) repo = record_repo(record);
	g_autofree char *path = g_strconcat(record->dir, ".pack", NULL);
	scoped_fd pack = real_open(path, O_WRONLY | O_CREAT | O_EXCL);
	const struct git_call call = {
		.args = GIT_ARGS("pack-objects", "--quiet", "--stdout"),
		.text = ids,
		.output_fd = pack,
	};

	if (pack < 0)
		return ws_fail(err, pack, "cannot write '%s'", path);
	int rc = git_run(repo, &call, NULL, err);

	return rc == 0 && fsync(pack) < 0 ? ws_fail(err, errno, "cannot write '%s'", path) : rc;
}

int staged_fetch(const struct commit_record *done, const char *done_dir, struct ws_error *err)
{
	if (!done->staged->len)
		return 0;

	scoped(git_repo) repo = record_repo(done);
	g_autofree char *path = g_strdup_printf("%s/%s.pack", done_dir, path_name(done->dir));
	scoped_fd pack = real_open(path, O_RDONLY);
	const struct git_call call = { .args = GIT_ARGS(GIT_DURABLY, "unpack-objects", "-q"),
				       .input_fd = pack };

	return pack < 0 ? ws_fail(err, pack, "cannot read '%s'", path)
			: git_run(repo, &call, NULL, err);
}
