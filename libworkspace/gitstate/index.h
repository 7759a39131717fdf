#include "changes/git_work.h"       /* forward */
#include "gitstate/index_changes.h" /* forward */
