/* A bounded LRU cache of descriptors, one for each node, of its content or of its real file. */

#include "internal.h"

/* Well within the usual limit of 1,024 descriptors. */
#define FILES_MAX 512
#define HELD_FILES_MAX 256

struct open_file {
	int fd;
	struct remote_mount *mount; /* of a real file, or NULL */
	bool is_masked;             /* fd has the text of one moment */
	unsigned users;             /* borrowers, plus one while the file is in the cache */
	struct node *node;          /* NULL once it has left the cache */
	GQueue *queue;              /* overlay->files or overlay->held_files */
	GList link;
};

static void file_release(struct open_file *file)
{
	assert(file->users > 0);
	if (--file->users > 0)
		return;
	remote_close(file->mount, file->fd);
	g_free(file);
}

static void uncache(struct open_file *file)
{
	g_queue_unlink(file->queue, &file->link);
	file->node->file = NULL;
	file->node = NULL;
	file_release(file);
}

/*
 * A file of a guarded mount stays open only if it may not open again. And not even then if the
 * daemon's exit could hang in its close.
 */
static bool may_stay_open(const struct open_file *file)
{
	return !file->mount || (file->queue == &file->node->overlay->held_files &&
				!remote_close_may_hang(file->mount));
}

void file_return(struct open_file *file)
{
	if (file->node && file->users == 2 && (file->is_masked || !may_stay_open(file))) {
		file->users--;
		uncache(file);
	} else {
		file_release(file);
	}
}

static void cache(struct node *node, int fd)
{
	GQueue *files = &node->overlay->files;
	struct open_file *file = g_new(struct open_file, 1);

	*file = (struct open_file){ fd, NULL, false, 1, node, files, { .data = file } };
	if (files->length + node->overlay->held_files.length >= FILES_MAX)
		uncache(files->tail->data);
	node->file = file;
	g_queue_push_head_link(files, &file->link);
}

static void move_to_front(struct open_file *file, GQueue *queue)
{
	g_queue_unlink(file->queue, &file->link);
	g_queue_push_head_link(queue, &file->link);
	file->queue = queue;
}

void file_keep_open(struct node *node)
{
	struct overlay *overlay = node->overlay;

	if (node->file)
		move_to_front(node->file, &overlay->held_files);
	if (overlay->held_files.length > HELD_FILES_MAX)
		move_to_front(overlay->held_files.tail->data, &overlay->files);
}

void file_replace(struct node *node, int fd)
{
	node->fd_version++;
	if (node->file)
		uncache(node->file);
	if (fd >= 0)
		cache(node, fd);
}

/* Relocks. Opens a node's real file. Returns -ESTALE if that is gone, hidden or replaced. */
static int open_real(struct node *node, struct remote_mount **mount, bool *masked)
{
	struct overlay *overlay = node->overlay;
	g_autofree char *path = node_real_path(node);
	struct file_info real;

	if (!path)
		return -ESTALE;
	overlay_unlock(overlay);
	*mount = remote_mount_of(path);
	/* O_NONBLOCK, in case a FIFO has replaced the file. */
	scoped_fd fd = real_open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	int rc = fd < 0 ? fd : real_stat_at(fd, "", &real);
	if (rc == 0 && policy_access(overlay->rules.policy, path, real.mode) == ACCESS_HIDDEN) {
		remote_close(g_steal_pointer(mount), take_fd(&fd));
		fd = masked_open(overlay, path, &real);
		rc = MIN(fd, 0);
		*masked = true;
	}
	overlay_lock(overlay);

	if (rc != 0)
		return real_is_missing(rc) ? -ESTALE : rc;
	if (!S_ISREG(real.mode) || (node->real_ino && !node_matches(node, &real)))
		return -ESTALE;
	if (overlay->rules.trace)
		log_reading(overlay, path);
	return take_fd(&fd);
}

/* Relocks. Opens a node's content: read-only if it is shared or frozen. */
static int open_content(struct node *node)
{
	int64_t content = node->row->content;
	int flags = !content || node_owns_content(node) ? O_RDWR : O_RDONLY;

	return UNLOCKED(node->overlay, content_open_in_view(node->overlay->store, content, flags));
}

int file_borrow(struct node *node, struct open_file **file)
{
	assert_locked(node->overlay);
	while (!node->file) {
		uint32_t fd_version = node->fd_version;
		struct remote_mount *mount = NULL;
		bool masked = false;
		scoped_fd fd = node_reads_lower(node) ? open_real(node, &mount, &masked)
						      : open_content(node);

		if (fd_version != node->fd_version || node->file)
			continue;
		if (fd < 0)
			return fd;
		cache(node, take_fd(&fd));
		node->file->mount = mount;
		node->file->is_masked = masked;
	}
	*file = node->file;
	(*file)->users++;
	move_to_front(*file, (*file)->queue);
	return (*file)->fd;
}

int overlay_borrow_file(struct overlay *overlay, struct node *node, struct open_file **file)
{
	LOCKED(overlay);

	readdir_note_read(node);
	return S_ISREG(node->mode) ? file_borrow(node, file) : -EINVAL;
}

int overlay_borrow_once(struct overlay *overlay, struct node *node, struct open_file **file)
{
	LOCKED(overlay);
	bool was_open = node->file;
	int fd = S_ISREG(node->mode) ? file_borrow(node, file) : -EINVAL;

	if (fd >= 0 && !was_open && (*file)->queue == &overlay->files)
		uncache(*file);
	return fd;
}

struct remote_mount *overlay_file_mount(const struct open_file *file)
{
	return file->mount;
}

void overlay_return_file(struct overlay *overlay, struct open_file *file)
{
	LOCKED(overlay);

	file_return(file);
}
