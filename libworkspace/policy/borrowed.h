#include "policy/git_paths.h" /* forward */
