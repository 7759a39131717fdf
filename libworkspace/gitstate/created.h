#include "changes/git_work.h" /* forward */
#include "gitstate/gitdir.h"  /* forward */
