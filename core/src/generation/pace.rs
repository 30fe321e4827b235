//! Group commit for the streams of models.
//!
//! Events are stored before they are sent, and a commit costs far more than the events in it. A lone token on a quiet
//! server is committed at once. When chunks come faster than commits should, they wait and share one.

use crate::time::Timestamp;

/// The least time between two commits of one stream.
const STREAM_GAP_MS: u64 = 4;
/// What each commit takes from the budget that all streams share: 1,500 commits a second.
const COMMIT_MICROS: i64 = 667;
/// How far the streams may run ahead of that budget.
const BURST_MS: u64 = 2;
/// How long a chunk that is over the budget waits for another, besides the time by which it is over.
const HOLD_MS: u64 = 25;

/// The commits of all streams that share a process.
#[derive(Debug, Default)]
pub struct Pace {
    paid_until_micros: i64,
}

impl Pace {
    /// The longest that a chunk should wait, given when its stream last committed. Zero means commit now.
    pub fn hold_ms(&self, last_commit: Timestamp, now: Timestamp) -> u64 {
        match Timestamp(self.paid_until_micros / 1_000).since(now) {
            0..=BURST_MS => STREAM_GAP_MS.saturating_sub(now.since(last_commit)),
            debt => HOLD_MS + debt,
        }
    }

    pub fn commit(&mut self, now: Timestamp) {
        self.paid_until_micros = self.paid_until_micros.max(now.0 * 1_000) + COMMIT_MICROS;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ten seconds of streams that each get a chunk every `gap` ms. Gives the commits and the longest wait.
    fn simulate(streams: i64, gap: i64) -> (usize, u64) {
        let (mut pace, mut commits, mut longest) = (Pace::default(), 0, 0);
        let mut states = vec![(Timestamp(0), None); streams as usize];
        for now in (1_000..11_000).map(Timestamp) {
            for (stream, (last, held)) in (0..).zip(&mut states) {
                let (arrives, hold) = ((now.0 + stream) % gap == 0, pace.hold_ms(*last, now));
                if arrives {
                    held.get_or_insert((now, now.plus(hold)));
                }
                if let Some((since, _)) = held.take_if(|(_, until)| *until <= now || arrives && hold == 0) {
                    pace.commit(now);
                    (*last, commits, longest) = (now, commits + 1, longest.max(now.since(since)));
                }
            }
        }
        (commits, longest)
    }

    #[test]
    fn ordinary_streams_never_wait() {
        assert_eq!(simulate(1, 20), (500, 0));
        assert_eq!(simulate(20, 20), (10_000, 0));
    }

    #[test]
    fn a_fast_stream_and_a_crowd_share_commits_and_wait_briefly() {
        assert_eq!(simulate(1, 1), (2_500, 3));
        for (streams, patience) in [(50, 35), (1_000, 1_000)] {
            let (commits, longest) = simulate(streams, 20);
            assert!(
                commits < 16_500 && longest < patience,
                "{streams} streams: {commits} commits, {longest} ms"
            );
        }
    }
}
