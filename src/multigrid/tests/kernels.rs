//! The kernels on patches, each on its own.

use num_complex::Complex;
use twisted_clover_kernels::{
    coarse::{
        galerkin::link_patch,
        products::{Operand, Term},
    },
    layout::patches::SEGMENT,
    variant::PatchFormat,
};
use twisted_clover_oracle::Matrix;

use super::{
    fixture::Fine,
    host::{
        FLOAT32, INPUT, INT8, INT16, Patch, Values, assert_close, download, download_patches,
        lattice, noise, upload, upload_patches,
    },
    plain::{PlainMatrix, gram_matrix, plus},
};
use crate::{
    base::{error::Result, sites::Sites},
    device::handle::Device,
    field::view::{View, ViewMut},
    lattice::handle::Lattice,
    multigrid::{
        gauss_jordan::DenseInverses,
        level::Level,
        patches::{Patches, Plan, alone, product},
        sparse::{NO_COLUMN, SparseMatrix, Weights},
    },
};

const FORMATS: [(PatchFormat, f64); 3] =
    [(PatchFormat::Float32, FLOAT32), (PatchFormat::Int16, INT16), (PatchFormat::Int8, INT8)];

fn noise_patches(seed: u64, count: usize) -> Vec<Patch> {
    let patch = |entries: &[_]| Patch::from_fn(|row, column| entries[row * SEGMENT + column]);
    noise(seed, count * SEGMENT * SEGMENT).chunks(SEGMENT * SEGMENT).map(patch).collect()
}

fn entries(patches: &[Patch]) -> Values {
    patches.iter().flat_map(Patch::entries).copied().collect()
}

#[test]
fn each_row_of_a_patch_has_its_own_scale() {
    let lattice = lattice([2; 4]);
    let noise = noise_patches(1, 1)[0];
    let patch = Patch::from_fn(|row, column| noise.0[row][column] * 4_f64.powi(row as i32 - 16));
    for (format, rounding) in FORMATS {
        let stored = upload_patches(&lattice, format, &[patch, Patch::ZERO]);
        let found = download_patches(&lattice, &stored);
        for row in 0..SEGMENT {
            assert_close(&found[0].0[row], &patch.0[row], rounding, (format, row));
        }
        assert!(found[1] == Patch::ZERO);
    }
}

#[test]
fn sums_of_products_with_adjoints_and_the_identity() {
    let lattice = lattice([2; 4]);
    let sums = [
        (3, vec![product(Operand::patch(0), Operand::patch(1))]),
        (0, vec![product(Operand::adjoint(1), Operand::patch(0)), alone(Operand::patch(0))]),
        (1, vec![product(Operand::patch(1), Operand::adjoint(1)), alone(Operand::IDENTITY)]),
        (
            4,
            vec![
                Term { weight: -0.5, ..product(Operand::adjoint(0), Operand::adjoint(1)) },
                Term { weight: 3.0, ..alone(Operand::adjoint(1)) },
            ],
        ),
        (5, vec![]),
    ];
    let plan = Plan::new(&lattice, sums).unwrap();
    let old = noise_patches(3, 6);
    let scale = Complex::new(0.25, -2.0);
    for (format, _) in FORMATS {
        let [left, right] =
            [1, 2].map(|seed| upload_patches(&lattice, format, &noise_patches(seed, 2)));
        let [l, r] = [&left, &right].map(|it| download_patches(&lattice, it));
        let mut expected = vec![
            l[1].adjoint() * r[0] + l[0],
            l[1] * r[1].adjoint() + Patch::identity(),
            // No sum names this one.
            old[2],
            l[0] * r[1],
            l[0].adjoint() * r[1].adjoint() * -0.5 + l[1].adjoint() * 3.0,
            Patch::ZERO,
        ];
        let [mut set, mut added] =
            [(); 2].map(|()| upload_patches(&lattice, PatchFormat::Float32, &old));
        set.assign(&plan, &left, &right).unwrap();
        let found = entries(&download_patches(&lattice, &set));
        assert_close(&found, &entries(&expected), FLOAT32, format);

        added.add(scale, &plan, &left, &right).unwrap();
        expected[2] = Patch::ZERO;
        let found = entries(&download_patches(&lattice, &added));
        assert_close(&found, &plus(&entries(&old), scale, &entries(&expected)), FLOAT32, format);
    }
}

/// Test vectors differ in size like these rows, and the rows of `L⁻¹` make up for it.
#[test]
fn a_product_keeps_its_precision_for_factors_of_any_size_and_for_small_rows() {
    let lattice = lattice([2; 4]);
    let plan = Plan::in_order(&lattice, [[product(Operand::patch(0), Operand::patch(1))]]).unwrap();
    let noise = noise_patches(1, 2);
    let graded = |k: usize| 2_f64.powi(-(k as i32) / 2);
    for [left_size, right_size] in [[1.0, 1.0], [2_f64.powi(-80), 2_f64.powi(100)], [1e15, 1e15]] {
        let left = Patch::from_fn(|row, k| noise[0].0[row][k] * left_size / graded(k));
        let right = Patch::from_fn(|k, column| noise[1].0[k][column] * right_size * graded(k));
        let factors = upload_patches(&lattice, PatchFormat::Float32, &[left, right]);
        let mut found = Patches::zeros(&lattice, PatchFormat::Float32, 1).unwrap();
        found.assign(&plan, &factors, &factors).unwrap();
        let found = entries(&download_patches(&lattice, &found));
        assert_close(&found, (left * right).entries(), FLOAT32, left_size);
    }
}

fn inverse_cholesky(gram: Patch, regularisation: f32) -> Patch {
    let lattice = lattice([2; 4]);
    let grams = upload_patches(&lattice, PatchFormat::Float32, &[Patch::identity(), gram]);
    let mut inverses = Patches::zeros(&lattice, PatchFormat::Float32, 2).unwrap();
    inverses.set_inverse_cholesky(&grams, regularisation).unwrap();
    download_patches(&lattice, &inverses)[1]
}

#[test]
fn the_inverse_cholesky_factor_is_triangular_and_takes_the_regularisation() {
    let gram = gram_matrix(noise_patches(1, 4));
    let diagonal = Patch::from_fn(|row, column| gram.0[row][column] * f64::from(row == column));
    for regularisation in [0.0, 0.25] {
        let inverse = inverse_cholesky(gram, regularisation);
        let unit = inverse * (gram + diagonal * f64::from(regularisation)) * inverse.adjoint();
        assert_close(unit.entries(), Patch::identity().entries(), FLOAT32, regularisation);
        for (row, entries) in inverse.0.iter().enumerate() {
            assert!(entries[row + 1..].iter().all(|&entry| entry == Complex::ZERO));
        }
    }
}

/// A block may have none of a test vector, or the same of two.
#[test]
fn dependent_vectors_leave_the_others_orthonormal_and_do_not_grow() {
    let mut vectors = noise_patches(1, 4);
    for patch in &mut vectors {
        patch.0[5] = patch.0[2];
        patch.0[9] = [Complex::ZERO; SEGMENT];
    }
    let inverse = inverse_cholesky(gram_matrix(vectors.iter().copied()), 1e-5);
    let gram = gram_matrix(vectors.iter().map(|&it| inverse * it));
    let kept = |row, column| Complex::from(f64::from(row == column && row != 5 && row != 9));
    // A twin keeps the square root of the regularisation.
    assert_close(
        gram.entries(),
        Patch::from_fn(kept).entries(),
        1e-5_f64.sqrt(),
        "the Gram matrix",
    );
}

#[test]
fn gauss_jordan_exchanges_rows_within_a_patch() {
    const SIZE: usize = 3;
    let lattice = lattice([2; 4]);
    // A permutation plus a little noise, with zeros on the diagonal.
    let mut patches: Vec<_> =
        noise_patches(1, 2 * SIZE * SIZE).iter().map(|&it| it * 0.04).collect();
    for matrix in patches.chunks_mut(SIZE * SIZE) {
        for pivot in matrix.iter_mut().step_by(SIZE + 1) {
            for row in 0..SEGMENT {
                pivot.0[row][(5 * row + 3) % SEGMENT] += Complex::new(0.6, 0.8);
                pivot.0[row][row] = Complex::ZERO;
            }
        }
    }
    let mut inverses = DenseInverses::new(&lattice, SIZE as u32, 2).unwrap();
    let mut in_place = upload_patches(&lattice, PatchFormat::Float32, &patches);
    inverses.invert(&mut in_place).unwrap();

    let whole = |patches: &[Patch]| {
        Matrix::<{ SIZE * SEGMENT }>::from_fn(|row, column| {
            patches[row / SEGMENT * SIZE + column / SEGMENT].0[row % SEGMENT][column % SEGMENT]
        })
    };
    for (stored, rounding) in
        [(&in_place, SIZE as f64 * FLOAT32), (&inverses.matrix.patches, INT16)]
    {
        let found = download_patches(&lattice, stored);
        for (matrix, found) in patches.chunks(SIZE * SIZE).zip(found.chunks(SIZE * SIZE)) {
            assert_close(whole(found).entries(), whole(matrix).inverse().entries(), rounding, "it");
        }
    }
}

const ROWS: usize = 13;

/// A matrix of noise with [`ROWS`] rows, which do not fill a team, and its copy on the host.
fn noise_matrix(
    lattice: &Lattice,
    format: PatchFormat,
    terms: u32,
    column: impl Fn(u32) -> u32,
) -> (SparseMatrix, PlainMatrix) {
    let count = ROWS as u32 * terms;
    let mut matrix = SparseMatrix::zeros(lattice, format, terms, (0..count).map(&column)).unwrap();
    matrix.patches = upload_patches(lattice, format, &noise_patches(1, count as usize));
    let stored = (0..).zip(download_patches(lattice, &matrix.patches));
    let placed = stored.map(|(k, patch)| (k / terms, column(k), patch));
    let patches: Vec<_> = placed.filter(|&(_, column, _)| column != NO_COLUMN).collect();
    let inputs = patches.iter().map(|&(_, column, _)| column as usize + 1).max().unwrap();
    (matrix, PlainMatrix { size: [ROWS, inputs], patches })
}

/// Holds `call` to `plain` in batches of each width, where each source must get the bits that it gets
/// alone. Both take an input, an x and the old output, with these numbers of segments.
fn check_in_batches(
    lattice: &Lattice,
    [inputs, outputs]: [usize; 2],
    call: impl Fn(View<'_>, View<'_>, &mut ViewMut<'_>) -> Result<()>,
    plain: impl Fn([&[Complex<f64>]; 3]) -> Values,
) {
    const BATCHES: [usize; 5] = [3, 7, 12, 14, 19];
    let vectors = |seed, segments| {
        // Sources and segments differ in size, so that each needs its own scale.
        let size =
            |k: usize| 2_f64.powi((k / SEGMENT % 3 + k / SEGMENT / segments * 4) as i32 - 30);
        let values = noise(seed, BATCHES[4] * segments * SEGMENT).into_iter().enumerate();
        (values.map(|(k, value)| value * size(k)).collect::<Values>(), segments * SEGMENT)
    };
    let all = [vectors(2, inputs), vectors(3, outputs), vectors(4, outputs)];
    let of = |first: usize, count: usize| {
        all.each_ref().map(|(values, length)| &values[first * length..][..count * length])
    };
    let run = |first, count| {
        let [input, x, mut output] =
            of(first, count).map(|it| upload(lattice, Sites::Even, count, it));
        call(input.view(), x.view(), &mut output.view_mut()).unwrap();
        download(output.view())
    };
    let alone: Vec<_> = (0..BATCHES[4]).map(|source| run(source, 1)).collect();
    for (source, found) in alone.iter().enumerate() {
        assert_close(found, &plain(of(source, 1)), INPUT, source);
    }
    for count in BATCHES {
        assert!(run(0, count) == alone[..count].concat(), "a batch of {count}");
    }
}

/// The counts of terms give a row to one warp, to two and to four.
#[test]
fn a_sparse_matrix_gives_each_source_of_a_batch_the_bits_that_it_gets_alone() {
    let lattice = lattice([2; 4]);
    let [own, x_weight, old_weight] =
        [(0.5, -1.5), (2.0, 0.25), (-0.75, 1.0)].map(|(re, im)| Complex::new(re, im));
    for format in [PatchFormat::Int16, PatchFormat::Int8] {
        for terms in [1, 3, 6, 16] {
            let (matrix, plain) = noise_matrix(&lattice, format, terms, |k| (k * 3 + k / 7) % 5);
            check_in_batches(
                &lattice,
                [plain.size[1], ROWS],
                |input, x, output| {
                    let weights = Weights { own, x: Some((x_weight, x)), output: old_weight };
                    matrix.combine(weights, input, output)
                },
                |[input, x, old]| {
                    let product: Values = plain.apply(input).iter().map(|it| own * it).collect();
                    plus(&plus(&product, x_weight, x), old_weight, old)
                },
            );
        }
    }
}

#[test]
fn a_matrix_with_one_patch_in_each_column_and_with_gaps_serves_as_its_adjoint() {
    let lattice = lattice([2; 4]);
    let column = |k: u32| if k % 4 == 2 { NO_COLUMN } else { (k - (k + 1) / 4) * 7 % 29 };
    let (matrix, plain) = noise_matrix(&lattice, PatchFormat::Int8, 3, column);
    check_in_batches(
        &lattice,
        [plain.size[1], ROWS],
        |input, _, output| matrix.apply(input, output),
        |[input, ..]| plain.apply(input),
    );
    check_in_batches(
        &lattice,
        plain.size,
        |input, _, output| matrix.apply_adjoint(input, output),
        |[input, ..]| plain.apply_adjoint(input),
    );
}

#[test]
fn inputs_of_any_size_are_rounded_alike_and_a_broken_source_spoils_only_itself() {
    let lattice = lattice([2; 4]);
    let (matrix, plain) = noise_matrix(&lattice, PatchFormat::Int8, 1, |k| k);
    let length = ROWS * SEGMENT;
    let sizes = [2_f64.powi(-100), 2_f64.powi(120), 1.0, 2_f64.powi(-140), 0.0, 1.0, 1.0];
    let scaled = |size: f64| noise(2, length).into_iter().map(move |value| value * size);
    let mut input: Values = sizes.into_iter().flat_map(scaled).collect();
    // The largest number under a scale.
    input[2 * length] = Complex::new(0.0, -f64::from(4_f32.next_down()));
    input[5 * length + 9].im = f64::NAN;
    input[6 * length + 30].re = f64::NEG_INFINITY;
    let vectors = upload(&lattice, Sites::Even, sizes.len(), &input);
    let mut output = upload(&lattice, Sites::Even, sizes.len(), &input);
    matrix.apply(vectors.view(), &mut output.view_mut()).unwrap();

    let found = download(output.view());
    let found: Vec<_> = found.chunks(length).collect();
    for (source, input) in input.chunks(length).enumerate().take(3) {
        assert_close(found[source], &plain.apply(input), INPUT, source);
    }
    assert!(found[3..5].concat().iter().all(|&value| value == Complex::ZERO));
    for broken in &found[5..] {
        assert!(broken.iter().enumerate().all(|(k, value)| value.is_finite() == (k >= SEGMENT)));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn tensor_cores_apply_a_matrix_with_the_bits_of_the_cpu() {
    const SOURCES: usize = 5;
    let lattices = [lattice([2; 4]), Lattice::new(&Device::cpu(), [2; 4].into()).unwrap()];
    assert!(lattices[0].device().is_gpu(), "TWISTED_CLOVER_DEVICE names no GPU");
    for format in [PatchFormat::Int16, PatchFormat::Int8] {
        let [on_gpu, on_cpu] = lattices.each_ref().map(|lattice| {
            let (matrix, plain) = noise_matrix(lattice, format, 4, |k| k);
            let [mut short, mut long] = plain.size.map(|segments| {
                upload(lattice, Sites::Even, SOURCES, &noise(2, SOURCES * segments * SEGMENT))
            });
            matrix.apply(long.view(), &mut short.view_mut()).unwrap();
            if format == PatchFormat::Int8 {
                matrix.apply_adjoint(short.view(), &mut long.view_mut()).unwrap();
            }
            [download(short.view()), download(long.view())]
        });
        assert!(on_gpu == on_cpu, "{format:?}");
    }
}

/// The images of this operator would overflow binary16.
#[test]
fn the_first_coarse_operator_is_finite_however_large_the_fine_one_is() {
    let mut fine = Fine::new([4; 4], 0.35, 1e7, 0.0);
    let lattice = fine.lattice.clone();
    let below = fine.coarsening(&[[2; 4]]);
    let aggregation = &below.prolongator.aggregation;
    let rows = noise_patches(1, aggregation.basis_patches() as usize);
    let basis = upload_patches(&lattice, PatchFormat::Int16, &rows);
    let mut links = Patches::zeros(&lattice, PatchFormat::Int16, link_patch(16, 0, 0, 0)).unwrap();
    fine.level(&below).galerkin_product(aggregation, &basis, &mut links).unwrap();
    for patch in download_patches(&lattice, &links) {
        assert!(patch != Patch::ZERO && patch.entries().iter().all(|entry| entry.is_finite()));
    }
}
