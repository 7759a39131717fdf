#include "policy/hosts.h"

#include "base/dirs.h"
#include "base/io.h"
#include "base/path.h"
#include "base/real.h"

#include <sys/file.h>

#define RECORD_MAX (1 << 20)

/* The record is a file with one host a line, in the state directory, out of the sandbox's reach. */
struct allowed {
	char *dir, *path;
	struct fingerprint read; /* of the file that hosts came from */
	GPtrArray *hosts;
};

struct allowed *allowed_open(const struct places *places, const char *project)
{
	struct allowed *allowed = g_new0(struct allowed, 1);
	g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, project, -1);

	allowed->dir = path_join(places->state, "allowed");
	allowed->path = path_join(allowed->dir, name);
	allowed->hosts = g_ptr_array_new_null_terminated(1, g_free, true);
	return allowed;
}

void allowed_close(struct allowed *allowed)
{
	g_ptr_array_unref(allowed->hosts);
	g_free(allowed->path);
	g_free(allowed->dir);
	g_free(allowed);
}

const char *allowed_path(const struct allowed *allowed)
{
	return allowed->path;
}

static int read_record(struct allowed *allowed)
{
	scoped_fd fd = real_open(allowed->path, O_RDONLY);
	g_autoptr(GBytes) content = NULL;
	int rc = fd < 0 ? fd : read_to_end(fd, RECORD_MAX, &content);

	g_ptr_array_set_size(allowed->hosts, 0);
	allowed->read = (struct fingerprint){ 0 };
	if (rc < 0 || !g_bytes_get_size(content))
		return rc == -ENOENT ? 0 : rc;

	g_auto(GStrv) lines = g_strsplit(g_bytes_get_data(content, NULL), "\n", 0);
	struct host host;

	for (char **line = lines; *line; line++)
		if (host_parse(&host, *line, NULL) == 0)
			g_ptr_array_add(allowed->hosts, host_format(&host));
	return 0;
}

const char *const *allowed_hosts(struct allowed *allowed)
{
	struct file_info info;

	if (real_stat_at(AT_FDCWD, allowed->path, &info) < 0) {
		g_ptr_array_set_size(allowed->hosts, 0);
		allowed->read = (struct fingerprint){ 0 };
	} else if (!fingerprint_matches(&allowed->read, &info) && read_record(allowed) == 0) {
		allowed->read = fingerprint_of(&info);
	}
	return (const char *const *)allowed->hosts->pdata;
}

static int write_record(const struct allowed *allowed, struct ws_error *err)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	for (guint i = 0; i < allowed->hosts->len; i++)
		g_string_append_printf(text, "%s\n", (char *)allowed->hosts->pdata[i]);
	if (g_file_set_contents_full(allowed->path, text->str, (gssize)text->len,
				     G_FILE_SET_CONTENTS_CONSISTENT, 0600, &error))
		return 0;
	return ws_refuse(err, EIO, "cannot record the allowed hosts: %s", error->message);
}

int allowed_set(struct allowed *allowed, const struct host *host, bool allow, struct ws_error *err)
{
	g_autofree char *text = host_format(host);
	guint index;
	int rc = dirs_make(allowed->dir, err);

	if (rc < 0)
		return rc;

	scoped_fd lock = real_open(allowed->dir, O_RDONLY | O_DIRECTORY);

	if (lock < 0 || flock(lock, LOCK_EX) < 0)
		return ws_fail(err, lock < 0 ? lock : errno, "cannot lock '%s'", allowed->dir);
	rc = read_record(allowed);
	if (rc < 0)
		return ws_fail(err, rc, "cannot read '%s'", allowed->path);

	bool present = g_ptr_array_find_with_equal_func(allowed->hosts, text, g_str_equal, &index);

	if (present == allow)
		return false;
	if (allow)
		g_ptr_array_add(allowed->hosts, g_steal_pointer(&text));
	else
		g_ptr_array_remove_index(allowed->hosts, index);
	rc = write_record(allowed, err);
	return rc < 0 ? rc : true;
}
