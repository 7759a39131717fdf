#pragma once

/*
 * The library's public interface. A call that can fail returns a negative errno and fills err.
 * Arguments are borrowed for the call, and the caller frees what comes back through a pointer.
 * The library never prints: lines for people go to callbacks or into results. Paths and other
 * texts are raw, so escape them before printing.
 */

#include "workspace/apply.h"      /* ws_apply(), ws_review_start() */
#include "workspace/changes.h"    /* ws_status(), ws_diff() */
#include "workspace/checkpoint.h" /* ws_checkpoint() */
#include "workspace/compare.h"    /* ws_compare() */
#include "workspace/fetch.h"      /* ws_transport(), ws_fetch_serve() */
#include "workspace/history.h"    /* ws_discard(), ws_sync(), ws_undo(), ws_rollback(), ws_log() */
#include "workspace/inside.h"     /* ws_ask_outside(), ws_open_confined() */
#include "workspace/open.h"       /* ws_open(): start here */
#include "workspace/run.h"        /* ws_run(), ws_mount() */
#include "workspace/settings.h"   /* ws_list_policy(), ws_allow(), ws_doctor() */
#include "workspace/watch.h"      /* ws_watch() */
