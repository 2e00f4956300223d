//! NCCL's functions, found at run time, so that a program starts without it.

use std::{
    env,
    ffi::{CStr, c_char, c_int, c_void},
    iter,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use libloading::Library;

use crate::base::error::{Error, Result};

const NAME: &str = "libnccl.so.2";

/// `ncclComm_t`.
pub(super) type Handle = *mut c_void;
type Stream = *mut c_void;

/// `ncclUniqueId`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct UniqueId(pub(super) [u8; 128]);

/// `ncclDataType_t`.
#[repr(C)]
pub(super) enum DataType {
    Int8 = 0,
    Int64 = 4,
}

/// `ncclRedOp_t`.
#[repr(C)]
pub(super) enum Operation {
    Sum = 0,
}

/// Declares a method for each function, which turns its code into a result.
macro_rules! functions {
    ($($method:ident = $symbol:literal($($argument:ident: $kind:ty),*);)*) => {
        pub(super) struct NcclLibrary {
            $($method: unsafe extern "C" fn($($kind),*) -> c_int,)*
            describe: unsafe extern "C" fn(c_int) -> *const c_char,
            _loaded: Library,
        }

        impl NcclLibrary {
            /// The file must be NCCL.
            unsafe fn open(path: &Path) -> Result<Self, libloading::Error> {
                // SAFETY: these are the types of `nccl.h`, and the library stays loaded.
                unsafe {
                    let library = Library::new(path)?;
                    Ok(Self {
                        $($method: *library.get($symbol.as_bytes())?,)*
                        describe: *library.get(b"ncclGetErrorString")?,
                        _loaded: library,
                    })
                }
            }

            $(#[allow(clippy::too_many_arguments, reason = "they are NCCL's")]
            pub(super) unsafe fn $method(&self, $($argument: $kind),*) -> Result<()> {
                // SAFETY: the caller keeps the function's contract.
                self.check($symbol, unsafe { (self.$method)($($argument),*) })
            })*
        }
    };
}

functions! {
    unique_id = "ncclGetUniqueId"(id: *mut UniqueId);
    join = "ncclCommInitRank"(handle: *mut Handle, ranks: c_int, id: UniqueId, rank: c_int);
    abort = "ncclCommAbort"(handle: Handle);
    start_group = "ncclGroupStart"();
    end_group = "ncclGroupEnd"();
    send = "ncclSend"(
        from: *const u8, count: usize, kind: DataType, to: c_int, handle: Handle, stream: Stream
    );
    receive = "ncclRecv"(
        to: *mut u8, count: usize, kind: DataType, from: c_int, handle: Handle, stream: Stream
    );
    all_reduce = "ncclAllReduce"(
        from: *const i64, to: *mut i64, count: usize, kind: DataType, operation: Operation,
        handle: Handle, stream: Stream
    );
}

impl NcclLibrary {
    /// The first that loads: the system's, or else pip's.
    pub(super) fn get() -> Option<&'static Self> {
        static LIBRARY: LazyLock<Option<NcclLibrary>> = LazyLock::new(|| {
            let mut paths = iter::once(NAME.into()).chain(installed_by_pip());
            // SAFETY: only NCCL has this name.
            paths.find_map(|path| unsafe { NcclLibrary::open(&path) }.ok())
        });
        LIBRARY.as_ref()
    }

    fn check(&self, operation: &'static str, code: c_int) -> Result<()> {
        if code == 0 {
            return Ok(());
        }
        // SAFETY: NCCL gives a static C string for any code.
        let detail =
            unsafe { CStr::from_ptr((self.describe)(code)) }.to_string_lossy().into_owned();
        Err(Error::Driver { operation, code, detail })
    }
}

/// NCCL in each Python environment whose programs are on the `PATH`, which the loader does not search.
fn installed_by_pip() -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let within = |programs: PathBuf| {
        let prefix = glob::Pattern::escape(programs.parent()?.to_str()?);
        glob::glob(&format!("{prefix}/lib/python3*/*-packages/nvidia/nccl/lib/{NAME}")).ok()
    };
    folders.into_iter().filter(|folder| folder.is_absolute()).filter_map(within).flatten().flatten()
}
