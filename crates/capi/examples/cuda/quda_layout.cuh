// Fields in the layout of QUDA's original kernels, to and from site-major arrays of doubles.

#pragma once

#include "support.cuh"

// A site holds `groups` runs of `group` reals; in 16 bits each run has a norm.
template <class T> struct QudaLayout {
    T *values;
    float *norms;
    size_t sites, stride, groups, group;

    __device__ T &real(size_t site, size_t k) const {
        constexpr size_t width = sizeof(T) == 8 ? 2 : 4;
        return values[(k / width * stride + site) * width + k % width];
    }
};

template <class T> __global__ void pack(QudaLayout<T> to, const double *from, double factor) {
    FOR_EACH(i, to.sites * to.groups) {
        const size_t site = i % to.sites, run = i / to.sites;
        const double *reals = from + (site * to.groups + run) * to.group;
        double scale = factor;
        if (sizeof(T) == 2) {
            double largest = 0;
            for (size_t k = 0; k < to.group; k++) largest = fmax(largest, fabs(reals[k]));
            to.norms[site + run * to.stride] = float(factor * largest);
            scale = largest > 0 ? 32767 / largest : 0;
        }
        for (size_t k = 0; k < to.group; k++) {
            const double value = scale * reals[k];
            to.real(site, run * to.group + k) = T(sizeof(T) == 2 ? rint(value) : value);
        }
    }
}

template <class T> __global__ void unpack_spinors(QudaLayout<T> from, double *to) {
    FOR_EACH(site, from.sites) {
        const double scale = sizeof(T) == 2 ? from.norms[site] / 32767.0 : 1.0;
        for (size_t k = 0; k < 24; k++) to[24 * site + k] = scale * from.real(site, k);
    }
}

template <class T> struct QudaField {
    Buffer<T> values;
    Buffer<float> norms;
    QudaLayout<T> layout;
    twc_quda_field field;

    QudaField(size_t sites, size_t stride, size_t groups, size_t group)
        : values(groups * group * stride), norms(groups * stride),
          layout{values.data(), norms.data(), sites, stride, groups, group},
          field{values.array, norms.array, stride} {}

    void fill(const Buffer<double> &from, double factor, const Stream &stream) {
        pack<<<BLOCKS, THREADS, 0, stream.raw>>>(layout, from.data(), factor);
        REQUIRE(cudaGetLastError());
    }

    // What a kernel reads or writes of it.
    double bytes() const {
        return double(layout.sites * layout.groups *
                      (layout.group * sizeof(T) + (sizeof(T) == 2 ? 4 : 0)));
    }
};
