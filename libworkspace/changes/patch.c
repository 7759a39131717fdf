#include "changes/patch.h"

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/database.h"

#include <zlib.h>

static int read_side(struct store *store, const struct version *version, GBytes **out)
{
	return version_has_content(version) ? version_read(store, version, out) : 0;
}

/* A file can be hidden after the sandbox has touched it. */
static bool has_hidden_base(const struct changes *changes, const struct change *change)
{
	const char *path = change->old_path ?: change->path;

	return (change->flags & FLAG_SECRET) && change->old->mode && !changes->is_between &&
	       policy_access(changes->diff->policy, path, change->old->mode) == ACCESS_HIDDEN;
}

struct comparison compare_change(const struct changes *changes, const struct change *change,
				 bool as_text)
{
	struct store *store = changes->diff->store;
	g_autoptr(GBytes) old = NULL;
	g_autoptr(GBytes) new = NULL;

	if (!version_has_content(change->old) && !version_has_content(change->new))
		return (struct comparison){ .body = BODY_SAME };
	if (has_hidden_base(changes, change))
		return (struct comparison){ .body = BODY_HIDDEN };
	if (version_same_data(store, change->old, change->new) == 1)
		return (struct comparison){ .body = BODY_SAME };

	if (MAX(change->old->size, change->new->size) > MERGE_SIZE_MAX)
		return (struct comparison){ .body = BODY_HUGE };

	int rc = read_side(store, change->old, &old);
	if (rc == 0)
		rc = read_side(store, change->new, &new);
	if (rc < 0)
		return (struct comparison){ .body = rc == -EFBIG ? BODY_HUGE : BODY_LOST };
	if (!as_text && (lines_are_binary(old) || lines_are_binary(new)))
		return (struct comparison){ .body = BODY_BINARY };
	return (struct comparison){ BODY_TEXT, hunks_between(old, new) };
}

void comparison_clear(struct comparison *comparison)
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

static char *literal_id(struct store *store, const struct version *version, GChecksumType hash)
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
struct encoder {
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

	text[length++] = digits[9 + size]; /* A to z stand for 1 to 52 */
	for (size_t at = 0; at < size; at += 4, length += 5) {
		uint32_t word = 0;

		for (size_t i = at; i < at + 4; i++)
			word = word << 8 | (i < size ? data[i] : 0);
		for (size_t i = 5; i-- > 0; word /= 85)
			text[length + i] = digits[word % 85];
	}
	sink->take(&(struct diff_line){ LINE_NOTE, "", text, length }, sink->context);
}

static void drain(struct encoder *encoder)
{
	size_t size = sizeof(encoder->pending) - encoder->stream.avail_out;

	for (size_t at = 0; at < size; at += BYTES_PER_LINE)
		encode_line(encoder->pending + at, MIN(BYTES_PER_LINE, size - at), encoder->sink);
	encoder->stream.next_out = encoder->pending;
	encoder->stream.avail_out = sizeof(encoder->pending);
}

static void deflate_block(const unsigned char *data, size_t size, void *context)
{
	struct encoder *encoder = context;

	encoder->stream.next_in = (unsigned char *)data;
	encoder->stream.avail_in = size;
	while (encoder->stream.avail_in && deflate(&encoder->stream, Z_NO_FLUSH) == Z_OK)
		if (!encoder->stream.avail_out)
			drain(encoder);
}

static int literal_render(struct store *store, const struct version *version,
			  const struct line_sink *sink)
{
	struct encoder encoder = { .sink = sink };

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

static const struct version nothing;

/* One file's part of a patch. */
struct part {
	const struct changes *changes;
	const struct change *change;
	const struct patch_style *style;
	const struct line_sink *sink;
	const char *old_name, *new_name; /* as on the "diff --git" line */
};

char *patch_label(const struct ws_workspace *ws, const char *path)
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

char *patch_warning(const struct change *change)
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

static char *name_of(const struct part *part, const char *prefix, const char *path)
{
	const struct ws_workspace *ws = part->changes->ws;
	const char *in_project = path_below(path, ws->project);
	g_autofree char *name =
		part->style->for_people ? patch_label(ws, path) : g_strdup(in_project ?: path + 1);
	bool is_rooted = part->style->for_people && !in_project;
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

static void render_modes(const struct part *part)
{
	const struct line_sink *sink = part->sink;
	uint32_t old = part->change->old->mode, new = part->change->new->mode;
	bool is_exact = part->style->for_people || git_mode(old) == git_mode(new);
	bool is_special = part->style->for_people && ((S_ISUID | S_ISGID) & new);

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

static void render_rename(const struct part *part, const struct comparison *compared)
{
	g_autofree char *from = name_of(part, "", part->change->old_path);
	g_autofree char *to = name_of(part, "", part->change->path);
	const struct hunks *hunks = compared->hunks;

	if (compared->body == BODY_SAME)
		line_sink_printf(part->sink, LINE_HEADER, "similarity index 100%%");
	else if (hunks)
		line_sink_printf(part->sink, LINE_HEADER, "similarity index %u%%",
				 100 * (hunks->old.count - hunks->removed) /
					 MAX(1, MAX(hunks->old.count, hunks->new.count)));
	line_sink_printf(part->sink, LINE_HEADER, "rename from %s", from);
	line_sink_printf(part->sink, LINE_HEADER, "rename to %s", to);
}

/* Returns whether both sides could be read. */
static bool render_ids(const struct part *part, int length)
{
	struct store *store = part->changes->diff->store;
	const struct change *change = part->change;
	g_autofree char *old = literal_id(store, change->old, part->style->hash);
	g_autofree char *new = literal_id(store, change->new, part->style->hash);
	g_autofree char *mode = change->old->mode == change->new->mode
					? g_strdup_printf(" %06o", git_mode(change->old->mode))
					: g_strdup("");

	if (old && new)
		line_sink_printf(part->sink, LINE_HEADER, "index %.*s..%.*s%s", length, old, length,
				 new, mode);
	return old && new;
}

static void render_file_line(const struct part *part, const char *mark, const char *name)
{
	/* The tab tells patch(1) where a name with spaces ends. */
	bool needs_tab = !part->style->for_people && strchr(name, ' ');

	line_sink_printf(part->sink, LINE_HEADER, "%s %s%s", mark, name, needs_tab ? "\t" : "");
}

static const char *side_name(const struct version *version, const char *name)
{
	return version->mode ? name : "/dev/null";
}

static void render_text(const struct part *part, const struct hunks *hunks)
{
	if (!hunks->list->len)
		return;
	render_file_line(part, "---", side_name(part->change->old, part->old_name));
	render_file_line(part, "+++", side_name(part->change->new, part->new_name));
	for (guint i = 0; i < hunks->list->len; i++)
		hunks_render(hunks, i, part->sink);
}

static const char *why_missing(const struct part *part, enum body body)
{
	const struct store *store = part->changes->diff->store;

	if (version_is_lost(store, part->change->old) || version_is_lost(store, part->change->new))
		return VERSION_LOST;
	if (body == BODY_HIDDEN)
		return "the real file is hidden";
	return "the real file that held it has changed, or cannot be read";
}

static const char *render_for_git(const struct part *part, const struct comparison *compared)
{
	struct store *store = part->changes->diff->store;
	const struct version *old = part->change->old, *new = part->change->new;

	if (compared->body == BODY_SAME)
		return NULL;
	if (compared->body == BODY_TEXT) {
		render_ids(part, SHORT_ID);
		render_text(part, compared->hunks);
		return NULL;
	}
	const char *missing = why_missing(part, compared->body);

	if (MAX(old->size, new->size) > PATCH_SIZE_MAX) {
		missing = "it is larger than 1 GiB";
	} else if ((compared->body == BODY_BINARY || compared->body == BODY_HUGE) &&
		   render_ids(part, G_MAXINT)) {
		line_sink_printf(part->sink, LINE_NOTE, "GIT binary patch");
		bool is_whole = literal_render(store, new, part->sink) == 0 &&
				literal_render(store, old, part->sink) == 0;
		return is_whole ? NULL : missing;
	}
	/* git refuses this line, where it would take a bare header for an empty file. */
	line_sink_printf(part->sink, LINE_NOTE, "Binary files %s and %s differ",
			 side_name(old, part->old_name), side_name(new, part->new_name));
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

static void render_sizes(const struct part *part, const char *what)
{
	const struct version *old = part->change->old, *new = part->change->new;
	g_autofree char *before = g_format_size_full(old->size, G_FORMAT_SIZE_IEC_UNITS);
	g_autofree char *after = g_format_size_full(new->size, G_FORMAT_SIZE_IEC_UNITS);

	if (old->mode && new->mode)
		line_sink_printf(part->sink, LINE_NOTE, "%s: %s -> %s", what, before, after);
	else
		line_sink_printf(part->sink, LINE_NOTE, "%s: %s", what, new->mode ? after : before);
}

static void render_for_people(const struct part *part, const struct comparison *compared)
{
	const struct hunks *hunks = compared->hunks;

	if (compared->body == BODY_BINARY)
		render_sizes(part, "Binary file");
	else if (compared->body == BODY_HUGE ||
		 (hunks && !part->style->as_text && changed_size(hunks) > READABLE_SIZE_MAX))
		render_sizes(part, "Too large to show");
	else if (hunks)
		render_text(part, hunks);
	else if (compared->body != BODY_SAME)
		line_sink_printf(part->sink, LINE_NOTE, "Not shown: %s",
				 why_missing(part, compared->body));
	else if (change_is_dir(part->change))
		line_sink_printf(part->sink, LINE_NOTE, "Empty directory");
	else if (!version_has_content(part->change->old) && !version_has_content(part->change->new))
		line_sink_printf(part->sink, LINE_NOTE, "Pipe, socket or device");
}

static const char *render_part(struct part part, const struct change *change)
{
	if (!part.style->for_people && !version_has_content(change->old) &&
	    !version_has_content(change->new))
		return NULL;

	g_autofree char *old_name = name_of(&part, "a/", change->old_path ?: change->path);
	g_autofree char *new_name = name_of(&part, "b/", change->path);
	scoped_comparison compared = compare_change(part.changes, change, part.style->as_text);

	part.change = change;
	part.old_name = old_name;
	part.new_name = new_name;
	line_sink_printf(part.sink, LINE_HEADER, "diff --git %s %s", old_name, new_name);
	render_modes(&part);
	if (change->old_path)
		render_rename(&part, &compared);
	if (!part.style->for_people)
		return render_for_git(&part, &compared);

	g_autofree char *warning = patch_warning(change);
	if (*warning)
		line_sink_printf(part.sink, LINE_WARNING, "! %s", warning);
	render_for_people(&part, &compared);
	return NULL;
}

static const char *render_file(struct part part, const struct change *change)
{
	struct change removal = *change, addition = *change;

	if (change->kind != CHANGE_RETYPED)
		return render_part(part, change);

	/* A patch cannot change a file's type. */
	removal.new = addition.old = &nothing;
	addition.flags &= ~FLAG_DESTROYS;
	const char *missing = render_part(part, &removal);
	return render_part(part, &addition) ?: missing;
}

/* A database's newest rows may be in its log. */
static const char *render_logs(struct part part, const char *path)
{
	const char *missing = NULL;

	for (int side = 0; path && side < SIDE_FILES; side++) {
		g_autofree char *side_path = database_side_path(path, side);
		const struct change *log = changes_find_log(part.changes, side_path);

		if (log)
			missing = render_file(part, log) ?: missing;
	}
	return missing;
}

const char *patch_render(const struct changes *changes, const struct change *change,
			 const struct patch_style *style, const struct line_sink *sink)
{
	const struct part part = { .changes = changes, .style = style, .sink = sink };

	if (!change->is_database)
		return render_file(part, change);

	/* git refuses a header that changes nothing. */
	bool is_skipped = !style->for_people && change->kind == CHANGE_MODIFIED &&
			  versions_agree(changes->diff->store, change->old, change->new);
	const char *missing = is_skipped ? NULL : render_file(part, change);

	missing = render_logs(part, change->old_path) ?: missing;
	return render_logs(part, change->path) ?: missing;
}
