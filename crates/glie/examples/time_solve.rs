//! Prints the seconds that the quickest of many small solves took, for the benchmark of Python's overhead.

use std::hint::black_box;
use std::time::Instant;

fn main() -> glie::Result<()> {
    let (lake, mut quickest) = (glie::problems::model("frozen-lake-8x8")?, f64::INFINITY);
    for _ in 0..20_000 {
        let began = Instant::now();
        black_box(glie::solve(&lake, &Default::default())?);
        quickest = quickest.min(began.elapsed().as_secs_f64());
    }
    println!("{quickest}");
    Ok(())
}
