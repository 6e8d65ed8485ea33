//! What the readers promise: the first bad record, the last records, and sums that hold under a flood.

use std::fs;

use toolmoat_audit::read::{self, Anchors, Counts, Fault, Filter, Reader, Tally};
use toolmoat_audit::{Log, archive_dir};

use crate::{add_bytes, assert_whole, deny, fill, scratch, verify};

#[test]
fn verify_names_the_first_bad_record() {
    let (_dir, path) = scratch();
    fill(&path, None, 5);
    let text = fs::read_to_string(&path).unwrap();
    let [a, b, c, d, e] = text.lines().collect::<Vec<_>>()[..] else { panic!() };
    let (changed, long) = (b.replace("read_file", "read_fyle"), "x".repeat(3 << 20));
    for (lines, line) in [
        (vec![a, b, c, d, e], None),
        (vec![b, c], Some(1)),
        (vec![a, c, d], Some(2)),
        (vec![a, c, b, d], Some(2)),
        (vec![a, b, b, c], Some(3)),
        (vec![a, &changed, c], Some(3)),
        (vec![a, &b[..40], c], Some(2)),
        (vec![a, b, &c[..40]], Some(3)),
        (vec![a, "[1]", b], Some(2)),
        (vec![a, "{\"v\":1}"], Some(2)),
        (vec![a, &long, b], Some(2)),
    ] {
        fs::write(&path, lines.join("\n") + "\n").unwrap();
        assert_eq!(verify(&path).broken.and_then(|at| at.line), line);
    }
}

#[test]
fn a_head_kept_elsewhere_shows_a_cut_tail_and_allows_growth() {
    let (_dir, path) = scratch();
    fill(&path, None, 2);
    let short = fs::read(&path).unwrap();
    fill(&path, None, 1);
    let head = verify(&path).head;
    let fault = || read::verify(&path, Anchors { head: Some(head), after: None }).unwrap().broken.map(|at| at.fault);
    fill(&path, None, 1);
    assert_eq!(fault(), None);
    fs::write(&path, short).unwrap();
    assert_whole(&path, 2);
    assert_eq!(fault(), Some(Fault::MissingHead { head }));
}

#[test]
fn a_missing_rotated_file_shows_unless_its_head_is_given() {
    let (_dir, path) = scratch();
    fill(&path, Some(1), 5);
    let rotated = |number: u32| archive_dir(&path).join(format!("{number:06}.jsonl"));
    let after = Some(verify(&rotated(1)).head);
    fs::remove_file(rotated(1)).unwrap();
    assert!(matches!(verify(&path).broken.unwrap().fault, Fault::MissingStart { .. }));
    let broken = || read::verify(&path, Anchors { after, head: None }).unwrap().broken;
    assert!(broken().is_none());
    fs::remove_file(rotated(3)).unwrap();
    assert_eq!(broken().unwrap().file, rotated(4).to_str().unwrap());
}

#[test]
fn a_log_saved_by_an_editor_verifies_or_the_cause_is_named() {
    let (_dir, path) = scratch();
    fill(&path, None, 3);
    let text = fs::read_to_string(&path).unwrap();
    for saved in
        [format!("\u{feff}{text}"), text.replace('\n', "\r\n"), format!("{text}\n\n"), text.trim_end().to_owned()]
    {
        fs::write(&path, saved).unwrap();
        assert_whole(&path, 3);
        fill(&path, None, 1);
        assert_whole(&path, 4);
    }
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let newer = text.replace("\"v\":1", "\"v\":2").into_bytes();
    for (bytes, cause) in [(utf16, "UTF-16"), (vec![0x1f, 0x8b, 8], "compressed"), (newer, "version 2, which is newer")]
    {
        fs::write(&path, bytes).unwrap();
        assert!(read::verify(&path, Anchors::default()).unwrap_err().to_string().contains(cause));
    }
}

fn targets(reader: &mut Reader, filter: &Filter) -> Vec<String> {
    let mut targets = Vec::new();
    while let Some(line) = reader.next_line().unwrap() {
        targets
            .extend(line.entry().unwrap().filter(|entry| filter.keeps(entry)).map(|entry| entry.target.text().into()));
    }
    targets
}

#[test]
fn the_last_records_are_found_across_rotated_files() {
    let filter = Filter { tool: vec!["even".to_owned()], ..Filter::default() };
    let even: Vec<_> = (0..60).step_by(2).map(|number| number.to_string()).collect();
    for rotate in [None, Some(1), Some(3000)] {
        let (_dir, path) = scratch();
        let log = Log::open(&path, rotate).unwrap();
        (0..60).for_each(|number| deny(&log, 0, ["even", "odd"][number % 2], &number.to_string()).unwrap());
        for count in 0..33 {
            let mut reader = Reader::open(&path).unwrap();
            reader.skip_to_last(count as u64, &filter).unwrap();
            assert_eq!(targets(&mut reader, &filter), even[30_usize.saturating_sub(count)..]);
        }
    }
}

#[test]
fn a_follower_misses_and_repeats_nothing_through_rotations_and_torn_lines() {
    let (_dir, path) = scratch();
    let (log, mut rng) = (fill(&path, Some(1000), 0), fastrand::Rng::with_seed(1));
    let (mut reader, mut seen) = (Reader::open(&path).unwrap(), Vec::new());
    let denials = Filter { event: vec!["denied".to_owned()], ..Filter::default() };
    for number in 0..300 {
        deny(&log, 0, "tool", &number.to_string()).unwrap();
        if rng.u32(..5) == 0 {
            add_bytes(&path, "{\"v\":1,\"ti");
        }
        if rng.u32(..8) == 0 || number == 299 {
            reader.refresh().unwrap();
            seen.extend(targets(&mut reader, &denials));
        }
    }
    assert_eq!(seen, (0..300).map(|number| number.to_string()).collect::<Vec<_>>());
}

#[test]
fn a_summary_counts_by_hour_and_tells_a_burst_from_a_trickle() {
    let (_dir, path) = scratch();
    let log = Log::open(&path, None).unwrap();
    let trickle = (0..30).map(|n| (n * 7, "slow"));
    let (nine, burst, later) = ([(1000, "few"); 9], (0..25).map(|n| (3590 + n, "probe")), [(9000, "again"); 10]);
    trickle.chain(nine).chain(burst).chain(later).for_each(|(second, tool)| deny(&log, second, tool, tool).unwrap());
    add_bytes(&path, "{\"v\":1,\"event\":\"novel\",\"target\":{},\"time\":3,\"extra\":[]}\nnot json\n");
    let summary = read::summarize(&path, &Filter::default(), 2).unwrap();
    assert_eq!((summary.records, summary.unreadable, summary.total.denials), (75, 1, 74));
    let rows =
        |rows: &[read::Row]| rows.iter().map(|row| format!("{} {}", row.name, row.counts.denials)).collect::<Vec<_>>();
    assert_eq!(rows(&summary.hours.rows), ["1970-01-01T00:00Z 49", "1970-01-01T01:00Z 15", "1970-01-01T02:00Z 10"]);
    assert_eq!(
        (rows(&summary.targets.rows), summary.targets.other.denials),
        (vec!["slow 30".into(), "probe 25".into()], 19)
    );
    let bursts: Vec<_> = summary.bursts.iter().map(|it| (&it.start[11..], it.denials, it.tools.join(" "))).collect();
    assert_eq!(
        (bursts, summary.burst_count),
        (vec![("00:59:50Z", 25, "probe".into()), ("02:30:00Z", 10, "again".into())], 2)
    );
}

#[test]
fn a_flood_of_names_is_bounded_and_hides_no_frequent_one() {
    let mut tally = Tally::default();
    for number in 0..40_000 {
        tally.add(&if number % 100 == 0 { "often".to_owned() } else { number.to_string() }, Counts::DENIAL);
    }
    let table = tally.finish(usize::MAX);
    assert!(table.approximate && table.rows.len() <= 16_384);
    assert_eq!((table.rows[0].name.as_str(), table.rows[0].counts.denials), ("often", 400));
    assert_eq!(table.rows.iter().map(|row| row.counts.denials).sum::<u64>() + table.other.denials, 40_000);
}
