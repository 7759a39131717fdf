#include "changes/git_work.h" /* forward */
