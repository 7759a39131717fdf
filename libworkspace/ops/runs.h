#include "ops/history.h" /* forward */
