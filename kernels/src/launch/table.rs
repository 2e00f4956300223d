//! The macro with which each family lists its kernels, and how the host finds one.
//!
//! A variant is chosen by the enums of [`crate::variant`]. Each enum value is also the name of the
//! type that the body is instantiated with, and the entry's name joins those names.

/// Defines a function for each kernel. Its rows read like the arms of a `match` on its parameters,
/// each with the body that those values instantiate. For any other values it gives `None`.
macro_rules! table {
    ($(
        $(#[$attribute:meta])*
        fn $function:ident $parameters:tt -> $args:ty { $($rows:tt)+ }
    )*) => {$(
        // The compiler makes a code unit of each module, so the kernels compile on many cores.
        mod $function {
            #[allow(unused_imports, reason = "a row may name nothing but its function")]
            use super::*;

            $(#[$attribute])*
            // Inlined into the host crate, it would have its kernels compiled there, at each edit.
            #[inline(never)]
            pub fn $function $parameters -> Option<$crate::launch::Kernel<$args>> {
                $crate::launch::table::rows!($function $parameters $args { $($rows)+ })
            }
        }
        pub use $function::$function;
    )*};
}

/// As [`table`], for kernels that only a split lattice launches. They take long to compile,
/// so without the feature `halo` the functions give `None`.
macro_rules! halo_table {
    ($($(#[$attribute:meta])* fn $function:ident $parameters:tt -> $args:ty { $($rows:tt)+ })*) => {$(
        #[cfg(feature = "halo")]
        $crate::launch::table::table! {
            $(#[$attribute])* fn $function $parameters -> $args { $($rows)+ }
        }

        #[cfg(not(feature = "halo"))]
        #[expect(unused_variables)]
        $(#[$attribute])*
        pub fn $function $parameters -> Option<$crate::launch::Kernel<$args>> {
            None
        }
    )*};
}

/// A body is a function of the family, given with what it reduces, or a type that is an
/// [`Entry`](super::Entry). A function takes the chosen values as its type parameters, in order.
macro_rules! rows {
    (
        $function:ident $parameters:tt $args:ty
        { $listed:tt => fn $module:ident::$body:ident $(-> $output:ty)?; }
    ) => {
        $crate::launch::table::variants!(
            [$function = $module::$body($args) -> ($($output)?)] [] $parameters $listed
        )
    };
    (
        $function:ident $parameters:tt $args:ty
        { $($($listed:tt)|+ => <$($parameter:ident),*> $body:ty;)+ }
    ) => {
        None$(.or({
            type Variant<$($parameter),*> = $body;
            None$(.or($crate::launch::table::variants!([$function] [] $parameters $listed)))+
        }))+
    };
}

/// Matches each parameter in turn against its listed values.
macro_rules! variants {
    ([$function:ident] [$($chosen:ident)*] () ()) => {
        Some($crate::launch::table::kernel!($function $($chosen)*: Variant<$($chosen),*>))
    };
    (
        [$function:ident = $module:ident::$body:ident($args:ty) -> $output:ty]
        [$($chosen:ident)*] () ()
    ) => {{
        struct Variant;

        impl $crate::launch::Body for Variant {
            type Args = $args;
            #[allow(unused_parens, reason = "they give `()` for a row that names no output")]
            type Output = $output;

            #[inline(always)]
            unsafe fn run(args: &$args, thread: $crate::launch::Thread) -> Self::Output {
                // SAFETY: the function asks no more of its caller than any body does.
                unsafe { super::super::$module::$body::<$($chosen),*>(args, thread) }
            }
        }

        Some($crate::launch::table::kernel!($function $($chosen)*: Variant))
    }};
    (
        $row:tt $chosen:tt
        ($value:ident: $kind:ident $(, $($parameters:tt)*)?)
        ($($variant:ident)|+ $(, $($listed:tt)*)?)
    ) => {
        $crate::launch::table::variants!(
            @match $row $chosen $value $kind [$($variant)+]
            ($($($parameters)*)?) ($($($listed)*)?)
        )
    };
    (
        @match $row:tt $chosen:tt $value:ident $kind:ident [$($variant:ident)+]
        $parameters:tt $listed:tt
    ) => {
        match $value {
            $($kind::$variant => {
                $crate::launch::table::variants!(@choose $row $chosen $variant $parameters $listed)
            })+
            #[allow(unreachable_patterns)]
            _ => None,
        }
    };
    (@choose $row:tt [$($chosen:ident)*] $variant:ident $parameters:tt $listed:tt) => {
        $crate::launch::table::variants!($row [$($chosen)* $variant] $parameters $listed)
    };
}

/// Defines the PTX entry of a body, and evaluates to its [`Kernel`](super::Kernel).
macro_rules! kernel {
    ($function:ident $($chosen:ident)*: $body:ty) => {{
        use $crate::launch::{Entry, Kernel, Partial};

        #[cfg(target_arch = "nvptx64")]
        #[unsafe(export_name = concat!(stringify!($function) $(, "_", stringify!($chosen))*))]
        unsafe extern "ptx-kernel" fn entry(
            launch: $crate::launch::Launch<<$body as Entry>::Args>,
        ) {
            // SAFETY: an entry is only reached by a launch, for which the host keeps the contract.
            unsafe { <$body as Entry>::run_on_device(&launch) }
        }

        Kernel {
            name: concat!(stringify!($function) $(, "_", stringify!($chosen))*),
            values: <$body as Entry>::Output::VALUES,
            reduction: <$body as Entry>::Output::REDUCTION,
            warps_per_block: <$body as Entry>::WARPS_PER_BLOCK,
            #[cfg(not(target_arch = "nvptx64"))]
            run_on_host: <$body as Entry>::run_on_host,
            #[cfg(target_arch = "nvptx64")]
            args: core::marker::PhantomData,
        }
    }};
}

pub(crate) use halo_table;
pub(crate) use kernel;
pub(crate) use rows;
pub(crate) use table;
pub(crate) use variants;
