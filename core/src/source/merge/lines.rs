//! Three-way merge of one text, by line. As in git, changes that overlap or touch are a clash.

use std::ops::Range;

use gix_imara_diff::{Algorithm, Diff, InternedInput};

use super::Side;

const MARKERS: [&str; 3] = ["<<<<<<< ours", "=======", ">>>>>>> theirs"];

/// A merged text, in which some stretches may still have two readings.
#[derive(Debug)]
pub struct TextMerge<'a>(Vec<Stretch<'a>>);

#[derive(Debug)]
enum Stretch<'a> {
    Agreed(&'a str),
    Clash { ours: &'a str, theirs: &'a str },
}

/// A text, and where each of its lines starts.
struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

/// One side's changes, read in order.
struct Changes<'a> {
    lines: Lines<'a>,
    /// The lines of the base that each change replaces, and the lines of this side that replace them. Last first.
    hunks: Vec<(Range<usize>, Range<usize>)>,
    /// A line of the base, and the same line on this side, as of the last change that was read.
    anchor: (usize, usize),
}

impl<'a> TextMerge<'a> {
    pub fn of(base: &'a str, ours: &'a str, theirs: &'a str) -> Self {
        let mut sides = [ours, theirs].map(|side| Changes::of(base, side));
        let (base, mut stretches, mut done) = (Lines::of(base), Vec::new(), 0);
        while let Some(start) = sides.iter().filter_map(Changes::next_start).min() {
            let starts = sides.each_ref().map(|side| side.line_of(start));
            let mut end = start;
            while let Some(further) = sides.iter_mut().find_map(|side| side.take_if_starts_by(end)) {
                end = end.max(further);
            }
            let [ours, theirs] = [(&sides[0], starts[0]), (&sides[1], starts[1])]
                .map(|(side, from)| side.lines.get(from..side.line_of(end)));
            stretches.push(Stretch::Agreed(base.get(done..start)));
            match base.get(start..end) {
                original if ours == original => stretches.push(Stretch::Agreed(theirs)),
                original if theirs == original || ours == theirs => stretches.push(Stretch::Agreed(ours)),
                _ => stretches.extend(narrow(ours, theirs)),
            }
            done = end;
        }
        stretches.push(Stretch::Agreed(base.get(done..usize::MAX)));
        Self(stretches)
    }

    pub fn is_clean(&self) -> bool {
        self.0.iter().all(|stretch| matches!(stretch, Stretch::Agreed(_)))
    }

    /// Every change that does not clash, and this side's reading wherever one does.
    pub fn favouring(&self, side: Side) -> String {
        let reading = |stretch: &Stretch<'a>| match (stretch, side) {
            (Stretch::Agreed(text), _)
            | (Stretch::Clash { ours: text, .. }, Side::Ours)
            | (Stretch::Clash { theirs: text, .. }, Side::Theirs) => *text,
        };
        self.0.iter().map(reading).collect()
    }

    /// Both readings of each clash, between git's conflict markers.
    pub fn marked(&self) -> String {
        let ending = if self.favouring(Side::Theirs).contains("\r\n") { "\r\n" } else { "\n" };
        let mut marked = String::new();
        for stretch in &self.0 {
            match stretch {
                Stretch::Agreed(text) => marked.push_str(text),
                Stretch::Clash { ours, theirs } => {
                    for (marker, reading) in MARKERS.into_iter().zip([*ours, *theirs, ""]) {
                        let unended = !reading.is_empty() && !reading.ends_with('\n');
                        marked.extend([marker, ending, reading, if unended { ending } else { "" }]);
                    }
                }
            }
        }
        marked
    }
}

/// Whether a text still has the markers of a clash.
pub fn has_markers(text: &str) -> bool {
    text.lines().any(|line| line == MARKERS[0] || line == MARKERS[2])
}

/// Takes the lines with which both readings begin and end out of a clash.
fn narrow<'a>(ours: &'a str, theirs: &'a str) -> [Stretch<'a>; 3] {
    let lines = |text: &'a str| text.split_inclusive('\n');
    let shared = |(ours, theirs): (&str, &str)| (ours == theirs).then_some(ours.len());
    let split = |text: &'a str, at| text.split_at_checked(at).unwrap_or((text, ""));

    let head: usize = lines(ours).zip(lines(theirs)).map_while(shared).sum();
    let ((head, ours), (_, theirs)) = (split(ours, head), split(theirs, head));
    let tail: usize = lines(ours).rev().zip(lines(theirs).rev()).map_while(shared).sum();
    let ((ours, tail), (theirs, _)) = (split(ours, ours.len() - tail), split(theirs, theirs.len() - tail));
    [Stretch::Agreed(head), Stretch::Clash { ours, theirs }, Stretch::Agreed(tail)]
}

impl<'a> Lines<'a> {
    fn of(text: &'a str) -> Self {
        let starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1));
        Self { text, starts: starts.collect() }
    }

    fn get(&self, lines: Range<usize>) -> &'a str {
        let offset = |line: usize| self.starts.get(line).copied().unwrap_or(self.text.len());
        self.text.get(offset(lines.start)..offset(lines.end)).unwrap_or_default()
    }
}

impl<'a> Changes<'a> {
    fn of(base: &str, side: &'a str) -> Self {
        let input = InternedInput::new(base, side);
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_no_heuristic(&input);
        let widen = |range: Range<u32>| range.start as usize..range.end as usize;
        let mut hunks: Vec<_> = diff.hunks().map(|hunk| (widen(hunk.before), widen(hunk.after))).collect();
        hunks.reverse();
        Self { lines: Lines::of(side), hunks, anchor: (0, 0) }
    }

    fn next_start(&self) -> Option<usize> {
        self.hunks.last().map(|(before, _)| before.start)
    }

    /// Reads the next change if it starts at or before this line of the base, and says where it ends.
    fn take_if_starts_by(&mut self, line: usize) -> Option<usize> {
        let (before, after) = self.hunks.pop_if(|(before, _)| before.start <= line)?;
        self.anchor = (before.end, after.end);
        Some(before.end)
    }

    /// Where a line of the base is on this side, if it comes after every change that has been read.
    fn line_of(&self, line: usize) -> usize {
        self.anchor.1 + line.saturating_sub(self.anchor.0)
    }
}
