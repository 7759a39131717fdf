#include "commit/internal.h"

#include "changes/pathspec.h"

/* Commits what only the sandbox's index shows: modes, "git rm --cached", submodules and such. */

static GHashTable *taken_paths(const struct commit_request *request)
{
	GHashTable *paths = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < request->files->len; i++) {
		const struct commit_file *file = request_file(request, i);

		if (!file->in_conflict)
			g_hash_table_add(paths, (char *)file->path);
	}
	return paths;
}

static bool is_asked_for(const struct commit_request *request, const char *path)
{
	for (const char *const *name = request->scope; name && *name; name++)
		if (pathspec_covers(&(struct pathspec){ .path = (char *)*name, .is_glob = true },
				    path))
			return true;
	return scope_covers(request->scope, path);
}

void sandbox_index_select(struct target *target, struct gitdir *pin)
{
	const struct commit_request *request = target->request;
	const struct policy *policy = request->changes->diff->policy;
	g_autoptr(GHashTable) taken = taken_paths(request);
	g_autoptr(GPtrArray) held = g_ptr_array_new(), left = g_ptr_array_new();

	target->entries = index_changes(pin);
	for (guint i = 0; i < target->entries->len; i++) {
		struct index_change *entry = target->entries->pdata[i];
		g_autofree char *path = path_join(target->top, entry->path);
		bool with_file = entry->kind != ENTRY_OFF_DISK && entry->kind != ENTRY_SUBMODULE &&
				 gitdir_pending(pin, entry->path);

		if (entry->kind == ENTRY_FOLLOWS_FILE)
			continue;
		if (request->options.no_commit || !(with_file ? g_hash_table_contains(taken, path)
							      : is_asked_for(request, path))) {
			if (entry_is_pending(entry) && !with_file)
				g_ptr_array_add(left, entry->path);
			continue;
		}
		if (entry->kind == ENTRY_MODE && !with_file && !request->options.flagged &&
		    policy_autorun(policy, path, S_IFREG))
			g_ptr_array_add(held, entry->path);
		else
			g_ptr_array_add(target->selected, entry);
	}
	warn_of_paths(target, "What the sandbox staged for", left, " stays pending");
	warn_of_paths(target, "What the sandbox staged for", held,
		      " is held back; --flagged takes it");
}

/* Refuses an entry outside the sparse checkout, unless the tree has it already (from --commits). */
static int check_off_disk(const struct target *target, const struct index_change *entry,
			  struct ws_error *err)
{
	struct tree_entry committed = tree_builder_get(target->builder, entry->path);

	if (entry->was_skipped && tree_entry_equal(&committed, &entry->new))
		return 0;
	ws_refuse(err, EINVAL,
		  "cannot commit '%s' in '%s': the sandbox changed it, but its sparse checkout "
		  "leaves it off the disk",
		  entry->path, target->top);
	ws_hint(err, "Bring it back first, as with 'cowfs run git sparse-checkout disable'.");
	return -EINVAL;
}

static int merge_entry(struct target *target, const struct index_change *entry,
		       struct ws_error *err)
{
	const struct tree_entry *result = g_hash_table_lookup(target->results, entry->path);
	struct tree_entry tree_entry =
		result ? *result : tree_builder_get(target->builder, entry->path);

	if (entry->kind == ENTRY_OFF_DISK)
		return check_off_disk(target, entry, err);
	if (entry->kind == ENTRY_RENORMALISED)
		tree_entry = tree_entries_get(target->taken, entry->path);
	if (entry->kind == ENTRY_UNTRACKED || entry->kind == ENTRY_SUBMODULE)
		tree_entry = entry->new;
	else if (S_ISREG(tree_entry.mode))
		tree_entry.mode = entry->new.mode == MODE_EXECUTABLE ? MODE_EXECUTABLE : MODE_FILE;
	tree_entries_put(target->results, entry->path, tree_entry);
	return 0;
}

int sandbox_index_merge(struct target *target, struct ws_error *err)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	g_autoptr(GPtrArray) users = g_ptr_array_new(), superseded = g_ptr_array_new();

	for (guint i = 0; i < target->selected->len; i++)
		g_ptr_array_add(paths, ((struct index_change *)target->selected->pdata[i])->path);
	int rc = tree_builder_load(target->builder, paths, err);

	for (guint i = 0; rc >= 0 && i < target->selected->len; i++) {
		const struct index_change *entry = target->selected->pdata[i];
		struct tree_entry committed = tree_builder_get(target->builder, entry->path);

		if (entry_is_pending(entry))
			rc = merge_entry(target, entry, err);
		else if (!tree_entry_equal(&committed, &entry->new))
			g_ptr_array_add(entry->kind == ENTRY_USERS ? users : superseded,
					entry->path);
	}
	warn_of_paths(target, "What the sandbox staged for", users,
		      " is not committed: that is yours, and you do not track it");
	warn_of_paths(target, "What the sandbox staged for", superseded,
		      " is not committed: your git makes something else of what is there now");
	return rc;
}

/* Whether the submodule at top will have commit id after the apply. True if not checked out. */
static bool will_have(const GPtrArray *targets, const char *top, const char *id)
{
	scoped(git_repo) repo = git_repo_find(top);
	g_autofree char *found = NULL;

	for (guint i = 0; i < targets->len; i++) {
		const struct target *inner = targets->pdata[i];

		if (!strcmp(inner->top, top) && (inner->tree || inner->kept))
			return inner->tip &&
			       git_is_ancestor(inner->wt->repo, id, inner->tip, NULL) == 1;
	}
	return !repo || strcmp(repo->top, top) ||
	       (git_resolve(repo, id, &found, NULL) >= 0 && found);
}

int sandbox_index_check_submodules(const struct target *target, const GPtrArray *targets,
				   struct ws_error *err)
{
	for (guint i = 0; i < target->selected->len; i++) {
		const struct index_change *entry = target->selected->pdata[i];
		g_autofree char *top = path_join(target->top, entry->path);

		if (entry->kind != ENTRY_SUBMODULE || !entry->new.mode ||
		    will_have(targets, top, entry->new.id))
			continue;
		ws_refuse(err, EINVAL,
			  "cannot record commit " SHORT_ID " of the submodule '%s': this apply "
			  "does not bring that commit there",
			  entry->new.id, top);
		ws_hint(err, "%s",
			target->options->keep_commits
				? "If you have committed there too, run 'cowfs sync' and stage the "
				  "submodule inside again."
				: "--commits keeps the submodule's commits as they are.");
		return -EINVAL;
	}
	return 0;
}
