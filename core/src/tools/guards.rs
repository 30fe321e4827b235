//! Catches the two habits of chat that ruin a file: eliding code, and fencing it.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::error::{Error, Result};
use crate::source::SourcePath;
use crate::text;

/// Fewer lost lines than this is an ordinary edit, whatever the comments say.
const ELIDED_LINES: usize = 3;

/// The words of a comment that stands for code.
static PLACEHOLDER: LazyLock<Result<Regex, regex_lite::Error>> = LazyLock::new(|| {
    let code = "(code|file|component|content|implementation|function|method|class|logic|style|css|import|markup|html|jsx\
                |section|route|prop|handler|page|form|config|line|field|item|rule|test|script|template|body|app)(e?s)?";
    let kept = "(unchanged|omitted|as before|as is|(remains?|stays?|is|are) (the )?same|same as (before|above|original))";
    let patterns = [
        format!(r"\b(rest|remainder) of (the |your |this )?(\w+ ){{0,2}}{code}\b"),
        format!(
            r"^\W*(\w+ )?(existing|previous|original|remaining|other) (\w+ )?{code}( (goes |go )?here| ?\.\.\.|\W*$)"
        ),
        format!(r"\b({code}|rest|remainder|everything else)\b.{{0,30}}\b{kept}\b"),
        format!(r"^\W*(\.\.\.|{kept}|no changes)\W*$"),
        r"\b(keep (the )?existing|for brevity)\b".into(),
    ];
    Regex::new(&patterns.join("|"))
});

/// Refuses `new` if it has a fresh "the rest is unchanged" comment where `old` had code.
pub(super) fn refuse_elision(old: &str, new: &str) -> Result<()> {
    let pattern = PLACEHOLDER.as_ref().map_err(Error::internal)?;
    let lines = |text| str::lines(text).map(str::trim).filter(|line| !line.is_empty());
    let (before, after): (BTreeSet<&str>, BTreeSet<&str>) = (lines(old).collect(), lines(new).collect());
    let lost = before.difference(&after).count();
    let shrank = lines(new).count() < lines(old).count();

    let elides = |line: &&&str| {
        let words = comment(line).map(|words| words.to_lowercase().replace('…', "..."));
        // A file can also grow while it drops code, but then only an ellipsis is taken as proof.
        words.is_some_and(|words| pattern.is_match(&words) && (shrank || words.contains("...")))
    };
    match after.difference(&before).find(elides).filter(|_| lost >= ELIDED_LINES) {
        None => Ok(()),
        Some(line) => Err(Error::invalid(format_args!(
            "The comment {:?} stands in for existing code, which would be lost, so nothing was changed. \
             Use workspace_edit_file on just the lines that change, or write the whole file out.",
            text::cut(line, 200)
        ))),
    }
}

/// The words of a line that is only a comment, in any of the usual languages.
fn comment(line: &str) -> Option<&str> {
    ["//", "/*", "{/*", "{ /*", "<!--", "# ", "-- "].iter().find_map(|opener| line.strip_prefix(opener))
}

/// The inside of a fence that surrounds the whole content, except in a file where fences belong.
pub(super) fn unfence<'a>(path: &SourcePath, content: &'a str) -> &'a str {
    let is_prose = matches!(
        path.extension().to_ascii_lowercase().as_str(),
        "md" | "mdx" | "mdc" | "markdown" | "txt" | "rst"
    ) || path.file_name().to_ascii_lowercase().starts_with("readme");
    let inside = || {
        let (opening, rest) = content.trim().split_once('\n')?;
        let fence = opening.strip_suffix(opening.trim_start_matches('`')).filter(|fence| fence.len() >= 3)?;
        let inside = rest.strip_suffix(fence).filter(|inside| inside.ends_with('\n'))?;
        // Two fenced blocks with words between them are not one file in a fence.
        inside.lines().all(|line| !line.starts_with(fence)).then_some(inside)
    };
    inside().filter(|_| !is_prose).unwrap_or(content)
}
