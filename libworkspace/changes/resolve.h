#include "changes/pathspec.h" /* forward */
