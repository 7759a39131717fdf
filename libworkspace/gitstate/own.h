#include "gitstate/unapplied.h" /* forward */
