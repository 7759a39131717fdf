/*
 * The mounted view: the overlay, its FUSE connection and its threads. Only view_save() and
 * view_open_contents() may be called while another call is in progress.
 */

#include "events.h"

#include "policy/options.h"

static struct {
	struct served served;
	struct policy *policy;
	struct fuse_session *session;
	struct workers *workers;
	bool is_preload_paused;
} view;

static struct overlay_rules rules_of(const struct policy *policy)
{
	return (struct overlay_rules){ policy, policy_max_size(policy),
				       policy_switch(policy, OPTION_TRACE) };
}

/* A traced run must find no data cached, since only a request shows that a file is read. */
static bool wants_preload(const struct policy *policy)
{
	return !policy_switch(policy, OPTION_TRACE) &&
	       (!policy_setting(policy, OPTION_PRELOAD) || policy_switch(policy, OPTION_PRELOAD));
}

static int open_overlay(const struct view_setup *setup, struct ws_error *err)
{
	const struct overlay_rules rules = rules_of(view.policy);
	const struct overlay_observer observer = { notifier_add,      &view.served,
						   prefetch_add,      prefetch_add_later,
						   prefetch_add_stat, follower_note,
						   events_add };
	scoped(store) store = NULL;
	int rc = store_open(&store, setup->dir, setup->content_dir, err);

	return rc < 0 ? rc
		      : overlay_open(&view.served.overlay, store, setup->project, &rules, &observer,
				     err);
}

int view_mount(const struct view_setup *setup, struct policy *policy, struct ws_error *err)
{
	prefetch_prepare(setup->mountpoint);
	preload_prepare(setup);
	events_prepare(setup);
	follower_prepare(setup->dir);
	view.policy = policy;
	int rc = open_overlay(setup, err);
	if (rc == 0)
		rc = connection_mount(&view.session, &request_handlers, &view.served,
				      setup->mountpoint, setup->allow_other, err);
	if (rc < 0)
		return rc;

	rc = notifier_start(&view.served, fuse_session_fd(view.session), err)
		     ?: workers_start(&view.workers, view.session, err) ?: events_start(view.served.overlay, err);
	if (rc < 0)
		fuse_session_unmount(view.session);
	else if (wants_preload(policy))
		preload_start();
	return rc;
}

int view_save(struct ws_error *err)
{
	workers_drain(view.workers);
	return overlay_save(view.served.overlay, false, err);
}

static void resume_requests(void)
{
	workers_resume(view.workers);
	events_resume();
	if (view.is_preload_paused && wants_preload(view.policy))
		preload_start();
}

int view_pause(struct ws_error *err)
{
	/* An unanswered read keeps its pages locked, and a killed daemon could hang on them. */
	view.is_preload_paused = preload_stop();
	events_pause();

	/* Most of the saving can be done while programs still run. */
	overlay_save(view.served.overlay, false, NULL);
	workers_pause(view.workers);
	overlay_drop_prealloc(view.served.overlay);

	int rc = overlay_save(view.served.overlay, false, err);
	if (rc < 0)
		resume_requests();
	return rc;
}

void view_prepare_run(void)
{
	overlay_restart_log(view.served.overlay);
	overlay_catch_up(view.served.overlay);
	notifier_wait();
}

void view_restart_space(void)
{
	overlay_restart_space(view.served.overlay);
}

void view_open_contents(GArray *contents)
{
	overlay_open_contents(view.served.overlay, contents);
}

void view_outward_links(GStrvBuilder *paths)
{
	overlay_outward_links(view.served.overlay, paths);
}

int view_resume(struct ws_error *err)
{
	/* Before the reload, the layer still covers what an apply wrote, so that raises no event.
	 */
	overlay_catch_up(view.served.overlay);
	int rc = overlay_reload(view.served.overlay, err);

	resume_requests();
	overlay_catch_up(view.served.overlay);
	notifier_wait();
	workers_drain(view.workers);
	overlay_reloaded(view.served.overlay);
	return rc;
}

int view_set_policy(struct policy *policy, struct ws_error *err)
{
	const struct overlay_rules rules = rules_of(policy);
	scoped(policy) unused = policy;

	if (!wants_preload(policy))
		view_stop_own_use();
	int rc = view_pause(err);
	if (rc < 0)
		return rc;
	rc = overlay_set_rules(view.served.overlay, &rules);
	unused = view.policy;
	view.policy = policy;
	workers_resume(view.workers);
	events_resume();
	notifier_wait();
	/* New rules have emptied the kernel's caches. */
	if (wants_preload(policy))
		preload_start();
	return rc < 0 ? ws_fail(err, rc, "cannot measure the layer") : 0;
}

void view_stop_own_use(void)
{
	prefetch_cancel();
	preload_stop();
	events_rest();
}

int view_unmount(struct ws_error *err)
{
	/* An unanswered read would keep its pages locked, and the notifier could hang on them. */
	view_stop_own_use();
	events_pause();
	workers_pause(view.workers);

	int rc = overlay_finish(view.served.overlay, err);
	fuse_session_unmount(view.session);
	return rc;
}
