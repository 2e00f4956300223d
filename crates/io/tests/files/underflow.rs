//! Fields that f32 loses as a whole, and tails that it may lose.

use twisted_clover_io::{
    ChecksumPart, Complex, Extents, FilePrecision, Format, SpinorFile, SpinorWriter, SubLattice,
    WriteOptions, read_gauge, read_spinors, write_gauge, write_spinors,
};

use crate::scratch::{Scratch, assert_refused};

const LATTICE: Extents = Extents::new(1, 1, 1, 2);

fn narrow() -> WriteOptions {
    WriteOptions::new().with_precision(FilePrecision::F32)
}

fn slice(t: usize) -> SubLattice {
    SubLattice::new([0, 0, 0, t], Extents::new(1, 1, 1, 1))
}

#[test]
fn a_field_that_underflows_throughout_is_neither_written_nor_read() {
    for size in [1e-40, 1e-50] {
        let scratch = Scratch::new();
        let links = vec![Complex::new(0.0, size); 72];
        let spinors = [vec![Complex::ONE; 24], links[..24].to_vec()];
        let written = write_spinors(&scratch, Format::Scidac, LATTICE, &spinors, &narrow());
        assert_refused(written, "all values of spinor 1 are too small for f32");
        assert_refused(write_gauge(&scratch, Format::Npy, LATTICE, &links, &narrow()), "too small");
        assert_eq!(scratch.files_in_folder(), 0);

        write_spinors(&scratch, Format::Npy, LATTICE, &spinors, &WriteOptions::new()).unwrap();
        assert_refused(read_spinors::<f32>(&scratch), "spinor 1 are too small");
        write_gauge(&scratch, Format::Npy, LATTICE, &links, &WriteOptions::new()).unwrap();
        assert_refused(read_gauge::<f32>(&scratch), "too small");
    }
}

#[test]
fn parts_are_judged_together() {
    let sent = |part: ChecksumPart| ChecksumPart::from_bytes(part.to_bytes());
    for (sizes, is_kept) in [([1.0, 1e-50], true), ([0.0, 0.0], true), ([0.0, 1e-50], false)] {
        let scratch = Scratch::new();
        let write = |options: &WriteOptions| {
            let writer = SpinorWriter::create::<f64>(&scratch, Format::Npy, LATTICE, 1, options)?;
            let part = |t: usize| writer.write_part(0, slice(t), &[Complex::from(sizes[t]); 12]);
            let whole = sent(part(0)?).combine(sent(part(1)?));
            writer.finish(&[whole])
        };
        assert_eq!(write(&narrow()).is_ok(), is_kept);

        write(&WriteOptions::new()).unwrap();
        let file = SpinorFile::open(&scratch).unwrap();
        let parts = [0, 1].map(|t| sent(file.read_part::<f32>(0, slice(t)).unwrap().checksum));
        assert_eq!(file.verify_checksum(0, parts.into_iter().sum()).is_ok(), is_kept);
    }
}
