#include "commit/internal.h"

#include "base/path.h"
#include "gitstate/gitstate.h"
#include "gitstate/own.h"
#include "gitstate/refs.h"

#define NO_COMMIT_HINT "To write the files without a commit, add --no-commit."

static bool keeps_commits(const struct target *target)
{
	return target->request->options.keep_commits && target->own && target->own->len;
}

/* Reads the sandbox's commits, and marks them and what it has staged as applied. */
static int read_pin(struct target *target, GHashTable *marks, struct ws_error *err)
{
	struct commits *commits = target->commits;
	g_autoptr(GPtrArray) staged = NULL;
	char *mark = NULL;
	int rc = refs_touched(target->pin) ? own_commits(target->pin, marks, &target->own, err) : 0;
	guint before = commits->marks->len;

	if (rc < 0 || target->request->options.branch)
		return rc;
	if (target->own && target->own->len) {
		const struct revision *tip = target->own->pdata[target->own->len - 1];

		g_ptr_array_add(commits->marks, g_strdup(tip->id));
	}
	if (own_staged(target->pin, &staged, &mark, NULL) == 0 && mark)
		g_ptr_array_add(commits->marks, mark);
	if (commits->marks->len > before)
		g_ptr_array_add(commits->sources, g_strdup(target->pin->repo->common_dir));
	return 0;
}

static int read_pins(const struct commit_request *request, const GPtrArray *targets,
		     struct ws_error *err)
{
	g_autoptr(GHashTable) marks = NULL;
	int rc = 0;

	for (guint i = 0; rc >= 0 && i < targets->len; i++) {
		struct target *target = targets->pdata[i];

		if (!target->pin ||
		    (!marks && (rc = own_load_marks(request->changes->ws->store, &marks, err)) < 0))
			continue;
		/* A git directory that the sandbox has wrecked does not hold up its files. */
		int unread = read_pin(target, marks, err);

		rc = request->options.keep_commits ? unread : 0;
	}
	return rc;
}

static int check_ready(const struct target *target, struct ws_error *err)
{
	if (target->request->options.branch)
		return site_check_identity(target->site, err);
	int rc = site_check_idle(target->site, err) ?: site_check_identity(target->site, err);
	g_autofree char *hint = rc < 0 && err ? g_strdup(err->hint) : NULL;

	if (hint)
		ws_hint(err, "%s " NO_COMMIT_HINT, hint);
	return rc;
}

static int settle_clashes(struct target *target, struct ws_error *err)
{
	if (!target->conflicts->len)
		return 0;
	g_autofree char *which = describe_paths(target->conflicts);

	if (target->request->options.favor == FAVOR_MARKERS) {
		commits_warn(target->commits, "The commit leaves out the conflicting change to %s.",
			     which);
		return 0;
	}
	if (target->request->options.branch) {
		ws_refuse(err, EBUSY,
			  "cannot commit %s in '%s': the sandbox's change does not merge with HEAD",
			  which, target->top);
		ws_hint(err, "Run 'cowfs sync', or add --conflict=agent or --conflict=mine.");
		return -EBUSY;
	}
	ws_refuse(err, EBUSY,
		  "cannot commit %s in '%s': the sandbox's change cannot be separated from your "
		  "uncommitted work",
		  which, target->top);
	ws_hint(err, "Commit yours first. " NO_COMMIT_HINT);
	return -EBUSY;
}

static int write_tree(struct target *target, struct ws_error *err)
{
	g_autoptr(GPtrArray) collisions = g_ptr_array_new();
	int changed = entries_to_builder(target->results, target->builder, collisions, err);

	for (guint i = 0; i < collisions->len; i++)
		g_ptr_array_add(target->conflicts, g_strdup(collisions->pdata[i]));
	int rc = changed < 0 ? changed : settle_clashes(target, err);

	return rc < 0 || !changed
		       ? rc
		       : tree_builder_write(target->builder, target->site->dir, &target->tree, err);
}

static int prepare_index(struct target *target, struct ws_error *err)
{
	const struct following following = { target->old_id, target->tree ?: target->tip,
					     target->renames, target->request->options.favor,
					     .staged = target->staged };
	g_autofree char *path = path_join(target->site->dir, "index");
	int rc = follow_prepare(target->site, &following, path, err);

	if (rc == -EBUSY)
		ws_hint(err, "Commit or unstage that first. " NO_COMMIT_HINT);
	if (rc >= 0 && access(path, F_OK) == 0)
		target->index = g_steal_pointer(&path);
	return rc;
}

static int open_target(struct target *target, char **ours, struct ws_error *err)
{
	const struct commit_request *request = target->request;
	int rc = site_open(&target->site, g_steal_pointer(&target->repo), request->dir,
			   request->options.dry_run, err);

	if (rc < 0 || (rc = site_hold_objects(target->site, err)) < 0)
		return rc;
	if (request->options.branch)
		return side_branch_open(target, ours, err);
	target->ref = g_strdup(target->site->ref);
	target->old_id = g_strdup(target->site->head);
	target->start = g_strdup(target->site->head);
	return 0;
}

static bool has_commit(const struct target *target)
{
	return target->tree || target->kept;
}

static bool has_work(const struct target *target)
{
	return target->shares->len || target->chosen->len || keeps_commits(target);
}

/* Everything but the last commit, which waits for its message. */
static int plan(struct target *target, struct ws_error *err)
{
	g_autofree char *ours = NULL;

	if (!has_work(target))
		return 0;
	int rc = open_target(target, &ours, err) ?: squash_choose(target, err);

	if (rc < 0 || !has_work(target) ||
	    (rc = check_ready(target, err) ?: filters_check(target, err) ?: squash_merge(target, err)) < 0)
		return rc;
	target->tip = g_strdup(target->old_id ?: target->start);
	if (ours) {
		tree_builder_free(target->builder);
		target->builder =
			tree_builder_new(target->site->repo, target->tip, target->site->digits);
		rc = side_branch_merge(target, ours, err);
	}
	if (rc >= 0 && keeps_commits(target))
		rc = replay_commits(target, err);
	if (rc < 0 || (rc = entries_merge(target, err)) < 0 || (rc = write_tree(target, err)) < 0)
		return rc;
	return has_commit(target) && !target->request->options.branch ? prepare_index(target, err)
								      : 0;
}

static int choose_message(const struct commit_request *request, const GPtrArray *targets,
			  struct commits *commits, struct ws_error *err)
{
	const struct commit_options *options = &request->options;
	g_autoptr(GPtrArray) squashed = g_ptr_array_new();
	const struct site *site = NULL;
	bool any_kept = false;

	for (guint i = 0; i < targets->len; i++) {
		const struct target *target = targets->pdata[i];

		site = site || !target->tree ? site : target->site;
		any_kept |= target->kept > 0;
		if (target->own && !options->keep_commits)
			g_ptr_array_extend(squashed, target->own, NULL, NULL);
	}
	commits->message = options->message ? g_strstrip(g_strdup(options->message))
					    : message_compose(request->files, squashed);
	if (options->edit && !options->dry_run && !options->no_commit && (site || !any_kept))
		return message_edit(site, request, &commits->message, err);
	if (*commits->message || options->dry_run)
		return 0;
	ws_refuse(err, EINVAL, "nothing was applied: the commit message is empty");
	ws_hint(err, "Without -m, a message is composed for you.");
	return -EINVAL;
}

static int warn_of_branch(const struct target *target, struct ws_error *err)
{
	struct ws_workspace *ws = target->request->changes->ws;
	g_autofree char *began = NULL;
	g_autofree char *where = describe_ref(target->ref);
	int rc = strcmp(target->top, ws->project) ? 0 : gitstate_starting_branch(ws, &began, err);

	if (began && !target->request->options.branch && strcmp(began, git_short_ref(target->ref)))
		commits_warn(target->commits, "The work began on branch '%s', but goes to %s.",
			     began, where);
	return rc;
}

static void warn_of_inner_branch(const struct target *target)
{
	scoped_head view = { 0 };
	scoped_head pinned = { 0 };

	if (!target->pin || target->request->options.branch || !refs_touched(target->pin) ||
	    refs_head(target->pin, SIDE_VIEW, &view, NULL) < 0 ||
	    refs_head(target->pin, SIDE_PINNED, &pinned, NULL) < 0 || !view.ref ||
	    !g_strcmp0(view.ref, pinned.ref) || !strcmp(view.ref, target->ref))
		return;
	g_autofree char *from = describe_ref(view.ref), *to = describe_ref(target->ref);

	commits_warn(target->commits, "The sandbox has switched to %s, but its work goes to %s.",
		     from, to);
}

static char *summarise(const struct target *target, const char *id, const char *message)
{
	g_autofree char *where = describe_ref(target->ref);
	g_autofree char *subject = message_subject(message);
	guint count = target->kept + (target->tree != NULL);

	if (target->site->dry_run)
		return g_strdup_printf("Would make %u commit%s on %s in '%s'", count,
				       count == 1 ? "" : "s", where, target->top);
	if (target->kept)
		return g_strdup_printf("Made %u commit%s on %s in '%s', up to " SHORT_ID, count,
				       count == 1 ? "" : "s", where, target->top, id);
	return g_strdup_printf("Committed " SHORT_ID " on %s in '%s': %s", id, where, target->top,
			       subject);
}

static int conclude(struct target *target, struct ws_error *err)
{
	const struct commit_options *options = &target->request->options;
	struct site *site = target->site;
	g_autofree char *message = g_strdup(target->commits->message);
	g_autofree char *hooks = hooks_find(site);
	g_autofree char *id = NULL;
	int rc = 0;

	if (hooks && !options->verify)
		commits_warn(target->commits,
			     "The commit hooks of '%s' are skipped; --verify runs them.",
			     target->top);
	/* A hook may refer to the objects for good, as with a stash. */
	if (hooks && options->verify && !options->dry_run)
		rc = site_add_objects(site, err)
			     ?: hooks_verify(site, target->tree ?: target->tip, &message, err);
	if (rc >= 0 && target->tree)
		rc = site_commit(site, target->tree, target->tip, message, NULL, &id, err);
	if (rc < 0 || (rc = site_add_objects(site, err)) < 0)
		return rc;
	struct commit_record *record = record_add(target->commits, site->repo, site->dir);

	record->ref = g_strdup(target->ref);
	record->old_id = g_strdup(target->old_id);
	record->new_id = g_strdup(id ?: target->tip);
	record->summary = summarise(target, record->new_id, message);
	record->index = g_strdup(target->index);
	record->aside = options->branch != NULL;
	record->start = g_strdup(target->start);
	record->replayed = g_strdup(target->replayed);
	record->hooks = options->verify ? g_steal_pointer(&hooks) : NULL;
	rc = warn_of_branch(target, err);
	warn_of_inner_branch(target);
	return rc < 0 || options->dry_run ? rc : staged_keep(record, target->staged, err);
}

static int check_branch_took(const struct commit_request *request, const GPtrArray *targets,
			     struct ws_error *err)
{
	for (guint i = 0; i < targets->len; i++)
		if (((struct target *)targets->pdata[i])->tip)
			return 0;
	for (guint i = 0; i < request->files->len; i++)
		if (g_array_index(request->files, struct commit_file, i).committed)
			return 0;
	ws_refuse(err, ENOENT, "cannot commit to branch '%s': no git repository takes these files",
		  request->options.branch);
	ws_hint(err, "Without --branch they are written to the real files.");
	return -ENOENT;
}

int commits_prepare(struct commits **out, const struct commit_request *request,
		    struct ws_error *err)
{
	const struct changes *changes = request->changes;
	const struct commit_options *options = &request->options;
	scoped(commits) commits = commits_new();
	g_autoptr(GPtrArray) pinned = gitdirs_pinned(changes->ws, changes->diff);
	g_autoptr(GPtrArray) targets = targets_find(request, pinned, commits);
	int rc = read_pins(request, targets, err);

	commits->generation = changes->diff->generation;
	for (guint i = 0; rc >= 0 && !options->no_commit && i < targets->len; i++)
		rc = plan(targets->pdata[i], err);
	for (guint i = 0; rc >= 0 && i < targets->len; i++)
		rc = entries_check_submodules(targets->pdata[i], targets, err);
	if (rc >= 0 && options->branch && request->files->len)
		rc = check_branch_took(request, targets, err);
	if (rc >= 0)
		rc = choose_message(request, targets, commits, err);
	for (guint i = 0; rc >= 0 && i < targets->len; i++)
		if (has_commit(targets->pdata[i]))
			rc = conclude(targets->pdata[i], err);
	if (rc == -EIO && !options->branch)
		ws_hint(err, NO_COMMIT_HINT);
	if (rc < 0)
		return rc;
	if (!options->branch)
		imports_prepare(request, commits);
	if ((rc = links_carry(request, commits, err)) < 0)
		return rc;
	if (!options->dry_run)
		gitdir_add_moved(changes->diff);
	*out = g_steal_pointer(&commits);
	return 0;
}
