#include "git/revisions.h" /* forward */
