#include "git/objects.h" /* forward */
