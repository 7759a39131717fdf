#include "path_walk.h"

#include "base/path.h"

static void step_clear(void *step)
{
	g_free(((struct walk_step *)step)->origin);
}

struct path_walk *path_walk_new(struct store *store, const struct policy *policy,
				int64_t generation, GStringChunk *strings)
{
	struct walk_step top = { true, ROOT_NODE, g_strdup("/"), 1 };
	struct path_walk walk = {
		.store = store,
		.policy = policy,
		.generation = generation,
		.strings = strings,
		.path = g_string_new("/"),
		.steps = g_array_new(false, false, sizeof(struct walk_step)),
	};

	g_array_set_clear_func(walk.steps, step_clear);
	g_array_append_val(walk.steps, top);
	return g_memdup2(&walk, sizeof(walk));
}

void path_walk_free(struct path_walk *walk)
{
	g_string_free(walk->path, true);
	g_array_unref(walk->steps);
	g_free(walk);
}

struct walk_step *path_walk_step(const struct path_walk *walk, guint index)
{
	return &g_array_index(walk->steps, struct walk_step, index);
}

struct walk_step *path_walk_last(const struct path_walk *walk)
{
	return path_walk_step(walk, walk->steps->len - 1);
}

char *path_walk_path(const struct path_walk *walk, guint index)
{
	return g_strndup(walk->path->str, path_walk_step(walk, index)->length);
}

guint path_walk_steps_to(const struct path_walk *walk, size_t length)
{
	guint count = walk->steps->len;

	while (count > 1 && path_walk_step(walk, count - 1)->length > length)
		count--;
	return count;
}

void path_walk_truncate(struct path_walk *walk, guint count)
{
	g_array_set_size(walk->steps, CLAMP(count, 1, walk->steps->len));
	g_string_truncate(walk->path, path_walk_last(walk)->length);
}

static bool is_real_dir(const char *path)
{
	struct file_info info;

	return real_stat(path, &info) == 0 && S_ISDIR(info.mode);
}

const char *origin_in_effect(const char *origin, const char *path)
{
	return strcmp(origin, path) != 0 && !is_real_dir(origin) && is_real_dir(path) ? path
										      : origin;
}

bool is_renamed_origin(const struct node_row *row, const struct base_row *base,
		       const struct file_info *real)
{
	return S_ISREG(row->mode) && S_ISREG(real->mode) && row->size == real->size &&
	       row->mtime == real->mtime && !(base->mode && base->fingerprint.ino == real->ino);
}

static const char *keep_string(GStringChunk *strings, const char *text)
{
	return text ? g_string_chunk_insert(strings, text) : NULL;
}

int path_walk_real(const struct path_walk *walk, const char *path, struct version *out)
{
	*out = (struct version){ 0 };
	if (policy_is_forbidden(walk->policy, path))
		return 0;

	int rc = version_of_real(out, path, walk->strings);
	if (out->mode && (policy_access(walk->policy, path, out->mode) == ACCESS_HIDDEN ||
			  policy_conceals(walk->policy, path, out->mode)))
		*out = (struct version){ 0 };
	return rc == -EACCES ? 0 : rc;
}

/* Finds the real file that a metacopy at path reads: its origin, or path after the same rename. */
static int read_origin(const struct path_walk *walk, const char *path, const struct node_row *row,
		       struct version *out)
{
	scoped_base_row base = { 0 };
	struct file_info real;
	int rc = path_walk_real(walk, row->origin, out);

	if (rc < 0 || out->mode || !real_is_missing(real_stat(row->origin, &real)) ||
	    real_stat(path, &real) < 0)
		return rc;
	rc = base_get(walk->store, walk->generation, path, &base);
	if (rc < 0)
		return rc;
	return is_renamed_origin(row, &base, &real) ? path_walk_real(walk, path, out) : 0;
}

/* As in the view, a node is hidden with its origin, and with the real file that it covers. */
bool path_walk_conceals(const struct path_walk *walk, const char *path, const struct node_row *row)
{
	scoped_base_row base = { 0 };

	if (row->origin && policy_conceals(walk->policy, row->origin, row->mode))
		return true;
	if (!policy_conceals(walk->policy, path, row->mode))
		return false;
	return !policy_spares_new(walk->policy, path, walk->generation) ||
	       base_get(walk->store, walk->generation, path, &base) != 0;
}

int path_walk_node(const struct path_walk *walk, const char *path, const struct node_row *row,
		   struct version *out)
{
	struct version real;

	if (path_walk_conceals(walk, path, row)) {
		*out = no_version;
		return 0;
	}
	*out = (struct version){
		.mode = row->mode,
		.size = row->size,
		.mtime = row->mtime,
		.content = row->content,
		.target = keep_string(walk->strings, row->target),
		.node = row->id,
	};
	if (!node_reads_origin(row))
		return 0;

	const char *origin = S_ISDIR(row->mode) ? origin_in_effect(row->origin, path) : row->origin;
	int rc = S_ISDIR(row->mode) ? version_of_real(&real, origin, walk->strings)
				    : read_origin(walk, path, row, &real);
	if (rc < 0 && rc != -EACCES)
		return rc;

	if ((real.mode & S_IFMT) == (row->mode & S_IFMT)) {
		*out = real;
		out->node = row->id;
		if (row->flags & NODE_UPPER_ATTRS)
			out->mode = row->mode;
	} else if (!S_ISDIR(row->mode) && strcmp(origin, path) == 0) {
		*out = (struct version){ 0 };
	} else {
		/* This fingerprint matches no file, so a hidden or retyped origin is never read. */
		out->origin = keep_string(walk->strings, origin);
		out->fingerprint.ctime = -1;
	}
	return 0;
}

/* Looks up the last component of path in dir. *row is left empty for a real file. */
static int lookup(struct path_walk *walk, const struct walk_step *dir, const char *path,
		  struct node_row *row, struct version *out)
{
	int64_t node = WHITEOUT;
	int rc = 0;

	*out = (struct version){ 0 };
	if (dir->node)
		rc = entry_get(walk->store, walk->generation, dir->node, path_name(path), &node);
	if (rc == 0 && dir->origin) {
		g_autofree char *real = path_join(dir->origin, path_name(path));

		return path_walk_real(walk, real, out);
	}
	if (node != WHITEOUT)
		rc = node_get(walk->store, walk->generation, node, row);
	return rc < 0 || !row->id ? MIN(rc, 0) : path_walk_node(walk, path, row, out);
}

/* Appends one component to the walk's path, and a step for it. */
static int descend(struct path_walk *walk, const char *name, size_t length)
{
	scoped_node_row row = { 0 };
	struct version version;

	if (walk->path->len > 1)
		g_string_append_c(walk->path, '/');
	g_string_append_len(walk->path, name, (gssize)length);

	int rc = lookup(walk, path_walk_last(walk), walk->path->str, &row, &version);
	struct walk_step step = { .length = walk->path->len };
	if (rc == 0 && S_ISDIR(version.mode))
		step = (struct walk_step){ true, row.id, g_strdup(version.origin), step.length };
	g_array_append_val(walk->steps, step);
	if (rc < 0)
		path_walk_truncate(walk, walk->steps->len - 1);
	return rc;
}

int path_walk_to(struct path_walk *walk, const char *dir)
{
	path_walk_truncate(walk, path_walk_steps_to(walk, path_common(dir, walk->path->str)));

	int rc = 0;
	for (const char *name = path_below(dir, walk->path->str); rc == 0 && *name;) {
		size_t length = strcspn(name, "/");

		rc = descend(walk, name, length);
		name += length + (name[length] == '/');
	}
	return rc;
}

int path_walk_view(struct path_walk *walk, const char *path, struct version *out)
{
	g_autofree char *parent = path_parent(path);
	scoped_node_row row = { 0 };
	int rc = path_walk_to(walk, parent);

	*out = (struct version){ 0 };
	return rc < 0 ? rc : lookup(walk, path_walk_last(walk), path, &row, out);
}
