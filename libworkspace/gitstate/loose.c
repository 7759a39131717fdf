#include "gitstate/loose.h"

#include "base/path.h"
#include "gitstate/refs.h"
#include "gitstate/safe_repo.h"
#include "layer/layer.h"
#include "session/edit.h"
#include "store/rewind.h"

#include <assert.h>

/* With a git directory: how many loose objects stayed when it was last packed. */
#define LEFT_SETTING "loose:"

/* The default of git's maintenance.loose-objects.auto. */
#define LOOSE_MIN 100

/* These bound the time that packing adds to a run. Sizes are those of the inflated objects. */
#define PACKED_MAX 20000
#define OBJECT_SIZE_MAX ((int64_t)1024 * 1024)
#define TOTAL_SIZE_MAX ((int64_t)128 * 1024 * 1024)

struct packing {
	struct gitdir *gitdir;
	char *stem;      /* the path of the verified pack, without its ending */
	GPtrArray *ids;  /* of the objects in it */
	guint discarded; /* how many loose objects it has replaced */
};

/* Appends the ids in one directory of loose objects. Links to real objects have a base. */
static int list_directory(struct layer *layer, struct store *store, const char *dir, GPtrArray *ids)
{
	g_autoptr(GPtrArray) names = NULL;
	int rc = layer_names(layer, dir, &names);

	for (guint i = 0; rc >= 0 && i < names->len; i++) {
		g_autofree char *path = path_join(dir, names->pdata[i]);
		scoped_base_row base = { 0 };

		rc = base_get(store, GENERATION_NOW, path, &base);
		if (rc == 0)
			g_ptr_array_add(ids, g_strconcat(path_name(dir), names->pdata[i], NULL));
	}
	return MIN(rc, 0);
}

/* Appends the ids of the sandbox's loose objects, unchecked. It needs no layer diff. */
static int list_loose(struct ws_workspace *ws, const struct policy *policy, const char *git_dir,
		      GPtrArray *ids)
{
	scoped(layer) layer = layer_open(ws->store, policy);
	g_autofree char *objects = path_join(git_dir, "objects");
	g_autoptr(GPtrArray) names = NULL;
	int rc = layer_names(layer, objects, &names);

	for (guint i = 0; rc == 0 && i < names->len; i++) {
		g_autofree char *dir = path_join(objects, names->pdata[i]);

		if (strlen(names->pdata[i]) == 2)
			rc = list_directory(layer, ws->store, dir, ids);
	}
	return rc;
}

static char *loose_path(const struct gitdir *gitdir, const char *id)
{
	return g_strdup_printf("%s/objects/%.2s/%s", gitdir->repo->common_dir, id, id + 2);
}

/* Leaves out a path that is real too: discarding it would make its directories merged ones. */
static bool is_loose_object(const struct gitdir *gitdir, const char *id)
{
	g_autofree char *path = loose_path(gitdir, id);
	const struct diff_entry *entry = layer_diff_find(gitdir->diff, path);

	return is_object_id(id, gitdir->digits) && !id[gitdir->digits] && entry &&
	       S_ISREG(entry->new.mode) && !path_mode(path);
}

/* Adds to chosen, one a line, those of ids that git can read and that are within the limits. */
static int choose_objects(struct gitdir *gitdir, const GPtrArray *ids, GString *chosen)
{
	g_autoptr(GString) asked = g_string_new(NULL);
	const struct git_call call = {
		.args = GIT_ARGS("cat-file", "--buffer",
				 "--batch-check=%(objectname) %(objectsize)"),
		.text = asked,
	};
	g_auto(GStrv) lines = NULL;
	int64_t total = 0;

	for (guint i = 0; i < MIN(ids->len, PACKED_MAX); i++)
		if (is_loose_object(gitdir, ids->pdata[i]))
			id_lines_add(asked, ids->pdata[i]);
	int rc = git_run_lines(gitdir->safe_repo, &call, &lines, NULL);

	for (char **line = lines; rc >= 0 && *line; line++) {
		const char *number = strchr(*line, ' ');
		int64_t size;

		if (!number ||
		    !g_ascii_string_to_signed(number + 1, 10, 0, OBJECT_SIZE_MAX, &size, NULL) ||
		    total + size > TOTAL_SIZE_MAX)
			continue;
		total += size;
		g_string_append_printf(chosen, "%.*s\n", (int)(number - *line), *line);
	}
	return rc;
}

/* Hashes every object of the pack anew, and lists them. One with a wrong name makes it fail. */
static int verify_pack(struct packing *packing)
{
	const struct gitdir *gitdir = packing->gitdir;
	g_autofree char *index = g_strconcat(packing->stem, ".idx", NULL);
	const struct git_call call = { .args = GIT_ARGS("verify-pack", "-v", index) };
	g_auto(GStrv) lines = NULL;
	int rc = git_run_lines(gitdir->safe_repo, &call, &lines, NULL);

	for (char **line = lines; rc >= 0 && *line; line++)
		if (is_object_id(*line, gitdir->digits))
			g_ptr_array_add(packing->ids, g_strndup(*line, gitdir->digits));
	return rc;
}

/* Packs some of ids into a temporary file of the gitdir. Leaves packing->ids empty on failure. */
static void make_pack(struct packing *packing, const GPtrArray *ids)
{
	g_autoptr(GString) chosen = g_string_new(NULL);
	g_autofree char *hash = NULL;
	struct gitdir *gitdir = packing->gitdir;

	if (safe_repo_open(gitdir, NULL) < 0 || choose_objects(gitdir, ids, chosen) < 0 ||
	    !chosen->len)
		return;
	g_autofree char *prefix = path_join(gitdir->safe_repo->dir, "pack");
	const struct git_call call = { .args = GIT_ARGS("pack-objects", "-q", "--window=0", prefix),
				       .text = chosen };

	if (git_run_line(gitdir->safe_repo, &call, &hash, NULL) < 0)
		return;
	packing->stem = g_strdup_printf("%s-%s", prefix, hash);
	verify_pack(packing);
}

static int put_pack_file(struct layer *layer, const struct packing *packing, const char *ending)
{
	const struct gitdir *gitdir = packing->gitdir;
	g_autofree char *source = g_strconcat(packing->stem, ending, NULL);
	g_autofree char *path =
		g_strdup_printf("%s/objects/pack/%s", gitdir->repo->common_dir, path_name(source));
	struct version version;
	int rc = version_of_real(&version, source, gitdir->diff->strings);

	if (rc == 0 && !S_ISREG(version.mode))
		return -ENOENT;
	return rc ?: layer_import(layer, &version) ?: layer_put(layer, path, &version);
}

/* The ws_editor that puts the pack in the place of its loose objects. */
static int replace_loose(struct ws_workspace *ws, int64_t generation, void *context,
			 struct ws_error *err G_GNUC_UNUSED)
{
	struct packing *packing = context;
	const struct layer_diff *diff = packing->gitdir->diff;
	scoped(layer) layer = layer_open(ws->store, diff->policy);

	assert(packing->stem && packing->ids->len);
	/* A run may have started while git packed. */
	if (ws->pause >= 0 || rows_same(ws->store, diff->generation, generation) != 1)
		return 0;
	int rc = put_pack_file(layer, packing, ".pack") ?: put_pack_file(layer, packing, ".idx");

	for (guint i = 0; rc == 0 && i < packing->ids->len; i++) {
		g_autofree char *path = loose_path(packing->gitdir, packing->ids->pdata[i]);

		rc = layer_discard(layer, path);
		packing->discarded++;
	}
	return rc;
}

/* Whether the view has a directory for packs. The sandbox may have put anything there. */
static bool has_pack_directory(const struct layer_diff *diff, const char *git_dir)
{
	g_autofree char *path = path_join(git_dir, "objects/pack");
	struct version version;

	return layer_diff_view(diff, path, &version) == 0 && S_ISDIR(version.mode);
}

/* Returns how many of ids stay loose, or -EAGAIN if a run has come between. */
static int pack_repository(struct ws_workspace *ws, const struct policy *policy, const char *dir,
			   const GPtrArray *ids, struct ws_error *err)
{
	scoped(layer_diff) diff = NULL;
	int64_t generation = ws_freeze(ws, err);
	int rc = generation < 0 ? (int)generation
				: layer_diff_load_scope(&diff, ws->store, policy, generation,
							gitdirs_scope(ws->store), err);

	if (rc < 0)
		return rc;
	if (!gitdir_is_pinned(diff, dir) || gitdir_is_bare(ws, dir) ||
	    !has_pack_directory(diff, dir))
		return (int)ids->len;
	scoped(gitdir) gitdir = gitdir_new(ws, diff, git_repo_of_dir(dir));
	g_autoptr(GPtrArray) packed = g_ptr_array_new_with_free_func(g_free);
	struct packing packing = { .gitdir = gitdir, .ids = packed };

	make_pack(&packing, ids);
	if (packed->len)
		rc = ws_edit(ws, replace_loose, &packing, err);
	g_free(packing.stem);
	if (rc == 0 && packing.discarded < packed->len)
		return -EAGAIN;
	return rc < 0 ? rc : (int)(ids->len - packed->len);
}

/* Objects that stayed loose the last time do not count, or every run would try them again. */
static int pack_if_many(struct ws_workspace *ws, const struct policy *policy, const char *dir,
			struct ws_error *err)
{
	g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *key = g_strconcat(LEFT_SETTING, dir, NULL);
	int64_t before = store_number(ws->store, key);
	int rc = list_loose(ws, policy, dir, ids);

	if (rc < 0)
		return store_fail(ws->store, err, rc, "cannot read the layer");
	int64_t left = ids->len >= before + LOOSE_MIN ? pack_repository(ws, policy, dir, ids, err)
						      : MIN(before, ids->len);

	if (left < 0 || left == before)
		return left == -EAGAIN ? 0 : (int)MIN(left, 0);
	rc = store_set_number(ws->store, key, left);
	return rc < 0 ? store_fail(ws->store, err, rc, "cannot change the layer") : 0;
}

int loose_objects_pack(struct ws_workspace *ws, const struct policy *policy, struct ws_error *err)
{
	g_autoptr(GPtrArray) dirs = gitdir_list_known(ws->store);
	int rc = 0;

	for (guint i = 0; rc == 0 && i < dirs->len; i++)
		rc = pack_if_many(ws, policy, dirs->pdata[i], err);
	return rc;
}
