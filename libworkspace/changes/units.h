#include "changes/groups.h" /* forward */
