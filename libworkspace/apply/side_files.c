#include "apply/plan.h"

#include "changes/database.h"

/* Applies a SQLite database together with its side files. See changes/database.h. */

/* Returns the change of the log at path if it is committed with its database, else NULL. */
static const struct change *find_committed(const struct plan *plan, const char *path)
{
	const struct change *change = plan->changes ? changes_find_log(plan->changes, path) : NULL;

	return change && !(change->flags & FLAGS_DISPOSABLE) ? change : NULL;
}

/* Adds items for the side files of the database at path: the committed ones, or the others. */
static void add_at(struct plan *plan, const struct plan_item *main, const char *path,
		   bool committed)
{
	const struct database view = database_in_view(plan->diff, path, &no_version);
	const struct database real = database_in_real(path, &no_version, plan->journal->strings);

	for (int side = 0; side < SIDECARS; side++) {
		g_autofree char *side_path = database_sidecar_path(path, side);
		const struct diff_entry *entry = layer_diff_find(plan->diff, side_path);
		const struct change *listed = find_committed(plan, side_path);

		if ((entry ? !database_of_sidecar(plan->diff, entry) : !real.sidecars[side].mode) ||
		    committed != (listed != NULL))
			continue;

		const struct change change = {
			.kind = CHANGE_MODIFIED,
			.flags = main->change.flags,
			.path = journal_keep(plan->journal, side_path),
			.old = entry ? &entry->old : &no_version,
			.new = entry ? &entry->new : &no_version,
			.implied = true,
		};
		struct plan_item *item = plan_add(plan, &change);
		struct reconciled *merge = &item->merge;

		item->listed = listed;
		*merge = (struct reconciled){
			.verdict = main->merge.verdict,
			.resolution = main->merge.resolution,
			.real = real.sidecars[side],
			.hidden = main->merge.hidden,
			.result = view.sidecars[side],
		};
		merge->result.mode &= ~(S_ISUID | S_ISGID);
		if (merge->resolution == RESOLVE_LEAVE) {
			merge->result = merge->real;
			merge->merged = true;
		}
	}
}

static void add_some(struct plan *plan, guint count, bool committed)
{
	for (guint i = 0; i < count; i++) {
		const struct plan_item *item = plan->items->pdata[i];

		if (!item->change.is_database)
			continue;
		add_at(plan, item, item->change.path, committed);
		if (item->change.old_path)
			add_at(plan, item, item->change.old_path, committed);
	}
}

void plan_add_side_files(struct plan *plan)
{
	guint count = plan->items->len;

	/* prepare_commits() needs the items that have a listed change first. */
	add_some(plan, count, true);
	add_some(plan, count, false);
}

/* Whether the database at path has a real log that no step handles. Steps check their own files. */
static bool has_new_log(const struct plan *plan, const char *path)
{
	const struct database real = database_in_real(path, &no_version, plan->journal->strings);

	for (int side = 0; side < SIDECARS; side++) {
		g_autofree char *side_path = database_sidecar_path(path, side);

		if (database_replays(plan->diff->store, &real, side) &&
		    !g_hash_table_contains(plan->effects, side_path))
			return true;
	}
	return false;
}

int plan_check_side_files(const struct plan *plan, struct ws_error *err)
{
	for (guint i = 0; i < plan->items->len; i++) {
		const struct plan_item *item = plan->items->pdata[i];

		if (!item->change.is_database || item->merge.resolution != RESOLVE_WRITE ||
		    (!has_new_log(plan, item->change.path) &&
		     !has_new_log(plan, item_source(item))))
			continue;
		ws_refuse(err, ESTALE, "cannot write '%s': it changed just now", item->change.path);
		ws_hint(err, "Nothing was written. Run the command again.");
		return -ESTALE;
	}
	return 0;
}
