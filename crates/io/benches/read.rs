//! Reads f64 gauge files from the page cache, every check included, and prints the rate and the
//! peak memory. `TMPDIR` needs 1.3 GB free.

use std::error::Error;
use std::time::Instant;
use std::{env, fs};

use twisted_clover_io::{Complex, Extents, Format, WriteOptions, read_gauge, write_gauge};

const REPEATS: usize = 5;

/// The small file is first, because the peak memory of a process never falls.
const CASES: [(Format, Extents); 4] = [
    (Format::Ildg, Extents::new(16, 16, 16, 52)),
    (Format::Ildg, Extents::new(32, 32, 32, 64)),
    (Format::Npy, Extents::new(32, 32, 32, 64)),
    (Format::Nersc, Extents::new(32, 32, 32, 64)),
];

/// The most memory that the process has held, where Linux tells.
fn peak_bytes() -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? * 1024.0)
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("links");
    let mut rng = fastrand::Rng::with_seed(1);
    println!("threads: {}; best of {REPEATS}", rayon::current_num_threads());
    println!("format  extents           MB  seconds   GB/s  peak/field");
    // `cargo test --all-targets` runs this too, without the flag: the small case is enough there.
    let cases = if env::args().any(|argument| argument == "--bench") { CASES.len() } else { 1 };
    for (format, extents) in CASES.into_iter().take(cases) {
        let count = 36 * extents.volume().ok_or("too many sites")?;
        let links: Vec<_> = (0..count).map(|_| Complex::new(rng.f64(), rng.f64())).collect();
        write_gauge(&path, format, extents, &links, &WriteOptions::new())?;
        let bytes = size_of_val(&links[..]) as f64;
        let last = links.last().copied();
        drop(links);

        let mut seconds = f64::INFINITY;
        for _ in 0..REPEATS {
            let start = Instant::now();
            let field = read_gauge::<f64>(&path)?;
            seconds = seconds.min(start.elapsed().as_secs_f64());
            assert_eq!(field.values.last().copied(), last);
        }
        fs::remove_file(&path)?;
        let peak = peak_bytes().map_or("unknown".into(), |peak| format!("{:.3}", peak / bytes));
        let extents = extents.to_string();
        let megabytes = bytes / 1e6;
        let rate = bytes / 1e9 / seconds;
        println!("{format:7} {extents:14} {megabytes:5.0} {seconds:8.3} {rate:6.2} {peak:>11}");
    }
    Ok(())
}
