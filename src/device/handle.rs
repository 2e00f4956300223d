//! The processor that holds fields and runs kernels.

use std::{ffi::c_void, fmt, str::FromStr, sync::Arc, time::Duration};

use twisted_clover_threads::watch_for_forks;

use crate::{
    base::error::{Error, Result},
    device::{
        backend::{Backend, QueueKind},
        cpu::Cpu,
        memory::{Memory, MemoryUse},
        recycling::Recycling,
        spares::Limit,
    },
};

/// The CPU or one GPU. Clones are handles to the same device.
///
/// On a GPU, calls queue their work on one stream and return; only those that give the host a value
/// wait. The library works in the GPU's primary context, and leaves the calling thread's current
/// context as it found it. Any number of threads may share a device. In a forked child, a GPU that
/// the parent opened gives [`Error::Unsupported`].
///
/// ```
/// use twisted_clover::Device;
///
/// let device: Device = "cpu".parse()?; // or "cuda", or "cuda:1"
/// assert!(!device.is_gpu());
/// # Ok::<(), twisted_clover::Error>(())
/// ```
#[derive(Clone)]
pub struct Device {
    pub(crate) memory: Arc<Memory>,
}

impl Device {
    fn new(backend: impl Backend + 'static) -> Self {
        watch_for_forks();
        Self { memory: Arc::new(Memory::new(backend)) }
    }

    /// The CPU, with the threads of rayon's global pool. A forked child starts a pool of its own, and
    /// where no threads can be started, the calling thread does the work.
    pub fn cpu() -> Self {
        Self::new(Cpu::new())
    }

    /// GPU number `ordinal`, on a stream of its own.
    ///
    /// # Errors
    /// [`Error::CudaNotBuilt`], [`Error::NoSuchGpu`] or [`Error::Driver`].
    pub fn cuda(ordinal: u32) -> Result<Self> {
        // SAFETY: no stream is borrowed.
        unsafe { Self::open_gpu(ordinal, None) }
    }

    /// GPU number `ordinal`, with all work queued on the caller's `cudaStream_t` or `CUstream`.
    /// Null is the legacy default stream.
    ///
    /// # Errors
    /// As [`Self::cuda`], and [`Error::InvalidPointer`] for a stream of another context or for
    /// `cudaStreamPerThread`.
    ///
    /// # Safety
    /// `stream` must be a stream, and outlive this device and everything made on it.
    pub unsafe fn cuda_on_stream(ordinal: u32, stream: *mut c_void) -> Result<Self> {
        // SAFETY: the caller vouches for the stream.
        unsafe { Self::open_gpu(ordinal, Some(stream)) }
    }

    #[cfg_attr(not(feature = "cuda"), expect(unused_variables))]
    unsafe fn open_gpu(ordinal: u32, stream: Option<*mut c_void>) -> Result<Self> {
        cfg_select! {
            // SAFETY: the caller vouches for the stream.
            feature = "cuda" => unsafe { crate::device::cuda::Gpu::open(ordinal, stream) }.map(Self::new),
            _ => Err(Error::CudaNotBuilt),
        }
    }

    /// The number of GPUs: 0 where the CUDA toolkit's stub stands in for the driver.
    ///
    /// # Errors
    /// [`Error::CudaNotBuilt`] or [`Error::Driver`].
    pub fn gpu_count() -> Result<u32> {
        cfg_select! {
            feature = "cuda" => crate::device::cuda::count(),
            _ => Err(Error::CudaNotBuilt),
        }
    }

    /// The model of the GPU, or the CPU's number of threads.
    pub fn name(&self) -> &str {
        self.backend().name()
    }

    /// Whether this is a GPU.
    pub fn is_gpu(&self) -> bool {
        self.backend().gpu().is_some()
    }

    /// Waits for all queued work, and reports any fault in it.
    pub fn synchronize(&self) -> Result<()> {
        self.memory.synchronize(QueueKind::Main)
    }

    /// How often the host has had to wait, counted on the CPU as on a GPU. No stable interface.
    #[doc(hidden)]
    pub fn waits(&self) -> u64 {
        self.memory.waits()
    }

    /// How long the device takes over `work`, by CUDA events on a GPU. Waits for it to finish.
    pub fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        let mut work = Some(work);
        let mut outcome = Ok(());
        let time = self.backend().time(&mut || {
            if let Some(work) = work.take() {
                outcome = work();
            }
        })?;
        outcome?;
        Ok(time)
    }

    /// The time so far in which the driver compiled and loaded kernels, as it does on the first use
    /// of each. It is zero on the CPU.
    pub fn compile_time(&self) -> Duration {
        self.backend().compile_time()
    }

    /// What fields, operators and workspaces on this device have allocated.
    pub fn memory_use(&self) -> MemoryUse {
        self.memory.usage()
    }

    /// Starts [`MemoryUse::peak_bytes`] anew from what is held now, to find the peak of one task.
    pub fn reset_peak_bytes(&self) {
        self.memory.reset_peak();
    }

    /// Keeps memory that is freed, for later fields and workspaces of the same size. Calls that make
    /// temporary fields then neither allocate nor wait for the device. What is kept gives way to the
    /// library's own allocations, but not to those of other code.
    ///
    /// ```
    /// use twisted_clover::*;
    ///
    /// let device = Device::cpu();
    /// let recycling = device.recycle_memory();
    /// for _ in 0..3 {
    ///     DeviceBuffer::<f64>::zeros(&device, 100)?;
    /// }
    /// assert_eq!(device.memory_use().allocations, 1);
    /// drop(recycling);
    /// assert_eq!(device.memory_use().bytes, 0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn recycle_memory(&self) -> Recycling {
        Recycling::start(&self.memory, Limit::Device)
    }

    /// As [`Self::recycle_memory`], as far as that does not raise the peak of the memory.
    pub(crate) fn recycle_within_peak(&self) -> Recycling {
        Recycling::start(&self.memory, Limit::Peak)
    }

    /// The memory that the driver reports free on a GPU, and any that is kept for recycling; `None` on
    /// the CPU.
    pub fn free_bytes(&self) -> Result<Option<usize>> {
        self.memory.free_bytes()
    }

    /// For an address from another language, before the host reads it. Managed memory passes.
    ///
    /// # Errors
    /// [`Error::InvalidPointer`] if this is a GPU, and the address is in the memory of any GPU.
    pub fn check_host_address<T>(&self, address: *const T) -> Result<()> {
        self.backend().check_host_address(address.cast())
    }

    /// Fails unless this many bytes could be allocated now.
    pub(crate) fn check_allocatable(&self, bytes: usize) -> Result<()> {
        self.memory.check_allocatable(bytes)
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        self.memory.backend()
    }

    /// Whether work on `other`'s memory is ordered with work here.
    pub(crate) fn shares_queue(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.memory, &other.memory) || !(self.is_gpu() || other.is_gpu())
    }
}

impl FromStr for Device {
    type Err = Error;

    /// Opens `cpu`, `cuda` or `cuda:N`.
    fn from_str(text: &str) -> Result<Self> {
        match text {
            "cpu" => Ok(Self::cpu()),
            "cuda" => Self::cuda(0),
            _ => match text.strip_prefix("cuda:").map(str::parse) {
                Some(Ok(ordinal)) => Self::cuda(ordinal),
                _ => Err(Error::UnknownDevice(text.to_owned())),
            },
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.name()).finish()
    }
}
