// Times the calls that work on a caller's arrays, against plain copies, and checks their results.
// A rate counts each byte of the input and of the output once. It needs about 12 GB on the GPU.

#include <vector>

#include "quda_layout.cuh"

#ifndef EDGE
#define EDGE 32
#endif
constexpr twc_extents EXTENTS{EDGE, EDGE, EDGE, 2 * EDGE};
constexpr size_t VOLUME = EXTENTS.x * EXTENTS.y * EXTENTS.z * EXTENTS.t;
constexpr double KAPPA = 0.125, MU = 0.1, CSW = 1.5;
// A clover term built from links is stored in this many reals a site.
constexpr size_t BUILT_CLOVER_REALS = 54;
// Calls that allocate or cross PCIe are repeated less often.
constexpr int MANY = 20, FEW = 3;

struct Preset {
    twc_preset preset;
    const char *name;
    size_t clover_reals;
};

template <class T> std::string type_name() {
    return sizeof(T) == 8 ? "f64" : sizeof(T) == 4 ? "f32" : "16 bits";
}

template <class T> void expect_small(double difference, const std::string &what) {
    const double tolerance = sizeof(T) == 8 ? 1e-14 : sizeof(T) == 4 ? 2e-6 : 3e-4;
    char figure[32];
    std::snprintf(figure, sizeof figure, " is off by %.1e", difference);
    expect(difference <= tolerance, what + figure);
}

class Bench {
    Stream stream;
    Handle<twc_device> device{twc_device_open_on_stream, 0, stream.raw};
    double copy_rate = 0;

    // Bytes a second. The first call loads the kernel, and is not timed. Nor is a first round of quick
    // calls: just after the fields of the last case are freed, it can be an eighth slower.
    template <class Work> double rate(double bytes, int repeats, Work work) {
        cudaEvent_t start, stop;
        REQUIRE(cudaEventCreate(&start));
        REQUIRE(cudaEventCreate(&stop));
        for (int i = 0; i < (repeats == FEW ? 1 : repeats); i++) work();
        REQUIRE(cudaEventRecord(start, stream.raw));
        for (int i = 0; i < repeats; i++) work();
        REQUIRE(cudaEventRecord(stop, stream.raw));
        REQUIRE(cudaEventSynchronize(stop));
        float milliseconds = 0;
        REQUIRE(cudaEventElapsedTime(&milliseconds, start, stop));
        REQUIRE(cudaEventDestroy(start));
        REQUIRE(cudaEventDestroy(stop));
        return bytes * repeats / (1e-3 * milliseconds);
    }

    static void row(const std::string &name, double first, double second, double first_copy,
                    double second_copy) {
        std::printf("  %-24s %7.1f %4.0f %%   %7.1f %4.0f %%\n", name.c_str(), first / 1e9,
                    100 * first / first_copy, second / 1e9, 100 * second / second_copy);
    }

    void row(const std::string &name, double first, double second) const {
        row(name, first, second, copy_rate, copy_rate);
    }

    Handle<twc_lattice> lattice_in(twc_preset preset, bool ukqcd = false) const {
        twc_convention convention;
        REQUIRE(twc_convention_init(&convention, sizeof convention, preset));
        if (ukqcd) convention.basis = TWC_BASIS_UKQCD;
        return {twc_lattice_create, device, EXTENTS, &convention};
    }

    // The fields that the cases start from.
    struct Fields {
        Handle<twc_lattice> lattice;
        twc_precision precision;
        twc_sites sites;
        Handle<twc_gauge> gauge{twc_gauge_random, lattice, precision, 1, 0.35};
        Handle<twc_clover> clover{twc_clover_from_gauge, gauge, precision, KAPPA, CSW};
        Handle<twc_spinor> psi{twc_spinor_create, lattice, precision, sites, 1};
        Handle<twc_spinor> expected{twc_spinor_create, lattice, precision, sites, 1};
        Handle<twc_spinor> found{twc_spinor_create, lattice, precision, sites, 1};

        Fields(Handle<twc_lattice> of, twc_precision in, twc_sites on)
            : lattice(std::move(of)), precision(in), sites(on) {
            REQUIRE(twc_spinor_set_random(psi, 2));
        }

        // How far `result` is from `action` on psi in the library's own layout.
        double error_of(const twc_array &result, twc_site_action action) const {
            const Handle<twc_site_operator> own(twc_site_operator_create, clover, action, MU);
            REQUIRE(twc_site_operator_apply(own, psi, expected));
            REQUIRE(twc_spinor_import(found, &result, 1));
            return distance(expected, found);
        }

        // How far M psi with these links and this clover term is from M psi with the originals.
        double error_of(const twc_gauge *links, const twc_clover *term) const {
            const Handle<twc_dirac> original(twc_dirac_create, gauge, clover, MU);
            const Handle<twc_dirac> imported(twc_dirac_create, links, term, MU);
            REQUIRE(twc_dirac_apply(original, TWC_DIRAC, 0, psi, expected));
            REQUIRE(twc_dirac_apply(imported, TWC_DIRAC, 0, psi, found));
            return distance(expected, found);
        }
    };

    template <class T> void spinors(const Fields &f, const std::string &name) {
        const Buffer<T> array(24 * VOLUME);
        const double bytes = 2.0 * array.bytes();
        const double out =
            rate(bytes, MANY, [&] { REQUIRE(twc_spinor_export(f.psi, &array.array, 1)); });
        const double in =
            rate(bytes, MANY, [&] { REQUIRE(twc_spinor_import(f.found, &array.array, 1)); });
        row("spinor import, export", in, out);
        expect_small<T>(distance(f.psi, f.found), name + " spinor round trip");
    }

    template <class T> void site_major(const Fields &f, const std::string &name) {
        const Buffer<T> input(24 * VOLUME), output(24 * VOLUME);
        REQUIRE(twc_spinor_export(f.psi, &input.array, 1));
        const auto time = [&](twc_site_action action) {
            const Handle<twc_site_operator> op(twc_site_operator_create, f.clover, action, MU);
            const double found = rate((48.0 + BUILT_CLOVER_REALS) * VOLUME * sizeof(T), MANY, [&] {
                REQUIRE(
                    twc_site_operator_apply_to_arrays(op, TWC_ALL, 1, &input.array, &output.array));
            });
            expect_small<T>(f.error_of(output.array, action), name + " site operator");
            return found;
        };
        const double forward = time(TWC_TWIST);
        row("T, T^-1 on arrays", forward, time(TWC_TWIST_INVERSE));
    }

    // An import makes a new field, so its time includes the allocation, but not the release.
    template <class T> void links(const Fields &f, const std::string &name) {
        const Buffer<T> array(72 * VOLUME);
        const double bytes = (72.0 + 48) * VOLUME * sizeof(T);
        std::vector<Handle<twc_gauge>> made;
        const double out =
            rate(bytes, MANY, [&] { REQUIRE(twc_gauge_export(f.gauge, &array.array, 1)); });
        const double in = rate(bytes, FEW, [&] {
            made.emplace_back(twc_gauge_import, f.lattice, f.precision, &array.array, 1);
        });
        row("link import, export", in, out);
        size_t reals = 0;
        REQUIRE(twc_gauge_reals_per_link(made.back(), &reals));
        expect(reals == 12, name + " links are compressed");
        expect_small<T>(f.error_of(made.back(), f.clover), name + " link round trip");
    }

    template <class T> void clover(const Fields &f, const std::string &name, size_t reals) {
        const Buffer<T> array(reals * VOLUME);
        std::vector<Handle<twc_clover>> made;
        const double out = rate(double(reals + BUILT_CLOVER_REALS) * VOLUME * sizeof(T), MANY,
                                [&] { REQUIRE(twc_clover_export(f.clover, &array.array, 1)); });
        const double in = rate((reals + 72.0) * VOLUME * sizeof(T), FEW, [&] {
            made.emplace_back(twc_clover_import, f.lattice, f.precision, KAPPA, &array.array, 1);
        });
        row("clover import, export", in, out);
        expect_small<T>(f.error_of(f.gauge, made.back()), name + " clover round trip");
    }

    template <class T> void quda_layout(const Fields &f) {
        constexpr size_t sites = VOLUME / 2, stride = sites + 128;
        QudaField<T> input(sites, stride, 1, 24), output(sites, stride, 1, 24);
        QudaField<T> term(sites, stride, 2, 36), inverse(sites, stride, 2, 36);
        // The even sites come first in this convention.
        const Buffer<double> spinor(24 * sites), blocks(72 * VOLUME);
        REQUIRE(twc_spinor_export(f.psi, &spinor.array, 1));
        input.fill(spinor, 1, stream);
        REQUIRE(twc_clover_export(f.clover, &blocks.array, 1));
        term.fill(blocks, 0.5, stream);
        REQUIRE(twc_clover_export_squared_inverse(f.clover, MU, &blocks.array, 1));
        inverse.fill(blocks, 0.5, stream);

        const auto check = [&](twc_site_action action) {
            unpack_spinors<<<BLOCKS, THREADS, 0, stream.raw>>>(output.layout, spinor.data());
            expect_small<T>(f.error_of(spinor.array, action), type_name<T>() + " in QUDA's layout");
        };
        const double a = 2 * KAPPA * MU, bytes = 2 * input.bytes() + term.bytes();
        const double forward = rate(bytes, MANY, [&] {
            REQUIRE(twc_quda_twist(device, &term.field, sites, a, &input.field, &output.field));
        });
        check(TWC_TWIST);
        const double backward = rate(bytes + inverse.bytes(), MANY, [&] {
            REQUIRE(twc_quda_twist_inverse(device, &term.field, &inverse.field, sites, a,
                                           &input.field, &output.field));
        });
        check(TWC_TWIST_INVERSE);
        row("T, T^-1 in " + type_name<T>(), forward, backward);
    }

  public:
    Bench() {
        const Buffer<double> from(24 * VOLUME), to(24 * VOLUME);
        REQUIRE(cudaMemsetAsync(from.data(), 1, from.bytes(), stream.raw));
        copy_rate = rate(2.0 * from.bytes(), 10 * MANY, [&] {
            REQUIRE(cudaMemcpyAsync(to.data(), from.data(), from.bytes(), cudaMemcpyDeviceToDevice,
                                    stream.raw));
        });
        const char *name = nullptr;
        REQUIRE(twc_device_name(device, &name));
        std::printf("%s, %zux%zux%zux%zu: GB/s, and the share of a device copy at %.1f GB/s\n",
                    name, EXTENTS.x, EXTENTS.y, EXTENTS.z, EXTENTS.t, copy_rate / 1e9);
    }

    template <class T> void device_arrays(const Preset &preset) {
        const std::string name = preset.name + (" convention, " + type_name<T>());
        std::printf("%s\n", name.c_str());
        const Fields fields(lattice_in(preset.preset), precision_of<T>(), TWC_ALL);
        attempt([&] { spinors<T>(fields, name); });
        attempt([&] { links<T>(fields, name); });
        attempt([&] { clover<T>(fields, name, preset.clover_reals); });
        attempt([&] { site_major<T>(fields, name); });
    }

    void quda_arrays() {
        std::puts("QUDA's device layout, one parity");
        const Fields fields(lattice_in(TWC_PRESET_QUDA, true), TWC_F64, TWC_EVEN);
        attempt([&] { quda_layout<double>(fields); });
        attempt([&] { quda_layout<float>(fields); });
        attempt([&] { quda_layout<int16_t>(fields); });
    }

    void host_arrays() {
        std::puts("Pageable host memory, f64: the share is of cudaMemcpy on the same array");
        const Fields f(lattice_in(TWC_PRESET_DEFAULT), TWC_F64, TWC_ALL);
        std::vector<double> values(24 * VOLUME);
        const twc_array array{values.data(), values.size(), TWC_F64, TWC_HOST};
        const Buffer<double> plain(values.size());
        const auto copy = [&](void *to, const void *from) {
            return rate(plain.bytes(), FEW, [&] {
                REQUIRE(cudaMemcpyAsync(to, from, plain.bytes(), cudaMemcpyDefault, stream.raw));
                REQUIRE(cudaStreamSynchronize(stream.raw));
            });
        };
        const double out =
            rate(plain.bytes(), FEW, [&] { REQUIRE(twc_spinor_export(f.psi, &array, 1)); });
        const double in =
            rate(plain.bytes(), FEW, [&] { REQUIRE(twc_spinor_import(f.found, &array, 1)); });
        const double up = copy(plain.data(), values.data()),
                     down = copy(values.data(), plain.data());
        row("cudaMemcpy up, down", up, down, up, down);
        row("spinor import, export", in, out, up, down);
        expect_small<double>(distance(f.psi, f.found), "the round trip through the host");
    }
};

int main() {
    attempt([] {
        Bench bench;
        for (const Preset &preset :
             {Preset{TWC_PRESET_DEFAULT, "Default", 72}, Preset{TWC_PRESET_QUDA, "QUDA's", 72},
              Preset{TWC_PRESET_TMLQCD, "tmLQCD's", 108}}) {
            attempt([&] { bench.device_arrays<double>(preset); });
            attempt([&] { bench.device_arrays<float>(preset); });
        }
        attempt([&] { bench.quda_arrays(); });
        attempt([&] { bench.host_arrays(); });
    });
    std::puts(failures ? "FAILED" : "All results are right.");
    return failures != 0;
}
