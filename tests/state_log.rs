//! State logs as people save them: each gives the clean file's states, or a message.

use crate::common::{FOCUS, repository};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use roacert::SystemFile;
use roacert::state_log::{Cause, Column, DoubtKind, Layout, NumberFault, StateLog, StateLogError};
use std::io::Cursor;

/// All that a log gave.
#[derive(Debug, Default)]
struct Read {
    values: Vec<f32>,
    lines: Vec<u64>,
    doubts: Vec<(u64, DoubtKind)>,
}

fn read_with(system: &str, layout: &Layout, log: impl Into<Vec<u8>>) -> Result<Read, StateLogError> {
    let states = SystemFile::parse(system).unwrap().system.states;
    let (mut log, mut read) = (StateLog::new_with("log", Cursor::new(log.into()), &states, layout)?, Read::default());
    while let Some(line) = log.read(&mut read.values)? {
        read.lines.push(line);
    }
    read.doubts = log.doubts().iter().map(|doubt| (doubt.line, doubt.kind.clone())).collect();
    Ok(read)
}

fn read_for(system: &str, log: impl Into<Vec<u8>>) -> Result<Read, StateLogError> {
    read_with(system, &Layout::default(), log)
}

fn read(log: impl Into<Vec<u8>>) -> Result<Read, StateLogError> {
    read_for(FOCUS, log)
}

fn fault(name: &str) -> String {
    std::fs::read_to_string(repository("tests/faults/logs").join(name)).unwrap()
}

/// The columns of `theta` and `omega`, by name or by number.
fn mapped(theta: &str, omega: &str) -> Layout {
    let column = |text: &str| text.parse().map_or_else(|_| Column::Named(text.into()), Column::Numbered);
    Layout { columns: vec![("theta".into(), column(theta)), ("omega".into(), column(omega))], header_line: None }
}

/// NaN equals nothing, but its text does.
fn shown(read: &Read) -> String {
    format!("{:?}", read.values)
}

#[track_caller]
fn assert_refused(result: Result<Read, StateLogError>, cause: &str) {
    let message = result.expect_err(cause).to_string();
    assert!(message.contains(cause), "{cause:?} is not in {message:?}");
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
        "Flight 12: theta, omega\n\n \"theta\" , \"omega\" ,\n 1.125 , \u{2212}0.5\u{a0},\n\n  \n+.25,\"2E0\",\n",
        "# theta (rad),omega [rad/s]\n1.125,-0.5\n# 9,9\n#pause\n0.25,2\n",
        "theta|omega\n[rad]|[rad/s]\n1.125|-0.5\ntheta|omega\n0.25|2\n",
        "run,theta,omega\n#1,1.125,-0.5\n#b,0.25,2\n",
        "theta,omega,gain\nrad,rad/s,1\n1.125,-0.5,3\n0.25,2,3\n",
        "theta,omega\n1.125,-0.5,\n0.25,2,\n",
        "ms,theta,omega\n1000,1.125,-0.5,\n1020,0.25,2,\n",
        "theta,omega\n1.125,-0.5\n# pause\r0.25,2\r\r\n",
        "theta,omega\nrad,rad/s\n1.125,-0.5\n\u{feff}theta,omega\nrad,rad/s\n0.25,2\n",
        "t,\"theta\n(rad)\",\"omega\n(rad/s)\"\n0,1.125,-0.5\n1,0.25,2\n",
        "note,theta,omega\n\"one\ntwo\",1.125,-0.5\n5\" disc,0.25,2\n",
        "\"Run 7\ntheta,omega\n1.125,-0.5\n# she said,\"stop\n0.25,2\n",
        "Log of theta and omega\nKp,Kd\n1.9,0.9\n\ntheta,omega\n# theta and omega are filtered\n1.125,-0.5\n0.25,2\n",
        "Signals,theta,omega\ntheta,omega\n1.125,-0.5\n0.25,2\n",
        "# states: omega, theta\ntheta,omega\n1.125,-0.5\n##########\n0.25,2\n",
        "t,theta,omega,heading\n# s,rad,rad/s,deg\n0,1.125,-0.5,90\n# time, theta, omega, yaw\n1,0.25,2,90\n",
        "\"theta\" \"omega\"\n1.125 -0.5\n0.25 2\n",
        "# Log of theta and omega\n# columns: t theta (rad) omega [rad/s]\n  0\t1.125   -0.5\n  1 0.25\t2 \n",
        "% theta omega\n[rad] [rad/s]\n1,125 -0,5\n0,25 2\n",
        "# theta,omega\n1.125 -0.5\n0.25 2\n",
        "# theta omega\n1.125,-0.5\n0.25,2\n",
    ];
    let latin1 = b"theta,omega,\xb0C\n1.125,-0.5,\xe9\n0.25,2,3\n".to_vec();
    for log in logs.map(Vec::from).into_iter().chain([utf16.collect(), latin1]) {
        let values = read(log.clone()).map(|read| read.values);
        assert_eq!(values, Ok(vec![1.125, -0.5, 0.25, 2.0]), "{}", String::from_utf8_lossy(&log));
    }
}

#[test]
fn lines_are_those_of_the_file() {
    for end in ["\n", "\r\n", "\r"] {
        let log = ["title", "", "theta,omega", "", "1,2", "", "", "3,4"].join(end);
        assert_eq!(read(log).unwrap().lines, [5, 8], "{end:?}");
    }
}

#[test]
fn a_missing_value_keeps_its_row() {
    for missing in ["", "NaN", "NA", "#N/A", "#DIV/0!", "#WERT!", "#NOM?", "####", "#"] {
        let read = read(format!("theta,omega\n{missing},1\n{missing},{missing}\n1,2\n")).unwrap();
        assert_eq!(shown(&read), "[NaN, 1.0, NaN, NaN, 1.0, 2.0]", "{missing}");
    }
    assert_eq!(read(fault("spreadsheet-errors.csv")).unwrap().lines, [2, 3, 4, 5, 6, 7]);
    let all_missing = read(fault("all-missing.csv")).unwrap();
    assert_eq!((shown(&all_missing), all_missing.lines), ("[0.1, -0.25, NaN, NaN, 0.2, 0.1]".into(), vec![2, 3, 4]));
    assert_eq!(read("theta\tomega\n\t\n\t\n1\t2\n").unwrap().lines, [2, 3, 4]);
}

#[test]
fn what_is_skipped_or_assumed_in_doubt_is_reported() {
    let other_unit = |word: &str| DoubtKind::OtherUnit { word: word.into(), state: "theta".into() };
    let cases = [
        ("theta,omega\n1,2\n,\n,\n\n", 3, DoubtKind::EmptyRowsAtEnd),
        ("theta,omega\n1,2\n# 3,4\n# 5,6\n", 3, DoubtKind::CommentLikeRow),
        ("# theta,omega\n1,2\n# theta,current\n", 3, DoubtKind::CommentLikeRow),
        ("Angles are in degrees\ntheta,omega\n1,2\n", 1, other_unit("degrees")),
        ("# theta,omega\n# grad,grad/s\n1,2\n", 2, DoubtKind::CommentLikeRow),
        ("Kp,Kd\n3,4\ntheta,omega\n1,2\n", 2, DoubtKind::RowAboveHeader),
        ("ms,theta,omega\n20,1,2,\n", 2, DoubtKind::ExtraCell),
        ("theta,omega,note\n1,2,\"a\nb\"\n", 2, DoubtKind::LineBreakInQuotes),
        ("theta omega\n1 2\n \n", 3, DoubtKind::BlankLine),
    ];
    for (log, line, kind) in cases {
        let read = read(log).unwrap();
        assert_eq!((read.values, read.doubts), (vec![1.0, 2.0], vec![(line, kind)]), "{log}");
    }
    let read_mapped = read_with(FOCUS, &mapped("pitch_deg", "rate"), "pitch_deg,rate\n1,2\n");
    assert_eq!(read_mapped.unwrap().doubts, [(1, other_unit("deg"))]);
    let plain = "Rig 2, every 5 ms\nt,theta,omega,yaw (deg)\ns,rad,rad/s,deg\n0,1,2,3\n# stopped\n\n";
    assert_eq!(read(plain).unwrap().doubts, []);
}

#[test]
fn one_column_tells_a_missing_value_from_a_blank_line() {
    let system = "name = 'decay'\nstates = [{ name = 'x', range = [-1, 1] }]\ndynamics.x = '-x'";
    let read = read_for(system, "x\n1\n\"\"\n#REF!\n\n2\n").unwrap();
    assert_eq!((shown(&read), read.doubts), ("[1.0, NaN, NaN, 2.0]".into(), vec![(5, DoubtKind::BlankLine)]));
    let layout = Layout { columns: vec![("x".into(), Column::Numbered(1.try_into().unwrap()))], header_line: None };
    assert_eq!(read_with(system, &layout, "0.5\n1.5\n").unwrap().values, [0.5, 1.5]);
    assert_refused(read_with(system, &layout, "0,5\n1,5\n"), "two cells or one number");
}

#[test]
fn a_unit_may_be_spelled_otherwise_but_never_be_another() {
    assert_eq!(read(fault("unit-spelling.csv")).unwrap().values, [0.1, -0.25]);
    let forms = |unit: &str| {
        [
            format!("theta,omega [{unit}]\n1,2\n"),
            format!("theta,omega\nrad,{unit}\n1,2\n"),
            format!("# theta,omega\n# units: rad, {unit}\n1,2\n"),
            format!("# theta in rad, omega in {unit}\ntheta,omega\n1,2\n"),
            format!("Unit,rad,{unit}\nt,theta,omega\n0,1,2\n"),
            format!("theta,omega\n1,2\n# theta,omega ({unit})\n"),
        ]
    };
    for same in ["rad/sec", "RAD/S", "radians per second", "rad s^-1", "rad·s⁻¹", "rad / s"] {
        for log in forms(same) {
            assert_eq!(read(&*log).map(|read| read.values), Ok(vec![1.0, 2.0]), "{log}");
        }
    }
    for other in ["deg/s", "°/s", "rpm", "rad/ms", "mrad/s", "rad/s^2", "rad", "counts"] {
        let cause = Cause::Unit { state: "omega".into(), written: other.into(), unit: "rad/s".into() };
        for log in forms(other) {
            assert_eq!(read(&*log).unwrap_err().cause, cause, "{log}");
        }
    }
    assert_refused(read(fault("degrees.csv")), "line 2: the column `theta` is in \"deg\"");
    assert_refused(read("theta (0.1 rad),omega\n1,2\n"), "is in \"0.1 rad\"");
    assert_refused(read(*b"theta,omega\n# \xb0,\xb0/s\n1,2\n"), "line 2: the column `theta` is in");
}

#[test]
fn columns_are_mapped_by_name_or_by_number() {
    let (one, two) = (vec![0.1, -0.25], vec![0.1, -0.25, 2.5, 6.75]);
    assert_eq!(read(fault("savetxt.txt")).unwrap().values, two);
    let cases = [
        (fault("ros.csv"), mapped("field.theta", "field.omega"), &two),
        (fault("ros.csv"), mapped("5", "6"), &two),
        (fault("px4.csv"), mapped("xyz[0]", "xyz[1]"), &one),
        (fault("px4.csv"), mapped("2", "xyz[1]"), &one),
        (fault("no-header.csv"), mapped("1", "2"), &two),
        (fault("savetxt.txt"), mapped("1", "2"), &two),
        (fault("preamble.csv"), Layout { header_line: Some(5), ..Layout::default() }, &one),
        (fault("preamble.csv"), Layout { header_line: Some(5), ..mapped("2", "3") }, &one),
        ("-0,25;7;0,1\n".into(), mapped("3", "1"), &one),
        ("0,1\t-0,25\n".into(), mapped("1", "2"), &one),
        ("# from MATLAB\n   1.0e-01  -2.5e-01\n".into(), mapped("1", "2"), &one),
        ("Logger\na,a\n0.1,-0.25\na,a\n2.5,6.75\n".into(), mapped("1", "2"), &two),
        ("q[0] (rad),q[1] (rad/s)\n0.1,-0.25\n".into(), mapped("q[0]", "q[1] (rad/s)"), &one),
    ];
    for (log, layout, values) in cases {
        assert_eq!(read_with(FOCUS, &layout, &*log).map(|read| read.values).as_ref(), Ok(values), "{log}");
    }
    assert_eq!(read_with(FOCUS, &mapped("1", "2"), ",\nNA,1\n1,2\n").unwrap().lines, [1, 2, 3]);

    let refused = [
        ("a (deg),b\n1,2\n", mapped("1", "2"), "is in \"deg\""),
        ("a (deg),b\n1,2\n", mapped("a (deg)", "b"), "is in \"deg\""),
        ("a,b\n1,2\n", mapped("a", "c"), "has no column for `c`"),
        ("a,b\n1,2\n", mapped("a", "1"), "`theta` and `omega` would both be read from column 1"),
        ("1,2\n", mapped("1", "3"), "no row has numbers in the columns [1, 3]"),
        ("0,ERR,ERR\n1,2,3\n", mapped("2", "3"), "line 1: `ERR` for `theta`"),
        ("25,3\n1,2,3\n", mapped("2", "3"), "line 1: the table has 3 columns"),
        ("# a,b\n1,2\n# b,a\n1,2\n", mapped("1", "2"), "line 3: this header differs"),
        ("theta,omega\n1,2\n", Layout { header_line: Some(9), ..Layout::default() }, "can't be the header"),
    ];
    for (log, layout, cause) in refused {
        assert_refused(read_with(FOCUS, &layout, log), cause);
    }
}

#[test]
fn two_tables_are_refused_before_any_row_is_answered() {
    let states = SystemFile::parse(FOCUS).unwrap().system.states;
    let cases = [
        (fault("second-header.csv"), 3, 1),
        (fault("preamble.csv"), 5, 2),
        ("theta,omega\n1,2\nomega,theta\n1,2\n".into(), 3, 1),
        ("theta,omega\n1,2\n# omega theta\n1,2\n".into(), 3, 1),
        ("# theta,omega\n1,2\n# omega,theta,\n1,2,\n".into(), 3, 1),
        ("# theta,omega\n,2\nomega,theta\n1,2\n".into(), 3, 1),
        ("# theta vs omega\n# t theta omega\n0 1 2\n".into(), 2, 1),
        ("theta omega\n1 2\n% columns: omega theta\n1 2\n".into(), 3, 1),
    ];
    for (log, line, first) in cases {
        let error = StateLog::new("log", Cursor::new(log), &states).err().unwrap();
        assert_eq!((error.line, error.cause), (Some(line), Cause::SecondHeader { first }));
    }
    let late = format!("# theta,omega\n{}# omega,theta\n", "1,2\n".repeat(100_000));
    assert_refused(read(late), "line 100002: this header differs from the one in line 1");
}

#[test]
fn an_error_has_fields() {
    let cause = Cause::Number { state: "omega".into(), text: "x".into(), fault: NumberFault::NotANumber };
    assert_eq!(
        read("theta,omega\n1,x\n").unwrap_err(),
        StateLogError { log: Some("log".into()), line: Some(2), cause }
    );
    assert_eq!(StateLog::new("log", &b"x\n1\n"[..], &[]).err().unwrap().cause, Cause::NoStates);
}

#[test]
fn a_value_is_rounded_once() {
    // Just above halfway between two f32 values; through an f64 it would land on the tie, and round down.
    let values = read("theta,omega\n1.00000005960464477539063,0\n").unwrap().values;
    assert_eq!(values[0], 1f32.next_up());
}

#[test]
fn letter_case_never_confuses_two_states() {
    let system = FOCUS.replace("theta", "v").replace("omega", "V");
    assert_eq!(read_for(&system, "V,v\n1,2\n").unwrap().values, [2.0, 1.0]);
    assert_refused(read_for(&system, "v,t\n1,2\n"), "no column for `V`");
}

#[test]
fn a_column_of_time_is_never_taken_for_a_state() {
    let system = fault("time-column.toml");
    assert_refused(read_for(&system, fault("time-column.csv")), "line 1: the column `t` may count time or rows");
    let layout = Layout { columns: vec![("T".into(), Column::Named("Temp".into()))], header_line: None };
    assert_eq!(read_with(&system, &layout, fault("time-column.csv")).unwrap().values, [0.1, 1.9, 0.1, 1.9]);
    assert_eq!(read_for(&system, "t,c,T\n0,1,2\n").unwrap().values, [1.0, 2.0]);
    let lower_case = read_for(&system, "time,c,t\n0,1,2\n").unwrap();
    let doubt = DoubtKind::LooseName { column: "t".into(), state: "T".into() };
    assert_eq!((lower_case.values, lower_case.doubts), (vec![1.0, 2.0], vec![(1, doubt)]));
}

#[test]
fn what_is_ambiguous_or_broken_is_refused_with_its_line() {
    let endless = format!("theta,omega\n\"{}", "1,2\n".repeat(400_000));
    let wide = format!("theta,omega\n{}", "1".repeat(2 << 20));
    let cases = [
        ("", "the file is empty"),
        ("PK\u{3}\u{4}", "save the sheet as CSV"),
        ("0.1,0.2\n", "no header names the states `theta`, `omega`"),
        ("title\ntheta,omgea\n1,2\n", "line 2: the header `theta,omgea` has no column for `omega`"),
        ("theta,omega\n\n", "line 1: no states follow"),
        ("theta,omega,theta\n1,2,3\n", "columns 1 and 3 are both called `theta`"),
        ("theta (deg),omega\n1,2\n", "is in \"deg\", and the certificate's unit is \"rad\""),
        ("theta[0],omega\n1,2\n", "no column for `theta`"),
        ("theta,omega\n0,5,0,25\n", "line 2: the table has 2 columns, and this row has 4"),
        ("t,theta,omega,u\n0,1,2,3\n1,2,3\n", "line 3: the table has 4 columns, and this row has 3"),
        ("theta;omega\n1.234;0,5\n", "line 2: `1.234` for `theta` has a point"),
        ("t;theta;omega\n0,5;1.234;5\n", "line 2: `1.234` for `theta` has a point"),
        ("theta,omega\n1,2\nrad,rad/s\n", "line 3: `rad` for `theta` is not a number"),
        ("theta\tomega\n1,234\t0.5\n", "line 2: `1,234` for `theta` has a comma"),
        ("theta\tomega\n1,234\t5\n", "is ambiguous"),
        ("theta;omega\n1.234,5;0\n", "thousands separator"),
        ("theta,omega,note\n1,2,\"open\n3,4,\n", "line 2: a quote is never closed"),
        (&endless, "line 2: a quote is never closed"),
        (&wide, "line 2: a row may be at most 1 MiB"),
        (&fault("stray-quotes.csv"), "line 2: a quote is never closed"),
        ("note,theta,omega\n\"a,1,2\n\"b,3,4\n", "line 2: a quote is never closed"),
        ("theta,omega,note\n1,2,\"a\n,,b\"\n", "line 2: a quote is never closed"),
        (&fault("row-names.csv"), "line 2: the rows have one cell more than the header"),
        ("t,theta,omega,note\n0,0.5,1,2,\n1,0.6,1,2,\n", "line 2: the rows have one cell more than the header"),
        ("theta,omega,note\n5,0.1,0.2,\n9,0.1,0.2,\n", "line 2: the rows have one cell more than the header"),
        ("t,theta,omega,note\n0,1,2,\"a\n1,ERR,ERR,b\"\n", "line 2: a quote is never closed"),
        ("theta,omega\n# deg deg/s\n1,2\n", "line 2: the column `theta` is in \"deg\""),
        ("Log of theta and omega\nt,a,b\n0,1,2\n", "no header names the states"),
        ("theta,omega\nrad,1/s\n1,2\n", "line 2: the column `omega` is in \"1/s\""),
        ("theta omega\n\"1\" 1 2\n", "line 2: the table has 2 columns, and this row has 3"),
        ("5\n1,2\ntheta,omega\n3,4\n", "line 2: this looks like a row of data, but it stands above the header"),
        ("theta,omega\n1,2\n#3,4\n", "line 3: `#3` for `theta` is not a number"),
        ("theta,omega\n1,2\n#REF!\n", "line 3: the table has 2 columns, and this row has 1"),
        ("theta,omega\n1,2\n#NV,#NV\n", "line 3: `#NV` for `theta` is not a number"),
        ("run,theta,omega\n#a,1,2\n#b,1\n", "line 3: the table has 3 columns"),
        ("run,theta,omega\n%a,1,ERR\n", "line 2: `ERR` for `omega`"),
        ("theta,omega\n,\n", "line 1: no states follow"),
    ];
    for (log, cause) in cases {
        assert_refused(read(log), cause);
    }
}

#[test]
fn whatever_is_around_a_row_it_is_answered_or_the_reader_says_something() {
    let pieces = [
        "theta",
        "omega",
        "theta,omega",
        "omega theta",
        "# ",
        "#",
        "%",
        "\"",
        "\"",
        ",",
        ",",
        ";",
        "\t",
        " ",
        "\n",
        "\n",
        "\n",
        "\r",
        "1",
        "0.5",
        "1,2",
        "(",
        ")",
        "[0]",
        "deg",
        "rad",
        "°",
        "é",
        "\u{feff}",
        "#REF!",
        "a: ",
        " in ",
        "^-",
    ];
    let (mut random, mut answered) = (Pcg64::seed_from_u64(1), 0);
    for round in 0..3000 {
        let mut noise =
            || (0..random.random_range(0..6)).map(|_| *pieces.choose(&mut random).unwrap()).collect::<String>();
        let log = format!("{}\ntheta,omega\n{}\n7.25,-7.25\n{}\n0,0\n", noise(), noise(), noise());
        let layout = [Layout::default(), mapped("1", "2")][round % 2].clone();
        if let Ok(read) = read_with(FOCUS, &layout, &*log) {
            let has_row = read.values.chunks(2).any(|state| state == [7.25, -7.25]);
            assert!(has_row || !read.doubts.is_empty(), "{log:?} gave {read:?}");
            answered += usize::from(has_row);
        }
    }
    assert!(answered > 100, "only {answered} logs were read");
}
