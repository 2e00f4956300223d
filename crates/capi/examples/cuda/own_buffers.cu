// A CUDA program that keeps its fields in its own buffers and shares its stream with the library.
// It checks the results, and that the library leaves the program's memory and context alone.

#include <cuda.h>

#include <future>
#include <vector>

#include "support.cuh"

constexpr twc_extents EXTENTS{8, 8, 8, 16};
constexpr size_t REALS = 24 * EXTENTS.x * EXTENTS.y * EXTENTS.z * EXTENTS.t;
constexpr double KAPPA = 0.125, MU = 0.1, CSW = 1.5;

using Values = std::vector<double>;

__global__ void fill(double *values, size_t count) {
    FOR_EACH(i, count) values[i] = sin(0.37 * double(i));
}

Values download(const Buffer<double> &buffer, const Stream &stream) {
    Values values(buffer.array.length);
    REQUIRE(cudaMemcpyAsync(values.data(), buffer.data(), buffer.bytes(), cudaMemcpyDeviceToHost,
                            stream.raw));
    REQUIRE(cudaStreamSynchronize(stream.raw));
    return values;
}

void expect_close(const Values &expected, const Values &found, double tolerance, const char *what) {
    double difference = 0, whole = 0;
    for (size_t i = 0; i < expected.size(); i++) {
        difference += (found[i] - expected[i]) * (found[i] - expected[i]);
        whole += expected[i] * expected[i];
    }
    std::printf("%-36s differs by %.1e\n", what, std::sqrt(difference / whole));
    expect(std::sqrt(difference / whole) <= tolerance, what);
}

twc_array on_host(Values &values) { return {values.data(), values.size(), TWC_F64, TWC_HOST}; }

// The operators of one gauge field on one device.
struct Problem {
    Handle<twc_lattice> lattice;
    Handle<twc_gauge> gauge{twc_gauge_random, lattice, TWC_F64, 1, 0.35};
    Handle<twc_clover> clover{twc_clover_from_gauge, gauge, TWC_F64, KAPPA, CSW};
    Handle<twc_site_operator> twist{twc_site_operator_create, clover, TWC_TWIST, MU};
    Handle<twc_site_operator> inverse{twc_site_operator_create, clover, TWC_TWIST_INVERSE, MU};
    Handle<twc_dirac> dirac{twc_dirac_create, gauge, clover, MU};
    Handle<twc_spinor> b = spinor(), x = spinor();

    explicit Problem(const twc_device *device)
        : lattice(twc_lattice_create, device, EXTENTS, nullptr) {}

    Handle<twc_spinor> spinor() const { return {twc_spinor_create, lattice, TWC_F64, TWC_ALL, 1}; }

    void solve(const twc_array &source, const twc_array &solution) const {
        REQUIRE(twc_spinor_import(b, &source, 1));
        REQUIRE(twc_dirac_solve(dirac, nullptr, b, x, nullptr));
        REQUIRE(twc_spinor_export(x, &solution, 1));
    }

    Values solve(Values values) const {
        solve(on_host(values), on_host(values));
        return values;
    }
};

// Nothing waits between the program's kernel and the library's: the stream orders them.
void work_on_own_buffers(const Problem &gpu, const Stream &stream) {
    Buffer<double> source(REALS), result(REALS);
    fill<<<BLOCKS, THREADS, 0, stream.raw>>>(source.data(), REALS);
    REQUIRE(cudaGetLastError());
    REQUIRE(twc_site_operator_apply_to_arrays(gpu.twist, TWC_ALL, 1, &source.array, &result.array));
    const Values twisted = download(result, stream), b = download(source, stream);

    REQUIRE(
        twc_site_operator_apply_to_arrays(gpu.inverse, TWC_ALL, 1, &result.array, &result.array));
    expect_close(b, download(result, stream), 1e-14, "T^-1 T b, in place, from b");

    gpu.solve(source.array, result.array);
    Values values = download(result, stream);

    // The CPU judges both results.
    const Problem cpu(Handle<twc_device>(twc_device_open, "cpu"));
    const twc_array array = on_host(values);
    REQUIRE(twc_spinor_import(cpu.x, &array, 1));
    REQUIRE(twc_dirac_apply(cpu.dirac, TWC_DIRAC, 0, cpu.x, cpu.b));
    REQUIRE(twc_spinor_export(cpu.b, &array, 1));
    expect_close(b, values, 1.01e-10, "M x, on the CPU, from b");

    std::copy(b.begin(), b.end(), values.begin());
    REQUIRE(twc_site_operator_apply_to_arrays(cpu.twist, TWC_ALL, 1, &array, &array));
    expect_close(values, twisted, 1e-14, "T b from the CPU's");
}

void refuse_bad_pointers(const Problem &gpu, const Stream &stream) {
    Buffer<double> buffer(2 * REALS);
    fill<<<BLOCKS, THREADS, 0, stream.raw>>>(buffer.data(), 2 * REALS);
    const Values before = download(buffer, stream);
    Values pageable(REALS);
    void *pinned = nullptr;
    REQUIRE(cudaMallocHost(&pinned, REALS * sizeof(double)));
    const std::unique_ptr<void, cudaError_t (*)(void *)> pinned_owner(pinned, cudaFreeHost);

    const auto at = [](void *data, twc_memory memory = TWC_DEVICE) {
        return twc_array{data, REALS, TWC_F64, memory};
    };
    const twc_array good = at(buffer.data());
    const auto apply = [&](const twc_array &input, const twc_array &output) {
        return twc_site_operator_apply_to_arrays(gpu.twist, TWC_ALL, 1, &input, &output);
    };
    const std::pair<std::string, twc_array> cases[] = {
        {"a null pointer", at(nullptr)},
        {"pageable host memory", at(pageable.data())},
        {"pinned host memory", at(pinned)},
        {"a misaligned pointer", at(buffer.data() + 1)},
        {"an allocation that is too short", at(buffer.data() + 2 * REALS - 2)},
        {"GPU memory marked as the host's", at(buffer.data(), TWC_HOST)},
    };
    for (const auto &[name, bad] : cases) {
        expect(apply(bad, good) == TWC_INVALID_POINTER, "applying to " + name);
        expect(apply(good, bad) == TWC_INVALID_POINTER, "applying into " + name);
        expect(twc_spinor_import(gpu.x, &bad, 1) == TWC_INVALID_POINTER, "importing " + name);
        expect(twc_spinor_export(gpu.x, &bad, 1) == TWC_INVALID_POINTER, "exporting to " + name);
        std::printf("%-36s %s\n", name.c_str(), twc_last_error());
    }
    expect(apply(good, at(buffer.data() + 24)) == TWC_OVERLAP, "overlapping arrays");
    expect(download(buffer, stream) == before, "a refused call writes nothing");
}

CUcontext current_context() {
    CUcontext context = nullptr;
    if (cuCtxGetCurrent(&context) != CUDA_SUCCESS) throw std::runtime_error("cuCtxGetCurrent");
    return context;
}

// Opens the library, solves and closes it, and says whether the thread's context stayed.
bool keeps_context(const Values &source) {
    const CUcontext before = current_context();
    bool kept;
    {
        const Problem gpu(Handle<twc_device>(twc_device_open, "cuda"));
        gpu.solve(source);
        kept = current_context() == before;
    }
    return kept && current_context() == before;
}

void keep_contexts(const Values &source) {
    expect(keeps_context(source), "the primary context stays current");
    expect(std::async(std::launch::async, keeps_context, source).get(),
           "a new thread gets no context");

    CUcontext own = nullptr;
#if CUDA_VERSION >= 13000
    const CUresult created = cuCtxCreate(&own, nullptr, 0, 0);
#else
    const CUresult created = cuCtxCreate(&own, 0, 0);
#endif
    if (created != CUDA_SUCCESS) throw std::runtime_error("cuCtxCreate");
    const std::unique_ptr<CUctx_st, CUresult (*)(CUcontext)> owner(own, cuCtxDestroy);
    expect(keeps_context(source) && current_context() == own,
           "the program's context stays current");
}

void solve_on_threads(const twc_device *device, const Values &source) {
    const auto solve = [&] { return Problem(device).solve(source); };
    const Values alone = solve();
    std::vector<std::future<Values>> solutions;
    for (int i = 0; i < 4; i++) solutions.push_back(std::async(std::launch::async, solve));
    for (auto &solution : solutions) expect(solution.get() == alone, "threads get the same bits");
}

void create_and_destroy(const Problem &gpu) {
    const auto free_after = [&](int cycles) {
        for (int i = 0; i < cycles; i++) {
            const Handle<twc_dirac> dirac(twc_dirac_create, gpu.gauge, gpu.clover, MU);
            REQUIRE(twc_dirac_apply(dirac, TWC_DIRAC, 0, gpu.b, gpu.spinor()));
        }
        size_t free, total;
        REQUIRE(cudaMemGetInfo(&free, &total));
        return free;
    };
    const size_t before = free_after(10), after = free_after(10000);
    std::printf("free bytes around 10000 cycles: %zu and %zu\n", before, after);
    expect(after >= before, "creating and destroying leaks no device memory");
}

int main() {
    attempt([] {
        const Stream stream;
        Buffer<double> kept(REALS);
        fill<<<BLOCKS, THREADS, 0, stream.raw>>>(kept.data(), REALS);
        const Values values = download(kept, stream);
        const CUcontext context = current_context();
        {
            const Handle<twc_device> device(twc_device_open_on_stream, 0, stream.raw);
            const Problem gpu(device);
            attempt([&] { work_on_own_buffers(gpu, stream); });
            attempt([&] { refuse_bad_pointers(gpu, stream); });
            attempt([&] { solve_on_threads(device, values); });
            attempt([&] { create_and_destroy(gpu); });
        }
        attempt([&] { keep_contexts(values); });
        expect(current_context() == context, "the context survives the library");
        expect(download(kept, stream) == values, "the buffer and the stream survive the library");
    });
    std::puts(failures ? "FAILED" : "passed");
    return failures != 0;
}
