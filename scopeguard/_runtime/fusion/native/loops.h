/* The loops for what is no ufunc: casts and `where`. A type is NumPy's character for it. */
#pragma once

#include "program.h"

/* NULL if there is none. Equal types give a copy. */
Loop *find_cast(char from, char to);

/* Its operands are a bool and two values, each of which may be a scalar. */
Loop *find_where(intptr_t itemsize);
