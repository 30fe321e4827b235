//! Replacing text that a model quoted from memory: right in substance, often wrong in line endings and indentation.

use std::collections::BTreeMap;
use std::ops::Range;

use memchr::memmem;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Occurrences {
    ExactlyOne,
    All,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReplaceError {
    #[error("oldText is empty. Quote the text to replace.")]
    Empty,
    #[error("oldText was not found. Read the file again and quote it exactly.")]
    NotFound,
    #[error(
        "oldText is ambiguous: it matches at line {first} and at line {second}. \
         Quote more of the lines around it, or set replaceAll."
    )]
    Ambiguous { first: usize, second: usize },
    #[error("The result would be larger than the limit of {} bytes for one file.", super::MAX_FILE_BYTES)]
    TooLarge,
}

/// Replaces `old` with `new`, keeping the file's line endings and indentation. Other bytes are untouched.
///
/// An exact match is tried first, then whole lines that differ only in the space around them.
pub fn replace(
    content: &str,
    old: &str,
    new: &str,
    occurrences: Occurrences,
) -> Result<String, ReplaceError> {
    let body = content.strip_prefix('\u{feff}').unwrap_or(content);
    let [old, new] = [old, new].map(|text| text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
    if old.is_empty() {
        return Err(ReplaceError::Empty);
    }
    let view = View::of(content, body);
    let matches = find(&view.text, &old, &new, occurrences);
    if let (Occurrences::ExactlyOne, [first, second, ..]) = (occurrences, matches.as_slice()) {
        return Err(ReplaceError::Ambiguous { first: view.line_at(first), second: view.line_at(second) });
    }
    if matches.is_empty() {
        return Err(ReplaceError::NotFound);
    }

    let unit = indent_unit(&view.text);
    let mut result = String::with_capacity(content.len() + new.len());
    let mut copied = 0;
    for found in matches {
        let replacement = match found.fit {
            Fit::Exact => new.clone(),
            Fit::Loose => reindent(view.text.get(found.range.clone()).unwrap_or_default(), &old, &new, &unit),
        };
        result.push_str(content.get(copied..view.original(found.range.start)).unwrap_or_default());
        result.push_str(&replacement.replace('\n', view.ending_at(found.range.start)));
        copied = view.original(found.range.end);
        if result.len() as u64 > super::MAX_FILE_BYTES {
            return Err(ReplaceError::TooLarge);
        }
    }
    result.push_str(content.get(copied..).unwrap_or_default());
    Ok(result)
}

struct Match {
    range: Range<usize>,
    fit: Fit,
}

enum Fit {
    Exact,
    Loose,
}

/// A file with no byte-order mark and LF endings, and the way back to its real offsets.
struct View {
    text: String,
    mark: usize,
    /// The offset in `text` of each line's LF, and how many CRs were dropped up to and including that line.
    endings: Vec<(usize, usize)>,
}

impl View {
    fn of(content: &str, body: &str) -> Self {
        let mut dropped = 0;
        let endings = body.match_indices('\n').map(|(at, _)| {
            dropped += usize::from(body.get(..at).is_some_and(|before| before.ends_with('\r')));
            (at - dropped, dropped)
        });
        Self {
            endings: endings.collect(),
            text: body.replace("\r\n", "\n"),
            mark: content.len() - body.len(),
        }
    }

    fn lines_before(&self, offset: usize) -> usize {
        self.endings.partition_point(|(at, _)| *at < offset)
    }

    fn dropped_by(&self, lines: usize) -> usize {
        lines.checked_sub(1).and_then(|last| self.endings.get(last)).map_or(0, |(_, dropped)| *dropped)
    }

    fn line_at(&self, found: &Match) -> usize {
        self.lines_before(found.range.start) + 1
    }

    fn original(&self, offset: usize) -> usize {
        self.mark + offset + self.dropped_by(self.lines_before(offset))
    }

    /// The ending of the line at `offset`, or of the line before it if it has none.
    fn ending_at(&self, offset: usize) -> &'static str {
        let line = (self.lines_before(offset) + 1).min(self.endings.len());
        if self.dropped_by(line) > self.dropped_by(line.saturating_sub(1)) { "\r\n" } else { "\n" }
    }
}

fn find(text: &str, old: &str, new: &str, occurrences: Occurrences) -> Vec<Match> {
    let exact = search(text.as_bytes(), old.as_bytes(), occurrences);
    // A quote with too little indentation still matches exactly, from the middle of the real indentation.
    // Taken as it stands, it would leave every further line of the replacement too far left.
    let starts_inside_indent = |start: &usize| {
        let lead = text.get(..*start).unwrap_or_default().rsplit('\n').next().unwrap_or_default();
        !lead.is_empty() && lead.trim().is_empty()
    };
    let misindented = old.starts_with([' ', '\t']) && (old.contains('\n') || new.contains('\n'));
    if exact.is_empty() || misindented && exact.iter().any(starts_inside_indent) {
        let loose = find_lines(text, old, occurrences);
        if loose.len() >= exact.len() {
            return loose;
        }
    }
    exact.into_iter().map(|start| Match { range: start..start + old.len(), fit: Fit::Exact }).collect()
}

/// Where `needle` starts. When only one is wanted, an overlapping second counts, and the search stops there.
fn search(haystack: &[u8], needle: &[u8], occurrences: Occurrences) -> Vec<usize> {
    if occurrences == Occurrences::All {
        return memmem::find_iter(haystack, needle).collect();
    }
    let next = |from: usize| Some(from + memmem::find(haystack.get(from..)?, needle)?);
    std::iter::successors(next(0), |start| next(start + 1)).take(2).collect()
}

/// Runs of whole lines that equal those of `old` once each is trimmed.
fn find_lines(text: &str, old: &str, occurrences: Occurrences) -> Vec<Match> {
    if old.trim().is_empty() {
        return Vec::new();
    }
    // Each line becomes "\n" + its trimmed text + "\0", so that a substring search finds only whole lines.
    let trimmed = |line: &str| ["\n", line.trim(), "\0"].concat();
    let needle: String = old.lines().map(trimmed).collect();
    let (mut haystack, mut starts, mut offset) = (String::new(), Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        starts.push((haystack.len(), offset));
        haystack.push_str(&trimmed(line));
        offset += line.len();
    }
    let real = |at: usize| {
        starts.get(starts.partition_point(|(start, _)| *start < at)).map_or(offset, |(_, real)| *real)
    };
    let found = search(haystack.as_bytes(), needle.as_bytes(), occurrences).into_iter().map(|start| {
        let mut range = real(start)..real(start + needle.len());
        if !old.ends_with('\n') && text.get(range.clone()).is_some_and(|lines| lines.ends_with('\n')) {
            range.end -= 1;
        }
        Match { range, fit: Fit::Loose }
    });
    found.collect()
}

/// Moves `new` from the indentation in which `old` was quoted to the one that it `actual`ly has.
fn reindent(actual: &str, old: &str, new: &str, unit: &str) -> String {
    let pairs = || old.lines().zip(actual.lines()).filter(|(quoted, _)| !quoted.trim().is_empty());
    let kept: BTreeMap<&str, &str> = pairs().collect();
    let known: BTreeMap<usize, &str> = pairs().map(|(quoted, real)| (width(quoted), indent(real))).collect();
    let step = quoted_step(old, new);
    let mut first = pairs().next();

    let shift = |line: &str| {
        if line.trim().is_empty() {
            return String::new();
        }
        let wanted = width(line);
        let real = match (first.take().filter(|(quoted, _)| width(quoted) == wanted), kept.get(line)) {
            // A quote often leaves out the indentation of its first line alone.
            (Some((_, real)), _) | (None, Some(&real)) => indent(real).to_owned(),
            (None, None) => match (known.range(..=wanted).next_back(), known.first_key_value()) {
                (Some((outer, real)), _) => {
                    let deeper = wanted - outer;
                    format!("{real}{}{}", unit.repeat(deeper / step), " ".repeat(deeper % step))
                }
                (None, Some((inner, real))) => {
                    let removed = unit.len() * ((inner - wanted) / step);
                    real.get(..real.len().saturating_sub(removed)).unwrap_or_default().to_owned()
                }
                (None, None) => String::new(),
            },
        };
        real + line.trim_start_matches([' ', '\t'])
    };
    let mut result = new.split('\n').map(shift).collect::<Vec<_>>().join("\n");
    if old.ends_with('\n') && !actual.ends_with('\n') && result.ends_with('\n') {
        result.pop();
    }
    result
}

const TAB_WIDTH: usize = 4;

fn indent(line: &str) -> &str {
    line.strip_suffix(line.trim_start_matches([' ', '\t'])).unwrap_or_default()
}

fn width(line: &str) -> usize {
    indent(line).bytes().map(|byte| if byte == b'\t' { TAB_WIDTH } else { 1 }).sum()
}

/// The differences in width between neighbouring lines. One column is alignment, as in a block comment.
fn steps(text: &str) -> impl Iterator<Item = usize> {
    let widths = || text.lines().filter(|line| !line.trim().is_empty()).map(width);
    widths().zip(widths().skip(1)).map(|(above, below)| above.abs_diff(below)).filter(|step| *step > 1)
}

/// How many columns one level takes in the model's own text.
fn quoted_step(old: &str, new: &str) -> usize {
    steps(&[old, new].join("\n")).min().unwrap_or(TAB_WIDTH)
}

/// One level of a file's indentation.
fn indent_unit(text: &str) -> String {
    let starting = |with: &str| text.lines().filter(|line| line.starts_with(with)).count();
    if starting("\t") > starting("  ") {
        return "\t".into();
    }
    let mut counts = BTreeMap::<usize, usize>::new();
    steps(text).for_each(|step| *counts.entry(step).or_default() += 1);
    " ".repeat(counts.into_iter().rev().max_by_key(|(_, count)| *count).map_or(2, |(step, _)| step))
}
