#include "changes/patch.h"

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/database.h"

#include <zlib.h>

bool change_has_hidden_base(const struct changes *changes, const struct change *change)
{
	const char *path = change->old_path ?: change->path;

	return (change->flags & FLAG_SECRET) && change->old->mode && !changes->is_between &&
	       policy_access(changes->diff->policy, path, change->old->mode) == ACCESS_HIDDEN;
}

struct file_comparison compare_change(const struct changes *changes, const struct change *change,
				      const struct ws_diff_options *options)
{
	struct store *store = changes->diff->store;
	g_autoptr(GBytes) old = NULL;
	g_autoptr(GBytes) new = NULL;

	if (!version_has_content(change->old) && !version_has_content(change->new))
		return (struct file_comparison){ .body = BODY_SAME };
	if (change_has_hidden_base(changes, change))
		return (struct file_comparison){ .body = BODY_HIDDEN };
	if (version_same_data(store, change->old, change->new) == 1)
		return (struct file_comparison){ .body = BODY_SAME };

	if (MAX(change->old->size, change->new->size) > MERGE_SIZE_MAX)
		return (struct file_comparison){ .body = BODY_HUGE };

	int rc = version_has_content(change->old) ? version_read(store, change->old, &old) : 0;

	if (rc == 0 && version_has_content(change->new))
		rc = version_read(store, change->new, &new);
	if (rc < 0)
		return (struct file_comparison){ .body = rc == -EFBIG ? BODY_HUGE : BODY_LOST };
	if (!options->as_text && (lines_are_binary(old) || lines_are_binary(new)))
		return (struct file_comparison){ .body = BODY_BINARY };
	return (struct file_comparison){ BODY_TEXT, hunks_between_with(old, new, options) };
}

void file_comparison_clear(struct file_comparison *comparison)
{
	g_clear_pointer(&comparison->hunks, hunks_free);
}

#define BLOCK_SIZE ((size_t)128 * 1024)
#define BYTES_PER_LINE 52

typedef void block_taker(const unsigned char *data, size_t size, void *context);

static int64_t size_of(const struct version *version)
{
	if (S_ISLNK(version->mode))
		return (int64_t)strlen(version->target);
	return S_ISREG(version->mode) ? version->size : 0;
}

/* Passes a file's bytes or a symlink's target to take, a block at a time. */
static int each_block(struct store *store, const struct version *version, block_taker *take,
		      void *context)
{
	int64_t size = size_of(version);

	if (S_ISLNK(version->mode))
		take((const unsigned char *)version->target, size, context);
	if (!S_ISREG(version->mode) || !size)
		return 0;

	g_autofree unsigned char *block = g_malloc(BLOCK_SIZE);
	scoped_fd fd = version_open(store, version);
	if (fd < 0)
		return fd;
	for (int64_t at = 0; at < size;) {
		ssize_t got = read_all_at(fd, block, MIN(BLOCK_SIZE, (uint64_t)(size - at)), at);

		if (got <= 0)
			return got < 0 ? (int)got : -ESTALE;
		take(block, got, context);
		at += got;
	}
	return 0;
}

static void hash_block(const unsigned char *data, size_t size, void *checksum)
{
	g_checksum_update(checksum, data, (gssize)size);
}

/* The version's blob id in hex, as a new string; zeros if it is absent; NULL if unreadable. */
static char *blob_id(struct store *store, const struct version *version, GChecksumType hash)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(hash);
	g_autofree char *header = g_strdup_printf("blob %" G_GINT64_FORMAT, size_of(version));

	if (!version->mode)
		return g_strnfill(2 * g_checksum_type_get_length(hash), '0');
	hash_block((const unsigned char *)header, strlen(header) + 1, checksum);
	if (each_block(store, version, hash_block, checksum) < 0)
		return NULL;
	return g_strdup(g_checksum_get_string(checksum));
}

/* Deflates, and writes the result in lines of base 85. */
struct literal_encoder {
	z_stream stream;
	unsigned char pending[BYTES_PER_LINE * 256];
	const struct line_sink *sink;
};

static void encode_line(const unsigned char *data, size_t size, const struct line_sink *sink)
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
				     "abcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
	char text[1 + BYTES_PER_LINE / 4 * 5];
	size_t length = 0;

	text[length++] = digits[9 + size]; /* A to z encode the lengths 1 to 52 */
	for (size_t at = 0; at < size; at += 4, length += 5) {
		uint32_t word = 0;

		for (size_t i = at; i < at + 4; i++)
			word = word << 8 | (i < size ? data[i] : 0);
		for (size_t i = 5; i-- > 0; word /= 85)
			text[length + i] = digits[word % 85];
	}
	sink->take(
		&(struct diff_line){
			.kind = LINE_NOTE, .mark = "", .text = text, .length = length },
		sink->context);
}

/* Encodes the deflated bytes so far, and empties the buffer. */
static void drain(struct literal_encoder *encoder)
{
	size_t size = sizeof(encoder->pending) - encoder->stream.avail_out;

	for (size_t at = 0; at < size; at += BYTES_PER_LINE)
		encode_line(encoder->pending + at, MIN(BYTES_PER_LINE, size - at), encoder->sink);
	encoder->stream.next_out = encoder->pending;
	encoder->stream.avail_out = sizeof(encoder->pending);
}

static void deflate_block(const unsigned char *data, size_t size, void *context)
{
	struct literal_encoder *encoder = context;

	encoder->stream.next_in = (unsigned char *)data;
	encoder->stream.avail_in = size;
	while (encoder->stream.avail_in && deflate(&encoder->stream, Z_NO_FLUSH) == Z_OK)
		if (!encoder->stream.avail_out)
			drain(encoder);
}

/* Renders one half of a binary patch. If reading fails it ends early, and git refuses it. */
static int render_literal(struct store *store, const struct version *version,
			  const struct line_sink *sink)
{
	struct literal_encoder encoder = { .sink = sink };

	if (deflateInit(&encoder.stream, Z_BEST_SPEED) != Z_OK)
		return -ENOMEM;
	encoder.stream.next_out = encoder.pending;
	encoder.stream.avail_out = sizeof(encoder.pending);

	line_sink_printf(sink, LINE_NOTE, "literal %" G_GINT64_FORMAT, size_of(version));
	int rc = each_block(store, version, deflate_block, &encoder);
	while (deflate(&encoder.stream, Z_FINISH) == Z_OK)
		drain(&encoder);
	drain(&encoder);
	deflateEnd(&encoder.stream);
	line_sink_printf(sink, LINE_NOTE, "%s", "");
	return rc;
}

/* People get a summary in place of more changed text than this. */
#define READABLE_SIZE_MAX ((size_t)1024 * 1024)

#define SHORT_ID 12

/* The context for rendering one file of a patch. */
struct file_patch {
	const struct changes *changes;
	const struct change *change;
	const struct patch_style *style;
	const struct line_sink *sink;
	const char *old_name, *new_name; /* as on the "diff --git" line */
};

char *ws_path_label(const struct ws_workspace *ws, const char *path)
{
	const char *in_project = path_below(path, ws->project);

	/* A directory called ~ in the project must not pass for home. */
	if (in_project && *in_project)
		return g_strconcat(*in_project == '~' ? "./" : "", in_project, NULL);
	if (in_project)
		return g_strdup(".");
	return path_abbreviate(path, ws->places.home);
}

static void add_reason(GString *out, const char *flag, const char *reason)
{
	g_string_append_printf(out, "%s%s: %s", out->len ? "; " : "", flag, reason);
}

char *change_warning(const struct change *change)
{
	GString *out = g_string_new(NULL);

	if (change->flags & FLAG_AUTORUN)
		add_reason(out, "autorun", change->why_autorun);
	if (change->flags & FLAG_SECRET)
		add_reason(out, "secret", "replaces or joins hidden files");
	if (change->flags & FLAG_CONFLICT)
		add_reason(out, "conflict", change->why_conflict);
	if (change->flags & FLAG_DESTROYS)
		add_reason(out, "destroys",
			   change->new->mode ? "removes what git lacks" : "git has no copy");
	return g_string_free(out, false);
}

/* The path as a patch header spells it, with prefix and quotes, in a new string. */
static char *name_of(const struct file_patch *patch, const char *prefix, const char *path)
{
	const struct ws_workspace *ws = patch->changes->ws;
	const char *in_project = path_below(path, ws->project);
	g_autofree char *name = patch->style->options.for_people ? ws_path_label(ws, path)
								 : g_strdup(in_project ?: path + 1);
	bool is_rooted = patch->style->options.for_people && !in_project;
	g_autofree char *whole = g_strconcat(is_rooted ? "" : prefix, name, NULL);

	return text_quote_path(whole);
}

/* git keeps one bit of the permissions. */
static unsigned git_mode(uint32_t mode)
{
	if (!S_ISREG(mode))
		return mode & S_IFMT;
	return S_IFREG | (mode & S_IXUSR ? 0755 : 0644);
}

static void render_modes(const struct file_patch *patch)
{
	const struct line_sink *sink = patch->sink;
	uint32_t old = patch->change->old->mode, new = patch->change->new->mode;
	bool is_exact = patch->style->options.for_people || git_mode(old) == git_mode(new);
	bool is_special = patch->style->options.for_people && ((S_ISUID | S_ISGID) & new);

	if (!old) {
		line_sink_printf(sink, LINE_HEADER, "new file mode %06o",
				 is_special ? new : git_mode(new));
	} else if (!new) {
		line_sink_printf(sink, LINE_HEADER, "deleted file mode %06o", git_mode(old));
	} else if (old != new) {
		line_sink_printf(sink, LINE_HEADER, "old mode %06o",
				 is_exact ? old : git_mode(old));
		line_sink_printf(sink, LINE_HEADER, "new mode %06o",
				 is_exact ? new : git_mode(new));
	}
}

static void render_rename(const struct file_patch *patch, const struct file_comparison *compared)
{
	g_autofree char *from = name_of(patch, "", patch->change->old_path);
	g_autofree char *to = name_of(patch, "", patch->change->path);
	const struct hunks *hunks = compared->hunks;

	if (compared->body == BODY_SAME)
		line_sink_printf(patch->sink, LINE_HEADER, "similarity index 100%%");
	else if (hunks)
		line_sink_printf(patch->sink, LINE_HEADER, "similarity index %u%%",
				 100 * (hunks->old.count - hunks->removed) /
					 MAX(1, MAX(hunks->old.count, hunks->new.count)));
	line_sink_printf(patch->sink, LINE_HEADER, "rename from %s", from);
	line_sink_printf(patch->sink, LINE_HEADER, "rename to %s", to);
}

/* Renders the "index" line with ids of length digits. Returns whether both sides could be read. */
static bool render_ids(const struct file_patch *patch, int length)
{
	struct store *store = patch->changes->diff->store;
	const struct change *change = patch->change;
	g_autofree char *old = blob_id(store, change->old, patch->style->hash);
	g_autofree char *new = blob_id(store, change->new, patch->style->hash);
	g_autofree char *mode = change->old->mode == change->new->mode
					? g_strdup_printf(" %06o", git_mode(change->old->mode))
					: g_strdup("");

	if (old && new)
		line_sink_printf(patch->sink, LINE_HEADER, "index %.*s..%.*s%s", length, old,
				 length, new, mode);
	return old && new;
}

static void render_file_line(const struct file_patch *patch, const char *mark, const char *name)
{
	/* The tab tells patch(1) where a name with spaces ends. */
	bool needs_tab = !patch->style->options.for_people && strchr(name, ' ');

	line_sink_printf(patch->sink, LINE_HEADER, "%s %s%s", mark, name, needs_tab ? "\t" : "");
}

static const char *side_name(const struct version *version, const char *name)
{
	return version->mode ? name : "/dev/null";
}

static void render_text(const struct file_patch *patch, const struct hunks *hunks)
{
	if (!hunks->list->len)
		return;
	render_file_line(patch, "---", side_name(patch->change->old, patch->old_name));
	render_file_line(patch, "+++", side_name(patch->change->new, patch->new_name));
	for (guint i = 0; i < hunks->list->len; i++)
		hunks_render(hunks, i, patch->sink);
}

static const char *why_missing(const struct file_patch *patch, enum body body)
{
	const struct store *store = patch->changes->diff->store;

	if (version_is_lost(store, patch->change->old) ||
	    version_is_lost(store, patch->change->new))
		return VERSION_LOST;
	if (body == BODY_HIDDEN)
		return "the real file is hidden";
	return "the real file that held it has changed, or cannot be read";
}

/* Renders the content for git apply. Returns NULL, or why the content is missing. */
static const char *render_for_git(const struct file_patch *patch,
				  const struct file_comparison *compared)
{
	struct store *store = patch->changes->diff->store;
	const struct version *old = patch->change->old, *new = patch->change->new;

	if (compared->body == BODY_SAME)
		return NULL;
	if (compared->body == BODY_TEXT) {
		render_ids(patch, SHORT_ID);
		render_text(patch, compared->hunks);
		return NULL;
	}
	const char *missing = why_missing(patch, compared->body);

	if (MAX(old->size, new->size) > PATCH_SIZE_MAX) {
		missing = "it is larger than 1 GiB";
	} else if ((compared->body == BODY_BINARY || compared->body == BODY_HUGE) &&
		   render_ids(patch, G_MAXINT)) {
		line_sink_printf(patch->sink, LINE_NOTE, "GIT binary patch");
		bool is_whole = render_literal(store, new, patch->sink) == 0 &&
				render_literal(store, old, patch->sink) == 0;
		return is_whole ? NULL : missing;
	}
	/* git refuses this line, where it would take a bare header for an empty file. */
	line_sink_printf(patch->sink, LINE_NOTE, "Binary files %s and %s differ",
			 side_name(old, patch->old_name), side_name(new, patch->new_name));
	return missing;
}

static size_t changed_size(const struct hunks *hunks)
{
	size_t total = 0, old, new;

	for (guint i = 0; i < hunks->edits->len; i++) {
		const struct edit *edit = &g_array_index(hunks->edits, struct edit, i);

		lines_span(&hunks->old, edit->old_start, edit->old_count, &old);
		lines_span(&hunks->new, edit->new_start, edit->new_count, &new);
		total += old + new;
	}
	return total;
}

static void render_sizes(const struct file_patch *patch, const char *what)
{
	const struct version *old = patch->change->old, *new = patch->change->new;
	g_autofree char *before = g_format_size_full(old->size, G_FORMAT_SIZE_IEC_UNITS);
	g_autofree char *after = g_format_size_full(new->size, G_FORMAT_SIZE_IEC_UNITS);

	if (old->mode && new->mode)
		line_sink_printf(patch->sink, LINE_NOTE, "%s: %s -> %s", what, before, after);
	else
		line_sink_printf(patch->sink, LINE_NOTE, "%s: %s", what,
				 new->mode ? after : before);
}

static void render_for_people(const struct file_patch *patch,
			      const struct file_comparison *compared)
{
	const struct hunks *hunks = compared->hunks;

	if (compared->body == BODY_BINARY)
		render_sizes(patch, "Binary file");
	else if (compared->body == BODY_HUGE || (hunks && !patch->style->options.as_text &&
						 changed_size(hunks) > READABLE_SIZE_MAX))
		render_sizes(patch, "Too large to show");
	else if (hunks)
		render_text(patch, hunks);
	else if (compared->body != BODY_SAME)
		line_sink_printf(patch->sink, LINE_NOTE, "Not shown: %s",
				 why_missing(patch, compared->body));
	else if (change_is_dir(patch->change))
		line_sink_printf(patch->sink, LINE_NOTE, "Empty directory");
	else if (!version_has_content(patch->change->old) &&
		 !version_has_content(patch->change->new))
		line_sink_printf(patch->sink, LINE_NOTE, "Pipe, socket or device");
}

/* Renders one "diff --git" header and what follows it. Returns as patch_render() does. */
static const char *render_diff(struct file_patch patch, const struct change *change)
{
	if (!patch.style->options.for_people && !version_has_content(change->old) &&
	    !version_has_content(change->new))
		return NULL;

	g_autofree char *old_name = name_of(&patch, "a/", change->old_path ?: change->path);
	g_autofree char *new_name = name_of(&patch, "b/", change->path);
	scoped_file_comparison compared =
		compare_change(patch.changes, change, &patch.style->options);

	patch.change = change;
	patch.old_name = old_name;
	patch.new_name = new_name;
	line_sink_printf(patch.sink, LINE_HEADER, "diff --git %s %s", old_name, new_name);
	render_modes(&patch);
	if (change->old_path)
		render_rename(&patch, &compared);
	if (!patch.style->options.for_people)
		return render_for_git(&patch, &compared);

	g_autofree char *warning = change_warning(change);
	if (*warning)
		line_sink_printf(patch.sink, LINE_WARNING, "! %s", warning);
	render_for_people(&patch, &compared);
	return NULL;
}

static const char *render_file(struct file_patch patch, const struct change *change)
{
	struct change removal = *change, addition = *change;

	if (change->kind != CHANGE_RETYPED)
		return render_diff(patch, change);

	/* A patch cannot change a file's type. */
	removal.new = addition.old = &no_version;
	addition.flags &= ~FLAG_DESTROYS;
	const char *missing = render_diff(patch, &removal);
	return render_diff(patch, &addition) ?: missing;
}

/* Renders the changes to the logs of the database at path, which may hold its newest rows. */
static const char *render_logs(struct file_patch patch, const char *path)
{
	const char *missing = NULL;

	for (int i = 0; path && i < SIDECARS; i++) {
		g_autofree char *sidecar = database_sidecar_path(path, i);
		const struct change *log = changes_find_log(patch.changes, sidecar);

		if (log)
			missing = render_file(patch, log) ?: missing;
	}
	return missing;
}

const char *patch_render(const struct changes *changes, const struct change *change,
			 const struct patch_style *style, const struct line_sink *sink)
{
	const struct file_patch patch = { .changes = changes, .style = style, .sink = sink };

	if (!change->is_database)
		return render_file(patch, change);

	/* git refuses a header that changes nothing. */
	bool is_skipped = !style->options.for_people && change->kind == CHANGE_MODIFIED &&
			  versions_agree(changes->diff->store, change->old, change->new);
	const char *missing = is_skipped ? NULL : render_file(patch, change);

	missing = render_logs(patch, change->old_path) ?: missing;
	return render_logs(patch, change->path) ?: missing;
}
