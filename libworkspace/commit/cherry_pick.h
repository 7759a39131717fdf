#include "commit/worktree.h" /* forward */
