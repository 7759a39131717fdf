/* Makes checkpoints and finds them by number or label. A checkpoint copies no data. */

#include "base/io.h"
#include "ops/history.h"
#include "ops/inside.h"
#include "sandbox/hook_event.h"
#include "session/edit.h"

#include <assert.h>

#define INSIDE_CHECKPOINTS_MAX 200
#define HOOK_EVENT_SIZE_MAX (64 * 1024 * 1024)

bool checkpoint_is_number(const char *text)
{
	return *text && !text[strspn(text, "0123456789")];
}

static int check_label(const char *label, struct ws_error *err)
{
	if (checkpoint_is_number(label)) {
		ws_refuse(err, EINVAL, "cannot use '%s' as a label: it reads as a number", label);
		ws_hint(err, "Put a letter in it, as in 'v%s'.", label);
		return -EINVAL;
	}
	if (strlen(label) > LABEL_BYTES_MAX)
		return ws_refuse(err, EINVAL, "cannot use this label: it is longer than %d bytes",
				 LABEL_BYTES_MAX);
	return 0;
}

static bool is_from_sandbox(enum checkpoint_kind kind)
{
	return kind == CHECKPOINT_INSIDE || kind == CHECKPOINT_PROMPT || kind == CHECKPOINT_COMMAND;
}

static int log_checkpoint(struct store *store, const struct checkpoint *checkpoint, json_t *more)
{
	json_t *detail = json_pack("{sI so sb}", "checkpoint", (json_int_t)checkpoint->id, "label",
				   text_to_json(checkpoint->label), "inside",
				   is_from_sandbox(checkpoint->kind));

	if (more)
		json_object_update(detail, more);

	int64_t event = log_add(store, "checkpoint", 0, detail);
	return event < 0 ? (int)event : checkpoint_set_event(store, checkpoint->id, event);
}

int checkpoints_limit(struct store *store, enum checkpoint_kind kind)
{
	int64_t id = checkpoint_beyond(store, kind, INSIDE_CHECKPOINTS_MAX);
	scoped_checkpoint oldest = { 0 };
	scoped_checkpoint next = { 0 };

	if (id <= 0)
		return (int)id;
	int64_t next_id = checkpoint_beyond(store, kind, INSIDE_CHECKPOINTS_MAX - 1);
	int rc = checkpoint_get(store, id, &oldest);
	if (rc >= 0)
		rc = checkpoint_get(store, next_id, &next);
	return rc < 0 ? rc
		      : checkpoint_remove(store, id)
				?: gc_note_unheld(store, oldest.generation, next.generation);
}

/* Writes the checkpoint and its event in one transaction, and sets checkpoint->id. */
static int insert_checkpoint(struct store *store, struct checkpoint *checkpoint, json_t *detail)
{
	enum checkpoint_kind kind = checkpoint->kind;
	int rc = store_begin(store);

	if (rc < 0)
		return rc;
	checkpoint->id = checkpoint_insert(store, checkpoint->generation, kind, checkpoint->label);
	rc = (int)MIN(checkpoint->id, 0);
	if (rc == 0 && kind != CHECKPOINT_RUN)
		rc = log_checkpoint(store, checkpoint, detail);
	if (rc == 0 && is_from_sandbox(kind))
		rc = checkpoints_limit(store, kind);
	if (rc == 0)
		return store_commit(store, kind == CHECKPOINT_USER);
	store_abort(store);
	return rc;
}

int checkpoint_make(struct ws_workspace *ws, enum checkpoint_kind kind, const char *label,
		    json_t *detail, struct checkpoint *out, struct ws_error *err)
{
	int rc = label && kind == CHECKPOINT_USER ? check_label(label, err) : 0;

	assert(!ws_is_editing(ws));
	if (rc < 0)
		return rc;
	*out = (struct checkpoint){
		.time = time_now(),
		.kind = kind,
		.label = label && *label ? g_strdup(label) : NULL,
	};

	/* If gc drops the frozen generation before it has its checkpoint, freeze again. */
	do {
		out->generation = ws_freeze(ws, err);
		if (out->generation < 0)
			return (int)out->generation;
		rc = insert_checkpoint(ws->store, out, detail);
	} while (rc == -ESTALE);
	return rc < 0 ? store_fail(ws->store, err, rc, "cannot make a checkpoint") : 0;
}

int checkpoint_refuse_unknown(const char *name, struct ws_error *err)
{
	ws_refuse(err, ENOENT, "cannot find the checkpoint '%s' in this workspace", name);
	ws_hint(err, "'cowfs log' shows the numbers and labels.");
	return -ENOENT;
}

int checkpoint_lookup(struct store *store, const char *name, struct checkpoint *out,
		      struct ws_error *err)
{
	if (strcmp(name, "0") == 0) {
		*out = (struct checkpoint){ .generation = GENERATION_EMPTY };
		return 0;
	}

	/* A number is never looked up as a label, because the sandbox can choose labels. */
	int rc = checkpoint_is_number(name)
			 ? checkpoint_get(store, g_ascii_strtoll(name, NULL, 10), out)
			 : checkpoint_get_labelled(store, name, out);

	if (rc == 0 && !checkpoint_is_number(name)) {
		int64_t number = label_find(store, name, err);

		if (number < 0)
			return (int)number;
		rc = checkpoint_get(store, number, out);
	}
	if (rc != 0)
		return rc < 0 ? store_fail(store, err, rc, "cannot read the checkpoints") : 0;
	return checkpoint_refuse_unknown(name, err);
}

int64_t checkpoint_find(struct store *store, const char *name, struct ws_error *err)
{
	scoped_checkpoint checkpoint = { 0 };
	int rc = checkpoint_lookup(store, name, &checkpoint, err);

	return rc < 0 ? rc : checkpoint.generation;
}

static struct hook_event *read_hook_event(bool may_be_tool_call)
{
	g_autoptr(GBytes) json = NULL;

	/* If the event cannot be read, the checkpoint is still made. */
	read_to_end(STDIN_FILENO, HOOK_EVENT_SIZE_MAX, &json);
	return hook_event_parse(json, may_be_tool_call);
}

static int64_t checkpoint_outside(struct ws_workspace *ws, const char *label, bool is_hook,
				  struct ws_error *err)
{
	scoped_checkpoint made = { 0 };

	if (!ws->dir) {
		if (label)
			ws_warn(ws, NULL,
				"the label is not kept: this project has no workspace yet. "
				"Checkpoint 0 always means the empty one.");
		return 0;
	}

	int rc = checkpoint_make(ws, CHECKPOINT_USER, label, NULL, &made, err);
	if (rc == 0 && !is_hook)
		rc = ws_fsync(ws, NULL, err);
	return rc < 0 ? rc : made.id;
}

int64_t ws_checkpoint(struct ws_workspace *ws, const struct ws_checkpoint_options *options,
		      char **report, struct ws_error *err)
{
	if (ws && options->report) {
		ws_refuse(err, EINVAL, "cannot report on a run from outside its sandbox");
		ws_hint(err, "'cowfs status --since CHECKPOINT' lists what has changed.");
		return -EINVAL;
	}

	scoped(hook_event) event = options->is_hook ? read_hook_event(options->report) : NULL;
	const char *label = event ? event->label : options->label;
	if (ws)
		return checkpoint_outside(ws, label, options->is_hook, err);

	struct checkpoint_request request = {
		.kind = options->report ? CHECKPOINT_COMMAND : CHECKPOINT_INSIDE,
		.report = options->report,
		.label = label,
		.text = event ? event->text : label,
		.session = event ? event->session : NULL,
		.edited = event ? (const char *const *)event->edited->pdata : NULL,
	};
	if (event && event->is_prompt)
		request.kind = CHECKPOINT_PROMPT;

	g_autofree char *lines = NULL;
	int64_t number = inside_ask_checkpoint(&request, &lines, err);
	if (number >= 0 && *lines)
		*report = event ? hook_event_reply(event, lines) : g_steal_pointer(&lines);
	return number;
}
