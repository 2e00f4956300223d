/* Host fields by formula, in QUDA's orders. Their values do not depend on the number of ranks. */

#ifndef FIELDS_H
#define FIELDS_H

#include <complex.h>

/* The lattice is EXTENT^4, and is split along z. */
enum { EXTENT = 4, MOST_SITES = EXTENT * EXTENT * EXTENT * EXTENT };

/* The extents of this rank, its sites, and where it begins in z. */
extern int local[4], sites, first_z;

/* SU(3) links times exp(i pi theta / EXTENT), and times `sign` on the last time links. */
void fill_links(double complex *links[4], int seed, const double theta[4], int sign);

/* Noise as [parity][flavour][site], on both parities or only the odd one. */
void fill_spinors(double complex *spinors, int seed, int parities, int flavours);

/* The real inner product over all ranks with the noise of another seed. */
double project_spinors(const double complex *spinors, int parities, int flavours);
double project_momenta(double *momenta[4]);

/* The norm of a - b over that of b, on all ranks. */
double distance(const double complex *a, const double complex *b, int count);

#endif
