#include "ops/history.h"
#include "store/checkpoints.h"

int64_t record_edit(struct store *store, const char *verb, int64_t generation, json_t *detail)
{
	int64_t number = checkpoint_insert(store, generation - 1, CHECKPOINT_EDIT, NULL);

	if (number < 0) {
		json_decref(detail);
		return number;
	}
	json_object_set_new(detail, "checkpoint", json_integer(number));

	int64_t event = log_add(store, verb, generation, detail);
	return event < 0 ? event : number;
}

json_t *record_paths(const char *const *paths)
{
	json_t *array = json_array();

	for (; paths && *paths; paths++) {
		g_autofree char *valid = g_utf8_make_valid(*paths, -1);

		json_array_append_new(array, json_string(valid));
	}
	return array;
}

int64_t event_number(const struct event *event, const char *key)
{
	return json_integer_value(json_object_get(event->detail, key));
}

bool event_flag(const struct event *event, const char *key)
{
	return json_is_true(json_object_get(event->detail, key));
}

bool is_expired(int64_t time)
{
	return time < time_now() - UNDO_DAYS * NS_PER_DAY;
}

static int compare_events(const void *a, const void *b)
{
	int64_t first = (*(struct event *const *)a)->id, second = (*(struct event *const *)b)->id;

	return (first > second) - (first < second);
}

int undoable_events(struct store *store, GPtrArray **out)
{
	static const char *const verbs[] = { "apply", "discard", "sync", "rollback" };
	g_autoptr(GPtrArray) all = NULL;
	/* The applies that a fork knows of from before it was made are not its own. */
	int64_t first = fork_point(store);

	for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
		GPtrArray *events = NULL;
		int rc = first < 0 ? (int)first : log_read_after(store, verbs[i], first, &events);

		if (rc < 0)
			return rc;
		if (all)
			g_ptr_array_extend_and_steal(all, events);
		else
			all = events;
	}
	for (guint i = all->len; i-- > 0;) {
		const struct event *event = all->pdata[i];

		if (event->undone || is_expired(event->time) || event_flag(event, "passed"))
			g_ptr_array_remove_index_fast(all, i);
	}
	g_ptr_array_sort(all, compare_events);
	*out = g_steal_pointer(&all);
	return 0;
}
