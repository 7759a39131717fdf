#include "apply/apply.h" /* forward */
