use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::*;

const SMALL: &str = include_str!("../../../inputs/small.input");
const ETMC: &str = include_str!("../../../inputs/cB211.input");

/// All of an input that decides its chain.
fn meaning(text: &str) -> String {
    let input = Input::parse(text).unwrap();
    let monomials: Vec<_> = input
        .monomials
        .iter()
        .map(|it| (it.scale, &it.term, it.tolerances, it.trace_log))
        .collect();
    let counts =
        (input.seed, input.trajectories, input.thermalisation, input.stores, input.first_store);
    let Input { extents, theta, start, integration, measurements, .. } = &input;
    format!(
        "{:?}",
        (extents, theta, start, counts, &integration.integrator, monomials, measurements)
    )
}

/// The message for [`ETMC`] with the first `old` replaced, and the number of the line of `at` then.
fn refusal(old: &str, new: &str, at: &str) -> (String, usize) {
    assert!(ETMC.contains(old), "{old}");
    let text = ETMC.replacen(old, new, 1);
    let line = 1 + text[..text.find(at).unwrap()].matches('\n').count();
    (format!("{:#}", Input::parse(&text).err().expect(new)), line)
}

#[test]
fn the_projects_inputs_draw_no_remark() {
    for text in [SMALL, ETMC] {
        let Remarks { unused, warnings } = Input::parse(text).unwrap().remarks;
        assert_eq!((unused, warnings), (vec![], vec![]));
    }
    let input = Input::parse(ETMC).unwrap();
    let Term::Rational { factors, .. } = &input.monomials[5].term else { panic!() };
    assert_eq!((factors, input.monomials[5].tolerances.force), (&(4..7), 1e-17_f64.sqrt()));
    assert_eq!(input.extents, Extents::new(32, 32, 32, 64));
}

#[test]
fn an_input_as_people_type_it_reads_as_a_clean_one() {
    let variants = [
        SMALL.to_uppercase(),
        SMALL.to_lowercase(),
        SMALL.replace('\n', "\r\n"),
        SMALL.replace('\n', "\r"),
        SMALL.replace('\n', " \t# EndMonomial, L = 8\n\n\t"),
        SMALL.replace(" = ", "="),
        SMALL.replace(' ', "\t\u{a0}"),
        SMALL.replace("1e-", "1.E-").replace("0.135", "+.135"),
        SMALL.replace("Iwasaki", "user\nUseRectangleStaples = yes\nRectangleCoefficient = -0.331"),
        SMALL.replace("rho = 0\n", "Solver = mg\nHB_Solver = cg\nMaxSolverIterations = 1\n"),
        format!("{SMALL}BeginExternalInverter QUDA\nMGBlockSizesX = 3,2\nEndExternalInverter"),
    ];
    for variant in variants {
        assert_eq!(meaning(&variant), meaning(SMALL), "{variant}");
    }
}

#[test]
fn a_file_may_have_a_byte_order_mark_or_other_letters_in_its_comments() {
    let folder = tempfile::tempdir().unwrap();
    let read = |bytes: &[u8]| {
        std::fs::write(folder.path().join("in"), bytes).unwrap();
        Input::read(&folder.path().join("in"))
    };
    let marked = format!("\u{feff}{SMALL}");
    let wide: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [marked.as_bytes(), &wide, &[b"# \xb5\n", SMALL.as_bytes()].concat()] {
        assert_eq!(read(bytes).unwrap().monomials.len(), 5);
    }
    assert!(format!("{:#}", read(&vec![b'#'; 2 << 20]).err().unwrap()).contains("at most 1 MiB"));
}

#[test]
fn a_fault_is_refused_with_its_line() {
    let poles = "BeginMonomial NDCLOVERRAT\n  Name = high";
    let middle_poles = "BeginMonomial NDCLOVERRAT\n  Name = middle";
    let heavy = "BeginMonomial CLOVERDET";
    for (old, new, at, cause) in [
        ("NSave", "NStore", "NStore", "unknown key \"NStore\" outside a block"),
        ("rho = 0.0935", "rho3 = 1", "rho3", "in Monomial CLOVERDET"),
        ("NSave = 4", "NSave 4", "NSave", "expected `key = value`"),
        ("beta = 1.778\n", "beta = 1,778\n", "1,778", "expected a finite number"),
        ("L = 32", "L = 31", "L = 31", "even"),
        ("CLOVERDET\n", "POLY\n", "POLY", "\"POLY\" is not offered"),
        ("Timescale = 3", "Timescale = 4", "Timescale = 4", "time scales 0 to 3"),
        ("Timescale = 0", "Timescale = 1", "BeginIntegrator", "time scale 0 has no monomial"),
        ("Type1 = 2MNFG", "Type1 = OMF4", "OMF4", "2MN, 2MNFG"),
        ("IntegrationSteps2 = 1", "", "BeginIntegrator", "needs IntegrationSteps2"),
        ("IntegrationSteps2 = 1", "IntegrationSteps2 = 0", "BeginIntegrator", "at least 1"),
        ("Cmin = 4", "Cmin = 3", middle_poles, "has the pole 3 already"),
        ("Cmin = 4", "Cmin = 5", poles, "has the pole 4"),
        ("Cmax = 9", "Cmax = 10", "Cmax = 10", "from 0 to 9"),
        ("StildeMax = 4.7", "StildeMax = 4.8", poles, "has the pole 4"),
        ("AddTrLog = yes", "", poles, "has AddTrLog = yes"),
        ("Cmin = 4", "Cmin = 4\nAddTrLog = yes", middle_poles, "AddTrLog = yes already"),
        ("  CSW = 1.69\n", "", heavy, "needs CSW"),
        ("Iwasaki", "Iwasaki\nRectangleCoefficient = -0.3", "BeginMonomial", "disagree"),
        ("EndMonomial\n", "", "BeginMonomial", "has no EndMonomial"),
        ("EndIntegrator", "EndOperator", "EndOperator", "does not end BeginIntegrator"),
        ("GRADIENTFLOW", "PIONNORM", "PIONNORM", "not offered"),
        ("Operator CLOVER", "Operator OVERLAP", "OVERLAP", "need the Operator"),
        ("StepSize = 0.02", "StepSize = 0.2", "StepSize", "unstable"),
    ] {
        let (message, line) = refusal(old, new, at);
        assert!(message.starts_with(&format!("line {line}: ")), "{new}: {message}");
        assert!(message.contains(cause), "{new}: {message}");
    }
}

#[test]
fn a_repeated_key_and_a_ratio_that_nothing_cancels_draw_warnings() {
    let input = Input::parse(&(SMALL.replace("rho2 = 0.2", "rho2 = 0.3") + "L = 8")).unwrap();
    assert_eq!((input.extents.x, input.remarks.warnings.len()), (8, 2));
}

proptest! {
    #![proptest_config(Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_damaged_input_is_read_or_refused_with_its_place(
        damage in prop::collection::vec(
            (any::<Index>(), select(&["", "0", "-1", "1e308", "nan", "4294967296", "=", "\n", "End", "é", "#"])),
            1..4,
        )
    ) {
        let mut words: Vec<_> = ETMC.split_inclusive([' ', '\n']).map(String::from).collect();
        for (place, new) in damage {
            let word = place.get_mut(&mut words);
            *word = word.replacen(word.trim_end(), new, 1);
        }
        if let Err(error) = Input::parse(&words.concat()) {
            let message = format!("{error:#}");
            prop_assert!(message.starts_with("line ") || message.starts_with("there is no "), "{message}");
        }
    }
}
