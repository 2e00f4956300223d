//! What is written reads back, in every format and precision.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use twisted_clover_io::{
    Extents, FilePrecision, Format, GaugeFile, SpinorFile, WriteOptions, write_gauge, write_spinors,
};
use twisted_clover_testkit::files::fields::{Links, narrowed, spinor};

use crate::scratch::Scratch;

fn extents() -> impl Strategy<Value = Extents> {
    proptest::array::uniform4(1..=6_usize).prop_map(Extents::from)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn links_survive(
        extents in extents(),
        format in select(&[Format::Ildg, Format::Nersc, Format::Npy]),
        precision in select(&[None, Some(FilePrecision::F32)]),
        seed: u64,
    ) {
        let links = Links::random(extents, 1.0, seed).values;
        let scratch = Scratch::new();
        let options = WriteOptions::new().with_precision(precision);
        write_gauge(&scratch, format, extents, &links, &options)?;
        let file = GaugeFile::open(&scratch)?;
        prop_assert_eq!((file.format(), file.extents()), (format, extents));
        prop_assert_eq!(file.precision(), precision.unwrap_or(FilePrecision::F64));
        prop_assert!(file.read::<f32>()?.values == narrowed(&links));
        prop_assert_eq!(file.read::<f64>()?.values == links, precision.is_none());
    }

    #[test]
    fn spinors_survive(
        extents in extents(),
        format in select(&[Format::Scidac, Format::Npy]),
        precision in select(&[None, Some(FilePrecision::F64)]),
        seeds in proptest::collection::vec(any::<u64>(), 1..4),
    ) {
        let spinors: Vec<_> = seeds.iter().map(|&seed| narrowed(&spinor(extents, seed))).collect();
        let options = WriteOptions::new().with_precision(precision);
        let scratch = Scratch::new();
        write_spinors(&scratch, format, extents, &spinors, &options)?;
        let file = SpinorFile::open(&scratch)?;
        prop_assert_eq!((file.format(), file.extents(), file.count()), (format, extents, seeds.len()));
        prop_assert_eq!(file.precision(), precision.unwrap_or(FilePrecision::F32));
        for (index, &seed) in seeds.iter().enumerate() {
            prop_assert!(file.read::<f64>(index)?.values == spinor(extents, seed));
        }
    }
}
