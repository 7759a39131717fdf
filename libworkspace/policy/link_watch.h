#pragma once

#include "policy/links.h"

/* A thread that says when to look for new links. It lasts as long as the process. */
struct link_watch;

/* Hands the lookout to policy_follow_new_links(). If it fails, it is called again. */
typedef int link_searcher(struct lookout lookout);

int link_watch_start(struct link_watch **out, link_searcher *search, struct ws_error *err);

/* Asks for a search, since other rules lead to other directories. */
void link_watch_renew(struct link_watch *watch);
