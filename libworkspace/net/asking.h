#pragma once

#include <stdbool.h>

/* Asks the user's watch about one run's blocked hosts, and folds repeated questions. Thread-safe.
 */
struct asking;

/* dir is the workspace's directory. */
struct asking *asking_new(const char *dir);
void asking_free(struct asking *asking);

/*
 * Whether the user allows name for this run. Requests with one name and remark share a question,
 * and a yes or a no stands. Returns false at once if no watch runs, or too many questions are open.
 * It is false after "always" too, since the allowlist then decides.
 */
bool asking_allows(struct asking *asking, const char *name, const char *remark);
