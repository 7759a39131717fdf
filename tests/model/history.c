/* Checkpoints, rollbacks, forks and remounts between file operations. */

#include "lane.h"
#include "trace.h"
#include "world.h"

#include "base/dirs.h"
#include "base/io.h"
#include "base/path.h"
#include "base/scoped.h"

#include <fcntl.h>

#define BRANCHES_MAX 4
#define LARGE_SIZE 1200000 /* enough for history to pack it */

struct mark {
	char *number;
	char *tree; /* a copy of the reference */
};

/* A workspace as the model has it. */
struct branch {
	const char *name;
	char *tree;    /* its reference; NULL while the world has that */
	GArray *marks; /* struct mark */
};

struct model {
	struct world *world;
	GPtrArray *branches; /* the first is the current one */
	int fork_count;
	struct lane *lane; /* lasts, with its open files, until the view or the reference goes */
};

static void drop_tree(char *tree)
{
	if (tree)
		dirs_remove(tree);
	g_free(tree);
}

static void mark_clear(void *element)
{
	struct mark *mark = element;

	g_free(mark->number);
	drop_tree(mark->tree);
}

static void branch_free(void *element)
{
	struct branch *branch = element;

	drop_tree(branch->tree);
	g_array_unref(branch->marks);
	g_free(branch);
}

static void add_branch(struct model *model, const char *name, char *tree)
{
	struct branch *branch = g_new(struct branch, 1);

	*branch = (struct branch){ name, tree, g_array_new(false, false, sizeof(struct mark)) };
	g_array_set_clear_func(branch->marks, mark_clear);
	g_ptr_array_add(model->branches, branch);
}

static struct branch *current(const struct model *model)
{
	return model->branches->pdata[0];
}

static guint below(const struct model *model, guint limit)
{
	return g_rand_int_range(model->world->rand, 0, (int)limit);
}

static void close_files(struct model *model)
{
	g_clear_pointer(&model->lane, lane_free);
}

static void unmount(struct model *model)
{
	close_files(model);
	if (model->world->view)
		world_unmount(model->world);
}

static void checkpoint(struct model *model)
{
	struct world *world = model->world;
	struct mark mark = { world_ask(world, (const char *[]){ "checkpoint", NULL }),
			     world_copy(world, world->reference) };

	g_array_append_val(current(model)->marks, mark);
}

static void rollback(struct model *model)
{
	struct world *world = model->world;
	GArray *marks = current(model)->marks;

	if (marks->len == 0)
		return;
	const struct mark *mark = &g_array_index(marks, struct mark, below(model, marks->len));

	close_files(model);
	world_verb(world, "rollback", mark->number);

	/* No look comes before an undo: to that, finding another hard link is later work. */
	g_autofree char *undone = describe_difference(mark->tree, world->reference, DETAIL_APPLIED);
	if (undone && below(model, 3) == 0) {
		world_verb(world, "undo");
		return;
	}
	drop_tree(world->reference);
	world->reference = world_copy(world, mark->tree);
	if (world->view && below(model, 2) == 0)
		expect_tree(world->view, world->reference, DETAIL_ALL, "the view after rollback");
}

static void purge_other(struct model *model)
{
	guint index = 1 + below(model, model->branches->len - 1);
	const struct branch *branch = model->branches->pdata[index];

	model->world->workspace = branch->name;
	world_verb(model->world, "discard", "--purge");
	model->world->workspace = current(model)->name;
	g_ptr_array_remove_index(model->branches, index);
}

static void fork_branch(struct model *model)
{
	struct world *world = model->world;
	g_autofree char *name = g_strdup_printf("fork%d", ++model->fork_count);

	world_verb(world, "fork", name);
	add_branch(model, g_intern_string(name), world_copy(world, world->reference));
	if (model->branches->len > BRANCHES_MAX)
		purge_other(model);
}

static void switch_branch(struct model *model)
{
	struct world *world = model->world;

	unmount(model);
	current(model)->tree = world->reference;
	g_ptr_array_insert(
		model->branches, 0,
		g_ptr_array_steal_index(model->branches, below(model, model->branches->len)));
	world->reference = g_steal_pointer(&current(model)->tree);
	world->workspace = current(model)->name;
}

/* Writes a few blocks of one large file, and sometimes changes its size, which may leave a hole. */
static void edit_large_file(struct model *model)
{
	const char *roots[] = { model->world->reference, model->world->view };
	g_autofree char *reference = path_join(roots[0], "large");
	bool is_new = access(reference, F_OK) < 0;
	guint size = is_new ? LARGE_SIZE : 1 + below(model, 20000);
	guint offset = is_new ? 0 : below(model, LARGE_SIZE + 100000);
	guint new_size = below(model, 3) ? 0 : LARGE_SIZE - 100000 + below(model, 400000);
	g_autofree char *data = g_malloc(size);

	trace("write 'large' %u+%u, truncate to %u", offset, size, new_size);
	for (guint i = 0; i < size; i++)
		data[i] = (char)below(model, 256);
	for (size_t i = 0; i < G_N_ELEMENTS(roots); i++) {
		g_autofree char *path = path_join(roots[i], "large");
		scoped_fd fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);

		if (fd < 0 || write_all_at(fd, data, size, offset) < 0 ||
		    (new_size && ftruncate(fd, new_size) < 0))
			trace_fail("cannot write '%s': %s", path, g_strerror(errno));
	}
}

static void work(struct model *model)
{
	struct world *world = model->world;
	g_autofree char *name = world_lane_name(0);

	if (!world->view)
		world_mount(world);
	if (below(model, 2) == 0)
		expect_tree(world->view, world->reference, DETAIL_ALL, "the view");
	if (!model->lane)
		model->lane =
			lane_new(name, (const char *[]){ world->reference, world->view, NULL },
				 g_rand_int(world->rand), world->avoided);
	lane_run(model->lane, world->steps);
	edit_large_file(model);
}

void scenario_history(struct world *world)
{
	static void (*const moves[])(struct model *) = {
		checkpoint, checkpoint, checkpoint, rollback, rollback, fork_branch, switch_branch,
	};
	g_autoptr(GPtrArray) branches = g_ptr_array_new_with_free_func(branch_free);
	struct model model = { .world = world, .branches = branches };

	add_branch(&model, world->workspace, NULL);
	for (int round = 0; round < world->rounds; round++) {
		if (below(&model, 4) == 0)
			unmount(&model);
		moves[below(&model, G_N_ELEMENTS(moves))](&model);
		work(&model);
	}
	close_files(&model);
}
