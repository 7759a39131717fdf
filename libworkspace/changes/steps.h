#include "changes/changes.h" /* forward */
