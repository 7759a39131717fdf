#include "changes/git_conflicts.h" /* forward */
