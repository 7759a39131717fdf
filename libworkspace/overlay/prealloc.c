/*
 * Creates empty content files in advance, since creating one takes longer than a request does. A
 * thread starts once programs have made many files. Unused files are removed before each pause, in
 * which a checkpoint could freeze them.
 */

#include "internal.h"

#define CREATED_BEFORE_PREALLOC 64
#define RING_SIZE 32

struct prealloc_slot {
	int64_t content;
	int fd;
};

/* Guarded by overlay->lock. */
struct prealloc {
	pthread_t thread;
	pthread_cond_t ordered_more;
	bool stopping;

	/* Slots from taken up to made are ready; those from made up to ordered are pending. */
	struct prealloc_slot ring[RING_SIZE];
	uint64_t taken, made, ordered;
};

static void *prealloc_thread(void *context)
{
	struct overlay *overlay = context;
	LOCKED(overlay);
	struct prealloc *prealloc = overlay->prealloc;

	while (!prealloc->stopping) {
		if (prealloc->made == prealloc->ordered) {
			pthread_cond_wait(&prealloc->ordered_more, &overlay->lock);
			continue;
		}
		struct prealloc_slot *slot = &prealloc->ring[prealloc->made % RING_SIZE];

		slot->fd = UNLOCKED(overlay, content_create(overlay->store, slot->content));
		prealloc->made++;
	}
	return NULL;
}

static void prealloc_start(struct overlay *overlay)
{
	overlay->prealloc = g_new0(struct prealloc, 1);
	pthread_cond_init(&overlay->prealloc->ordered_more, NULL);
	if (thread_start(&overlay->prealloc->thread, prealloc_thread, overlay) < 0)
		g_free(g_steal_pointer(&overlay->prealloc));
}

static void order_more(struct prealloc *prealloc, struct counters *counters)
{
	while (prealloc->ordered - prealloc->taken < RING_SIZE)
		prealloc->ring[prealloc->ordered++ % RING_SIZE].content = counters->next_content++;
	pthread_cond_signal(&prealloc->ordered_more);
}

int prealloc_take(struct overlay *overlay, int64_t *content)
{
	if (++overlay->created == CREATED_BEFORE_PREALLOC)
		prealloc_start(overlay);

	struct prealloc *prealloc = overlay->prealloc;
	if (!prealloc)
		return -EAGAIN;
	if (prealloc->ordered - prealloc->taken <= RING_SIZE / 2)
		order_more(prealloc, &overlay->counters);
	if (prealloc->taken == prealloc->made)
		return -EAGAIN;

	const struct prealloc_slot *slot = &prealloc->ring[prealloc->taken++ % RING_SIZE];
	*content = slot->content;
	return slot->fd;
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
		struct prealloc_slot *slot = &prealloc->ring[prealloc->taken % RING_SIZE];

		close_fd(&slot->fd);
		content_remove(overlay->store, slot->content);
	}
	g_free(g_steal_pointer(&overlay->prealloc));
}
