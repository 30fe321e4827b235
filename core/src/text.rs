//! Lengths as JavaScript counts them, which is how the API states its limits.

/// The length in UTF-16 code units.
pub fn length(text: &str) -> usize {
    text.chars().map(char::len_utf16).sum()
}

/// The longest start of `text` that is at most `max` long.
pub fn cut(text: &str, max: usize) -> &str {
    let mut length = 0;
    let end = text.char_indices().find(|(_, character)| {
        length += character.len_utf16();
        length > max
    });
    end.and_then(|(end, _)| text.get(..end)).unwrap_or(text)
}
