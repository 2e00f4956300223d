//! The kernels of the site operators: how threads share the sites, chiralities and sources.

use core::marker::PhantomData;

use twisted_clover_site::{
    Complex, Scalar,
    clover::CloverBlock,
    complex,
    format::{Format, Packed},
    spinor::{self, Spinor},
};

use super::block_operator::{BlockOperator, Ingredients};
use crate::{
    gpu::memory::Access,
    launch::{Body, Lanes, Thread},
    layout::{
        Load, Store,
        clover::{CloverForm, CloverLayout, TiledClover},
        tiles::{Tiled, Tiles},
    },
};

/// The numbers in a site operator.
///
/// A product is `factor C + i a γ5`, an inverse `factor (C + i a γ5)⁻¹`. The imaginary part of
/// `factor` carries a γ5, like `a`; an inverse ignores it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Coefficients {
    /// The coefficient of C, or of the inverse.
    pub factor: Complex<Scalar>,
    /// The twist.
    pub a: Scalar,
}

/// The arguments of a site operator. The output may be the input.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SiteArgs<Spinors, Clover> {
    /// The spinors that are read.
    pub input: Spinors,
    /// The spinors that are written.
    pub output: Spinors,
    /// C.
    pub clover: Clover,
    /// `(C² + a²)⁻¹`, for the stored inverse.
    pub inverse: Clover,
    /// The numbers.
    pub coefficients: Coefficients,
    /// The sites of a parity.
    pub sites: u32,
    /// The size of the batch.
    pub sources: u32,
    /// How far ahead a thread prefetches: in sources if it loops over them, and otherwise in sites.
    pub lookahead: u32,
}

#[inline(always)]
unsafe fn ingredients<
    Spinors,
    Clover: CloverLayout,
    V: Lanes<Real = Clover::Real>,
    Op: BlockOperator,
>(
    args: &SiteArgs<Spinors, Clover::Array>,
    thread: Thread,
) -> [Ingredients<V>; 2] {
    // SAFETY: the clover term has the site of the caller's thread.
    let blocks = unsafe { Clover::gather_blocks(&args.clover, thread) };
    let inverses = if Op::USES_STORED_INVERSE {
        // SAFETY: a launch with this operator passes an inverse with the same sites.
        unsafe { Clover::Inverse::gather_blocks(&args.inverse, thread) }
    } else {
        blocks
    };
    by_chirality(&args.coefficients, &blocks, &inverses)
}

#[inline(always)]
fn by_chirality<V: Lanes>(
    coefficients: &Coefficients,
    blocks: &[CloverBlock<V>; 2],
    inverses: &[CloverBlock<V>; 2],
) -> [Ingredients<V>; 2] {
    let factor = complex::from_scalar(coefficients.factor);
    let a = V::from_scalar(coefficients.a);
    [
        Ingredients { block: blocks[0], inverse: inverses[0], factor, a },
        Ingredients {
            block: blocks[1],
            inverse: inverses[1],
            factor: complex::conj(factor),
            a: -a,
        },
    ]
}

/// Finishes one chirality before it starts the other, which halves the registers that it needs.
#[inline(always)]
fn apply_once<V: Lanes, Op: BlockOperator>(
    ingredients: &[Ingredients<V>; 2],
    input: &Spinor<V>,
) -> Spinor<V> {
    let mut halves = spinor::split(input);
    for side in 0..2 {
        let with = &ingredients[side];
        halves[side] = Op::apply(with, &Op::prepare(with), &halves[side]);
    }
    spinor::join(halves)
}

/// A thread for each site of each source.
pub(crate) struct EachSource<V, Spinors, Clover, Op>(PhantomData<(V, Spinors, Clover, Op)>);

impl<Spinors, Clover, V, Op> Body for EachSource<V, Spinors, Clover, Op>
where
    Spinors: Load<12> + Store<12>,
    Clover: CloverLayout<Real = Spinors::Real>,
    V: Lanes<Real = Spinors::Real>,
    Op: BlockOperator,
{
    type Args = SiteArgs<Spinors::Array, Clover::Array>;
    type Output = ();

    const THREADS: usize = V::COUNT;

    #[inline(always)]
    unsafe fn run(args: &Self::Args, thread: Thread) {
        // SAFETY: a thread reads its own site whole before it writes it.
        unsafe {
            // The compiler delays each load until its value is needed, so even a thread's own spinor
            // is worth prefetching.
            let ahead = Thread { index: thread.index + args.lookahead, ..thread };
            if ahead.index < args.sites {
                Spinors::prefetch(&args.input, ahead);
                if args.lookahead > 0 {
                    Clover::prefetch(&args.clover, ahead);
                }
            }
            let input = Spinors::gather(&args.input, thread);
            let ingredients = ingredients::<_, Clover, V, Op>(args, thread);
            Spinors::scatter(&args.output, thread, &apply_once::<_, Op>(&ingredients, &input));
        }
    }
}

/// As [`EachSource`], but with every load issued before any arithmetic. For the 16-bit inverse of a
/// general term the assembler would otherwise wait for memory seven times in a row.
pub(crate) struct EachSourceLoadingFirst<F, Form, Op>(PhantomData<(F, Form, Op)>);

impl<F: Format, Form: CloverForm, Op: BlockOperator> Body for EachSourceLoadingFirst<F, Form, Op> {
    type Args = SiteArgs<Tiles, Tiles>;
    type Output = ();

    #[inline(always)]
    unsafe fn run(args: &Self::Args, thread: Thread) {
        // SAFETY: a thread reads its own site whole before it writes it.
        unsafe {
            let input: Packed<F, 12> =
                args.input.own::<Packed<F, 12>>(thread).load(Access::Coherent);
            let slot = args.clover.own::<Form::Record<F>>(Thread { member: 0, ..thread });
            let clover = slot.load(Access::Streaming);
            // There is always a source, so this never returns; but it cannot be decided without
            // every load, and no barrier holds the assembler's loads in place.
            if args.sources | word_of_each_piece(&input) | word_of_each_piece(&clover) == 0 {
                return;
            }
            let blocks = Form::blocks::<F, F::Real>(|_| clover);
            let ingredients = by_chirality(&args.coefficients, &blocks, &blocks);
            Tiled::<F>::store(
                &args.output,
                thread,
                &apply_once::<_, Op>(&ingredients, &input.unpack()),
            );
        }
    }
}

/// The union of the bits of one word from each piece of a record.
#[inline(always)]
fn word_of_each_piece<T: bytemuck::Pod>(record: &T) -> u32 {
    let (words, mut bits): (&[u32], u32) =
        (bytemuck::must_cast_slice(core::slice::from_ref(record)), 0);
    for piece in 0..words.len().div_ceil(4) {
        bits |= words[4 * piece];
    }
    bits
}

/// Applies `work` to each source in turn, with `prefetch` ahead of it.
#[inline(always)]
fn for_each_source<S, C>(
    args: &SiteArgs<S, C>,
    thread: Thread,
    prefetch: impl Fn(Thread),
    mut work: impl FnMut(Thread),
) {
    for source in 0..args.sources {
        if args.lookahead > 0 && source + args.lookahead < args.sources {
            prefetch(Thread { member: source + args.lookahead, ..thread });
        }
        work(Thread { member: source, ..thread });
    }
}

/// A thread for each site, which prepares both blocks once and loops over the sources.
pub(crate) struct AllSources<V, F, Form, Op>(PhantomData<(V, F, Form, Op)>);

impl<F: Format, V: Lanes<Real = F::Real>, Form: CloverForm, Op: BlockOperator> Body
    for AllSources<V, F, Form, Op>
{
    type Args = SiteArgs<Tiles, Tiles>;
    type Output = ();

    const THREADS: usize = V::COUNT;

    #[inline(always)]
    unsafe fn run(args: &Self::Args, thread: Thread) {
        let prefetch = |thread| <Tiled<F> as Load<12>>::prefetch(&args.input, thread);
        prefetch(thread);
        // SAFETY: a thread has its site in every source, and reads each whole before it writes it.
        unsafe {
            let [upper, lower] = &ingredients::<_, TiledClover<F, Form>, V, Op>(args, thread);
            let prepared = [Op::prepare(upper), Op::prepare(lower)];
            for_each_source(
                args,
                thread,
                prefetch,
                #[inline(always)]
                |thread| {
                    args.input.own::<Packed<F, 12>>(thread).read_through();
                    let halves = spinor::split(&Tiled::<F>::gather(&args.input, thread));
                    let halves = [
                        Op::apply(upper, &prepared[0], &halves[0]),
                        Op::apply(lower, &prepared[1], &halves[1]),
                    ];
                    Tiled::<F>::scatter(&args.output, thread, &spinor::join(halves));
                },
            );
        }
    }
}

/// As [`AllSources`] with a thread for each chirality, which the grid counts as its two members.
/// It needs half the registers, and a format whose chiralities share no scale.
pub(crate) struct AllSourcesByChirality<V, Form, Op>(PhantomData<(V, Form, Op)>);

impl<V: Lanes, Form: CloverForm, Op: BlockOperator> Body for AllSourcesByChirality<V, Form, Op> {
    type Args = SiteArgs<Tiles, Tiles>;
    type Output = ();

    const THREADS: usize = V::COUNT;

    #[inline(always)]
    unsafe fn run(args: &Self::Args, thread: Thread) {
        let side = thread.member;
        let half = |field: &Tiles, thread| field.own::<Spinor<V::Real>>(thread).half(side);
        let prefetch = |thread| half(&args.input, thread).prefetch();
        prefetch(Thread { member: 0, ..thread });
        // SAFETY: a thread has one half of its site, and reads it whole before it writes it.
        unsafe {
            let [upper, lower] = &ingredients::<_, TiledClover<V::Real, Form>, V, Op>(args, thread);
            let with = &Ingredients::choose(side == 0, upper, lower);
            let prepared = Op::prepare(with);
            for_each_source(
                args,
                thread,
                prefetch,
                #[inline(always)]
                |first| {
                    half(&args.input, first).read_through();
                    let input = V::vector(
                        #[inline(always)]
                        |lane| half(&args.input, V::thread(first, lane)).load(Access::Coherent),
                    );
                    let output = Op::apply(with, &prepared, &input);
                    for lane in 0..V::threads(first) {
                        half(&args.output, V::thread(first, lane))
                            .store(&V::of_lane(&output, lane));
                    }
                },
            );
        }
    }
}
