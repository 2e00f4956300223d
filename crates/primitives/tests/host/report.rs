use std::thread;

use proptest::prelude::*;
use twisted_clover_primitives::report::{ErrorSlot, Failure};
use twisted_clover_primitives::report_error_once;

/// The slot as a copy from the device would give it.
fn raw_bits(slot: ErrorSlot) -> u64 {
    // SAFETY: the slot is a transparent wrapper of an `AtomicU64`, which has the bits of a `u64`.
    unsafe { std::mem::transmute(slot) }
}

#[test]
fn an_empty_slot_is_all_zeros() {
    assert_eq!(raw_bits(ErrorSlot::new()), 0);
    assert_eq!(Failure::from_bits(0), None);
    assert_eq!(ErrorSlot::default().get(), None);
}

#[test]
fn no_report_reads_as_empty() {
    const MAX: u32 = u32::MAX;
    for (code, index, kept_code) in [(0, 0, 0), (MAX, 0, MAX), (0, MAX, 0), (MAX, MAX, MAX - 1)] {
        let slot = ErrorSlot::new();
        slot.report(code, index);
        assert_eq!(Failure::from_bits(raw_bits(slot)), Some(Failure { code: kept_code, index }));
    }
}

#[test]
fn racing_threads_leave_the_lowest_index_and_one_of_them_is_first() {
    let slot = &ErrorSlot::new();
    let firsts: usize = thread::scope(|scope| {
        let threads = [4, 3, 2, 1].map(|code| {
            scope.spawn(move || (7..9999).rev().filter(|&i| slot.report_is_first(code, i)).count())
        });
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    assert_eq!((firsts, slot.get()), (1, Some(Failure { code: 1, index: 7 })));
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn the_lowest_index_wins_then_the_lowest_code(
        reports in prop::collection::vec((prop_oneof![0..4_u32, any::<u32>()], any::<u32>()), 0..9),
    ) {
        let slot = ErrorSlot::new();
        for &(index, code) in &reports {
            report_error_once!(slot, code, index);
        }
        let lowest = reports.into_iter().min().map(|(index, code)| Failure { code, index });
        prop_assert_eq!(slot.get(), lowest);
    }
}
