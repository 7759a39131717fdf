#include "ops/run.h" /* forward */
