//! The parsers against suppaftp's, against noise, and on the longest lines.

use dp_testkit::assert_linear;
use fastrand::Rng;
use jiff::Timestamp;
use suppaftp::list::ListParser;

use super::*;
use crate::list::items::LONGEST_LINE;

fn parse_any(line: &[u8]) -> impl Iterator<Item = Item> {
    [parse_facts(line), parse_list_line(line, SystemTime::now())].into_iter().flatten()
}

#[test]
fn suppaftp_reads_plain_lines_alike() {
    let mut random = Rng::with_seed(24);
    for _ in 0..500 {
        let pieces = ["a", "B.csv", "é", "1", "x y", "-"];
        let name: String =
            (0..random.usize(1..4)).map(|_| random.choice(pieces).unwrap()).collect();
        let size = random.u32(..);
        let time = Timestamp::from_second(random.i64(0..1_900_000_000)).unwrap();
        let [day, minute, second] =
            ["%b %e  %Y", "%m-%d-%y  %I:%M%p", "%Y%m%d%H%M%S"].map(|form| time.strftime(form));
        let unix = format!("-rw-r--r-- 1 ftp ftp {size} {day} {name}");
        let dos = format!("{minute} {size:>14} {name}");
        let facts = format!("type=file;size={size};modify={second}; {name}");
        for (line, ours, theirs) in [
            (
                &unix,
                parse_list_line(unix.as_bytes(), SystemTime::now()),
                ListParser::parse_posix(&unix),
            ),
            (&dos, parse_list_line(dos.as_bytes(), SystemTime::now()), ListParser::parse_dos(&dos)),
            (&facts, parse_facts(facts.as_bytes()), ListParser::parse_mlsd(&facts)),
        ] {
            let (ours, theirs) = (ours.unwrap(), theirs.unwrap());
            assert_eq!(
                (&*ours.name, ours.size, ours.modified, ours.kind == Kind::File),
                (
                    theirs.name().as_bytes(),
                    Some(theirs.size() as u64),
                    Some(theirs.modified()),
                    theirs.is_file()
                ),
                "{line}"
            );
        }
    }
}

#[test]
fn any_mix_of_columns_gives_nothing_or_a_name_from_that_line() {
    let starts = ["", "lrwxrwxrwx 1 Feb 29 ", "-rw-r--r-- 0 dec 31 ", "01-01-", "type=dir;modify="];
    let pieces = [
        "0",
        "00",
        "24",
        "9999",
        "32767",
        "00000101000000",
        "99991231235960",
        " ",
        " ",
        " ",
        ":",
        "00:00 ",
        "PM",
        "; ",
        " -> ",
        "<DIR>",
        "-",
        "+",
        "é",
    ];
    let (mut random, mut parsed) = (Rng::with_seed(25), 0);
    for _ in 0..30_000 {
        let mut line = random.choice(starts).unwrap().as_bytes().to_vec();
        for _ in 0..random.usize(..9) {
            line.extend(random.choice(pieces).unwrap().bytes());
            line.extend((random.u8(..20) == 0).then(|| random.u8(..)));
        }
        for item in parse_any(&line) {
            parsed += 1;
            assert!((0..=line.len()).any(|start| line[start..].starts_with(&item.name)));
            assert_eq!(item.metadata().is_directory(), item.kind == Kind::Folder);
        }
    }
    assert!(parsed > 1000, "{parsed}");
}

#[test]
fn the_longest_line_takes_linear_time() {
    for (start, filler) in [
        ("lrwxrwxrwx 1 a b 1 Jan 1 2020 ", " -> "),
        ("-rw-r--r-- ", "1 Feb 30 00:00 "),
        ("-rw-r--r-- ", " "),
        ("01-31-24 12:00PM ", "1,"),
        ("", "a=b;"),
        ("type=file;size=", "0"),
    ] {
        let line = |size| format!("{start}{} x", filler.repeat(size / filler.len()));
        assert_linear(LONGEST_LINE, line, |line| parse_any(line.as_bytes()).count());
    }
}
