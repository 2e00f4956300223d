//! Between a precision as a value and as a type.
//!
//! `Precision` or `LinkPrecision`, the first word of each macro, names the precisions to cover.

/// Passes the variants and types of a set of precisions to a macro, before its other arguments.
macro_rules! precisions {
    (LinkPrecision => $macro:ident!($($arguments:tt)*)) => {
        $macro! { [F64 f64, F32 f32, Fixed16 $crate::base::precision::Fixed16] $($arguments)* }
    };
    (Precision => $macro:ident!($($arguments:tt)*)) => {
        $macro! {
            [
                F64 f64, F32 f32, Fixed16 $crate::base::precision::Fixed16,
                F16 half::f16, SoftF64 twisted_clover_primitives::soft::SoftF64
            ]
            $($arguments)*
        }
    };
}
pub(super) use precisions;

/// Evaluates `$body` with `$typed` as the value within `$value`, a reference to an enum `$any`.
macro_rules! with_typed {
    ([$($variant:ident $type:ty),*] $any:ident($typed:ident) = $value:expr => $body:expr) => {
        match $value {
            $($any::$variant($typed) => $body,)*
        }
    };
    ($set:ident $($rest:tt)*) => {
        $crate::dynamic::dispatch::precisions!($set => with_typed!($($rest)*))
    };
}
pub(super) use with_typed;

/// Evaluates `$body`, a `Result`, with `$P` as the type that `$tag` stands for. A precision outside
/// the set is an error.
macro_rules! with_type {
    ([$($variant:ident $type:ty),*] $P:ident = $tag:expr => $body:expr) => {
        match $tag {
            $($crate::dynamic::precision::PrecisionTag::$variant => {
                type $P = $type;
                $body
            })*
            #[allow(unreachable_patterns, reason = "one set has every precision")]
            other => Err($crate::dynamic::error::DynamicError::UnsupportedPrecision(other).into()),
        }
    };
    ($set:ident $($rest:tt)*) => {
        $crate::dynamic::dispatch::precisions!($set => with_type!($($rest)*))
    };
}
pub(super) use with_type;

/// Declares the enum `$any` of `$typed<P>` for each precision, with the ways in and out of it.
macro_rules! any_precision {
    ([$($variant:ident $type:ty),*] $set:ident $(#[$doc:meta])* $any:ident = $typed:ident) => {
        $(#[$doc])*
        #[derive(Debug)]
        #[non_exhaustive]
        pub enum $any {
            $(
                #[doc = concat!("In the precision `", stringify!($variant), "`.")]
                $variant($typed<$type>),
            )*
        }

        $(impl From<$typed<$type>> for $any {
            fn from(typed: $typed<$type>) -> Self {
                Self::$variant(typed)
            }
        })*

        impl $any {
            /// Its precision.
            pub fn precision(&self) -> $crate::dynamic::precision::PrecisionTag {
                match self {
                    $(Self::$variant(_) => $crate::dynamic::precision::PrecisionTag::$variant,)*
                }
            }

            /// The typed value, or an error unless its precision is `P`.
            pub fn typed<P: $crate::base::precision::$set>(
                &self,
            ) -> Result<&$typed<P>, $crate::dynamic::error::DynamicError> {
                let mismatch =
                    $crate::dynamic::error::DynamicError::PrecisionMismatch(self.precision());
                let value: &dyn std::any::Any = match self {
                    $(Self::$variant(typed) => typed,)*
                };
                value.downcast_ref().ok_or(mismatch)
            }

            /// As [`Self::typed`], to change it.
            pub fn typed_mut<P: $crate::base::precision::$set>(
                &mut self,
            ) -> Result<&mut $typed<P>, $crate::dynamic::error::DynamicError> {
                let mismatch =
                    $crate::dynamic::error::DynamicError::PrecisionMismatch(self.precision());
                let value: &mut dyn std::any::Any = match self {
                    $(Self::$variant(typed) => typed,)*
                };
                value.downcast_mut().ok_or(mismatch)
            }
        }
    };
    ($set:ident $($rest:tt)*) => {
        $crate::dynamic::dispatch::precisions!($set => any_precision!($set $($rest)*));
    };
}
pub(super) use any_precision;

/// Writes the methods that only call the one of their name on the `$typed` value within `self`.
///
/// An argument marked `=> typed` or `=> typed_mut` must have the precision of `self`, or else the typed
/// value's `refuse_call` tells the other ranks. A typed result becomes its enum through `From`.
macro_rules! forward {
    ($set:ident $typed:ident:) => {};
    (
        $set:ident $typed:ident:
        fn $name:ident $(<$R:ident: Real>)? (
            $this:ident: $receiver:ty $(, $argument:ident: $type:ty $(=> $cast:ident)?)* $(,)?
        ) -> Result<$output:ty $(, $error:ty)?>;
        $($rest:tt)*
    ) => {
        #[doc = concat!("As [`", stringify!($typed), "::", stringify!($name), "`].")]
        pub fn $name $(<$R: Real>)? (
            $this: $receiver $(, $argument: $type)*
        ) -> Result<$output $(, $error)?> {
            with_typed!($set Self(typed) = $this => {
                Ok(typed.$name($($argument $(.$cast().inspect_err(|_| typed.refuse_call())?)?),*)?.into())
            })
        }
        forward!($set $typed: $($rest)*);
    };
    (
        $set:ident $typed:ident:
        $(#[$attribute:meta])* fn $name:ident($this:ident: $receiver:ty) $(-> $output:ty)?;
        $($rest:tt)*
    ) => {
        #[doc = concat!("As [`", stringify!($typed), "::", stringify!($name), "`].")]
        $(#[$attribute])*
        pub fn $name($this: $receiver) $(-> $output)? {
            with_typed!($set Self(typed) = $this => typed.$name().into())
        }
        forward!($set $typed: $($rest)*);
    };
}
pub(super) use forward;
