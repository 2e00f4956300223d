/* Tests of the C interface on the CPU. They print nothing unless one fails. */

#include "check.h"

int main(void) {
    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", TWC_VERSION_MAJOR, TWC_VERSION_MINOR,
             TWC_VERSION_PATCH);
    CHECK(strcmp(version, PACKAGE_VERSION) == 0 && strcmp(twc_version(), PACKAGE_VERSION) == 0);
    CHECK(*twc_last_error() == '\0');
    test_transfers();
    test_operators();
    test_doublet();
    test_bad_input();
    test_heatbath();
    test_multigrid();
    test_threads();
    test_files();
    test_slices();
    test_systems();
    test_dynamics();
    test_measurements();
    test_pion();
    test_smearing();
    return EXIT_SUCCESS;
}
