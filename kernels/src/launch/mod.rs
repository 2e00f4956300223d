//! How a body gets its threads, and how their partial values are combined.
//!
//! A warp takes one tile of 32 sites, of one parity and one member. A reducing body returns a value
//! for its site; each warp combines those by a fixed tree, and [`finish`] combines the warps. The
//! result therefore depends neither on the device nor on the size of a block.

#[cfg(target_arch = "nvptx64")]
pub(crate) mod device;
pub mod finish;
mod grid;
#[cfg(not(target_arch = "nvptx64"))]
pub(crate) mod host;
pub(crate) mod table;
pub(crate) mod team;

use core::marker::PhantomData;

pub use grid::{Grid, Thread, Walk};
use team::TeamBody;
use twisted_clover_primitives::functor::{BinaryOp, Maximum, Plus};

/// The work of one thread.
pub(crate) trait Body {
    type Args: Copy;
    /// `()`, or the thread's part of a reduction.
    type Output: Partial;

    /// The registers that the assembler may take, where its own choice is not the best.
    #[cfg_attr(not(target_arch = "nvptx64"), expect(dead_code))]
    const MAX_REGISTERS: Option<u32> = None;

    /// Whether a block must be a single warp, because its shared memory serves one.
    const NEEDS_OWN_BLOCK: bool = false;

    unsafe fn run(args: &Self::Args, thread: Thread) -> Self::Output;
}

/// The one parameter of a kernel.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Launch<Args> {
    /// The threads.
    pub grid: Grid,
    /// What the body needs.
    pub args: Args,
}

/// How the values of a reduction combine. Zero is neutral for both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum Reduction {
    /// Their sum.
    #[default]
    Sum,
    /// The largest of values that are not negative.
    Largest,
}

impl BinaryOp<f64> for Reduction {
    #[inline(always)]
    fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Sum => Plus.apply(a, b),
            Self::Largest => Maximum.apply(a, b),
        }
    }
}

/// The most values that one kernel reduces.
pub const MAX_VALUES: usize = 2;

pub(crate) trait Partial {
    const VALUES: usize;
    const REDUCTION: Reduction;
    /// What a thread returns that has no work.
    const NOTHING: Self;

    fn values(&self) -> &[f64];
}

impl Partial for () {
    const VALUES: usize = 0;
    const REDUCTION: Reduction = Reduction::Sum;
    const NOTHING: () = ();

    #[inline(always)]
    fn values(&self) -> &[f64] {
        &[]
    }
}

macro_rules! partials {
    ($($name:ident)*) => {$(
        pub(crate) struct $name<const N: usize>(pub(crate) [f64; N]);

        impl<const N: usize> Partial for $name<N> {
            const VALUES: usize = N;
            const REDUCTION: Reduction = Reduction::$name;
            const NOTHING: Self = Self([0.0; N]);

            #[inline(always)]
            fn values(&self) -> &[f64] {
                &self.0
            }
        }
    )*};
}

partials!(Sum Largest);

/// What a table can list: a [`Body`], or a [`TeamBody`] as [`InTeams`].
pub(crate) trait Entry {
    type Args: Copy;
    type Output: Partial;

    const WARPS_PER_BLOCK: Option<u32>;

    #[cfg(target_arch = "nvptx64")]
    unsafe fn run_on_device(launch: &Launch<Self::Args>);

    #[cfg(not(target_arch = "nvptx64"))]
    unsafe fn run_on_host(launch: &Launch<Self::Args>, warps: core::ops::Range<u32>);
}

impl<B: Body> Entry for B {
    type Args = B::Args;
    type Output = B::Output;

    const WARPS_PER_BLOCK: Option<u32> = if B::NEEDS_OWN_BLOCK { Some(1) } else { None };

    #[cfg(target_arch = "nvptx64")]
    #[inline(always)]
    unsafe fn run_on_device(launch: &Launch<B::Args>) {
        // SAFETY: the launch contract.
        unsafe { device::run::<B>(launch) }
    }

    #[cfg(not(target_arch = "nvptx64"))]
    unsafe fn run_on_host(launch: &Launch<B::Args>, warps: core::ops::Range<u32>) {
        // SAFETY: the launch contract.
        unsafe { host::run::<B>(launch, warps) }
    }
}

/// A kernel whose grid has the warps of its teams, and says nothing else.
pub(crate) struct InTeams<B>(PhantomData<B>);

impl<B: TeamBody> Entry for InTeams<B> {
    type Args = B::Args;
    type Output = ();

    const WARPS_PER_BLOCK: Option<u32> = Some(B::WARPS);

    #[cfg(target_arch = "nvptx64")]
    #[inline(always)]
    unsafe fn run_on_device(launch: &Launch<B::Args>) {
        device::cap_registers!(B::MAX_REGISTERS);
        // SAFETY: the launch contract.
        unsafe { B::run(&launch.args, crate::gpu::thread::block_idx_x()) }
    }

    #[cfg(not(target_arch = "nvptx64"))]
    unsafe fn run_on_host(launch: &Launch<B::Args>, warps: core::ops::Range<u32>) {
        B::outlined(
            #[inline(always)]
            // SAFETY: the launch contract.
            || unsafe { B::run(&launch.args, warps.start / B::WARPS) },
        );
    }
}

/// A compiled variant of a body.
#[derive(Clone, Copy)]
pub struct Kernel<Args> {
    /// The name of its PTX entry.
    pub name: &'static str,
    /// How many values it reduces for each member.
    pub values: usize,
    /// How they combine.
    pub reduction: Reduction,
    /// The warps that a block must have, if it matters.
    pub warps_per_block: Option<u32>,
    /// Runs the warps of one block on this CPU thread.
    #[cfg(not(target_arch = "nvptx64"))]
    pub run_on_host: unsafe fn(&Launch<Args>, core::ops::Range<u32>),
    #[cfg(target_arch = "nvptx64")]
    pub(crate) args: PhantomData<Args>,
}

/// Compiles a large piece of a body apart, so that the kernels that share it share its machine code.
///
/// It is a method because the compiler makes a code unit of each module, and counts a method to the
/// module of `Self`. All instances of a free function would form one unit, and compile on one core.
pub(crate) trait Outlined {
    /// Runs `work`: inlined on the GPU, and on the CPU with hardware multiply-adds if it has them.
    #[inline(always)]
    fn outlined<T>(work: impl FnOnce() -> T) -> T {
        #[cfg(target_arch = "x86_64")]
        if std::is_x86_feature_detected!("avx2") && std::is_x86_feature_detected!("fma") {
            // SAFETY: the processor has both.
            return unsafe { Self::with_avx2(work) };
        }
        Self::on_any_processor(work)
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma")]
    #[inline(never)]
    unsafe fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), inline(never))]
    fn on_any_processor<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
}

impl<Home> Outlined for Home {}
