#include "policy/moved_secrets.h" /* forward */
