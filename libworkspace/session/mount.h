#include "session/daemon.h" /* forward */
