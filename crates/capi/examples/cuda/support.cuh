// Ownership and error handling for the CUDA programs.

#pragma once

#include <cuda_runtime.h>
#include <twisted_clover.h>

#include <cmath>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>

inline void require(twc_status status, const char *call) {
    if (status != TWC_OK) throw std::runtime_error(std::string(call) + ": " + twc_last_error());
}

inline void require(cudaError_t status, const char *call) {
    if (status != cudaSuccess)
        throw std::runtime_error(std::string(call) + ": " + cudaGetErrorString(status));
}

#define REQUIRE(call) require(call, #call)

inline int failures = 0;

inline void expect(bool holds, const std::string &what) {
    if (!holds) std::printf("FAILED: %s\n", what.c_str());
    failures += !holds;
}

// Runs one part of a program, so that an error in it does not hide the others.
template <class Part> void attempt(Part part) {
    try {
        part();
    } catch (const std::exception &error) {
        expect(false, error.what());
    }
    std::fflush(stdout);
}

struct Destroy {
    void operator()(twc_device *handle) const { twc_device_destroy(handle); }
    void operator()(twc_lattice *handle) const { twc_lattice_destroy(handle); }
    void operator()(twc_gauge *handle) const { twc_gauge_destroy(handle); }
    void operator()(twc_clover *handle) const { twc_clover_destroy(handle); }
    void operator()(twc_spinor *handle) const { twc_spinor_destroy(handle); }
    void operator()(twc_site_operator *handle) const { twc_site_operator_destroy(handle); }
    void operator()(twc_dirac *handle) const { twc_dirac_destroy(handle); }
};

// Owns what `create` makes of `arguments`, and stands in for the plain pointer.
template <class T> class Handle {
    std::unique_ptr<T, Destroy> owned;

  public:
    template <class Create, class... Arguments>
    Handle(Create create, const Arguments &...arguments) {
        T *made = nullptr;
        require(create(arguments..., &made), "making a handle");
        owned.reset(made);
    }
    operator T *() const { return owned.get(); }
};

template <class T> constexpr twc_precision precision_of() {
    return sizeof(T) == 8 ? TWC_F64 : sizeof(T) == 4 ? TWC_F32 : TWC_FIXED16;
}

// The program's own device memory, with its description for the library.
template <class T> struct Buffer {
    twc_array array;

    explicit Buffer(size_t length) : array{nullptr, length, precision_of<T>(), TWC_DEVICE} {
        REQUIRE(cudaMalloc(&start, bytes()));
        array.data = start;
    }
    Buffer(const Buffer &) = delete;
    ~Buffer() { cudaFree(start); }

    T *data() const { return start; }
    size_t bytes() const { return array.length * sizeof(T); }

  private:
    T *start = nullptr;
};

// A stream that is not ordered with the default one, so that nothing is in order by luck.
struct Stream {
    cudaStream_t raw = nullptr;

    Stream() { REQUIRE(cudaStreamCreateWithFlags(&raw, cudaStreamNonBlocking)); }
    Stream(const Stream &) = delete;
    ~Stream() { cudaStreamDestroy(raw); }
};

// Kernels are launched with this many blocks and threads, and stride over their work.
constexpr int BLOCKS = 2048, THREADS = 256;

#define FOR_EACH(index, count)                                                                     \
    for (size_t index = blockIdx.x * size_t(blockDim.x) + threadIdx.x; index < (count);            \
         index += gridDim.x * size_t(blockDim.x))

// |found - expected| / |expected|. It overwrites `found`.
inline double distance(const twc_spinor *expected, twc_spinor *found) {
    double difference, whole;
    REQUIRE(twc_spinor_axpby(twc_complex{-1, 0}, expected, twc_complex{1, 0}, found));
    REQUIRE(twc_spinor_norm_squared(found, &difference, 1));
    REQUIRE(twc_spinor_norm_squared(expected, &whole, 1));
    return std::sqrt(difference / whole);
}
