#include "net/acl.h" /* forward */
