/* Reports the names that outside edits and commands change, and decides what watchers hear. */

#include "watchers.h"

#include "internal.h"

#define ARRIVED (IN_CREATE | IN_MOVED_TO)
#define LEFT (IN_DELETE | IN_MOVED_FROM)
#define WRITTEN (IN_MODIFY | IN_CLOSE_WRITE)

/* A larger file is compared by its mtime alone. */
#define COMPARED_BYTES_MAX ((int64_t)16 << 20)

/* The size of a stand-in. A small one would cut short the read of a program that has it open. */
#define UNKNOWN_SIZE ((int64_t)1 << 50)

static struct node_ref ref_of(const struct node *node)
{
	return (struct node_ref){ node, node ? node->serial : 0 };
}

static struct node *node_of_ref(struct overlay *overlay, struct node_ref ref)
{
	struct node *node = g_hash_table_lookup(overlay->all, ref.node);

	return node && node->serial == ref.serial ? node : NULL;
}

/* Nobody watches git's objects, and a fetch writes thousands. */
static bool is_reported(const struct node *dir)
{
	return dir->overlay->observer.changed && !is_object_dir(dir);
}

/* name is NULL for a rescan. */
static void report(struct node *dir, const char *name, struct view_change change)
{
	const struct dentry *dentry = name ? dentry_find(dir, name) : NULL;
	g_autofree char *parent = is_reported(dir) ? node_last_path(dir) : NULL;

	if (!parent)
		return;
	g_autofree char *path = name ? path_join(parent, name) : g_steal_pointer(&parent);

	change.path = path;
	change.dir = ref_of(dir);
	change.old = ref_of(dentry ? dentry->node : NULL);
	change.is_rescan = !name;
	dir->overlay->observer.changed(&change);
}

/* Whether the layer has its own version of the name, which no outside edit changes. */
static bool is_covered(const struct dentry *dentry)
{
	scoped(node) node = NULL;

	if (!dentry || !dentry->is_entry)
		return false;
	return dentry->id == WHITEOUT || node_load(dentry->dir->overlay, dentry->id, &node) != 0 ||
	       !node_reads_lower(node) || !node_is_in_place(node, dentry->dir, dentry->name);
}

void report_outside(struct node *dir, const char *name, uint32_t mask, int64_t since)
{
	struct view_change change = { .mask = mask & ~IN_ISDIR, .since = since };

	if (!(mask & IN_CREATE))
		change.before.mode = mask & IN_ISDIR ? S_IFDIR : S_IFREG;
	if (!is_covered(dentry_find(dir, name)))
		report(dir, name, change);
}

void report_detached(const struct dentry *dentry)
{
	report(dentry->dir, dentry->name,
	       (struct view_change){ .before.mode = dentry->node->mode & S_IFMT,
				     .since = time_now() });
}

void report_redirected(struct node *dir)
{
	report(dir, NULL, (struct view_change){ 0 });
}

void report_tree(struct node *top, int64_t since)
{
	g_autoptr(GPtrArray) pending = g_ptr_array_new();

	g_ptr_array_add(pending, top);
	while (pending->len > 0) {
		struct node *dir = g_ptr_array_remove_index(pending, pending->len - 1);
		g_autoptr(GPtrArray) dentries = dir_dentries(dir);

		if (dir->dir->origin)
			report(dir, NULL,
			       (struct view_change){ .mask = IN_ATTRIB, .since = since });
		for (guint i = 0; i < dentries->len; i++) {
			struct node *child = ((const struct dentry *)dentries->pdata[i])->node;

			if (child && child->dir)
				g_ptr_array_add(pending, child);
		}
	}
}

/* A command's change of a name that had this node in that generation. */
static struct view_change change_from_row(struct overlay *overlay, int64_t generation, int64_t id)
{
	struct view_change change = { .by_command = true };
	scoped_node_row row = { 0 };

	if (id != WHITEOUT && node_get(overlay->store, generation, id, &row) > 0)
		change.before = (typeof(change.before)){ row.mode, row.size, row.mtime, row.content,
							 .is_new = !row.origin };
	return change;
}

void report_entry(const struct dentry *dentry, int64_t generation, const int64_t *old_id)
{
	struct overlay *overlay = dentry->dir->overlay;

	if (!is_reported(dentry->dir))
		return;
	struct view_change change =
		change_from_row(overlay, generation, old_id ? *old_id : WHITEOUT);
	g_autofree char *path = old_id ? NULL : dentry_real_path(dentry);
	struct file_info real;

	if (path && real_stat_visible(overlay, -1, path, &real) == 0)
		change.before =
			(typeof(change.before)){ real.mode, real.size, .mtime = real.mtime };
	report(dentry->dir, dentry->name, change);
}

void report_row(struct overlay *overlay, int64_t generation, int64_t id)
{
	const struct node *node = g_hash_table_lookup(overlay->by_id, &id);
	g_autofree char *name = NULL;
	int64_t parent;

	if (!overlay->observer.changed || entry_of_node(overlay->store, id, &parent, &name) <= 0)
		return;
	struct node *dir = g_hash_table_lookup(overlay->by_id, &parent);
	if (!dir && !node)
		return;
	struct view_change change = change_from_row(overlay, generation, id);

	/* A new node has a new entry, which is reported as such. */
	if (!change.before.mode)
		return;
	if (dir && dir->dir)
		report(dir, name, change);
	for (const struct dentry *link = node ? node->dentries : NULL; link; link = link->next)
		report(link->dir, link->name, change);
}

void overlay_rescan(struct overlay *overlay, const struct view_change *rescan)
{
	LOCKED(overlay);
	struct node *known = node_of_ref(overlay, rescan->dir);
	scoped(node) dir = known ? node_hold(known) : NULL;
	struct view_change guess = { .mask = IN_MOVED_TO,
				     .since = rescan->since,
				     .is_guess = true };
	g_autoptr(GPtrArray) names = NULL;

	if (!dir)
		return;
	dir_names(dir, &names);
	g_autoptr(GPtrArray) dentries = dir_dentries(dir);

	/* The names in memory include those that are gone. */
	for (guint i = 0; i < dentries->len; i++) {
		const struct dentry *dentry = dentries->pdata[i];

		guess.before.mode = dentry->node ? dentry->node->mode & S_IFMT : S_IFREG;
		if (rescan->by_command || !is_covered(dentry))
			report(dir, dentry->name, guess);
	}
	guess.before.mode = S_IFREG;
	for (guint i = 0; names && i < names->len; i++)
		if (!dentry_find(dir, names->pdata[i]))
			report(dir, names->pdata[i], guess);
}

/*
 * Relocks. Fails where a lookup would do harm: with -ENOENT if it would take a directory's node,
 * and with -EMLINK if it would add an entry for another hard link of a file in the layer.
 */
static int check_lookup(struct node *dir, const char *name)
{
	const struct dentry *dentry = dentry_find(dir, name);
	g_autofree char *path = dentry && dentry->is_entry ? NULL : child_real_path(dir, name);
	bool has_dir = dentry && dentry->node && dentry->node->dir;
	scoped(node) linked = NULL;
	struct file_info real;

	if (!path)
		return 0;
	int rc = UNLOCKED(dir->overlay, real_stat_visible(dir->overlay, -1, path, &real));
	if (rc < 0)
		return rc == -ENOENT && has_dir ? rc : 0;
	if (S_ISDIR(real.mode) || real.nlink == 1)
		return 0;
	return node_of_real(dir->overlay, &real, &linked) ?: linked->row ? -EMLINK : 0;
}

/* Relocks. As overlay_peek(), but may return HIDDEN. */
static int peek_name(struct node *dir, const char *name, struct peek *peek)
{
	*peek = (struct peek){ 0 };
	int rc = check_lookup(dir, name) ?: lookup_name(dir, name, -1, &peek->found);
	const struct dentry *dentry = rc == -ENOENT ? dentry_find(dir, name) : NULL;

	peek->is_known = rc == 0 && peek->found.node->refs > 1;
	if (dentry && dentry->node && dentry->node->dir) {
		g_autofree char *path = node_view_path(dentry->node);

		peek->gone = ref_of(dentry->node);
		peek->is_fixed = path && policy_denies_rename(dir->overlay->rules.policy, path);
	}
	return rc;
}

int overlay_peek(struct overlay *overlay, struct node *dir, const char *name, struct peek *peek)
{
	LOCKED(overlay);
	int rc = peek_name(dir, name, peek);

	if (rc == 0)
		links_count(peek->found.node, &peek->found);
	peek->found.hidden = rc == HIDDEN;
	return rc == HIDDEN ? -ENOENT : rc;
}

/* Whether a node has lost its place in the view. */
static bool is_removed(const struct node *node)
{
	g_autofree char *path = node_view_path(node);

	return !path && (!node->row || node_is_dead(node));
}

/* Needs no lock. Compares a content with a real file, or else with another content. */
static int same_bytes(const struct store *store, int64_t content, const char *real_path,
		      int64_t other)
{
	/* Not content_open(), which reads the database, and would rebuild a packed content. */
	g_autofree char *path = content_path(store, content);
	g_autofree char *other_path = real_path ? NULL : content_path(store, other);
	scoped_fd before = open(path, O_RDONLY | O_CLOEXEC);
	scoped_fd now = real_path ? real_open(real_path, O_RDONLY | O_NONBLOCK | O_NOATIME)
				  : open(other_path, O_RDONLY | O_CLOEXEC);

	return before < 0 || now < 0 ? -ENOENT : same_data(before, now);
}

/* Relocks. An apply changes a file's mtime, so that decides only if the old bytes are gone. */
static bool has_same_data(const struct view_change *change, const struct found *now)
{
	struct node *node = now->node;
	int64_t before = change->before.content;
	int64_t content = node_reads_lower(node) ? 0 : node->row->content;
	g_autofree char *path = node_reads_lower(node) ? node_real_path(node) : NULL;
	int is_same = -ENOENT;

	if (change->before.size != now->info.size)
		return false;
	if (now->info.size == 0 || (content && content == before))
		return true;
	if (before && (content || path) && now->info.size <= COMPARED_BYTES_MAX)
		is_same = UNLOCKED(node->overlay,
				   same_bytes(node->overlay->store, before, path, content));
	if (is_same >= 0)
		return is_same;
	/* Copying out a kept file deletes its content at once. */
	return change->before.mtime == now->info.mtime ||
	       (before && path &&
		UNLOCKED(node->overlay, policy_is_kept(node->overlay->rules.policy, path)));
}

/* Relocks. The events for what a command did to a name that exists now. */
static uint32_t events_of_command(const struct view_change *change, const struct found *now)
{
	const struct node *old = node_of_ref(now->node->overlay, change->old);
	uint32_t mode = change->before.mode;

	if (!mode)
		return IN_CREATE | WRITTEN;
	if ((mode & S_IFMT) != (now->info.mode & S_IFMT) || (old && old != now->node))
		return IN_MOVED_TO;
	return (mode == now->info.mode ? 0 : IN_ATTRIB) |
	       (now->node->dir || has_same_data(change, now) ? 0 : WRITTEN);
}

/* Relocks. The events for a name that exists now. */
static uint32_t events_of_present(const struct view_change *change, const struct found *now)
{
	uint32_t mask = change->mask | (change->by_command ? events_of_command(change, now) : 0);
	uint32_t events = mask & (WRITTEN | IN_ATTRIB);

	if (change->is_guess && now->info.ctime < change->since)
		return 0;
	if (mask & (ARRIVED | LEFT))
		events |= change->before.mode ? IN_MOVED_TO : IN_CREATE;
	if (mask & IN_MOVED_TO)
		events |= WRITTEN;
	if (now->node->dir)
		return events & ~WRITTEN ? (events & ~WRITTEN) | IN_ISDIR : 0;
	/* Raising it opens the file for writing, and a program cannot be started meanwhile. */
	if (!S_ISREG(now->info.mode) || (now->info.mode & 0111))
		events &= ~IN_CLOSE_WRITE;
	return events;
}

/* Relocks. Whether a name that is gone was visible. A rule may have depended on the file's data. */
static bool was_visible(struct node *dir, const struct view_change *change)
{
	const struct policy *policy = dir->overlay->rules.policy;
	g_autofree char *path = child_real_path(dir, path_name(change->path));
	const char *place = path ?: change->path;
	uint32_t mode = change->before.mode ?: S_IFREG;

	if (change->before.is_new)
		return true;
	if (!change->old.node && policy_hides_by_data(policy, place, mode))
		return false;
	return UNLOCKED(dir->overlay, policy_access(policy, place, mode)) != ACCESS_HIDDEN;
}

/* Relocks. The events for a name that is missing now. */
static uint32_t events_of_missing(struct node *dir, const struct view_change *change)
{
	bool has_left = change->by_command || (change->mask & LEFT) ||
			(change->is_guess && change->old.node);

	/* A temporary file that nothing inside has seen raises nothing. */
	if (!has_left || (!change->before.mode && !change->old.node) || !was_visible(dir, change))
		return 0;
	return IN_DELETE | (S_ISDIR(change->before.mode) ? IN_ISDIR : 0);
}

uint32_t overlay_events_of(struct overlay *overlay, const struct view_change *change)
{
	LOCKED(overlay);
	struct node *known = node_of_ref(overlay, change->dir);
	scoped(node) dir = known ? node_hold(known) : NULL;
	struct peek peek = { 0 };
	uint32_t events = 0;

	/* A shared path raises its own events. */
	if (policy_is_shared(overlay->rules.policy, change->path))
		return 0;
	/* The kernel keeps a watched node, so nothing watches a directory that was freed. */
	int rc = dir ? peek_name(dir, path_name(change->path), &peek) : -ESTALE;
	if (rc == 0) {
		events = events_of_present(change, &peek.found);
		node_release(peek.found.node);
	} else if (rc == -ENOENT && !peek.is_fixed) {
		events = events_of_missing(dir, change);
	}

	const struct node *old = node_of_ref(overlay, change->old);
	if (old && !peek.is_fixed && (old == peek.gone.node || is_removed(old)) &&
	    !old->dir == !S_ISDIR(change->before.mode))
		events |= IN_DELETE_SELF;
	return events;
}

static void make_up_attrs(const struct node *node, struct found *found)
{
	found->info = (struct file_info){
		.mode = node->mode | (node->dir ? S_IRWXU : 0),
		.uid = getuid(),
		.gid = getgid(),
		.nlink = 1,
		.ino = node->ino,
		.size = UNKNOWN_SIZE,
	};
	found->name_is_volatile = found->info_is_volatile = true;
}

/* The kernel moves a directory to the name at which it finds it, so that must be its own or none.
 */
static bool may_stand_in(const struct node *node, const struct node *dir, const char *name)
{
	const struct dentry *dentry = dentry_find(dir, name);

	return is_removed(node) || (dentry && dentry->node == node);
}

void overlay_stand_in(struct overlay *overlay, const struct node *dir, const char *name,
		      struct node_ref old, uint32_t type, struct found *found)
{
	LOCKED(overlay);
	struct node *node = node_of_ref(overlay, old);
	bool fits = node && !node->dir == !S_ISDIR(type) && may_stand_in(node, dir, name);

	*found = (struct found){ .node = fits ? node_hold(node) : node_new(overlay, type) };
	make_up_attrs(found->node, found);
}

int overlay_stand_in_attrs(struct overlay *overlay, struct node *node, struct found *found)
{
	LOCKED(overlay);

	if (!node->dir)
		return -ESTALE;
	make_up_attrs(node, found);
	return 0;
}
