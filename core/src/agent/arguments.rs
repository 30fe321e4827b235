//! Reads `path` and `content` out of a call's JSON arguments while they are still arriving.

use crate::source::SourcePath;

/// It only serves the live view: what a call does is decided from its whole arguments, by a real parser.
#[derive(Debug, Default)]
pub(crate) struct ArgumentScanner {
    depth: usize,
    string: Option<Role>,
    escaped: bool,
    expects_value: bool,
    /// The part of the current string that is not decoded yet.
    raw: String,
    key: String,
    path: Option<SourcePath>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Role {
    Key,
    Path,
    Content,
    Other,
}

impl ArgumentScanner {
    pub fn path_in(arguments: &str) -> Option<SourcePath> {
        let mut scanner = Self::default();
        scanner.push(arguments);
        scanner.path
    }

    pub fn path(&self) -> Option<SourcePath> {
        self.path.clone()
    }

    /// Takes more JSON, and returns the text that it adds to `content`.
    pub fn push(&mut self, json: &str) -> String {
        let mut content = String::new();
        for character in json.chars() {
            match self.string {
                None => self.structure(character),
                Some(role) if character == '"' && !self.escaped => {
                    let text = decode(&std::mem::take(&mut self.raw)).unwrap_or_default();
                    match role {
                        Role::Key => self.key = text,
                        Role::Path => self.path = crate::tools::path(&text).ok(),
                        Role::Content => content.push_str(&text),
                        Role::Other => {}
                    }
                    self.string = None;
                }
                Some(role) => {
                    self.escaped = character == '\\' && !self.escaped;
                    self.raw.extend((role != Role::Other).then_some(character));
                }
            }
        }
        if self.string == Some(Role::Content) {
            content.push_str(&self.take_decodable());
        }
        content
    }

    fn structure(&mut self, character: char) {
        match character {
            '{' | '[' => self.depth += 1,
            '}' | ']' => self.depth = self.depth.saturating_sub(1),
            ':' | ',' => self.expects_value = character == ':',
            '"' => {
                self.string = Some(match (self.depth, self.expects_value, self.key.as_str()) {
                    (1, false, _) => Role::Key,
                    (1, true, "path") => Role::Path,
                    (1, true, "content") => Role::Content,
                    _ => Role::Other,
                });
            }
            _ => {}
        }
    }

    /// Decodes all but an unfinished escape, which may follow the first half of a surrogate pair.
    fn take_decodable(&mut self) -> String {
        let escapes = self.raw.rmatch_indices('\\').map(|(start, _)| start).take(2);
        let decoded = [self.raw.len()]
            .into_iter()
            .chain(escapes)
            .find_map(|end| Some((decode(self.raw.get(..end)?)?, end)));
        let Some((text, end)) = decoded else {
            self.string = Some(Role::Other);
            return String::new();
        };
        self.raw = self.raw.get(end..).unwrap_or_default().to_owned();
        text
    }
}

fn decode(raw: &str) -> Option<String> {
    serde_json::from_str(&format!("\"{raw}\"")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_is_the_same_however_the_arguments_are_cut() {
        let json = r#"{"note":{"content":"no"}, "path":"/src/a.ts", "content":"a\n\"\\\\ \u00e9\ud83e\udd80 €", "x":"y"}"#;
        let characters: Vec<char> = json.chars().collect();
        for size in 1..=characters.len() {
            let mut scanner = ArgumentScanner::default();
            let content: String =
                characters.chunks(size).map(|chunk| scanner.push(&String::from_iter(chunk))).collect();
            assert_eq!(content, "a\n\"\\\\ é🦀 €", "in pieces of {size}");
            assert_eq!(scanner.path().unwrap().as_str(), "src/a.ts");
        }
    }
}
