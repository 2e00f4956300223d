/* The library returns its errors; these programs choose to end on one. */

#ifndef REQUIRE_H
#define REQUIRE_H

#include <stdio.h>
#include <stdlib.h>
#include <twisted_clover.h>

#define REQUIRE(call)                                                                              \
    do {                                                                                           \
        if ((call) != TWC_OK) {                                                                    \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, twc_last_error());                  \
            exit(EXIT_FAILURE);                                                                    \
        }                                                                                          \
    } while (0)

#endif
