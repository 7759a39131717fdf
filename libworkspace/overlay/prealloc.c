#include "internal.h"

#include "base/thread.h"
#include "store/content.h"

/*
 * Creating a content file takes longer than a request does. Once programs make many files, a
 * thread creates the next ones beforehand. None outlasts a pause, in which it would be frozen.
 */

#define CREATED_BEFORE_SPARES 64
#define SPARES_MAX 32

struct spare {
	int64_t content;
	int fd;
};

/* All is under the tree's lock. */
struct spares {
	pthread_t thread;
	pthread_cond_t ordered_more;
	bool stopping;

	/* Those from taken up to made are ready, and those from there up to ordered are to come. */
	struct spare ring[SPARES_MAX];
	uint64_t taken, made, ordered;
};

static void *keep_making(void *context)
{
	struct tree *tree = context;
	LOCKED(tree);
	struct spares *spares = tree->spares;

	while (!spares->stopping) {
		if (spares->made == spares->ordered) {
			pthread_cond_wait(&spares->ordered_more, &tree->lock);
			continue;
		}
		struct spare *spare = &spares->ring[spares->made % SPARES_MAX];

		tree_unlock(tree);
		spare->fd = content_create(tree->store, spare->content);
		tree_lock(tree);
		spares->made++;
	}
	return NULL;
}

static void start_making(struct tree *tree)
{
	tree->spares = g_new0(struct spares, 1);
	pthread_cond_init(&tree->spares->ordered_more, NULL);
	if (thread_start(&tree->spares->thread, keep_making, tree) < 0)
		g_free(g_steal_pointer(&tree->spares));
}

static void order_more(struct spares *spares, struct counters *counters)
{
	while (spares->ordered - spares->taken < SPARES_MAX)
		spares->ring[spares->ordered++ % SPARES_MAX].content = counters->next_content++;
	pthread_cond_signal(&spares->ordered_more);
}

int spare_take(struct tree *tree, int64_t *content)
{
	if (++tree->created == CREATED_BEFORE_SPARES)
		start_making(tree);

	struct spares *spares = tree->spares;
	if (!spares)
		return -EAGAIN;
	if (spares->ordered - spares->taken <= SPARES_MAX / 2)
		order_more(spares, &tree->counters);
	if (spares->taken == spares->made)
		return -EAGAIN;

	const struct spare *spare = &spares->ring[spares->taken++ % SPARES_MAX];
	*content = spare->content;
	return spare->fd;
}

void tree_drop_spares(struct tree *tree)
{
	tree_lock(tree);
	struct spares *spares = tree->spares;

	tree->created = 0;
	if (spares) {
		spares->stopping = true;
		pthread_cond_signal(&spares->ordered_more);
	}
	tree_unlock(tree);
	if (!spares)
		return;
	pthread_join(spares->thread, NULL);
	for (; spares->taken < spares->made; spares->taken++) {
		struct spare *spare = &spares->ring[spares->taken % SPARES_MAX];

		close_fd(&spare->fd);
		content_remove(tree->store, spare->content);
	}
	g_free(g_steal_pointer(&tree->spares));
}
