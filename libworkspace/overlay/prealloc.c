#include "internal.h"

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
struct prealloc {
	pthread_t thread;
	pthread_cond_t ordered_more;
	bool stopping;

	/* Those from taken up to made are ready, and those from there up to ordered are to come. */
	struct spare ring[SPARES_MAX];
	uint64_t taken, made, ordered;
};

static void *keep_making(void *context)
{
	struct overlay *overlay = context;
	LOCKED(overlay);
	struct prealloc *prealloc = overlay->prealloc;

	while (!prealloc->stopping) {
		if (prealloc->made == prealloc->ordered) {
			pthread_cond_wait(&prealloc->ordered_more, &overlay->lock);
			continue;
		}
		struct spare *spare = &prealloc->ring[prealloc->made % SPARES_MAX];

		spare->fd = UNLOCKED(overlay, content_create(overlay->store, spare->content));
		prealloc->made++;
	}
	return NULL;
}

static void start_making(struct overlay *overlay)
{
	overlay->prealloc = g_new0(struct prealloc, 1);
	pthread_cond_init(&overlay->prealloc->ordered_more, NULL);
	if (thread_start(&overlay->prealloc->thread, keep_making, overlay) < 0)
		g_free(g_steal_pointer(&overlay->prealloc));
}

static void order_more(struct prealloc *prealloc, struct counters *counters)
{
	while (prealloc->ordered - prealloc->taken < SPARES_MAX)
		prealloc->ring[prealloc->ordered++ % SPARES_MAX].content = counters->next_content++;
	pthread_cond_signal(&prealloc->ordered_more);
}

int prealloc_take(struct overlay *overlay, int64_t *content)
{
	if (++overlay->created == CREATED_BEFORE_SPARES)
		start_making(overlay);

	struct prealloc *prealloc = overlay->prealloc;
	if (!prealloc)
		return -EAGAIN;
	if (prealloc->ordered - prealloc->taken <= SPARES_MAX / 2)
		order_more(prealloc, &overlay->counters);
	if (prealloc->taken == prealloc->made)
		return -EAGAIN;

	const struct spare *spare = &prealloc->ring[prealloc->taken++ % SPARES_MAX];
	*content = spare->content;
	return spare->fd;
}

void overlay_drop_prealloc(struct overlay *overlay)
{
	overlay_lock(overlay);
	struct prealloc *prealloc = overlay->prealloc;

	overlay->created = 0;
	if (prealloc) {
		prealloc->stopping = true;
		pthread_cond_signal(&prealloc->ordered_more);
	}
	overlay_unlock(overlay);
	if (!prealloc)
		return;
	pthread_join(prealloc->thread, NULL);
	for (; prealloc->taken < prealloc->made; prealloc->taken++) {
		struct spare *spare = &prealloc->ring[prealloc->taken % SPARES_MAX];

		close_fd(&spare->fd);
		content_remove(overlay->store, spare->content);
	}
	g_free(g_steal_pointer(&overlay->prealloc));
}
