//! What to say and show for each kind of result.

mod fit;
mod run;
mod solution;
mod study;
mod words;
