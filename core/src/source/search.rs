use regex::{Regex, RegexBuilder};
use serde::Serialize;

use super::SourcePath;
use crate::text;

const PREVIEW_LENGTH: usize = 240;
/// How much of a long line a preview shows before the match, in bytes.
const PREVIEW_LEAD: usize = 80;

/// A literal to look for in many files.
#[derive(Debug)]
pub struct Search(Regex);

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
    pub fn literal(query: &str, case: Case) -> Result<Self, regex::Error> {
        RegexBuilder::new(&regex::escape(query)).case_insensitive(case == Case::Insensitive).build().map(Self)
    }

    pub fn hits<'a>(&'a self, path: &'a SourcePath, mut rest: &'a str) -> impl Iterator<Item = Hit> + 'a {
        let mut line = 0;
        std::iter::from_fn(move || {
            let (before, after) = rest.split_at_checked(self.0.find(rest)?.start())?;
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
}
