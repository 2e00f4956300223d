//! The compile-time choices of a kernel, as values that the host can hold.

use half::f16;
use twisted_clover_primitives::soft::SoftF64;
use twisted_clover_site::format::{Format, OffsetBinary, Packed, Scaled};

pub(crate) type F64 = f64;
pub(crate) type F32 = f32;
pub(crate) type Fixed16 = Scaled<OffsetBinary>;
pub(crate) type F16 = Scaled<f16>;
pub(crate) type Soft = SoftF64;

/// How a field's numbers are stored and computed with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum Storage {
    /// IEEE binary64.
    F64,
    /// IEEE binary32.
    F32,
    /// 16-bit integers with a scale for each site; `f32` arithmetic.
    Fixed16,
    /// IEEE binary16 with a scale for each site; `f32` arithmetic.
    F16,
    /// Stored as `F64`; site operators compute with integer instructions.
    Soft,
    /// IEEE binary16 without a scale, with two spins side by side. Only the smoother knows it.
    Half2,
}

impl Storage {
    /// The storage whose kernels do everything but the site operator.
    pub const fn hardware(self) -> Self {
        match self {
            Self::Soft => Self::F64,
            other => other,
        }
    }

    /// The plain storage of the type that arithmetic uses.
    pub const fn arithmetic(self) -> Self {
        match self {
            Self::F64 | Self::Soft => Self::F64,
            Self::F32 | Self::Fixed16 | Self::F16 | Self::Half2 => Self::F32,
        }
    }

    /// The bytes of a record of `pairs` complex numbers, without and with its scale.
    const fn sizes(self, pairs: usize) -> (usize, usize) {
        const fn of<F: Format>(pairs: usize) -> (usize, usize) {
            let unscaled = pairs * size_of::<F::Pair>();
            (unscaled, unscaled + size_of::<Packed<F, 0>>())
        }
        match self {
            Self::F64 => of::<F64>(pairs),
            Self::F32 => of::<F32>(pairs),
            Self::Fixed16 => of::<Fixed16>(pairs),
            Self::F16 => of::<F16>(pairs),
            Self::Soft => of::<Soft>(pairs),
            Self::Half2 => (pairs * size_of::<[f16; 2]>(), pairs * size_of::<[f16; 2]>()),
        }
    }

    /// The bytes of a spinor.
    pub const fn spinor_bytes(self) -> usize {
        self.sizes(12).1
    }

    /// The bytes of a projected spinor.
    pub const fn half_spinor_bytes(self) -> usize {
        self.sizes(6).1
    }

    /// The bytes of a site's clover term.
    pub const fn clover_bytes(self, form: CloverForm) -> usize {
        match form {
            CloverForm::Compact => self.sizes(27).1,
            CloverForm::General => self.sizes(36).1,
        }
    }

    /// The bytes of a link.
    pub const fn link_bytes(self, form: LinkForm) -> usize {
        match form {
            LinkForm::TwoRows => self.sizes(6).0,
            LinkForm::ThreeRows => self.sizes(9).1,
        }
    }
}

/// How a site's clover term is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum CloverForm {
    /// 54 reals, for a term built from links.
    Compact,
    /// 72 reals, for any Hermitian blocks.
    General,
}

/// How a link is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum LinkForm {
    /// 12 reals, for SU(3).
    TwoRows,
    /// 18 reals, for any matrix.
    ThreeRows,
}

/// How the smoother stores the operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SmootherForm {
    /// Links of SU(3) and `T⁻¹` in 8 bits.
    Rough,
    /// Any links and any `T⁻¹`, in binary16.
    Precise,
}

/// What the boundary phases of a stencil may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phases {
    /// Any complex numbers.
    Phased,
    /// Signs alone, which saves a sixteenth of the instructions.
    Unphased,
}

/// The kinds of loop in a gauge action.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loops {
    /// Plaquettes alone.
    Plaquettes,
    /// Plaquettes and 2 x 1 rectangles.
    Rectangles,
}

/// What a site operator does with a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SiteOp {
    /// Multiplies.
    Multiply,
    /// Eliminates without pivoting.
    Solve,
    /// Eliminates `C ± λ` without pivoting, with a real λ, which only a doublet has.
    SolveHermitian,
    /// Eliminates with pivoting.
    Pivoted,
    /// Multiplies by the adjoint, then by a stored `(C² + a²)⁻¹`.
    Stored,
}

/// What a stencil does after the hop, in the terms of [`crate::wilson::stencil::StencilArgs`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Epilogue {
    /// `output = scales (hop + x)`.
    Plain,
    /// `output = scales (hop + T x)`.
    Twisted,
    /// `output = T⁻¹ hop`.
    Inverse,
    /// `output = x + T⁻¹ hop`.
    InversePlus,
    /// As `InversePlus`, with `|output|²` and `extra = T⁻† output`.
    CgForward,
    /// `output -= step (x + hop)`, with `|output|²`.
    CgBackward,
    /// `output = hop + T x`, with `|output|² + shift |x|²`.
    NormalForward,
    /// `output -= step (hop + T x + shift extra)`, with `|output|²`.
    NormalBackward,
    /// `Twisted` for a doublet.
    DoubletTwisted,
    /// `NormalForward` for a doublet, with one sum for both flavours.
    DoubletNormalForward,
    /// `NormalBackward` likewise, with one step.
    DoubletNormalBackward,
    /// `Inverse` or `InversePlus` for a doublet whose λ is imaginary.
    DoubletInverse,
    /// `Inverse` or `InversePlus` for a doublet whose λ is real.
    DoubletInverseHermitian,
}

/// The most sources that a warp multiplies a patch by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WarpSources {
    /// One group of four.
    Four = 4,
    /// Two groups.
    Eight = 8,
    /// Three groups.
    Twelve = 12,
    /// Four groups.
    Sixteen = 16,
}

/// What is applied of a sparse matrix of patches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Applied {
    /// All of it.
    Whole,
    /// The patches in a range of columns.
    SomeColumns,
    /// Its adjoint.
    Adjoint,
}

/// How the rows of a patch are stored. A format's value is the bytes of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum PatchFormat {
    /// IEEE binary32.
    Float32 = 256,
    /// 16-bit integers, with a scale for each row.
    Int16 = 132,
    /// 8-bit integers, with a scale for each row.
    Int8 = 68,
}
