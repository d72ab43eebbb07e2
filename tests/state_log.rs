//! State logs as people save them: each gives the clean file's states, or a message.

use crate::common::FOCUS;
use roacert::SystemFile;
use roacert::state_log::StateLog;
use std::io::Cursor;

/// The states in one list, and the line of each.
fn read_for(system: &str, log: impl Into<Vec<u8>>) -> Result<(Vec<f32>, Vec<u64>), String> {
    let states = SystemFile::parse(system).unwrap().system.states;
    let mut log = StateLog::new("log", Cursor::new(log.into()), &states).map_err(|error| error.to_string())?;
    let (mut values, mut lines) = (Vec::new(), Vec::new());
    while let Some(line) = log.read(&mut values).map_err(|error| error.to_string())? {
        lines.push(line);
    }
    Ok((values, lines))
}

#[test]
fn every_usual_form_gives_the_same_states() {
    let utf16 = "\u{feff}theta\tomega\r\n1.125\t-0.5\r\n0.25\t2\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    let logs = [
        "theta,omega\n1.125,-0.5\n0.25,2",
        "\u{feff}theta,omega\r\n1.125,-0.5\r\n0.25,2\r\n",
        "theta,omega\r1.125,-0.5\r0.25,2\r",
        "t,OMEGA,note,Theta\n0,-0.5,\"a, \"\"b\"\"\nc\",1.125\n1,2,,0.25\n",
        "sep=;\ntheta;omega\n1,125;-0,5\n0,25;2\n;\n",
        "theta\tomega\n1,125\t-0,5\n0,25\t2\n",
        "theta,omega\n\"1,125\",\"-0,5\"\n\"0,25\",2\n",
        "Flight 12: theta, omega\n\n \"theta\" , \"omega\" ,\n 1.125 , \u{2212}0.5\u{a0},\n\n,,\n+.25,\"2E0\",\n",
        "# theta (rad),omega [rad/s]\n1.125,-0.5\n# 9,9\n#pause\n0.25,2\n",
        "theta|omega\n[rad]|[rad/s]\n1.125|-0.5\ntheta|omega\n0.25|2\n",
        "run,theta,omega\n#1,1.125,-0.5\n#b,0.25,2\n",
    ];
    let latin1 = b"theta,omega,\xb0C\n1.125,-0.5,\xe9\n0.25,2,3\n".to_vec();
    for log in logs.map(Vec::from).into_iter().chain([utf16.collect(), latin1]) {
        let values = read_for(FOCUS, log.clone()).map(|(values, _)| values);
        assert_eq!(values, Ok(vec![1.125, -0.5, 0.25, 2.0]), "{}", String::from_utf8_lossy(&log));
    }
}

#[test]
fn lines_are_those_of_the_file() {
    for end in ["\n", "\r\n", "\r"] {
        let log = ["title", "", "theta,omega", "", "1,2", "", "", "3,4"].join(end);
        assert_eq!(read_for(FOCUS, log).unwrap().1, [5, 8], "{end:?}");
    }
}

#[test]
fn a_missing_value_keeps_its_row() {
    let (values, _) = read_for(FOCUS, "theta,omega,t\n#N/A,1,0\n,1,1\nNaN,1,2\n").unwrap();
    assert_eq!(values.iter().map(|value| value.is_nan()).collect::<Vec<_>>(), [true, false].repeat(3));
}

#[test]
fn a_value_is_rounded_once() {
    // Just above halfway between two f32 values; through an f64 it would land on the tie, and round down.
    let (values, _) = read_for(FOCUS, "theta,omega\n1.00000005960464477539063,0\n").unwrap();
    assert_eq!(values[0], 1f32.next_up());
}

#[test]
fn letter_case_never_confuses_two_states() {
    let system = FOCUS.replace("theta", "v").replace("omega", "V");
    assert_eq!(read_for(&system, "V,v\n1,2\n").unwrap().0, [2.0, 1.0]);
    assert!(read_for(&system, "v,t\n1,2\n").unwrap_err().contains("no column for `V`"));
}

#[test]
fn what_is_ambiguous_or_broken_is_refused_with_its_line() {
    let endless = format!("theta,omega\n\"{}", "1,2\n".repeat(400_000));
    let cases = [
        ("", "the file is empty"),
        ("PK\u{3}\u{4}", "save the sheet as CSV"),
        ("0.1,0.2\n", "no header names the states `theta`, `omega`"),
        ("title\ntheta,omgea\n1,2\n", "line 2: the header `theta,omgea` has no column for `omega`"),
        ("theta,omega\n\n", "line 1: no states follow"),
        ("theta,omega,theta\n1,2,3\n", "columns 1 and 3 are both called `theta`"),
        ("theta (deg),omega\n1,2\n", "is in \"deg\", and the certificate's unit is \"rad\""),
        ("theta,omega\ndeg,deg/s\n1,2\n", "line 2: `deg` in the column `theta` is not a number"),
        (
            "theta,omega\n0,5,0,25\n",
            "line 2: the header has 2 columns, and this row has 4; if its numbers have decimal",
        ),
        ("t,theta,omega,u\n0,1,2,3\n1,2,3\n", "line 3: the header has 4 columns, and this row has 3"),
        ("theta;omega\n1.234;0,5\n", "line 2: `1.234` in the column `theta` has a point"),
        ("t;theta;omega\n0,5;1.234;5\n", "line 2: `1.234` in the column `theta` has a point"),
        ("theta,omega\n1,2\nrad,rad/s\n", "line 3: `rad` in the column `theta` is not a number"),
        ("theta\tomega\n1,234\t0.5\n", "line 2: `1,234` in the column `theta` has a comma"),
        ("theta\tomega\n1,234\t5\n", "is ambiguous"),
        ("theta;omega\n1.234,5;0\n", "thousands separator"),
        ("theta,omega,note\n1,2,\"open\n3,4,\n", "line 2: a quote is never closed"),
        (&endless, "line 2: a row may be at most 1 MiB"),
    ];
    for (log, cause) in cases {
        let message = read_for(FOCUS, log).map(drop).expect_err(cause);
        assert!(message.contains(cause), "{cause:?} is not in {message:?}");
    }
}
