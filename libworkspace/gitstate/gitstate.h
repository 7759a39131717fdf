#include "changes/follow.h"        /* forward */
#include "changes/git_conflicts.h" /* forward */
#include "changes/git_work.h"      /* forward */
#include "gitstate/unpin.h"        /* forward */
