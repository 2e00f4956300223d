//! The site operator on arrays in the layout of QUDA's original kernels.

use bytemuck::{Pod, cast_slice};
use twisted_clover::{DeviceArray, Error, Fixed16, quda};
use twisted_clover_oracle::{self as dense, Basis, Block, Complex64};
use twisted_clover_testkit::device::device;

use crate::{
    caller_memory::{CallerMemory, unwritten},
    support::{Number, Tested, assert_close, assert_same_bits, widened},
};

trait Element: Pod {
    /// The reals of a short vector.
    const WIDTH: usize;
    const HAS_NORMS: bool;
    const ERROR: f64;

    fn encode(value: f64, norm: f64) -> Self;
    fn decode(self, norm: f64) -> f64;
    fn field<'a>(
        values: DeviceArray<'a, Self>,
        norms: DeviceArray<'a, f32>,
        stride: usize,
    ) -> quda::Field<'a, Self>;
}

impl<R: Number> Element for R {
    const WIDTH: usize = 16 / size_of::<Self>();
    const HAS_NORMS: bool = false;
    const ERROR: f64 = Self::TOLERANCE;

    fn encode(value: f64, _: f64) -> Self {
        Self::nearest(value)
    }

    fn decode(self, _: f64) -> f64 {
        self.into()
    }

    fn field<'a>(
        values: DeviceArray<'a, Self>,
        _: DeviceArray<'a, f32>,
        stride: usize,
    ) -> quda::Field<'a, Self> {
        quda::Field::new(values, stride)
    }
}

impl Element for i16 {
    const WIDTH: usize = 4;
    const HAS_NORMS: bool = true;
    const ERROR: f64 = Fixed16::TOLERANCE;

    fn encode(value: f64, norm: f64) -> Self {
        (value / norm * 32767.0).round() as i16
    }

    fn decode(self, norm: f64) -> f64 {
        f64::from(self) / 32767.0 * norm
    }

    fn field<'a>(
        values: DeviceArray<'a, Self>,
        norms: DeviceArray<'a, f32>,
        stride: usize,
    ) -> quda::Field<'a, Self> {
        quda::Field::with_norms(values, norms, stride)
    }
}

/// One parity of a field, with all bits set in its padding.
struct Arrays<T> {
    values: CallerMemory<T>,
    norms: CallerMemory<f32>,
    stride: usize,
}

fn largest(reals: &[f64]) -> f64 {
    reals.iter().fold(0.0, |peak, real| real.abs().max(peak))
}

impl<T: Element> Arrays<T> {
    fn place(stride: usize, site: usize, k: usize) -> usize {
        (k / T::WIDTH * stride + site) * T::WIDTH + k % T::WIDTH
    }

    /// Each site has `parts` runs of `length` reals, and a norm for each run.
    fn new(reals: &[f64], parts: usize, length: usize, stride: usize) -> Self {
        let (mut values, mut norms) =
            (unwritten(parts * length * stride), unwritten(parts * stride));
        for (n, run) in reals.chunks(length).enumerate() {
            let site = n / parts;
            let part = n % parts;
            let norm = largest(run);
            norms[site + part * stride] = norm as f32;
            for (k, &real) in run.iter().enumerate() {
                values[Self::place(stride, site, part * length + k)] = T::encode(real, norm);
            }
        }
        let device = device();
        Self {
            values: CallerMemory::new(&device, values),
            norms: CallerMemory::new(&device, norms),
            stride,
        }
    }

    fn spinors(spinors: &[Complex64], stride: usize) -> Self {
        Self::new(cast_slice(spinors), 1, 24, stride)
    }

    fn halved(blocks: impl Iterator<Item = Block>, stride: usize) -> Self {
        let reals: Vec<_> = blocks.flat_map(|block| dense::pack_block(&(block * 0.5))).collect();
        Self::new(&reals, 2, 36, stride)
    }

    fn field(&self) -> quda::Field<'_, T> {
        T::field(self.values.array(), self.norms.array(), self.stride)
    }

    /// Also checks the padding, and that each norm is its site's largest magnitude.
    fn read_spinors(&self, sites: usize) -> Vec<Complex64> {
        let (values, norms) = (self.values.read(), self.norms.read());
        let site = |x| (0..24).map(|k| values[Self::place(self.stride, x, k)]).collect::<Vec<_>>();
        for x in sites..self.stride {
            assert_same_bits(&site(x), &unwritten(24), "padding");
            assert_same_bits(&norms[x..=x], &unwritten(1), "padding of the norms");
        }
        let mut reals = Vec::new();
        for (x, &norm) in norms[..sites].iter().enumerate() {
            reals.extend(site(x).into_iter().map(|element| element.decode(norm.into())));
            assert!(!T::HAS_NORMS || largest(&reals[24 * x..]) == f64::from(norm), "site {x}");
        }
        widened::<f64>(&reals)
    }
}

/// Checks that T takes `input` to `output` and its inverse takes that back, with no padding and with
/// some, apart and in place.
fn assert_twists(
    blocks: &[[Block; 2]],
    a: f64,
    input: &[Complex64],
    output: &[Complex64],
    condition: f64,
) {
    fn check<T: Element>(blocks: &[Block], a: f64, fields: [&[Complex64]; 2], condition: f64) {
        let sites = blocks.len() / 2;
        let squared_inverse =
            |&block: &Block| (block * block + Block::identity() * (a * a)).inverse();
        // A 16-bit block has one step for all its entries, so its inverse loses the small ones.
        let inverse_loss = if T::HAS_NORMS { condition } else { 1.0 };
        for pad in [0, 3] {
            let clover = Arrays::<T>::halved(blocks.iter().copied(), sites + 2 * pad);
            let inverse = Arrays::<T>::halved(blocks.iter().map(squared_inverse), sites + 2 * pad);
            let (clover, inverse) = (clover.field(), inverse.field());
            let forth = quda::Operator::twist(&clover, sites, a).unwrap();
            let back = quda::Operator::twist_inverse(&clover, &inverse, sites, a).unwrap();
            for (operator, from, to, loss) in [(forth, 0, 1, 1.0), (back, 1, 0, inverse_loss)] {
                let input = Arrays::<T>::spinors(fields[from], sites + pad);
                let output = Arrays::<T>::spinors(&[], sites + 3 * pad);
                operator.apply(&input.field(), &mut output.field()).unwrap();
                operator.apply_in_place(&mut input.field()).unwrap();
                let values = output.read_spinors(sites);
                let context = (T::ERROR, pad, from);
                assert_close(&values, fields[to], loss * T::ERROR, context);
                assert_same_bits(&input.read_spinors(sites), &values, context);
            }
        }
    }
    check::<f64>(blocks.as_flattened(), a, [input, output], condition);
    check::<f32>(blocks.as_flattened(), a, [input, output], condition);
    check::<i16>(blocks.as_flattened(), a, [input, output], condition);
}

/// A spinor with these spins at colour 0.
fn at_first_colour(spins: [(f64, f64); 4]) -> Vec<Complex64> {
    spins
        .into_iter()
        .flat_map(|(re, im)| [Complex64::new(re, im), 0.0.into(), 0.0.into()])
        .collect()
}

/// The outputs are those of the site arithmetic of QUDA 0.7.0, compiled for a CPU.
#[test]
fn worked_examples_give_qudas_outputs() {
    let unit = at_first_colour([(1.0, 0.0), (0.0, 0.0), (0.0, 0.0), (0.0, 0.0)]);
    let inverted = at_first_colour([(0.8, 0.0), (0.0, 0.0), (0.0, -0.4), (0.0, 0.0)]);
    assert_twists(&[[Block::identity(); 2]], 0.5, &inverted, &unit, 1.0);

    let mut halved = [0.0; 36];
    halved[..12].copy_from_slice(&[0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 0.0, 0.0, 0.0, 0.0, 0.25, 0.125]);
    let blocks = [dense::unpack_block(&halved) * 2.0, Block::identity() * 2.0];
    let twisted = at_first_colour([(3.0, 0.0), (-0.25, 0.125), (1.0, 0.5), (-0.25, 0.125)]);
    // The eigenvalues of this C run from 1 to 6.
    assert_twists(&[blocks], 0.5, &unit, &twisted, 6.0);
}

#[test]
fn random_fields_match_the_dense_reference() {
    // 45 sites: the kernels here know no lattice, and take any number.
    let extents = [3, 5, 3, 1];
    let noise = dense::noise(1, 72 * 45);
    let (packed, _) = noise.as_chunks::<36>();
    // Sizes that differ from block to block, and so also between C and its inverse.
    let sized = packed.iter().zip([0.9, 1.2, 1.0].into_iter().cycle());
    let blocks: Vec<_> = sized
        .map(|(noise, size)| Block::identity() * size + dense::unpack_block(noise) * 0.1)
        .collect();
    let blocks = blocks.as_chunks::<2>().0;
    let mut input = dense::spinor(extents, 2);
    input[12..24].fill(Complex64::ZERO);
    for a in [0.3, -0.3] {
        let twist = dense::SiteOperator::from_blocks(extents, blocks, a).twist();
        let chiral = twist.apply(&Basis::Ukqcd.convert(&input, Basis::DeGrandRossi));
        assert_twists(blocks, a, &input, &Basis::DeGrandRossi.convert(&chiral, Basis::Ukqcd), 1.0);
    }
}

#[test]
fn bad_input_is_refused_with_nothing_written() {
    let identity = Arrays::<i16>::halved([Block::identity(); 8].into_iter(), 4);
    let clover = identity.field();
    for (sites, a) in [(0, 0.5), (usize::MAX, 0.5), (4, f64::NAN), (4, 1e300)] {
        assert_error!(quda::Operator::twist(&clover, sites, a), Error::InvalidParameter { .. });
    }
    let memory = Arrays::<i16>::spinors(&dense::spinor([8, 1, 1, 1], 2), 8);
    let before = (memory.values.read(), memory.norms.read(), identity.values.read());
    let field = |values, norms, stride| {
        quda::Field::with_norms(memory.values.part(values), memory.norms.part(norms), stride)
    };
    let twist = quda::Operator::twist(&clover, 4, 0.5).unwrap();
    let apply = |mut output| twist.apply(&field(0..96, 0..4, 4), &mut output);
    assert_error!(
        apply(field(96..168, 4..7, 3)),
        Error::InvalidParameter { name: "the stride", .. }
    );
    assert_error!(
        apply(field(96..191, 4..8, 4)),
        Error::WrongLength { expected: 96, found: 95, .. }
    );
    assert_error!(apply(field(96..192, 4..7, 4)), Error::WrongLength { expected: 4, found: 3, .. });
    assert_error!(apply(field(96..192, 4..8, usize::MAX)), Error::WrongLength { .. });
    assert_error!(apply(field(88..184, 4..8, 4)), Error::Overlap);
    assert_error!(apply(field(96..192, 0..4, 4)), Error::Overlap);
    assert_error!(apply(field(0..96, 4..8, 4)), Error::Overlap);
    let on_clover =
        quda::Field::with_norms(identity.values.part(0..96), memory.norms.part(4..8), 4);
    assert_error!(apply(on_clover), Error::Overlap);
    assert!(before == (memory.values.read(), memory.norms.read(), identity.values.read()));
}
