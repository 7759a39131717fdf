#include "commit/internal.h" /* forward */
