#include "path_walk.h"

#include "base/path.h"

static void step_clear(void *step)
{
	g_free(((struct step *)step)->origin);
}

struct trail *trail_new(struct store *store, const struct policy *policy, int64_t generation,
			GStringChunk *strings)
{
	struct step top = { true, ROOT_NODE, g_strdup("/"), 1 };
	struct trail trail = {
		.store = store,
		.policy = policy,
		.generation = generation,
		.strings = strings,
		.path = g_string_new("/"),
		.steps = g_array_new(false, false, sizeof(struct step)),
	};

	g_array_set_clear_func(trail.steps, step_clear);
	g_array_append_val(trail.steps, top);
	return g_memdup2(&trail, sizeof(trail));
}

void trail_free(struct trail *trail)
{
	g_string_free(trail->path, true);
	g_array_unref(trail->steps);
	g_free(trail);
}

struct step *trail_step(const struct trail *trail, guint index)
{
	return &g_array_index(trail->steps, struct step, index);
}

struct step *trail_last(const struct trail *trail)
{
	return trail_step(trail, trail->steps->len - 1);
}

char *trail_path(const struct trail *trail, guint index)
{
	return g_strndup(trail->path->str, trail_step(trail, index)->length);
}

guint trail_steps_to(const struct trail *trail, size_t length)
{
	guint count = trail->steps->len;

	while (count > 1 && trail_step(trail, count - 1)->length > length)
		count--;
	return count;
}

void trail_cut(struct trail *trail, guint count)
{
	g_array_set_size(trail->steps, CLAMP(count, 1, trail->steps->len));
	g_string_truncate(trail->path, trail_last(trail)->length);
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
	       row->mtime == real->mtime && !(base->mode && base->print.ino == real->ino);
}

static const char *keep(GStringChunk *strings, const char *text)
{
	return text ? g_string_chunk_insert(strings, text) : NULL;
}

int trail_real(const struct trail *trail, const char *path, struct version *out)
{
	*out = (struct version){ 0 };
	if (policy_is_forbidden(trail->policy, path))
		return 0;

	int rc = version_of_real(out, path, trail->strings);
	if (out->mode && policy_access(trail->policy, path, out->mode) == ACCESS_HIDDEN)
		*out = (struct version){ 0 };
	return rc == -EACCES ? 0 : rc;
}

/* The real file that a following one at path shows: its origin, unless that was renamed alike. */
static int follow_file(const struct trail *trail, const char *path, const struct node_row *row,
		       struct version *out)
{
	scoped_base_row base = { 0 };
	struct file_info real;
	int rc = trail_real(trail, row->origin, out);

	if (rc < 0 || out->mode || !real_is_missing(real_stat(row->origin, &real)) ||
	    real_stat(path, &real) < 0)
		return rc;
	rc = base_get(trail->store, trail->generation, path, &base);
	if (rc < 0)
		return rc;
	return is_renamed_origin(row, &base, &real) ? trail_real(trail, path, out) : 0;
}

int trail_node(const struct trail *trail, const char *path, const struct node_row *row,
	       struct version *out)
{
	struct version real;

	*out = (struct version){
		.mode = row->mode,
		.size = row->size,
		.mtime = row->mtime,
		.content = row->content,
		.target = keep(trail->strings, row->target),
		.node = row->id,
	};
	if (!node_follows(row))
		return 0;

	const char *origin = S_ISDIR(row->mode) ? origin_in_effect(row->origin, path) : row->origin;
	int rc = S_ISDIR(row->mode) ? version_of_real(&real, origin, trail->strings)
				    : follow_file(trail, path, row, &real);
	if (rc < 0 && rc != -EACCES)
		return rc;

	if ((real.mode & S_IFMT) == (row->mode & S_IFMT)) {
		*out = real;
		out->node = row->id;
		if (row->flags & NODE_OWN_ATTRS)
			out->mode = row->mode;
	} else if (!S_ISDIR(row->mode) && strcmp(origin, path) == 0) {
		*out = (struct version){ 0 };
	} else {
		/* A print that matches nothing keeps a hidden or retyped origin from being read. */
		out->origin = keep(trail->strings, origin);
		out->print.ctime = -1;
	}
	return 0;
}

/* Looks up the last component of path in dir. *row is left empty for a real file. */
static int look(struct trail *trail, const struct step *dir, const char *path, struct node_row *row,
		struct version *out)
{
	int64_t node = WHITEOUT;
	int rc = 0;

	*out = (struct version){ 0 };
	if (dir->node)
		rc = entry_get(trail->store, trail->generation, dir->node, path_name(path), &node);
	if (rc == 0 && dir->origin) {
		g_autofree char *real = path_join(dir->origin, path_name(path));

		return trail_real(trail, real, out);
	}
	if (node != WHITEOUT)
		rc = node_get(trail->store, trail->generation, node, row);
	return rc < 0 || !row->id ? MIN(rc, 0) : trail_node(trail, path, row, out);
}

static int descend(struct trail *trail, const char *name, size_t length)
{
	scoped_node_row row = { 0 };
	struct version version;

	if (trail->path->len > 1)
		g_string_append_c(trail->path, '/');
	g_string_append_len(trail->path, name, (gssize)length);

	int rc = look(trail, trail_last(trail), trail->path->str, &row, &version);
	struct step step = { .length = trail->path->len };
	if (rc == 0 && S_ISDIR(version.mode))
		step = (struct step){ true, row.id, g_strdup(version.origin), step.length };
	g_array_append_val(trail->steps, step);
	if (rc < 0)
		trail_cut(trail, trail->steps->len - 1);
	return rc;
}

int trail_go(struct trail *trail, const char *dir)
{
	trail_cut(trail, trail_steps_to(trail, path_common(dir, trail->path->str)));

	int rc = 0;
	for (const char *name = path_below(dir, trail->path->str); rc == 0 && *name;) {
		size_t length = strcspn(name, "/");

		rc = descend(trail, name, length);
		name += length + (name[length] == '/');
	}
	return rc;
}

int trail_view(struct trail *trail, const char *path, struct version *out)
{
	g_autofree char *parent = path_parent(path);
	scoped_node_row row = { 0 };
	int rc = trail_go(trail, parent);

	*out = (struct version){ 0 };
	return rc < 0 ? rc : look(trail, trail_last(trail), path, &row, out);
}
