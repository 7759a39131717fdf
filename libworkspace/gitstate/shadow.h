#include "gitstate/safe_repo.h" /* forward */
