// C++ takes a const source with no cast, and the library does not write to it: it is read-only.

#include <cmath>

#include "../examples/c/require.h"

int main() {
    static const double source[24 * 16] = {3, 4};
    static const double half_clover[72] = {0.5, 0.5, 0.5, 0.5, 0.5, 0.5};
    const twc_array array{source, 24 * 16, TWC_F64, TWC_HOST};

    twc_device *device;
    twc_lattice *lattice;
    twc_spinor *b;
    double squared, result[24];
    REQUIRE(twc_device_open("cpu", &device));
    REQUIRE(twc_lattice_create(device, {2, 2, 2, 2}, nullptr, &lattice));
    REQUIRE(twc_spinor_create(lattice, TWC_F64, TWC_ALL, 1, &b));
    REQUIRE(twc_spinor_import(b, &array, 1));
    REQUIRE(twc_spinor_norm_squared(b, &squared, 1));

    const twc_quda_field clover{{half_clover, 72, TWC_F64, TWC_HOST}, {}, 1};
    const twc_quda_field input{{source, 24, TWC_F64, TWC_HOST}, {}, 1};
    const twc_quda_field output{{result, 24, TWC_F64, TWC_HOST}, {}, 1};
    REQUIRE(twc_quda_twist(device, &clover, 1, 0, &input, &output));

    twc_spinor_destroy(b);
    twc_lattice_destroy(lattice);
    twc_device_destroy(device);
    // This C is a chiral projector, whose diagonal is 1 / 2 in the UKQCD basis.
    return squared == 25 && std::fabs(result[0] - 1.5) < 1e-15 ? EXIT_SUCCESS : EXIT_FAILURE;
}
