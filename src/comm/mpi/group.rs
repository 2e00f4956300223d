//! A communicator's handle, from its first handshake to its last.
//!
//! A rank that drops a communicator, or finalises MPI, says so in a last handshake, for which it does
//! not wait. A rank that still expected something of it gets an error there, and does not hang. Once
//! all have left, what they shared is freed.

use std::{
    any::Any,
    ffi::{c_int, c_void},
    mem::{self, ManuallyDrop},
    ptr,
    sync::{Arc, Mutex, Once},
};

use ::mpi::{
    ffi,
    topology::SimpleCommunicator,
    traits::{AsRaw, Communicator as _, Root},
};
use bytemuck::{Pod, Zeroable};

use super::{cuda_aware, thread_rule::MpiPermit};
use crate::{
    base::{
        error::{Error, Result},
        pool::lock,
    },
    comm::peers::Fingerprint,
};

/// The words of the caller's that a handshake takes along.
pub(super) const PAYLOAD: usize = 2;

const OUT_OF_STEP: Error = Error::DiffersBetweenRanks("every call, with its arguments,");

/// The groups that some rank has not left yet.
static GROUPS: Mutex<Vec<Arc<Group>>> = Mutex::new(Vec::new());

/// What a rank says in a handshake. All get the largest value of each word.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Handshake {
    /// A fingerprint and its complement, which stay complements only if all ranks have the same.
    step: [i64; 2],
    /// 0, or in the upper half how many ranks there are from this one up, and in the lower the
    /// length of its error's text.
    failure: i64,
    is_leaving: i64,
    payload: [i64; PAYLOAD],
}

impl Handshake {
    fn on(Fingerprint(step): Fingerprint) -> Self {
        Self { step: [step, !step], ..Self::zeroed() }
    }

    fn is_unanimous(&self) -> bool {
        self.step[0] == !self.step[1]
    }
}

/// What this rank says, and what it hears.
struct Round {
    own: Handshake,
    of_all: Handshake,
}

impl From<Handshake> for Round {
    fn from(own: Handshake) -> Self {
        Self { own, of_all: own }
    }
}

enum Membership {
    InStep,
    /// The ranks have differed, and send nothing more.
    OutOfStep,
    /// MPI writes the box until the request has finished.
    Leaving(Box<Round>, ffi::MPI_Request),
}

struct State {
    membership: Membership,
    /// All that this rank has noted.
    history: Fingerprint,
    handshakes: u64,
    /// What must last until every rank has left.
    kept: Vec<Box<dyn Any + Send>>,
}

pub(super) struct Group {
    /// Used only with a permit.
    handle: ManuallyDrop<SimpleCommunicator>,
    pub(super) rank: usize,
    pub(super) size: usize,
    state: Mutex<State>,
}

// SAFETY: the handle and a request belong to no thread, and are used only where and when MPI allows.
unsafe impl Send for Group {}
// SAFETY: as above.
unsafe impl Sync for Group {}

impl Group {
    pub(super) fn new(handle: SimpleCommunicator, permit: &MpiPermit<'_>) -> Arc<Self> {
        static WATCHES_FOR_THE_END: Once = Once::new();
        WATCHES_FOR_THE_END.call_once(|| leave_all_in_finalize(permit));
        free_those_left(permit);
        let state = State {
            membership: Membership::InStep,
            history: Fingerprint::default(),
            handshakes: 0,
            kept: Vec::new(),
        };
        let group = Arc::new(Self {
            rank: handle.rank() as usize,
            size: handle.size() as usize,
            handle: ManuallyDrop::new(handle),
            state: Mutex::new(state),
        });
        lock(&GROUPS).push(Arc::clone(&group));
        group
    }

    pub(super) fn handle(&self, _: &MpiPermit<'_>) -> &SimpleCommunicator {
        &self.handle
    }

    pub(super) fn note(&self, fact: Fingerprint) {
        let history = &mut lock(&self.state).history;
        *history = Fingerprint::of((*history, fact));
    }

    pub(super) fn handshakes(&self) -> u64 {
        lock(&self.state).handshakes
    }

    pub(super) fn keep_until_all_have_left(&self, resource: impl Any + Send) {
        lock(&self.state).kept.push(Box::new(resource));
    }

    /// Gives the largest value of each word of `payload`, unless the ranks differ or one has failed.
    pub(super) fn handshake(
        &self,
        _: &MpiPermit<'_>,
        step: Fingerprint,
        failure: Option<&str>,
        payload: [i64; PAYLOAD],
    ) -> Result<[i64; PAYLOAD]> {
        let mut state = lock(&self.state);
        let Membership::InStep = state.membership else { return Err(OUT_OF_STEP) };
        state.handshakes += 1;
        let mut own =
            Handshake { payload, ..Handshake::on(Fingerprint::of((state.history, step))) };
        drop(state);
        if let Some(text) = failure {
            own.failure = ((self.size - self.rank) as i64) << 32 | text.len() as i64;
        }
        let mut round = Round::from(own);
        // SAFETY: the thread has a permit, and `round` outlives the request.
        unsafe { ffi::MPI_Wait(&mut self.post(&mut round), ffi::RSMPI_STATUS_IGNORE) };
        let said = round.of_all;

        if !said.is_unanimous() {
            lock(&self.state).membership = Membership::OutOfStep;
        }
        if said.failure != 0 && said.is_leaving == 0 {
            let rank = self.size - (said.failure >> 32) as usize;
            let own = failure.filter(|_| rank == self.rank).map(Vec::from);
            let mut text = own.unwrap_or_else(|| vec![0; said.failure as u32 as usize]);
            self.handle.process_at_rank(rank as i32).broadcast_into(&mut text[..]);
            let message = String::from_utf8_lossy(&text).into_owned();
            return Err(Error::OtherRank { rank, message });
        }
        if said.is_unanimous() { Ok(said.payload) } else { Err(OUT_OF_STEP) }
    }

    /// The thread must be allowed to call MPI, and `round` be left alone until the request ends.
    unsafe fn post(&self, round: &mut Round) -> ffi::MPI_Request {
        // SAFETY: the caller's promise; a handshake is this many words.
        unsafe {
            let mut request = ffi::RSMPI_REQUEST_NULL;
            ffi::MPI_Iallreduce(
                (&raw const round.own).cast(),
                (&raw mut round.of_all).cast(),
                (size_of::<Handshake>() / size_of::<i64>()) as c_int,
                ffi::RSMPI_INT64_T,
                ffi::RSMPI_MAX,
                self.handle.as_raw(),
                &mut request,
            );
            request
        }
    }

    pub(super) fn leave(&self, permit: &MpiPermit<'_>) {
        // SAFETY: the thread has a permit.
        unsafe { self.announce_leaving() };
        free_those_left(permit);
    }

    /// The thread must be allowed to call MPI.
    unsafe fn announce_leaving(&self) {
        let membership = &mut lock(&self.state).membership;
        if let Membership::InStep = membership {
            let leaving = Handshake { is_leaving: 1, ..Handshake::on(Fingerprint::of("leave")) };
            let mut round = Box::new(Round::from(leaving));
            // SAFETY: the caller's promise; the box is kept with the request.
            let request = unsafe { self.post(&mut round) };
            *membership = Membership::Leaving(round, request);
        }
    }

    /// Frees what the group holds if every rank has left it, and says whether it did.
    fn free_if_all_have_left(&self, _: &MpiPermit<'_>) -> bool {
        let mut state = lock(&self.state);
        let Membership::Leaving(round, request) = &mut state.membership else { return false };
        let mut is_finished = 0;
        // SAFETY: the thread has a permit, and MPI sets a finished request to null.
        unsafe { ffi::MPI_Test(request, &mut is_finished, ffi::RSMPI_STATUS_IGNORE) };
        if is_finished == 0 || !round.of_all.is_unanimous() {
            return false;
        }
        // SAFETY: the thread has a permit, and no request is pending.
        unsafe { self.free(&mut state) };
        true
    }

    /// The thread must be allowed to call MPI, and the handle must not be used again.
    unsafe fn free(&self, state: &mut State) {
        state.membership = Membership::OutOfStep;
        state.kept.clear();
        // SAFETY: the caller's promise.
        unsafe { ffi::MPI_Comm_free(&mut self.handle.as_raw()) };
    }
}

fn free_those_left(permit: &MpiPermit<'_>) {
    lock(&GROUPS).retain(|group| !group.free_if_all_have_left(permit));
}

/// `MPI_Finalize` begins by deleting the attributes of `MPI_COMM_SELF`, while MPI still works.
fn leave_all_in_finalize(_: &MpiPermit<'_>) {
    const SUCCESS: c_int = ffi::MPI_SUCCESS as c_int;

    unsafe extern "C" fn never_copy(
        _: ffi::MPI_Comm,
        _: c_int,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
        is_copied: *mut c_int,
    ) -> c_int {
        // SAFETY: MPI gives a place for the answer.
        unsafe { is_copied.write(0) };
        SUCCESS
    }

    unsafe extern "C" fn leave_all(
        _: ffi::MPI_Comm,
        _: c_int,
        _: *mut c_void,
        _: *mut c_void,
    ) -> c_int {
        let groups = mem::take(&mut *lock(&GROUPS));
        // SAFETY: only this thread may call MPI now, and no permit is given afterwards.
        unsafe {
            groups.iter().for_each(|group| group.announce_leaving());
            for group in &groups {
                let mut state = lock(&group.state);
                if let Membership::Leaving(_, request) = &mut state.membership {
                    ffi::MPI_Wait(request, ffi::RSMPI_STATUS_IGNORE);
                }
                group.free(&mut state);
            }
        }
        cuda_aware::make_context_current();
        SUCCESS
    }

    let mut key = 0;
    // SAFETY: the thread has a permit, and the callbacks have MPI's signatures.
    unsafe {
        ffi::MPI_Comm_create_keyval(Some(never_copy), Some(leave_all), &mut key, ptr::null_mut());
        ffi::MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, ptr::null_mut());
    }
}
