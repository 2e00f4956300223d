//! `hmc` after every kind of stop: it goes on with the bits of an unbroken run, and replaces nothing.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};

use crate::folder::*;
use crate::hmc::{put_input, table, text, with_input};

const TRAJECTORIES: usize = 6;

/// An unbroken run of this many trajectories.
fn after(trajectories: usize) -> Folder {
    let folder = with_input(&format!("Measurements = {trajectories}"));
    folder.run(0, "hmc in");
    folder
}

fn next_trajectory(folder: &Folder) -> usize {
    table(folder, "nstore_counter")[0][1] as usize
}

/// Continues the chain of `folder` to the length of `expected`, and compares all but their times.
#[track_caller]
fn assert_continues_as(folder: &Folder, expected: &Folder) {
    let left = next_trajectory(expected) - next_trajectory(folder);
    put_input(folder, &format!("Measurements = {left}\nStartCondition = continue"));
    folder.run(0, "hmc in");

    let [found, wanted] = [folder, expected].map(|folder| {
        let mut rows = table(folder, "output.data");
        rows.iter_mut().for_each(|row| row[13] = 0.0);
        rows
    });
    assert_eq!(found, wanted);
    for name in ["conf.0000", "conf.0001", "conf.save"] {
        assert!(folder.links(name) == expected.links(name), "{name}");
    }
    for name in [
        "nstore_counter",
        "return_check.data",
        "monomial-03.data",
        "onlinemeas.000004",
        "gradflow.000004",
    ] {
        assert_eq!(text(folder, name), text(expected, name));
    }
}

/// A run that has made this many trajectories, and has all but forever to go.
fn running(folder: &Folder, trajectories: usize) -> Child {
    put_input(folder, "Measurements = 100000");
    let mut child =
        folder.command("hmc in").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    assert_eq!(lines.take(trajectories).count(), trajectories);
    child
}

fn send(child: &Child, signal: i32) {
    // SAFETY: the child has not been waited for, so the number is still its own.
    assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
}

#[test]
fn a_signal_saves_the_last_links_and_a_kill_loses_no_line() {
    for (signal, trajectories) in [(libc::SIGTERM, 1), (libc::SIGUSR1, 2), (libc::SIGKILL, 2)] {
        let folder = Folder::new();
        let mut child = running(&folder, trajectories);
        send(&child, signal);
        let mut stderr = String::new();
        child.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
        assert!(!child.wait().unwrap().success());
        if signal != libc::SIGKILL {
            assert!(stderr.contains("a signal has stopped the run"), "{stderr}");
            assert_eq!(next_trajectory(&folder), table(&folder, "output.data").len());
        }
        // The run may have come further before the signal. The last links must be those of conf.save.
        let length = (next_trajectory(&folder) + 1).next_multiple_of(2).max(TRAJECTORIES);
        assert_continues_as(&folder, &after(length));
    }
}

#[test]
fn a_stop_within_a_line_or_a_checkpoint_is_mended() {
    let expected = after(TRAJECTORIES);

    // The counter names the new links, which still have their hidden name.
    for (trajectories, name) in [(3, "conf.0000"), (4, "conf.save")] {
        let folder = after(trajectories);
        fs::rename(folder.path(name), folder.path(&format!(".conf.before-{trajectories}")))
            .unwrap();
        fs::copy(folder.path("links.ildg"), folder.path("conf.save")).unwrap();
        assert_continues_as(&folder, &expected);
    }

    // The logs are ahead of the counter and end within a line, and later links never counted.
    let folder = after(2);
    for log in ["output.data", "return_check.data", "monomial-03.data"] {
        let whole = text(&expected, log);
        fs::write(folder.path(log), &whole[..whole.len() - 9]).unwrap();
    }
    fs::write(folder.path(".conf.before-9"), "unverified").unwrap();
    assert_continues_as(&folder, &expected);
    assert!(!folder.path(".conf.before-9").exists());
    assert_eq!(table(&folder, "output.data.discarded").len(), 4);
}

#[test]
fn a_file_that_cannot_be_written_stops_the_run_at_its_last_checkpoint() {
    let folder = with_input("");
    fs::create_dir(folder.path("gradflow.000002")).unwrap();
    folder.run(1, "hmc in").says("gradflow.000002: cannot be written");
    fs::remove_dir(folder.path("gradflow.000002")).unwrap();

    // The logs fit under this limit on a file's size, and the links do not.
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"trap '' XFSZ; ulimit -f 16; exec "$@""#, "sh"]).arg(program());
    Printed::by(folder.completed(limited, "hmc in"), 1).says("File too large");
    assert_continues_as(&folder, &after(TRAJECTORIES));
}

#[test]
fn a_second_run_and_a_second_chain_are_refused() {
    let folder = Folder::new();
    let mut child = running(&folder, 3);
    folder.run(1, "hmc in").says("another run is at work");
    send(&child, libc::SIGTERM);
    child.wait().unwrap();
    let (output, stored) = (text(&folder, "output.data"), folder.links("conf.0000"));

    put_input(&folder, "InitialStoreCounter = 0");
    folder.refuses(1, "hmc in", "set InitialStoreCounter = readin");
    put_input(&folder, "");
    fs::write(folder.path("nstore_counter"), "0 1 conf.save\n").unwrap();
    folder.refuses(1, "hmc in", "conf.0000 exists");
    fs::write(folder.path("nstore_counter"), "0 1\n").unwrap();
    folder.refuses(1, "hmc in", "nstore_counter: expected");
    fs::remove_file(folder.path("nstore_counter")).unwrap();
    folder.refuses(1, "hmc in", "output.data is of another chain");
    assert!((text(&folder, "output.data"), folder.links("conf.0000")) == (output, stored));
}

/// If they drew the same momenta, a loop of such runs would be biased.
#[test]
fn new_chains_from_other_links_draw_other_numbers() {
    let first = with_input("Measurements = 1");
    let second =
        with_input("Measurements = 1\nStartCondition = restart\nGaugeConfigInputFile = start");
    first.run(0, "hmc in");
    fs::copy(first.path("conf.save"), second.path("start")).unwrap();
    second.run(0, "hmc in");
    let stream = |folder: &Folder| {
        let file = twisted_clover_io::GaugeFile::open(folder.path("conf.save")).unwrap();
        file.provenance().get("HMC_STREAM").unwrap().to_owned()
    };
    assert_ne!(stream(&first), stream(&second));
}
