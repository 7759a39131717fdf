#include "policy/credentials.h" /* forward */
