#include "changes/follow.h"        /* forward */
#include "changes/git_conflicts.h" /* forward */
