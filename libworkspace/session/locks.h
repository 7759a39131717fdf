#include "session/workspace.h" /* forward */
