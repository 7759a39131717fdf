#include "gitstate/unpin.h" /* forward */
