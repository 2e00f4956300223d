//! Files as other programs write them, made without the library.

use twisted_clover_io::Extents;
use twisted_clover_oracle::{site_index, step};

use super::fields::{C, Links, sites, spinor};

/// How numbers are stored.
#[derive(Clone, Copy, Debug)]
pub struct Numbers {
    pub bits: usize,
    pub big_endian: bool,
}

pub const BIG_64: Numbers = Numbers { bits: 64, big_endian: true };
pub const BIG_32: Numbers = Numbers { bits: 32, big_endian: true };
pub const LITTLE_64: Numbers = Numbers { bits: 64, big_endian: false };
pub const LITTLE_32: Numbers = Numbers { bits: 32, big_endian: false };

impl Numbers {
    /// Turns big-endian bytes into this byte order, or back.
    fn ordered(self, bytes: &[u8]) -> Vec<u8> {
        if self.big_endian { bytes.to_vec() } else { bytes.iter().rev().copied().collect() }
    }

    pub fn encode(self, values: &[C]) -> Vec<u8> {
        let bytes = |real: f64| match self.bits {
            32 => self.ordered(&(real as f32).to_be_bytes()),
            _ => self.ordered(&real.to_be_bytes()),
        };
        values.iter().flat_map(|value| [value.re, value.im]).flat_map(bytes).collect()
    }

    fn words(self, bytes: &[u8]) -> impl Iterator<Item = u32> {
        bytes.chunks(4).map(move |word| u32::from_be_bytes(self.ordered(word).try_into().unwrap()))
    }
}

/// Replaces the first `old` in a file.
#[track_caller]
pub fn replaced(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let start = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
    [&bytes[..start], new.as_bytes(), &bytes[start + old.len()..]].concat()
}

/// A LIME record with no flags set.
pub fn record(name: &str, content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut bytes = vec![0x45, 0x67, 0x89, 0xab, 0, 1, 0, 0];
    bytes.extend((content.as_ref().len() as u64).to_be_bytes());
    bytes.extend(name.bytes());
    bytes.resize(144, 0);
    bytes.extend(content.as_ref());
    bytes.resize(bytes.len().next_multiple_of(8), 0);
    bytes
}

fn crc32(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0xedb8_8320);
    !bytes.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), shift))
}

fn rotated_sums(words: impl Iterator<Item = u32>) -> [u32; 2] {
    let mix = |[a, b]: [u32; 2], (word, i): (u32, u32)| {
        [a ^ word.rotate_left(i % 29), b ^ word.rotate_left(i % 31)]
    };
    words.zip(0..).fold([0, 0], mix)
}

pub fn scidac_sums(data: &[u8], extents: Extents) -> [u32; 2] {
    rotated_sums(data.chunks(data.len() / extents.volume().unwrap()).map(crc32))
}

/// A binary record and its checksum.
pub fn checked(name: &str, values: &[C], extents: Extents, numbers: Numbers) -> Vec<u8> {
    let data = numbers.encode(values);
    let [a, b] = scidac_sums(&data, extents);
    let xml = format!("<scidacChecksum><suma>{a:x}</suma><sumb>{b:x}</sumb></scidacChecksum>\0");
    [record(name, data), record("scidac-checksum", xml)].concat()
}

pub fn format_xml(field: &str, Extents { x, y, z, t }: Extents, bits: usize) -> String {
    format!(
        "<?xml version=\"1.0\"?><format><field>{field}</field><precision>{bits}</precision>\
         <lx>{x}</lx><ly>{y}</ly><lz>{z}</lz><lt>{t}</lt></format>\0"
    )
}

pub fn ildg(links: &Links, numbers: Numbers) -> Vec<u8> {
    let format = record("ildg-format", format_xml("su3gauge", links.extents, numbers.bits));
    [format, checked("ildg-binary-data", &links.values, links.extents, numbers)].concat()
}

pub fn qio_file(Extents { x, y, z, t }: Extents) -> Vec<u8> {
    let xml = format!("<scidacFile><dims>{x} {y} {z} {t} </dims><volfmt>0</volfmt></scidacFile>\0");
    [record("scidac-private-file-xml", xml), record("scidac-file-xml", "plain text\0")].concat()
}

pub fn qio_record(typesize: usize, datacount: usize) -> Vec<u8> {
    let xml = format!(
        "<scidacRecord><precision>D</precision><colors>3</colors><typesize>{typesize}</typesize>\
         <datacount>{datacount}</datacount></scidacRecord>\0"
    );
    record("scidac-private-record-xml", xml)
}

pub fn scidac(links: &Links) -> Vec<u8> {
    let data = checked("scidac-binary-data", &links.values, links.extents, BIG_64);
    [qio_file(links.extents), qio_record(144, 4), data].concat()
}

/// A tmLQCD propagator file, whose format records state `stated`.
pub fn propagator(spinors: &[Vec<C>], extents: Extents, stated: Extents) -> Vec<u8> {
    let mut bytes = record("propagator-type", "DiracFermion_Sink");
    bytes.extend(record("xlf-info", "plaquette = 0.5"));
    for values in spinors {
        bytes.extend(record("etmc-propagator-format", format_xml("diracFermion", stated, 64)));
        bytes.extend(checked("scidac-binary-data", values, extents, BIG_64));
        bytes.extend(record("gauge-scidac-checksum-copy", "<suma>1</suma><sumb>2</sumb>"));
    }
    bytes
}

/// A NERSC file's header and data.
pub fn nersc_pieces(links: &Links, rows: usize, numbers: Numbers) -> (String, Vec<u8>) {
    let data: Vec<u8> =
        links.values.chunks(9).flat_map(|link| numbers.encode(&link[..3 * rows])).collect();
    let Extents { x, y, z, t } = links.extents;
    let header = format!(
        "BEGIN_HEADER\nDATATYPE = 4D_SU3_GAUGE{}\nDIMENSION_1 = {x}\nDIMENSION_2 = {y}\n\
         DIMENSION_3 = {z}\nDIMENSION_4 = {t}\nCHECKSUM = {:x}\nPLAQUETTE = {:.6}\n\
         LINK_TRACE = {:.10}\nFLOATING_POINT = IEEE{}{}\nEND_HEADER\n",
        if rows == 3 { "_3x3" } else { "" },
        numbers.words(&data).fold(0, u32::wrapping_add),
        links.plaquette(),
        links.link_trace(),
        numbers.bits,
        if numbers.big_endian { "BIG" } else { "LITTLE" },
    );
    (header, data)
}

pub fn nersc(links: &Links, rows: usize, numbers: Numbers) -> Vec<u8> {
    let (header, data) = nersc_pieces(links, rows, numbers);
    [header.into_bytes(), data].concat()
}

pub fn milc(links: &Links, numbers: Numbers) -> Vec<u8> {
    let data = numbers.encode(&links.values);
    let lengths = links.extents.to_array().map(|length| length as u32);
    let words = [&[20103], &lengths[..], &[0; 17], &rotated_sums(numbers.words(&data))].concat();
    words.iter().flat_map(|word| numbers.ordered(&word.to_be_bytes())).chain(data).collect()
}

fn openqcd_header(lengths: [usize; 4], links: &Links) -> Vec<u8> {
    let lengths = lengths.into_iter().flat_map(|length| (length as u32).to_le_bytes());
    lengths.chain((3.0 * links.plaquette()).to_le_bytes()).collect()
}

pub fn openqcd(links: &Links) -> Vec<u8> {
    let Extents { x, y, z, t } = links.extents;
    let mut bytes = openqcd_header([t, x, y, z], links);
    let z_fastest = sites(Extents::new(z, y, x, t)).map(|[z, y, x, t]| [x, y, z, t]);
    for site in z_fastest.filter(|site| site.iter().sum::<usize>() % 2 == 1) {
        for mu in [3, 0, 1, 2] {
            bytes.extend(LITTLE_64.encode(&links.at(site, mu)));
            bytes.extend(LITTLE_64.encode(&links.at(step([x, y, z, t], site, mu, -1), mu)));
        }
    }
    bytes
}

pub fn ddalphaamg(links: &Links) -> Vec<u8> {
    let Extents { x, y, z, t } = links.extents;
    let stored = sites(links.extents).flat_map(|site| [3, 2, 1, 0].map(|mu| links.at(site, mu)));
    let data = stored.flat_map(|link| LITTLE_64.encode(&link));
    openqcd_header([t, z, y, x], links).into_iter().chain(data).collect()
}

pub fn npy_with_header(dictionary: &str, data: &[u8]) -> Vec<u8> {
    let length = (dictionary.len() as u16 + 1).to_le_bytes();
    [b"\x93NUMPY\x01\x00", &length[..], dictionary.as_bytes(), b"\n", data].concat()
}

/// An array whose `values` are given in C order.
pub fn npy(values: &[C], shape: &[usize], numbers: Numbers, fortran: bool) -> Vec<u8> {
    let c_index = |mut fortran_index: usize| {
        shape.iter().fold(0, |index, length| {
            let digit = fortran_index % length;
            fortran_index /= length;
            index * length + digit
        })
    };
    let stored: Vec<C> =
        (0..values.len()).map(|i| values[if fortran { c_index(i) } else { i }]).collect();
    let dictionary = format!(
        "{{'descr': '{}c{}', 'fortran_order': {}, 'shape': ({}), }}",
        if numbers.big_endian { '>' } else { '<' },
        numbers.bits / 4,
        if fortran { "True" } else { "False" },
        shape.iter().map(|length| format!("{length}, ")).collect::<String>(),
    );
    npy_with_header(&dictionary, &numbers.encode(&stored))
}

pub fn npy_links(links: &Links, numbers: Numbers, fortran: bool) -> Vec<u8> {
    let Extents { x, y, z, t } = links.extents;
    npy(&links.values, &[t, z, y, x, 4, 3, 3], numbers, fortran)
}

/// Links as PyQUDA saves them.
pub fn direction_first(links: &Links, fortran: bool) -> Vec<u8> {
    let Extents { x, y, z, t } = links.extents;
    let direction = |mu| sites(links.extents).flat_map(move |site| links.at(site, mu));
    let values: Vec<C> = (0..4).flat_map(direction).collect();
    npy(&values, &[4, t, z, y, x, 3, 3], LITTLE_64, fortran)
}

fn two_row_ildg(links: &Links) -> Vec<u8> {
    let format = format_xml("su3gauge", links.extents, 64).replace("<lx>", "<rows>2</rows><lx>");
    let rows: Vec<C> = links.values.chunks(9).flat_map(|link| &link[..6]).copied().collect();
    let data = checked("ildg-binary-data", &rows, links.extents, BIG_64);
    [qio_record(96, 4), record("ildg-format", format), data].concat()
}

/// One record with all spinors at each site, as QUDA writes it.
fn vectors(spinors: &[Vec<C>], extents: Extents) -> Vec<u8> {
    let at = |site: usize| spinors.iter().flat_map(move |spinor| &spinor[12 * site..][..12]);
    let values: Vec<C> = (0..extents.volume().unwrap()).flat_map(at).copied().collect();
    let data = checked("scidac-binary-data", &values, extents, BIG_64);
    [qio_file(extents), qio_record(192, spinors.len()), data].concat()
}

/// Twelve spinors as the columns of a matrix at each site, as Chroma and Grid write them.
pub fn matrices(columns: &[Vec<C>], extents: Extents, record_name: &str) -> Vec<u8> {
    let indices = || sites(Extents::new(3, 3, 4, 4));
    let at = |site: usize| {
        indices().map(move |[source_colour, colour, source_spin, spin]| {
            columns[3 * source_spin + source_colour][12 * site + 3 * spin + colour]
        })
    };
    let values: Vec<C> = (0..extents.volume().unwrap()).flat_map(at).collect();
    [qio_file(extents), qio_record(2304, 1), checked(record_name, &values, extents, BIG_64)]
        .concat()
}

/// The same spinors in every form.
pub fn spinor_files(spinors: &[Vec<C>], extents: Extents) -> Vec<Vec<u8>> {
    let Extents { x, y, z, t } = extents;
    let shape = [spinors.len(), t, z, y, x, 4, 3];
    let arrays = [(LITTLE_64, false), (BIG_32, false), (BIG_64, true), (LITTLE_32, true)]
        .map(|(numbers, fortran)| npy(&spinors.concat(), &shape, numbers, fortran));
    [propagator(spinors, extents, extents), vectors(spinors, extents)]
        .into_iter()
        .chain(arrays)
        .collect()
}

/// The same links in every form, with the format's name and the width of its numbers.
pub fn gauge_files(links: &Links) -> Vec<(&'static str, usize, Vec<u8>)> {
    let mut files = vec![
        ("ildg", 64, ildg(links, BIG_64)),
        ("ildg", 32, ildg(links, BIG_32)),
        ("ildg", 64, two_row_ildg(links)),
        ("scidac", 64, scidac(links)),
        ("milc", 32, milc(links, BIG_32)),
        ("milc", 32, milc(links, LITTLE_32)),
        ("ddalphaamg", 64, ddalphaamg(links)),
    ];
    if links.extents.to_array().iter().all(|length| length % 2 == 0) {
        files.push(("openqcd", 64, openqcd(links)));
    }
    if links.extents.x != 4 {
        files.extend([false, true].map(|fortran| ("npy", 64, direction_first(links, fortran))));
    }
    for numbers in [BIG_64, BIG_32, LITTLE_64, LITTLE_32] {
        files.extend([2, 3].map(|rows| ("nersc", numbers.bits, nersc(links, rows, numbers))));
        files.extend([false, true].map(|it| ("npy", numbers.bits, npy_links(links, numbers, it))));
    }
    files
}

/// Tiny valid files, each with the name of its parser's fuzz target.
pub fn of_every_parser() -> Vec<(&'static str, Vec<u8>)> {
    let extents = Extents::new(2, 1, 1, 1);
    let links = Links::thermal(extents);
    let spinors = spinor_files(&[spinor(extents, 1), spinor(extents, 2)], extents);
    let gauge = gauge_files(&links).into_iter().map(|(format, _, bytes)| match format {
        "ildg" | "scidac" => ("lime", bytes),
        "ddalphaamg" => ("openqcd", bytes),
        _ => (format, bytes),
    });
    let spinors =
        spinors.into_iter().map(|bytes| (if bytes[0] == 0x93 { "npy" } else { "lime" }, bytes));
    let described = [
        record("provenance", "A = 1\n"),
        record("scidac-file-xml", "<provenance>B = &lt;</provenance>"),
    ];
    let others = [
        ("lime", [described.concat(), ildg(&links, BIG_32)].concat()),
        ("lime", matrices(&vec![spinor(extents, 1); 12], extents, "scidac-binary-data")),
        ("npy", direction_first(&Links::thermal(Extents::new(4, 1, 1, 1)), false)),
        ("openqcd", openqcd(&Links::thermal(Extents::new(2, 2, 2, 2)))),
        ("lime", record("ildg-binary-data", BIG_32.encode(&links.values))),
        ("nersc", replaced(&nersc(&links, 2, LITTLE_32), "LITTLE", "")),
    ];
    gauge.chain(spinors).chain(others).collect()
}

/// The values of a box of sites.
pub fn cut_out(values: &[C], lattice: Extents, origin: [usize; 4], size: Extents) -> Vec<C> {
    let site_len = values.len() / lattice.volume().unwrap();
    let indices = sites(size)
        .map(|site| site_index(lattice.to_array(), [0, 1, 2, 3].map(|mu| origin[mu] + site[mu])));
    indices.flat_map(|index| &values[index * site_len..][..site_len]).copied().collect()
}
