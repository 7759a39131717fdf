#include "changes/internal.h" /* forward */
