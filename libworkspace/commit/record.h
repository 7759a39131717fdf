#include "commit/commit.h" /* forward */
