//! Mangled input must give an answer or an error, never a panic. `PROPTEST_CASES` makes the search longer.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use glie::learn::{BinSettings, Checkpoint, Init, Schedule};
use glie::{Counts, FitSettings, Monitor, SolveSettings};
use glie_io::{Kind, PrismSettings, StudyFile, TableSettings};
use proptest::prelude::*;
use proptest::sample::{Index, select};

const PIECES: &[&[u8]] = &[
    b",",
    b";",
    b"\t",
    b"\n",
    b"\r",
    b"\r\n",
    b"\"",
    b" ",
    b"-",
    b".",
    b"0",
    b"1",
    b"9999999999",
    b"1e308",
    b"nan",
    b"inf",
    b"/",
    b"%",
    b":",
    b"|",
    b"=",
    b"#",
    b"(",
    b")",
    b"'",
    b"NA",
    b"\0",
    b"\x1f",
    b"\xff",
    b"\xef\xbb\xbf",
    b"\xff\xfe",
    "−é".as_bytes(),
    b"state",
    b"cost",
    b"count,",
    b"done,",
    b"[",
    b"]",
    b"S",
    b"C",
];

const INTERLEAVED_LOG: &[u8] = b"episode,step,s,a,r\n1,0,x,u,0\n2,0,x,v,1\n1,1,y,u,2\n2,1,y,u,0\n";
const DATED_LOG: &[u8] =
    b"episode,date,s,a,cost ($),done\n1,2027-01-31,x,u,0,0\n1,2027-02-01 09:30,x,u,2,1\n2,2027-01-31,x,u,1,0\n";

/// The sample with a few pieces put in, bytes changed, and stretches cut out or repeated.
fn mangled(sample: &[u8]) -> impl Strategy<Value = Vec<u8>> + use<> {
    let sample = sample.to_vec();
    prop::collection::vec((any::<Index>(), 0..12usize, 0..5u8, select(PIECES), any::<u8>()), 1..6).prop_map(
        move |edits| {
            let mut bytes = sample.clone();
            for (place, length, kind, piece, byte) in edits {
                let start = place.index(bytes.len() + 1);
                let end = |length: usize| bytes.len().min(start + length);
                let (cut, put) = match kind {
                    0 => (start..start, piece.to_vec()),
                    1 => (start..end(1), piece.to_vec()),
                    2 => (start..end(1), vec![byte]),
                    3 => (start..end(length), Vec::new()),
                    _ => (start..start, bytes[start..end(3 * length)].to_vec()),
                };
                bytes.splice(cut, put);
            }
            bytes
        },
    )
}

/// The sample with a few of its words and signs swapped for others of the PRISM language, so that more of it parses.
fn reworded(sample: &[u8]) -> impl Strategy<Value = Vec<u8>> + use<> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric();
    let words: Vec<_> = sample.chunk_by(|a, b| is_word(a) && is_word(b)).map(<[u8]>::to_vec).collect();
    prop::collection::vec((any::<Index>(), any::<Index>()), 1..3).prop_map(move |edits| {
        let mut edited = words.clone();
        let solid: Vec<_> = (0..words.len()).filter(|&at| !words[at][0].is_ascii_whitespace()).collect();
        for (place, other) in edits {
            let place = *place.get(&solid);
            let class = |word: &[u8]| (word[0].is_ascii_digit(), is_word(&word[0]));
            let alike: Vec<_> = solid.iter().filter(|&&at| class(&words[at]) == class(&words[place])).collect();
            edited[place].clone_from(&words[**other.get(&alike)]);
        }
        edited.concat()
    })
}

fn sample_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples").join(name)
}

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(sample_path(name)).unwrap()
}

fn as_file(bytes: &[u8], name: &str, read: impl FnOnce(&Path)) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    read(&folder.path().join(name));
}

fn solve_problem(path: &Path) {
    if let Ok(model) = glie_io::read_problem(path, &TableSettings::default(), &mut Monitor::default())
        .and_then(|problem| problem.into_model())
    {
        let solution = glie::solve(&model, &SolveSettings::discounted(0.9)).unwrap();
        assert!(solution.values().iter().all(|value| value.is_finite()));
        let _ = glie::solve(&model, &SolveSettings::discounted(1.0));
        glie::solve(&model, &SolveSettings { average: true, ..SolveSettings::default() }).unwrap();
    }
}

/// Solves for the property with this number, or with a discount if there is no file of them.
fn solve_prism(path: &Path, properties: Option<PathBuf>, property: usize) {
    let settings = SolveSettings { discount: properties.is_none().then_some(0.9), ..SolveSettings::default() };
    let reading =
        PrismSettings { property: properties.as_ref().map(|_| property.to_string()), properties, ..Default::default() };
    // An edit can make a model of any size.
    let monitor =
        &mut Monitor::new(
            |progress| if progress.done > 50_000 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) },
        );
    let solved = glie_io::read_prism(path, &reading, monitor).and_then(|model| monitor.solve(&model, &settings));
    assert!(solved.iter().flat_map(|solution| solution.values()).all(|value| !value.is_nan()));
}

fn fit_log(path: &Path) {
    let settings = FitSettings { discount: Some(0.9), ..FitSettings::default() };
    let counts = glie_io::count_log(path.into(), &TableSettings::default(), &mut Monitor::default());
    if let Ok(fit) = counts.and_then(|counts| glie::fit(&counts, None, &settings)) {
        assert!(fit.interval.0 <= fit.value && fit.value <= fit.interval.1, "{fit:?}");
    }
}

#[test]
fn endings_thinned_to_one_row_have_no_scatter() {
    as_file(b"episode,s,a,r,done\n1,x,u,0,0\n1,x,u,2,1\n2,x,u,1,1\n3,x,u,1,0\n", "log.csv", fit_log);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn models(bytes in mangled(&sample("model.csv"))) {
        as_file(&bytes, "model.csv", solve_problem);
    }

    #[test]
    fn maps(bytes in mangled(&sample("world.map"))) {
        as_file(&bytes, "world.txt", solve_problem);
    }

    #[test]
    fn prism_models(bytes in prop_oneof![mangled(&sample("model.prism")), reworded(&sample("model.prism"))], property in 0..6usize) {
        as_file(&bytes, "model.prism", |path| solve_prism(path, (property > 0).then(|| sample_path("model.props")), property));
    }

    #[test]
    fn prism_properties(bytes in prop_oneof![mangled(&sample("model.props")), reworded(&sample("model.props"))], property in 1..6usize) {
        as_file(&bytes, "model.props", |path| solve_prism(&sample_path("model.prism"), Some(path.into()), property));
    }

    #[test]
    fn logs(bytes in prop_oneof![mangled(&sample("log.csv")), mangled(INTERLEAVED_LOG), mangled(DATED_LOG)]) {
        as_file(&bytes, "log.csv", fit_log);
    }

    #[test]
    fn policies(bytes in prop_oneof![mangled(&sample("policy-1.csv")), mangled(&sample("policy-1.parquet"))]) {
        as_file(&bytes, "policy", |path| _ = glie_io::load_policy(path).map(|policy| glie_io::tables::policy(&policy)));
    }

    #[test]
    fn studies(bytes in mangled(&sample("study.toml"))) {
        as_file(&bytes, "study.toml", |path| drop(StudyFile::read(path)));
    }

    #[test]
    fn saved_work(agent in mangled(&sample("agent-1.glie")), counts in mangled(&sample("counts-1.glie"))) {
        let (whole_agent, whole_counts) = (sample("agent-1.glie"), sample("counts-1.glie"));
        prop_assert_eq!(glie_io::from_bytes::<Checkpoint>(&mut &agent[..], Kind::Agent).is_ok(), agent.starts_with(&whole_agent));
        prop_assert_eq!(glie_io::from_bytes::<Counts>(&mut &counts[..], Kind::Counts).is_ok(), counts.starts_with(&whole_counts));
    }

    #[test]
    fn settings(bytes in select(&["linear:1:0.1", "1/n^0.7", "6,3:-1:1,-1|0|1", "optimistic"][..]).prop_flat_map(|typed| mangled(typed.as_bytes()))) {
        let typed = String::from_utf8_lossy(&bytes);
        if let Ok(schedule) = typed.parse::<Schedule>() {
            prop_assert_eq!(schedule.to_string().parse::<Schedule>().unwrap().to_string(), schedule.to_string());
        }
        if let Ok(bins) = typed.parse::<BinSettings>() {
            prop_assert_eq!(bins.to_string().parse::<BinSettings>().unwrap(), bins);
        }
        let _ = typed.parse::<Init>();
    }
}
