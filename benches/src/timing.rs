//! Times several sides in turn, so that each meets the same machine.

use std::time::{Duration, Instant};

const ROUNDS: usize = 60;
const ROUND_TIME: Duration = Duration::from_micros(1_500);

/// Makes this many calls, and gives the time that they took.
pub type Side<'a> = Box<dyn FnMut(u32) -> Duration + 'a>;

pub fn repeat<'a>(mut call: impl FnMut() + 'a) -> Side<'a> {
    Box::new(move |calls| {
        let started = Instant::now();
        (0..calls).for_each(|_| call());
        started.elapsed()
    })
}

/// Nanoseconds for one call of each side, in its quickest round.
pub fn race(sides: &mut [Side<'_>]) -> Vec<f64> {
    let calls_in_a_round = |side: &mut Side<'_>| {
        let quickest = |side: &mut Side<'_>, calls| side(calls).min(side(calls));
        (0..30).map(|power| 1 << power).find(|&calls| quickest(side, calls) >= ROUND_TIME).unwrap()
    };
    let calls: Vec<u32> = sides.iter_mut().map(calls_in_a_round).collect();
    let mut best = vec![f64::MAX; sides.len()];
    for _ in 0..ROUNDS {
        for ((side, &calls), best) in sides.iter_mut().zip(&calls).zip(&mut best) {
            *best = best.min(side(calls).as_secs_f64() * 1e9 / f64::from(calls));
        }
    }
    best
}
