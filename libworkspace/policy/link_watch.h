#include "policy/links.h" /* forward */
