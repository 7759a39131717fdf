#pragma once

#include "verb.h"

#include <stdio.h>

void help_overview(FILE *out);
void help_verb(const struct verb *verb);
