//! When to try again, and when to give up.

use std::{
    hash::{BuildHasher, RandomState},
    ops::RangeInclusive,
    time::Duration,
};

/// Waits that double, with jitter, up to a number of retries and a deadline.
#[derive(Debug, Clone)]
pub struct RetryPolicy {
    /// The wait before the first retry.
    pub first_wait: Duration,
    /// The wait at which the doubling stops.
    pub longest_wait: Duration,
    /// Each wait is a random percentage of its full length, from this range.
    pub jitter_percent: RangeInclusive<u32>,
    /// The most attempts after the first.
    pub max_retries: u32,
    /// No retry begins this long after the first attempt, or later.
    pub deadline: Duration,
}

impl RetryPolicy {
    /// The wait after `retries` retries and `elapsed` time, or `None` if there is to be no other
    /// attempt. It is at least `asked`, which is the server's `Retry-After`.
    pub fn wait(&self, retries: u32, asked: Duration, elapsed: Duration) -> Option<Duration> {
        let full = self.first_wait.saturating_mul(1 << retries.min(31)).min(self.longest_wait);
        let share = |percent: u32| (full / 100).saturating_mul(percent);
        let (least, most) =
            (share(*self.jitter_percent.start()), share(*self.jitter_percent.end()));
        // Each new hasher has other keys, which is random enough to spread clients out.
        let thousandths = (RandomState::new().hash_one(std::process::id()) % 1001) as u32;
        // The jitter comes on top, so that clients told the same time do not return together.
        let jitter = most.saturating_sub(least) / 1000 * thousandths;
        let wait = asked.max(least).saturating_add(jitter);
        (retries < self.max_retries && elapsed.saturating_add(wait) < self.deadline).then_some(wait)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONE: Duration = Duration::ZERO;
    const SECOND: Duration = Duration::from_secs(1);

    fn policy() -> RetryPolicy {
        RetryPolicy {
            first_wait: SECOND,
            longest_wait: SECOND * 5,
            jitter_percent: 100..=100,
            max_retries: 5,
            deadline: SECOND * 60,
        }
    }

    #[test]
    fn waits_double_up_to_the_longest_and_end_with_the_retries_or_the_deadline() {
        let waits =
            [0, 1, 2, 3, 4, 5].map(|it| policy().wait(it, NONE, NONE).map(|it| it.as_secs()));
        assert_eq!(waits, [Some(1), Some(2), Some(4), Some(5), Some(5), None]);
        assert_eq!(policy().wait(0, NONE, SECOND * 59), None);
    }

    #[test]
    fn retry_after_lengthens_a_wait_and_never_shortens_it() {
        assert_eq!(policy().wait(0, SECOND * 3, NONE), Some(SECOND * 3));
        assert_eq!(policy().wait(2, SECOND * 3, NONE), Some(SECOND * 4));
    }

    #[test]
    fn extreme_times_saturate() {
        let (first_wait, longest_wait) = (Duration::MAX, Duration::MAX);
        let policy =
            RetryPolicy { first_wait, longest_wait, jitter_percent: 100..=125, ..policy() };
        assert_eq!(policy.wait(u32::MAX, Duration::MAX, Duration::MAX), None);
    }
}
