#include "ops/open.h" /* forward */
