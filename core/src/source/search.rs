//! Finding lines.

use memchr::memmem::Finder;
use regex_lite::{Regex, RegexBuilder};
use serde::Serialize;
use wide::u8x16;

use super::SourcePath;
use crate::text;

const PREVIEW_LENGTH: usize = 240;
/// How much of a long line a preview shows before the match, in bytes.
const PREVIEW_LEAD: usize = 80;
/// The bytes of source code, the commonest first. Any other is rarer than these.
const COMMON: &[u8] = b" etrnasoilcdpum\n.,()hfg=\"bv;:yw{}x_-k'/";

/// Something to look for in many files.
#[derive(Debug)]
pub struct Search(Matcher);

#[derive(Debug)]
enum Matcher {
    Exact(Box<Finder<'static>>),
    AnyCase(AnyCase),
    Pattern(Regex),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Case {
    Sensitive,
    Insensitive,
}

/// The first match on a line. Lines and columns count from 1.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Hit {
    pub path: SourcePath,
    pub line: usize,
    pub column: usize,
    pub preview: String,
}

impl Search {
    pub fn literal(query: &str, case: Case) -> Self {
        Self(match case {
            Case::Sensitive => Matcher::Exact(Box::new(Finder::new(query).into_owned())),
            Case::Insensitive => Matcher::AnyCase(AnyCase::new(query)),
        })
    }

    pub fn pattern(query: &str, case: Case) -> Result<Self, regex_lite::Error> {
        let regex = RegexBuilder::new(query)
            .case_insensitive(case == Case::Insensitive)
            .multi_line(true)
            .crlf(true)
            .build();
        regex.map(|regex| Self(Matcher::Pattern(regex)))
    }

    pub fn hits<'a>(&'a self, path: &'a SourcePath, mut rest: &'a str) -> impl Iterator<Item = Hit> + 'a {
        let mut line = 0;
        std::iter::from_fn(move || {
            let (before, after) =
                rest.split_at_checked(self.find(rest).filter(|start| *start < rest.len())?)?;
            let lead = before.rsplit_once('\n').map_or(before, |(_, lead)| lead);
            let (tail, following) = after.split_once('\n').unwrap_or((after, ""));
            line += 1 + memchr::memchr_iter(b'\n', before.as_bytes()).count();
            rest = following;
            let shown = if lead.len() + tail.len() > PREVIEW_LENGTH { PREVIEW_LEAD } else { lead.len() };
            let shown = lead.get(lead.ceil_char_boundary(lead.len().saturating_sub(shown))..)?;
            let preview = [shown, text::cut(tail, PREVIEW_LENGTH - text::length(shown))].concat();
            Some(Hit {
                path: path.clone(),
                line,
                column: text::length(lead) + 1,
                preview: preview.trim().into(),
            })
        })
    }

    fn find(&self, text: &str) -> Option<usize> {
        match &self.0 {
            Matcher::Exact(finder) => finder.find(text.as_bytes()),
            Matcher::AnyCase(literal) => literal.find(text),
            Matcher::Pattern(regex) => regex.find(text).map(|found| found.start()),
        }
    }
}

/// A literal in any case. Its two rarest bytes are looked for sixteen places at a time, and the rest only there.
///
/// The `regex` crate does this too, but is larger than the whole of the browser's download.
#[derive(Debug)]
struct AnyCase {
    /// Each character in its two cases, which have the same length in UTF-8.
    characters: Vec<[char; 2]>,
    probes: [Probe; 2],
}

/// The byte at an offset in a match, with the bits set in which its two cases differ.
#[derive(Debug, Clone, Copy, Default)]
struct Probe {
    offset: usize,
    either: u8,
    value: u8,
}

impl AnyCase {
    fn new(query: &str) -> Self {
        let cases = |character: char| {
            let other =
                character.to_lowercase().chain(character.to_uppercase()).find(|other| *other != character);
            let is_single = character.to_lowercase().len() + character.to_uppercase().len() == 2;
            [
                character,
                other
                    .filter(|other| is_single && other.len_utf8() == character.len_utf8())
                    .unwrap_or(character),
            ]
        };
        let characters: Vec<[char; 2]> = query.chars().map(cases).collect();
        let swapped: String = characters.iter().map(|[_, other]| other).collect();
        let bytes = query.bytes().zip(swapped.bytes()).enumerate();
        let mut probes: Vec<Probe> = bytes
            .map(|(offset, (one, other))| Probe { offset, either: one ^ other, value: one | other })
            .collect();
        probes.sort_by_key(|probe| COMMON.iter().rev().position(|common| *common == probe.value));
        let rarest = probes.first().copied().unwrap_or_default();
        Self { characters, probes: [rarest, probes.get(1).copied().unwrap_or(rarest)] }
    }

    fn find(&self, text: &str) -> Option<usize> {
        let [first, second] = self.probes.map(|probe| {
            let (either, value) = (u8x16::splat(probe.either), u8x16::splat(probe.value));
            let (blocks, _) = text.as_bytes().get(probe.offset..).unwrap_or_default().as_chunks::<16>();
            blocks.iter().map(move |block| (u8x16::from_array(*block) | either).simd_eq(value))
        });
        let scanned = 16 * first.len().min(second.len());
        for (block, (first, second)) in first.zip(second).enumerate() {
            let mut places = (first & second).to_bitmask();
            while places != 0 {
                let start = 16 * block + places.trailing_zeros() as usize;
                if self.matches_at(text, start) {
                    return Some(start);
                }
                places &= places - 1;
            }
        }
        (scanned..text.len()).find(|start| self.matches_at(text, *start))
    }

    fn matches_at(&self, text: &str, start: usize) -> bool {
        let mut found = text.get(start..).unwrap_or_default().chars();
        self.characters.iter().all(|cases| found.next().is_some_and(|character| cases.contains(&character)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_case_finds_what_a_search_of_lowercased_text_finds() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut text = |length: std::ops::Range<usize>| -> String {
            (0..random.usize(length))
                .filter_map(|_| random.choice("aAzZ{[ éÉяЯ🦀".chars().collect::<Vec<_>>()))
                .collect()
        };
        for _ in 0..20_000 {
            let (haystack, query) = (text(0..70), text(1..4));
            let found = Search::literal(&query, Case::Insensitive).find(&haystack);
            assert_eq!(
                found,
                haystack.to_lowercase().find(&query.to_lowercase()),
                "{query:?} in {haystack:?}"
            );
        }
    }
}
