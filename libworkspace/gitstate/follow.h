#include "changes/follow.h" /* forward */
